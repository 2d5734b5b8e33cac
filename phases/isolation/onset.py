"""Finds the size at which cores begin to wait for ever. A ring hangs only once the work has gone round it."""

from dataclasses import replace

from ...core.evidence import Evidence
from ...core.kinds.ordering import HANG
from ...core.messages import say
from ...core.operator import Sources
from ...core.trial import Backend


def add_onset(backend: Backend, sources: Sources, evidence: Evidence) -> None:
    """Adds to the hang of a kernel with cube cores the smallest shape that hangs, and the nearest that does not."""
    hangs = [number for number, finding in enumerate(evidence.findings) if finding.kind is HANG]
    if not hangs or not evidence.stopped or not any(launch.cubes for launch in evidence.baseline.launches):
        return
    shrunk, refusal = evidence.shrink(backend, sources)
    if refusal:
        return
    if shrunk.neighbour is None:
        onset = say("It hangs at every shape that was tried, down to {smallest}.", smallest=list(shrunk.smallest))
    else:
        onset = say(
            "The hang starts at the shape {smallest}; {neighbour} passes.",
            smallest=list(shrunk.smallest),
            neighbour=list(shrunk.neighbour),
        )
    hang = evidence.findings[hangs[0]]
    evidence.findings[hangs[0]] = replace(hang, evidence=(*hang.evidence, onset))
