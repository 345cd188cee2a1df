"""A file that a user's code opens is an input, and a file that the user wrote is never lost."""

import pytest
from project import BIN, Project

import neural_td as ntd

MINE = """
import os
import subprocess
import sys
from pathlib import Path

import numpy as np

LEVEL = float(Path("level.txt").read_text())

class Level:
    def __init__(self, network, gamma, step_size, rng):
        if "SAVED" in os.environ and sys.argv[0].endswith("td.py"):  # the user saves a file while the study runs
            subprocess.run(["tee", os.environ["SAVED"]], input=b"7", capture_output=True)
    def learn(self, rows): ...
    def value(self, states):
        return np.full(len(states), LEVEL)
"""
PAY = """
import neural_td as ntd

class Pay:
    def __init__(self):
        self.pay = float(open("pay.txt").read())
    def sample(self, rng, count):
        x = rng.normal(size=(count + 1, 1))
        return ntd.Transitions(x[:-1], self.pay + x[:-1, 0], x[1:])
    def true_values(self, states, gamma):
        return self.pay / (1 - gamma) + states[:, 0]
"""
STUDY = {
    "tasks": {"pay": {"problem": "pay:Pay", "path_steps": 400, "held_out_steps": 50}},
    "arms": {"level": {"method": "mine:Level"}, "decaying": None, "unprojected": None},
    "widths": [8],
    "seeds": 2,
    "figures": {"formats": ["png"]},
}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("inputs"))
    for name, text in {"mine.py": MINE, "pay.py": PAY, "pay.txt": "1", "level.txt": "10"}.items():
        (project.folder / name).write_text(text)
    project.results().mkdir(parents=True)
    (project.results() / "config.json").write_text("my own work")
    project.printed = project.run(**STUDY)
    return project


def mean_true_value(project, study="tiny"):
    return ntd.load_study(project.results(study)).data("pay").true_values.mean()


def offset_of_level(project):
    return ntd.load_study(project.results()).runs.query("arm == 'level'")["offset_error"].mean()


def test_a_file_that_no_job_wrote_is_kept(project):
    assert (project.results() / "config.json.damaged").read_text() == "my own work"
    assert "a copy is kept as config.json.damaged" in project.printed
    assert [path.name for path in project.results().rglob("*.damaged")] == ["config.json.damaged"]


def test_a_methods_file_reruns_its_jobs_alone_and_a_notebook_that_is_saved_meanwhile_is_kept(project):
    assert offset_of_level(project) < 1
    (project.folder / "level.txt").write_text("30")
    assert project.pending(**STUDY) & {"td_job", "collect"} == {"td_job"}
    project.env["SAVED"] = "results/tiny/report.ipynb"
    project.run(**STUDY)
    del project.env["SAVED"]
    assert offset_of_level(project) == pytest.approx(20, abs=1)
    assert (project.results() / "report.ipynb.damaged").read_text() == "7"


def test_a_problems_file_makes_verify_fail_and_the_data_anew(project):
    assert "every file matches" in project.call([BIN / "neural-td", "verify", "results/tiny"])
    (project.folder / "pay.txt").write_text("5")
    assert "is stale: pay.txt changed" in project.call([BIN / "neural-td", "verify", "results/tiny"], fails=True)
    project.run("tables", **STUDY, study="other")
    assert [mean_true_value(project, name) for name in ("tiny", "other")] == pytest.approx([10, 50], abs=1)
    assert "reusing results/_store/trajectories" in project.run("tables", **STUDY)
    assert mean_true_value(project) == pytest.approx(50, abs=1)


def test_a_file_that_changes_between_two_jobs_stops_the_run(project):
    project.env["SAVED"] = "pay.txt"
    printed = project.run("tables", **STUDY | {"seeds": 3}, fails=True)
    del project.env["SAVED"]
    assert "pay.txt was edited during the run" in printed
