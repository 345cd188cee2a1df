import json
import sys
from pathlib import Path

from snakemake.exceptions import WorkflowError

from neural_td import catalog
from neural_td.config import load_study
from neural_td.errors import StudyError
from neural_td.files import PACKAGE
from neural_td.sources import code_digest
from neural_td.study.cells import slug
from neural_td.study.plan import Plan

ROOT = Path(str(workflow.current_basedir)).resolve().parents[1]
ENVIRONMENT = str(ROOT / "environment.yml")

try:
    STUDY = load_study(Path("config/config.yaml"), list(map(Path, workflow.overwrite_configfiles)), config)
    PLAN = Plan(STUDY)
except StudyError as error:
    sys.exit(f"The config is refused.\n{error}")

OUT = f"results/{STUDY.study}"
STORE = "results/_store"
POLICY = f"{OUT}/policies/{{task}}.json"
TRAJECTORIES = f"{OUT}/trajectories/{{task}}/{{behaviour}}.json"
TD = f"{OUT}/td/{{job}}.npz"
CONFIG = f"{OUT}/config.json"
FINAL_OUTPUTS = [f"{OUT}/report.html"]

# `tee` shows a long job's progress and keeps it in the log.
RUN = "{params.command:q} {params.settings:q} 2>&1 | tee {log:q}"


def stage(script, settings, paths, *also_reads):
    """The params of a rule that runs `scripts/<script>.py` with the entries of `settings` and `paths`.

    The job reruns when its settings change, or the code that the script imports, or the files in `also_reads`.
    Snakemake ignores changes in a param that takes `input` and `output`, so moving the project reruns nothing.
    """
    file = ROOT / "scripts" / f"{script}.py"

    def command(wildcards, input, output):
        return [
            sys.executable,
            str(file),
            json.dumps(paths(wildcards, input, output) | {"record": [OUT, list(output)]}),
        ]

    return {
        "command": command,
        "settings": lambda wildcards: json.dumps(settings(wildcards)),
        "code": code_digest(file, *also_reads),
    }


def whole_folder(wildcards, input, output):
    return {"folder": OUT}


def tables(names):
    return [f"{OUT}/tables/{name}" for name in names]


def figure_files(names):
    return [f"{OUT}/figures/{name}.{kind}" for name in names for kind in STUDY.figures.written]


def trajectories_of(source):
    return f"{OUT}/trajectories/{source.name}.json"


def policy_settings(wildcards):
    task = PLAN.tasks[wildcards.task]
    return {"task": task, "settings": PLAN.policy(task)}


def trajectory_settings(wildcards):
    source = PLAN.sources[f"{wildcards.task}/{wildcards.behaviour}"]
    return {"task": source.task, "collection": PLAN.collection(source)}


def td_paths(wildcards, input, output):
    """The device is among these, so that a change of machine or of `device` redoes no finished job."""
    return {"trajectories": input.trajectories, "out": output.results, "device": device_of(wildcards.job)}


def td_settings(wildcards):
    settings = [vars(setting) for setting in PLAN.jobs[wildcards.job].settings]
    return {"label": wildcards.job, "settings": settings}
