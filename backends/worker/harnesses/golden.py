"""An operator's `golden.py`, as the vendor's libraries write it: a function of numpy arrays and named attributes."""

import builtins
import importlib
import inspect
import runpy
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any
from unittest import mock

import numpy as np
import torch

from ....core import dtypes
from ....core.messages import say
from ....core.tolerance import Tolerance
from ....projects.names import is_same_name
from ..cases.saved_case import load_reference
from ..cases.tensors import dtype_name, leaves, map_leaves
from .checking import assert_alike
from .definitions import Bounds, on_device, without_trailing_defaults


class Golden:
    """The reference of one OpDef: the user's function if one was given, or else the library's own."""

    def __init__(self, name: str, plugins: list[str], function: str | None, bounds: Bounds) -> None:
        self._name, self._plugins, self._function, self._bounds = name, plugins, function, bounds
        self.definition = importlib.import_module("torch_npu._registered").operators[name]

    def check(self, arguments: list[Any], outputs: dict[str, Any], at_least: Tolerance | None = None) -> None:
        """Asserts that the operator gives the reference's results, with these arguments and into these outputs."""
        __tracebackhide__ = True
        arguments = without_trailing_defaults(arguments)
        actual = getattr(torch.ops.ascend, self._name)(*on_device(arguments), **outputs)
        assert_alike(actual, lambda given: self.reference(*given, **outputs), arguments, self._bounds, at_least)

    def reference(self, *arguments: Any, **outputs: Any) -> list[torch.Tensor]:
        """Returns the expected outputs. Of those that are passed, only the types and shapes are read."""
        if self._function:
            return leaves(load_reference(self._function)(*arguments), (torch.Tensor, np.ndarray))
        golden = self._plugin("__golden__", "golden")
        if golden is None:
            raise TypeError(say("{file} names no golden function for {name}", file=self._plugins[0], name=self._name))
        results = leaves([self._call(golden, arguments, outputs)], (np.ndarray, np.generic, torch.Tensor, int, float))
        inputs = dict(zip((one["name"] for one in self.definition.inputs), arguments, strict=False))
        models = leaves([(inputs | outputs).get(output["name"]) for output in self.definition.outputs])
        return [_like(as_tensor(result), model) for result, model in zip(results, models, strict=False)]

    def adjusted(self, arguments: list[Any], outputs: dict[str, Any]) -> list[Any]:
        """Lets the library make random inputs fit for the operator, if it has a function for that."""
        adjust = self._plugin("__input__", "customize_inputs")
        if adjust is None:
            return arguments
        inputs = self._call(adjust, arguments, outputs)
        return [*map_leaves(list(inputs), (np.ndarray, np.generic), as_tensor), *arguments[len(inputs) :]]

    @cached_property
    def _modules(self) -> list[dict[str, Any]]:
        # The test kit puts this decorator among the built-in names.
        with mock.patch.object(builtins, "register_golden", lambda names: lambda function: function, create=True):
            return [runpy.run_path(path) for path in self._plugins]

    def _plugin(self, table: str, method: str) -> Callable[..., Any] | None:
        """Finds a function that a file registers for this operator: in a table of its kind, or in a class."""
        for module in self._modules:
            if name := self._entry(module.get(table, {}).get("kernel", {})):
                return module[name]
            if (name := self._entry(module.get("__spec__") or {})) and hasattr(module[name], method):
                return getattr(module[name], method)
            unlisted = [value for name, value in module.items() if name in (method, f"{self._name}_{method}")]
            if unlisted:
                return unlisted[0]
        return None

    def _entry(self, table: dict[str, str]) -> str | None:
        own = [name for operator, name in table.items() if is_same_name(operator, self._name)]
        return next(iter(own), None) or (next(iter(table.values())) if len(table) == 1 else None)

    def _call(self, function: Callable[..., Any], arguments: Sequence[Any], outputs: dict[str, Any]) -> Any:
        """Calls the library's function with the inputs as arrays, the attributes by name, and facts of the case."""
        count = len(self.definition.inputs)
        inputs = [*arguments[:count], *[None] * (count - len(arguments))]
        attribute_value = importlib.import_module("torch_npu._handles").attribute_value
        named = _facts("input", inputs) | _facts("output", list(outputs.values())) | {"short_soc_version": short_soc()}
        parameters = inspect.signature(function).parameters
        for number, attribute in enumerate(self.definition.attributes, count):
            name, given = attribute["name"], arguments[number] if number < len(arguments) else None
            # A function whose own default is None works the value out by itself.
            if given is not None or name not in parameters or parameters[name].default is not None:
                named[name] = attribute_value(attribute) if given is None else given
        if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
            named = {name: value for name, value in named.items() if name in parameters}
        with torch._C.DisableTorchFunction(), np.errstate(all="ignore"):
            return function(*map_leaves(inputs, torch.Tensor, _as_array), **named)


def short_soc() -> str:
    """Returns the test kit's name for the family of this run's chip."""
    return "Ascend950" if "950" in importlib.import_module("torch_npu").npu.get_device_name() else "Ascend910B"


def as_tensor(value: Any) -> torch.Tensor:
    """Returns a number or an array as a tensor, also of a type that numpy has only from ml_dtypes."""
    if isinstance(value, torch.Tensor):
        return value
    array = np.array(value, order="C")
    if array.dtype.name == "bfloat16":
        return torch.from_numpy(array.view(np.int16)).view(torch.bfloat16)
    return torch.from_numpy(array)


def _as_array(tensor: torch.Tensor) -> np.ndarray:
    if tensor.dtype == torch.bfloat16:
        return tensor.view(torch.int16).numpy().view(dtypes.numpy_type("bfloat16")).copy()
    return tensor.numpy().copy()


def _like(result: torch.Tensor, model: torch.Tensor) -> torch.Tensor:
    """Gives a result the output's type and, if it has as many elements, its shape. The test kit compares them so."""
    result = result.to(model.dtype)
    return result.reshape(model.shape) if result.numel() == model.numel() else result


def _facts(side: str, values: list[Any]) -> dict[str, Any]:
    shapes = tuple(map_leaves(values, torch.Tensor, lambda tensor: tuple(tensor.shape)))
    formats = tuple(map_leaves(values, torch.Tensor, lambda tensor: "ND"))
    return {
        f"{side}_dtypes": tuple(map_leaves(values, torch.Tensor, dtype_name)),
        **{f"{side}_{kind}shapes": shapes for kind in ("", "ori_")},
        **{f"{side}_{kind}formats": formats for kind in ("", "ori_")},
    }
