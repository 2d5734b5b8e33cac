"""A DataCopy that drops part of a block becomes a DataCopyPad, which moves exactly the bytes asked for."""

from collections import defaultdict
from collections.abc import Iterator

from ....core.finding import Related
from ....core.kinds.tiling import SHORT_COPY, TAIL_ALIGNMENT, TILE_LENGTH
from ....core.messages import say
from ....instrument.ascendc import api
from ....instrument.cpp.flow import definitions
from ....instrument.cpp.program import Program
from ....instrument.cpp.syntax import Node
from ....instrument.rewrite.edits import Edit, insert_before, replace
from ..candidate import Candidate, Situation
from ..writing import padded_copy

_STEMS = ("copyParams", "padParams")  # of the variables for DataCopyPad's structures, in their order


def propose(situation: Situation) -> Iterator[Candidate]:
    """Yields DataCopyPad for the first copy that fell short, and then for all of them."""
    program = situation.program
    short = [copy for copy in situation.copies_with(SHORT_COPY) if copy.by_count and api.element_type(program, copy.gm)]
    if not short:
        return
    # A dropped tail shows first at the store, which is also where it is certain to do harm.
    short.sort(key=lambda copy: copy.direction != "out")
    facts = situation.hazards(SHORT_COPY)[0].facts
    loss = say(
        "{elements} elements are {size} bytes, and DataCopy moves only whole 32-byte blocks",
        elements=facts["asked"],
        size=facts["asked"] * facts["element_bytes"],
    )
    moved = say("DataCopy moves {copied} of {asked} elements", copied=facts["copied"], asked=facts["asked"])
    related = tuple(Related(copy.call.node.location, moved) for copy in short)

    if tile_length := _tile_length(program, _count_of(short[0])):
        kind, location = TILE_LENGTH, tile_length.location
        message = say(
            "The tile length `{length}` is not a whole number of blocks: {loss}.", length=tile_length.code, loss=loss
        )
    else:
        kind, location, related = TAIL_ALIGNMENT, short[0].call.node.location, related[1:]
        message = say("This copy drops the end of the tail: {loss}.", loss=loss)
    change = say("Copy with DataCopyPad, whose length is in bytes.")
    yield Candidate(kind, location, message, change, _pad(program, short[:1]), related=related)
    if len(short) > 1:
        yield Candidate(kind, location, message, change, _pad(program, short), related=related)


def _count_of(copy: api.Copy) -> Node:
    assert copy.length is not None, "a copy by count has one"
    return copy.length


def _tile_length(program: Program, length: Node) -> Node | None:
    """Returns the length's definition, if it is the one that sizes the buffers and so applies to every tile."""
    sizes = [call.arguments[-1] for call in program.kernel_calls if call.name == "InitBuffer" and call.arguments]
    sizing = {origin for size in sizes for use, _ in program.uses(size) for origin in definitions(program, use)}
    origins = definitions(program, length)
    return origins[0] if sizing.issuperset(origins) else None


def _pad(program: Program, copies: list[api.Copy]) -> tuple[Edit, ...]:
    """Rewrites the copies. Those of one block share the structures that they have in common."""
    edits: list[Edit] = []
    declared: dict[Node, dict[tuple[str, str], str]] = defaultdict(dict)  # by block: each structure's variable
    for copy in sorted(copies, key=lambda copy: copy.call.node.start):
        statement, count = copy.call.node.statement, _count_of(copy)
        names = declared[statement.parent if statement.parent and statement.in_block else statement]
        structures = padded_copy(program, copy, count.text)
        declarations = []
        for structure, stem in zip(structures, _STEMS, strict=False):
            if structure not in names:
                type_name, values = structure
                names[structure] = program.fresh_name(stem, statement, list(names.values()))
                declarations.append(f"{type_name} {names[structure]}{values};")
        edits.append(replace(count, ", ".join(names[structure] for structure in structures)))
        if declarations:
            edits += insert_before(statement, declarations)
        edits.append(replace(copy.call.function, f"{copy.call.qualifier}DataCopyPad"))
    return tuple(edits)
