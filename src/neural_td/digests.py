"""Digests of source code, so that an edit reruns the stages that it can change and no others.

A Python file counts by its syntax tree, so comments, docstrings and layout are left out. Other files count by their
bytes. Imports are found by reading the code, and nothing is run.
"""

import ast
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from neural_td.errors import StudyError
from neural_td.files import HOME, PACKAGE, file_digest, importing_from_here, settings_digest

# A config may name their wrappers. A policy's key holds their versions, so their imports need not be read.
VERSIONED = ("gymnasium", "stable_baselines3")


def _parse(path: Path) -> ast.Module | None:
    """Parse a Python file. None for any other file, and for one whose syntax error an import will report."""
    with suppress(SyntaxError):
        return ast.parse(path.read_bytes()) if path.suffix == ".py" else None
    return None


_tree = cache(_parse)


def _outline(node: Any) -> Any:
    """Turn a syntax tree into JSON, less its docstrings. Unlike `ast.dump`, it is the same under every Python."""
    if isinstance(node, list):
        return [_outline(x) for x in node if not (isinstance(x, ast.Expr) and isinstance(x.value, ast.Constant))]
    if isinstance(node, ast.AST):
        fields = {name: _outline(value) for name, value in ast.iter_fields(node) if value not in (None, [])}
        return [type(node).__name__, fields]
    return repr(node)


def _digest(path: Path, tree: ast.Module | None) -> str:
    return settings_digest(_outline(tree)) if tree else file_digest(path)


@cache
def _meaning(path: Path) -> str:
    """A file's digest when this process first read it, so that a run keeps to the code that it planned with."""
    return _digest(path, _tree(path))


def present_digest(path: Path) -> str:
    """A file's digest as the file is now."""
    return _digest(path, _parse(path))


def module_files(module: str, folder: Path | None = None) -> list[Path]:
    """The files that importing a module runs: each enclosing package's `__init__.py`, and then the module's own.

    It is looked for in `folder`, or else as Python would. The list stops at the first part that is no module.
    """
    files, search = [], [str(folder)] if folder else []
    for part in module.split("."):
        with suppress(ValueError):  # a module without a spec, such as __main__
            if spec := PathFinder.find_spec(part, search) if search else find_spec(part):
                files += [Path(str(spec.origin))] * spec.has_location
                if search := list(spec.submodule_search_locations or ()):
                    continue
        break
    return files


def installed_as(path: Path) -> str | None:
    """The name under which a file's package lies in site-packages. None for a user's working copy."""
    found = re.search(r"(?:site|dist)-packages/([^/]+)", path.as_posix())
    return found and found[1]


def _strings(node: ast.AST) -> list[str]:
    return [each.value for each in ast.walk(node) if isinstance(each, ast.Constant) and isinstance(each.value, str)]


def _named_modules(tree: ast.Module, with_references: bool) -> Iterator[tuple[str, int]]:
    """Each module that some code may import, with its number of leading dots."""
    for node in ast.walk(tree):
        match node:
            case ast.Import(names):
                for alias in names:
                    yield alias.name, 0
                    if not alias.asname:  # `import a.b` also binds a
                        yield alias.name.partition(".")[0], 0
            case ast.ImportFrom(module, names, level):
                yield from ((f"{module or ''}.{each.name}".lstrip("."), level) for each in names)
            case _ if not with_references:
                pass
            case ast.Constant(str(text)) if re.fullmatch(r"\w[\w.]*:\w+", text):  # such as an entry point
                yield text.partition(":")[0], 0
            case ast.Assign([ast.Name("__all__")]):  # what `import *` loads
                yield from ((name, 1) for name in _strings(node))
            case ast.Call(function, [ast.Constant(str(name)), *_]) if "import" in ast.unparse(function):
                yield name.lstrip("."), len(name) - len(name.lstrip("."))


@cache
def _imports(path: Path) -> set[Path]:
    """The files that a file imports from this package, from its own package, and from the user's working copies."""
    tree, package, found = _tree(path), installed_as(path), set[Path]()
    if tree is None or package in VERSIONED:
        return found
    ours = path.is_relative_to(PACKAGE) or path.parent == HOME / "scripts"
    for module, level in _named_modules(tree, not ours):
        top = module.partition(".")[0]
        if level:
            found |= set(module_files(module, path.parents[level - 1]))
        elif top == PACKAGE.name:
            found.add(module_files(module)[-1])  # our `__init__.py` files would reach every stage's code
        elif not ours and top not in sys.stdlib_module_names:
            files = module_files(module) or [x for at in _added_folders(path, tree) for x in module_files(module, at)]
            found |= {each for each in files if installed_as(each) in (None, package)}
    return found


def _added_folders(path: Path, tree: ast.Module) -> list[Path]:
    """The folders that a file may put on `sys.path`: its own and those above, and those that it names within them."""
    names = [name for name in _strings(tree) if re.fullmatch(r"[\w./-]{1,200}", name)]
    return [(base / name).resolve() for base in (Path.cwd(), *path.parents[:3]) for name in ("", *names)]


def reached_from(*files: Path, within: Path | None = None) -> set[Path]:
    """These files, and all that they import, directly or not. `within` keeps the search to one folder."""
    reached, waiting = set(), list(files)
    while waiting:
        if (path := waiting.pop()) not in reached and path.is_relative_to(within or path):
            reached.add(path)
            waiting += _imports(path)
    return reached


@cache
def user_sources(module: str) -> list[Path]:
    """The source files of a user's module and of all that it imports, less this package's."""
    importing_from_here()
    if not (files := module_files(module)):
        raise StudyError(f"no module {module!r} is installed or lies in {Path.cwd()}")
    return sorted(each for each in reached_from(*files) if not each.is_relative_to(PACKAGE))


def digest_of(files: Iterable[Path]) -> str:
    """A digest of these files alone."""
    return settings_digest(sorted((path.name, _meaning(path)) for path in files))


@cache
def code_digest(*files: Path, within: Path | None = None) -> str:
    """A digest of these files and of all that they import."""
    return digest_of(reached_from(*files, within=within))


def guarded(files: list[Path]) -> dict[str, Any]:
    """A user's files with their digest, which a job is given so that it can tell whether they were edited since."""
    return {"files": list(map(str, files)), "digest": digest_of(files)}
