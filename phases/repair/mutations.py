"""The small edits that undo the usual slips in one expression. Each comes with how unlikely that slip is."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from ...instrument.program import Program, Variable
from ...instrument.syntax import CASTS, Call, Node
from .writing import as_factor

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
_VARIABLES = ("identifier", "field_expression", "qualified_identifier")

# A replacement's text, its precedence, and its cost.
Rewrite = tuple[str, int, float]


@dataclass(frozen=True)
class Mutation:
    node: Node
    text: str
    cost: float


def integer_value(node: Node) -> int | None:
    digits = node.text.rstrip("uUlL")
    return int(digits) if node.kind == "number_literal" and digits.isdigit() else None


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

    def __init__(self, program: Program, expression: Node, is_length: bool) -> None:
        self._program, self._expression, self._is_length = program, expression, is_length

    def mutations(self) -> Iterator[Mutation]:
        for node in parts_of(self._expression):
            for text, precedence, cost in self._rewrites(node):
                yield Mutation(node, _fitted(node, text, precedence), cost)

    def _rewrites(self, node: Node) -> Iterator[Rewrite]:
        category = self._program.category_of(node)
        if node.kind in _VARIABLES and (variable := self._program.resolve(node)):
            yield from ((name, _ATOM, 2.0) for name in self._alike(variable, node))
            if category == "integer" and node.parent and node.parent.operator == "*":
                yield from ((f"{node.text} {sign} 1", 9, 2.8) for sign in "+-")
        if node.kind == "binary_expression":
            yield from self._binary(node, category)
        elif node.kind == "conditional_expression":
            condition, chosen, other = (child.text for child in node.children)
            yield f"{condition} ? {other} : {chosen}", _CONDITIONAL, 2.6
        elif node.kind == "unary_expression" or (node.kind == "number_literal" and node.text.startswith("-")):
            yield node.text[1:], _ATOM, 2.2
        elif node.kind == "call_expression" and category == "integer" and Call(node).name not in CASTS:
            yield from ((argument.text, _precedence(argument), 3.0) for argument in Call(node).arguments)
        if (value := integer_value(node)) is not None:
            yield from (
                (str(near), _ATOM, 3.0) for near in sorted({value + 1, value - 1, value * 2, value // 2} - {value, -1})
            )
            yield from ((name, _ATOM, 3.4 if value else 2.7) for name in self.integers)
        elif category == "real" and node.kind != "binary_expression" and not node.text.startswith("-"):
            yield f"-{as_factor(node.text)}", _ATOM, 2.8
        elif category in ("integer", "pointer") and self._stands_alone(node):
            yield from self._extended(node, category)
        elif category == "global" and node.kind in _VARIABLES and node.parent and node.parent.kind == "argument_list":
            yield from ((f"{node.text}[{text}]", _ATOM, 2.8) for text in (*self._products, *self.integers))

    def _binary(self, node: Node, category: str) -> Iterator[Rewrite]:
        left, right, own = node["left"], node["right"], _precedence(node)
        for operator in _CONFUSED.get(node.operator, "").split():
            precedence = _PRECEDENCE.get(operator, own)
            if operator != "%" or category == "integer":
                yield f"{_at_least(left, precedence)} {operator} {_at_least(right, precedence + 1)}", precedence, 2.4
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
        if is_whole and _precedence(node) >= 9:
            yield from ((f"{term} + {name}", 9, 2.7) for name in self.integers)
            yield from ((f"{term} + {text}", 9, 2.9) for text in self._products)
        if category == "pointer" or _precedence(node) < 9:
            return
        is_compared = any(holder.operator in ("<", "<=", ">", ">=") for holder in node.ancestors())
        yield from ((f"{factor} * {size}", 10, 3.0 if is_compared else 1.5) for size in self._sizes)
        yield from ((f"{factor} / {size}", 10, 2.5) for size in self._sizes)
        yield from ((f"{factor} * {name}", 10, 2.6 if node.kind in _VARIABLES else 3.6) for name in self.integers)
        if not is_whole:
            return
        yield from ((f"{term} {sign} 1", 9, 2.9) for sign in "+-")
        yield from ((f"{term} - {name}", 9, 3.5) for name in self.integers)
        yield from ((text, 10, 3.2) for text in self._products)
        if self._is_length and node.kind in _VARIABLES:
            yield from self._what_is_left(node.text)
        elif node.operator == "*" and node is self._expression:
            yield from self._uneven_starts(node)

    def _uneven_starts(self, product: Node) -> Iterator[Rewrite]:
        """`core * share`, where the first few cores take more than that."""
        for core, share in ([as_factor(n.text) for n in pair] for pair in (product.children, product.children[::-1])):
            for few in self.integers:
                yield f"{product.text} + ({core} < {few} ? {core} : {few})", 9, 3.3
                yield from ((f"{product.text} + {few} * ({longer} - {share})", 9, 3.7) for longer in self.integers)

    def _what_is_left(self, length: str) -> Iterator[Rewrite]:
        """A full length where the last piece needs only what is left."""
        others = [name for name in self.integers if name != length]
        for total in others:
            if length == self._expression.text:
                for count in others:
                    yield f"{total} - {length} * ({count} - 1)", 9, 3.4
                    yield f"{total} - {length} * {count}", 9, 3.4
            for done in (*others, *self._products, *(f"{name} * {length}" for name in others)):
                if total not in done.split():
                    yield f"{total} - {done} < {length} ? {total} - {done} : {length}", _CONDITIONAL, 4.2

    @cached_property
    def _variables(self) -> list[Variable]:
        return [variable for variable in self._program.in_scope(self._expression) if self._is_set(variable)]

    def _is_set(self, variable: Variable) -> bool:
        """Not a variable that only this function assigns, and only further down."""
        function = self._program.function_of(self._expression)
        later = [
            v for v in variable.values if function and function.node.contains(v) and v.end > self._expression.start
        ]
        is_object = self._program.category(variable) in ("queue", "buffer")
        return variable.is_parameter or is_object or len(later) < len(variable.values)

    @cached_property
    def integers(self) -> list[str]:
        """The nearest first."""
        near = sorted(self._variables, key=lambda variable: (variable.scope is None, variable.is_constant))
        return [
            self._spelled(variable) for variable in near if self._program.category(variable) == "integer"
        ] + self._fields

    @cached_property
    def _fields(self) -> list[str]:
        """Integer fields of the structures, such as tiling data, that this function reads."""
        function = self._program.function_of(self._expression)
        found = {}
        for node in function.node.find("field_expression") if function else []:
            field, holder = self._program.resolve(node), self._program.resolve(node["argument"])
            if field and holder in self._variables:
                prefix = node.text[: node["field"].start - node.start]
                siblings = [
                    v
                    for v in self._program.variables
                    if v.owner == field.owner and self._program.category(v) == "integer"
                ]
                found |= {prefix + sibling.name: None for sibling in siblings}
        return list(found)

    def _spelled(self, variable: Variable) -> str:
        return (
            f"this->{variable.name}"
            if variable.owner and f"this->{variable.name}" in self._expression.file.text
            else variable.name
        )

    def _alike(self, variable: Variable, node: Node) -> list[str]:
        category = self._program.category(variable)
        if category == "integer":
            return [name for name in self.integers if name != node.text]
        same_type = (v for v in self._variables if v is not variable and self._program.category(v) == category)
        return [
            self._spelled(v)
            for v in same_type
            if v.type.compact == variable.type.compact
            or ("auto" in (v.type.text, variable.type.text) and category == "local")
        ]

    @cached_property
    def _sizes(self) -> list[str]:
        """The file's `sizeof` expressions, the nearest first."""
        sizes = sorted(
            self._expression.file.root.find("sizeof_expression"), key=lambda n: abs(n.start - self._expression.start)
        )
        elements = [node for node in sizes if not self._program.class_body(node.compact[7:-1])]
        return list(dict.fromkeys(node.compact for node in elements))[:3]

    @cached_property
    def _products(self) -> list[str]:
        """Products written elsewhere in the function, as in a neighbouring copy's offset, that mean the same here."""
        function, program = self._program.function_of(self._expression), self._program
        found = []
        for node in function.node.find("binary_expression") if function else []:
            is_whole = node.operator == "*" and not (node.parent and node.parent.operator == "*")
            if (
                is_whole
                and program.category_of(node) == "integer"
                and all(used in self._variables for _, used in program.uses(node))
            ):
                found.append(" ".join(node.text.split()))
        return list(dict.fromkeys(found))
