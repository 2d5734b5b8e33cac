"""Findings: what is wrong, where the mistake was made, and the evidence for it."""

from dataclasses import dataclass, field
from typing import Literal

from .kinds.kind import Kind
from .messages import Message

Severity = Literal["error", "warning", "note"]


@dataclass(frozen=True, order=True)
class Location:
    """A line of the user's sources."""

    file: str  # relative to the project
    line: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"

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
