"""Tells whether a reference gives the same values each time. One that does not can convict no operator."""

import contextlib
from collections.abc import Iterator

import numpy as np
import torch

from ....core.messages import say
from ....core.tolerance import Tolerance
from ..cases.tensors import as_array
from ..errors import WordedError

# An input that was cast on its way to the device comes back rounded, at worst to the eight bits of bfloat16.
_SLACK = 2e-2

UNSTEADY_REFERENCE = say(
    "the reference gives other values from run to run, so it cannot judge the operator. Look for repeated indices "
    "in a scatter or an index_copy, random numbers, or memory that nothing wrote"
)


class UnsteadyReference(WordedError):
    """A generated test has found that its reference changes from run to run."""


def agree(again: torch.Tensor, original: torch.Tensor, slack: float = _SLACK) -> bool:
    """Tells whether two results of a reference are the same, but for the rounding of its inputs."""
    got, want = as_array(again), as_array(original)
    if got.shape != want.shape:
        return False
    largest = float(np.abs(want[np.isfinite(want)]).max(initial=0))
    return not Tolerance(rtol=slack, atol=slack * largest).mismatches(got, want).any()


@contextlib.contextmanager
def one_thread() -> Iterator[None]:
    """Keeps torch to one thread, on which a scatter with repeated indices has one result."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
