"""The smoke study through Snakemake's Slurm executor, on the cluster that cluster.sh starts."""

import json
import re
import subprocess
import time

import pytest
import yaml
from project import BIN, ROOT, Project

# The smoke study, with a user's own method as one more arm. Robustness would only add more jobs of the same kinds.
SMOKE = ["--configfile", "config/smoke.yaml", "--config", "race=false", "robustness=false"]
SMOKE.append("arms={mine: {method: 'examples.my_td:Td0'}}")
QUICKLY = ["--slurm-init-seconds-before-status-checks", "2", "--seconds-between-status-checks", "2"]
SUBMIT = [BIN / "snakemake", "--profile", "profiles/slurm", *QUICKLY]


def jobs(checks=False):
    """The jobs that Slurm has been given: a study's, or else the empty ones that check its requests."""
    listing = subprocess.check_output(["scontrol", "show", "jobs", "--oneliner"], text=True)
    found = [dict(re.findall(r"(\S+?)=(\S*)", line)) for line in listing.splitlines() if line.startswith("JobId")]
    return [job for job in found if (job["JobName"] == "neural-td-check") == checks]


def cancel_first(process, wanted):
    while process.poll() is None:
        for job in filter(wanted, jobs()):
            subprocess.run(["scancel", job["JobId"]], check=True)
            return job
        time.sleep(0.2)
    return None


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """Run on the cluster with the user's own partitions, and cancel one job as it runs."""
    project = Project(tmp_path_factory.mktemp("cluster"))
    profile = yaml.safe_load((ROOT / "profiles/slurm/config.yaml").read_text())
    profile["default-resources"] |= {"slurm_partition": "small"}
    (project.folder / "profiles/slurm/config.yaml").write_text(json.dumps(profile))
    with (project.folder / "printed").open("w") as log:
        process = project.start([*SUBMIT, *SMOKE], stdout=log)
        project.cancelled = cancel_first(process, lambda job: job["JobState"] == "RUNNING" and "data" in job["Comment"])
        assert process.wait() == 0, (project.folder / "printed").read_text()[-6000:]
    project.jobs = jobs()
    return project


def test_the_cluster_gives_the_same_tables_as_a_local_run(project, tmp_path):
    local = Project(tmp_path)
    local.call([BIN / "snakemake", "results/smoke/tables/claims.csv", "--cores", "2", *SMOKE])
    here, there = local.published("smoke"), project.published("smoke")
    assert "claims.csv" in here and [name for name in here if here[name] != there[name]] == []
    assert b"mine" in there["comparison.tex"]


def test_a_cancelled_job_is_submitted_again_with_more(project):
    first = project.cancelled
    assert [job["JobState"] for job in project.jobs if job["JobId"] == first["JobId"]] == ["CANCELLED"]
    done = [job for job in project.jobs if job["JobState"] == "COMPLETED" and "data" in job["Comment"]]
    assert any(job["TimeLimit"] > first["TimeLimit"] and job["MinMemoryNode"] != first["MinMemoryNode"] for job in done)


def test_short_jobs_are_grouped_on_the_users_partition_without_a_card(project):
    td_jobs = len(list((project.results("smoke") / "td").rglob("*.npz")))
    assert td_jobs > 20 and len(project.jobs) < td_jobs / 2
    assert {(job["Partition"], job["NumCPUs"]) for job in project.jobs} == {("small", "1")}
    assert not any("gpu" in str(job.values()) for job in project.jobs)


def test_with_the_profiles_gpu_lines_a_race_sends_just_its_gpu_jobs_to_the_gpu_partition(tmp_path):
    """The cluster's GPU is a dummy, so the torch engine is told to take the CPU for it."""
    project = Project(tmp_path)
    profile = (ROOT / "profiles/slurm/config.yaml").read_text()
    profile = re.sub(r"^# (set-resources:|  +\w+:)", r"\1", profile, flags=re.M).replace(
        "partition: gpu", "partition: cards"
    )
    (tmp_path / "profiles/slurm/config.yaml").write_text(
        profile.replace("# slurm_partition: cpu", "slurm_partition: small")
    )
    script = tmp_path / "scripts/td.py"
    script.write_text(script.read_text().replace("choose_engine(engine, device)", '"numba", "cpu"'))
    race = {"width": 4, "steps": 100, "path_steps": 200, "seeds": 1}
    arms = {"decaying": None, "unprojected": None, "lstd": {"method": "lstd"}}
    study = {"tasks": ["walk"], "arms": arms, "race": race, "policies": 2, "tuning_trials": 2, "short_runs": False}
    before = len(jobs())
    project.run("tables", *SUBMIT[1:], **study, device="cuda", cores=1)
    new = jobs()[before:]
    on_gpus = [job for job in new if "gpu" in job.get("TresPerJob", "")]
    assert [job["Partition"] for job in on_gpus] == ["cards"] and "td_gpu_job" in on_gpus[0]["Comment"]
    assert len(new) > 3 and {job["Partition"] for job in new if job not in on_gpus} == {"small"}
    assert "lstd" in (project.results() / "tables/race_ranking.csv").read_text()


def test_a_gpu_job_fails_with_the_cause_on_a_node_whose_gpu_does_not_work(project):
    target = "td/main/cartpole/depth3-width32-unprojected"
    printed = project.call(
        [*SUBMIT, f"results/card/{target}.npz", *SMOKE, "study=card", "device=cuda", "--retries", "0"], True
    )
    assert (project.results("card") / f"logs/{target}.log").read_text().count("finds no GPU") == 1, printed[-3000:]
