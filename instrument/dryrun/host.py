"""The host's library: tensors as shapes, the platform, and launches."""

import math
from collections.abc import Callable
from typing import Any

from ...core.chips import Chip
from ..cpp.program import KernelLaunch, launches_in
from ..cpp.syntax import Node
from .definitions import Definitions
from .expressions import CallSite, compile_expression
from .machine import Frame, Machine
from .record import LaunchRun
from .values import SIZES, UNKNOWN, Cell, Name, Pointer, Refused, Struct, Stuck, Tensor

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


def element_named(name: str) -> str | None:
    return _ELEMENTS.get(name.removeprefix("k"))


class Host(Machine):
    def __init__(self, definitions: Definitions, chip: Chip, cores: int, launch: Callable[[LaunchRun], None]) -> None:
        super().__init__(definitions)
        self._chip, self._cores, self._launch = chip, cores, launch
        self._launches: dict[Node, KernelLaunch | None] = {}

    def library_constant(self, name: str) -> Any:
        return Name(element_named(name) or name)

    def lost_store(self, node: Node) -> Any:
        return UNKNOWN

    def call(self, site: CallSite, frame: Frame) -> Any:
        if site.node not in self._launches:
            self._launches[site.node] = next((x for x in launches_in(site.node) if x.call.node is site.node), None)
        if launch := self._launches[site.node]:
            return self._start(launch, site, frame)
        if site.name in _CHECKS and site.arguments:
            if site.arguments[0](frame) == 0:
                raise Refused
            return UNKNOWN
        return site.arguments[0](frame) if site.name == "CopyTensorHostToDevice" else super().call(site, frame)

    def _start(self, launch: KernelLaunch, site: CallSite, frame: Frame) -> Any:
        blocks, *values = (compile_expression(node, site.scope)(frame) for node in (launch.blocks, *launch.arguments))
        if type(blocks) is not int:
            raise Stuck(launch.blocks, "has a number of blocks that the source does not fix")
        if not 0 < blocks < 1 << 16:
            raise Refused
        arguments = [Pointer(value.storage, 0, "uint8_t") if isinstance(value, Tensor) else value for value in values]
        self.run.launches.append(LaunchRun(site.node, launch.kernel, blocks, arguments))
        self._launch(self.run.launches[-1])
        return 0

    def library_call(self, site: CallSite, frame: Frame, receiver: Any) -> Any:
        name = site.name
        expanded, result = self.expand(site, frame) if not site.is_statement else (False, None)
        if expanded:
            return result
        values = site.values(frame)
        if isinstance(receiver, Tensor):
            return self._method(receiver, site, frame, values)
        if isinstance(receiver, list):
            return self._list_method(receiver, name, values)
        if isinstance(receiver, Name) and receiver in SIZES and name != "dtype":
            return SIZES[receiver] if name == "itemsize" else receiver  # options stand for their type
        if name == "dtype" and values:
            return values[0]
        if name.removesuffix("_like") in _MAKERS or name == "from_blob":
            return self._made(name, values)
        if name in ("memcpy", "aclrtMemcpy", "aclrtMemcpyAsync") and isinstance(values[0], Pointer):
            values[0].tensor.payload = next((value.copy() for value in values if isinstance(value, Struct)), UNKNOWN)
        return self._platform(site, frame, values)

    def _platform(self, site: CallSite, frame: Frame, values: list[Any]) -> Any:
        name = site.name
        if name == "GetCoreMemSize" and len(values) == 2 and (cell := site.places[1](frame)):
            cell.value = self._chip.ub_bytes - 256 if values[0] == "UB" else UNKNOWN
        elif name == "aclGetDeviceCapability" and len(values) == 3 and isinstance(values[2], Cell):
            values[2].value = self._cores if "VECTOR" in str(values[1]) else self._cores // 2
        elif name in ("make_tuple", "tuple", "vector", "IntArrayRef"):
            return values[0] if len(values) == 1 else values
        elif name == "elementSize" and values:
            return SIZES.get(values[0], UNKNOWN) if isinstance(values[0], Name) else UNKNOWN
        else:
            # Whatever an unknown function could write to is no longer known.
            for cell in (value for value in values if isinstance(value, Cell)):
                cell.value = UNKNOWN
        counts = {"GetCoreNumAiv": self._cores, "GetCoreNum": self._cores, "GetCoreNumAic": self._cores // 2}
        return counts.get(name, 16 << 20 if name == "GetLibApiWorkSpaceSize" else UNKNOWN)

    @staticmethod
    def _made(name: str, values: list[Any]) -> Tensor:
        model = values[0] if values and isinstance(values[0], Tensor) else None
        element = next((value for value in values if isinstance(value, Name) and value in SIZES), None)
        shape = model.shape if model else _shape(values[0]) if values else None
        made = Tensor("", shape, element or (model.element if model else ""), name.startswith("empty"))
        if name == "from_blob":
            made.payload = values[0].copy() if isinstance(values[0], Struct) else UNKNOWN
        return made

    def _method(self, tensor: Tensor, site: CallSite, frame: Frame, values: list[Any]) -> Any:
        name, shape = site.name, tensor.shape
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
            element = next((value for value in values if isinstance(value, Name) and value in SIZES), tensor.element)
            return tensor if element == tensor.element else Tensor(tensor.name, shape, element)
        if name.endswith("_"):
            tensor.is_blank = False
            return tensor
        return _geometry(tensor, name, values)

    @staticmethod
    def _list_method(items: list[Any], name: str, values: list[Any]) -> Any:
        if name == "push_back":
            items.extend(values)
        elif name == "pop_back" and items:
            items.pop()
        answers = {"size": len(items), "vec": list(items), "back": items[-1] if items else UNKNOWN}
        if name not in (*answers, "push_back", "pop_back"):
            items[:] = [UNKNOWN] * len(items)
        return answers.get(name, UNKNOWN)


def _shape(value: Any) -> tuple[int, ...] | None:
    sizes = [getattr(item, "value", item) for item in value] if isinstance(value, list) else [value]
    return tuple(sizes) if all(type(size) is int and size >= 0 for size in sizes) else None


def _geometry(tensor: Tensor, name: str, values: list[Any]) -> Any:
    shape = tensor.shape
    if shape is None:
        return UNKNOWN
    if name in ("size", "stride") and values and type(values[0]) is int:
        if not -len(shape) <= values[0] < len(shape):
            raise Refused
        return shape[values[0]] if name == "size" else math.prod(shape[values[0] % len(shape) + 1 :])
    if name in ("view", "reshape", "flatten"):
        sizes = (values[0] if values and isinstance(values[0], list) else values) or [-1]
        if not all(type(size) is int and size for size in sizes) or (name == "flatten" and values):
            return Tensor(tensor.name, None, tensor.element)
        rest = math.prod(shape) // abs(math.prod(sizes))
        viewed = tuple(rest if size < 0 else size for size in sizes)
        return Tensor(tensor.name, viewed, tensor.element, tensor.is_blank, base=tensor.storage)
    known = {"numel": math.prod(shape), "dim": len(shape), "ndimension": len(shape), "sizes": list(shape)}
    return known.get(name, tensor.bytes or UNKNOWN if name == "nbytes" else UNKNOWN)
