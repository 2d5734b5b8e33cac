"""One pass over two arrays, a piece at a time, so that memory does not grow with their size.

Pieces of float16 are measured by several threads. They are the same for any number of threads, and their totals are
added in order, so the results are the same too, to the last bit.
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

_BATCH = 1 << 16  # doubtful elements that are judged exactly at once; their temporaries stay in the cache
# These two bound the memory. So many pieces ahead keep the threads busy while a batch is judged.
_MOST_THREADS, _PIECES_AHEAD = 4, 8

_OnWrong = Callable[[np.ndarray, np.ndarray, np.ndarray], None]


def flat(array: np.ndarray) -> Any:
    """Returns something that can be indexed in row order, without a copy of the whole."""
    return np.asarray(array).reshape(-1) if array.flags.c_contiguous else array.flat


def scan(actual: np.ndarray, expected: np.ndarray, dtype: str, tolerance: Tolerance, on_wrong: _OnWrong) -> Totals:
    """Hands the wrong elements to `on_wrong`, in order: their indices, actual values and expected values.

    `tolerance` has no bound on the mean.
    """
    totals = Totals()
    waiting, held = [], 0
    with np.errstate(all="ignore"):
        for piece in _Scanner(actual, expected, dtype, tolerance).pieces():
            totals.add(piece.totals)
            if len(piece.offsets):
                waiting.append(piece)
                held += len(piece.offsets)
            if held >= _BATCH:
                _judge(waiting, tolerance, on_wrong)
                waiting, held = [], 0
        if waiting:
            _judge(waiting, tolerance, on_wrong)
    return totals


@dataclass(frozen=True)
class _Piece:
    """The totals of a piece, and its doubtful elements, whose values are read while they are still cached."""

    start: int
    totals: Totals
    offsets: np.ndarray  # from `start`, in order
    got: np.ndarray
    want: np.ndarray


def _judge(pieces: list[_Piece], tolerance: Tolerance, on_wrong: _OnWrong) -> None:
    """Hands on those of the doubtful elements that are wrong."""
    indices = np.concatenate([piece.offsets.astype(np.int64) + piece.start for piece in pieces])
    all_got = np.concatenate([piece.got for piece in pieces])
    all_want = np.concatenate([piece.want for piece in pieces])
    for first in range(0, len(indices), _BATCH):
        batch = slice(first, first + _BATCH)
        got, want = dtypes.comparable(all_got[batch]), dtypes.comparable(all_want[batch])
        wrong = tolerance.mismatches(got, want)
        if wrong.any():
            on_wrong(indices[batch][wrong], got[wrong], want[wrong])


class _Scanner(threading.local):
    """Measures pieces. Each thread that uses it gets a meter of its own, and its own iterators over the arrays."""

    def __init__(self, actual: np.ndarray, expected: np.ndarray, dtype: str, tolerance: Tolerance) -> None:
        self._got, self._want, self._size = flat(actual), flat(expected), actual.size
        self._are_halves = dtype == "float16" and actual.dtype == expected.dtype == np.float16
        self._meter = HalfMeter(tolerance, actual.size) if self._are_halves else Float64Meter(dtype, tolerance)

    def pieces(self) -> Iterator[_Piece]:
        """Yields the measured pieces in order."""
        starts = range(0, self._size, self._meter.piece)
        threads = min(len(starts), len(os.sched_getaffinity(0)), _MOST_THREADS)
        if threads <= 1 or not self._are_halves:  # a float64 pass is too short to be worth handing on the GIL
            yield from map(self._piece, starts)
            return
        under_way: deque[Future[_Piece]] = deque()
        with ThreadPoolExecutor(threads) as pool:
            for start in starts:
                under_way.append(pool.submit(self._piece, start))
                if len(under_way) > _PIECES_AHEAD:
                    yield under_way.popleft().result()
            while under_way:
                yield under_way.popleft().result()

    def _piece(self, start: int) -> _Piece:
        span = slice(start, start + self._meter.piece)
        got, want = self._got[span], self._want[span]
        with np.errstate(all="ignore"):  # a new thread does not inherit this
            totals, doubtful = self._meter.measure(got, want)
        return _Piece(start, totals, doubtful.astype(np.int32), got.take(doubtful), want.take(doubtful))
