"""Reads the pattern of the wrong elements: the marks of core.evidence.SIGNATURES that one run can show."""

import numpy as np

from ...core.evidence import Statistics
from ...core.trace import Writes
from .statistics import runs_of

_BLOCK_BYTES = 32


def read_pattern(actual: np.ndarray, wrong: np.ndarray, statistics: Statistics, writes: Writes | None) -> set[str]:
    if not wrong.any():
        return set()
    written = writes.writer >= 0 if writes else np.ones_like(wrong)
    marks = {
        "all-zero": not actual.any(),
        "never-written": (wrong & ~written).any(),
        "non-finite": (wrong & written & ~np.isfinite(actual)).any(),
        "slightly-off": statistics.cosine > 0.9999
        and not (statistics.nan or statistics.inf)
        and statistics.max_abs_err < 0.02 * np.abs(actual[np.isfinite(actual)]).max(initial=0),
    }
    if writes and writes.transfers:
        marks["tail-only"] = _only_tails(wrong, writes)
        marks["tile-periodic"] = not marks["tail-only"] and _starts_on_tiles(wrong, writes)
        marks["cores-overlap"] = _cores_overlap(writes)
    return {name for name, present in marks.items() if present}


def _only_tails(wrong: np.ndarray, writes: Writes) -> bool:
    """Each run of errors is less than a block left unwritten, the end of the output, or in a short tile."""
    tile, block = writes.tile_elements, _BLOCK_BYTES // writes.placement.itemsize
    sizes = np.array([transfer.bytes * transfer.count // writes.placement.itemsize for transfer in writes.transfers])
    starts, ends = runs_of(wrong)
    writers = writes.writer[starts]
    in_short_tile = (writers >= 0) & (sizes[writers] < tile) & (ends - starts <= sizes[writers])
    left_over = (writers < 0) & ((ends - starts < block) | ((ends == len(wrong)) & (ends - starts < tile)))
    return bool((in_short_tile | left_over).all()) and wrong.mean() < 0.5


def _starts_on_tiles(wrong: np.ndarray, writes: Writes) -> bool:
    """Whole tiles are wrong or right, and some of each."""
    written = writes.writer >= 0
    totals = np.bincount(writes.writer[written], minlength=len(writes.transfers))
    errors = np.bincount(writes.writer[written & wrong], minlength=len(writes.transfers))
    spoiled, clean = (errors > 0.4 * totals).sum(), ((errors == 0) & (totals > 0)).sum()
    return bool(spoiled and clean and spoiled + clean >= 0.9 * (totals > 0).sum())


def _cores_overlap(writes: Writes) -> bool:
    reach, owner = 0, -1
    for begin, end, core in sorted((*run, transfer.core) for transfer in writes.transfers for run in transfer.runs()):
        if owner not in (-1, core) and begin < reach:
            return True
        if end > reach:
            reach, owner = end, core
    return False
