"""A reduction's result or its scratch lands on data that is still needed. It gets a place of its own."""

from collections.abc import Iterator

from ....instrument.ascendc import api
from ....instrument.cpp.flow import storage_of
from ....instrument.cpp.program import Program
from ....instrument.cpp.syntax import Node
from ....instrument.rewrite.edits import insert_before, replace
from ..buffers import new_buffer
from ..candidate import Candidate, Situation


def propose(situation: Situation) -> Iterator[Candidate]:
    program = situation.program
    vectors = api.vector_calls(program)
    reductions = [v for v in vectors if v.call.name in api.REDUCTIONS and len(v.tensors) == 3]
    whole = [tensor for v in vectors if v not in reductions and not _is_single(v) for tensor in v.sources]
    whole += [copy.local for copy in situation.copies if copy.direction == "out"]
    for reduction in reductions if not situation.evidence.stopped else ():
        (result, _, work), call = reduction.tensors, reduction.call
        if any(storage_of(program, result) & storage_of(program, tensor) for tensor in whole):
            message = f"{call.name} puts its result over an element of `{result.code}` that is still needed."
            yield from _moved(program, reduction, result, _readers(program, vectors, reduction), message)
        # The count form of ReduceSum leaves its work buffer alone.
        if call.name != "ReduceSum" and any(storage_of(program, work) & storage_of(program, t) for t in whole):
            message = f"{call.name} uses `{work.code}` as scratch, and its values are still needed."
            yield from _moved(program, reduction, work, [], message)


def _is_single(vector: api.VectorCall) -> bool:
    return vector.count is not None and vector.count.compact == "1"


def _readers(program: Program, vectors: list[api.VectorCall], reduction: api.VectorCall) -> list[Node]:
    """The later mentions that mean the result and not the data around it."""
    result, function, found = reduction.tensors[0], program.function_of(reduction.call.node), []
    for call in (c for c in (function.node.calls() if function else []) if c.node.start > reduction.call.node.end):
        vector = next((vector for vector in vectors if vector.call == call), None)
        if vector and vector.tensors[0].compact == result.compact and not _is_single(vector):
            inner = [c.receiver for argument in call.arguments for c in argument.calls() if c.name == "GetValue"]
            return found + [node for node in inner if node and node.compact == result.compact]
        means_it = vector.tensors if vector and _is_single(vector) else [call.receiver] * (call.name == "GetValue")
        found += [node for node in means_it if node and node.compact == result.compact]
    return found


def _moved(
    program: Program, reduction: api.VectorCall, tensor: Node, readers: list[Node], message: str
) -> Iterator[Candidate]:
    call, (result, source, work) = reduction.call, reduction.tensors
    if tensor is result and not readers:
        return
    place, element = call.node.location, api.element_type(program, source) or "float"
    if tensor is result and call.name == "ReduceSum" and work.compact not in (result.compact, source.compact):
        edits = tuple(replace(node, work.text) for node in (tensor, *readers))
        yield Candidate("reduce-clobber", place, message, f"Put the result in `{work.code}`.", edits, is_large=True)
    stem, like = ("reduced", None) if tensor is result else ("scratch", source)
    if own := new_buffer(program, stem, element, call.node, like):
        edits = (*own.edits, *insert_before(call.node.statement, [own.declaration]))
        edits += tuple(replace(node, own.name) for node in (tensor, *readers))
        yield Candidate("reduce-clobber", place, message, "Give it a buffer of its own.", edits, is_large=True)
