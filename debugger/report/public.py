"""The results of the Python API: the JSON of the commands, with its main keys as attributes.

These names are released, and hold plain values only. Inside the package, `Finding` is that of core/finding.py.
"""

from dataclasses import dataclass, field, fields
from typing import Any, Literal, TypeVar

_Result = TypeVar("_Result", bound="_CommandResult")


@dataclass(frozen=True)
class Place:
    """A line of the user's source, and what is said of it."""

    file: str  # relative to the project
    line: int
    message: str


@dataclass(frozen=True)
class Finding(Place):
    """A fault or a suspect, at the line where the mistake was made."""

    kind: str
    severity: Literal["error", "warning", "note"]
    confirmed: bool
    evidence: tuple[str, ...]
    related: tuple[Place, ...]


@dataclass(frozen=True)
class Analysis:
    """How wrong an output is."""

    elements: int
    mismatches: int
    max_abs_err: float
    mean_abs_err: float
    max_rel_err: float
    mean_rel_err: float
    first_error: tuple[int, ...] | None  # its coordinates


@dataclass(frozen=True)
class _CommandResult:
    """What every result has."""

    status: Literal["pass", "fail", "fixed", "not-checked"]
    reason: str | None  # why it was not checked
    summary: str
    json: dict[str, Any] = field(repr=False)

    def __bool__(self) -> bool:
        """Tells whether it passed or was fixed, so that `assert compare(a, b)` means what it says."""
        return self.status in ("pass", "fixed")


@dataclass(frozen=True)
class Comparison(_CommandResult):
    """The result of `compare`."""

    analysis: Analysis | None


@dataclass(frozen=True)
class Review(_CommandResult):
    """The result of `review`."""

    findings: tuple[Finding, ...]


@dataclass(frozen=True)
class Diagnosis(_CommandResult):
    """The result of `debug`."""

    findings: tuple[Finding, ...]
    analysis: Analysis | None
    patch: str | None
    verification: Literal["verified", "existing-tests-only", "partial", "none"]
    applied: bool
    files: dict[str, str]


def from_json(result_type: type[_Result], data: dict[str, Any]) -> _Result:
    """Returns a result of this type for a command's JSON."""
    findings = tuple(_finding(entry) for entry in data["findings"])
    return _record(result_type, data, json=data, findings=findings, analysis=_analysis(data["analysis"]))


def _record(record_type: Any, data: dict[str, Any], **converted: object) -> Any:
    """Makes a record from those keys of the JSON that it has fields for."""
    values = data | converted
    return record_type(**{own.name: values[own.name] for own in fields(record_type)})


def _finding(data: dict[str, Any]) -> Finding:
    related = tuple(_record(Place, entry) for entry in data["related"])
    return _record(Finding, data, evidence=tuple(data["evidence"]), related=related)


def _analysis(data: dict[str, Any] | None) -> Analysis | None:
    if data is None:
        return None
    # The JSON spells NaN and the infinities as strings.
    errors = {name: float(value) for name, value in data.items() if name.endswith("_err")}
    first_error = tuple(data["first_error"]["coord"]) if data["first_error"] else None
    return _record(Analysis, data, first_error=first_error, **errors)
