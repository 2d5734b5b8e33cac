"""Valid calls of a torch function: from the command line, from torch's OpInfo database, or found by trying."""

import ast
import contextlib
import importlib
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import torch

from ....core.errors import NotChecked
from ...runner.stress_requests import OfFunction
from ..cases.tensors import leaves
from ..harnesses.definitions import given_tensor

_MOST_SAMPLES = 24
_TRIED_SHAPE = (8, 64)


@dataclass
class Call:
    source: str
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    edges: tuple[float, ...] = ()

    @property
    def tensors(self) -> list[torch.Tensor]:
        return leaves((self.args, self.kwargs))


def calls_of(function: Callable[..., Any], request: OfFunction) -> list[Call]:
    """The one that is best suited to being varied comes first."""
    torch.default_generator.manual_seed(0)
    attributes = {name: _value(text) for name, text in request.attributes.items()}
    if request.inputs:
        tensors = [(given.name, given_tensor(given)) for given in request.inputs]
        args, named = tuple(x for name, x in tensors if not name), {name: x for name, x in tensors if name}
        return [Call("--input", args, named | attributes)]
    calls = [Call(c.source, c.args, c.kwargs | attributes, c.edges) for c in _from_opinfo(function, request.name)]
    if calls := sorted((call for call in calls if _works(function, call)), key=_suitability, reverse=True):
        return calls[:1] + calls[1 :: math.ceil(len(calls) / _MOST_SAMPLES)]
    for count in range(1, 5):
        if _works(function, call := Call("random inputs", tuple(torch.randn(count, *_TRIED_SHAPE)), attributes)):
            return [call]
    raise NotChecked(
        f"torch's OpInfo has no sample that {request.name} takes, and it does not take up to four float tensors on "
        "the CPU. Describe its arguments with --input 'float32[8,64]' and --attr NAME=VALUE."
    )


def _value(text: str) -> Any:
    with contextlib.suppress(ValueError, SyntaxError):
        return ast.literal_eval({"true": "True", "false": "False"}.get(text, text))
    return text


def _works(function: Callable[..., Any], call: Call) -> bool:
    try:
        is_dense = all(x.layout == torch.strided for x in call.tensors)
        return is_dense and bool(call.tensors) and bool(leaves(function(*(_copied(call.args)), **call.kwargs)))
    except Exception:
        return False


def _copied(args: tuple[Any, ...]) -> Iterator[Any]:
    return (arg.clone() if isinstance(arg, torch.Tensor) else arg for arg in args)


def _suitability(call: Call) -> tuple[bool, bool, int, int, int]:
    """Several tensors of one shape and of rank 2, with as few other arguments as may be."""
    shape = max((x.shape for x in call.tensors), key=math.prod)
    is_roomy, alike = math.prod(shape) > 4 and min(shape) > 1, sum(x.shape == shape for x in call.tensors)
    others = len(call.args) + len(call.kwargs) - len(call.tensors)
    return is_roomy, len(shape) > 1, min(alike, 3), -others, -len(shape)


def _from_opinfo(function: Callable[..., Any], name: str) -> Iterator[Call]:
    if not name.startswith("torch."):
        return
    try:
        database = importlib.import_module("torch.testing._internal.common_methods_invocations").op_db
    except Exception:  # it is torch's private module, and some builds leave it out
        return
    short = name.removeprefix("torch.").removeprefix("ops.aten.").removeprefix("Tensor.")
    for info in (
        info for info in database if info.op is function or short in (info.name, *(a.name for a in info.aliases))
    ):
        dtype = next((dtype for dtype in (torch.float32, torch.int32) if dtype in info.supported_dtypes("cpu")), None)
        edges = tuple(float(edge) for edge in vars(info).get("domain") or [None] if edge is not None)
        samples: list[Any] = [*info.sample_inputs("cpu", dtype)] if dtype else []
        for number, sample in enumerate(samples):
            yield Call(f"sample {number} of OpInfo", (sample.input, *sample.args), dict(sample.kwargs), edges)
