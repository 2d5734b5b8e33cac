"""Mutations of one part of an expression, in a function or in the definition of a constant."""

import heapq
import re
from collections.abc import Iterator
from functools import cache, partial
from itertools import chain, islice
from typing import NamedTuple

from ....instrument.ascendc import api
from ....instrument.cpp.program import Program
from ....instrument.cpp.syntax import Call, Node
from ....instrument.rewrite.edits import replace, rewritten
from . import missing_parts, wrong_parts
from .context import MutationContext
from .mutation import Mutation, ValueEdit, rewriting
from .order import sort_key
from .rewrites import Expression, Part, Rewrite, fitted, parts_of
from .rules import MutationRule

# The search tries fewer than this, which leaves room for duplicates and for what the priors reorder.
_MOST_KEPT = 9000
# Only a source of thousands of statements has more. Its least suspect expressions are then left out.
_MOST_LISTED = 1_000_000


class _RewriteOption(NamedTuple):
    """A rewrite with its place in the order. Only the best are worked out as mutations."""

    expression: Node
    node: Node
    text: str
    rule: MutationRule
    rarity: int
    distance: int


def mutations(context: MutationContext) -> Iterator[Mutation]:
    options = heapq.nsmallest(_MOST_KEPT, islice(_options(context), _MOST_LISTED), key=sort_key)
    choosable = cache(partial(_choosable, context.program))
    for option in options:
        expression, edit = option.expression, replace(option.node, option.text)
        edits = [edit]
        if call := _call_of_mixed_types(context.program, option):
            edits.append(replace(call.function, f"{call.function.text}<int64_t>"))
        form = context.priors.of_form(expression, rewritten(expression, [edit]))
        yield rewriting(
            option.rule,
            option.node,
            [ValueEdit(choosable(expression), edits)],
            penalty=option.rarity - option.rule.tier + form,
            loosened=context.constants.get(expression, ()),
        )


def rewrites_of(context: MutationContext, node: Node) -> Iterator[tuple[Node, str, Rewrite]]:
    """Yields each part of an expression with each text that may replace it, and the rewrite that it came from."""
    expression = Expression(node, context.program, context.scope(node), context.roles)
    for inner in parts_of(node):
        part = Part(inner, context.program.category_of(inner), expression)
        for rewrite in chain(wrong_parts.rewrites(part), missing_parts.rewrites(part)):
            if rewrite.text != inner.text:
                yield inner, fitted(inner, rewrite), rewrite


def _options(context: MutationContext) -> Iterator[_RewriteOption]:
    """Yields those of the most suspect expression first."""
    distances = {}
    for expression in context.expressions:
        if (distance := context.suspicion.distance(expression)) is not None:
            distances[expression] = distance
    for expression in sorted(distances, key=distances.__getitem__):
        for node, text, rewrite in rewrites_of(context, expression):
            rarity = rewrite.rule.tier + rewrite.penalty + context.priors.of_names(expression, node.text, text)
            yield _RewriteOption(expression, node, text, rewrite.rule, rarity, distances[expression])


def _choosable(program: Program, expression: Node) -> Node:
    """Returns the expression or, since an object that is passed by reference cannot be chosen, its whole call."""
    if program.category_of(expression) not in ("queue", "buffer", "global", "local"):
        return expression
    call = expression.parent.parent if expression.parent else None
    if call is None or call.kind != "call_expression" or not program.callees(Call(call).name, call):
        return expression
    return call if api.called_by(call.statement) else expression


def _call_of_mixed_types(program: Program, option: _RewriteOption) -> Call | None:
    """Returns the std::min or std::max that the option gives two types, so that it must be told which to use."""
    holders = (node for node in option.node.ancestors() if option.expression.contains(node))
    calls = (Call(node) for node in holders if node.kind == "call_expression")
    call = next((call for call in calls if call.name in ("min", "max") and not call.template_arguments), None)
    if call is None or program.category_of(call.node) != "integer":
        return None
    mentioned = [program.visible(name, option.expression) for name in re.findall(r"[A-Za-z_]\w*", option.text)]
    if option.node in call.arguments and not mentioned:
        return call  # a bare number is an int
    types = {variable.type.text for _, variable in program.uses(call.node)}
    types |= {variable.type.text if variable else "unknown" for variable in mentioned}
    return call if len(types) > 1 else None
