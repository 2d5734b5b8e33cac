"""Finds the smallest shape that fails as the original does, and the nearest that passes; and minimal sets.

Failure need not be monotonic in size, so a passing shape never ends the search: it only bounds where
sizes are spread next.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeVar

from .case import Shape

# `other`: the host refuses the shape, or it fails in another way.
Result = Literal["fails", "passes", "other"]
_MODULI = (8, 16, 32)  # elements in a 32-byte block
_SPREAD = 4
_MOST_TRIALS = 160
_Item = TypeVar("_Item")


@dataclass
class Shrunk:
    smallest: Shape
    neighbour: Shape | None = None
    results: dict[Shape, Result] = field(default_factory=dict)


def ladder(shape: Shape, tile: int) -> list[Shape]:
    """One short row, one tile, two tiles and so on to a whole row; then doubling numbers of rows."""
    if not shape:
        return []
    *leading, width = shape
    widths = [32, *(max(tile, 64) << power for power in range(40))]
    shapes = [(*[1] * len(leading), size) for size in widths if size < width]
    for axis in reversed(range(len(leading))):
        counts = [1 << power for power in range(leading[axis].bit_length()) if 1 << power < leading[axis]]
        shapes += [(*[1] * axis, count, *shape[axis + 1 :]) for count in counts]
    return shapes


def shrink(shape: Shape, tile: int, run: Callable[[list[Shape]], list[Result]]) -> Shrunk:
    """`shape` is known to fail. `run` takes several at once, since a batch costs little more than one."""
    found = Shrunk(shape, results={shape: "fails"})

    def attempt(shapes: Iterable[Shape]) -> bool:
        new = [candidate for candidate in dict.fromkeys(shapes) if candidate not in found.results]
        found.results.update(zip(new, run(new) if new else [], strict=True))
        return bool(new)

    attempt(ladder(shape, tile))
    while True:
        failing = (candidate for candidate, result in found.results.items() if result == "fails")
        found.smallest = min(failing, key=lambda candidate: (math.prod(candidate), candidate))
        smaller = [
            _with(found.smallest, axis, size) for axis in range(len(shape)) for size in _sizes(found, axis, tile)
        ]
        if len(found.results) >= _MOST_TRIALS or not attempt(smaller):
            break
    attempt(
        _with(found.smallest, axis, near)
        for axis, size in enumerate(found.smallest)
        for near in (size - 1, size + 1, *(size + -size % modulus for modulus in _MODULI))
        if 0 < near <= max(shape[axis], _MODULI[-1] * (axis == len(shape) - 1))
    )
    passing = [candidate for candidate, result in found.results.items() if result == "passes"]
    found.neighbour = min(passing, key=lambda candidate: _distance(candidate, found.smallest), default=None)
    return found


def _with(shape: Shape, axis: int, size: int) -> Shape:
    return (*shape[:axis], size, *shape[axis + 1 :])


def _distance(a: Shape, b: Shape) -> tuple[int, int, int]:
    return sum(x != y for x, y in zip(a, b, strict=True)), abs(math.prod(a) - math.prod(b)), math.prod(a)


def _sizes(found: Shrunk, axis: int, tile: int) -> list[int]:
    """Tiny ones, those with the same remainder, and some spread over the gap down to the last that was tried."""
    best = found.smallest
    size, moduli = best[axis], [*_MODULI, *[tile] * (tile > 0)]
    tried = {s[axis]: result for s, result in found.results.items() if _with(best, axis, s[axis]) == s}
    low = max((other for other, result in tried.items() if other < size and result == "passes"), default=0)
    sizes = {1, 2, 3, size - 1, *(size % modulus + extra for modulus in moduli for extra in (0, modulus))}
    sizes |= {size - modulus for modulus in moduli}
    for part in range(1, _SPREAD + 1):
        between = low + (size - low) * part // (_SPREAD + 1)
        # A kernel may be written for aligned sizes only, and a fault may need a ragged one.
        sizes |= {between, *(between - (between - size) % modulus for modulus in moduli[2:])}
    return sorted(candidate for candidate in sizes if 0 < candidate < size)


def minimal_set(items: Sequence[_Item], suffices: Callable[[list[_Item]], bool]) -> list[_Item]:
    """A subset that suffices, and from which none can go. All the items do and none does not; early ones are kept.

    This is Junker's QuickXplain, which takes about 2k log(n/k) trials to find k of n.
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
