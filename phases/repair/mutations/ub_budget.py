"""Mutations that raise the number of bytes per element that the host divides UB by."""

import re
from collections.abc import Iterator

from ....core.kinds.memory import UB_BUDGET
from ....instrument.ascendc.calls import ELEMENT_BYTES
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
_READS_A_SIZE = re.compile(r"sizes?|numel|Get(Dim|ShapeSize)")


def mutations(context: MutationContext) -> Iterator[Mutation]:
    program = context.program
    if not context.situation.evidence.baseline.ub_excess:
        return
    for origin in backward_slice(program, _divisors(program)):
        holder = context.holder_of(origin)
        if holder is None or program.resolve(origin.stripped()):
            continue
        for penalty, extra in enumerate(_EXTRA_BYTES):
            for node, text in _raised(program, origin, holder, extra):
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


def _raised(program: Program, value: Node, holder: Node, extra: int) -> list[tuple[Node, str]]:
    """Returns the ways to add bytes to each element: in a number that is there, or else as a term that names a type.

    What grows with the call, such as the bytes of a row, gets no term. That would only pad the tested size.
    """
    found = []
    for node in parts_of(value):
        if not (number := integer_value(node)):
            continue
        parent = node.parent if node is not value else None
        if parent is None or parent.operator in ("", "+"):
            if not _grows_with_the_call(program, parent if parent and parent.operator == "+" else node):
                found.append((node, str(number + extra)))
        elif parent.operator == "*" and extra % (size := _bytes_of_one(parent)) == 0 and _is_a_count(program, parent):
            found.append((node, str(number + extra // size)))
    if found or _grows_with_the_call(program, value):
        return found
    count, element = (extra // 4, "float") if extra % 4 == 0 else (extra // 2, "uint16_t")
    added = f"sizeof({element})" if count == 1 else f"{count} * sizeof({element})"
    term = value.text if value.operator in ("+", "*") else as_factor(value.text)
    return [(value, f"{term} + {added}" if value is holder else f"({term} + {added})")]


def _is_a_count(program: Program, product: Node) -> bool:
    """Tells whether the number in a product counts buffers of a known type, or the bytes of each element of a row."""
    return _bytes_of_one(product) > 1 or _grows_with_the_call(program, product)


def _bytes_of_one(product: Node) -> int:
    """Returns the size of the type that the whole product names, or 1."""
    while product.parent and product.parent.operator == "*":
        product = product.parent
    named = (node.compact.removeprefix("sizeof(").removesuffix(")") for node in product.find("sizeof_expression"))
    return next((ELEMENT_BYTES[name] for name in named if name in ELEMENT_BYTES), 1)


def _grows_with_the_call(program: Program, value: Node) -> bool:
    return any(
        _READS_A_SIZE.fullmatch(call.name) for origin in backward_slice(program, [value]) for call in origin.calls()
    )
