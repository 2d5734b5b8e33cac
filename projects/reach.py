"""Tells, from its source, which Python code may call an operator: directly, or through the project's wrappers."""

import ast
import os
import sys
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from ..core.operator import Operator
from .folders import is_environment

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
# A function of these is no operator of the user's, whatever its name.
_LIBRARIES = sys.stdlib_module_names | {"torch", "F", "np", "numpy", "pytest"}
_NOT_SOURCE = ("build", "dist", "node_modules", "third_party", "__pycache__")
_DEEPEST_WRAPPER = 4


def syntax_of(path: Path) -> ast.Module:
    try:
        return ast.parse(path.read_bytes())
    except (SyntaxError, ValueError):
        return ast.Module([], [])  # running it reports the error


def python_files(project: Path) -> Iterator[Path]:
    for folder, subfolders, names in os.walk(project):
        subfolders[:] = sorted(
            name
            for name in subfolders
            if not name.startswith(".") and name not in _NOT_SOURCE and not is_environment(Path(folder, name))
        )
        paths = (Path(folder, name) for name in sorted(names) if name.endswith(".py"))
        yield from (path for path in paths if os.access(path, os.R_OK))


class Reach:
    def __init__(self, operator: Operator) -> None:
        self._operator = operator

    def is_direct(self, path: Path) -> bool:
        """Whether the file names the operator itself."""
        content = path.read_bytes()
        if not any(name.encode() in content for name in self._operator.torch_names):
            return False
        syntax = syntax_of(path)
        return not syntax.body or any(self._names_operator(node) for node in ast.walk(syntax))

    def reaches(self, path: Path) -> bool:
        if self.is_direct(path):
            return True
        content = path.read_bytes()
        if not any(name.encode() in content for name in self._wrappers):
            return False
        syntax = syntax_of(path)
        return not _words(syntax).isdisjoint(_visible(self._wrappers, path, syntax))

    def definitions_in(self, path: Path, syntax: ast.Module) -> set[str]:
        """Returns the names, of the file's own and of the wrappers that it imports, that lead to the operator."""
        return self._spread(syntax, _visible(self._wrappers, path, syntax))

    def leads_there(self, node: ast.AST, names: set[str]) -> bool:
        return not names.isdisjoint(_words(node)) or any(map(self._names_operator, ast.walk(node)))

    def _names_operator(self, node: ast.AST) -> bool:
        names = self._operator.torch_names
        if isinstance(node, ast.Attribute):
            return node.attr in names and not _is_of_a_library(node)
        if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "getattr":
            return any(isinstance(argument, ast.Constant) and argument.value in names for argument in node.args)
        return isinstance(node, ast.alias) and node.name in names

    def _spread(self, syntax: ast.Module, known: set[str]) -> set[str]:
        bindings = [(names, node) for node in ast.walk(syntax) if (names := _bound_by(node))]
        found = known | {name for names, node in bindings if self.leads_there(node, set()) for name in names}
        words = [(names, _words(node)) for names, node in bindings]
        while more := {name for names, used in words if not found.isdisjoint(used) for name in names} - found:
            found |= more
        return found

    @cached_property
    def _wrappers(self) -> dict[str, list[Path]]:
        """By name, the files that define at their top level something that leads to the operator."""
        project, module = self._operator.project, self._operator.module
        contents = {path: path.read_bytes() for path in python_files(project)}
        # Only a file that knows torch.ops or the binding's module can hold the innermost wrapper.
        marks = [mark.encode() for mark in ("ops", module) if mark]
        wrappers: dict[str, list[Path]] = {}
        fresh = set(self._operator.torch_names)
        for depth in range(_DEEPEST_WRAPPER):
            wanted, fresh = [name.encode() for name in fresh], set()
            for path, content in contents.items():
                if not any(name in content for name in wanted) or not (depth or any(m in content for m in marks)):
                    continue
                syntax = syntax_of(path)
                exported = {name for node in _top_level(syntax) for name in _bound_by(node)}
                for name in exported & self._spread(syntax, _visible(wrappers, path, syntax)):
                    home = path.relative_to(project)
                    if not name.lower().startswith("test") and home not in wrappers.get(name, []):
                        wrappers.setdefault(name, []).append(home)
                        fresh.add(name)
        return wrappers


def _top_level(node: ast.AST) -> Iterator[ast.AST]:
    for child in ast.iter_child_nodes(node):
        yield child
        if isinstance(child, ast.If | ast.Try | ast.ExceptHandler):
            yield from _top_level(child)


def _bound_by(node: ast.AST) -> list[str]:
    if isinstance(node, _DEFINITIONS):
        return [node.name]
    if isinstance(node, ast.alias):
        return [node.asname or node.name]
    if isinstance(node, ast.ImportFrom):
        return [alias.asname for alias in node.names if alias.asname]
    # The result of a call is a tensor, and leads nowhere. That of `partial` or of a class may.
    if isinstance(node, ast.Assign) and _may_be_callable(node.value):
        return [word for target in node.targets if (word := getattr(target, "id", getattr(target, "attr", None)))]
    return []


def _may_be_callable(value: ast.expr) -> bool:
    if not isinstance(value, ast.Call):
        return isinstance(value, ast.Name | ast.Attribute | ast.Lambda | ast.Dict | ast.List)
    called = getattr(value.func, "id", getattr(value.func, "attr", ""))
    return called in ("partial", "getattr", "compile") or called[:1].isupper()


def _words(node: ast.AST) -> set[str]:
    """Returns the names that the code uses. A parameter may name a fixture."""
    fields = {ast.Name: "id", ast.Attribute: "attr", ast.arg: "arg", ast.alias: "name"}
    named = (inner for inner in ast.walk(node) if type(inner) in fields and not _is_of_a_library(inner))
    return {getattr(inner, fields[type(inner)]) for inner in named}


def _is_of_a_library(node: ast.AST) -> bool:
    return isinstance(node, ast.Attribute) and getattr(node.value, "id", "") in _LIBRARIES


def _visible(wrappers: dict[str, list[Path]], path: Path, syntax: ast.Module) -> set[str]:
    """Returns the wrappers that the file imports, or takes from a package or module that it imports."""
    modules, names, is_relative = set(), set(), False
    nodes = list(ast.walk(syntax))
    for node in nodes:
        if isinstance(node, ast.Import | ast.ImportFrom):
            dotted = [getattr(node, "module", None) or "", *(alias.name for alias in node.names)]
            modules.update(part for module in dotted for part in module.split("."))
            names.update(name for alias in node.names for name in (alias.name.partition(".")[0], alias.asname))
            is_relative |= bool(getattr(node, "level", 0))
    taken = names | {node.attr for node in nodes if isinstance(node, ast.Attribute) and _root(node) in names}

    def can_see(name: str, home: Path) -> bool:
        is_near = not modules.isdisjoint(home.with_suffix("").parts) or (is_relative and home.parts[0] in path.parts)
        return home.stem == "conftest" or (is_near and (name in taken or "*" in names))

    return {name for name, homes in wrappers.items() if any(can_see(name, home) for home in homes)}


def _root(node: ast.expr) -> str:
    while isinstance(node, ast.Attribute):
        node = node.value
    return getattr(node, "id", "")
