"""Reciprocal and Rsqrt are estimates. Div and Sqrt take their place."""

from collections.abc import Iterator

from ....instrument.ascendc import api
from ....instrument.cpp.program import Program
from ....instrument.cpp.syntax import Node
from ....instrument.rewrite.edits import Edit, insert_after, insert_before, remove, replace
from ..buffers import new_buffer
from ..candidate import Candidate, Situation
from ..writing import as_element, vector_barrier


def propose(situation: Situation) -> Iterator[Candidate]:
    program, launches = situation.program, situation.evidence.baseline.launches
    ran = {situation.call(use.site) for launch in launches for use in launch.instructions}
    vectors = api.vector_calls(program)
    estimates = [v for v in vectors if v.call.name in ("Reciprocal", "Rsqrt") and v.count and v.call in ran]
    for chosen in [[vector] for vector in estimates] + [estimates] * (len(estimates) > 1):
        name, place = chosen[0].call.name, chosen[0].call.node.location
        message = f"{name} is only an estimate, good to about three digits."
        change = "Divide with Div." if name == "Reciprocal" else "Take Sqrt, and divide."
        for rewrite in (_into_its_users, _by_dividing_ones):
            if all(groups := [rewrite(program, vectors, vector) for vector in chosen]):
                yield Candidate("approximation", place, message, change, tuple(e for group in groups for e in group))


def _into_its_users(program: Program, vectors: list[api.VectorCall], estimate: api.VectorCall) -> list[Edit]:
    """The tensor holds the divisor itself, and whatever multiplied by it divides."""
    call, (target, source) = estimate.call, estimate.tensors[:2]
    function, edits = program.function_of(call.node), []
    is_dropped = call.name == "Reciprocal"
    divisor = source.text if is_dropped else target.text
    for later in (c for c in (function.node.calls() if function else []) if c.node.start > call.node.end):
        vector = next((vector for vector in vectors if vector.call == later), None)
        others = [tensor for tensor in vector.sources if tensor.compact != target.compact] if vector else []
        if later.name == "GetValue" and later.receiver and later.receiver.compact == target.compact:
            edits.append(replace(later.node, _inverse(later.node, f"{divisor}.GetValue({later.arguments[0].text})")))
        elif vector and later.name == "Mul" and len(others) == 1:
            operands = zip(vector.sources, (others[0].text, divisor), strict=True)
            edits += [replace(later.function, f"{later.qualifier}Div"), *(replace(*pair) for pair in operands)]
        elif vector and len(others) < len(vector.sources):
            return []
        if vector and vector.tensors[0].compact == target.compact:
            break
    own = remove(call.node.statement) if is_dropped else replace(call.function, f"{call.qualifier}Sqrt")
    return [own, *edits] if edits else []


def _inverse(node: Node, text: str) -> str:
    return f"(1.0f / {text})" if node.parent and node.parent.operator not in ("", "=") else f"1.0f / {text}"


def _by_dividing_ones(program: Program, vectors: list[api.VectorCall], estimate: api.VectorCall) -> list[Edit]:
    call, (target, source), element = (
        estimate.call,
        estimate.tensors[:2],
        api.element_type(program, estimate.tensors[0]),
    )
    ones = element and new_buffer(program, "ones", element, call.node, target)
    if not ones or not element or estimate.count is None:
        return []
    statement, count, barrier = call.node.statement, estimate.count.text, vector_barrier(program, call.node)
    fill = [ones.declaration, f"{call.qualifier}Duplicate({ones.name}, {as_element('1.0f', element)}, {count});"]
    if call.name == "Reciprocal":
        division = [replace(call.function, f"{call.qualifier}Div"), replace(source, f"{ones.name}, {source.text}")]
        return [*ones.edits, *insert_before(statement, fill + barrier), *division]
    division = f"{call.qualifier}Div({target.text}, {ones.name}, {target.text}, {count});"
    root = replace(call.function, f"{call.qualifier}Sqrt")
    return [*ones.edits, root, *insert_after(statement, [*fill, *barrier, division])]
