"""The shapes at which kernels go wrong: the edges of blocks, repeats, tiles, cores and the fields of instructions."""

import math
import random
from collections.abc import Iterable, Iterator
from dataclasses import replace

from ...core import dtypes
from ...core.case import Shape
from ...core.sample import Sample
from ...core.shrinking import with_size
from ...instrument.ascendc.calls import BLOCK_BYTES, MOST_BURSTS, MOST_REPEATS
from .run import MOST_ELEMENTS

BLOCKS_PER_REPEAT = 8
_USUAL_TILES = (1024, 2048, 4096)  # elements
_USUAL_SHARES = (256, 1024)  # elements that a host gives each core at least, or rounds its share to
_USUAL_ROW_GROUPS = 8, 256  # the rows whose float32 results fill a block, and one more than an 8-bit count holds
_SIXTEEN_BITS = 2**16
_CHEAP = MOST_ELEMENTS // 16  # elements
_SHORT_ROW = 16  # elements; a whole number of blocks in the usual types
_RANDOM_SHAPES = 16
_USUAL_BASE_BLOCKS = (16, 64, 128, 256, 1024)  # a fractal, the usual sides of a block, and several of them


def block_elements(dtype: str) -> int:
    return BLOCK_BYTES // dtypes.itemsize(dtype)


def has_tail(shape: Shape, dtype: str) -> bool:
    """Tells whether the rows of a tensor end inside a block."""
    return math.prod(shape[-1:]) % block_elements(dtype) != 0


def with_elements(shape: Shape, elements: int) -> Shape:
    """Returns the shape with a first axis that gives it about so many elements."""
    return with_size(shape, 0, max(1, elements // max(1, math.prod(shape[1:]))))


def spanning_shapes(base: Sample) -> list[Shape]:
    """Returns a shape that gives every core several tiles, and a smaller one in case that fails."""
    return [with_elements(base.shape, MOST_ELEMENTS // 4), with_elements(base.shape, MOST_ELEMENTS // 64)]


def small_shapes(base: Sample, cores: int) -> Iterator[Shape]:
    """Yields one element, none, and then rows and counts of rows around the usual edges."""
    rank, block = len(base.shape), block_elements(base.dtype)
    repeat = BLOCKS_PER_REPEAT * block
    yield (1,) * rank
    for axis in outer_axes(base.shape):
        yield with_size(base.shape, axis, 0)
    for width in (2, 3, *_around([block, 2 * block, repeat, 2 * repeat, *_USUAL_TILES])):
        yield _along(base.shape, rank - 1, width)
    few_rows, many_rows = _USUAL_ROW_GROUPS
    for axis in range(rank - 1):
        for count in (1, 2, 3, *_around([few_rows, cores, 2 * cores, many_rows])):
            yield _along(base.shape, axis, count)


def other_sides(base: Sample) -> Iterator[Sample]:
    """Yields the sample with other sizes for each side that its largest operand lacks, such as a product's n."""
    sides = {size for operand in base.operands for size in operand.shape if size > 1 and size not in base.shape}
    for side in sorted(sides):
        for size in (1, *_around(_USUAL_BASE_BLOCKS)):
            shapes = (tuple(size if own == side else own for own in operand.shape) for operand in base.operands)
            operands = (replace(operand, shape=shape) for operand, shape in zip(base.operands, shapes, strict=True))
            yield replace(base, operands=tuple(operands))


def large_shapes(base: Sample, cores: int, tile: int, seed: int) -> list[Shape]:
    """Returns shapes around whole tiles on all cores, past the fields of instructions, and random ones.

    They are in the order of their size. `tile` is 0 if the length of the kernel's tiles is not known.
    """
    rank, tile = len(base.shape), tile or max(_USUAL_TILES)
    repeat = BLOCKS_PER_REPEAT * block_elements(base.dtype)
    widths = _around([tile, 2 * tile, *(cores * share for share in _USUAL_SHARES), cores * tile, 2 * cores * tile])
    widths.append(2 * cores * tile + tile // 2 + 1)  # whole tiles on every core, and then a ragged one
    widths += _around([MOST_REPEATS * repeat, (MOST_REPEATS + 1) * repeat])
    widths += _around([_SIXTEEN_BITS // dtypes.itemsize(base.dtype), _SIXTEEN_BITS])
    one_row = (1,) * (rank - 1)
    shapes: set[Shape] = {(*one_row, width) for width in widths}
    if rank > 1:
        for most in (MOST_REPEATS, MOST_BURSTS, _SIXTEEN_BITS - 1):
            # Just more rows than the field holds: in all, and for each core.
            shapes |= {_along(base.shape, 0, most + 2), _along(base.shape, 0, cores * (most + 2))}
    generator = random.Random(seed)
    longest = math.log(MOST_ELEMENTS / 8) / rank
    for _ in range(_RANDOM_SHAPES):
        shapes.add(tuple(int(math.exp(generator.uniform(0, longest))) for _ in range(rank)))
    affordable = [shape for shape in shapes if math.prod(shape) <= MOST_ELEMENTS]
    return sorted(affordable, key=lambda shape: (math.prod(shape), shape))


def outer_axes(shape: Shape) -> list[int]:
    """Returns the first axis and, if that is another, the last."""
    return sorted({0, len(shape) - 1})


def _around(sizes: Iterable[int]) -> list[int]:
    return [near for size in sizes for near in (size, size - 1, size + 1) if near > 0]


def _along(shape: Shape, axis: int, size: int) -> Shape:
    """Returns the shape with another size along one axis. The others stay as they are for as long as that is cheap."""
    shape = with_size(shape, axis, size)
    for other in range(len(shape)):
        if other != axis and math.prod(shape) > _CHEAP:
            most = _SHORT_ROW if other == len(shape) - 1 else 1
            shape = with_size(shape, other, min(shape[other], most))
    return shape
