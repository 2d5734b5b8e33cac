"""Moves a round from the test's heavy case to a small one, and its results back."""

from dataclasses import replace

from ....core.case import Case
from ....core.evidence import Evidence
from ....core.finding import Finding
from ....core.messages import Message, say
from ....core.progress import Progress
from ....core.signature import Mark
from ....core.trial import Backend
from ....instrument.cpp.program import Program
from ....phases.analysis.analyze import analyze
from ....phases.analysis.contrasts import run_contrasts
from ....phases.analysis.rounding import half_steps
from ....phases.isolation.small_case import is_worth_shrinking, small_case

_OF_CONTRASTS = frozenset({Mark.CONSTANT_PASSES, Mark.FLOAT32_PASSES, Mark.RUNS_DIFFER})
_OF_EXPERIMENTS = frozenset({Mark.SMALL_PASSES, Mark.ONE_CORE_PASSES})


def analyze_and_shrink(backend: Backend, program: Program, case: Case, progress: Progress) -> Evidence:
    """Runs phase 1. Returns the evidence of a small stand-in if there is one, and otherwise of the case itself.

    The contrasts are several trials more, so the stand-in makes them too. Rounding grows with size, though: where that
    may be the cause, they are made at full size.
    """
    whole = analyze(backend, program.sources, case, with_contrasts=False)
    lacks_contrasts = not whole.stopped and not whole.baseline.passed
    if lacks_contrasts and (half_steps(whole) or whole.shares):
        run_contrasts(backend, program.sources, whole)
        lacks_contrasts = False
    small = None
    if is_worth_shrinking(backend, whole):
        with progress.activity(say("Looking for a smaller case that fails in the same way")):
            small = _stand_in(backend, program, whole)
    if lacks_contrasts and small:
        whole.contrasts = list(small.contrasts)
        whole.signature |= small.signature & _OF_CONTRASTS
    elif lacks_contrasts:
        run_contrasts(backend, program.sources, whole)
    return small or whole


def _stand_in(backend: Backend, program: Program, whole: Evidence) -> Evidence | None:
    """Returns the evidence of a small case in which phase 1 blames the same lines, if there is such a case."""
    case = small_case(backend, program, whole)
    if case is None:
        return None
    small = analyze(backend, program.sources, case)
    if small.baseline.status != "fail" or _blamed(small.findings) != _blamed(whole.findings):
        return None
    # The findings keep the figures of the test's own case.
    return replace(small, findings=list(whole.findings), full_size=whole)


def as_of_the_test(evidence: Evidence) -> Evidence:
    """Returns what is reported: the case and the figures of phase 1 are the test's own, whichever case came after."""
    whole = evidence.full_size
    if whole is None:
        return evidence
    baseline = whole.baseline
    # Only the run with watches shows an element's way through scalar code.
    known, followed = whole.provenance, evidence.provenance
    if known and followed and not known.complete and known.element == followed.element == 0:
        baseline = replace(baseline, lineage=evidence.baseline.lineage)
    return replace(
        evidence,
        case=whole.case,
        baseline=baseline,
        statistics=whole.statistics,
        other_outputs=whole.other_outputs,
        in_program_order=whole.in_program_order,
        uncompared=whole.uncompared,
        contrasts=whole.contrasts,
        signature=whole.signature | (evidence.signature & _OF_EXPERIMENTS),
        shares=whole.shares,
        full_size=None,
    )


def describe_stand_in(small: Evidence) -> Message:
    """Says on which shape the later phases ran."""
    assert small.full_size is not None
    return say(
        "The test's shape {whole} is slow to run, and {small} fails in the same way. Contrasts that are not about "
        "rounding, and phases 3 to 5, ran on that shape, and name its elements, cores and tiles. A patch is proved on "
        "the tests as they are.",
        small=list(small.case.main_shape),
        whole=list(small.full_size.case.main_shape),
    )


def _blamed(findings: list[Finding]) -> set[tuple[object, ...]]:
    telling = (finding for finding in findings if finding.severity == "error" or finding.kind.can_spoil)
    return {(finding.kind, finding.location, finding.confirmed) for finding in telling if finding.severity != "note"}
