"""Offers each registered operator as `torch.ops.ascend.<name>(inputs..., attributes...)`, straight from its OpDef."""

import ctypes
import json
import math
import re
from collections.abc import Callable, Sequence
from typing import Any

import torch

from ._handles import TYPES, Arguments, attribute_value

_Layout = tuple[torch.dtype, list[int]]
_libraries: list[torch.library.Library] = []

# The worker sets this to the reference, which takes an operator's arguments on the CPU and returns its outputs.
output_models: Callable[..., Any] | None = None
# The worker sets this too. It is told an output's name, the shape from InferShape, and the reference's other shape.
on_other_shape: Callable[[str, list[int], list[int]], None] | None = None
# Outputs that graph mode would allocate with another number of elements than the reference has.
missized: list[str] = []
# By their names under `torch.ops.ascend`.
operators: dict[str, "DefinedOperator"] = {}


def register(library: ctypes.CDLL) -> None:
    """Defines a torch operator for each OpDef in the library."""
    library.ascend_emu_describe.restype = library.ascend_emu_recent_error.restype = ctypes.c_char_p
    fragment = torch.library.Library("ascend", "FRAGMENT")
    _libraries.append(fragment)
    for definition in json.loads(library.ascend_emu_describe())["operators"]:
        name = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", definition["name"]).lower()
        operator = operators[name] = DefinedOperator(library, definition)
        fragment.define(name + operator.schema())
        fragment.impl(name, operator, "CompositeExplicitAutograd")


def _on_cpu(value: Any) -> Any:
    if isinstance(value, list):
        return [_on_cpu(member) for member in value]
    return value.cpu() if isinstance(value, torch.Tensor) else value


def _tensors_in(result: Any) -> list[torch.Tensor]:
    if isinstance(result, list | tuple):
        return [tensor for value in result for tensor in _tensors_in(value)]
    return [torch.as_tensor(result)] if hasattr(result, "dtype") else []


def _schema_type(parameter: dict[str, Any]) -> str:
    return parameter.get("kind") or ("Tensor[]" if parameter["form"] == "tensors" else "Tensor")


class DefinedOperator:
    """One OpDef, called as its aclnn functions would be. An output that is given by name is written, and not made."""

    def __init__(self, library: ctypes.CDLL, definition: dict[str, Any]) -> None:
        self._library, self.name = library, definition["name"]
        # The newest version takes every parameter.
        self._function = (f"{self.name}V{definition['version']}" if definition["version"] else self.name).encode()
        self.inputs, self.attributes, self.outputs = (definition[key] for key in ("inputs", "attributes", "outputs"))
        self._combinations = definition["combinations"]
        self._input_names = [parameter["name"] for parameter in self.inputs]
        self._confirmed: set[str] = set()

    def schema(self) -> str:
        """Returns torch's schema. All defaults are None, since a required parameter cannot follow an optional one."""
        taken = {entry["name"] for entry in (*self.inputs, *self.attributes)}
        declared = [f"{_schema_type(entry)}? {entry['name']}=None" for entry in (*self.inputs, *self.attributes)]
        if given := [entry for entry in self.outputs if entry["name"] not in taken]:
            declared += ["*", *(f"{_schema_type(entry)}? {entry['name']}=None" for entry in given)]
        return f"({', '.join(declared)}) -> ({', '.join(map(_schema_type, self.outputs))})"

    def takes(self, dtypes: Sequence[torch.dtype | None]) -> bool:
        """Tells whether the OpDef lists these types of its inputs and outputs together. None goes with any."""
        return any(
            all(dtype in (None, TYPES.get(number)) for dtype, number in zip(dtypes, combination, strict=False))
            for combination in self._combinations
        )

    def outputs_like(self, models: Sequence[torch.Tensor]) -> dict[str, Any]:
        """Returns fresh outputs with these tensors' types and shapes, by name. Any that are left over are inferred."""
        fresh = [torch.empty(model.shape, dtype=model.dtype, device="npu") for model in models]
        spare = max(len(fresh) - len(self.outputs), 0)
        outputs = {}
        for output in self.outputs[: len(fresh)]:
            count = 1 + spare if output["form"] == "tensors" else 1
            own, fresh = fresh[:count], fresh[count:]
            if output["name"] not in self._input_names:
                outputs[output["name"]] = own if output["form"] == "tensors" else own[0]
        return outputs

    def __call__(self, *given: Any, **given_outputs: Any) -> Any:
        values = [*given, *[None] * (len(self.inputs) + len(self.attributes) - len(given))]
        known = dict(zip(self._input_names, values, strict=False)) | given_outputs
        with Arguments(self._library) as arguments:
            for parameter, value in zip((*self.inputs, *self.attributes), values, strict=True):
                if value is None and not parameter["optional"]:
                    raise TypeError(f"{self.name} needs a value for {parameter['name']}")
                if value is None and "kind" in parameter:
                    value = attribute_value(parameter)
                arguments.add(parameter.get("form") or parameter["kind"], value)
            outputs = [known.get(output["name"]) for output in self.outputs]
            if any(output is None for output in outputs):
                made = self._new_outputs(arguments, given)
                outputs = [new if output is None else output for output, new in zip(outputs, made, strict=True)]
            for parameter, output in zip(self.outputs, outputs, strict=True):
                if parameter["name"] not in self._input_names:
                    arguments.add(parameter["form"], output)
            size, executor = ctypes.c_uint64(), ctypes.c_void_p()
            arguments.words += [ctypes.addressof(size), ctypes.addressof(executor)]
            self._check(self._library.ascend_emu_plan(self._function, *arguments.packed()))
            workspace = torch.empty(size.value, dtype=torch.uint8, device="npu")
            ctypes.CDLL(None).ascend_emu_drain_task_queue()  # as a binding of the user's would wait its turn
            self._check(self._library.ascend_emu_execute(ctypes.c_void_p(workspace.data_ptr()), size, executor, None))
        return outputs[0] if len(outputs) == 1 else tuple(outputs)

    def _new_outputs(self, arguments: Arguments, given: Sequence[Any]) -> list[Any]:
        """Makes each output, as a tensor or a list of them."""
        inferred = self._infer(arguments)
        layouts = self._layouts([layout for output in inferred for layout in output], given)
        counts = [len(output) for output in inferred]
        if not counts:
            # The reference's further results belong to a list, if there is one.
            spare = len(layouts) - len(self.outputs)
            counts = [1 + spare if output["form"] == "tensors" else 1 for output in self.outputs]
        if sum(counts) != len(layouts):
            raise TypeError(
                f"the OpDef has no InferShape, so the reference must return all {len(self.outputs)} outputs"
            )
        tensors = iter(torch.empty(shape, dtype=dtype, device="npu") for dtype, shape in layouts)
        return [
            [next(tensors) for _ in range(count)] if output["form"] == "tensors" else next(tensors)
            for output, count in zip(self.outputs, counts, strict=True)
        ]

    def _layouts(self, inferred: list[_Layout], given: Sequence[Any]) -> list[_Layout]:
        """Returns the type and shape of each tensor: from InferShape, unless the reference has other shapes."""
        shapes = [tensor.shape for tensor in _tensors_in(given)]
        key = repr([shapes, [value for value in given if not _tensors_in(value)]])
        if inferred and (output_models is None or key in self._confirmed):
            return inferred
        if output_models is None:
            raise NotImplementedError(f"{self.name} has no InferShape; give --reference for its outputs")
        try:
            models = _tensors_in(output_models(*map(_on_cpu, given)))
        except Exception as error:
            if not inferred:
                raise TypeError(f"the reference raises {type(error).__name__}: {error}") from None
            models = []
        if not inferred:
            return [(model.dtype, list(model.shape)) for model in models]
        layouts = self._with_shapes_of(models, inferred)
        if layouts == inferred:
            self._confirmed.add(key)
        return layouts

    def _infer(self, arguments: Arguments) -> list[list[_Layout]]:
        """Returns what InferShape and InferDataType say of each output, or nothing if only the caller can know."""
        answer = ctypes.c_char_p()
        self._check(self._library.ascend_emu_infer(self._function, *arguments.packed(), ctypes.byref(answer)))
        outputs = json.loads(answer.value or "[]") or []
        return [[(TYPES[tensor["type"]], tensor["shape"]) for tensor in output] for output in outputs]

    def _with_shapes_of(self, models: list[torch.Tensor], inferred: list[_Layout]) -> list[_Layout]:
        """Returns the inferred layouts with the reference's shapes, and reports each that differs.

        Only graph mode calls InferShape. Through aclnn the caller allocates, so a wrong one often goes unnoticed.
        """
        layouts = []
        for number, ((dtype, shape), model) in enumerate(zip(inferred, models, strict=False)):
            name, expected = self.outputs[min(number, len(self.outputs) - 1)]["name"], list(model.shape)
            if shape != expected and on_other_shape is not None:
                on_other_shape(name, shape, expected)
            if math.prod(shape) != model.numel():
                missized.append(f"InferShape gives {name} the shape {shape}, and not {expected}")
            layouts.append((dtype, expected))
        return layouts + inferred[len(layouts) :]

    def _check(self, status: int) -> None:
        if status:
            reason = self._library.ascend_emu_recent_error().decode(errors="replace")
            raise RuntimeError(f"call aclnn{self.name} failed with {status}: {reason}")
