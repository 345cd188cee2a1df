"""The race's answer and its page, on planted errors whose right answers are known. The page is read in Chromium."""

import re
import shutil
from dataclasses import replace

import browser as reader
import numpy as np
import pytest
from project import ROOT, visible

from neural_td.benchmark.experiments import race_results
from neural_td.benchmark.reporting import race_costs, race_ending, race_picks, race_sizes
from neural_td.benchmark.reporting.race_view import VERDICTS, RaceView
from neural_td.benchmark.timing import Timing
from neural_td.core.metrics import METRICS
from neural_td.files import write_json, write_text
from neural_td.report.page.answers import printed_lines
from neural_td.report.page.pages import templates
from neural_td.report.page.sections import Report
from neural_td.report.results import Results
from neural_td.report.tables.evidence import Evidence
from neural_td.report.tables.runs import Finished, runs_table
from neural_td.report.tables.storage import write_table
from neural_td.report.tables.tabulation import tables_of
from neural_td.storage.artifacts import Design
from neural_td.storage.packed import SIZES
from neural_td.study import catalog
from neural_td.study.config import parse_config
from neural_td.study.results import Result
from neural_td.study.stages.resolved_config import write_config

PUBLISHED = ROOT / "results/reference-methods"
AWKWARD = "a </script><b>mine & 'co'"
ARMS = {
    "constant": {"network": "paper"},
    "decaying": None,
    "unprojected": {"network": "paper"},
    "TD(0)": {"projection": "none", "sampling": "iid"},
    "Replay": {"method": "adam"},
    "Batches in order": {"method": "adam", "sampling": "markov"},
    "Traces": {"method": "td_lambda"},
    "LSTD": {"method": "lstd", "sampling": "markov"},
    AWKWARD: {"method": "vtrace"},
}
TASKS = {
    "Waves": {"problem": "waves"},
    "Maze": {"problem": "maze"},
    "LQ off": {"problem": "linear_quadratic", "settings": {"off_policy": True}},
}
# Each arm's error on those three tasks, its engine, and its seconds. Any other arm has the last entry's.
PLANTED = {
    "LSTD": ((0.05, 0.05, 0.05), "method", 3.0),
    "Replay": ((0.08, 0.2, 0.5), "jax", 0.5),
    "Batches in order": ((0.2, 0.2, 0.3), "jax", 0.5),
    AWKWARD: ((0.3, 0.3, 0.1), "jax", 1.0),
    "Traces": ((0.4, 0.4, 0.4), "jax", 4.0),
    "TD(0)": ((0.6, 0.6, 0.6), "jax", 2.0),
    None: ((0.7, 0.7, 0.7), "numba", 0.1),
}


def planted_cell(cell, planted, rng):
    levels, engine, seconds = planted.get(cell.arm, planted[None])
    seeds, progress = cell.spec.replicates.seeds, cell.spec.objective.checkpoints / cell.spec.objective.steps
    errors = levels[list(TASKS).index(cell.source.task)] ** progress * np.exp(0.02 * rng.normal(size=(seeds, 1)))
    trials = [({"step_size": step_size}, 1 / step_size) for step_size in (1.0, 2.0, 4.0)]
    chosen = {"step_size": 4.0 if cell.arm == AWKWARD else 2.0}  # the first lies at an edge
    ones, policies = np.ones(seeds), np.arange(seeds) % cell.spec.replicates.policies
    curves, constant_errors = dict.fromkeys(METRICS, errors), dict.fromkeys(METRICS, ones)
    result = Result(curves, ones, np.zeros((seeds, 0)), constant_errors, policies, False, engine, "cpu")
    lists = {"chosen": chosen, "tunings": {"trials": trials}, "truths": ("exact", 0.0)}
    lists["checkpoint_seconds"] = (seconds * progress).tolist()
    return Finished(cell, replace(result, **{name: [entry] * seeds for name, entry in lists.items()}))


def planted_race(folder, planted=PLANTED, arms=ARMS, tasks=TASKS, policies=6, **race):
    """Write a race's tables from made-up runs, with the published race's figures in place of its own."""
    race = {"seeds": 1, "steps": 8000, "log_every": 2000} | race
    config = {"study": "planted", "network": "mlp", "short_runs": False, "baseline": "TD(0)", "policies": policies}
    study = parse_config(config | {"tasks": tasks, "arms": arms, "race": race})
    write_config(**catalog.config_arguments(catalog.plan_of(study, {})), folder=str(folder))
    star = [{"case": case, "runs": 5, "diverged": 0} for case in ("off-policy", "on-policy")]
    write_json(folder / "td/star.json", {"rows": [row | {"first_error": 1, "largest_last_error": 1} for row in star]})
    rng = np.random.default_rng(0)
    cells = [planted_cell(cell, planted, rng) for cell in catalog.cells_of(study, "race")]
    runs = runs_table(cells, study)
    facts = runs[["task"]].drop_duplicates().assign(features=4, rows=4000, terminations=0, time_limits=0, coverage=1.0)
    facts["off_policy"] = facts["task"] == "LQ off"
    here = set(study.race.entrants or study.all_arms)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(race_results, "_tasks_table", lambda *_: facts)
        patch.setattr(Timing, "of", lambda *_: Timing(here, set(study.all_arms) - here))
        tables = tables_of(["race", "trials"], Evidence(study, folder, Design(), cells, runs))
    for name, table in (tables | {"runs.parquet": runs, "policies.csv": facts}).items():
        (write_text if isinstance(table, str) else write_table)(folder / "tables" / name, table)
    shutil.copy(PUBLISHED / "tables/claims.csv", folder / "tables")
    (folder / "figures").symlink_to(PUBLISHED / "figures")
    return folder


def page_of(folder):
    report = Report(folder)
    head = templates().get_template("layout.html").module.page_head("race")
    setup = '<p id="policies"></p><p id="provenance"></p>'  # a planted race has none, but the contents link to them
    return f"{head}<body><main>{report.section('answer')}{report.section('race')}{setup}</main></body></html>"


def text_of(page):
    return " ".join(visible(re.sub(r"(?s)<(script|style).*?</\1>", "", page)).split())


@pytest.fixture(scope="module")
def full(tmp_path_factory):
    swapped = PLANTED | {"Traces": PLANTED["TD(0)"], "TD(0)": PLANTED["Traces"]}
    return planted_race(tmp_path_factory.mktemp("full"), swapped, ARMS | {"constant": None})


@pytest.fixture(scope="module")
def quick(tmp_path_factory, full):
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(SIZES, "full", full)
        return planted_race(tmp_path_factory.mktemp("quick"), size="quick", balls={"Traces": 4})


@pytest.fixture(scope="module")
def browser(quick):
    if not shutil.which("chromedriver"):
        pytest.skip("chromedriver is not installed")
    write_text(quick / "report.html", page_of(quick))
    with reader.opened(quick / "report.html") as opened:
        yield opened


def test_each_pick_is_the_best_of_the_methods_that_fit_its_use(quick):
    picks = {pick.title: pick for pick in race_picks.picks(RaceView(Results(quick)))}
    # LSTD is lower, but rereads its rows. `Batches in order` reads several at a time.
    wanted = {"On-policy": "Replay", "Off-policy": AWKWARD, "With no replay": "Traces"}
    assert {title: pick.arm for title, pick in picks.items()} == wanted
    assert "passes over its path 2 times" in picks["With no replay"].use


def test_the_first_screen_says_what_a_pick_costs_and_where_it_fails_and_explains_its_names(quick):
    text = text_of(Report(quick).section("answer"))
    assert "0.50 CPU seconds in JAX, or 0.25 times as long as TD(0) (plain one-step TD)" in text
    assert "Another method is better on 2 of 2 tasks, and another candidate on none." in text
    assert re.search(r"On Maze \(a noisy walk[^)]*\) it has [34]\.\d times the error of L", text)
    assert text.count("(least-squares TD on random features)") == 1


def test_the_console_gives_the_winner_a_table_of_picks_and_the_edge_that_could_change_them(quick):
    winner, tally, headings, *picks, caveat = printed_lines(Results(quick))
    assert winner.startswith("LSTD has the lowest error: 0.05") and tally == "It is better than all 7 rivals."
    assert [row[headings.index("Best") :].partition("  ")[0] for row in picks] == ["Replay", AWKWARD, "Traces"]
    assert caveat == f"{AWKWARD} may do better: tuning reached the end of its range for step_size on 3 of 3 tasks."


def test_the_console_gives_several_entrants_a_row_each(tmp_path):
    results = Results(planted_race(tmp_path, entrants=["Traces", "Replay"], data_version="abc"))
    _, *rows, comparison = printed_lines(results)
    assert [row.split()[:4] for row in rows] == [["Replay", "2", "of", "8"], ["Traces", "5", "of", "8"]]
    assert comparison.startswith("Replay against Traces: better, at 0.")


def test_the_sizes_differ_in_the_one_pair_that_was_swapped(quick):
    race = RaceView(Results(quick))
    assert race_sizes.reversals(race) == {"Traces": ["TD(0)"]}
    assert [row.arm for row, here, there in race_sizes.shared_ranks(race) if here != there] == ["Traces", "TD(0)"]


def test_an_entry_leads_with_its_entrant_and_never_divides_its_time_by_a_published_one(tmp_path):
    results = Results(planted_race(tmp_path, entrants=["Traces"], data_version="abc"))
    race = RaceView(results)
    clocks = {clock.label: set(clock.seconds) for clock in race_costs.clocks(race)}
    assert clocks["in JAX, on the entrant’s machine"] == {"Traces"}
    assert clocks["in JAX, on the published race’s machine"] == {"Replay", "Batches in order", "TD(0)", AWKWARD}
    rank, tally, best_rival, baseline = race_ending.lines(race)
    assert rank.startswith("Traces ranks 5 of 8, with 0.399")
    assert tally == "Of 7 rivals, it is better than 3 and worse than 4."
    assert best_rival.startswith("Against the best rival, LSTD: worse, at ")
    assert baseline.startswith("Against the baseline, TD(0): better, at 0.6")
    before_the_picks = text_of(page_of(tmp_path)).partition("Which method to take")[0]
    assert "times the error of TD(0) (plain one-step TD): better." in before_the_picks
    assert "4.0 CPU seconds in JAX, on the entrant’s machine." in before_the_picks


@pytest.mark.parametrize("alone", [True, False], ids=["one method", "nothing is learned"])
def test_a_race_of_one_task_and_one_dataset_has_a_page(tmp_path, alone):
    arms = {"constant": None, "decaying": None, "TD(0)": ARMS["TD(0)"], "unprojected": None if alone else {}}
    planted = PLANTED if alone else {None: ((3.0,), "jax", 1.0)}
    text = text_of(page_of(planted_race(tmp_path, planted, arms, {"Waves": TASKS["Waves"]}, policies=1)))
    assert ("TD(0) (plain one-step TD) ends lowest" if alone else "no method beats the constant prediction") in text
    assert not re.search(r"\b(nan|None)\b", text) and "All tasks" not in text


def test_the_published_page_is_small_and_has_no_terms_of_the_papers_report():
    page = page_of(PUBLISHED)
    assert len(page.encode()) < 2_500_000
    assert not re.search("𝒩|θ|ω|ntk|[Bb]inds", text_of(page))


@pytest.mark.parametrize("check", ["offline", "downloads", "phone", "keyboard", "themes"])
def test_the_page_works(browser, check):
    getattr(reader, f"check_{check}")(browser)


def test_the_page_prints(browser, tmp_path):
    reader.check_print(browser, tmp_path)


def texts(browser, selector):
    return browser.execute_script("return [...document.querySelectorAll(arguments[0])].map(e => e.innerText)", selector)


def afresh(browser):
    reader.view(browser)
    browser.refresh()


def test_the_picks_are_on_the_first_screen(browser):
    afresh(browser)
    picks = browser.find_element("id", "picks").rect
    assert picks["y"] + picks["height"] <= 800


def test_the_keyboard_sorts_the_table_of_tasks_and_shows_its_settings(browser):
    afresh(browser)
    heading = browser.find_elements("css selector", "#race-matrix thead button")[-1]
    heading.send_keys("\n")
    assert texts(browser, "#race-matrix tbody th")[1:3] == [AWKWARD, "Batches in order"]
    heading.send_keys("\n")
    assert texts(browser, "#race-matrix tbody th")[-2] == AWKWARD
    assert "step_size" not in texts(browser, "#race-matrix tbody")[0]
    browser.find_element("id", "show-settings").send_keys(" ")
    assert "step_size 4 (at the edge)" in texts(browser, "#race-matrix tbody")[0]


def test_the_keyboard_picks_any_curves_and_each_engine_has_its_own_chart_of_time(browser, quick):
    afresh(browser)
    browser.find_element("id", "curve-none").send_keys("\n")
    assert not browser.find_elements("css selector", "#curve-charts canvas")
    race = RaceView(Results(quick))
    boxes = dict(zip(race.arms, browser.find_elements("css selector", "#curve-controls input"), strict=True))
    for arm in (AWKWARD, "constant"):
        boxes[arm].send_keys(" ")
    browser.find_element("id", "curve-task").send_keys("LQ")
    titles = ["LQ off, against transitions read", "Against CPU time in JAX"]
    assert texts(browser, "#curve-charts figcaption") == [*titles, "Against CPU time in the compiled Numba kernel"]
    row = race.on("LQ off")[AWKWARD]
    wanted = f"{AWKWARD}: {row.mean:#.3g} ({row.ci_low:#.3g} to {row.ci_high:#.3g})"
    assert texts(browser, "#curve-legend li")[0] == wanted

    browser.find_element("id", "curve-all").send_keys("\n")
    looks = browser.execute_script("return [...document.querySelectorAll('#curve-legend path')].map(p => p.outerHTML)")
    assert len(set(looks)) == len(race.arms) and browser.get_log("browser") == []


def test_the_table_of_any_pair_has_the_stored_verdicts_whichever_method_is_chosen(browser, quick):
    afresh(browser)
    race = RaceView(Results(quick))
    browser.find_element("id", "pair-method").send_keys("Replay")
    browser.find_element("id", "pair-task").send_keys("Maze")
    shown = {row[0]: row[1:] for row in (text.split("\t") for text in texts(browser, "#pair-table tbody tr"))}
    pairs = race.pairs.of("Replay", "Maze")
    assert {VERDICTS[pair.outcome] for pair in pairs.values()} == {"better", "worse", "undecided"}
    for rival, pair in pairs.items():
        ratio, interval, _, verdict = shown[race.name(rival)]
        numbers = [float(text) for text in (ratio, *interval.split(" to "))]
        assert numbers == pytest.approx([pair.ratio, pair.ci_low, pair.ci_high], rel=0.006)
        assert verdict == VERDICTS[pair.outcome]
