"""One part of an expression is wrong, in a function or in the definition of a constant."""

import heapq
from collections.abc import Iterator
from dataclasses import replace as changed

from ....instrument.edits import replace
from ....instrument.syntax import Node
from ..small_edit import SmallEdit, rewriting
from .context import Context
from .mutations import Mutation, Mutator, parts_of

_MOST = 9000


def edits(context: Context) -> Iterator[SmallEdit]:
    suspects, priors = context.suspects, context.priors
    found: list[tuple[float, float, Node, Mutation]] = []
    constants = context.constants
    for expression in context.expressions:
        costs = {node: suspects.cost(node) for node in parts_of(expression)}
        if all(cost is None for cost in costs.values()):
            continue
        for mutation in mutator(context, expression).mutations():
            if (cost := costs[mutation.node]) is not None:
                slip = mutation.cost + priors.of_names(expression, mutation.node.text, mutation.text)
                found.append((cost + slip, slip, expression, mutation))
    for _, slip, expression, mutation in heapq.nsmallest(_MOST, found, key=lambda entry: entry[0]):
        parts = [(expression, [replace(mutation.node, mutation.text)])]
        edit = rewriting(mutation.node, parts, slip, loosened=constants.get(expression, ()))
        yield changed(edit, slip=slip + priors.of_form(expression, edit.alternatives[0].text))


def mutator(context: Context, expression: Node) -> Mutator:
    roles = context.suspects.is_length(expression), context.suspects.is_offset(expression)
    return Mutator(context.program, context.scope(expression), expression, *roles)
