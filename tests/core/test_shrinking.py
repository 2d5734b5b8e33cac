"""The searches of phase 3, against conditions whose answers are known."""

import random

import pytest
import torch
from ascend_precision.backends.worker.replay.changed_inputs import ramp
from ascend_precision.core.case import RAMP_PERIODS, tied_shape
from ascend_precision.core.shrinking import minimal_set, shrink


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
