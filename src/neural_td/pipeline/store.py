"""The policies, trajectories and theory runs that studies share.

An entry is a folder named by a digest of its settings. It counts only once `record.json`, written last, lists
the hashes of its files. A study holds a link to that record. Entries are made under a lock, so of two studies
that need one at once, one makes it and the other waits. A forced job makes a further generation of its entry beside
the old one, which other studies may still link to.
"""

import os
import shutil
from collections.abc import Callable, Sequence
from itertools import count
from pathlib import Path
from typing import Any

from filelock import FileLock

from neural_td.digests import unchanged
from neural_td.errors import DataError
from neural_td.files import PARTIAL, file_digest, read_json, settings_digest, write_json
from neural_td.pipeline.artifacts import FORMAT_VERSION, check_version
from neural_td.pipeline.machine import describe_machine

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
    for stale in [entry / RECORD, *entry.glob(PARTIAL)]:
        stale.unlink(missing_ok=True)
    facts = make(entry)
    files = {path.name: file_digest(path) for path in sorted(entry.glob("[!.]*"))}
    record = {"settings": settings, "facts": facts, "files": files, "made_by": describe_machine()}
    write_json(entry / RECORD, {"format_version": FORMAT_VERSION, **record})


def provide(
    shelf: Path,
    settings: dict[str, Any],
    make: Callable[[Path], dict[str, Any]],
    link: Path,
    inputs: dict[str, Any] | None = None,
    equivalents: Sequence[Path] = (),
) -> None:
    """Point `link` at the entry for `settings`. If there is none, `make` fills a folder and returns its facts.

    `inputs` are the user's files that `make` reads, as `unchanged` takes them. `equivalents` are whole entries under
    other names that would do as well.
    """
    first = shelf / settings_digest(settings)
    first.mkdir(parents=True, exist_ok=True)
    with FileLock(first / ".lock"):
        *existing, unused = _generations(first)
        entry = unused if force_mark(link).exists() else [unused, *equivalents, *existing][-1]
        if is_whole(entry):
            print(f"{link}: reusing {entry}", flush=True)
        else:
            _fill(entry, settings, unchanged(**inputs or {})(make))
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
