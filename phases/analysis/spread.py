"""Where the wrong elements lie, gathered from their indices a batch at a time."""

import math

import numpy as np

from ...core.statistics import Affected, ErrorMap, ErrorSpread
from .tiling import Tiling

# These three bound the memory, whatever the output's size.
_KEPT_RUNS = 1 << 16
_SAMPLE = 2048
_MOST_COLUMNS = 1 << 24
_SHOWN_RANGES = 8
_MAP_WIDTH, _MAP_ROWS, _FLAT_MAP_ROWS = 64, 8, 4  # cells, which fit a terminal
_NARROWEST_GRID = 8  # columns; an output with fewer is mapped as if it were flat
# An element that is right by chance does not end a stretch of errors. So many right ones in a row do.
_BRIDGED = 16
# The share of the gaps that must be equal to make a period. Stretches are fewer, and break at a core's end.
_EQUAL_GAPS_OF_RUNS, _EQUAL_GAPS_OF_STRETCHES = 0.9, 0.6


class Runs:
    """Ranges of consecutive numbers. Only the first are kept, and all are counted."""

    def __init__(self) -> None:
        self.starts = np.empty(0, np.int64)
        self.ends = np.empty(0, np.int64)  # each is one past its run
        self.count = self.members = self.longest = 0
        self._last_start = self._last_end = -1

    def add(self, ascending: np.ndarray) -> None:
        """Adds a batch of numbers. They may repeat, also from the batch before."""
        breaks = np.flatnonzero(np.diff(ascending) > 1)
        starts = ascending[np.append(0, breaks + 1)]
        ends = ascending[np.append(breaks, -1)] + 1
        if starts[0] <= self._last_end:  # the last run goes on, so it is taken back and counted anew
            starts[0] = self._last_start
            self.count -= 1
            self.members -= self._last_end - self._last_start
        room = _KEPT_RUNS - self.count
        if room > 0:
            self.starts = np.append(self.starts[: self.count], starts[:room])
            self.ends = np.append(self.ends[: self.count], ends[:room])
        lengths = ends - starts
        self.count += len(starts)
        self.members += int(lengths.sum())
        self.longest = max(self.longest, int(lengths.max()))
        self._last_start, self._last_end = int(starts[-1]), int(ends[-1])

    def affected(self, total: int) -> Affected:
        firsts, lasts = self.starts[:_SHOWN_RANGES], self.ends[:_SHOWN_RANGES] - 1
        return Affected(self.members, total, list(zip(firsts.tolist(), lasts.tolist(), strict=True)))

    def stretches(self) -> tuple[np.ndarray, np.ndarray]:
        """Returns the starts and the ends of the runs, with those that lie close together joined."""
        apart = np.flatnonzero(self.starts[1:] - self.ends[:-1] >= _BRIDGED)
        return self.starts[np.append(0, apart + 1)], self.ends[np.append(apart, -1)]

    def period(self) -> int | None:
        """Returns the distance at which the runs recur, or else most of the stretches."""
        return _common_gap(self.starts, _EQUAL_GAPS_OF_RUNS) or _common_gap(
            self.stretches()[0], _EQUAL_GAPS_OF_STRETCHES
        )


def _common_gap(starts: np.ndarray, needed: float) -> int | None:
    """Returns the gap that has the needed share of all. That is over half, so only the median can have it."""
    gaps = np.diff(starts)
    if len(gaps) < 2:
        return None
    middle = len(gaps) // 2
    median = np.partition(gaps, middle)[middle]
    return int(median) if np.count_nonzero(gaps == median) >= needed * len(gaps) else None


def affected(numbers: np.ndarray, total: int) -> Affected:
    """Describes some of the numbers below a total. They may repeat, and be in any order."""
    runs = Runs()
    if len(numbers):
        runs.add(np.unique(numbers))
    return runs.affected(total)


def _divide_up(total: int, parts: int) -> int:
    return (total + parts - 1) // parts


def _cell_sizes(total: int, step: int) -> np.ndarray:
    return np.diff(np.arange(0, total, step), append=total)


def rounded_up(shares: np.ndarray) -> list:
    """Rounds up to whole percents, so that one wrong element among millions still shows."""
    return (np.ceil(shares * 100) / 100).tolist()


class _GridMap:
    """Counts the wrong elements of an output that has rows, in cells of several rows and columns."""

    def __init__(self, height: int, width: int) -> None:
        self._height, self._width = height, width
        self._cell_rows, self._cell_columns = _divide_up(height, _MAP_ROWS), _divide_up(width, _MAP_WIDTH)
        self._counts = np.zeros(_MAP_WIDTH * _MAP_ROWS, np.int64)

    def add(self, rows: np.ndarray, columns: np.ndarray) -> None:
        cells = rows // self._cell_rows * _MAP_WIDTH + columns // self._cell_columns
        self._counts += np.bincount(cells, minlength=len(self._counts))

    def result(self) -> ErrorMap:
        totals = np.outer(_cell_sizes(self._height, self._cell_rows), _cell_sizes(self._width, self._cell_columns))
        counts = self._counts.reshape(_MAP_ROWS, _MAP_WIDTH)[: totals.shape[0], : totals.shape[1]]
        return ErrorMap(rounded_up(counts / totals), self._cell_rows, self._cell_columns)


class _FlatMap:
    """Counts the wrong elements in cells of consecutive ones, which are shown wrapped over a few lines."""

    def __init__(self, elements: int) -> None:
        self._elements = elements
        self._counts = np.zeros(_MAP_WIDTH * _FLAT_MAP_ROWS, np.int64)
        self._cell = _divide_up(elements, len(self._counts))

    def add(self, indices: np.ndarray) -> None:
        self._counts += np.bincount(indices // self._cell, minlength=len(self._counts))

    def result(self) -> ErrorMap:
        totals = _cell_sizes(self._elements, self._cell)
        cells = rounded_up(self._counts[: len(totals)] / totals)
        return ErrorMap([cells[at : at + _MAP_WIDTH] for at in range(0, len(cells), _MAP_WIDTH)], None, self._cell)


class ErrorPositions:
    """The runs, rows, columns and stores that hold the wrong elements of one output, and an even sample of those."""

    def __init__(self, shape: tuple[int, ...], tiling: Tiling | None) -> None:
        self.tiling, self.elements = tiling, math.prod(shape)
        has_rows = bool(shape) and shape[-1] < self.elements and shape[-1] <= _MOST_COLUMNS
        self.width = shape[-1] if has_rows else 0
        self.runs, self._rows = Runs(), Runs()
        self.columns = np.zeros(self.width, bool)  # whether each has a wrong element
        # Wrong elements are counted by the store that covers them, after those that none covers.
        self._store_counts = np.zeros(1 + (len(tiling.starts) if tiling else 0), np.int64)
        self.sample, self._sample_stride = np.empty(0, np.int64), 1
        if self.width >= _NARROWEST_GRID:
            self._map = _GridMap(self.elements // self.width, self.width)
        else:
            self._map = _FlatMap(self.elements)

    @property
    def unwritten(self) -> int:
        """How many of the wrong elements no store covers. Without a tiling, that is not known of any."""
        return int(self._store_counts[0])

    @property
    def by_store(self) -> np.ndarray:
        """How many wrong elements each store of the tiling covers."""
        return self._store_counts[1:]

    def add(self, indices: np.ndarray) -> None:
        """Adds the next wrong elements, in ascending order."""
        self._add_to_sample(indices)
        self.runs.add(indices)
        if self.width:
            rows = indices // self.width
            columns = indices - rows * self.width
            self._rows.add(rows)
            self.columns[columns] = True
            if isinstance(self._map, _GridMap):
                self._map.add(rows, columns)
        if isinstance(self._map, _FlatMap):
            self._map.add(indices)
        if self.tiling:
            slots = self.tiling.store_of(indices) + 1
            first = slots.min()
            counts = np.bincount(slots - first)
            self._store_counts[first : first + len(counts)] += counts

    def _add_to_sample(self, indices: np.ndarray) -> None:
        """Keeps every n-th wrong element, and doubles n whenever those are too many."""
        first = -self.runs.members % self._sample_stride
        self.sample = np.append(self.sample, indices[first :: self._sample_stride])
        while len(self.sample) > _SAMPLE:
            self.sample = self.sample[::2]
            self._sample_stride *= 2

    def spread(self) -> ErrorSpread:
        rows = columns = tiles = cores = None
        if self.width:
            rows = self._rows.affected(self.elements // self.width)
            columns = affected(np.flatnonzero(self.columns), self.width)
        spoiled = np.flatnonzero(self.by_store)
        if self.tiling and len(spoiled):
            numbers = affected(self.tiling.tiles[spoiled], total=0).ranges
            tiles = Affected(len(spoiled), len(self.tiling.tiles), numbers)
            if self.tiling.cores is not None:
                cores = affected(self.tiling.cores[spoiled], len(np.unique(self.tiling.cores)))
        return ErrorSpread(
            runs=self.runs.count,
            longest_run=self.runs.longest,
            elements=self.runs.affected(self.elements),
            rows=rows,
            columns=columns,
            tiles=tiles,
            cores=cores,
            map=self._map.result(),
        )
