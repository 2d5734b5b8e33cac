"""Tells the user the verdict, and the best finding so far, while `debug` is still at work."""

from collections.abc import Iterable

from ....core.finding import Finding, Location
from ....core.kinds.run import WRONG_OUTPUT
from ....core.messages import Message, say
from ....core.progress import Progress
from ...report.words import word


class EarlyNews:
    """Notes what is known, each time that another line has become the likeliest. The report may yet say otherwise."""

    def __init__(self, progress: Progress) -> None:
        self._progress = progress
        self._named: set[Location] = set()

    def verdict(self, operator: str, summary: Message) -> None:
        """Says how the tests came out, in the report's own words."""
        self._progress.note(say("{operator} {summary}. Looking for the cause.", operator=operator, summary=summary))

    def best_of(self, ranked: Iterable[Finding]) -> None:
        """Names the first of these findings, unless its line has been named or it is a mere note."""
        best = next(iter(ranked), None)
        if best is None or best.severity == "note" or best.location in self._named:
            return
        if best.kind is not WRONG_OUTPUT:
            self._named.add(best.location)
        elif self._named:
            return
        self._progress.note(_wording(best))


def _wording(finding: Finding) -> Message:
    if finding.kind is WRONG_OUTPUT:  # its own words say that the search has ended
        return say(
            "Provisional: {place}: the wrong output shows here. Its cause is not known yet.", place=finding.location
        )
    values = {
        "place": finding.location,
        "severity": word(finding.severity),
        "kind": finding.kind.name,
        "what": finding.message,
    }
    if finding.rule:
        return say("Provisional: {place}: suspect ({kind}): {what}", **values)
    return say("Provisional: {place}: {severity} ({kind}): {what}", **values)
