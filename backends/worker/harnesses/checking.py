"""The comparison that the made tests share."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import torch

from ....core.tolerance import Tolerance
from ..cases.tensors import as_array, leaves, map_leaves
from ..numerics.repeatability import RACY, UnsteadyReference, agree, one_thread

# KernelBench's, as both rtol and atol. They suit results of about 1.
_BOUNDS = {torch.float16: 1e-2, torch.bfloat16: 1e-2, torch.float32: 1e-4, torch.float64: 1e-4}
# Results whose mean size is a quarter or more keep those bounds. For smaller ones atol shrinks in proportion.
_HEADROOM = 4

Reference = Callable[[Sequence[Any]], Any]


@contextlib.contextmanager
def _blaming_the_reference() -> Iterator[None]:
    """A TypeError counts as a mistake of the test, and any other error after the call as the operator's."""
    try:
        yield
    except Exception as error:
        raise TypeError(f"the reference raises {type(error).__name__}: {error}") from None


def assert_alike(actual: Any, reference: Reference, inputs: Sequence[Any], bounds: tuple[float, float] | None) -> None:
    """The operator may return more tensors than the reference, such as statistics for a backward pass."""
    __tracebackhide__ = True
    with _blaming_the_reference():
        expected = reference(map_leaves(inputs, torch.Tensor, torch.clone))
    outputs, references = leaves(actual), _tensors(expected)
    if not references:
        raise TypeError(f"the reference returns {type(expected).__name__}, and no tensor")
    assert len(outputs) >= len(references), f"{len(outputs)} outputs, where the reference has {len(references)}"
    for number, (output, wanted) in enumerate(zip(outputs, references, strict=False)):
        assert output.shape == wanted.shape, f"the output is {[*output.shape]} and the reference {[*wanted.shape]}"

        def again(given: Sequence[Any], number: int = number) -> torch.Tensor:
            with _blaming_the_reference():
                return _tensors(reference(given))[number]

        with torch._C.DisableTorchFunction():
            tolerance = _tolerance(output, wanted, bounds, again, inputs)
        torch.testing.assert_close(
            output.cpu(), wanted, rtol=tolerance.rtol, atol=tolerance.atol, equal_nan=True, check_dtype=False
        )


def _tensors(result: Any) -> list[torch.Tensor]:
    return [
        torch.as_tensor(value) if isinstance(value, np.ndarray) else value
        for value in leaves(result, (torch.Tensor, np.ndarray))
    ]


def _tolerance(
    output: torch.Tensor,
    expected: torch.Tensor,
    bounds: tuple[float, float] | None,
    again: Callable[[Sequence[Any]], torch.Tensor],
    inputs: Sequence[Any],
) -> Tolerance:
    """Computes the reference again only for an output that would otherwise fail."""
    if output.is_complex():
        return Tolerance(*(bounds or (0, 0)))
    got, want = as_array(output), as_array(expected)
    tolerance = Tolerance(*bounds) if bounds else _scaled(output.dtype, _mean_size(want))
    if not tolerance.mismatches(got, want).any():
        return tolerance
    with one_thread():
        if not agree(again(map_leaves(inputs, torch.Tensor, torch.clone)), expected):
            raise UnsteadyReference(RACY)
    if bounds or output.dtype not in _BOUNDS or _scaled(output.dtype, 1.0).mismatches(got, want).any():
        return tolerance
    # A small result may be what is left when large terms cancel. It is then rounded as they are, and moves by that
    # much when the inputs move by their last bit.
    moved = as_array(again(map_leaves(inputs, torch.Tensor, _nudged))).astype(np.float64)
    floats = [tensor.dtype for tensor in leaves(inputs) if tensor.is_floating_point()]
    unit = max(torch.finfo(dtype).eps for dtype in (output.dtype, *floats))
    noise = _mean_size(moved - want) if moved.shape == want.shape else 0.0
    return _scaled(output.dtype, max(_mean_size(want), noise / unit))


def _scaled(dtype: torch.dtype, size: float) -> Tolerance:
    if dtype not in _BOUNDS:
        return Tolerance()
    smallest_step = torch.finfo(dtype).tiny * torch.finfo(dtype).eps
    return Tolerance(_BOUNDS[dtype], float(f"{max(_BOUNDS[dtype] * min(1, _HEADROOM * size), 2 * smallest_step):.2g}"))


def _mean_size(values: np.ndarray) -> float:
    """Zeros are left out, since a sparse result is as large as its other elements."""
    sizes = np.abs(values[np.isfinite(values) & (values != 0)])
    return float(sizes.mean(dtype=np.float64)) if sizes.size else 0.0


def _nudged(tensor: torch.Tensor) -> torch.Tensor:
    if not tensor.is_floating_point():
        return tensor.clone()
    signs = torch.randint(2, tensor.shape, generator=torch.Generator().manual_seed(0)) * 2 - 1
    return (tensor.double() * (1 + signs * torch.finfo(tensor.dtype).eps)).to(tensor.dtype)
