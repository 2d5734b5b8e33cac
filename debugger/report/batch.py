"""What `--all` found: one report for each operator."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from ...core.messages import Message, Template, listed, say_count
from .model import Status

# From the worst to the best, each with its words in the summary.
_COUNTS: dict[Status, Template] = {
    "fail": Template("{count} fail"),
    "not-checked": Template("{count} not checked"),
    "fixed": Template("{count} fixed"),
    "pass": Template("{count} pass"),
}


@dataclass(frozen=True)
class OperatorResult:
    """One operator's part of a batch."""

    operator: str
    place: str  # its folder or its bundle
    key: str  # equal for the same work on the same files
    seconds: float
    report: dict[str, Any]  # the JSON that its process printed
    headline: Message | str | None = None  # for the terminal, where that has another language than the JSON

    @property
    def status(self) -> Status:
        return self.report["status"]


@dataclass(frozen=True)
class Batch:
    """The results of all the operators, in the project's order."""

    results: list[OperatorResult]
    files: dict[str, str]  # relative to the project, by format

    @property
    def status(self) -> Status:
        """The worst of the operators' statuses."""
        statuses = {result.status for result in self.results}
        return next(status for status in _COUNTS if status in statuses)

    @property
    def summary(self) -> Message:
        """How many operators have each status, the commonest first."""
        statuses: Counter[Status] = Counter(result.status for result in self.results)
        counts = listed(_COUNTS[status](count=count) for status, count in statuses.most_common())
        return say_count("{count} operator: {counts}", "{count} operators: {counts}", len(self.results), counts=counts)
