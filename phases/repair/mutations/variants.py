"""The small edits that undo the usual slips in one expression. Each comes with how unlikely that slip is."""

import itertools
import re
from collections.abc import Iterator, Set
from dataclasses import dataclass

from ....instrument.ascendc import api
from ....instrument.cpp.program import Program
from ....instrument.cpp.syntax import CASTS, Call, Node
from ..writing import as_factor, float_literal, integer_value
from .scope import Scope

_PRECEDENCE = {
    **dict.fromkeys(("*", "/", "%"), 10),
    **dict.fromkeys(("+", "-"), 9),
    **dict.fromkeys(("<<", ">>"), 8),
    **dict.fromkeys(("<", "<=", ">", ">="), 7),
    **dict.fromkeys(("==", "!="), 6),
}
_CONDITIONAL, _ATOM = 1, 20
_CONFUSED = {
    "+": "-", "-": "+", "*": "/ +", "/": "% *", "%": "/", "<": "<= >", "<=": "<", ">": ">= <", ">=": ">",
    "==": "!=", "!=": "==", "<<": ">>", ">>": "<<", "&&": "||", "||": "&&", "&": "|", "|": "&",
}  # fmt: skip
_ARITHMETIC, _RELATIONS = ("+", "-", "*", "/", "%"), ("<", "<=", ">", ">=", "==", "!=")
_MODES = (
    ("CAST_RINT", "CAST_NONE", "CAST_ROUND", "CAST_FLOOR", "CAST_CEIL", "CAST_TRUNC"),
    ("LT", "GT", "LE", "GE", "EQ", "NE"),
    ("VSEL_TENSOR_TENSOR_MODE", "VSEL_TENSOR_SCALAR_MODE", "VSEL_CMPMASK_SPR"),
    ("true", "false"),
)
_NEAREST = 10
_GRAINS = (8, 16, 32, 64, 128)  # elements in a block or a repeat
_VARIABLES = ("identifier", "field_expression", "qualified_identifier")

# A replacement's text, its precedence, and its cost.
Rewrite = tuple[str, int, float]


@dataclass(frozen=True)
class Mutation:
    node: Node
    text: str
    cost: float


def _precedence(node: Node) -> int:
    if node.kind == "binary_expression":
        return _PRECEDENCE.get(node.operator, 3)
    return _CONDITIONAL if node.kind == "conditional_expression" else _ATOM


def _at_least(node: Node, precedence: int) -> str:
    return node.text if _precedence(node) >= precedence else f"({node.text})"


def _fitted(node: Node, text: str, precedence: int) -> str:
    """Adds the parentheses that the node's place needs."""
    parent = node.parent
    needed = 0
    if parent and parent.kind == "binary_expression":
        regroups = parent["right"] is node and not (parent.operator == "+" and precedence == 9)
        needed = _precedence(parent) + regroups
    elif parent and parent.kind in ("unary_expression", "cast_expression", "pointer_expression"):
        needed = _ATOM
    elif parent and parent.kind == "conditional_expression":
        needed = _CONDITIONAL + 1
    return text if precedence >= needed else f"({text})"


def parts_of(expression: Node) -> Iterator[Node]:
    """The expression and the values within it."""
    yield expression
    if expression.kind == "call_expression":
        call = Call(expression)
        inner = [*call.arguments, *([call.receiver] if call.receiver else [])]
    elif expression.kind == "cast_expression":
        inner = [expression["value"]]
    elif expression.kind in (*_VARIABLES, "sizeof_expression", "lambda_expression", "number_literal"):
        inner = []
    else:
        inner = expression.children
    for child in inner:
        yield from parts_of(child)


class Mutator:
    """Mutations of one expression, built from what is in scope there."""

    def __init__(self, program: Program, scope: Scope, expression: Node, roles: Set[str]) -> None:
        self._program, self._scope, self._expression, self._roles = program, scope, expression, roles
        self.integers = scope.integers
        literals = {node.text for node in expression.find("number_literal") if (integer_value(node) or 0) > 1}
        self._factors = [*self.integers, *sorted(literals), *scope.core_queries]

    def mutations(self) -> Iterator[Mutation]:
        for node in parts_of(self._expression):
            for text, precedence, cost in self._rewrites(node):
                if text != node.text:
                    yield Mutation(node, _fitted(node, text, precedence), cost)

    def _rewrites(self, node: Node) -> Iterator[Rewrite]:
        category = self._program.category_of(node)
        yield from self._in_its_place(node, category)
        if category == "integer" and node.kind in (*_VARIABLES, "number_literal", "sizeof_expression"):
            # What is left of an expression that is written in full nearby.
            mention = re.compile(rf"(?<![\w.]){re.escape(node.text)}(?![\w.])")
            yield from ((text, 9, 2.7) for text in self._scope.sums if mention.search(text))
            yield from ((text, 10, 2.7) for text in self._scope.products if mention.search(text))
        if integer_value(node) is not None:
            yield from self._other_integers(node)
        if category == "real":
            yield from self._reals(node)
        elif category in ("integer", "pointer") and self._stands_alone(node):
            is_literal = node.kind == "number_literal"
            yield from ((text, own, cost + 0.8 * is_literal) for text, own, cost in self._extended(node, category))
        elif category == "integer" and node.stripped().kind != "number_literal" and node.parent:
            yield from self._within_a_product(node) if node.parent.operator in ("*", "/", "%") else ()
        elif category in ("global", "local") and node.parent and node.parent.kind == "argument_list":
            yield from self._indexed(node, 2.8 if category == "global" else 3.5)

    def _in_its_place(self, node: Node, category: str) -> Iterator[Rewrite]:
        word = node.name or node.text
        if node.kind in _VARIABLES and (variable := self._program.resolve(node)):
            yield from ((name, _ATOM, 2.0) for name in self._scope.alike(variable))
            others = ("0", "1", *self._scope.core_queries) if category == "integer" else ()
            yield from ((text, _ATOM, 3.3) for text in others)
        elif node.kind == "identifier" and category == "integer":  # a macro
            yield from ((name, _ATOM, 2.0) for name in self.integers)
        elif node.kind in (*_VARIABLES, "true", "false"):
            others = (other for group in _MODES if word in group for other in group)
            yield from (
                (node.text.removesuffix(word) + other, _ATOM, 2.1 + at / 100) for at, other in enumerate(others)
            )
        elif node.kind == "binary_expression":
            yield from self._binary(node, category)
        elif node.kind == "conditional_expression" and len(node.children) == 3:
            condition, chosen, other = (child.text for child in node.children)
            yield f"{condition} ? {other} : {chosen}", _CONDITIONAL, 2.6
        elif node.kind == "unary_expression" or (node.kind == "number_literal" and node.text.startswith("-")):
            yield node.text[1:], _ATOM, 2.2
            yield from (("0", _ATOM, 2.6),) if node.compact == "-1" else ()
        elif node.kind == "sizeof_expression":
            yield from ((size, _ATOM, 2.2) for size in (*self._scope.sizes, "sizeof(float)"))
            yield from (
                (f"{name} * {node.text}", 10, 2.6 + 0.7 * (node is not self._expression)) for name in self.integers
            )
        elif node.kind == "call_expression" and category == "integer" and Call(node).name not in CASTS:
            yield from ((argument.text, _precedence(argument), 3.0) for argument in Call(node).arguments)
            yield from ((query, _ATOM, 2.5) for query in self._scope.core_queries if not Call(node).arguments)

    def _other_integers(self, node: Node) -> Iterator[Rewrite]:
        value, suffix = integer_value(node) or 0, node.text.lstrip("0123456789")
        # A size that is round is meant to be, and making it odd would only move the boundary at which a fault shows.
        is_round = value >= 2 * _GRAINS[0] and value % _GRAINS[0] == 0
        near = sorted({*(() if is_round else (value + 1, value - 1)), value * 2, value // 2} - {-1})
        yield from ((f"{other}{suffix}", _ATOM, 2.6) for other in near)
        yield from ((f"{other}{suffix}", _ATOM, 3.2) for other in (0, 1, value * 4, *_GRAINS))
        yield from ((name, _ATOM, 3.4 if value else 2.7) for name in (*self.integers, *self._scope.core_queries))
        if value == 0 and node is self._expression:
            yield from ((text, 10, 3.3) for text in self._scope.products)

    def _reals(self, node: Node) -> Iterator[Rewrite]:
        term, factor, reals = _at_least(node, 9), _at_least(node, 11), self._scope.reals
        if node.kind == "number_literal":
            value = float(node.text.rstrip("fFlL")) if "x" not in node.text else 0.0
            near = (value * 2, value / 2, value + 1, value - 1, 0.0, 1.0, 1 / (value or 1))
            yield from ((text, _ATOM, 2.0) for text in self._scope.numbers)
            yield from ((float_literal(other), _ATOM, 2.7) for other in near)
            yield from ((name, _ATOM, 2.6) for name in reals)
        elif node.kind in _VARIABLES:
            yield from ((text, _ATOM, 3.2) for text in (*self._scope.numbers, "0.0f", "1.0f"))
        if node.kind != "binary_expression" and not node.text.startswith("-"):
            yield f"-{as_factor(node.text)}", _ATOM, 2.8
        yield f"1.0f / {factor}", 10, 2.7
        yield f"{'std::' * self._program.is_host(node)}sqrt({node.text})", _ATOM, 3.3
        for other in (*reals, *self._scope.numbers, "1.0f"):
            yield from ((f"{term} {sign} {other}", 9, 3.0) for sign in "+-")
            yield from ((f"{_at_least(node, 10)} {sign} {other}", 10, 3.0) for sign in "*/")
            yield from ((f"{other} - {_at_least(node, 10)}", 9, 3.2), (f"{other} / {factor}", 10, 3.2))
        yield from ((f"{_at_least(node, 10)} / {name}", 10, 2.7) for name in self.integers)

    def _indexed(self, node: Node, cost: float) -> Iterator[Rewrite]:
        if node.kind in _VARIABLES:
            yield from ((f"{node.text}[{text}]", _ATOM, cost) for text in (*self._scope.products, *self.integers))
        elif api.index_of(node) and node.kind == "subscript_expression":
            yield node["argument"].text, _ATOM, 2.8

    def _within_a_product(self, node: Node) -> Iterator[Rewrite]:
        term = _at_least(node, 9)
        yield from ((f"{term} {sign} 1", 9, 2.8) for sign in "+-")
        yield from ((f"{_at_least(node, 10)} / {name}", 10, 3.3) for name in self._factors)
        yield from ((f"{_at_least(node, 10)} * {name}", 10, 3.7) for name in self._factors)
        yield from ((f"{term} {sign} {name}", 9, 3.6) for name in self.integers for sign in "+-")

    def _binary(self, node: Node, category: str) -> Iterator[Rewrite]:
        left, right, own = node["left"], node["right"], _precedence(node)
        for operator in _CONFUSED.get(node.operator, "").split():
            precedence = _PRECEDENCE.get(operator, own)
            if operator != "%" or category == "integer":
                yield f"{_at_least(left, precedence)} {operator} {_at_least(right, precedence + 1)}", precedence, 2.4
        # Only the symbol changes, so this may regroup the terms.
        before, _, after = node.file.text[left.end : right.start].partition(node.operator)
        for operator in (o for group in (_ARITHMETIC, _RELATIONS) if node.operator in group for o in group):
            cost = 2.4 if operator in _CONFUSED[node.operator].split() else 2.55
            if operator not in {"real": "%", "pointer": "*/%"}.get(category, ""):
                yield left.text + before + operator + after + right.text, _ATOM, cost + 0.01
        if own >= 8:
            for kept, dropped in ((left, right), (right, left)):
                if self._program.category_of(dropped) != "pointer":
                    yield kept.text, _precedence(kept), 1.2 if dropped.kind == "sizeof_expression" else 2.3
        if node.operator in ("-", "/") and category != "pointer":
            yield f"{_at_least(right, own)} {node.operator} {_at_least(left, own + 1)}", own, 2.6
        if category != "integer":
            return
        total, part = _at_least(left, 9), _at_least(right, 11)
        if node.operator == "/":
            yield f"({total} + {part} - 1) / {part}", 10, 1.8
            sums = [inner for inner in left.find("binary_expression") if inner.operator == "+"]
            yield from ((f"{_at_least(inner['left'], 10)} / {part}", 10, 2.0) for inner in sums[:1])
        elif node.operator == "%":
            yield from ((f"{total} - {part} * {name}", 9, 2.0) for name in self.integers)
            yield f"{node.text} == 0 ? {right.text} : {node.text}", _CONDITIONAL, 2.2
        elif node.operator == "*" and left.operator == "/":  # rounded to a multiple
            sums = [inner["left"] for inner in left["left"].find("binary_expression") if inner.operator == "+"]
            yield from ((inner.text, _precedence(inner), 2.1) for inner in sums[:1] or [left["left"]])

    @staticmethod
    def _stands_alone(node: Node) -> bool:
        """Whether it is a whole expression or a term of a sum: where a factor or a term goes missing."""
        parent = node.parent
        if node.stripped() is not node and node.kind != "cast_expression" and not node.text.startswith("reinterpret"):
            return False
        return node.kind != "sizeof_expression" and not (parent and parent.operator in ("*", "/", "%"))

    def _extended(self, node: Node, category: str) -> Iterator[Rewrite]:
        term, factor = _at_least(node, 9), _at_least(node, 10)
        is_whole = not (node.parent and node.parent.operator in ("+", "-"))
        queries, products = self._scope.core_queries, self._scope.products
        if is_whole and _precedence(node) >= 9:
            yield from ((f"{term} + {name}", 9, 2.7) for name in (*self.integers, *queries))
            yield from ((f"{name} + {term}", 9, 2.75) for name in self.integers if node.operator == "-")
            yield from ((f"{term} + {text}", 9, 2.9) for text in products)
            yield from ((f"{term} + {query} * {name}", 9, 3.2) for query in queries[:1] for name in self.integers)
            if "offset" in self._roles and (
                node is self._expression or (node.parent and "subscript" in node.parent.kind)
            ):
                pairs = itertools.combinations(self.integers[:_NEAREST], 2)
                yield from ((f"{term} + {one} * {other}", 9, 3.9) for one, other in pairs)
        if category == "pointer" or _precedence(node) < 9:
            return
        is_compared = any(holder.operator in _RELATIONS for holder in node.ancestors())
        is_bytes = "bytes" in self._roles and not is_compared and "sizeof" not in self._expression.text
        is_local = not self._program.is_host(node) and self._roles & {"length", "offset"}
        sizes = self._scope.sizes if is_bytes or is_local else []
        yield from ((f"{factor} * {size}", 10, 1.5 if is_bytes else 3.3) for size in sizes)
        yield from ((f"{factor} / {size}", 10, 2.7) for size in self._scope.sizes)
        is_plain = node.kind in (*_VARIABLES, "call_expression")
        yield from ((f"{factor} * {name}", 10, 2.6 if is_plain else 3.2) for name in self._factors)
        yield from ((f"{factor} / {name}", 10, 3.1) for name in self._factors)
        yield from ((f"{factor} {sign} 2", 10, 3.2) for sign in "*/")
        if not is_whole:
            return
        yield from ((f"{term} {sign} 1", 9, 2.9) for sign in "+-")
        yield from ((f"{term} - {name}", 9, 3.1) for name in (*self.integers, *products))
        yield from ((f"{name} - {factor}", 9, 3.3) for name in self.integers)
        yield from ((f"{factor} % {name}", 10, 3.5) for name in (*self.integers, "2"))
        yield from ((text, 10, 3.2) for text in products)
        if node is self._expression:
            yield from self._rounded_and_clamped(node)
        if "length" in self._roles and node.kind in _VARIABLES:
            yield from self._what_is_left(node.text)
        elif node.operator == "*" and node is self._expression:
            yield from self._uneven_starts(node)

    def _rounded_and_clamped(self, node: Node) -> Iterator[Rewrite]:
        term, grains = _at_least(node, 9), self._scope.constants
        yield from ((f"({term} + {grain - 1}) / {grain} * {grain}", 10, 3.2 + grain / 1000) for grain in _GRAINS)
        yield from ((f"({term} + {grain} - 1) / {grain} * {grain}", 10, 3.2) for grain in grains)
        yield from ((f"{_at_least(node, 10)} / {grain} * {grain}", 10, 3.4) for grain in (*grains, *_GRAINS))
        yield from ((f"({term} + {name} - 1) / {name}", 10, 3.5) for name in self.integers)
        yield from ((f"{term} < {name} ? {term} : {name}", _CONDITIONAL, 3.4) for name in self.integers)
        yield from ((f"{term} > {least} ? {term} : {least}", _CONDITIONAL, 3.4) for least in "01")

    def _uneven_starts(self, product: Node) -> Iterator[Rewrite]:
        """`core * share`, where the first few cores take more than that."""
        for core, share in ([as_factor(n.text) for n in pair] for pair in (product.children, product.children[::-1])):
            for few in self.integers:
                yield f"{product.text} + ({core} < {few} ? {core} : {few})", 9, 3.3
                yield from ((f"{product.text} + {few} * ({longer} - {share})", 9, 3.7) for longer in self.integers)

    def _what_is_left(self, length: str) -> Iterator[Rewrite]:
        """The total or a full length, where the last piece needs only what is left."""
        others = [name for name in self.integers if name != length]
        for count, size in itertools.permutations(others[:_NEAREST], 2) if length == self._expression.text else ():
            yield f"{length} - ({count} - 1) * {size}", 9, 3.3
            yield f"{length} - {count} * {size}", 9, 3.3
        for total in others:
            if length == self._expression.text:
                for count in others:
                    yield f"{total} - {length} * ({count} - 1)", 9, 3.4
                    yield f"{total} - {length} * {count}", 9, 3.4
            for done in (*others, *self._scope.products, *(f"{name} * {length}" for name in others)):
                if total not in done.split():
                    yield f"{total} - {done} < {length} ? {total} - {done} : {length}", _CONDITIONAL, 4.2
