"""A Cast between widths uses every other narrow lane. The load before it, or the store after it, must agree."""

from collections.abc import Iterator

from ....core.kinds.functions import LANE_LAYOUT
from ....core.messages import say
from ....instrument.ascendc import registers
from ....instrument.cpp.program import Program
from ....instrument.cpp.syntax import Call
from ....instrument.rewrite.edits import replace
from ..candidate import Candidate, Situation

_BITS = {"half": 16, "bfloat16_t": 16, "int16_t": 16, "int8_t": 8, "uint8_t": 8, "float": 32, "int32_t": 32}
_OTHER_LAYOUT = {"ZERO": "ONE", "ONE": "ZERO"}
_MOST_LAYOUTS = 4  # each costs a build


def propose(situation: Situation) -> Iterator[Candidate]:
    """Yields the spreading form of each plain load or store beside such a Cast, and then the other half of lanes."""
    program = situation.program
    if situation.evidence.stopped or not situation.evidence.baseline.mismatches:
        return
    for cast in (call for call in program.kernel_calls if call.name == "Cast" and len(call.arguments) == 3):
        to, source = (_BITS.get(registers.element_type(program, operand) or "") for operand in cast.arguments[:2])
        if to and source and to == 2 * source:
            yield from _spread(program, cast, registers.LOADS, 1, 0, f"LoadDist::DIST_UNPACK_B{source}")
        elif to and source and source == 2 * to:
            yield from _spread(program, cast, registers.STORES, 0, 1, f"StoreDist::DIST_PACK_B{source}")

    names = (name for file in program.kernel_files for name in file.root.find("qualified_identifier"))
    layouts = [name["name"] for name in names if name.compact.startswith("RegLayout::") and name.name in _OTHER_LAYOUT]
    # The odd lanes are the unusual choice, and so the likelier mistake.
    for layout in sorted(layouts, key=lambda layout: layout.text)[:_MOST_LAYOUTS]:
        other = _OTHER_LAYOUT[layout.text]
        yield Candidate(
            LANE_LAYOUT,
            layout.location,
            say("RegLayout::{layout} takes the wrong half of the narrow lanes.", layout=layout.text),
            say("Write RegLayout::{layout}.", layout=other),
            (replace(layout, other),),
            is_large=layout.text == "ZERO",
            by_trial=True,
        )


def _spread(
    program: Program, cast: Call, names: tuple[str, ...], in_cast: int, in_transfer: int, distribution: str
) -> Iterator[Candidate]:
    """The narrow register is the argument of those numbers in the two calls."""
    narrow = program.resolve(cast.arguments[in_cast])
    uses = [call for call in program.kernel_calls if narrow in map(program.resolve, call.arguments)]
    if sum(call.name == "Cast" for call in uses) > 1:
        return  # two Casts take both halves
    for call in uses:
        if call.name not in names or len(call.template_arguments) > 1 or len(call.arguments) <= in_transfer:
            continue
        if program.resolve(call.arguments[in_transfer]) is narrow:
            element = registers.element_type(program, cast.arguments[in_cast])
            spelled = f"{call.qualifier}{call.name}<{element}, {registers.namespace_of(call)}{distribution}>"
            yield Candidate(
                LANE_LAYOUT,
                call.node.location,
                say(
                    "This moves elements side by side, and the Cast at line {line:line} uses every other lane.",
                    line=cast.node.location,
                ),
                say("Give it {distribution}.", distribution=distribution),
                (replace(call.function, spelled),),
            )
