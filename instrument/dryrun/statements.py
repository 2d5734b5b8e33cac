"""Turns a statement into a Python function of a frame, which returns how control leaves it."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from ..cpp.syntax import Call, Node
from .expressions import Compiled, Scope, compile_expression, compile_place, stuck_at
from .values import AUTO, UNKNOWN, Cell, Refused, Stuck

if TYPE_CHECKING:
    from .machine import Frame

BREAK, CONTINUE, RETURN = "break", "continue", "return"
_NO_EFFECT = ("using_declaration", "static_assert_declaration", "preproc_call", "namespace_alias_definition")


def compile_statement(node: Node, scope: Scope) -> Compiled:
    if node.kind in _COMPILERS:
        return _COMPILERS[node.kind](node, scope)
    if node.kind in _NO_EFFECT:
        return lambda frame: None
    if node.kind.endswith("expression"):
        return _evaluated([node], scope)
    return stuck_at(node, "cannot be parsed" if node.kind == "ERROR" else f"has a {node.kind.replace('_', ' ')}")


def _in_turn(nodes: list[Node], scope: Scope) -> Compiled:
    statements = [compile_statement(node, scope) for node in nodes]

    def run(frame: "Frame") -> str | None:
        for statement in statements:
            if leaving := statement(frame):
                return leaving
        return None

    return run


def _evaluated(nodes: list[Node], scope: Scope) -> Compiled:
    if not nodes:
        return lambda frame: None
    # These macros declare the variable that is their last argument but one.
    if nodes[0].kind == "call_expression" and (call := Call(nodes[0])).name.startswith("GET_TILING_DATA"):
        return _tiling_data(call, scope)
    expression = compile_expression(nodes[0], scope)

    def run(frame: "Frame") -> None:
        expression(frame)

    return run


def _tiling_data(call: Call, scope: Scope) -> Compiled:
    if len(call.arguments) < 2 or "MEMBER" in call.name:
        return stuck_at(call.node, "reads part of its tiling data")
    source, key = compile_expression(call.arguments[-1], scope), call.node
    scope[call.arguments[-2].text] = key

    def run(frame: "Frame") -> None:
        payload = getattr(getattr(source(frame), "tensor", None), "payload", None)
        frame.cells[key] = Cell(UNKNOWN if payload is None else payload, AUTO)

    return run


def _declaration(node: Node, scope: Scope) -> Compiled:
    parts = [_declarator(node, declarator, scope) for declarator in node.fields.get("declarator", [])]

    def run(frame: "Frame") -> None:
        for part in parts:
            part(frame)

    return run if "type" in node.fields else stuck_at(node, "cannot be parsed")


def _declarator(declaration: Node, declarator: Node, scope: Scope) -> Compiled:
    initialiser, shape = (
        declarator.get("value"),
        declarator.get("declarator") if declarator.get("value") else declarator,
    )
    if shape is None or not shape.name:
        return stuck_at(declarator, "declares several names at once")
    value = initialiser and compile_expression(initialiser, scope)
    alias = initialiser and shape.kind == "reference_declarator" and compile_place(initialiser, scope)
    length = shape.kind == "array_declarator" and shape.get("size") and compile_expression(shape["size"], scope)
    scope[shape.name] = declarator

    def declare(frame: "Frame") -> None:
        cell = alias and alias(frame)
        given = value(frame) if value and not cell else None
        frame.cells[declarator] = cell or frame.declare(declaration, shape, given, length and length(frame))

    return declare


def _condition(holder: Node, scope: Scope) -> Compiled:
    clause = holder.get("condition")
    if clause is None:
        return lambda frame: 1
    if "ASCEND_IS_AIC" in holder.file.text[holder.start : clause.end]:
        return lambda frame: 0
    return compile_expression(clause.get("value") or clause, scope)


def _decided(value: Any, node: Node) -> bool:
    if type(value) not in (int, float):
        raise Stuck(node, "depends on a value that the source does not fix")
    return bool(value)


def _if(node: Node, scope: Scope) -> Compiled:
    test, first = _condition(node, scope), compile_statement(node["consequence"], dict(scope))
    otherwise = node.get("alternative")
    second = _in_turn(otherwise.children if otherwise else [], dict(scope))
    only_refuses = otherwise is None and bool(node["consequence"].find("throw_statement"))

    def run(frame: "Frame") -> str | None:
        condition = test(frame)
        if only_refuses and type(condition) is not int:
            return None
        return first(frame) if _decided(condition, node) else second(frame)

    return run


def _loop(node: Node, scope: Scope) -> Compiled:
    scope = dict(scope)
    start = _in_turn(node.fields.get("initializer", []), scope)
    test, update = _condition(node, scope), _evaluated(node.fields.get("update", []), scope)
    body, tests_last = compile_statement(node["body"], dict(scope)), node.kind == "do_statement"

    def run(frame: "Frame") -> str | None:
        start(frame)
        going = tests_last or _decided(test(frame), node)
        while going:
            frame.machine.spend(node)
            if (leaving := body(frame)) in (BREAK, RETURN):
                return RETURN if leaving == RETURN else None
            update(frame)
            going = _decided(test(frame), node)
        return None

    return run


def _switch(node: Node, scope: Scope) -> Compiled:
    subject, scope = _condition(node, scope), dict(scope)
    cases = [case for case in node["body"].children if case.kind == "case_statement"]
    labels = [case.get("value") and compile_expression(case["value"], scope) for case in cases]
    bodies = [_in_turn([part for part in case.children if part is not case.get("value")], scope) for case in cases]

    def run(frame: "Frame") -> str | None:
        value = subject(frame)
        _decided(1 if isinstance(value, str) else value, node)
        matches = [number for number, label in enumerate(labels) if label and label(frame) == value]
        defaults = [number for number, label in enumerate(labels) if not label]
        for body in bodies[(matches or defaults or [len(bodies)])[0] :]:
            if leaving := body(frame):
                return None if leaving == BREAK else leaving
        return None

    return run


def _return(node: Node, scope: Scope) -> Compiled:
    value = compile_expression(node.children[0], scope) if node.children else None

    def run(frame: "Frame") -> str:
        frame.result = value(frame) if value else UNKNOWN
        return RETURN

    return run


def _throw(node: Node, scope: Scope) -> Compiled:
    def run(frame: "Frame") -> None:
        raise Refused

    return run


def _alias(node: Node, scope: Scope) -> Compiled:
    def run(frame: "Frame") -> None:
        frame.types = frame.types | {node.name: frame.resolve(node["type"])}

    return run


def _conditional_section(node: Node, scope: Scope) -> Compiled:
    """A macro that the sources do not define is taken to be off, unless the compiler would define it."""
    name = node["name"].text
    body = [child for child in node.children[1:] if child is not node.get("alternative")]
    alternative = node.get("alternative")
    if name.startswith("__") or (alternative and alternative.kind != "preproc_else"):
        return stuck_at(node, "depends on the compiler's macros")
    branches = [_in_turn(body, scope), _in_turn(alternative.children if alternative else [], scope)]
    if_defined, otherwise = branches[:: -1 if "ifndef" in node.text[:12] else 1]
    return lambda frame: (if_defined if name in frame.machine.definitions.macros else otherwise)(frame)


_COMPILERS: dict[str, Callable[[Node, Scope], Compiled]] = {
    **dict.fromkeys(("for_statement", "while_statement", "do_statement"), _loop),
    "compound_statement": lambda node, scope: _in_turn(node.children, dict(scope)),
    "expression_statement": lambda node, scope: _evaluated(node.children, scope),
    "break_statement": lambda node, scope: lambda frame: BREAK,
    "continue_statement": lambda node, scope: lambda frame: CONTINUE,
    "declaration": _declaration,
    "if_statement": _if,
    "switch_statement": _switch,
    "return_statement": _return,
    "throw_statement": _throw,
    "alias_declaration": _alias,
    "preproc_ifdef": _conditional_section,
}
