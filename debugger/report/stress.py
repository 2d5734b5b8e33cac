"""What `stress` found."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal

from ...core.case import Shape
from ...core.finding import Finding, Severity
from ...core.kinds.kind import Kind
from ...core.messages import Message
from ...core.sample import Answer, Guess, Operand, Sample

TypeVerdict = Literal["right", "rounding", "wrong", "wrong-type", "refused", "no-reference"]


@dataclass(eq=False)
class Failure:
    """A finding of `stress`, with the call that shows it."""

    check: str
    finding: Finding
    # Whether the finding is at a line of the sources or of a test. Otherwise it is placed in its reproducer.
    has_line: bool = False
    sample: Sample | None = None  # the smallest that was found
    answer: Answer | None = None
    original: Sample | None = None  # as it was first seen
    guess: Guess | None = None  # the misreading of the arguments that explains it
    soc: str | None = None  # the chip that shows it, if that is another than the run's
    reproducer: str | None = None

    @property
    def kind(self) -> Kind:
        return self.finding.kind

    @property
    def severity(self) -> Severity:
        return self.finding.severity

    def amend(self, **changes: Any) -> None:
        """Changes fields of the finding."""
        self.finding = replace(self.finding, **changes)

    def add_evidence(self, evidence: Message) -> None:
        self.amend(evidence=(*self.finding.evidence, evidence))


@dataclass
class CheckRun:
    """How one check went."""

    name: str
    state: Literal["clear", "found", "not-checked"]
    detail: Message  # what it tried, or why it could not
    calls: int = 0
    is_complete: bool = True  # false if the budget ended it


@dataclass(frozen=True)
class TypeResult:
    """What the operator makes of one type, or of one pair of types."""

    dtypes: tuple[str, ...]  # of the first operand and, for a pair, of the others
    result: TypeVerdict
    ulps: float | None
    detail: Message


@dataclass(frozen=True)
class SizeResult:
    """How repeated runs at one shape went."""

    shape: Shape
    passes: int
    hangs: int
    runs: int


@dataclass
class Stress:
    """The results of all checks."""

    seed: int
    budget: float
    device: str = ""
    checks: list[CheckRun] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)
    dtypes: list[TypeResult] = field(default_factory=list)
    stability: list[SizeResult] = field(default_factory=list)

    def to_json(self) -> dict[str, Any]:
        """Returns what `json_value` turns into the key `stress`."""
        return {
            "seed": self.seed,
            "budget": self.budget,
            "device": self.device,
            "failures": [_failure_json(failure) for failure in self.failures],
            "checks": self.checks,
            "dtypes": self.dtypes,
            "stability": self.stability,
        }


def _failure_json(failure: Failure) -> dict[str, Any]:
    sample = failure.sample
    return {
        "check": failure.check,
        "kind": failure.kind.name,
        "severity": failure.severity,
        "message": failure.finding.message,
        "reproducer": failure.reproducer,
        "inputs": [_operand_json(operand) for operand in sample.operands] if sample else None,
        "scalars": dict(sample.scalars) if sample else {},
    }


def _operand_json(operand: Operand) -> dict[str, Any]:
    return {
        "name": operand.name,
        "shape": operand.shape,
        "dtype": operand.dtype,
        "layout": operand.layout,
        "planted": operand.planted,
    }
