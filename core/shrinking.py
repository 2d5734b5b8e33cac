"""Finds the smallest shape that fails as the original does, and the nearest that passes; and minimal sets.

Failure need not be monotonic in size, so a passing shape never ends the search: it only bounds where
sizes are spread next.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeVar

from .case import Shape

# `other`: the host refuses the shape, or it fails in another way.
Result = Literal["fails", "passes", "other"]
_MODULI = (8, 16, 32)  # elements in a 32-byte block, for types of four bytes, two and one
_SPREAD = 4  # sizes that one batch spreads between the largest that passes and the smallest that fails
_MOST_TRIALS = 160  # after so many shapes, no further batch of smaller ones is started
_SHORT_ROW, _SHORTEST_TILE = 32, 64  # elements
_Item = TypeVar("_Item")


@dataclass
class Shrunk:
    """The smallest shape that fails, the nearest that passes, and the result of each that was tried."""

    smallest: Shape
    neighbour: Shape | None = None
    results: dict[Shape, Result] = field(default_factory=dict)


def with_size(shape: Shape, axis: int, size: int) -> Shape:
    """Returns the shape with another size along one axis, which may be counted from the end."""
    return tuple(size if at == axis % len(shape) else old for at, old in enumerate(shape))


def ladder(shape: Shape, tile: int) -> list[Shape]:
    """Returns growing shapes below this one: a short row, one tile, two tiles and so on; then doubling rows."""
    if not shape:
        return []
    *leading, width = shape
    one_row = (1,) * len(leading)
    shapes = []
    if width > _SHORT_ROW:
        shapes.append((*one_row, _SHORT_ROW))
    shapes += [(*one_row, size) for size in _doubling(max(tile, _SHORTEST_TILE), below=width)]
    for axis in reversed(range(len(leading))):
        shapes += [(*one_row[:axis], count, *shape[axis + 1 :]) for count in _doubling(1, below=leading[axis])]
    return shapes


def _doubling(size: int, below: int) -> Iterator[int]:
    while size < below:
        yield size
        size *= 2


def shrink(shape: Shape, tile: int, run: Callable[[list[Shape]], list[Result]]) -> Shrunk:
    """Shrinks a shape that is known to fail. `run` takes several at once, since a batch costs little more than one."""
    found = Shrunk(shape, results={shape: "fails"})

    def attempt(shapes: Iterable[Shape]) -> bool:
        """Runs those that have not been run, and tells whether there were any."""
        new = [candidate for candidate in dict.fromkeys(shapes) if candidate not in found.results]
        if new:
            found.results.update(zip(new, run(new), strict=True))
        return bool(new)

    attempt(ladder(shape, tile))
    while True:
        failing = (candidate for candidate, result in found.results.items() if result == "fails")
        found.smallest = min(failing, key=lambda candidate: (math.prod(candidate), candidate))
        if len(found.results) >= _MOST_TRIALS or not attempt(_smaller_shapes(found, tile)):
            break
    attempt(_neighbours(found.smallest, shape))
    passing = [candidate for candidate, result in found.results.items() if result == "passes"]
    found.neighbour = min(passing, key=lambda candidate: _distance(candidate, found.smallest), default=None)
    return found


def _smaller_shapes(found: Shrunk, tile: int) -> Iterator[Shape]:
    for axis in range(len(found.smallest)):
        for size in _smaller_sizes(found, axis, tile):
            yield with_size(found.smallest, axis, size)


def _smaller_sizes(found: Shrunk, axis: int, tile: int) -> list[int]:
    """Returns tiny sizes, those with the same remainder, and some spread over the gap down to one that passes."""
    best = found.smallest
    size = best[axis]
    moduli = (*_MODULI, tile) if tile > 0 else _MODULI
    sizes = {1, 2, 3, size - 1}
    for modulus in moduli:
        sizes |= {size % modulus, size % modulus + modulus, size - modulus}

    passing = [shape for shape, result in found.results.items() if result == "passes"]
    along_axis = [shape[axis] for shape in passing if with_size(best, axis, shape[axis]) == shape]
    low = max((other for other in along_axis if other < size), default=0)
    for part in range(1, _SPREAD + 1):
        between = low + (size - low) * part // (_SPREAD + 1)
        sizes.add(between)
        # A kernel may be written for aligned sizes only, and a fault may need a ragged one: keep the remainder.
        for modulus in moduli[len(_MODULI) - 1 :]:
            sizes.add(between - (between - size) % modulus)
    return sorted(candidate for candidate in sizes if 0 < candidate < size)


def _neighbours(smallest: Shape, original: Shape) -> Iterator[Shape]:
    """Yields the shapes with one more, one less, or the next whole block along an axis."""
    for axis, size in enumerate(smallest):
        largest = original[axis]
        if axis == len(original) - 1:
            largest = max(largest, max(_MODULI))  # a row may grow to one whole block
        rounded_up = [size + -size % modulus for modulus in _MODULI]
        for near in (size - 1, size + 1, *rounded_up):
            if 0 < near <= largest:
                yield with_size(smallest, axis, near)


def _distance(shape: Shape, other: Shape) -> tuple[int, int, int]:
    """Orders shapes by how many axes differ, then by how many elements, and then by their own size."""
    differing_axes = sum(own != others for own, others in zip(shape, other, strict=True))
    return differing_axes, abs(math.prod(shape) - math.prod(other)), math.prod(shape)


def minimal_set(items: Sequence[_Item], suffices: Callable[[list[_Item]], bool]) -> list[_Item]:
    """Returns a subset that suffices, and from which no item can be left out.

    All the items together must suffice, and the empty set must not. Early items are preferred. This is Junker's
    QuickXplain, which takes about 2k log(n/k) trials to find k of n.
    """

    def needed(kept: list[_Item], has_grown: bool, rest: list[_Item]) -> list[_Item]:
        if has_grown and suffices(kept):
            return []
        if len(rest) == 1:
            return rest
        first, second = rest[: len(rest) // 2], rest[len(rest) // 2 :]
        of_second = needed(kept + first, True, second)
        return needed(kept + of_second, bool(of_second), first) + of_second

    return needed([], False, list(items)) if items else []
