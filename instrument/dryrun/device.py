"""The kernel's library: buffers, queues, events, copies and vector calls, as steps and signals."""

from typing import Any

from ..ascendc import api
from ..cpp.syntax import Node
from .contents import Contents
from .definitions import Definitions
from .expressions import CallSite, as_term
from .instructions import Instructions
from .machine import Frame, Machine
from .record import CoreRun, Signal
from .values import SIZES, UNKNOWN, Buffer, Cell, Local, Name, Pointer, Struct, Stuck, Type

_PADDING = {"isPad": "bool", "leftPadding": "uint8_t", "rightPadding": "uint8_t", "paddingValue": "auto"}
_FIELDS = {
    "DataCopyParams": dict.fromkeys(("blockCount", "blockLen", "srcStride", "dstStride"), "uint16_t"),
    "DataCopyExtParams": {"blockCount": "uint16_t"}
    | dict.fromkeys(("blockLen", "srcStride", "dstStride", "rsv"), "uint32_t"),
    "DataCopyPadExtParams": _PADDING,
    "DataCopyPadParams": _PADDING,
}
_HANDOVERS = {("GM", "VECIN"): ("MTE2", "V"), ("VECOUT", "GM"): ("V", "MTE3")}
_CONSTANTS = {"ONE_BLK_SIZE": 32, "ONE_REPEAT_BYTE_SIZE": 256, "MAX_REPEAT_TIMES": 255, "DEFAULT_REPEAT_STRIDE": 8}
_CONSTANTS |= {f"EVENT_ID{number}": number for number in range(8)}
_ARITHMETIC = {
    **dict.fromkeys(("DivCeil", "Ceil", "CeilDivision"), lambda a, b: -(-a // b)),
    "AlignUp": lambda a, b: -(-a // b) * b,
}
_NO_EFFECT = (
    *("printf", "PRINTF", "ASSERT", "ASCENDC_ASSERT", "KERNEL_TASK_TYPE_DEFAULT", "REGISTER_TILING_DEFAULT"),
    *("SetMaskCount", "SetMaskNorm", "SetVectorMask", "ResetMask", "ReleaseEventID", "SetL2CacheHint", "SetSize"),
    *("DataCacheCleanAndInvalid", "SetSysWorkspace", "SetDeqScale", "InitSocState", "SetPadValue"),
)


class Device(Machine):
    def __init__(self, definitions: Definitions) -> None:
        super().__init__(definitions)
        self.begin_core(CoreRun(0), 1)

    def begin_core(self, core: CoreRun, blocks: int) -> None:
        self.core, self._blocks = core, blocks
        self._instructions = Instructions(self.run, core, Contents())
        self._top, self._event_ids = 0, 0

    def is_class(self, name: str) -> bool:
        return name in _FIELDS or super().is_class(name)

    def library_constant(self, name: str) -> Any:
        return _CONSTANTS.get(name, Name(name))

    def library_object(self, kind: Type, node: Node, arguments: list[Any]) -> Any:
        if kind.name in _FIELDS:
            frame, given = Frame(self, None, {}), [*(arguments or [int("Pad" not in kind.name)]), 0, 0, 0, 0]
            types = {name: Type(held) for name, held in _FIELDS[kind.name].items()}
            pairs = zip(types.items(), given, strict=False)
            return Struct(kind.name, {name: Cell(frame.convert(v, held, node), held) for (name, held), v in pairs})
        if kind.name in ("TQue", "TQueBind", "TBuf"):
            places = [getattr(argument, "name", "") for argument in kind.arguments]
            if places[:1] not in ([], ["VECIN"], ["VECOUT"], ["VECCALC"], ["GM"], ["LCM"]):
                raise Stuck(node, "uses cube memory")
            ends = (
                places[:2] if kind.name == "TQueBind" else ["GM", "VECIN"] if "VECIN" in places else [*places[:1], "GM"]
            )
            return Buffer(node.name, None if kind.name == "TBuf" else _handover(ends))
        return Name("TPipe") if kind.name == "TPipe" else UNKNOWN

    def library_call(self, site: CallSite, frame: Frame, receiver: Any) -> Any:
        name = site.name
        if name in _NO_EFFECT:
            return UNKNOWN
        expanded, result = self.expand(site, frame)
        if expanded:
            return result
        values = site.values(frame)
        if isinstance(receiver, Buffer):
            return self._buffer_call(receiver, site, frame, values)
        if name == "SetGlobalBuffer" and site.receiver_place and (cell := site.receiver_place(frame)):
            element = getattr(next(iter(cell.type.arguments), None), "name", "")
            cell.value = (
                values[0]._replace(element=element, bound_at=site.node) if isinstance(values[0], Pointer) else UNKNOWN
            )
            return UNKNOWN
        if site.receiver and name in (*api.SCALAR, "ReinterpretCast", "GetSize"):
            return self._tensor_call(receiver, site, frame, values)
        if name == "InitBuffer" and isinstance(values[0], Buffer):
            return self._allocate(values[0], site.node, values[1] if len(values) > 2 else 1, values[-1])
        if name in api.COPIES and len(values) > 2:
            kinds = {2: "DataCopyExtParams" if name == "DataCopyPad" else "DataCopyParams", 3: "DataCopyPadParams"}
            given = [
                self.create(Type(kinds[i]), site.node, v) if isinstance(v, list) else v
                for i, v in enumerate(values[:4])
            ]
            return self._instructions.copy(site, given)
        if values and isinstance(values[0], Local) and name != "DumpTensor":
            return self._instructions.vector(site, values)
        return self._system_call(site, frame, values)

    def _system_call(self, site: CallSite, frame: Frame, values: list[Any]) -> Any:
        name, steps = site.name, self.core.steps
        named = [self.outline(node)[0] for node in site.templates] or [str(value) for value in values]
        if name in ("SetFlag", "WaitFlag") and site.templates and values and type(values[0]) is int:
            source, _, target = getattr(frame.argument(site.templates[0]), "name", "").partition("_")
            steps.append(Signal(name[:-4].lower(), source, target, values[0]))
        elif name in ("set_flag", "wait_flag") and len(values) == 3 and type(values[2]) is int:
            steps.append(Signal(name[:-5], named[0].removeprefix("PIPE_"), named[1].removeprefix("PIPE_"), values[2]))
        elif name in ("PipeBarrier", "pipe_barrier", "SyncAll", "DumpTensor", "Destroy"):
            steps += [Signal("join", "ALL", "S")] * ("barrier" not in name.lower() or "PIPE_ALL" in named)
        elif name in ("AllocEventID", "FetchEventID"):
            self._event_ids += name == "AllocEventID"
            return 8 + self._event_ids + 64 * (name == "FetchEventID")
        elif name.startswith("SetAtomic"):
            self._instructions.is_atomic = name != "SetAtomicNone"
        elif name == "Reset" and site.receiver and site.receiver(frame) == "TPipe":
            self._top = 0
        elif name in _ARITHMETIC and len(values) == 2:
            return _ARITHMETIC[name](*values) if all(type(v) is int for v in values) and values[1] else UNKNOWN
        elif (
            site.is_statement
            or any(isinstance(value, Pointer | Local | Cell) for value in values)
            or site.callee(frame)
        ):
            raise Stuck(site.node, f"calls {name}, which is not followed")
        own = {"GetBlockIdx": self.core.index, "get_block_idx": self.core.index, "GetTPipePtr": Name("TPipe")}
        return own.get(name, self._blocks if name in ("GetBlockNum", "get_block_num") else UNKNOWN)

    def _allocate(self, buffer: Buffer, node: Node, slots: Any, size: Any) -> int:
        if type(slots) is not int or type(size) is not int or slots < 1 or size < 0:
            raise Stuck(node, "has a size that the source does not fix")
        buffer.made_at, buffer.slots, buffer.bytes = node, slots, -(-size // 32) * 32
        buffer.in_use, buffer.queued, buffer.next_slot = [], [], 0
        self._top += slots * buffer.bytes
        self.core.buffers.append(buffer)
        self.core.ub_bytes = max(self.core.ub_bytes, self._top)
        return 1

    def _buffer_call(self, buffer: Buffer, site: CallSite, frame: Frame, values: list[Any]) -> Any:
        name, steps = site.name, self.core.steps
        element = frame.resolve(site.templates[-1]).name if site.templates else ""
        if name in ("Get", "GetWithOffset"):
            return Local(buffer, 0, values[1] if len(values) > 1 else 0, element)
        if buffer.events is None or not buffer.slots:
            raise Stuck(site.node, "uses a queue that is not set up")
        source, target = buffer.events
        if name == "AllocTensor" and not values:
            slots = [(buffer.next_slot + turn) % buffer.slots for turn in range(buffer.slots)]
            if (slot := next((slot for slot in slots if slot not in buffer.in_use), None)) is not None:
                buffer.in_use.append(slot)
                buffer.next_slot = slot + 1
                steps.append(Signal("wait", target, source, (buffer, slot, "free")))
                return Local(buffer, slot, 0, element)
        elif name == "DeQue" and buffer.queued and not values:
            slot, events = buffer.queued.pop(0)
            steps.append(Signal("wait", *events, (buffer, slot)))
            return Local(buffer, slot, 0, element)
        elif values and isinstance(tensor := values[0], Local) and tensor.buffer is buffer:
            if name == "FreeTensor":
                buffer.in_use = [slot for slot in buffer.in_use if slot != tensor.slot]
                return steps.append(Signal("set", target, source, (buffer, tensor.slot, "free")))
            ends = [self.outline(node)[0] for node in site.templates[:2]]
            buffer.queued.append((tensor.slot, events := _handover(ends) if len(ends) == 2 else buffer.events))
            return steps.append(Signal("set", *events, (buffer, tensor.slot)))
        raise Stuck(site.node, f"has a {name} that cannot succeed")

    def _tensor_call(self, tensor: Any, site: CallSite, frame: Frame, values: list[Any]) -> Any:
        if not isinstance(tensor, Local | Pointer):
            if site.name == "SetValue":
                raise Stuck(site.node, "writes a tensor that is not followed")
            return UNKNOWN
        if site.name == "ReinterpretCast":
            return tensor._replace(element=frame.resolve(site.templates[0]).name)
        if site.name == "GetSize" or tensor.element not in SIZES:
            return UNKNOWN
        stored = as_term(frame.convert(values[1], Type(tensor.element), site.node)) if len(values) > 1 else None
        return self._instructions.scalar(site, tensor, values[0], stored)


def _handover(ends: list[str]) -> tuple[str, str]:
    return _HANDOVERS.get((ends[0], ends[-1]), ("MTE2", "MTE3"))
