"""Judges what can be judged of a `ModelNew` whose call is too large to finish."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch

from ....core.resizing import Resizing
from ....core.trial import PartialCheck
from ..cases.tensors import leaves, map_leaves
from ..large_calls.resizer import Resizer
from ..large_calls.rows import batched_inputs, row_by_row, spread_rows, with_rows
from ..large_calls.state import LargeCall
from ..large_calls.stored_elements import NOT_STORED, check_stored, stored_elements
from ..size_limit import SizeLimit, sizes_of
from .checking import Reference, blaming_the_reference, tolerance_for
from .definitions import Bounds, on_device

# The engine fills any allocation up to some size with poison. One of more elements than this is past that size.
_ALWAYS_UNTOUCHED = 2**24


@dataclass(frozen=True)
class Sample:
    """Some rows of a batch, with the model's inputs for those alone."""

    rows: torch.Tensor
    inputs: Sequence[Any]
    batched: Sequence[int]  # the inputs that have rows


def sparse_inputs(outline: Sequence[Any], make_inputs: Callable[[], Sequence[Any]]) -> tuple[Any, Sample | None]:
    """Returns inputs of the outline's shapes on the device, with the test's own kind of values in only some rows.

    The other rows are untouched memory, which reads as zeros.
    """
    largest = max(leaves(outline), key=torch.numel)
    rows = spread_rows(torch.arange(len(largest)), largest.numel() // len(largest))
    batched = next(iter(batched_inputs(outline, len(largest))), [])
    wanted = [
        value.new_empty(len(rows), *value.shape[1:]) if number in batched else value
        for number, value in enumerate(outline)
    ]
    if not batched or not SizeLimit.admits(sizes_of(leaves(wanted))):
        return map_leaves(outline, torch.Tensor, _zeros_like), None
    shapes = [(tuple(outline[number].shape), tuple(wanted[number].shape)) for number in batched]
    with Resizer(Resizing(tuple(shapes))):
        inputs = make_inputs()
    if sizes_of(leaves(inputs)) != sizes_of(leaves(wanted)):
        return map_leaves(outline, torch.Tensor, _zeros_like), None
    placed = [_zeros_like(outline[at]) if at in batched else on_device(value) for at, value in enumerate(inputs)]
    for number in batched:
        for row, values in zip(rows.tolist(), inputs[number], strict=True):
            placed[number][row].copy_(values)
    return placed, Sample(rows, inputs, batched)


def _zeros_like(outline: torch.Tensor) -> torch.Tensor:
    make = torch.empty if outline.numel() > _ALWAYS_UNTOUCHED else torch.zeros
    return make(outline.shape, dtype=outline.dtype, device="npu")


@dataclass(frozen=True)
class PartialOutput:
    """The model's first output, after a launch that was given up or that had values in only some rows."""

    output: torch.Tensor
    states: torch.Tensor  # as from `stored_elements`
    reference: Reference
    bounds: Bounds

    @staticmethod
    def of(actual: Any, reference: Reference, bounds: Bounds) -> "PartialOutput | None":
        """Returns None for an output that has no rows, or that the model has changed since the launch."""
        output, large_call = next(iter(leaves(actual)), None), LargeCall.current
        if output is None or not output.dim() or not output.numel() or not large_call.is_untouched:
            return None
        return PartialOutput(output, stored_elements(output, large_call.unfinished), reference, bounds)

    def check_any(self, inputs: Sequence[Any]) -> PartialCheck | None:
        """Judges some of the rows that were begun or, if the reference mixes rows, all that was stored."""
        batch = len(self.output)
        rows = torch.arange(batch)
        if LargeCall.current.unfinished:
            rows = rows[self.states.reshape(batch, -1).amax(1) != NOT_STORED]
        if not len(rows):
            return None
        rows = spread_rows(rows, max(tensor.numel() for tensor in (self.output, *leaves(inputs))) // batch)
        if len(rows) == 1:  # it takes a second one to see whether the reference mixes rows
            rows = torch.cat([rows, (rows + 1) % batch]).unique()
        for batched in batched_inputs(inputs, batch):
            if found := self.check_sample(Sample(rows, with_rows(inputs, batched, rows), batched)):
                return found
        if not SizeLimit.admits(sizes_of(leaves(inputs)), sizes_of([self.output])):
            return None
        expected = self._expected(map_leaves(inputs, torch.Tensor, torch.clone))
        return self._check(self.output.cpu(), expected, self.states, inputs)

    def check_sample(self, sample: Sample) -> PartialCheck | None:
        """Judges what was stored in the sample's rows, if the reference computes each row by itself."""
        if sample.rows.max() >= len(self.output):
            return None
        expected = row_by_row(self.reference, sample.inputs, sample.batched)
        if expected is None:
            return None
        actual = torch.stack([self.output[row].cpu() for row in sample.rows.tolist()])
        return self._check(actual, expected, self.states[sample.rows], sample.inputs)

    def _expected(self, inputs: Sequence[Any]) -> torch.Tensor:
        with blaming_the_reference():
            return leaves(self.reference(inputs))[0]

    def _check(
        self, actual: torch.Tensor, expected: torch.Tensor, states: torch.Tensor, inputs: Sequence[Any]
    ) -> PartialCheck | None:
        if actual.shape != expected.shape:
            return None
        filled = torch.where(states != NOT_STORED, actual, expected.to(actual.dtype))
        tolerance = tolerance_for(filled, expected, self.bounds, self._expected, inputs)
        return check_stored(actual, expected, states, tolerance, LargeCall.current.unfinished)
