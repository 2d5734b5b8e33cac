"""Exponentials that are summed and then divided by do not overflow once the maximum has been subtracted."""

from collections.abc import Iterator

from ....core.kinds.arithmetic import DOMAIN
from ....core.messages import say
from ....instrument.ascendc import api
from ....instrument.cpp.program import Program
from ....instrument.cpp.syntax import Node
from ....instrument.rewrite.edits import insert_before, replace
from ..candidate import Candidate, Situation
from ..writing import as_element, vector_barrier


def propose(situation: Situation) -> Iterator[Candidate]:
    """Yields the subtraction for each Exp whose result a ReduceSum adds up, if the output has NaN or Inf."""
    if not situation.evidence.baseline.non_finite:
        return
    vectors = api.vector_calls(situation.program)
    sums = [vector for vector in vectors if vector.call.name == "ReduceSum" and len(vector.tensors) == 3]
    for exp in vectors:
        if exp.call.name != "Exp" or exp.count is None or not exp.call.node.statement.in_block:
            continue
        for total in sums:
            if exp.call.node.end < total.call.node.start and total.tensors[1].compact == exp.tensors[0].compact:
                yield _subtract(situation.program, exp, exp.count.text, total)


def _subtract(program: Program, exp: api.VectorCall, count: str, total: api.VectorCall) -> Candidate:
    """Finds the maximum before the Exp, in the tensors that the sum will use for its result and its scratch."""
    (target, source), statement = exp.tensors[:2], exp.call.node.statement
    result = _as_seen_from(program, total.tensors[0], exp.call.node)
    work = _as_seen_from(program, total.tensors[2], exp.call.node)
    space, maximum = exp.call.qualifier, program.fresh_name("maximum", statement)
    negated = as_element(f"-{maximum}", api.element_type(program, source) or "float")
    lines = [
        f"{space}ReduceMax({result}, {source.text}, {work}, {count});",
        f"float {maximum} = {result}.GetValue(0);",
        f"{space}Adds({target.text}, {source.text}, {negated}, {count});",
        *vector_barrier(program, statement),
    ]
    return Candidate(
        DOMAIN,
        exp.call.node.location,
        say("Exp overflows for large values, since the maximum is not subtracted first."),
        say("Subtract the maximum."),
        (*insert_before(statement, lines), replace(source, target.text)),
        is_large=True,
    )


def _as_seen_from(program: Program, tensor: Node, place: Node) -> str:
    """Returns code for the tensor at an earlier place. If it is declared only after that, this is its initialiser."""
    variable = program.resolve(tensor)
    if variable and variable.initialiser and variable.declarator.start > place.start:
        return variable.initialiser.text
    return tensor.text
