"""Findings: what is wrong, where the mistake was made, and the evidence for it."""

from dataclasses import dataclass, field
from typing import Literal

Severity = Literal["error", "warning", "note"]
SHORT_FILL = "this fills the buffer, and stops short of that byte"


@dataclass(frozen=True, order=True)
class Location:
    file: str  # relative to the project
    line: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"

    @property
    def short(self) -> str:
        """The host's file usually has the name of the kernel's."""
        *folders, name = self.file.split("/")
        return f"{'op_host/' * (folders[-1:] == ['op_host'])}{name}:{self.line}"


@dataclass(frozen=True)
class Related:
    location: Location
    message: str


@dataclass(frozen=True)
class Finding:
    kind: str
    severity: Severity
    location: Location
    message: str
    evidence: tuple[str, ...] = ()
    related: tuple[Related, ...] = ()
    rule: str | None = field(default=None, kw_only=True)  # of the review
    confirmed: bool = field(default=False, kw_only=True)  # by changing this one thing and running again
