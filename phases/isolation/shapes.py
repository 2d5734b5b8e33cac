"""Experiment D: the same values in other shapes, from 32 elements up to the original, and then the smallest."""

from collections.abc import Collection

from ...core.case import InputChange, Shape
from ...core.evidence import Evidence, Experiment
from ...core.messages import NOTHING, Message, say, say_count, sentences, verbatim
from ...core.shrinking import ladder
from ...core.trial import Backend, Outcome, Trial
from ...instrument.cpp.program import Program

NAME = "shape"
_CHANGE = say("32 elements, one tile, two tiles and so on, then ever smaller shapes")


def other_shapes(backend: Backend, program: Program, evidence: Evidence) -> Experiment:
    """Finds the smallest shape that fails as the case does, and the nearest to it that passes."""
    case = evidence.case
    if case.no_reference:
        why = say("Other shapes need a reference, and {reason}. Give one with --reference.", reason=case.no_reference)
        return Experiment(NAME, "not-applicable", why)
    if evidence.baseline.passed:
        return _look_for_failure(backend, program, evidence)
    shrunk, refusal = evidence.shrink(backend, program.sources)
    if refusal:
        return Experiment(NAME, "not-applicable", say("No other shape could be tried: {reason}.", reason=refusal))

    run = evidence.by_shape.get(shrunk.smallest, evidence.baseline)
    smallest = _describe_shape(shrunk.smallest, run)
    invalid = _describe_invalid(evidence.by_shape.values())
    if shrunk.neighbour is None:
        result = say("The smallest shape that fails in this way is {smallest}, and none passes.", smallest=smallest)
        # Only a failure within one tile of one core says anything of their boundaries.
        is_one_tile = run.blocks <= 1 and not any(launch.loops for launch in run.launches)
        ruled_out = say("the boundaries of tiles and cores") if is_one_tile else NOTHING
        return Experiment(NAME, "still-fails", sentences(result, invalid), _CHANGE, ruled_out=ruled_out)
    result = say(
        "The smallest shape that fails in this way is {smallest}; {neighbour} passes.",
        smallest=smallest,
        neighbour=list(shrunk.neighbour),
    )
    return Experiment(NAME, "passes", sentences(result, _whole_tiles(evidence, shrunk.neighbour), invalid), _CHANGE)


def _whole_tiles(evidence: Evidence, neighbour: Shape) -> Message:
    """Names the end of a tile just below the neighbour. The first elements past it often pass by the tolerance."""
    writes = evidence.baseline.writes()
    tile = writes.tile_elements if writes else 0
    shape = (*neighbour[:-1], neighbour[-1] // tile * tile) if tile else neighbour
    if shape == neighbour or shape not in evidence.by_shape or not evidence.by_shape[shape].passed:
        return NOTHING
    return say("{shape} passes too, and is whole tiles.", shape=list(shape))


def _describe_shape(shape: Shape, run: Outcome) -> Message:
    if not run.blocks:
        return verbatim(list(shape))
    return say_count("{shape}, on {count} core", "{shape}, on {count} cores", run.blocks, shape=list(shape))


def _describe_invalid(outcomes: Collection[Outcome]) -> Message:
    invalid = sum(outcome.status == "invalid" for outcome in outcomes)
    if not invalid:
        return NOTHING
    return say_count(
        "Of {count} shape tried, {invalid} were not valid.",
        "Of {count} shapes tried, {invalid} were not valid.",
        len(outcomes),
        invalid=invalid,
    )


def _look_for_failure(backend: Backend, program: Program, evidence: Evidence) -> Experiment:
    """Runs smaller shapes of a case that passes."""
    writes = evidence.baseline.writes()
    shapes = ladder(evidence.case.main_shape, writes.tile_elements if writes else 0)
    trials = [Trial(inputs=InputChange(shape=shape)) for shape in shapes]
    outcomes = backend.replay(program.sources, evidence.case, trials)
    valid = {shape: outcome for shape, outcome in zip(shapes, outcomes, strict=True) if outcome.status != "invalid"}
    if not valid:
        reason = outcomes[0].reason if outcomes else say("the case is already as small as 32 elements")
        return Experiment(NAME, "not-applicable", say("No smaller shape could be tried: {reason}.", reason=reason))
    for shape, outcome in valid.items():
        if not outcome.passed:
            conclusion = say("{shape} fails, which no test tries.", shape=list(shape))
            return Experiment(NAME, "still-fails", conclusion, _CHANGE)
    return Experiment(NAME, "passes", say("All {count} smaller shapes pass.", count=len(valid)), _CHANGE)
