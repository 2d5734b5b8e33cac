"""Decides what the end of a test says about the operator."""

import re
from dataclasses import dataclass
from typing import Literal

from ....core.trace import UNDECIDED
from ....core.trial import TestResult
from ...runner.jobs import GAP_MARKERS
from ...runner.memory import is_shortage, shortage_remedy
from ..cost import TooLarge
from ..numerics.repeatability import UnsteadyReference
from ..recording.record import Recording

# Mistakes in the test itself, which say nothing about the operator.
_TEST_MISTAKES = (ImportError, NameError, AttributeError, TypeError, SyntaxError, OSError)
_SCHEMA_ERRORS = ("Declaration: ", "function_schema.cpp")  # torch refused the arguments of the call
_MESSAGE_LIMIT = 400
_FAIL = re.compile(r"(?<!\b0 )\bFAIL(ED|URE)?\b(?!\W{0,3}0\b)")


@dataclass
class EndOfTest:
    error: BaseException | None = None
    skipped: str | None = None  # the user's reason
    expects_failure: bool = False
    returned_false: bool = False
    ends_the_run: bool = False  # with `pytest.exit`


def classify(result: TestResult, recording: Recording, ending: EndOfTest) -> None:
    """Sets the result's status and message."""
    error = ending.error
    if lack := _our_lack(result, recording, error):
        result.status, result.message = "unsupported", lack
    elif recording.fault:
        result.status, result.message = "failed", "the kernel did not finish"
    elif other := _needed_operator(recording, ending):
        result.status = "unsupported" if result.is_of_operator else "skipped"
        result.message = f"it needs another operator, {other}"
    elif error is not None and _is_gap(error):
        result.status, result.message = "unsupported", summary(error)
    elif ending.skipped is not None:
        result.status, result.message = "skipped", ending.skipped
    elif ending.ends_the_run:
        result.status, result.message = "broken", "it ends the run with pytest.exit"
    elif error is not None:
        result.error_text = summary(error)
        result.status, result.message = _status_after(error, recording, ending), result.error_text
    elif ending.returned_false and recording.calls:
        result.status, result.message = "failed", "it returns False"
    elif untried := [hazard.facts["why"] for hazard in result.hazards if hazard.kind == "untried"]:
        result.status, result.message = "unsupported", f"a trial of a possible race; {untried[0]}"
    elif undecided := [UNDECIDED[hazard.kind] for hazard in result.hazards if hazard.kind in UNDECIDED]:
        result.status, result.message = "unsupported", undecided[0]


def _our_lack(result: TestResult, recording: Recording, error: BaseException | None) -> str:
    if isinstance(error, TooLarge):
        return str(error)
    if is_shortage(error):
        return f"memory; {shortage_remedy()}"
    for hazard in result.hazards:
        if hazard.kind == "too-slow":
            seconds = hazard.facts["milliseconds"] / 1000
            return f"time; one launch would take {seconds:.0f} s or more. Raise --timeout, or use smaller inputs"
    unsupported = (f"not emulated: {h.facts['what']}" for h in result.hazards if h.kind == "unsupported")
    return recording.gap or next(unsupported, "")


def _needed_operator(recording: Recording, ending: EndOfTest) -> str | None:
    """Returns the operator for want of which the test checked nothing. A test may also fall back on ours."""
    gave_up = not recording.account.entries and not isinstance(ending.error, AssertionError)
    for name, raised in recording.other_operators:
        if raised in (ending.error, ending.error and ending.error.__cause__):
            return name
        if gave_up and (ending.skipped is not None or not recording.calls):
            return name
    return None


def _is_gap(error: BaseException) -> bool:
    """Also true of a skip whose cause is a gap of ours: the user did not choose that."""
    if not isinstance(error, Exception) and isinstance(error.__context__, Exception):
        error = error.__context__
    lacks_builtin = isinstance(error, AttributeError) and "_OpNamespace" in str(error)
    is_marked = any(marker in str(error) for marker in GAP_MARKERS)
    return lacks_builtin or is_marked or isinstance(error, NotImplementedError)


def _status_after(
    error: BaseException, recording: Recording, ending: EndOfTest
) -> Literal["skipped", "broken", "failed"]:
    if ending.expects_failure and not recording.launch_count:
        return "skipped"  # the user knows that the host refuses this call
    breaks_schema = not recording.launch_count and any(word in str(error) for word in _SCHEMA_ERRORS)
    is_broken = not recording.calls or breaks_schema or isinstance(error, (*_TEST_MISTAKES, UnsteadyReference))
    return "broken" if is_broken else "failed"


def announced_failure(printed: str) -> str | None:
    """Returns the line in which a test says that it failed."""
    lines = (line.strip() for line in printed.splitlines() if _FAIL.search(line) and "expect" not in line.lower())
    return next(lines, None)


def summary(error: BaseException) -> str:
    """Without pytest's expansion of an assertion, which prints whole tensors."""
    lines = [line for line in str(error).strip().splitlines() if not line.startswith((" +", "assert "))]
    text = " ".join(" ".join(lines).split())[:_MESSAGE_LIMIT]
    if isinstance(error, UnsteadyReference):
        return text
    return f"{type(error).__name__}: {text}" if text else type(error).__name__
