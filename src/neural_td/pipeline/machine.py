"""Describe the commit, packages and hardware that made a result, with no host name, user name or path."""

import os
import platform
import re
import shutil
import subprocess
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

from neural_td.files import PACKAGE

_PACKAGES = {
    *("neural-td", "numpy", "numba", "llvmlite", "torch", "scipy", "pandas", "pyarrow"),
    *("matplotlib", "seaborn", "gymnasium", "stable-baselines3", "snakemake", "papermill"),
}


def _commit() -> str | None:
    """Return the checkout's commit, with `-dirty` after edits, or None for an installed copy."""
    root = PACKAGE.parents[1]
    if not (root / ".git").exists() or not shutil.which("git"):
        return None
    command = ["git", "-C", str(root), "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout.strip() or None


def processor() -> str:
    """Return the CPU's model name, or its architecture where the name is not known."""
    listing = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", listing.read_text()) if listing.exists() else None
    return named[1] if named else platform.machine()


@cache
def describe_machine() -> dict[str, Any]:
    """Return the commit, the packages' versions and the hardware, for a file's provenance record."""
    found = (each for name in sorted(_PACKAGES) for each in metadata.distributions(name=name))
    return {
        "commit": _commit(),
        "packages": {"python": platform.python_version(), **{each.name: each.version for each in found}},
        "hardware": {"system": platform.system(), "processor": processor(), "cores": os.cpu_count()},
    }
