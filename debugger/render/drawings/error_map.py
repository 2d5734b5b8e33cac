"""The output as rows of cells, shaded by how many elements are wrong, with the boundaries of tiles and cores."""

import math

import numpy as np

from ....core.cores import core_label
from ....core.evidence import Evidence
from ....core.messages import say, sentences
from ....core.trace import Writes
from ...report.drawings import Bar, Drawing
from .matrix_map import draw_matrix_map
from .shading import shaded_runs

# The page is about a thousand pixels wide, and the map should fit on one screen.
_CELLS_PER_ROW = 256
_SHORTEST_ROW = 64  # elements
_USUAL_ROWS = 24
_MOST_ROWS = 48  # where each is a core's
_MOST_BOUNDARIES_PER_ROW = 48


def draw_error_map(evidence: Evidence) -> Drawing | None:
    """Returns the map, or None if the kernel stopped early or no compared element is wrong."""
    compared = evidence.baseline.compared(evidence.case.tolerance)
    if compared is None or evidence.stopped:
        return None
    wrong = compared.tolerance.mismatches(compared.actual, compared.expected).ravel()
    if not wrong.any():
        return None
    writes = evidence.baseline.writes()
    columns = compared.actual.shape[-1] if compared.actual.ndim > 1 else 1
    if 1 < columns < wrong.size:
        return draw_matrix_map(wrong.reshape(-1, columns), writes)
    length = _row_length(wrong.size, writes)
    starts = range(0, wrong.size, length)
    bars = []
    for row, start in enumerate(starts):
        bars += _shaded_row(wrong[start : start + length], row, length)
    caption = say("The output in memory order, {length} elements to a row. Darker is more wrong.", length=length)
    if writes and writes.transfers:
        bars += _boundaries(writes, length)
        caption = sentences(caption, say("A thin line starts a tile, and a thick one starts another core's."))
    return Drawing(caption, [str(start) for start in starts], bars)


def _row_length(elements: int, writes: Writes | None) -> int:
    """Returns a core's share if the cores take ranges, and otherwise a whole number of tiles."""
    tile = 1
    if writes:
        first_stores: dict[int, int] = {}
        for transfer in writes.transfers:
            first_stores.setdefault(transfer.core, writes.element(transfer.begin))
        starts = sorted(first_stores.values())
        share = starts[1] - starts[0] if len(starts) > 1 else 0
        if share > 0 and elements <= share * _MOST_ROWS:
            return share
        tile = max(writes.tile_elements, 1)
    tiles_per_row = math.ceil(elements / (_USUAL_ROWS * tile))
    return min(elements, max(tiles_per_row * tile, _SHORTEST_ROW))


def _shaded_row(wrong: np.ndarray, row: int, length: int) -> list[Bar]:
    """Returns a bar for each stretch of cells with the same shade. The last row may be shorter than `length`."""
    edges = np.unique(np.arange(_CELLS_PER_ROW) * length // _CELLS_PER_ROW)
    edges = np.append(edges[edges < len(wrong)], len(wrong))
    wrong_in_cells = np.add.reduceat(wrong, edges[:-1], dtype=np.int64)
    bars = []
    for first_cell, end_cell, style in shaded_runs(wrong_in_cells, np.diff(edges)):
        first, end = int(edges[first_cell]), int(edges[end_cell])
        title = say(
            "{count} wrong in elements {first}-{last}",
            count=int(wrong[first:end].sum()),
            first=row * length + first,
            last=row * length + end - 1,
        )
        bars.append(Bar(row=row, start=first / length, width=(end - first) / length, style=style, title=title))
    return bars


def _boundaries(writes: Writes, length: int) -> list[Bar]:
    """Returns a line where each store starts. If those are too many to see, only the cores' are kept, or none."""
    elements = writes.placement.elements
    stores = sorted((writes.element(transfer.begin), transfer.core, transfer.tile) for transfer in writes.transfers)
    lines, previous_core = [], None
    for start, core, tile in stores:
        if not 0 <= start < elements:
            continue
        row, column = divmod(start, length)
        style = "tile" if core == previous_core else "core"
        title = say("core {core}, tile {tile}", core=core_label(core), tile=tile)
        lines.append(Bar(row=row, start=column / length, style=style, title=title))
        previous_core = core
    most = _MOST_BOUNDARIES_PER_ROW * math.ceil(elements / length)
    if len(lines) <= most:
        return lines
    between_cores = [line for line in lines if line.style == "core"]
    return between_cores if len(between_cores) <= most else []
