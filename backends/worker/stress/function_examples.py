"""Valid calls of a torch function: from the command line, from torch's OpInfo database, or found by trying."""

import ast
import contextlib
import importlib
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import torch

from ....core.errors import NotChecked
from ....core.messages import Message, say, verbatim
from ...runner.stress_requests import OfFunction
from ..cases.tensors import leaves
from ..harnesses.definitions import given_tensor

_MOST_SAMPLES = 24  # of OpInfo, beside the one that is varied; some operators have hundreds
_TRIED_SHAPE = (8, 64)
_MOST_TRIED_TENSORS = 4
_TINY = 4  # elements


@dataclass
class FunctionCall:
    """Arguments that the function takes, with their tensors on the CPU."""

    source: Message
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    edges: tuple[float, ...] = ()  # of the function's domain

    @property
    def tensors(self) -> list[torch.Tensor]:
        return leaves((self.args, self.kwargs))


def calls_of(function: Callable[..., Any], request: OfFunction) -> list[FunctionCall]:
    """Returns valid calls. The one that is best suited to being varied comes first."""
    torch.default_generator.manual_seed(0)
    attributes = {name: _literal(text) for name, text in request.attributes.items()}
    if request.inputs:
        tensors = [(given.name, given_tensor(given)) for given in request.inputs]
        positional = tuple(tensor for name, tensor in tensors if not name)
        named = {name: tensor for name, tensor in tensors if name}
        return [FunctionCall(verbatim("--input"), positional, named | attributes)]

    samples = [replace(call, kwargs=call.kwargs | attributes) for call in _from_opinfo(function, request.name)]
    calls = sorted((call for call in samples if _works(function, call)), key=_suitability, reverse=True)
    if calls:
        return [calls[0], *calls[1 :: math.ceil(len(calls) / _MOST_SAMPLES)]]

    for count in range(1, _MOST_TRIED_TENSORS + 1):
        call = FunctionCall(say("random inputs"), tuple(torch.randn(count, *_TRIED_SHAPE)), attributes)
        if _works(function, call):
            return [call]
    raise NotChecked(
        say(
            "torch's OpInfo has no sample that {name} takes, and it does not take up to four float tensors on "
            "the CPU. Describe its arguments with --input 'float32[8,64]' and --attr NAME=VALUE.",
            name=request.name,
        )
    )


def _literal(text: str) -> Any:
    """Reads the value of --attr as Python. Anything else is a string."""
    with contextlib.suppress(ValueError, SyntaxError):
        return ast.literal_eval({"true": "True", "false": "False"}.get(text, text))
    return text


def _works(function: Callable[..., Any], call: FunctionCall) -> bool:
    """Tells whether the call takes dense tensors and returns a tensor."""
    if not call.tensors or any(tensor.layout != torch.strided for tensor in call.tensors):
        return False
    try:
        copies = [arg.clone() if isinstance(arg, torch.Tensor) else arg for arg in call.args]
        return bool(leaves(function(*copies, **call.kwargs)))
    except Exception:
        return False


def _suitability(call: FunctionCall) -> tuple[int, ...]:
    """Ranks highest several tensors of one shape and of rank 2, with as few other arguments as may be."""
    shape = max((tensor.shape for tensor in call.tensors), key=math.prod)
    is_roomy = math.prod(shape) > _TINY and min(shape) > 1
    alike = sum(tensor.shape == shape for tensor in call.tensors)
    others = len(call.args) + len(call.kwargs) - len(call.tensors)
    return is_roomy, len(shape) > 1, min(alike, 3), -others, -len(shape)


def _from_opinfo(function: Callable[..., Any], name: str) -> Iterator[FunctionCall]:
    if not name.startswith("torch."):
        return
    try:
        database = importlib.import_module("torch.testing._internal.common_methods_invocations").op_db
    except Exception:  # it is torch's private module, and some builds leave it out
        return
    short_name = name.removeprefix("torch.").removeprefix("ops.aten.").removeprefix("Tensor.")
    for info in database:
        if info.op is function or short_name in (info.name, *(alias.name for alias in info.aliases)):
            yield from _samples_of(info)


def _samples_of(info: Any) -> Iterator[FunctionCall]:
    dtype = next((dtype for dtype in (torch.float32, torch.int32) if dtype in info.supported_dtypes("cpu")), None)
    if dtype is None:
        return
    edges = tuple(float(edge) for edge in vars(info).get("domain") or () if edge is not None)
    for number, sample in enumerate(list(info.sample_inputs("cpu", dtype))):
        source = say("sample {number} of OpInfo", number=number)
        yield FunctionCall(source, (sample.input, *sample.args), dict(sample.kwargs), edges)
