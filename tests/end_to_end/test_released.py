"""What users wrote against release 0.1.0, and stored with it, still works. The fixtures are that release's own."""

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
from neural_td.config import load_config
from neural_td.study.results import load_results
from neural_td.tasks import identity

RELEASED = ROOT / "tests/released/format1"
CONFIG = ["--configfile", RELEASED / "every_key.yaml"]


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """Today's code, in the folder of a user who ran that release."""
    project = Project(tmp_path_factory.mktemp("upgraded"))
    with tarfile.open(RELEASED / "study.tar.xz") as archive:
        archive.extractall(project.folder, filter="data")
    return project


def test_a_program_that_uses_every_documented_name_gets_its_numbers(project):
    printed = project.start([sys.executable, RELEASED / "program.py", "walk.csv"], stderr=subprocess.PIPE).communicate()
    assert printed[0], printed[1]
    found, expected = json.loads(printed[0]), json.loads((RELEASED / "numbers.json").read_text())
    # Another processor rounds differently. That can tip `evaluate` to other settings, on values from 0 to 1.
    for kind, within in {"exact": {"rtol": 1e-4, "atol": 1e-6}, "learned": {"atol": 0.06}}.items():
        assert found[kind].keys() == expected[kind].keys()
        for name, numbers in expected[kind].items():
            np.testing.assert_allclose(found[kind][name], numbers, err_msg=name, **within)


def test_a_model_gives_the_values_that_it_gave():
    model = ntd.ValueModel.load(RELEASED / "model.npz")
    np.testing.assert_allclose(model.value([0, 0.5, 1, 1.5, 2]), np.loadtxt(RELEASED / "model.txt"), rtol=1e-12)


def test_every_config_key_means_what_it_meant(project):
    def assert_kept(then, now, key=""):
        if isinstance(then, dict):
            for name in then:
                assert_kept(then[name], now[name], f"{key}.{name}")
        else:
            assert now == then, key

    resolved = json.loads((project.results("released") / "config.json").read_text())["config"]
    assert_kept(resolved, load_config(None, [CONFIG[1]], {}).model_dump())


def test_a_study_is_verified(project):
    assert "every file matches its hash" in project.call([BIN / "neural-td", "verify", "results/released"])


def test_a_study_is_redrawn_whole_and_with_its_own_constants(project):
    declaration = project.folder / "src/neural_td/experiments/rate/__init__.py"
    declaration.write_text(declaration.read_text().replace('"distance": 2.0', '"distance": 7.0'))
    assert '"distance": 7.0' in declaration.read_text()
    project.call([BIN / "neural-td", "redraw", "results/released"])
    then, now = project.results("released"), project.results("_redrawn")
    assert {path.name for path in (then / "figures").iterdir()} <= {path.name for path in (now / "figures").iterdir()}
    page = (now / "report.html").read_text()
    assert "lie at distance 2 from" in page
    assert all(f'id="claim-{claim}"' in page for claim in pd.read_csv(then / "tables/claims.csv")["id"])
    assert not re.search(r"\bnan\b", re.sub(r"<[^>]*>", " ", page))


def test_every_target_is_still_there(project):
    targets = ["policies", "trajectories", "td", "figures", "robustness", "theory"]
    project.call([BIN / "snakemake", *targets, "--dry-run", *CONFIG])


def test_a_stored_policy_is_not_trained_again(project):
    assert identity.policy_code() == identity.SAME_AS_RELEASED, (
        "The code that makes policies has changed. If every recipe of release 0.1.0 still gives the policy that it "
        "gave, set SAME_AS_RELEASED to the new digest."
    )
    printed = project.call([BIN / "snakemake", "policies", "--cores", "2", *CONFIG, "--config", "study=again"])
    then, now = (project.results(study) / "policies/trained.json" for study in ("released", "again"))
    assert "trained.json: reusing results/_store/policies" in printed and then.resolve() == now.resolve()


def test_a_stored_policy_is_not_taken_under_other_packages(project):
    settings = json.loads((project.results("released") / "policies/trained.json").read_text())["settings"]
    shelf = project.results("_store") / "policies"
    assert identity.released_entries(shelf, settings, {"torch": "2.13.0"})
    assert not identity.released_entries(shelf, settings, {"torch": "2.14.0"})


def test_the_files_of_its_td_jobs_still_open(project):
    folder = project.results("released")
    results, _ = load_results(folder / "td/pictures/logged.npz")
    runs = pd.read_parquet(folder / "tables/runs.parquet").query("experiment == 'pictures' and task == 'logged'")
    found = np.concatenate([each.curves["value_error"][:, -1] for each in results.values()])
    np.testing.assert_array_equal(found, runs["value_error"])


def test_a_study_opens_in_a_notebook(project):
    study = ntd.load_study(project.results("released"))
    then = pd.read_csv(project.results("released") / "tables/comparison.csv")
    then = then.query("experiment == 'main' and arm == 'gentle' and metric == 'value_error'")
    np.testing.assert_allclose(study.compare("gentle")["ratio"], then["ratio"], rtol=1e-6)
    assert set(study.curves["run_id"]) == set(study.runs["run_id"]) and len(study.data("logged").training) == 200
