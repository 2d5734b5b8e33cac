"""The report that a command fills in, and from which every form of output is made."""

from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from typing import Literal

from ...core.case import Case
from ...core.errors import NotChecked, ReasonKind
from ...core.evidence import Evidence, Experiment, LineValue, ProbeResult
from ...core.finding import Finding
from ...core.lineage import Provenance, RoundingShare, Step
from ...core.messages import NOTHING, Message, say
from ...core.operator import Sources
from ...core.signature import Mark
from ...core.statistics import Statistics
from ...core.suspicion import LineScore
from ...core.trial import TestResult
from ...instrument.rewrite.edits import unified_diff
from ...phases.repair.proof.checks import Check
from ...phases.repair.proof.proof import Verification
from ...phases.review.review import ChecklistItem, ReviewResult
from .cases import CaseResult, Printed
from .drawings import Drawings
from .stress import Stress
from .values import Value

Status = Literal["pass", "fail", "fixed", "not-checked"]
EXIT_STATUSES: dict[Status, int] = {"pass": 0, "fixed": 0, "fail": 1, "not-checked": 2}
Phase = Literal["analysis", "review", "isolation", "probes", "repair"]
PHASES: tuple[Phase, ...] = ("analysis", "review", "isolation", "probes", "repair")


@dataclass(frozen=True)
class PhaseRun:
    """One phase in one round of `debug`."""

    round: int
    name: Phase
    ran: bool
    summary: Message  # what came of it, or why it was skipped

    @property
    def number(self) -> int:
        """The phase's place among the five, from 1."""
        return PHASES.index(self.name) + 1


@dataclass(frozen=True)
class Agreement:
    """Whether the emulator fails like the device that a case was captured on."""

    agree: bool | None  # None: it could not be told
    device: dict[str, str]
    detail: Message


@dataclass(frozen=True)
class NextStep:
    """A command that is worth running next."""

    command: tuple[str, ...]
    reason: Message


@dataclass
class Report:
    """What a command found. It is not checked until the command says otherwise, and each fills only its own parts."""

    operator: str | None
    status: Status = "not-checked"
    is_verdict: bool = True  # false where no test ran, and "pass" only means that the command did its work
    reason: Message | None = None  # why it is not checked
    reason_kind: ReasonKind | None = None
    backend: str | None = "cpu"
    project: Path | None = None  # to which its paths are relative
    chip: str = ""
    summary: Message = NOTHING
    results: list[TestResult] = field(default_factory=list)  # of the user's tests, with or without a verdict
    cases: list[CaseResult] = field(default_factory=list)  # the same, as they are shown
    printed: Printed | None = None
    tests: dict[str, int] = field(default_factory=dict)  # how many had each outcome
    skipped: list[tuple[str, Message]] = field(default_factory=list)  # test, and why
    notes: list[Message] = field(default_factory=list)
    approximated: list[str] = field(default_factory=list)  # names of API calls
    not_emulated: list[str] = field(default_factory=list)  # the vendor's own operators, which torch has computed
    failing_case: Case | None = None
    agreement: Agreement | None = None
    analysis: Statistics | None = None
    outputs: list[Statistics] = field(default_factory=list)
    contrasts: list[Experiment] = field(default_factory=list)
    signature: list[Mark] = field(default_factory=list)
    provenance: Provenance | None = None
    rounding: list[RoundingShare] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)  # likeliest cause first
    checklist: list[ChecklistItem] = field(default_factory=list)
    formulas: dict[str, str] = field(default_factory=dict)
    phases: list[PhaseRun] = field(default_factory=list)
    experiments: list[Experiment] = field(default_factory=list)
    probes: list[ProbeResult] = field(default_factory=list)
    line_scores: list[LineScore] = field(default_factory=list)
    line_values: list[LineValue] = field(default_factory=list)
    drawings: Drawings = field(default_factory=Drawings)
    worked_cases: list[str] = field(default_factory=list)
    rounds: int = 0
    sources: Sources = field(default_factory=dict)
    patched: Sources | None = None
    changes: list[Message] = field(default_factory=list)  # one for each round's part of the patch
    checks: list[Check] = field(default_factory=list)
    verification: Verification = "none"
    is_by_trial: bool = False  # some edit of the patch was found by trial, and has no evidence of its own
    applied: bool = False
    lessons: list[Message] = field(default_factory=list)
    files: dict[str, str] = field(default_factory=dict)  # what was written, relative to the project, by its purpose
    stress: Stress | None = None
    values: list[Value] = field(default_factory=list)
    inspected_test: str | None = None  # the one that they are from
    next_steps: list[NextStep] = field(default_factory=list)

    @property
    def patch(self) -> bytes | None:
        """The unified diff from the user's sources to the patched ones."""
        if self.patched is None:
            return None
        return unified_diff(self.sources, self.patched)

    def give_up(self, error: NotChecked) -> None:
        """Withdraws any verdict, and keeps what else was found."""
        self.status, self.reason = "not-checked", error.message
        self.reason_kind = error.kind
        self.findings = [*error.findings, *self.findings]
        self.values = []

    def mark_done(self, summary: Message) -> None:
        """Records that a command which runs no test has done its work."""
        self.status, self.is_verdict, self.summary = "pass", False, summary

    def take_analysis(self, evidence: Evidence) -> None:
        """Enters what phase 1 found."""
        self.analysis = evidence.statistics
        self.outputs = list(evidence.other_outputs)
        if evidence.statistics:
            self.outputs.insert(0, evidence.statistics)
        self.signature = sorted(evidence.signature)
        self.provenance = evidence.provenance
        self.rounding = evidence.shares
        self.contrasts = evidence.contrasts
        for output in evidence.uncompared:
            self.notes.append(say("The test does not compare {output} with a tensor.", output=output))

    def take_review(self, review: ReviewResult) -> None:
        """Enters what phase 2 found, but for its suspects, which the caller ranks."""
        self.checklist, self.formulas = review.checklist, review.formulas
        self.notes += review.notes


def steps_by_call(provenance: Provenance) -> list[Step]:
    """Returns the last step of each call in the source. A high-level call is many instructions on one line."""
    calls = groupby(provenance.steps, lambda step: (step.site.location, step.api))
    return [list(steps)[-1] for _, steps in calls]
