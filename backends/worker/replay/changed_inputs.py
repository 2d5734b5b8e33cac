"""Makes a trial's inputs from those of the saved case."""

import math
from itertools import count

import torch

from ....core.case import InputChange, Shape, tied_shape
from ..cases.calls import SavedCall
from ..cases.recipes import Apply, Recipe
from ..cases.saved_case import SavedCase
from ..cases.tensors import leaves, map_leaves

SMALL_NUMBER = 4  # up to here, a number is far more often an axis or a plain constant than a size


class InvalidInputs(Exception):
    pass


def changeable(case: SavedCase) -> set[int]:
    """An input that the reference does not read cannot be changed: it may have got those values another way."""
    tensors = case.call.tensors
    read = case.reference.inputs if isinstance(case.reference, Recipe) else range(len(tensors))
    return {position for position in read if tensors[position].dtype.is_floating_point}


def changed_call(case: SavedCase, change: InputChange) -> SavedCall:
    if case.reference is None:
        raise InvalidInputs("there is no reference for other inputs")
    followed = changeable(case)
    old = max((tensor.shape for tensor in case.call.tensors), key=math.prod)
    if change.shape:
        refuse_baked_sizes(case, old, change.shape)
    positions, generator = count(), torch.default_generator.manual_seed(0)

    def alter(tensor: torch.Tensor) -> torch.Tensor:
        position = next(positions)
        values = tensor.cpu()
        if change.shape:
            values = resized(values, tied_shape(tuple(values.shape), old, change.shape))
        if change.fill and position in followed and values.numel():
            fill = change.fill if change.only in (None, position) else "constant"
            values = _filled(values, fill, change.period, generator)
        if change.in_float32 and values.dtype in (torch.float16, torch.bfloat16):
            values = values.float()
        return placed_like(tensor, values)

    return SavedCall.of(case.call.operator, *map_leaves(case.call.restore(), torch.Tensor, alter))


def placed_like(model: torch.Tensor, values: torch.Tensor) -> torch.Tensor:
    """Puts values on the model's device with its order of axes in memory, since a failure may depend on that."""
    order = sorted(range(model.dim()), key=lambda axis: -model.stride(axis))
    return torch.empty_permuted(values.shape, order, dtype=values.dtype, device=model.device).copy_(values)


def refuse_baked_sizes(case: SavedCase, old: Shape, new: Shape) -> None:
    """The tape sees `x.shape[-1]` as a plain number, which would stay as it was."""
    recipes = [part for part in (case.reference, case.actual) if isinstance(part, Recipe)]
    numbers = leaves(case.call.arguments, (int, float)) + [number for recipe in recipes for number in recipe.numbers]
    steps = [step.arguments for recipe in recipes for step in recipe.steps if isinstance(step, Apply)]
    bounds = [bound for cut in leaves(steps, slice) for bound in (cut.start, cut.stop) if isinstance(bound, int)]
    sizes = {math.prod(old), math.prod(old[:-1])} if old[:-1] != new[:-1] else {math.prod(old)}
    for size in sizes | {size for size, after in zip(old, new, strict=True) if size != after}:
        derived = (size, size - 1, 1 / size, size**0.5, size**-0.5) if size > SMALL_NUMBER else ()
        is_cut = size > SMALL_NUMBER and (size in bounds or size / 2 in bounds)
        if is_cut or any(math.isclose(number, value) for number in numbers for value in derived):
            raise InvalidInputs(f"the size {size} appears as a number in the call or its reference")


def resized(values: torch.Tensor, shape: Shape) -> torch.Tensor:
    for axis, size in enumerate(shape):
        if size != values.shape[axis]:
            values = values.index_select(axis, torch.arange(size) % values.shape[axis])
    return values


def _filled(values: torch.Tensor, fill: str, period: int, generator: torch.Generator) -> torch.Tensor:
    """Stays within the range of the test's own values, and so within the operator's domain."""
    flat = values.flatten().double()
    if fill == "drawn":
        return eval(drawn_code(values), {"torch": torch})
    if fill == "random":
        return flat[torch.randperm(len(flat), generator=generator)].reshape(values.shape).to(values.dtype)
    finite = flat[flat.isfinite()]
    low, high = (finite.min().item(), finite.max().item()) if len(finite) else (1.0, 1.0)
    if fill == "constant":
        return torch.full_like(values, 1.0 if low <= 1 <= high else (low + high) / 2)
    return ramp(low, high, period, values.dtype)[torch.arange(len(flat)) % period].reshape(values.shape)


def ramp(low: float, high: float, length: int, dtype: torch.dtype) -> torch.Tensor:
    """Ascending values of that range, all different if the type has that many there."""
    if low == high:
        low, high = sorted((low / 2, low)) if low else (0.5, 1.0)
    even = torch.linspace(low, high, length, dtype=torch.float64).to(dtype)
    if dtype.itemsize != 2 or len(even.float().unique()) == length:
        return even
    every = torch.arange(-(2**15), 2**15, dtype=torch.int16).view(dtype).float()
    held = every[(every >= low) & (every <= high)].unique()
    # Where the type is too coarse for even steps, each value gives way to its neighbours.
    steps = torch.arange(length)
    ranks = (torch.searchsorted(held, even.float()) - steps).cummax(0).values.clamp(max=len(held) - length) + steps
    return held[ranks.clamp(min=0)].to(dtype)


def drawn_code(values: torch.Tensor, shape: str = "") -> str:
    """An expression for random values that are spread as these are."""
    flat, shape = values.flatten().double(), shape or str(tuple(values.shape))
    flat = flat[flat.isfinite()] if flat.isfinite().any() else torch.ones(1)
    low, high, mean = flat.min().item(), flat.max().item(), flat.mean().item()
    if low == high:
        return f"torch.full({shape}, {low!r}, dtype={values.dtype})"
    deviation = flat.std().item()
    # An even spread is 3.5 deviations wide.
    if high - low < 4 * deviation:
        code = f"torch.empty({shape}).uniform_({low:.3g}, {high:.3g})"
    else:
        code = f"torch.normal({0.0 if abs(mean) < 0.1 * deviation else mean:.2g}, {deviation:.2g}, {shape})"
        code += f".clamp(min={low:.3g})" * (low >= 0)
    return code + f".to({values.dtype})" * (values.dtype != torch.float32)
