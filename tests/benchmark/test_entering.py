"""Entering the published race, from the command line and from Python."""

import inspect
import json
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from project import BIN, ROOT

import neural_td as ntd
from neural_td import rules
from neural_td.benchmark.entrant import check_method, reference_to
from neural_td.report.results import stored_config
from neural_td.report.tables.storage import read_table
from neural_td.report.verification import faults
from neural_td.storage.ownership import sole_writer
from neural_td.storage.packed import SIZES, Packed

pytestmark = pytest.mark.slow
PUBLISHED = ROOT / "results/reference-methods"
TASK = "LQ-4 off-policy"
# Stands in for a machine that lacks the simulators and SB3, in the command and in each process that it starts.
WITHOUT = "raise ImportError('not installed')"


@pytest.fixture(scope="module")
def copied(tmp_path_factory):
    """An entry of the shipped TDRC, copied into a user's file and tuned as its arm is."""
    folder = tmp_path_factory.mktemp("entrant")
    source = Path(inspect.getsourcefile(rules.TDRC)).read_text()
    (folder / "my_rule.py").write_text(f"{source}\nTDRC.__doc__ = 'Correct <everywhere>.'\n")
    (folder / "absent").mkdir()
    for module in ("mujoco", "gymnasium", "stable_baselines3", "torch"):
        (folder / "absent" / f"{module}.py").write_text(WITHOUT)
    arm = ntd.load_study(PUBLISHED).config["arms"]["TDRC"]
    command = [BIN / "neural-td", "race", "my_rule:TDRC", "--out", "entry", "--task", TASK, "--cores", "1"]
    command += [word for key, value in arm["settings"].items() for word in ("--set", f"{key}={value}")]
    command += [word for key, value in arm["tune"].items() for word in ("--tune", f"{key}={value}")]
    command += ["--sampling", arm["sampling"]]
    env = os.environ | {"PYTHONPATH": os.pathsep.join([str(folder / "absent"), str(ROOT / "src")])}
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "my TDRC: 4 jobs, for 1 task and 3 convergence tests" in done.stderr
    assert "jobs done" in done.stderr and "my TDRC ranks" in done.stdout and "entry/report.html" in done.stdout
    return folder / "entry"


def test_a_copy_of_a_shipped_rule_gets_that_arms_published_errors(copied):
    keys = ["variant", "seed"]
    theirs = ntd.load_study(PUBLISHED).runs.query("arm == 'TDRC' and task == @TASK").set_index(keys)
    mine = ntd.load_study(copied).runs.query("arm == 'my TDRC' and task == @TASK").set_index(keys)
    assert len(mine) == 28 and mine["step_size"].equals(theirs["step_size"])
    # Another CPU rounds differently, which a step that is far too large amplifies.
    steady = ["", "step × 0.0625", "step × 0.25"]
    assert mine.loc[steady, "value_error"].tolist() == pytest.approx(theirs.loc[steady, "value_error"].tolist(), 1e-3)
    verdicts = read_table(copied / "tables/race_classics.csv").set_index("arm")["verdict"]
    assert verdicts["my TDRC"].tolist() == verdicts["TDRC"].tolist()


def test_the_entry_is_a_study_that_holds_the_published_arms(copied):
    ranking, published = (
        read_table(each / "tables/race_ranking.csv").query("task == @TASK").set_index("arm")
        for each in (copied, PUBLISHED)
    )
    assert ranking["mean"].drop("my TDRC").to_dict() == pytest.approx(published["mean"].to_dict(), 1e-6)
    assert set(ranking["trials"]) == {24} and not list(faults(copied))
    page = (copied / "report.html").read_text()
    assert all(name in page for name in ("my TDRC", "LSTD on gradients", "TD with regularised corrections"))
    assert "Correct &lt;everywhere&gt;" in page
    assert (copied / "tables/race.tex").read_text().count(r"\textbf{my TDRC} &") == 1


def test_the_entry_holds_no_copy_of_what_is_published_and_still_gives_its_data(copied):
    assert not (copied / "trajectories").exists()
    assert {path.stem for path in copied.glob("td/race/*/*.npz")} == {"my+20TDRC"}
    mine, published = (ntd.load_study(folder).data(TASK, policy=3) for folder in (copied, PUBLISHED))
    np.testing.assert_array_equal(mine.training.rewards, published.training.rewards)


def test_a_notebooks_class_goes_on_after_a_failure_and_joins_another_entry(copied, tmp_path, without_report, capsys):
    calls, broken = tmp_path / "calls", tmp_path / "broken"

    class Constant:
        """Predict one
        number.

        The report leaves out this paragraph.
        """

        sampling = "iid"

        def __init__(self, network, gamma, step_size, rng, level=0.0, spare=2, flag=True):
            if network.input_dim == 5:  # the task's states, and not those of the probes for mistakes
                with calls.open("a") as file:
                    file.write(".")
            if broken.exists() and network.input_dim == 8:  # Baird's star, which comes after the task
                raise KeyError("the power failed")
            self.level = level

        def learn(self, rows):
            assert rows.ratios.min() >= 0

        def value(self, states):
            return np.full(len(states), self.level)

    arguments = {"entries": [copied], "tune": {"level": [0.0, 0.5, 1.0]}, "name": "my TDRC", "cores": 1}
    broken.touch()
    with pytest.raises(ValueError, match="Constant raised KeyError"):
        ntd.race(Constant, tmp_path / "out", **arguments)
    assert not (tmp_path / "out/tables").exists() and not (tmp_path / "out/report.html").exists()
    broken.unlink()
    calls.write_text("")
    study = ntd.race(Constant, tmp_path / "out", **arguments)
    assert calls.stat().st_size < 10  # the checks alone, since the task's runs were kept
    assert study.config["race"]["entrants"] == ["my TDRC", "my TDRC (entry)"]
    ranking = read_table(tmp_path / "out/tables/race_ranking.csv").query("task == @TASK").set_index("arm")
    alone = read_table(copied / "tables/race_ranking.csv").query("task == @TASK").set_index("arm")
    assert ranking["mean"]["my TDRC (entry)"] == alone["mean"]["my TDRC"]
    assert ranking["mean"]["my TDRC"] == pytest.approx(1)
    assert study.config["arms"]["my TDRC"]["description"] == "Predict one number (by default spare 2; flag True)"
    assert "Not tuned: spare. " in capsys.readouterr().err
    assert study.config["arms"]["my TDRC"]["network"] == "paper"


def test_the_step_size_that_a_class_is_given_is_not_called_untuned():
    class Flat:
        def __init__(self, network, gamma=0.99, step_size=0.1, rng=None, level=0.5):
            self.level = level

        def learn(self, rows):
            pass

        def value(self, states):
            return np.full(len(states), self.level)

    reference, classes = reference_to(Flat)
    checked = check_method(
        stored_config(PUBLISHED), "Flat", {"method": reference}, classes, Packed.of(PUBLISHED).features
    )
    assert checked.untuned == ["level"]


def test_at_a_size_of_ones_own_the_named_rivals_run_again(tmp_path, without_workers, without_report, capsys):
    size = {"width": 4, "steps": 200, "rows": 5000, "tasks": ["Maze", "FrozenLake"], "against": ["td with l2"]}
    study = ntd.race("l2", tmp_path / "out", name="mine", step_size=0.5, fix="step_size", sampling="iid", **size)
    assert "FrozenLake will train on 4,000 transitions" in capsys.readouterr().err
    runs = study.runs.query("variant == ''")
    assert set(runs["arm"]) == {"mine", "TD with L2"} and set(runs["width"]) == {4} and set(runs["steps"]) == {200}
    assert runs.groupby("task")["path_steps"].max().to_dict() == {"FrozenLake": 4000, "Maze": 5000}
    assert set(runs.query("arm == 'mine'")["step_size"]) == {0.5} and len(study.data("Maze").training) == 5000
    with pytest.raises(ValueError, match="Give the same --width, --steps and --rows"):
        ntd.race(None, tmp_path / "both", entries=[tmp_path / "out"])


def test_at_the_full_size_the_named_rivals_keep_their_published_runs(tmp_path, without_workers, without_report):
    options = {"network": "paper", "projection": "none", "sampling": "iid", "step_size": 0.5, "fix": "step_size"}
    study = ntd.race("td", tmp_path, size="full", tasks=["FrozenLake"], against=["Replay"], **options)
    rival, published = (
        each.runs.query("arm == 'Replay' and task == 'FrozenLake'") for each in (study, ntd.load_study(SIZES["full"]))
    )
    assert set(study.runs["arm"]) == {"td", "Replay"} and set(study.runs["steps"]) == {256_000}
    assert rival["value_error"].tolist() == published["value_error"].tolist()


def test_an_entry_on_other_data_is_refused(copied, tmp_path):
    shutil.copytree(copied, other := tmp_path / "other", ignore=shutil.ignore_patterns("td", "trajectories"))
    stored = json.loads((other / "config.json").read_text())
    with pytest.raises(ValueError, match="is missing or has changed"):
        ntd.race(None, tmp_path / "out", entries=[other])
    stored["config"]["race"]["data_version"] = "0123456789ab"
    (other / "config.json").write_text(json.dumps(stored))
    for arguments in ({"out": tmp_path / "out", "entries": [other]}, {"out": other}):
        with pytest.raises(ValueError, match="version 0123456789ab of the race's data"):
            ntd.race("tdc", **arguments)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"method": "my_rule.py:Mine"}, "must be module:Class"),
        ({"method": "absent:Mine"}, "No module named 'absent'"),
        ({"method": np.zeros(2)}, "give the method's class"),
        ({"method": None}, "give a method"),
        ({"tasks": ["LQ4"]}, "no task 'LQ4'; did you mean 'LQ-4'"),
        ({"size": "huge"}, "size must be quick or full"),
        ({"width": 0.5}, "width must be a whole number above 0"),
        ({"against": ["Repaly"]}, "no method 'Repaly'; did you mean 'Replay'"),
        ({"tune": {"eta": 2}, "fix": ["eta"]}, "eta is both fixed and tuned"),
        ({"fix": ["stepsize"]}, "did you mean 'step_size'"),
        ({"name": "lstd"}, "has a method called lstd"),
        ({"settings": {"etta": 1}}, "did you mean 'eta'"),
        ({"method": "examples.my_td:TdLambda", "tune": {"lamb": 2}}, "no setting 'lamb'; did you mean 'lam'"),
        ({"entries": [PUBLISHED]}, "not a folder that `neural-td race` wrote"),
        ({"out": ROOT / "docs"}, "already holds other files"),
        ({"out": PUBLISHED}, "already holds other files"),
    ],
)
def test_a_mistake_is_named_before_anything_is_written(tmp_path, without_workers, arguments, message):
    with pytest.raises(ValueError, match=message):
        ntd.race(**{"method": "tdc", "out": tmp_path / "out"} | arguments)
    assert not (tmp_path / "out").exists()


def test_no_entry_is_lost_or_ranked_on_tasks_that_it_did_not_run(copied, tmp_path):
    with pytest.raises(ValueError, match="holds the entry of my TDRC"):
        ntd.race("tdc", copied, tasks=[TASK])
    with pytest.raises(ValueError, match="on more tasks than you chose"):
        ntd.race("tdc", copied, tasks=["hopper"])
    with pytest.raises(ValueError, match=f"must share their tasks, but my TDRC ran on {TASK}"):
        ntd.race("tdc", tmp_path, entries=[copied], tasks=["hopper"])
    assert not list(faults(copied))


@pytest.mark.parametrize("content", ["my own work", "[]", '{"lr": 0.1}', '{"format_version": 1, "config": 3}'])
def test_a_folder_with_someones_own_config_is_refused_in_a_line(tmp_path, content):
    (tmp_path / "config.json").write_text(content)
    with pytest.raises(ValueError, match="already holds other files"):
        ntd.race("tdc", tmp_path)
    with pytest.raises(ValueError, match="not a folder that `neural-td race` wrote"):
        ntd.race("tdc", tmp_path / "out", entries=[tmp_path])
    with pytest.raises(ValueError, match="not a study's folder"):
        ntd.load_study(tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == [content]


def test_a_second_entry_into_a_folder_is_refused_at_once(tmp_path):
    with sole_writer(tmp_path), pytest.raises(ValueError, match="another command is writing to"):
        ntd.race("tdc", tmp_path)


def test_compare_takes_the_published_data():
    published = ntd.load_study(PUBLISHED)
    arms, race = {"decaying": None, "unprojected": None}, {"width": 4, "steps": 20, "seeds": 1, "classics": False}
    on_the_kernel = {"data": published, "network": "paper", "tuning_trials": 2}
    study = ntd.compare(arms, tasks=["hopper", "Maze"], race=race, **on_the_kernel)
    assert set(study.runs["task"]) == {"hopper", "Maze"}
    pd.testing.assert_series_equal(*(pd.Series(each.data("hopper").true_values) for each in (study, published)))
    with pytest.raises(ValueError, match=r"true values for γ = 0\.99 alone"):
        ntd.compare(arms, tasks=["hopper"], race=race | {"gamma": 0.5}, **on_the_kernel)
    with pytest.raises(ValueError, match=r"call for 6,000 rows, and the published data of mountaincar have 4,"):
        ntd.compare(arms, tasks=["mountaincar"], race=race | {"path_steps": 6000}, **on_the_kernel)
    larger = ntd.compare(arms, tasks=["LQ-4"], race=race | {"path_steps": 6000}, **on_the_kernel)
    assert len(larger.data("LQ-4").training) == 6000 and larger.data("LQ-4").gamma == 0.9
