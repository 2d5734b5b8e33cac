"""Tells whether a reference gives the same values each time. One that does not can convict no operator."""

import contextlib
from collections.abc import Iterator

import torch

from .calls import leaves
from .op_graph import DrawsRandomNumbers, Node, ancestry
from .recording import RecordedComparison
from .saved_case import agree, compared_call, reference_recipe

_TRIES = 5  # threads that race may still, by chance, keep the order of one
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


def is_unsteady(comparison: RecordedComparison) -> bool:
    """A reference that cannot be replayed is given the benefit of the doubt."""
    call, _ = compared_call(comparison)
    if call is None:
        return False
    try:
        recipe, inputs = reference_recipe(call, comparison.origins[1], ()), leaves(call.saved.restore("cpu"))
        with one_thread():
            in_order = recipe(inputs)
        if agree(in_order, comparison.expected):
            return False
        return not all(agree(recipe(inputs), in_order) for _ in range(_TRIES))
    except DrawsRandomNumbers:
        # The test may apply the same dropout, under the same seed, to the operator's output.
        return not any(isinstance(node, Node) and node.drawn is not None for node in ancestry(comparison.origins[0]))
    except Exception:
        return False
