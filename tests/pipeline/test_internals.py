"""The workflow's use of Snakemake's insides, on tiny workflows. After an upgrade, a failure names what has moved."""

import json
import subprocess
import tomllib

import pytest
from project import BIN, ROOT

SNAKEFILE = """
import atexit, json
from neural_td.pipeline.internals import Internals

inside = Internals(workflow)
seen = {
    "is_module": inside.is_module(),
    "config_files": [path.name for path in inside.config_files()],
    "config_arguments": inside.config_arguments(),
    "is_main_process": inside.is_main_process(),
    "is_silent": inside.is_silent(),
}

def while_planning(wildcards):
    seen.update(is_planning=inside.is_planning(), runs_jobs=inside.runs_jobs(), uses_cluster=inside.uses_cluster())
    seen.update(is_forced=inside.is_forced("a.done", "job"), has_metadata=inside.has_metadata("a.done"))
    inside.force("a.done")
    return []

rule job:
    input: while_planning
    output: "{name}.done"
    retries: 2
    shell: "touch {output}"

onstart:
    jobs = inside.pending_jobs()
    seen["pending_jobs"] = [[job.jobid, job.rule.name, list(job.wildcards), job.restart_times] for job in jobs]

atexit.register(lambda: print("SEEN", json.dumps(seen | {"has_delivered": inside.has_delivered("a.done")})))
"""
PLAIN = {
    "is_module": False,
    "config_files": [],
    "config_arguments": [],
    "is_main_process": True,
    "is_silent": False,
    "is_planning": True,
    "runs_jobs": True,
    "uses_cluster": False,
    "is_forced": False,
    "has_metadata": False,
    "pending_jobs": [[0, "job", ["a"], 2]],  # its output exists, so `force` has worked
    "has_delivered": True,
}
NO_RUN = {"runs_jobs": False, "pending_jobs": None, "has_delivered": False}


@pytest.mark.parametrize(
    ("arguments", "changes"),
    [
        ("", {}),
        (
            "--dry-run --forceall --quiet all --config size=1 --configfile my.yaml",
            NO_RUN
            | {"is_forced": True, "is_silent": True, "config_arguments": ["size=1"], "config_files": ["my.yaml"]},
        ),
        ("--summary --snakefile outer.smk", NO_RUN | {"is_module": True}),
    ],
    ids=["run", "dry run", "module"],
)
def test_snakemake_answers_each_question(tmp_path, arguments, changes):
    (tmp_path / "Snakefile").write_text(SNAKEFILE)
    (tmp_path / "outer.smk").write_text("module inner:\n    snakefile: 'Snakefile'\nuse rule * from inner as inner_*\n")
    (tmp_path / "my.yaml").write_text("y: 2")
    (tmp_path / "a.done").touch()
    command = [BIN / "snakemake", "a.done", "--cores", "1", "--scheduler", "greedy", *arguments.split()]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0 and "SEEN" in done.stdout, f"pipeline/internals.py needs repair:\n{done.stderr}"
    seen = json.loads(done.stdout.partition("SEEN")[2])
    assert {name: seen.get(name) for name in PLAIN} == PLAIN | changes


def test_no_timers_pile_up_once_the_rate_limit_is_lifted(tmp_path):
    (tmp_path / "Snakefile").write_text(
        """
import threading
from neural_td.pipeline.internals import Internals
onstart:
    Internals(workflow).lift_rate_limit()
onsuccess:
    print("TIMERS", sum(isinstance(each, threading.Timer) for each in threading.enumerate()))
rule all:
    input: expand("{n}.done", n=range(6))
rule job:
    output: touch("{n}.done")
"""
    )
    command = [BIN / "snakemake", "--cores", "1", "--scheduler", "greedy"]
    assert "TIMERS 0" in subprocess.check_output(command, cwd=tmp_path, text=True)


def test_the_cap_on_gpu_jobs_holds(tmp_path):
    (tmp_path / "Snakefile").write_text(
        """
from neural_td.pipeline.internals import Internals
onstart:
    Internals(workflow).cap("gpu", 2)
rule all:
    input: expand("{n}.done", n=range(6))
rule job:
    output: touch("{n}.done")
    resources: gpu=1
    shell: "echo 1 >> running; sleep 0.5; echo -1 >> running"
"""
    )
    subprocess.run([BIN / "snakemake", "--cores", "8", "--scheduler", "greedy"], cwd=tmp_path, check=True)
    changes = list(map(json.loads, (tmp_path / "running").read_text().split()))
    assert len(changes) == 12 and max(sum(changes[:count]) for count in range(13)) <= 2


def test_the_packages_whose_insides_we_use_have_upper_bounds():
    dependencies = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    bounded = {each.partition(">")[0] for each in dependencies if "<" in each}
    assert {"snakemake", "snakemake-executor-plugin-slurm"} <= bounded
