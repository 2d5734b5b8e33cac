"""Where the wrong elements lie, gathered from their indices a batch at a time."""

import math

import numpy as np

from ...core.statistics import Affected, ErrorMap, ErrorSpread
from .tiling import Tiling

_KEPT_RUNS = 1 << 16
_SAMPLE = 2048
_SHOWN_RANGES = 8
_MAP_WIDTH, _MAP_ROWS, _FLAT_MAP_ROWS = 64, 8, 4
_MOST_COLUMNS = 1 << 24
# An element that is right by chance does not end a stretch of errors.
_BRIDGED = 16


class Runs:
    """Of consecutive numbers. Only the first are kept, and all are counted."""

    def __init__(self) -> None:
        self.starts, self.ends = np.empty(0, np.int64), np.empty(0, np.int64)
        self.count = self.members = self.longest = 0
        self._last = (-2, -2)

    def add(self, ascending: np.ndarray) -> None:
        """Numbers may repeat, also from the batch before."""
        breaks = np.flatnonzero(np.diff(ascending) > 1)
        starts, ends = ascending[np.append(0, breaks + 1)], ascending[np.append(breaks, -1)] + 1
        if starts[0] <= self._last[1]:
            starts[0] = self._last[0]
            self.count, self.members = self.count - 1, self.members - (self._last[1] - self._last[0])
        room = max(_KEPT_RUNS - self.count, 0)
        if room:
            self.starts = np.append(self.starts[: self.count], starts[:room])
            self.ends = np.append(self.ends[: self.count], ends[:room])
        self.count, self.members = self.count + len(starts), self.members + int((ends - starts).sum())
        self.longest, self._last = max(self.longest, int((ends - starts).max())), (int(starts[-1]), int(ends[-1]))

    def affected(self, total: int) -> Affected:
        pairs = zip(self.starts[:_SHOWN_RANGES].tolist(), (self.ends[:_SHOWN_RANGES] - 1).tolist(), strict=True)
        return Affected(self.members, total, list(pairs))

    def stretches(self) -> tuple[np.ndarray, np.ndarray]:
        apart = np.flatnonzero(self.starts[1:] - self.ends[:-1] >= _BRIDGED)
        return self.starts[np.append(0, apart + 1)], self.ends[np.append(apart, -1)]

    def period(self) -> int | None:
        """The distance at which the runs recur, or else most of the stretches."""
        for starts, needed in ((self.starts, 0.9), (self.stretches()[0], 0.6)):
            gaps, counts = np.unique(np.diff(starts), return_counts=True)
            if counts.sum() >= 2 and counts.max() >= needed * counts.sum():
                return int(gaps[counts.argmax()])
        return None


def _affected(numbers: np.ndarray, total: int) -> Affected:
    runs = Runs()
    if len(numbers):
        runs.add(np.unique(numbers))
    return runs.affected(total)


class Whereabouts:
    def __init__(self, shape: tuple[int, ...], tiling: Tiling | None) -> None:
        self.tiling, self.elements = tiling, math.prod(shape)
        self.width = shape[-1] if shape and shape[-1] < self.elements and shape[-1] <= _MOST_COLUMNS else 0
        self.runs, self._rows = Runs(), Runs()
        self.columns = np.zeros(self.width, bool)
        self.by_store = np.zeros(len(tiling.starts) + 1 if tiling else 0, np.int64)  # first, those of no store
        self.sample, self._stride = np.empty(0, np.int64), 1
        self._is_grid = self.width >= 8
        self._cell = (
            (-(-self.elements // self.width // _MAP_ROWS), -(-self.width // _MAP_WIDTH))
            if self._is_grid
            else (0, -(-self.elements // (_MAP_WIDTH * _FLAT_MAP_ROWS)))
        )
        self._by_cell = np.zeros(_MAP_WIDTH * _MAP_ROWS, np.int64)

    def add(self, indices: np.ndarray) -> None:
        self.sample = np.append(self.sample, indices[-self.runs.members % self._stride :: self._stride])
        while len(self.sample) > _SAMPLE:
            self.sample, self._stride = self.sample[::2], 2 * self._stride
        self.runs.add(indices)
        cells = indices // self._cell[1]
        if self.width:
            rows = indices // self.width
            columns = indices - rows * self.width
            self._rows.add(rows)
            self.columns[columns] = True
            cells = rows // self._cell[0] * _MAP_WIDTH + columns // self._cell[1] if self._is_grid else cells
        self._by_cell += np.bincount(cells, minlength=len(self._by_cell))
        if self.tiling:
            stores = self.tiling.store_of(indices) + 1
            counts = np.bincount(stores - stores.min())
            self.by_store[stores.min() :][: len(counts)] += counts

    def spread(self) -> ErrorSpread:
        rows = self._rows.affected(self.elements // self.width) if self.width else None
        columns = _affected(np.flatnonzero(self.columns), self.width) if self.width else None
        tiles = cores = None
        if self.tiling and (spoiled := np.flatnonzero(self.by_store[1:])).size:
            tiles = Affected(len(spoiled), len(self.tiling.tiles), _affected(self.tiling.tiles[spoiled], 0).ranges)
            if self.tiling.cores is not None:
                cores = _affected(self.tiling.cores[spoiled], len(np.unique(self.tiling.cores)))
        elements = self.runs.affected(self.elements)
        return ErrorSpread(self.runs.count, self.runs.longest, elements, rows, columns, tiles, cores, self._map())

    def _map(self) -> ErrorMap:
        def sizes(total: int, step: int) -> np.ndarray:
            return np.diff(np.arange(0, total, step), append=total)

        rows, columns = self._cell
        if self._is_grid:
            totals = np.outer(sizes(self.elements // self.width, rows), sizes(self.width, columns))
            shares = self._by_cell.reshape(-1, _MAP_WIDTH)[: len(totals), : totals.shape[1]] / totals
            return ErrorMap(_rounded(shares).tolist(), rows, columns)
        totals = sizes(self.elements, columns)
        cells = _rounded(self._by_cell[: len(totals)] / totals).tolist()
        return ErrorMap([cells[at : at + _MAP_WIDTH] for at in range(0, len(cells), _MAP_WIDTH)], None, columns)


def _rounded(shares: np.ndarray) -> np.ndarray:
    """Up, so that one wrong element among millions still shows."""
    return np.ceil(shares * 100) / 100
