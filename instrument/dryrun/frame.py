"""One running function: its variables and types, and what compiled code may ask of the interpreter."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from ...core.messages import verbatim
from ..cpp.syntax import Call, Node
from .definitions import Definitions
from .record import DryRun, Narrowing
from .values import AUTO, INTEGERS, REALS, SIZES, SYNONYMS, UNKNOWN, Cell, Struct, Term, Type, is_integer, is_number

# How deep calls, objects and aliases may nest. It ends recursion in the source long before Python's own limit.
DEEPEST = 24
# A longer array is a table of data, and no part of the tiling.
_LONGEST_ARRAY = 256
_NOT_TYPES = ("number_literal", "true", "false", "binary_expression", "sizeof_expression")

# An expression or a statement, as a Python function.
Compiled = Callable[["Frame"], Any]
# The same for the cell that an expression names, if it names one.
CompiledPlace = Callable[["Frame"], Cell | None]
Scope = dict[str, object]  # from a local's name to its key in the frame


class Spelling(NamedTuple):
    """A type as the source writes it."""

    name: str
    arguments: list[Node]
    is_pointer: bool


@dataclass(frozen=True)
class CallSite:
    """A call, with its parts compiled."""

    call: Call
    node: Node
    name: str
    templates: list[Node]
    receiver: Compiled | None
    receiver_place: CompiledPlace | None
    arguments: list[Compiled]
    places: list[CompiledPlace]
    callee: CompiledPlace  # it gives a cell if a variable is called
    is_statement: bool
    scope: Scope

    def values(self, frame: "Frame") -> list[Any]:
        return [argument(frame) for argument in self.arguments]


class Environment(Protocol):
    """The interpreter, as frames and compiled code see it."""

    definitions: Definitions
    run: DryRun

    def call(self, site: CallSite, frame: "Frame") -> Any: ...
    def evaluate(self, expression: Node, frame: "Frame") -> Any: ...
    def constant(self, name: str) -> Any: ...
    def create(self, kind: Type, node: Node, arguments: list[Any]) -> Any: ...
    def as_pointer(self, value: Any, kind: Type, node: Node) -> Any: ...
    def is_class(self, name: str) -> bool: ...
    def spelling(self, node: Node) -> Spelling: ...
    def lost_store(self, node: Node) -> Any: ...
    def spend(self, node: Node) -> None: ...


class Frame:
    """The variables of one call, with its `this` and the arguments of its templates."""

    __slots__ = ("cells", "environment", "result", "this", "types")

    def __init__(self, environment: Environment, this: Struct | None, types: dict[str, Any]) -> None:
        self.environment, self.this, self.types = environment, this, types
        self.cells: dict[object, Cell] = {}
        self.result: Any = UNKNOWN

    def member(self, name: str) -> Cell | None:
        return self.this.cells.get(name) if self.this else None

    def resolve(self, node: Node, depth: int = 0) -> Type:
        """Returns the type that a node spells here."""
        name, arguments, is_pointer = self.environment.spelling(node)
        bound, aliases = self.types.get(name), self.environment.definitions.aliases
        if isinstance(bound, Type):
            found = bound
        elif name in aliases and depth < DEEPEST:
            found = self.resolve(aliases[name], depth + 1)
        elif name in ("GM_ADDR", "void"):
            found = Type("uint8_t", is_pointer=True)
        else:
            found = Type(SYNONYMS.get(name, name), tuple([self.template_argument(each) for each in arguments]))
        return found._replace(is_pointer=True) if is_pointer else found

    def template_argument(self, node: Node) -> Any:
        """Returns a type or a value."""
        if node.kind in _NOT_TYPES:
            return self.environment.evaluate(node, self)
        name = self.environment.spelling(node).name
        if name in self.types:
            return self.resolve(node) if isinstance(self.types[name], Type) else self.types[name]
        if name in self.environment.definitions.constants:
            return self.environment.constant(name)
        return self.resolve(node)

    def declare(self, declaration: Node, declarator: Node, given: Any, length: Any = None) -> Cell:
        """Makes a variable's cell. `given` is its initial value, or None if it has no initialiser."""
        kind = self.resolve(declaration["type"])
        if declarator.kind == "pointer_declarator" and kind.name != "auto":
            kind = kind._replace(is_pointer=True)
        if declarator.kind == "array_declarator":
            return self._declare_array(kind, declarator, given, length)
        if given is None:
            return Cell(self.environment.create(kind, declarator, []), kind)
        return Cell(self.convert(given, kind, declarator), kind)

    def _declare_array(self, kind: Type, declarator: Node, given: Any, length: Any) -> Cell:
        items = given if isinstance(given, list) else []
        count = length if is_integer(length) else len(items)
        if count > _LONGEST_ARRAY or declarator["declarator"].kind == "array_declarator":
            return Cell(UNKNOWN, AUTO)
        values = [self.convert(item, kind, declarator) for item in items]
        values += [self.environment.create(kind, declarator, []) for _ in range(count - len(items))]
        return Cell([Cell(value, kind) for value in values], AUTO)

    def convert(self, value: Any, kind: Type, node: Node) -> Any:
        """Returns what a variable of that type holds once it is given this value. A list stands for braces."""
        name = kind.name
        if kind.is_pointer:
            return self.environment.as_pointer(value, kind, node)
        if name in SIZES:
            if isinstance(value, list):
                value = value[0] if value else 0
            if is_number(value) and math.isfinite(value):
                return self._as_number(value, name, node)
            # Data that becomes an integer may decide a branch or an index, and has no formula.
            return UNKNOWN if isinstance(value, Term) and name not in REALS else value
        if isinstance(value, list) and self.environment.is_class(name):
            return self.environment.create(kind, node, value)
        return value.copy() if isinstance(value, Struct) and name == value.name else value

    def _as_number(self, value: float, name: str, node: Node) -> float:
        if name not in INTEGERS:
            return float(value) if name in REALS else int(bool(value))
        lowest, count = INTEGERS[name]
        if value >= lowest + count:
            self.environment.run.narrowings.append(Narrowing(node, int(value), verbatim(name), lowest + count - 1))
        return (int(value) - lowest) % count + lowest
