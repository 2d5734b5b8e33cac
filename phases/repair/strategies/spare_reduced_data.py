"""A reduction's result or its scratch lands on data that is still needed. It gets a place of its own."""

from collections.abc import Iterator

from ....core.kinds.memory import REDUCE_CLOBBER
from ....core.messages import Message, say
from ....instrument.ascendc import api
from ....instrument.cpp.flow import storage_of
from ....instrument.cpp.program import Program
from ....instrument.cpp.syntax import Call, Node
from ....instrument.rewrite.edits import insert_before, replace
from ..buffers import NewBuffer, new_buffer
from ..candidate import Candidate, Situation


def propose(situation: Situation) -> Iterator[Candidate]:
    """Yields another place for each result or scratch that shares its buffer with a tensor which is read whole."""
    if situation.evidence.stopped:
        return
    program = situation.program
    vectors = api.vector_calls(program)
    reductions = [vector for vector in vectors if vector.call.name in api.REDUCTIONS and len(vector.tensors) == 3]
    read_whole = [copy.local for copy in situation.copies if copy.direction == "out"]
    for vector in vectors:
        if vector not in reductions and not _is_on_one_element(vector):
            read_whole += vector.sources
    needed = {storage for tensor in read_whole for storage in storage_of(program, tensor)}
    for reduction in reductions:
        result, _, work = reduction.tensors
        if storage_of(program, result) & needed:
            yield from _move_result(program, vectors, reduction)
        # The count form of ReduceSum leaves its work buffer alone.
        if reduction.call.name != "ReduceSum" and storage_of(program, work) & needed:
            yield from _move_scratch(program, reduction)


def _is_on_one_element(vector: api.VectorCall) -> bool:
    return vector.count is not None and vector.count.compact == "1"


def _move_result(program: Program, vectors: list[api.VectorCall], reduction: api.VectorCall) -> Iterator[Candidate]:
    call, (result, source, work) = reduction.call, reduction.tensors
    readers = _readers_of_result(program, vectors, reduction)
    if not readers:
        return
    message = say(
        "{call} puts its result over an element of `{tensor}` that is still needed.", call=call.name, tensor=result.code
    )
    if call.name == "ReduceSum" and work.compact not in (result.compact, source.compact):
        change = say("Put the result in `{tensor}`.", tensor=work.code)
        edits = tuple(replace(node, work.text) for node in (result, *readers))
        yield Candidate(REDUCE_CLOBBER, call.node.location, message, change, edits, is_large=True)
    if buffer := new_buffer(program, "reduced", api.element_type(program, source) or "float", call.node):
        yield _use_buffer(call, buffer, [result, *readers], message)


def _move_scratch(program: Program, reduction: api.VectorCall) -> Iterator[Candidate]:
    call, (_, source, work) = reduction.call, reduction.tensors
    message = say("{call} uses `{work}` as scratch, and its values are still needed.", call=call.name, work=work.code)
    if buffer := new_buffer(program, "scratch", api.element_type(program, source) or "float", call.node, source):
        yield _use_buffer(call, buffer, [work], message)


def _use_buffer(call: Call, buffer: NewBuffer, mentions: list[Node], message: Message) -> Candidate:
    edits = (
        *buffer.edits,
        *insert_before(call.node.statement, [buffer.declaration]),
        *(replace(node, buffer.name) for node in mentions),
    )
    change = say("Give it a buffer of its own.")
    return Candidate(REDUCE_CLOBBER, call.node.location, message, change, edits, is_large=True)


def _readers_of_result(program: Program, vectors: list[api.VectorCall], reduction: api.VectorCall) -> list[Node]:
    """Lists the later mentions of the tensor that mean the result, and not the data around it."""
    result, function = reduction.tensors[0], program.function_of(reduction.call.node)
    if function is None:
        return []
    by_call = {vector.call: vector for vector in vectors}
    mentions: list[Node] = []
    for call in function.node.calls():
        if call.node.start <= reduction.call.node.end:
            continue
        vector = by_call.get(call)
        if vector and _is_on_one_element(vector):
            mentions += vector.tensors
        elif vector and vector.tensors[0].compact == result.compact:
            # This overwrites the result, after its own arguments have read it.
            inner = [inner for argument in call.arguments for inner in argument.calls()]
            mentions += [read.receiver for read in inner if read.name == "GetValue" and read.receiver]
            break
        elif call.name == "GetValue" and call.receiver:
            mentions.append(call.receiver)
    return [node for node in mentions if node.compact == result.compact]
