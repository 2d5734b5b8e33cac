"""Finds a launch whose blocks each do one share of the work, and are too few for all the shares."""

import math

from ...core.evidence import Evidence
from ...core.finding import Finding, Related
from ...core.kinds.tiling import CORE_SPLIT
from ...core.messages import say
from ...core.trial import Backend, Conditions, Schedule, Trial
from ...instrument.cpp.flow import BLOCK_INDEX, definitions
from ...instrument.cpp.program import Program
from ...instrument.cpp.syntax import Node
from .origins import is_computed

_MOST_BLOCKS = 65535  # that a launch may have


def too_few_blocks(backend: Backend, program: Program, evidence: Evidence) -> list[Finding]:
    """Launches as many blocks as the unwritten end of the output calls for. If that fills it, says who set the count.

    The first finding is where the host decides the number, and the second where the kernel takes its one share.
    """
    run = evidence.in_program_order or evidence.baseline
    writes = run.writes()
    if writes is None or len(run.launches) != 1 or len(program.launches) != 1:
        return []
    gaps, total = writes.gaps(), writes.placement.elements
    written = total - sum(last - first + 1 for first, last in gaps)
    # Where blocks take rectangles, what the missing ones leave is no one range.
    is_one_range = len(gaps) == 1
    if not gaps or gaps[-1][1] != total - 1 or not written or not (is_one_range or run.launches[0].cubes):
        return []
    needed = math.ceil(total * run.blocks / written)
    if needed > _MOST_BLOCKS:
        return []
    trial = Trial(Conditions(Schedule(), forced_blocks=needed), detail=True)
    (more,) = backend.replay(program.sources, evidence.case, [trial])
    if more.fatal_kinds or (filled := more.writes()) is None or filled.gaps() or not (is_one_range or more.passed):
        return []

    message = say(
        "The {blocks} blocks that are launched write {written} of the {total} elements, and none takes a second share.",
        blocks=run.blocks,
        written=written,
        total=total,
    )
    result = say("With {needed} blocks and no other change, every element is written.", needed=needed)
    shares = [call.node.location for call in program.kernel_calls if call.name in BLOCK_INDEX][:1]
    related = tuple(Related(place, say("the kernel finds its share here")) for place in shares)
    count = _deciding(program, program.launches[0].blocks, run.blocks)
    findings = [Finding(CORE_SPLIT, "error", count.location, message, (result,), related)]
    loop = say("Each block takes one share. A loop that steps by the number of blocks would take them all.")
    return findings + [Finding(CORE_SPLIT, "warning", place, loop) for place in shares]


def _deciding(program: Program, blocks: Node, launched: int) -> Node:
    """Returns the expression that gives the count: a limit of that very number, or else the last that computes one."""
    sources = [node for node in definitions(program, blocks) if program.is_host(node)] or [blocks]
    variable = program.resolve(blocks.stripped())
    for assigned in reversed(variable.values if variable else [blocks]):
        literals = (one for node in definitions(program, assigned) for one in node.find("number_literal"))
        if any(literal.text.rstrip("uUlL") == str(launched) for literal in literals):
            return assigned
    return next((node for node in reversed(sources) if is_computed(node)), sources[-1])
