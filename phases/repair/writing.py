"""Small pieces of C++ that several repairs write."""

import re
from collections.abc import Collection
from itertools import count

from ...instrument import api
from ...instrument.program import Program
from ...instrument.syntax import Node

_SIMPLE = re.compile(r"[\w.]+(->\w+)*")


def as_factor(text: str) -> str:
    return text if _SIMPLE.fullmatch(text) else f"({text})"


def fresh_name(program: Program, stem: str, at: Node, taken: Collection[str] = ()) -> str:
    function = program.function_of(at)
    used = {*taken, *(node.text for node in (function.node if function else at.file.root).find("identifier"))}
    names = (stem + (str(number) if number > 1 else "") for number in count(1))
    return next(name for name in names if name not in used and not program.visible(name, at))


def padded_copy(program: Program, copy: api.Copy, elements: str) -> list[tuple[str, str]]:
    """The type and braced values of each parameter structure that a DataCopyPad of this many elements takes."""
    space, element = api.namespace_of(program), api.element_type(program, copy.gm)
    length = f"static_cast<uint32_t>({as_factor(elements)} * sizeof({element}))"
    structures = [(f"{space}DataCopyExtParams", f"{{1, {length}, 0, 0, 0}}")]
    return structures + [(f"{space}DataCopyPadExtParams<{element}>", "{false, 0, 0, 0}")] * (copy.direction == "in")
