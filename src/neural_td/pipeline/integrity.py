"""Find the files of a study that are damaged or stale, so that they are made again or removed."""

import shutil
from collections.abc import Collection
from itertools import count
from pathlib import Path
from typing import Any

from neural_td.files import file_digest, read_json
from neural_td.pipeline.records import record_path
from neural_td.pipeline.store import LINKED, files_beside, is_whole


def matches(path: Path, sha256: str) -> bool:
    """Whether a file has this hash. A link into the store, or a copy of one with its files, must also be whole."""
    entry = path.resolve().parent if path.is_symlink() else files_beside(path)
    return (is_whole(entry) or not (path.is_symlink() or entry.exists())) and file_digest(path) == sha256


def _record(folder: Path, path: Path) -> dict[str, Any] | None:
    """A file's record, which is empty if it is damaged. None for a job that is running or was cut off."""
    try:
        return read_json(record_path(folder, path.relative_to(folder).as_posix()))
    except FileNotFoundError:
        return None
    except ValueError:
        return {}


def is_damaged(folder: Path, path: Path) -> bool:
    """Whether a job's output is no longer what it wrote, or is a link that was copied without its files."""
    if (record := _record(folder, path)) is None or not (path.exists() or path.is_symlink()):
        return False
    emptied = path.relative_to(folder).parts[0] in LINKED and not (path.is_symlink() or files_beside(path).exists())
    return emptied or not matches(path, record.get("sha256", ""))


def had_other_inputs(folder: Path, path: Path, digest: str) -> bool:
    """Whether a job saw the user's files under another digest. On a cluster, each node takes that for itself."""
    return (_record(folder, path) or {}).get("inputs", digest) != digest


def leftovers(folder: Path, expected: Collection[str]) -> list[Path]:
    """The tables and figures that a job once wrote in a study's folder, and that are not among those expected."""
    found = (path for part in ("tables", "figures") for path in sorted(folder.glob(f"{part}/*")))
    return [x for x in found if x.relative_to(folder).as_posix() not in expected and _record(folder, x) is not None]


def remove_leftovers(folder: Path, expected: Collection[str]) -> None:
    """Remove those. One that the user has edited is kept under another name."""
    for path in leftovers(folder, expected):
        if is_damaged(folder, path):
            keep_copy(path)
        path.unlink()
        record_path(folder, path.relative_to(folder).as_posix()).unlink()


def keep_copy(path: Path) -> Path:
    """Copy a file that is about to be made anew, since the change may be the user's work. No earlier copy is lost."""
    for number in count(1):
        copy = path.with_name(f"{path.name}.damaged" if number == 1 else f"{path.name}.{number}.damaged")
        if not copy.exists() or file_digest(copy) == file_digest(path):
            break
    shutil.copyfile(path, copy)
    return copy
