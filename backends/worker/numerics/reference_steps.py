"""Runs a reference one basic operation at a time."""

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch._decomp import get_decompositions
from torch.utils._python_dispatch import TorchDispatchMode, _disable_current_modes

from ..cases.tensors import leaves, map_leaves
from .without_dynamo import without_dynamo

aten = torch.ops.aten

# A reference with more is a loop in Python, or too large to keep.
_MOST_STEPS = 2000
_MOST_ELEMENTS = 1 << 28
_MOST_SOUGHT = 8
_FUSED = (
    *(aten.native_layer_norm, aten.native_group_norm, aten._native_batch_norm_legit_no_training),
    *(aten._softmax, aten._log_softmax, aten.logsumexp, aten.linalg_vector_norm, aten.addmm),
    *(aten.gelu, aten.silu, aten.mish, aten.softplus, aten.elu, aten.hardswish, aten.hardsigmoid, aten.lerp),
    *(aten.mse_loss, aten.smooth_l1_loss, aten.huber_loss, aten.addcmul, aten.addcdiv),
)
_COPIES = ("clone", "to_copy", "detach", "alias")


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


def _average_pool(pool: Any, x: torch.Tensor, *window: Any) -> Any:
    """Divides the sum of each window by its size. The sum itself, a pooling with a divisor of 1, is a basic step."""
    size, stride, padding, ceil_mode, counts_padding, divisor = (
        *window,
        *((), 0, False, True, None)[len(window) - 1 :],
    )
    if divisor == 1:
        return NotImplemented
    options = (size, stride, padding, ceil_mode, counts_padding)
    with _disable_current_modes():
        ones = torch.ones(x.shape)
        sizes = (pool(ones, *options, 1) / pool(ones, *options, divisor)).round().to(x.dtype)
    return pool(x, *options, 1) / sizes


def _convolution(x: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None, *options: Any) -> Any:
    if bias is None:
        return NotImplemented
    return aten.convolution(x, weight, None, *options) + bias.reshape(-1, *[1] * (weight.dim() - 2))


# These have the steps that a kernel takes, where torch's own stop at a primitive.
_DECOMPOSITIONS: dict[Any, Callable[..., Any]] = get_decompositions(_FUSED) | {
    aten.mean.default: _mean,
    aten.mean.dim: _mean,
    aten.var_mean.correction: _variance_and_mean,
    aten.var.correction: lambda *args, **kwargs: _variance_and_mean(*args, **kwargs)[0],
    aten.std.correction: lambda *args, **kwargs: _variance_and_mean(*args, **kwargs)[0].sqrt(),
    aten.avg_pool2d.default: functools.partial(_average_pool, aten.avg_pool2d),
    aten.avg_pool3d.default: functools.partial(_average_pool, aten.avg_pool3d),
    aten.convolution.default: _convolution,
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
    arguments: Any = None  # with a `Operand` for each tensor
    position: int = 0  # among the call's results

    @property
    def is_pointwise(self) -> bool:
        return self.function is not None and torch.Tag.pointwise in self.function.tags


@dataclass(frozen=True)
class Operand:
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

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        """Keeps torch from importing its compiler at the first operation, which takes over a second."""
        return False

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if func.overloadpacket is aten.set_:  # by which a saved input is restored
            result = func(*args, **kwargs)
            self._numbers.pop(id(result), None)
            return result
        name = func.overloadpacket.__name__.strip("_").removeprefix("native_").removeprefix("linalg_vector_")
        if func in _DECOMPOSITIONS:
            outer, self._fused = self._fused, self._fused or name
            with self:
                result = without_dynamo(lambda: _DECOMPOSITIONS[func](*args, **kwargs))
            self._fused = outer
            if result is not NotImplemented:
                return result
            name = "sum" if outer else name
        with self:
            if (result := func.decompose(*args, **kwargs)) is not NotImplemented:
                return result
        arguments = map_leaves((args, kwargs), torch.Tensor, lambda tensor: Operand(self.number_of(tensor)))
        operands = tuple(operand.step for operand in leaves(arguments, Operand))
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


def holders_of(steps: Sequence[Computed], tensors: Mapping[str, torch.Tensor]) -> dict[str, list[int]]:
    """Returns, for each tensor that the reference has too, the steps with its values in the same order.

    A tensor that is all one value may equal a step by chance, and has only the input of its name.
    """
    found = {}
    for name, tensor in tensors.items():
        flat = tensor.detach().cpu().reshape(-1)
        is_uniform = bool((flat == flat[:1]).all())
        holders = [
            number
            for number, step in enumerate(steps)
            if (step.values.numel(), step.values.dtype) == (len(flat), flat.dtype)
            and (not is_uniform or (step.function is None and step.name == name))
            and torch.equal(step.values.reshape(-1), flat)
        ]
        if holders:
            found[name] = holders
    return found


def is_anywhere(steps: Sequence[Computed], values: np.ndarray) -> bool:
    """Tells whether some step has at least half of these values exactly, for whichever element."""
    distinct = torch.from_numpy(np.unique(values)[:_MOST_SOUGHT]).float()
    tensors = (step.values.float().reshape(-1) for step in steps if not step.values.is_complex())
    return any(2 * sum(bool((tensor == one).any()) for one in distinct) >= len(distinct) for tensor in tensors)
