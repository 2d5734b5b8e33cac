"""Names the arguments of a call to any torch function."""

import contextlib
import inspect
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch.fx.operator_schemas import get_signature_for_torch_op

_VARIADIC = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)


def _signatures(function: Callable[..., Any]) -> Iterator[inspect.Signature]:
    packet = getattr(torch.ops.aten, getattr(function, "__name__", ""), None)
    for candidate in (function, packet):
        with contextlib.suppress(Exception):
            is_python = inspect.isfunction(candidate)
            yield from [inspect.signature(candidate)] if is_python else get_signature_for_torch_op(candidate) or ()  # type: ignore[arg-type]


def _takes_tensor(parameter: inspect.Parameter) -> bool:
    return "Tensor" in str(parameter.annotation)


def takes_real(parameter: inspect.Parameter) -> bool:
    text = str(parameter.annotation)
    is_real = ("float" in text or "umber" in text) and "ist[" not in text and not _takes_tensor(parameter)
    return is_real or type(parameter.default) is float


def parameters_of(
    function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
) -> list[inspect.Parameter]:
    """Those of the overload that the call fits; none if that is not known."""
    for signature in _signatures(function):
        try:
            given = signature.bind(*args, **kwargs).arguments
        except TypeError:
            continue
        parameters = list(signature.parameters.values())
        typed = [p for p in parameters if given.get(p.name) is not None and p.annotation is not p.empty]
        is_fit = all(_takes_tensor(p) == isinstance(given[p.name], torch.Tensor) for p in typed if "ist[" not in str(p))
        if (is_fit or inspect.isfunction(function)) and not any(p.kind in _VARIADIC for p in parameters):
            return parameters
    return []
