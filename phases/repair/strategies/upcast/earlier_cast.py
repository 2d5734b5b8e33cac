"""Steps in half whose result is then cast to float can be made after that cast, in its tensor, with no new buffer."""

from .....instrument.ascendc import api
from .....instrument.cpp.program import Program
from .....instrument.cpp.syntax import Node
from .....instrument.rewrite.dead_code import remove_step
from .....instrument.rewrite.edits import Edit, insert_before, replace, rewritten
from ...writing import vector_barrier
from .retyping import retype_calls
from .selection import TooIntricate, UpcastSelection, mentions_of


def casting_first(selection: UpcastSelection) -> tuple[Edit, ...]:
    """Returns the edits for a run of steps on one tensor, which a cast to float follows.

    An operand that the block has already cast to float is taken from there. One other can be cast into the result.
    """
    program = selection.program
    steps = [vector for vector in selection.calls if vector.call.name != "Cast"]
    block = _statements_of(steps[0].call.node.statement)
    by_statement = {vector.call.node.statement: vector for vector in api.vector_calls(program)}
    run = [by_statement.get(statement) for statement in block[block.index(steps[0].call.node.statement) :]]
    cast = run[len(steps)] if run[: len(steps)] == steps and len(run) > len(steps) else None
    if cast is None or not _widens(program, cast):
        raise TooIntricate
    wide, narrow = cast.tensors
    if any(step.tensors[0].compact != narrow.compact or _count(step) != _count(cast) for step in steps):
        raise TooIntricate
    if any(step.call.name in (*api.REDUCTIONS, *api.ACCUMULATING) for step in steps) or _is_read_later(program, cast):
        raise TooIntricate

    first = steps[0].call.node.statement
    copies = _float_copies(program, [by_statement.get(statement) for statement in block[: block.index(first)]], cast)
    edits, uncast = [], [source for source in steps[0].sources if source.compact not in copies]
    if uncast:
        lines = [
            rewritten(cast.call.node.statement, [replace(narrow, uncast[0].text)]),
            *vector_barrier(program, first),
        ]
        edits += insert_before(first, lines)
    for step in steps:
        in_wide = uncast[0].compact if step is steps[0] and uncast else narrow.compact
        names = copies | {in_wide: wide.text} if step is not steps[0] or uncast else copies
        if any(source.compact not in names for source in step.sources):
            raise TooIntricate
        edits += [replace(step.tensors[0], wide.text), *(replace(node, names[node.compact]) for node in step.sources)]
    steps_alone = UpcastSelection(program, steps, selection.narrow, set(), [], {})
    return *edits, *retype_calls(steps_alone), *remove_step(cast.call.node.statement)


def _statements_of(statement: Node) -> list[Node]:
    """Returns the statements of its block, without the barriers."""
    if statement.parent is None or not statement.in_block:
        raise TooIntricate
    return [sibling for sibling in statement.parent.children if api.called_by(sibling) != "PipeBarrier"]


def _count(vector: api.VectorCall) -> str:
    return vector.count.compact if vector.count else ""


def _widens(program: Program, vector: api.VectorCall) -> bool:
    types = [api.element_type(program, tensor) for tensor in vector.tensors]
    return vector.call.name == "Cast" and len(types) == 2 and types[0] == "float" != types[1]


def _is_read_later(program: Program, cast: api.VectorCall) -> bool:
    """Tells whether the half result may be needed again. A branch for other types, which skips this one, is not."""
    variable, statement = program.resolve(cast.tensors[1]), cast.call.node.statement
    if variable is None or variable.scope is None or variable.is_parameter:
        return True
    branches = [holder.get("alternative") for holder in statement.ancestors() if holder.kind == "if_statement"]
    skipped = [branch for branch in branches if branch and not branch.contains(statement)]
    later = [node for node in mentions_of(program, variable) if node.start > statement.end]
    return any(
        api.called_by(node.statement) != "FreeTensor" and not any(branch.contains(node) for branch in skipped)
        for node in later
    )


def _float_copies(program: Program, before: list[api.VectorCall | None], cast: api.VectorCall) -> dict[str, str]:
    """Maps each half tensor to the float one that the casts right before the steps have filled from it."""
    copies = {}
    for vector in reversed(before):
        if vector is None or not _widens(program, vector) or _count(vector) != _count(cast):
            break
        if program.base_of(vector.tensors[0]) is not program.base_of(cast.tensors[0]):
            copies.setdefault(vector.tensors[1].compact, vector.tensors[0].text)
    return copies
