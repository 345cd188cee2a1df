"""Real Snakemake, SB3 and papermill on a tiny study."""

import json
import os
import re
import shutil
from contextlib import contextmanager

import pandas as pd
import pytest
import torch
from project import AWKWARD, BIN, BRIEF, FEW, TINY, Project
from scipy import stats

from neural_td.analysis.verification import compare_studies, faults
from neural_td.files import file_digest


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """Two studies that need the same policy, started at once from nothing, in a folder with a space in its name."""
    project = Project(tmp_path_factory.mktemp("my project"))
    started = [project.start(project.command()), project.start(project.command(cores=1, study="twin"))]
    project.printed = [each.communicate()[0] for each in started]
    assert [each.returncode for each in started] == [0, 0], [text[-4000:] for text in project.printed]
    return project


@contextmanager
def edited(path, addition="EDITED = True"):
    original = path.read_text()
    path.write_text(f"{original}\n{addition}\n")
    yield
    path.write_text(original)


def test_two_studies_at_once_train_one_policy(project):
    assert "".join(project.printed).count(f"policy {AWKWARD}: returns") == 1
    assert len(list(project.folder.rglob("model.zip"))) == 1


def test_the_number_of_cores_changes_no_byte(project):
    tiny, twin = project.published(), project.published("twin")
    assert {"figure2.pdf", "figure3.png", "figure4.pdf", "curves.parquet"} <= set(tiny)
    assert sorted(name for name in tiny if tiny[name] != twin[name]) == ["curves.parquet", "runs.parquet"]  # by name
    assert compare_studies(project.results(), project.results("twin")).verdict == "identical"


def test_the_comparison_follows_from_the_curves(project):
    tables = project.results() / "tables"
    curves, runs = pd.read_parquet(tables / "curves.parquet"), pd.read_parquet(tables / "runs.parquet")
    assert runs["run_id"].is_unique and set(curves["run_id"]) == set(runs["run_id"])
    assert set(runs["task"]) == {AWKWARD}
    assert set(zip(runs["engine"], runs["device"], runs["status"], strict=True)) >= {("numba", "cpu", "completed")}
    assert curves["distance_ratio"].max() == pytest.approx(1, abs=1e-5)
    last = curves.query("experiment == 'main' and step == 200 and width == 32")
    errors = last.pivot(index="seed", columns="arm", values="value_error")
    comparison = pd.read_csv(tables / "comparison.csv").query("experiment == 'main' and baseline == 'decaying'")
    row = comparison.query("metric == 'value_error' and width == 32").iloc[0]
    assert row["ratio"] == pytest.approx(stats.gmean(errors["constant"] / errors["decaying"]))
    assert set(comparison.query("width == 8")["outcome"]) == {"control"}


def test_a_seed_pairs_the_arms(project):
    start = pd.read_parquet(project.results() / "tables/curves.parquet").query("experiment == 'main' and step == 0")
    assert set(start.groupby(["width", "seed"])["bellman_error"].nunique()) == {1}
    assert set(start.groupby(["width", "arm"])["bellman_error"].nunique()) == {5}


def test_provenance_has_every_hash(project):
    provenance = json.loads((project.results() / "provenance.json").read_text())
    assert {"report.html", "tables/curves.parquet", "figures/figure2.pdf"} <= set(provenance["artifacts"])
    assert all(file_digest(project.results() / k) == v["sha256"] for k, v in provenance["artifacts"].items())
    assert provenance["config"]["radius"] == 3.25


def test_a_rerun_does_nothing(project):
    assert "Nothing to be done" in project.run()


@pytest.mark.parametrize(
    ("file", "reruns", "spares"),
    [
        ("src/neural_td/engines/cpu/step.py", {"td_job", "tables", "report"}, {"policy", "collect"}),
        (
            "src/neural_td/experiments/main/figures.py",
            {"main_figures", "report"},
            {"policy", "collect", "td_job", "tables"},
        ),
        ("src/neural_td/experiments/main/section.html", {"report"}, {"main_figures", "td_job", "tables"}),
        ("src/neural_td/experiments/main/claims.py", {"claims", "report"}, {"main_figures", "td_job", "tables"}),
        ("src/neural_td/logs/tables.py", set(), {"policy", "collect", "td_job", "tables", "report"}),
        ("src/neural_td/tasks/training.py", {"policy", "td_job"}, set()),
    ],
)
def test_an_edit_reruns_what_depends_on_it(project, file, reruns, spares):
    with edited(project.folder / file):
        pending = project.pending()
    assert pending >= reruns and not pending & spares


def test_a_comment_reruns_nothing(project):
    with edited(project.folder / "src/neural_td/core/network.py", "# a remark"):
        assert project.pending() == set()


def test_another_version_of_sb3_trains_the_policy_again(project):
    """A newer version's metadata, found first on the path, stands for the upgrade."""
    newer = project.folder / "src/stable_baselines3-2.99.0.dist-info"
    newer.mkdir()
    (newer / "METADATA").write_text("Metadata-Version: 2.1\nName: stable_baselines3\nVersion: 2.99.0\n")
    try:
        assert "policy" in project.pending()
        assert ": returns" in project.run("policies", study="upgraded")
    finally:
        shutil.rmtree(newer)


def test_a_forced_policy_is_trained_again_and_other_studies_keep_theirs(project):
    def entry(study):
        return next((project.results(study) / "policies").glob("*.json")).resolve()

    before = entry("tiny")
    assert ": returns" not in project.run("policies", study="forced") and entry("forced") == before
    project.run("policies", "--forceall", "--dry-run", study="forced")
    assert not list(project.results("forced").rglob("*.forced"))
    assert ": returns" in project.run("policies", "--forceall", study="forced")
    assert entry("forced") != before == entry("tiny") and list(faults(project.results())) == []
    shutil.rmtree(entry("forced").parent)


@pytest.mark.parametrize("command", ["--summary", "--dag", "--list-rules", "--dry-run", "--list-params-changes"])
def test_a_command_that_only_looks_changes_nothing(project, command):
    def files():
        return {path: path.lstat().st_mtime_ns for path in (project.folder / "results").rglob("*")}

    table = project.results() / "tables/comparison.csv"
    stamps = table.stat().st_atime_ns, table.stat().st_mtime_ns
    with edited(table, "my own row"):
        before = files()
        project.run(command)
        assert files() == before
    os.utime(table, ns=stamps)


def test_a_new_width_runs_only_its_own_jobs(project):
    jobs = re.findall(r"wildcards: job=(.*)", project.run("--dry-run", widths=[8, 32, 40]))
    assert jobs and all("width40" in job for job in jobs)


def test_a_new_study_trains_no_policy_and_survives_divergence(project):
    changes = {"step_size": 300, "sampling": "iid", "widths": [32], "arms": {"my<i>": {"exponent": 1}}}
    printed = project.run(study="wild", robustness=FEW, long_runs=BRIEF, policies=1, **changes)
    assert ": reusing results/_store/policies" in printed and "acts greedily" not in printed
    runs = pd.read_parquet(project.results("wild") / "tables/runs.parquet").query("experiment == 'main'")
    assert runs.groupby("arm")["status"].unique().map(list).to_dict() == {
        "my<i>": ["completed"],
        "constant": ["completed"],
        "decaying": ["completed"],
        "unprojected": ["diverged"],
    }
    page = (project.results("wild") / "report.html").read_text()
    assert (
        "5 of 20 runs diverged" in page and "my&lt;i&gt;" in page and not re.search(r"\bnan\b(?![\w+/])", visible(page))
    )


def visible(page):
    return re.sub(r"<[^>]*>", " ", page)


def test_small_rewards_make_the_arms_identical_and_the_report_says_so(project):
    project.run(study="small", reward_scale=0.01, radius=50, widths=[32], seeds=1)
    assert "Not tested, since neither" in (project.results("small") / "report.html").read_text()
    small, usual = (pd.read_parquet(project.results(s) / "tables/final_summary.parquet") for s in ("small", "tiny"))
    raw = [table.query("metric == 'value_error'")["best_constant"].iloc[0] for table in (small, usual)]
    assert raw[0] == pytest.approx(raw[1])


def test_a_bad_config_starts_no_job(project):
    printed = project.run(study="bad", gama=0.5, fails=True)
    assert "gama: unknown key; did you mean 'gamma'?" in printed and "Traceback" not in printed
    assert not project.results("bad").exists()


def test_only_td_jobs_on_a_gpu_ask_for_one(project):
    assert "gpu=" not in project.run("--dry-run", study="cpu", device="cpu", seeds=100, widths=[512])
    printed = project.run("--dry-run", study="card", device="cuda", long_runs=True)
    jobs = printed.replace("    rule ", "rule ").split("\nrule ")[1:]
    assert {job.split(":")[0] for job in jobs if "gpu=1" in job} == {"td_gpu_job"}
    assert {"gpu=1" in job for job in jobs if "job=limit/" in job} == {False}  # the infinite network


@pytest.mark.skipif(torch.cuda.is_available(), reason="this machine has a card")
def test_cuda_without_a_gpu_starts_no_job(project):
    assert "finds no GPU" in project.run(study="card", device="cuda", fails=True)
    assert not list(project.results("card").rglob("*.json"))


def test_the_report_is_one_offline_page_without_code(project):
    page = (project.results() / "report.html").read_text()
    assert not re.search(
        r"<script|https?://|import |report\.section", re.sub(r'"data:[^"]*"|<a href="[^"]*"', "", page)
    )
    assert "Constant ω = 3.25" in page and "study <b>tiny</b>" in page
    assert "&lt;b&gt;$x$" in page and AWKWARD not in page
    pooled = pd.read_csv(project.results() / "tables/pooled_comparison.csv")
    ratio = pooled.query("experiment == 'main' and baseline == 'decaying' and metric == 'value_error'")["ratio"]
    answer = (project.results() / "answer.txt").read_text().splitlines()
    assert f">{ratio.iloc[0]:.3g}<" in page
    assert answer[1] == "Not tested, since neither arm learns." and answer[1] in page


def test_a_truncated_file_is_copied_and_made_again(project):
    before, folder = project.published(), project.results()
    job, spared = sorted((folder / "td").rglob("*.npz"))[:2]
    stamp = spared.stat().st_mtime_ns
    for path in (job, folder / "figures/figure2.pdf", folder / "tables/comparison.csv"):
        os.truncate(path, 200)
    assert "is not what its job wrote" in project.run("--dry-run") and job.stat().st_size == 200
    assert project.run().count("is not what its job wrote") == 3
    assert {name: project.published()[name] for name in before} == before
    assert spared.stat().st_mtime_ns == stamp and job.with_suffix(".npz.damaged").stat().st_size == 200


def test_snakemakes_own_report_has_captions(project):
    project.run("--report", "workflow.html")
    assert "the radius limits what is learned" in (project.folder / "workflow.html").read_text()


def test_another_workflow_imports_this_one_as_a_module(project):
    (project.folder / "outer.smk").write_text(
        f"module td:\n    snakefile: 'Snakefile'\n    config: {TINY | {'study': 'inner', 'widths': [32]}!r}\n"
        "use rule * from td as td_*\n"
        "rule mine:\n    input: 'results/inner/tables/claims.csv'\n    output: 'mine.csv'\n"
        "    shell: 'cp {input} {output}'\n"
    )
    project.call([BIN / "snakemake", "mine", "--snakefile", "outer.smk", "--cores", "2"])
    assert set(pd.read_csv(project.folder / "mine.csv")["chapter"]) == {"main"}


def test_a_truncated_checkpoint_in_the_store_is_trained_again(project):
    before = project.published()
    os.truncate(next((project.results() / "policies").glob("*.json")).resolve().with_name("model.zip"), 1000)
    assert ": returns" in project.run("policies", "results/tiny/tables/comparison.csv")
    assert project.published()["comparison.csv"] == before["comparison.csv"]
