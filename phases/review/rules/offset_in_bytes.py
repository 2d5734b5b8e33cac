"""A tensor or a typed pointer indexed with a number of bytes.

The index counts elements, so multiplying it by the element's size lands two or four times too far.
Bytes are right for a GM_ADDR before it is cast.
"""

from collections.abc import Iterator

from ....instrument.ascendc import api
from ....instrument.ascendc.units import is_wide
from ....instrument.cpp.flow import definitions
from ....instrument.cpp.syntax import Node
from ..rule import Example, Match, Rule
from ..subject import ReviewSubject


def _offsets(subject: ReviewSubject) -> Iterator[tuple[Node, Node]]:
    """Each tensor or pointer of wide elements, with what is added to it."""
    program = subject.program
    for tensor in (tensor for copy in subject.copies for tensor in (copy.gm, copy.local)):
        if (offset := api.index_of(tensor)) and is_wide(api.element_type(program, tensor)):
            yield tensor.stripped()["argument"], offset
    for call in program.kernel_calls:
        if call.name == "SetGlobalBuffer" and call.receiver and call.arguments and call.arguments[0].operator == "+":
            pointer, offset = call.arguments[0].children
            is_cast = pointer is not pointer.stripped() and pointer.kind != "parenthesized_expression"
            if is_cast and is_wide(api.element_type(program, call.receiver)):
                yield call.receiver, offset


def _check(subject: ReviewSubject) -> Iterator[Match]:
    for tensor, offset in _offsets(subject):
        if subject.units.of(offset) == "bytes":
            parts = [origin for use, _ in subject.program.uses(offset) for origin in definitions(subject.program, use)]
            scaled = next((part for part in parts if subject.units.of(part) == "bytes"), offset)
            yield Match(scaled, f"`{scaled.code}` counts bytes, but it indexes `{tensor.code}`, which counts elements.")


RULE = Rule(
    layer="basics",
    item="GM indices count elements",
    kind="gm-offset",
    likelihood=9,
    signatures=("tile-periodic", "constant-passes", "never-written"),
    example=Example(
        "bind",
        "yGm.SetGlobalBuffer((__gm__ half*)yAddress + start * sizeof(half));",
        "yGm.SetGlobalBuffer((__gm__ half*)(yAddress + start * sizeof(half)));",
    ),
    check=_check,
)
