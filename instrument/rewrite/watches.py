"""Puts watches around a kernel's statements, through which the emulator sees its C++ scalars and what runs.

They are the templates of emulator/kernel/ascend_emu/watch.h. Every line keeps its place.
"""

from dataclasses import dataclass

from ...core.operator import Sources
from ..cpp.flow import is_constexpr_if
from ..cpp.program import Program
from ..cpp.sides import head_of
from ..cpp.symbols import Function, Variable
from ..cpp.syntax import Node
from .edits import Edit, apply, needs_braces, replace

_STATEMENTS = ("expression_statement", "declaration", "return_statement")
_HOLDERS = ("statement", "declaration", "else_clause", "for_range_loop")  # how the kinds end that may hold statements
# A variable of a template's type is of the category `other`. The watches pass over what turns out to be no number.
_MAY_BE_NUMBERS = ("real", "integer", "other")
_EFFECTS = ("call_expression", "update_expression", "assignment_expression")
_REAL_TYPES = ("float", "half")


@dataclass(frozen=True)
class Watched:
    """The sources with watches in them."""

    sources: Sources
    statements: list[Node]  # by the numbers that the engine reports. An `if` stands there by its condition.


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
        edits += _within(program, body, statements)
    return Watched(apply(program.sources, edits), statements)


def _within(program: Program, node: Node, statements: list[Node]) -> list[Edit]:
    """Returns the watches in a node, in the order of the source, and adds what they watch to the statements."""
    if node.kind in _STATEMENTS:
        if not _stands_alone(node):
            return []
        statements.append(node)
        return _around(program, node, len(statements) - 1)
    opening, closing = [], []
    if node.kind == "if_statement" and _is_plain_branch(node):
        statements.append(node["condition"])
        opening, closing = _around_branch(program, node, len(statements) - 1)
    inner = (child for child in node.children if child.kind.endswith(_HOLDERS) or child.kind.startswith("preproc_"))
    return [*opening, *(edit for child in inner for edit in _within(program, child, statements)), *closing]


def results_of(program: Program, statement: Node) -> list[str]:
    """Returns the scalars that the statement gives a value. For a condition, those that its branches assign."""
    if statement.kind == "condition_clause" and (branch := statement.parent):
        assignments = filter(None, map(_assignment_of, branch.find("expression_statement")))
        # An element of an array is left out, since the condition may be what keeps its index in bounds.
        targets = (one["left"] for one in assignments if not one["left"].find("subscript_expression"))
        targets = (target for target in targets if _is_a_place(program, target))
        return list(dict.fromkeys(target.compact for target in targets if not _is_new_in(program, target, branch)))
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
    """Tells a statement from the declaration in a loop's head."""
    holder = statement.parent
    if holder is None or not statement.text.endswith(";"):
        return False
    if statement.kind == "declaration":
        return holder.kind == "compound_statement"
    return holder.kind == "compound_statement" or (
        needs_braces(statement) and holder.get("initializer") is not statement
    )


def _is_plain_branch(branch: Node) -> bool:
    """Tells whether an `if` is decided at run time by one expression, and lies whole on one side of each `#if`."""
    parts = branch["condition"].children
    has_label = bool(branch.find("labeled_statement")) or any(
        not branch.contains(label.enclosing("switch_statement") or label.file.root)
        for label in branch.find("case_statement")
    )
    return len(parts) == 1 and parts[0].kind != "declaration" and not is_constexpr_if(branch) and not has_label


def _around_branch(program: Program, branch: Node, number: int) -> tuple[list[Edit], list[Edit]]:
    """Returns the edits that come before the statements in an `if`, and those that come after."""
    condition = branch["condition"]
    may_return = "true" if branch.find("return_statement") else "false"
    operands = _listed(number, [node.compact for node in operands_of(program, condition)])
    opening = [
        _at(branch, branch.start, f"{{ ascend_emu::WatchedBranch ascend_emu_branch; ascend_emu::watch({operands}); "),
        _at(branch, condition.start, f"(ascend_emu_branch.decides({may_return}, static_cast<bool>("),
        _at(branch, condition.end, ")))"),
    ]
    chosen = ", ".join(results_of(program, condition))
    return opening, [_at(branch, branch.end, f" ascend_emu_branch.chooses({chosen}); }}")]


def _around(program: Program, statement: Node, number: int) -> list[Edit]:
    operands = _listed(number, [node.compact for node in operands_of(program, statement)])
    before, after = f"ascend_emu::watch({operands}); ", ""
    if results := results_of(program, statement):
        after = f" ascend_emu::watch_results({', '.join(results)});"
    if needs_braces(statement):
        before, after = "{ " + before, after + " }"
    edits = [_at(statement, statement.start, before)]
    # The engine may put another value in a real variable.
    if results and statement.kind == "declaration" and statement["type"].text in _REAL_TYPES:
        qualifiers = (child for child in statement.children if child.kind == "type_qualifier")
        edits += [replace(qualifier, "") for qualifier in qualifiers if qualifier.text == "const"]
    if returned := _returned_real(program, statement):
        edits += [_at(statement, returned.start, " ascend_emu::watch_returned("), _at(statement, returned.end, ")")]
    return [*edits, _at(statement, statement.end, after)]


def operands_of(program: Program, statement: Node) -> list[Node]:
    """Returns the scalars that the statement reads, of those that exist before it."""
    assignment = _assignment_of(statement)
    overwritten = assignment["left"] if assignment and assignment.operator == "=" else None
    found: dict[str, Node] = {}
    for node, variable in program.uses(statement):
        while _is_an_array(variable) and node.parent and node.parent.kind == "subscript_expression":
            node = node.parent
        if not _is_new_in(program, node, statement) and node is not overwritten and _is_a_place(program, node):
            found.setdefault(node.compact, node)
    return list(found.values())


def _is_new_in(program: Program, place: Node, statement: Node) -> bool:
    """Tells whether a place is named through a variable that the statement declares."""
    return any(statement.contains(used.declarator) for part in place.walk() if (used := program.resolve(part)))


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
