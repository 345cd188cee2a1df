"""Each command ends with a short answer, and with the path of what it wrote."""

import re
import shutil
from pathlib import Path

import pandas as pd
import pytest
from project import ROOT
from typer.testing import CliRunner

from neural_td.cli import app
from neural_td.cli.console.ending import announce
from neural_td.data.tasks.truth import EXACT, LOGGED, NONE, REPEATED, ROLLOUT, SINGLE
from neural_td.files import write_text
from neural_td.report import redrawing, truth
from neural_td.report.page.answers import printed_lines
from neural_td.report.results import ALL_TASKS, Results
from neural_td.study.config import parse_config
from neural_td.study.config.presets import DEMO

PAPER = ROOT / "results/reference"
RACE = ROOT / "results/reference-methods"


def printed_by(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout.splitlines()


def word_count(lines):
    return len(" ".join(lines).split())


def test_the_papers_study_ends_with_its_question_and_two_sentences():
    question, *answer = printed_lines(Results(PAPER))
    assert question.endswith("?") and len(answer) == 2 and word_count(answer) < 70


def test_the_demo_ends_in_under_90_words_with_no_number_of_its_own(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    study = Results(PAPER).study.model_copy(update={"study": DEMO})
    answer = "\n".join(printed_lines(Results(PAPER, study)))
    write_text(tmp_path / DEMO / "answer.txt", answer)
    announce(tmp_path / DEMO / "report.html")
    lines = capsys.readouterr().out.strip().splitlines()
    assert len(lines) <= 5 and word_count(lines) < 90 and not re.search(r"\d", answer)
    assert lines[0].startswith("Every stage of the demo worked")
    assert lines[-2:] == [f"Published report: {PAPER / 'report.html'}", f"Report: {DEMO}/report.html"]


def test_the_published_race_ends_with_its_winner_and_one_small_table():
    lines = printed_lines(Results(RACE))
    assert "has the lowest error" in lines[0]
    assert len(lines) <= 7 and word_count(lines) < 90 and max(map(len, lines)) <= 100


@pytest.mark.parametrize(("method", "warns_of_traces"), [("tdrc", False), ("my_rule:Mine", True)])
def test_an_entry_counts_its_verdicts_and_warns_only_an_own_method_of_random_rows(method, warns_of_traces):
    study = Results(RACE).study
    arms = study.arms | {"TDRC": study.arms["TDRC"].model_copy(update={"method": method, "sampling": None})}
    race = study.race.model_copy(update={"entrants": ["TDRC"]})
    config = study.model_copy(update={"arms": arms, "race": race}).model_dump()
    lines = printed_lines(Results(RACE, type(study).model_validate(config)))
    assert lines[0].startswith("TDRC ranks") and lines[1].startswith("Of 25 rivals")
    assert any("--sampling markov" in line for line in lines) == warns_of_traces


def test_a_study_with_own_arms_ends_with_a_row_for_each():
    arms = {"mine": {"method": "l2"}, "wild": {"method": "l2"}}
    study = parse_config({"study": "mine", "arms": arms, "long_runs": False, "robustness": False, "theory": False})
    published = Results(PAPER)
    pooled = published.table("pooled_comparison.csv", experiment="main", task=ALL_TASKS)
    against_constant = pooled.query("baseline == 'decaying'").assign(baseline="constant", runs=12, baseline_failed=0)
    mine = against_constant.assign(arm="mine", ratio=0.5, ci_low=0.4, ci_high=0.6, outcome="lower", arm_failed=0)
    wild = against_constant.assign(arm="wild", ratio=10.0, outcome="higher", arm_failed=12)
    results = Results(PAPER, study).with_tables({"pooled_comparison.csv": pd.concat([pooled, mine, wild])})
    results.designs = {"main": results.designs["main"]}
    assert printed_lines(results) == [
        "In short runs  Baseline  Ratio of true value error (95% interval)  Verdict",
        "mine           constant  0.50 (0.40 to 0.60)                       better",
        "wild           constant  –                                         worse; 12 of 12 runs of wild diverged or "
        "blew up",
    ]


def test_only_noisy_or_missing_true_values_get_a_caveat():
    kinds = [EXACT, ROLLOUT, REPEATED, SINGLE, LOGGED, NONE]
    runs = pd.DataFrame({"task": list("abcdef"), "truth": kinds})
    assert truth.caveats(runs[:3]) == []
    noisy, missing = truth.caveats(runs)
    assert noisy.startswith("On d and e, ") and missing.startswith("On f, ")


def test_init_counts_its_files_and_keeps_an_edited_one(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lines = printed_by("init")
    file_count = sum(path.is_file() for path in tmp_path.rglob("*"))
    assert len(lines) == 3 and lines[0].startswith(f"Wrote {file_count} files")
    Path("config/smoke.yaml").write_text("study: mine\n")
    Path("config/config.yaml").unlink()
    wrote, kept, *_ = printed_by("init")
    assert wrote.startswith("Wrote 1 file to") and kept == f"Kept {file_count - 1} existing files unchanged."
    assert Path("config/smoke.yaml").read_text() == "study: mine\n"


@pytest.mark.parametrize(
    ("written", "ending"),
    [
        (["figures", "report.html"], ["Figures: out/figures", "Report: out/report.html"]),
        (["figures/a.pdf", "figures/a.png"], ["Figure: out/figures/a.pdf, out/figures/a.png"]),
        (["figures/a.pdf", "figures/b.pdf", "t.tex"], ["Figures: out/figures", "LaTeX table: out/t.tex"]),
    ],
)
def test_redraw_says_where_its_files_are(monkeypatch, written, ending):
    monkeypatch.setattr(redrawing, "redraw", lambda source, out, *options: [out / name for name in written])
    assert printed_by("redraw", "--out", "out")[1:] == ending


def test_verify_ends_with_its_verdict(tmp_path):
    shutil.copytree(RACE, tmp_path, dirs_exist_ok=True)
    lines = printed_by("verify", tmp_path, RACE)
    assert len(lines) <= 5 and lines[-1] == f"{tmp_path} and {RACE} are identical."
