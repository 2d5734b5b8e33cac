"""Runs a reference one basic operation at a time, and finds what each contributes to an element of its result."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch._decomp import get_decompositions
from torch.utils._python_dispatch import TorchDispatchMode

from ..cases.tensors import leaves, map_leaves

aten = torch.ops.aten

# A reference with more is a loop in Python, or too large to keep.
_MOST_STEPS = 2000
_MOST_ELEMENTS = 1 << 28
_FUSED = (
    *(aten.native_layer_norm, aten.native_group_norm, aten._native_batch_norm_legit_no_training),
    *(aten._softmax, aten._log_softmax, aten.logsumexp, aten.linalg_vector_norm, aten.addmm),
    *(aten.gelu, aten.silu, aten.mish, aten.softplus, aten.elu, aten.hardswish, aten.hardsigmoid, aten.lerp),
    *(aten.mse_loss, aten.smooth_l1_loss, aten.huber_loss, aten.addcmul, aten.addcdiv),
)
_COPIES = ("clone", "to_copy", "detach", "alias")
# Every element along the axes counts for these, though a gradient would lead only to the winner.
_CHOOSING = ("amax", "amin", "max", "min", "argmax", "argmin")
_ORDER_DECIDES = ("sort", "topk", "cummax", "cummin", "median", "kthvalue", "max_pool", "adaptive_max_pool")


class TooManySteps(Exception):
    """The reference cannot be followed."""


def _mean(x: torch.Tensor, dim: Any = None, keepdim: bool = False, *, dtype: Any = None) -> torch.Tensor:
    total = x.sum(dim, keepdim, dtype=dtype)
    return total / (x.numel() // max(total.numel(), 1))


def _variance_and_mean(x: torch.Tensor, dim: Any = None, *, correction: Any = None, keepdim: bool = False) -> Any:
    mean = _mean(x, dim, True)
    total = (x - mean).square().sum(dim, keepdim)
    count = x.numel() // max(total.numel(), 1)
    return total / (count - (1 if correction is None else correction)), mean.reshape(total.shape)


# These have the steps that a kernel takes, where torch's own stop at a primitive.
_DECOMPOSITIONS: dict[Any, Callable[..., Any]] = get_decompositions(_FUSED) | {
    aten.mean.default: _mean,
    aten.mean.dim: _mean,
    aten.var_mean.correction: _variance_and_mean,
    aten.var.correction: lambda *args, **kwargs: _variance_and_mean(*args, **kwargs)[0],
    aten.std.correction: lambda *args, **kwargs: _variance_and_mean(*args, **kwargs)[0].sqrt(),
    aten.rsqrt.default: lambda x: x.sqrt().reciprocal(),
    aten.sigmoid.default: lambda x: (x.neg().exp() + 1).reciprocal(),
}


@dataclass
class Computed:
    """A tensor of the reference, with the call that made it."""

    name: str
    part_of: str
    values: torch.Tensor
    operands: tuple[int, ...] = ()
    function: Any = None  # None for an input or a constant
    arguments: Any = None  # with a `_Operand` for each tensor
    position: int = 0  # among the call's results

    @property
    def is_pointwise(self) -> bool:
        return self.function is not None and torch.Tag.pointwise in self.function.tags


@dataclass(frozen=True)
class _Operand:
    step: int


class _Recording(TorchDispatchMode):
    def __init__(self, inputs: Mapping[str, torch.Tensor]) -> None:
        super().__init__()
        self.steps: list[Computed] = []
        self._inputs = inputs
        self._numbers: dict[int, int] = {}  # by the id of a tensor, its latest step
        self._kept: list[torch.Tensor] = []  # so that no id is used twice
        self._elements = 0
        self._fused = ""

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        name = func.overloadpacket.__name__.strip("_").removeprefix("native_").removeprefix("linalg_vector_")
        if func in _DECOMPOSITIONS:
            outer, self._fused = self._fused, self._fused or name
            with self:
                result = _DECOMPOSITIONS[func](*args, **kwargs)
            self._fused = outer
            return result
        with self:
            if (result := func.decompose(*args, **kwargs)) is not NotImplemented:
                return result
        arguments = map_leaves((args, kwargs), torch.Tensor, lambda tensor: _Operand(self.number_of(tensor)))
        operands = tuple(operand.step for operand in leaves(arguments, _Operand))
        result = func(*args, **kwargs)
        if name in _COPIES and result.dtype == args[0].dtype:
            self._numbers[id(result)] = operands[0]
            self._kept.append(result)
            return result
        if name == "pow" and isinstance(args[1], int | float):
            name = {0.5: "sqrt", 2: "square"}.get(args[1], name)
        for position, tensor in enumerate(leaves(result)):
            self._add(tensor, Computed(name, self._fused, tensor, operands, func, arguments, position))
        return result

    def number_of(self, tensor: torch.Tensor) -> int:
        """Returns the step that made a tensor. One that none made is an input, known by its values, or a constant."""
        if id(tensor) not in self._numbers:
            alike = (name for name, given in self._inputs.items() if _is_a_copy(tensor, given))
            self._add(tensor, Computed(next(alike, ""), "", tensor))
        return self._numbers[id(tensor)]

    def _add(self, tensor: torch.Tensor, step: Computed) -> None:
        self._elements += tensor.numel()
        if len(self.steps) == _MOST_STEPS or self._elements > _MOST_ELEMENTS:
            raise TooManySteps
        step.values = tensor.detach().to("cpu", copy=True)
        self._numbers[id(tensor)] = len(self.steps)
        self._kept.append(tensor)
        self.steps.append(step)


def _is_a_copy(tensor: torch.Tensor, given: torch.Tensor) -> bool:
    return (tensor.shape, tensor.dtype) == (given.shape, given.dtype) and torch.equal(tensor.cpu(), given)


def steps_of(reference: Callable[[], torch.Tensor], inputs: Mapping[str, torch.Tensor]) -> list[Computed]:
    """Returns the tensors that the reference computes, up to its result. `inputs` give their names to the first."""
    with torch.no_grad(), _Recording(inputs) as recording:
        result = reference()
    return recording.steps[: recording.number_of(result) + 1]


def contributions(steps: Sequence[Computed], element: int) -> dict[int, np.ndarray]:
    """Returns, by step, its values that may go into this element of the last."""
    last = torch.zeros(steps[-1].values.numel(), dtype=torch.bool)
    last[element] = True
    masks = {len(steps) - 1: last.reshape(steps[-1].values.shape)}
    for number in reversed(range(len(steps))):
        if number in masks and steps[number].function is not None:
            for operand, mask in _operand_masks(steps, steps[number], masks[number]).items():
                masks[operand] = masks[operand] | mask if operand in masks else mask
    return {number: steps[number].values[mask].double().numpy() for number, mask in masks.items() if mask.any()}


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
        step.arguments, _Operand, lambda one: ones[one.step] * 1 if one.step in ones else steps[one.step].values
    )
    kwargs = {name: value for name, value in kwargs.items() if name not in ("dtype", "device")}
    if step.name in _CHOOSING:
        result = args[0].sum(args[1] if len(args) > 1 and args[1] != [] else None)
    else:
        result = leaves(step.function(*args, **kwargs))[step.position]
    if math.prod(result.shape) != mask.numel():
        return {}
    weights = mask.reshape(result.shape).float()
    gradients = torch.autograd.grad(result, [*ones.values()], weights, materialize_grads=True)
    return {operand: gradient != 0 for operand, gradient in zip(ones, gradients, strict=True)}
