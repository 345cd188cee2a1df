"""Digests of code, so that an edit reruns the stages that it can change and no others.

A Python file counts by what it does: comments, docstrings and layout are left out.
"""

import ast
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

from neural_td.files import HOME, PACKAGE, file_digest, settings_digest


@cache
def _tree(path: Path) -> ast.Module:
    return ast.parse(path.read_bytes(), path)


def _is_docstring(node: Any) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _outline(node: Any, left_out: tuple[type, ...]) -> Any:
    """A syntax tree as JSON. Unlike `ast.dump`, it is the same under every version of Python."""
    if isinstance(node, list):
        return [_outline(each, left_out) for each in node if not (_is_docstring(each) or isinstance(each, left_out))]
    if isinstance(node, ast.AST):
        fields = {name: _outline(value, left_out) for name, value in ast.iter_fields(node) if value not in (None, [])}
        return [type(node).__name__, fields]
    return repr(node)


@cache
def _meaning(path: Path) -> str:
    return settings_digest(_outline(_tree(path), ())) if path.suffix == ".py" else file_digest(path)


def _module_file(place: Path) -> Path | None:
    return next((path for path in (place.with_name(f"{place.name}.py"), place / "__init__.py") if path.is_file()), None)


def _places(path: Path, module: str, level: int = 0) -> Iterator[Path]:
    """Where a module that `path` imports would lie, if it is the package's, or one that a user's file has beside it."""
    parts = module.split(".") if module else []
    if level:
        yield path.parents[level - 1].joinpath(*parts)
    elif parts[0] == PACKAGE.name:
        yield PACKAGE.joinpath(*parts[1:])
    elif not (path.is_relative_to(PACKAGE) or path.parent == HOME / "scripts"):
        yield Path.cwd().joinpath(*parts)


@cache
def _imports(path: Path) -> set[Path]:
    """The package's files that a file imports, in any form and at any depth of its code."""
    places: list[Path] = []
    for node in ast.walk(_tree(path)):
        if isinstance(node, ast.Import):
            for alias in node.names:
                places += _places(path, alias.name)
                if not alias.asname:  # `import a.b` also binds a
                    places += _places(path, alias.name.partition(".")[0])
        elif isinstance(node, ast.ImportFrom):
            for place in _places(path, node.module or "", node.level):
                # A name is a module of its own, or else something that the named module holds.
                places += [place / each.name if _module_file(place / each.name) else place for each in node.names]
    return {file for place in places if (file := _module_file(place))}


def reached_from(*files: Path) -> set[Path]:
    """These files, and all that they import from the package."""
    reached, waiting = set(), list(files)
    while waiting:
        path = waiting.pop()
        if path not in reached:
            reached.add(path)
            waiting += _imports(path) if path.suffix == ".py" else []
    return reached


@cache
def code_digest(*files: Path) -> str:
    """It changes with what these files do, or anything that they import."""
    return settings_digest(sorted(map(_meaning, reached_from(*files))))


def logic_digest(files: Iterable[Path]) -> str:
    """It changes with what these files alone do, and not when they, or what they import, are moved."""
    return settings_digest([_outline(_tree(path), (ast.Import, ast.ImportFrom)) for path in files])
