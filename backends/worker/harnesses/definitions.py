"""Calls a registered operator straight from its OpDef, on the inputs that the command line describes."""

import ast
import importlib
from pathlib import Path
from typing import Any

import numpy as np
import torch

from ....core.input_option import GivenInput
from ..cases.saved_case import load_reference
from ..cost import Cost
from .checking import assert_alike


def given_tensor(given: GivenInput) -> torch.Tensor | None:
    if given.path:
        is_numpy = Path(given.path).suffix == ".npy"
        return torch.from_numpy(np.load(given.path)) if is_numpy else torch.load(given.path, "cpu", weights_only=True)
    if given.dtype is None:
        return None
    dtype = getattr(torch, given.dtype)
    if given.range is None:
        return torch.randn(given.shape).to(dtype) if dtype.is_floating_point else torch.rand(given.shape) < 0.5
    low, high = given.range
    if dtype.is_floating_point:
        return torch.empty(given.shape).uniform_(low, high).to(dtype)
    return torch.randint(int(low), int(high) + 1, given.shape).to(dtype)


def _value(text: str, kind: str) -> Any:
    if "str" in kind:
        return text
    try:
        value = ast.literal_eval({"true": "True", "false": "False"}.get(text, text))
    except (ValueError, SyntaxError):
        raise TypeError(f"--attr: {text!r} is not a value of the type {kind}") from None
    return list(value if isinstance(value, list | tuple) else [value]) if "List" in kind else value


def compare(
    name: str, inputs: list[GivenInput], attributes: dict[str, str], reference: str, bounds: tuple[float, float] | None
) -> None:
    __tracebackhide__ = True
    operator = getattr(torch.ops.ascend, name)
    kinds = {parameter.name: str(parameter.type) for parameter in operator.default._schema.arguments}
    tensors, others = (
        [key for key, kind in kinds.items() if ("Tensor" in kind) == is_input] for is_input in (True, False)
    )
    unnamed = iter([key for key in tensors if all(given.name != key for given in inputs)])
    chosen = {given.name or next(unnamed, "one more"): given for given in inputs}
    for option, given, known in (("--input", chosen, tensors), ("--attr", attributes, others)):
        for unknown in (key for key in given if key not in known):
            raise TypeError(f"{option}: the OpDef has no place for {unknown}; it has {', '.join(known) or 'none'}")
    Cost.refuse_if_too_large([(given.shape, getattr(torch, given.dtype)) for given in inputs if given.dtype])
    values = {key: given_tensor(given) for key, given in chosen.items()}
    values |= {key: _value(text, kinds[key]) for key, text in attributes.items()}
    arguments = [values.get(key) for key in kinds]
    while arguments and arguments[-1] is None:
        arguments.pop()
    actual = operator(*(value.to("npu") if isinstance(value, torch.Tensor) else value for value in arguments))
    assert_alike(actual, lambda given: load_reference(reference)(*given), arguments, bounds)
    if missized := importlib.import_module("torch_npu._registered").missized:
        raise TypeError(
            f"the values are right, but {missized[0]}. That is wrong in graph mode, and harmless through aclnn. "
            "Mend InferShape, or test the operator through its binding"
        )
