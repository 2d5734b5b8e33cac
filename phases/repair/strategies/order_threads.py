"""Threads that race get an atomic update, or a barrier between the write and the read."""

from collections.abc import Iterator

from ....core.finding import Location
from ....core.kinds.functions import RACING_THREADS
from ....core.kinds.ordering import CORE_RACE
from ....core.messages import say
from ....instrument.cpp.program import Program
from ....instrument.cpp.syntax import Node
from ....instrument.rewrite.edits import insert_before, replace
from ..candidate import Candidate, Situation

_ATOMICS = {"+=": "add", "-=": "sub", "|=": "or", "&=": "and", "^=": "xor"}


def propose(situation: Situation) -> Iterator[Candidate]:
    """Yields a repair for each pair of lines that race."""
    program = situation.program
    races = situation.hazards(RACING_THREADS)
    if not races:
        return
    is_simt_spelling = any("Simt::" in call.qualifier for call in program.kernel_calls)
    pairs = [
        (race.site.location, race.other.location) for race in (*races, *situation.hazards(CORE_RACE)) if race.other
    ]
    for store, other in dict.fromkeys(pairs):
        if store and store == other:
            yield from _make_atomic(program, store, is_simt_spelling)
        elif store and other and store.file == other.file:
            yield from _add_barrier(program, store, other, is_simt_spelling)


def _nodes_at(program: Program, place: Location, *kinds: str) -> list[Node]:
    return [node for file in program.kernel_files for node in file.root.find(*kinds) if node.spans(place)]


def _make_atomic(program: Program, place: Location, is_simt_spelling: bool) -> Iterator[Candidate]:
    for update in _nodes_at(program, place, "assignment_expression"):
        if update.operator not in _ATOMICS:
            continue
        how = _ATOMICS[update.operator]
        call = f"AscendC::Simt::Atomic{how.title()}" if is_simt_spelling else f"asc_atomic_{how}"
        yield Candidate(
            RACING_THREADS.finding,
            place,
            say("Several threads update one element here, and an update can be lost."),
            say("Use {call}.", call=call),
            (replace(update, f"{call}(&{update['left'].text}, {update['right'].text})"),),
        )


def _add_barrier(program: Program, store: Location, other: Location, is_simt_spelling: bool) -> Iterator[Candidate]:
    """Puts it into the innermost block with both lines, before the later of the two and else before the earlier."""
    blocks = [block for block in _nodes_at(program, store, "compound_statement") if block.spans(other)]
    if not blocks:
        return
    barrier = "AscendC::Simt::ThreadBarrier();" if is_simt_spelling else "asc_syncthreads();"
    block = max(blocks, key=lambda node: node.start)
    for place in sorted((store, other), reverse=True):
        if statement := next((child for child in block.children if child.spans(place) and child.children), None):
            yield Candidate(
                RACING_THREADS.finding,
                store,
                say("Another thread uses this element at line {line:line}, with no barrier in between.", line=other),
                say("Make the threads meet between the two."),
                tuple(insert_before(statement, [barrier])),
            )
