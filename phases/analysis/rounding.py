"""Asks what would happen if the half-precision steps were computed in float32, and which of them costs most."""

from ...core.evidence import Evidence
from ...core.finding import Finding, Related
from ...core.operator import Sources
from ...core.trace import Instruction
from ...core.trial import Backend, Conditions, Trial
from ...core.wording import counted
from ...instrument.ascendc import api

_MOST_SITES = 24


def half_steps(evidence: Evidence) -> list[Instruction]:
    uses = [use for launch in evidence.baseline.launches for use in launch.instructions]
    return [
        use
        for use in uses
        if use.pipe == "V" and use.dtype == "float16" and use.api in (*api.ROUNDING, "Cast") and use.site.location
    ]


def blame_rounding(backend: Backend, sources: Sources, evidence: Evidence) -> Finding:
    """For a case that passes with every step widened: leaves one step at a time in half."""
    steps = half_steps(evidence)[:_MOST_SITES]
    trials = [Trial(Conditions(keep_float32=True, narrow_site=step.site.key)) for step in steps]
    outcomes = backend.replay(sources, evidence.case, trials)
    ranked = sorted(zip(steps, outcomes, strict=True), key=lambda pair: (-(pair[1].mismatches or 0), -pair[1].error))
    # A high-level call is many steps on one line.
    by_line = {step.site.location: (step, outcome) for step, outcome in reversed(ranked)}
    (worst, alone), *others = (pair for pair in ranked if by_line[pair[0].site.location][0] is pair[0])
    assert worst.site.location is not None
    return Finding(
        "no-upcast",
        "error",
        worst.site.location,
        f"{worst.api} rounds its result to float16, and the formula cannot afford that. Compute it in float32.",
        (
            "With every intermediate result kept in float32, the case passes.",
            f"With this step alone left in float16, {alone.mismatches} elements are wrong, "
            f"the most of {counted(len(steps), 'step')}."
            if alone.mismatches
            else f"No step fails alone; this one adds the most error of {len(steps)}.",
            *(
                "Its result comes back to it as an operand, so the error grows with the length of the sum."
                for share in evidence.shares
                if share.site.key == worst.site.key and share.accumulates
            ),
        ),
        tuple(
            Related(step.site.location, f"{step.api} alone in float16: {outcome.mismatches} wrong")
            for step, outcome in others[:3]
            if outcome.mismatches and step.site.location
        ),
        confirmed=True,
    )
