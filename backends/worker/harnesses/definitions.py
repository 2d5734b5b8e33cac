"""Calls a registered operator straight from its OpDef, on the inputs that the command line describes.

A mistake in those options is a TypeError, which counts against the test and not against the operator.
"""

import ast
import importlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import torch

from ....core.input_option import GivenInput
from ....core.messages import listed, say
from ..cases.saved_case import load_reference
from ..size_limit import SizeLimit
from .checking import assert_alike

_BOOLEANS = {"true": "True", "false": "False"}  # as C++ and JSON spell them


def compare(
    name: str, inputs: list[GivenInput], attributes: dict[str, str], reference: str, bounds: tuple[float, float] | None
) -> None:
    """Asserts that the operator gives what the function that `reference` names does."""
    __tracebackhide__ = True
    operator = getattr(torch.ops.ascend, name)
    types = {parameter.name: str(parameter.type) for parameter in operator.default._schema.arguments}
    arguments = _arguments(types, inputs, attributes)
    actual = operator(*(value.to("npu") if isinstance(value, torch.Tensor) else value for value in arguments))
    assert_alike(actual, lambda given: load_reference(reference)(*given), arguments, bounds)
    if missized := importlib.import_module("torch_npu._registered").missized:
        raise TypeError(
            say(
                "the values are right, but {problem}. That is wrong in graph mode, and harmless through aclnn. "
                "Mend InferShape, or test the operator through its binding",
                problem=missized[0],
            )
        )


def given_tensor(given: GivenInput) -> torch.Tensor | None:
    """Reads or draws the input that an `--input` describes. Returns None for one that is left out."""
    if given.path:
        if Path(given.path).suffix == ".npy":
            return torch.from_numpy(np.load(given.path))
        return torch.load(given.path, "cpu", weights_only=True)
    if given.dtype is None:
        return None
    dtype = getattr(torch, given.dtype)
    if given.range is None:
        if dtype.is_floating_point:
            return torch.randn(given.shape).to(dtype)
        return torch.rand(given.shape) < 0.5  # of the other types, only bool needs no range
    low, high = given.range
    if dtype.is_floating_point:
        return torch.empty(given.shape).uniform_(low, high).to(dtype)
    return torch.randint(int(low), int(high) + 1, given.shape).to(dtype)


def _arguments(types: dict[str, str], inputs: list[GivenInput], attributes: dict[str, str]) -> list[Any]:
    """Returns the arguments in the order of the parameters, whose types are given by their names."""
    input_names = [name for name, kind in types.items() if "Tensor" in kind]
    attribute_names = [name for name in types if name not in input_names]
    # Inputs with no name take the places that are left, in order.
    free = iter([name for name in input_names if all(given.name != name for given in inputs)])
    by_name = {given.name or next(free, "one more"): given for given in inputs}
    _require_known("--input", by_name, input_names)
    _require_known("--attr", attributes, attribute_names)
    SizeLimit.check([(given.shape, getattr(torch, given.dtype)) for given in inputs if given.dtype])

    values = {name: given_tensor(given) for name, given in by_name.items()}
    values |= {name: _attribute_value(text, types[name]) for name, text in attributes.items()}
    arguments = [values.get(name) for name in types]
    while arguments and arguments[-1] is None:  # so that the defaults of both sides apply
        arguments.pop()
    return arguments


def _require_known(option: str, names: Iterable[str], known: list[str]) -> None:
    for name in names:
        if name not in known:
            places = listed(known) if known else say("none")
            raise TypeError(
                say(
                    "{option}: the OpDef has no place for {name}; it has {places}",
                    option=option,
                    name=name,
                    places=places,
                )
            )


def _attribute_value(text: str, kind: str) -> Any:
    """Reads the text of an `--attr` as a value of that type of torch's schemas."""
    if "str" in kind:
        return text
    try:
        value = ast.literal_eval(_BOOLEANS.get(text, text))
    except (ValueError, SyntaxError):
        raise TypeError(say("--attr: {text} is not a value of the type {type}", text=repr(text), type=kind)) from None
    if "List" not in kind:
        return value
    return list(value) if isinstance(value, list | tuple) else [value]
