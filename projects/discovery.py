"""Finds an operator's test files and tells how each is run."""

import ast
import contextlib
import os
import re
from dataclasses import dataclass
from pathlib import Path

from ..core.errors import NotChecked
from ..core.operator import Operator
from .default_tests import Request, generate_test
from .reach import Reach, python_files, syntax_of

CAPTURED_TEST = "test_captured_case.py"
MAIN_BLOCK = "__main__"  # ends the id of the test that runs a pytest file as a script
_TEST_FOLDERS = ("test", "tests")
_COMPARES = re.compile(rb"(close|equal|Equal|\babs)\((?<!\.close\()")
_NO_TESTS = ("conftest.py", "__init__.py", "setup.py")
_PYTEST_FIXTURES = {"self", "request", "tmp_path", "tmpdir", "capsys", "capfd", "monkeypatch", "subtests", "caplog"}


@dataclass(frozen=True)
class TestFile:
    path: str  # relative to the project
    is_script: bool
    is_own: bool  # in the operator's folder or named by the user; other files may serve other operators
    text: str | None = None  # of one that exists only in the scratch copy
    reaching: frozenset[str] | None = None  # its functions that may call the operator; None if any may
    has_main_block: bool = False  # pytest runs it, and as a script it does more with the operator
    main_changes_tests: bool = False  # that block sets what they read, so they must be run again
    is_direct: bool = True  # it names the operator, and not only something that is built on it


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
        # A test that only imports ModelNew need not compare it with Model.
        is_direct = any(Reach(operator).is_direct(operator.project / file.path) for file in found)
        if (is_asked_for or not is_direct) and (made := generate_test(operator, request)):
            files = (TestFile(made.name, False, True, made.text), *(() if is_asked_for else found))
            return Selection(files, wanted or "", operator.is_program or len(files) > 1)
        if not found and operator.has_op_def and not operator.registrations:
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
    named, usual = _describe(operator, Reach(operator), path, own=True), ()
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
    script, reach = operator.project / script_path(operator), Reach(operator)
    own = [path for path in _test_folders_files(operator.project / operator.folder) if path != script]
    named = [path for path in own if "test" in path.stem.lower()]
    # A folder that holds several operators may hold tests for each.
    chosen = [path for path in named if reach.reaches(path)]
    if operator.trusts_test_names:
        is_its_alone = Path(operator.folder).name == operator.name
        chosen = [path for path in named if not chosen or path in chosen or (is_its_alone and _is_named_as_test(path))]
    scripts = [path for path in own if path.parent.name in _TEST_FOLDERS and path not in named and reach.reaches(path)]
    chosen += [path for path in scripts if not chosen or _is_a_check(path)]
    if script.is_file():
        chosen.append(script)
    shared = [path for path in _shared_files(operator.project) if path not in chosen and reach.reaches(path)]
    return tuple(_describe(operator, reach, path, own=path in chosen) for path in (*chosen, *shared))


def _is_a_check(path: Path) -> bool:
    """Tells a script that compares from a helper or a benchmark."""
    return bool(_COMPARES.search(path.read_bytes()) and _main_block(syntax_of(path)))


def _is_named_as_test(path: Path) -> bool:
    return path.stem.startswith("test") or path.stem.endswith("test")


def _test_folders_files(folder: Path) -> list[Path]:
    files = [*folder.glob("*.py"), *folder.glob("test/**/*.py"), *folder.glob("tests/**/*.py")]
    return sorted(path for path in files if path.name not in _NO_TESTS)


def _shared_files(project: Path) -> list[Path]:
    """Returns the test files at the project's top, in its test folder, and in those of its Python packages."""

    def is_shared(path: Path) -> bool:
        parts = path.relative_to(project).parts
        depth = next((at for at, part in enumerate(parts[:-1]) if part in _TEST_FOLDERS), None)
        return len(parts) == 1 or depth == 0 or (depth is not None and (parts[0] == "python" or is_package(parts[0])))

    def is_package(name: str) -> bool:
        return (project / name / "__init__.py").exists()

    paths = (path for path in python_files(project) if "test" in path.stem.lower() and path.name not in _NO_TESTS)
    return sorted(filter(is_shared, paths))


def _describe(operator: Operator, reach: Reach, path: Path, own: bool) -> TestFile:
    name, syntax = os.path.relpath(path, operator.project), syntax_of(path)
    if not _suits_pytest(path, syntax):
        return TestFile(name, True, own, is_direct=reach.is_direct(path))
    leading = reach.definitions_in(path, syntax)
    reaching = frozenset(leading) if reach.reaches(path) else None
    changes_tests = _main_block_changes_settings(syntax)
    return TestFile(
        name,
        is_script=False,
        is_own=own,
        reaching=reaching,
        has_main_block=changes_tests or _main_block_does_more(syntax, reach, leading),
        main_changes_tests=changes_tests,
        is_direct=reach.is_direct(path),
    )


def _main_block(syntax: ast.Module) -> list[ast.stmt]:
    guards = (node for node in syntax.body if isinstance(node, ast.If) and "'__main__'" in ast.unparse(node.test))
    return [statement for guard in guards for statement in guard.body]


def _main_block_does_more(syntax: ast.Module, reach: Reach, leading: set[str]) -> bool:
    """Most such blocks only start the tests that pytest has run already."""
    block = ast.Module(_main_block(syntax), [])
    tests = {node.name for node in syntax.body if isinstance(node, ast.ClassDef) and any(map(_is_test, node.body))}
    tests |= {member.name for member in ast.walk(syntax) if isinstance(member, ast.FunctionDef) and _is_test(member)}
    calls = [node for node in ast.walk(block) if isinstance(node, ast.Call) and (node.args or node.keywords)]
    gives_arguments = any(getattr(call.func, "id", getattr(call.func, "attr", "")) in tests & leading for call in calls)
    return gives_arguments or reach.leads_there(block, leading - tests)


def _main_block_changes_settings(syntax: ast.Module) -> bool:
    def stored(statements: list[ast.stmt]) -> set[str]:
        nodes = (node for statement in statements for node in ast.walk(statement))
        return {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}

    settings = stored([node for node in syntax.body if isinstance(node, ast.Assign | ast.AnnAssign)])
    return not settings.isdisjoint(stored(_main_block(syntax)))


def _suits_pytest(path: Path, syntax: ast.Module) -> bool:
    """pytest also runs unittest classes. A `test_x(arg)` that nothing could supply is a script's helper."""
    body = syntax.body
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
