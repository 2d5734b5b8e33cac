"""Phase 1 on a failing case: replay it with a trace, measure it, and run the contrasts."""

from ...core.case import Case
from ...core.evidence import Evidence
from ...core.kinds.cube import WRONG_START
from ...core.kinds.host import BINDING_ARGUMENTS, TASK_QUEUE
from ...core.kinds.ordering import HANDOVER_RACE, RACES
from ...core.kinds.tiling import SHORT_COPY
from ...core.operator import Sources
from ...core.signature import Mark
from ...core.trial import Backend, Compared, Conditions, Outcome, Schedule, TestRun, Trial
from ...instrument.cpp.program import Program
from ...instrument.dryrun.prediction import Prediction
from .contrasts import run_contrasts
from .element_types import mistyped_tensors
from .fractals import spread_by_block
from .lossy_conversions import lossy_conversions
from .rounding_shares import explained_shares
from .statistics import measure
from .tiling import Lengths, Tiling

# A warning of these kinds is about other calls. It is known to have had no part in this one's failure.
_IDLE_AS_WARNINGS = (TASK_QUEUE, BINDING_ARGUMENTS)
_MARKS_OF_ERRORS = {WRONG_START: Mark.WRONG_TERMS, HANDOVER_RACE: Mark.HANDOVER_RACE}


def analyze(
    backend: Backend,
    sources: Sources,
    case: Case,
    element: int | None = None,
    lengths: Lengths | None = None,
    with_contrasts: bool = True,
) -> Evidence:
    """Returns the first evidence about a case. `element` is followed back to its inputs, whether or not it is wrong."""
    (baseline,) = backend.replay(sources, case, [Trial(detail=True, follow=True, element=element)])
    found = backend.explain(sources, baseline.launches)
    findings = [finding for finding in found if finding.severity == "error" or finding.kind not in _IDLE_AS_WARNINGS]
    if baseline.tensors_at and not baseline.passed:
        findings += mistyped_tensors(Program(backend.operator, sources), baseline)
    is_explained = any(finding.severity == "error" and finding.kind in RACES for finding in findings)
    if backend.is_emulated and baseline.launches and not baseline.passed and not is_explained:
        findings = [*lossy_conversions(backend, Program(backend.operator, sources), case), *findings]
    evidence = Evidence(case, baseline, findings=findings)
    if any(hazard.is_race and hazard.is_error for hazard in baseline.hazards):
        (ordered,) = backend.replay(sources, case, [Trial(Conditions(Schedule()), detail=True, follow=True)])
        if ordered.mismatches:
            evidence.in_program_order = ordered
            # What is wrong beside a race can be followed only in this run.
            findings += [finding for finding in backend.explain(sources, ordered.launches) if finding.kind.is_symptom]
    if (pair := baseline.compared(case.tolerance)) is not None:
        tiling = _find_tiling(backend, sources, evidence, pair, lengths)
        evidence.statistics = measure(pair, tiling, baseline.inputs)
        if tiling and tiling.writes and any(launch.cubes for launch in baseline.launches):
            evidence.statistics.blocks = spread_by_block(pair, tiling.writes)
        evidence.signature = set(evidence.statistics.signature)
        outcome = _with_later_comparisons(backend, sources, evidence)
        evidence.other_outputs = [measure(other, inputs=outcome.inputs) for other in outcome.others]
        evidence.uncompared = outcome.uncompared
    if any(hazard.kind is SHORT_COPY for hazard in baseline.hazards):
        evidence.signature.add(Mark.COPY_ROUNDS_DOWN)
    errors = {hazard.kind for hazard in baseline.hazards if hazard.is_error}
    evidence.signature |= {mark for kind, mark in _MARKS_OF_ERRORS.items() if kind in errors}
    if not all(tensor.contiguous for tensor in case.inputs):
        evidence.signature.add(Mark.STRIDED_INPUT)
    if evidence.stopped:
        evidence.signature.clear()  # what a kernel left behind when it stopped is no pattern
    elif not baseline.passed:
        evidence.shares = explained_shares(evidence)
        if with_contrasts:
            run_contrasts(backend, sources, evidence)
    return evidence


def _find_tiling(
    backend: Backend, sources: Sources, evidence: Evidence, pair: Compared, lengths: Lengths | None
) -> Tiling | None:
    """Returns the stores of the output: from the trace, or else from the user's lengths, or else from a dry run."""
    baseline = evidence.baseline
    if writes := baseline.writes():
        return Tiling.of(writes)
    if lengths and (tiling := lengths.tiling(pair)):
        return tiling
    if not backend.is_emulated or baseline.position is None:
        return None
    program = Program(backend.operator, sources, with_shared_headers=True)
    if prediction := Prediction.of(program, backend.cores, evidence.case.arguments, backend.chip):
        baseline.predicted = prediction.writes(baseline.position, pair.actual.size)
    return Tiling.of(baseline.predicted) if baseline.predicted else None


def _with_later_comparisons(backend: Backend, sources: Sources, evidence: Evidence) -> Outcome:
    """Returns an outcome with every output that the test compares.

    A test stops at its first failed comparison, so the later ones are seen only if it is let go on.
    """
    baseline = evidence.baseline
    if not baseline.uncompared or evidence.stopped:
        return baseline
    (results,) = backend.test(sources, [TestRun((evidence.case.test,), keep_case=True, lenient=True)])
    for result in results:
        if result.case and result.case.inputs == evidence.case.inputs:
            (again,) = backend.replay(sources, result.case, [Trial(detail=True)])
            return again if again.name == baseline.name else baseline
    return baseline
