"""One pass over two arrays, a block at a time, so that memory does not grow with their size.

Blocks of float16 are measured by several threads. Their pieces are the same for any number of threads, and the totals
of those are added in order, so the results are the same too, to the last bit.
"""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...core import dtypes
from ...core.tolerance import Tolerance
from .halves import HalfMeter
from .totals import Float64Meter, Totals

_PIECES_IN_BLOCK = 8  # so many that handing a block to a thread, and judging it, cost little beside measuring it
_BATCH = 1 << 16  # doubtful elements that are judged exactly at once; their temporaries stay in the cache
_MOST_THREADS = 4  # each holds the doubtful elements of a block, so this bounds the memory


def flat(array: np.ndarray) -> Any:
    """Returns something that can be indexed in row order, without a copy of the whole."""
    return np.asarray(array).reshape(-1) if array.flags.c_contiguous else array.flat


def scan(
    actual: np.ndarray,
    expected: np.ndarray,
    dtype: str,
    tolerance: Tolerance,
    on_wrong: Callable[[np.ndarray, np.ndarray, np.ndarray], None],
) -> Totals:
    """Hands the wrong elements to `on_wrong`, in order: their indices, actual values and expected values.

    `tolerance` has no bound on the mean.
    """
    totals = Totals()
    with np.errstate(all="ignore"):
        for block in _Scanner(actual, expected, dtype, tolerance).blocks():
            for piece in block.totals:
                totals.add(piece)
            for first in range(0, len(block.offsets), _BATCH):
                batch = slice(first, first + _BATCH)
                got, want = dtypes.comparable(block.got[batch]), dtypes.comparable(block.want[batch])
                wrong = tolerance.mismatches(got, want)
                if wrong.any():
                    on_wrong(block.offsets[batch][wrong].astype(np.int64) + block.start, got[wrong], want[wrong])
    return totals


@dataclass(frozen=True)
class _Block:
    """The totals of each piece of a block, and its doubtful elements, whose values are read while still cached."""

    start: int
    totals: list[Totals]
    offsets: np.ndarray  # from `start`, in order
    got: np.ndarray
    want: np.ndarray


class _Scanner(threading.local):
    """Measures blocks. Each thread that uses it gets a meter of its own, and its own iterators over the arrays."""

    def __init__(self, actual: np.ndarray, expected: np.ndarray, dtype: str, tolerance: Tolerance) -> None:
        self._got, self._want, self._size = flat(actual), flat(expected), actual.size
        self._are_halves = dtype == "float16" and actual.dtype == expected.dtype == np.float16
        self._meter = HalfMeter(tolerance) if self._are_halves else Float64Meter(dtype, tolerance)
        self._length = _PIECES_IN_BLOCK * self._meter.piece

    def blocks(self) -> Iterator[_Block]:
        """Yields the blocks in order. Only one more is under way than there are threads."""
        starts = range(0, self._size, self._length)
        threads = min(len(starts), _processors(), _MOST_THREADS)
        if threads <= 1 or not self._are_halves:  # the pieces of other types are too short to share the GIL
            yield from map(self._block, starts)
            return
        under_way: deque[Future[_Block]] = deque()
        with ThreadPoolExecutor(threads) as pool:
            for start in starts:
                under_way.append(pool.submit(self._block, start))
                if len(under_way) > threads:
                    yield under_way.popleft().result()
            while under_way:
                yield under_way.popleft().result()

    def _block(self, start: int) -> _Block:
        totals, offsets, got_values, want_values = [], [], [], []
        with np.errstate(all="ignore"):  # a new thread does not inherit this
            for first in range(start, min(start + self._length, self._size), self._meter.piece):
                piece = slice(first, first + self._meter.piece)
                got, want = self._got[piece], self._want[piece]
                sums, doubtful = self._meter.measure(got, want)
                totals.append(sums)
                offsets.append(doubtful.astype(np.int32) + (first - start))
                got_values.append(got.take(doubtful))
                want_values.append(want.take(doubtful))
        return _Block(start, totals, np.concatenate(offsets), np.concatenate(got_values), np.concatenate(want_values))


def _processors() -> int:
    """Returns how many processors this process may use. Only Linux tells that."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
