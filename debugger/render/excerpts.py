"""The parts of a run that several forms of the report show, cut to size."""

from ...core.evidence import Experiment, ProbeResult
from ...core.finding import Location
from ...core.messages import Message, say
from ...core.operator import Sources
from ...core.text import decode
from ..report.model import PhaseRun, Report

_MOST_PROBES = 24
_TAB_WIDTH = 4


def source_lines(sources: Sources, file: str) -> list[str]:
    """Returns the lines of a file, for reading."""
    return decode(sources.get(file, b"")).replace("\r", "").expandtabs(_TAB_WIDTH).removesuffix("\n").split("\n")


def source_excerpt(sources: Sources, place: Location, neighbours: int = 2) -> list[tuple[int, str]]:
    """Returns the numbered lines around a place, without the indentation that they share."""
    lines = source_lines(sources, place.file)
    first = max(place.line - neighbours, 1)
    shown = lines[first - 1 : place.line + neighbours]
    margin = min((len(line) - len(line.lstrip()) for line in shown if line.strip()), default=0)
    return [(number, line[margin:]) for number, line in enumerate(shown, first)]


def patch_text(report: Report) -> str:
    """Returns the patch for reading, which is empty if there is none."""
    return decode(report.patch or b"").replace("\r", "")


def up_to_first_wrong(probes: list[ProbeResult]) -> list[ProbeResult]:
    """Returns the last few probes up to the first that went wrong. Those after it only follow from that one."""
    first_wrong = next((index for index, probe in enumerate(probes) if probe.matches is False), len(probes))
    return probes[: first_wrong + 1][-_MOST_PROBES:]


def phase_outcome(phase: PhaseRun) -> Message:
    """Returns what came of a phase, or that it was skipped and why."""
    if phase.ran:
        return phase.summary
    return say("skipped: {reason}", reason=phase.summary)


def shared_baseline(experiments: list[Experiment]) -> Message | None:
    """Returns the run that the experiments are held against, if any of them names one."""
    return next((experiment.baseline for experiment in experiments if experiment.baseline), None)
