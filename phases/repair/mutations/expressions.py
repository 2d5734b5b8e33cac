"""One part of an expression is wrong, in a function or in the definition of a constant."""

import heapq
import re
import time
from collections.abc import Iterator
from dataclasses import replace as changed

from ....instrument.ascendc import api
from ....instrument.cpp.program import Program
from ....instrument.cpp.syntax import Call, Node
from ....instrument.rewrite.edits import Edit, replace, rewritten
from ..small_edit import SmallEdit, rewriting
from .context import Context
from .variants import Mutation, Mutator, parts_of

_MOST = 9000
# Of processor time, the most suspect expressions first. Only thousands of statements take so long.
_LISTING_SECONDS = 20


def edits(context: Context) -> Iterator[SmallEdit]:
    suspects, priors = context.suspects, context.priors
    found: list[tuple[float, float, Node, Mutation]] = []
    constants = context.constants
    least: dict[Node, float] = {}
    for expression in context.expressions:
        if costs := [cost for cost in map(suspects.cost, parts_of(expression)) if cost is not None]:
            least[expression] = min(costs)
    deadline = time.process_time() + _LISTING_SECONDS
    for expression in sorted(least, key=least.__getitem__):
        if time.process_time() > deadline:
            break
        for mutation in mutator(context, expression).mutations():
            if (cost := suspects.cost(mutation.node)) is not None:
                slip = mutation.cost + priors.of_names(expression, mutation.node.text, mutation.text)
                found.append((cost + slip, slip, expression, mutation))
    order = {expression: number for number, expression in enumerate(least)}
    for _, slip, expression, mutation in heapq.nsmallest(_MOST, found, key=lambda entry: (entry[0], order[entry[2]])):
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
