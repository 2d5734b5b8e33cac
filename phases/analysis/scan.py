"""One pass over two arrays, a piece at a time, so that memory does not grow with their size."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...core import dtypes
from ...core.tolerance import RELATIVE_FLOOR, Tolerance, difference

# A piece and its temporaries stay in the processor's second-level cache.
PIECE = 1 << 16
_BATCH = 1 << 18


def flat(array: np.ndarray) -> Any:
    """Indexable in row order, without a copy of the whole."""
    return np.asarray(array).reshape(-1) if array.flags.c_contiguous else array.flat


@dataclass
class Totals:
    finite: int = 0
    max_abs: float = 0.0
    sum_abs: float = 0.0
    max_rel: float = 0.0
    sum_rel: float = 0.0
    max_ulp: float = 0.0
    actual_squares: float = 0.0
    expected_squares: float = 0.0
    error_squares: float = 0.0
    products: float = 0.0
    any_nonzero: bool = False

    @property
    def cosine(self) -> float:
        """The error's own length keeps its digits when the cosine is near 1, but cancels if one side is far longer."""
        a, b = math.sqrt(self.actual_squares), math.sqrt(self.expected_squares)
        if not a * b:
            return float(self.finite > 0 and not self.max_abs)
        by_error = 1 - (self.error_squares - (a - b) * (a - b)) / (2 * a * b)
        return float(np.clip(by_error if 0.5 < a / b < 2 else self.products / (a * b), -1, 1))


def scan(
    actual: np.ndarray, expected: np.ndarray, dtype: str, tolerance: Tolerance, on_wrong: Callable[[np.ndarray], None]
) -> Totals:
    """Hands the indices of the wrong elements to `on_wrong`, in order. `tolerance` has no bound on the mean."""
    got, want = flat(actual), flat(expected)
    scanner = _Scanner(dtype, tolerance, in_float32=actual.dtype == expected.dtype == np.float16)
    batch, held = [], 0
    with np.errstate(all="ignore"):
        for start in range(0, actual.size, PIECE):
            batch.append(start + scanner.doubtful(got[start : start + PIECE], want[start : start + PIECE]))
            held += len(batch[-1])
            if held >= _BATCH or start + PIECE >= actual.size:
                indices = np.concatenate(batch)
                wrong = tolerance.mismatches(dtypes.comparable(got[indices]), dtypes.comparable(want[indices]))
                if wrong.any():
                    on_wrong(indices[wrong])
                batch, held = [], 0
    return scanner.totals


class _Scanner:
    def __init__(self, dtype: str, tolerance: Tolerance, in_float32: bool) -> None:
        self.totals, self._tolerance = Totals(), tolerance
        self._spacing = dtypes.spacing(dtype) if dtype in dtypes.FLOATS else None
        self._work = np.empty((4, PIECE), np.float32 if in_float32 else np.float64)
        self._bits = np.empty(PIECE, np.uint16)

    def doubtful(self, got: np.ndarray, want: np.ndarray) -> np.ndarray:
        """Adds a piece to the totals. Returns all its wrong elements, and those too near the bound to tell quickly."""
        a, b, error, spare = self._work[:, : len(got)]
        self._widen(got, a)
        self._widen(want, b)
        if any(side.dtype.kind in "iu" and side.itemsize == 8 for side in (got, want)):
            error[:] = difference(dtypes.comparable(got), dtypes.comparable(want))
        else:
            np.abs(np.subtract(a, b, out=error), out=error)
        self.totals.any_nonzero = self.totals.any_nonzero or bool(a.any())
        np.multiply(np.abs(b, out=spare), 0.99 * self._tolerance.rtol, out=spare)
        spare += 0.99 * self._tolerance.atol
        if math.isfinite(largest := float(error.max())):
            doubtful = np.flatnonzero(error > spare)
            self._add(a, b, error, spare, largest)
            return doubtful
        finite = np.isfinite(a) & np.isfinite(b)
        doubtful = np.flatnonzero((error > spare) | ~np.isfinite(error))
        if finite.any():
            self._add(a[finite], b[finite], error[finite], spare[finite], float(error[finite].max()))
        return doubtful

    def _add(self, a: np.ndarray, b: np.ndarray, error: np.ndarray, spare: np.ndarray, largest: float) -> None:
        totals = self.totals
        totals.finite += len(a)
        totals.actual_squares += _dot(a, a)
        totals.expected_squares += _dot(b, b)
        totals.products += _dot(a, b)
        if not largest:
            return
        size = np.abs(b, out=b)
        totals.max_abs = max(totals.max_abs, largest)
        totals.sum_abs += float(np.einsum("i->", error))
        totals.error_squares += _dot(error, error)
        np.divide(error, np.add(size, RELATIVE_FLOOR, out=spare), out=spare)
        totals.max_rel = max(totals.max_rel, float(spare.max()))
        totals.sum_rel += float(np.einsum("i->", spare))
        if self._spacing:
            totals.max_ulp = max(totals.max_ulp, float(in_ulp(error, size, self._spacing, spare).max()))

    def _widen(self, values: np.ndarray, into: np.ndarray) -> None:
        """numpy converts half one element at a time. Moving the fields and rescaling is exact for finite values."""
        bits = self._bits[: len(values)]
        if into.dtype != np.float32 or np.bitwise_and(values.view(np.uint16), 0x7C00, out=bits).max() == 0x7C00:
            into[:] = values
            return
        wide = into.view(np.int32)
        wide[:] = values.view(np.int16)
        wide <<= 13
        wide &= ~0x70000000
        into *= np.float32(2.0**112)


def _dot(a: np.ndarray, b: np.ndarray) -> float:
    """Not through BLAS, which would wake its threads for each piece."""
    return float(np.einsum("i,i->", a, b))


def in_ulp(error: np.ndarray, size: np.ndarray, spacing: tuple[float, float], out: np.ndarray) -> np.ndarray:
    """`size` is the magnitude of the expected values. A float without its fraction is the power of two below it."""
    epsilon, smallest_normal = spacing
    fields = out.view(f"i{out.itemsize}")
    np.maximum(size, smallest_normal, out=out)
    fields &= np.array(np.inf, out.dtype).view(fields.dtype)
    np.divide(error, out, out=out)
    out *= 1 / epsilon
    return out
