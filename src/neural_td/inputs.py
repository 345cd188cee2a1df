"""The user's files that a result was made from, and whether they are still the same.

A job's record lists them as `inputs`: each file's name with its digest. A name is relative to the working folder where
it can be, so that a project can be moved, and never shows the user's home folder. A name that ends in a slash stands
for the list of the files in a folder. A digest of None says that the file was missing.
"""

from functools import cache
from pathlib import Path

from neural_td.digests import present_digest
from neural_td.files import settings_digest

Inputs = dict[str, str | None]


def name_of(path: Path, working_folder: Path) -> str:
    """Return the name under which a record lists a file."""
    if not path.is_absolute():
        return path.as_posix()
    if path.is_relative_to(working_folder):
        return path.relative_to(working_folder).as_posix()
    if path.is_relative_to(Path.home()):
        return f"~/{path.relative_to(Path.home()).as_posix()}"
    return path.as_posix()


def path_of(name: str, working_folder: Path) -> Path:
    """Return the path of the file that a record lists under this name."""
    return Path.home() / name[2:] if name.startswith("~/") else working_folder / name


def last_change(path: Path) -> int | None:
    """Return the time of a file's last change in nanoseconds, or None if there is no such file."""
    return path.stat().st_ctime_ns if path.is_file() else None


@cache
def _digest_after(path: Path, change: int) -> str:
    """Many records list the same file, which is read once for each `change`."""
    return present_digest(path)


def digest_now(name: str, working_folder: Path) -> str | None:
    """Return the digest that an input has at this moment."""
    path = path_of(name, working_folder)
    if name.endswith("/"):
        return settings_digest(sorted(each.name for each in path.glob("[!.]*") if each.is_file()))
    change = last_change(path)
    return None if change is None else _digest_after(path, change)


def changed_inputs(inputs: Inputs, working_folder: Path) -> list[str]:
    """List the inputs that no longer have their recorded digests."""
    return [name for name, digest in inputs.items() if digest_now(name, working_folder) != digest]
