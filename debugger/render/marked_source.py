"""The source for the HTML report, with each line's suspicion and the values that it gave the first wrong element."""

from collections import defaultdict
from dataclasses import dataclass

from ...core.evidence import LineValue
from ...core.finding import Finding, Location
from ...core.suspicion import UNRELATED, LineScore
from ..report.model import Report
from .excerpts import source_lines

_MOST_FILES = 4
_WHOLE_FILE, _AROUND = 300, 3  # lines. Of a longer file, only those around the marked ones are listed.
_MOST_VALUES = 2  # of one line
# The most suspect line gets the darkest of the shades in report.css, and one that is this much further gets none.
_REACH, _SHADES = 24, 3


@dataclass(frozen=True)
class ListedLine:
    """One line of the source. Its `shade` is 0 if nothing points to it."""

    number: int
    text: str
    shade: int
    findings: list[Finding]
    values: list[LineValue]
    follows_a_gap: bool


def source_listing(report: Report) -> dict[str, list[ListedLine]]:
    """Returns the files that have marked lines, that of the cause first."""
    shades = _shades(report.line_scores)
    findings: dict[Location, list[Finding]] = defaultdict(list)
    values: dict[Location, list[LineValue]] = defaultdict(list)
    for finding in report.findings:
        findings[finding.location].append(finding)
    for value in report.line_values:
        values[value.location].append(value)
    marked = [*findings, *values, *shades]
    listing = {}
    for file in [file for file in dict.fromkeys(place.file for place in marked) if file in report.sources][
        :_MOST_FILES
    ]:
        lines = source_lines(report.sources, file)
        near = {place.line + away for place in marked if place.file == file for away in range(-_AROUND, _AROUND + 1)}
        shown = {number for number in range(1, len(lines) + 1) if len(lines) <= _WHOLE_FILE or number in near}
        listing[file] = []
        for place in (Location(file, number) for number in sorted(shown)):
            own = sorted(values[place], key=lambda value: value.matches is not False)[:_MOST_VALUES]
            follows_a_gap = place.line > 1 and place.line - 1 not in shown
            listing[file].append(
                ListedLine(place.line, lines[place.line - 1], shades.get(place, 0), findings[place], own, follows_a_gap)
            )
    return listing


def _shades(scores: list[LineScore]) -> dict[Location, int]:
    nearest = min((score.distance for score in scores), default=0)
    related = (score for score in scores if score.distance < UNRELATED)
    shades = {score.location: round(_SHADES * (1 - (score.distance - nearest) / _REACH) ** 3) for score in related}
    return {place: shade for place, shade in shades.items() if shade > 0}
