"""A DataCopy that drops part of a block becomes a DataCopyPad, which moves exactly the bytes asked for."""

from collections.abc import Iterator
from typing import NamedTuple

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


class _Structure(NamedTuple):
    """A variable that the patch declares for DataCopyPad."""

    name: str
    spelling: tuple[str, str]  # its type and its values
    statement: Node  # that it stands before


def _pad(program: Program, copies: list[api.Copy]) -> tuple[Edit, ...]:
    """Rewrites the copies. They share a structure wherever it is in reach and still right."""
    edits: list[Edit] = []
    declared: list[_Structure] = []
    for copy in sorted(copies, key=lambda copy: copy.call.node.start):
        statement, count = copy.call.node.statement, _count_of(copy)
        in_reach = [known for known in declared if _is_in_reach(known.statement, statement)]
        names, declarations = [], []
        for spelling, stem in zip(padded_copy(program, copy, count.text), _STEMS, strict=False):
            alike = (known for known in in_reach if known.spelling == spelling)
            known = next(
                (known for known in alike if stem != _STEMS[0] or _keeps_its_value(program, count, known.statement)),
                None,
            )
            if known is None:
                known = _Structure(
                    program.fresh_name(stem, statement, [other.name for other in in_reach]), spelling, statement
                )
                declared.append(known)
                declarations.append(f"{spelling[0]} {known.name}{spelling[1]};")
            names.append(known.name)
        edits.append(replace(count, ", ".join(names)))
        if declarations:
            edits += insert_before(statement, declarations)
        edits.append(replace(copy.call.function, f"{copy.call.qualifier}DataCopyPad"))
    return tuple(edits)


def _is_in_reach(declaration: Node, statement: Node) -> bool:
    return declaration.in_block and declaration.parent is not None and declaration.parent.contains(statement)


def _keeps_its_value(program: Program, count: Node, since: Node) -> bool:
    """Tells whether the count's variables are the same ones at an earlier statement, and its block sets none later."""
    variables = {variable for _, variable in program.uses(count)}
    changes = (since.parent or since).find("assignment_expression", "update_expression")
    changed = {program.resolve(node.children[0]) for node in changes if node.start > since.start}
    is_the_same = all(variable.owner or program.visible(variable.name, since) is variable for variable in variables)
    return is_the_same and variables.isdisjoint(changed)
