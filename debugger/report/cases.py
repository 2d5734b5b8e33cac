"""The account of the tests: how each one ended, how far off its outputs were, and what the operator printed."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from ...core.case import TensorInfo
from ...core.messages import Message, say
from ...core.statistics import ComparedOutput
from ...core.trial import MOST_PRINTED, TestResult


@dataclass(frozen=True)
class CaseResult:
    """One test. Its fields are those of an entry of `cases`."""

    test: str
    outcome: str  # as `TestResult.status`, but "failed" wherever it counts against the operator
    reason: Message | None
    inputs: tuple[TensorInfo, ...]  # of the call that went wrong, or else of the largest
    outputs: list[ComparedOutput]


@dataclass(frozen=True)
class Printed:
    """What the operator's own printf and DumpTensor wrote in one test."""

    test: str
    text: str
    complete: bool


def case_result(result: TestResult, is_failing: bool) -> CaseResult:
    """Returns the entry for a test, which may count as failing although its own checks have passed."""
    reason = result.message or None
    if is_failing and result.status == "passed":
        reason = say("it passes, but the run shows an error") if result.has_error else say("its output holds NaN")
    wrong = [output.inputs for output in result.outputs if output.mismatches]
    inputs = wrong[0] if wrong else max(result.inputs, key=elements_in, default=())
    return CaseResult(result.test, "failed" if is_failing else result.status, reason, inputs, result.outputs)


def elements_in(inputs: Sequence[TensorInfo]) -> int:
    return sum(math.prod(tensor.shape) for tensor in inputs)


def first_printed(results: Sequence[TestResult]) -> Printed | None:
    """Returns the output of the first of these tests in which the operator has printed anything."""
    for result in results:
        if result.printed:
            return Printed(result.test, result.printed, complete=len(result.printed) < MOST_PRINTED)
    return None
