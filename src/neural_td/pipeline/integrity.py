"""Find the files of a study that are damaged or stale, so that they are made again or removed.

No work of the user's is lost on the way: a file is copied first unless its record shows that it is as a job wrote it.
"""

import shutil
import sys
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any

from neural_td.errors import StudyError
from neural_td.files import file_digest, read_json
from neural_td.inputs import Inputs, changed_inputs
from neural_td.pipeline import own_code
from neural_td.pipeline.ownership import free_name_for_copy, keep_copy
from neural_td.pipeline.records import COPIED, record_path
from neural_td.pipeline.store import LINKED, RECORD, files_beside, is_whole
from neural_td.watching import changed_during_the_run

_KEPT_BY_SNAKEMAKE = {"logs": ".log", "benchmarks": ".tsv"}


def matches(path: Path, sha256: str) -> bool:
    """Whether a file has this hash. A link into the store, or a copy of one with its files, must also be whole."""
    entry = path.resolve().parent if path.is_symlink() else files_beside(path)
    return (is_whole(entry) or not (path.is_symlink() or entry.exists())) and file_digest(path) == sha256


def _record(folder: Path, path: Path) -> dict[str, Any] | None:
    """A file's record, which is empty if it is damaged. None if no job wrote the file, or its job was cut off."""
    try:
        return read_json(record_path(folder, path.relative_to(folder).as_posix()))
    except FileNotFoundError:
        return None
    except ValueError:
        return {}


def _is_link(folder: Path, path: Path) -> bool:
    return path.relative_to(folder).parts[0] in LINKED


def is_damaged(folder: Path, path: Path) -> bool:
    """Whether there is a file at this path that no job wrote as it is, or a link that was copied without its files."""
    if not (path.exists() or path.is_symlink()):
        return False
    if path.is_dir():
        raise StudyError(f"{path} is a folder, and the study needs that name for a file. Move it.")
    sha256 = (_record(folder, path) or {}).get("sha256", "")
    if not _is_link(folder, path):
        return not path.exists() or file_digest(path) != sha256
    return not (path.is_symlink() or files_beside(path).exists()) or not matches(path, sha256)


def keep_users_work(folder: Path, paths: Iterable[Path]) -> None:
    """Copy each of these files that no job wrote as it is, and say so. Call it before they are replaced or removed."""
    for path in paths:
        if path.is_symlink() or not is_damaged(folder, path):  # replacing a link loses nothing
            continue
        copy, is_new = keep_copy(path)
        beside = files_beside(path)
        if _is_link(folder, path) and beside.is_dir() and not beside.is_symlink() and is_new:
            shutil.copytree(beside, free_name_for_copy(beside))
        if is_new:
            print(f"{path} is not what its job wrote, so a copy is kept as {copy.name}.", file=sys.stderr)


def _is_a_jobs_work(folder: Path, path: Path) -> bool:
    """Whether a file in a study's folder is an unchanged output, or a job's record, log or hidden copy."""
    part, *rest = path.relative_to(folder).parts
    if part == "records":
        return "made_by" in (_record(folder, folder.joinpath(*rest).with_suffix("")) or {})
    if part in _KEPT_BY_SNAKEMAKE:  # each job writes one of each, under one name
        both = [folder.joinpath(name, *rest).with_suffix(suffix) for name, suffix in _KEPT_BY_SNAKEMAKE.items()]
        return path in both and all(map(Path.exists, both))
    if path.name.startswith(".") and path.suffix == ".kept":
        return True
    if path.parent.suffix == ".files":
        return is_whole(path.parent) and path.name in (RECORD, *read_json(path.parent / RECORD)["files"])
    return _is_link(folder, path) if path.is_symlink() else not is_damaged(folder, path)


def carry_users_work(folder: Path, replacement: Path) -> None:
    """Copy the user's files from a study's `folder` into the files and folders that are about to replace its own."""
    replaced = [folder / each.name for each in replacement.iterdir()]
    for path in [path for top in replaced for path in (top, *top.rglob("*"))]:
        if not (path.is_file() or path.is_symlink()) or _is_a_jobs_work(folder, path):
            continue
        target = replacement / path.relative_to(folder)
        if target.is_file() and path.is_file() and file_digest(target) == file_digest(path):
            continue
        if target.exists():
            target = target.with_name(free_name_for_copy(path, target).name)
            print(f"{path} is not what its job wrote, so a copy is kept as {target.name}.", file=sys.stderr)
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, target, follow_symlinks=False)


def inputs_in(record: dict[str, Any]) -> Inputs:
    """The user's files that a record lists. That of a file which was copied from another study has none."""
    inputs = record.get("inputs")
    return inputs if isinstance(inputs, dict) and COPIED not in record else {}  # format 3 had one digest here


def recorded_inputs(folder: Path, name: str) -> Inputs:
    """The user's files that one of a study's files was made from."""
    return inputs_in(_record(folder, folder / name) or {})


def stale_because(folder: Path, path: Path) -> str | None:
    """Name what has changed since a file was made: one of the user's files, or neural-td. None if nothing has."""
    record = _record(folder, path) or {}
    if COPIED in record:
        return None
    if changed := changed_inputs(inputs_in(record), Path.cwd()):
        return changed[0]
    return "neural-td" if "code" in record and own_code.has_changed(record["code"]) else None


def check_not_stale(folder: Path, names: Iterable[str]) -> None:
    """Fail if something was edited between the jobs that made these files, so that they do not belong together."""
    for name in names:
        if cause := stale_because(folder, folder / name):
            raise changed_during_the_run(cause)


def leftovers(folder: Path, expected: Collection[str]) -> list[Path]:
    """The tables and figures that a job once wrote in a study's folder, and that are not among those expected."""
    found = (path for part in ("tables", "figures") for path in sorted(folder.glob(f"{part}/*")))
    return [x for x in found if x.relative_to(folder).as_posix() not in expected and _record(folder, x) is not None]


def remove_leftovers(folder: Path, expected: Collection[str]) -> None:
    """Remove those. One that the user has edited is kept under another name."""
    for path in leftovers(folder, expected):
        keep_users_work(folder, [path])
        path.unlink()
        record_path(folder, path.relative_to(folder).as_posix()).unlink()
