"""The published race's archive."""

import io
import shutil
import tarfile

import numpy as np
import pytest
from project import ROOT

import neural_td as ntd
from neural_td.benchmark.packing import pack
from neural_td.core.run_spec import Objective
from neural_td.data.problems.linear_quadratic import LinearQuadratic
from neural_td.report.results import stored_config
from neural_td.report.verification import faults
from neural_td.rules.registry import DEFAULT_METHOD, SHIPPED, method_named
from neural_td.storage.packed import ARCHIVE, Packed
from neural_td.storage.packed import SIZES as PUBLISHED_SIZES
from neural_td.storage.store import entry_of
from neural_td.study.config import load_config
from neural_td.study.data import TaskData
from neural_td.study.published import PublishedData

PUBLISHED = ROOT / "results/reference-methods"
SIZES = {"path_steps": 300, "held_out_steps": 40, "held_out_episodes": 4, "steps": 100}
TASKS = {
    "noisy": {"env_id": "CartPole-v1", "policy": "random"} | SIZES,
    "finite": {"problem": "walk", "settings": {"off_policy": True}} | SIZES,
    "formula": {"problem": "linear_quadratic", "settings": {"half_precision": True}} | SIZES,
}


def small_race(**changes):
    race = {"width": 4, "steps": 50, "path_steps": 300, "gammas": {"formula": 0.5}, "tuning_datasets": 1}
    config = {"tasks": TASKS, "race": race, "short_runs": False, "policies": 1, "tuning_trials": 2} | changes
    return ntd.compare({"decaying": None, "unprojected": None}, **config)


def test_packed_data_are_what_the_runs_saw(tmp_path):
    study = small_race()
    pack(study._folder, tmp_path)
    data = PublishedData(tmp_path)
    assert {path.parts[-3].partition("~")[0] for path in data.folder.glob("trajectories/*/*/*.npz")} == {"noisy"}
    data.complete(study._plan, study._plan.trajectories)
    assert study.runs.groupby("task")["gamma"].max().to_dict() == {"noisy": 0.99, "finite": 0.99, "formula": 0.5}
    for task, gamma in study.runs.groupby("task")["gamma"].max().items():
        for split in ("held_out", "validation"):
            objective = Objective(gamma, 50, 50, 1.0, True, split, 40, 300, standardise_values=True)
            before, after = (
                TaskData(entry_of(folder / f"trajectories/{task}/greedy.json")).prepared(objective)
                for folder in (study._folder, data.folder)
            )
            np.testing.assert_equal(vars(after.held_out), vars(before.held_out))
            np.testing.assert_equal(vars(after.run_data.data), vars(before.run_data.data))
            assert (after.truth, after.truth_error) == (before.truth, before.truth_error)


def test_a_problem_that_gives_other_rows_than_were_published_is_refused(tmp_path, monkeypatch):
    study = small_race(tasks={"formula": TASKS["formula"]})
    pack(study._folder, tmp_path)
    monkeypatch.setattr(LinearQuadratic, "true_values", lambda self, states, gamma: states[:, 0])
    with pytest.raises(ValueError, match="gives different data here than in the published race"):
        PublishedData(tmp_path).complete(study._plan, study._plan.trajectories)


def test_the_version_follows_the_data_and_the_rules(tmp_path):
    def version(seed=0, **changes):
        study = small_race(tasks={"formula": TASKS["formula"] | {"collection_seed": seed}}, **changes)
        return pack(study._folder, tmp_path).data_version

    assert version() == version() not in (version(seed=1), version(tuning_trials=3))


def test_the_published_races_are_small_and_whole_and_hold_no_pickle():
    assert sum((folder / ARCHIVE).stat().st_size for folder in PUBLISHED_SIZES.values()) < 25e6
    for folder in PUBLISHED_SIZES.values():
        assert not list(faults(folder))
        with tarfile.open(folder / ARCHIVE, "r|xz") as archive:
            for member in (each for each in archive if not each.isdir()):
                assert member.isfile() and member.name.endswith((".json", ".npz"))
                if member.name.endswith(".npz"):
                    assert dict(np.load(io.BytesIO(archive.extractfile(member).read()), allow_pickle=False))


def test_the_published_races_are_those_of_the_configs_and_give_no_method_a_start_of_its_own():
    quick, full = (load_config(None, [ROOT / f"config/{name}.yaml"], {}) for name in ("methods", "methods-full"))
    for config in (quick, full):
        assert stored_config(PUBLISHED_SIZES[config.race.size]).model_copy(update={"device": "auto"}) == config
    assert {arm.method or DEFAULT_METHOD for arm in quick.all_arms.values()} <= set(SHIPPED)
    assert full.tasks == quick.tasks and all(
        arm.tune == quick.all_arms[name].tune for name, arm in full.all_arms.items()
    )
    for arm in quick.all_arms.values():
        defaults = {key: setting.default for key, setting in method_named(arm.method).parameters.items()}
        assert arm.step_size is None and arm.settings == defaults


def test_a_damaged_archive_is_refused(tmp_path):
    shutil.copytree(PUBLISHED, tmp_path, dirs_exist_ok=True)
    (tmp_path / ARCHIVE).write_bytes((PUBLISHED / ARCHIVE).read_bytes()[:-1])
    assert list(faults(tmp_path)) == [f"{ARCHIVE} does not match its checksum"]
    with pytest.raises(ValueError, match="does not match its checksum"):
        Packed.of(tmp_path).unpack(tmp_path, tmp_path / "files")
