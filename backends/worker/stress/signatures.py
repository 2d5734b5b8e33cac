"""Names the arguments of a call to any torch function."""

import contextlib
import inspect
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch.fx.operator_schemas import get_signature_for_torch_op

_VARIADIC = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)


def parameters_of(
    function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
) -> list[inspect.Parameter]:
    """Returns the parameters of the overload that the call fits, or none if that is not known."""
    for signature in _signatures(function):
        try:
            given = signature.bind(*args, **kwargs).arguments
        except TypeError:
            continue
        parameters = list(signature.parameters.values())
        if any(parameter.kind in _VARIADIC for parameter in parameters):
            continue
        if inspect.isfunction(function) or all(_fits(parameter, given.get(parameter.name)) for parameter in parameters):
            return parameters
    return []


def takes_real(parameter: inspect.Parameter) -> bool:
    """Tells whether a parameter is for one real number, by its annotation or its default."""
    annotation = str(parameter.annotation)
    is_number = any(word in annotation for word in ("float", "Number", "number"))
    return (is_number and not _takes_list(parameter) and not _takes_tensor(parameter)) or type(
        parameter.default
    ) is float


def _signatures(function: Callable[..., Any]) -> Iterator[inspect.Signature]:
    """Yields the function's own signatures, and then those of the ATen operator of its name."""
    aten_operator = getattr(torch.ops.aten, getattr(function, "__name__", ""), None)
    for candidate in (function, aten_operator):
        if candidate is None:
            continue
        with contextlib.suppress(Exception):
            if inspect.isfunction(candidate):
                yield inspect.signature(candidate)
            else:
                yield from get_signature_for_torch_op(candidate) or ()


def _fits(parameter: inspect.Parameter, argument: object) -> bool:
    """Tells whether a tensor stands where one is expected, and only there. Overloads differ mostly in that."""
    if argument is None or parameter.annotation is parameter.empty or _takes_list(parameter):
        return True
    return _takes_tensor(parameter) == isinstance(argument, torch.Tensor)


def _takes_tensor(parameter: inspect.Parameter) -> bool:
    return "Tensor" in str(parameter.annotation)


def _takes_list(parameter: inspect.Parameter) -> bool:
    return "list[" in str(parameter.annotation).lower()
