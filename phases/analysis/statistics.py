"""How wrong an output is, and where."""

import numpy as np

from ...core.evidence import FirstError, Statistics
from ...core.tolerance import RELATIVE_FLOOR, Tolerance
from ...core.trace import Writes

# Fraction bits, and the exponent of the smallest normal number.
_FORMATS = {"float16": (10, -14), "bfloat16": (7, -126), "float32": (23, -126), "float64": (52, -1022)}


def runs_of(wrong: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each run of wrong elements starts and ends."""
    edges = np.flatnonzero(np.diff(wrong, prepend=False, append=False))
    return edges[::2], edges[1::2]


def measure(
    actual: np.ndarray, expected: np.ndarray, dtype: str, tolerance: Tolerance, writes: Writes | None = None
) -> Statistics:
    """The error figures cover the elements that are finite on both sides; the others are counted."""
    got, want = actual.ravel(), expected.ravel()
    wrong = tolerance.mismatches(got, want)
    finite = np.isfinite(got) & np.isfinite(want)
    a, b = got[finite].astype(np.float64), want[finite].astype(np.float64)
    with np.errstate(all="ignore"):
        error = np.abs(a - b)
        relative = error / (np.abs(b) + RELATIVE_FLOOR)
        norms = np.linalg.norm(a) * np.linalg.norm(b)
        cosine = float(a @ b / norms) if norms else float(len(a) > 0 and not error.any())
    # With nothing finite to compare, zero error would be a lie.
    nothing = float("nan") if wrong.any() else 0.0
    return Statistics(
        elements=len(got),
        mismatches=int(wrong.sum()),
        max_abs_err=float(error.max()) if len(a) else nothing,
        mean_abs_err=float(error.mean()) if len(a) else nothing,
        max_rel_err=float(relative.max()) if len(a) else nothing,
        mean_rel_err=float(relative.mean()) if len(a) else nothing,
        cosine=cosine,
        max_ulp=_max_ulp(error, b, dtype),
        nan=int((np.isnan(got) & wrong).sum()),
        inf=int((np.isinf(got) & wrong).sum()),
        period=_period(wrong),
        tolerance=str(tolerance),
        first_error=_first_error(int(wrong.argmax()), actual, want, writes) if wrong.any() else None,
    )


def _max_ulp(error: np.ndarray, expected: np.ndarray, dtype: str) -> float | None:
    if dtype not in _FORMATS or not len(error):
        return None
    fraction_bits, lowest = _FORMATS[dtype]
    exponents = np.where(expected == 0, lowest, np.maximum(np.frexp(expected)[1] - 1, lowest))
    with np.errstate(over="ignore"):
        return float(np.ldexp(error, fraction_bits - exponents).max())


def _period(wrong: np.ndarray) -> int | None:
    """The distance at which most of the large runs recur."""
    starts, ends = runs_of(wrong)
    # An element that is right by chance does not end a run.
    apart = np.concatenate([[True], starts[1:] - ends[:-1] >= 16])[: len(starts)]
    gaps, counts = np.unique(np.diff(starts[apart]), return_counts=True)
    return int(gaps[counts.argmax()]) if counts.sum() >= 2 and counts.max() >= 0.6 * counts.sum() else None


def _first_error(index: int, actual: np.ndarray, expected: np.ndarray, writes: Writes | None) -> FirstError:
    coord = tuple(int(position) for position in np.unravel_index(index, actual.shape))
    error = FirstError(index, coord, actual.ravel()[index].item(), expected[index].item())
    if writes is None:
        return error
    error.written = bool(writes.writer[index] >= 0)
    if store := writes.store_before(index):
        error.core, error.tile, error.store = store.core, store.tile, store.site.location
        error.gm_offset, error.bytes = writes.element(store.begin), store.bytes * store.count
    return error
