"""A value leaves the domain of a division, a root, a logarithm or an exponential. It is clamped, or kept off zero."""

from collections.abc import Iterator

from ....instrument.ascendc import api
from ....instrument.cpp.syntax import Call, Node
from ....instrument.rewrite.edits import replace
from ..small_edit import SmallEdit, inserting, rewriting
from ..writing import as_element, as_factor, vector_barrier
from .context import Context

_GUARDED = {"Div": 1, "Ln": 0, "Sqrt": 0, "Rsqrt": 0, "Reciprocal": 0}  # the source that must stay in range
_LARGEST_EXPONENT = {"float": "88.0f", "half": "11.0f"}


def edits(context: Context) -> Iterator[SmallEdit]:
    if not context.situation.evidence.baseline.non_finite:
        return
    for statement, vector in context.vectors.items():
        if vector.count and statement.in_block and (vector.call.name in _GUARDED or vector.call.name == "Exp"):
            yield from _before_a_call(context, statement, vector, vector.count)
    for expression in context.expressions:
        operands = [n["right"] for n in expression.find("binary_expression") if n.operator == "/"]
        operands += [a for call in expression.calls() if call.name in ("sqrt", "log") for a in call.arguments]
        for operand in operands:
            is_call = operand.kind == "call_expression" and Call(operand).name in ("sqrt", "GetValue")
            if is_call or context.program.category_of(operand) == "real":
                yield from _in_scalar_code(context, expression, operand)


def _bounds(context: Context, at: Node) -> Iterator[tuple[str, float]]:
    scope = context.scope(at)
    yield from ((name, 2.6 + context.priors.of_names(at, "", name)) for name in scope.reals)
    yield from ((text, 2.3) for text in scope.numbers if 0 < float(text[:-1]) < 1e-2)


def _before_a_call(context: Context, statement: Node, vector: api.VectorCall, count: Node) -> Iterator[SmallEdit]:
    call, source = vector.call, vector.sources[_GUARDED.get(vector.call.name, 0)]
    element = api.element_type(context.program, source) or "float"
    if call.name == "Exp":
        guards = [("Mins", _LARGEST_EXPONENT.get(element, "88.0f"), 2.8)]
    else:
        guards = [(name, *bound) for bound in _bounds(context, statement) for name in ("Adds", "Maxs")]
        guards += [("Maxs", "0.0f", 2.7), ("Maxs", "1e-30f" if element == "float" else "1e-7f", 3.0)]
    for name, bound, slip in guards:
        text = f"{call.qualifier}{name}({source.text}, {source.text}, {as_element(bound, element)}, {count.text});"
        lines = [text, *vector_barrier(context.program, statement)]
        yield inserting(statement, False, lines, slip, "domain")


def _in_scalar_code(context: Context, expression: Node, operand: Node) -> Iterator[SmallEdit]:
    value, is_argument = as_factor(operand.text), operand.parent is not None and operand.parent.kind == "argument_list"
    for bound, slip in (*_bounds(context, expression), ("1e-30f", 3.0)):
        for text in (f"{value} + {bound}", f"{value} > {bound} ? {value} : {bound}"):
            edit = replace(operand, text if is_argument else f"({text})")
            yield rewriting(operand, [(expression, [edit])], slip - 0.1 * is_argument, "domain")
