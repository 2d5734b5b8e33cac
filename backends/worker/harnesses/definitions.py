"""Calls an operator on the inputs that the command line describes: straight from its OpDef, or through its binding.

A mistake in those options is a TypeError, which counts against the test and not against the operator.
"""

import ast
import importlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import torch

from ....core import dtypes
from ....core.input_option import GivenInput
from ....core.messages import listed, say
from ..cases.saved_case import load_reference
from ..cases.tensors import leaves, map_leaves
from ..size_limit import SizeLimit
from .checking import assert_alike, blaming_the_reference

__all__ = ["GivenInput", "compare", "compare_bound"]

_BOOLEANS = {"true": "True", "false": "False"}  # as C++ and JSON spell them
_NOT_THE_USERS = ("aten", "prim", "prims", "quantized", "c10d")
Bounds = tuple[float, float] | None


def compare(name: str, inputs: list[GivenInput], attributes: dict[str, str], reference: str, bounds: Bounds) -> None:
    """Asserts that the OpDef gives what the function that `reference` names does.

    An input that has an output's name is that output's starting value.
    """
    __tracebackhide__ = True
    operator = getattr(torch.ops.ascend, name)
    parameters = operator.default._schema.arguments
    types = {parameter.name: str(parameter.type) for parameter in parameters if not parameter.kwarg_only}
    outputs = {parameter.name: str(parameter.type) for parameter in parameters if parameter.kwarg_only}
    values = _values(types, inputs, attributes, outputs)
    arguments = without_trailing_defaults([values.get(name) for name in types])
    starts = {name: values[name] for name in outputs if name in values}
    actual = operator(*on_device(arguments), **on_device(starts))
    assert_alike(actual, lambda given: load_reference(reference)(*given[0], **given[1]), [arguments, starts], bounds)
    refuse_missized_outputs()


def compare_bound(
    name: str,
    own_names: list[str],
    inputs: list[GivenInput],
    attributes: dict[str, str],
    reference: str,
    bounds: Bounds,
) -> None:
    """The same for an operator of a binding. `own_names` are its parameters in C++, where the schema has no names.

    If it returns nothing, its outputs are the arguments that it has changed.
    """
    __tracebackhide__ = True
    operator = _bound_operator(name)
    parameters = getattr(operator, operator.overloads()[0])._schema.arguments
    names = [parameter.name for parameter in parameters]
    if len(own_names) == len(names):
        names = [
            own if own and given.startswith(("argument", "_")) else given
            for own, given in zip(own_names, names, strict=True)
        ]
    values = _values(
        {name: str(one.real_type) for name, one in zip(names, parameters, strict=True)}, inputs, attributes, {}
    )
    for name, parameter in zip(names, parameters, strict=True):
        if name not in values and not parameter.has_default_value() and "Optional" not in str(parameter.type):
            option = "--input" if "Tensor" in str(parameter.type) else "--attr"
            raise TypeError(
                say("{option}: give {name}. The operator takes {all}", option=option, name=name, all=listed(names))
            )
    arguments = [values.get(name, parameter.default_value) for name, parameter in zip(names, parameters, strict=True)]
    placed = on_device(arguments)
    positional = [value for value, parameter in zip(placed, parameters, strict=True) if not parameter.kwarg_only]
    named = {one.name: value for value, one in zip(placed, parameters, strict=True) if one.kwarg_only}
    actual = leaves(operator(*positional, **named))

    def expected(given: Any) -> Any:
        return load_reference(reference)(
            *given[: len(positional)], **dict(zip(named, given[len(positional) :], strict=True))
        )

    assert_alike(actual or _written_arguments(arguments, placed, expected), expected, arguments, bounds)


def on_device(values: Any) -> Any:
    """Returns these arguments with every tensor copied to the device."""
    return map_leaves(values, torch.Tensor, lambda tensor: tensor.to("npu"))


def without_trailing_defaults(arguments: list[Any]) -> list[Any]:
    """Drops the last arguments if they are absent, so that the defaults of both sides apply."""
    while arguments and arguments[-1] is None:
        arguments.pop()
    return arguments


def refuse_missized_outputs() -> None:
    """Raises if InferShape gave an output another number of elements than the reference has."""
    if missized := importlib.import_module("torch_npu._registered").missized:
        raise TypeError(
            say(
                "the values are right, but {problem}. That is wrong in graph mode, and harmless through aclnn. "
                "Mend InferShape, or test the operator through its binding",
                problem=missized[0],
            )
        )


def _bound_operator(name: str) -> Any:
    for qualified in torch._C._dispatch_get_all_op_names():
        namespace, _, own = qualified.partition(".")[0].partition("::")
        if own == name and not namespace.startswith("_c10") and namespace not in _NOT_THE_USERS:
            return getattr(getattr(torch.ops, namespace), name)
    raise TypeError(say("the binding registers no operator {name}", name=name))


def _written_arguments(before: list[Any], after: list[Any], reference: Any) -> list[torch.Tensor]:
    """Returns as many arguments as the reference has results: those that have changed, or else the last."""
    with torch._C.DisableTorchFunction():
        with blaming_the_reference():
            count = len(leaves(reference(map_leaves(before, torch.Tensor, torch.clone)), (torch.Tensor, np.ndarray)))
        pairs = zip(leaves(before), leaves(after), strict=True)
        changed = [new for old, new in pairs if not torch.equal(_bits(old), _bits(new.cpu()))]
    return changed if len(changed) == count else leaves(after)[-count:]


def _bits(tensor: torch.Tensor) -> torch.Tensor:
    return tensor.contiguous().reshape(-1).view(torch.uint8)


def given_tensor(given: GivenInput) -> torch.Tensor | None:
    """Reads or draws the input that an `--input` describes. Returns None for one that is left out."""
    if given.path:
        if Path(given.path).suffix == ".npy":
            return torch.from_numpy(np.load(given.path))
        if Path(given.path).suffix != ".pt":
            data = bytearray(Path(given.path).read_bytes())
            dtype = getattr(torch, given.dtype or "uint8")
            return torch.frombuffer(data, dtype=dtype) if data else torch.empty(0, dtype=dtype)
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


def _values(
    types: dict[str, str], inputs: list[GivenInput], attributes: dict[str, str], outputs: dict[str, str]
) -> dict[str, Any]:
    """Returns the arguments by the names of the parameters, which have these types. Outputs must be named."""
    input_names = [name for name, kind in types.items() if "Tensor" in kind]
    # Inputs with no name take the places that are left, in order.
    free = iter([name for name in input_names if all(given.name != name for given in inputs)])
    names = [given.name or next(free, "one more") for given in inputs]
    _require_known("--input", names, [*input_names, *outputs])
    SizeLimit.check([(given.shape, getattr(torch, given.dtype)) for given in inputs if given.dtype])

    values = attribute_values({name: kind for name, kind in types.items() if name not in input_names}, attributes)
    for name, given in zip(names, inputs, strict=True):
        tensor = given_tensor(given)
        if "List" in (types | outputs)[name] and tensor is not None:
            values.setdefault(name, []).append(tensor)  # each time that a list is named, it gets a member
        else:
            values[name] = tensor
    return values


def attribute_values(types: dict[str, str], attributes: dict[str, str]) -> dict[str, Any]:
    """Reads the texts of `--attr` for parameters of these types."""
    _require_known("--attr", attributes, list(types))
    return {name: _attribute_value(text, types[name]) for name, text in attributes.items()}


def _require_known(option: str, names: Iterable[str], known: list[str]) -> None:
    for name in names:
        if name not in known:
            places = listed(known) if known else say("none")
            raise TypeError(
                say(
                    "{option}: the operator has no place for {name}; it has {places}",
                    option=option,
                    name=name,
                    places=places,
                )
            )


def _attribute_value(text: str, kind: str) -> Any:
    """Reads the text of an `--attr` as a value of that type of torch's schemas."""
    if "str" in kind:
        return text
    if "ScalarType" in kind and (dtype := dtypes.canonical(text.removeprefix("torch."))):
        return getattr(torch, dtype)
    try:
        value = ast.literal_eval(_BOOLEANS.get(text, text))
    except (ValueError, SyntaxError):
        raise TypeError(say("--attr: {text} is not a value of the type {type}", text=repr(text), type=kind)) from None
    if "List" not in kind:
        return value
    return list(value) if isinstance(value, list | tuple) else [value]
