"""An output of two or more axes by its rows and columns, shaded by how many elements are wrong."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from ....core.cores import core_label
from ....core.messages import NOTHING, Message, say, sentences
from ....core.trace import Writes
from ...report.drawings import Bar, Drawing
from .shading import shaded_runs

_MOST_ROWS, _MOST_COLUMNS = 128, 64  # of cells
_MOST_LABELS = 32
_MOST_BOUNDARIES = 600
_MOST_TITLES = 1000  # the bars of a noisy map would make the page large with theirs


def draw_matrix_map(wrong: np.ndarray, writes: Writes | None) -> Drawing:
    """Draws a matrix of marks, with a line wherever another core takes over."""
    height, width = wrong.shape
    tops, lefts = _cuts(height, _MOST_ROWS), _cuts(width, _MOST_COLUMNS)
    counts = np.add.reduceat(np.add.reduceat(wrong, tops[:-1], axis=0, dtype=np.int64), lefts[:-1], axis=1)
    bars = []
    for row, (top, bottom) in enumerate(pairwise(tops)):
        for first, end, style in shaded_runs(counts[row], np.diff(lefts) * (bottom - top)):
            title = say(
                "{count} wrong in rows {top}-{bottom}, columns {left}-{right}",
                count=int(counts[row, first:end].sum()),
                top=top,
                bottom=bottom - 1,
                left=lefts[first],
                right=lefts[end] - 1,
            )
            span = (lefts[end] - lefts[first]) / width
            bars.append(Bar(row=row, start=lefts[first] / width, width=span, style=style, title=title))
    if len(bars) > _MOST_TITLES:
        bars = [replace(bar, title=NOTHING) for bar in bars]
    caption = say("The output as {rows} rows of {columns} columns. Darker is more wrong.", rows=height, columns=width)
    if writes and writes.transfers and len(writes.writer) == wrong.size:
        cores = np.array([*(store.core for store in writes.transfers), -1])[writes.writer].reshape(wrong.shape)
        boundaries = _boundaries(cores, tops, lefts)
        if 0 < len(boundaries) <= _MOST_BOUNDARIES:
            bars += boundaries
            caption = sentences(caption, say("Lines part the shares of the cores."))
    every = 1 << ((len(tops) - 2) // _MOST_LABELS).bit_length()
    labels: list[str | Message] = [str(top) if row % every == 0 else "" for row, top in enumerate(tops[:-1])]
    return Drawing(caption, labels, bars, rows_per_label=every)


def _cuts(length: int, most: int) -> list[int]:
    """Returns where each cell starts, and where the last ends. A cell is a power of two long, as blocks are."""
    step = 1 << ((length - 1) // most).bit_length()
    return [*range(0, length, step), length]


def _boundaries(cores: np.ndarray, tops: list[int], lefts: list[int]) -> list[Bar]:
    """Returns the edges between the cells of different cores. Those between rows are left out if they are many."""
    owners, width = cores[np.ix_(tops[:-1], lefts[:-1])], lefts[-1]
    bars = []
    for row, column in zip(*np.nonzero((owners[:, 1:] != owners[:, :-1]) & (owners[:, 1:] >= 0)), strict=True):
        title = say("core {core}", core=core_label(int(owners[row, column + 1])))
        bars.append(Bar(row=int(row), start=lefts[column + 1] / width, style="tile", title=title))
    changes = (owners[1:] != owners[:-1]) & (owners[1:] >= 0)
    if changes.any(axis=1).sum() <= _MOST_LABELS // 2:
        for row in np.flatnonzero(changes.any(axis=1)):
            edges = np.flatnonzero(np.diff(changes[row], prepend=False, append=False)).reshape(-1, 2)
            for first, end in edges:
                span = (lefts[end] - lefts[first]) / width
                bars.append(Bar(row=int(row) + 1, start=lefts[first] / width, width=span, style="above"))
    return bars
