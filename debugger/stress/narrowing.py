"""Makes a failing sample as small as it can be."""

import math
from collections.abc import Callable

from ...core.case import Shape
from ...core.sample import Answer, Sample
from ...core.shrinking import Result, Shrunk, shrink
from ..report.stress import Failure
from .session import StressRun

_SHARE = 0.15  # of the budget, for one failure


def cause_of(answer: Answer) -> tuple[object, ...]:
    """Equal for failures that are probably one."""
    hazards = [h for launch in answer.launches for h in launch.hazards if h.is_error or h.can_spoil]
    first = min(hazards, key=lambda hazard: not hazard.is_error, default=None)
    return answer.verdict, first and (first.kind, first.site.location)


def with_size(shape: Shape, axis: int, size: int) -> Shape:
    return tuple(size if at == axis % len(shape) else old for at, old in enumerate(shape))


def boundary(passing: int, failing: int, unit: int, fails: Callable[[int], bool]) -> tuple[int, int]:
    """Bisects in steps of `unit`."""
    while failing - passing > unit:
        middle = passing + max(1, (failing - passing) // unit // 2) * unit
        passing, failing = (passing, middle) if fails(middle) else (middle, failing)
    return passing, failing


def narrow(session: StressRun, failure: Failure, is_alike: Callable[[Sample], bool] = lambda _: True) -> Shrunk:
    """Leaves the smallest sample in `failure`. `is_alike` can rule out one that fails for another reason."""
    sample, answer = failure.sample, failure.answer
    assert sample is not None and answer is not None
    found = Shrunk(sample.shape)
    if session.examples[sample.example].fixed or not math.prod(sample.shape) or not answer.fails:
        return found

    def result(shape: Shape) -> Result:
        other = session.ask(smaller := sample.resized(shape))
        if not other.fails:
            return "passes" if other.passes else "other"
        if (cause_of(other), other.is_mild) != (cause_of(answer), answer.is_mild) or not is_alike(smaller):
            return "other"
        if math.prod(shape) < math.prod(found.smallest):
            assert failure.answer is not None
            failure.message = failure.message.replace(failure.answer.detail, other.detail)
            found.smallest, failure.sample, failure.answer = shape, smaller, other
        return "fails"

    with session.overtime(_SHARE * session.stress.budget):
        if answer.verdict in ("hang", "fault") and not answer.launches:  # each of these costs a process
            for axis in range(len(sample.shape)):
                start = found.smallest
                low, _ = boundary(0, start[axis], 1, lambda n, s=start, a=axis: result(with_size(s, a, n)) == "fails")
                found.neighbour = with_size(start, axis, low) if low else found.neighbour
        else:
            found.neighbour = shrink(sample.shape, 0, lambda shapes: [*map(result, shapes)]).neighbour
    return found


def narrow_beside(session: StressRun, failure: Failure, control: Sample) -> None:
    """Keeps to sizes at which `control`, the same call without what is being tried, passes."""
    narrow(session, failure, lambda smaller: session.ask(control.resized(smaller.shape)).passes)
