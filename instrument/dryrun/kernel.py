"""The kernel's library: buffers, queues, events, copies and vector calls, as steps and signals."""

from typing import Any, Literal

from ...core.messages import Template
from ...core.pipes import QUEUE_EVENTS, Event, Pipe
from ..ascendc import api
from ..ascendc.calls import BLOCK_BYTES, MOST_REPEATS
from ..cpp.syntax import Node
from .arithmetic import as_operand
from .definitions import Definitions
from .frame import CallSite, Frame
from .interpreter import Interpreter
from .record import FULL_BARRIER, CoreRun, Signal
from .recorder import StepRecorder
from .values import (
    SIZES,
    UNEXPECTED_ARGUMENTS,
    UNKNOWN,
    Cell,
    Local,
    Name,
    Pointer,
    Struct,
    Stuck,
    Type,
    UbBuffer,
    is_integer,
)

_PADDING = {"isPad": "bool", "leftPadding": "uint8_t", "rightPadding": "uint8_t", "paddingValue": "auto"}
# The fields of the copies' structures, with their types.
_STRUCTURES = {
    "DataCopyParams": dict.fromkeys(("blockCount", "blockLen", "srcStride", "dstStride"), "uint16_t"),
    "DataCopyExtParams": {
        "blockCount": "uint16_t",
        **dict.fromkeys(("blockLen", "srcStride", "dstStride", "rsv"), "uint32_t"),
    },
    "DataCopyPadExtParams": _PADDING,
    "DataCopyPadParams": _PADDING,
}
_VECTOR_POSITIONS = ("VECIN", "VECOUT", "VECCALC", "GM", "LCM")
_EVENT_IDS = 8
# FetchEventID gives an id that is not allocated, so its ids are kept this far from the allocated ones.
_FETCHED_ID_OFFSET = 64
_CONSTANTS = {
    "ONE_BLK_SIZE": BLOCK_BYTES,
    "ONE_REPEAT_BYTE_SIZE": 256,
    "MAX_REPEAT_TIMES": MOST_REPEATS,
    "DEFAULT_REPEAT_STRIDE": 8,
    **{f"EVENT_ID{number}": number for number in range(_EVENT_IDS)},
}
_ROUNDING_UP = ("DivCeil", "Ceil", "CeilDivision", "AlignUp")
_FLAG_ACTIONS: dict[str, Literal["set", "wait"]] = {
    "SetFlag": "set",
    "WaitFlag": "wait",
    "set_flag": "set",
    "wait_flag": "wait",
}
_NO_EFFECT = (
    *("printf", "PRINTF", "ASSERT", "ASCENDC_ASSERT", "KERNEL_TASK_TYPE_DEFAULT", "REGISTER_TILING_DEFAULT"),
    *("SetMaskCount", "SetMaskNorm", "SetVectorMask", "ResetMask", "ReleaseEventID", "SetL2CacheHint", "SetSize"),
    *("DataCacheCleanAndInvalid", "SetSysWorkspace", "SetDeqScale", "InitSocState", "SetPadValue"),
)


class KernelInterpreter(Interpreter):
    """Runs kernel code, for one core at a time."""

    def __init__(self, definitions: Definitions) -> None:
        super().__init__(definitions)
        self.begin_core(CoreRun(0), 1)

    def begin_core(self, core: CoreRun, blocks: int) -> None:
        self._core, self._blocks = core, blocks
        self._recorder = StepRecorder(self.run, core)
        self._allocated_bytes, self._allocated_ids = 0, 0

    def is_class(self, name: str) -> bool:
        return name in _STRUCTURES or super().is_class(name)

    def library_constant(self, name: str) -> Any:
        return _CONSTANTS.get(name, Name(name))

    def library_object(self, kind: Type, node: Node, arguments: list[Any]) -> Any:
        if kind.name in _STRUCTURES:
            return self._new_structure(kind.name, node, arguments)
        if kind.name in ("TQue", "TQueBind", "TBuf"):
            return _new_buffer(kind, node)
        return Name("TPipe") if kind.name == "TPipe" else UNKNOWN

    def _new_structure(self, name: str, node: Node, arguments: list[Any]) -> Struct:
        if not arguments and "blockCount" in _STRUCTURES[name]:
            arguments = [1]
        frame, cells = Frame(self, None, {}), {}
        for position, (field, spelled) in enumerate(_STRUCTURES[name].items()):
            value = arguments[position] if position < len(arguments) else 0
            cells[field] = Cell(frame.convert(value, Type(spelled), node), Type(spelled))
        return Struct(name, cells)

    def library_call(self, site: CallSite, frame: Frame, receiver: Any) -> Any:
        name = site.name
        if name in _NO_EFFECT:
            return UNKNOWN
        is_macro, result = self.expand(site, frame)
        if is_macro:
            return result
        values = site.values(frame)
        first = values[0] if values else UNKNOWN
        if isinstance(receiver, UbBuffer):
            return self._buffer_method(receiver, site, frame, values)
        if name == "SetGlobalBuffer" and site.receiver_place and (cell := site.receiver_place(frame)):
            element = _name_of(cell.type.arguments[0]) if cell.type.arguments else ""
            cell.value = first._replace(element=element, bound_at=site.node) if isinstance(first, Pointer) else UNKNOWN
            return UNKNOWN
        if site.receiver and name in (*api.SCALAR, "ReinterpretCast", "GetSize"):
            return self._tensor_method(receiver, site, frame, values)
        if name == "InitBuffer" and isinstance(first, UbBuffer):
            return self._allocate(first, site.node, slots=values[1] if len(values) > 2 else 1, size=values[-1])
        if name in api.COPIES and len(values) > 2:
            return self._copy(site, values)
        if isinstance(first, Local) and name != "DumpTensor":
            return self._recorder.vector(site, values)
        if not self._synchronise(site, frame, values):
            return self._system_call(site, frame, values)
        return UNKNOWN

    def _copy(self, site: CallSite, values: list[Any]) -> None:
        to, source, size = values[:3]
        padding = values[3] if len(values) > 3 else None
        if isinstance(size, list):
            structure = "DataCopyExtParams" if site.name == "DataCopyPad" else "DataCopyParams"
            size = self.create(Type(structure), site.node, size)
        if isinstance(padding, list):
            padding = self.create(Type("DataCopyPadParams"), site.node, padding)
        self._recorder.copy(site, to, source, size, padding)

    def _synchronise(self, site: CallSite, frame: Frame, values: list[Any]) -> bool:
        """Records a flag or a barrier, and tells whether the call is one."""
        name = site.name
        if name in ("SetFlag", "WaitFlag") and site.templates and values and is_integer(values[0]):
            self._flag(name, _name_of(frame.template_argument(site.templates[0])), values[0])
        elif name in ("set_flag", "wait_flag") and len(values) == 3 and is_integer(values[2]):
            self._flag(name, "_".join(str(pipe).removeprefix("PIPE_") for pipe in values[:2]), values[2])
        elif name in ("PipeBarrier", "pipe_barrier"):
            pipes = [self.spelling(node).name for node in site.templates] or values
            if "PIPE_ALL" in pipes:
                self._core.steps.append(FULL_BARRIER)
        elif name in ("SyncAll", "DumpTensor", "Destroy"):
            self._core.steps.append(FULL_BARRIER)
        else:
            return False
        return True

    def _flag(self, call: str, event_name: str, identifier: int) -> None:
        if event := Event.named(event_name):
            self._core.steps.append(Signal(_FLAG_ACTIONS[call], event.source, event.target, identifier))

    def _system_call(self, site: CallSite, frame: Frame, values: list[Any]) -> Any:
        name = site.name
        if name == "AllocEventID":
            self._allocated_ids += 1
            return _EVENT_IDS + self._allocated_ids
        if name == "FetchEventID":
            return _EVENT_IDS + self._allocated_ids + _FETCHED_ID_OFFSET
        if name.startswith("SetAtomic"):
            self._recorder.is_atomic = name != "SetAtomicNone"
            return UNKNOWN
        if name == "Reset" and site.receiver and site.receiver(frame) == "TPipe":
            self._allocated_bytes = 0
            return UNKNOWN
        if name in _ROUNDING_UP and len(values) == 2:
            return _rounded_up(name, *values)
        # Any other call is passed over only if it can have no effect but its result.
        gets_memory = any(isinstance(value, Pointer | Local | Cell) for value in values)
        if site.is_statement or gets_memory or site.callee(frame):
            raise Stuck(site.node, Template("{place} calls {name}, which is not followed"), name=name)
        if name in ("GetBlockIdx", "get_block_idx"):
            return self._core.index
        if name in ("GetBlockNum", "get_block_num"):
            return self._blocks
        return Name("TPipe") if name == "GetTPipePtr" else UNKNOWN

    def _allocate(self, buffer: UbBuffer, node: Node, slots: Any, size: Any) -> int:
        if not is_integer(slots) or not is_integer(size) or slots < 1 or size < 0:
            raise Stuck(node, Template("{place} has a size that the source does not fix"))
        buffer.made_at, buffer.slots, buffer.bytes = node, slots, _rounded_up("AlignUp", size, BLOCK_BYTES)
        buffer.in_use, buffer.queued, buffer.next_slot = [], [], 0
        self._allocated_bytes += slots * buffer.bytes
        self._core.buffers.append(buffer)
        self._core.ub_bytes = max(self._core.ub_bytes, self._allocated_bytes)
        return 1

    def _buffer_method(self, buffer: UbBuffer, site: CallSite, frame: Frame, values: list[Any]) -> Any:
        name, steps = site.name, self._core.steps
        element = frame.resolve(site.templates[-1]).name if site.templates else ""
        if name in ("Get", "GetWithOffset"):
            return Local(buffer, 0, values[1] if len(values) > 1 else 0, element)
        if buffer.event is None or not buffer.slots:
            raise Stuck(site.node, Template("{place} uses a queue that is not set up"))
        if name == "AllocTensor" and not values:
            in_turn = ((buffer.next_slot + turn) % buffer.slots for turn in range(buffer.slots))
            if (slot := next((slot for slot in in_turn if slot not in buffer.in_use), None)) is not None:
                buffer.in_use.append(slot)
                buffer.next_slot = slot + 1
                steps.append(Signal("wait", *buffer.event.reverse, (buffer, slot, "free")))
                return Local(buffer, slot, 0, element)
        elif name == "DeQue" and buffer.queued and not values:
            slot, event = buffer.queued.pop(0)
            steps.append(Signal("wait", *event, (buffer, slot)))
            return Local(buffer, slot, 0, element)
        elif values and isinstance(tensor := values[0], Local) and tensor.buffer is buffer:
            if name == "FreeTensor":
                buffer.in_use = [slot for slot in buffer.in_use if slot != tensor.slot]
                steps.append(Signal("set", *buffer.event.reverse, (buffer, tensor.slot, "free")))
                return None
            positions = [self.spelling(node).name for node in site.templates[:2]]
            event = _event_between(*positions) if len(positions) == 2 else buffer.event
            buffer.queued.append((tensor.slot, event))
            steps.append(Signal("set", *event, (buffer, tensor.slot)))
            return None
        raise Stuck(site.node, Template("{place} has a {name} that cannot succeed"), name=name)

    def _tensor_method(self, tensor: Any, site: CallSite, frame: Frame, values: list[Any]) -> Any:
        if not isinstance(tensor, Local | Pointer):
            if site.name == "SetValue":
                raise Stuck(site.node, Template("{place} writes a tensor that is not followed"))
            return UNKNOWN
        if site.name == "ReinterpretCast" and site.templates:
            return tensor._replace(element=frame.resolve(site.templates[0]).name)
        if site.name == "GetSize" or tensor.element not in SIZES:
            return UNKNOWN
        if site.name not in api.SCALAR or not values:
            raise Stuck(site.node, UNEXPECTED_ARGUMENTS, name=site.name)
        stored = as_operand(frame.convert(values[1], Type(tensor.element), site.node)) if len(values) > 1 else None
        return self._recorder.scalar(site, tensor, values[0], stored)


def _name_of(template_argument: Any) -> str:
    """Returns the name of a type or an enumerator among a template's arguments."""
    return template_argument.name if isinstance(template_argument, Type) else ""


def _rounded_up(function: str, value: Any, unit: Any) -> Any:
    if not is_integer(value) or not is_integer(unit) or unit == 0:
        return UNKNOWN
    units = -(-value // unit)
    return units * unit if function == "AlignUp" else units


def _new_buffer(kind: Type, node: Node) -> UbBuffer:
    positions = [_name_of(argument) for argument in kind.arguments]
    if positions and positions[0] not in _VECTOR_POSITIONS:
        raise Stuck(node, Template("{place} uses cube memory"))
    if kind.name == "TBuf":
        return UbBuffer(node.name, None)
    if not positions:
        raise Stuck(node, Template("{place} declares a queue with no position"))
    if kind.name == "TQueBind":
        return UbBuffer(node.name, _event_between(positions[0], positions[:2][-1]))
    if "VECIN" in positions:
        return UbBuffer(node.name, QUEUE_EVENTS["VECIN"])
    return UbBuffer(node.name, _event_between(positions[0], "GM"))


def _event_between(source: str, target: str) -> Event:
    """Returns the event with which a queue hands on from one position to another."""
    if (source, target) == ("GM", "VECIN"):
        return QUEUE_EVENTS["VECIN"]
    if (source, target) == ("VECOUT", "GM"):
        return QUEUE_EVENTS["VECOUT"]
    return Event(Pipe.MTE2, Pipe.MTE3)
