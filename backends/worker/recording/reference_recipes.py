"""Tells whether a reference gives the same values each time. One that does not can convict no operator."""

from collections.abc import Sequence

from ..cases.op_graph import Origin, TensorNode, aliases, ancestry
from ..cases.recipes import DrawsRandomNumbers, NotReplayable, Recipe, make_recipe
from ..cases.tensors import leaves
from ..numerics.repeatability import agree, one_thread
from .record import RecordedCall, RecordedComparison

_TRIES = 5  # threads that race may still, by chance, keep the order of one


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
        return not any(
            isinstance(node, TensorNode) and node.drawn is not None for node in ancestry(comparison.origins[0])
        )
    except Exception:
        return False


def compared_call(comparison: RecordedComparison) -> tuple[RecordedCall | None, int | Recipe | None]:
    for call in comparison.calls:
        for position in call.outputs_like(comparison.actual, comparison.origins[0]):
            return call, position
    for call in comparison.calls:
        bound = {id(node): (position, node.dtype) for position, node in call.output_nodes.items()}
        try:
            return call, make_recipe(comparison.origins[0], bound)
        except NotReplayable:
            continue
    return None, None


def reference_recipe(call: RecordedCall, expected: Origin, escapes: Sequence[Origin]) -> Recipe:
    """Returns the steps from the call's tensors to an expected value. Raises NotReplayable."""
    bound = {
        id(alias): (index, tensor.dtype)
        for index, (origin, tensor) in enumerate(zip(call.origins, call.saved.tensors, strict=True))
        for alias in aliases(origin)
    }
    return make_recipe(expected, bound, escapes)
