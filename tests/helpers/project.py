"""A scratch copy of the repository, in which Snakemake runs for real."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import yaml

ROOT = Path(__file__).parents[2]
BIN = Path(sys.executable).parent
FEW = {"seeds": 2, "radius_factors": [0.3, 1, 3], "step_size_factors": [0.3]}
BRIEF = {"widths": [4, 8], "steps": 100, "path_steps": 100, "seeds": 1}
AWKWARD = "ns/my.task-v1 <b>$x$"
TINY = {
    "study": "tiny",
    "tasks": {
        AWKWARD: {
            "env_id": "CartPole-v1",
            "time_limit": 50,
            "policy": {"timesteps": 256, "threshold": None, "hyperparameters": {"n_epochs": 1}},
            "path_steps": 600,
            "held_out_steps": 100,
            "held_out_episodes": 5,
        }
    },
    "steps": 200,
    "log_every": 50,
    "widths": [8, 32],
    "reference_width": 8,
    "depths": [2],
    "seeds": 5,
    "radius": 3.25,
    "theory": False,
    "robustness": False,
}


class Project:
    def __init__(self, folder):
        self.folder = folder
        for name in ("src", "scripts", "workflow", "report", "config", "profiles", "examples"):
            shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
        for name in ("Snakefile", "environment.yml"):
            shutil.copy(ROOT / name, folder)
        self.env = os.environ | {"PYTHONPATH": str(folder / "src"), "PATH": f"{BIN}:{os.environ['PATH']}"}

    def command(self, *arguments, cores=2, **changes):
        config = TINY | changes
        path = self.folder / f"{config['study']}.yaml"
        path.write_text(yaml.safe_dump(config, sort_keys=False))
        return [BIN / "snakemake", *arguments, "--cores", str(cores), "--configfile", path.name]

    def start(self, command, **options):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.Popen(command, cwd=self.folder, env=self.env, **pipes | options)

    def call(self, command, fails=False):
        process = self.start(command)
        printed = process.communicate()[0]
        assert bool(process.returncode) == fails, printed[-6000:]
        return printed

    def run(self, *arguments, fails=False, **changes):
        return self.call(self.command(*arguments, **changes), fails)

    def pending(self, *arguments, **changes):
        """The rules that a run would start."""
        return set(re.findall(r"^ *(?:local)?rule (\w+):", self.run(*arguments, "--dry-run", **changes), re.M)) - {
            "all"
        }

    def results(self, study="tiny"):
        return self.folder / "results" / study

    def published(self, study="tiny"):
        """The bytes of every table and figure."""
        folder = self.results(study)
        return {
            path.name: path.read_bytes() for part in ("tables", "figures") for path in (folder / part).glob("[!.]*")
        }
