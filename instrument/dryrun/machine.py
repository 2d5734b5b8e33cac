"""Types, objects and calls: the part of C++ that host and kernel code share."""

import math
from typing import Any

from ..cpp.syntax import Node
from .definitions import Definitions, Routine, macro_body, name_of_parameter, template_parameters
from .expressions import CallSite, Compiled, Scope, as_term, compile_expression
from .record import DryRun, Narrowing
from .statements import compile_statement
from .values import (
    AUTO,
    INTEGERS,
    REALS,
    SIZES,
    SYNONYMS,
    UNKNOWN,
    Cell,
    Local,
    Name,
    Pointer,
    Struct,
    Stuck,
    Term,
    Type,
)

_DEEPEST = 24
_LONGEST_ARRAY = 256
_NOT_TYPES = ("number_literal", "true", "false", "binary_expression", "sizeof_expression")


class Frame:
    __slots__ = ("cells", "machine", "result", "this", "types")

    def __init__(self, machine: "Machine", this: Struct | None, types: dict[str, Any]) -> None:
        self.machine, self.this, self.types = machine, this, types
        self.cells: dict[object, Cell] = {}
        self.result: Any = UNKNOWN

    def resolve(self, node: Node, depth: int = 0) -> Type:
        name, arguments, is_pointer = self.machine.outline(node)
        bound = self.types.get(name)
        if isinstance(bound, Type):
            found = bound
        elif name in self.machine.definitions.aliases and depth < _DEEPEST:
            found = self.resolve(self.machine.definitions.aliases[name], depth + 1)
        elif name in ("GM_ADDR", "void"):
            found = Type("uint8_t", (), True)
        else:
            found = Type(SYNONYMS.get(name, name), tuple([self.argument(argument) for argument in arguments]))
        return found._replace(is_pointer=True) if is_pointer else found

    def argument(self, node: Node) -> Any:
        """A template's argument: a type or a value."""
        name = self.machine.outline(node)[0]
        if node.kind in _NOT_TYPES:
            return compile_expression(node, {})(self)
        if name in self.types:
            return self.resolve(node) if isinstance(self.types[name], Type) else self.types[name]
        return self.machine.constant(name) if name in self.machine.definitions.constants else self.resolve(node)

    def declare(self, declaration: Node, declarator: Node, given: Any, length: Any = None) -> Cell:
        kind = self.resolve(declaration["type"])
        if declarator.kind == "pointer_declarator" and kind.name != "auto":
            kind = kind._replace(is_pointer=True)
        if declarator.kind != "array_declarator":
            made = self.machine.create(kind, declarator, []) if given is None else self.convert(given, kind, declarator)
            return Cell(made, kind)
        items = given if isinstance(given, list) else []
        count = length if type(length) is int else len(items)
        if count > _LONGEST_ARRAY or declarator["declarator"].kind == "array_declarator":
            return Cell(UNKNOWN, AUTO)
        values = [self.convert(item, kind, declarator) for item in items]
        values += [self.machine.create(kind, declarator, []) for _ in range(count - len(items))]
        return Cell([Cell(value, kind) for value in values], AUTO)

    def convert(self, value: Any, kind: Type, node: Node) -> Any:
        name = kind.name
        if kind.is_pointer:
            return self.machine.as_pointer(value, kind, node)
        if name in SIZES:
            value = (value or [0])[0] if isinstance(value, list) else value
            if type(value) not in (int, float) or not math.isfinite(value):
                return value if name in REALS or not isinstance(value, Term) else UNKNOWN
            return self._as_number(value, name, node)
        if isinstance(value, list) and self.machine.is_class(name):
            return self.machine.create(kind, node, value)
        return value.copy() if isinstance(value, Struct) and name == value.name else value

    def _as_number(self, value: float, name: str, node: Node) -> float:
        if name not in INTEGERS:
            return float(value) if name in REALS else int(bool(value))
        lowest, count = INTEGERS[name]
        if value >= lowest + count:
            self.machine.run.narrowings.append(Narrowing(node, int(value), name, lowest + count - 1))
        return (int(value) - lowest) % count + lowest


class Machine:
    """The host and the device each add the calls of their own library."""

    def __init__(self, definitions: Definitions) -> None:
        self.definitions = definitions
        self.run, self.fuel = DryRun((), ""), 0
        self._bodies: dict[Node, Compiled] = {}
        self._outlines: dict[Node, tuple[str, list[Node], bool]] = {}
        self._constants: dict[str, Any] = {}
        self._depth = 0

    def library_call(self, site: CallSite, frame: Frame, receiver: Any) -> Any:
        raise NotImplementedError

    def library_object(self, kind: Type, node: Node, arguments: list[Any]) -> Any:
        return UNKNOWN

    def is_class(self, name: str) -> bool:
        return name in self.definitions.classes

    def lost_store(self, node: Node) -> Any:
        raise Stuck(node, "assigns to something that is not followed")

    def as_pointer(self, value: Any, kind: Type, node: Node) -> Any:
        if not isinstance(value, Pointer):
            return value
        if kind.name not in self.definitions.classes:
            return value._replace(element=kind.name, bound_at=None)
        if value.tensor.payload is None and value.tensor.is_blank:
            value.tensor.payload = self.create(kind._replace(is_pointer=False), node, [])
        return UNKNOWN if value.tensor.payload is None or value.offset != 0 else value.tensor.payload

    def spend(self, node: Node) -> None:
        self.fuel -= 1
        if self.fuel < 0:
            raise Stuck(node, "runs for too long")

    def size_of(self, kind: Type) -> Any:
        return 8 if kind.is_pointer else SIZES.get(kind.name, UNKNOWN)

    def outline(self, node: Node) -> tuple[str, list[Node], bool]:
        """A type's name, its template arguments, and whether it is a pointer."""
        if node not in self._outlines:
            inner = node["type"] if node.kind == "type_descriptor" else node
            lists = [part for part in inner.find("template_argument_list") if part.end == inner.end]
            is_pointer = inner is not node and bool(node.find("abstract_pointer_declarator"))
            self._outlines[node] = inner.name or inner.compact, lists[0].children if lists else [], is_pointer
        return self._outlines[node]

    def constant(self, name: str) -> Any:
        if name not in self._constants:
            self._constants[name] = UNKNOWN  # against definitions that go round in a circle
            frame, macro = Frame(self, None, {}), self.definitions.macros.get(name)
            found = self.definitions.constants.get(name, [])
            if macro and (body := macro_body(macro)) and body.children and body.children[0].children:
                found = [(None, body.children[0].children[0])]
            values = []
            for kind, node in found:
                value = node if isinstance(node, int) else compile_expression(node, {})(frame)
                values.append(frame.convert(value, frame.resolve(kind), kind) if kind else value)
            agreed = values and all(value == values[0] for value in values)
            self._constants[name] = values[0] if agreed else UNKNOWN if found or macro else self.library_constant(name)
        return self._constants[name]

    def library_constant(self, name: str) -> Any:
        return Name(name)

    def create(self, kind: Type, node: Node, arguments: list[Any]) -> Any:
        definition = self.definitions.classes.get(kind.name)
        if kind.is_pointer or definition is None:
            return UNKNOWN if kind.is_pointer else self.library_object(kind, node, arguments)
        made = Struct(kind.name, {})
        self._add_members(made, definition, kind.arguments)
        constructors = [r for r in self.definitions.routines.get(kind.name, []) if r.owner == kind.name]
        if not constructors:
            for cell, value in zip(made.cells.values(), arguments, strict=False):
                cell.value = Frame(self, made, made.types).convert(value, cell.type, node)
        for constructor in [r for r in constructors if r.required <= len(arguments) <= len(r.parameters)][:1]:
            self.invoke(constructor, node, [Cell(value, AUTO) for value in arguments], made, ())
        return made

    def _add_members(self, made: Struct, definition: Node, arguments: tuple[Any, ...]) -> None:
        self._enter(definition)
        frame = Frame(self, made, made.types)
        self._bind(frame, template_parameters(definition), arguments)
        bases = [
            base for clause in definition.children if clause.kind == "base_class_clause" for base in clause.children
        ]
        for base in map(frame.resolve, bases):
            if base.name in self.definitions.classes:
                made.types[f"base {base.name}"] = base
                self._add_members(made, self.definitions.classes[base.name], base.arguments)
        for member in definition["body"].children:
            if member.kind == "alias_declaration":
                made.types[member.name] = frame.resolve(member["type"])
            for declarator in member.fields.get("declarator", []) if member.kind == "field_declaration" else ():
                if declarator.kind == "function_declarator" or "type" not in member.fields:
                    continue
                following = [v for v in member.fields.get("default_value", []) if v.start >= declarator.end][:1]
                others = member.fields["declarator"]
                own = [v for v in following if not any(declarator.end <= d.start < v.start for d in others)]
                size = declarator.get("size") if declarator.kind == "array_declarator" else None
                given = self._compiled(own[0])(frame) if own else None
                made.cells[declarator.name] = frame.declare(
                    member, declarator, given, size and self._compiled(size)(frame)
                )
        self._depth -= 1

    def _compiled(self, expression: Node) -> Compiled:
        if expression not in self._bodies:
            self._bodies[expression] = compile_expression(expression, {})
        return self._bodies[expression]

    def _enter(self, node: Node) -> None:
        self._depth += 1
        self.spend(node)
        if self._depth > _DEEPEST:
            raise Stuck(node, "nests too deeply")

    def restart(self, run: DryRun, fuel: int) -> None:
        self.run, self.fuel, self._depth = run, fuel, 0

    @staticmethod
    def _bind(frame: Frame, parameters: list[Node], arguments: tuple[Any, ...]) -> None:
        for position, parameter in enumerate(parameters):
            default = parameter.get("default_type") or parameter.get("default_value")
            if position < len(arguments) or default:
                value = arguments[position] if position < len(arguments) else default and frame.argument(default)
                frame.types[name_of_parameter(parameter)] = value

    def call(self, site: CallSite, frame: Frame) -> Any:
        self.spend(site.node)
        receiver = site.receiver(frame) if site.receiver else None
        if routine := self._overload(site, receiver if site.receiver else frame.this):
            cells = [
                (takes_reference(parameter) and place(frame)) or Cell(argument(frame), AUTO)
                for parameter, place, argument in zip(routine.parameters, site.places, site.arguments, strict=False)
            ]
            this = (receiver or frame.this) if routine.owner else None
            templates = tuple(frame.argument(argument) for argument in site.templates)
            return self.invoke(routine, site.node, cells, this, templates)
        if not site.receiver:
            if site.name in SIZES or site.name in SYNONYMS or site.name in frame.types or self.is_class(site.name):
                return frame.convert(site.values(frame), frame.resolve(site.call.function), site.node)
            if site.name in _MATHS:
                return _maths(site, site.values(frame))
        return self.library_call(site, frame, receiver)

    def _overload(self, site: CallSite, this: Any) -> Routine | None:
        routines = self.definitions.routines.get(site.name)
        if not routines or site.call.qualifier in ("std::", "AscendC::", "at::") or self.is_class(site.name):
            return None
        fitting = [r for r in routines if r.required <= len(site.arguments) <= len(r.parameters)]
        own = isinstance(this, Struct) and (
            [r for r in fitting if r.owner == this.name] or [r for r in fitting if f"base {r.owner}" in this.types]
        )
        free = [r for r in fitting if not r.owner or f"{r.owner}::" in site.call.function.compact]
        found = own or ([] if site.receiver else free)
        if len({routine.node["body"].compact for routine in found[:4]} if len(found) > 1 else ()) > 1:
            raise Stuck(site.node, f"calls one of several functions named {site.name}")
        return found[0] if found else None

    def invoke(self, routine: Routine, at: Node, arguments: list[Cell], this: Any, templates: tuple[Any, ...]) -> Any:
        self._enter(at)
        frame = Frame(self, this if isinstance(this, Struct) else None, dict(getattr(this, "types", ())))
        if generic := template_parameters(routine.node):
            self._bind(frame, generic, templates)
            self._deduce(frame, routine, arguments, [name_of_parameter(parameter) for parameter in generic])
        for position, parameter in enumerate(routine.parameters):
            given = arguments[position] if position < len(arguments) else None
            if "type" not in parameter.fields or "declarator" not in parameter.fields:
                continue
            if given and takes_reference(parameter):
                frame.cells[parameter] = given
                continue
            value = given.value if given else self._compiled(parameter["default_value"])(frame)
            frame.cells[parameter] = frame.declare(parameter, parameter["declarator"], value)
        self._body(routine)(frame)
        self._depth -= 1
        returned = routine.node.get("type")
        is_number = returned and type(frame.result) in (int, float) and routine.node["declarator"].kind[0] == "f"
        return frame.convert(frame.result, frame.resolve(returned), at) if returned and is_number else frame.result

    def _deduce(self, frame: Frame, routine: Routine, arguments: list[Cell], names: list[str]) -> None:
        for parameter, argument in zip(routine.parameters, arguments, strict=False):
            inner = self.outline(parameter["type"])[1][:1] if "type" in parameter.fields else []
            for name in (self.outline(node)[0] for node in inner):
                if name in names and name not in frame.types and isinstance(argument.value, Local | Pointer):
                    frame.types[name] = Type(argument.value.element)

    def _body(self, routine: Routine) -> Compiled:
        if routine.node not in self._bodies:
            scope: Scope = {p["declarator"].name: p for p in routine.parameters if "declarator" in p.fields}
            lists = [child for child in routine.node.children if child.kind == "field_initializer_list"]
            members = [
                (n.children[0].name, compile_expression(n.children[-1], scope), n) for x in lists for n in x.children
            ]
            body = compile_statement(routine.node["body"], scope)

            def run(frame: Frame) -> None:
                for name, values, node in members:
                    cell = (frame.this and frame.this.cells.get(name)) or self.lost_store(node)
                    given = values(frame)
                    cell.value = frame.convert(given[0] if len(given) == 1 else given, cell.type, node)
                body(frame)

            self._bodies[routine.node] = run
        return self._bodies[routine.node]

    def expand(self, site: CallSite, frame: Frame) -> tuple[bool, Any]:
        """Runs a function-like macro with its arguments as values, which suits the small arithmetic ones."""
        macro = self.definitions.macros.get(site.name)
        body = macro and "parameters" in macro.fields and macro_body(macro)
        if not macro or not body or len(macro["parameters"].children) != len(site.arguments):
            return False, UNKNOWN
        self._enter(site.node)
        parameters = macro["parameters"].children
        frame.cells |= {node: Cell(value, AUTO) for node, value in zip(parameters, site.values(frame), strict=True)}
        scope = site.scope | {node.text: node for node in parameters}
        first = body.children[0]
        is_expression = not site.is_statement and first.kind == "expression_statement" and first.children
        result = (compile_expression(first.children[0], scope) if is_expression else compile_statement(body, scope))(
            frame
        )
        self._depth -= 1
        if result and not is_expression:
            raise Stuck(site.node, "leaves through a macro")
        return True, result


def takes_reference(parameter: Node) -> bool:
    declarator = parameter.get("declarator")
    return bool(declarator and declarator.kind == "reference_declarator" and parameter.children[0].text != "const")


_MATHS = {"min": min, "max": max, "abs": abs, "sqrt": math.sqrt, "ceil": math.ceil, "floor": math.floor}
_MATHS |= {"sqrtf": math.sqrt, "fabs": abs, "ToFloat": float, "ToBfloat16": float}


def _maths(site: CallSite, values: list[Any]) -> Any:
    values = values[0] if len(values) == 1 and isinstance(values[0], list) else values
    if any(isinstance(value, Term) for value in values):
        name = _MATHS[site.name].__name__
        return values[0] if name == "float" else Term(name, tuple(map(as_term, values)), site.node)
    try:
        return _MATHS[site.name](*values) if all(type(value) in (int, float) for value in values) else UNKNOWN
    except (TypeError, ValueError, OverflowError):
        return UNKNOWN
