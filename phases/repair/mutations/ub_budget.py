"""Mutations that raise the number of bytes per element that the host divides UB by."""

from collections.abc import Iterator

from ....core.kinds.memory import UB_BUDGET
from ....instrument.cpp.flow import backward_slice
from ....instrument.cpp.program import Program
from ....instrument.cpp.syntax import Node
from ....instrument.rewrite.edits import replace
from ..writing import as_factor, integer_value
from .context import MutationContext
from .mutation import Mutation, ValueEdit, rewriting
from .rewrites import parts_of
from .rules import MutationRule

# Each is a point less likely than the one before, so the largest tile that fits is found.
_EXTRA_BYTES = (2, 4, 6, 8, 10, 12, 14, 16, 20, 24, 28, 32, 48, 64)


def mutations(context: MutationContext) -> Iterator[Mutation]:
    program = context.program
    if not context.situation.evidence.baseline.ub_excess:
        return
    for origin in backward_slice(program, _divisors(program)):
        holder = context.holder_of(origin)
        if holder is None or program.resolve(origin.stripped()):
            continue
        for penalty, extra in enumerate(_EXTRA_BYTES):
            for node, text in _raised(origin, holder, extra):
                yield rewriting(
                    MutationRule.TOO_FEW_BYTES_PER_ELEMENT,
                    node,
                    [ValueEdit(holder, [replace(node, text)])],
                    penalty=penalty,
                    kind=UB_BUDGET,
                    loosened=context.constants.get(holder, ()),
                )


def _divisors(program: Program) -> list[Node]:
    """Returns what is divided by on the way to a buffer's size."""
    sizes = [call.arguments[-1] for call in program.kernel_calls if call.name == "InitBuffer" and call.arguments]
    operations = [node for origin in backward_slice(program, sizes) for node in origin.find("binary_expression")]
    # In `ub / coefficient / grain * grain`, the innermost division is the one.
    return [node["right"] for node in operations if node.operator == "/" and node["left"].stripped().operator != "/"]


def _raised(value: Node, holder: Node, extra: int) -> list[tuple[Node, str]]:
    """Returns the ways to add to a value: in each number that it is a sum of, or else as a term of its own."""
    found = []
    for node in parts_of(value):
        is_addend = node is value or not node.parent or node.parent.operator in ("", "+")
        if is_addend and (number := integer_value(node)):
            found.append((node, str(number + extra)))
    if found:
        return found
    term = value.text if value.operator in ("+", "*") else as_factor(value.text)
    return [(value, f"{term} + {extra}" if value is holder else f"({term} + {extra})")]
