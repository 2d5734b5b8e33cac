"""What `stress` found."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from ...core.finding import Finding, Location, Severity
from ...core.sample import Answer, Sample


@dataclass
class Failure:
    check: str
    kind: str
    severity: Severity
    message: str
    sample: Sample | None = None  # the smallest that was found
    answer: Answer | None = None
    original: Sample | None = None  # as it was first seen
    evidence: list[str] = field(default_factory=list)
    location: Location | None = None
    reproducer: str | None = None


@dataclass
class CheckRun:
    name: str
    state: Literal["clear", "found", "not-checked"]
    detail: str
    calls: int = 0
    is_complete: bool = True  # false if the budget ended it


@dataclass(frozen=True)
class TypeResult:
    dtypes: tuple[str, ...]  # of the first operand and, for a pair, of the others
    result: Literal["right", "rounding", "wrong", "wrong-type", "refused", "no-reference"]
    ulps: float | None
    detail: str


@dataclass(frozen=True)
class SizeResult:
    shape: tuple[int, ...]
    passes: int
    hangs: int
    runs: int


@dataclass
class Stress:
    seed: int
    budget: float
    device: str = ""
    checks: list[CheckRun] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)
    dtypes: list[TypeResult] = field(default_factory=list)
    stability: list[SizeResult] = field(default_factory=list)

    def to_json(self) -> dict[str, Any]:
        failures = [
            {
                **{key: getattr(failure, key) for key in ("check", "kind", "severity", "message", "reproducer")},
                "inputs": failure.sample and [_operand(operand) for operand in failure.sample.operands],
                "scalars": dict(failure.sample.scalars) if failure.sample else {},
            }
            for failure in self.failures
        ]
        tables = {name: [*map(asdict, getattr(self, name))] for name in ("checks", "dtypes", "stability")}
        return {"seed": self.seed, "budget": self.budget, "device": self.device, "failures": failures, **tables}

    def findings(self, fallback: Location) -> list[Finding]:
        """One that no line of the source is known for is placed in its reproducer."""
        return [
            Finding(
                f.kind,
                f.severity,
                f.location or (Location(f.reproducer, 1) if f.reproducer else fallback),
                f.message,
                tuple(f.evidence),
            )
            for f in self.failures
        ]


def _operand(operand: Any) -> dict[str, Any]:
    return {key: getattr(operand, key) for key in ("name", "shape", "dtype", "layout", "planted")}
