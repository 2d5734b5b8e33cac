"""Tells which constants can take another value at run time."""

from ....instrument.cpp.flow import is_constexpr_if
from ....instrument.cpp.program import Program
from ....instrument.cpp.symbols import Variable
from ....instrument.cpp.syntax import Node

_NEED_CONSTANTS = ("template_argument_list", "array_declarator", "static_assert_declaration", "enumerator")


def loose_constants(program: Program) -> dict[Node, tuple[Node, ...]]:
    """Returns the values of the constants that could as well be computed at run time.

    Each comes with the declarations that must then be computed at run time: its own, and those that depend on it.
    """
    values = {
        variable: variable.initialiser
        for variable in program.variables
        if variable.is_constant and variable.initialiser and not variable.initialiser.kind.startswith("init")
    }
    roots = [file.root for file in (*program.kernel_files, *program.host_files)]
    uses = [(use, variable) for root in roots for use, variable in program.uses(root) if variable in values]
    # The parser takes a name among template arguments for a type.
    in_types = {node.text for root in roots for holder in root.find(*_NEED_CONSTANTS) for node in holder.walk()}
    rigid = {variable for use, variable in uses if _is_needed_to_compile(use)}
    for variable in values:
        if variable.name in in_types or len(variable.declaration.fields["declarator"]) > 1:
            rigid.add(variable)
    found = {}
    for constant, value in values.items():
        if program.category(constant) in ("integer", "real"):
            dependents = _with_dependents(constant, list(values), uses)
            if rigid.isdisjoint(dependents):
                found[value] = tuple(variable.declaration for variable in dependents)
    return found


def _with_dependents(
    constant: Variable, constants: list[Variable], uses: list[tuple[Node, Variable]]
) -> list[Variable]:
    found, pending = [constant], [constant]
    while pending:
        known = pending.pop(0)
        mentions = [use for use, variable in uses if variable is known]
        for other in constants:
            if other not in found and any(map(other.declaration.contains, mentions)):
                found.append(other)
                pending.append(other)
    return found


def _is_needed_to_compile(use: Node) -> bool:
    for holder in use.ancestors():
        if is_constexpr_if(holder) and holder["condition"].contains(use):
            return True
        if holder.kind == "case_statement" and holder.get("value") is use:
            return True
    return False
