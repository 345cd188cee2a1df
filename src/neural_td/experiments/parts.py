"""Find an experiment's files, such as its `tables.py`, by the experiment's name."""

from collections.abc import Iterable
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

FOLDER = Path(__file__).parent


def files(names: Iterable[str], part: str) -> dict[str, Path]:
    """The file `part` of each of these experiments that has one."""
    return {name: FOLDER / name / part for name in names if (FOLDER / name / part).exists()}


def modules(names: Iterable[str], part: str) -> dict[str, ModuleType]:
    """Import the module `part` of each of these experiments that has one."""
    return {name: import_module(f"{__package__}.{name}.{part}") for name in files(names, f"{part}.py")}


def drawings(names: Iterable[str]) -> dict[str, Any]:
    """The `Drawing` of each of these experiments' figures."""
    return {figure: each for module in modules(names, "figures").values() for figure, each in module.FIGURES.items()}
