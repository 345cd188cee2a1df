"""A whole run on a faked GPU, which passed its trial and has no memory left."""

import pandas as pd
import pytest
from project import BIN, Project

FAKES = {
    "gpus.py": """
gpu_count = lambda: 1
identity = lambda index: {"uuid": "full"}
verdict = lambda index: GpuCheck(core_weight_step=1)
""",
    "batched/__init__.py": """
def run(*arguments):
    raise torch.OutOfMemoryError("CUDA out of memory.\\nA second line.")
""",
    "../study/costs.py": "_SECONDS_TO_LOAD_TORCH = 0\n",
}
TASK = {"env_id": "CartPole-v1", "policy": "random", "path_steps": 600, "held_out_steps": 100}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("full"))
    for name, fake in FAKES.items():
        with (project.folder / "src/neural_td/engines" / name).open("a") as module:
            module.write(fake)
    (project.folder / "nvidia-smi").touch(0o755)
    project.env["PATH"] += f":{project.folder}"
    return project


def run(project, device, fails=False):
    arguments = project.command("tables", study=device, device=device, tasks={"a": TASK}, depths=[2, 3])[1:]
    return project.call([BIN / "neural-td", "run", *arguments], fails)


def test_auto_finishes_on_the_cpu_and_says_so_once(project):
    (line,) = [each for each in run(project, "auto").splitlines() if "CUDA" in each]
    assert line.startswith("Using the CPU. The GPU failed in the job") and line.endswith("CUDA out of memory.")
    runs = pd.read_parquet(project.results("auto") / "tables/runs.parquet")
    assert set(zip(runs["engine"], runs["device"], strict=True)) == {("numba", "cpu")}


def test_cuda_stops_with_the_cause(project):
    printed = run(project, "cuda", fails=True)
    assert "allows no CPU in its place: CUDA out of memory.\n" in printed and "crashed" not in printed
