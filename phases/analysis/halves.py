"""The totals of float16 pieces, in float32 and in as few passes as numpy allows.

Each pass over a piece costs about the same, however simple its operation. So whatever concerns only a few elements
(NaN, the bound of the tolerance, the largest error in ULP) is first ruled out for the others from figures that are
needed anyway.
"""

import numpy as np

from ...core import dtypes
from ...core.tolerance import RELATIVE_FLOOR, Tolerance
from .totals import CLEARLY_WITHIN, Totals, clear_bounds, in_ulp

# Dot products are taken row by row in float32, and the rows are added in float64. A row is short enough to keep its
# digits, and for BLAS not to wake its own threads. A piece has over 500 rows, or numpy would hold the GIL meanwhile.
_ROW = 512
_CACHE_LINE = 64  # bytes
_SPACING = dtypes.spacing("float16")
_NON_FINITE = 2.0**16  # `_widen` makes this of an infinity, and more of a NaN
_FEW = 1 / 16  # of a piece's elements are faster picked out than passed over with the rest
# An error in ULP is at most this many times the relative error: a value is under twice the power of two below it, and
# the floor adds less than 1% to that.
_ULP_PER_RELATIVE = 2.01 / _SPACING[0]


class HalfMeter:
    """Measures pieces in which both sides are float16, each in the same few buffers."""

    # Threads hand each other the GIL between passes, so a piece is as long as still fits the third-level cache.
    piece = 1 << 19

    def __init__(self, tolerance: Tolerance, elements: int) -> None:
        self._tolerance = tolerance
        # A relative error up to this is clearly within the tolerance, whatever the expected value.
        self._harmless = CLEARLY_WITHIN * min(tolerance.rtol, tolerance.atol / RELATIVE_FLOOR)
        longest = _in_whole_rows(min(elements, self.piece))
        self._sides = _aligned(2 * longest)
        self._spare, self._flags = _aligned(longest), np.empty(longest, bool)

    def measure(self, got: np.ndarray, want: np.ndarray) -> tuple[Totals, np.ndarray]:
        """Returns a piece's totals and its doubtful elements: the wrong ones, and those too near the bound to tell."""
        sides = self._widen(got, want)
        squares = _row_dots(sides, sides)
        any_nonzero = bool(squares[0].any())  # not even a subnormal's square is zero in float32
        non_finite = np.empty(0, np.intp)
        if squares.max() >= _NON_FINITE**2:
            non_finite = np.flatnonzero((np.abs(sides) >= _NON_FINITE).any(axis=0))
            sides[:, non_finite] = 0  # a pair of zeros adds nothing to any total
            squares = _row_dots(sides, sides)
        actual, expected = sides
        totals = Totals(
            finite=len(got) - len(non_finite),
            actual_squares=_sum(squares[0]),
            expected_squares=_sum(squares[1]),
            any_nonzero=any_nonzero,
        )
        # The law of cosines saves a pass, but it cancels if one side is far longer.
        are_alike = totals.has_alike_lengths
        if not are_alike:
            totals.products = _sum(_row_dots(actual, expected))
        actual -= expected
        error, size = np.abs(sides, out=sides)
        doubtful = self._add_errors(totals, error, size)
        if are_alike:
            totals.products = (totals.actual_squares + totals.expected_squares - totals.error_squares) / 2
        if len(non_finite):
            doubtful = np.sort(np.concatenate([doubtful, non_finite]), kind="stable")
        return totals, doubtful

    def _widen(self, got: np.ndarray, want: np.ndarray) -> np.ndarray:
        """Returns both sides in float32, filled up to whole rows with zeros.

        numpy converts float16 one element at a time. For finite values, it is as exact and much faster to move their
        bits to where float32 has them, and then to multiply by the difference of the two exponents' biases.
        """
        count = len(got)
        sides = self._sides[: 2 * _in_whole_rows(count)].reshape(2, -1)
        bits = sides.view(np.int32)
        bits[0, :count], bits[1, :count] = got.view(np.int16), want.view(np.int16)  # the sign is extended
        bits[:, count:] = 0
        bits <<= 23 - 10  # the difference of the two fractions' bits
        bits &= ~0x70000000  # the copies of the sign in the exponent
        sides *= np.float32(2.0 ** (127 - 15))
        return sides

    def _add_errors(self, totals: Totals, error: np.ndarray, size: np.ndarray) -> np.ndarray:
        """Fills in the totals of the errors, and returns the doubtful elements. `size` is the expected magnitude."""
        totals.max_abs = float(error.max())
        if not totals.max_abs:
            return np.empty(0, np.intp)
        totals.sum_abs = _sum_by_rows(error)
        totals.error_squares = _sum(_row_dots(error, error))
        spare, flags = self._spare[: len(error)], self._flags[: len(error)]
        relative = np.divide(error, np.add(size, RELATIVE_FLOOR, out=spare), out=spare)
        totals.sum_rel = _sum_by_rows(relative)

        np.greater(relative, self._harmless, out=flags)
        if 0 < np.count_nonzero(flags) <= _FEW * len(error):
            suspects = np.flatnonzero(flags)
            totals.max_rel = float(relative.take(suspects).max())
            totals.max_ulp, doubtful = self._judge(error.take(suspects), size.take(suspects))
            if totals.max_ulp >= _ULP_PER_RELATIVE * self._harmless:  # no other element can be further off
                return suspects.take(doubtful)
        else:
            totals.max_rel = float(relative.max())
        totals.max_ulp, doubtful = self._judge(error, size)
        return doubtful

    def _judge(self, error: np.ndarray, size: np.ndarray) -> tuple[float, np.ndarray]:
        """Returns the largest of these errors in ULP, and the doubtful ones."""
        spare, flags = self._spare[: len(error)], self._flags[: len(error)]
        np.greater(error, clear_bounds(size, self._tolerance, out=spare), out=flags)
        return float(in_ulp(error, size, _SPACING, out=spare).max()), np.flatnonzero(flags)


def _aligned(count: int) -> np.ndarray:
    """Returns a float32 buffer that starts on a cache line. In numpy's own, vector loads straddle two lines."""
    room = np.empty(4 * count + _CACHE_LINE, np.uint8)
    start = -room.ctypes.data % _CACHE_LINE
    return room[start : start + 4 * count].view(np.float32)


def _in_whole_rows(count: int) -> int:
    return (count + _ROW - 1) // _ROW * _ROW


def _row_dots(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Cuts the last axis into rows, and returns the dot product of each."""
    outer = first.shape[:-1]
    return np.matmul(first.reshape(*outer, -1, 1, _ROW), second.reshape(*outer, -1, _ROW, 1))


def _sum_by_rows(values: np.ndarray) -> float:
    return _sum(np.einsum("ij->i", values.reshape(-1, _ROW)))


def _sum(rows: np.ndarray) -> float:
    return float(rows.sum(dtype=np.float64))
