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
class Case:
    """One test. Its inputs and outputs are as in the JSON."""

    test: str
    outcome: Literal["passed", "failed", "skipped", "broken", "unsupported"]
    reason: str | None
    inputs: list[dict[str, Any]]
    outputs: list[dict[str, Any]]


@dataclass(frozen=True)
class Value:
    """A tensor, a register or a scalar at one visit of a line."""

    file: str
    line: int
    core: int | None  # None on the host
    visit: int
    name: str
    dtype: str
    shape: list[int]
    values: list[float]  # flat, and a list even for a scalar
    reference: list[float] | None  # beside the first of those, where the reference has any that line up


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


@dataclass(frozen=True)
class Verification(_CommandResult):
    """The result of `verify`."""

    cases: tuple[Case, ...]
    findings: tuple[Finding, ...]
    files: dict[str, str]


@dataclass(frozen=True)
class StressResult(_CommandResult):
    """The result of `stress`."""

    findings: tuple[Finding, ...]
    failures: list[dict[str, Any]]  # as in the JSON, each with its reproducer


@dataclass(frozen=True)
class Inspection(_CommandResult):
    """The result of `inspect`. Its status is the operator's."""

    values: tuple[Value, ...]


def from_json(result_type: type[_Result], data: dict[str, Any]) -> _Result:
    """Returns a result of this type for a command's JSON."""
    return _record(
        result_type,
        data,
        json=data,
        findings=tuple(_finding(entry) for entry in data["findings"]),
        analysis=_analysis(data["analysis"]),
        cases=tuple(_record(Case, entry) for entry in data["cases"]),
        values=tuple(_value(entry) for entry in data["values"]),
        failures=data["stress"]["failures"] if data["stress"] else [],
    )


def _record(record_type: Any, data: dict[str, Any], **converted: object) -> Any:
    """Makes a record from those keys of the JSON that it has fields for."""
    values = data | converted
    return record_type(**{own.name: values[own.name] for own in fields(record_type)})


def _finding(data: dict[str, Any]) -> Finding:
    related = tuple(_record(Place, entry) for entry in data["related"])
    return _record(Finding, data, evidence=tuple(data["evidence"]), related=related)


def _value(data: dict[str, Any]) -> Value:
    reference = data["reference"] and _numbers(data["reference"]["values"])
    return _record(Value, data, values=_numbers(data["values"]), reference=reference)


def _numbers(values: list[float | str]) -> list[float]:
    return [float(value) if isinstance(value, str) else value for value in values]


def _analysis(data: dict[str, Any] | None) -> Analysis | None:
    if data is None:
        return None
    # The JSON spells NaN and the infinities as strings.
    errors = {name: float(value) for name, value in data.items() if name.endswith("_err")}
    first_error = tuple(data["first_error"]["coord"]) if data["first_error"] else None
    return _record(Analysis, data, first_error=first_error, **errors)
