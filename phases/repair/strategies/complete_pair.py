"""Supplies the missing half of a pair: EnQue and DeQue, or AllocTensor and FreeTensor."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile

from ....core.finding import Related
from ....core.kinds.ordering import ALLOC_HANG, EMPTY_DEQUEUE, MISSING_SYNC, QUEUE_OVERFLOW
from ....core.messages import say
from ....core.trace import Hazard
from ....instrument.ascendc import api
from ....instrument.cpp.flow import storage_of
from ....instrument.cpp.program import Program
from ....instrument.cpp.symbols import Variable
from ....instrument.cpp.syntax import Call, Node
from ....instrument.rewrite.edits import insert_after
from ..candidate import Candidate, Situation


@dataclass(frozen=True)
class _Omission:
    """A call that a queue lacks. It is due from whoever had the tensor last, by one of the calls in `follows`."""

    missing: str
    follows: tuple[str, ...]


_OMISSIONS = {
    EMPTY_DEQUEUE: _Omission("EnQue", follows=("AllocTensor",)),
    ALLOC_HANG: _Omission("FreeTensor", follows=("DeQue", "AllocTensor")),
    QUEUE_OVERFLOW: _Omission("DeQue", follows=("EnQue",)),
}


def propose(situation: Situation) -> Iterator[Candidate]:
    """Yields the missing call, at each place that it may belong, for a queue that runs empty, full or out of room."""
    program = situation.program
    for hazard in situation.hazards(*_OMISSIONS):
        init = program.call_at(hazard.other.location, "InitBuffer") if hazard.other else None
        queue = program.base_of(init.arguments[0]) if init else None
        if queue is None:
            continue
        calls = [call for call in program.kernel_calls if call.receiver and queue in storage_of(program, call.receiver)]
        for name in _OMISSIONS[hazard.kind].follows:
            for call in (call for call in calls if call.name == name):
                for taker in _takers(program, call):
                    yield from _complete(program, hazard, queue, call, taker)


def _takers(program: Program, call: Call) -> list[Call]:
    """Returns the call itself or, if a helper returns its tensor, the calls of that helper that do not free it."""
    function = program.function_of(call.node)
    if function is None or call.node.statement.kind != "return_statement":
        return [call]
    takers = []
    for taker in program.callers(function):
        block = taker.node.statement.parent
        if block and "FreeTensor" not in map(api.called_by, block.children):
            takers.append(taker)
    return takers


def _complete(program: Program, hazard: Hazard, queue: Variable, call: Call, taker: Call) -> Iterator[Candidate]:
    """Yields the missing call for the tensor of one call of the queue. `taker` is the call that receives it."""
    missing = _OMISSIONS[hazard.kind].missing
    tensor = program.base_of(call.arguments[0]) if missing == "DeQue" else _receiving_variable(program, taker)
    start = taker.node.statement
    if tensor is None or start.parent is None:
        return
    on_queue = call.function.text[: call.function["field"].start - call.function.start]  # as in `queue.`
    if missing == "DeQue":
        places = [call.node.statement]
        line = f"{tensor.name} = {on_queue}DeQue<{api.element_type(program, call.arguments[0])}>();"
    else:
        rest = [statement for statement in start.parent.children if statement.start >= start.start]
        uses = [statement for statement in rest if _uses(program, statement, tensor)]
        if missing == "FreeTensor" and call.name == "AllocTensor" and "EnQue" in map(api.called_by, uses):
            return  # it is whoever dequeues it that must free it
        # Beside its fellows, after its last use, or after the first use past its declaration.
        places = [*_fellow(start.parent, uses[-1], missing), uses[-1], *uses[1:2]]
        line = f"{on_queue}{missing}({tensor.name});"

    message = say(
        "`{tensor}` is never passed to {call}, so `{queue}` does not work as a queue.",
        tensor=tensor.name,
        call=missing,
        queue=queue.name,
    )
    related = (Related(hazard.site.location, say("the queue goes wrong here")),) if hazard.site.location else ()
    for place in dict.fromkeys(places):
        edits = tuple(insert_after(place, [line]))
        yield Candidate(MISSING_SYNC, place.location, message, say("Add `{code}`", code=line), edits, related=related)


def _fellow(block: Node, last_use: Node, missing: str) -> list[Node]:
    """Finds the statement to follow, so that tensors are handed on together, and freed after the result has been."""
    rest = [statement for statement in block.children if statement.start > last_use.start]
    if missing == "FreeTensor":
        frees = [statement for statement in rest if api.called_by(statement) == "FreeTensor"]
        enqueues = [statement for statement in rest if api.called_by(statement) == "EnQue"]
        return (frees or enqueues)[:1]
    copies = list(takewhile(lambda statement: api.called_by(statement) in api.COPIES, rest))
    after_copies = rest[len(copies) :]
    if after_copies and api.called_by(after_copies[0]) == "EnQue":
        return copies[-1:]
    return []


def _receiving_variable(program: Program, call: Call) -> Variable | None:
    return next((variable for variable in program.variables if call.node in variable.values), None)


def _uses(program: Program, statement: Node, variable: Variable) -> bool:
    return statement.contains(variable.declarator) or any(used is variable for _, used in program.uses(statement))
