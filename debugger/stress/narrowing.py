"""Makes a failing sample as small as it can be."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from ...core.case import Shape
from ...core.sample import Answer, Sample
from ...core.shrinking import Result, shrink, with_size
from .run import StressRun

_SHARE = 0.15  # of the budget, for one failure, so that several can be narrowed and the checks still run


@dataclass
class Narrowed:
    """The smallest failing call that was found."""

    sample: Sample
    answer: Answer
    shape: Shape  # to which the original was resized
    neighbour: Shape | None = None  # the nearest that passes


@dataclass
class Boundary:
    """Two sizes between which calls start to fail. They hold at every step, so a bisection may be cut short."""

    passing: int
    failing: int

    def bisect(self, unit: int, fails: Callable[[int], bool]) -> None:
        """Brings the two within `unit` of each other, in steps that are multiples of it."""
        while self.failing - self.passing > unit:
            steps = (self.failing - self.passing) // unit
            middle = self.passing + max(1, steps // 2) * unit
            if fails(middle):
                self.failing = middle
            else:
                self.passing = middle


def cause_of(answer: Answer) -> tuple[object, ...]:
    """Returns something that is equal for failures that are probably one: their verdict and their first hazard."""
    errors = [hazard for hazard in answer.hazards if hazard.is_error]
    harmful = errors or [hazard for hazard in answer.hazards if hazard.kind.can_spoil]
    if not harmful:
        return (answer.verdict,)
    return answer.verdict, harmful[0].kind, harmful[0].site.location


def narrow(run: StressRun, sample: Sample, is_alike: Callable[[Sample], bool] = lambda _: True) -> Narrowed:
    """Shrinks a call that has failed, for as long as its share of the budget lasts.

    A smaller call counts only if it fails for the same cause. `is_alike` can rule out further ones.
    """
    answer = run.ask(sample)
    found = Narrowed(sample, answer, sample.shape)
    if run.example_of(sample).fixed or not math.prod(sample.shape) or not answer.fails:
        return found

    def attempt(shape: Shape) -> Result:
        smaller = sample.resized(shape)
        other = run.ask(smaller)
        if other.passes:
            return "passes"
        has_same_cause = other.fails and cause_of(other) == cause_of(answer) and other.is_mild == answer.is_mild
        if not has_same_cause or not is_alike(smaller):
            return "other"
        if math.prod(shape) < math.prod(found.shape):
            found.sample, found.answer, found.shape = smaller, other, shape
        return "fails"

    def bisect_along(axis: int) -> None:
        start = found.shape
        boundary = Boundary(passing=0, failing=start[axis])
        boundary.bisect(1, lambda size: attempt(with_size(start, axis, size)) == "fails")
        if boundary.passing:
            found.neighbour = with_size(start, axis, boundary.passing)

    with run.overtime(_SHARE * run.stress.budget):
        if answer.verdict in ("hang", "fault") and not answer.launches:
            # Each such failure costs a process, and a bisection has the fewest.
            for axis in range(len(sample.shape)):
                bisect_along(axis)
        else:
            found.neighbour = shrink(sample.shape, 0, lambda shapes: [attempt(shape) for shape in shapes]).neighbour
    return found


def narrow_beside(run: StressRun, sample: Sample, control: Sample) -> Narrowed:
    """Shrinks a call, and keeps to sizes at which `control`, the same call without what is being tried, passes."""
    return narrow(run, sample, lambda smaller: run.ask(control.resized(smaller.shape)).passes)
