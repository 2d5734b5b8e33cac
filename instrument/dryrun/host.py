"""The host's library: tensors as shapes, the platform, and launches."""

import math
from collections.abc import Callable
from typing import Any

from ...core.chips import Chip
from ...core.messages import Template
from ..cpp.launches import KernelLaunch, as_launch
from ..cpp.syntax import Node
from .definitions import Definitions
from .expressions import compile_expression
from .frame import CallSite, Frame
from .interpreter import Interpreter
from .record import LaunchRun
from .values import SIZES, UNKNOWN, Cell, InputsRefused, Name, Pointer, Struct, Stuck, Tensor, is_integer

_ELEMENTS = {
    "Half": "half",
    "Float16": "half",
    "BFloat16": "bfloat16_t",
    "Float": "float",
    "Float32": "float",
    "Int": "int32_t",
    "Int32": "int32_t",
    "Long": "int64_t",
    "Int64": "int64_t",
    "Short": "int16_t",
    "Byte": "uint8_t",
    "UInt8": "uint8_t",
    "Char": "int8_t",
    "Int8": "int8_t",
    "Bool": "bool",
    "Double": "double",
}
_CHECKS = ("TORCH_CHECK", "TORCH_INTERNAL_ASSERT", "AT_ASSERT", "assert")
_MAKERS = ("empty", "zeros", "ones", "full")
_SAME_TENSOR = ("contiguous", "clone", "pin_memory", "detach", "cpu", "value", "storage", "record_stream")
# The next three are as the emulator's platform has them.
_RESERVED_UB_BYTES = 256
_SYSTEM_WORKSPACE_BYTES = 16 << 20
_MOST_BLOCKS = 65535


class HostInterpreter(Interpreter):
    """Runs host code, and hands each launch to `start_kernel`."""

    def __init__(
        self, definitions: Definitions, chip: Chip, cores: int, start_kernel: Callable[[LaunchRun], None]
    ) -> None:
        super().__init__(definitions)
        self._chip, self._start_kernel = chip, start_kernel
        self._vector_cores, self._cube_cores = cores, cores // chip.architecture.vector_cores_per_cube
        self._launches: dict[Node, KernelLaunch | None] = {}

    def library_constant(self, name: str) -> Any:
        return Name(_ELEMENTS.get(name.removeprefix("k"), name))

    def lost_store(self, node: Node) -> Any:
        return UNKNOWN

    def call(self, site: CallSite, frame: Frame) -> Any:
        if site.node not in self._launches:
            self._launches[site.node] = as_launch(site.call)
        if launch := self._launches[site.node]:
            return self._launch(launch, site, frame)
        if site.name in _CHECKS and site.arguments:
            if site.arguments[0](frame) == 0:
                raise InputsRefused
            return UNKNOWN
        if site.name == "CopyTensorHostToDevice" and site.arguments:
            return site.arguments[0](frame)
        return super().call(site, frame)

    def _launch(self, launch: KernelLaunch, site: CallSite, frame: Frame) -> Any:
        blocks, *values = (compile_expression(node, site.scope)(frame) for node in (launch.blocks, *launch.arguments))
        if not is_integer(blocks):
            raise Stuck(launch.blocks, Template("{place} has a number of blocks that the source does not fix"))
        if not 0 < blocks <= _MOST_BLOCKS:
            raise InputsRefused
        arguments = [Pointer(value.storage, 0, "uint8_t") if isinstance(value, Tensor) else value for value in values]
        self.run.launches.append(LaunchRun(site.node, launch.kernel, blocks, arguments))
        self._start_kernel(self.run.launches[-1])
        return 0

    def library_call(self, site: CallSite, frame: Frame, receiver: Any) -> Any:
        name = site.name
        if not site.is_statement:
            is_macro, result = self.expand(site, frame)
            if is_macro:
                return result
        values = site.values(frame)
        if isinstance(receiver, Tensor):
            return _tensor_method(receiver, site, frame, values)
        if isinstance(receiver, list):
            return _list_method(receiver, name, values)
        if _is_element(receiver) and name != "dtype":
            return SIZES[receiver] if name == "itemsize" else receiver  # options stand for their type
        if name == "dtype" and values:
            return values[0]
        if name.removesuffix("_like") in _MAKERS or name == "from_blob":
            return _new_tensor(name, values)
        if name in ("memcpy", "aclrtMemcpy", "aclrtMemcpyAsync") and values and isinstance(values[0], Pointer):
            values[0].tensor.payload = next((value.copy() for value in values if isinstance(value, Struct)), UNKNOWN)
        return self._free_function(site, frame, values)

    def _free_function(self, site: CallSite, frame: Frame, values: list[Any]) -> Any:
        name = site.name
        if name == "GetCoreMemSize" and len(values) == 2 and (cell := site.places[1](frame)):
            cell.value = self._chip.ub_bytes - _RESERVED_UB_BYTES if values[0] == "UB" else UNKNOWN
            return UNKNOWN
        if name == "aclGetDeviceCapability" and len(values) == 3 and isinstance(values[2], Cell):
            values[2].value = self._vector_cores if "VECTOR" in str(values[1]) else self._cube_cores
            return UNKNOWN
        if name in ("make_tuple", "tuple", "vector", "IntArrayRef"):
            return values[0] if len(values) == 1 else values
        if name == "elementSize" and values:
            return SIZES[values[0]] if _is_element(values[0]) else UNKNOWN
        # Whatever an unknown function could write to is no longer known.
        for value in values:
            if isinstance(value, Cell):
                value.value = UNKNOWN
        if name in ("GetCoreNumAiv", "GetCoreNum"):
            return self._vector_cores
        if name == "GetCoreNumAic":
            return self._cube_cores
        return _SYSTEM_WORKSPACE_BYTES if name == "GetLibApiWorkSpaceSize" else UNKNOWN


def _is_element(value: Any) -> bool:
    return isinstance(value, Name) and value in SIZES


def _new_tensor(maker: str, values: list[Any]) -> Tensor:
    first = values[0] if values else UNKNOWN
    shape, element = (first.shape, first.element) if isinstance(first, Tensor) else (_as_shape(first), "")
    made = Tensor("", shape, next(filter(_is_element, values), element), is_blank=maker.startswith("empty"))
    if maker == "from_blob":
        made.payload = first.copy() if isinstance(first, Struct) else UNKNOWN
    return made


def _as_shape(value: Any) -> tuple[int, ...] | None:
    items = value if isinstance(value, list) else [value]
    sizes = [item.value if isinstance(item, Cell) else item for item in items]
    return tuple(sizes) if all(is_integer(size) and size >= 0 for size in sizes) else None


def _tensor_method(tensor: Tensor, site: CallSite, frame: Frame, values: list[Any]) -> Any:
    name = site.name
    if name in _SAME_TENSOR:
        return tensor
    if name in ("data_ptr", "mutable_data_ptr", "const_data_ptr", "data"):
        return Pointer(tensor.storage, 0, frame.resolve(site.templates[0]).name if site.templates else "uint8_t")
    if name in ("scalar_type", "dtype", "options"):
        return Name(tensor.element) if tensor.element else UNKNOWN
    if name in ("element_size", "itemsize"):
        return SIZES.get(tensor.element, UNKNOWN)
    if name in ("is_contiguous", "defined", "has_value"):
        return 1
    if name == "to":
        element = next(filter(_is_element, values), tensor.element)
        return tensor if element == tensor.element else Tensor(tensor.name, tensor.shape, element)
    if name.endswith("_"):  # it works in place, as `zero_` does
        tensor.is_blank = False
        return tensor
    return UNKNOWN if tensor.shape is None else _shape_method(tensor, tensor.shape, name, values)


def _shape_method(tensor: Tensor, shape: tuple[int, ...], name: str, values: list[Any]) -> Any:
    if name in ("size", "stride") and values and is_integer(axis := values[0]):
        if not -len(shape) <= axis < len(shape):
            raise InputsRefused
        return shape[axis] if name == "size" else math.prod(shape[axis % len(shape) + 1 :])
    if name in ("view", "reshape", "flatten"):
        sizes = values[0] if values and isinstance(values[0], list) else values
        sizes = sizes or [-1]
        if not all(is_integer(size) and size != 0 for size in sizes) or (name == "flatten" and values):
            return Tensor(tensor.name, None, tensor.element)
        rest = math.prod(shape) // abs(math.prod(sizes))
        viewed = tuple(rest if size < 0 else size for size in sizes)
        return Tensor(tensor.name, viewed, tensor.element, tensor.is_blank, base=tensor.storage)
    if name == "nbytes":
        return tensor.bytes or UNKNOWN
    answers = {"numel": math.prod(shape), "dim": len(shape), "ndimension": len(shape), "sizes": list(shape)}
    return answers.get(name, UNKNOWN)


def _list_method(items: list[Any], name: str, values: list[Any]) -> Any:
    if name == "size":
        return len(items)
    if name == "vec":
        return list(items)
    if name == "back":
        return items[-1] if items else UNKNOWN
    if name == "push_back":
        items.extend(values)
    elif name == "pop_back":
        del items[-1:]
    else:
        items[:] = [UNKNOWN] * len(items)
    return UNKNOWN
