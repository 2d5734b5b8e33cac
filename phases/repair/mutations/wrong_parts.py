"""Rewrites for a part of an expression that is there and is wrong: a name, a number, an operator or a call."""

from collections.abc import Iterator

from ....instrument.ascendc import api, cube
from ....instrument.cpp.syntax import CASTS, Call, Node
from ..writing import float_literal, integer_value
from .rewrites import (
    COMPARISONS,
    CONDITIONAL,
    EQUALITY,
    GRAINS,
    NAMES,
    PRECEDENCE,
    PRODUCT,
    SHIFT,
    SUM,
    Part,
    Rewrite,
    binding,
    precedence_of,
)
from .rules import MutationRule

_CONFUSED_WITH = {
    "+": ("-",),
    "-": ("+",),
    "*": ("/", "+"),
    "/": ("%", "*"),
    "%": ("/",),
    "<": ("<=", ">"),
    "<=": ("<",),
    ">": (">=", "<"),
    ">=": (">",),
    "==": ("!=",),
    "!=": ("==",),
    "<<": (">>",),
    ">>": ("<<",),
    "&&": ("||",),
    "||": ("&&",),
    "&": ("|",),
    "|": ("&",),
}
_ARITHMETIC = ("+", "-", "*", "/", "%")
_NOT_DEFINED_FOR = {"real": ("%",), "pointer": ("*", "/", "%")}
# Within each group, the commonest first.
_MODES = (
    ("CAST_RINT", "CAST_NONE", "CAST_ROUND", "CAST_FLOOR", "CAST_CEIL", "CAST_TRUNC"),
    ("LT", "GT", "LE", "GE", "EQ", "NE"),
    ("VSEL_TENSOR_TENSOR_MODE", "VSEL_TENSOR_SCALAR_MODE", "VSEL_CMPMASK_SPR"),
    ("true", "false"),
    cube.QUANT_MODES,
    ("FIRSTM", "FIRSTN"),
    ("ND", "NZ"),
)


def rewrites(part: Part) -> Iterator[Rewrite]:
    """Yields what may have been meant in the part's place."""
    node = part.node
    if part.is_whole and part.category == "integer":
        yield from (Rewrite(MutationRule.WRONG_HELPER_RESULT, text) for text in part.scope.helper_results)
    if part.is_whole and _is_a_switch(part):
        for text in (*part.scope.conditions, "true", "false"):
            yield Rewrite(MutationRule.WRONG_CONDITION, text, EQUALITY)
    if node.kind in (*NAMES, "true", "false"):
        yield from _other_names(part)
    elif node.kind == "number_literal":
        yield from _other_signs(node)
        yield from _other_integers(part)
        yield from _other_reals(part)
    elif node.kind == "unary_expression":
        yield from _other_signs(node)
    elif node.kind == "binary_expression":
        yield from _other_operators(part)
        yield from _other_operands(part)
        yield from _other_roundings(part)
    elif node.kind == "conditional_expression" and len(node.children) == 3:
        condition, chosen, other = (child.text for child in node.children)
        yield Rewrite(MutationRule.SWAPPED_OPERANDS, f"{condition} ? {other} : {chosen}", CONDITIONAL)
    elif node.kind == "sizeof_expression":
        for size in (*part.scope.sizes, "sizeof(float)"):
            yield Rewrite(MutationRule.WRONG_SIZEOF, size)
    elif node.kind == "call_expression":
        yield from _other_calls(part)
    elif node.kind == "subscript_expression" and _is_a_tensor_argument(part) and api.index_of(node):
        yield Rewrite(MutationRule.EXTRA_INDEX, node["argument"].text)


def _is_a_switch(part: Part) -> bool:
    """Tells whether it is a bool that goes into a field, or to one of the kernel's own functions."""
    node, variable = part.node, part.program.resolve(part.node)
    is_bool = node.kind in ("true", "false") or node.operator in COMPARISONS
    if node.parent is None or not (is_bool or (variable and variable.type.text == "bool")):
        return False
    if node.parent.kind == "assignment_expression":
        return node.parent["left"].kind == "field_expression"
    call = node.parent.parent
    if node.parent.kind != "argument_list" or call is None or call.kind != "call_expression":
        return False
    return bool(part.program.callees(Call(call).name, call))


def _is_a_tensor_argument(part: Part) -> bool:
    parent = part.node.parent
    return part.category in ("global", "local") and parent is not None and parent.kind == "argument_list"


def _other_names(part: Part) -> Iterator[Rewrite]:
    node, scope = part.node, part.scope
    if node.kind in NAMES and (variable := part.program.resolve(node)):
        for name in scope.alike(variable):
            yield Rewrite(MutationRule.WRONG_VARIABLE, name)
        if part.category == "integer":
            for text in ("0", "1", *scope.core_queries):
                yield Rewrite(MutationRule.VARIABLE_FOR_LITERAL, text)
    elif part.category == "integer":  # a macro, or a field of the vendor's
        for name in scope.integers:
            yield Rewrite(MutationRule.WRONG_VARIABLE, name)
    else:
        word = node.name or node.text
        for other in (other for group in _MODES if word in group for other in group):
            yield Rewrite(MutationRule.WRONG_MODE, node.text.removesuffix(word) + other)
    if part.category == "real":
        for text in (*scope.numbers, "0.0f", "1.0f"):
            yield Rewrite(MutationRule.VARIABLE_FOR_LITERAL, text)


def _other_signs(node: Node) -> Iterator[Rewrite]:
    if node.kind == "unary_expression" or node.text.startswith("-"):
        yield Rewrite(MutationRule.EXTRA_SIGN, node.text[1:])
    if node.compact == "-1":
        yield Rewrite(MutationRule.NEARBY_INTEGER, "0")


def _other_integers(part: Part) -> Iterator[Rewrite]:
    value, scope = integer_value(part.node), part.scope
    if value is None:
        return
    suffix = part.node.text.lstrip("0123456789")
    near = {value * 2, value // 2}
    # A size that is round is meant to be, and making it odd would only move the boundary at which a fault shows.
    is_round = value >= 2 * GRAINS[0] and value % GRAINS[0] == 0
    if not is_round:
        near |= {value + 1, max(value - 1, 0)}
    for other in sorted(near):
        yield Rewrite(MutationRule.NEARBY_INTEGER, f"{other}{suffix}")
    for other in (0, 1, value * 4, *GRAINS):
        yield Rewrite(MutationRule.ROUND_INTEGER, f"{other}{suffix}")
    for name in (*scope.integers, *scope.core_queries):
        yield Rewrite(MutationRule.SIZE_FOR_VARIABLE if value else MutationRule.LITERAL_FOR_VARIABLE, name)
    if value == 0 and part.is_whole:
        for product in scope.products:
            yield Rewrite(MutationRule.WRONG_PRODUCT, product, PRODUCT)


def _other_reals(part: Part) -> Iterator[Rewrite]:
    if part.category != "real":
        return
    for number in part.scope.numbers:
        yield Rewrite(MutationRule.NOT_THE_REFERENCES_NUMBER, number)
    digits = part.node.text.replace("'", "").rstrip("fFlL")
    value = 0.0 if "x" in digits.lower() else float(digits)
    for other in (value * 2, value / 2, value + 1, value - 1, 0.0, 1.0, 1 / (value or 1)):
        yield Rewrite(MutationRule.NEARBY_REAL, float_literal(other))
    for name in part.scope.reals:
        yield Rewrite(MutationRule.LITERAL_FOR_VARIABLE, name)


def _other_calls(part: Part) -> Iterator[Rewrite]:
    call = Call(part.node)
    if part.category != "integer" or call.name in CASTS:
        return
    for argument in call.arguments:
        yield Rewrite(MutationRule.EXTRA_CALL, argument.text, precedence_of(argument))
    if not call.arguments:
        for query in part.scope.core_queries:
            yield Rewrite(MutationRule.WRONG_CORE_QUERY, query)


def _other_operators(part: Part) -> Iterator[Rewrite]:
    node = part.node
    left, right, confused = node["left"], node["right"], _CONFUSED_WITH.get(node.operator, ())
    for operator in confused:
        if operator != "%" or part.category == "integer":
            precedence = PRECEDENCE.get(operator, precedence_of(node))
            text = f"{binding(left, precedence)} {operator} {binding(right, precedence + 1)}"
            yield Rewrite(MutationRule.CONFUSED_OPERATOR, text, precedence)
    # Here only the symbol changes, which may regroup the terms.
    before, _, after = node.file.text[left.end : right.start].partition(node.operator)
    group = next((group for group in (_ARITHMETIC, COMPARISONS) if node.operator in group), ())
    for operator in group:
        if operator not in _NOT_DEFINED_FOR.get(part.category, ()):
            rule = MutationRule.CONFUSED_OPERATOR if operator in confused else MutationRule.WRONG_OPERATOR
            yield Rewrite(rule, left.text + before + operator + after + right.text)


def _other_operands(part: Part) -> Iterator[Rewrite]:
    node = part.node
    left, right, own = node["left"], node["right"], precedence_of(node)
    if own >= SHIFT:
        for kept, dropped in ((left, right), (right, left)):
            if part.program.category_of(dropped) != "pointer":
                rule = MutationRule.EXTRA_SIZEOF if dropped.kind == "sizeof_expression" else MutationRule.EXTRA_TERM
                yield Rewrite(rule, kept.text, precedence_of(kept))
    if node.operator in ("-", "/") and part.category != "pointer":
        yield Rewrite(
            MutationRule.SWAPPED_OPERANDS, f"{binding(right, own)} {node.operator} {binding(left, own + 1)}", own
        )


def _other_roundings(part: Part) -> Iterator[Rewrite]:
    if part.category != "integer":
        return
    node = part.node
    left, right = node["left"], node["right"]
    total, piece = binding(left, SUM), binding(right, PRODUCT + 1)
    if node.operator == "/":
        yield Rewrite(MutationRule.ROUNDS_DOWN, f"({total} + {piece} - 1) / {piece}", PRODUCT)
        if unrounded := _first_addend(left):
            yield Rewrite(MutationRule.ROUNDS_UP, f"{binding(unrounded, PRODUCT)} / {piece}", PRODUCT)
            yield Rewrite(MutationRule.EXTRA_DIVISION, unrounded.text, precedence_of(unrounded))
    elif node.operator == "%":
        for count in part.scope.integers:
            yield Rewrite(MutationRule.REMAINDER_FOR_REST, f"{total} - {piece} * {count}", SUM)
        yield Rewrite(MutationRule.EMPTY_REMAINDER, f"{node.text} == 0 ? {right.text} : {node.text}", CONDITIONAL)
    elif node.operator == "*" and left.operator == "/":
        unrounded = _first_addend(left["left"]) or left["left"]
        yield Rewrite(MutationRule.EXTRA_ALIGNMENT, unrounded.text, precedence_of(unrounded))


def _first_addend(node: Node) -> Node | None:
    """Returns the `n` of `(n + k - 1)`."""
    return next((inner["left"] for inner in node.find("binary_expression") if inner.operator == "+"), None)
