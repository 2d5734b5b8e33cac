"""Makes a trial's inputs from those of the saved case."""

import math
from itertools import count

import torch

from ...core.case import InputChange, Shape
from .calls import SavedCall, leaves, map_leaves
from .saved_case import SavedCase
from .tape import Recipe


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
        _refuse_baked_sizes(case, old, change.shape)
    positions, generator = count(), torch.default_generator.manual_seed(0)

    def alter(tensor: torch.Tensor) -> torch.Tensor:
        position = next(positions)
        values = tensor.cpu()
        if change.shape:
            values = _resized(values, _follow(tuple(values.shape), old, change.shape))
        if change.fill and position in followed and values.numel():
            values = _filled(values, change.fill, generator)
        if change.in_float32 and values.dtype in (torch.float16, torch.bfloat16):
            values = values.float()
        # The same order of axes in memory, since a failure may depend on it.
        order = sorted(range(tensor.dim()), key=lambda axis: -tensor.stride(axis))
        return torch.empty_permuted(values.shape, order, dtype=values.dtype, device=tensor.device).copy_(values)

    return SavedCall.of(case.call.operator, *map_leaves(case.call.restore(), torch.Tensor, alter))


def _follow(shape: Shape, old: Shape, new: Shape) -> Shape:
    """Ties an input's axes to the largest input's: the last to the last, the others from the front."""
    if shape == old:
        return new
    ends_alike = bool(shape) and shape[-1] == old[-1]
    leading = shape[:-1] if ends_alike else shape
    tied = [new[axis] if axis < len(old) - 1 and size == old[axis] else size for axis, size in enumerate(leading)]
    return (*tied, new[-1]) if ends_alike else tuple(tied)


def _refuse_baked_sizes(case: SavedCase, old: Shape, new: Shape) -> None:
    """The tape sees `x.shape[-1]` as a plain number, which would stay as it was."""
    recipes = [part for part in (case.reference, case.actual) if isinstance(part, Recipe)]
    numbers = leaves(case.call.arguments, (int, float)) + [number for recipe in recipes for number in recipe.numbers]
    sizes = {math.prod(old), math.prod(old[:-1])} if old[:-1] != new[:-1] else {math.prod(old)}
    for size in sizes | {size for size, after in zip(old, new, strict=True) if size != after}:
        # Small numbers are far more often axes or plain constants.
        derived = (size, size - 1, 1 / size, size**0.5, size**-0.5) if size > 4 else ()
        if any(math.isclose(number, value) for number in numbers for value in derived):
            raise InvalidInputs(f"the size {size} appears as a number in the call or its reference")


def _resized(values: torch.Tensor, shape: Shape) -> torch.Tensor:
    for axis, size in enumerate(shape):
        if size != values.shape[axis]:
            values = values.index_select(axis, torch.arange(size) % values.shape[axis])
    return values


def _filled(values: torch.Tensor, fill: str, generator: torch.Generator) -> torch.Tensor:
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
    # A prime period: neighbours stay distinct in half precision, and no tile length is a multiple of it.
    ramp = (torch.arange(len(flat)) % 251 + 1) / 252
    return (low + (high - low) * ramp).reshape(values.shape).to(values.dtype)


def drawn_code(values: torch.Tensor) -> str:
    """An expression for random values that are spread as these are."""
    flat, shape = values.flatten().double(), tuple(values.shape)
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
