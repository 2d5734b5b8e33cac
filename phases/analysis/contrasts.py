"""Reruns of the failing case that tell kinds of fault apart. Each adds its marks to the signature."""

from ...core.case import Case, InputChange
from ...core.dtypes import HALF_PRECISION
from ...core.evidence import Evidence, Experiment
from ...core.kinds.ordering import PIPE_RACE
from ...core.messages import say, sentences
from ...core.operator import Sources
from ...core.signature import Mark
from ...core.trial import Backend, Conditions, Outcome, Schedule, Trial
from .rounding import blame_rounding, half_steps
from .rounding_shares import blame_shares

_REPEATS = (
    *(Trial(Conditions(Schedule("random", seed))) for seed in (1, 2, 3)),
    Trial(Conditions(Schedule())),
)


def run_contrasts(backend: Backend, sources: Sources, evidence: Evidence) -> None:
    """Runs the case with other inputs, in float32 and under other schedules, all in one batch."""
    case = evidence.case
    trials = {}
    if case.no_reference is None:
        trials["constant"] = Trial(inputs=InputChange("constant"))
        trials["shuffled"] = Trial(inputs=InputChange("random"))
        if _has_half_inputs(case):
            trials["float32 inputs"] = Trial(inputs=InputChange(in_float32=True))
    if backend.is_emulated and half_steps(evidence):
        trials["float32 kept"] = Trial(Conditions(keep_float32=True))
    outcomes = backend.replay(sources, case, [*_REPEATS, *trials.values()])
    repeats, named = outcomes[: len(_REPEATS)], dict(zip(trials, outcomes[len(_REPEATS) :], strict=True))
    evidence.contrasts = [
        _input_contrast(evidence, named.get("constant"), named.get("shuffled")),
        _dtype_contrast(evidence, named.get("float32 inputs"), named.get("float32 kept")),
        _repeat_contrast(evidence, repeats),
    ]
    if Mark.HALF_ONLY in evidence.signature:
        evidence.findings.insert(0, blame_rounding(backend, sources, evidence))
    elif finding := blame_shares(evidence.shares):
        evidence.findings.insert(0, finding)


def _has_half_inputs(case: Case) -> bool:
    return any(tensor.dtype in HALF_PRECISION for tensor in case.inputs)


def _input_contrast(evidence: Evidence, constant: Outcome | None, shuffled: Outcome | None) -> Experiment:
    if not any("float" in tensor.dtype for tensor in evidence.case.inputs):
        return Experiment("input", "not-applicable", say("All inputs are integers, which may be indices."))
    if constant is None or shuffled is None or constant.status == "invalid":
        reason = constant.reason if constant else evidence.case.no_reference
        return Experiment("input", "not-applicable", say("Other inputs could not be tried: {reason}.", reason=reason))
    if not constant.passed:
        return Experiment("input", "still-fails", say("Fixed input fails too."))
    evidence.signature.add(Mark.CONSTANT_PASSES)
    if shuffled.passed:
        return Experiment("input", "passes", say("Fixed input passes, and so does the same data in random order."))
    return Experiment("input", "passes", say("Fixed input passes, and random input fails."))


def _dtype_contrast(evidence: Evidence, wide_inputs: Outcome | None, kept: Outcome | None) -> Experiment:
    """Concludes from two runs in float32 whether half precision is to blame.

    `wide_inputs` had float32 inputs. `kept` had the case's own, and kept every result in float32.
    """
    wide_inputs_pass = wide_inputs is not None and wide_inputs.passed
    if wide_inputs_pass:
        evidence.signature.add(Mark.FLOAT32_PASSES)
    if kept and kept.passed:
        evidence.signature.add(Mark.HALF_ONLY)
        if wide_inputs_pass:
            conclusion = say("It passes with float32 inputs, and with every half-precision result kept in float32.")
        else:
            conclusion = say("It passes with every half-precision result kept in float32.")
        return Experiment("dtype", "passes", conclusion)
    if wide_inputs_pass:
        conclusion = say("It passes with float32 inputs.")
        if kept:
            advice = say("Keeping half-precision results in float32 does not help, so look at sizes in bytes.")
            conclusion = sentences(conclusion, advice)
        return Experiment("dtype", "passes", conclusion)
    if kept:
        return Experiment("dtype", "still-fails", say("It fails with every half-precision result kept in float32 too."))
    if wide_inputs and wide_inputs.status == "fail":
        return Experiment("dtype", "still-fails", say("The host takes float32 inputs, and they fail too."))
    if not _has_half_inputs(evidence.case):
        return Experiment("dtype", "not-applicable", say("No input is float16 or bfloat16."))
    reason = wide_inputs.reason if wide_inputs else evidence.case.no_reference
    return Experiment("dtype", "not-applicable", say("float32 could not be tried: {reason}.", reason=reason))


def _repeat_contrast(evidence: Evidence, repeats: list[Outcome]) -> Experiment:
    passes = sum(outcome.passed for outcome in repeats)
    are_alike = len({outcome.digest for outcome in repeats}) == 1
    has_race = any(hazard.kind is PIPE_RACE and hazard.is_error for hazard in evidence.baseline.hazards)
    if are_alike and not has_race:
        conclusion = say("{runs} more runs give one result.", runs=len(repeats))
    else:
        evidence.signature.add(Mark.RUNS_DIFFER)
        conclusion = say(
            "The result depends on timing: {passes} of {runs} more runs pass.", passes=passes, runs=len(repeats)
        )
    return Experiment("repeat", "passes" if passes else "still-fails", conclusion)


def bisect_shape(backend: Backend, sources: Sources, evidence: Evidence) -> Experiment:
    """Looks for the smallest shape that fails as the case does, and for a neighbour that passes."""
    if reason := evidence.case.no_reference:
        return Experiment("shape", "not-applicable", say("Other shapes need a reference: {reason}.", reason=reason))
    found, reason = evidence.shrink(backend, sources)
    if reason:
        return Experiment("shape", "not-applicable", say("No other shape could be tried: {reason}.", reason=reason))
    if found.neighbour is None:
        conclusion = say(
            "The smallest shape that fails in this way is {smallest}, and none that was tried passes.",
            smallest=list(found.smallest),
        )
        return Experiment("shape", "still-fails", conclusion)
    conclusion = say(
        "The smallest shape that fails in this way is {smallest}; {neighbour} passes.",
        smallest=list(found.smallest),
        neighbour=list(found.neighbour),
    )
    return Experiment("shape", "passes", conclusion)
