"""Makes the inputs with which a proof tries to break a patch, as a `Variation` describes them."""

import math
from collections.abc import Callable
from dataclasses import replace
from itertools import count
from typing import Any

import torch

from ....core.case import Shape, Variation
from ....core.messages import say
from ..cases.calls import SavedCall
from ..cases.recipes import Recipe, may_derive_from
from ..cases.saved_case import SavedCase
from ..cases.tensors import map_leaves
from ..numerics.distributions import has_structure, typical
from .changed_inputs import (
    SMALL_NUMBER,
    InvalidInputs,
    baked_size,
    changeable,
    placed_like,
    refuse_baked_sizes,
    require_reference,
    resized,
)

_MOST_TO_DRAW_FROM = 1 << 16  # elements
_FEWEST_TO_DRAW_FROM = 8  # different values; with fewer, a draw would show little that the test did not
_LOOKED_AT = 1024  # elements among which those are counted
_PULL_TO_THE_MEAN = 64  # a drawn value moves at most this part of the way, which parts ties and stays in range
_LEAST_TO_FOLLOW = 16  # a smaller size equals a constant of the formula too often by chance
_NUMBERS = (int, float, slice, torch.Size)
# How a size turns up in a formula, the likeliest first.
_FORMS_OF_A_SIZE: tuple[Callable[[int], float], ...] = (
    lambda size: size,
    lambda size: size - 1,
    lambda size: size / 2,
    lambda size: 1 / size,
    lambda size: size**0.5,
    lambda size: size**-0.5,
)


def varied(case: SavedCase, variation: Variation, is_compared: bool) -> tuple[SavedCase, SavedCall]:
    """Returns the case with a reference that follows the variation, and the call. Raises InvalidInputs."""
    if is_compared:
        require_reference(case)
    if holds_sizes(case, variation):
        case = _with_new_sizes(case, variation.shapes or ())
    may_change = {number for part in case.parts for number in changeable(part)}
    numbers = count()

    def changed(tensor: torch.Tensor) -> torch.Tensor:
        number = next(numbers)
        own = tensor.cpu()
        shape = variation.shapes[number] if variation.shapes else tuple(own.shape)
        generator = torch.Generator().manual_seed(number)
        if number in may_change and variation.only in (None, number) and own.numel() and not has_structure(own):
            values = _other_values(own, shape, variation, generator)
        else:
            values = resized(own, shape)
        if number == variation.nudged:
            values = _nudged(values, generator)
        return placed_like(tensor, values)

    args, kwargs = map_leaves(case.call.restore(), torch.Tensor, changed)
    if variation.scalar:
        place, value = variation.scalar
        if is_compared:
            case = replace(case, reference=_reference_for_scalar(case, place, value), other_references={})
        if place < len(args):
            args = (*args[:place], value, *args[place + 1 :])
        else:
            kwargs[case.call.parameter_names[place]] = value
    return case, SavedCall.of(case.call.operator, args, kwargs)


def holds_sizes(case: SavedCase, variation: Variation) -> bool:
    """Tells whether a size that changes appears as a number in the call or its reference."""
    try:
        for saved, shape in zip(case.call.tensors, variation.shapes or (), strict=False):
            if shape != saved.shape:
                for part in case.parts:
                    refuse_baked_sizes(part, saved.shape, shape)
    except InvalidInputs:
        return True
    return False


def room_for_outputs(case: SavedCase) -> list[int]:
    """Lists the inputs that the operator writes, unless the reference is known to read them too."""
    read = case.reference.inputs if isinstance(case.reference, Recipe) else set()
    written = [position - case.returned for position in case.outputs if position >= case.returned]
    return [number for number in written if number not in read]


def unread_inputs(case: SavedCase) -> list[int]:
    """Lists the other inputs that no recorded reference reads."""
    if not isinstance(case.reference, Recipe):
        return []
    read = case.reference.inputs.union(*(recipe.inputs for recipe in case.other_references.values()))
    return sorted(set(range(len(case.call.tensors))) - read - set(room_for_outputs(case)))


def _changed_sizes(case: SavedCase, shapes: tuple[Shape, ...]) -> dict[int, int]:
    """Maps each size that changes to its new value: those of axes, and the numbers of elements and of rows."""
    sizes: dict[int, int] = {}
    for saved, shape in zip(case.call.tensors, shapes, strict=True):
        pairs = list(zip(saved.shape, shape, strict=True))
        elements = math.prod(saved.shape), math.prod(shape)
        rows = math.prod(saved.shape[:-1]), math.prod(shape[:-1])
        # With one row, the number of elements is also the row's length, and more likely stands for that.
        pairs += [(old, new) for old, new in (elements, rows) if old not in saved.shape]
        for old, new in pairs:
            if old != new:
                sizes.setdefault(old, new)
    return sizes


def _with_new_sizes(case: SavedCase, shapes: tuple[Shape, ...]) -> SavedCase:
    """Guesses which numbers were computed from sizes, as in `x.sum(-1) / x.shape[-1]`, and lets them follow."""
    sizes = _changed_sizes(case, shapes)
    forms = [(old, form(old), form(new)) for form in _FORMS_OF_A_SIZE for old, new in sizes.items()]
    # A number that is the size of an axis stands for that, and not for the half or the root of something else.
    unchanged = {size for saved in case.call.tensors for size in saved.shape} - sizes.keys()

    def followed(value: Any) -> Any:
        if isinstance(value, slice):
            return slice(followed(value.start), followed(value.stop), value.step)
        if isinstance(value, torch.Size):
            return torch.Size(map(followed, value))
        if type(value) not in (int, float) or value in unchanged:
            return value
        for size, before, after in forms:
            if size > SMALL_NUMBER and math.isclose(value, before):
                if size < _LEAST_TO_FOLLOW:
                    raise baked_size(size)
                return type(value)(after)
        return value

    def following(part: Any) -> Any:
        return part.with_arguments(_NUMBERS, followed) if isinstance(part, Recipe) else part

    return replace(
        case,
        call=replace(case.call, arguments=map_leaves(case.call.arguments, _NUMBERS, followed)),
        other_references={position: following(recipe) for position, recipe in case.other_references.items()},
        reference=following(case.reference),
        actual=following(case.actual),
    )


def _other_values(own: torch.Tensor, shape: Shape, variation: Variation, generator: torch.Generator) -> torch.Tensor:
    values = _redrawn(own, shape, generator) if variation.redraws else resized(own, shape).double()
    if variation.mixes_signs:
        signs = torch.randint(2, (values.numel(),), generator=generator) * 2 - 1
        signs[0] = -1  # so that a single element changes too
        values = values * signs.reshape(shape)
    if variation.shift:
        values = values + variation.shift * typical(own)
    values = values * variation.scale
    if variation.zero_row:
        first_row = (0,) * (len(shape) - 1)
        values[first_row] = 0
    return values.to(own.dtype)


def _redrawn(own: torch.Tensor, shape: Shape, generator: torch.Generator) -> torch.Tensor:
    """Draws from the test's own values, which keeps to the operator's domain, and moves each a little to part ties."""
    pool = own.flatten()[:: 1 + own.numel() // _MOST_TO_DRAW_FROM].double()
    pool = pool[pool.isfinite()]
    shares = torch.rand(shape, generator=generator, dtype=torch.float64)
    from_half_to_one = 1 - shares / 2
    if not pool.any():
        return from_half_to_one
    values = pool[torch.randint(len(pool), shape, generator=generator)]
    if len(pool[:_LOOKED_AT].unique()) < _FEWEST_TO_DRAW_FROM:
        return values * from_half_to_one
    if torch.equal(pool, pool.round()):  # they may be counts or labels
        return values
    return values + (pool.mean() - values) * shares / _PULL_TO_THE_MEAN


def _nudged(values: torch.Tensor, generator: torch.Generator) -> torch.Tensor:
    """Returns values that differ enough to change any output that depends on them."""
    if not values.is_floating_point():
        # Integers may be indices, so the first half is taken twice each. Another order would not change a count.
        return values.flatten()[torch.arange(values.numel()) // 2].reshape(values.shape)
    wide = values.double().nan_to_num(0, 0, 0)
    steps = 0.25 + torch.rand(values.shape, generator=generator, dtype=torch.float64)  # in typical values
    return (wide + steps * (typical(values) or 1.0)).to(values.dtype)


def _reference_for_scalar(case: SavedCase, place: int, value: float) -> Recipe | str | None:
    """Returns the reference for another value of an argument.

    A recording holds numbers without their names. One stands for the argument only if nothing else could have made
    it, and no other number could have been made from it.
    """
    if not isinstance(case.reference, Recipe):
        return case.reference
    arguments = case.call.outline
    old = arguments[place]
    real_arguments = [argument for argument in arguments if type(argument) is float]
    numbers = [number for number in case.reference.numbers if type(number) is float]
    if type(old) is not float or numbers.count(old) != 1 or real_arguments.count(old) > 1:
        raise InvalidInputs(say("the reference does not show where it uses that argument"))
    if any(may_derive_from(number, old) for number in numbers if number not in arguments):
        raise InvalidInputs(say("the reference may hold a number that was computed from that argument"))
    return case.reference.with_arguments((float,), lambda number: value if number == old else number)
