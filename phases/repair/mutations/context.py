"""What the rules share: the places that can be mutated, and what is known of them."""

from collections.abc import Iterator
from functools import cached_property
from itertools import islice, pairwise

from ....instrument.ascendc import api
from ....instrument.cpp.flow import LOOPS, is_constexpr_if
from ....instrument.cpp.syntax import Call, Node
from ....instrument.rewrite.choices import is_macro_argument
from ..candidate import Situation
from ..roles import Roles
from .constants import loose_constants
from .order import Suspicion
from .priors import Priors
from .scope import Scope

_NOT_COMPUTATION = ("TORCH_", "ASSERT", "printf", "DumpTensor", "static_assert", "KERNEL_TASK_TYPE_DEFAULT")
# Deeper or longer code is generated, and the work of listing its edits grows with the square of its size. An `else if`
# takes two levels of the syntax tree.
_DEEPEST = 128
_LONGEST_EXPRESSION = 2000  # bytes


class MutationContext:
    """One situation, as the rules look at it."""

    def __init__(self, situation: Situation) -> None:
        self.situation, self.program = situation, situation.program
        self.suspicion = Suspicion(self.program, situation.evidence.line_scores)
        self.priors = Priors(self.program)
        self.roles = Roles(self.program)
        self._scopes: dict[Node, Scope] = {}

    def scope(self, at: Node) -> Scope:
        if at not in self._scopes:
            self._scopes[at] = Scope(self.program, at, self.situation.evidence.case.numbers)
        return self._scopes[at]

    @cached_property
    def expressions(self) -> list[Node]:
        """The outermost expressions whose value may be chosen at run time."""
        found = (node for function in self.program.functions.values() for node in _expressions(function.node))
        return list(filter(_is_searched, (*found, *self.constants)))

    @cached_property
    def constants(self) -> dict[Node, tuple[Node, ...]]:
        return loose_constants(self.program)

    def holder_of(self, node: Node) -> Node | None:
        """Returns the one of `expressions` that the node lies in."""
        return next((holder for holder in (node, *node.ancestors()) if holder in self._expression_set), None)

    @cached_property
    def _expression_set(self) -> set[Node]:
        return set(self.expressions)

    @cached_property
    def vectors(self) -> dict[Node, api.VectorCall]:
        """The vector calls, by their statements."""
        searched = (vector for vector in api.vector_calls(self.program) if _is_searched(vector.call.node))
        return {vector.call.node.statement: vector for vector in searched}

    @cached_property
    def blocks(self) -> list[list[Node]]:
        """The statements of each block of the kernel, without its barriers."""
        blocks = [block for file in self.program.kernel_files for block in file.root.find("compound_statement")]
        return [
            [statement for statement in block.children if api.called_by(statement) != "PipeBarrier"]
            for block in blocks
            if not _is_too_deep(block)
        ]

    def gaps(self) -> Iterator[tuple[Node | None, Node | None, Node]]:
        """Yields each place for a new statement: the statements before and after it, and the one to put it beside."""
        for block in self.blocks:
            for before, after in pairwise([None, *block, None]):
                if beside := after or before:
                    yield before, after, beside


def _is_too_deep(node: Node) -> bool:
    return next(islice(node.ancestors(), _DEEPEST, None), None) is not None


def _is_searched(expression: Node) -> bool:
    return expression.end - expression.start <= _LONGEST_EXPRESSION and not _is_too_deep(expression)


def _expressions(node: Node) -> Iterator[Node]:
    if _is_too_deep(node) or node.kind in ("parameter_list", "template_argument_list", "lambda_expression"):
        return
    if node.kind == "declaration" and {"constexpr", "static"} & {child.text for child in node.children}:
        return
    if node.kind in ("init_declarator", "assignment_expression"):
        yield from _values(node.get("value") or node["right"])
        if (left := node.get("left")) and (index := api.index_of(left)):
            yield from _values(index)
    elif node.kind in ("return_statement", "field_initializer"):
        if node.children:
            yield from _values(node.children[-1])
    elif node.kind == "call_expression":
        yield from _arguments(Call(node))
    else:
        condition = node.get("condition") if node.kind in (*LOOPS, "if_statement") else None
        if condition and not is_constexpr_if(node) and "ASCEND_IS" not in condition.text:
            yield condition.get("value") or condition
        for child in node.children:
            if child is not condition:
                yield from _expressions(child)


def _arguments(call: Call) -> Iterator[Node]:
    if call.name.startswith(_NOT_COMPUTATION):
        return
    arguments = call.arguments
    # InitBuffer takes its queue by reference, and a choice is not one. A launch macro pastes the kernel's name.
    if call.name in ("InitBuffer", "EXEC_KERNEL_CMD"):
        arguments = arguments[1:]
    for argument in arguments:
        yield from _values(argument)


def _values(node: Node) -> Iterator[Node]:
    if node.kind in ("initializer_list", "argument_list"):
        for child in node.children:
            yield from _values(child)
    elif node.kind == "initializer_pair":
        yield from _values(node["value"])
    elif is_macro_argument(node):
        if node.statement.in_block and api.called_by(node.statement) == "EXEC_KERNEL_CMD":
            yield node
    elif not node.find("lambda_expression", "ERROR"):
        yield node
