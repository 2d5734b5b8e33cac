"""Supplies the missing half of a pair: EnQue and DeQue, or AllocTensor and FreeTensor."""

from collections.abc import Iterator
from itertools import takewhile

from ....core.finding import Related
from ....core.trace import Hazard
from ....instrument.ascendc import api
from ....instrument.cpp.flow import storage_of
from ....instrument.cpp.program import Program, Variable
from ....instrument.cpp.syntax import Call, Node
from ....instrument.rewrite.edits import insert_after
from ..candidate import Candidate, Situation


def propose(situation: Situation) -> Iterator[Candidate]:
    program = situation.program
    for hazard in situation.hazards("empty-dequeue", "alloc-hang", "queue-overflow"):
        init = program.call_at(hazard.other and hazard.other.location, "InitBuffer")
        if init and (queue := program.base_of(init.arguments[0])):
            yield from _queue_calls(program, queue, hazard)


def _queue_calls(program: Program, queue: Variable, hazard: Hazard) -> Iterator[Candidate]:
    calls = [call for call in program.kernel_calls if call.receiver and queue in storage_of(program, call.receiver)]
    shows = (Related(hazard.site.location, "the queue goes wrong here"),) if hazard.site.location else ()
    # The tensor is handed on by whoever got it last.
    sources = {"empty-dequeue": ["AllocTensor"], "alloc-hang": ["DeQue", "AllocTensor"], "queue-overflow": ["EnQue"]}
    chosen = (call for name in sources[hazard.kind] for call in calls if call.name == name)
    for call, taker in ((own, taker) for own in chosen for taker in _takers(program, own)):
        tensor = program.base_of(call.arguments[0]) if call.name == "EnQue" else _receiving_variable(program, taker)
        block = taker.node.statement.parent
        if tensor is None or block is None or call.receiver is None:
            continue
        member = call.function.text[: call.function["field"].start - call.function.start]
        later = [s for s in block.children if s.start >= taker.node.statement.start and _uses(program, s, tensor)]
        if hazard.kind == "alloc-hang" and call.name == "AllocTensor" and "EnQue" in map(api.called_by, later):
            continue  # it is whoever dequeues it that must free it
        if call.name == "EnQue":
            element = api.element_type(program, call.arguments[0])
            missing, places = "DeQue", [call.node.statement]
            line = f"{tensor.name} = {member}DeQue<{element}>();"
        else:
            missing = "EnQue" if hazard.kind == "empty-dequeue" else "FreeTensor"
            fellows = _fellows(block, later[-1], missing)
            places, line = [*fellows, *later[-1:], *later[1:2]], f"{member}{missing}({tensor.name});"
        message = f"`{tensor.name}` is never passed to {missing}, so `{queue.name}` does not work as a queue."
        for place in dict.fromkeys(places):
            edits = tuple(insert_after(place, [line]))
            yield Candidate("missing-sync", place.location, message, f"Add `{line}`", edits, shows)


def _takers(program: Program, call: Call) -> list[Call]:
    """The call itself or, if a helper returns its tensor, the calls of that helper that do not free it."""
    function = program.function_of(call.node)
    if function is None or call.node.statement.kind != "return_statement":
        return [call]
    blocks = ((taker, taker.node.statement.parent) for taker in program.callers(function))
    return [taker for taker, block in blocks if block and "FreeTensor" not in map(api.called_by, block.children)]


def _fellows(block: Node, last_use: Node, missing: str) -> list[Node]:
    """The statement to follow, so that tensors are handed on together, and freed after the result has been."""
    rest = [statement for statement in block.children if statement.start > last_use.start]
    if missing == "FreeTensor":
        return [s for name in ("FreeTensor", "EnQue") for s in rest if api.called_by(s) == name][:1]
    copies = list(takewhile(lambda statement: api.called_by(statement) in api.COPIES, rest))
    return copies[-1:] * ("EnQue" in map(api.called_by, rest[len(copies) :][:1]))


def _receiving_variable(program: Program, call: Call) -> Variable | None:
    return next((variable for variable in program.variables if call.node in variable.values), None)


def _uses(program: Program, statement: Node, variable: Variable) -> bool:
    return statement.contains(variable.declarator) or any(used is variable for _, used in program.uses(statement))
