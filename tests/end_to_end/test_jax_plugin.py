"""What JAX does with a GPU's plugin. A stand-in notes each time that it is started, and then fails."""

import subprocess
import sys

import pytest
from project import BIN, ROOT, Project

PLUGIN = """
import os
from jax._src import xla_bridge

def start():
    with open(os.environ["STARTS"], "a") as file:
        print(os.environ.get("XLA_PYTHON_CLIENT_PREALLOCATE"), file=file)
    raise RuntimeError("the stand-in has no GPU")

def initialize():
    xla_bridge.register_backend_factory("stand_in", start, priority=500, fail_quietly=False)
"""
# Each makes an array as it is imported, which starts JAX.
RULE = "import jax.numpy as jnp\nONE = jnp.ones(1)\nfrom neural_td.rules import TDC\n"
PROBLEM = "import jax.numpy as jnp\nONE = jnp.ones(1)\nfrom neural_td.problems.finite import walk\n"
STUDY = {
    "tasks": {"walk": {"problem": "my_problem:walk", "path_steps": 400}},
    "arms": {"mine": {"method": "my_rule:TDC"}, "decaying": None, "unprojected": None},
    "widths": [8],
    "seeds": 2,
}
WORKING_GPU = """
gpu_count = lambda: 1
identity = lambda index: {"uuid": "stand-in"}
verdict = lambda index, of_rules=False: GpuCheck()
"""


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path)
    (tmp_path / "src/jax_plugins").mkdir()
    for name, text in {"src/jax_plugins/stand_in.py": PLUGIN, "my_rule.py": RULE, "my_problem.py": PROBLEM}.items():
        (tmp_path / name).write_text(text)
    (starts := tmp_path / "starts").touch()
    project.env |= {"STARTS": str(starts)}
    project.env.pop("XLA_PYTHON_CLIENT_PREALLOCATE", None)
    project.env.pop("JAX_PLATFORMS", None)
    project.starts = lambda: starts.read_text().split()
    return project


def test_no_process_of_a_study_on_the_cpu_opens_the_gpu(project):
    project.run("tables", **STUDY, device="cpu")
    assert project.starts() == []


def test_no_process_of_an_entry_opens_the_gpu(project):
    subprocess.run(["tar", "xf", ROOT / "tests/released/format3/study.tar.xz", "published"], cwd=project.folder)
    project.call([BIN / "neural-td", "race", "my_rule:TDC", "--published", "published", "--out", "entry"])
    assert project.starts() == []


def test_a_gpu_job_starts_jax_without_preallocating(project):
    with (project.folder / "src/neural_td/engines/gpus.py").open("a") as module:
        module.write(WORKING_GPU)
    printed = project.run("results/tiny/td/main/walk/depth2-width8~mine.npz", **STUDY, device="cuda", fails=True)
    assert "rule td_gpu_job" in printed and set(project.starts()) == {"false"}


def test_in_python_a_broken_plugin_falls_back_to_the_cpu(project):
    arms, sizes = {"tdc": {"method": "tdc"}}, {"tasks": ["walk"], "widths": [4], "depths": [1], "seeds": 2}
    code = f"import neural_td as ntd; ntd.compare({arms}, **{sizes})"
    project.call([sys.executable, "-c", code])
    assert project.starts() == ["false"]


def test_cuda_is_refused_for_a_rule_if_jax_has_no_cuda_build(tmp_path):
    arms = {"correction": {"method": "tdc"}}
    printed = Project(tmp_path).run(tasks=["walk"], arms=arms, device="cuda", fails=True)
    assert "the arm correction runs in JAX, but JAX has no CUDA build" in printed and "rule collect" not in printed
