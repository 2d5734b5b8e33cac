"""Findings: what is wrong, where the mistake was made, and the evidence for it."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Literal

from .kinds.kind import Kind
from .messages import Message, Place

Severity = Literal["error", "warning", "note"]


@dataclass(frozen=True, order=True)
class Location(Place):
    """A line of the user's sources. In a template, `{at:line}` gives its number and `{at:short}` its short form."""

    file: str  # relative to the project
    line: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"

    def __format__(self, spec: str) -> str:
        forms = {"line": str(self.line), "short": self.short}
        return forms[spec] if spec in forms else format(str(self), spec)

    @property
    def short(self) -> str:
        """Returns the place without its folders. The host's file keeps one, as it is often named like the kernel's."""
        *folders, name = self.file.split("/")
        if folders and folders[-1] == "op_host":
            return f"op_host/{name}:{self.line}"
        return f"{name}:{self.line}"


@dataclass(frozen=True)
class Related:
    """Another line that has a part in a finding, such as the other access of a race."""

    location: Location
    message: Message
    is_short_fill: bool = False  # it fills the buffer, and stops short of the byte that the finding is about


@dataclass(frozen=True)
class Finding:
    """A fault, or the suspicion of one, at the line where the mistake was made."""

    kind: Kind
    severity: Severity
    location: Location
    message: Message
    evidence: tuple[Message, ...] = ()
    related: tuple[Related, ...] = ()
    rule: str | None = field(default=None, kw_only=True)  # of the review
    confirmed: bool = field(default=False, kw_only=True)  # by changing this one thing and running again

    def moved(self, move: Callable[[Location], Location]) -> "Finding":
        """Returns the finding with every line moved, also those that its sentences name."""
        return replace(
            self,
            location=move(self.location),
            message=self.message.with_places(move),
            evidence=tuple(sentence.with_places(move) for sentence in self.evidence),
            related=tuple(
                replace(entry, location=move(entry.location), message=entry.message.with_places(move))
                for entry in self.related
            ),
        )
