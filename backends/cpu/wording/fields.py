"""Values that do not fit their field of an instruction."""

from dataclasses import replace

from ....core.finding import Finding, Related
from ....core.messages import phrase, say
from ....instrument.ascendc import api
from ....instrument.cpp.flow import backward_slice, definitions
from ....instrument.cpp.program import Program
from ....instrument.cpp.syntax import Node
from .context import HazardContext

# The engine's name for the first field of a copy's parameters.
_BLOCK_COUNT = "block count"
_ASKS_FOR_MEMORY = "GetCoreMemSize"


def truncated(context: HazardContext) -> Finding:
    """Words the loss at its instruction or, if the host chose the value so as to fill UB, at that choice."""
    field = context.hazard.facts["field"]
    facts = context.hazard.facts | {"field": phrase(field)}
    loss = say("The {field} is {given}, and the instruction keeps {kept} of it.", **facts)
    at_instruction = context.finding(loss)
    choice = _tile_behind(context) if field == _BLOCK_COUNT else None
    if choice is None:
        return at_instruction
    message = say(
        "`{choice}` is limited only by UB. It becomes the {field} of the copy at {place}, which keeps {kept} of "
        "{given}.",
        choice=choice.code,
        place=at_instruction.location.short,
        **facts,
    )
    return replace(
        at_instruction, location=choice.location, message=message, related=(Related(at_instruction.location, loss),)
    )


def _tile_behind(context: HazardContext) -> Node | None:
    """Returns the host's expression that a copy's block count is, unchanged, if that follows from the size of UB."""
    program = context.program
    copy = program.call_at(context.hazard.site.location, *api.COPIES)
    if copy is None or len(copy.arguments) < 3:
        return None
    counts = api.burst_counts(program, copy.arguments[2])
    origins = [origin for count in counts for origin in definitions(program, count)]
    # A tail is what is left of a tile, and so is smaller than that.
    tiles = [origin for origin in origins if not any(node.operator == "%" for node in origin.walk())]
    if len(tiles) == 1 and program.is_host(tiles[0]) and _follows_from_ub(program, tiles[0]):
        return tiles[0]
    return None


def _follows_from_ub(program: Program, expression: Node) -> bool:
    questions = [call for file in program.host_files for call in file.root.calls() if call.name == _ASKS_FOR_MEMORY]
    sizes = {program.resolve(call.arguments[-1]) for call in questions if call.arguments}
    return any(
        variable in sizes for node in backward_slice(program, [expression]) for _, variable in program.uses(node)
    )
