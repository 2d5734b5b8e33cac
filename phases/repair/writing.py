"""Small pieces of C++ that several repairs read or write."""

import re

from ...instrument.ascendc import api
from ...instrument.cpp.program import Program
from ...instrument.cpp.syntax import Node

# A name, a member, a call with no call among its arguments, or something in parentheses.
_BINDS_TIGHTLY = re.compile(r"[\w.:]+(->\w+)*(<\w+>)?(\([^()]*\))?|\([^()]*\)")


def as_factor(text: str) -> str:
    """Returns an expression in a form that can be multiplied."""
    return text if _BINDS_TIGHTLY.fullmatch(text) else f"({text})"


def integer_value(node: Node) -> int | None:
    """Returns the value of a decimal literal with no sign, or None for anything else."""
    digits = node.text.rstrip("uUlL")
    return int(digits) if node.kind == "number_literal" and digits.isdigit() else None


def float_literal(value: float) -> str:
    """Returns a literal with as many digits as a float holds."""
    text = f"{value:.9g}".replace("e-0", "e-")
    return f"{text}f" if "." in text or "e" in text else f"{text}.0f"


def as_element(value: str, element: str) -> str:
    """Returns a float as a vector call's scalar, which must have the type of its tensors."""
    return value if element == "float" else f"static_cast<{element}>({value})"


def vector_barrier(program: Program, near: Node) -> list[str]:
    """Returns the line that goes between two vector calls, in a function that writes such lines."""
    function = program.function_of(near)
    if function is None or "PIPE_V" not in function.node.text:
        return []
    return [f"{api.namespace_of(program)}PipeBarrier<PIPE_V>();"]


def padded_copy(program: Program, copy: api.Copy, elements: str) -> list[tuple[str, str]]:
    """Returns the type and braced values of each parameter structure for a DataCopyPad of this many elements."""
    space, element = api.namespace_of(program), api.element_type(program, copy.gm)
    length = f"static_cast<uint32_t>({as_factor(elements)} * sizeof({element}))"
    structures = [(f"{space}DataCopyExtParams", f"{{1, {length}, 0, 0, 0}}")]
    if copy.direction == "in":
        structures.append((f"{space}DataCopyPadExtParams<{element}>", "{false, 0, 0, 0}"))
    return structures
