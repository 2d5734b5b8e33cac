"""What the end of a test says about the operator."""

import pytest
from ascend_precision.backends.worker.recording.record import Recording
from ascend_precision.backends.worker.testing.statuses import EndOfTest, announced_failure, classify
from ascend_precision.core.errors import ReasonKind
from ascend_precision.core.kinds.ordering import UNTRIED
from ascend_precision.core.kinds.run import NOT_EMULATED, TRAP
from ascend_precision.core.messages import verbatim
from ascend_precision.core.trace import Hazard, Launch, Site
from ascend_precision.core.trial import TestResult as Result

SKIP = verbatim("later")


def classified(ending, has_called=True, has_launched=True, hazards=()):
    recording = Recording(calls=["a call"] if has_called else [])
    if has_called and has_launched:
        recording.add_launches([Launch("kernel", 1, hazards=list(hazards))])
    result = Result("test_it", "passed", launches=recording.launches)
    classify(result, recording, ending)
    return result


def hazard(kind, fatal=False, **facts):
    return Hazard(kind, Site(1, ()), other=None, core=0, tile=0, occurrences=1, facts=facts, fatal=fatal)


@pytest.mark.parametrize(
    ("ending", "before_the_call", "after_it"),
    [
        (EndOfTest(), "passed", "passed"),
        (EndOfTest(AssertionError()), "broken", "failed"),
        (EndOfTest(NameError()), "broken", "broken"),
        (EndOfTest(MemoryError()), "unsupported", "unsupported"),
        (EndOfTest(NotImplementedError()), "unsupported", "unsupported"),
        (EndOfTest(returned_false=True), "passed", "failed"),
        (EndOfTest(skipped=SKIP), "skipped", "skipped"),
        (EndOfTest(AssertionError(), expects_failure=True), "skipped", "failed"),
    ],
)
def test_only_what_follows_a_call_counts_against_the_operator(ending, before_the_call, after_it):
    assert (classified(ending, has_called=False).status, classified(ending).status) == (before_the_call, after_it)


def test_a_hosts_refusal_fails_the_test_and_keeps_its_words():
    result = classified(EndOfTest(RuntimeError("x must\n  be contiguous")), has_launched=False)
    assert (result.status, result.error_text) == ("failed", "RuntimeError: x must be contiguous")


def test_a_skip_hides_neither_a_fault_nor_a_lack_of_ours():
    ending = EndOfTest(skipped=SKIP)
    assert classified(ending, hazards=[hazard(TRAP, fatal=True)]).status == "failed"
    assert classified(ending, hazards=[hazard(NOT_EMULATED, fatal=True, what="Mmad")]).status == "unsupported"


def test_an_untried_race_prevents_a_pass_but_not_a_failure():
    hazards = [hazard(UNTRIED, why="no time", needed_seconds=0)]
    assert classified(EndOfTest(), hazards=hazards).status == "unsupported"
    assert classified(EndOfTest(AssertionError()), hazards=hazards).status == "failed"


@pytest.mark.parametrize(("seconds", "reason_kind"), [(0, None), (900, ReasonKind.TOO_LARGE)])
def test_a_race_that_is_untried_for_want_of_time_makes_the_call_too_large(seconds, reason_kind):
    hazards = [hazard(UNTRIED, why="no time", needed_seconds=seconds)]
    assert classified(EndOfTest(), hazards=hazards).reason_kind == reason_kind


@pytest.mark.parametrize(
    ("printed", "line"),
    [
        ("size 8: PASS\n  size 9: FAIL\n", "size 9: FAIL"),
        ("FAILED: 10", "FAILED: 10"),
        ("FAILED: 0\n3 PASSED, 0 FAILED", None),
        ("FAILED as expected", None),
    ],
)
def test_a_printed_failure_is_found(printed, line):
    assert announced_failure(printed) == line
