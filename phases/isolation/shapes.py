"""Experiment D: the same values in other shapes, from 32 elements up to the original, and then the smallest."""

from ...core.case import InputChange
from ...core.evidence import Evidence, Experiment
from ...core.shrinking import ladder
from ...core.trial import Backend, Trial
from ...core.wording import counted
from ...instrument.cpp.program import Program

_CHANGE = "32 elements, one tile, two tiles and so on, then ever smaller shapes"


def other_shapes(backend: Backend, program: Program, evidence: Evidence) -> Experiment:
    case = evidence.case
    if case.no_reference:
        why = f"Other shapes need a reference, and {case.no_reference}. Give one with --reference."
        return Experiment("shape", "not-applicable", why)
    if evidence.baseline.passed:
        return _without_a_failure(backend, program, evidence)
    found, refusal = evidence.shrink(backend, program.sources)
    if refusal:
        return Experiment("shape", "not-applicable", f"No other shape could be tried: {refusal}.")
    smallest = evidence.by_shape.get(found.smallest, evidence.baseline)
    cores = f", on {counted(smallest.blocks, 'core')}" * bool(smallest.blocks)
    text = f"The smallest shape that fails in this way is {list(found.smallest)}{cores}"
    refused = sum(outcome.status == "invalid" for outcome in evidence.by_shape.values())
    tried = f"Of {counted(len(evidence.by_shape), 'shape')} tried, {refused} were not valid." * bool(refused)
    if found.neighbour is None:
        conclusion = f"{text}, and none passes. {tried}".strip()
        return Experiment("shape", "still-fails", conclusion, _CHANGE, ruled_out="the boundaries of tiles and cores")
    return Experiment("shape", "passes", f"{text}; {list(found.neighbour)} passes. {tried}".strip(), _CHANGE)


def _without_a_failure(backend: Backend, program: Program, evidence: Evidence) -> Experiment:
    writes = evidence.baseline.writes()
    shapes = ladder(evidence.case.main_shape, writes.tile_elements if writes else 0)
    outcomes = backend.replay(
        program.sources, evidence.case, [Trial(inputs=InputChange(shape=shape)) for shape in shapes]
    )
    valid = {shape: outcome for shape, outcome in zip(shapes, outcomes, strict=True) if outcome.status != "invalid"}
    if not valid:
        reason = outcomes[0].reason if outcomes else "the case is already as small as 32 elements"
        return Experiment("shape", "not-applicable", f"No smaller shape could be tried: {reason}.")
    if failing := [shape for shape, outcome in valid.items() if not outcome.passed]:
        return Experiment("shape", "still-fails", f"{list(failing[0])} fails, which no test tries.", _CHANGE)
    return Experiment("shape", "passes", f"All {len(valid)} smaller shapes pass.", _CHANGE)
