"""Reciprocal and Rsqrt are estimates. Div and Sqrt take their place."""

from collections.abc import Iterator

from ....core.kinds.arithmetic import APPROXIMATION
from ....core.messages import say
from ....instrument.ascendc import api
from ....instrument.cpp.program import Program
from ....instrument.cpp.syntax import Node
from ....instrument.rewrite.edits import Edit, insert_after, insert_before, remove, replace
from ..buffers import new_buffer
from ..candidate import Candidate, Situation, together
from ..writing import as_element, vector_barrier

_ESTIMATES = ("Reciprocal", "Rsqrt")


def propose(situation: Situation) -> Iterator[Candidate]:
    """Yields exact forms of each estimate that ran, and then of all of them together."""
    program, launches = situation.program, situation.evidence.baseline.launches
    ran = {situation.call(instruction.site) for launch in launches for instruction in launch.instructions}
    vectors = api.vector_calls(program)
    estimates = [vector for vector in vectors if vector.call.name in _ESTIMATES and vector.count and vector.call in ran]
    in_users = [_candidate(estimate, _divide_in_users(program, vectors, estimate)) for estimate in estimates]
    with_ones = [_candidate(estimate, _divide_ones(program, estimate)) for estimate in estimates]
    for forms in zip(in_users, with_ones, strict=True):
        yield from (candidate for candidate in forms if candidate.edits)
    for parts in (in_users, with_ones):
        if len(parts) > 1 and all(part.edits for part in parts):
            yield together(parts)


def _candidate(estimate: api.VectorCall, edits: list[Edit]) -> Candidate:
    call = estimate.call
    message = say("{call} is only an estimate, good to about three digits.", call=call.name)
    change = say("Divide with Div.") if call.name == "Reciprocal" else say("Take Sqrt, and divide.")
    return Candidate(APPROXIMATION, call.node.location, message, change, tuple(edits))


def _divide_in_users(program: Program, vectors: list[api.VectorCall], estimate: api.VectorCall) -> list[Edit]:
    """Makes whatever multiplies by the estimate divide instead. Returns nothing if it has another use, or none."""
    call, (target, source) = estimate.call, estimate.tensors[:2]
    if call.name == "Reciprocal":
        own, divisor = remove(call.node.statement), source.text
    else:
        own, divisor = replace(call.function, f"{call.qualifier}Sqrt"), target.text
    function = program.function_of(call.node)
    if function is None:
        return []
    by_call = {vector.call: vector for vector in vectors}
    edits = []
    for later in function.node.calls():
        if later.node.start <= call.node.end:
            continue
        if later.name == "GetValue" and later.receiver and later.receiver.compact == target.compact:
            edits.append(_one_over(later.node, f"{divisor}.GetValue({later.arguments[0].text})"))
        vector = by_call.get(later)
        if vector is None:
            continue
        others = [tensor for tensor in vector.sources if tensor.compact != target.compact]
        if later.name == "Mul" and len(others) == 1:
            left, right = vector.sources
            edits += [replace(later.function, f"{later.qualifier}Div"), replace(left, others[0].text)]
            edits.append(replace(right, divisor))
        elif len(others) < len(vector.sources):
            return []
        if vector.tensors[0].compact == target.compact:
            break  # from here on, the tensor holds something else
    return [own, *edits] if edits else []


def _one_over(node: Node, divisor: str) -> Edit:
    is_operand = node.parent is not None and node.parent.operator not in ("", "=")
    return replace(node, f"(1.0f / {divisor})" if is_operand else f"1.0f / {divisor}")


def _divide_ones(program: Program, estimate: api.VectorCall) -> list[Edit]:
    """Divides a new buffer of ones by the source, or by its root. Returns nothing if no buffer can be added."""
    call, (target, source) = estimate.call, estimate.tensors[:2]
    element = api.element_type(program, target)
    if not element or estimate.count is None:
        return []
    ones = new_buffer(program, "ones", element, call.node, target)
    if ones is None:
        return []
    statement, count, space = call.node.statement, estimate.count.text, call.qualifier
    fill = [
        ones.declaration,
        f"{space}Duplicate({ones.name}, {as_element('1.0f', element)}, {count});",
        *vector_barrier(program, call.node),
    ]
    if call.name == "Reciprocal":
        division = [replace(call.function, f"{space}Div"), replace(source, f"{ones.name}, {source.text}")]
        return [*ones.edits, *insert_before(statement, fill), *division]
    lines = [*fill, f"{space}Div({target.text}, {ones.name}, {target.text}, {count});"]
    return [*ones.edits, replace(call.function, f"{space}Sqrt"), *insert_after(statement, lines)]
