"""Chooses smaller shapes for a test that is too large to finish.

A kernel that is right at its own size may be wrong at another, mostly because it takes a size to divide evenly among
cores or tiles. So a smaller size is chosen to leave the same remainders as the real one, as far as it can.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from .case import Shape

# Every chip's number of cores is a power of two, times 3 or 5.
_ODD_FACTORS = 15
# Sizes that agree modulo this divide alike among any such number of cores up to 64.
_ALIKE_MODULUS = 64 * _ODD_FACTORS
# An inner axis stays at least this long. A shorter one is often a window, a block or a number of heads.
_SHORTEST_INNER = 32
# People write a reciprocal with as few as three digits.
_WRITTEN_PRECISION = 5e-3


@dataclass(frozen=True)
class Resizing:
    """The shapes that a test's tensors get in place of their own."""

    shapes: tuple[tuple[Shape, Shape], ...]  # each with its replacement, the largest first
    sizes: tuple[tuple[int, int], ...] = ()  # those that change wherever they stand, as in a model's settings

    @property
    def old(self) -> Shape:
        return self.shapes[0][0]

    @property
    def new(self) -> Shape:
        return self.shapes[0][1]

    @property
    def factor(self) -> float:
        """By how much the largest tensor shrinks."""
        return math.prod(self.old) / math.prod(self.new)

    @property
    def divides_alike(self) -> bool:
        """Whether every size leaves the remainder that the real one does, among any number of cores."""
        return all((old - new) % _ALIKE_MODULUS == 0 for pair in self.shapes for old, new in zip(*pair, strict=True))

    def is_stale(self, number: float) -> bool:
        """Tells whether a number could have been worked out from a real size that has changed."""
        for size in self._changed_sizes():
            if number in (size, size - 1):
                return True
            forms = (1 / size, 1 / (size - 1), size**0.5, size**-0.5) if isinstance(number, float) else ()
            if any(math.isclose(number, form, rel_tol=_WRITTEN_PRECISION) for form in forms):
                return True
        return False

    def _changed_sizes(self) -> Iterator[int]:
        """Yields the real number of elements in each run of axes that has changed."""
        for old, new in self.shapes:
            for first in range(len(old)):
                for end in range(first + 1, len(old) + 1):
                    if old[first:end] != new[first:end]:
                        yield math.prod(old[first:end])


def smaller_size(size: int, most: float) -> int:
    """Returns a size of at most `most` that has the same remainders as this one, for as many divisors as can be."""
    if size <= most:
        return size
    for power in reversed(range(size.bit_length())):
        modulus = _ODD_FACTORS << power
        if (candidate := size % modulus or modulus) <= most:
            return candidate
    return 1 << max(int(most).bit_length() - 1, 0)


def resizings(shapes: Sequence[Shape], factor: float) -> list[Resizing]:
    """Lists ways to shrink tensors of these shapes by that factor, the likeliest to be valid first.

    The first axis of the largest is taken for the batch, on which a kernel's tiles depend least. Other axes shrink only
    if that is not enough. The largest may be a matrix of weights, so the rows of the first matrix are tried too.
    """
    ordered = sorted(dict.fromkeys(shape for shape in shapes if shape and all(shape)), key=math.prod, reverse=True)
    if not ordered:
        return []
    main = ordered[0]
    batch = {main[0]: smaller_size(main[0], main[0] / factor)}
    inner = _smaller_inner_sizes(main[1:], factor * batch[main[0]] / main[0])
    rows = next((shape[0] for shape in shapes if len(shape) > 1 and all(shape)), main[0])
    found = [
        _resizing(ordered, batch, inner),
        _resizing(ordered, {rows: smaller_size(rows, rows / factor)} if rows != main[0] else {}, {}),
        _resizing(ordered, {}, inner | batch),
        _resizing(ordered, batch, {}),
        _resizing(ordered, {}, _smaller_inner_sizes(main[1:], factor)),
    ]
    return [one for one in dict.fromkeys(found) if one.shapes]


def _smaller_inner_sizes(sizes: Shape, factor: float) -> dict[int, int]:
    """Shrinks the longest axes first. Those of one length shrink together."""
    changes = {}
    for size in sorted(set(sizes), reverse=True):
        if factor <= 1:
            break
        axes = sizes.count(size)
        smaller = max(smaller_size(size, size / factor ** (1 / axes)), min(size, _SHORTEST_INNER))
        if smaller != size:
            changes[size] = smaller
            factor *= (smaller / size) ** axes
    return changes


def _resizing(shapes: Sequence[Shape], leading: dict[int, int], anywhere: dict[int, int]) -> Resizing:
    changed = []
    for shape in shapes:
        new = [anywhere.get(size, size) for size in shape]
        new[0] = leading.get(shape[0], new[0])
        if tuple(new) != shape:
            changed.append((shape, tuple(new)))
    return Resizing(tuple(changed), tuple(anywhere.items()))
