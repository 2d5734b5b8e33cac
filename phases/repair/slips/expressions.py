"""One part of an expression is wrong, in a function or in the definition of a constant."""

import heapq
import re
from collections.abc import Iterator
from dataclasses import replace as changed

from ....instrument import api
from ....instrument.edits import Edit, replace, rewritten
from ....instrument.program import Program
from ....instrument.syntax import Call, Node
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
        changes = [replace(mutation.node, mutation.text), *_common_type(context.program, expression, mutation)]
        parts = [(_swappable(context, expression), changes)]
        edit = rewriting(mutation.node, parts, slip, loosened=constants.get(expression, ()))
        yield changed(edit, slip=slip + priors.of_form(expression, rewritten(expression, changes[:1])))


def _swappable(context: Context, expression: Node) -> Node:
    """An object that is passed by reference cannot be chosen, so its whole call is."""
    call = expression.parent and expression.parent.parent
    is_object = context.program.category_of(expression) in ("queue", "buffer", "global", "local")
    if is_object and call and call.kind == "call_expression" and context.program.callees(Call(call).name, call):
        return call if api.called_by(call.statement) else expression
    return expression


def _common_type(program: Program, expression: Node, mutation: Mutation) -> list[Edit]:
    """std::min and std::max take two values of one type, unless they are told which."""
    holders = (Call(n) for n in mutation.node.ancestors() if n.kind == "call_expression" and expression.contains(n))
    call = next((call for call in holders if call.name in ("min", "max") and not call.template_arguments), None)
    if call is None or program.category_of(call.node) != "integer":
        return []
    declared = (program.visible(name, expression) for name in re.findall(r"[A-Za-z_]\w*", mutation.text))
    own = {variable.type.text for _, variable in program.uses(call.node)}
    new = {variable.type.text if variable else "unknown" for variable in declared}
    is_bare = mutation.node in call.arguments and not new
    return [replace(call.function, f"{call.function.text}<int64_t>")] * (is_bare or len(own | new) > 1)


def mutator(context: Context, expression: Node) -> Mutator:
    return Mutator(context.program, context.scope(expression), expression, context.suspects.roles(expression))
