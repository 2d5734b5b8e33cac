"""Finds an operator's test files, and selects those that a command runs."""

import os
import re
from dataclasses import dataclass, replace
from pathlib import Path

from ..core.errors import NotChecked, ReasonKind
from ..core.messages import Message, listed, say
from ..core.operator import GoldenTest, Operator
from ..core.trial import TestRun
from .default_tests import DefaultTestOptions, generate_test
from .python_files import python_files, syntax_of
from .reach import Reach
from .running import main_block, main_block_changes_settings, main_block_does_more, suits_pytest

CAPTURED_TEST = "test_captured_case.py"
MAIN_BLOCK = "__main__"  # ends the id of the test that runs a pytest file as a script
_TEST_FOLDERS = ("test", "tests", "测试")
# A call such as allclose, assertEqual or abs, but not the closing of a file.
_COMPARISON = re.compile(rb"(close|equal|Equal|\babs)\((?<!\.close\()")
_NEVER_TESTS = ("conftest.py", "__init__.py", "setup.py")


@dataclass(frozen=True)
class TestFile:
    """A file of tests, and how it is run."""

    path: str  # relative to the project
    is_script: bool
    is_own: bool  # in the operator's folder or named by the user; other files may serve other operators
    text: str | None = None  # of one that exists only in the scratch copy
    reaching: frozenset[str] | None = None  # its functions that may call the operator; None if any may
    has_main_block: bool = False  # pytest runs it, and as a script it does more with the operator
    main_changes_tests: bool = False  # that block sets what they read, so they must be run again
    is_direct: bool = True  # it names the operator, and not only something that is built on it
    fails_with_its_comparison: bool = False  # it is ours, and so is known to check the output
    is_essential: bool = True  # there is no verdict without it, even if it needs a package that is not installed
    conftests: tuple[str, ...] = ()  # the folders above it that have a conftest.py


@dataclass(frozen=True)
class Selection:
    """The tests that a command runs."""

    files: tuple[TestFile, ...]
    pattern: str = ""  # a test id must contain this
    needs_project: bool = True  # false if they run in an empty folder
    spare: tuple[TestFile, ...] = ()  # the operator's files that --test leaves out
    also: frozenset[str] = frozenset()  # tests that --test leaves out, and that run all the same
    operator: Operator | None = None  # as it must be built for a generated test
    has_reference: bool = False  # the first file defines the function `reference`

    def reference_in(self, copy: Path, given: str | None) -> str | None:
        """Returns the function of the operator's arguments that cases are held to, as FILE.py:FUNCTION."""
        if self.operator and self.operator.is_program:
            return None  # its one call takes files, and not what the user's function does
        if given or not self.has_reference:
            return given
        return f"{copy / self.files[0].path}:reference"

    def suites(self, run: TestRun) -> list[tuple[TestFile, ...]]:
        """Returns the files that may hold a test of this run, in groups that each need a process of their own.

        What one folder's conftest.py sets up or mocks is not meant for the tests of another.
        """
        files = list(self.files)
        for file in self.spare:
            if run.left_out or any(test.startswith(file.path) for test in self.also):
                files.append(file)
        if run.only:
            files = [file for file in files if any(test.startswith(file.path) for test in run.only)]
        settings = dict.fromkeys(file.conftests for file in files)
        return [tuple(file for file in files if file.conftests == setting) for setting in settings]

    def asks_for(self, test: str) -> bool:
        """Tells whether the user has asked for the test of this id."""
        is_named = self.pattern in test and test.startswith(tuple(file.path for file in self.files))
        return is_named or test.startswith(CAPTURED_TEST)


def select_tests(operator: Operator, wanted: str | None, request: DefaultTestOptions) -> Selection:
    """Selects the tests that --test names: a file, `file::test`, or any part of a test's id. By default, all."""
    found = test_files(operator)
    name, _, test = (wanted or "").partition("::")
    if not name.endswith(".py"):
        return _select_usual(operator, found, request, pattern=wanted or "")

    named = _describe(operator, Reach(operator), _find_named_file(operator, name, found), is_own=True)
    try:
        usual = _select_usual(operator, found, request, pattern="").files
    except NotChecked:
        usual = ()
    spare = tuple(file for file in usual if file.path != named.path)
    return Selection((named,), pattern=f"::{test}" if test else "", spare=spare)


def _select_usual(
    operator: Operator, found: tuple[TestFile, ...], request: DefaultTestOptions, pattern: str
) -> Selection:
    """Selects the user's files, with a generated test if none of them names the operator or if one is asked for."""
    # A test that only imports ModelNew need not compare it with Model.
    is_tested = any(file.is_direct for file in found) or (found and isinstance(operator.default_test, GoldenTest))
    if request.describes_a_test or not is_tested:
        generated = generate_test(operator, request)
        if generated:
            is_ours = not generated.has_own_verdict
            file = TestFile(generated.name, False, is_own=True, text=generated.text, fails_with_its_comparison=is_ours)
            others = () if request.describes_a_test or generated.operator != operator else found
            return Selection(
                (file, *others),
                pattern,
                needs_project=generated.needs_project or bool(others),
                operator=generated.operator,
                has_reference=generated.defines_reference,
            )
    if not found:
        raise NotChecked(_explain_no_test(operator), ReasonKind.NO_TEST)
    return Selection(found, pattern)


def _explain_no_test(operator: Operator) -> Message:
    if operator.has_op_def and not operator.registrations:
        return say(
            "No binding for {name}, so no test can call it. Add a torch extension that has EXEC_NPU_CMD. Or call its "
            "OpDef, with --reference FILE.py:FUNCTION and one --input, such as 'float16[8,1024]', for each input.",
            name=operator.name,
        )
    if not operator.torch_names:
        return say(
            "No test for {name}: {folder} has none, and no `m.def` or `m.impl` was found by which another could "
            "call it. Write one that compares the output with a reference, or name one with --test.",
            name=operator.name,
            folder=operator.path_of("test/"),
        )
    return say(
        "No test for {name}: {folder} has none, and no file under tests/ calls {calls}. "
        "Write one that compares the output with a reference, or name one with --test.",
        name=operator.name,
        folder=operator.path_of("test/"),
        calls=listed(f"`{name}`" for name in operator.torch_names),
    )


def _find_named_file(operator: Operator, name: str, found: tuple[TestFile, ...]) -> Path:
    """Looks from the current folder, from the project's root, and then among the ends of the usual files' paths."""
    places = [Path(name).resolve(), operator.project / name]
    places += [operator.project / file.path for file in found if file.path.endswith("/" + name)]
    path = next((place for place in places if place.is_file()), None)
    if path is None or operator.project not in path.parents:
        raise NotChecked(say("--test {name}: no such file in the project {root}.", name=name, root=operator.project))
    return path


def is_preferred(test: str) -> bool:
    """Tells whether the user has put this case forward: in the debug script, or as captured on a device."""
    return re.search(rf"\btest/debug_\w+_precision\.py|^{CAPTURED_TEST}", test) is not None


def script_path(operator: Operator) -> str:
    """Returns the path of the debug script, which `analyze --write-script` makes."""
    return operator.path_of(f"test/debug_{operator.name}_precision.py")


def test_files(operator: Operator) -> tuple[TestFile, ...]:
    """Returns the test files in the operator's own folder, and then the project's others that may call it."""
    if operator.has_op_def and not operator.registrations and not _may_call_op_def(operator):
        return ()  # which spares a large library the reading of all its Python
    reach = Reach(operator)
    own = _own_files(operator, reach)
    shared = [path for path in _shared_files(operator.project) if path not in own and reach.reaches(path)]
    files = [_describe(operator, reach, path, is_own=path in own) for path in (*own, *shared)]
    # Beside a file that is named after the operator, the other shared ones test what is built on it.
    # In an operator that spans its project, every file is a shared one.
    private = [file for file in files if file.is_own and operator.project / operator.folder != operator.project]
    namesakes = [file for file in files if file not in private and _is_named_after(operator, file)]
    namesakes = [file for file in namesakes if file.is_direct] or namesakes
    essential = [*private, *(namesakes or (file for file in files if file.is_direct or file.is_own))]
    return tuple(replace(file, is_essential=file in essential) for file in files)


def _is_named_after(operator: Operator, file: TestFile) -> bool:
    return any(name in Path(file.path).stem for name in (operator.name, *operator.torch_names))


def _may_call_op_def(operator: Operator) -> bool:
    """Tells whether any test might call an operator with no binding, as `torch.ops.ascend.<name>`."""
    paths = [*(operator.project / operator.folder).rglob("*.py"), *_shared_files(operator.project)]
    return any(b"ops.ascend" in path.read_bytes() for path in paths if path.is_file())


def _own_files(operator: Operator, reach: Reach) -> list[Path]:
    """Returns the tests in the operator's folder and its test folders. Those may hold tests of other operators too."""
    folder, debug_script = operator.project / operator.folder, operator.project / script_path(operator)
    paths = sorted([*folder.glob("*.py"), *(path for name in _TEST_FOLDERS for path in folder.glob(f"{name}/**/*.py"))])
    paths = [path for path in paths if path.name not in _NEVER_TESTS and path != debug_script]

    named = [path for path in paths if "test" in path.stem.lower()]
    chosen = [path for path in named if reach.reaches(path)]
    if operator.trusts_test_names:
        if not chosen:
            chosen = named
        elif Path(operator.folder).name == operator.name:  # the folder is this operator's alone
            chosen = [path for path in named if path in chosen or _is_named_as_test(path)]

    # A script in a test folder need not have `test` in its name. Beside real tests, it must be seen to check something.
    scripts = [path for path in paths if path.parent.name in _TEST_FOLDERS and path not in named]
    scripts = [path for path in scripts if reach.reaches(path)]
    if chosen:
        scripts = [path for path in scripts if _is_a_check(path)]
    if debug_script.is_file():
        scripts.append(debug_script)
    return [*chosen, *scripts]


def _is_a_check(path: Path) -> bool:
    """Tells a script that compares from a helper or a benchmark."""
    return bool(_COMPARISON.search(path.read_bytes()) and main_block(syntax_of(path)))


def _is_named_as_test(path: Path) -> bool:
    return path.stem.startswith("test") or path.stem.endswith("test")


def _shared_files(project: Path) -> list[Path]:
    """Returns the test files at the project's top, in its test folder, and in those of its Python packages."""

    def is_shared(path: Path) -> bool:
        folders = path.relative_to(project).parent.parts
        if not folders or folders[0] in _TEST_FOLDERS:
            return True
        if not any(folder in _TEST_FOLDERS for folder in folders):
            return False
        return folders[0] == "python" or (project / folders[0] / "__init__.py").exists()

    named = (path for path in python_files(project) if "test" in path.stem.lower() and path.name not in _NEVER_TESTS)
    return sorted(filter(is_shared, named))


def _describe(operator: Operator, reach: Reach, path: Path, is_own: bool) -> TestFile:
    name, syntax = os.path.relpath(path, operator.project), syntax_of(path)
    is_direct = reach.is_direct(path)
    if not suits_pytest(path, syntax):
        return TestFile(name, is_script=True, is_own=is_own, is_direct=is_direct)
    leading = reach.leading_names(path, syntax)
    changes_tests = main_block_changes_settings(syntax)
    return TestFile(
        name,
        is_script=False,
        is_own=is_own,
        reaching=frozenset(leading) if reach.reaches(path) else None,
        has_main_block=changes_tests or main_block_does_more(syntax, reach, leading),
        main_changes_tests=changes_tests,
        is_direct=is_direct,
        conftests=tuple(
            str(folder) for folder in Path(name).parents if (operator.project / folder / "conftest.py").is_file()
        ),
    )
