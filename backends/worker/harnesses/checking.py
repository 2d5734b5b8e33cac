"""The comparison that the generated tests share, and the tolerance that it chooses."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import torch

from ....core.messages import say
from ....core.tolerance import Tolerance
from ..cases.tensors import as_array, leaves, map_leaves
from ..numerics.repeatability import UNSTEADY_REFERENCE, UnsteadyReference, agree, one_thread

# KernelBench's, as both rtol and atol. They suit results of about 1.
_BOUNDS = {torch.float16: 1e-2, torch.bfloat16: 1e-2, torch.float32: 1e-4, torch.float64: 1e-4}
# Results whose mean size is a quarter or more keep those bounds. For smaller ones atol shrinks in proportion.
_HEADROOM = 4

Reference = Callable[[Sequence[Any]], Any]


def assert_alike(
    actual: Any,
    reference: Reference,
    inputs: Sequence[Any],
    bounds: tuple[float, float] | None,
    at_least: Tolerance | None = None,
) -> None:
    """Asserts that the operator's result is the reference's, within this rtol and atol or else within our own.

    Our own for real numbers are never tighter than `at_least`, which a table of cases may have stated.
    The operator may return more tensors than the reference, such as statistics for a backward pass.
    """
    __tracebackhide__ = True
    with blaming_the_reference():
        returned = reference(_copied(inputs))
    outputs, results = leaves(actual), _tensors(returned)
    if not results:
        raise TypeError(say("the reference returns {type}, and no tensor", type=type(returned).__name__))
    if len(outputs) < len(results):
        problem = say("{got} outputs, where the reference has {wanted}", got=len(outputs), wanted=len(results))
        raise AssertionError(problem)
    for number, (output, expected) in enumerate(zip(outputs, results, strict=False)):
        if output.shape != expected.shape:
            got, wanted = list(output.shape), list(expected.shape)
            raise AssertionError(say("the output is {got} and the reference {wanted}", got=got, wanted=wanted))

        def compute_again(given: Sequence[Any], number: int = number) -> torch.Tensor:
            with blaming_the_reference():
                return _tensors(reference(given))[number]

        with torch._C.DisableTorchFunction():
            tolerance = tolerance_for(output, expected, bounds, compute_again, inputs)
        if at_least and not bounds and output.is_floating_point():
            tolerance = Tolerance(max(tolerance.rtol, at_least.rtol), max(tolerance.atol, at_least.atol))
        torch.testing.assert_close(
            output.cpu(), expected, rtol=tolerance.rtol, atol=tolerance.atol, equal_nan=True, check_dtype=False
        )


@contextlib.contextmanager
def blaming_the_reference() -> Iterator[None]:
    """Turns any error into a TypeError, which counts as a mistake of the test and not as the operator's."""
    try:
        yield
    except Exception as error:
        problem = say("the reference raises {type}: {error}", type=type(error).__name__, error=str(error))
        raise TypeError(problem) from None


def _copied(inputs: Sequence[Any]) -> Sequence[Any]:
    return map_leaves(inputs, torch.Tensor, torch.clone)


def _tensors(result: Any) -> list[torch.Tensor]:
    return [
        torch.as_tensor(value) if isinstance(value, np.ndarray) else value
        for value in leaves(result, (torch.Tensor, np.ndarray))
    ]


def tolerance_for(
    output: torch.Tensor,
    expected: torch.Tensor,
    bounds: tuple[float, float] | None,
    compute_again: Callable[[Sequence[Any]], torch.Tensor],
    inputs: Sequence[Any],
) -> Tolerance:
    """Chooses the tolerance for one output. The reference is computed again only if the output would otherwise fail."""
    if output.is_complex():
        return Tolerance(*(bounds or (_BOUNDS[torch.float32], _BOUNDS[torch.float32])))
    got, want = as_array(output), as_array(expected)
    tolerance = Tolerance(*bounds) if bounds else _for_results_of_size(_mean_size(want), output.dtype)
    if not tolerance.mismatches(got, want).any():
        return tolerance
    with one_thread():
        if not agree(compute_again(_copied(inputs)), expected):
            raise UnsteadyReference(UNSTEADY_REFERENCE)
    if bounds or output.dtype not in _BOUNDS or _for_results_of_size(1.0, output.dtype).mismatches(got, want).any():
        return tolerance

    # A small result may be what is left when large terms cancel. It is then rounded as they are, and moves by that
    # much when the inputs move by their last bit.
    moved = as_array(compute_again(map_leaves(inputs, torch.Tensor, _moved_by_one_ulp))).astype(np.float64)
    input_types = [tensor.dtype for tensor in leaves(inputs) if tensor.is_floating_point()]
    unit = max(torch.finfo(dtype).eps for dtype in (output.dtype, *input_types))
    size_of_terms = _mean_size(moved - want) / unit if moved.shape == want.shape else 0.0
    return _for_results_of_size(max(_mean_size(want), size_of_terms), output.dtype)


def _for_results_of_size(size: float, dtype: torch.dtype) -> Tolerance:
    if dtype not in _BOUNDS:
        return Tolerance()
    smallest_step = torch.finfo(dtype).tiny * torch.finfo(dtype).eps
    atol = max(_BOUNDS[dtype] * min(1, _HEADROOM * size), 2 * smallest_step)
    return Tolerance(rtol=_BOUNDS[dtype], atol=float(f"{atol:.2g}"))  # two digits, as a person would choose


def _mean_size(values: np.ndarray) -> float:
    """Returns the mean size of the finite values. Zeros are left out: a sparse result is as large as the rest."""
    sizes = np.abs(values[np.isfinite(values) & (values != 0)])
    return float(sizes.mean(dtype=np.float64)) if sizes.size else 0.0


def _moved_by_one_ulp(tensor: torch.Tensor) -> torch.Tensor:
    if not tensor.is_floating_point():
        return tensor.clone()
    signs = torch.randint(2, tensor.shape, generator=torch.Generator().manual_seed(0)) * 2 - 1
    return (tensor.double() * (1 + signs * torch.finfo(tensor.dtype).eps)).to(tensor.dtype)
