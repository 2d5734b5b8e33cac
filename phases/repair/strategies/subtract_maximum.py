"""Exponentials that are summed and then divided by do not overflow once the maximum has been subtracted."""

from collections.abc import Iterator

from ....instrument.ascendc import api
from ....instrument.cpp.syntax import Node
from ....instrument.rewrite.edits import insert_before, replace
from ..candidate import Candidate, Situation
from ..writing import as_element, vector_barrier


def propose(situation: Situation) -> Iterator[Candidate]:
    program = situation.program
    if not situation.evidence.baseline.non_finite:
        return
    vectors = api.vector_calls(program)
    for exp, total in (
        (one, other) for one in vectors for other in vectors if one.call.node.end < other.call.node.start
    ):
        if (exp.call.name, total.call.name) != ("Exp", "ReduceSum") or not exp.count or len(total.tensors) != 3:
            continue
        (target, source), (result, summed, work), statement = exp.tensors[:2], total.tensors, exp.call.node.statement
        if summed.compact != target.compact or not statement.in_block:
            continue
        space, element = exp.call.qualifier, api.element_type(program, source) or "float"
        name, barrier = program.fresh_name("maximum", statement), vector_barrier(program, statement)
        # Either may be declared only between the two calls.
        result, work = (_reached(situation, tensor, exp) for tensor in (result, work))
        lines = [
            f"{space}ReduceMax({result}, {source.text}, {work}, {exp.count.text});",
            f"float {name} = {result}.GetValue(0);",
            f"{space}Adds({target.text}, {source.text}, {as_element(f'-{name}', element)}, {exp.count.text});",
            *barrier,
        ]
        message = "Exp overflows for large values, since the maximum is not subtracted first."
        edits = (*insert_before(statement, lines), replace(source, target.text))
        yield Candidate("domain", exp.call.node.location, message, "Subtract the maximum.", edits, is_large=True)


def _reached(situation: Situation, tensor: Node, at: api.VectorCall) -> str:
    variable = situation.program.resolve(tensor)
    is_later = variable and variable.initialiser and variable.declarator.start > at.call.node.start
    return variable.initialiser.text if variable and variable.initialiser and is_later else tensor.text
