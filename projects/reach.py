"""Tells, from its source, which Python code may call an operator: directly, or through the project's wrappers.

Nothing is imported, and names are followed without their scopes. A name *leads to* the operator if the code that it is
bound to names the operator, or uses another name that leads there. A *wrapper* is such a name at the top of a module,
and counts only in the files that import it.
"""

import ast
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ..core.operator import Operator
from .python_files import last_name, python_files, syntax_of

# A function of these is no operator of the user's, whatever its name.
_LIBRARIES = sys.stdlib_module_names | {"torch", "F", "np", "numpy", "pytest"}
# A binding, a function, a module class and a package's export are four. Each level costs a pass over all files.
_DEEPEST_WRAPPER = 4
# Besides classes, these return something that can be called.
_MAKERS_OF_FUNCTIONS = ("partial", "getattr", "compile")

# By a wrapper's name, the files that define it, relative to the project.
_Wrappers = dict[str, list[Path]]


class Reach:
    """Answers for one operator."""

    def __init__(self, operator: Operator) -> None:
        self._operator = operator

    def is_direct(self, path: Path) -> bool:
        """Tells whether the file names the operator itself. In one that cannot be parsed, any mention counts."""
        content = path.read_bytes()
        if not any(name.encode() in content for name in self._operator.torch_names):
            return False
        syntax = syntax_of(path)
        return not syntax.body or self._mentions_operator(syntax)

    def reaches(self, path: Path) -> bool:
        """Tells whether the file names the operator, or uses a wrapper of it."""
        if self.is_direct(path):
            return True
        content = path.read_bytes()
        if not any(name.encode() in content for name in self._wrappers):
            return False
        syntax = syntax_of(path)
        return not _names_used(syntax).isdisjoint(_imported_wrappers(self._wrappers, path, syntax))

    def leading_names(self, path: Path, syntax: ast.Module) -> set[str]:
        """Returns the names, of the file's own and of the wrappers that it imports, that lead to the operator."""
        return self._with_users_of(_imported_wrappers(self._wrappers, path, syntax), syntax)

    def leads_there(self, node: ast.AST, leading: set[str]) -> bool:
        """Tells whether this code names the operator, or uses one of these names."""
        return not leading.isdisjoint(_names_used(node)) or self._mentions_operator(node)

    def _mentions_operator(self, node: ast.AST) -> bool:
        return any(self._is_operator(inner) for inner in ast.walk(node))

    def _is_operator(self, node: ast.AST) -> bool:
        names = self._operator.torch_names
        match node:
            case ast.Attribute(attr=name):
                return name in names and not _is_of_a_library(node)
            case ast.Call(func=ast.Name(id="getattr"), args=arguments):
                return any(isinstance(argument, ast.Constant) and argument.value in names for argument in arguments)
            case ast.alias(name=name):
                return name in names
        return False

    def _with_users_of(self, known: set[str], syntax: ast.Module) -> set[str]:
        """Returns the known names, and all that the module binds to code which uses them or the operator."""
        found = set(known)
        bindings = []
        for node in ast.walk(syntax):
            if bound := _names_bound_by(node):
                bindings.append((bound, _names_used(node)))
                if self._mentions_operator(node):
                    found.update(bound)
        while True:
            users = {name for bound, used in bindings if not found.isdisjoint(used) for name in bound}
            if users <= found:
                return found
            found |= users

    @cached_property
    def _wrappers(self) -> _Wrappers:
        """All wrappers of the project. Each round finds those that use the ones of the round before."""
        project = self._operator.project
        contents = {path: path.read_bytes() for path in python_files(project)}
        # Only a file that knows torch.ops or the binding's module can hold the innermost wrapper.
        marks = [mark.encode() for mark in ("ops", self._operator.module) if mark]
        candidates = [path for path, content in contents.items() if any(mark in content for mark in marks)]
        wrappers: _Wrappers = {}
        newest = set(self._operator.torch_names)
        for _ in range(_DEEPEST_WRAPPER):
            wanted = [name.encode() for name in newest]
            newest = set()
            for path in candidates:
                if not any(name in contents[path] for name in wanted):
                    continue
                home = path.relative_to(project)
                for name in self._wrappers_in(path, wrappers):
                    homes = wrappers.setdefault(name, [])
                    if home not in homes:
                        homes.append(home)
                        newest.add(name)
            candidates = list(contents)
        return wrappers

    def _wrappers_in(self, path: Path, known: _Wrappers) -> set[str]:
        syntax = syntax_of(path)
        exported = {name for node in _top_level(syntax) for name in _names_bound_by(node)}
        leading = self._with_users_of(_imported_wrappers(known, path, syntax), syntax)
        return {name for name in exported & leading if not name.lower().startswith("test")}


def _top_level(node: ast.AST) -> Iterator[ast.AST]:
    """Yields what runs when a module is imported, also under an `if` or a `try`."""
    for child in ast.iter_child_nodes(node):
        yield child
        if isinstance(child, ast.If | ast.Try | ast.ExceptHandler):
            yield from _top_level(child)


def _names_bound_by(node: ast.AST) -> list[str]:
    """Returns the names that the node binds to something which can be called."""
    match node:
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            return [node.name]
        case ast.alias():
            return [node.asname or node.name]
        case ast.ImportFrom():
            return [alias.asname for alias in node.names if alias.asname]
        case ast.Assign() if _may_be_callable(node.value):
            return [name for name in map(last_name, node.targets) if name]
    return []


def _may_be_callable(value: ast.expr) -> bool:
    """Tells a function, or a collection of them, from a result. That of most calls is a tensor, and leads nowhere."""
    if isinstance(value, ast.Call):
        called = last_name(value.func)
        is_class = called[:1].isupper()
        return is_class or called in _MAKERS_OF_FUNCTIONS
    return isinstance(value, ast.Name | ast.Attribute | ast.Lambda | ast.Dict | ast.List)


def _names_used(node: ast.AST) -> set[str]:
    """Returns the names that the code uses. A parameter counts, since it may name a fixture."""
    names = set()
    for inner in ast.walk(node):
        match inner:
            case ast.Name(id=name) | ast.arg(arg=name) | ast.alias(name=name):
                names.add(name)
            case ast.Attribute(attr=name) if not _is_of_a_library(inner):
                names.add(name)
    return names


def _is_of_a_library(node: ast.Attribute) -> bool:
    return isinstance(node.value, ast.Name) and node.value.id in _LIBRARIES


@dataclass(frozen=True)
class _Imports:
    """What one file imports."""

    module_words: set[str]  # each part of each dotted name in an import
    names: set[str]  # those that it imports, and the attributes that it takes from them; `*` for a star import
    has_relative: bool


def _read_imports(syntax: ast.Module) -> _Imports:
    nodes = list(ast.walk(syntax))
    dotted: list[str] = []
    bound: set[str] = set()
    has_relative = False
    for node in nodes:
        if isinstance(node, ast.ImportFrom):
            dotted.append(node.module or "")
            has_relative = has_relative or node.level > 0
        elif isinstance(node, ast.alias):
            dotted.append(node.name)
            bound.add(node.name.partition(".")[0])
            if node.asname:
                bound.add(node.asname)
    attributes = {node.attr for node in nodes if isinstance(node, ast.Attribute) and _first_name(node) in bound}
    return _Imports({word for name in dotted for word in name.split(".")}, bound | attributes, has_relative)


def _imported_wrappers(wrappers: _Wrappers, path: Path, syntax: ast.Module) -> set[str]:
    """Returns the wrappers that the file imports, or takes from a package or module that it imports."""
    imports = _read_imports(syntax)

    def can_see(name: str, home: Path) -> bool:
        if home.stem == "conftest":
            return True  # its fixtures need no import
        imports_home = not imports.module_words.isdisjoint(home.with_suffix("").parts)
        is_same_package = imports.has_relative and home.parts[0] in path.parts
        return (imports_home or is_same_package) and (name in imports.names or "*" in imports.names)

    return {name for name, homes in wrappers.items() if any(can_see(name, home) for home in homes)}


def _first_name(node: ast.expr) -> str:
    """Returns the `a` of `a.b.c`."""
    while isinstance(node, ast.Attribute):
        node = node.value
    return node.id if isinstance(node, ast.Name) else ""
