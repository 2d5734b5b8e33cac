"""A vector instruction takes 255 repeats. More are issued in a loop."""

from collections.abc import Iterator

from ....instrument.ascendc import api
from ....instrument.cpp.program import Program
from ....instrument.cpp.syntax import Node
from ....instrument.rewrite.edits import Edit, replace, replace_with_lines, rewritten
from ..candidate import Candidate, Situation
from ..writing import as_factor, integer_value

_FIELDS = {2: ("dstRepStride", "srcRepStride"), 3: ("dstRepStride", "src0RepStride", "src1RepStride")}
_MOST = 3


def propose(situation: Situation) -> Iterator[Candidate]:
    program = situation.program
    repeated = [v for v in api.vector_calls(program) if v.count is None and len(v.call.arguments) >= len(v.tensors) + 3]
    loops = [(v, edits) for v in repeated if len(v.tensors) in _FIELDS and (edits := _as_loop(program, v))]
    every = [(loops[0][0], list(dict.fromkeys(edit for _, edits in loops for edit in edits)))] if len(loops) > 1 else []
    for vector, edits in loops[:_MOST] + every:
        message = f"{vector.call.name} is given more than 255 repeats, and keeps only the low 8 bits of the count."
        change = "Issue at most 255 at a time."
        yield Candidate("narrow-field", vector.call.node.location, message, change, tuple(edits), is_large=True)


def _strides(parameters: Node, operands: int) -> list[str]:
    if parameters.kind == "identifier":
        return [f"{parameters.text}.{field}" for field in _FIELDS[operands]]
    values = [value for held in parameters.find("initializer_list", "argument_list")[:1] for value in held.children]
    return [as_factor(value.text) for value in values[operands:]] if len(values) == 2 * operands else []


def _as_loop(program: Program, vector: api.VectorCall) -> list[Edit]:
    call, statement = vector.call, vector.call.node.statement
    given, strides = call.arguments[-2], _strides(call.arguments[-1], len(vector.tensors))
    total, elements = given.stripped(), [api.element_type(program, tensor) for tensor in vector.tensors]
    if not strides or not all(elements) or (integer_value(total) or 256) < 256 or not api.called_by(statement):
        return []
    done, count = program.fresh_name("done", statement), program.fresh_name("repeats", statement)
    changes = [replace(given, count)] + [
        replace(tensor, f"{tensor.text}[{done} * {stride} * (32 / sizeof({element}))]")
        for tensor, stride, element in zip(vector.tensors, strides, elements, strict=True)
        if stride != "0"
    ]
    left = f"{as_factor(total.text)} - {done}"
    lines = [
        f"for (int32_t {done} = 0; {done} < {as_factor(total.text)}; {done} += 255) {{",
        f"    uint8_t {count} = {left} < 255 ? {left} : 255;",
        f"    {rewritten(statement, changes)}",
        "}",
    ]
    edits = [replace_with_lines(statement, lines)]
    if (variable := program.resolve(total)) and variable.type.text == "uint8_t":
        edits += [replace(variable.type, "int32_t"), *(replace(v, v.stripped().text) for v in variable.values[:1])]
    return edits
