"""The values of a dry run. Integers and constant floats are Python's own."""

import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ...core.messages import Template
from ...core.pipes import Event
from ..cpp.syntax import Node


class _Unknown:
    def __repr__(self) -> str:
        return "UNKNOWN"


# Any value that the source does not fix.
UNKNOWN: Any = _Unknown()

_WIDTHS = (8, 16, 32, 64)
INTEGERS = {
    **{f"int{bits}_t": (-(2 ** (bits - 1)), 2**bits) for bits in _WIDTHS},
    **{f"uint{bits}_t": (0, 2**bits) for bits in _WIDTHS},
}  # the lowest value, and how many there are
REALS = {"half": 2, "bfloat16_t": 2, "float": 4, "double": 8}
SIZES = {f"{sign}int{bits}_t": bits // 8 for sign in ("", "u") for bits in _WIDTHS} | REALS | {"bool": 1}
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
# torch's names for the element types that are not just spelled without their `_t`.
DTYPES = {"half": "float16", "float": "float32", "bfloat16_t": "bfloat16", "double": "float64", "bool": "bool"}


def dtype_of(element: str) -> str:
    """Returns torch's name for a C++ element type."""
    return DTYPES.get(element, element.removesuffix("_t"))


def element_of(dtype: str) -> str:
    """Returns the C++ element type that torch has this name for."""
    return next((element for element, name in DTYPES.items() if name == dtype), f"{dtype}_t")


def is_integer(value: Any) -> bool:
    return type(value) is int


def is_number(value: Any) -> bool:
    return type(value) is int or type(value) is float


class Stuck(Exception):
    """The run cannot be followed beyond this node. `why` gets the node's line as its `{place}`."""

    def __init__(self, node: Node, why: Template, **values: object) -> None:
        self.reason = why(place=node.location.short, **values)
        super().__init__(self.reason)


CANNOT_BE_PARSED = Template("{place} cannot be parsed")
UNEXPECTED_ARGUMENTS = Template("{place} calls {name} with arguments that are not understood")


class InputsRefused(Exception):
    """The host does not accept these inputs."""


class Type(NamedTuple):
    """A C++ type, with aliases and template parameters resolved."""

    name: str
    arguments: tuple[Any, ...] = ()
    is_pointer: bool = False


AUTO = Type("auto")


class Name(str):
    """An identifier that the sources do not define, such as a vendor's enumerator."""

    __slots__ = ()


class Cell:
    """The storage of one variable, member or element."""

    __slots__ = ("type", "value")

    def __init__(self, value: Any, kind: Type) -> None:
        self.value, self.type = value, kind


@dataclass(eq=False)
class Struct:
    """An object of a class."""

    name: str
    cells: dict[str, Cell]
    types: dict[str, Any] = field(default_factory=dict)  # its template's arguments

    def __getitem__(self, name: str) -> Any:
        return self.cells[name].value if name in self.cells else UNKNOWN

    def copy(self) -> "Struct":
        return Struct(self.name, {name: Cell(cell.value, cell.type) for name, cell in self.cells.items()}, self.types)


@dataclass(eq=False)
class Tensor:
    """A torch tensor, of which only the shape and the type are known."""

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
        if self.shape is None or self.element not in SIZES:
            return None
        return math.prod(self.shape) * SIZES[self.element]


class Pointer(NamedTuple):
    """An address in GM, or a GlobalTensor."""

    tensor: Tensor
    offset: Any  # in bytes
    element: str
    bound_at: Node | None = None  # the SetGlobalBuffer call


@dataclass(eq=False)
class UbBuffer:
    """A TQue, a TQueBind or a TBuf."""

    name: str
    event: Event | None  # with which a queue hands a tensor on; None for a TBuf
    made_at: Node | None = None
    slots: int = 0
    bytes: int = 0  # of one slot
    in_use: list[int] = field(default_factory=list)
    queued: list[tuple[int, Event]] = field(default_factory=list)
    next_slot: int = 0


class Local(NamedTuple):
    """A LocalTensor."""

    buffer: UbBuffer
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
