"""Phase 1 on a failing case: replay it with a trace, measure it, and run the contrasts."""

from ...core.case import Case
from ...core.evidence import Evidence
from ...core.operator import Sources
from ...core.trial import Backend, Outcome, TestRun, Trial
from ...instrument.cpp.program import Program
from ...instrument.dryrun.prediction import Prediction
from .contrasts import run_contrasts
from .rounding_shares import explained_shares
from .statistics import measure
from .tiling import Lengths, Tiling

# A warning of these kinds is about other calls. It is known to have had no part in this one's failure.
_IDLE_AS_WARNINGS = ("task-queue", "binding-arguments")


def analyze(
    backend: Backend, sources: Sources, case: Case, element: int | None = None, lengths: Lengths | None = None
) -> Evidence:
    (baseline,) = backend.replay(sources, case, [Trial(detail=True, follow=True, element=element)])
    found = backend.explain(sources, baseline.launches)
    findings = [finding for finding in found if finding.severity == "error" or finding.kind not in _IDLE_AS_WARNINGS]
    evidence = Evidence(case, baseline, findings=findings)
    if (pair := baseline.compared(case.tolerance)) is not None:
        tiling = lengths.tiling(pair) if lengths and baseline.writes() is None else None
        if not tiling and backend.is_emulated and baseline.writes() is None and baseline.position is not None:
            program = Program(backend.operator, sources, with_shared_headers=True)
            prediction = Prediction.of(program, backend.cores, case.arguments, backend.chip)
            baseline.predicted = prediction and prediction.writes(baseline.position, pair.actual.size)
        if not tiling and (writes := baseline.writes()):
            tiling = Tiling.of(writes)
        evidence.statistics = measure(pair, tiling, baseline.inputs)
        evidence.signature = set(evidence.statistics.signature)
        _measure_other_outputs(backend, sources, evidence)
    if any(hazard.kind == "short-copy" for hazard in baseline.hazards):
        evidence.signature.add("copy-rounds-down")
    if not all(tensor.contiguous for tensor in case.inputs):
        evidence.signature.add("strided-input")
    if evidence.stopped:
        evidence.signature.clear()  # what a kernel left behind when it stopped is no pattern
    elif not baseline.passed:
        evidence.shares = explained_shares(evidence)
        run_contrasts(backend, sources, evidence)
    return evidence


def _measure_other_outputs(backend: Backend, sources: Sources, evidence: Evidence) -> None:
    """A test stops at its first failed comparison, so the later ones are seen only if it is let go on."""
    outcome: Outcome = evidence.baseline
    if outcome.uncompared and not evidence.stopped:
        (results,) = backend.test(sources, [TestRun((evidence.case.test,), keep_case=True, lenient=True)])
        for case in [r.case for r in results if r.case and r.case.inputs == evidence.case.inputs][:1]:
            (again,) = backend.replay(sources, case, [Trial(detail=True)])
            outcome = again if again.name == outcome.name else outcome
    evidence.other_outputs = [measure(pair, inputs=outcome.inputs) for pair in outcome.others]
    evidence.uncompared = outcome.uncompared
