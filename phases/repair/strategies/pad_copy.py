"""A DataCopy that drops part of a block becomes a DataCopyPad, which moves exactly the bytes asked for."""

from collections.abc import Iterator

from ....core.finding import Related
from ....instrument.ascendc import api
from ....instrument.cpp.flow import definitions
from ....instrument.cpp.program import Program
from ....instrument.cpp.syntax import Node
from ....instrument.rewrite.edits import Edit, insert_before, replace
from ..candidate import Candidate, Situation
from ..writing import padded_copy


def propose(situation: Situation) -> Iterator[Candidate]:
    program = situation.program
    short = [
        copy for copy in situation.copies_with("short-copy") if copy.by_count and api.element_type(program, copy.gm)
    ]
    if not short:
        return
    # A dropped tail shows first at the store, which is also where it is certain to do harm.
    short.sort(key=lambda copy: copy.direction != "out")
    first, facts = short[0], situation.hazards("short-copy")[0].facts
    assert first.length is not None
    loss = (
        f"{facts['asked']} elements are {facts['asked'] * facts['element_bytes']} bytes, "
        "and DataCopy moves only whole 32-byte blocks"
    )
    related = tuple(
        Related(copy.call.node.location, f"DataCopy moves {facts['copied']} of {facts['asked']} elements")
        for copy in short
    )
    if tile_length := _tile_length(program, first.length):
        location, message = (
            tile_length.location,
            f"The tile length `{tile_length.code}` is not a whole number of blocks: {loss}.",
        )
    else:
        location, related = first.call.node.location, related[1:]
        message = f"This copy drops the end of the tail: {loss}."
    for copies in ([first], short) if len(short) > 1 else (short,):
        change = "Copy with DataCopyPad, whose length is in bytes."
        yield Candidate(
            "tile-length" if tile_length else "tail-alignment",
            location,
            message,
            change,
            _edits(program, copies),
            related,
        )


def _tile_length(program: Program, length: Node) -> Node | None:
    """The length's definition, if it is the one that sizes the buffers and so applies to every tile."""
    sizes = [call.arguments[-1] for call in program.kernel_calls if call.name == "InitBuffer" and call.arguments]
    sizing = {origin for size in sizes for use, _ in program.uses(size) for origin in definitions(program, use)}
    origins = definitions(program, length)
    return origins[0] if sizing.issuperset(origins) else None


def _edits(program: Program, copies: list[api.Copy]) -> tuple[Edit, ...]:
    edits: list[Edit] = []
    declared: dict[tuple[Node | None, str], str] = {}
    for copy in sorted(copies, key=lambda copy: copy.call.node.start):
        assert copy.length is not None
        statement, names = copy.call.node.statement, []
        for (type_name, values), stem in zip(
            padded_copy(program, copy, copy.length.text), ("copyParams", "padParams"), strict=False
        ):
            key = (statement.parent if statement.in_block else statement, type_name + values)
            if key not in declared:
                declared[key] = program.fresh_name(stem, statement, [n for k, n in declared.items() if k[0] is key[0]])
                names.append(f"{type_name} {declared[key]}{values};")
            edits += (
                [replace(copy.length, declared[key])]
                if stem == "copyParams"
                else [Edit(statement.file.path, copy.length.end, copy.length.end, f", {declared[key]}")]
            )
        edits += insert_before(statement, names) if names else []
        edits.append(replace(copy.call.function, f"{copy.call.qualifier}DataCopyPad"))
    return tuple(edits)
