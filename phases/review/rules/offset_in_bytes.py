"""A tensor or a typed pointer indexed with a number of bytes.

The index counts elements, so multiplying it by the element's size lands two or four times too far.
Bytes are right for a GM_ADDR before it is cast.
"""

from collections.abc import Iterator

from ....core.kinds.tiling import GM_OFFSET
from ....core.messages import say
from ....core.signature import Mark
from ....instrument.ascendc import api
from ....instrument.ascendc.calls import CountUnit
from ....instrument.ascendc.units import is_wide
from ....instrument.cpp.flow import definitions
from ....instrument.cpp.syntax import Node
from ..rule import Match, Rule, RuleExample
from ..subject import ReviewSubject


def _check(subject: ReviewSubject) -> Iterator[Match]:
    program, units = subject.program, subject.units
    for tensor, offset in _offsets(subject):
        if units.of(offset) is not CountUnit.BYTES:
            continue
        parts = [origin for use, _ in program.uses(offset) for origin in definitions(program, use)]
        scaled = next((part for part in parts if units.of(part) is CountUnit.BYTES), offset)
        message = say(
            "`{offset}` counts bytes, but it indexes `{tensor}`, which counts elements.",
            offset=scaled.code,
            tensor=tensor.code,
        )
        yield Match(scaled, message)


def _offsets(subject: ReviewSubject) -> Iterator[tuple[Node, Node]]:
    """Yields each tensor or pointer of wide elements, with what is added to it."""
    program = subject.program
    for tensor in (tensor for copy in subject.copies for tensor in (copy.gm, copy.local)):
        if (offset := api.index_of(tensor)) and is_wide(api.element_type(program, tensor)):
            yield tensor.stripped()["argument"], offset
    for call in program.kernel_calls:
        if call.name == "SetGlobalBuffer" and call.receiver and call.arguments:
            address = call.arguments[0]
            is_sum = address.kind == "binary_expression" and address.operator == "+"
            if is_sum and _is_cast(address["left"]) and is_wide(api.element_type(program, call.receiver)):
                yield call.receiver, address["right"]


def _is_cast(pointer: Node) -> bool:
    return pointer is not pointer.stripped() and pointer.kind != "parenthesized_expression"


RULE = Rule(
    layer="basics",
    item=say("GM indices count elements"),
    kind=GM_OFFSET,
    likelihood=9,
    signatures=(Mark.TILE_PERIODIC, Mark.CONSTANT_PASSES, Mark.NEVER_WRITTEN),
    example=RuleExample(
        "bind",
        "yGm.SetGlobalBuffer((__gm__ half*)yAddress + start * sizeof(half));",
        "yGm.SetGlobalBuffer((__gm__ half*)(yAddress + start * sizeof(half)));",
    ),
    check=_check,
)
