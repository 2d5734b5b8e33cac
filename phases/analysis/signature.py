"""Reads the pattern of the wrong elements: those marks of a signature that one run can show."""

import numpy as np

from ...core.signature import Mark
from ...core.statistics import Statistics
from ...instrument.ascendc.calls import BLOCK_BYTES
from .spread import ErrorPositions
from .tiling import Tiling

# Slight errors leave the output's direction as it was, and are all below this share of a typical value.
_SLIGHT_COSINE, _SLIGHT_ERROR = 0.9999, 0.1
# A tile is spoiled if more than this share of it is wrong. Not all of it need be: two values often agree, as zeros do.
_SPOILED_TILE = 0.4
_MOST_TILES = 0.9  # must be either spoiled or clean, which leaves room for a short last one
_LARGEST_TAILS = 0.5  # of the output; more than that is no tail
# Without a tiling, only the positions tell, so the pattern must be plainer.
_DENSE = 0.8  # of a stretch's elements are wrong
_TAIL_START = 0.75  # of a row or of the output lies before its tail
_SHORTEST_BLOCK, _LONGEST_BLOCK = BLOCK_BYTES // 4, BLOCK_BYTES  # in elements, for types of four bytes and of one
_MOST_STRETCHES = 0.8  # start on a block


def read_pattern(figures: Statistics, where: ErrorPositions, typical: float, wrote_non_finite: bool) -> list[Mark]:
    """Returns the marks that one output shows, in the order of their names. `typical` is the size of its values."""
    marks, tiling = [], where.tiling
    if figures.all_zero:
        marks.append(Mark.ALL_ZERO)
    if where.unwritten:
        marks.append(Mark.NEVER_WRITTEN)
    if wrote_non_finite:
        marks.append(Mark.NON_FINITE)
    if _is_slightly_off(figures, typical):
        marks.append(Mark.SLIGHTLY_OFF)
    if tiling and len(tiling.starts):
        marks += _marks_of_tiles(where, tiling)
    elif tiling is None and Mark.SLIGHTLY_OFF not in marks:
        marks += _marks_of_positions(figures, where)
    return sorted(marks)


def _is_slightly_off(figures: Statistics, typical: float) -> bool:
    if figures.rounding_only:
        return True
    if figures.nan or figures.inf:
        return False
    return figures.cosine > _SLIGHT_COSINE and figures.max_abs_err < _SLIGHT_ERROR * typical


def _marks_of_tiles(where: ErrorPositions, tiling: Tiling) -> list[Mark]:
    marks = []
    if _only_tails(where, tiling):
        marks.append(Mark.TAIL_ONLY)
    elif _whole_tiles(where, tiling):
        marks.append(Mark.TILE_PERIODIC)
    if tiling.writes is not None and any(tiling.writes.collisions()):
        marks.append(Mark.CORES_OVERLAP)
    return marks


def _only_tails(where: ErrorPositions, tiling: Tiling) -> bool:
    """Tells whether each run of errors is less than a block left unwritten, the output's end, or in a short tile."""
    tile, block = tiling.sizes.max(), BLOCK_BYTES // tiling.itemsize
    starts, ends = where.runs.starts, where.runs.ends
    stores, lengths = tiling.store_of(starts), ends - starts
    is_stored = stores >= 0
    in_short_tile = is_stored & (tiling.sizes[stores] < tile) & (lengths <= tiling.sizes[stores])
    left_over = ~is_stored & ((lengths < block) | ((ends == where.elements) & (lengths < tile)))
    is_tail = in_short_tile | left_over
    if tiling.writes is None:
        # The user's lengths cannot tell what a store left out, so the last block of any tile may be that.
        is_tail |= is_stored & (lengths <= block) & (ends == (tiling.starts + tiling.sizes)[stores])
    return bool(is_tail.all()) and where.runs.members < _LARGEST_TAILS * where.elements


def _whole_tiles(where: ErrorPositions, tiling: Tiling) -> bool:
    """Tells whether whole tiles are wrong or right, and some of each."""
    errors, totals = where.by_store, tiling.owned
    spoiled = (errors > _SPOILED_TILE * totals).sum()
    clean = ((errors == 0) & (totals > 0)).sum()
    return bool(spoiled and clean and spoiled + clean >= _MOST_TILES * (totals > 0).sum())


def _marks_of_positions(figures: Statistics, where: ErrorPositions) -> list[Mark]:
    starts, ends = where.runs.stretches()
    if figures.mismatches <= _DENSE * (ends - starts).sum():
        return []
    ends_the_output = len(starts) == 1 and ends[0] == where.elements and starts[0] >= _TAIL_START * where.elements
    if ends_the_output or _only_ends_of_rows(where):
        return [Mark.TAIL_ONLY]
    are_blocks = (starts % _SHORTEST_BLOCK == 0).mean() >= _MOST_STRETCHES and (ends - starts).min() >= _SHORTEST_BLOCK
    if are_blocks and figures.period is not None:
        return [Mark.TILE_PERIODIC]
    return []


def _only_ends_of_rows(where: ErrorPositions) -> bool:
    if not where.width or not where.columns[-1]:
        return False
    first_column = np.flatnonzero(where.columns)[0]
    return bool(first_column >= max(_TAIL_START * where.width, where.width - _LONGEST_BLOCK))
