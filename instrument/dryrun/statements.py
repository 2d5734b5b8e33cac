"""Turns a statement into a Python function of a frame, which returns how control leaves it."""

from collections.abc import Callable
from typing import Any

from ...core.messages import Template
from ..cpp.syntax import Call, Node
from .expressions import compile_expression, compile_place, constantly, stuck_at
from .frame import Compiled, Frame, Scope
from .values import AUTO, CANNOT_BE_PARSED, UNKNOWN, Cell, InputsRefused, Name, Pointer, Stuck, is_integer, is_number

BREAK, CONTINUE, RETURN = "break", "continue", "return"
_NO_EFFECT = ("using_declaration", "static_assert_declaration", "preproc_call", "namespace_alias_definition")
_UNDECIDED = Template("{place} depends on a value that the source does not fix")


def compile_statement(node: Node, scope: Scope) -> Compiled:
    if node.kind in _COMPILERS:
        return _COMPILERS[node.kind](node, scope)
    if node.kind in _NO_EFFECT:
        return constantly(None)
    if node.kind.endswith("expression"):
        return _evaluated([node], scope)
    if node.kind == "ERROR":
        return stuck_at(node, CANNOT_BE_PARSED)
    return stuck_at(node, Template("{place} has a {statement}"), statement=node.kind.replace("_", " "))


def _in_turn(nodes: list[Node], scope: Scope) -> Compiled:
    statements = [compile_statement(node, scope) for node in nodes]

    def run(frame: Frame) -> str | None:
        for statement in statements:
            if leaving := statement(frame):
                return leaving
        return None

    return run


def _evaluated(nodes: list[Node], scope: Scope) -> Compiled:
    if not nodes:
        return constantly(None)
    if nodes[0].kind == "call_expression" and (call := Call(nodes[0])).name.startswith("GET_TILING_DATA"):
        return _tiling_data(call, scope)
    expression = compile_expression(nodes[0], scope)

    def run(frame: Frame) -> None:
        expression(frame)

    return run


def _tiling_data(call: Call, scope: Scope) -> Compiled:
    """Compiles one of the macros that declare their last argument but one, and fill it from their last."""
    if len(call.arguments) < 2 or "MEMBER" in call.name:
        return stuck_at(call.node, Template("{place} reads part of its tiling data"))
    source, key = compile_expression(call.arguments[-1], scope), call.node
    scope[call.arguments[-2].text] = key

    def run(frame: Frame) -> None:
        address = source(frame)
        payload = address.tensor.payload if isinstance(address, Pointer) else None
        frame.cells[key] = Cell(UNKNOWN if payload is None else payload, AUTO)

    return run


def _declaration(node: Node, scope: Scope) -> Compiled:
    parts = [_declarator(node, declarator, scope) for declarator in node.fields.get("declarator", [])]

    def run(frame: Frame) -> None:
        for part in parts:
            part(frame)

    return run if "type" in node.fields else stuck_at(node, CANNOT_BE_PARSED)


def _declarator(declaration: Node, declarator: Node, scope: Scope) -> Compiled:
    initialiser = declarator.get("value")
    shape = declarator.get("declarator") if initialiser else declarator
    if shape is None or not shape.name:
        return stuck_at(declarator, Template("{place} declares several names at once"))
    value = referred = length = constantly(None)
    if initialiser:
        value = compile_expression(initialiser, scope)
    if initialiser and shape.kind == "reference_declarator":
        referred = compile_place(initialiser, scope)
    if shape.kind == "array_declarator" and "size" in shape.fields:
        length = compile_expression(shape["size"], scope)
    scope[shape.name] = declarator

    def declare(frame: Frame) -> None:
        frame.cells[declarator] = referred(frame) or frame.declare(declaration, shape, value(frame), length(frame))

    return declare


def _condition(holder: Node, scope: Scope) -> Compiled:
    clause = holder.get("condition")
    if clause is None:
        return constantly(1)
    if "ASCEND_IS_AIC" in holder.file.text[holder.start : clause.end]:
        return constantly(0)  # this is a vector core
    return compile_expression(clause.get("value") or clause, scope)


def _decided(value: Any, node: Node) -> bool:
    if not is_number(value):
        raise Stuck(node, _UNDECIDED)
    return bool(value)


def _if(node: Node, scope: Scope) -> Compiled:
    test, first = _condition(node, scope), compile_statement(node["consequence"], dict(scope))
    otherwise = node.get("alternative")
    second = _in_turn(otherwise.children if otherwise else [], dict(scope))
    # A check of something that is not known is taken to pass.
    only_refuses = otherwise is None and bool(node["consequence"].find("throw_statement"))

    def run(frame: Frame) -> str | None:
        condition = test(frame)
        if only_refuses and not is_integer(condition):
            return None
        return first(frame) if _decided(condition, node) else second(frame)

    return run


def _loop(node: Node, scope: Scope) -> Compiled:
    scope = dict(scope)
    start = _in_turn(node.fields.get("initializer", []), scope)
    test, update = _condition(node, scope), _evaluated(node.fields.get("update", []), scope)
    body, tests_last = compile_statement(node["body"], dict(scope)), node.kind == "do_statement"

    def run(frame: Frame) -> str | None:
        start(frame)
        going = tests_last or _decided(test(frame), node)
        while going:
            frame.environment.spend(node)
            leaving = body(frame)
            if leaving == RETURN:
                return RETURN
            if leaving == BREAK:
                break
            update(frame)
            going = _decided(test(frame), node)
        return None

    return run


def _switch(node: Node, scope: Scope) -> Compiled:
    subject, scope = _condition(node, scope), dict(scope)
    cases = [case for case in node["body"].children if case.kind == "case_statement"]
    labels = [compile_expression(case["value"], scope) if "value" in case.fields else None for case in cases]
    bodies = [_in_turn([part for part in case.children if part is not case.get("value")], scope) for case in cases]

    def run(frame: Frame) -> str | None:
        value = subject(frame)
        if not (is_number(value) or isinstance(value, Name)):
            raise Stuck(node, _UNDECIDED)
        matches = [number for number, label in enumerate(labels) if label and label(frame) == value]
        defaults = [number for number, label in enumerate(labels) if not label]
        for body in bodies[min(matches or defaults, default=len(bodies)) :]:
            if leaving := body(frame):
                return None if leaving == BREAK else leaving
        return None

    return run


def _return(node: Node, scope: Scope) -> Compiled:
    value = compile_expression(node.children[0], scope) if node.children else None

    def run(frame: Frame) -> str:
        frame.result = value(frame) if value else UNKNOWN
        return RETURN

    return run


def _throw(node: Node, scope: Scope) -> Compiled:
    def run(frame: Frame) -> None:
        raise InputsRefused

    return run


def _alias(node: Node, scope: Scope) -> Compiled:
    def run(frame: Frame) -> None:
        frame.types = frame.types | {node.name: frame.resolve(node["type"])}

    return run


def _conditional_section(node: Node, scope: Scope) -> Compiled:
    """Compiles an #ifdef. A macro that the sources do not define is off, unless the compiler might define it."""
    name = node["name"].text
    body = [child for child in node.children[1:] if child is not node.get("alternative")]
    alternative = node.get("alternative")
    if name.startswith("__") or (alternative and alternative.kind != "preproc_else"):
        return stuck_at(node, Template("{place} depends on the compiler's macros"))
    first, second = _in_turn(body, scope), _in_turn(alternative.children if alternative else [], scope)
    wants_defined = "ifndef" not in node.file.text[node.start : node["name"].start]

    def run(frame: Frame) -> str | None:
        is_defined = name in frame.environment.definitions.macros
        return first(frame) if is_defined == wants_defined else second(frame)

    return run


_COMPILERS: dict[str, Callable[[Node, Scope], Compiled]] = {
    **dict.fromkeys(("for_statement", "while_statement", "do_statement"), _loop),
    "compound_statement": lambda node, scope: _in_turn(node.children, dict(scope)),
    "expression_statement": lambda node, scope: _evaluated(node.children, scope),
    "break_statement": lambda node, scope: constantly(BREAK),
    "continue_statement": lambda node, scope: constantly(CONTINUE),
    "declaration": _declaration,
    "if_statement": _if,
    "switch_statement": _switch,
    "return_statement": _return,
    "throw_statement": _throw,
    "alias_declaration": _alias,
    "preproc_ifdef": _conditional_section,
}
