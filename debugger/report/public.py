"""The results of the Python API: the JSON of the commands, with its main keys as attributes."""

from dataclasses import dataclass, field, fields
from typing import Any, Literal, TypeVar

_Result = TypeVar("_Result", bound="_Verdict")


@dataclass(frozen=True)
class Place:
    file: str  # relative to the project
    line: int
    message: str


@dataclass(frozen=True)
class Finding(Place):
    kind: str
    severity: Literal["error", "warning", "note"]
    confirmed: bool
    evidence: tuple[str, ...]
    related: tuple[Place, ...]


@dataclass(frozen=True)
class Analysis:
    elements: int
    mismatches: int
    max_abs_err: float
    mean_abs_err: float
    max_rel_err: float
    mean_rel_err: float
    first_error: tuple[int, ...] | None  # its coordinates


@dataclass(frozen=True)
class _Verdict:
    status: Literal["pass", "fail", "fixed", "not-checked"]
    reason: str | None  # why it was not checked
    summary: str
    json: dict[str, Any] = field(repr=False)

    def __bool__(self) -> bool:
        """So that `assert compare(a, b)` means what it says."""
        return self.status in ("pass", "fixed")


@dataclass(frozen=True)
class Comparison(_Verdict):
    analysis: Analysis | None


@dataclass(frozen=True)
class Review(_Verdict):
    findings: tuple[Finding, ...]


@dataclass(frozen=True)
class Diagnosis(_Verdict):
    findings: tuple[Finding, ...]
    analysis: Analysis | None
    patch: str | None
    verification: Literal["verified", "existing-tests-only", "partial", "none"]
    applied: bool
    files: dict[str, str]


def from_json(kind: type[_Result], data: dict[str, Any]) -> _Result:
    converted = {
        "json": data,
        "findings": tuple(map(_finding, data["findings"])),
        "analysis": _analysis(data["analysis"]),
    }
    return _built(kind, data | converted)


def _built(kind: Any, data: dict[str, Any]) -> Any:
    return kind(**{own.name: data[own.name] for own in fields(kind)})


def _finding(data: dict[str, Any]) -> Finding:
    related = tuple(_built(Place, entry) for entry in data["related"])
    return _built(Finding, data | {"evidence": tuple(data["evidence"]), "related": related})


def _analysis(data: dict[str, Any] | None) -> Analysis | None:
    if data is None:
        return None
    errors = {name: float(value) for name, value in data.items() if name.endswith("_err")}
    return _built(
        Analysis, data | errors | {"first_error": data["first_error"] and tuple(data["first_error"]["coord"])}
    )
