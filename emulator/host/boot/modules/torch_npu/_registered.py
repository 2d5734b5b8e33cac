"""Offers each registered operator as `torch.ops.ascend.<name>(inputs..., attributes...)`, straight from its OpDef."""

import contextlib
import ctypes
import json
import math
import re
import struct
from collections.abc import Callable, Sequence
from typing import Any

import torch

# These are the numbers of aclDataType.
_TYPES = {0: torch.float32, 1: torch.float16, 27: torch.bfloat16, 11: torch.float64, 12: torch.bool}
_TYPES |= {2: torch.int8, 6: torch.int16, 3: torch.int32, 9: torch.int64}
_TYPES |= {4: torch.uint8, 7: torch.uint16, 8: torch.uint32, 10: torch.uint64}
_NUMBERS = {dtype: number for number, dtype in _TYPES.items()}
_ARRAYS = {"int": ("Int", ctypes.c_int64), "float": ("Float", ctypes.c_float), "bool": ("Bool", ctypes.c_bool)}
# ascend_emu_plan takes this many arguments of each sort.
_MOST_WORDS, _MOST_REALS = 48, 8
_ND = 2  # ACL_FORMAT_ND
_Layout = tuple[torch.dtype, list[int]]
_libraries: list[torch.library.Library] = []

# The worker sets this to the reference, which takes an operator's arguments on the CPU and returns its outputs.
output_models: Callable[..., Any] | None = None
# The worker sets this too. It is told an output's name, the shape from InferShape, and the reference's other shape.
on_other_shape: Callable[[str, list[int], list[int]], None] | None = None
# Outputs that graph mode would allocate with another number of elements than the reference has.
missized: list[str] = []


def register(library: ctypes.CDLL) -> None:
    """Defines a torch operator for each OpDef in the library."""
    library.ascend_emu_describe.restype = library.ascend_emu_recent_error.restype = ctypes.c_char_p
    fragment = torch.library.Library("ascend", "FRAGMENT")
    _libraries.append(fragment)
    for definition in json.loads(library.ascend_emu_describe())["operators"]:
        name = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", definition["name"]).lower()
        operator = _Operator(library, definition)
        fragment.define(name + operator.schema())
        fragment.impl(name, operator, "CompositeExplicitAutograd")


def _default(attribute: dict[str, Any]) -> Any:
    data, kind = bytes(attribute["bytes"]), attribute["kind"]
    if kind == "str":
        return data[: attribute["count"]].decode(errors="replace")
    values = list(struct.unpack_from(f"{attribute['count']}{_ARRAYS[kind.rstrip('[]')][1]._type_}", data))
    return values if kind.endswith("[]") else values[0]


def _on_cpu(value: Any) -> Any:
    return value.cpu() if isinstance(value, torch.Tensor) else value


def _tensors_in(result: Any) -> list[torch.Tensor]:
    values = result if isinstance(result, list | tuple) else [result]
    return [value for value in values if isinstance(value, torch.Tensor)]


class _Arguments(contextlib.ExitStack):
    """The arguments of one call, sorted into words and reals as ascend_emu_plan takes them."""

    def __init__(self, library: ctypes.CDLL) -> None:
        super().__init__()
        self._library, self._kept = library, []
        self.words: list[int] = []
        self.reals: list[float] = []

    def packed(self) -> tuple[Any, Any]:
        return (ctypes.c_uint64 * _MOST_WORDS)(*self.words), (ctypes.c_double * _MOST_REALS)(*self.reals[:_MOST_REALS])

    def _handle(self, kind: str, *arguments: Any) -> None:
        create = self._library[f"aclCreate{kind}"]
        create.restype = ctypes.c_void_p
        self.words.append(create(*arguments))
        self.callback(self._library[f"aclDestroy{kind}"], ctypes.c_void_p(self.words[-1]))

    def add(self, kind: str, value: Any) -> None:
        if value is None:
            self.words.append(0)
        elif kind == "tensor":
            sizes, strides = ((ctypes.c_int64 * value.dim())(*numbers) for numbers in (value.shape, value.stride()))
            rank, zero, data = ctypes.c_uint64(value.dim()), ctypes.c_int64(0), ctypes.c_void_p(value.data_ptr())
            self._handle("Tensor", sizes, rank, _NUMBERS.get(value.dtype, -1), strides, zero, _ND, None, zero, data)
        elif kind == "scalar":
            self._handle("Scalar", ctypes.byref(ctypes.c_double(value.item())), _NUMBERS[torch.float64])
        elif kind == "array":
            whole = "bool[]" if value.dtype == torch.bool else "int[]"
            self.add("float[]" if value.is_floating_point() else whole, value.flatten().tolist())
        elif kind.endswith("[]"):
            name, element = _ARRAYS[kind[:-2]]
            self._handle(f"{name}Array", (element * len(value))(*value), ctypes.c_uint64(len(value)))
        elif kind == "str":
            self._kept.append(ctypes.create_string_buffer(value.encode()))
            self.words.append(ctypes.addressof(self._kept[-1]))
        elif kind == "float":
            self.reals.append(value)
        else:
            self.words.append(int(value))


class _Operator:
    """One OpDef, called as its aclnn functions would be."""

    def __init__(self, library: ctypes.CDLL, definition: dict[str, Any]) -> None:
        self._library, self._name = library, definition["name"].encode()
        self._inputs, self._attributes, self._outputs = (definition[key] for key in ("inputs", "attributes", "outputs"))
        self._names = [parameter["name"] for parameter in self._inputs]
        self._confirmed: set[str] = set()

    def schema(self) -> str:
        """Returns torch's schema. All defaults are None, since a required parameter cannot follow an optional one."""
        kinds = [
            *(("Tensor", entry) for entry in self._inputs),
            *((entry["kind"], entry) for entry in self._attributes),
        ]
        declared = ", ".join(f"{kind}? {entry['name']}=None" for kind, entry in kinds)
        return f"({declared}) -> ({', '.join(['Tensor'] * len(self._outputs))})"

    def __call__(self, *given: Any) -> Any:
        values = [*given, *[None] * (len(self._inputs) + len(self._attributes) - len(given))]
        with _Arguments(self._library) as arguments:
            for parameter, value in zip((*self._inputs, *self._attributes), values, strict=True):
                if value is None and not parameter["optional"]:
                    raise TypeError(f"{self._name.decode()} needs a value for {parameter['name']}")
                is_default = value is None and "kind" in parameter
                arguments.add(parameter.get("form") or parameter["kind"], _default(parameter) if is_default else value)
            outputs = []
            for output, (dtype, shape) in zip(self._outputs, self._layouts(arguments, given), strict=True):
                if output["name"] in self._names:
                    outputs.append(values[self._names.index(output["name"])])
                else:
                    outputs.append(torch.empty(shape, dtype=dtype, device="npu"))
                    arguments.add("tensor", outputs[-1])
            size, executor = ctypes.c_uint64(), ctypes.c_void_p()
            arguments.words += [ctypes.addressof(size), ctypes.addressof(executor)]
            self._check(self._library.ascend_emu_plan(self._name, *arguments.packed()))
            workspace = torch.empty(size.value, dtype=torch.uint8, device="npu")
            ctypes.CDLL(None).ascend_emu_drain_task_queue()  # as a binding of the user's would wait its turn
            self._check(self._library.ascend_emu_execute(ctypes.c_void_p(workspace.data_ptr()), size, executor, None))
        return outputs[0] if len(outputs) == 1 else tuple(outputs)

    def _layouts(self, arguments: _Arguments, given: Sequence[Any]) -> list[_Layout]:
        """Returns the type and shape of each output: from InferShape, unless the reference has other shapes."""
        inferred = self._infer(arguments)
        key = repr([value.shape if isinstance(value, torch.Tensor) else value for value in given])
        if inferred and (output_models is None or key in self._confirmed):
            return inferred
        if output_models is None:
            raise NotImplementedError(f"{self._name.decode()} has no InferShape; give --reference for its outputs")
        try:
            models = _tensors_in(output_models(*map(_on_cpu, given)))
        except Exception as error:
            if not inferred:
                raise TypeError(f"the reference raises {type(error).__name__}: {error}") from None
            models = []
        if not inferred:
            if len(models) != len(self._outputs):
                raise TypeError(
                    f"the OpDef has no InferShape, so the reference must return all {len(self._outputs)} outputs"
                )
            return [(model.dtype, list(model.shape)) for model in models]
        layouts = self._with_shapes_of(models, inferred)
        if layouts == inferred:
            self._confirmed.add(key)
        return layouts

    def _infer(self, arguments: _Arguments) -> list[_Layout]:
        """Returns what InferShape and InferDataType say, or nothing if only the caller can know."""
        answer = ctypes.c_char_p()
        self._check(self._library.ascend_emu_infer(self._name, *arguments.packed(), ctypes.byref(answer)))
        rows = json.loads(answer.value or "[]") or []
        return [(_TYPES[number], shape) for number, *shape in rows]

    def _with_shapes_of(self, models: list[torch.Tensor], inferred: list[_Layout]) -> list[_Layout]:
        """Returns the inferred layouts with the reference's shapes, and reports each that differs.

        Only graph mode calls InferShape. Through aclnn the caller allocates, so a wrong one often goes unnoticed.
        """
        layouts = []
        for output, (dtype, shape), model in zip(self._outputs, inferred, models, strict=False):
            expected = list(model.shape)
            if shape != expected and on_other_shape is not None:
                on_other_shape(output["name"], shape, expected)
            if math.prod(shape) != model.numel():
                missized.append(f"InferShape gives {output['name']} the shape {shape}, and not {expected}")
            layouts.append((dtype, expected))
        return layouts + inferred[len(layouts) :]

    def _check(self, status: int) -> None:
        if status:
            reason = self._library.ascend_emu_recent_error().decode(errors="replace")
            raise RuntimeError(f"call aclnn{self._name.decode()} failed with {status}: {reason}")
