"""Watch what a job reads, so that its result is recorded with its inputs, and is never a mix of two versions of one.

Python's audit hook reports each file that is opened and each folder that is listed. Such a file is an input if the
user's code asked for it, directly or through a library, and did not write it. Compiled libraries open files without
Python's knowledge, so the files that settings name count too. The source files of neural-td are watched for edits.
"""

import os
import sys
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from importlib.util import source_from_cache
from pathlib import Path
from types import FrameType
from typing import Any, NamedTuple

from neural_td.digests import reached_from
from neural_td.errors import StudyError
from neural_td.files import PACKAGE
from neural_td.inputs import Inputs, digest_now, digest_of_listing, entries, is_listing, last_change, name_of, path_of
from neural_td.users_files import OUR_FOLDERS, is_users_file, is_users_frame

_WRITING = os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_APPEND
_LISTING_EVENTS = ("os.listdir", "os.scandir")


def _callers(frame: FrameType | None) -> Iterator[FrameType]:
    while frame:
        yield frame
        frame = frame.f_back


def _absolute(path: str | Path) -> Path:
    """Unlike `Path.resolve`, this follows no link, since the link may later be pointed at another file."""
    return Path(os.path.abspath(path))  # noqa: PTH100


def our_files() -> dict[Path, int | None]:
    """Return the time of the last change of each source file and template of neural-td."""
    files = (path for folder in OUR_FOLDERS for path in folder.rglob("*.*") if path.suffix in (".py", ".html", ".j2"))
    return {path: last_change(path) for path in sorted(files)}


def changed_during_the_run(name: object) -> StudyError:
    return StudyError(f"{name} was edited during the run. Run the same command again, to use it as it is now.")


def _texts_in(settings: Any) -> Iterator[str]:
    if isinstance(settings, dict):
        settings = list(settings.values())
    if isinstance(settings, list | tuple):
        for each in settings:
            yield from _texts_in(each)
    elif isinstance(settings, str):
        yield settings


class _Seen(NamedTuple):
    """A file as the job first saw it. `named_by` is the file or folder in the settings, if Python never opened it."""

    name: str
    digest: str | None
    last_change: int | None
    named_by: Path | None


class Watch:
    """The files that the user's code has read since this object was made, and the state of neural-td's own files.

    Attributes:
        our_code: The files of neural-td that the job starts from. While it is empty, every file counts.
        study_folder: The folder that the job writes to, whose files are never its inputs.
    """

    def __init__(self) -> None:
        self.our_code: list[Path] = []
        self.study_folder: Path | None = None
        self._rehearsal: Callable[[], object] | None = None
        self.our_files = our_files()
        self._working_folder = Path.cwd()
        self._outer_frames = set(_callers(sys._getframe()))  # such as a notebook's cell that called the library
        self._outer_threads = set(threading.enumerate())
        self._seen: dict[Path, _Seen] = {}
        self._listed: dict[Path, tuple[str, list[str]]] = {}  # each folder's name, and its entries at first
        self._carried_listings: Inputs = {}
        self._named: set[Path] = set()
        self._written: set[Path] = set()
        self._read_in_two_states: set[Path] = set()

    def add(self, name: str, named_by: Path | None = None) -> None:
        """Count a file, or a listing that an earlier job recorded, as an input in the state that it has now."""
        digest = digest_now(name, self._working_folder)
        if is_listing(name):
            self._carried_listings[name] = digest
            return
        path = _absolute(path_of(name, self._working_folder))
        first = self._seen.setdefault(path, _Seen(name, digest, last_change(path), named_by))
        if first.digest not in (None, digest):
            self._read_in_two_states.add(path)
        if not named_by:
            self._seen[path] = first._replace(named_by=None)

    def add_files(self, paths: Iterable[Path]) -> None:
        """Count these files as inputs, unless they are neural-td's."""
        for path in paths:
            if not path.is_relative_to(PACKAGE):
                self.add(name_of(path, self._working_folder))

    def add_named(self, settings: Any) -> None:
        """Count each file that a text in these settings names as an input, and likewise the files in such a folder."""
        for text in _texts_in(settings):
            path = Path(os.path.expanduser(text))  # noqa: PTH111 (pathlib raises on a text such as "~5")
            if (named := _absolute(path)) in self._named or not os.path.exists(path):  # noqa: PTH110 (or a long one)
                continue
            self._named.add(named)
            if self._working_folder.is_relative_to(named) or self._is_a_result(named):
                continue
            for file in [path, *path.rglob("*")]:
                is_input = file.is_file() and "__pycache__" not in file.parts and not self._is_a_result(_absolute(file))
                if is_input and is_users_file(str(_absolute(file))):
                    self.add(name_of(file, self._working_folder), named)

    def _is_a_result(self, path: Path) -> bool:
        """Whether a path lies in the study's folder, or in the store beside that."""
        folders = [self.study_folder, self.study_folder.with_name("_store")] if self.study_folder else []
        return any(map(path.is_relative_to, folders))

    def _users_code_asked(self) -> bool:
        """Whether the user's code caused the present event. What a library reads while it is imported is its own."""
        for frame in _callers(sys._getframe(3)):  # past this method, `hear` and the hook
            if frame in self._outer_frames or frame.f_globals.get("__name__") in (__name__, "importlib._bootstrap"):
                return False
            if is_users_frame(frame):
                return True
        # A thread that the user's code started may run a library's function alone. A job with no rehearsal
        # runs none of their code.
        return self._rehearsal is not None and threading.current_thread() not in self._outer_threads

    def hear(self, event: str, given_path: str, flags: int) -> None:
        """Take note of an audit event about a path. `flags` are those of `os.open`."""
        file = os.path.abspath(given_path)  # noqa: PTH100 (most events end at the next line, and pathlib is slow)
        if not is_users_file(f"{file}/" if event in _LISTING_EVENTS else file):
            return
        path = Path(file)
        is_imported = sys._getframe(2).f_globals.get("__name__") == "importlib._bootstrap_external"
        if is_imported and event == "open" and not flags & _WRITING:  # a module whose name may have been computed
            source = Path(source_from_cache(file)) if path.parent.name == "__pycache__" else path
            self.add_files([source] if source.is_file() else [])
        elif self._users_code_asked() and not self._is_a_result(path):
            name = name_of(Path(given_path) if Path.cwd() == self._working_folder else path, self._working_folder)
            if flags & _WRITING:
                self._written.add(path)
            elif event in _LISTING_EVENTS:
                self._listed.setdefault(path, (name, entries(path)))
            elif path not in self._written and not path.is_dir():
                self.add(name)

    def _touched(self) -> list[Path]:
        return [path for path, first in self._seen.items() if last_change(path) != first.last_change]

    def _find_compiled_writes(self) -> None:
        """Python does not see a write such as `torch.save`'s. It shows when the file changes again in a rehearsal."""
        unexplained = {path: last_change(path) for path in self._touched() if path not in self._written}
        if unexplained and self._rehearsal:
            self._rehearsal()
            self._written |= {path for path, change in unexplained.items() if last_change(path) != change}

    def set_rehearsal(self, rehearsal: Callable[[], object]) -> None:
        """Take a function that runs the user's code briefly. If an input changes, it shows whether that code did it."""
        self._find_compiled_writes()  # those of the code that ran until now
        self._rehearsal = rehearsal

    def _is_output(self, path: Path, has_changed: bool) -> bool:
        """Whether a file that was read or named is the code's own output, or a temporary file."""
        first = self._seen[path]
        if path in self._written:
            return has_changed or first.named_by is not None
        if first.named_by:  # in a folder that the code writes to, the other jobs write their files too
            beside = [each for each in self._written if each.is_relative_to(first.named_by)]
            return any(has_changed or each.suffix == path.suffix for each in beside)
        return has_changed and not path.exists() and path.is_relative_to(tempfile.gettempdir())

    def _listings(self, files: list[Path]) -> Inputs:
        """For each folder that was listed, the kinds of entry from which the code went on to read one of `files`."""
        found = dict(self._carried_listings)
        for folder, (name, first_entries) in self._listed.items():
            read = [path for path in files if path.is_relative_to(folder) and path.suffix != ".py" and path.exists()]
            kinds = {f"*{path.suffix}" if path.parent == folder else "*/" for path in read}
            kinds -= {f"*{path.suffix}" for path in self._written if path.parent == folder}
            if folder == self._working_folder:  # the results and much else are its subfolders
                kinds -= {"*/"}
            found |= {f"{name}/{kind}": digest_of_listing(first_entries, kind) for kind in kinds}
        return found

    def inputs(self) -> Inputs:
        """Return the inputs so far. Raise a `StudyError` if one, or the job's part of neural-td, has been edited."""
        self._find_compiled_writes()
        touched, files = self._touched(), []
        for path, first in list(self._seen.items()):
            has_changed = (
                path in self._read_in_two_states or digest_now(first.name, self._working_folder) != first.digest
            )
            if self._is_output(path, has_changed):
                continue
            # A module is read once, at a moment that we do not know, so even an edit that was undone may be in it.
            if first.digest is not None and (has_changed or (path.suffix == ".py" and path in touched)):
                raise changed_during_the_run(first.name)
            files.append(path)
        self._check_our_code()
        found = {self._seen[path].name: self._seen[path].digest for path in files} | self._listings(files)
        return dict(sorted(found.items()))

    def _check_our_code(self) -> None:
        now = our_files()
        edited = {path for path, change in self.our_files.items() if now.get(path) != change}
        if edited and self.our_code:
            edited &= reached_from(*self.our_code)
        if edited:
            raise changed_during_the_run(min(edited))


_watch: Watch | None = None


def _audit_hook(event: str, arguments: tuple[Any, ...]) -> None:
    if _watch is None:
        return
    if event == "open":
        path, flags = arguments[0], arguments[2]
    elif event == "os.rename":  # it makes the file that it names second
        path, flags = arguments[1], os.O_CREAT
    elif event in _LISTING_EVENTS or (event == "sqlite3.connect" and os.path.isfile(arguments[0])):  # noqa: PTH113
        path, flags = arguments[0] or ".", 0
    else:
        return
    if not isinstance(path, int):  # a descriptor was reported when it was opened
        _watch.hear(event, os.fsdecode(path), flags)


@cache
def _install_hook() -> None:
    """A hook cannot be removed, so a process gets one, which does nothing while there is no watch."""
    sys.addaudithook(_audit_hook)


def start_watch() -> Watch:
    """Watch from now on. A process that runs several jobs needs this, as a module reads its files only on import."""
    global _watch
    _install_hook()
    _watch = Watch()
    return _watch


@contextmanager
def watching() -> Iterator[Watch]:
    """Yield the watch that is running, or else a new one that ends with the block."""
    global _watch
    if _watch is not None:
        yield _watch
        return
    try:
        yield start_watch()
    finally:
        _watch = None


def note_named_files(settings: Any) -> None:
    """Count the files that these settings name as inputs, if a watch is running."""
    if _watch is not None:
        _watch.add_named(settings)


def note_rehearsal(rehearsal: Callable[[], object]) -> None:
    """Say that the user's code is about to run, and how to run it briefly once more, if a watch is running."""
    if _watch is not None:
        _watch.set_rehearsal(rehearsal)
