"""Finds the values of a reference that belong beside a snapshot.

Wrong values are the ones worth looking at, and they cannot be searched for. So a snapshot is first placed by the part
of the output that its core is working on, and its step is told from all the visits together: those that are right
match it, and those that are wrong mostly still rise and fall with it. What cannot be placed is searched for by value.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ....core.inspection import Beside, Fit, Snapshot
from ..cases.tensors import as_array, dtype_name
from .counterparts import FLOOR, ReferenceValues, closeness_for
from .reference_steps import Computed
from .shares import Shares

# So large a share of the values, and so many different ones, do not match a step by chance.
_MATCHING_SHARE, _MATCHING_VALUES = 0.2, 3
_FOUND_VALUES = 8  # the same, where any place in the step is allowed
# Values are alike from this correlation on, if it is also this many times what chance gives.
_CORRELATION, _TIMES_CHANCE = 0.5, 4
_MOST_CANDIDATES = 8
_POOLED = 1024  # elements of one visit
_ANCHORS = 4  # values from which a search starts, since the first may be wrong
_LARGEST_FOR_A_SCALAR = 1 << 16  # a step with more values has one near any number

_Placing = tuple[int, str, str]  # a step, a way to divide the stores, and how the step's elements follow the output's


@dataclass(frozen=True)
class _Agreement:
    """How the values of all the visits compare with a step's."""

    share: float  # that match
    distinct: int  # different values among those
    correlation: float
    error: float
    count: int


class LiningUp:
    """The steps of one reference. `stored` is the kernel's own output, of which `shares` has the indices."""

    def __init__(self, steps: Sequence[Computed], shares: Shares | None, stored: np.ndarray | None) -> None:
        self._steps, self._shares, self._stored = steps, shares, stored
        usable = (number for number, step in enumerate(steps) if step.values.numel() and not step.values.is_complex())
        self._values = {number: as_array(steps[number].values).ravel() for number in usable}
        self._floors = {number: FLOOR * _typical(values) for number, values in self._values.items()}
        self._dtypes = {dtype_name(step.values) for step in steps}
        self._closeness = 0.0

    def beside(self, snapshot: Snapshot, samples: Sequence[Snapshot]) -> tuple[Beside | None, Beside | None]:
        """Returns what belongs beside the snapshot and, if it has other values of the reference instead, those."""
        if not snapshot.values.size:
            return None, None
        self._closeness = closeness_for({*self._dtypes, snapshot.dtype})
        placed = self._placed(snapshot, samples)
        if placed and not placed.differs.any():
            return placed, None
        found = self._found_scalar(snapshot, samples) if snapshot.place == "scalar" else self._found(snapshot)
        if placed is None or (found and placed.fit == "alike" and found.step != placed.step):
            return found, None
        is_elsewhere = found is not None and (~found.differs).sum() > 2 * (~placed.differs).sum()
        return placed, found if is_elsewhere else None

    def candidates(self, snapshot: Snapshot) -> list[Beside]:
        """Returns the steps that have one value for a scalar's row, such as its mean, in the reference's order."""
        by_step = {step: indices for (step, _, way), indices in self._placings(snapshot) if way == "by row"}
        computed = [step for step in sorted(by_step) if self._steps[step].function is not None]
        # Of steps with one value, such as a result and its views, the first says what it is.
        firsts = {float(self._values[step][by_step[step][0]]): step for step in reversed(computed)}
        steps = sorted(firsts.values())[:_MOST_CANDIDATES]
        return [self._beside(snapshot.values.ravel(), step, by_step[step], "alike") for step in steps]

    def _placed(self, snapshot: Snapshot, samples: Sequence[Snapshot]) -> Beside | None:
        own = dict(self._placings(snapshot))
        if not own:
            return None
        got = snapshot.values.ravel()
        last = len(self._steps) - 1
        for (step, _, following), indices in own.items():
            if step == last and following == "same" and self._is_stored(got[: len(indices)], indices):
                return self._beside(got, step, indices, "stored")

        pooled: dict[_Placing, list[tuple[np.ndarray, np.ndarray]]] = defaultdict(list)
        for visit in (snapshot, *samples):
            for placing, indices in self._placings(visit):
                if placing in own:
                    count = min(len(indices), _POOLED)
                    pooled[placing].append((visit.values.ravel()[:count], self._values[placing[0]][indices[:count]]))
        agreements = {
            placing: self._agreement(placing[0], *map(np.concatenate, zip(*pairs, strict=True)))
            for placing, pairs in pooled.items()
        }
        matching = {
            placing: agreement
            for placing, agreement in agreements.items()
            if self._is_a_match(agreement) or any(self._is_whole_match(placing[0], *pair) for pair in pooled[placing])
        }
        if matching:
            best = min(matching, key=lambda placing: (-round(matching[placing].share, 2), -len(own[placing])))
            return self._beside(got, best[0], own[best], "placed")
        if alike := {placing: one for placing, one in agreements.items() if _is_alike(one)}:
            best = min(alike, key=lambda placing: (-round(alike[placing].correlation, 2), alike[placing].error))
            return self._beside(got, best[0], own[best], "alike")
        return None

    def _placings(self, visit: Snapshot) -> Iterator[tuple[_Placing, np.ndarray]]:
        """Yields each way in which the visit's first elements could be a step's, with their indices in that step."""
        if self._shares is None or visit.place == "GM":
            return
        total = self._shares.output_elements
        for way, share in self._shares.of(visit.core, visit.visit).items():
            by_size: dict[int, dict[str, np.ndarray]] = {}
            for step, values in self._values.items():
                if len(values) not in by_size:
                    by_size[len(values)] = _following(share, total, len(values), visit.values.size)
                for following, indices in by_size[len(values)].items():
                    if visit.place != "scalar" or len(indices) == 1:
                        yield (step, way, following), indices[: visit.values.size]

    def _is_stored(self, got: np.ndarray, indices: np.ndarray) -> bool:
        if self._stored is None or len(np.unique(got)) < min(_MATCHING_VALUES, len(got)):
            return False
        return np.array_equal(got, self._stored[indices], equal_nan=got.dtype.kind == "f")

    def _agreement(self, step: int, got: np.ndarray, wanted: np.ndarray) -> _Agreement:
        matches = self._matches(got, wanted, step)
        finite = np.isfinite(got) & np.isfinite(wanted)
        first, second = got[finite].astype(np.float64), wanted[finite].astype(np.float64)
        varies = len(first) > 1 and first.std() > 0 and second.std() > 0
        return _Agreement(
            share=float(matches.mean()),
            distinct=len(np.unique(got[matches & (got != 0)])),
            correlation=float(np.corrcoef(first, second)[0, 1]) if varies else 0.0,
            error=float(np.abs(first - second).mean()) if varies else 0.0,
            count=len(first),
        )

    def _is_a_match(self, agreement: _Agreement) -> bool:
        if agreement.share == 1 and agreement.distinct and self._closeness == closeness_for(set()):
            return True  # in float32, one value is proof enough
        return agreement.share >= _MATCHING_SHARE and agreement.distinct >= _MATCHING_VALUES

    def _is_whole_match(self, step: int, got: np.ndarray, wanted: np.ndarray) -> bool:
        """Tells whether one visit alone shows that this is the line's step."""
        return bool(self._matches(got, wanted, step).all()) and len(np.unique(got)) >= _FOUND_VALUES

    def _found(self, snapshot: Snapshot) -> Beside | None:
        """Searches every step for the values, as a stretch or, for a matrix, as a block that may be transposed."""
        got = snapshot.values.ravel()
        _, firsts = np.unique(got[:_POOLED], return_index=True)
        anchors = [at for at in np.sort(firsts) if np.isfinite(got[at]) and got[at] != 0][: _FOUND_VALUES + _ANCHORS]
        if len(anchors) < _FOUND_VALUES:
            return None
        best, most = None, _FOUND_VALUES - 1
        for step in self._values:
            for offsets in self._layouts(snapshot, step):
                if (start := self._start_of(got[anchors], offsets[anchors], step)) is None:
                    continue
                indices = start + offsets
                inside = (indices >= 0) & (indices < len(self._values[step]))
                indices = indices[: len(inside) if inside.all() else int(inside.argmin())]
                matches = self._matches(got[: len(indices)], self._values[step][indices], step)
                # What follows the last match is the rest of the buffer.
                length = len(matches) - int(matches[::-1].argmax()) if matches.any() else 0
                if matches.sum() > most and matches.sum() >= _MATCHING_SHARE * length:
                    best, most = self._beside(got, step, indices[:length], "found"), matches.sum()
        return best

    def _layouts(self, snapshot: Snapshot, step: int) -> list[np.ndarray]:
        shape = self._steps[step].values.shape
        if not snapshot.is_unpacked or len(shape) < 2:
            return [np.arange(snapshot.values.size)]
        rows, columns = np.indices(snapshot.values.shape).reshape(2, -1)
        return [rows * shape[-1] + columns, columns * shape[-1] + rows]

    def _start_of(self, anchors: np.ndarray, offsets: np.ndarray, step: int) -> int | None:
        """Returns the index in the step from which most of these values lie at their offsets."""
        values = self._values[step]
        for anchor, offset in zip(anchors[:_ANCHORS], offsets, strict=False):
            starts = np.flatnonzero(self._matches(anchor, values, step)) - offset
            places = (starts[:, None] + offsets).clip(0, len(values) - 1)
            counts = self._matches(anchors, values[places], step).sum(axis=1)
            if len(starts) and counts.max() >= _FOUND_VALUES:
                return int(starts[counts.argmax()])
        return None

    def _found_scalar(self, snapshot: Snapshot, samples: Sequence[Snapshot]) -> Beside | None:
        """Looks for a step that has the scalar's values at all the visits, and returns the one for this visit."""
        series = np.concatenate([visit.values.ravel() for visit in (snapshot, *samples)]).astype(np.float64)
        small = {step: values for step, values in self._values.items() if len(values) <= _LARGEST_FOR_A_SCALAR}
        if len(np.unique(series)) < _MATCHING_VALUES:
            return None
        counterpart = ReferenceValues([small], self._closeness).counterpart_of([series], may_be_parts=False)
        if counterpart is None or not counterpart.is_certain:
            return None
        nearest = np.abs(np.nan_to_num(small[counterpart.step] - series[0], nan=np.inf)).argmin(keepdims=True)
        found = self._beside(series, counterpart.step, nearest, "found")
        return None if found.differs.any() else found

    def _matches(self, got: np.ndarray, wanted: np.ndarray, step: int) -> np.ndarray:
        if wanted.dtype.kind != "f":
            return got == wanted
        return np.isclose(got, wanted, self._closeness, self._closeness * self._floors[step], equal_nan=True)

    def _beside(self, got: np.ndarray, step: int, indices: np.ndarray, fit: Fit) -> Beside:
        computed, values = self._steps[step], self._values[step][indices]
        start = np.unravel_index(indices[0], computed.values.shape or (1,))
        is_its_result = computed.part_of and not any(
            later.part_of == computed.part_of and step in later.operands for later in self._steps[step + 1 :]
        )
        return Beside(
            step=computed.part_of if is_its_result else computed.name,
            part_of=computed.part_of,
            is_input=computed.function is None,
            fit=fit,
            start=tuple(map(int, start)),
            values=values,
            differs=~self._matches(got[: len(values)], values, step),
        )


def _following(share: np.ndarray, total: int, size: int, most: int) -> dict[str, np.ndarray]:
    """Returns the elements of a step of that size which could go with this share of an output of `total` elements."""
    if size == total:
        return {"same": share}
    if total % size == 0:
        return {"by row": _distinct(share // (total // size)), "by column": _distinct(share % size)}
    if size % total == 0:
        each = size // total
        return {"reduced": np.add.outer(share[: most // each + 2] * each, np.arange(each)).ravel()}
    return {}


def _distinct(indices: np.ndarray) -> np.ndarray:
    return indices[np.sort(np.unique(indices, return_index=True)[1])]


def _is_alike(agreement: _Agreement) -> bool:
    return agreement.correlation >= max(_CORRELATION, _TIMES_CHANCE / max(agreement.count, 1) ** 0.5)


def _typical(values: np.ndarray) -> float:
    sample = values[:: len(values) // _POOLED | 1].astype(np.float64)
    return float(np.median(np.abs(np.nan_to_num(sample, posinf=0, neginf=0))))
