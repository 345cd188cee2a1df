"""Write requirements.lock: the installed version of everything that pyproject.toml asks for.

The lock is in requirements format, which names no download address. The CUDA libraries are left to torch, which
pins them itself, so that one lock serves its CPU and GPU builds.
"""

from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

_TORCH_PINS = ("nvidia-", "cuda-", "triton")


def closure(project: str, extra: str) -> set[str]:
    seen, waiting = set(), [(project, ""), (project, extra)]
    while waiting:
        if (item := waiting.pop()) not in seen:
            seen.add(item)
            for needed in map(Requirement, metadata.requires(item[0]) or []):
                name = str(canonicalize_name(needed.name))
                applies = needed.marker is None or needed.marker.evaluate({"extra": item[1]})
                if applies and not name.startswith(_TORCH_PINS):
                    waiting += [(name, each) for each in ("", *needed.extras)]
    return {name for name, _ in seen} - {project}


names = sorted(closure("neural-td", "dev") | closure("neural-td", "bench"))
pins = [f"{name}=={Version(metadata.version(name)).public}" for name in names]
header = "# Written by `make lock`. Pass it to pip as constraints (-c): pyproject.toml says what to install."
Path("requirements.lock").write_text("\n".join([header, *pins]) + "\n")
