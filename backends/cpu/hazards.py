"""Turns the engine's hazards into findings: one for each cause."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace

from ...core.finding import Finding, Related
from ...core.trace import Launch
from ...instrument.cpp.program import Program
from .wording import host, ordering, origins, unified_buffer
from .wording.plain import plain
from .wording.subject import Subject

_WORDED: dict[str, Callable[[Subject], Finding]] = {
    "pipe-race": ordering.pipe_race,
    "core-race": ordering.core_race,
    "shared-line": ordering.shared_line,
    "core-hang": ordering.core_hang,
    "ub-overrun": unified_buffer.overrun,
    "ub-over-capacity": unified_buffer.over_capacity,
    "ub-fault": unified_buffer.fault,
    "uninitialised": origins.uninitialised,
    "never-written": origins.never_written,
    "non-finite": origins.non_finite,
    "no-kernel": host.no_kernel,
    "wrong-argument": host.wrong_argument,
    "idle-wrong-argument": host.wrong_argument,
    "queue-overtaken": host.queue_overtaken,
    "direct-launch": host.direct_launch,
    "dead-capture": host.dead_capture,
}
# The first is another sign of the second, and is left out beside it.
_EXPLAINED_BY = {
    "ub-over-capacity": "ub-fault",
    "flag-set-twice": "flag-hang",
    "flag-of-queue": "flag-hang",
    "leak": "double-free",
    "no-such-event": "events-exhausted",
}
# These have one cause for each buffer, however many lines run into it.
_BY_BUFFER = ("ub-overrun", "use-after-free", "hidden-scratch")
_MOST_RELATED = 4


def explain_hazards(program: Program, launches: Sequence[Launch]) -> list[Finding]:
    """Errors first. A race that no schedule makes visible is left out."""
    subjects = [
        Subject(program, launch, hazard)
        for launch in launches
        for hazard in launch.hazards
        if hazard.is_error or not hazard.is_race
    ]
    kinds = {subject.hazard.kind for subject in subjects}
    findings: dict[Hashable, Finding] = {}
    for subject in sorted(subjects, key=lambda subject: (not subject.hazard.is_error, subject.hazard.is_note)):
        if _EXPLAINED_BY.get(subject.hazard.kind) in kinds:
            continue
        finding = _WORDED.get(subject.hazard.kind, plain)(subject)
        cause = _cause(subject, finding)
        first = findings.setdefault(cause, finding)
        shown = [first.location, *(entry.location for entry in first.related)]
        if subject.hazard.kind in _BY_BUFFER and finding.location not in shown and len(shown) <= _MOST_RELATED:
            findings[cause] = replace(first, related=(*first.related, Related(finding.location, "so does this")))
    return list(findings.values())


def _cause(subject: Subject, finding: Finding) -> Hashable:
    hazard = subject.hazard
    if hazard.kind == "pipe-race":
        # Everything that overtakes one instruction from one pipe lacks the same event.
        return finding.kind, subject.place(hazard.other), hazard.facts["to"]
    if hazard.kind in _BY_BUFFER:
        return hazard.kind, subject.place(hazard.other), subject.buffer(hazard.other)
    if hazard.kind == "leak" or finding.kind == "binding-arguments":
        return hazard.kind, finding.location, hazard.facts.get("parameter", finding.message)
    return finding.kind, finding.location
