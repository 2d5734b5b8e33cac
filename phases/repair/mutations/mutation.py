"""A mutation: a small edit that can be tried without a build of its own."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from ....core.kinds.kind import Kind
from ....core.messages import Message, say
from ....instrument.cpp.byte_view import readable
from ....instrument.cpp.syntax import Node
from ....instrument.rewrite.choices import Choice
from ....instrument.rewrite.edits import Edit, insert_after, insert_before, rewritten
from .rules import MutationRule


class Wording(NamedTuple):
    """What a user is told of a mutation."""

    mistake: Message  # a clause, for `Kind.mutation_wording`
    change: Message  # a sentence


@dataclass(frozen=True, eq=False)
class Mutation:
    """One application of a rule."""

    rule: MutationRule
    node: Node  # where the mistake was made, if this is the repair
    edits: tuple[Edit, ...]
    choices: tuple[Choice, ...]  # the same, in the form that is switched on at run time
    describe: Callable[[], Wording] = field(repr=False)  # called for a few of many thousands
    penalty: int = 0  # points that are added to the rule's tier
    kind: Kind | None = None  # None: it follows from what the node decides
    distance: int = 0  # of its line from the evidence
    parts: tuple["Mutation", ...] = ()  # if it is several that pass only together; the other fields follow the first

    @property
    def rarity(self) -> int:
        return self.rule.tier + self.penalty


class ValueEdit(NamedTuple):
    """An expression whose value may be chosen at run time, and the edits within it."""

    expression: Node
    edits: Sequence[Edit]


def rewriting(
    rule: MutationRule,
    node: Node,
    values: Sequence[ValueEdit],
    *,
    penalty: int = 0,
    kind: Kind | None = None,
    loosened: tuple[Node, ...] = (),
) -> Mutation:
    """Returns a mutation that gives one or two expressions another value."""
    choices = tuple(Choice(target, rewritten(target, edits), "value", loosened) for target, edits in values)
    edits = tuple(edit for value in values for edit in value.edits)
    return Mutation(rule, node, edits, choices, partial(_describe_rewriting, choices), penalty, kind)


def inserting(
    rule: MutationRule, statement: Node, lines: Sequence[str], *, is_after: bool, kind: Kind, penalty: int = 0
) -> Mutation:
    """Returns a mutation that adds lines beside a statement in a block: the missing one, and perhaps a barrier."""
    edits = insert_after(statement, lines) if is_after else insert_before(statement, lines)
    choice = Choice(statement, " ".join(lines), "after" if is_after else "before")
    describe = partial(_describe_insertion, lines, is_after)
    return Mutation(rule, statement, tuple(edits), (choice,), describe, penalty, kind)


def shown(code: str) -> str:
    """Returns source text, which is held as Latin-1, on one line for a message."""
    return " ".join(readable(code).split())


def _describe_rewriting(choices: Sequence[Choice]) -> Wording:
    old, new = choices[0].target.code, shown(choices[0].text)
    if len(choices) == 1:
        return Wording(
            say("`{old}` should be `{new}`", old=old, new=new), say("Write `{new}` for `{old}`.", old=old, new=new)
        )
    values = {"old": old, "new": new, "other_old": choices[1].target.code, "other_new": shown(choices[1].text)}
    return Wording(
        say("`{old}` should be `{new}`, and `{other_old}` should be `{other_new}`", **values),
        say("Write `{new}` for `{old}`, and `{other_new}` for `{other_old}`.", **values),
    )


def _describe_insertion(lines: Sequence[str], is_after: bool) -> Wording:
    statement = shown(next((line for line in lines if "PipeBarrier" not in line), lines[0]))
    change = say("Add `{statement}`", statement=statement)
    if is_after:
        return Wording(say("`{code}` belongs after this line", code=statement.removesuffix(";")), change)
    return Wording(say("`{code}` belongs before this line", code=statement.removesuffix(";")), change)
