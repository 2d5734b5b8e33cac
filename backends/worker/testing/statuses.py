"""Decides what the end of a test says about the operator."""

import re
from dataclasses import dataclass
from typing import Literal, NamedTuple

from ....core.errors import ReasonKind
from ....core.kinds.ordering import UNTRIED
from ....core.kinds.run import NOT_EMULATED, STALLED, TOO_SLOW
from ....core.messages import NOTHING, Message, listed, say, verbatim
from ....core.trace import Hazard
from ....core.trial import TestResult
from ...runner.memory import is_shortage, shortage_remedy
from ..errors import is_marked_as_gap
from ..numerics.repeatability import UnsteadyReference
from ..recording.record import Recording
from ..size_limit import TooLarge

# Mistakes in the test itself, which say nothing about the operator.
_TEST_MISTAKES = (ImportError, NameError, AttributeError, TypeError, SyntaxError, OSError, UnsteadyReference)
_SCHEMA_ERRORS = ("Declaration: ", "function_schema.cpp")  # torch refused the arguments of the call
# A binding reaches another operator through its aclnn function, or through that one's binding.
_MISSED_OPERATOR = re.compile(
    r"not built for the emulator: (?:aclnn(?P<op_def>\w+)\b(?! with)|(?!l0op)(?:\w+::)*(?P<function>\w+)$)",
    re.MULTILINE,
)
_LONGEST_SUMMARY = 400
# "FAIL", "FAILED" or "FAILURE", but not beside a count of 0.
_FAIL = re.compile(r"(?<!\b0 )\bFAIL(ED|URE)?\b(?!\W{0,3}0\b)")

Status = Literal["passed", "failed", "skipped", "broken", "unsupported"]


@dataclass
class EndOfTest:
    """How a test ended, by its own lights."""

    error: BaseException | None = None
    skipped: Message | None = None  # the user's reason
    expects_failure: bool = False
    returned_false: bool = False
    ends_the_run: bool = False  # with `pytest.exit`


class Classification(NamedTuple):
    """The fields of a `TestResult` that say how the test went, and that always change together."""

    status: Status
    message: Message = NOTHING
    error_text: str = ""
    reason_kind: ReasonKind | None = None  # where the status alone does not tell it

    def apply_to(self, result: TestResult) -> None:
        result.status = self.status
        result.message = self.message
        result.error_text = self.error_text
        result.reason_kind = self.reason_kind


def classify(result: TestResult, recording: Recording, ending: EndOfTest) -> None:
    """Sets the result's status and message, and what it lacked."""
    _classified(result, recording, ending).apply_to(result)
    if result.status == "unsupported":
        caught = ending.error and ending.error.__context__
        missed = _MISSED_OPERATOR.search(f"{recording.gap}\n{caught}\n{ending.error}")
        names = (_needed_operator(recording, ending), missed and (missed["op_def"] or missed["function"]))
        result.needed_operators = tuple(dict.fromkeys(name for name in names if name))
    if result.status == "broken" and isinstance(ending.error, ModuleNotFoundError) and ending.error.name:
        result.absent_module = ending.error.name
        result.reason_kind = ReasonKind.ENVIRONMENT


def _classified(result: TestResult, recording: Recording, ending: EndOfTest) -> Classification:
    """Tries the possible causes in order. A lack of ours goes first: the test may have turned it into anything."""
    error = ending.error
    if lack := _our_lack(result.hazards, recording, error):
        return lack
    if recording.fault:
        return Classification("failed", say("the kernel did not finish"))
    if other := _needed_operator(recording, ending):
        status = "unsupported" if result.is_of_operator else "skipped"
        return Classification(status, say("it needs another operator, {name}", name=other))
    if error is not None and _is_gap(error):
        return _quoting("unsupported", error)
    if ending.skipped is not None:
        return Classification("skipped", ending.skipped)
    if ending.ends_the_run:
        return Classification("broken", say("it ends the run with pytest.exit"))
    if error is not None:
        status = _status_after(error, recording, ending)
        if status == "failed" and recording.companions and not recording.has_failed_comparison:
            doubt = say(
                "it fails, and was not seen to do so on this operator's output. It also calls {others}: {error}",
                others=listed(sorted(recording.companions)),
                error=_quoting(status, error).message,
            )
            return Classification("broken", doubt)
        return _quoting(status, error)
    if ending.returned_false and recording.calls:
        return Classification("failed", say("it returns False"))
    if open_question := _open_question(result.hazards):
        if not result.needed_seconds:
            return Classification("unsupported", open_question)
        message = say("it passes in program order, and still needs {what}", what=open_question)
        return Classification("unsupported", message, reason_kind=ReasonKind.TOO_LARGE)
    return Classification("passed")


def _our_lack(hazards: list[Hazard], recording: Recording, error: BaseException | None) -> Classification | None:
    """Returns the result of a test for which we lacked the memory, the time or a feature."""
    for hazard in hazards:
        if hazard.kind is TOO_SLOW:
            message = say(
                "one launch would take {seconds:.0f} s or more. Raise --timeout, or use smaller inputs",
                seconds=hazard.facts["milliseconds"] / 1000,
            )
            return Classification("unsupported", message, reason_kind=ReasonKind.TOO_LARGE)
        if hazard.kind is STALLED:
            message = say(
                "after {seconds:g} s on one core the kernel had got no further than {place}, in a long loop or an "
                "endless one. Raise --timeout",
                seconds=hazard.facts["milliseconds"] / 1000,
                place=hazard.site.location or say("the same place"),
            )
            return Classification("unsupported", message, reason_kind=ReasonKind.TOO_LARGE)
    if isinstance(error, TooLarge):
        return Classification("unsupported", error.message, reason_kind=ReasonKind.TOO_LARGE)
    if is_shortage(error):
        message = say("it needs more memory; {remedy}", remedy=shortage_remedy())
        return Classification("unsupported", message, reason_kind=ReasonKind.TOO_LARGE)
    if recording.gap:
        return Classification("unsupported", verbatim(recording.gap), recording.gap)
    for hazard in hazards:
        if hazard.kind is NOT_EMULATED:
            return Classification("unsupported", say("not emulated: {what}", what=hazard.facts["what"]))
    return None


def _open_question(hazards: list[Hazard]) -> Message | None:
    """Says what keeps a test that has not failed from counting as a pass."""
    for hazard in hazards:
        if hazard.kind is UNTRIED:
            return say("a trial of a possible race; {why}", why=hazard.facts["why"])
    return next((hazard.kind.undecided for hazard in hazards if hazard.kind.undecided), None)


def _needed_operator(recording: Recording, ending: EndOfTest) -> str | None:
    """Returns the other operator for want of which the test checked nothing. A test may also fall back on ours."""
    error = ending.error
    checked_nothing = not recording.account.entries and not isinstance(error, AssertionError)
    gave_up = checked_nothing and (ending.skipped is not None or not recording.calls)
    for name, raised in recording.other_operators:
        ended_the_test = error is not None and raised in (error, error.__cause__)
        if ended_the_test or gave_up:
            return name
    return None


def _is_gap(error: BaseException) -> bool:
    """Tells whether the error comes of a lack of ours. So may a skip, which the user then did not choose."""
    if not isinstance(error, Exception) and isinstance(error.__context__, Exception):
        error = error.__context__
    lacks_builtin = isinstance(error, AttributeError) and "_OpNamespace" in str(error)
    return lacks_builtin or is_marked_as_gap(error) or isinstance(error, NotImplementedError)


def _status_after(error: BaseException, recording: Recording, ending: EndOfTest) -> Status:
    """Decides whether an error is the operator's fault, or the test's own."""
    if not recording.launch_count:
        if ending.expects_failure:
            return "skipped"  # the user knows that the host refuses this call
        if any(words in str(error) for words in _SCHEMA_ERRORS):
            return "broken"
    if not recording.calls or isinstance(error, _TEST_MISTAKES):
        return "broken"
    return "failed"


def _quoting(status: Status, error: BaseException) -> Classification:
    """Returns that status, with the error in one line as its reason."""
    if isinstance(error, UnsteadyReference):
        return Classification(status, error.message)
    # pytest's expansion of an assertion prints whole tensors.
    lines = [line for line in str(error).strip().splitlines() if not line.startswith((" +", "assert "))]
    words = " ".join(" ".join(lines).split())[:_LONGEST_SUMMARY]
    text = f"{type(error).__name__}: {words}" if words else type(error).__name__
    return Classification(status, verbatim(text), text)


def announced_failure(printed: str) -> str | None:
    """Returns the line in which a test says that it failed, unless it also says that this was expected."""
    for line in printed.splitlines():
        if _FAIL.search(line) and "expect" not in line.lower():
            return line.strip()
    return None
