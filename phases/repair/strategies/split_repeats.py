"""A vector instruction takes 255 repeats. More are issued in a loop."""

from collections.abc import Iterator

from ....core.kinds.tiling import NARROW_FIELD
from ....core.messages import say
from ....instrument.ascendc import api
from ....instrument.ascendc.calls import BLOCK_BYTES, MOST_REPEATS
from ....instrument.cpp.program import Program
from ....instrument.cpp.syntax import Call, Node
from ....instrument.rewrite.edits import Edit, replace, replace_with_lines, rewritten
from ..candidate import Candidate, Situation, together
from ..writing import as_factor, integer_value

# By the number of tensors: the fields of the call's last argument that give each one's blocks from repeat to repeat.
_STRIDE_FIELDS = {2: ("dstRepStride", "srcRepStride"), 3: ("dstRepStride", "src0RepStride", "src1RepStride")}
_MOST_ALONE = 3  # calls that are tried one at a time


def propose(situation: Situation) -> Iterator[Candidate]:
    """Yields a loop for each call whose number of repeats may be too large, and then for all of them."""
    program = situation.program
    loops: dict[Call, list[Edit]] = {}
    for vector in api.vector_calls(program):
        if _takes_repeats(vector) and (edits := _as_loop(program, vector)):
            loops[vector.call] = edits
    for call in list(loops)[:_MOST_ALONE]:
        yield _candidate(call, loops[call])
    if len(loops) > 1:
        yield together([_candidate(call, edits) for call, edits in loops.items()])


def _takes_repeats(vector: api.VectorCall) -> bool:
    """Tells whether the call ends in a mask, a number of repeats and their strides."""
    tensors = len(vector.tensors)
    return vector.count is None and tensors in _STRIDE_FIELDS and len(vector.call.arguments) >= tensors + 3


def _candidate(call: Call, edits: list[Edit]) -> Candidate:
    message = say("{call} is given more than 255 repeats, and keeps only the low 8 bits of the count.", call=call.name)
    change = say("Issue at most 255 at a time.")
    return Candidate(NARROW_FIELD, call.node.location, message, change, tuple(edits), is_large=True)


def _repeat_strides(parameters: Node, tensors: int) -> list[str]:
    """Returns the code for each tensor's stride from repeat to repeat, or nothing if it cannot be read."""
    if parameters.kind == "identifier":
        return [f"{parameters.text}.{field}" for field in _STRIDE_FIELDS[tensors]]
    lists = parameters.find("initializer_list", "argument_list")
    if not lists or len(lists[0].children) != 2 * tensors:
        return []
    return [as_factor(value.text) for value in lists[0].children[tensors:]]  # the strides within a repeat come first


def _as_loop(program: Program, vector: api.VectorCall) -> list[Edit]:
    """Rewrites the call as a loop. Returns nothing if it is known to fit, or cannot be rewritten."""
    statement = vector.call.node.statement
    *_, repeats, parameters = vector.call.arguments
    total = repeats.stripped()
    strides = _repeat_strides(parameters, len(vector.tensors))
    elements = [api.element_type(program, tensor) for tensor in vector.tensors]
    is_known_to_fit = 0 < (integer_value(total) or 0) <= MOST_REPEATS
    if is_known_to_fit or not strides or not all(elements) or not api.called_by(statement):
        return []

    done, count = program.fresh_name("done", statement), program.fresh_name("repeats", statement)
    changes = [replace(repeats, count)]
    for tensor, stride, element in zip(vector.tensors, strides, elements, strict=True):
        if stride != "0":
            changes.append(replace(tensor, f"{tensor.text}[{done} * {stride} * ({BLOCK_BYTES} / sizeof({element}))]"))
    left = f"{as_factor(total.text)} - {done}"
    lines = [
        f"for (int32_t {done} = 0; {done} < {as_factor(total.text)}; {done} += {MOST_REPEATS}) {{",
        f"    uint8_t {count} = {left} < {MOST_REPEATS} ? {left} : {MOST_REPEATS};",
        f"    {rewritten(statement, changes)}",
        "}",
    ]
    return [replace_with_lines(statement, lines), *_widen_total(program, total)]


def _widen_total(program: Program, total: Node) -> list[Edit]:
    """Retypes an 8-bit variable that holds the number of repeats, and drops the cast from its first value."""
    variable = program.resolve(total)
    if variable is None or variable.type.text != "uint8_t":
        return []
    uncast = [replace(value, value.stripped().text) for value in variable.values[:1]]
    return [replace(variable.type, "int32_t"), *uncast]
