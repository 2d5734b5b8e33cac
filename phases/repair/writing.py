"""Small pieces of C++ that several repairs write."""

import re

from ...instrument import api
from ...instrument.program import Program

_SIMPLE = re.compile(r"[\w.]+(->\w+)*")


def as_factor(text: str) -> str:
    return text if _SIMPLE.fullmatch(text) else f"({text})"


def padded_copy(program: Program, copy: api.Copy, elements: str) -> list[tuple[str, str]]:
    """The type and braced values of each parameter structure that a DataCopyPad of this many elements takes."""
    space, element = api.namespace_of(program), api.element_type(program, copy.gm)
    length = f"static_cast<uint32_t>({as_factor(elements)} * sizeof({element}))"
    structures = [(f"{space}DataCopyExtParams", f"{{1, {length}, 0, 0, 0}}")]
    return structures + [(f"{space}DataCopyPadExtParams<{element}>", "{false, 0, 0, 0}")] * (copy.direction == "in")
