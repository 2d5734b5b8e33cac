"""A statement that should not be there, stands in the wrong place, or assigns in the wrong way."""

from collections.abc import Iterator

from ....instrument.ascendc import api
from ....instrument.cpp.flow import LOOPS
from ....instrument.cpp.syntax import Node
from ....instrument.rewrite.choices import Alternative
from ....instrument.rewrite.edits import insert_after, insert_before, remove, replace, rewritten
from ..small_edit import SmallEdit, inserting, shown
from .context import Context
from .priors import likeness

_FARTHEST = 4
_FIXED = ("InitBuffer", "SetGlobalBuffer", "printf", "DumpTensor")
_ORDERING = ("SetFlag", "WaitFlag", "EnQue", "FreeTensor", "SyncAll")


def edits(context: Context) -> Iterator[SmallEdit]:
    for block in context.blocks:
        for at, statement in enumerate(block):
            name = api.called_by(statement)
            if statement.kind != "expression_statement" or name in _FIXED or name.isupper():
                continue
            kind = "missing-sync" if name in _ORDERING else "logic"
            yield from _moves(context, block, at, kind)
            if name not in api.COPIES:
                slip = 3.0 + context.priors.of_names(statement, statement.text, "")
                mistake, nothing = f"{shown(statement.text)} should not be there", Alternative(statement, "", "instead")
                yield SmallEdit(statement, (remove(statement),), (nothing,), mistake, "Remove it.", slip, kind)
    for function in context.program.functions.values():
        for assignment in function.node.find("assignment_expression"):
            if assignment.parent and assignment.parent.kind == "expression_statement" and assignment.parent.in_block:
                yield from _other_assignments(context, assignment)
    yield from _forgotten_assignments(context)


def _moves(context: Context, block: list[Node], at: int, kind: str) -> Iterator[SmallEdit]:
    statement = block[at]
    places = [
        (block[to], to > at, 2.2 + 0.25 * abs(to - at)) for to in range(len(block)) if 0 < abs(to - at) <= _FARTHEST
    ]
    # Out of its loop or branch, and into the loop beside it.
    holder = statement.parent and statement.parent.parent
    if holder and holder.kind in (*LOOPS, "if_statement") and holder.in_block:
        places += [(holder, False, 3.1), (holder, True, 3.1)]
    for loop in (other for other in block[max(at - 2, 0) : at + 4] if other.kind in LOOPS):
        inner = loop["body"].children if loop["body"].kind == "compound_statement" else []
        places += [(inner[0], False, 3.2) if loop.start > statement.start else (inner[-1], True, 3.2)] if inner else []
    for other, is_after, slip in places:
        names = [(node.text, context.program.resolve(node)) for node in statement.find("identifier")]
        if any(context.program.visible(name, other) is not variable for name, variable in names):
            continue
        if other in block[at + 1 : at + 2] and other.kind == statement.kind:
            edits = (replace(statement, other.text), replace(other, statement.text))  # any barrier stays between them
        else:
            edits = (remove(statement), *(insert_after if is_after else insert_before)(other, [statement.text]))
        side = "after" if is_after else "before"
        alternatives = Alternative(statement, "", "instead"), Alternative(other, statement.text, side)
        mistake = f"{shown(statement.text)} belongs {side} line {other.location.line}"
        yield SmallEdit(statement, edits, alternatives, mistake, "Move it there.", slip - 0.01 * is_after, kind)


def _other_assignments(context: Context, assignment: Node) -> Iterator[SmallEdit]:
    left, statement = assignment["left"], assignment.statement
    variable = context.program.resolve(left)
    if variable is None or context.program.category(variable) not in ("integer", "real"):
        return
    for operator in (operator for operator in ("=", "+=", "-=") if operator != assignment.operator):
        edit = replace(assignment, f"{left.text} {operator} {assignment['right'].text}")
        text = rewritten(statement, [edit])
        mistake = f"{shown(statement.text)} should be {shown(text)}"
        yield SmallEdit(
            assignment, (edit,), (Alternative(statement, text, "instead"),), mistake, f"Write {shown(text)}", 2.6
        )


def _forgotten_assignments(context: Context) -> Iterator[SmallEdit]:
    """A member or a field of the tiling data that is read and never set."""
    program = context.program
    for variable in program.variables:
        is_unset = variable.owner and all(value.compact in ("0", "0.0f", "{}") for value in variable.values)
        if not is_unset or program.category(variable) not in ("integer", "real") or context.priors.is_unread(variable):
            continue
        siblings = [value for v in program.variables if v.owner == variable.owner for value in v.values]
        assignments = [value.parent for value in siblings if value.parent and value.parent.operator == "="]
        for last in {program.function_of(node): node for node in sorted(assignments, key=lambda n: n.start)}.values():
            statement, target = last.statement, last["left"].text.removesuffix(last["left"].name) + variable.name
            for value in context.scope(statement).named(program.category(variable)) if statement.in_block else ():
                text = f"{target} = {value};"
                slip = 2.5 - likeness(value, target) + context.priors.of_names(statement, "", value)
                yield inserting(statement, True, [text], slip, "uninitialised")
