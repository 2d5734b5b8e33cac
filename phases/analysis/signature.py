"""Reads the pattern of the wrong elements: the marks of core.evidence.SIGNATURES that one run can show."""

import numpy as np

from ...core.statistics import Statistics
from .spread import Whereabouts
from .tiling import Tiling

_BLOCK_BYTES = 32
_SLIGHT = 0.1  # of a typical value


def read_pattern(figures: Statistics, where: Whereabouts, typical: float, wrote_non_finite: bool) -> list[str]:
    tiling, is_finite = where.tiling, not (figures.nan or figures.inf)
    marks = {
        "all-zero": figures.all_zero,
        "never-written": tiling is not None and where.by_store[0] > 0,
        "non-finite": wrote_non_finite,
        "slightly-off": figures.rounding_only
        or (figures.cosine > 0.9999 and is_finite and figures.max_abs_err < _SLIGHT * typical),
    }
    if tiling and len(tiling.starts):
        marks["tail-only"] = _only_tails(where, tiling)
        marks["tile-periodic"] = not marks["tail-only"] and _starts_on_tiles(where, tiling)
        marks["cores-overlap"] = tiling.writes is not None and any(tiling.writes.collisions())
    elif tiling is None and not marks["slightly-off"]:
        starts, ends = where.runs.stretches()
        is_dense = figures.mismatches > 0.8 * (ends - starts).sum()
        last_columns = np.flatnonzero(where.columns)[:1] >= max(0.75 * where.width, where.width - _BLOCK_BYTES)
        at_the_end = len(starts) == 1 and ends[0] == where.elements and starts[0] >= 0.75 * where.elements
        marks["tail-only"] = is_dense and (at_the_end or (bool(last_columns.any()) and bool(where.columns[-1])))
        on_blocks = (starts % 8 == 0).mean() >= 0.8 and (ends - starts).min() >= 8
        marks["tile-periodic"] = is_dense and not marks["tail-only"] and figures.period is not None and on_blocks
    return sorted(name for name, present in marks.items() if present)


def _only_tails(where: Whereabouts, tiling: Tiling) -> bool:
    """Each run of errors is less than a block left unwritten, the end of the output, or in a short tile."""
    tile, block = tiling.sizes.max(), _BLOCK_BYTES // tiling.itemsize
    starts, ends = where.runs.starts, where.runs.ends
    stores, lengths = tiling.store_of(starts), ends - starts
    in_short_tile = (stores >= 0) & (tiling.sizes[stores] < tile) & (lengths <= tiling.sizes[stores])
    left_over = (stores < 0) & ((lengths < block) | ((ends == where.elements) & (lengths < tile)))
    ends_a_tile = (stores >= 0) & (lengths <= block) & (ends == (tiling.starts + tiling.sizes)[stores])
    is_tail = in_short_tile | left_over | (ends_a_tile & (tiling.writes is None))
    return bool(is_tail.all()) and where.runs.members < 0.5 * where.elements


def _starts_on_tiles(where: Whereabouts, tiling: Tiling) -> bool:
    """Whole tiles are wrong or right, and some of each."""
    errors, totals = where.by_store[1:], tiling.owned
    spoiled, clean = (errors > 0.4 * totals).sum(), ((errors == 0) & (totals > 0)).sum()
    return bool(spoiled and clean and spoiled + clean >= 0.9 * (totals > 0).sum())
