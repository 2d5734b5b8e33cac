"""Runs tests with their long launches cut short, and then settles each test that had one."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import replace

from ....core.errors import ReasonKind
from ....core.kinds.run import STALLED
from ....core.operator import Operator, Sources
from ....core.progress import Progress
from ....core.resizing import Resizing
from ....core.trial import TestResult, TestRun
from ....instrument.cpp.program import Program
from .settling import START, LargeTest, Limits

RunTests = Callable[[Sources, Sequence[TestRun]], list[list[TestResult]]]


class LargeTests:
    """Knows the size at which each of an operator's large tests was settled."""

    def __init__(self, operator: Operator, progress: Progress, limits: Limits) -> None:
        self._operator = operator
        self._progress = progress
        self._limits = limits
        self._resizings: dict[str, Resizing] = {}  # by test

    def test(self, run_tests: RunTests, sources: Sources, runs: Sequence[TestRun]) -> list[list[TestResult]]:
        """Returns the results of each run. An experiment has a large test at the size that it was settled at."""
        resizings = tuple(self._resizings.items())
        sized = [run if _is_plain(run) else replace(run, resizings=resizings) for run in runs]
        short = [replace(run, conditions=START) if _is_plain(run) or _needs_no_values(run) else run for run in sized]
        found = run_tests(sources, short)
        for number, run in enumerate(sized):
            if _is_plain(run):
                found[number] = self._settled(run_tests, sources, run, found[number])
            elif _needs_no_values(run) and any(map(_is_large, found[number])):
                (found[number],) = run_tests(sources, [run])
        return found

    def _settled(
        self, run_tests: RunTests, sources: Sources, run: TestRun, starts: list[TestResult]
    ) -> list[TestResult]:
        # A test that was cut short may have kept others from running, or have set them up. So all are run again.
        whole: list[TestResult] = []

        def run_whole(test: str) -> TestResult | None:
            if not whole:
                whole.extend(run_tests(sources, [run])[0])
            return _result_of(test, whole)

        def run_alone(test: str, changed: TestRun) -> TestResult | None:
            return _result_of(test, run_tests(sources, [replace(changed, only=(test,))])[0])

        settled = {}
        for start in filter(_is_large, starts):
            name = start.test
            runners = functools.partial(run_whole, name), functools.partial(run_alone, name)
            test = LargeTest(start, *runners, self._progress, self._limits)
            settled[name] = test.settle(Program(self._operator, sources), self._resizings.get(name))
            if test.resizing:
                self._resizings[name] = test.resizing
        return [settled.get(result.test, result) for result in whole or starts]


def _is_plain(run: TestRun) -> bool:
    return run == TestRun(run.only, left_out=run.left_out)


def _needs_no_values(run: TestRun) -> bool:
    """Tells whether all that the kernel computes is overwritten, so that a call's last launch need not end."""
    return run == TestRun(run.only, corrupt="garbage", resizings=run.resizings)


def _is_large(result: TestResult) -> bool:
    """A core that gets nowhere would only cost the same wait again."""
    return result.reason_kind is ReasonKind.TOO_LARGE and not any(hazard.kind is STALLED for hazard in result.hazards)


def _result_of(test: str, results: list[TestResult]) -> TestResult | None:
    return next((result for result in results if result.test == test), None)
