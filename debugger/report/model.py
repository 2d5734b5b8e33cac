"""What a command found, and its JSON form."""

import math
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from ...core.case import Case
from ...core.errors import NotChecked
from ...core.evidence import Evidence, Experiment, ProbeResult
from ...core.finding import Finding, Location
from ...core.lineage import Provenance, RoundingShare
from ...core.operator import Sources
from ...core.statistics import Statistics
from ...instrument.rewrite.edits import unified_diff
from ...phases.repair.proof.checks import Check
from ...phases.repair.proof.proof import Verification
from ...phases.review.review import ChecklistItem, ReviewResult
from .drawings import Drawings
from .lineage import provenance_json, shares_json
from .stress import Stress

SCHEMA = 1
Status = Literal["pass", "fail", "fixed", "not-checked"]
EXIT_STATUSES = {"pass": 0, "fixed": 0, "fail": 1, "not-checked": 2}
PHASES = ("analysis", "review", "isolation", "probes", "repair")


@dataclass(frozen=True)
class PhaseRun:
    round: int
    name: str
    ran: bool
    summary: str  # what came of it, or why it was skipped


@dataclass(frozen=True)
class Agreement:
    """Between the emulator and the device that a case was captured on."""

    agree: bool | None  # None: it could not be told
    device: dict[str, str]
    detail: str


@dataclass
class Report:
    operator: str | None
    status: Status = "not-checked"
    is_verdict: bool = True  # false where no test ran, and "pass" only means that the command did its work
    reason: str | None = None
    backend: str | None = "cpu"
    summary: str = ""
    tests: dict[str, int] = field(default_factory=dict)
    skipped: list[tuple[str, str]] = field(default_factory=list)  # test, and why
    notes: list[str] = field(default_factory=list)
    approximated: list[str] = field(default_factory=list)
    failing_case: Case | None = None
    agreement: Agreement | None = None
    analysis: Statistics | None = None
    outputs: list[Statistics] = field(default_factory=list)
    contrasts: list[Experiment] = field(default_factory=list)
    signature: list[str] = field(default_factory=list)
    provenance: Provenance | None = None
    rounding: list[RoundingShare] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    checklist: list[ChecklistItem] = field(default_factory=list)
    formulas: dict[str, str] = field(default_factory=dict)
    phases: list[PhaseRun] = field(default_factory=list)
    experiments: list[Experiment] = field(default_factory=list)
    probes: list[ProbeResult] = field(default_factory=list)
    drawings: Drawings = field(default_factory=Drawings)
    worked_cases: list[str] = field(default_factory=list)
    rounds: int = 0
    sources: Sources = field(default_factory=dict)
    patched: Sources | None = None
    changes: list[str] = field(default_factory=list)
    checks: list[Check] = field(default_factory=list)
    verification: Verification = "none"
    is_by_trial: bool = False  # some edit of the patch was found by trial, and has no evidence of its own
    applied: bool = False
    lessons: list[str] = field(default_factory=list)
    files: dict[str, str] = field(default_factory=dict)  # what was written, relative to the project, by its purpose
    stress: Stress | None = None
    next_step: str = ""

    @property
    def exit_status(self) -> int:
        return EXIT_STATUSES[self.status]

    @property
    def patch(self) -> bytes | None:
        return None if self.patched is None else unified_diff(self.sources, self.patched)

    def give_up(self, error: NotChecked) -> None:
        self.status, self.reason = "not-checked", str(error)

    def take_analysis(self, evidence: Evidence) -> None:
        self.analysis, self.signature = evidence.statistics, sorted(evidence.signature)
        self.provenance, self.rounding = evidence.provenance, evidence.shares
        self.outputs = [*filter(None, [evidence.statistics]), *evidence.other_outputs]
        self.contrasts = evidence.contrasts
        self.notes += [f"The test does not compare {name} with a tensor." for name in evidence.uncompared]

    def take_review(self, review: ReviewResult) -> None:
        self.checklist, self.formulas = review.checklist, review.formulas
        self.notes += review.notes

    def to_json(self) -> dict[str, Any]:
        case, patch = self.failing_case, self.patch
        return _strict(
            {
                "schema": SCHEMA,
                "operator": self.operator,
                "backend": self.backend,
                "status": self.status,
                "reason": self.reason,
                "summary": self.summary,
                "tests": self.tests,
                "skipped": [{"test": test, "reason": reason} for test, reason in self.skipped],
                "notes": self.notes,
                "approximated": self.approximated,
                "failing_case": case and {"test": case.test, "inputs": [asdict(tensor) for tensor in case.inputs]},
                "agreement": self.agreement and asdict(self.agreement),
                "analysis": self.analysis and asdict(self.analysis),
                "outputs": [asdict(figures) for figures in self.outputs],
                "contrasts": [asdict(contrast) for contrast in self.contrasts],
                "signature": self.signature,
                "provenance": self.provenance and provenance_json(self.provenance),
                "rounding": shares_json(self.rounding),
                "findings": [_finding(finding) for finding in self.findings],
                "checklist": [asdict(item) for item in self.checklist],
                "formulas": self.formulas,
                "phases": [asdict(phase) for phase in self.phases],
                "experiments": [asdict(experiment) for experiment in self.experiments],
                "probes": [_located(probe.location, asdict(probe)) for probe in self.probes],
                "worked_cases": self.worked_cases,
                "rounds": self.rounds,
                "patch": patch.decode(errors="replace") if patch else None,
                "checks": [
                    {"name": check.name, "passed": check.passed, "detail": check.detail} for check in self.checks
                ],
                "verification": self.verification,
                "applied": self.applied,
                "lessons": self.lessons,
                "stress": self.stress and self.stress.to_json(),
                "files": self.files,
            }
        )


def _located(location: Location, fields: dict[str, Any]) -> dict[str, Any]:
    return {**asdict(location), **{key: value for key, value in fields.items() if key != "location"}}


def _finding(finding: Finding) -> dict[str, Any]:
    related = [_located(entry.location, {"message": entry.message}) for entry in finding.related]
    return _located(finding.location, asdict(finding)) | {"kind": str(finding.kind), "related": related}


def _strict(value: Any) -> Any:
    """JSON has no NaN and no infinities."""
    if isinstance(value, dict):
        return {key: _strict(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_strict(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return "NaN" if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"
    return value
