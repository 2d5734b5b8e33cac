"""Recognises what the wrong values are, by trying explanations on a sample of them."""

from collections.abc import Iterator, Mapping

import numpy as np

from ...core import dtypes
from ...core.statistics import WrongValues
from ...core.tolerance import STANDARD, Tolerance
from .scan import flat
from .spread import Whereabouts

_MOST_OF = 0.9
# With fewer wrong elements, a fitted factor or shift would explain anything.
_FEWEST = 4
_WINDOW, _WINDOWS, _REACH = 12, 12, 1 << 19
_NARROWER = ("float8_e5m2", "float8_e4m3fn", "bfloat16", "float16", "float32")


class Recogniser:
    def __init__(
        self, actual: np.ndarray, expected: np.ndarray, dtype: str, tolerance: Tolerance, where: Whereabouts
    ) -> None:
        self._actual, self._expected, self._shape = flat(actual), flat(expected), actual.shape
        self._dtype, self._where, self._size = dtype, where, actual.size
        self._noise = Tolerance(2 * STANDARD.get(dtype, 0), tolerance.atol)
        self._at = where.sample
        self._got, self._want = _read(self._actual, self._at), _read(self._expected, self._at)

    def recognise(self, inputs: Mapping[str, np.ndarray]) -> WrongValues | None:
        with np.errstate(all="ignore"):
            found = (self._untouched(inputs), self._by_element(), self._moved(), self._fitted())
            return next((values for explanations in found for values in explanations), None)

    def _explains(self, predicted: np.ndarray | float) -> bool:
        """The prediction must also be much nearer than the expected value is."""
        predicted = np.broadcast_to(predicted, self._got.shape)
        is_nearer = ~(np.abs(self._got - predicted) > 0.25 * np.abs(self._got - self._want))
        return bool((~self._noise.mismatches(self._got, predicted) & is_nearer).mean() >= _MOST_OF)

    def _untouched(self, inputs: Mapping[str, np.ndarray]) -> Iterator[WrongValues]:
        where = self._where
        if where.tiling and where.by_store[0] >= _MOST_OF * where.runs.members:
            yield WrongValues("never-written", "No store covers them, so they hold what was in memory before.")
        if self._explains(0.0) and not self._got.any():
            yield WrongValues("zero", "They are zero: never written, or computed from data that was never loaded.")
        for name, values in inputs.items():
            if values.size == self._size and len(self._at) >= _FEWEST and self._explains(_read(flat(values), self._at)):
                yield WrongValues("unchanged", f"They are the values of `{name}`, with nothing computed.")

    def _by_element(self) -> Iterator[WrongValues]:
        got, want = self._got, self._want
        if np.isfinite(got).all() and self._explains(-want):
            yield WrongValues("negated", "They are the expected values with the other sign.")
        high, low = got[want > got], got[want < got]
        limits = [float(np.median(side)) for side in (low, high) if len(side)]
        clipped = np.clip(want, limits[0] if len(low) else -np.inf, limits[-1] if len(high) else np.inf)
        if limits and np.isfinite(limits).all() and self._is_clipped(limits, len(high) > 0) and self._explains(clipped):
            shown = " and ".join(f"{limit:g}" for limit in limits)
            yield WrongValues("saturated", f"They are the expected values, saturated at {shown}.", limits[-1])
        for name in (name for name in _NARROWER if self._is_coarser(name)):
            rounded = dtypes.rounded(want, name)
            rounded[np.isinf(got) & (np.abs(want) > 65504) & (name == "float16")] *= np.inf
            fits = np.isfinite(got).all() and np.array_equal(got, dtypes.rounded(got, name))
            near = np.abs(got - want) <= 4 * dtypes.spacing(name)[0] * np.abs(want) if len(got) >= _FEWEST else False
            if np.mean((got == rounded) | (fits & near)) >= _MOST_OF:
                yield WrongValues("narrowed", f"They are the expected values, rounded to {name}.")
        for function in (np.rint, np.trunc, np.floor, np.ceil) if len(np.unique(got)) >= _FEWEST else ():
            if np.mean(got == function(want)) >= _MOST_OF:
                yield WrongValues("narrowed", "They are the expected values, rounded to whole numbers.")
        for bits in (8, 16, 32) if self._dtype not in dtypes.FLOATS and len(got) >= _FEWEST else ():
            if (np.abs(got) < 1 << bits).all() and np.mean((got - want) % (1 << bits) == 0) >= _MOST_OF:
                yield WrongValues("narrowed", f"They are the expected values, cut to {bits} bits.")

    def _is_coarser(self, name: str) -> bool:
        return self._dtype in dtypes.FLOATS and dtypes.spacing(name)[0] > dtypes.spacing(self._dtype)[0]

    def _is_clipped(self, limits: list[float], from_above: bool) -> bool:
        """The rest of the output stays within the limits and varies, which tells this from a constant."""
        others = _read(self._actual, np.linspace(0, self._size - 1, min(self._size, 1024)).astype(np.int64))
        if len(self._at) < _FEWEST and abs(limits[-1]) not in (127, 128, 32767, 32768, 65504):
            return False
        inside = (others <= limits[-1]) if from_above else (others >= limits[0])
        return bool(inside.all()) and len(np.unique(others)) > len(limits) and len(set(limits)) == len(limits)

    def _moved(self) -> Iterator[WrongValues]:
        if len(np.unique(self._got[np.isfinite(self._got)])) < _FEWEST:
            return
        if len(self._shape) > 1 and min(self._shape[-2:]) > 1:
            rows, columns = self._shape[-2:]
            inner = self._at % (rows * columns)
            for a, b in ((rows, columns), (columns, rows)):
                if self._explains(_read(self._expected, self._at - inner + inner % a * b + inner // a)):
                    yield WrongValues("transposed", "They are the expected values with the last two axes exchanged.")
        starts = self._at[np.unique(np.linspace(0, len(self._at) - 1, _WINDOWS).astype(int))].tolist()
        shifts = {start: shift for start in starts if (shift := self._find(start)) is not None}
        for shift in sorted(set(shifts.values()), key=abs):
            sources = (self._at + shift) % self._size
            if self._explains(_read(self._expected, sources)):
                side = f"{abs(shift)} places {'later' if shift > 0 else 'earlier'}"
                if self._are_right(sources):
                    yield WrongValues("repeated", f"They repeat the right values from {side}.", shift)
                yield WrongValues("shifted", f"They are the expected values from {side}.", shift)
        if len(shifts) >= max(2, 0.75 * len(starts)):
            start, shift = next(iter(shifts.items()))
            example = f"element {start} holds what belongs at {start + shift}"
            if self._are_right(np.array([at + by for at, by in shifts.items()])):
                yield WrongValues("repeated", f"They repeat right values from another tile: {example}.", shift)
            yield WrongValues("misplaced", f"They are expected values from other places: {example}.", shift)

    def _are_right(self, indices: np.ndarray) -> bool:
        return bool(self._noise.mismatches(_read(self._actual, indices), _read(self._expected, indices)).mean() < 0.1)

    def _find(self, start: int) -> int | None:
        """How far away the expected data has the values that the output has just after or before this place."""
        low = max(start - _REACH, 0)
        regions = [(low, start + _REACH), *[(0, min(low, _REACH))] * (low > 0)]
        for first in (start, start - _WINDOW + 1, start - _WINDOW // 2):
            window = _read(self._actual, slice(max(first, 0), first + _WINDOW))
            if first < 0 or len(np.unique(window[np.isfinite(window)])) < _FEWEST:
                continue
            # A window that is mostly right would be found only where it is.
            if self._noise.mismatches(window, _read(self._expected, slice(first, first + _WINDOW))).mean() < 0.5:
                continue
            for begin, end in regions:
                if len(places := begin + self._places(window, _read(self._expected, slice(begin, end))) - first):
                    nearest = int(places[np.abs(places).argmin()])
                    return nearest or None
        return None

    def _places(self, window: np.ndarray, region: np.ndarray) -> np.ndarray:
        bounds = self._noise.atol + self._noise.rtol * np.abs(window)
        places = np.flatnonzero(np.abs(region[: max(len(region) - len(window) + 1, 0)] - window[0]) <= bounds[0])
        for step in range(1, len(window)):
            places = places[np.abs(region[places + step] - window[step]) <= bounds[step]]
        return places

    def _fitted(self) -> Iterator[WrongValues]:
        got, want = self._got, self._want
        if len(got) < _FEWEST or not np.isfinite(got).all() or len(np.unique(want)) < 2:
            return
        if np.ptp(got) == 0:
            yield WrongValues("constant", f"They all have the value {got[0]:g}.", float(got[0]))
        factor, offset = float(np.median((got / want)[want != 0])), float(np.median(got - want))
        if self._explains(want * factor):
            yield WrongValues("scaled", f"They are the expected values times {factor:.5g}.", factor)
        if self._explains(want + offset):
            yield WrongValues("offset", f"They are the expected values plus {offset:.5g}.", offset)


def _read(values: np.ndarray, where: np.ndarray | slice) -> np.ndarray:
    return values[where].astype(np.float64)
