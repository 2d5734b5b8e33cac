"""What the kinds of slip share: the expressions that can be swapped, and what may be written in their place."""

from collections.abc import Iterator
from functools import cached_property
from itertools import islice

from ....instrument.ascendc import api
from ....instrument.cpp.flow import LOOPS, is_constexpr_if
from ....instrument.cpp.syntax import Call, Node
from ....instrument.rewrite.choices import is_macro_argument
from ..candidate import Situation
from ..suspects import Suspects
from .constants import loose_constants
from .priors import Priors
from .scope import Scope

_NOT_COMPUTATION = ("TORCH_", "ASSERT", "printf", "DumpTensor", "static_assert", "KERNEL_TASK_TYPE_DEFAULT")
# Deeper or longer code is generated, and the work of listing its edits grows with the square of its size. An `else if`
# takes two levels of the syntax tree.
_DEEPEST = 128
_LONGEST_EXPRESSION = 2000  # bytes


class Context:
    def __init__(self, situation: Situation, suspects: Suspects) -> None:
        self.situation, self.suspects, self.program = situation, suspects, situation.program
        self.priors = Priors(self.program)
        self._scopes: dict[Node, Scope] = {}

    def scope(self, at: Node) -> Scope:
        if at not in self._scopes:
            self._scopes[at] = Scope(self.program, at, self.situation.evidence.case.numbers)
        return self._scopes[at]

    @cached_property
    def expressions(self) -> list[Node]:
        """The outermost ones whose value may be chosen at run time."""
        functions = self.program.functions.values()
        found = (node for function in functions for node in _expressions(function.node))
        return list(filter(_is_searched, (*found, *self.constants)))

    @cached_property
    def constants(self) -> dict[Node, tuple[Node, ...]]:
        return loose_constants(self.program)

    def holder_of(self, node: Node) -> Node | None:
        return next((holder for holder in (node, *node.ancestors()) if holder in self._expression_set), None)

    @cached_property
    def _expression_set(self) -> set[Node]:
        return set(self.expressions)

    @cached_property
    def vectors(self) -> dict[Node, api.VectorCall]:
        """By statement."""
        return {v.call.node.statement: v for v in api.vector_calls(self.program) if _is_searched(v.call.node)}

    @cached_property
    def blocks(self) -> list[list[Node]]:
        """The statements of each block of the kernel, without its barriers."""
        blocks = [block for file in self.program.kernel_files for block in file.root.find("compound_statement")]
        blocks = [block for block in blocks if not _is_too_deep(block)]
        return [[s for s in block.children if api.called_by(s) != "PipeBarrier"] for block in blocks]


def _is_too_deep(node: Node) -> bool:
    return next(islice(node.ancestors(), _DEEPEST, None), None) is not None


def _is_searched(expression: Node) -> bool:
    return expression.end - expression.start <= _LONGEST_EXPRESSION and not _is_too_deep(expression)


def _expressions(node: Node) -> Iterator[Node]:
    if _is_too_deep(node):
        return
    if node.kind == "declaration" and {"constexpr", "static"} & {child.text for child in node.children}:
        return
    if node.kind in ("init_declarator", "assignment_expression"):
        yield from _values(node.get("value") or node["right"])
        left = node.get("left")
        yield from _values(index) if left and (index := api.index_of(left)) else ()
    elif node.kind in ("return_statement", "field_initializer"):
        yield from (value for child in node.children[-1:] for value in _values(child))
    elif node.kind == "call_expression":
        call = Call(node)
        if not call.name.startswith(_NOT_COMPUTATION):
            # InitBuffer takes its queue by reference, and a choice is not one. A launch macro pastes the kernel's name.
            arguments = call.arguments[call.name in ("InitBuffer", "EXEC_KERNEL_CMD") :]
            yield from (value for argument in arguments for value in _values(argument))
    elif node.kind not in ("parameter_list", "template_argument_list", "lambda_expression"):
        condition = node.get("condition") if node.kind in (*LOOPS, "if_statement") else None
        if condition and not is_constexpr_if(node) and "ASCEND_IS" not in condition.text:
            yield condition.get("value") or condition
        yield from (found for child in node.children if child is not condition for found in _expressions(child))


def _values(node: Node) -> Iterator[Node]:
    if node.kind in ("initializer_list", "argument_list"):
        yield from (value for child in node.children for value in _values(child))
    elif node.kind == "initializer_pair":
        yield from _values(node["value"])
    elif is_macro_argument(node):
        yield from [node] * (node.statement.in_block and api.called_by(node.statement) == "EXEC_KERNEL_CMD")
    elif not node.find("lambda_expression", "ERROR"):
        yield node
