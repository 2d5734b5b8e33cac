"""Finds an operator's test files and tells how each is run."""

import ast
import contextlib
import os
import re
from dataclasses import dataclass
from pathlib import Path

from ..core.errors import NotChecked
from ..core.operator import Operator
from .harnesses.choosing import Request, made_test

CAPTURED_TEST = "test_captured_case.py"
_NAMING = (ast.Attribute, ast.alias)
_PYTEST_FIXTURES = {"self", "request", "tmp_path", "tmpdir", "capsys", "capfd", "monkeypatch", "subtests", "caplog"}


@dataclass(frozen=True)
class TestFile:
    path: str  # relative to the project
    is_script: bool
    is_own: bool  # in the operator's folder or named by the user; other files may serve other operators
    text: str | None = None  # of one that exists only in the scratch copy


@dataclass(frozen=True)
class Selection:
    files: tuple[TestFile, ...]
    pattern: str = ""  # a test id must contain this
    needs_project: bool = True  # false if they run in an empty folder
    spare: tuple[TestFile, ...] = ()  # the operator's files that --test leaves out
    also: frozenset[str] = frozenset()  # tests that --test leaves out, and that run all the same

    def asks_for(self, test: str) -> bool:
        is_named = self.pattern in test and test.startswith(tuple(file.path for file in self.files))
        return is_named or test.startswith(CAPTURED_TEST)


def select_tests(operator: Operator, wanted: str | None, request: Request) -> Selection:
    """`wanted` is a file, `file::test`, or any part of a test's id."""
    name, _, inner = (wanted or "").partition("::")
    found = test_files(operator)
    if not name.endswith(".py"):
        is_asked_for = bool(request.inputs or request.attributes or request.models)
        if (is_asked_for or not found) and (made := made_test(operator, request)):
            return Selection((TestFile(made[0], False, True, made[1]),), wanted or "", operator.layout == "program")
        if not found and operator.layout == "registered" and not operator.registrations:
            raise NotChecked(
                f"No test and no binding for {operator.name}. Call its OpDef, with --reference FILE.py:FUNCTION "
                "and one --input, such as 'float16[8,1024]', for each of its inputs."
            )
        if not found:
            calls = " or ".join(f"torch.ops.<namespace>.{torch_name}" for torch_name in operator.torch_names)
            raise NotChecked(
                f"No test for {operator.name}: {operator.path_of('test/')} has none, and no file under tests/ calls "
                f"{calls or 'it'}. Write one that compares the output with a reference, or name one with --test."
            )
        return Selection(found, wanted or "")
    places = [Path(name).resolve(), operator.project / name]
    places += [operator.project / file.path for file in found if file.path.endswith("/" + name)]
    path = next((place for place in places if place.is_file()), None)
    if path is None or operator.project not in path.parents:
        raise NotChecked(f"--test {name}: no such file in the project {operator.project}.")
    named, usual = _describe(operator, path, own=True), ()
    with contextlib.suppress(NotChecked):
        usual = select_tests(operator, None, request).files
    spare = tuple(file for file in usual if file.path != named.path)
    return Selection((named,), f"::{inner}" if inner else "", spare=spare)


def is_preferred(test: str) -> bool:
    """Whether the user has put this case forward: in the debug script, or as captured on a device."""
    return re.search(rf"\btest/debug_\w+_precision\.py|^{CAPTURED_TEST}", test) is not None


def script_path(operator: Operator) -> str:
    """Of the file that `analyze --write-script` makes."""
    return operator.path_of(f"test/debug_{operator.name}_precision.py")


def test_files(operator: Operator) -> tuple[TestFile, ...]:
    script = operator.project / script_path(operator)
    own = [path for path in _python_files(operator.project / operator.folder) if path != script]
    named = [path for path in own if "test" in path.stem.lower()]
    scripts = [path for path in own if path.parent.name in ("test", "tests") and _mentions(path, operator)]
    # A folder that holds several operators may hold tests for each.
    chosen = (
        [path for path in named if _mentions(path, operator)] or named * (operator.layout == "extension") or scripts
    )
    chosen = [*chosen, *[script] * script.is_file()]
    shared = [path for path in _python_files(operator.project) if "test" in path.stem and _mentions(path, operator)]
    shared = [path for path in shared if path not in chosen]
    return (*(_describe(operator, p, own=True) for p in chosen), *(_describe(operator, p, own=False) for p in shared))


def _python_files(folder: Path) -> list[Path]:
    files = [*folder.glob("*.py"), *folder.glob("test/**/*.py"), *folder.glob("tests/**/*.py")]
    return sorted(path for path in files if path.name not in ("conftest.py", "__init__.py", "setup.py"))


def _syntax(path: Path) -> ast.Module:
    try:
        return ast.parse(path.read_bytes())
    except (SyntaxError, ValueError):
        return ast.Module([], [])  # running it reports the error


def _mentions(path: Path, operator: Operator) -> bool:
    content = path.read_bytes()
    if not any(name.encode() in content for name in operator.torch_names):
        return False
    syntax = _syntax(path)
    names = (n.attr if isinstance(n, ast.Attribute) else n.name for n in ast.walk(syntax) if isinstance(n, _NAMING))
    return not syntax.body or any(name in operator.torch_names for name in names)


def _describe(operator: Operator, path: Path, own: bool) -> TestFile:
    return TestFile(os.path.relpath(path, operator.project), not _suits_pytest(path), own)


def _suits_pytest(path: Path) -> bool:
    """pytest also runs unittest classes. A `test_x(arg)` that nothing could supply is a script's helper."""
    body = _syntax(path).body
    for node in body:
        if isinstance(node, ast.ClassDef) and any(_is_test(member) for member in node.body):
            return True
    has_fixtures = b"pytest" in path.read_bytes() or any((folder / "conftest.py").exists() for folder in path.parents)
    for node in body:
        if isinstance(node, ast.FunctionDef) and _is_test(node):
            required = node.args.args[: len(node.args.args) - len(node.args.defaults)]
            if has_fixtures or all(argument.arg in _PYTEST_FIXTURES for argument in required):
                return True
    return False


def _is_test(node: ast.stmt) -> bool:
    return isinstance(node, ast.FunctionDef) and node.name.startswith("test")
