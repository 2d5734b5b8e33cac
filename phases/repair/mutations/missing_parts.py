"""Rewrites for a part of an expression that is right as far as it goes, and lacks a term, a factor or an index."""

import itertools
import re
from collections.abc import Iterator

from ....instrument.ascendc import api
from ....instrument.cpp.syntax import Node
from ..writing import as_factor
from .rewrites import COMPARISONS, CONDITIONAL, GRAINS, NAMES, PRODUCT, SUM, Part, Rewrite, binding, precedence_of
from .rules import MutationRule

# Rules that combine two variables take them from this many of the nearest.
_NEAREST = 10
# Penalties. A number that is too small is corrected, and seldom built upon.
_EXTENDS_A_LITERAL = 25
_PADS_A_BUFFER = 35  # enough to come after every way of aligning it
_WITHIN_A_PRODUCT = 5
_OF_FOUR_NAMES = 15  # there are thousands of these


def rewrites(part: Part) -> Iterator[Rewrite]:
    """Yields the part with what it may lack."""
    node = part.node
    if part.category == "integer":
        yield from _whole_expressions(part)
    if node.kind == "sizeof_expression":
        rule = MutationRule.MISSING_FACTOR if part.is_whole else MutationRule.MISSING_OUTER_FACTOR
        for name in part.scope.integers:
            yield Rewrite(rule, f"{name} * {node.text}", PRODUCT)
    if part.category == "real":
        yield from _in_a_real(part)
    elif part.category in ("integer", "pointer") and _stands_alone(part):
        for rewrite in _in_a_sum(part):
            if node.kind == "number_literal":
                yield rewrite._replace(penalty=_EXTENDS_A_LITERAL)
            else:
                yield rewrite._replace(penalty=_PADS_A_BUFFER) if _pads_a_buffer(part, rewrite) else rewrite
    elif part.category == "integer" and _is_a_factor(part) and node.stripped().kind != "number_literal":
        yield from _in_a_product(part)
    elif part.category in ("global", "local"):
        yield from _indices(part)


def _pads_a_buffer(part: Part, rewrite: Rewrite) -> bool:
    """Tells whether it adds a constant to a buffer's size, which makes room for an overrun and does not explain it."""
    if api.called_by(part.node.statement) != "InitBuffer":
        return False
    return rewrite.text.removeprefix(f"{part.node.text} + ") in ("1", *part.scope.constants)


def _is_a_factor(part: Part) -> bool:
    return part.outer_operator in ("*", "/", "%")


def _stands_alone(part: Part) -> bool:
    """Tells whether it is a whole expression or a term of a sum, and not only a wrapping of one."""
    node = part.node
    is_wrapping = node.stripped() is not node
    if is_wrapping and node.kind != "cast_expression" and not node.text.startswith("reinterpret"):
        return False
    return node.kind != "sizeof_expression" and not _is_a_factor(part)


def _whole_expressions(part: Part) -> Iterator[Rewrite]:
    """Yields the nearby sums and products that hold the part.

    The part may be what is left of an expression that is written in full nearby.
    """
    if part.node.kind not in (*NAMES, "number_literal", "sizeof_expression"):
        return
    mention = re.compile(rf"(?<![\w.]){re.escape(part.node.text)}(?![\w.])")
    for text in filter(mention.search, part.scope.sums):
        yield Rewrite(MutationRule.PART_OF_AN_EXPRESSION, text, SUM)
    for text in filter(mention.search, part.scope.products):
        yield Rewrite(MutationRule.PART_OF_AN_EXPRESSION, text, PRODUCT)


def _in_a_real(part: Part) -> Iterator[Rewrite]:
    node, scope = part.node, part.scope
    term, factor, divisor = binding(node, SUM), binding(node, PRODUCT), binding(node, PRODUCT + 1)
    if node.kind != "binary_expression" and not node.text.startswith("-"):
        yield Rewrite(MutationRule.MISSING_SIGN, f"-{as_factor(node.text)}")
    yield Rewrite(MutationRule.MISSING_RECIPROCAL, f"1.0f / {divisor}", PRODUCT)
    for name in scope.integers:
        yield Rewrite(MutationRule.MISSING_RECIPROCAL, f"{factor} / {name}", PRODUCT)
    root = "std::sqrt" if part.program.is_host(node) else "sqrt"
    yield Rewrite(MutationRule.MISSING_ROOT, f"{root}({node.text})")
    for other in (*scope.reals, *scope.numbers, "1.0f"):
        yield Rewrite(MutationRule.MISSING_REAL_TERM, f"{term} + {other}", SUM)
        yield Rewrite(MutationRule.MISSING_REAL_TERM, f"{term} - {other}", SUM)
        yield Rewrite(MutationRule.MISSING_REAL_TERM, f"{factor} * {other}", PRODUCT)
        yield Rewrite(MutationRule.MISSING_REAL_TERM, f"{factor} / {other}", PRODUCT)
        yield Rewrite(MutationRule.MISSING_COMPLEMENT, f"{other} - {factor}", SUM)
        yield Rewrite(MutationRule.MISSING_COMPLEMENT, f"{other} / {divisor}", PRODUCT)


def _indices(part: Part) -> Iterator[Rewrite]:
    node = part.node
    if node.kind in NAMES and node.parent and node.parent.kind == "argument_list":
        rule = MutationRule.MISSING_GM_INDEX if part.category == "global" else MutationRule.MISSING_UB_INDEX
        for index in (*part.scope.products, *part.scope.integers):
            yield Rewrite(rule, f"{node.text}[{index}]")


def _in_a_product(part: Part) -> Iterator[Rewrite]:
    term, factor = binding(part.node, SUM), binding(part.node, PRODUCT)
    yield from _off_by_one(term)
    for name in part.expression.factors:
        yield Rewrite(MutationRule.MISSING_DIVISOR, f"{factor} / {name}", PRODUCT, _WITHIN_A_PRODUCT)
    for name in part.scope.integers:
        yield Rewrite(MutationRule.MISSING_PART_OF_A_PRODUCT, f"{term} + {name}", SUM)
        yield Rewrite(MutationRule.MISSING_PART_OF_A_PRODUCT, f"{term} - {name}", SUM)
    for name in part.expression.factors:
        yield Rewrite(MutationRule.MISSING_PART_OF_A_PRODUCT, f"{factor} * {name}", PRODUCT)


def _off_by_one(term: str) -> Iterator[Rewrite]:
    yield Rewrite(MutationRule.OFF_BY_ONE, f"{term} + 1", SUM)
    yield Rewrite(MutationRule.OFF_BY_ONE, f"{term} - 1", SUM)


def _in_a_sum(part: Part) -> Iterator[Rewrite]:
    node = part.node
    if precedence_of(node) < SUM:
        return
    # A term is added to the whole of a sum, and not to each of its terms.
    is_outermost = part.outer_operator not in ("+", "-")
    if is_outermost:
        yield from _added_terms(part)
    if part.category == "pointer":
        return
    yield from _factors(part)
    if not is_outermost:
        return
    yield from _other_terms(part)
    if part.is_whole:
        yield from _roundings_and_clamps(part)
    if part.expression.decides_length and node.kind in NAMES:
        yield from _last_pieces(part)
    elif node.operator == "*" and part.is_whole:
        yield from _uneven_starts(node, part.scope.integers)


def _added_terms(part: Part) -> Iterator[Rewrite]:
    node, scope, term = part.node, part.scope, part.node.text
    for name in (*scope.integers, *scope.core_queries):
        yield Rewrite(MutationRule.MISSING_TERM, f"{term} + {name}", SUM)
    if node.operator == "-":
        for name in scope.integers:
            yield Rewrite(MutationRule.MISSING_TERM, f"{name} + {term}", SUM)
    for product in scope.products:
        yield Rewrite(MutationRule.MISSING_PRODUCT, f"{term} + {product}", SUM)
    if scope.core_queries:
        for name in scope.integers:
            yield Rewrite(MutationRule.MISSING_CORE_OFFSET, f"{term} + {scope.core_queries[0]} * {name}", SUM)
    is_an_index = node.parent is not None and "subscript" in node.parent.kind
    if part.expression.decides_offset and (part.is_whole or is_an_index):
        for one, other in itertools.combinations(scope.integers[:_NEAREST], 2):
            yield Rewrite(MutationRule.MISSING_NEW_PRODUCT, f"{term} + {one} * {other}", SUM)


def _factors(part: Part) -> Iterator[Rewrite]:
    node, expression, factor = part.node, part.expression, binding(part.node, PRODUCT)
    is_compared = any(holder.operator in COMPARISONS for holder in node.ancestors())
    is_an_extent = not part.program.is_host(node) and (expression.decides_length or expression.decides_offset)
    for size in part.scope.sizes:
        if expression.lacks_a_size and not is_compared:
            yield Rewrite(MutationRule.MISSING_SIZEOF, f"{factor} * {size}", PRODUCT)
        elif is_an_extent:
            yield Rewrite(MutationRule.ELEMENTS_FOR_BYTES, f"{factor} * {size}", PRODUCT)
        yield Rewrite(MutationRule.BYTES_FOR_ELEMENTS, f"{factor} / {size}", PRODUCT)
    rule = (
        MutationRule.MISSING_FACTOR if node.kind in (*NAMES, "call_expression") else MutationRule.MISSING_OUTER_FACTOR
    )
    for name in expression.factors:
        yield Rewrite(rule, f"{factor} * {name}", PRODUCT)
        yield Rewrite(MutationRule.MISSING_DIVISOR, f"{factor} / {name}", PRODUCT)
    yield Rewrite(MutationRule.MISSING_OUTER_FACTOR, f"{factor} * 2", PRODUCT)
    yield Rewrite(MutationRule.MISSING_OUTER_FACTOR, f"{factor} / 2", PRODUCT)


def _other_terms(part: Part) -> Iterator[Rewrite]:
    scope, term, factor = part.scope, part.node.text, binding(part.node, PRODUCT)
    yield from _off_by_one(term)
    for other in (*scope.integers, *scope.products):
        yield Rewrite(MutationRule.MISSING_SUBTRACTION, f"{term} - {other}", SUM)
    for name in scope.integers:
        yield Rewrite(MutationRule.MISSING_COMPLEMENT, f"{name} - {factor}", SUM)
    for name in (*scope.integers, "2"):
        yield Rewrite(MutationRule.MISSING_MODULO, f"{factor} % {name}", PRODUCT)
    for product in scope.products:
        yield Rewrite(MutationRule.WRONG_PRODUCT, product, PRODUCT)


def _roundings_and_clamps(part: Part) -> Iterator[Rewrite]:
    scope, term, factor = part.scope, part.node.text, binding(part.node, PRODUCT)
    for grain in scope.constants:
        yield Rewrite(MutationRule.MISSING_ALIGNMENT, f"({term} + {grain} - 1) / {grain} * {grain}", PRODUCT)
    for grain in GRAINS:
        yield Rewrite(MutationRule.MISSING_ALIGNMENT, f"({term} + {grain - 1}) / {grain} * {grain}", PRODUCT)
    for grain in (*scope.constants, *GRAINS):
        yield Rewrite(MutationRule.MISSING_ALIGNMENT_DOWN, f"{factor} / {grain} * {grain}", PRODUCT)
    for name in scope.integers:
        yield Rewrite(MutationRule.MISSING_CEILING_DIVISION, f"({term} + {name} - 1) / {name}", PRODUCT)
        yield Rewrite(MutationRule.MISSING_CLAMP, f"{term} < {name} ? {term} : {name}", CONDITIONAL)
    for least in (0, 1):
        yield Rewrite(MutationRule.MISSING_CLAMP, f"{term} > {least} ? {term} : {least}", CONDITIONAL)


def _uneven_starts(product: Node, integers: list[str]) -> Iterator[Rewrite]:
    """Yields a core's start under an uneven split.

    The product is `core * share`, where the first few cores take more than that.
    """
    for core, share in itertools.permutations(as_factor(node.text) for node in product.children):
        for few in integers:
            yield Rewrite(MutationRule.UNEVEN_SPLIT, f"{product.text} + ({core} < {few} ? {core} : {few})", SUM)
            for longer in integers:
                yield Rewrite(MutationRule.UNEVEN_SHARES, f"{product.text} + {few} * ({longer} - {share})", SUM)


def _last_pieces(part: Part) -> Iterator[Rewrite]:
    """Yields lengths for a last piece.

    The part is the total or a full length, where the last piece needs only what is left.
    """
    length = part.node.text
    others = [name for name in part.scope.integers if name != length]
    if part.is_whole:
        for count, size in itertools.permutations(others[:_NEAREST], 2):
            yield Rewrite(MutationRule.WHOLE_FOR_LAST_PIECE, f"{length} - ({count} - 1) * {size}", SUM)
            yield Rewrite(MutationRule.WHOLE_FOR_LAST_PIECE, f"{length} - {count} * {size}", SUM)
        for total, count in itertools.product(others, repeat=2):
            yield Rewrite(MutationRule.WHOLE_FOR_LAST_PIECE, f"{total} - {length} * ({count} - 1)", SUM)
            yield Rewrite(MutationRule.WHOLE_FOR_LAST_PIECE, f"{total} - {length} * {count}", SUM)
    amounts_done = [*others, *part.scope.products, *(f"{name} * {length}" for name in others)]
    for total, done in itertools.product(others, amounts_done):
        if total not in done.split():
            text = f"{total} - {done} < {length} ? {total} - {done} : {length}"
            yield Rewrite(MutationRule.MISSING_TAIL_CLAMP, text, CONDITIONAL, _OF_FOUR_NAMES)
