import math
import random

import pytest
from ascend_precision.core.resizing import Resizing, resizings, smaller_size


def test_a_smaller_size_with_room_to_spare_divides_among_any_cores_as_the_real_one():
    draw = random.Random(0)
    for _ in range(300):
        size, most = draw.randrange(2000, 2**31), draw.randrange(960, 2000)
        smaller = smaller_size(size, most)
        assert 0 < smaller <= most
        assert all(smaller % cores == size % cores for cores in (8, 20, 24, 32, 40, 48, 64))


@pytest.mark.parametrize(
    ("size", "most", "smaller"),
    [(2**30, 2**23, 2**22), (4096, 42, 16), (4099, 42, 19), (8, 5, 4), (8, 0.1, 1), (6, 9, 6)],
)
def test_a_smaller_size_keeps_its_alignment_or_its_tail(size, most, smaller):
    assert smaller_size(size, most) == smaller


def test_the_batch_shrinks_first_in_every_tensor_that_has_it():
    first, *_ = resizings([(512,), (4096, 512), (4096,)], 16)
    assert dict(first.shapes) == {(4096, 512): (256, 512), (4096,): (256,)}
    assert (first.sizes, first.factor, first.divides_alike) == ((), 16, True)


def test_a_size_that_two_axes_share_is_also_tried_on_both():
    assert [one.new for one in resizings([(4096, 4096)], 16)][:2] == [(256, 4096), (256, 256)]


def test_the_rows_of_the_first_matrix_are_tried_without_the_larger_weights():
    second = resizings([(1024, 8192), (8192, 8192), (8192,)], 64)[1]
    ((old, (rows, width)),) = second.shapes
    assert (old, width) == ((1024, 8192), 8192) and rows <= 16


def test_inner_axes_shrink_where_the_batch_is_not_enough():
    first, *_ = resizings([(2, 3, 512, 512)], 256)
    assert first.new[:2] == (1, 3) and first.new[2] == first.new[3]
    assert math.prod(first.new) * 256 <= 2 * 3 * 512 * 512
    assert not first.divides_alike


@pytest.mark.parametrize("shapes", [[], [()], [(0, 8)], [(1, 8)]])
def test_some_shapes_cannot_shrink(shapes):
    assert resizings(shapes, 4) == []


@pytest.mark.parametrize(
    ("number", "is_stale"),
    [
        (4096, True),
        (4095, True),
        (4096 * 96, True),
        (0.000244, True),
        (1 / 64, True),
        (64, False),
        (96, False),
        (0.5, False),
    ],
)
def test_a_number_is_stale_if_it_could_come_from_a_size_that_changes(number, is_stale):
    assert Resizing((((4096, 96), (256, 96)),)).is_stale(number) == is_stale
