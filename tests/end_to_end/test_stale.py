"""A stale result never survives: edits to a user's package, edits during a run, dropped outputs, and copied studies."""

import json
import re
import shutil
import subprocess

import pandas as pd
import pytest
from project import BIN, ROOT, Project

import neural_td as ntd

LAB = {
    "__init__.py": "",
    "maths.py": "GAIN = 1.0\n",
    "rewards.py": "LARGEST = 1\n",
    "envs.py": """
import gymnasium
from mylab.rewards import LARGEST

def make():
    return gymnasium.wrappers.ClipReward(gymnasium.make("CartPole-v1").unwrapped, max_reward=LARGEST)
""",
    "registry.py": "import gymnasium\ngymnasium.register('Lab-v0', 'mylab.envs:make')\n",
    "td.py": """
import numpy as np
from mylab.maths import GAIN

class Mean:
    def __init__(self, network, gamma, step_size, rng):
        self.level = 0.0

    def learn(self, rows):
        self.level += GAIN * rows.rewards.mean()

    def value(self, states):
        return np.full(len(states), self.level)
""",
}
SIZES = {"policy": "random", "path_steps": 400, "held_out_steps": 50, "held_out_episodes": 3}
TASKS = {"lab": {"env_id": "mylab.registry:Lab-v0"} | SIZES, "pole": {"env_id": "CartPole-v1"} | SIZES}
STUDY = {"tasks": TASKS, "arms": {"mine": {"method": "mylab.td:Mean"}}, "widths": [8], "seeds": 2}
STUDY["figures"] = {"formats": ["png"]}
RACE = ROOT / "results/reference-methods"
JOB = "results/tiny/td/main/pole/depth2-width8~mine.npz"


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """The user's package is on PYTHONPATH, and not in the working folder."""
    project = Project(tmp_path_factory.mktemp("stale"))
    project.lab = project.folder / "src/mylab"
    project.lab.mkdir()
    for name, text in LAB.items():
        (project.lab / name).write_text(text)
    project.run(**STUDY | {"sweep": {"gamma": [0.5]}, "figures": {"formats": ["pdf"]}})
    (project.results() / "tables/sweep.tex").write_text("my own edit")
    (project.results() / "figures/mine.png").write_text("my own figure")
    project.before = set(project.published())
    project.run(**STUDY)
    return project


def test_what_a_config_drops_is_removed_and_the_users_work_is_kept(project):
    gone = project.before - set(project.published())
    assert gone == {"sweep.tex", "sweep.png"} | {name for name in project.before if name.endswith(".pdf")}
    assert (project.results() / "tables/sweep.tex.damaged").read_text() == "my own edit"
    assert "every file matches" in project.call([BIN / "neural-td", "verify", "results/tiny"])


def test_verify_names_what_an_earlier_version_left(project, tmp_path):
    shutil.copytree(project.results(), tmp_path, dirs_exist_ok=True)
    for folder, ending in {"": "", "records": ".json"}.items():
        shutil.copy(
            tmp_path / folder / f"figures/figure2.png{ending}", tmp_path / folder / f"figures/sweep.png{ending}"
        )
    assert "an earlier config left figures/sweep.png" in project.call([BIN / "neural-td", "verify", tmp_path], True)


def test_redrawing_leaves_nothing_of_another_study(project):
    project.call([BIN / "neural-td", "redraw", "results/tiny", "--out", "drawn", "--format", "svg"])
    project.call([BIN / "neural-td", "redraw", RACE, "--out", "drawn"])
    for part in ("figures", "tables"):
        assert {x.name for x in (project.folder / "drawn" / part).iterdir()} == {
            x.name for x in (RACE / part).iterdir()
        }


@pytest.mark.parametrize(
    ("file", "expected"),
    [("maths.py", {"mine"}), ("rewards.py", {"lab"}), ("__init__.py", {"mine", "lab"})],
)
def test_an_edit_anywhere_in_a_users_package_reruns_just_what_imports_it(project, file, expected):
    (project.lab / file).write_text(LAB[file] + "EDITED = True\n")
    jobs = re.findall(r"wildcards: (.*)", project.run("--dry-run", **STUDY))
    (project.lab / file).write_text(LAB[file])
    assert all(any(word in job for word in expected) for job in jobs)
    assert ("task=lab" in jobs, "job=main/pole/depth2-width8~mine" in jobs) == ("lab" in expected, "mine" in expected)


def test_an_edit_after_a_run_was_planned_is_not_stored_as_the_planned_code(project):
    """The planned job's own command stands for a run that reaches it after the edit."""
    first = (project.folder / JOB).read_bytes()
    printed = project.run(JOB, "--force", "--dry-run", "--printshellcmds", **STUDY)
    (command,) = re.findall(r"^(?:Shell command: )?(\S*python.*scripts/td\.py.*) 2>&1", printed, re.M)
    (project.lab / "maths.py").write_text("GAIN = 5.0\n")
    refusal = project.call(["bash", "-c", command], fails=True)
    (project.lab / "maths.py").write_text(LAB["maths.py"])
    assert "maths.py was edited during the run" in refusal
    project.run(JOB, "--force", **STUDY)
    assert (project.folder / JOB).read_bytes() == first
    project.run(**STUDY)


def test_an_edit_to_neural_td_stops_just_the_jobs_that_run_the_edited_code(project):
    printed = project.run(JOB, "--force", "--dry-run", "--printshellcmds", **STUDY)
    (command,) = re.findall(r"^(?:Shell command: )?(\S*python.*scripts/td\.py.*) 2>&1", printed, re.M)
    for name, stops in {"study/runner.py": True, "analysis/theme.py": False}.items():
        before = (source := project.folder / "src/neural_td" / name).read_text()
        source.write_text(f"{before}\nEDITED = True\n")
        printed = project.call(["bash", "-c", command], fails=stops)
        source.write_text(before)
        assert ("neural-td was edited during the run" in printed) == stops
    project.run(**STUDY)


def test_a_job_that_saw_other_code_on_its_node_runs_again(project):
    record = project.results() / "records" / f"{JOB.removeprefix('results/tiny/')}.json"
    kept = record.read_text()
    assert project.pending(**STUDY) == set()
    record.write_text(json.dumps(json.loads(kept) | {"inputs": {"src/mylab/td.py": "edited"}}))
    assert "td_job" in project.pending(**STUDY)
    other_code = json.loads(kept)["code"] | {"digest": "edited"}
    record.write_text(json.dumps(json.loads(kept) | {"code": other_code}))
    assert "td_job" in project.pending(**STUDY)
    record.write_text(kept)


def test_a_copy_that_follows_links_stands_alone(project, tmp_path):
    subprocess.run(["cp", "-rL", project.results(), tmp_path / "copy"], check=True)
    copy, original = ntd.load_study(tmp_path / "copy"), ntd.load_study(project.results())
    assert (copy.data("pole").true_values == original.data("pole").true_values).all()
    assert "every file matches" in project.call([BIN / "neural-td", "verify", tmp_path / "copy"])
    subprocess.run(["cp", "-r", project.results(), tmp_path / "links"], check=True)
    shutil.rmtree(tmp_path / "copy/trajectories/pole/greedy.files")  # as format 2 was copied
    for name in ("copy", "links"):
        with pytest.raises(ValueError, match=r"there are no data for .*greedy\.json.*copied without them"):
            ntd.load_study(tmp_path / name).data("pole")


def test_a_copied_study_goes_on_in_its_new_place(project):
    subprocess.run(["cp", "-rL", project.results(), project.results("moved")], check=True)
    shutil.rmtree(project.results("moved") / "trajectories/lab/greedy.files")
    project.run("results/moved/tables/runs.parquet", **STUDY | {"study": "moved", "seeds": 3})
    runs = [pd.read_parquet(project.results(name) / "tables/runs.parquet") for name in ("tiny", "moved")]
    assert runs[0]["value_error"].tolist() == runs[1].query("seed < 2")["value_error"].tolist()


def test_results_without_snakemakes_own_records_are_not_taken_on_trust(project):
    shutil.rmtree(project.folder / ".snakemake")
    printed = project.run("results/tiny/tables/runs.parquet", **STUDY, gamma=0.5)
    assert set(pd.read_parquet(project.results() / "tables/runs.parquet")["gamma"]) == {0.5}
    assert ": reusing results/_store/policies" in printed and ": returns" not in printed
