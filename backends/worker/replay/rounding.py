"""Measures the part of an operator's error that rounding does not explain, whatever the test's tolerance is.

An element is wrong if its error exceeds a bound for the coarsest type in use, and also exceeds what the reference
itself moves by in another precision or on inputs that are a few ULP away.
"""

import contextlib
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
import torch

from ....core.pipes import Pipe
from ....core.tolerance import Tolerance
from ....core.trace import Launch
from ..cases.calls import SavedCall, SavedTensor
from ..cases.recipes import Recipe
from ..cases.saved_case import SavedCase, load_reference
from ..cases.tensors import as_array, dtype_name, leaves, map_leaves
from ..numerics.distributions import typical
from ..numerics.references import References

# Relative to an element plus the typical element. A long sum in float32 loses some hundred ULP. The narrower types
# get four: they are mostly computed in float32, and where they are not, the emulator can be asked.
_ROUNDING = {"float64": 2.0**-14, "float32": 2.0**-14, "float16": 2.0**-8, "bfloat16": 2.0**-5}
_ROUNDING_OF_FP8 = 0.25
_APPROXIMATE_INSTRUCTIONS = ("Reciprocal", "Rsqrt")
_ROUNDING_OF_APPROXIMATIONS = 2.0**-7  # those instructions give about eight bits
_JITTER = 4  # ULP by which the inputs are moved, to see how far rounding can move the result
_NOISE_FACTOR = 2  # the operator may be off by that much as well as the reference, and the other way
_MOST_OFF_BY_ROUNDING = 0.1  # the share of whole numbers that may have been rounded the other way

_Results = list[np.ndarray]  # flat, in float64, one for each result that is compared


class Expectation:
    """What one call should give. The costly forms of the reference are computed only if the plain one disagrees."""

    def __init__(self, case: SavedCase, call: SavedCall, expected: torch.Tensor) -> None:
        self._case = case
        self._call = call
        self._expected = expected

    def departure(self, tensors: list[torch.Tensor], launches: list[Launch]) -> float:
        """Returns the largest relative error of what `invoke` gave, or 0 if rounding explains them all."""
        bound = self._bound([tensors[position] for position in self._case.outputs], launches)
        departures = []
        for number, (actual, want) in enumerate(zip(self._compared(tensors), self._plain, strict=False)):
            if actual.numel() == len(want):
                departures.append(self._departure_of(number, actual, bound))
        departures += [other.departure(tensors, launches) for other in self._of_other_outputs]
        return max(departures, default=0.0)

    @cached_property
    def _of_other_outputs(self) -> list["Expectation"]:
        """The expectations of the other outputs that the test compares, which a patch for this one must not spoil."""
        found = []
        for part in self._case.parts:
            if part is self._case:
                continue
            part = replace(part, other_references={})
            # These inputs may be outside the domain of that output's reference.
            with contextlib.suppress(Exception):
                expected = part.expected
                if expected is None or self._call is not self._case.call:
                    expected = part.expected_for(self._call)
                found.append(Expectation(part, self._call, expected))
        return found

    @property
    def _may_cover_all_outputs(self) -> bool:
        """Whether the reference is a function of the user's, which may return a result for each of several outputs."""
        case = self._case
        return isinstance(case.reference, str) and case.position is not None and len(case.outputs) > 1

    def _compared(self, tensors: list[torch.Tensor]) -> list[torch.Tensor]:
        """Returns the operator's side of each result of the reference."""
        if self._may_cover_all_outputs and len(self._plain) > 1:
            return [tensors[position] for position in self._case.outputs]
        return [self._case.actual_in(tensors)]

    def _bound(self, outputs: list[torch.Tensor], launches: list[Launch]) -> float:
        """Returns the relative error that the coarsest type or instruction of the call explains."""
        instructions = [use for launch in launches for use in launch.instructions]
        types = {saved.info.dtype for saved in self._call.tensors} | {dtype_name(output) for output in outputs}
        types |= {use.dtype for use in instructions if use.pipe is Pipe.V}
        reals = [name for name in types if "float" in name]
        bounds = [_ROUNDING.get(name, _ROUNDING_OF_FP8) for name in reals] or [_ROUNDING["float32"]]
        if any(use.api in _APPROXIMATE_INSTRUCTIONS for use in instructions):
            bounds.append(_ROUNDING_OF_APPROXIMATIONS)
        if self._case.reference is None:  # nothing shows where the formula magnifies errors
            bounds += [Tolerance.standard(name).rtol for name in reals]
        return max(bounds)

    def _departure_of(self, number: int, actual: torch.Tensor, bound: float) -> float:
        got, want = _flat(actual), self._plain[number]
        is_real = actual.is_floating_point()
        with np.errstate(all="ignore"):
            # Outside its domain, and beyond the range of the output's type, the reference says nothing.
            is_defined = np.abs(want) < (torch.finfo(actual.dtype).max if is_real else np.inf)
            size = np.abs(want) + self._scale(number)
            allowed = bound * size if is_real else 0.0
            error = _distance(got, want)
            wrong = is_defined & (error > allowed)
            if wrong.any():
                noise = np.zeros_like(want)
                for results in self._other_forms:
                    noise = np.maximum(noise, _distance(results[number], want))
                wrong &= np.isfinite(noise) & (error > allowed + _NOISE_FACTOR * noise)
            if not wrong.any() or (not is_real and self._is_rounded_otherwise(got, want, wrong)):
                return 0.0
            return float((error[wrong] / size[wrong]).max())

    def _is_rounded_otherwise(self, got: np.ndarray, want: np.ndarray, wrong: np.ndarray) -> bool:
        """Tells whether these whole numbers are off by a step that the test allows, and as few as lie next to a tie."""
        is_allowed = not (self._case.judge or Tolerance()).mismatches(got[wrong], want[wrong]).any()
        return is_allowed and wrong.sum() <= max(1, _MOST_OFF_BY_ROUNDING * len(want))

    def _scale(self, number: int) -> float:
        """Returns the typical size of a result. One that cancels is only as exact as the test's own results are."""
        size = typical(torch.from_numpy(self._plain[number]))
        if self._case.expected is not None and len(self._plain) == 1:
            size = max(size, typical(self._case.expected))
        return size or max(map(typical, self._inputs), default=0.0) or 1.0

    @cached_property
    def _inputs(self) -> list[torch.Tensor]:
        return self._call.cpu_tensors()

    @cached_property
    def _plain(self) -> _Results:
        """The reference as the test computes it."""
        if not self._may_cover_all_outputs:
            return [_flat(self._expected)]
        return [_flat(result) for result in self._reference(*(tensor.clone() for tensor in self._inputs))]

    @cached_property
    def _other_forms(self) -> list[_Results]:
        """The reference in float64, in float32, and with the inputs moved a little either way."""
        if self._case.reference is None:
            return []
        references = References(self._reference, self._inputs, data=[])
        forms = [references.wide, references.single]
        forms += [References(self._reference, _jittered(self._inputs, sign), data=[]).wide for sign in (1, -1)]
        flat_forms = [[_flat(result) for result in results] for results in forms if results]
        sizes = [len(want) for want in self._plain]
        return [results for results in flat_forms if [len(result) for result in results] == sizes]

    def _reference(self, *inputs: torch.Tensor) -> list[torch.Tensor]:
        """Computes the results that are compared, with these tensors in place of the call's."""
        case = self._case
        if isinstance(case.reference, Recipe):
            return [case.reference(inputs)]
        remaining = iter(inputs)
        args, kwargs = map_leaves(self._call.arguments, SavedTensor, lambda _: next(remaining))
        returned = load_reference(case.reference or "")(*args, **kwargs)
        results = [torch.as_tensor(result) for result in leaves(returned, (torch.Tensor, np.ndarray))]
        if self._may_cover_all_outputs and len(results) == len(case.outputs):
            return results
        return [results[min(case.result_index, len(results) - 1)]]


def _flat(values: torch.Tensor) -> np.ndarray:
    return as_array(values).astype(np.float64).ravel()


def _distance(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Returns how far apart the elements are. NaN is infinitely far from everything."""
    return np.nan_to_num(np.abs(first - second), nan=np.inf, posinf=np.inf)


def _jittered(inputs: Sequence[torch.Tensor], sign: int) -> list[torch.Tensor]:
    """Moves each real element by between half of `_JITTER` and all of it. The other sign moves it the other way."""
    generator = torch.Generator().manual_seed(0)
    moved = []
    for tensor in inputs:
        if tensor.is_floating_point():
            shares = torch.rand(tensor.shape, generator=generator, dtype=torch.float64) - 0.5
            steps = (shares + shares.sign() / 2) * _JITTER * torch.finfo(tensor.dtype).eps
            tensor = tensor.double() * (1 + sign * steps)
        moved.append(tensor)
    return moved
