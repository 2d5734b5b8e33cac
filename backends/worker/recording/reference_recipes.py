"""Reads from a recorded comparison how the test computed its two sides."""

from collections.abc import Sequence

import torch

from ....core.messages import say
from ..cases.op_graph import Origin, TensorNode, aliases, ancestry
from ..cases.recipes import DrawsRandomNumbers, NotReplayable, Recipe, bind_twins, make_recipe
from ..numerics.repeatability import agree, one_thread
from .record import RecordedCall, RecordedComparison

_TRIES = 5  # threads that race may still, by chance, keep the order of one


def compared_call(comparison: RecordedComparison) -> tuple[RecordedCall | None, int | Recipe | None]:
    """Returns the call that a comparison is about, and `SavedCase.actual` for it. Both are None if that is unknown."""
    for call in comparison.calls:
        if positions := call.outputs_like(comparison.actual, comparison.actual_origin):
            return call, positions[0]
    for call in comparison.calls:
        outputs = {id(node): (position, node.dtype) for position, node in call.output_nodes.items()}
        try:
            return call, make_recipe(comparison.actual_origin, outputs)
        except NotReplayable:
            continue
    return None, None


def checked_reference(call: RecordedCall, origin: Origin, expected: torch.Tensor, escapes: Sequence[Origin]) -> Recipe:
    """Returns a recipe that has been seen to give the expected values from the call's inputs, or raises."""
    inputs = call.saved.cpu_tensors()
    recipe = bind_twins(_reference_recipe(call, origin, escapes), inputs)
    if not agree(recipe(inputs), expected):
        raise NotReplayable(say("computing it again gives other values"))
    return recipe


def fixed_reference(comparison: RecordedComparison) -> Recipe | None:
    """Returns the steps that gave the expected values, from whatever tensors the test began with.

    It serves where the operator gets something that the test has computed or reshaped from those.
    """
    recipe = make_recipe(comparison.expected_origin, {})
    return recipe if recipe.calls and agree(recipe(()), comparison.expected) else None


def has_unsteady_reference(comparison: RecordedComparison) -> bool:
    """Tells whether the expected values change from run to run. If they cannot be replayed, they are taken not to."""
    call, _ = compared_call(comparison)
    if call is None:
        return False
    try:
        recipe = _reference_recipe(call, comparison.expected_origin, escapes=())
        inputs = call.saved.cpu_tensors()
        with one_thread():
            in_order = recipe(inputs)
        if agree(in_order, comparison.expected):
            return False
        return not all(agree(recipe(inputs), in_order) for _ in range(_TRIES))
    except DrawsRandomNumbers:
        # The test may apply the same dropout, under the same seed, to the operator's output.
        return not _is_random(comparison.actual_origin)
    except Exception:
        return False


def _reference_recipe(call: RecordedCall, expected: Origin, escapes: Sequence[Origin]) -> Recipe:
    """Returns the steps to an expected value from the call's inputs, or from the tensors that those are copies of."""
    inputs = {}
    for index, (origin, saved) in enumerate(zip(call.origins, call.saved.tensors, strict=True)):
        for alias in aliases(origin):
            inputs[id(alias)] = index, saved.dtype
    return make_recipe(expected, inputs, escapes)


def _is_random(origin: Origin) -> bool:
    return any(isinstance(node, TensorNode) and node.drawn is not None for node in ancestry(origin))
