"""Mutations that keep a value in the domain of a division, a root, a logarithm or an exponential."""

from collections.abc import Iterator
from typing import NamedTuple

from ....core.kinds.arithmetic import DOMAIN
from ....instrument.ascendc import api
from ....instrument.cpp.syntax import Call, Node
from ....instrument.rewrite.edits import replace
from ..writing import as_element, as_factor, vector_barrier
from .context import MutationContext
from .mutation import Mutation, ValueEdit, inserting, rewriting
from .rules import MutationRule

# By call, which of its sources must stay in range.
_GUARDED_SOURCE = {"Div": 1, "Ln": 0, "Sqrt": 0, "Rsqrt": 0, "Reciprocal": 0, "Exp": 0}
_LARGEST_EPSILON = 1e-2  # a larger number of the reference is part of its formula
# A bonus: an epsilon usually goes under the root, and not beside it.
_WITHIN_THE_CALL = -3


class _Bound(NamedTuple):
    rule: MutationRule
    text: str
    penalty: int = 0


def mutations(context: MutationContext) -> Iterator[Mutation]:
    if not context.situation.evidence.baseline.non_finite:
        return
    for statement, vector in context.vectors.items():
        if vector.count and statement.in_block and vector.call.name in _GUARDED_SOURCE:
            yield from _before_a_call(context, vector, vector.count)
    for expression in context.expressions:
        for operand in _scalar_operands(context, expression):
            yield from _in_scalar_code(context, expression, operand)


def _bounds(context: MutationContext, at: Node) -> list[_Bound]:
    scope = context.scope(at)
    bounds = [_Bound(MutationRule.MISSING_GUARD, name, context.priors.of_names(at, "", name)) for name in scope.reals]
    epsilons = [text for text in scope.numbers if 0 < float(text.removesuffix("f")) < _LARGEST_EPSILON]
    return bounds + [_Bound(MutationRule.MISSING_EPSILON, text) for text in epsilons]


def _before_a_call(context: MutationContext, vector: api.VectorCall, count: Node) -> Iterator[Mutation]:
    call, statement = vector.call, vector.call.node.statement
    source = vector.sources[_GUARDED_SOURCE[call.name]]
    element = api.element_type(context.program, source) or "float"
    if call.name == "Exp":
        largest_exponent = "11.0f" if element == "half" else "88.0f"
        guards = [("Mins", _Bound(MutationRule.MISSING_GUARD, largest_exponent))]
    else:
        guards = [(name, bound) for bound in _bounds(context, statement) for name in ("Adds", "Maxs")]
        guards.append(("Maxs", _Bound(MutationRule.MISSING_GUARD, "0.0f")))
        guards.append(("Maxs", _Bound(MutationRule.MISSING_TINY_GUARD, "1e-30f" if element == "float" else "1e-7f")))
    barrier = vector_barrier(context.program, statement)
    for name, bound in guards:
        line = f"{call.qualifier}{name}({source.text}, {source.text}, {as_element(bound.text, element)}, {count.text});"
        yield inserting(bound.rule, statement, [line, *barrier], is_after=False, kind=DOMAIN, penalty=bound.penalty)


def _scalar_operands(context: MutationContext, expression: Node) -> Iterator[Node]:
    """Yields the real values that an expression divides by, or takes the root or the logarithm of."""
    operands = [node["right"] for node in expression.find("binary_expression") if node.operator == "/"]
    for call in expression.calls():
        if call.name in ("sqrt", "log"):
            operands += call.arguments
    for operand in operands:
        is_real_call = operand.kind == "call_expression" and Call(operand).name in ("sqrt", "GetValue")
        if is_real_call or context.program.category_of(operand) == "real":
            yield operand


def _in_scalar_code(context: MutationContext, expression: Node, operand: Node) -> Iterator[Mutation]:
    value = as_factor(operand.text)
    is_argument = operand.parent is not None and operand.parent.kind == "argument_list"
    for bound in (*_bounds(context, expression), _Bound(MutationRule.MISSING_TINY_GUARD, "1e-30f")):
        penalty = bound.penalty + _WITHIN_THE_CALL if is_argument else bound.penalty
        for text in (f"{value} + {bound.text}", f"{value} > {bound.text} ? {value} : {bound.text}"):
            edit = replace(operand, text if is_argument else f"({text})")
            yield rewriting(bound.rule, operand, [ValueEdit(expression, [edit])], penalty=penalty, kind=DOMAIN)
