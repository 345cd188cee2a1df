"""Import and call a user's code, with seeded random generators and errors that show the user's own lines."""

import importlib
import random
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from neural_td.errors import StudyError, one_line
from neural_td.files import LIBRARY_FOLDERS, PACKAGE, importing_from_here
from neural_td.users_files import count_as_users

_MOST_FRAMES = 4
_GIVEN_IN = "python.object"
_GIVEN: dict[str, Any] = {}


def _frames(error: BaseException) -> list[traceback.FrameSummary]:
    """Return the last frames of a traceback in the user's files, or the very last if their code is installed."""
    frames = [each for each in traceback.extract_tb(error.__traceback__) if not each.filename.startswith("<")]
    frames = [each for each in frames if not each.filename.startswith(str(PACKAGE))]
    own = [each for each in frames if not each.filename.startswith(LIBRARY_FOLDERS)]
    return own[-_MOST_FRAMES:] or frames[-1:]


def raised_in(what: str, error: Exception) -> StudyError:
    """Turn an exception from a user's code into a StudyError, for `raise raised_in(…) from None`.

    The message's first line names the cause, and the user's frames follow.
    """
    if isinstance(error, StudyError):
        return error
    while error.__cause__ and isinstance(error.__cause__, Exception):
        error = error.__cause__
    frames = _frames(error)
    if isinstance(error, SyntaxError) and error.filename:
        frames = [traceback.FrameSummary(error.filename, error.lineno, "<module>")]
    here = f"{Path.cwd()}/"
    lines = [
        f"  {each.filename.removeprefix(here)}, line {each.lineno}, in {each.name}: {each.line}" for each in frames
    ]
    return StudyError("\n".join([f"{what} raised {one_line(error, 300)}", *lines]))


def imported(module: str) -> Any:
    """Import a user's module, which is installed or lies in the working folder."""
    importing_from_here()
    count_as_users(module)
    try:
        return importlib.import_module(module)
    except Exception as error:
        if isinstance(error, ModuleNotFoundError) and f"{module}.".startswith(f"{error.name}."):
            raise StudyError(f"No module named {error.name!r} is installed, or lies in {Path.cwd()}") from None
        raise raised_in(f"importing {module}", error) from None


def given(thing: Any) -> str:
    """Give a Python object a `module:name`, under which this process finds it."""
    name = getattr(thing, "__name__", type(thing).__name__).strip("<>")
    _GIVEN[reference := f"{_GIVEN_IN}{len(_GIVEN)}:{name}"] = thing
    return reference


def was_given(reference: str) -> bool:
    """Whether a reference is to an object that `given` named, here or in another process, and so has no files."""
    return reference.startswith(_GIVEN_IN)


def found(reference: str) -> Any:
    """Import what `module:name` or `module.name` refers to."""
    module, _, name = reference.rpartition(":" if ":" in reference else ".")
    if was_given(reference) and reference not in _GIVEN:
        raise StudyError(f"{name} was a Python object in another process. Give it again, under tasks")
    if (thing := _GIVEN[reference] if reference in _GIVEN else getattr(imported(module), name, None)) is None:
        raise StudyError(f"{module} has no function or class {name!r}")
    return thing


def named(reference: str) -> Any:
    """Import the function or class that `module:name` or `module.name` refers to."""
    if not callable(thing := found(reference)):
        raise StudyError(f"{reference} is no function or class")
    return thing


@contextmanager
def global_generators(seed: Any) -> Iterator[None]:
    """Seed the global random generators of Python, NumPy and torch, and restore them after the block."""
    number = int(np.random.SeedSequence(seed).generate_state(1)[0])
    torch = sys.modules.get("torch")
    before = random.getstate(), np.random.get_state(), torch and torch.get_rng_state()  # noqa: NPY002
    random.seed(number)
    np.random.seed(number)  # noqa: NPY002
    if torch:
        torch.default_generator.manual_seed(number)
    try:
        yield
    finally:
        random.setstate(before[0])
        np.random.set_state(before[1])  # noqa: NPY002
        if torch:
            torch.set_rng_state(before[2])
