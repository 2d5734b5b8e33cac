"""Finds a small case that can stand in for a heavy one, so that each trial of the later phases takes milliseconds.

It is the largest that is light, and not the smallest that fails: many wrong edits pass on one row and one core.

A kernel with its sizes written in fails at any other shape, for a reason that is none of the user's concern. So a
shape must show the very same hazards on the same lines, and errors of the same extent and size. And if a size that it
changes is a number in the sources, the run must be seen to be a mere part of the case's own.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from ...core.case import Case, InputChange, Shape
from ...core.evidence import Evidence
from ...core.resizing import Resizing
from ...core.tolerance import Tolerance
from ...core.trace import Hazard
from ...core.trial import Backend, Conditions, Outcome, Trial
from ...instrument.cpp.numbers import written_numbers
from ...instrument.cpp.program import Program

# The processor time of a trial. From the first on, a whole search takes longer than its budget. The second is about
# what a trial of any size takes.
_HEAVY_SECONDS, _LIGHT_SECONDS = 0.01, 0.002
_STEP = 4  # each round of shapes is this much larger than the last, and the largest is this much below the case
_SHORTEST_AXIS = 2  # with one element, the axis's stride would not matter
_LONGEST_REMAINDER = 256  # a size keeps its remainder by a power of two up to this, and so its ragged end
_LEAST_PATIENCE = 1.0  # seconds for a core; otherwise it gets as long as the case took
_ALIKE = 4  # errors that differ by a larger factor have another cause


def small_case(backend: Backend, program: Program, evidence: Evidence) -> Case | None:
    """Returns a smaller case that fails in the same way, if this one is heavy and there is such a one."""
    if not is_worth_shrinking(backend, evidence):
        return None
    case, numbers = evidence.case, written_numbers(program)
    conditions = Conditions(seconds=max(_LEAST_PATIENCE, evidence.baseline.seconds))
    tried = {case.main_shape}
    factor = evidence.trial_seconds / _LIGHT_SECONDS
    while factor >= _STEP:
        shapes = [shape for shape in dict.fromkeys(smaller_shapes(case.main_shape, factor)) if shape not in tried]
        tried.update(shapes)
        trials = [Trial(conditions, InputChange(shape=shape), detail=True, follow=True) for shape in shapes]
        for shape, outcome in zip(shapes, backend.replay(program.sources, case, trials), strict=True):
            if not _fails_alike(outcome, evidence):
                continue
            is_written_in = any(map(Resizing(((case.main_shape, shape),)).is_stale, numbers))
            if not is_written_in or _is_a_corner(shape, outcome, evidence):
                return backend.resized(program.sources, case, shape)
        factor /= _STEP
    return None


def is_worth_shrinking(backend: Backend, evidence: Evidence) -> bool:
    """Tells whether the case is heavy, and a replay could judge it in another shape."""
    case, baseline = evidence.case, evidence.baseline
    if not backend.is_emulated or backend.operator.is_program or case.no_reference or not case.self_contained:
        return False
    return bool(baseline.launches) and not baseline.passed and evidence.trial_seconds >= _HEAVY_SECONDS


def smaller_shapes(shape: Shape, factor: float) -> Iterator[Shape]:
    """Yields shapes with about so many times fewer elements. Those that are likeliest to be valid come first."""
    axes = range(len(shape))
    evenly = factor ** (1 / max(len(shape), 1))
    options = [
        _cut_in_turn(shape, axes, factor),
        _cut_in_turn(shape, axes[:1], factor),
        _cut_in_turn(shape, [*axes[:1], *reversed(axes[2:])], factor),  # the second axis is often one of channels
        _cut_in_turn(shape, axes[::-1], factor),
        tuple(_cut(size, evenly) for size in shape),
    ]
    # Rounding a size can leave up to twice what was asked for.
    return (option for option in options if math.prod(option) * _STEP <= 2 * math.prod(shape))


def _cut_in_turn(shape: Shape, axes: Sequence[int], factor: float) -> Shape:
    """Cuts each of these axes as far as it goes, until the shape is that much smaller."""
    sizes = list(shape)
    for axis in axes:
        if factor >= 2:
            sizes[axis] = _cut(shape[axis], factor)
            factor *= sizes[axis] / shape[axis]
    return tuple(sizes)


def _cut(size: int, factor: float) -> int:
    wanted = max(_SHORTEST_AXIS, int(size / factor))
    modulus = min(_LONGEST_REMAINDER, 1 << wanted.bit_length() - 1)
    return min(size, wanted - wanted % modulus + size % modulus)


def _fails_alike(small: Outcome, evidence: Evidence) -> bool:
    baseline = evidence.baseline
    if not small.fails_like(baseline) or not small.launches or _causes(small) != _causes(baseline):
        return False
    if evidence.stopped or not (small.mismatches or baseline.mismatches):
        return True
    if not small.mismatches or not baseline.mismatches or small.expected is None or baseline.expected is None:
        return False
    if bool(small.non_finite) != bool(baseline.non_finite):
        return False
    share, own_share = small.mismatches / small.expected.size, baseline.mismatches / baseline.expected.size
    # A fault at the end of the data spoils as many elements as before, and so a larger share. It never spoils most.
    is_as_many = small.mismatches <= _ALIKE * baseline.mismatches and share < 1 / 2 and own_share < share
    if not (is_as_many or _are_alike(share, own_share)):
        return False
    return _are_alike(_typical_error(small, evidence), _typical_error(baseline, evidence))


def _harmful(outcome: Outcome) -> list[Hazard]:
    return [hazard for hazard in outcome.hazards if hazard.is_error or hazard.kind.can_spoil]


def _causes(outcome: Outcome) -> set[tuple[object, ...]]:
    """Returns the kind and the line of each hazard that is an error, or could spoil values."""
    return {(hazard.kind, hazard.site.location, hazard.is_error) for hazard in _harmful(outcome)}


def _typical_error(outcome: Outcome, evidence: Evidence) -> float:
    """Returns the median relative error of the wrong elements, to which NaN and a zero reference add 1."""
    pair = outcome.compared(evidence.case.tolerance)
    if pair is None or not (wrong := pair.tolerance.mismatches(pair.actual, pair.expected)).any():
        return 1.0
    with np.errstate(all="ignore"):
        errors = np.abs(pair.actual[wrong].astype(np.float64) / pair.expected[wrong] - 1)
    return float(np.median(np.nan_to_num(errors, nan=1.0, posinf=1.0)))


def _are_alike(one: float, other: float) -> bool:
    return max(one, other) <= _ALIKE * min(one, other)


def _is_a_corner(shape: Shape, small: Outcome, evidence: Evidence) -> bool:
    """Tells whether the small run is a part of the case's own, so that no written size can be why it fails.

    Its reference must be a corner of the case's. Then either the kernel's values are too, wrong ones and all, or only
    the first axis was cut: memory is then laid out as before, and a kernel that counts on more rows runs past the end.
    """
    own, whole = (outcome.compared(evidence.case.tolerance) for outcome in (small, evidence.baseline))
    if own is None or whole is None or evidence.stopped or own.actual.ndim != whole.actual.ndim:
        return False
    corner = tuple(map(slice, own.actual.shape))
    if whole.actual[corner].shape != own.actual.shape or small.non_finite == small.mismatches:
        return False
    if own.tolerance.mismatches(own.expected, whole.expected[corner]).any():
        return False
    stays_in_bounds = all(hazard.is_race for hazard in _harmful(small))
    if stays_in_bounds and shape[1:] == evidence.case.main_shape[1:]:
        return True
    return not Tolerance().mismatches(own.actual, whole.actual[corner]).any()
