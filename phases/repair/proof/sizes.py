"""Tries a patch on every axis, at sizes around the kernel's own tiles and chunks.

A size that passed before must still pass. One that failed before must pass too if the operator is plainly meant
for it: it has the alignment of the tests, and is not far from their sizes. Other failures are only doubts, since
many operators are written for aligned sizes, or for rows that fit in UB.
"""

import math
import random
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from ....core import dtypes
from ....core.case import Case, Variation
from ....core.trial import Outcome, TestResult
from ....core.wording import counted
from .axes import Axis, Domain, Shapes, elements_of
from .challenges import Arena, Attack, Challenge, Tried, attack_of
from .checks import Criterion
from .edit_scope import EditScope, stands_for

NAME = Criterion.NEARBY_SHAPES
CAPACITY = frozenset({"ub-over-capacity", "ub-overrun", "ub-fault", "truncated"})
_BLOCK, _REPEAT = 32, 256  # bytes
_FIELDS = (255, 4095, 65535)  # repeats, blocks, and 16-bit lengths
_MOST_PIECES = 4  # sizes of tile on one axis
_MIXED_SHAPES = 12  # in which every axis changes
_STRUCTURAL = 8  # a short axis that no test varies may be the three of a point, or the taps of a filter
_TRIVIAL = 3  # so few rows or columns may pass by luck
_SELDOM_BY_CHANCE = 100  # the roots of smaller sizes, such as 0.125, are common factors in their own right
_CHEAP, _MOST_ELEMENTS = 1 << 14, 1 << 22
# Sizes are tried in waves, each this much larger than the last, so that the time of the next can be foreseen.
_GROWTH = 16
_SECONDS = 2.0  # of processor time, for all but the nearest sizes
_QUICK = 0.01  # seconds
_FEWEST = 6  # these are tried however slow the operator is


class Sizes:
    def __init__(
        self,
        arena: Arena,
        model: Challenge,
        runs: Sequence[Outcome],
        tests: Sequence[TestResult],
        numbers: Collection[float],
    ) -> None:
        """`runs` are the case's traces with and without the patch, and `numbers` those that the source names."""
        self._arena, self._model, self._case, self._runs = arena, model, model.case, runs
        self._named = {int(number) for number in numbers if number > 1 and float(number).is_integer()}
        arguments = {x for x in self._case.arguments if type(x) is int and x > 1}
        calls = [tuple(tensor.shape for tensor in inputs) for result in tests for inputs in result.inputs]
        cores = {arena.backend.cores, *(run.blocks for run in runs if run.blocks)}
        self.domain = Domain(self._case, calls, self._named | arguments, cores)
        self.tried: list[Tried] = []

    def attack(self, scope: EditScope, is_replay_sound: bool) -> Attack:
        if not self.domain.axes or not all(map(math.prod, self.domain.own)):
            return Attack(NAME.not_checked("the inputs have no size to vary"))
        self._run(self._plan())
        owed = [one for one in self.tried if one.fails and is_replay_sound and self._is_owed(one, scope)]
        for axis in self.domain.axes:
            if scope.changes_formula and self._is_pinned(axis):
                owed += [one for one in self._along(axis) if one.is_plainly_wrong and self._is_regular(axis, one)]
        passing = [one for one in self.tried if one.after.passed]
        found = attack_of(NAME, self.tried, owed, self._summary(passing))
        if found.check.passed and (size := self._hard_coded(scope)):
            detail = f"the patch holds the test's size {size} as a number, and no other size was seen to pass"
            return replace(found, check=NAME.failed(detail))
        if found.check.passed and not (passing and self._model.is_judged):
            reasons = [self._case.no_reference, *(one.after.reason for one in self.tried), "no other size passes"]
            return replace(found, check=NAME.not_checked(next(filter(None, reasons))))
        return found

    def _summary(self, passing: Sequence[Tried]) -> str:
        ordered = sorted(passing, key=lambda one: elements_of(shapes_of(one)))
        ends = " to ".join(dict.fromkeys(one.challenge.label for one in ordered[:1] + ordered[-1:]))
        return f"{counted(len(passing), 'shape')}, {ends}"

    def _run(self, pending: list[Shapes]) -> None:
        """Takes them in their order, as far as the time allows."""
        # The smallest show what a call costs at the least.
        smallest = sorted(pending, key=elements_of)[:2]
        wave = first = list(dict.fromkeys([*pending[:_FEWEST], *self._around_tiles(), *smallest]))
        while wave and not any(one.is_regression for one in self.tried):
            self.tried += self._arena.tried([self._challenge(shapes) for shapes in wave])
            pending = [shapes for shapes in pending if shapes not in wave]
            wave = self._affordable(pending, _SECONDS - sum(one.after.seconds for one in self.tried[len(first) :]))

    def _affordable(self, pending: list[Shapes], left: float) -> list[Shapes]:
        """Foresees the time of each from that of the largest call which has run to its end."""
        ended = [one for one in self.tried if one.after.launches and not one.after.is_hazardous]
        timings = [(elements_of(shapes_of(one)), one.after.seconds) for one in ended]
        largest, seconds = max([*timings, (elements_of(self.domain.own), self._runs[0].seconds)])
        least = min([seconds, *(taken for _, taken in timings)])
        wave = []
        for shapes in pending:
            growth = elements_of(shapes) / largest
            # A small call's time is nearly all overhead, and says little of the next.
            cost = least if seconds < _QUICK and elements_of(shapes) <= _CHEAP else max(least, seconds * growth)
            if cost <= left and (growth <= _GROWTH or cost == least):
                wave.append(shapes)
                left -= cost
        return wave

    def _challenge(self, shapes: Shapes) -> Challenge:
        changed = [shape for shape, own in zip(shapes, self.domain.own, strict=True) if shape != own]
        variation = replace(self._model.variation or Variation(), shapes=shapes)
        return replace(self._model, variation=variation, label=str(list(max(changed, key=math.prod))))

    def _plan(self) -> list[Shapes]:
        """Lists the nearest neighbours first, then what the operator is plainly meant for, small before large."""
        domain, generator = self.domain, random.Random(0)
        sizes = {axis: list(dict.fromkeys(size for size in self._sizes(axis) if size > 0)) for axis in domain.axes}
        nearest = [
            domain.resized({axis: size})
            for axis in domain.axes
            for size in (axis.size - axis.step, axis.size + axis.step)
            if size > 0
        ]
        others = [self._cheap(axis, size) for axis in domain.axes for size in sizes[axis]]
        usual = {axis: [s for s in sizes[axis] if self._is_usual(axis, s)] or [axis.size] for axis in domain.axes}
        mixed = (domain.resized({axis: generator.choice(usual[axis]) for axis in usual}) for _ in range(_MIXED_SHAPES))
        others += [shapes for shapes in mixed if elements_of(shapes) <= _GROWTH * _CHEAP]
        if self._runs[1].ub_excess:
            nearest += self._at_limits()
        else:
            others += self._at_limits()
        others.sort(key=lambda shapes: (not self._is_plain(shapes), elements_of(shapes)))
        most = max(_MOST_ELEMENTS, 2 * elements_of(domain.own))
        return [s for s in dict.fromkeys(nearest + others) if s != domain.own and elements_of(s) <= most]

    def _around_tiles(self) -> list[Shapes]:
        """Lists sizes on and off a multiple of each tile, with the patch and without it.

        A fault of the tail shows on only one of the two, and a patch that changes the tile merely moves it there.
        """
        found = []
        for axis in self.domain.axes:
            after, before = ([p for p in self._copied(axis, run) if 2 < p < axis.size] for run in self._runs)
            changed = [piece for piece in (*after, *before) if (piece in after) != (piece in before)]
            for piece in changed[:_MOST_PIECES] or after[:1]:
                found += [self._cheap(axis, size) for size in (2 * piece, piece + max(1, piece // 4))]
        return [shapes for shapes in found if shapes != self.domain.own]

    def _at_limits(self) -> Iterator[Shapes]:
        """A number in the source may be the largest size that the host accepts, on one axis or on all long ones."""
        for limit in sorted((number for number in self._named if number <= _FIELDS[2]), reverse=True)[:_MOST_PIECES]:
            long = [axis for axis in self.domain.axes if _SELDOM_BY_CHANCE <= axis.size < limit]
            yield self.domain.resized(dict.fromkeys(long, limit))
            yield from (self._cheap(axis, size) for axis in long for size in (limit, limit + axis.step))

    def _cheap(self, axis: Axis, size: int) -> Shapes:
        """Gives a long axis fewer rows."""
        shapes = self.domain.resized({axis: size})
        leading = next((other for other in self.domain.axes if other.is_leading and other is not axis), None)
        excess = elements_of(shapes) // (4 * _CHEAP)
        if leading is None or excess < 2:
            return shapes
        rows = max(2, leading.size // excess)
        if leading.step <= 4 * rows:
            rows = _rounded_up(rows, leading.step)
        return self.domain.resized({axis: size, leading: min(rows, leading.size)})

    def _sizes(self, axis: Axis) -> Iterator[int]:
        (tensor, at), cores = axis.places[0], self._arena.backend.cores
        info = self._case.inputs[tensor]
        block, repeat = (size // dtypes.itemsize(info.dtype) for size in (_BLOCK, _REPEAT))
        is_last, pieces = at == len(info.shape) - 1, self._pieces(axis)
        yield from (axis.size - 1, axis.size + 1, 1, 2, 3)
        edges = [*pieces, block, repeat] if is_last else [*pieces, block]
        if axis.is_leading:
            edges += [cores, *(cores * piece for piece in pieces[:2])]
        aligned = [axis.size // 2, 2 * axis.size, 3 * axis.size, max(axis.tested) + 1, _FIELDS[2 if is_last else 1] + 2]
        for edge in edges:
            yield from (edge - 1, edge, edge + 1, 2 * edge, 2 * edge + 1)
            aligned += [edge, edge + 1, edge + edge // 4, 2 * edge, 2 * edge + 1, 3 * edge]
        aligned.append((_FIELDS[0] + 1) * repeat if is_last else _FIELDS[0] + 2)
        yield from aligned
        yield from (_rounded_up(size, axis.step) for size in aligned)

    def _pieces(self, axis: Axis) -> list[int]:
        """Lists how much of this axis a copy moves or a buffer holds, with the patch and without it."""
        # A piece as long as the axis shows nothing of the tile, but the buffers do.
        found = [piece for run in self._runs for piece in self._copied(axis, run) if piece != axis.size]
        buffers = [buffer for run in self._runs for launch in run.launches for buffer in launch.buffers]
        found += sorted((buffer.bytes // self._step_bytes(axis) for buffer in buffers), reverse=True)
        found += sorted((number for number in self._named if _STRUCTURAL < number < _FIELDS[2]), reverse=True)
        return [piece for piece in dict.fromkeys(found) if piece > 2][:_MOST_PIECES]

    def _copied(self, axis: Axis, run: Outcome) -> list[int]:
        """Lists how much of this axis each copy of the run moves at the most."""
        longest: dict[int, tuple[int, int]] = {}
        for transfer in (transfer for launch in run.launches for transfer in launch.transfers or ()):
            longest[transfer.site.key] = max(longest.get(transfer.site.key, (0, 0)), (transfer.bytes, transfer.count))
        unit, (tensor, at) = self._step_bytes(axis), axis.places[0]
        found = [length // unit for length, _ in longest.values()]
        if at < len(self._case.inputs[tensor].shape) - 1:
            found += [size for length, count in longest.values() for size in (count, length * count // unit)]
        return list(dict.fromkeys(found))

    def _step_bytes(self, axis: Axis) -> int:
        """Returns the distance between neighbours on this axis."""
        tensor, at = axis.places[0]
        info = self._case.inputs[tensor]
        return dtypes.itemsize(info.dtype) * math.prod(info.shape[at + 1 :])

    def _is_split(self, axis: Axis) -> bool:
        """Whether the kernel takes this axis in pieces, so that a longer one needs no more room."""
        tensor, at = axis.places[0]
        info = self._case.inputs[tensor]
        extent = dtypes.itemsize(info.dtype) * math.prod(info.shape[at:])
        return axis.is_leading or 0 < 2 * self._longest_copy <= extent

    @cached_property
    def _longest_copy(self) -> int:
        return max((t.bytes for launch in self._runs[0].launches for t in launch.transfers or ()), default=0)

    def _is_usual(self, axis: Axis, size: int) -> bool:
        longest = max(axis.tested) * (2 if self._is_split(axis) else 1)
        return size % axis.step == 0 and min(axis.tested) / 2 <= size <= longest

    def _is_plain(self, shapes: Shapes) -> bool:
        axes = self.domain.axes
        return self.domain.is_aligned(shapes) and all(self._is_usual(axis, axis.size_in(shapes)) for axis in axes)

    def _is_enclosed(self, shapes: Shapes) -> bool:
        """Whether a smaller and a larger size pass on each axis, so that no limit of the operator's explains it."""
        passing = [self.domain.own, *(shapes_of(one) for one in self.tried if one.after.passed)]
        for axis in self.domain.axes:
            sizes = [size for other in passing if (size := axis.size_in(other)) > _TRIVIAL]
            is_between = bool(sizes) and min(sizes) <= axis.size_in(shapes) <= max(sizes)
            if axis.size_in(shapes) != axis.size and (not is_between or self._may_be_fixed(axis)):
                return False
        return self.domain.is_aligned(shapes)

    def _is_accepted(self, shapes: Shapes) -> bool:
        """Whether the host has a limit on each axis that is longer than tested, and lets this size through."""
        refused = [shapes_of(one) for one in self.tried if one.after.is_refusal]
        return all(
            any(axis.size_in(other) > axis.size_in(shapes) for other in refused)
            for axis in self.domain.axes
            if axis.size_in(shapes) > max(axis.tested)
        )

    def _is_owed(self, one: Tried, scope: EditScope) -> bool:
        shapes = shapes_of(one)
        if scope.is_by_trial and self._runs[1].ub_excess and one.after.ub_excess and self._is_accepted(shapes):
            return True  # the buffers did not fit, and still do not
        if scope.is_by_trial and self._has_the_same_gap(one):
            return True
        is_near = self._is_plain(shapes) and self.is_about_size(one)
        if not is_near and not (scope.is_by_trial and self._model.is_judged and self._is_enclosed(shapes)):
            return False
        if not self._model.is_judged and not all("float" in tensor.dtype for tensor in self._case.inputs):
            return False  # only a reference would tell that the indices no longer fit
        if self._repeats_indices(shapes) and any(hazard.kind == "core-race" for hazard in one.after.hazards):
            return False  # a scatter may rightly insist on distinct places
        lacked_room = one.before is not None and any(h.kind in CAPACITY or h.fatal for h in one.before.hazards)
        lacks_room = any(hazard.kind in CAPACITY for hazard in one.after.hazards)
        return not (lacks_room and lacked_room and self.domain.is_beyond_tests(shapes))

    def _has_the_same_gap(self, one: Tried) -> bool:
        """Whether the fault left output unwritten, and more rows still do, although nothing ran out of room."""
        after, before = self._runs
        shapes = shapes_of(one)
        changed = [axis for axis in self.domain.axes if axis.size_in(shapes) != axis.size]
        has_more_rows = all(axis.is_leading and axis.size_in(shapes) > axis.size for axis in changed)
        had_a_gap = before.non_finite > 0 and before.stored_bytes < after.stored_bytes
        has_a_gap = one.after.non_finite > 0 and not one.after.hazards and self._model.is_judged
        return had_a_gap and has_a_gap and has_more_rows and self.domain.is_aligned(shapes) and self.is_about_size(one)

    def _repeats_indices(self, shapes: Shapes) -> bool:
        """Whether an input of distinct indices grows, and so holds some twice. Negative ones may mark padding."""
        for array, shape in zip(self._runs[0].inputs.values(), shapes, strict=False):
            if array.dtype.kind in "iu" and math.prod(shape) > array.size:
                indices = array[array >= 0]
                if len(np.unique(indices)) == len(indices):
                    return True
        return False

    def is_about_size(self, one: Tried) -> bool:
        """Whether it changes only axes that are free, and none to far below what was tested."""
        sizes = {axis: axis.size_in(shapes_of(one)) for axis in self.domain.axes}
        changed = [axis for axis, size in sizes.items() if size != axis.size]
        return not any(self._may_be_fixed(axis) or sizes[axis] < min(axis.tested) / 2 for axis in changed)

    def _may_be_fixed(self, axis: Axis) -> bool:
        """Whether the operator, an argument or the reference may rightly insist on this size."""
        if any(tensor in self._runs[0].unread for tensor, _ in axis.places):
            return True  # the reference has that input's values from elsewhere, and does not follow it
        if any(one.after.is_guessed for one in self._along(axis)):
            return not any(one.after.passed for one in self._along(axis)) or not self._model.is_judged
        # The smallest sizes are varied even if they appear as numbers.
        if any(type(x) is int and x == axis.size for x in self._case.arguments):
            return True
        if axis.size > 2 and axis.size in self._case.numbers:
            return True
        whole = math.prod(self.domain.own[axis.places[0][0]])
        return self._is_pinned(axis) and (axis.size <= _STRUCTURAL or not self._named.isdisjoint((axis.size, whole)))

    def _along(self, axis: Axis) -> list[Tried]:
        return [one for one in self.tried if axis.size_in(shapes_of(one)) != axis.size]

    @property
    def has_untried_axis(self) -> bool:
        """Whether nothing could be learnt about some long axis."""
        long = [axis for axis in self.domain.axes if axis.size > _STRUCTURAL]
        return any(all(one.after.status == "invalid" for one in self._along(axis)) for axis in long)

    def _is_pinned(self, axis: Axis) -> bool:
        return len(axis.tested) == 1 and not any(one.after.passed for one in self._along(axis))

    @staticmethod
    def _is_regular(axis: Axis, one: Tried) -> bool:
        """Half or twice a size asks no more of a formula than the size itself."""
        if one.after.is_guessed and axis.size < _SELDOM_BY_CHANCE:
            return False
        return axis.size > _STRUCTURAL and axis.size_in(shapes_of(one)) in (axis.size / 2, axis.size * 2)

    def _hard_coded(self, scope: EditScope) -> int | None:
        """Finds a size that the patch may have copied from the test, where no run could show otherwise."""
        for axis in self.domain.axes:
            along = self._along(axis)
            is_demanded = any(one.after.is_refusal for one in along) and not any(one.fails for one in along)
            is_unshown = self._is_pinned(axis) if self._model.is_judged else len(axis.tested) == 1
            numbers = frozenset(number for number in scope.numbers if number not in (0.5, 2))
            if axis.size > 2 and is_unshown and not is_demanded and stands_for(numbers, axis.size):
                return axis.size
        return None


def shapes_of(one: Tried) -> Shapes:
    variation = one.challenge.variation
    return (variation and variation.shapes) or _own_shapes(one.challenge.case)


def _own_shapes(case: Case) -> Shapes:
    return tuple(tensor.shape for tensor in case.inputs)


def _rounded_up(size: int, step: int) -> int:
    return -(-size // step) * step
