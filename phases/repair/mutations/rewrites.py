"""What the rules for expressions share: a part of an expression, and the text that may take its place."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from ....instrument.cpp.categories import Category
from ....instrument.cpp.program import Program
from ....instrument.cpp.syntax import Call, Node
from ..roles import Roles
from ..writing import integer_value
from .rules import MutationRule
from .scope import Scope

# How tightly each form binds, as in C++.
CONDITIONAL, LOGICAL, EQUALITY, RELATION, SHIFT, SUM, PRODUCT, ATOM = range(1, 9)
PRECEDENCE = {
    **dict.fromkeys(("*", "/", "%"), PRODUCT),
    **dict.fromkeys(("+", "-"), SUM),
    **dict.fromkeys(("<<", ">>"), SHIFT),
    **dict.fromkeys(("<", "<=", ">", ">="), RELATION),
    **dict.fromkeys(("==", "!="), EQUALITY),
}
COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")
NAMES = ("identifier", "field_expression", "qualified_identifier")  # the kinds of node that name a variable
GRAINS = (8, 16, 32, 64, 128)  # elements in a block or a repeat


class Rewrite(NamedTuple):
    """Other text for a part."""

    rule: MutationRule
    text: str
    precedence: int = ATOM
    penalty: int = 0


@dataclass(frozen=True)
class Expression:
    """An outermost expression, with what a rewrite of it can draw on."""

    node: Node
    program: Program
    scope: Scope
    roles: Roles

    @cached_property
    def factors(self) -> list[str]:
        """What one of its parts may be multiplied or divided by."""
        literals = {node.text for node in self.node.find("number_literal") if (integer_value(node) or 0) > 1}
        return [*self.scope.integers, *sorted(literals), *self.scope.core_queries]

    @cached_property
    def decides_offset(self) -> bool:
        return self.roles.decides_offset(self.node)

    @cached_property
    def decides_length(self) -> bool:
        return self.roles.decides_length(self.node)

    @cached_property
    def lacks_a_size(self) -> bool:
        """Whether it is used as a number of bytes, and has no `sizeof`."""
        return "sizeof" not in self.node.text and self.roles.is_in_bytes(self.node)


@dataclass(frozen=True)
class Part:
    """An expression, or a value within it."""

    node: Node
    category: Category
    expression: Expression

    @property
    def scope(self) -> Scope:
        return self.expression.scope

    @property
    def program(self) -> Program:
        return self.expression.program

    @property
    def is_whole(self) -> bool:
        return self.node is self.expression.node

    @property
    def outer_operator(self) -> str:
        """The operator that it is an operand of, if any."""
        return self.node.parent.operator if self.node.parent else ""


def parts_of(expression: Node) -> Iterator[Node]:
    """Yields the expression and the values within it."""
    yield expression
    if expression.kind == "call_expression":
        call = Call(expression)
        inner = [*call.arguments, call.receiver] if call.receiver else call.arguments
    elif expression.kind == "cast_expression":
        inner = [expression["value"]]
    elif expression.kind in (*NAMES, "sizeof_expression", "lambda_expression", "number_literal"):
        inner = []
    else:
        inner = expression.children
    for child in inner:
        yield from parts_of(child)


def precedence_of(node: Node) -> int:
    if node.kind == "binary_expression":
        return PRECEDENCE.get(node.operator, LOGICAL)
    return CONDITIONAL if node.kind == "conditional_expression" else ATOM


def binding(node: Node, precedence: int) -> str:
    """Returns the node's text, in parentheses unless it binds at least so tightly."""
    return node.text if precedence_of(node) >= precedence else f"({node.text})"


def fitted(node: Node, rewrite: Rewrite) -> str:
    """Returns the rewrite's text, with the parentheses that the node's place needs."""
    parent, needed = node.parent, CONDITIONAL
    if parent and parent.kind == "binary_expression":
        needed = precedence_of(parent)
        extends_a_sum = parent.operator == "+" and rewrite.precedence == SUM
        if parent["right"] is node and not extends_a_sum:
            needed += 1  # operators group from the left
    elif parent and parent.kind in ("unary_expression", "cast_expression", "pointer_expression"):
        needed = ATOM
    elif parent and parent.kind == "conditional_expression":
        needed = LOGICAL
    return rewrite.text if rewrite.precedence >= needed else f"({rewrite.text})"
