"""Computes the commonest of the vendor's own aclnn operators with torch, where host code calls them beside a kernel.

They are not emulated: their results are torch's on the CPU. Each one that runs is noted, for the verdict to name it.
"""

import ctypes
import itertools
import json
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F

from ._handles import attribute_value, tensor_view

# The names of the vendor's operators that have run, since the worker last took them.
used: set[str] = set()


class _VendorOperator(NamedTuple):
    """An operator. Half-precision inputs reach the function in float32, and each result is rounded once."""

    # A letter for each parameter: handle, integer, boolean, real, output, written input, or `-` for one of no effect.
    parameters: str
    function: Callable[..., Any]  # takes all but the outputs, and returns those with the written inputs


def _rms_norm(x: torch.Tensor, gamma: torch.Tensor, epsilon: float) -> tuple[torch.Tensor, torch.Tensor]:
    rstd = torch.rsqrt(x.square().mean(tuple(range(-gamma.dim(), 0)), keepdim=True) + epsilon)
    return x * rstd * gamma, rstd


def _swi_glu(x: torch.Tensor, dim: int) -> torch.Tensor:
    gate, value = x.chunk(2, dim)
    return F.silu(gate) * value


def _batch_norm(x: torch.Tensor, weight: Any, bias: Any, mean: Any, variance: Any, *settings: Any) -> tuple[Any, ...]:
    return mean, variance, *torch.native_batch_norm(x, weight, bias, mean, variance, *settings)


_ELEMENTWISE = {"Abs": torch.abs, "Exp": torch.exp, "Gelu": F.gelu, "Log": torch.log, "Neg": torch.neg}
_ELEMENTWISE |= {"Relu": torch.relu, "Rsqrt": torch.rsqrt, "Sigmoid": torch.sigmoid, "Silu": F.silu}
_ELEMENTWISE |= {"Sqrt": torch.sqrt, "Tanh": torch.tanh}
OPERATORS = {name: _VendorOperator("ho", function) for name, function in _ELEMENTWISE.items()} | {
    "Add": _VendorOperator("hhho", lambda x, y, alpha: torch.add(x, y, alpha=alpha)),
    "AddRmsNorm": _VendorOperator("hhhrooo", lambda x, y, gamma, epsilon: (*_rms_norm(x + y, gamma, epsilon), x + y)),
    "Addmm": _VendorOperator("hhhhho-", lambda c, a, b, beta, alpha: torch.addmm(c, a, b, beta=beta, alpha=alpha)),
    "Adds": _VendorOperator("hhho", lambda x, y, alpha: x + alpha * y),
    "ArgMax": _VendorOperator("hibo", torch.argmax),
    "Baddbmm": _VendorOperator("hhhhho-", lambda c, a, b, beta, alpha: torch.baddbmm(c, a, b, beta=beta, alpha=alpha)),
    "BatchMatMul": _VendorOperator("hho-", torch.matmul),
    "BatchNorm": _VendorOperator("hhhwwbrrooo", _batch_norm),
    "Cast": _VendorOperator("h-o", lambda x: x),
    "Cat": _VendorOperator("hio", torch.cat),
    "Convolution": _VendorOperator("hhhhhhbhio-", torch.convolution),
    "Cumsum": _VendorOperator("hi-o", torch.cumsum),
    "Div": _VendorOperator("hho", torch.div),
    "Divs": _VendorOperator("hho", torch.div),
    "Gather": _VendorOperator("hiho", lambda x, dim, index: x.gather(dim, index.long())),
    "IndexSelect": _VendorOperator("hiho", torch.index_select),
    "InplaceCopy": _VendorOperator("wh", lambda x, source: source.expand(x.shape)),
    "InplaceFillScalar": _VendorOperator("wh", torch.full_like),
    "InplaceZero": _VendorOperator("w", torch.zeros_like),
    "LayerNorm": _VendorOperator("hhhhrooo", torch.native_layer_norm),
    "LogSoftmax": _VendorOperator("hio", torch.log_softmax),
    "Matmul": _VendorOperator("hho-", torch.matmul),
    "Mean": _VendorOperator("hhb-o", torch.mean),
    "Mm": _VendorOperator("hho-", torch.mm),
    "Mul": _VendorOperator("hho", torch.mul),
    "Muls": _VendorOperator("hho", torch.mul),
    "Permute": _VendorOperator("hho", torch.permute),
    "ReduceSum": _VendorOperator("hhb-o", torch.sum),
    "RmsNorm": _VendorOperator("hhroo", _rms_norm),
    "Softmax": _VendorOperator("hio", torch.softmax),
    "Sort": _VendorOperator("hbiboo", lambda x, stable, dim, down: x.sort(stable=stable, dim=dim, descending=down)),
    "Sub": _VendorOperator("hhho", lambda x, y, alpha: torch.sub(x, y, alpha=alpha)),
    "Subs": _VendorOperator("hhho", lambda x, y, alpha: x - alpha * y),
    "SwiGlu": _VendorOperator("hio", _swi_glu),
    "Topk": _VendorOperator("hiibboo", torch.topk),
}


class VendorCalls:
    """The two steps of each call, as the framework's hooks take them."""

    def __init__(self, library: ctypes.CDLL) -> None:
        self._describe = library.ascend_emu_describe_handle
        self._describe.restype, self._describe.argtypes = ctypes.c_char_p, [ctypes.c_uint64]
        self._numbers = itertools.count()
        self._planned: dict[int, tuple[str, list[Any]]] = {}
        self._problem = ctypes.create_string_buffer(0)

    def plan(self, name: bytes, words: Any, reals: Any, number: Any) -> int:
        """Reads the arguments, whose handles may be gone by the second step. Returns how many words they took."""
        operator = OPERATORS.get(name.decode())
        if operator is None:
            return -1
        values, word_count, real_count = [], 0, 0
        for letter in operator.parameters:
            if letter == "r":
                values.append(reals[real_count])
                real_count += 1
            else:
                values.append(self._read(letter, words[word_count]))
                word_count += 1
        number[0] = next(self._numbers)
        self._planned[number[0]] = name.decode(), values
        return word_count

    def run(self, number: int) -> int | None:
        """Computes the results. Returns the address of a text that says what went wrong, if anything did."""
        name, values = self._planned.pop(number)
        used.add(f"aclnn{name}")
        try:
            with torch._C.DisableTorchFunction(), torch.no_grad():
                _compute(OPERATORS[name], values)
        except Exception as error:
            # torch may refuse what the vendor's operator takes, so this is no verdict on the caller.
            problem = f"not built for the emulator: aclnn{name} with these arguments ({error})"
            self._problem = ctypes.create_string_buffer(problem.encode(errors="replace"))
            return ctypes.addressof(self._problem)
        return None

    def _read(self, letter: str, word: int) -> Any:
        if letter == "i":
            return ctypes.c_int32(word).value  # callers pass an int as often as an int64_t
        if letter in "b-":
            return bool(word & 0xFF)
        described = json.loads(self._describe(word))
        is_scalar = isinstance(described, dict) and "address" in described and "strides" not in described
        if is_scalar:
            with torch._C.DisableTorchFunction():
                return tensor_view(described).item()
        return described


def _compute(operator: _VendorOperator, described: list[Any]) -> None:
    values = list(zip(operator.parameters, map(_value_of, described), strict=True))
    results = operator.function(*(_widened(value) for letter, value in values if letter not in "o-"))
    outputs = [value for letter, value in values if letter in "ow"]
    for output, result in zip(outputs, [results] if isinstance(results, torch.Tensor) else results, strict=True):
        if output is not None and result.numel():
            output.copy_(result.reshape(output.shape))


def _value_of(described: Any) -> Any:
    if isinstance(described, list):
        return [tensor_view(member) for member in described]
    if isinstance(described, dict):
        return attribute_value(described) if "kind" in described else tensor_view(described)
    return described


def _widened(value: Any) -> Any:
    if isinstance(value, list):
        return [_widened(member) for member in value]
    if isinstance(value, torch.Tensor) and value.dtype in (torch.float16, torch.bfloat16):
        return value.float()
    return value
