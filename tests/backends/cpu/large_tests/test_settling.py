"""What counts as a verdict on a large test, given what each kind of run of it shows."""

from dataclasses import replace
from pathlib import Path

import pytest
from ascend_precision.backends.cpu.large_tests.runs import LargeTests
from ascend_precision.backends.cpu.large_tests.settling import Limits
from ascend_precision.core import trial
from ascend_precision.core.case import Case, TensorInfo
from ascend_precision.core.errors import ReasonKind
from ascend_precision.core.kinds.memory import GM_READ_OVERRUN, UB_FAULT
from ascend_precision.core.kinds.ordering import SHARED_LINE
from ascend_precision.core.kinds.run import TOO_SLOW
from ascend_precision.core.messages import say
from ascend_precision.core.pipes import Pipe
from ascend_precision.core.progress import Progress
from ascend_precision.core.trace import Instruction, Site
from support.scripted_backend import KERNEL, hazard_of, launch_of, operator_of

TEST, SHAPE, STORE = "test_op.py::test_large", (4096, 4096), 7
STORING = [Instruction(Site(STORE, ()), "SetValue", Pipe.S, "float32", 1, False, ())]


def result_of(status, *hazards, stores_again=False, **fields):
    launch = launch_of(*hazards, instructions=STORING, stores_again=stores_again)
    return trial.TestResult(TEST, status, launch_count=1, launches=[launch], compared=True, **fields)


def start(seconds=1000, wrong=0, for_good=0):
    return result_of(
        "unsupported",
        hazard_of(TOO_SLOW, fatal=True, milliseconds=1000 * seconds),
        message=say("it is slow"),
        reason_kind=ReasonKind.TOO_LARGE,
        made_shapes=(SHAPE,),
        inputs=[(TensorInfo(SHAPE, "float32"),)],
        partial_check=trial.PartialCheck(100, wrong, for_good, frozenset({STORE})),
    )


def failing(*hazards, numbers=(), **fields):
    case = Case(TEST, (), Path(), None, True, None, numbers=numbers)
    return result_of("failed", *hazards, case=case, failed_sites=frozenset({()}), **fields)


PASSING = result_of("passed")
REFUSED = trial.TestResult(TEST, "failed", say("the host takes only 4096 rows"))
TOO_LARGE = trial.TestResult(
    TEST, "unsupported", say("it is large"), reason_kind=ReasonKind.TOO_LARGE, made_shapes=(SHAPE,)
)


class Scripted:
    """Answers each run by its extent or, if it is resized, with `resized`."""

    def __init__(self, first, resized, **by_extent):
        self.answers, self.resized, self.runs = {"start": first} | by_extent, resized, []
        self.large_tests = LargeTests(operator_of({KERNEL: ""}), Progress(), Limits(10, 2**28))

    def run_tests(self, sources, runs):
        self.runs += runs
        return [[self.answer(run)] for run in runs]

    def answer(self, run):
        if not run.resizings:
            return self.answers[run.conditions.extent.replace("-", "_")]
        return self.resized(run.resizings[0][1]) if callable(self.resized) else self.resized

    def result(self, code=b"", run=None):
        ((result,),) = self.large_tests.test(self.run_tests, {KERNEL: code}, [run or trial.TestRun()])
        return result


def test_a_launch_within_the_limit_is_run_to_its_end():
    assert Scripted(start(seconds=50), failing(), whole=PASSING).result() is PASSING


def test_a_success_at_a_smaller_size_says_what_fell_short():
    result = Scripted(start(), PASSING).result()
    assert "it is slow. At its own size, the 100 elements that were checked are right. It passes with [1, " in str(
        result.shortfall
    )


def test_a_wrong_store_of_a_core_that_has_ended_fails_without_the_rest():
    result = Scripted(start(seconds=50, wrong=9, for_good=1), REFUSED).result()
    assert (result.status, result.reason_kind) == ("failed", None)


@pytest.mark.parametrize(("stores_again", "status"), [(False, "failed"), (True, "unsupported")])
def test_any_other_wrong_store_fails_only_if_the_kernel_is_seen_to_store_once(stores_again, status):
    first = start(wrong=9)
    assert Scripted(first, result_of("passed", stores_again=stores_again), a_core=first).result().status == status


def test_where_that_is_not_seen_a_core_is_run_to_its_end():
    assert Scripted(start(wrong=9), REFUSED, a_core=start(wrong=90, for_good=50)).result().status == "failed"
    assert Scripted(start(wrong=9), REFUSED, a_core=start()).result().status == "unsupported"


def test_a_failure_at_a_smaller_size_that_divides_alike_is_a_failure():
    script = Scripted(TOO_LARGE, failing(), glimpse=TOO_LARGE)
    assert script.result(b"constexpr int TILE = 512;").case
    script.result(run=trial.TestRun(seed=1))
    assert dict(script.runs[-1].resizings)[TEST].divides_alike


@pytest.mark.parametrize(
    ("resized", "code"),
    [
        (failing(), b"mean = sum / 4096;"),
        (failing(), b"mean = sum * 0.000244f;"),
        (failing(numbers=(4096,)), b""),
        (replace(failing(), numbers=(4096 * 4096,)), b""),
        (failing(hazard_of(GM_READ_OVERRUN)), b""),
        (REFUSED, b""),
    ],
)
def test_an_operator_with_its_sizes_written_in_is_not_failed_for_being_shrunk(resized, code):
    result = Scripted(TOO_LARGE, resized, glimpse=TOO_LARGE).result(code)
    assert (result.status, result.is_failure) == ("unsupported", False)


def test_an_operator_that_takes_its_size_to_divide_evenly_is_not_failed_for_being_shrunk():
    script = Scripted(start(seconds=100_000), lambda resizing: PASSING if resizing.divides_alike else failing())
    assert not script.result().is_failure


@pytest.mark.parametrize(("races_at_own_size", "status"), [(True, "failed"), (False, "unsupported")])
def test_a_race_that_a_smaller_size_confirms_counts_only_if_the_real_call_has_it(races_at_own_size, status):
    race = hazard_of(SHARED_LINE)
    glimpse = replace(TOO_LARGE, launches=[launch_of(race)] if races_at_own_size else [])
    script = Scripted(TOO_LARGE, failing(replace(race, changed_elements=5)), glimpse=glimpse)
    assert script.result(b"constexpr int MOST = 4096;").status == status


def test_a_race_that_changes_nothing_does_not_make_a_failure_at_a_smaller_size_count():
    race = hazard_of(SHARED_LINE)
    script = Scripted(TOO_LARGE, failing(race), glimpse=replace(TOO_LARGE, launches=[launch_of(race)]))
    assert script.result(b"constexpr int MOST = 4096;").status == "unsupported"


def test_a_fault_at_the_real_size_alone_fails():
    fault = replace(result_of("unsupported", hazard_of(UB_FAULT, fatal=True)), reason_kind=ReasonKind.TOO_LARGE)
    result = Scripted(TOO_LARGE, PASSING, glimpse=fault).result()
    assert (result.status, [hazard.kind for hazard in result.hazards]) == ("failed", [UB_FAULT])


def test_tests_that_a_long_call_kept_from_running_are_not_lost():
    script = Scripted(start(seconds=50), PASSING)
    later = replace(failing(), test="test_op.py::test_later")
    answers = iter([[[start(seconds=50)]], [[PASSING, later]]])
    assert script.large_tests.test(lambda *_: next(answers), {}, [trial.TestRun()]) == [[PASSING, later]]


@pytest.mark.parametrize(("first", "extents"), [(failing(), ["start"]), (start(), ["start", "whole"])])
def test_a_launch_whose_output_is_overwritten_is_run_to_its_end_only_if_the_test_cannot_go_on_otherwise(first, extents):
    scripted = Scripted(first, PASSING, whole=failing())
    assert scripted.result(run=trial.TestRun(corrupt="garbage")).is_failure
    assert [run.conditions.extent for run in scripted.runs] == extents
