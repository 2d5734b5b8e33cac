"""Experiment D: the same values in smaller shapes, from 32 elements up to the original."""

import math

from ...core.case import InputChange
from ...core.evidence import Evidence, Experiment
from ...core.shrinking import ladder
from ...core.trial import Bench, Trial
from ...core.wording import counted
from ...instrument.program import Program


def other_shapes(bench: Bench, program: Program, evidence: Evidence) -> Experiment:
    case = evidence.case
    if case.no_reference:
        return Experiment(
            "shape",
            "not-applicable",
            f"Other shapes need a reference, and {case.no_reference}. Give one with --reference.",
        )
    writes = evidence.baseline.writes()
    shapes = ladder(case.main_shape, writes.tile_elements if writes else 0)
    outcomes = bench.replay(program.sources, case, [Trial(inputs=InputChange(shape=shape)) for shape in shapes])
    valid = [(shape, outcome) for shape, outcome in zip(shapes, outcomes, strict=True) if outcome.status != "invalid"]
    if not valid:
        reason = outcomes[0].reason if outcomes else "the case is already as small as 32 elements"
        return Experiment("shape", "not-applicable", f"No smaller shape could be tried: {reason}.")

    passing = [shape for shape, outcome in valid if outcome.passed]
    if not passing:
        return Experiment(
            "shape", "still-fails", f"Every shape fails, down to {list(valid[0][0])}: the size does not matter."
        )
    failing = [(shape, outcome) for shape, outcome in valid if not outcome.passed]
    if not failing:
        return Experiment(
            "shape",
            "passes",
            f"All {len(passing)} smaller, rounder shapes pass, up to {list(passing[-1])}; "
            f"only {list(case.main_shape)} fails.",
        )
    smallest, outcome = failing[0]
    nearest = min(passing, key=lambda shape: abs(math.prod(shape) - math.prod(smallest)))
    return Experiment(
        "shape",
        "passes",
        f"{list(nearest)} passes. The smallest to fail is {list(smallest)}, on {counted(outcome.blocks, 'core')}.",
    )
