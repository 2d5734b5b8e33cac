"""The values of a dry run. Integers and constant floats are Python's own."""

import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ..cpp.syntax import Node

UNKNOWN: Any = type("Unknown", (), {"__repr__": lambda _: "UNKNOWN"})()

INTEGERS = {
    **{f"int{bits}_t": (-(1 << bits - 1), 1 << bits) for bits in (8, 16, 32, 64)},
    **{f"uint{bits}_t": (0, 1 << bits) for bits in (8, 16, 32, 64)},
}  # the lowest value, and how many there are
REALS = {"half": 2, "bfloat16_t": 2, "float": 4, "double": 8}
SIZES = {name: int(math.log2(count)) // 8 for name, (_, count) in INTEGERS.items()} | REALS | {"bool": 1}
SYNONYMS = {
    "int": "int32_t",
    "long": "int64_t",
    "longlong": "int64_t",
    "short": "int16_t",
    "char": "int8_t",
    "unsigned": "uint32_t",
    "unsignedint": "uint32_t",
    "unsignedlong": "uint64_t",
    "size_t": "uint64_t",
    "float16_t": "half",
    "float32_t": "float",
    "Half": "half",
    "BFloat16": "bfloat16_t",
}


class Stuck(Exception):
    """The run cannot be followed beyond this node."""

    def __init__(self, node: Node, why: str) -> None:
        super().__init__(f"{node.location.short} {why}")


class Refused(Exception):
    """The host does not accept these inputs."""


class Type(NamedTuple):
    name: str
    arguments: tuple[Any, ...] = ()
    is_pointer: bool = False


AUTO = Type("auto")


class Name(str):
    """An identifier that the sources do not define, such as a vendor's enumerator."""

    __slots__ = ()


class Cell:
    __slots__ = ("type", "value")

    def __init__(self, value: Any, kind: Type) -> None:
        self.value, self.type = value, kind


@dataclass(eq=False)
class Struct:
    name: str
    cells: dict[str, Cell]
    types: dict[str, Any] = field(default_factory=dict)  # its template's arguments

    def __getitem__(self, name: str) -> Any:
        return self.cells[name].value

    def copy(self) -> "Struct":
        return Struct(self.name, {name: Cell(cell.value, cell.type) for name, cell in self.cells.items()}, self.types)


@dataclass(eq=False)
class Tensor:
    name: str  # of the host function's parameter; empty for one that the host made
    shape: tuple[int, ...] | None
    element: str
    is_blank: bool = False  # from at::empty, so all of it is for the kernel to write
    payload: Any = None  # a structure that it holds, as tiling data does
    base: "Tensor | None" = None  # of a view

    @property
    def storage(self) -> "Tensor":
        return self.base or self

    @property
    def bytes(self) -> int | None:
        return None if self.shape is None or self.element not in SIZES else math.prod(self.shape) * SIZES[self.element]


class Pointer(NamedTuple):
    """Also a GlobalTensor."""

    tensor: Tensor
    offset: Any  # in bytes
    element: str
    bound_at: Node | None = None  # the SetGlobalBuffer call


@dataclass(eq=False)
class Buffer:
    name: str
    events: tuple[str, str] | None  # the pipes from and to which a queue hands over; None for a TBuf
    made_at: Node | None = None
    slots: int = 0
    bytes: Any = 0  # of one slot
    in_use: list[int] = field(default_factory=list)
    queued: list[tuple[int, tuple[str, str]]] = field(default_factory=list)
    next_slot: int = 0


class Local(NamedTuple):
    buffer: Buffer
    slot: int
    offset: Any  # in bytes, from the start of the slot
    element: str


@dataclass(frozen=True, eq=False)
class Term:
    """A value as a formula. The leaves are `input` and `parameter`, whose operand is a name, and `opaque`."""

    op: str
    operands: tuple[Any, ...] = ()  # terms and numbers
    node: Node | None = None
    start: int = 0  # of an input, the element that its first lane came from


OPAQUE = Term("opaque")
