"""Mutations of a statement that should not be there, stands in the wrong place, or assigns in the wrong way."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from ....core.kinds.arithmetic import LOGIC
from ....core.kinds.kind import Kind
from ....core.kinds.memory import UNINITIALISED
from ....core.kinds.ordering import CROSS_CORE_SYNC, MISSING_SYNC
from ....core.messages import say
from ....instrument.ascendc import api, cube
from ....instrument.cpp.flow import LOOPS
from ....instrument.cpp.program import Program
from ....instrument.cpp.symbols import Variable
from ....instrument.cpp.syntax import Node
from ....instrument.rewrite.choices import Choice
from ....instrument.rewrite.edits import insert_after, insert_before, remove, replace, rewritten
from .context import MutationContext
from .mutation import Mutation, Wording, inserting, shown
from .priors import likeness
from .rules import MutationRule

_NEVER_MOVED = ("InitBuffer", "SetGlobalBuffer", "printf", "DumpTensor")
_KIND_OF_CALL = {
    **dict.fromkeys(("SetFlag", "WaitFlag", "EnQue", "FreeTensor", "SyncAll"), MISSING_SYNC),
    **dict.fromkeys(cube.CROSS_CORE_FLAGS, CROSS_CORE_SYNC),
}
# In statements: how far one is moved within its block, and how far off a loop may be that it is moved into.
_FARTHEST_MOVE = 4
_LOOPS_BEFORE, _LOOPS_AFTER = 2, 3

_PER_STATEMENT_PASSED = 8  # a penalty, for each after the first
_SAME_NAME = -30  # a bonus, for a member that is set from a value of its own name


class _Move(NamedTuple):
    """Where a statement may belong."""

    rule: MutationRule
    beside: Node
    is_after: bool
    penalty: int = 0


def mutations(context: MutationContext) -> Iterator[Mutation]:
    for block in context.blocks:
        for at, statement in enumerate(block):
            name = api.called_by(statement)
            if statement.kind != "expression_statement" or name in _NEVER_MOVED or name.isupper():
                continue
            kind = _KIND_OF_CALL.get(name, LOGIC)
            for move in _moves(block, at):
                if _means_the_same(context.program, statement, move.beside):
                    yield _moving(statement, move, kind, is_next=move.beside in block[at + 1 : at + 2])
            if name not in api.COPIES:
                yield _removing(context, statement, kind)
    for function in context.program.functions.values():
        for assignment in function.node.find("assignment_expression"):
            yield from _other_assignments(context.program, assignment)
    for variable in context.program.variables:
        if _is_never_set(context, variable):
            yield from _assignments_to(context, variable)


def _moves(block: list[Node], at: int) -> Iterator[_Move]:
    statement = block[at]
    for to in range(max(at - _FARTHEST_MOVE, 0), min(at + _FARTHEST_MOVE + 1, len(block))):
        if to != at:
            rule = MutationRule.STATEMENT_TOO_EARLY if to > at else MutationRule.STATEMENT_TOO_LATE
            yield _Move(rule, block[to], is_after=to > at, penalty=_PER_STATEMENT_PASSED * (abs(to - at) - 1))
    holder = statement.parent.parent if statement.parent else None
    if holder and holder.kind in (*LOOPS, "if_statement") and holder.in_block:
        yield _Move(MutationRule.STATEMENT_WRONGLY_INSIDE, holder, is_after=True)
        yield _Move(MutationRule.STATEMENT_WRONGLY_INSIDE, holder, is_after=False)
    for loop in block[max(at - _LOOPS_BEFORE, 0) : at + _LOOPS_AFTER + 1]:
        if loop.kind not in LOOPS or loop["body"].kind != "compound_statement" or not loop["body"].children:
            continue
        if loop.start > statement.start:
            yield _Move(MutationRule.STATEMENT_WRONGLY_OUTSIDE, loop["body"].children[0], is_after=False)
        else:
            yield _Move(MutationRule.STATEMENT_WRONGLY_OUTSIDE, loop["body"].children[-1], is_after=True)


def _means_the_same(program: Program, statement: Node, elsewhere: Node) -> bool:
    """Tells whether each name in the statement would stand for the same variable there."""
    return all(program.visible(name.text, elsewhere) is program.resolve(name) for name in statement.find("identifier"))


def _moving(statement: Node, move: _Move, kind: Kind, *, is_next: bool) -> Mutation:
    other = move.beside
    if is_next and other.kind == statement.kind:
        edits = (replace(statement, other.text), replace(other, statement.text))  # any barrier stays between them
    elif move.is_after:
        edits = (remove(statement), *insert_after(other, [statement.text]))
    else:
        edits = (remove(statement), *insert_before(other, [statement.text]))
    choices = Choice(statement, "", "instead"), Choice(other, statement.text, "after" if move.is_after else "before")
    return Mutation(move.rule, statement, edits, choices, partial(_describe_move, statement, move), move.penalty, kind)


def _describe_move(statement: Node, move: _Move) -> Wording:
    code, line = statement.code, move.beside.lines[-1 if move.is_after else 0].line
    if move.is_after:
        return Wording(say("`{code}` belongs after line {line}", code=code, line=line), say("Move it there."))
    return Wording(say("`{code}` belongs before line {line}", code=code, line=line), say("Move it there."))


def _removing(context: MutationContext, statement: Node, kind: Kind) -> Mutation:
    return Mutation(
        MutationRule.EXTRA_STATEMENT,
        statement,
        edits=(remove(statement),),
        choices=(Choice(statement, "", "instead"),),
        describe=partial(_describe_removal, statement),
        penalty=context.priors.of_names(statement, statement.text, ""),
        kind=kind,
    )


def _describe_removal(statement: Node) -> Wording:
    return Wording(say("`{code}` should not be there", code=statement.code), say("Remove it."))


def _other_assignments(program: Program, assignment: Node) -> Iterator[Mutation]:
    left, statement = assignment["left"], assignment.parent
    if statement is None or statement.kind != "expression_statement" or not statement.in_block:
        return
    variable = program.resolve(left)
    if variable is None or program.category(variable) not in ("integer", "real"):
        return
    for operator in ("=", "+=", "-="):
        if operator != assignment.operator:
            edit = replace(assignment, f"{left.text} {operator} {assignment['right'].text}")
            choice = Choice(statement, rewritten(statement, [edit]), "instead")
            yield Mutation(
                MutationRule.WRONG_ASSIGNMENT, assignment, (edit,), (choice,), partial(_describe_assignment, choice)
            )


def _describe_assignment(choice: Choice) -> Wording:
    old, new = choice.target.code, shown(choice.text)
    return Wording(say("`{old}` should be `{new}`", old=old, new=new), say("Write `{new}`", new=new))


def _is_never_set(context: MutationContext, variable: Variable) -> bool:
    """Tells whether it is a number in a class or in the tiling data that is read, and is only ever zero."""
    if not variable.owner or any(value.compact not in ("0", "0.0f", "{}") for value in variable.values):
        return False
    return context.program.category(variable) in ("integer", "real") and not context.priors.is_unread(variable)


def _assignments_to(context: MutationContext, member: Variable) -> Iterator[Mutation]:
    """Adds one after the last assignment to another member, in each function that has such."""
    program = context.program
    values = [value for other in program.variables if other.owner == member.owner for value in other.values]
    assignments = [value.parent for value in values if value.parent and value.parent.operator == "="]
    last_by_function = {program.function_of(node): node for node in sorted(assignments, key=lambda node: node.start)}
    for last in last_by_function.values():
        statement = last.statement
        if not statement.in_block:
            continue
        target = last["left"].text.removesuffix(last["left"].name) + member.name
        for value in context.scope(statement).named(program.category(member)):
            penalty = round(_SAME_NAME * likeness(value, target)) + context.priors.of_names(statement, "", value)
            lines = [f"{target} = {value};"]
            yield inserting(
                MutationRule.MISSING_ASSIGNMENT, statement, lines, is_after=True, kind=UNINITIALISED, penalty=penalty
            )
