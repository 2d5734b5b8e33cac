"""Describes a test's saved call as an example: which of its inputs may be varied, and how far."""

from collections.abc import Sequence

import torch

from ....core.case import Case
from ....core.messages import Message, say, verbatim
from ....core.sample import ExampleCall, Operand, Role, Sample
from ..cases.calls import SavedCall
from ..cases.recipes import Recipe, may_derive_from
from ..cases.saved_case import SavedCase
from ..cases.tensors import dtype_name
from ..numerics.distributions import has_structure
from .sample_tensors import range_of


def example_of(number: int, described: Case, saved: SavedCase, tensors: Sequence[torch.Tensor]) -> ExampleCall:
    """Returns the example of a saved case, whose inputs are `tensors`."""
    parts = saved.parts  # one for each output that the test compares
    case, names = parts[0], parts[0].call.names
    recipes = [part.reference for part in parts if isinstance(part.reference, Recipe)]
    no_reference = None if recipes else described.no_reference
    read = {at for recipe in recipes for at in recipe.inputs} or set(range(len(tensors)))
    written = {position - case.returned for position in case.outputs}
    data = _data_positions(case, tensors, sorted(read))

    operands = []
    for at, (name, tensor) in enumerate(zip(names, tensors, strict=True)):
        role: Role = "kept"
        if at in data:
            role = "data"
        elif at in written and at not in read:
            role = "output"
        operands.append(
            Operand(tuple(tensor.shape), dtype_name(tensor), name=name, role=role, is_written=at in written)
        )
    unread = [name for at, name in enumerate(names) if at not in read and at not in written]
    tolerances = [described.tolerance if part is saved else part.judge for part in parts]
    is_by_position = bool(recipes) and all(isinstance(part.actual, int) for part in parts)
    compared = [part.actual for part in parts] if is_by_position else case.outputs
    return ExampleCall(
        verbatim(described.test),
        Sample(number, tuple(operands)),
        ranges={at: range_of(tensors[at]) for at in data},
        scalars=tuple((name, value) for name, value in real_arguments(case.call).items() if _is_followed(parts, value)),
        test=described.test,
        tolerance=tolerances[0],
        later_tolerances=tuple(tolerances[1:]),
        no_reference=no_reference,
        is_recorded=isinstance(case.reference, Recipe),
        fixed=_why_fixed(operands, unread, has_reference=not no_reference),
        uncompared=tuple(case.name(at) for at in case.outputs if at not in compared and at not in case.aliases),
    )


def real_arguments(call: SavedCall) -> dict[str, float]:
    """Returns a call's float arguments by their names."""
    args, kwargs = call.arguments
    given = dict(zip(call.parameter_names, args, strict=False)) | kwargs
    return {name: value for name, value in given.items() if type(value) is float}


def _data_positions(case: SavedCase, tensors: Sequence[torch.Tensor], read: list[int]) -> list[int]:
    """Returns those of the inputs that the reference reads whose values may be changed."""
    if any(tensor.is_floating_point() for tensor in tensors):
        candidates = [at for at in read if tensors[at].is_floating_point()]
    else:  # integers are then data, if they map to the output
        candidates = [at for at in read if case.expected is not None and tensors[at].shape == case.expected.shape]
    return [at for at in candidates if not has_structure(tensors[at])] or candidates[:1]


def _why_fixed(operands: list[Operand], unread: list[str], has_reference: bool) -> Message | None:
    if not has_reference and any(operand.role == "kept" for operand in operands):
        return say("without a reference, other indices or masks might not be valid")
    if unread:
        return say("the reference does not read {name}, which may depend on the other inputs", name=unread[0])
    return None


def _is_followed(parts: list[SavedCase], value: float) -> bool:
    """Tells whether the reference would follow a change of the argument that has this value.

    A recording holds numbers without their names. One stands for an argument if nothing else could have made it.
    """
    recipes = [part.reference for part in parts if isinstance(part.reference, Recipe)]
    if not recipes:
        return parts[0].reference is not None
    if list(real_arguments(parts[0].call).values()).count(value) > 1:
        return False
    by_recipe = [[number for number in recipe.numbers if type(number) is float] for recipe in recipes]
    if max(numbers.count(value) for numbers in by_recipe) != 1:
        return False
    return not any(may_derive_from(number, value) for numbers in by_recipe for number in numbers)
