"""Watch what a job reads, so that its result is recorded with its inputs, and is never a mix of two versions of one.

Python's audit hook reports each file that is opened and each folder that is listed. Such a file is an input if the
user's code asked for it, directly or through a library. Compiled libraries open files without Python's knowledge, so
the files that settings name count too. The source files of neural-td itself are watched for edits.
"""

import os
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from importlib.util import source_from_cache
from pathlib import Path
from types import FrameType
from typing import Any

from neural_td.digests import VERSIONED, installed_as, reached_from
from neural_td.errors import StudyError
from neural_td.files import HOME, LIBRARY_FOLDERS, PACKAGE
from neural_td.inputs import Inputs, digest_now, last_change, name_of, path_of

_OUR_FOLDERS = (PACKAGE, HOME / "scripts", HOME / "report")
_NEVER_INPUTS = (*(f"{folder}/" for folder in _OUR_FOLDERS), "/proc/", "/sys/", "/dev/")
_WRITING = os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_APPEND
# The packages that a config has named. They are the user's code even if they are installed.
_users_packages: set[str] = set()


def count_as_users(module: str) -> None:
    """Treat the package of a module that a config names as the user's code."""
    if (package := module.partition(".")[0]) not in (PACKAGE.name, *VERSIONED):
        _users_packages.add(package)


def _is_users_file(file: str) -> bool:
    """Whether an absolute path lies outside neural-td, Python, other people's libraries and the system's own files."""
    if file.startswith(LIBRARY_FOLDERS) or "-packages/" in file:
        return (installed_as(Path(file)) or "").removesuffix(".py") in _users_packages
    return not file.startswith(_NEVER_INPUTS)


def _is_users_frame(frame: FrameType) -> bool:
    """A notebook's code has no file."""
    module, file = str(frame.f_globals.get("__name__")), frame.f_globals.get("__file__")
    if not isinstance(file, str):
        return module == "__main__"
    return _is_users_file(os.path.abspath(file))  # noqa: PTH100 (it runs for every frame, and pathlib is slow)


def _callers(frame: FrameType | None) -> Iterator[FrameType]:
    while frame:
        yield frame
        frame = frame.f_back


def our_files() -> dict[Path, int | None]:
    """Return the time of the last change of each source file and template of neural-td."""
    files = (path for folder in _OUR_FOLDERS for path in folder.rglob("*.*") if path.suffix in (".py", ".html", ".j2"))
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


class Watch:
    """The files that the user's code has read since this object was made, and the state of neural-td's own files.

    Attributes:
        our_code: The files of neural-td that the job starts from. While it is empty, every file counts.
        study_folder: The folder that the job writes to, which is never one of its inputs.
    """

    def __init__(self) -> None:
        self.our_code: list[Path] = []
        self.study_folder: Path | None = None
        self.our_files = our_files()
        self._working_folder = Path.cwd()
        self._outer_frames = set(_callers(sys._getframe()))  # such as a notebook's cell that called the library
        self._read: Inputs = {}
        self._last_changes: dict[str, int | None] = {}  # of source files, which an edit that is undone also spoils
        self._named: dict[Path, Inputs] = {}  # by the file or folder that a setting names
        self._written: set[Path] = set()
        self._edited: list[str] = []

    def add(self, name: str) -> None:
        """Count a file as an input, in the state that it has now."""
        digest = digest_now(name, self._working_folder)
        first_digest = self._read.setdefault(name, digest)
        if first_digest not in (None, digest) and not name.endswith("/"):
            self._edited.append(name)
        if name.endswith(".py"):
            self._last_changes.setdefault(name, last_change(path_of(name, self._working_folder)))

    def add_files(self, paths: Iterable[Path]) -> None:
        """Count these files as inputs, unless they are neural-td's."""
        for path in paths:
            if not path.is_relative_to(PACKAGE):
                self.add(name_of(path, self._working_folder))

    def add_named(self, settings: Any) -> None:
        """Count each file that a text in these settings names as an input, and likewise the files in such a folder."""
        for text in _texts_in(settings):
            path = Path(os.path.expanduser(text))  # noqa: PTH111 (pathlib raises on a text such as "~5")
            whole_path = Path(os.path.abspath(path))  # noqa: PTH100
            if whole_path in self._named or not os.path.exists(path) or self._holds_results(whole_path):  # noqa: PTH110
                continue
            files = (each for each in [path, *path.rglob("*")] if each.is_file() and "__pycache__" not in each.parts)
            names = [name_of(each, self._working_folder) for each in files if _is_users_file(str(each.absolute()))]
            self._named[whole_path] = {name: digest_now(name, self._working_folder) for name in names}

    def _holds_results(self, path: Path) -> bool:
        folders = [self._working_folder, self.study_folder or self._working_folder]
        return any(folder.is_relative_to(path) for folder in folders)

    def _users_code_asked(self) -> bool:
        """Whether the user's code caused the present event. What a library reads while it is imported is its own."""
        for frame in _callers(sys._getframe(3)):  # past this method, `hear` and the hook
            module = frame.f_globals.get("__name__")
            if frame in self._outer_frames or module in (__name__, "importlib._bootstrap"):
                return False
            if _is_users_frame(frame):
                return True
        return False

    def hear(self, event: str, given_path: str, flags: int) -> None:
        """Take note of an audit event about a path. `flags` are those of `os.open`."""
        file = os.path.abspath(given_path)  # noqa: PTH100
        if not _is_users_file(f"{file}/" if event != "open" else file):
            return
        is_imported = sys._getframe(2).f_globals.get("__name__") == "importlib._bootstrap_external"
        if is_imported and event == "open" and not flags & _WRITING:  # a module whose name may have been computed
            source = Path(source_from_cache(file) if "/__pycache__/" in file else file)
            self.add_files([source] if source.is_file() else [])
        elif self._users_code_asked():
            path = Path(file)
            name = name_of(Path(given_path) if Path.cwd() == self._working_folder else path, self._working_folder)
            if flags & _WRITING:
                self._written.add(path)
            elif event != "open":
                self.add(f"{name}/")
            elif path not in self._written and not path.is_dir():
                self.add(name)

    def _is_scratch(self, name: str) -> bool:
        """Whether the user's code made this file itself, or wrote into this folder, so that it is no input."""
        path = Path(os.path.normpath(path_of(name, self._working_folder)))
        if name.endswith("/"):
            return any(each.parent == path for each in self._written)
        if self._read[name] is None:
            return path in self._written
        return path.is_relative_to(tempfile.gettempdir()) and not path.exists()

    def inputs(self) -> Inputs:
        """Return the inputs so far. Raise a `StudyError` if one, or the job's part of neural-td, has been edited."""
        found: Inputs = {}
        for path, files in self._named.items():
            if not any(each.is_relative_to(path) for each in self._written):  # else the setting names an output
                found |= files
        found |= {name: digest for name, digest in self._read.items() if not self._is_scratch(name)}
        for name, digest in found.items():
            path = path_of(name, self._working_folder)
            if digest is None or name.endswith("/"):  # another job of the run may have made a file since
                continue
            was_touched = name in self._last_changes and self._last_changes[name] != last_change(path)
            if was_touched or name in self._edited or digest_now(name, self._working_folder) != digest:
                if Path(os.path.normpath(path)) in self._written:
                    raise StudyError(
                        f"your code reads {name} and then rewrites it, so each run would depend on the ones before. "
                        "Write to another file."
                    )
                raise changed_during_the_run(name)
        self._check_our_code()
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
    if _watch is None or event not in ("open", "os.listdir", "os.scandir", "os.rename"):
        return
    if event == "os.rename":  # it makes the file that it names second
        event, path, flags = "open", arguments[1], os.O_CREAT
    else:
        path, flags = arguments[0] or ".", arguments[2] if event == "open" else 0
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
