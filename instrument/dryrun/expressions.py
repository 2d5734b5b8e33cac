"""Turns an expression into a Python function of a frame, once, since most are evaluated many times."""

from collections.abc import Callable
from typing import Any

from ...core.messages import Template
from ..cpp.syntax import CASTS, Call, Node
from .arithmetic import OPERATORS, RELATIONS, advanced, as_operand, combine, value_of_literal
from .frame import CallSite, Compiled, CompiledPlace, Frame, Scope
from .values import (
    AUTO,
    CANNOT_BE_PARSED,
    SIZES,
    UNKNOWN,
    Cell,
    Local,
    Name,
    Pointer,
    Struct,
    Stuck,
    Term,
    Type,
    is_integer,
    is_number,
)

_POINTER_BYTES = 8
_KEYWORD_VALUES = {"true": 1, "false": 0, "null": 0, "nullptr": 0}
_SAME_TYPE = ("is_same_v", "is_same", "IsSameType")
_RAW_POINTER = Template("{place} goes through a raw pointer")


def compile_expression(node: Node, scope: Scope) -> Compiled:
    if node.kind in _COMPILERS:
        return _COMPILERS[node.kind](node, scope)
    if node.kind == "ERROR":
        return stuck_at(node, CANNOT_BE_PARSED)
    if node.kind == "lambda_expression":
        return stuck_at(node, Template("{place} is a lambda"))
    if node.kind == "number_literal":
        return constantly(value_of_literal(node.text))
    return constantly(_KEYWORD_VALUES.get(node.kind, UNKNOWN))


def constantly(value: Any) -> Compiled:
    return lambda frame: value


def stuck_at(node: Node, why: Template, **values: object) -> Compiled:
    """Returns code that stops the run, should it ever be reached."""

    def stop(frame: Frame) -> None:
        raise Stuck(node, why, **values)

    return stop


def compile_place(node: Node, scope: Scope) -> CompiledPlace:
    """Returns code that finds the cell which an expression names, if it names one."""
    if node.kind == "parenthesized_expression" and node.children:
        return compile_place(node.children[0], scope)
    if node.kind == "identifier":
        name = node.text
        if key := scope.get(name):
            return lambda frame: frame.cells.get(key)
        return lambda frame: frame.member(name)
    if node.kind not in ("field_expression", "subscript_expression", "pointer_expression") or node.operator == "&":
        return constantly(None)
    holder = compile_expression(node["argument"], scope)
    if node.kind == "pointer_expression":
        return lambda frame: cell if isinstance(cell := holder(frame), Cell) else None
    if node.kind == "field_expression":
        member = node.name
        return lambda frame: owner.cells.get(member) if isinstance(owner := holder(frame), Struct) else None
    index = compile_expression(node.index, scope)
    return lambda frame: _element(holder(frame), index(frame), node)


def _element(array: Any, index: Any, node: Node) -> Cell | None:
    if isinstance(array, Pointer):
        raise Stuck(node, _RAW_POINTER)
    if not isinstance(array, list):
        return None
    if not is_integer(index) or not 0 <= index < len(array):
        raise Stuck(node, Template("{place} has an index that is not known"))
    return array[index] if isinstance(array[index], Cell) else Cell(array[index], AUTO)


def _identifier(node: Node, scope: Scope) -> Compiled:
    name = node.name
    if node.kind == "identifier" and (key := scope.get(name)):
        return _local(node, key)
    tests = [part for part in node.find("template_function", "template_type") if part.name in _SAME_TYPE]
    if tests:
        sides = tests[0]["arguments"].children
        return lambda frame: _same_type([frame.resolve(side) for side in sides])
    if node.find("template_argument_list"):
        return constantly(UNKNOWN)

    def read(frame: Frame) -> Any:
        if cell := frame.member(name):
            return cell.value
        return frame.types[name] if name in frame.types else frame.environment.constant(name)

    return read


def _local(node: Node, key: object) -> Compiled:
    def read(frame: Frame) -> Any:
        cell = frame.cells.get(key)
        if cell is None:  # it is declared in another case of a switch, or in the other branch of an #ifdef
            raise Stuck(node, Template("{place} uses `{name}`, whose declaration was not reached"), name=node.code)
        return cell.value

    return read


def _same_type(types: list[Type]) -> Any:
    if not types or any(kind.name not in SIZES for kind in types):
        return UNKNOWN
    return int(all(kind == types[0] for kind in types))


def _member(node: Node, scope: Scope) -> Compiled:
    place = compile_place(node, scope)
    return lambda frame: cell.value if (cell := place(frame)) else UNKNOWN


def _subscript(node: Node, scope: Scope) -> Compiled:
    holder, index = compile_expression(node["argument"], scope), compile_expression(node.index, scope)

    def read(frame: Frame) -> Any:
        array = holder(frame)
        if isinstance(array, Local) or (isinstance(array, Pointer) and array.bound_at):
            return advanced(array, index(frame))
        return cell.value if (cell := _element(array, index(frame), node)) else UNKNOWN

    return read


def _binary(node: Node, scope: Scope) -> Compiled:
    symbol = node.operator
    left, right = compile_expression(node["left"], scope), compile_expression(node["right"], scope)
    if symbol in ("&&", "and"):
        return _logical(left, right, decided_by=False)
    if symbol in ("||", "or"):
        return _logical(left, right, decided_by=True)
    if symbol not in OPERATORS and symbol not in RELATIONS:
        return constantly(UNKNOWN)
    on_integers, divides = OPERATORS.get(symbol), symbol in ("/", "%")

    def evaluate(frame: Frame) -> Any:
        a, b = left(frame), right(frame)
        if on_integers is None or type(a) is not int or type(b) is not int:
            return combine(symbol, a, b, node)
        if divides:
            frame.environment.run.divisions[node] = a, b
        return on_integers(a, b)

    return evaluate


def _logical(left: Compiled, right: Compiled, decided_by: bool) -> Compiled:
    """Returns `&&` or `||`. One side with the value `decided_by` settles it, even if the other is unknown."""

    def evaluate(frame: Frame) -> Any:
        are_known = True
        for side in (left, right):
            value = side(frame)
            if not is_number(value):
                are_known = False
            elif bool(value) == decided_by:
                return int(decided_by)
        return int(not decided_by) if are_known else UNKNOWN

    return evaluate


def _unary(node: Node, scope: Scope) -> Compiled:
    operand = compile_expression(node["argument"], scope)

    def negate(frame: Frame) -> Any:
        value = operand(frame)
        return Term("neg", (value,), node) if isinstance(value, Term) else combine("-", 0, value, node)

    if node.operator == "-":
        return negate
    if node.operator == "+":
        return operand
    if node.operator == "~":
        return lambda frame: combine("^", operand(frame), -1, node)
    return lambda frame: combine("==", operand(frame), 0, node)


def _pointer(node: Node, scope: Scope) -> Compiled:
    """Compiles `&x` and `*x`. A pointer to a structure is the structure, and one to a number is its cell."""
    operand, place = compile_expression(node["argument"], scope), compile_place(node["argument"], scope)

    def address(frame: Frame) -> Any:
        value = operand(frame)
        return value if isinstance(value, Struct | Name) else place(frame) or UNKNOWN

    def follow(frame: Frame) -> Any:
        value = operand(frame)
        if isinstance(value, Pointer):
            raise Stuck(node, _RAW_POINTER)
        return value.value if isinstance(value, Cell) else value

    return address if node.operator == "&" else follow


def _assignment(node: Node, scope: Scope) -> Compiled:
    if node.kind == "update_expression":
        target, value = node["argument"], constantly(1)
        gives_old = target.start == node.start
    else:
        target, value = node["left"], compile_expression(node["right"], scope)
        gives_old = False
    place = compile_place(target, scope)
    symbol = node.operator[:-1]  # the `+` of `+=` and of `++`

    def assign(frame: Frame) -> Any:
        new, cell = value(frame), place(frame)
        if cell is None:
            return frame.environment.lost_store(node)
        old = cell.value
        cell.value = frame.convert(combine(symbol, old, new, node) if symbol else new, cell.type, node)
        return old if gives_old else cell.value

    return assign


def _conditional(node: Node, scope: Scope) -> Compiled:
    test = compile_expression(node["condition"], scope)
    first, second = compile_expression(node["consequence"], scope), compile_expression(node["alternative"], scope)

    def choose(frame: Frame) -> Any:
        condition = test(frame)
        if is_number(condition):
            return first(frame) if condition else second(frame)
        if isinstance(condition, Term):
            return Term("where", (condition, as_operand(first(frame)), as_operand(second(frame))), node)
        return UNKNOWN

    return choose


def _conversion(kind: Node, value: Node, node: Node, scope: Scope) -> Compiled:
    operand = compile_expression(value, scope)
    return lambda frame: frame.convert(operand(frame), frame.resolve(kind), node)


def _cast(node: Node, scope: Scope) -> Compiled:
    return _conversion(node["type"], node["value"], node, scope)


def _size(node: Node, scope: Scope) -> Compiled:
    measured = node.get("type") or node["value"].stripped()
    place = compile_place(measured, scope)

    def measure(frame: Frame) -> Any:
        cell = place(frame)
        kind = cell.type if cell else frame.resolve(measured)
        return _POINTER_BYTES if kind.is_pointer else SIZES.get(kind.name, UNKNOWN)

    return measure


def _list(node: Node, scope: Scope) -> Compiled:
    if node.find("initializer_pair"):
        return stuck_at(node, Template("{place} has designated initialisers"))
    items = [compile_expression(child, scope) for child in node.children]
    return lambda frame: [item(frame) for item in items]


def _sequence(node: Node, scope: Scope) -> Compiled:
    items = _list(node, scope)
    return lambda frame: (items(frame) or [UNKNOWN])[-1]


def _call(node: Node, scope: Scope) -> Compiled:
    call = Call(node)
    if call.name in CASTS and call.template_arguments and call.arguments:
        return _conversion(call.template_arguments[0], call.arguments[0], node, scope)
    site = CallSite(
        call=call,
        node=node,
        name=call.name or call.function.compact,
        templates=call.template_arguments,
        receiver=compile_expression(call.receiver, scope) if call.receiver else None,
        receiver_place=compile_place(call.receiver, scope) if call.receiver else None,
        arguments=[compile_expression(argument, scope) for argument in call.arguments],
        places=[compile_place(argument, scope) for argument in call.arguments],
        callee=compile_place(call.function, scope),
        is_statement=node.parent is not None and node.parent.kind == "expression_statement",
        scope=dict(scope),
    )
    return lambda frame: frame.environment.call(site, frame)


_COMPILERS: dict[str, Callable[[Node, Scope], Compiled]] = {
    **dict.fromkeys(("identifier", "qualified_identifier", "template_function", "type_identifier"), _identifier),
    **dict.fromkeys(("initializer_list", "argument_list"), _list),
    **dict.fromkeys(("assignment_expression", "update_expression"), _assignment),
    **dict.fromkeys(("comma_expression", "parenthesized_expression"), _sequence),
    **dict.fromkeys(("cast_expression", "compound_literal_expression"), _cast),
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
