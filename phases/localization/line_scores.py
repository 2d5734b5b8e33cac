"""Scores each line by how well a mistake in it would explain the evidence.

Each piece of evidence names some expressions and gives them a starting distance. Whatever they depend on, across the
launch and into the host, lies a little further for each step of data flow. A line takes the least distance that it
gets. Host code that the launch does not depend on gets no score at all, nor does a line that never ran.
"""

from collections.abc import Iterator, Sequence

from ...core.evidence import Evidence
from ...core.finding import Location
from ...core.kinds.ordering import CORE_HANG, HANDOVER_RACE
from ...core.signature import Mark
from ...core.suspicion import UNRELATED, LineScore
from ...instrument.ascendc import api, cube
from ...instrument.ascendc.outputs import makers_of
from ...instrument.cpp.flow import backward_slice, conditions_over_callers
from ...instrument.cpp.program import Program
from ...instrument.cpp.syntax import Node
from ...instrument.probes import DESC_STORE

# Starting distances. They are added to a mutation's rarity, on which ten points are one tier.
_REFUSED_OUTPUT = -30  # the test refused its shape or type, so nothing else can be at fault
_DEPARTS = -2  # the first value that the reference does not have
_SEEN_GOING_WRONG = 0  # a hazard, or the first probe that departs
_FLAG_OF_THE_CORES = -5  # where they race or hang, their flags are likelier to be wrong than what they access
_NOT_IN_THE_REFERENCE = 3  # a step whose result the reference never holds
_ONLY_IN_FAILURE = 4  # a passing shape nearby does not run it
_STORE_WITH_A_GAP = 6  # the signature says that elements are missed, or written twice
_LOAD_OF_OTHER_DATA = 9  # the signature says that the wrong elements are read
_COMPUTATION = 18  # values are wrong, and this computes some
_ANY_CALL = 30
# Tiling reaches a copy through a dozen assignments, so each of them counts for little.
_PER_STEP = 1
_NAMED_BY_THE_REVIEW = -15
_SHOWN_RIGHT = 12

_MARKS_OF_STORES = frozenset({Mark.NEVER_WRITTEN, Mark.CORES_OVERLAP, Mark.TAIL_ONLY, Mark.ALL_ZERO})
_MARKS_OF_LOADS = frozenset({Mark.CONSTANT_PASSES, Mark.TILE_PERIODIC, Mark.ONE_CORE_PASSES})


def score_lines(program: Program, evidence: Evidence) -> list[LineScore]:
    """Returns the lines that the kernel's calls or its launch depend on, the most suspect first."""
    launched = [value for launch in program.launches for value in (launch.blocks, *launch.arguments)]
    distances = {line: UNRELATED for node in backward_slice(program, launched, control=True) for line in node.lines}
    for roots, start in _starting_points(program, evidence):
        conditions = conditions_over_callers(program, roots)
        for node, steps in backward_slice(program, roots + conditions, control=True).items():
            for line in node.lines:
                distances[line] = min(distances.get(line, UNRELATED), start + _PER_STEP * steps)
    for line in {finding.location for finding in evidence.suspects}:
        distances[line] = distances.get(line, UNRELATED) + _NAMED_BY_THE_REVIEW
    for line in evidence.departure.right if evidence.departure else ():
        distances[line] = min(distances.get(line, UNRELATED) + _SHOWN_RIGHT, UNRELATED)
    return sorted(LineScore(distance, line) for line, distance in distances.items() if line not in evidence.idle_lines)


def _starting_points(program: Program, evidence: Evidence) -> Iterator[tuple[list[Node], int]]:
    """Yields the expressions that each piece of evidence names, and their distance."""
    accesses = api.gm_accesses(program)
    blocks = [launch.blocks for launch in program.launches]
    yield [call.node for call in program.kernel_calls], _ANY_CALL
    if evidence.signature & _MARKS_OF_STORES:
        yield [one.call.node for one in accesses if one.direction == "out"] + blocks, _STORE_WITH_A_GAP
    if evidence.signature & _MARKS_OF_LOADS:
        yield [one.call.node for one in accesses if one.direction == "in"], _LOAD_OF_OTHER_DATA
    if Mark.NEVER_WRITTEN not in evidence.signature:
        yield [vector.call.node for vector in api.vector_calls(program)], _COMPUTATION
        yield [call.node for call in program.kernel_calls if call.name == "SetValue"], _COMPUTATION
    on_cube = [*cube.calls_in(program), *cube.methods_in(program, *cube.OBJECT_METHODS), *cube.tiler_calls(program)]
    yield [call.node for call in on_cube], _COMPUTATION
    if any(hazard.is_error and hazard.kind in (HANDOVER_RACE, CORE_HANG) for hazard in evidence.baseline.hazards):
        yield [call.node for call in program.kernel_calls if call.name in cube.CROSS_CORE_FLAGS], _FLAG_OF_THE_CORES
    if not evidence.baseline.launches:
        # The host never got as far as a launch: it divided by zero, or asked for no blocks.
        yield _host_divisors(program) + blocks, _SEEN_GOING_WRONG
    if mismatch := evidence.case.output_mismatch:
        yield [call.node for call in makers_of(program, mismatch.position)], _REFUSED_OUTPUT
    if departure := evidence.departure:
        yield _statements_at(program, [departure.finding.location]), _DEPARTS
        later = [*(finding.location for finding in departure.further), *departure.later]
        yield _statements_at(program, later), _NOT_IN_THE_REFERENCE
    else:
        yield _calls_at(program, evidence.unaligned), _NOT_IN_THE_REFERENCE
    yield _statements_at(program, [finding.location for finding in evidence.only_in_failure]), _ONLY_IN_FAILURE
    # These may lie elsewhere than any hazard, as where a value is narrowed or the host sets the number of blocks.
    causes = (finding for finding in evidence.findings if finding.severity == "error" or finding.kind.can_spoil)
    hazards = {hazard.site.location for hazard in evidence.baseline.hazards}
    lines = [one.location for one in causes if one.location not in hazards and not one.kind.is_symptom]
    yield _statements_at(program, lines), _SEEN_GOING_WRONG
    yield _calls_at(program, _seen_going_wrong(evidence)), _SEEN_GOING_WRONG


def _seen_going_wrong(evidence: Evidence) -> list[Location]:
    # Wrong values on their way out say nothing about the store itself.
    departures = [probe for probe in evidence.probes if probe.matches is False and probe.desc != DESC_STORE]
    lines = [probe.location for probe in departures[:1]]
    for hazard in evidence.baseline.hazards:
        is_harmless_race = hazard.is_race and not hazard.is_error
        if hazard.site.location and not is_harmless_race and not hazard.kind.is_symptom:
            lines.append(hazard.site.location)
    return lines


def _host_divisors(program: Program) -> list[Node]:
    operations = [node for file in program.host_files for node in file.root.find("binary_expression")]
    return [node["right"] for node in operations if node.operator in ("/", "%")]


def _statements_at(program: Program, lines: Sequence[Location]) -> list[Node]:
    kinds = ("expression_statement", "declaration", "return_statement", "condition_clause")
    files = (*program.kernel_files, *program.host_files)
    return [node for file in files for node in file.root.find(*kinds) if any(map(node.spans, lines))]


def _calls_at(program: Program, lines: Sequence[Location]) -> list[Node]:
    return [call.node for call in program.kernel_calls if any(map(call.node.spans, lines))]
