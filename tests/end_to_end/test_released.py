"""What users wrote against each release, and stored with it, still works. The fixtures are those releases' own."""

import json
import re
import subprocess
import sys
import tarfile

import numpy as np
import pandas as pd
import pytest
from project import BIN, ROOT, Project

import neural_td as ntd
from neural_td.analysis.storage import read_table
from neural_td.config import load_config
from neural_td.study.results import load_results
from neural_td.tasks import identity

# For each format: a trained policy, and a TD job with the rows of the table of runs that it holds.
POLICIES = {1: "trained", 2: "pole~1", 3: "pole~1"}
JOBS = {
    1: ("pictures/logged", "experiment == 'pictures' and task == 'logged'"),
    2: ("race/pole/mine", "experiment == 'race' and task == 'pole' and arm == 'mine'"),
    3: ("race/own/mine", "experiment == 'race' and task == 'own' and arm == 'mine'"),
}


@pytest.fixture(scope="module", params=[1, 2, 3], ids="format {}".format)
def project(request, tmp_path_factory):
    """Today's code, in the folder of a user who ran that release."""
    project = Project(tmp_path_factory.mktemp("upgraded"))
    project.format, project.fixtures = request.param, ROOT / f"tests/released/format{request.param}"
    project.config = ["--configfile", project.fixtures / "every_key.yaml"]
    with tarfile.open(project.fixtures / "study.tar.xz") as archive:
        archive.extractall(project.folder, filter="data")
    return project


def test_a_program_that_uses_every_documented_name_gets_its_numbers(project):
    if project.format == 3:
        pytest.skip("the manual's own examples, which other tests run, are that release's programs")
    command = [sys.executable, project.fixtures / "program.py", "walk.csv"]
    process = project.start(command, stderr=subprocess.PIPE)
    printed, errors = process.communicate()
    assert process.returncode == 0, errors
    found, expected = json.loads(printed.splitlines()[-1]), json.loads((project.fixtures / "numbers.json").read_text())
    if "fresh data" in expected["exact"]:  # that release scored this noisy task on one return, and counted its noise
        *errors, rows, path = expected["exact"]["fresh data"]
        assert found["exact"]["fresh data"][:-2] == pytest.approx(errors, rel=0.3)
        expected["exact"]["fresh data"] = [*found["exact"]["fresh data"][:-2], rows, path]
    if "race" in expected["exact"]:  # that release gave the last of its four arms, which has traces, independent draws
        now, then = (np.reshape(each["exact"]["race"], (-1, 4, 8)) for each in (found, expected))
        assert not np.allclose(now[:, -1], then[:, -1], rtol=1e-3)
        found["exact"]["race"], expected["exact"]["race"] = now[:, :-1], then[:, :-1]
    if "comparison, race" in expected["exact"]:  # a race's errors are now capped, which moves its ratios and intervals
        for each in (found, expected):
            cells = np.reshape(each["exact"]["comparison, race"], (-1, 10))
            each["exact"]["comparison, race"] = np.delete(cells, [2, 3, 4, 5], axis=1)
    # Another processor rounds differently. That can tip `evaluate` to other settings, on values from 0 to 1.
    for kind, within in {"exact": {"rtol": 1e-4, "atol": 1e-6}, "learned": {"atol": 0.06}}.items():
        assert found[kind].keys() == expected[kind].keys()
        for name, numbers in expected[kind].items():
            np.testing.assert_allclose(found[kind][name], numbers, err_msg=name, **within)


def test_a_model_gives_the_values_that_it_gave(project):
    values = ntd.ValueModel.load(project.fixtures / "model.npz").value([0, 0.5, 1, 1.5, 2])
    # Format 2 has Fourier features, whose cosines are in float32.
    np.testing.assert_allclose(
        values, np.loadtxt(project.fixtures / "model.txt"), rtol=1e-12 if project.format == 1 else 1e-5
    )


def test_every_config_key_means_what_it_meant(project):
    def assert_kept(then, now, key=""):
        if isinstance(then, dict):
            for name in then:
                assert_kept(then[name], now[name], f"{key}.{name}")
        else:
            assert now == then, key

    resolved = json.loads((project.results("released") / "config.json").read_text())["config"]
    assert_kept(resolved, load_config(None, [project.config[1]], {}).model_dump())


def test_a_stored_study_keeps_the_truth_that_it_was_scored_on(project):
    study = ntd.load_study(project.results("released"))
    kinds = study.compare("constant", "decaying").groupby("task")["truth"].first()
    assert {"single return", "logged return"} & set(kinds)
    assert bool({"exact", "repeated returns"} & set(kinds)) == (project.format == 3)
    for task, kind in kinds.items():
        data = study.data(task)
        assert (data.truth, data.noise) == (kind, 0)


def test_a_study_is_verified(project):
    assert "every file matches its hash" in project.call([BIN / "neural-td", "verify", "results/released"])


def test_a_study_is_redrawn_whole_and_with_its_own_constants(project):
    experiment, old, new, sentence = {
        1: ("rate", '"distance": 2.0', '"distance": 7.0', "lie at distance 2 from"),
        2: ("long", '"longer": 4', '"longer": 7', "again with 4 times the steps"),
        3: ("race", "4, 16]", "4, 17]", "4 and 16 times the tuned step size"),
    }[project.format]
    declaration = project.folder / f"src/neural_td/experiments/{experiment}/__init__.py"
    declaration.write_text(declaration.read_text().replace(old, new))
    assert new in declaration.read_text()
    project.call([BIN / "neural-td", "redraw", "results/released"])
    declaration.write_text(declaration.read_text().replace(new, old))
    then, now = project.results("released"), project.results("_redrawn")
    assert {path.name for path in (then / "figures").iterdir()} <= {path.name for path in (now / "figures").iterdir()}
    page = (now / "report.html").read_text()
    assert sentence in page
    assert all(f'id="claim-{claim}"' in page for claim in pd.read_csv(then / "tables/claims.csv")["id"])
    assert not re.search(r"\bnan\b", re.sub(r"<[^>]*>", " ", page))


def test_every_target_is_still_there(project):
    own = {1: ["robustness", "theory"], 2: ["sweep", "race", "long_runs"], 3: ["race"]}[project.format]
    project.call([BIN / "snakemake", "policies", "trajectories", "td", "figures", *own, "--dry-run", *project.config])


def test_a_stored_policy_is_not_trained_again(project):
    assert identity.policy_code() == identity.SAME_AS_RELEASED, (
        "The code that makes policies has changed. If every released recipe still gives the policy that it gave, set "
        "SAME_AS_RELEASED to the new digest."
    )
    printed = project.call([BIN / "snakemake", "policies", "--cores", "2", *project.config, "--config", "study=again"])
    name = f"{POLICIES[project.format]}.json"
    then, now = (project.results(study) / "policies" / name for study in ("released", "again"))
    assert f"{name}: reusing results/_store/policies" in printed and then.resolve() == now.resolve()


def test_a_stored_policy_is_not_taken_under_other_packages(project):
    link, shelf = project.results("released") / f"policies/{POLICIES[project.format]}.json", project.results("_store")
    settings = json.loads(link.read_text())["settings"]
    versions = settings.pop("versions", {"torch": "2.13.0"})
    del settings["code"]
    assert list(identity.released_entries(shelf / "policies", settings, versions)) == [link.resolve().parent]
    assert not list(identity.released_entries(shelf / "policies", settings, versions | {"torch": "2.14.0"}))


def test_the_files_of_its_td_jobs_still_open(project):
    folder, (job, rows) = project.results("released"), JOBS[project.format]
    results, _ = load_results(folder / f"td/{job}.npz")
    found = np.concatenate([each.curves["value_error"][:, -1] for each in results.values()])
    np.testing.assert_array_equal(found, pd.read_parquet(folder / "tables/runs.parquet").query(rows)["value_error"])


def test_a_study_opens_in_a_notebook_and_gives_its_stored_comparisons(project):
    study, stored = ntd.load_study(project.results("released")), project.results("released") / "tables/comparison.csv"
    for (experiment, arm, baseline), then in read_table(stored).groupby(["experiment", "arm", "baseline"]):
        if experiment not in ("tuned", "race"):  # a race's errors are now capped, which test_divergence.py holds
            cell, then = ["variant", "task", "width"], then.query("metric == 'value_error'")
            both = study.compare(arm, baseline, experiment=experiment).merge(then, on=cell, validate="1:1")
            assert len(both) == len(then)
            np.testing.assert_allclose(both[["ratio_x", "p_holm_x"]], both[["ratio_y", "p_holm_y"]], rtol=1e-6)
            assert project.format == 1 or both["outcome_x"].tolist() == both["outcome_y"].tolist()
    assert set(study.curves["run_id"]) == set(study.runs["run_id"]) and len(study.data("logged").training) >= 200


def test_a_study_is_run_again_in_its_folder(project):
    project.call([BIN / "snakemake", "--cores", "2", *project.config])
    assert "every file matches its hash" in project.call([BIN / "neural-td", "verify", "results/released"])


@pytest.fixture(scope="module")
def format3(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("format3"))
    with tarfile.open(ROOT / "tests/released/format3/study.tar.xz") as archive:
        archive.extractall(project.folder, filter="data")
    return project


def test_a_study_with_the_table_of_repeats_opens_and_shows_none_of_its_marks(format3):
    assert pd.read_csv(format3.results("repeats") / "tables/claims.csv")["did_not_repeat"].any()
    assert len(ntd.load_study(format3.results("repeats")).compare("constant", "decaying", experiment="long"))
    assert "every file matches" in format3.call([BIN / "neural-td", "verify", "results/repeats"])
    format3.call([BIN / "neural-td", "redraw", "results/repeats", "--out", "drawn"])
    page = (format3.folder / "drawn/report.html").read_text()
    assert 'id="claim-shape"' in page and "not stable" not in page and "#repeats" not in page


def test_verify_sees_that_a_tasks_module_changed_after_that_release_ran_it(format3):
    before = (module := format3.folder / "mine.py").read_text()
    module.write_text(f"{before}\nEDITED = True\n")
    printed = format3.call([BIN / "neural-td", "verify", "results/released"], fails=True)
    module.write_text(before)
    assert "is stale: tasks.own.problem changed" in printed


def test_an_entry_is_redrawn_and_entered_again_with_the_same_errors(format3):
    entry = format3.folder / "entry"
    before = ntd.load_study(entry).runs["value_error"]
    format3.call([BIN / "neural-td", "redraw", "entry", "--out", "drawn-entry", "--arm", "Clipped"])
    assert "Clipped ranks" in (format3.folder / "drawn-entry/report.html").read_text()
    (entry / "report.ipynb").write_text("my own work")
    printed = format3.call([BIN / "neural-td", "race", "mine:Clipped", "--published", "published", "--out", "entry"])
    assert "a copy is kept as report.ipynb.damaged" in printed
    assert (entry / "report.ipynb.damaged").read_text() == "my own work"
    np.testing.assert_allclose(ntd.load_study(entry).runs["value_error"], before, rtol=1e-3)
    assert "every file matches" in format3.call([BIN / "neural-td", "verify", "entry"])


def test_an_entry_in_the_shipped_race_is_still_ranked(format3):
    study = ntd.race(None, format3.folder / "ranked", entries=[format3.folder / "shipped-entry"], progress=False)
    assert study.compare("Clipped", "LSTD")["ratio"].tolist() == pytest.approx([1.1], abs=0.05)
