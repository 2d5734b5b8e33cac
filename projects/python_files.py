"""Finds and parses a project's Python files."""

import ast
import os
from collections.abc import Iterator
from pathlib import Path

from .folders import is_environment

_NOT_SOURCE = ("build", "dist", "node_modules", "third_party", "__pycache__")


def python_files(project: Path) -> Iterator[Path]:
    """Yields the project's own Python files that can be read, in order."""
    for folder, subfolders, names in os.walk(project):
        subfolders[:] = sorted(name for name in subfolders if _may_hold_source(Path(folder, name)))
        paths = (Path(folder, name) for name in sorted(names) if name.endswith(".py"))
        yield from (path for path in paths if os.access(path, os.R_OK))


def _may_hold_source(folder: Path) -> bool:
    return not folder.name.startswith(".") and folder.name not in _NOT_SOURCE and not is_environment(folder)


def syntax_of(path: Path) -> ast.Module:
    """Parses the file. One that is no valid Python counts as empty, and running it reports the error."""
    try:
        return ast.parse(path.read_bytes())
    except (SyntaxError, ValueError):
        return ast.Module(body=[], type_ignores=[])


def last_name(node: ast.expr) -> str:
    """Returns the `c` of `c` or of `a.b.c`, and nothing for any other expression."""
    if isinstance(node, ast.Name):
        return node.id
    return node.attr if isinstance(node, ast.Attribute) else ""
