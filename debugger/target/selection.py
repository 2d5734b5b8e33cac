"""Chooses the tests that judge a target, and the reference that they get."""

import ast
import shlex
from dataclasses import replace
from pathlib import Path

from ...core.errors import NotChecked
from ...core.input_option import read_golden, read_input
from ...core.messages import Message, say, sentences
from ...core.operator import Operator
from ...projects.default_tests import DefaultTestOptions
from ...projects.discovery import CAPTURED_TEST, Selection, TestFile, select_tests, test_files
from .options import Target, given_tolerance, pairs

_REPLAYING_MODULE = f"{__name__.partition('.')[0]}.backends.worker.harnesses.captured"
_CAPTURED_TEST_TEXT = "from {module} import replay\n\n\ndef test_captured_case():\n    replay({path!r})\n"


def default_test_options(target: Target) -> DefaultTestOptions:
    """Returns what --reference, --input, --attr and the tolerance say about a test that we write ourselves."""
    given = given_tolerance(target.rtol, target.atol)
    function, models = None, None
    if target.reference and Path(target.reference).exists():
        models = Path(target.reference)
    elif target.reference is not None:
        function = _resolved_function(target.reference)
    return DefaultTestOptions(
        function,
        models,
        [read_input(text) for text in target.input],
        pairs("--attr", target.attr),
        (given.rtol, given.atol) if given else None,
        _program_arguments(target.args),
        [read_golden(text) for text in target.golden],
    )


def _program_arguments(text: str | None) -> tuple[str, ...] | None:
    try:
        return None if text is None else tuple(shlex.split(text))
    except ValueError as error:
        raise NotChecked(say("--args {text}: {error}. Quote them as a shell needs.", text=text, error=error)) from None


def choose_tests(target: Target, operator: Operator, defaults: DefaultTestOptions) -> Selection:
    """Returns the test files to run. A captured case gets a test of its own, which comes first."""
    if target.case is None:
        return select_tests(operator, target.test, defaults)
    text = _CAPTURED_TEST_TEXT.format(module=_REPLAYING_MODULE, path=str(target.case.resolve()))
    captured = TestFile(CAPTURED_TEST, False, True, text)
    if not target.test and not test_files(operator):
        return Selection((captured,))
    own = select_tests(operator, target.test, defaults)
    return replace(own, files=(captured, *own.files), has_reference=False)


def _resolved_function(reference: str) -> str:
    """Checks FILE.py:FUNCTION without running the file, and returns it with an absolute path."""
    file, _, function = reference.rpartition(":")
    if not file.endswith(".py") or not Path(file).is_file():
        raise _bad_reference(say("--reference {reference}: no such Python file.", reference=reference))
    try:
        tree = ast.parse(Path(file).read_bytes())
    except (SyntaxError, ValueError) as error:
        raise NotChecked(
            say("--reference {reference}: the file is not valid Python ({error}).", reference=reference, error=error)
        ) from None
    # It may be defined, imported or assigned.
    names = {getattr(node, "name", None) or getattr(node, "id", None) for node in ast.walk(tree)}
    if function not in names:
        raise _bad_reference(
            say("--reference {reference}: the file has no {function}.", reference=reference, function=function)
        )
    return f"{Path(file).resolve()}:{function}"


def _bad_reference(cause: Message) -> NotChecked:
    remedy = say(
        "Give FILE.py:FUNCTION, a function of the operator's arguments on the CPU, or a file with `class Model`."
    )
    return NotChecked(sentences(cause, remedy))
