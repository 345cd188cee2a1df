"""The policies, trajectories and theory runs that studies share.

An entry is a folder named by a digest of its settings. It counts only once `record.json`, written last, lists
the hashes of its files. A study holds a link to that record. Entries are made under a lock, so of two studies
that need one at once, one makes it and the other waits.

The record also lists the user's files that were read to make the entry. If one of those has changed, or the entry is
damaged, or the job is forced, a further generation is made beside the old one, which other studies may still link to.
"""

import os
import shutil
from collections.abc import Callable, Sequence
from itertools import count
from pathlib import Path
from typing import Any

from filelock import FileLock

from neural_td.errors import DataError
from neural_td.files import PARTIAL, file_digest, read_json, settings_digest, write_json
from neural_td.inputs import Inputs, changed_inputs
from neural_td.pipeline.artifacts import FORMAT_VERSION, check_version
from neural_td.pipeline.machine import describe_machine
from neural_td.watching import watching

RECORD = "record.json"
# The folders of a study that hold links into the store.
LINKED = ("policies", "trajectories", "theory")


def is_whole(entry: Path) -> bool:
    """Whether an entry has its record, and every file has the hash that is recorded there."""
    try:
        record = read_json(entry / RECORD)
        check_version(entry / RECORD, record)
        return all(file_digest(entry / name) == digest for name, digest in record["files"].items())
    except (FileNotFoundError, ValueError):
        return False


def force_mark(link: Path) -> Path:
    """The file that tells the job which writes `link` to reuse nothing. Unlike an argument, it reaches any node."""
    return link.with_name(f".{link.name}.forced")


def _generations(first: Path) -> list[Path]:
    """The folders of an entry's generations, oldest first, and last the folder that the next would take."""
    found = []
    for number in count(1):
        found.append(first if number == 1 else first.with_name(f"{first.name}.{number}"))
        if not (found[-1] / RECORD).exists():
            break
    return found


def _fill(entry: Path, settings: dict[str, Any], make: Callable[[Path], dict[str, Any]]) -> None:
    """Make an entry's files, and then its record."""
    entry.mkdir(exist_ok=True)
    for unfinished in [*entry.glob("[!.]*"), *entry.glob(PARTIAL)]:  # of a job that failed or was killed
        unfinished.unlink()
    with watching() as watch:
        facts = make(entry)
        inputs = watch.inputs()
    files = {path.name: file_digest(path) for path in sorted(entry.glob("[!.]*"))}
    record = {"settings": settings, "facts": facts, "files": files, "inputs": inputs, "made_by": describe_machine()}
    write_json(entry / RECORD, {"format_version": FORMAT_VERSION, **record})


def _inputs_of(entry: Path) -> Inputs:
    return read_json(entry / RECORD).get("inputs", {})


def _still_holds(entry: Path) -> bool:
    """Whether an entry is whole, and the user's files are as they were when it was made."""
    return is_whole(entry) and not changed_inputs(_inputs_of(entry), Path.cwd())


def provide(
    shelf: Path,
    settings: dict[str, Any],
    make: Callable[[Path], dict[str, Any]],
    link: Path,
    equivalents: Sequence[Path] = (),
) -> None:
    """Point `link` at the entry for `settings`. If there is none, `make` fills a folder and returns its facts.

    `equivalents` are entries under other names that would do as well.
    """
    first = shelf / settings_digest(settings)
    first.mkdir(parents=True, exist_ok=True)
    with FileLock(first / ".lock"):
        *existing, unused = _generations(first)
        newest_first = [] if force_mark(link).exists() else reversed([*equivalents, *existing])
        if entry := next(filter(_still_holds, newest_first), None):
            print(f"{link}: reusing {entry}", flush=True)
            with watching() as watch:
                for name in _inputs_of(entry):
                    watch.add(name)
        else:
            _fill(entry := unused, settings, make)
    force_mark(link).unlink(missing_ok=True)
    link_to(entry, link)


def files_beside(link: Path) -> Path:
    """The place of a second link, to the entry's folder. A copy that follows links, as by `cp -rL`, gets the files."""
    return link.with_suffix(".files")


def link_to(entry: Path, link: Path) -> None:
    """Make a study's two links to an entry."""
    link.parent.mkdir(parents=True, exist_ok=True)
    for path, target in {files_beside(link): entry, link: entry / RECORD}.items():
        shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink(missing_ok=True)
        path.symlink_to(os.path.relpath(target.resolve(), link.parent.resolve()))


def entry_of(link: Path) -> Path:
    """The folder with the files of a study's link: in the store, or beside a link that was copied as a file."""
    entry = link.resolve().parent if link.is_symlink() else files_beside(link)
    if not (entry / RECORD).exists():
        raise DataError(
            f"there are no data for {link}. The study has no such policy, or is a published one, or was copied "
            "without them. Copy results/_store along with it, or run it again."
        )
    return entry
