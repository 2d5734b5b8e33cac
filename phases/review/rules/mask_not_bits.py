"""The mask of a Select holds a number for each element, and no Compare wrote it.

Select reads one bit for each element, as Compare writes them. Given a bool tensor, it takes the eight bits of the first
value for the first eight elements. Cast the values to half, and make the mask with CompareScalar.
"""

from collections.abc import Iterator

from ....core.finding import Related
from ....core.kinds.arithmetic import TYPE_MISMATCH
from ....core.messages import say
from ....instrument.ascendc import api
from ....instrument.cpp.flow import definitions, storage_of
from ....instrument.cpp.program import Program
from ....instrument.cpp.syntax import Call, Node
from ..rule import Match, Rule, RuleExample
from ..subject import ReviewSubject

# These may make bits, or move and combine them.
_OF_BITS = ("Compare", "Compares", "CompareScalar", "Duplicate", "And", "Or", "Not", "Copy", "ShiftLeft", "ShiftRight")


def _check(subject: ReviewSubject) -> Iterator[Match]:
    program = subject.program
    vector_calls = api.vector_calls(program)
    for select in vector_calls:
        # The high-level call of this name takes bytes, and no mode.
        if select.call.name != "Select" or "SELMODE" not in select.call.node.text or len(select.tensors) < 2:
            continue
        mask = select.call.arguments[1]
        storage = storage_of(program, mask)
        writers = [vector.call for vector in vector_calls if storage & storage_of(program, vector.tensors[0])]
        if any(call.name in _OF_BITS for call in writers) or _is_set_by_scalars(program, mask):
            continue
        count = select.call.arguments[-1]
        copies = (copy for copy in api.copies(program) if copy.direction == "in")
        sources = [call for call in writers if call.name == "Cast" and call.arguments[-1].compact == count.compact]
        sources += [
            copy.call
            for copy in copies
            if storage & storage_of(program, copy.local) and _is_unpacked(program, copy, count)
        ]
        if sources:
            yield _match(select.call, mask, sources[0])


def _is_set_by_scalars(program: Program, mask: Node) -> bool:
    stores = (call.receiver for call in program.kernel_calls if call.name == "SetValue")
    return any(tensor and storage_of(program, tensor) & storage_of(program, mask) for tensor in stores)


def _is_unpacked(program: Program, copy: api.Copy, count: Node) -> bool:
    """Tells whether a copy brings bools, or as many values as the Select has elements."""
    tensor = program.base_of(copy.gm)
    if tensor and "<bool>" in tensor.type.compact:
        return True
    if copy.length is None:
        return False
    length = copy.length.stripped()
    if length.kind == "binary_expression" and length.operator == "*" and length["right"].kind == "sizeof_expression":
        length = length["left"]
    return length.compact == count.compact or set(definitions(program, length)) == set(definitions(program, count))


def _match(select: Call, mask: Node, source: Call) -> Match:
    message = say(
        "`{mask}` holds a value for each element, and Select reads one bit for each. No Compare wrote it.",
        mask=mask.code,
    )
    return Match(select.node, message, (Related(source.node.location, say("the mask is filled here")),))


_SELECT = "Select(a, bits, a, b, SELMODE::VSEL_TENSOR_TENSOR_MODE, n);\nMuls(a, a, alpha, n);\nAdd(a, a, b, n);"
_MASK = "LocalTensor<uint8_t> bits = workBuffer.Get<uint8_t>();\n"

RULE = Rule(
    layer="api",
    item=say("The mask of a Select holds one bit for each element"),
    kind=TYPE_MISMATCH,
    likelihood=10,
    example=RuleExample(
        "arithmetic",
        f"{_MASK}Cast(bits, x, RoundMode::CAST_NONE, n);\n{_SELECT}",
        f"{_MASK}Compare(bits, a, a, CMPMODE::EQ, n);\n{_SELECT}",
    ),
    check=_check,
)
