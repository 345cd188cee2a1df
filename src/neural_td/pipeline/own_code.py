"""The part of neural-td that a job runs: how a record names it, and whether it has been edited since."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

from neural_td.digests import code_digest
from neural_td.files import HOME, PACKAGE, settings_digest
from neural_td.users_files import OUR_FOLDERS
from neural_td.watching import changed_during_the_run, our_files


def _name(path: Path) -> str:
    """Name a file as a checkout does, wherever neural-td is installed."""
    if path.is_relative_to(HOME / "scripts") or path.is_relative_to(HOME / "report"):
        return path.relative_to(HOME).as_posix()
    return f"src/neural_td/{path.relative_to(PACKAGE).as_posix()}"


def paths(code: dict[str, Any]) -> list[Path]:
    """The files that a record's `code` starts from. The job ran those, and all that they import."""
    in_package = "src/neural_td/"
    return [PACKAGE / x.removeprefix(in_package) if x.startswith(in_package) else HOME / x for x in code["files"]]


def _digest_of_times(last_changes: dict[Path, int | None]) -> str:
    return settings_digest(list(last_changes.values()))


@cache
def times_at_start() -> str:
    """A digest of when each file of neural-td was last changed. Call it before the first digest of code is taken."""
    return _digest_of_times(our_files())


def planned(files: Iterable[Path]) -> dict[str, Any]:
    """Describe the code of a job that starts from these files, of which those of the user are left out."""
    ours = [path for path in files if any(map(path.is_relative_to, OUR_FOLDERS))]
    return {"code": {"files": list(map(_name, ours)), "digest": code_digest(*ours)}, "times": times_at_start()}


def has_changed(code: dict[str, Any]) -> bool:
    """Whether the `code` of a record is other than today's."""
    files = paths(code)
    return not all(map(Path.exists, files)) or code_digest(*files) != code["digest"]


def check_as_planned(planned_code: dict[str, Any], last_changes: dict[Path, int | None]) -> None:
    """Fail if a job's code was edited after it was planned. The code is read only if some file has been touched."""
    if _digest_of_times(last_changes) != planned_code["times"] and has_changed(planned_code["code"]):
        raise changed_during_the_run("neural-td")
