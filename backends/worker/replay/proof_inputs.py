"""Makes the inputs with which a proof tries to break a patch."""

import math
from collections.abc import Callable
from dataclasses import replace
from itertools import count
from typing import Any

import torch

from ....core.case import Shape, Variation
from ..cases.calls import SavedCall
from ..cases.recipes import Apply, Recipe, may_derive_from
from ..cases.saved_case import SavedCase
from ..cases.tensors import map_leaves
from ..numerics.distributions import has_structure, typical
from .changed_inputs import SMALL_NUMBER, InvalidInputs, changeable, placed_like, refuse_baked_sizes, resized

_FEWEST_TO_DRAW_FROM = 8  # different values
_MOST_TO_DRAW_FROM = 1 << 16
_LEAST_TO_FOLLOW = 16  # a smaller size equals a constant of the formula too often by chance
_NUMBERS = (int, float, slice, torch.Size)
_FORMS_OF_A_SIZE: tuple[Callable[[int], float], ...] = (
    lambda size: size,
    lambda size: size - 1,
    lambda size: size / 2,
    lambda size: 1 / size,
    lambda size: size**0.5,
    lambda size: size**-0.5,
)


def varied(case: SavedCase, variation: Variation, is_compared: bool) -> tuple[SavedCase, SavedCall]:
    """Returns the case with a reference that follows the variation, and the call."""
    if is_compared and case.reference is None:
        raise InvalidInputs("there is no reference for other inputs")
    if holds_sizes(case, variation):
        case = _with_sizes(case, variation.shapes or ())
    followed, positions = {at for part in case.parts for at in changeable(part)}, count()

    def alter(tensor: torch.Tensor) -> torch.Tensor:
        position = next(positions)
        own = tensor.cpu()
        shape = variation.shapes[position] if variation.shapes else tuple(own.shape)
        generator = torch.Generator().manual_seed(position)
        if position in followed and variation.only in (None, position) and own.numel() and not has_structure(own):
            values = _revalued(own, shape, variation, generator)
        else:
            values = resized(own, shape)
        if position == variation.nudged:
            values = _nudged(values, generator)
        return placed_like(tensor, values)

    args, kwargs = map_leaves(case.call.restore(), torch.Tensor, alter)
    if variation.scalar:
        place, value = variation.scalar
        if is_compared:
            case = replace(case, reference=_following(case, place, value), other_references={})
        if place < len(args):
            args = (*args[:place], value, *args[place + 1 :])
        else:
            kwargs[case.call.parameter_names[place]] = value
    return case, SavedCall.of(case.call.operator, args, kwargs)


def holds_sizes(case: SavedCase, variation: Variation) -> bool:
    """Tells whether a size that changes appears as a number in the call or its reference."""
    try:
        for saved, shape in zip(case.call.tensors, variation.shapes or (), strict=False):
            for part in case.parts if shape != saved.shape else ():
                refuse_baked_sizes(part, saved.shape, shape)
    except InvalidInputs:
        return True
    return False


def _with_sizes(case: SavedCase, shapes: tuple[Shape, ...]) -> SavedCase:
    """Guesses that such numbers were computed from the sizes, as in `x.sum(-1) / x.shape[-1]`, and lets them follow."""
    sizes: dict[int, int] = {}
    for saved, shape in zip(case.call.tensors, shapes, strict=True):
        products = ((math.prod(saved.shape[:end]), math.prod(shape[:end])) for end in (None, -1))
        # With one row, the number of elements is also the row's length, and more likely stands for that.
        wholes = [(old, new) for old, new in products if old not in saved.shape]
        for old, new in (*zip(saved.shape, shape, strict=True), *wholes):
            if old != new:
                sizes.setdefault(old, new)
    forms = [(form(old), form(new), old) for form in _FORMS_OF_A_SIZE for old, new in sizes.items()]
    # A number that is the size of an axis stands for that, and not for the half or the root of something else.
    unchanged = {size for saved in case.call.tensors for size in saved.shape} - sizes.keys()

    def followed(value: Any) -> Any:
        if isinstance(value, slice):
            return slice(followed(value.start), followed(value.stop), value.step)
        if isinstance(value, torch.Size):
            return torch.Size(map(followed, value))
        if type(value) not in (int, float) or value in unchanged:
            return value
        for old, new, size in forms:
            if size >= _LEAST_TO_FOLLOW and math.isclose(value, old):
                return type(value)(new)
            if size > SMALL_NUMBER and math.isclose(value, old):
                raise InvalidInputs(f"the size {size} appears as a number in the call or its reference")
        return value

    def resized_part(part: Any) -> Any:
        return _mapped(part, _NUMBERS, followed) if isinstance(part, Recipe) else part

    call = replace(case.call, arguments=map_leaves(case.call.arguments, _NUMBERS, followed))
    others = {position: resized_part(recipe) for position, recipe in case.other_references.items()}
    reference, actual = resized_part(case.reference), resized_part(case.actual)
    return replace(case, call=call, reference=reference, actual=actual, other_references=others)


def _mapped(recipe: Recipe, kinds: tuple[type, ...], function: Callable[[Any], Any]) -> Recipe:
    steps = [
        replace(step, arguments=map_leaves(step.arguments, kinds, function)) if isinstance(step, Apply) else step
        for step in recipe.steps
    ]
    return replace(recipe, steps=steps)


def room_for_outputs(case: SavedCase) -> list[int]:
    """Lists the inputs that the operator writes, unless the reference is known to read them too."""
    read = case.reference.inputs if isinstance(case.reference, Recipe) else set()
    return [at - case.returned for at in case.outputs if at >= case.returned and at - case.returned not in read]


def unread_inputs(case: SavedCase) -> list[int]:
    if not isinstance(case.reference, Recipe):
        return []
    read = case.reference.inputs.union(*(recipe.inputs for recipe in case.other_references.values()))
    return sorted(set(range(len(case.call.tensors))) - read - set(room_for_outputs(case)))


def _revalued(own: torch.Tensor, shape: Shape, variation: Variation, generator: torch.Generator) -> torch.Tensor:
    values = _redrawn(own, shape, generator) if variation.redraws else resized(own, shape).double()
    if variation.mixes_signs:
        signs = torch.randint(2, (values.numel(),), generator=generator) * 2 - 1
        signs[0] = -1  # so that a single element changes too
        values = values * signs.reshape(shape)
    if variation.shift:
        values = values + variation.shift * typical(own)
    values = values * variation.scale
    if variation.zero_row:
        values[(0,) * (len(shape) - 1)] = 0
    return values.to(own.dtype)


def _redrawn(own: torch.Tensor, shape: Shape, generator: torch.Generator) -> torch.Tensor:
    """Draws from the test's own values, which keeps to the operator's domain, and moves each a little to part ties."""
    pool = own.flatten()[:: 1 + own.numel() // _MOST_TO_DRAW_FROM].double()
    pool = pool[pool.isfinite()]
    shares = torch.rand(shape, generator=generator, dtype=torch.float64)
    if not pool.any():
        return 1 - shares / 2
    values = pool[torch.randint(len(pool), shape, generator=generator)]
    if len(pool[:1024].unique()) < _FEWEST_TO_DRAW_FROM:
        return values * (1 - shares / 2)
    if torch.equal(pool, pool.round()):  # they may be counts or labels
        return values
    return values + (pool.mean() - values) * shares / 64


def _nudged(values: torch.Tensor, generator: torch.Generator) -> torch.Tensor:
    """Integers may be indices, so the first half is taken twice each. Another order would not change a count."""
    if not values.is_floating_point():
        return values.flatten()[torch.arange(values.numel()) // 2].reshape(values.shape)
    wide = values.double().nan_to_num(0, 0, 0)
    steps = 0.25 + torch.rand(values.shape, generator=generator, dtype=torch.float64)
    return (wide + steps * (typical(values) or 1.0)).to(values.dtype)


def _following(case: SavedCase, place: int, value: float) -> Recipe | str | None:
    """Gives the reference for another value of an argument.

    A recording holds numbers without their names. One stands for the argument only if nothing else could have made
    it, and no other number could have been made from it.
    """
    if not isinstance(case.reference, Recipe):
        return case.reference
    given = case.call.outline
    old = given[place]
    numbers = [number for number in case.reference.numbers if type(number) is float]
    if type(old) is not float or numbers.count(old) != 1 or [x for x in given if type(x) is float].count(old) > 1:
        raise InvalidInputs("the reference does not show where it uses that argument")
    if any(may_derive_from(number, old) for number in numbers if number not in given):
        raise InvalidInputs("the reference may hold a number that was computed from that argument")
    return _mapped(case.reference, (float,), lambda number: value if number == old else number)
