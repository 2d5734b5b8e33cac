"""Withholds a verdict that hangs on a choice which the emulator may make otherwise than a device.

There are two: the order in which Mmad adds up, which is not published, and how the Matmul tiler divides where ours is
not known to agree with the vendor's.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from ...core.case import Case
from ...core.errors import ReasonKind
from ...core.messages import Message, say
from ...core.trial import Conditions, Outcome, TestResult, TestRun, Trial

RunTests = Callable[[Sequence[TestRun]], list[list[TestResult]]]
Replay = Callable[[Case, Sequence[Trial]], list[Outcome]]

_SUMMATIONS = (Conditions(summation="exactly"), Conditions(summation="in-long-runs"))
_TILINGS = (Conditions(tiling="other-split"), Conditions(tiling="other-blocks"))
# The reference has an order of its own, so its distance from ours may be this many times that between two of ours.
_SPREADS = 4

_BY_SUMMATION = say(
    "the device's order of adding up in Mmad, which is not published. The test fails by no more than that order "
    "decides, so its tolerance is too tight to judge the kernel by"
)
_BY_TILING = say(
    "the vendor's own Matmul tiling for this shape. The test passes with one legal tiling and fails with another, so "
    "the kernel assumes something of the split, such as that no core has a tail"
)


def without_open_verdicts(
    run: TestRun, results: list[TestResult], run_tests: RunTests, replay: Replay
) -> list[TestResult]:
    """Returns the results, with no verdict for each test that another legal choice would decide otherwise."""
    if run != TestRun(run.only, seed=run.seed, left_out=run.left_out):
        return results
    judged = [result for result in results if result.status in ("passed", "failed") and not result.partial_check]
    tiled = [result for result in judged if any(launch.has_uncertain_tiling for launch in result.launches)]
    doubts: dict[str, Message] = dict.fromkeys(_decided_otherwise(run, tiled, _TILINGS, run_tests), _BY_TILING)

    on_cube = [result for result in judged if any(launch.cubes for launch in result.launches)]
    inexact = [result for result in on_cube if result.is_failure and not result.has_error]
    without_case = [result for result in inexact if not (result.case and result.case.self_contained)]
    doubts |= dict.fromkeys(_decided_otherwise(run, without_case, _SUMMATIONS, run_tests), _BY_SUMMATION)
    for result in inexact:
        if result.case and result not in without_case and _is_within_orders(result.case, replay):
            doubts[result.test] = _BY_SUMMATION
    return [_undecided(result, doubts[result.test]) if result.test in doubts else result for result in results]


def _decided_otherwise(
    run: TestRun, results: list[TestResult], choices: Sequence[Conditions], run_tests: RunTests
) -> list[str]:
    """Returns the tests that fail under one of these choices though they had passed, or the reverse."""
    if not results:
        return []
    failed = {result.test: result.is_failure for result in results}
    reruns = run_tests([replace(run, only=tuple(failed), conditions=conditions) for conditions in choices])
    again = (result for rerun in reruns for result in rerun if result.status in ("passed", "failed"))
    return [result.test for result in again if result.is_failure != failed.get(result.test, result.is_failure)]


def _is_within_orders(case: Case, replay: Replay) -> bool:
    """Tells whether each wrong element is right in some other order or, in float32, about as near as they all are."""
    own, *others = replay(case, [Trial(conditions, detail=True) for conditions in (Conditions(), *_SUMMATIONS)])
    if own.status == "fail" and any(other.passed for other in others):
        return True
    pair = own.compared(case.tolerance)
    outputs = [other.actual for other in others if other.actual is not None]
    if pair is None or len(outputs) < len(others) or own.others:
        return False
    is_wrong = pair.tolerance.mismatches(pair.actual, pair.expected)
    is_left = np.logical_and.reduce([is_wrong, *(pair.tolerance.mismatches(one, pair.expected) for one in outputs)])
    if pair.dtype == "float32":
        with np.errstate(invalid="ignore"):
            spread = max(float(np.abs(one - pair.actual).max(initial=0)) for one in outputs)
            is_left &= ~(np.abs(pair.actual - pair.expected) <= _SPREADS * spread)
    return bool(is_wrong.any() and not is_left.any())


def _undecided(result: TestResult, lacking: Message) -> TestResult:
    launches = [replace(launch, hazards=[]) for launch in result.launches]
    return replace(
        result,
        status="unsupported",
        message=lacking,
        error_text="",
        reason_kind=ReasonKind.EMULATOR_GAP,
        launches=launches,
    )
