"""Stresses a scene. Its tensors depend on each other, so it is its cases' parameters that are varied."""

import math
import time
from collections.abc import Collection, Mapping
from enum import Enum, auto

from ...core.finding import Finding, Location, Severity
from ...core.kinds.kind import Kind
from ...core.kinds.ordering import HANG
from ...core.kinds.stress import DEGENERATE_TEST, SIZE
from ...core.messages import Message, listed, say, say_count, sentences
from ...core.operator import SceneTest
from ...core.trial import Backend, Conditions, Schedule, TestResult, TestRun
from ..report.stress import CheckRun, Failure, Stress
from .checks import CHECKS
from .narrowing import Boundary
from .run import OutOfTime

_GROWTH = 4  # which takes a loop past the slots of a double buffer
# Races are left to the run of the cases as they are, which would otherwise be repeated under many schedules here.
_IN_PROGRAM_ORDER = Conditions(Schedule())


class _Ending(Enum):
    PASSES = auto()
    FAILS = auto()
    HANGS = auto()
    INVALID = auto()  # the reference or the orchestration does not take these parameters


def _ending_of(result: TestResult) -> _Ending:
    if not result.launch_count or result.status not in ("passed", "failed"):
        return _Ending.INVALID
    if any(hazard.kind.finding is HANG and hazard.is_error for hazard in result.hazards):
        return _Ending.HANGS
    return _Ending.FAILS if result.is_failure else _Ending.PASSES


class SceneStress:
    """The checks that a scene allows, made on its smallest case whether or not that passes."""

    def __init__(self, backend: Backend, scene: SceneTest, results: list[TestResult], stress: Stress) -> None:
        self._backend, self._scene, self._stress = backend, scene, stress
        self._results = [result for result in results if result.launch_count]
        self._base = min(self._results, key=lambda result: sum(math.prod(one.shape) for one in result.inputs[0]))
        self._own = self._base.scene.parameters
        self._end = time.monotonic() + stress.budget
        self._tried: dict[tuple[tuple[str, int], ...], TestResult] = {}
        self.calls = 0
        self.first_failure: Mapping[str, int] = {}  # the parameters that it changes

    def run_checks(self, chosen: Collection[str]) -> None:
        """Runs the chosen checks, or all if none is chosen."""
        checks = {"tests": self._look_for_constants, "shapes": self._vary_parameters}
        runs = {name: CheckRun(name, "not-checked", say("a scene makes its own inputs")) for name in CHECKS}
        for name in (name for name in checks if name in chosen or not chosen):
            earlier_calls = self.calls
            try:
                runs[name] = CheckRun(name, "clear", checks[name]())
            except OutOfTime:
                runs[name] = CheckRun(name, "clear", say("cut short; raise --budget"), is_complete=False)
            runs[name].calls = self.calls - earlier_calls
            if any(failure.check == name for failure in self._stress.failures):
                runs[name].state = "found"
            elif not runs[name].calls:
                runs[name].state = "not-checked"
        self._stress.checks += [run for name, run in runs.items() if name in chosen or not chosen]

    def _report(self, check: str, kind: Kind, severity: Severity, place: Location, message: Message) -> None:
        self._stress.failures.append(Failure(check, Finding(kind, severity, place, message), has_line=True))

    def _look_for_constants(self) -> Message:
        self.calls += len(self._results)
        constants = [
            say("{name} is all {value:g}", name=name, value=value)
            for name, value in self._base.scene.constant_inputs.items()
            if all(name in result.scene.constant_inputs for result in self._results)
        ]
        if constants:
            message = say(
                "In every case, {constants}. That hides a wrong index, order or layout in the steps that use those "
                "values, and a zero hides whatever it is multiplied by.",
                constants=listed(constants, " and "),
            )
            self._report("tests", DEGENERATE_TEST, "warning", Location(self._scene.file, 1), message)
        return say("constant inputs")

    def _result_with(self, changes: Mapping[str, int]) -> TestResult:
        key = tuple(sorted(item for item in changes.items() if item not in self._own.items()))
        if key not in self._tried:
            if time.monotonic() > self._end:
                raise OutOfTime
            run = TestRun((self._base.test,), _IN_PROGRAM_ORDER, parameters=key)
            ((self._tried[key],),) = self._backend.test(self._backend.sources, [run])
            self.calls += 1
        return self._tried[key]

    def _ending_with(self, changes: Mapping[str, int]) -> _Ending:
        return _ending_of(self._result_with(changes))

    def _vary_parameters(self) -> Message:
        if not self._own:
            return say("the cases have no whole-number parameters")
        usual = self._ending_with({})
        # The largest are the likeliest to count the rounds of a loop.
        for name, value in sorted(self._own.items(), key=lambda item: -item[1]):
            if usual is not _Ending.PASSES:
                self._find_onset(name, 1, value, {})
            limits = {other: _GROWTH * size for other, size in self._own.items() if size > value}
            for room in ({}, limits):
                ending = self._ending_with({**room, name: _GROWTH * value})
                if ending not in (usual, _Ending.PASSES, _Ending.INVALID):
                    self._find_onset(name, value, _GROWTH * value, room)
                if ending is not _Ending.INVALID:
                    break
        return say("the cases' parameters")

    def _find_onset(self, name: str, low: int, high: int, room: Mapping[str, int]) -> None:
        """Reports from which value on a parameter brings the ending that it has at `high`, if that is past `low`."""
        ending = self._ending_with({**room, name: high})
        kind = HANG if ending is _Ending.HANGS else SIZE
        if any(failure.kind is kind for failure in self._stress.failures):
            return
        if self._ending_with({**room, name: low}) in (ending, _Ending.INVALID):
            return
        boundary = Boundary(low, high)
        boundary.bisect(1, lambda value: self._ending_with({**room, name: value}) is ending)
        changes = {**room, name: boundary.failing}
        values = {"name": name, "onset": boundary.failing, "before": boundary.passing}
        if ending is _Ending.HANGS:
            message = say("It hangs from {name}={onset} on, and not at {before}.", **values)
        else:
            message = say("It fails from {name}={onset} on, and not at {before}.", **values)
        findings = self._backend.explain(self._backend.sources, self._result_with(changes).launches)
        place = next((finding.location for finding in findings if finding.severity == "error"), None)
        # A kernel need not be meant for parameters that no case has, but it must never hang.
        is_error = ending is _Ending.HANGS or boundary.failing <= self._own[name]
        self._report(
            "shapes", kind, "error" if is_error else "warning", place or Location(self._scene.file, 1), message
        )
        self.first_failure = self.first_failure or changes
        if in_blocks := self._in_blocks(name, boundary.passing, room):
            self._stress.failures[-1].amend(message=sentences(message, in_blocks))

    def _in_blocks(self, name: str, last_good: int, room: Mapping[str, int]) -> Message | None:
        """Counts the onset in units of another parameter, if halving that one halves the onset."""
        ending = self._ending_with({**room, name: last_good + 1})
        for unit, size in sorted({**self._own, **room}.items(), key=lambda item: -item[1]):
            if unit == name or size % 2 or last_good % size:
                continue
            halved = {**room, unit: size // 2}
            if self._ending_with({**halved, name: last_good // 2 + 1}) is not ending:
                continue
            if self._ending_with({**halved, name: last_good // 2}) not in (ending, _Ending.INVALID):
                return say_count(
                    "That is from {count} block of {unit}={size} on, as it is with half that size.",
                    "That is from {count} blocks of {unit}={size} on, as it is with half that size.",
                    last_good // size + 1,
                    unit=unit,
                    size=size,
                )
        return None
