"""The comparison that the made tests share."""

import contextlib
from collections.abc import Iterator
from typing import Any

import torch

from ..worker.calls import leaves

# KernelBench's, as both rtol and atol.
_BOUNDS = {torch.float16: 1e-2, torch.bfloat16: 1e-2, torch.float32: 1e-4, torch.float64: 1e-4}


@contextlib.contextmanager
def blaming_the_reference() -> Iterator[None]:
    """A TypeError counts as a mistake of the test, and any other error after the call as the operator's."""
    try:
        yield
    except Exception as error:
        raise TypeError(f"the reference raises {type(error).__name__}: {error}") from None


def assert_alike(actual: Any, expected: Any, bounds: tuple[float, float] | None) -> None:
    """The operator may return more tensors than the reference, such as statistics for a backward pass."""
    __tracebackhide__ = True
    outputs, references = leaves(actual), leaves(expected)
    if not references:
        raise TypeError(f"the reference returns {type(expected).__name__}, and no tensor")
    assert len(outputs) >= len(references), f"{len(outputs)} outputs, where the reference has {len(references)}"
    for output, reference in zip(outputs, references, strict=False):
        assert output.shape == reference.shape, (
            f"the output is {[*output.shape]} and the reference {[*reference.shape]}"
        )
        rtol, atol = bounds or (_BOUNDS.get(output.dtype, 0),) * 2
        torch.testing.assert_close(output.cpu(), reference, rtol=rtol, atol=atol, equal_nan=True, check_dtype=False)
