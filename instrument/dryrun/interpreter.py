"""Types, objects and calls: the part of C++ that host and kernel code share."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

from ...core.messages import Template
from ..cpp.syntax import Node
from .arithmetic import as_operand
from .definitions import Definitions, Routine, macro_body, name_of_template_parameter, template_parameters
from .expressions import compile_expression
from .frame import DEEPEST, CallSite, Compiled, Frame, Scope, Spelling
from .record import DryRun
from .statements import compile_statement
from .values import (
    AUTO,
    CANNOT_BE_PARSED,
    SIZES,
    SYNONYMS,
    UNKNOWN,
    Cell,
    Local,
    Pointer,
    Struct,
    Stuck,
    Term,
    Type,
    is_number,
)

NESTS_TOO_DEEPLY = Template("{place} nests too deeply")
_LIBRARY_NAMESPACES = ("std::", "AscendC::", "at::")
# So many overloads are compared to see whether they are all the same function.
_OVERLOADS_COMPARED = 4
# The scalar functions that are followed: each one's name in a formula, and itself. A conversion has no name there.
_MATHS: dict[str, tuple[str | None, Callable[..., Any]]] = {
    "min": ("min", min),
    "max": ("max", max),
    "abs": ("abs", abs),
    "fabs": ("abs", abs),
    "sqrt": ("sqrt", math.sqrt),
    "sqrtf": ("sqrt", math.sqrt),
    "ceil": ("ceil", math.ceil),
    "floor": ("floor", math.floor),
    "ToFloat": (None, float),
    "ToBfloat16": (None, float),
}


class Interpreter(ABC):
    """Runs the functions of one side. The host and the kernel each add the calls of their own library."""

    def __init__(self, definitions: Definitions) -> None:
        self.definitions = definitions
        self.run = DryRun((), "")
        self.fuel = 0  # how many more calls and passes of a loop are followed
        self._compiled: dict[Node, Compiled] = {}
        self._spellings: dict[Node, Spelling] = {}
        self._constants: dict[str, Any] = {}
        self._depth = 0

    def restart(self, run: DryRun, fuel: int) -> None:
        self.run, self.fuel, self._depth = run, fuel, 0

    @abstractmethod
    def library_call(self, site: CallSite, frame: Frame, receiver: Any) -> Any:
        """Runs a call of something that the sources do not define."""

    @abstractmethod
    def library_constant(self, name: str) -> Any:
        """Returns the value of a name that the sources do not define."""

    def library_object(self, kind: Type, node: Node, arguments: list[Any]) -> Any:
        """Returns a new object of a class that the sources do not define."""
        return UNKNOWN

    def is_class(self, name: str) -> bool:
        return name in self.definitions.classes

    def lost_store(self, node: Node) -> Any:
        """Deals with an assignment to something that has no cell."""
        raise Stuck(node, Template("{place} assigns to something that is not followed"))

    def spend(self, node: Node) -> None:
        self.fuel -= 1
        if self.fuel < 0:
            raise Stuck(node, Template("{place} runs for too long"))

    def _enter(self, node: Node) -> None:
        self._depth += 1
        self.spend(node)
        if self._depth > DEEPEST:
            raise Stuck(node, NESTS_TOO_DEEPLY)

    def evaluate(self, expression: Node, frame: Frame) -> Any:
        """Returns the value of an expression that uses no local variable."""
        if expression not in self._compiled:
            self._compiled[expression] = compile_expression(expression, {})
        return self._compiled[expression](frame)

    def spelling(self, node: Node) -> Spelling:
        if node not in self._spellings:
            inner = node["type"] if node.kind == "type_descriptor" else node
            lists = [part for part in inner.find("template_argument_list") if part.end == inner.end]
            is_pointer = inner is not node and bool(node.find("abstract_pointer_declarator"))
            arguments = lists[0].children if lists else []
            self._spellings[node] = Spelling(inner.name or inner.compact, arguments, is_pointer)
        return self._spellings[node]

    def as_pointer(self, value: Any, kind: Type, node: Node) -> Any:
        """Casts an address. Cast to a class, it becomes the structure that its tensor holds, as tiling data does."""
        if not isinstance(value, Pointer):
            return value
        if kind.name not in self.definitions.classes:
            return value._replace(element=kind.name, bound_at=None)
        tensor = value.tensor
        if tensor.payload is None and tensor.is_blank:
            tensor.payload = self.create(kind._replace(is_pointer=False), node, [])
        return UNKNOWN if tensor.payload is None or value.offset != 0 else tensor.payload

    def constant(self, name: str) -> Any:
        """Returns the value of a global, an enumerator or a macro. One with two different definitions is unknown."""
        if name not in self._constants:
            self._constants[name] = UNKNOWN  # against definitions that go round in a circle
            values = self._values_of_constant(name)
            if not values and name not in self.definitions.macros:
                self._constants[name] = self.library_constant(name)
            elif values and all(value == values[0] for value in values):
                self._constants[name] = values[0]
        return self._constants[name]

    def _values_of_constant(self, name: str) -> list[Any]:
        frame, macro = Frame(self, None, {}), self.definitions.macros.get(name)
        if macro and (body := macro_body(macro)) and body.children and body.children[0].children:
            return [self.evaluate(body.children[0].children[0], frame)]
        values = []
        for kind, given in self.definitions.constants.get(name, []):
            value = given if isinstance(given, int) else self.evaluate(given, frame)
            values.append(frame.convert(value, frame.resolve(kind), kind) if kind else value)
        return values

    def create(self, kind: Type, node: Node, arguments: list[Any]) -> Any:
        """Returns a new object, made by a constructor or else member by member."""
        if kind.is_pointer:
            return UNKNOWN
        if kind.name not in self.definitions.classes:
            return self.library_object(kind, node, arguments)
        made = Struct(kind.name, {})
        self._add_members(made, self.definitions.classes[kind.name], kind.arguments)
        constructors = [each for each in self.definitions.routines.get(kind.name, []) if each.owner == kind.name]
        if not constructors:
            for cell, value in zip(made.cells.values(), arguments, strict=False):
                cell.value = Frame(self, made, made.types).convert(value, cell.type, node)
        elif fitting := [constructor for constructor in constructors if constructor.takes(len(arguments))]:
            self.invoke(fitting[0], node, [Cell(value, AUTO) for value in arguments], this=made)
        return made

    def _add_members(self, made: Struct, definition: Node, arguments: tuple[Any, ...]) -> None:
        self._enter(definition)
        frame = Frame(self, made, made.types)
        _bind(frame, template_parameters(definition), arguments)
        clauses = [child for child in definition.children if child.kind == "base_class_clause"]
        for base in (frame.resolve(spelled) for clause in clauses for spelled in clause.children):
            if base.name in self.definitions.classes:
                made.types[_base_key(base.name)] = base
                self._add_members(made, self.definitions.classes[base.name], base.arguments)
        for member in definition["body"].children:
            if member.kind == "alias_declaration":
                made.types[member.name] = frame.resolve(member["type"])
            elif member.kind == "field_declaration" and "type" in member.fields:
                for declarator in member.fields.get("declarator", []):
                    if declarator.kind != "function_declarator":
                        made.cells[declarator.name] = self._declare_member(frame, member, declarator)
        self._depth -= 1

    def _declare_member(self, frame: Frame, member: Node, declarator: Node) -> Cell:
        # In `int a, b = 1;` a default value belongs to the declarator just before it.
        parts = [*member.fields["declarator"], *member.fields.get("default_value", [])]
        following = min((part for part in parts if part.start >= declarator.end), key=_start_of, default=None)
        given = length = None
        if following and following not in member.fields["declarator"]:
            given = self.evaluate(following, frame)
        if declarator.kind == "array_declarator" and "size" in declarator.fields:
            length = self.evaluate(declarator["size"], frame)
        return frame.declare(member, declarator, given, length)

    def call(self, site: CallSite, frame: Frame) -> Any:
        self.spend(site.node)
        receiver = site.receiver(frame) if site.receiver else None
        if routine := self._overload(site, receiver if site.receiver else frame.this):
            cells = []
            for parameter, place, argument in zip(routine.parameters, site.places, site.arguments, strict=False):
                referred = place(frame) if _takes_reference(parameter) else None
                cells.append(referred or Cell(argument(frame), AUTO))
            this = (receiver or frame.this) if routine.owner else None
            templates = tuple(frame.template_argument(argument) for argument in site.templates)
            return self.invoke(routine, site.node, cells, this=this, templates=templates)
        if not site.receiver:
            if site.name in SIZES or site.name in SYNONYMS or site.name in frame.types or self.is_class(site.name):
                return frame.convert(site.values(frame), frame.resolve(site.call.function), site.node)
            if site.name in _MATHS:
                return _maths(site, site.values(frame))
        return self.library_call(site, frame, receiver)

    def _overload(self, site: CallSite, this: Any) -> Routine | None:
        """Returns the function of the sources that is called. Overloads are told apart only by how many they take."""
        routines = self.definitions.routines.get(site.name)
        if not routines or site.call.qualifier in _LIBRARY_NAMESPACES or self.is_class(site.name):
            return None
        fitting = [routine for routine in routines if routine.takes(len(site.arguments))]
        found = []
        if isinstance(this, Struct):
            found = [routine for routine in fitting if routine.owner == this.name]
            found = found or [routine for routine in fitting if _base_key(routine.owner) in this.types]
        if not found and not site.receiver:
            found = [each for each in fitting if not each.owner or f"{each.owner}::" in site.call.function.compact]
        if len(found) > 1 and len({routine.node["body"].compact for routine in found[:_OVERLOADS_COMPARED]}) > 1:
            raise Stuck(site.node, Template("{place} calls one of several functions named {name}"), name=site.name)
        return found[0] if found else None

    def invoke(
        self, routine: Routine, at: Node, arguments: list[Cell], *, this: Any = None, templates: tuple[Any, ...] = ()
    ) -> Any:
        """Runs a function of the sources, and returns its result."""
        self._enter(at)
        frame = Frame(self, this, dict(this.types)) if isinstance(this, Struct) else Frame(self, None, {})
        if generic := template_parameters(routine.node):
            _bind(frame, generic, templates)
            self._deduce(frame, routine, arguments, [name_of_template_parameter(parameter) for parameter in generic])
        for position, parameter in enumerate(routine.parameters):
            if "type" not in parameter.fields or "declarator" not in parameter.fields:
                continue
            given = arguments[position] if position < len(arguments) else None
            if given and _takes_reference(parameter):
                frame.cells[parameter] = given
            else:
                value = given.value if given else self.evaluate(parameter["default_value"], frame)
                frame.cells[parameter] = frame.declare(parameter, parameter["declarator"], value)
        if routine.node not in self._compiled:
            self._compiled[routine.node] = self._compile_body(routine)
        self._compiled[routine.node](frame)
        self._depth -= 1
        returned = routine.node.get("type")
        if returned and is_number(frame.result) and routine.node["declarator"].kind == "function_declarator":
            return frame.convert(frame.result, frame.resolve(returned), at)
        return frame.result

    def _deduce(self, frame: Frame, routine: Routine, arguments: list[Cell], names: list[str]) -> None:
        """Takes the `T` of a parameter such as `LocalTensor<T>` from its argument."""
        for parameter, argument in zip(routine.parameters, arguments, strict=False):
            if "type" not in parameter.fields or not isinstance(argument.value, Local | Pointer):
                continue
            if inner := self.spelling(parameter["type"]).arguments:
                name = self.spelling(inner[0]).name
                if name in names and name not in frame.types:
                    frame.types[name] = Type(argument.value.element)

    def _compile_body(self, routine: Routine) -> Compiled:
        scope: Scope = {each["declarator"].name: each for each in routine.parameters if "declarator" in each.fields}
        lists = [child for child in routine.node.children if child.kind == "field_initializer_list"]
        steps = [self._compile_initialiser(node, scope) for initialisers in lists for node in initialisers.children]
        steps.append(compile_statement(routine.node["body"], scope))

        def run(frame: Frame) -> None:
            for step in steps:
                step(frame)

        return run

    def _compile_initialiser(self, node: Node, scope: Scope) -> Compiled:
        """Compiles a constructor's `member(values)`."""
        if not node.children or node.children[-1].kind not in ("argument_list", "initializer_list"):
            raise Stuck(node, CANNOT_BE_PARSED)
        name, values = node.children[0].name, compile_expression(node.children[-1], scope)

        def initialise(frame: Frame) -> None:
            cell = frame.member(name)
            if cell is None:  # it names a base class, whose members would then lack their values
                raise Stuck(node, Template("{place} assigns to something that is not followed"))
            given = values(frame)
            cell.value = frame.convert(given[0] if len(given) == 1 else given, cell.type, node)

        return initialise

    def expand(self, site: CallSite, frame: Frame) -> tuple[bool, Any]:
        """Runs a function-like macro with its arguments as values, which suits the small arithmetic ones.

        Returns whether the call is of such a macro, and its value.
        """
        macro = self.definitions.macros.get(site.name)
        if macro is None or "parameters" not in macro.fields:
            return False, UNKNOWN
        body, parameters = macro_body(macro), macro["parameters"].children
        if body is None or not body.children or len(parameters) != len(site.arguments):
            return False, UNKNOWN
        self._enter(site.node)
        frame.cells |= {node: Cell(value, AUTO) for node, value in zip(parameters, site.values(frame), strict=True)}
        scope = site.scope | {node.text: node for node in parameters}
        first, result = body.children[0], None
        if not site.is_statement and first.kind == "expression_statement" and first.children:
            result = compile_expression(first.children[0], scope)(frame)
        elif compile_statement(body, scope)(frame):
            raise Stuck(site.node, Template("{place} leaves through a macro"))
        self._depth -= 1
        return True, result


def _start_of(node: Node) -> int:
    return node.start


def _base_key(name: str) -> str:
    """Returns the key under which an object's `types` hold one of its base classes."""
    return f"base {name}"


def _bind(frame: Frame, parameters: list[Node], arguments: tuple[Any, ...]) -> None:
    """Gives a template's parameters their arguments, or else their defaults."""
    for position, parameter in enumerate(parameters):
        name = name_of_template_parameter(parameter)
        if position < len(arguments):
            frame.types[name] = arguments[position]
        elif default := parameter.get("default_type") or parameter.get("default_value"):
            frame.types[name] = frame.template_argument(default)


def _takes_reference(parameter: Node) -> bool:
    declarator = parameter.get("declarator")
    return bool(declarator and declarator.kind == "reference_declarator" and parameter.children[0].text != "const")


def _maths(site: CallSite, values: list[Any]) -> Any:
    if len(values) == 1 and isinstance(values[0], list):
        values = values[0]
    operation, function = _MATHS[site.name]
    if any(isinstance(value, Term) for value in values):
        return Term(operation, tuple(map(as_operand, values)), site.node) if operation else values[0]
    fits = len(values) > 1 if operation in ("min", "max") else len(values) == 1
    if not fits or not all(map(is_number, values)):
        return UNKNOWN
    try:
        return function(*values)
    except (ValueError, OverflowError):  # the root of a negative number, or the floor of an infinite one
        return UNKNOWN
