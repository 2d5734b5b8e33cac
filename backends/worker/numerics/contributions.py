"""Finds what each step of a reference contributes to one element of its result."""

import math
from collections.abc import Iterable, Sequence

import numpy as np
import torch

from ..cases.tensors import leaves, map_leaves
from .reference_steps import Computed, Operand

# Every element along the axes or in the window counts for these, though a gradient would lead only to the winner.
_CHOOSING = ("amax", "amin", "max", "min", "argmax", "argmin")
_MAX_POOLS = {"max_pool2d_with_indices": 2, "max_pool3d_with_indices": 3}  # with their numbers of axes
_ORDER_DECIDES = ("sort", "topk", "cummax", "cummin", "median", "kthvalue", "adaptive_max_pool")


class Contributions:
    """The elements of each step that may go into one element of the last."""

    def __init__(self, steps: Sequence[Computed], element: int) -> None:
        last = torch.zeros(steps[-1].values.numel(), dtype=torch.bool)
        last[element] = True
        masks = {len(steps) - 1: last.reshape(steps[-1].values.shape)}
        self._indices: dict[int, np.ndarray] = {}
        self.values: dict[int, np.ndarray] = {}  # by step
        for number in reversed(range(len(steps))):
            mask, step = masks.pop(number, None), steps[number]
            if mask is None or not mask.any():
                continue
            self._indices[number] = np.flatnonzero(mask.numpy())
            self.values[number] = step.values[mask].double().numpy()
            if step.function is not None:
                for operand, used in _operand_masks(steps, step, mask).items():
                    masks[operand] = masks[operand] | used if operand in masks else used

    def indices_in(self, steps: Iterable[int]) -> np.ndarray:
        """Returns the flat indices that count in any of these steps, which hold one and the same tensor."""
        found = [self._indices[number] for number in steps if number in self._indices]
        if not found:
            return np.empty(0, dtype=np.int64)
        # Each is in order already, which this sort makes use of. `np.unique` hashes them, many times slower.
        merged = np.sort(np.concatenate(found), kind="stable")
        return merged[np.diff(merged, prepend=-1) != 0]


def _operand_masks(steps: Sequence[Computed], step: Computed, mask: torch.Tensor) -> dict[int, torch.Tensor]:
    """Returns the elements of each operand that go into these of the result. Where that cannot be told, all do."""
    shapes = {operand: steps[operand].values.shape for operand in step.operands}
    if step.is_pointwise:
        return {operand: mask.sum_to_size(shape) > 0 for operand, shape in shapes.items()}
    masks = {operand: torch.ones(shape, dtype=torch.bool) for operand, shape in shapes.items()}
    if mask.all() or step.name.startswith(_ORDER_DECIDES):
        return masks
    try:
        return masks | _by_gradient(steps, step, mask)
    except (RuntimeError, TypeError, IndexError):  # it has no gradient
        return masks


def _by_gradient(steps: Sequence[Computed], step: Computed, mask: torch.Tensor) -> dict[int, torch.Tensor]:
    """Repeats the call on ones, so that no factor of zero hides an element."""
    data = [one for one in step.operands if one == step.operands[0] or steps[one].values.is_floating_point()]
    ones = {operand: torch.ones(steps[operand].values.shape, requires_grad=True) for operand in data}
    args, kwargs = map_leaves(
        step.arguments, Operand, lambda one: ones[one.step] * 1 if one.step in ones else steps[one.step].values
    )
    kwargs = {name: value for name, value in kwargs.items() if name not in ("dtype", "device")}
    if step.name in _CHOOSING:
        result = args[0].sum(args[1] if len(args) > 1 and args[1] != [] else None)
    elif step.name in _MAX_POOLS:
        result = _window_sums(_MAX_POOLS[step.name], *args)
    else:
        result = leaves(step.function(*args, **kwargs))[step.position]
    if math.prod(result.shape) != mask.numel():
        return {}
    # Given the mask as the result's gradient, torch would import SymPy, which takes longer than all the rest.
    total = (result * mask.reshape(result.shape)).sum()
    gradients = torch.autograd.grad(total, [*ones.values()], materialize_grads=True)
    return {operand: gradient != 0 for operand, gradient in zip(ones, gradients, strict=True)}


def _window_sums(
    axes: int,
    x: torch.Tensor,
    size: list[int],
    stride: Sequence[int] = (),
    padding: Sequence[int] = (0,),
    dilation: Sequence[int] = (1,),
    *_: object,
) -> torch.Tensor:
    """Returns the sum of each window of a pooling, which takes these arguments."""
    window = torch.ones(1, 1, *(size * axes)[:axes])
    convolve = torch.nn.functional.conv2d if axes == 2 else torch.nn.functional.conv3d
    return convolve(x.reshape(-1, 1, *x.shape[-axes:]), window, None, stride or size, padding, dilation)
