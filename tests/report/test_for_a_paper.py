"""A race's figures and LaTeX tables take a user's choices, labels and colours."""

import re
import shutil
import subprocess

import numpy as np
import pytest
from made_up_race import made_up_race, study_with
from matplotlib import rc_context
from matplotlib.text import Text

from neural_td.benchmark import latex
from neural_td.benchmark.error_table import decimal_places, fixed_point
from neural_td.benchmark.experiments import trials_results
from neural_td.benchmark.race_figures import FIGURES
from neural_td.benchmark.reporting.chosen_ranking import chosen_ranking
from neural_td.errors import StudyError
from neural_td.report.figures.theme import theme
from neural_td.report.redrawing import _restyled
from neural_td.report.results import ALL_TASKS, method_name
from neural_td.study.config import on_some_tasks, parse_config

DRAWINGS = FIGURES | trials_results.FIGURES
AWKWARD = r"[a] $x_1$ \b & 5% | #"
CHOICE = {"arms": ["Mine", "GTD2", "LSTD"], "tasks": ["hopper", "LQ-4"]}


def drawn(name, results):
    with rc_context(theme(8)):
        return DRAWINGS[name].draw(results)


def words(figure):
    return [text.get_text() for text in figure.findobj(Text)]


def rows_of(table):
    return [re.split(" & ", line.split(r" \tabularnewline")[0]) for line in table.splitlines() if "newline" in line]


def test_the_papers_arms_are_called_td0_in_a_race_and_no_two_arms_share_a_name():
    def names(**config):
        study = parse_config({"study": "names", "race": True} | config)
        return [method_name(study, arm) for arm in study.all_arms]

    assert names() == ["TD(0), projected", "TD(0), decaying radius", "TD(0)"]
    assert names(race=False) == ["constant radius", "decaying radius", "no projection"]
    assert names(arms={"TD(0)": {}})[2:] == ["TD(0), no projection", "TD(0)"]
    assert names(figures={"labels": {"constant": "TD(0)"}})[::2] == ["TD(0)", "TD(0), no projection"]
    assert method_name(study_with(), "unprojected") == "TD(0), paper's network"


@pytest.mark.parametrize("name", DRAWINGS)
def test_a_figure_takes_labels_and_colours_and_has_no_title_unless_asked(name):
    style = {"labels": {"Mine": AWKWARD, "hopper": "Hop_$1$"}, "colors": {"Mine": "#D55E00"}}
    figure = drawn(name, made_up_race(["Mine"], **CHOICE, **style))
    assert figure.get_suptitle() == "" and {AWKWARD, "Hop_$1$"} <= set(words(figure))
    assert "Mine" not in words(figure) and not any("flat" in word for word in words(figure))
    (mine,) = {line.get_color() for line in figure.axes[0].lines if line.get_marker() == "*"}
    assert mine == "#d55e00"


def test_a_title_is_the_users_or_states_the_race():
    one_panel = {"arms": ["LSTD"], "tasks": ["LQ-4"]}
    assert drawn("race", made_up_race(**one_panel, title=AWKWARD)).get_suptitle() == AWKWARD
    title = drawn("race", made_up_race(**one_panel, title="auto")).get_suptitle()
    assert title == "The quick race: 32,000 transitions, network of width 32 and depth 2, γ = 0.9"


def test_each_task_has_its_own_axis():
    hopper, quadratic = drawn("race_curves", made_up_race(["Mine"], **CHOICE)).axes
    assert hopper.get_ylim()[0] < 0.03 and quadratic.get_ylim()[0] > 0.1


def test_times_are_the_measured_ones_and_share_a_panel_only_within_an_engine_and_a_machine():
    arms = ["Mine", "TDC", "TDRC", "LSTD", "constant"]
    results = made_up_race(["Mine"], arms=arms, tasks=["Maze"], x_axis=["transitions", "time"])
    curves = results.table("race_curves.csv", task="Maze").query("step > 0")
    times = curves["seconds"].fillna(curves["published_seconds"])
    arm_of_times = {tuple(of_arm.round(9)): arm for arm, of_arm in times.groupby(curves["arm"])}
    against_transitions, *against_time = drawn("race_curves", results).axes
    assert against_transitions.get_xlabel() == "transitions read"
    panels = {
        ax.get_xlabel(): {arm_of_times[tuple(np.round(line.get_xdata(), 9))] for line in ax.lines[:-1]}
        for ax in against_time
    }
    assert panels == {
        "CPU seconds, JAX\non the entrant's machine": {"Mine"},
        "CPU seconds, JAX\non the race's machine": {"TDC", "TDRC"},
        "CPU seconds, Python class\non the race's machine": {"LSTD"},
        "CPU seconds, Numba kernel\non the race's machine": {"constant"},
    }


def test_chosen_methods_get_a_panel_of_times_only_if_it_has_them_all():
    def x_labels(*arms):
        return [ax.get_xlabel() for ax in drawn("race_curves", made_up_race(["Mine"], arms=arms, tasks=["Maze"])).axes]

    assert x_labels("Mine", "TDC", "TDRC") == ["transitions read"]
    assert x_labels("TDC", "TDRC") == ["transitions read", "CPU seconds, JAX\non the race's machine"]


def test_an_earlier_release_has_no_panel_of_times_and_says_so_if_asked():
    def without_engines(**style):
        results = made_up_race(arms=["LSTD"], tasks=["Maze"], **style)
        curves = results.table("race_curves.csv").drop(columns=["engine", "rereads", "published_seconds"])
        return results.with_tables({"race_curves.csv": curves, "race_ranking.csv": results.table("race_ranking.csv")})

    figure = drawn("race_curves", without_engines())
    assert len(figure.axes) == 1 and "LSTD†" in words(figure)
    with pytest.raises(StudyError, match="none of these methods has CPU times"):
        drawn("race_curves", without_engines(x_axis="time"))


def test_tuning_joins_the_trials_with_the_chosen_settings_and_crosses_those_that_diverged():
    results = made_up_race(arms=["TDC"], tasks=["Maze"])
    step_sizes = results.table("tuning_trials.csv", arm="TDC", task="Maze").set_index("place")["step_size"]
    (ax,) = drawn("tuning_trials", results).axes
    crosses, line, ring = (list(line.get_xydata()[np.isfinite(line.get_ydata()), 0]) for line in ax.lines[1:4])
    assert [crosses, line, ring] == [list(step_sizes[places]) for places in ([2, 3], [-4, -3, -1, 0, 1], [0])]


def test_the_chosen_table_has_the_chosen_methods_by_the_chosen_tasks():
    results = made_up_race(["Mine"], **CHOICE, labels={"Mine": "Our_method"})
    table = chosen_ranking(results)
    assert table.count(r"\begin{tabular}") == 1 and r"\begin{table*}" in table
    headings, mine, gtd2, lstd = rows_of(table)
    assert headings == ["Method", "Hopper", "LQ-4"]
    assert [mine[0], gtd2[0], lstd[0]] == [r"\textbf{Our\_method}", "GTD2", r"LSTD$^\dagger$"]
    assert mine[1] == r"\textbf{0.021}\hspace{16pt}{\scriptsize [0.016, 0.026]}"
    (error,) = results.table("race_ranking.csv", arm="GTD2", task="LQ-4")["mean"]
    assert gtd2[2].startswith(f"{error:.3f}" + r"\rlap{$^{(2)}$}")
    assert {len(decimals) for row in (mine, gtd2, lstd) for decimals in re.findall(r"\.(\d+)", str(row))} == {3}
    assert "12 datasets" in table and "may reread its rows" in table


def test_the_race_takes_the_configs_name_for_its_falling_cartpole():
    table = chosen_ranking(made_up_race(arms=["TDC"], tasks=["cartpole"], labels={"cartpole": "Pole"}))
    assert rows_of(table)[0] == ["Method", "Pole"]


def test_no_error_is_rounded_to_zero_or_fills_the_page():
    assert [decimal_places(values) for values in ([0.5], [0.5, 0.0018], [np.nan], [1e-30, 0])] == [3, 4, 3, 5]
    assert [fixed_point(value, 2) for value in (1e-9, 1e30, np.inf, 0.126)] == ["<0.01", ">100", "–", "0.13"]


def test_the_ranking_names_settings_in_words():
    results = made_up_race()
    table = latex.ranking_latex(results.table("race_ranking.csv", task=ALL_TASKS), results.study, "")
    assert r"step size 0.1, \ensuremath{\lambda} 0.9, rows in order. Fixed: paper's network, target update" in table
    assert r"\_" not in table and "flat" not in table and table.count(r"$^\dagger$") == 2


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_chosen_table_fits_a_page_or_a_column(tmp_path):
    choices = [
        {"arms": ["Mine", "GTD2", "decaying"], "labels": {"Mine": AWKWARD, "hopper": AWKWARD}},
        {"arms": ["Mine", "LSTD", "decaying"], "tasks": ["CartPole off-policy", "hopper", "all"], "width": 3.15},
        {"tasks": ["mountaincar", "Maze", "on-policy"]},
        {"tasks": list(study_with().long_tasks)},
        {"arms": list(study_with().all_arms)[:20]},
    ]
    tables = [chosen_ranking(made_up_race(["Mine"], **choice)) for choice in choices]
    assert [table.count(r"\caption") for table in tables] == [1] * 5 and r"\begin{table}" in tables[1]
    preamble = r"\documentclass[twocolumn]{article}\usepackage{amsmath,booktabs}\begin{document}"
    (tmp_path / "paper.tex").write_text("\n".join([preamble, *tables, r"\end{document}"]))
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout[-2000:]
    assert re.findall(r"Overfull.*|.*too large.*", done.stdout) == []


def test_options_name_arms_and_tasks_as_the_config_or_the_figures_do():
    study = study_with(["n=3"], labels={"TDC": "kept"})
    style = {
        "labels": ["n=3=Ours, λ=1", "Hopper=Hop", "All tasks=Mean", "TD(0), paper's network=Plain"],
        "colors": ["Ours, λ=1=Teal"],
        "arms": ["Ours, λ=1", "kept", "n=3"],
        "tasks": ["Hop", "Mean"],
    }
    figures = _restyled(study, style).figures
    assert figures.labels == {"TDC": "kept", "n=3": "Ours, λ=1", "hopper": "Hop", "all": "Mean", "unprojected": "Plain"}
    assert (figures.colors, figures.arms, figures.tasks) == ({"n=3": "#008080"}, ["n=3", "TDC"], ["hopper", "all"])


@pytest.mark.parametrize(
    ("style", "message"),
    [
        ({"labels": ["LSTD"]}, 'as in --label "Mine=Our method"'),
        ({"labels": ["LSDT=x"]}, "no 'LSDT'; did you mean 'LSTD'"),
        ({"labels": ["LSTD= "]}, "must be one line of text"),
        ({"labels": ["LSTD=TDC"]}, "TDC and LSTD would both be called 'TDC'"),
        ({"colors": ["LSTD=#12"]}, "figures.colors.LSTD: is not a colour"),
        ({"colors": {"LSTD": None}}, "in quotes"),
        ({"colors": ["hopper=red"]}, "figures.colors: the study has no 'hopper'"),
        ({"title": "two\nlines"}, "must be one line of text"),
        ({"x_axis": ["steps"]}, "'transitions' or 'time'"),
    ],
)
def test_a_bad_value_is_refused_with_its_key(style, message):
    with pytest.raises(StudyError, match=message):
        _restyled(study_with(), style)


def test_a_dropped_task_takes_its_label_along():
    study = study_with(labels={"hopper": "Hop", "Maze": "Labyrinth"})
    assert parse_config(on_some_tasks(study, ["Maze"])).figures.labels == {"Maze": "Labyrinth"}
