"""Runs a test at smaller sizes, and tells what such a run says about the real one."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from ....core.case import Shape
from ....core.errors import ReasonKind
from ....core.kinds.kind import Kind
from ....core.kinds.memory import GM_BOUNDS
from ....core.resizing import Resizing, resizings
from ....core.trial import TestResult


@dataclass(frozen=True)
class Cost:
    """What a smaller run is aimed to cost."""

    seconds: float
    elements: int  # of its largest tensor
    must_divide_alike: bool = False


# Repeating a run with the scalar cache on, or with a trace, takes many times as long.
QUICK = Cost(seconds=0.5, elements=2**23)
# Sizes that divide as the real ones do are worth more.
ALIKE = Cost(seconds=8.0, elements=2**27, must_divide_alike=True)

_MOST_RUNS = 6  # in search of a size that the test takes, and at which it ends in time
_FURTHER = 16  # a size that is still too large shrinks by this much again


@dataclass(frozen=True)
class Resized:
    """A run of the test at a smaller size, in which the operator has passed or failed."""

    resizing: Resizing
    result: TestResult

    @property
    def fails(self) -> bool:
        return self.result.is_failure

    def overruns_unlike(self, own: TestResult) -> bool:
        """Tells whether it left its tensors where the real call did not, as a kernel with its sizes written in does."""
        return GM_BOUNDS in _kinds(self.result) - _kinds(own)

    def fails_like(self, own: TestResult) -> bool:
        """Tells whether it shows the failure that the start of the real call has shown."""
        if own.has_error:
            return not _kinds(own, errors_only=True).isdisjoint(_kinds(self.result, errors_only=True))
        return self.fails and not any(hazard.fatal for hazard in self.result.hazards)

    def confirms_a_race_of(self, own: TestResult) -> bool:
        """Tells whether a race that the start of the real call has, and could not try, changes an output here."""
        untried = {hazard.place for hazard in own.hazards if hazard.is_race}
        return any(hazard.is_error and hazard.place in untried for hazard in self.result.hazards)

    def stores_once(self, sites: frozenset[int]) -> bool:
        """Tells whether it ran to its end through these stores too, and stored no element twice."""
        launches = self.result.launches
        reached = {use.site.key for launch in launches for use in launch.instructions}
        is_whole = self.result.launch_count == 1 and not any(hazard.fatal for hazard in self.result.hazards)
        return is_whole and sites <= reached and not any(launch.stores_again for launch in launches)

    def is_sound(self, written: Iterable[float]) -> bool:
        """Tells whether the sizes reach the kernel and the reference only through the tensors' shapes.

        `written` are the numbers in the operator's sources.
        """
        case = self.result.case
        if case is None or (case.no_reference and not self.result.has_error):
            return False  # what numbers the reference holds is not known
        numbers = (*written, *self.result.numbers, *case.numbers)
        return self.resizing.divides_alike and not any(map(self.resizing.is_stale, numbers))


@dataclass
class SmallerSizes:
    """The search for a size at which one test gives a result."""

    shapes: tuple[Shape, ...]  # of the tensors that it makes
    most_elements: float  # of a call's inputs
    run: Callable[[Resizing], TestResult | None]
    _results: dict[Resizing, TestResult | None] = field(default_factory=dict)

    def find(self, cost: Cost, needed_seconds: float) -> Resized | None:
        """Returns the first run of about that cost that has a result. `needed_seconds` are those of the real size."""
        if not self.shapes:
            return None
        elements = [math.prod(shape) for shape in self.shapes]
        factor = max(needed_seconds / cost.seconds, max(elements) / cost.elements, sum(elements) / self.most_elements)
        waiting = self._candidates(factor, cost)
        for _ in range(_MOST_RUNS):
            if not waiting:
                break
            resizing = waiting.pop(0)
            if resized := self.at(resizing):
                return resized
            result = self._results[resizing]
            if result and result.reason_kind is ReasonKind.TOO_LARGE:
                further = max(_FURTHER, (result.needed_seconds or 0) / cost.seconds)
                waiting = [one for one in self._candidates(resizing.factor * further, cost) if one not in self._results]
        return None

    def at(self, resizing: Resizing) -> Resized | None:
        """Returns the run at this size, unless the test or the host refuses it, or it is still too large."""
        if resizing not in self._results:
            self._results[resizing] = self.run(resizing)
        result = self._results[resizing]
        if result is None or not result.launch_count or (result.case and result.case.output_mismatch):
            return None
        has_passed = result.is_clean_pass and result.compared
        has_failed = result.status == "failed" and (result.has_error or bool(result.failed_sites))
        is_hazardous = result.status == "passed" and result.has_error
        return Resized(resizing, result) if has_passed or has_failed or is_hazardous else None

    def _candidates(self, factor: float, cost: Cost) -> list[Resizing]:
        # Times are estimates. A power of two keeps them from giving another size at each run.
        found = resizings(self.shapes, 2 ** math.ceil(math.log2(max(factor, 2))))
        return [one for one in found if one.divides_alike or not cost.must_divide_alike]


def _kinds(result: TestResult, errors_only: bool = False) -> set[Kind]:
    return {hazard.kind.finding for hazard in result.hazards if hazard.is_error or not errors_only}
