"""Which constants can take another value at run time."""

from ....instrument.cpp.flow import is_constexpr_if
from ....instrument.cpp.program import Program
from ....instrument.cpp.symbols import Variable
from ....instrument.cpp.syntax import Node

_RIGID = ("template_argument_list", "array_declarator", "static_assert_declaration", "enumerator")


def loose_constants(program: Program) -> dict[Node, tuple[Node, ...]]:
    """The values of those that could as well be computed at run time, each with the declarations that follow it."""
    constants = [v for v in program.variables if v.is_constant and v.initialiser and v.initialiser.kind[:4] != "init"]
    files = (*program.kernel_files, *program.host_files)
    uses = [(use, used) for file in files for use, used in program.uses(file.root) if used in constants]
    # The parser takes a name among template arguments for a type.
    in_types = {node.text for file in files for rigid in file.root.find(*_RIGID) for node in rigid.walk()}
    rigid = {used for use, used in uses if _is_needed_to_compile(use)} | {v for v in constants if v.name in in_types}
    rigid |= {v for v in constants if len(v.declaration.fields["declarator"]) > 1}
    found = {}
    for constant in (v for v in constants if program.category(v) in ("integer", "real")):
        followers: list[Variable] = [constant]
        for known in followers:  # which grows meanwhile
            users = [use for use, used in uses if used is known]
            followers += [v for v in constants if v not in followers and any(map(v.declaration.contains, users))]
        if rigid.isdisjoint(followers):
            found[constant.initialiser] = tuple(variable.declaration for variable in followers)
    return found


def _is_needed_to_compile(use: Node) -> bool:
    return any(
        (is_constexpr_if(holder) and holder["condition"].contains(use)) or holder.get("value") is use
        for holder in use.ancestors()
        if holder.kind in ("if_statement", "case_statement")
    )
