"""Turns the engine's hazards into findings: one for each cause.

The registry (core/kinds) gives each hazard its kind of finding and, where the facts are enough, its wording. A hazard
whose wording needs the source has a function in wording/.
"""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace

from ...core.finding import Finding, Related
from ...core.kinds import arithmetic, cube, functions, host, memory, ordering, tiling
from ...core.kinds.kind import HazardKind
from ...core.messages import say
from ...core.trace import Launch
from ...instrument.cpp.program import Program
from .wording import fields, handovers, hangs, host_code, matrices, origins, races, threads, unified_buffer
from .wording.context import HazardContext

WORDED_FROM_SOURCE: dict[HazardKind, Callable[[HazardContext], Finding]] = {
    ordering.PIPE_RACE: races.pipe_race,
    ordering.CORE_RACE: races.core_race,
    ordering.SHARED_LINE: races.shared_line,
    ordering.CORE_HANG: hangs.core_hang,
    ordering.ENDLESS: hangs.endless,
    ordering.HANDOVER_RACE: handovers.handover_race,
    functions.RACING_THREADS: threads.thread_race,
    memory.UB_OVERRUN: unified_buffer.overrun,
    memory.UB_OVER_CAPACITY: unified_buffer.over_capacity,
    memory.UB_FAULT: unified_buffer.fault,
    memory.POISON_IN_OUTPUT: origins.uninitialised,
    memory.UNWRITTEN_OUTPUT: origins.never_written,
    arithmetic.NON_FINITE_RESULT: origins.non_finite,
    cube.MISREAD_MATRIX: matrices.misread,
    cube.MISLAID_MATRIX: matrices.mislaid,
    cube.WRONG_START: matrices.wrong_start,
    cube.REFUSED_TILING: host_code.refused_tiling,
    cube.REFUSED_SETTING: host_code.refused_setting,
    tiling.TRUNCATED: fields.truncated,
    host.NO_KERNEL: host_code.no_kernel,
    host.WRONG_ARGUMENT: host_code.wrong_argument,
    host.IDLE_WRONG_ARGUMENT: host_code.wrong_argument,
    host.QUEUE_OVERTAKEN: host_code.queue_overtaken,
    host.DIRECT_LAUNCH: host_code.direct_launch,
    host.DEAD_CAPTURE: host_code.dead_capture,
}
# Every step of a kernel may run into a buffer that is too small. A few lines show that, and more would bury the cause.
_MOST_RELATED = 4


def explain_hazards(program: Program, launches: Sequence[Launch]) -> list[Finding]:
    """Returns a finding for each cause, errors first. A race that no schedule makes visible is left out."""
    contexts = [
        HazardContext(program, launch, hazard)
        for launch in launches
        for hazard in launch.hazards
        if hazard.is_error or not hazard.is_race
    ]
    contexts.sort(key=lambda context: (not context.hazard.is_error, context.hazard.is_note))
    present = {context.hazard.kind for context in contexts}
    findings: dict[Hashable, Finding] = {}
    for context in contexts:
        kind = context.hazard.kind
        if kind.explained_by in present:
            continue
        finding = WORDED_FROM_SOURCE.get(kind, _word_from_facts)(context)
        cause = _cause(context, finding)
        if cause not in findings:
            findings[cause] = finding
        elif kind.is_per_buffer:
            findings[cause] = _with_another_line(findings[cause], finding)
    return list(findings.values())


def _word_from_facts(context: HazardContext) -> Finding:
    """Fills the registry's sentence with the engine's facts, and with the user's names for what they are about."""
    hazard, facts = context.hazard, context.hazard.facts
    derived = {
        "buffer": context.buffer(hazard.other),
        "home": context.buffer(facts.get("buffer")),
        "tensor": context.tensor,
        "end": facts.get("begin", 0) + facts.get("bytes", 0),
        "seconds": facts.get("milliseconds", 0) / 1000,
    }
    related = context.related(hazard.other, hazard.kind.other_site) if hazard.kind.other_site else []
    return context.finding(hazard.kind.word(facts | derived), related=related)


def _cause(context: HazardContext, finding: Finding) -> Hashable:
    """Returns a key that is equal for the hazards which one mistake explains."""
    hazard, facts = context.hazard, context.hazard.facts
    if hazard.kind is ordering.PIPE_RACE:
        # Everything that overtakes one instruction from one pipe lacks the same event.
        return finding.kind, context.place(hazard.other), hazard.event.target
    if hazard.kind.is_per_buffer:
        return hazard.kind, context.place(hazard.other), context.buffer_name(hazard.other)
    # One line may set up several queues, and one call may pass several wrong arguments.
    if hazard.kind is ordering.LEAK:
        return hazard.kind, finding.location, context.buffer_name(hazard.other)
    if finding.kind is host.BINDING_ARGUMENTS:
        return hazard.kind, finding.location, facts.get("parameter", facts["operator"])
    return finding.kind, finding.location


def _with_another_line(first: Finding, later: Finding) -> Finding:
    shown = [first.location, *(entry.location for entry in first.related)]
    if later.location in shown or len(first.related) >= _MOST_RELATED:
        return first
    return replace(first, related=(*first.related, Related(later.location, say("so does this"))))
