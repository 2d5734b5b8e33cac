"""Errors are counted by the block that one store writes, and by their place within it."""

import numpy as np
from ascend_precision.core.tolerance import Tolerance
from ascend_precision.core.trace import Placement, Site, Transfer, Writes
from ascend_precision.core.trial import Compared
from ascend_precision.phases.analysis.fractals import spread_by_block

HEIGHT, WIDTH = 40, 64  # in blocks of 32 x 32, of which the lower two have 8 rows


def spread(rows, columns, pitch=WIDTH):
    corners = [(row, column) for row in (0, 32) for column in (0, 32)]
    stores = [
        Transfer(Site(1, ()), core, 0, True, 0, 4 * (row * WIDTH + column), 4 * 32, 4 * pitch, min(32, HEIGHT - row))
        for core, (row, column) in enumerate(corners)
    ]
    expected = np.ones((HEIGHT, WIDTH), np.float32)
    actual = expected.copy()
    actual[rows, columns] = 2
    pair = Compared("c", actual, expected, "float32", "float32", Tolerance(1e-3, 1e-3))
    return spread_by_block(pair, Writes(Placement(0, 0, 4, HEIGHT * WIDTH), stores))


def test_errors_in_the_second_column_of_fractals_of_the_short_blocks():
    found = spread(slice(32, 40), np.r_[16:32, 48:64])
    assert (found.rows, found.columns, found.blocks.count, found.blocks.total) == (32, 32, 2, 4)
    assert found.only_short
    assert found.fractals == [[0, 0.34], [0, 0]]  # 8 of the 24 rows at that place, rounded up
    assert (found.fractal_rows.ranges, found.fractal_columns.count) == ([(0, 7)], 16)


def test_an_error_in_a_full_block_is_not_one_of_the_short_ones():
    found = spread(17, 3)
    assert not found.only_short
    assert (found.fractal_rows.ranges, found.fractal_columns.ranges) == ([(1, 1)], [(3, 3)])


def test_stores_that_are_no_rectangles_of_the_output_have_no_blocks():
    assert spread(17, 3, pitch=48) is None
