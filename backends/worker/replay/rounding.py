"""Measures the part of an operator's error that rounding does not explain, whatever the test's tolerance is."""

import contextlib
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import count

import numpy as np
import torch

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
_COARSEST = 0.25  # for fp8
_APPROXIMATE, _OF_APPROXIMATIONS = ("Reciprocal", "Rsqrt"), 2.0**-7  # these instructions give about eight bits
_JITTER = 4  # ULP by which the inputs are moved, to see how far rounding can move the result
_MOST_OFF_BY_ROUNDING = 0.1  # the share of whole numbers that may have been rounded the other way

_Arrays = list[np.ndarray]  # flat, in float64, one for each result that is compared


class Expectation:
    """What one call should give. The costly forms of the reference are computed only if the plain one disagrees."""

    def __init__(self, case: SavedCase, call: SavedCall, expected: torch.Tensor) -> None:
        self._case, self._call, self._expected = case, call, expected

    def departure(self, tensors: list[torch.Tensor], launches: list[Launch]) -> float:
        """Returns the largest relative error of what `invoke` gave, or 0 if rounding explains them all."""
        bound = self._bound([tensors[at] for at in self._case.outputs], launches)
        pairs = enumerate(zip(self._compared(tensors), self._plain, strict=False))
        found = [self._of_one(at, got, bound) for at, (got, want) in pairs if got.numel() == len(want)]
        return max([*found, *(other.departure(tensors, launches) for other in self._of_other_outputs)], default=0.0)

    @cached_property
    def _of_other_outputs(self) -> list["Expectation"]:
        """A patch for one output must not spoil the others that the test compares."""
        found = []
        for part in (replace(part, other_references={}) for part in self._case.parts if part is not self._case):
            is_own = self._call is self._case.call
            # These inputs may be outside the domain of that output's reference.
            with contextlib.suppress(Exception):
                expected = part.expected if is_own and part.expected is not None else part.expected_for(self._call)
                found.append(Expectation(part, self._call, expected))
        return found

    @property
    def _has_several(self) -> bool:
        case = self._case
        return isinstance(case.reference, str) and isinstance(case.actual, int) and len(case.outputs) > 1

    def _compared(self, tensors: list[torch.Tensor]) -> list[torch.Tensor]:
        case = self._case
        if self._has_several and len(self._plain) > 1:
            return [tensors[at] for at in case.outputs]
        return [case.actual(tensors) if isinstance(case.actual, Recipe) else tensors[case.actual or 0]]

    def _bound(self, outputs: list[torch.Tensor], launches: list[Launch]) -> float:
        uses = [use for launch in launches for use in launch.instructions]
        types = {saved.info.dtype for saved in self._call.tensors} | {dtype_name(output) for output in outputs}
        types |= {use.dtype for use in uses if use.pipe == "V"}
        reals = [name for name in types if "float" in name]
        bounds = [_ROUNDING.get(name, _COARSEST) for name in reals] or [_ROUNDING["float32"]]
        if any(use.api in _APPROXIMATE for use in uses):
            bounds.append(_OF_APPROXIMATIONS)
        if self._case.reference is None:  # nothing shows where the formula magnifies errors
            bounds += [Tolerance.standard(name).rtol for name in reals]
        return max(bounds)

    def _of_one(self, at: int, actual: torch.Tensor, bound: float) -> float:
        got, want = _flat(actual), self._plain[at]
        with np.errstate(all="ignore"):
            # Outside its domain, and beyond the range of the output's type, the reference says nothing.
            largest = torch.finfo(actual.dtype).max if actual.is_floating_point() else np.inf
            open_elements = np.abs(want) < largest
            size = np.abs(want) + self._scale(at)
            allowed = bound * size if actual.is_floating_point() else 0.0
            error = np.nan_to_num(np.abs(got - want), nan=np.inf, posinf=np.inf)
            wrong = open_elements & (error > allowed)
            if wrong.any():
                noise = np.zeros_like(want)
                for other in (results[at] for results in self._others):
                    noise = np.maximum(noise, np.nan_to_num(np.abs(other - want), nan=np.inf, posinf=np.inf))
                wrong &= np.isfinite(noise) & (error > allowed + 2 * noise)
            if not wrong.any() or (not actual.is_floating_point() and self._is_rounded_otherwise(got, want, wrong)):
                return 0.0
            return float((error[wrong] / size[wrong]).max())

    def _is_rounded_otherwise(self, got: np.ndarray, want: np.ndarray, wrong: np.ndarray) -> bool:
        """A test of whole numbers may allow a step, for values next to a tie. Those are few."""
        is_allowed = not (self._case.judge or Tolerance()).mismatches(got[wrong], want[wrong]).any()
        return is_allowed and wrong.sum() <= max(1, _MOST_OFF_BY_ROUNDING * len(want))

    def _scale(self, at: int) -> float:
        """A result that cancels is still only as exact as the results of the test's own inputs."""
        own = [self._case.expected] if self._case.expected is not None and len(self._plain) == 1 else []
        sizes = [typical(values) for values in (torch.from_numpy(self._plain[at]), *own)]
        return max(sizes) or max(map(typical, self._inputs), default=0.0) or 1.0

    @cached_property
    def _inputs(self) -> list[torch.Tensor]:
        return leaves(self._call.restore("cpu"))

    @cached_property
    def _plain(self) -> _Arrays:
        results = self._reference(*(x.clone() for x in self._inputs)) if self._has_several else [self._expected]
        return [_flat(result) for result in results]

    @cached_property
    def _others(self) -> list[_Arrays]:
        """Computes the reference in float64, in float32, and with the inputs moved a little either way."""
        if self._case.reference is None:
            return []
        references = References(self._reference, self._inputs, [])
        found = [references.wide, references.single]
        found += [References(self._reference, _jittered(self._inputs, sign), []).wide for sign in (1, -1)]
        sizes = [len(want) for want in self._plain]
        arrays = [[_flat(result) for result in results] for results in found if results]
        return [results for results in arrays if [len(result) for result in results] == sizes]

    def _reference(self, *inputs: torch.Tensor) -> list[torch.Tensor]:
        case, positions = self._case, count()
        if isinstance(case.reference, Recipe):
            return [case.reference(inputs)]
        args, kwargs = map_leaves(self._call.arguments, SavedTensor, lambda _: inputs[next(positions)])
        returned = load_reference(case.reference or "")(*args, **kwargs)
        results = [torch.as_tensor(result) for result in leaves(returned, (torch.Tensor, np.ndarray))]
        if self._has_several and len(results) == len(case.outputs):
            return results
        return [results[min(case.result_index, len(results) - 1)]]


def _flat(values: torch.Tensor) -> np.ndarray:
    return as_array(values).astype(np.float64).ravel()


def _jittered(inputs: Sequence[torch.Tensor], sign: int) -> list[torch.Tensor]:
    generator, moved = torch.Generator().manual_seed(0), []
    for tensor in inputs:
        if tensor.is_floating_point():
            shares = torch.rand(tensor.shape, generator=generator, dtype=torch.float64) - 0.5
            steps = (shares + shares.sign() / 2) * _JITTER * torch.finfo(tensor.dtype).eps
            tensor = tensor.double() * (1 + sign * steps)
        moved.append(tensor)
    return moved
