"""Decides which of the shapes that fail with and without a patch count against it.

Many operators are written for aligned sizes, or for rows that fit in UB, so such a failure is mostly only a doubt.
It is owed, which means that a right patch would have fixed it, if the operator is plainly meant for the shape, or if
the failure is the very fault that the patch claims to fix.
"""

import math
from dataclasses import dataclass

import numpy as np

from ....core.kinds.memory import UB_OVERRUN
from ....core.kinds.ordering import CORE_RACE
from ....core.trial import Outcome
from .axes import Axis, Shapes
from .challenges import ChallengeResult
from .edit_scope import EditScope, stands_for
from .size_space import DISTINCTIVE_SIZE, STRUCTURAL_SIZE, SizeSpace
from .work_split import lacks_room

_TRIVIAL_SIZE = 3  # so few rows or columns may pass by luck
_COMMON_FACTORS = frozenset({0.5, 2})  # in a patch, these are no sign of a size of 4 or of its root


def shapes_of(result: ChallengeResult) -> Shapes:
    """Returns the shapes of the inputs that a challenge had."""
    challenge = result.challenge
    if challenge.variation and challenge.variation.shapes:
        return challenge.variation.shapes
    return tuple(tensor.shape for tensor in challenge.case.inputs)


@dataclass(frozen=True)
class ShapeResults:
    """The other shapes that a patch was tried on."""

    space: SizeSpace
    is_judged: bool  # a reference judged their values
    results: list[ChallengeResult]

    @property
    def passing(self) -> list[ChallengeResult]:
        return [result for result in self.results if result.passes]

    @property
    def has_untried_axis(self) -> bool:
        """Tells whether nothing could be learnt about some long axis."""
        long_axes = [axis for axis in self.space.domain.axes if axis.size > STRUCTURAL_SIZE]
        return any(not any(result.is_valid for result in self._along(axis)) for axis in long_axes)

    def owed(self, scope: EditScope, is_reference_sound: bool) -> list[ChallengeResult]:
        """Lists the failures that count against the patch, whether or not they failed before it too."""
        owed = []
        if is_reference_sound:
            owed += [result for result in self.results if result.fails and self._is_owed(result, scope)]
        if scope.changes_formula:
            # The new formula may fit only the one size that the tests have.
            for axis in filter(self._is_pinned, self.space.domain.axes):
                along = self._along(axis)
                owed += [result for result in along if result.is_plainly_wrong and _is_half_or_twice(axis, result)]
        return owed

    def hard_coded_size(self, scope: EditScope) -> int | None:
        """Finds a size that the patch may have copied from the test, where no run could show otherwise."""
        for axis in self.space.domain.axes:
            if axis.size <= 2 or not stands_for(scope.numbers - _COMMON_FACTORS, axis.size):
                continue
            along = self._along(axis)
            is_refused = any(result.after.is_refusal for result in along)
            if is_refused and not any(result.fails for result in along):
                continue  # the host itself demands this size
            is_only_size = self._is_pinned(axis) if self.is_judged else len(axis.tested) == 1
            if is_only_size:
                return axis.size
        return None

    def is_about_size(self, result: ChallengeResult) -> bool:
        """Tells whether it changes only axes that are free, and none to far below what was tested."""
        shapes = shapes_of(result)
        for axis in self.space.domain.changed_axes(shapes):
            if self._may_be_fixed(axis) or axis.size_in(shapes) < min(axis.tested) / 2:
                return False
        return True

    def _is_owed(self, result: ChallengeResult, scope: EditScope) -> bool:
        if scope.is_by_trial and (self._still_exceeds_ub(result) or self._has_the_same_gap(result)):
            return True
        if scope.numbers and self._overruns_again(result):
            return True
        return self._is_meant(result, scope) and not self._is_excused(result)

    def _still_exceeds_ub(self, result: ChallengeResult) -> bool:
        """Tells whether the buffers did not fit, and still do not at a size within the host's own limits."""
        if not self.space.before.ub_excess or not result.after.ub_excess:
            return False
        shapes = shapes_of(result)
        refused = [shapes_of(other) for other in self.results if other.after.is_refusal]
        for axis in self.space.domain.axes:
            size = axis.size_in(shapes)
            has_higher_limit = any(axis.size_in(other) > size for other in refused)
            if size > max(axis.tested) and not has_higher_limit:
                return False
        return True

    def _overruns_again(self, result: ChallengeResult) -> bool:
        """Tells whether the call that overran its buffer still does. Another number has then only moved the limit."""
        return not _overrunning_calls(self.space.before).isdisjoint(_overrunning_calls(result.after))

    def _has_the_same_gap(self, result: ChallengeResult) -> bool:
        """Tells whether the fault left output unwritten, and more rows still do, although nothing ran out of room."""
        space, shapes = self.space, shapes_of(result)
        had_a_gap = space.before.non_finite > 0 and space.before.stored_bytes < space.after.stored_bytes
        has_a_gap = result.after.non_finite > 0 and not result.after.hazards and self.is_judged
        if not (had_a_gap and has_a_gap):
            return False
        changed = space.domain.changed_axes(shapes)
        has_more_rows = all(axis.is_leading and axis.size_in(shapes) > axis.size for axis in changed)
        return has_more_rows and space.domain.is_aligned(shapes) and self.is_about_size(result)

    def _is_meant(self, result: ChallengeResult, scope: EditScope) -> bool:
        """Tells whether the operator is meant for the shape. An edit found by trial is held to more shapes."""
        shapes = shapes_of(result)
        if self.space.is_plainly_meant(shapes) and self.is_about_size(result):
            return True
        return scope.is_by_trial and self.is_judged and self._is_enclosed(shapes)

    def _is_excused(self, result: ChallengeResult) -> bool:
        """Tells whether a right operator could fail in this way, even on a shape that it is meant for."""
        space, shapes = self.space, shapes_of(result)
        if not self.is_judged and not all("float" in tensor.dtype for tensor in space.case.inputs):
            return True  # only a reference would tell that the indices no longer fit
        if self._repeats_indices(shapes) and any(hazard.kind is CORE_RACE for hazard in result.after.hazards):
            return True  # a scatter may rightly insist on distinct places
        lacked_room = result.before is not None and (lacks_room(result.before) or bool(result.before.fatal_kinds))
        return lacked_room and lacks_room(result.after) and space.domain.is_beyond_tests(shapes)

    def _is_enclosed(self, shapes: Shapes) -> bool:
        """Tells whether a smaller and a larger size pass on each axis, so that no limit explains the failure."""
        domain = self.space.domain
        passing = [domain.own, *map(shapes_of, self.passing)]
        for axis in domain.changed_axes(shapes):
            sizes = [axis.size_in(other) for other in passing if axis.size_in(other) > _TRIVIAL_SIZE]
            is_between = bool(sizes) and min(sizes) <= axis.size_in(shapes) <= max(sizes)
            if not is_between or self._may_be_fixed(axis):
                return False
        return domain.is_aligned(shapes)

    def _repeats_indices(self, shapes: Shapes) -> bool:
        """Tells whether an input of distinct indices grows, and so holds some twice."""
        for array, shape in zip(self.space.after.inputs.values(), shapes, strict=False):
            if array.dtype.kind in "iu" and math.prod(shape) > array.size:
                indices = array[array >= 0]  # negative ones may mark padding
                if len(np.unique(indices)) == len(indices):
                    return True
        return False

    def _may_be_fixed(self, axis: Axis) -> bool:
        """Tells whether the operator, an argument or the reference may rightly insist on this axis's size."""
        space, along = self.space, self._along(axis)
        if any(tensor in space.after.unread for tensor, _ in axis.places):
            return True  # the reference has that input's values from elsewhere, and does not follow it
        if any(result.after.is_guessed for result in along):
            # Numbers were taken for this size and changed with it. That is borne out only by a pass.
            return not (self.is_judged and any(result.passes for result in along))
        if any(type(value) is int and value == axis.size for value in space.case.arguments):
            return True
        # The smallest sizes are varied even if the reference has them as numbers.
        if axis.size > 2 and axis.size in space.case.numbers:
            return True
        if not self._is_pinned(axis):
            return False
        whole = math.prod(space.domain.own[axis.places[0][0]])
        return axis.size <= STRUCTURAL_SIZE or axis.size in space.named_sizes or whole in space.named_sizes

    def _is_pinned(self, axis: Axis) -> bool:
        """Tells whether the tests have only one size on this axis, and no other was seen to pass."""
        return len(axis.tested) == 1 and not any(result.passes for result in self._along(axis))

    def _along(self, axis: Axis) -> list[ChallengeResult]:
        return [result for result in self.results if axis.is_changed_in(shapes_of(result))]


def _overrunning_calls(run: Outcome) -> set[str]:
    return {hazard.facts["api"] for hazard in run.hazards if hazard.kind is UB_OVERRUN and hazard.facts["write"]}


def _is_half_or_twice(axis: Axis, result: ChallengeResult) -> bool:
    """Tells whether it has half or twice a long axis's size, which asks no more of a formula than the size itself."""
    if result.after.is_guessed and axis.size < DISTINCTIVE_SIZE:
        return False
    return axis.size > STRUCTURAL_SIZE and axis.size_in(shapes_of(result)) in (axis.size / 2, axis.size * 2)
