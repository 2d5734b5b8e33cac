"""The source for the HTML report, with each line's suspicion and the values that it gave the first wrong element."""

from collections import defaultdict
from dataclasses import dataclass

from ...core.evidence import LineValue
from ...core.finding import Finding, Location
from ..report.model import Report
from .excerpts import source_lines

_MOST_FILES = 4
_WHOLE_FILE, _AROUND = 300, 3  # lines. Of a longer file, only those around the marked ones are listed.
_MOST_VALUES = 2  # of one line
# A line at the first distance or nearer gets the darkest of the shades in report.css, and one at the second none.
_NEAREST, _FURTHEST, _SHADES = 0, 18, 3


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
    shades = {score.location: _shade(score.distance) for score in report.line_scores if _shade(score.distance)}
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


def _shade(distance: int) -> int:
    nearness = (_FURTHEST - distance) / (_FURTHEST - _NEAREST)
    return max(0, min(_SHADES, round(_SHADES * nearness)))
