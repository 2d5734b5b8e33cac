"""Makes the inputs of an experiment from those of the saved case: other values, another shape or another type."""

import math
from dataclasses import replace
from itertools import count
from typing import Any

import torch

from ....core.case import InputChange, Shape, tied_shape
from ....core.messages import say
from ..cases.calls import SavedCall
from ..cases.recipes import Apply, Recipe
from ..cases.saved_case import SavedCase
from ..cases.tensors import leaves, map_leaves, memory_order
from ..errors import WordedError

SMALL_NUMBER = 4  # up to here, a number is far more often an axis or a plain constant than a size
_NORMS = ("layer_norm", "rms_norm")
_WIDEST_EVEN_SPREAD = 4  # in standard deviations; an even spread is 3.5 wide, and a normal sample wider
_NEGLIGIBLE_MEAN = 0.1  # in standard deviations


class InvalidInputs(WordedError):
    """The case cannot be tried on such inputs, since nothing would say what is right for them."""


def require_reference(case: SavedCase) -> None:
    """Raises InvalidInputs for a case that has only its stored expected values."""
    if case.reference is None:
        raise InvalidInputs(say("there is no reference for other inputs"))


def baked_size(size: int) -> InvalidInputs:
    """Returns the error for a size that cannot change."""
    return InvalidInputs(say("the size {size} appears as a number in the call or its reference", size=size))


def changeable(case: SavedCase) -> set[int]:
    """Returns the numbers of the real inputs that may get other values.

    One that the reference does not read may not: the test may have got its values into the reference another way.
    """
    tensors = case.call.tensors
    read = case.reference.inputs if isinstance(case.reference, Recipe) else range(len(tensors))
    return {number for number in read if tensors[number].dtype.is_floating_point}


def changed_case(case: SavedCase, change: InputChange) -> tuple[SavedCase, SavedCall]:
    """Returns the case with a reference that follows the change, and the changed call. Raises InvalidInputs."""
    require_reference(case)
    main_shape = max((tensor.shape for tensor in case.call.tensors), key=math.prod)
    if change.shape:
        refuse_baked_sizes(_with_trailing_sizes(case, main_shape, (1,) * len(main_shape)), main_shape, change.shape)
        case = _with_trailing_sizes(case, main_shape, change.shape)
    return case, _changed_call(case, change, main_shape)


def _with_trailing_sizes(case: SavedCase, old: Shape, new: Shape) -> SavedCase:
    """Changes what is plainly the end of the main shape: a `torch.Size`, a norm's sizes, or a list in the call."""

    def changed(sizes: Any) -> Any:
        is_plain = isinstance(sizes, list | tuple) and sizes and all(type(size) is int for size in sizes)
        return type(sizes)(new[-len(sizes) :]) if is_plain and tuple(sizes) == old[-len(sizes) :] else sizes

    def in_each(arguments: Any) -> Any:
        args, kwargs = arguments
        return tuple(map(changed, args)), {name: changed(value) for name, value in kwargs.items()}

    def followed(part: Any) -> Any:
        if not isinstance(part, Recipe):
            return part
        steps = []
        for step in part.steps:
            if isinstance(step, Apply):
                sized = map_leaves(step.arguments, torch.Size, changed)
                step = replace(step, arguments=in_each(step.arguments) if step.name in _NORMS else sized)
            steps.append(step)
        return Recipe(steps)

    if old[-1] <= SMALL_NUMBER:
        return case
    call = replace(case.call, arguments=in_each(case.call.arguments))
    return replace(case, call=call, reference=followed(case.reference), actual=followed(case.actual))


def _changed_call(case: SavedCase, change: InputChange, main_shape: Shape) -> SavedCall:
    may_change = changeable(case)
    numbers = count()
    # The default generator, since a reproducer draws the same values with the same lines of code.
    generator = torch.default_generator.manual_seed(0)

    def changed(tensor: torch.Tensor) -> torch.Tensor:
        number = next(numbers)
        values = tensor.cpu()
        if change.shape:
            values = resized(values, tied_shape(tuple(values.shape), main_shape, change.shape))
        if change.fill and number in may_change and values.numel():
            fill = change.fill if change.only in (None, number) else "constant"
            values = _filled(values, fill, change.period, generator)
        if change.in_float32 and values.dtype in (torch.float16, torch.bfloat16):
            values = values.float()
        return placed_like(tensor.contiguous() if change.contiguous else tensor, values)

    args, kwargs = map_leaves(case.call.restore(), torch.Tensor, changed)
    return SavedCall.of(case.call.operator, args, kwargs)


def placed_like(model: torch.Tensor, values: torch.Tensor) -> torch.Tensor:
    """Puts values on the model's device with its order of axes in memory, since a failure may depend on that."""
    placed = torch.empty_permuted(values.shape, memory_order(model), dtype=values.dtype, device=model.device)
    return placed.copy_(values)


def refuse_baked_sizes(case: SavedCase, old: Shape, new: Shape) -> None:
    """Raises InvalidInputs if a size that changes from one shape to the other is a number in the call or its recipes.

    The recording sees `x.shape[-1]` as a plain number, which would stay as it was.
    """
    recipes = [part for part in (case.reference, case.actual) if isinstance(part, Recipe)]
    numbers = leaves(case.call.arguments, (int, float)) + [number for recipe in recipes for number in recipe.numbers]
    slices = leaves([step.arguments for recipe in recipes for step in recipe.calls], slice)
    bounds = [bound for cut in slices for bound in (cut.start, cut.stop) if isinstance(bound, int)]

    wholes = {math.prod(old)}  # the number of elements, and that of rows
    if old[:-1] != new[:-1]:
        wholes.add(math.prod(old[:-1]))
    axes = {size for size, after in zip(old, new, strict=True) if size != after}
    for size in wholes | axes:
        if size <= SMALL_NUMBER:
            continue
        if size in bounds or size / 2 in bounds:
            raise baked_size(size)
        forms = (size, size - 1, 1 / size, size**0.5, size**-0.5)
        if any(math.isclose(number, form) for number in numbers for form in forms):
            raise baked_size(size)


def resized(values: torch.Tensor, shape: Shape) -> torch.Tensor:
    """Cuts or repeats the values along each axis, to give them that shape."""
    for axis, size in enumerate(shape):
        if size < values.shape[axis]:
            values = values.narrow(axis, 0, size)
        elif size > values.shape[axis]:
            values = values.index_select(axis, torch.arange(size) % values.shape[axis])
    return values.contiguous()


def _filled(values: torch.Tensor, fill: str, period: int, generator: torch.Generator) -> torch.Tensor:
    """Returns other values within the range of the test's own, and so within the operator's domain."""
    if fill == "drawn":
        return eval(drawn_code(values), {"torch": torch})
    flat = values.flatten().double()
    if fill == "random":
        return flat[torch.randperm(len(flat), generator=generator)].reshape(values.shape).to(values.dtype)
    finite = _finite_or_one(flat)
    low, high = finite.min().item(), finite.max().item()
    if fill == "constant":
        return torch.full_like(values, 1.0 if low <= 1 <= high else (low + high) / 2)
    return ramp(low, high, period, values.dtype)[torch.arange(len(flat)) % period].reshape(values.shape)


def _finite_or_one(flat: torch.Tensor) -> torch.Tensor:
    finite = flat[flat.isfinite()]
    return finite if len(finite) else torch.ones(1)


def ramp(low: float, high: float, length: int, dtype: torch.dtype) -> torch.Tensor:
    """Returns ascending values of that range, all different if the type has that many there."""
    if low == high == 0:
        low, high = 0.5, 1.0
    elif low == high:
        low, high = sorted((low / 2, low))
    even = torch.linspace(low, high, length, dtype=torch.float64).to(dtype)
    if dtype.itemsize != 2 or len(even.float().unique()) == length:
        return even
    # The type is too coarse for even steps. Among all of its values in the range, each takes the rank of its even
    # step, moved up to be above the one before, and down to leave room for those after.
    every = torch.arange(-(2**15), 2**15, dtype=torch.int16).view(dtype).float()
    available = every[(every >= low) & (every <= high)].unique()
    steps = torch.arange(length)
    skipped = torch.searchsorted(available, even.float()) - steps
    ranks = skipped.cummax(0).values.clamp(max=len(available) - length) + steps
    return available[ranks.clamp(min=0)].to(dtype)


def drawn_code(values: torch.Tensor, shape: str = "") -> str:
    """Returns an expression for random values that are spread as these are. `shape` is code for another shape."""
    shape = shape or str(tuple(values.shape))
    finite = _finite_or_one(values.flatten().double())
    low, high = finite.min().item(), finite.max().item()
    if low == high:
        return f"torch.full({shape}, {low!r}, dtype={values.dtype})"
    mean, deviation = finite.mean().item(), finite.std().item()
    if high - low < _WIDEST_EVEN_SPREAD * deviation:
        code = f"torch.empty({shape}).uniform_({low:.3g}, {high:.3g})"
    else:
        if abs(mean) < _NEGLIGIBLE_MEAN * deviation:
            mean = 0.0
        code = f"torch.normal({mean:.2g}, {deviation:.2g}, {shape})"
        if low >= 0:
            code += f".clamp(min={low:.3g})"
    if values.dtype != torch.float32:
        code += f".to({values.dtype})"
    return code
