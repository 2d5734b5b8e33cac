"""The parts of a run that every form of the report shows."""

from ...core.evidence import ProbeResult
from ...core.finding import Location
from ...core.operator import Sources
from ...core.text import decode

_MOST_STEPS = 24


def excerpt(sources: Sources, place: Location, neighbours: int = 2) -> list[tuple[int, str]]:
    """Numbered lines, without the indentation that they share."""
    lines = decode(sources.get(place.file, b"")).replace("\r", "").expandtabs(4).split("\n")
    first = max(place.line - neighbours, 1)
    shown = lines[first - 1 : place.line + neighbours]
    margin = min((len(line) - len(line.lstrip()) for line in shown if line.strip()), default=0)
    return [(number, line[margin:]) for number, line in enumerate(shown, first)]


def up_to_departure(probes: list[ProbeResult]) -> list[ProbeResult]:
    departure = next((index for index, probe in enumerate(probes) if probe.matches is False), len(probes))
    return probes[: departure + 1][-_MOST_STEPS:]
