"""The searches of phase 3, against conditions whose answers are known."""

import random

import pytest
import torch
from ascend_precision.backends.worker.replay.changed_inputs import ramp
from ascend_precision.core.case import RAMP_PERIODS, tied_shape
from ascend_precision.core.shrinking import ladder, minimal_set, shrink


def shrunk(shape, judge):
    return shrink(shape, 1024, lambda shapes: [judge(*candidate) for candidate in shapes])


def test_a_sharp_boundary_is_found_with_its_neighbour():
    found = shrunk((100000,), lambda size: "fails" if size > 4321 else "passes")
    assert (found.smallest, found.neighbour) == ((4322,), (4321,))


def test_failure_need_not_grow_with_size():
    found = shrunk((7, 50257), lambda rows, size: "fails" if size > 1024 and size % 8 else "passes")
    assert (found.smallest, found.neighbour) == ((1, 1025), (1, 1024))


def test_a_refused_shape_is_neither_the_failure_nor_the_neighbour():
    found = shrunk((8192,), lambda size: "other" if size % 32 else "fails" if size > 1000 else "passes")
    assert (found.smallest, found.neighbour) == ((1024,), (992,))


@pytest.mark.parametrize(
    ("shape", "fails", "smallest", "neighbour"),
    [
        ((100003,), lambda n: n > 12345, (12346,), (12345,)),
        ((100003,), lambda n: n % 16 != 0, (1,), (16,)),
        ((100, 256), lambda rows, _: rows > 48 and rows % 48 != 0, (49, 1), (48, 1)),
        ((7, 4099), lambda _, width: width > 1024 and width % 1024 == 3, (1, 1027), (1, 1026)),
    ],
)
def test_shrinking_finds_the_smallest_shape(shape, fails, smallest, neighbour):
    found = shrink(shape, 1024, lambda shapes: ["fails" if fails(*each) else "passes" for each in shapes])
    assert (found.smallest, found.neighbour) == (smallest, neighbour)


def test_shrinking_keeps_to_shapes_that_the_host_takes():
    def run(shapes):
        return ["other" if n % 32 else "fails" if n > 5000 else "passes" for (n,) in shapes]

    found = shrink((65536,), 0, run)
    assert (found.smallest, found.neighbour) == ((5024,), (4992,))


def test_the_ladder_grows_by_tiles_and_then_by_rows():
    assert ladder((3, 5, 300), 100) == [
        *[(1, 1, 32), (1, 1, 100), (1, 1, 200)],
        *[(1, 1, 300), (1, 2, 300), (1, 4, 300)],
        *[(1, 5, 300), (2, 5, 300)],
    ]
    assert ladder((), 100) == ladder((32,), 100) == []


@pytest.mark.parametrize("seed", range(10))
def test_the_minimal_set_is_what_is_needed(seed):
    chance = random.Random(seed)
    needed = set(chance.sample(range(20), chance.randint(1, 4)))
    assert set(minimal_set(range(20), lambda kept: needed <= set(kept))) == needed


def test_inputs_keep_their_ties():
    old, new = (8, 30, 512), (2, 5, 64)
    assert [tied_shape(shape, old, new) for shape in ((512,), (8, 30), (8, 30, 1), (3,))] == [
        (64,),
        (2, 5),
        (2, 5, 1),
        (3,),
    ]


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
@pytest.mark.parametrize("bounds", [(1.0, 2.0), (-4.0, 4.0), (0.0, 1.0), (100.0, 3000.0)])
def test_the_ramp_is_distinct_and_stays_in_range(dtype, bounds):
    values = ramp(*bounds, RAMP_PERIODS[0], dtype).double()
    assert (values.diff() > 0).all()
    assert bounds[0] <= values[0] < values[-1] <= bounds[1] * 1.004
