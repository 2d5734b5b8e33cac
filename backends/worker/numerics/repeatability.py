"""Tells whether a reference gives the same values each time. One that does not can convict no operator."""

import contextlib
from collections.abc import Iterator

import numpy as np
import torch

from ....core.tolerance import Tolerance
from ..cases.tensors import as_array


def agree(again: torch.Tensor, original: torch.Tensor) -> bool:
    """An input that was cast on its way to the device comes back rounded, hence the slack."""
    got, want = as_array(again), as_array(original)
    scale = float(np.abs(want[np.isfinite(want)]).max(initial=0))
    return got.shape == want.shape and not Tolerance(2e-2, 2e-2 * scale).mismatches(got, want).any()


RACY = (
    "the reference gives other values from run to run, so it cannot judge the operator. Look for repeated indices "
    "in a scatter or an index_copy, random numbers, or memory that nothing wrote"
)


class UnsteadyReference(Exception):
    pass


@contextlib.contextmanager
def one_thread() -> Iterator[None]:
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
