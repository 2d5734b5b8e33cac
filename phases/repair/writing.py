"""Small pieces of C++ that several repairs read or write."""

import re

from ...instrument.ascendc import api
from ...instrument.cpp.program import Program
from ...instrument.cpp.syntax import Node

_SIMPLE = re.compile(r"[\w.:]+(->\w+)*(<\w+>)?(\([^()]*\))?|\([^()]*\)")


def as_factor(text: str) -> str:
    return text if _SIMPLE.fullmatch(text) else f"({text})"


def integer_value(node: Node) -> int | None:
    digits = node.text.rstrip("uUlL")
    return int(digits) if node.kind == "number_literal" and digits.isdigit() else None


def float_literal(value: float) -> str:
    text = f"{value:.9g}".replace("e-0", "e-")
    return f"{text}{'.0' * (not set('.e') & set(text))}f"


def as_element(value: str, element: str) -> str:
    """A vector call's scalar must have the type of its tensors."""
    return value if element == "float" else f"static_cast<{element}>({value})"


def vector_barrier(program: Program, near: Node) -> list[str]:
    """The line that goes between two vector calls, in a function that writes it."""
    function = program.function_of(near)
    return [f"{api.namespace_of(program)}PipeBarrier<PIPE_V>();"] * bool(function and "PIPE_V" in function.node.text)


def padded_copy(program: Program, copy: api.Copy, elements: str) -> list[tuple[str, str]]:
    """The type and braced values of each parameter structure that a DataCopyPad of this many elements takes."""
    space, element = api.namespace_of(program), api.element_type(program, copy.gm)
    length = f"static_cast<uint32_t>({as_factor(elements)} * sizeof({element}))"
    structures = [(f"{space}DataCopyExtParams", f"{{1, {length}, 0, 0, 0}}")]
    return structures + [(f"{space}DataCopyPadExtParams<{element}>", "{false, 0, 0, 0}")] * (copy.direction == "in")
