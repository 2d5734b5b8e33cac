"""Where the wrong elements of a product lie by base block, which is what one store writes, and by fractal."""

import numpy as np

from ...core.statistics import BlockSpread
from ...core.trace import Transfer, Writes
from ...core.trial import Compared
from ...instrument.ascendc.cube import FRACTAL_LINES
from .spread import affected, rounded_up

_MOST_ELEMENTS = 1 << 24  # a larger output would need too much memory for this
_MOST_FRACTALS = 32  # along a side of the map


def spread_by_block(pair: Compared, writes: Writes) -> BlockSpread | None:
    """Returns None unless the output is stored in rectangles, and some of what they cover is wrong."""
    if pair.actual.ndim < 2 or not 0 < pair.actual.size <= _MOST_ELEMENTS or pair.actual.size != len(writes.writer):
        return None
    width, itemsize = pair.actual.shape[-1], writes.placement.itemsize
    sides = [_sides_of(store, width, itemsize) for store in writes.transfers]
    stored = np.flatnonzero(writes.writer >= 0)
    is_wrong = pair.tolerance.scaled_to(pair.expected).mismatches(pair.actual, pair.expected).ravel()[stored]
    if None in sides or not is_wrong.any():
        return None
    block = writes.writer[stored]
    starts = np.array([writes.element(store.begin) for store in writes.transfers])
    row, column = np.divmod(stored - starts[block], width)
    rows, columns = np.array(sides).max(axis=0).tolist()
    spoiled = np.unique(block[is_wrong])
    return BlockSpread(
        rows=rows,
        columns=columns,
        blocks=affected(spoiled, len(sides)),
        only_short=all(sides[number] != (rows, columns) for number in spoiled),
        fractals=_shares(row // FRACTAL_LINES, column // FRACTAL_LINES, is_wrong),
        fractal_rows=affected(row[is_wrong] % FRACTAL_LINES, min(rows, FRACTAL_LINES)),
        fractal_columns=affected(column[is_wrong] % FRACTAL_LINES, min(columns, FRACTAL_LINES)),
    )


def _sides_of(store: Transfer, width: int, itemsize: int) -> tuple[int, int] | None:
    run = store.bytes // itemsize
    if store.count > 1:
        return (store.count, run) if store.step == width * itemsize else None
    if run <= width:
        return 1, run
    return None if run % width else (run // width, width)


def _shares(down: np.ndarray, across: np.ndarray, is_wrong: np.ndarray) -> list[list[float]]:
    """Returns the share of wrong elements at each place that a fractal has in a block."""
    is_shown = (down < _MOST_FRACTALS) & (across < _MOST_FRACTALS)
    shape = int(down[is_shown].max()) + 1, int(across[is_shown].max()) + 1
    cells = np.ravel_multi_index((down[is_shown], across[is_shown]), shape)
    totals = np.bincount(cells, minlength=shape[0] * shape[1])
    wrong = np.bincount(cells, weights=is_wrong[is_shown], minlength=len(totals))
    return rounded_up((wrong / np.maximum(totals, 1)).reshape(shape))
