"""Recognises what the wrong values are, by trying explanations on a sample of them."""

import itertools
from collections.abc import Iterator, Mapping

import numpy as np

from ...core import dtypes
from ...core.messages import say
from ...core.statistics import WrongValues
from ...core.tolerance import STANDARD, Tolerance
from ...core.trial import Compared
from .scan import flat
from .spread import ErrorPositions

_MOST_OF = 0.9  # of the sample must fit an explanation
_MUCH_NEARER = 0.25  # of an element's error may be left by an explanation that fits it
# With fewer wrong elements, a fitted factor or shift would explain anything.
_FEWEST = 4
# Moved data is looked for by windows of so many elements, at so many of the wrong places, and so far to each side.
_WINDOW, _WINDOWS, _REACH = 12, 12, 1 << 19
_MOST_WINDOWS = 0.75  # must be found elsewhere, for values to count as misplaced
_FEW_WRONG = 0.1  # of the places that values came from may be wrong, for them to count as right
_NARROWER = ("float8_e5m2", "float8_e4m3fn", "bfloat16", "float16", "float32")
_NARROW_STEPS_ULP = 4  # by which several steps in a narrower type may err
_LARGEST_HALF = 65504
# Saturation at the end of a type is recognised even from a few elements.
_ENDS_OF_TYPES = (127, 128, 32767, 32768, _LARGEST_HALF)
_RANGE_SAMPLE = 1024  # elements of the whole output, which show whether it stays within some limits


class Recogniser:
    """Tries explanations in the order of how much they say. The first that fits is the answer."""

    def __init__(self, pair: Compared, where: ErrorPositions) -> None:
        self._actual, self._expected = flat(pair.actual), flat(pair.expected)
        self._dtype, self._shape, self._size = pair.dtype, pair.actual.shape, pair.actual.size
        self._where = where
        self._noise = Tolerance(rtol=2 * STANDARD.get(pair.dtype, 0), atol=pair.tolerance.atol)
        self._at = where.sample
        self._got, self._want = _read(self._actual, self._at), _read(self._expected, self._at)

    def recognise(self, inputs: Mapping[str, np.ndarray]) -> WrongValues | None:
        explanations = itertools.chain(
            self._untouched(inputs),
            self._negated(),
            self._saturated(),
            self._narrowed(),
            self._moved(),
            self._fitted(),
        )
        with np.errstate(all="ignore"):
            return next(explanations, None)

    def _explains(self, predicted: np.ndarray | float) -> bool:
        """Tells whether most wrong values equal a prediction, and are much nearer to it than to the expected ones."""
        predicted = np.broadcast_to(predicted, self._got.shape)
        is_far = np.abs(self._got - predicted) > _MUCH_NEARER * np.abs(self._got - self._want)
        return _mostly(~self._noise.mismatches(self._got, predicted) & ~is_far)

    def _untouched(self, inputs: Mapping[str, np.ndarray]) -> Iterator[WrongValues]:
        if self._where.unwritten >= _MOST_OF * self._where.runs.members:
            yield WrongValues("never-written", say("No store covers them, so they hold what was in memory before."))
        if self._explains(0.0) and not self._got.any():
            yield WrongValues("zero", say("They are zero: never written, or computed from data that was never loaded."))
        if len(self._at) < _FEWEST:
            return
        for name, values in inputs.items():
            if values.size == self._size and self._explains(_read(flat(values), self._at)):
                yield WrongValues(
                    "unchanged", say("They are the values of `{name}`, with nothing computed.", name=name)
                )

    def _negated(self) -> Iterator[WrongValues]:
        if np.isfinite(self._got).all() and self._explains(-self._want):
            yield WrongValues("negated", say("They are the expected values with the other sign."))

    def _saturated(self) -> Iterator[WrongValues]:
        raised, lowered = self._got[self._want < self._got], self._got[self._want > self._got]
        low = float(np.median(raised)) if len(raised) else None
        high = float(np.median(lowered)) if len(lowered) else None
        limits = [limit for limit in (low, high) if limit is not None]
        if not limits or not np.isfinite(limits).all() or not self._stays_within(limits, from_above=high is not None):
            return
        if not self._explains(np.clip(self._want, low, high)):
            return
        if len(limits) == 2:
            message = say("They are the expected values, saturated at {low:g} and {high:g}.", low=low, high=high)
        else:
            message = say("They are the expected values, saturated at {limit:g}.", limit=limits[0])
        yield WrongValues("saturated", message, limits[-1])

    def _stays_within(self, limits: list[float], from_above: bool) -> bool:
        """Tells whether the rest of the output stays within the limits and varies, unlike a constant."""
        if len(self._at) < _FEWEST and abs(limits[-1]) not in _ENDS_OF_TYPES:
            return False
        places = np.linspace(0, self._size - 1, min(self._size, _RANGE_SAMPLE)).astype(np.int64)
        others = _read(self._actual, places)
        inside = (others <= limits[-1]) if from_above else (others >= limits[0])
        return bool(inside.all()) and len(np.unique(others)) > len(limits) and len(set(limits)) == len(limits)

    def _narrowed(self) -> Iterator[WrongValues]:
        got, want = self._got, self._want
        is_real = self._dtype in dtypes.FLOATS
        for name in _NARROWER:
            if is_real and dtypes.spacing(name)[0] > dtypes.spacing(self._dtype)[0] and self._is_rounded_to(name):
                yield WrongValues("narrowed", say("They are the expected values, rounded to {dtype}.", dtype=name))
        if len(np.unique(got)) >= _FEWEST:
            for to_whole in (np.rint, np.trunc, np.floor, np.ceil):
                if _mostly(got == to_whole(want)):
                    yield WrongValues("narrowed", say("They are the expected values, rounded to whole numbers."))
        if not is_real and len(got) >= _FEWEST:
            for bits in (8, 16, 32):
                if (np.abs(got) < 2**bits).all() and _mostly((got - want) % 2**bits == 0):
                    yield WrongValues("narrowed", say("They are the expected values, cut to {bits} bits.", bits=bits))

    def _is_rounded_to(self, dtype: str) -> bool:
        """Tells whether they are the expected values in a narrower type, or were computed in that type."""
        got, want = self._got, self._want
        rounded = dtypes.rounded(want, dtype)
        if dtype == "float16":
            rounded[np.isinf(got) & (np.abs(want) > _LARGEST_HALF)] *= np.inf
        fits = got == rounded
        if len(got) >= _FEWEST and np.isfinite(got).all() and np.array_equal(got, dtypes.rounded(got, dtype)):
            fits |= np.abs(got - want) <= _NARROW_STEPS_ULP * dtypes.spacing(dtype)[0] * np.abs(want)
        return _mostly(fits)

    def _moved(self) -> Iterator[WrongValues]:
        if not _varies(self._got):
            return
        if self._is_transposed():
            yield WrongValues("transposed", say("They are the expected values with the last two axes exchanged."))
        starts = self._at[np.unique(np.linspace(0, len(self._at) - 1, _WINDOWS).astype(int))].tolist()
        shifts = {start: shift for start in starts if (shift := self._find_shift(start)) is not None}
        for shift in sorted(set(shifts.values()), key=abs):
            origins = (self._at + shift) % self._size
            if self._explains(_read(self._expected, origins)):
                yield _shifted(shift, is_repeat=self._are_right(origins))
        if len(shifts) >= max(2, _MOST_WINDOWS * len(starts)):
            origins = np.array([start + shift for start, shift in shifts.items()])
            start, shift = next(iter(shifts.items()))
            yield _misplaced(start, shift, is_repeat=self._are_right(origins))

    def _is_transposed(self) -> bool:
        if len(self._shape) < 2 or min(self._shape[-2:]) <= 1:
            return False
        rows, columns = self._shape[-2:]
        inner = self._at % (rows * columns)
        # Either side may be the one that was transposed.
        for height, width in ((rows, columns), (columns, rows)):
            origins = self._at - inner + inner % height * width + inner // height
            if self._explains(_read(self._expected, origins)):
                return True
        return False

    def _are_right(self, indices: np.ndarray) -> bool:
        wrong = self._noise.mismatches(_read(self._actual, indices), _read(self._expected, indices))
        return bool(wrong.mean() < _FEW_WRONG)

    def _find_shift(self, start: int) -> int | None:
        """Returns how far away the expected data has the values that the output has just after or before this place."""
        low = max(start - _REACH, 0)
        regions = [slice(low, start + _REACH)]
        if low > 0:  # a forgotten offset repeats the first tile, however far away that is
            regions.append(slice(0, min(low, _REACH)))
        for first in (start, start - _WINDOW + 1, start - _WINDOW // 2):
            if first < 0:
                continue
            span = slice(first, first + _WINDOW)
            window = _read(self._actual, span)
            # A window that is mostly right would be found only where it is.
            if not _varies(window) or self._noise.mismatches(window, _read(self._expected, span)).mean() < 0.5:
                continue
            for region in regions:
                shifts = region.start + self._places_of(window, _read(self._expected, region)) - first
                if len(shifts):
                    nearest = int(shifts[np.abs(shifts).argmin()])
                    return nearest or None
        return None

    def _places_of(self, window: np.ndarray, region: np.ndarray) -> np.ndarray:
        """Returns every place in the region from which it equals the window."""
        bounds = self._noise.atol + self._noise.rtol * np.abs(window)
        room = max(len(region) - len(window) + 1, 0)
        places = np.flatnonzero(np.abs(region[:room] - window[0]) <= bounds[0])
        for step in range(1, len(window)):
            places = places[np.abs(region[places + step] - window[step]) <= bounds[step]]
        return places

    def _fitted(self) -> Iterator[WrongValues]:
        got, want = self._got, self._want
        if len(got) < _FEWEST or not np.isfinite(got).all() or len(np.unique(want)) < 2:
            return
        if np.ptp(got) == 0:
            value = float(got[0])
            yield WrongValues("constant", say("They all have the value {value:g}.", value=value), value)
        factor = float(np.median((got / want)[want != 0]))
        if self._explains(want * factor):
            yield WrongValues("scaled", say("They are the expected values times {factor:.5g}.", factor=factor), factor)
        offset = float(np.median(got - want))
        if self._explains(want + offset):
            yield WrongValues("offset", say("They are the expected values plus {offset:.5g}.", offset=offset), offset)


def _shifted(shift: int, is_repeat: bool) -> WrongValues:
    """Words one shift that explains all. It is a repeat if the output has those values in their own place too."""
    places = abs(shift)
    if is_repeat and shift > 0:
        message = say("They repeat the right values from {places} places later.", places=places)
    elif is_repeat:
        message = say("They repeat the right values from {places} places earlier.", places=places)
    elif shift > 0:
        message = say("They are the expected values from {places} places later.", places=places)
    else:
        message = say("They are the expected values from {places} places earlier.", places=places)
    return WrongValues("repeated" if is_repeat else "shifted", message, shift)


def _misplaced(element: int, shift: int, is_repeat: bool) -> WrongValues:
    """Words shifts that differ from place to place, by one example."""
    example = say("element {element} holds what belongs at {origin}", element=element, origin=element + shift)
    if is_repeat:
        message = say("They repeat right values from another tile: {example}.", example=example)
        return WrongValues("repeated", message, shift)
    message = say("They are expected values from other places: {example}.", example=example)
    return WrongValues("misplaced", message, shift)


def _mostly(flags: np.ndarray) -> bool:
    return bool(flags.mean() >= _MOST_OF)


def _varies(values: np.ndarray) -> bool:
    """Tells whether there are enough different values for a match elsewhere to be no accident."""
    return len(np.unique(values[np.isfinite(values)])) >= _FEWEST


def _read(values: np.ndarray, where: np.ndarray | slice) -> np.ndarray:
    return values[where].astype(np.float64)
