"""Turns an expression into a Python function of a frame, once, since most are evaluated many times."""

import operator
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from ..cpp.syntax import CASTS, Call, Node
from .values import AUTO, OPAQUE, SIZES, UNKNOWN, Cell, Local, Name, Pointer, Struct, Stuck, Term, Type

if TYPE_CHECKING:
    from .machine import Frame

Compiled = Callable[["Frame"], Any]
Scope = dict[str, object]  # from a local's name to its key in the frame


def _quotient(a: Any, b: Any) -> Any:
    if b == 0:
        return UNKNOWN
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1) if type(a) is type(b) is int else a / b


_OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": _quotient,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    "%": lambda a, b: a - _quotient(a, b) * b if b else UNKNOWN,
    "<<": lambda a, b: a << b if 0 <= b < 64 else UNKNOWN,
    ">>": lambda a, b: a >> b if 0 <= b < 64 else UNKNOWN,
}
_RELATIONS = {
    "<": operator.lt,
    ">": operator.gt,
    "<=": operator.le,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}
_NUMBERS = (int, float)
_SAME_TYPE = ("is_same_v", "is_same", "IsSameType")


def combine(symbol: str, a: Any, b: Any, node: Node) -> Any:
    if type(a) in _NUMBERS and type(b) in _NUMBERS:
        if symbol in _RELATIONS:
            return int(_RELATIONS[symbol](a, b))
        return _OPERATORS[symbol](a, b) if symbol in "+-*/" or type(a) is type(b) is int else UNKNOWN
    if isinstance(a, Term) or isinstance(b, Term):
        return Term(symbol, (as_term(a), as_term(b)), node)
    if isinstance(a, Pointer) and symbol in "+-" and not isinstance(b, Pointer):
        return advanced(a, b if symbol == "+" else combine("*", b, -1, node))
    if isinstance(a, Local) and isinstance(b, Local):
        raise Stuck(node, "applies an operator to whole tensors")
    if symbol in ("==", "!=") and type(a) is type(b) and isinstance(a, Name | list):
        is_known = isinstance(a, Name) or all(type(item) is int for item in (*a, *b))
        return int((a == b) == (symbol == "==")) if is_known else UNKNOWN
    return UNKNOWN


def as_term(value: Any) -> Any:
    return value if isinstance(value, Term | int | float) else OPAQUE


def advanced(place: Any, elements: Any) -> Any:
    is_known = type(elements) is int and place.offset is not UNKNOWN and place.element in SIZES
    return place._replace(offset=place.offset + elements * SIZES[place.element] if is_known else UNKNOWN)


def number(text: str) -> Any:
    digits = text.lower().replace("'", "")
    try:
        if digits.lstrip("-").startswith(("0x", "0b")):
            return int(digits.rstrip("ul"), 0)
        return float(digits.rstrip("fl")) if set(digits) & set(".e") else int(digits.rstrip("ul"))
    except ValueError:
        return UNKNOWN


def compile_expression(node: Node, scope: Scope) -> Compiled:
    if node.kind in _COMPILERS:
        return _COMPILERS[node.kind](node, scope)
    if node.kind in ("ERROR", "lambda_expression"):
        return stuck_at(node, "cannot be parsed" if node.kind == "ERROR" else "is a lambda")
    constant = {"true": 1, "false": 0, "null": 0, "nullptr": 0}.get(node.kind, UNKNOWN)
    constant = number(node.text) if node.kind == "number_literal" else constant
    return lambda frame: constant


def stuck_at(node: Node, why: str) -> Compiled:
    def stop(frame: "Frame") -> None:
        raise Stuck(node, why)

    return stop


def compile_place(node: Node, scope: Scope) -> Callable[["Frame"], Cell | None]:
    """The cell that an expression names, if it names one."""
    if node.kind == "parenthesized_expression" and node.children:
        return compile_place(node.children[0], scope)
    if node.kind == "identifier":
        name, key = node.text, scope.get(node.text)
        return (lambda frame: frame.cells.get(key)) if key else lambda frame: frame.this and frame.this.cells.get(name)
    if node.kind not in ("field_expression", "subscript_expression", "pointer_expression") or node.operator == "&":
        return lambda frame: None
    holder = compile_expression(node["argument"], scope)
    if node.kind == "pointer_expression":
        return lambda frame: cell if isinstance(cell := holder(frame), Cell) else None
    if node.kind == "field_expression":
        member = node.name
        return lambda frame: owner.cells.get(member) if isinstance(owner := holder(frame), Struct) else None
    index = compile_expression(_index_of(node), scope)
    return lambda frame: _element(holder(frame), index(frame), node)


def _index_of(node: Node) -> Node:
    index = node.children[-1]
    return index.children[0] if index.kind == "subscript_argument_list" and index.children else index


def _element(array: Any, index: Any, node: Node) -> Cell | None:
    if isinstance(array, Pointer):
        raise Stuck(node, "goes through a raw pointer")
    if not isinstance(array, list):
        return None
    if type(index) is not int or not 0 <= index < len(array):
        raise Stuck(node, "has an index that is not known")
    return array[index] if isinstance(array[index], Cell) else Cell(array[index], AUTO)


def _identifier(node: Node, scope: Scope) -> Compiled:
    name = node.name
    if node.kind == "identifier" and (key := scope.get(name)):
        return lambda frame: frame.cells[key].value
    for test in (part for part in node.find("template_function", "template_type") if part.name in _SAME_TYPE):
        sides = test["arguments"].children
        return lambda frame: _same_type([frame.resolve(side) for side in sides])
    if node.find("template_argument_list"):
        return lambda frame: UNKNOWN

    def read(frame: "Frame") -> Any:
        cell = frame.this and frame.this.cells.get(name)
        return cell.value if cell else frame.types[name] if name in frame.types else frame.machine.constant(name)

    return read


def _same_type(types: list[Type]) -> Any:
    return int(len(set(types)) == 1) if all(kind.name in SIZES for kind in types) else UNKNOWN


def _member(node: Node, scope: Scope) -> Compiled:
    place = compile_place(node, scope)
    return lambda frame: cell.value if (cell := place(frame)) else UNKNOWN


def _subscript(node: Node, scope: Scope) -> Compiled:
    holder, index = compile_expression(node["argument"], scope), compile_expression(_index_of(node), scope)

    def read(frame: "Frame") -> Any:
        array = holder(frame)
        if isinstance(array, Local) or (isinstance(array, Pointer) and array.bound_at):
            return advanced(array, index(frame))
        return cell.value if (cell := _element(array, index(frame), node)) else UNKNOWN

    return read


def _binary(node: Node, scope: Scope) -> Compiled:
    symbol = {"and": "&&", "or": "||"}.get(node.operator, node.operator)
    left, right = compile_expression(node["left"], scope), compile_expression(node["right"], scope)
    if symbol in ("&&", "||"):
        return lambda frame: _logical(symbol == "||", left, right, frame)
    if symbol not in _OPERATORS and symbol not in _RELATIONS:
        return lambda frame: UNKNOWN
    function, divides = _OPERATORS.get(symbol), symbol in "/%"

    def evaluate(frame: "Frame") -> Any:
        a, b = left(frame), right(frame)
        if function is None or type(a) is not int or type(b) is not int:
            return combine(symbol, a, b, node)
        if divides:
            frame.machine.run.divisions[node] = a, b
        return function(a, b)

    return evaluate


def _logical(decisive: bool, left: Compiled, right: Compiled, frame: "Frame") -> Any:
    sides = []
    for side in (left, right):
        sides.append(value := side(frame))
        if type(value) in _NUMBERS and bool(value) == decisive:
            return int(decisive)
    return int(not decisive) if all(type(value) in _NUMBERS for value in sides) else UNKNOWN


def _unary(node: Node, scope: Scope) -> Compiled:
    operand = compile_expression(node["argument"], scope)
    if node.operator == "-":
        return lambda frame: (
            Term("neg", (v,), node) if isinstance(v := operand(frame), Term) else combine("-", 0, v, node)
        )
    if node.operator == "+":
        return operand
    symbol, other = ("^", -1) if node.operator == "~" else ("==", 0)
    return lambda frame: combine(symbol, operand(frame), other, node)


def _pointer(node: Node, scope: Scope) -> Compiled:
    """A pointer to a structure is the structure, and one to a number is its cell."""
    operand, place = compile_expression(node["argument"], scope), compile_place(node["argument"], scope)
    if node.operator == "&":
        return lambda frame: value if isinstance(value := operand(frame), Struct | Name) else place(frame) or UNKNOWN

    def follow(frame: "Frame") -> Any:
        value = operand(frame)
        if isinstance(value, Pointer):
            raise Stuck(node, "goes through a raw pointer")
        return value.value if isinstance(value, Cell) else value

    return follow


def _assignment(node: Node, scope: Scope) -> Compiled:
    is_update = node.kind == "update_expression"
    target = node["argument" if is_update else "left"]
    place, symbol = compile_place(target, scope), node.operator[:-1]
    value = (lambda frame: 1) if is_update else compile_expression(node["right"], scope)
    gives_old = is_update and target.start == node.start

    def assign(frame: "Frame") -> Any:
        new, cell = value(frame), place(frame)
        if cell is None:
            return frame.machine.lost_store(node)
        old = cell.value
        cell.value = frame.convert(combine(symbol, old, new, node) if symbol else new, cell.type, node)
        return old if gives_old else cell.value

    return assign


def _conditional(node: Node, scope: Scope) -> Compiled:
    test, first, second = (compile_expression(node[f], scope) for f in ("condition", "consequence", "alternative"))

    def choose(frame: "Frame") -> Any:
        condition = test(frame)
        if type(condition) in _NUMBERS:
            return first(frame) if condition else second(frame)
        if isinstance(condition, Term):
            return Term("where", (condition, as_term(first(frame)), as_term(second(frame))), node)
        return UNKNOWN

    return choose


def _cast(kind: Node, value: Node, node: Node, scope: Scope) -> Compiled:
    operand = compile_expression(value, scope)
    return lambda frame: frame.convert(operand(frame), frame.resolve(kind), node)


def _size(node: Node, scope: Scope) -> Compiled:
    subject = node.get("type") or node["value"].stripped()
    place = compile_place(subject, scope)
    return lambda frame: frame.machine.size_of(cell.type if (cell := place(frame)) else frame.resolve(subject))


def _list(node: Node, scope: Scope) -> Compiled:
    if node.find("initializer_pair"):
        return stuck_at(node, "has designated initialisers")
    items = [compile_expression(child, scope) for child in node.children]
    return lambda frame: [item(frame) for item in items]


def _call(node: Node, scope: Scope) -> Compiled:
    call = Call(node)
    if call.name in CASTS and call.template_arguments and call.arguments:
        return _cast(call.template_arguments[0], call.arguments[0], node, scope)
    site = CallSite(call, scope)
    return lambda frame: frame.machine.call(site, frame)


class CallSite:
    def __init__(self, call: Call, scope: Scope) -> None:
        self.call, self.node, self.name = call, call.node, call.name or call.function.compact
        self.templates = call.template_arguments
        self.receiver = call.receiver and compile_expression(call.receiver, scope)
        self.receiver_place = call.receiver and compile_place(call.receiver, scope)
        self.arguments = [compile_expression(argument, scope) for argument in call.arguments]
        self.places = [compile_place(argument, scope) for argument in call.arguments]
        self.callee = compile_place(call.function, scope)
        self.is_statement = call.node.parent is not None and call.node.parent.kind == "expression_statement"
        self.scope = dict(scope)

    def values(self, frame: "Frame") -> list[Any]:
        return [argument(frame) for argument in self.arguments]


def _sequence(node: Node, scope: Scope) -> Compiled:
    items = _list(node, scope)
    return lambda frame: (items(frame) or [UNKNOWN])[-1]


_COMPILERS: dict[str, Callable[[Node, Scope], Compiled]] = {
    **dict.fromkeys(("identifier", "qualified_identifier", "template_function", "type_identifier"), _identifier),
    **dict.fromkeys(("initializer_list", "argument_list"), _list),
    **dict.fromkeys(("assignment_expression", "update_expression"), _assignment),
    **dict.fromkeys(("comma_expression", "parenthesized_expression"), _sequence),
    **dict.fromkeys(
        ("cast_expression", "compound_literal_expression"), lambda n, scope: _cast(n["type"], n["value"], n, scope)
    ),
    "this": lambda node, scope: lambda frame: frame.this,
    "field_expression": _member,
    "subscript_expression": _subscript,
    "binary_expression": _binary,
    "unary_expression": _unary,
    "pointer_expression": _pointer,
    "conditional_expression": _conditional,
    "sizeof_expression": _size,
    "call_expression": _call,
}
