"""Chooses the shapes that a patch is tried on: around the kernel's own tiles and chunks, and the hardware's limits."""

import random
from collections.abc import Iterator

from ....instrument.ascendc.calls import BLOCK_BYTES, MOST_BURSTS, MOST_REPEATS
from .axes import Axis, Shapes, elements_of
from .size_space import DISTINCTIVE_SIZE, STRUCTURAL_SIZE, SizeSpace

REPEAT_BYTES = 8 * BLOCK_BYTES  # what one repeat of a vector instruction covers
CHEAP_ELEMENTS = 1 << 14  # the time of a call up to this size is nearly all overhead
_LONG_AXIS_ELEMENTS = 4 * CHEAP_ELEMENTS  # a call with one long axis loses rows until it is about this large
_MIXED_ELEMENTS = 16 * CHEAP_ELEMENTS  # at the most, in a call in which every axis changes
_MOST_ELEMENTS = 1 << 22  # in any call, unless the case itself comes near that
_LARGEST_LENGTH = 65535  # that a 16-bit field holds
_MOST_PIECES = 4  # sizes of tile on one axis
_MIXED_SHAPES = 12  # in which every axis changes


def plan_shapes(space: SizeSpace) -> list[Shapes]:
    """Lists the nearest neighbours first, then what the operator is plainly meant for, small before large."""
    domain = space.domain
    nearest = []
    for axis in domain.axes:
        nearest += [domain.resized({axis: size}) for size in (axis.size - axis.step, axis.size + axis.step) if size > 0]
    sizes = {axis: _sizes_along(space, axis) for axis in domain.axes}
    others = [_with_few_rows(space, axis, size) for axis in domain.axes for size in sizes[axis]]
    others += _mixed_shapes(space, sizes)
    if space.before.ub_excess:
        nearest += _shapes_at_limits(space)  # room was the fault, so the largest sizes matter most
    else:
        others += _shapes_at_limits(space)
    others.sort(key=lambda shapes: (not space.is_plainly_meant(shapes), elements_of(shapes)))
    most = max(_MOST_ELEMENTS, 2 * elements_of(domain.own))
    planned = dict.fromkeys(nearest + others)
    return [shapes for shapes in planned if shapes != domain.own and elements_of(shapes) <= most]


def shapes_around_tiles(space: SizeSpace) -> list[Shapes]:
    """Lists sizes on and off a multiple of each tile, with the patch and without it.

    A fault of the tail shows on only one of the two, and a patch that changes the tile merely moves it there.
    """
    found = []
    for axis in space.domain.axes:
        after = [piece for piece in space.copied_pieces(axis, space.after) if 2 < piece < axis.size]
        before = [piece for piece in space.copied_pieces(axis, space.before) if 2 < piece < axis.size]
        changed = [piece for piece in after if piece not in before] + [piece for piece in before if piece not in after]
        for piece in changed[:_MOST_PIECES] or after[:1]:
            with_tail = piece + max(1, piece // 4)
            found += [_with_few_rows(space, axis, 2 * piece), _with_few_rows(space, axis, with_tail)]
    return [shapes for shapes in found if shapes != space.domain.own]


def _sizes_along(space: SizeSpace, axis: Axis) -> list[int]:
    """Lists the sizes worth trying on one axis. Most come twice: as they are, and with the tests' alignment."""
    block, repeat = BLOCK_BYTES // space.element_bytes(axis), REPEAT_BYTES // space.element_bytes(axis)
    pieces = _pieces(space, axis)
    edges = [*pieces, block]
    if space.is_last(axis):
        edges.append(repeat)
        past_long_field, past_repeat_field = _LARGEST_LENGTH + 2, (MOST_REPEATS + 1) * repeat
    else:
        past_long_field, past_repeat_field = MOST_BURSTS + 2, MOST_REPEATS + 2
    if axis.is_leading:
        edges += [space.cores, *(space.cores * piece for piece in pieces[:2])]

    exact = [axis.size - 1, axis.size + 1, 1, 2, 3]
    rough = [axis.size // 2, 2 * axis.size, 3 * axis.size, max(axis.tested) + 1, past_long_field]
    for edge in edges:
        exact += [edge - 1, edge, edge + 1, 2 * edge, 2 * edge + 1]
        rough += [edge, edge + 1, edge + edge // 4, 2 * edge, 2 * edge + 1, 3 * edge]
    rough.append(past_repeat_field)
    aligned = [_round_up(size, axis.step) for size in rough]
    return [size for size in dict.fromkeys(exact + rough + aligned) if size > 0]


def _pieces(space: SizeSpace, axis: Axis) -> list[int]:
    """Lists how much of this axis a copy moves or a buffer holds, with the patch and without it."""
    runs = (space.after, space.before)
    # A piece as long as the axis shows nothing of the tile, but the buffers do.
    copied = [piece for run in runs for piece in space.copied_pieces(axis, run) if piece != axis.size]
    buffers = [buffer for run in runs for launch in run.launches for buffer in launch.buffers]
    held = sorted((buffer.bytes // space.stride_bytes(axis) for buffer in buffers), reverse=True)
    named = sorted((size for size in space.named_sizes if STRUCTURAL_SIZE < size < _LARGEST_LENGTH), reverse=True)
    return [piece for piece in dict.fromkeys(copied + held + named) if piece > 2][:_MOST_PIECES]


def _mixed_shapes(space: SizeSpace, sizes: dict[Axis, list[int]]) -> list[Shapes]:
    """Draws shapes in which every axis has a usual size of its own. They are the same in every run."""
    usual = {axis: [size for size in sizes[axis] if space.is_usual(axis, size)] or [axis.size] for axis in sizes}
    generator = random.Random(0)
    drawn = [
        space.domain.resized({axis: generator.choice(choices) for axis, choices in usual.items()})
        for _ in range(_MIXED_SHAPES)
    ]
    return [shapes for shapes in drawn if elements_of(shapes) <= _MIXED_ELEMENTS]


def _shapes_at_limits(space: SizeSpace) -> Iterator[Shapes]:
    """Takes a number in the source for the largest size that the host accepts, on all long axes or on one."""
    limits = sorted((size for size in space.named_sizes if size <= _LARGEST_LENGTH), reverse=True)
    for limit in limits[:_MOST_PIECES]:
        long_axes = [axis for axis in space.domain.axes if DISTINCTIVE_SIZE <= axis.size < limit]
        yield space.domain.resized(dict.fromkeys(long_axes, limit))
        for axis in long_axes:
            yield _with_few_rows(space, axis, limit)
            yield _with_few_rows(space, axis, limit + axis.step)


def _with_few_rows(space: SizeSpace, axis: Axis, size: int) -> Shapes:
    """Gives an axis this size and, if that makes the call large, takes rows off the leading axis."""
    domain = space.domain
    shapes = domain.resized({axis: size})
    leading = next((other for other in domain.axes if other.is_leading and other is not axis), None)
    excess = elements_of(shapes) // _LONG_AXIS_ELEMENTS
    if leading is None or excess < 2:
        return shapes
    rows = max(2, leading.size // excess)
    if leading.step <= 4 * rows:  # the tests' alignment is kept, unless it would undo the saving
        rows = _round_up(rows, leading.step)
    return domain.resized({axis: size, leading: min(rows, leading.size)})


def _round_up(size: int, step: int) -> int:
    return -(-size // step) * step
