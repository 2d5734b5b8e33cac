"""Puts watches around a kernel's statements, through which the emulator sees its C++ scalars and what runs.

They are the templates of emulator/kernel/ascend_emu/watch.h. Every line keeps its place.
"""

from dataclasses import dataclass

from ...core.operator import Sources
from ..cpp.program import Program
from ..cpp.sides import head_of
from ..cpp.symbols import Function, Variable
from ..cpp.syntax import Node
from .edits import Edit, apply, needs_braces

_STATEMENTS = ("expression_statement", "declaration", "return_statement")
# A variable of a template's type is of the category `other`. The watches pass over what turns out to be no number.
_MAY_BE_NUMBERS = ("real", "integer", "other")
_EFFECTS = ("call_expression", "update_expression", "assignment_expression")
_REAL_TYPES = ("float", "half")


@dataclass(frozen=True)
class Watched:
    """The sources with watches in them."""

    sources: Sources
    statements: list[Node]  # by the numbers that the engine reports


def with_watches(program: Program) -> Watched:
    """Watches the statements of every function of the kernel that can only run on the device."""
    statements: list[Node] = []
    edits: list[Edit] = []
    for function in program.functions.values():
        if not _can_be_watched(program, function):
            continue
        body = function.node["body"]
        parameters = [one.name for one in function.parameters if one and _may_be_a_number(program, one)]
        edits.append(_at(body, body.start + 1, f" ascend_emu::WatchedCall ascend_emu_call({_listed(0, parameters)});"))
        for statement in filter(_stands_alone, body.find(*_STATEMENTS)):
            edits += _around(program, statement, len(statements))
            statements.append(statement)
    return Watched(apply(program.sources, edits), statements)


def results_of(program: Program, statement: Node) -> list[str]:
    """Returns the scalars that the statement gives a value."""
    if statement.kind == "declaration":
        declared = (program.visible(node.name, node["value"]) for node in _initialised_in(statement))
        return [variable.name for variable in declared if variable and _may_be_a_number(program, variable)]
    target = _assignment_of(statement)
    return [target["left"].compact] if target and _is_a_place(program, target["left"]) else []


def _can_be_watched(program: Program, function: Function) -> bool:
    node = function.node
    if program.is_host(node) or "body" not in node.fields or node["body"].kind != "compound_statement":
        return False
    head = head_of(node)
    return "__aicore__" in head and "constexpr" not in head and not node.find("ERROR")


def _stands_alone(statement: Node) -> bool:
    """Tells a statement from the declaration in a loop's head, and from one in a lambda or a local class."""
    holder = statement.parent
    if holder is None or not statement.text.endswith(";"):
        return False
    if statement.enclosing("lambda_expression", "field_declaration_list") not in (None, _class_around(statement)):
        return False
    if statement.kind == "declaration":
        return holder.kind == "compound_statement"
    return holder.kind == "compound_statement" or (
        needs_braces(statement) and holder.get("initializer") is not statement
    )


def _class_around(statement: Node) -> Node | None:
    function = statement.enclosing("function_definition")
    return function.enclosing("field_declaration_list") if function else None


def _around(program: Program, statement: Node, number: int) -> list[Edit]:
    before, after = f"ascend_emu::watch({_listed(number, _operands_of(program, statement))}); ", ""
    if results := results_of(program, statement):
        after = f" ascend_emu::watch_results({', '.join(results)});"
    if needs_braces(statement):
        before, after = "{ " + before, after + " }"
    edits = [_at(statement, statement.start, before)]
    if returned := _returned_real(program, statement):
        edits += [_at(statement, returned.start, " ascend_emu::watch_returned("), _at(statement, returned.end, ")")]
    return [*edits, _at(statement, statement.end, after)]


def _operands_of(program: Program, statement: Node) -> list[str]:
    """Returns the scalars that the statement reads, of those that exist before it."""
    assignment = _assignment_of(statement)
    overwritten = assignment["left"] if assignment and assignment.operator == "=" else None
    found = []
    for node, variable in program.uses(statement):
        while _is_an_array(variable) and node.parent and node.parent.kind == "subscript_expression":
            node = node.parent
        is_new = any(statement.contains(used.declarator) for part in node.walk() if (used := program.resolve(part)))
        if not is_new and node is not overwritten and _is_a_place(program, node):
            found.append(node.compact)
    return list(dict.fromkeys(found))


def _is_a_place(program: Program, node: Node) -> bool:
    """Tells whether this names a scalar, and can be evaluated once more with no effect."""
    variable = program.base_of(node)
    if variable is None or node.find(*_EFFECTS) or (node.parent and node.parent.get("function") is node):
        return False
    if node.kind == "subscript_expression":
        return _is_an_array(variable)
    return node.kind in ("identifier", "field_expression") and _may_be_a_number(program, variable)


def _may_be_a_number(program: Program, variable: Variable) -> bool:
    is_pack = "..." in variable.declaration.text and variable.is_parameter
    return program.category(variable) in _MAY_BE_NUMBERS and not _is_an_array(variable) and not is_pack


def _is_an_array(variable: Variable) -> bool:
    declarator = variable.declarator
    return (declarator["declarator"] if declarator.kind == "init_declarator" else declarator).kind == "array_declarator"


def _initialised_in(declaration: Node) -> list[Node]:
    declarators = (node for node in declaration.children if node.kind == "init_declarator")
    return [node for node in declarators if node["declarator"].kind == "identifier"]


def _assignment_of(statement: Node) -> Node | None:
    is_assignment = statement.kind == "expression_statement" and statement.children
    return statement.children[0] if is_assignment and statement.children[0].kind == "assignment_expression" else None


def _returned_real(program: Program, statement: Node) -> Node | None:
    function = program.function_of(statement)
    returned_type = function.node.get("type") if function else None
    if statement.kind != "return_statement" or not statement.children or function is None or returned_type is None:
        return None
    is_by_value = function.node["declarator"].kind == "function_declarator"
    is_real = is_by_value and returned_type.text in _REAL_TYPES
    return statement.children[0] if is_real and statement.children[0].kind != "initializer_list" else None


def _listed(number: int, names: list[str]) -> str:
    return ", ".join((str(number), *names))


def _at(node: Node, offset: int, text: str) -> Edit:
    return Edit(node.file.path, offset, offset, text)
