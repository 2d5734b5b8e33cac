"""A finding on the terminal. Its first line begins with `file:line:`, as a compiler's does, which editors follow."""

import os

from rich.text import Text

from ...core.finding import Finding, Location
from ...core.messages import Message, say
from ..report.model import Report
from ..report.words import word
from .excerpts import source_excerpt
from .page import Page, plain

_COLOURS = {"error": "red", "warning": "yellow", "note": "cyan"}
_HEADINGS = {"error": say("Error"), "warning": say("Warning"), "note": say("Note")}


def shown_path(report: Report, file: str) -> str:
    """Returns a path of the project as it is reached from the current folder."""
    if report.project is None:
        return file
    path = os.path.relpath(report.project / file)
    return path if os.getcwd().startswith(str(report.project)) or ".." not in path else str(report.project / file)


def shown_place(report: Report, location: Location) -> str:
    return f"{shown_path(report, location.file)}:{location.line}"


def finding_line(report: Report, finding: Finding) -> Text:
    """Returns the place, the severity and the message."""
    opening = f"{shown_place(report, finding.location)}: {word(finding.severity)}: "
    return Text.assemble(plain(opening, f"bold {_COLOURS[finding.severity]}"), plain(finding.message))


def heading_of(finding: Finding, is_best_guess: bool) -> Message:
    if finding.confirmed:
        return say("Cause, confirmed by changing it and running again")
    if is_best_guess and finding.severity != "note":
        return say("Likeliest cause, not confirmed")
    return _HEADINGS[finding.severity]


def print_source(page: Page, report: Report, location: Location, neighbours: int, colour: str = "red") -> None:
    """Prints a line of the source with its neighbours."""
    for number, line in source_excerpt(report.sources, location, neighbours):
        pointer, style = (">", f"bold {colour}") if number == location.line else (" ", "dim")
        page.verbatim(plain(f"  {pointer}{number:>4} | {line}".rstrip(), style))


def print_finding(
    page: Page, report: Report, finding: Finding, heading: Message, neighbours: int = 2, most: int | None = None
) -> None:
    """Prints a finding in its source, with at most so many pieces of its evidence."""
    page.heading(heading, f"({finding.rule or finding.kind.name})")
    page.hanging(finding_line(report, finding))
    print_source(page, report, finding.location, neighbours, _COLOURS[finding.severity])
    related = [
        say("{place}: {role}.", place=shown_place(report, entry.location), role=entry.message)
        for entry in finding.related
    ]
    evidence = list(finding.evidence)
    if most is not None:
        related = related[: most // 2]
        evidence = evidence[: most - len(related)]
    for entry in (*evidence, *related):
        page.bullet(entry)
