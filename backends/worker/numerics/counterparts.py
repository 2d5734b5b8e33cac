"""Finds the step of a reference that has the values of a step of a kernel.

The two lay their tensors out differently, so values are matched and not places. Only those count that go into the same
element of the output, and a match that chance explains is marked as uncertain.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ....core.derivation import Counterpart

# How far a right value may be from the reference's, by the coarsest type on its way.
_CLOSE = {"bfloat16": 2.0**-5, "float16": 2.0**-8, "float32": 2.0**-15}
# A value near zero has the error of those that cancelled in it, which is taken for this share of a typical one.
FLOOR = 1 / 16
_ENOUGH = 0.9  # of the values; the rest may be padding
_DECOYS = np.array([-29, -17, -11, -5, 5, 11, 17, 29])  # distances, in tolerances, at which nothing should be found
_BY_CHANCE = 0.01
_NEIGHBOURHOOD = 128  # tolerances on either side, in which the density of a step's values is taken
_MOST_SAMPLED = 512


def closeness_for(dtypes: set[str]) -> float:
    """Returns the relative difference that rounding explains in a computation with these types."""
    return next((close for dtype, close in _CLOSE.items() if dtype in dtypes), _CLOSE["float32"])


@dataclass(frozen=True)
class _Match:
    step: int
    found: np.ndarray  # for each value
    chance: float  # that one value is found though it is none of the step's


class ReferenceValues:
    """What each step of the reference contributes to each of some elements."""

    def __init__(self, by_element: Sequence[Mapping[int, np.ndarray]], closeness: float) -> None:
        self._by_element = [{step: np.unique(values) for step, values in steps.items()} for steps in by_element]
        self._steps = sorted({step for steps in by_element for step in steps})
        self._closeness = closeness
        self._floors = {step: FLOOR * _typical(by_element, step) for step in self._steps}

    def counterpart_of(self, values: Sequence[np.ndarray], may_be_parts: bool, slack: float = 0) -> Counterpart | None:
        """Returns the step that has these values, of which there is an array for each element.

        `slack` is a relative difference to allow, if it is more than rounding explains.
        """
        closeness = max(self._closeness, slack)
        whole = self._holder_of([some[:: len(some) // _MOST_SAMPLED + 1] for some in values], closeness)
        if whole is None and may_be_parts and any(len(some) > 1 for some in values):
            sums = self._holder_of([some.sum(keepdims=True) if len(some) else some for some in values], closeness)
            return sums and replace(sums, is_in_parts=True)
        return whole

    def _holder_of(self, values: Sequence[np.ndarray], closeness: float) -> Counterpart | None:
        """Returns one step that has them. A helper that is called twice has the values of two."""
        distinct = len(np.unique(np.concatenate(values)))
        matches = [self._match(step, values, closeness) for step in self._steps] if distinct else []
        if enough := [match for match in matches if match.found.mean() >= _ENOUGH]:
            # Of steps with the same values, the last is the one that the kernel has come to.
            best = min(reversed(enough), key=lambda match: match.chance**distinct > _BY_CHANCE)
            return Counterpart(best.step, is_certain=best.chance**distinct <= _BY_CHANCE)
        sharing = [match for match in matches if match.found.mean() > 4 * match.chance + 0.1]
        if sharing and np.any([match.found for match in sharing], axis=0).mean() >= _ENOUGH:
            return Counterpart(sharing[-1].step)
        return None

    def _match(self, step: int, values: Sequence[np.ndarray], closeness: float) -> _Match:
        found, decoys, densities = [], [], []
        for own, some in zip((steps.get(step, np.empty(0)) for steps in self._by_element), values, strict=True):
            tolerances = closeness * (np.abs(np.nan_to_num(some, posinf=0, neginf=0)) + self._floors[step])
            found.append(_is_among(some, own, tolerances))
            moved = np.where(np.isfinite(some), some, 0) + np.outer(_DECOYS, tolerances)
            decoys.append(_is_among(moved, own, tolerances).ravel())
            densities.append(_others_per_tolerance(some, own, tolerances))
        chance = max(np.concatenate(decoys).mean(), -np.expm1(-np.concatenate(densities).mean()))
        return _Match(step, np.concatenate(found), float(chance))


def _typical(by_element: Sequence[Mapping[int, np.ndarray]], step: int) -> float:
    values = np.concatenate([steps[step] for steps in by_element if step in steps])
    return float(np.median(np.abs(np.nan_to_num(values, posinf=0, neginf=0))))


def _is_among(values: np.ndarray, ordered: np.ndarray, tolerances: np.ndarray) -> np.ndarray:
    return np.searchsorted(ordered, values - tolerances, "left") < np.searchsorted(
        ordered, values + tolerances, "right"
    )


def _others_per_tolerance(values: np.ndarray, distinct: np.ndarray, tolerances: np.ndarray) -> np.ndarray:
    """Returns how densely other values lie around each. So few decoys could all miss where that is 1 in 30."""
    centres = np.where(np.isfinite(values), values, 0)

    def within(reach: np.ndarray) -> np.ndarray:
        return np.searchsorted(distinct, centres + reach, "right") - np.searchsorted(distinct, centres - reach, "left")

    # One neighbour says nothing of a density.
    return np.maximum(within(_NEIGHBOURHOOD * tolerances) - within(tolerances) - 1, 0) / _NEIGHBOURHOOD
