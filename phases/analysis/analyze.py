"""Phase 1 on a failing case: replay it with a trace, measure it, and run the contrasts."""

from ...core.case import Case, InputChange
from ...core.evidence import Evidence
from ...core.operator import Sources
from ...core.trial import Bench, Conditions, Schedule, Trial
from .rounding import blame_rounding, half_steps
from .rounding_shares import blame_shares, explained_shares
from .signature import read_pattern
from .statistics import measure

_SEEDS = (1, 2, 3)


def analyze(bench: Bench, sources: Sources, case: Case, element: int | None = None) -> Evidence:
    (baseline,) = bench.replay(sources, case, [Trial(detail=True, follow=True, element=element)])
    evidence = Evidence(case, baseline, findings=bench.explain(sources, baseline.launches))
    if baseline.actual is not None and baseline.expected is not None and case.tolerance:
        writes, actual = baseline.writes(), baseline.actual.ravel()
        evidence.statistics = measure(baseline.actual, baseline.expected, baseline.dtype, case.tolerance, writes)
        wrong = case.tolerance.mismatches(actual, baseline.expected.ravel())
        evidence.signature = read_pattern(actual, wrong, evidence.statistics, writes)
    if any(hazard.kind == "short-copy" for hazard in baseline.hazards):
        evidence.signature.add("copy-rounds-down")
    if not all(tensor.contiguous for tensor in case.inputs):
        evidence.signature.add("strided-input")
    if evidence.stopped:
        evidence.signature.clear()  # what a kernel left behind when it stopped is no pattern
    elif not baseline.passed:
        evidence.shares = explained_shares(evidence)
        _contrast(bench, sources, evidence)
    return evidence


def _contrast(bench: Bench, sources: Sources, evidence: Evidence) -> None:
    trials = {f"seed {seed}": Trial(Conditions(Schedule("random", seed))) for seed in _SEEDS}
    trials["in order"] = Trial(Conditions(Schedule()))
    if evidence.case.no_reference is None:
        trials["constant"] = Trial(inputs=InputChange(fill="constant"))
    if half_steps(evidence):
        trials["widened"] = Trial(Conditions(widen=True))
    outcomes = dict(zip(trials, bench.replay(sources, evidence.case, list(trials.values())), strict=True))

    digests = {outcome.digest for name, outcome in outcomes.items() if trials[name].conditions.schedule}
    if len(digests) > 1 or any(h.kind == "pipe-race" and h.is_error for h in evidence.baseline.hazards):
        evidence.signature.add("runs-differ")
    if "constant" in outcomes and outcomes["constant"].passed:
        evidence.signature.add("constant-passes")
    if "widened" in outcomes and outcomes["widened"].passed:
        evidence.signature.add("half-only")
        evidence.findings.insert(0, blame_rounding(bench, sources, evidence))
    elif finding := blame_shares(evidence.shares):
        evidence.findings.insert(0, finding)
