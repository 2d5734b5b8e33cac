"""Reruns of the failing case that tell kinds of fault apart."""

from ...core.case import InputChange
from ...core.evidence import Evidence, Experiment
from ...core.operator import Sources
from ...core.trial import Backend, Conditions, Outcome, Schedule, Trial
from .rounding import blame_rounding, half_steps
from .rounding_shares import blame_shares

_SEEDS = (1, 2, 3)
_HALVES = ("float16", "bfloat16")


def run_contrasts(backend: Backend, sources: Sources, evidence: Evidence) -> None:
    case = evidence.case
    trials = {f"seed {seed}": Trial(Conditions(Schedule("random", seed))) for seed in _SEEDS}
    trials["in order"] = Trial(Conditions(Schedule()))
    if case.no_reference is None:
        trials |= {fill: Trial(inputs=InputChange(fill)) for fill in ("constant", "random")}
        if any(tensor.dtype in _HALVES for tensor in case.inputs):
            trials["float32"] = Trial(inputs=InputChange(in_float32=True))
    if backend.is_emulated and half_steps(evidence):
        trials["widened"] = Trial(Conditions(keep_float32=True))
    outcomes = dict(zip(trials, backend.replay(sources, case, list(trials.values())), strict=True))
    repeats = [outcome for name, outcome in outcomes.items() if trials[name].conditions.schedule]
    evidence.contrasts = [_input(evidence, outcomes), _dtype(evidence, outcomes), _repeats(evidence, repeats)]
    if "half-only" in evidence.signature:
        evidence.findings.insert(0, blame_rounding(backend, sources, evidence))
    elif finding := blame_shares(evidence.shares):
        evidence.findings.insert(0, finding)


def _input(evidence: Evidence, outcomes: dict[str, Outcome]) -> Experiment:
    constant, shuffled = outcomes.get("constant"), outcomes.get("random")
    if not any("float" in tensor.dtype for tensor in evidence.case.inputs):
        return Experiment("input", "not-applicable", "All inputs are integers, which may be indices.")
    if constant is None or shuffled is None or constant.status == "invalid":
        why = constant.reason if constant else evidence.case.no_reference
        return Experiment("input", "not-applicable", f"Other inputs could not be tried: {why}.")
    if not constant.passed:
        return Experiment("input", "still-fails", "Fixed input fails too.")
    evidence.signature.add("constant-passes")
    others = "so does the same data in random order" if shuffled.passed else "random input fails"
    return Experiment("input", "passes", f"Fixed input passes, and {others}.")


def _dtype(evidence: Evidence, outcomes: dict[str, Outcome]) -> Experiment:
    wide, widened = outcomes.get("float32"), outcomes.get("widened")
    if wide and wide.passed:
        evidence.signature.add("float32-passes")
    if widened and widened.passed:
        evidence.signature.add("half-only")
        also = "with float32 inputs, and " * bool(wide and wide.passed)
        return Experiment("dtype", "passes", f"It passes {also}with every half-precision result kept in float32.")
    if wide and wide.passed:
        but = " Keeping half-precision results in float32 does not help, so look at sizes in bytes." * bool(widened)
        return Experiment("dtype", "passes", f"It passes with float32 inputs.{but}")
    if widened:
        return Experiment("dtype", "still-fails", "It fails with every half-precision result kept in float32 too.")
    if wide and wide.status == "fail":
        return Experiment("dtype", "still-fails", "The host takes float32 inputs, and they fail too.")
    if not any(tensor.dtype in _HALVES for tensor in evidence.case.inputs):
        return Experiment("dtype", "not-applicable", "No input is float16 or bfloat16.")
    why = wide.reason if wide else evidence.case.no_reference
    return Experiment("dtype", "not-applicable", f"float32 could not be tried: {why}.")


def _repeats(evidence: Evidence, repeats: list[Outcome]) -> Experiment:
    results, passed = len({outcome.digest for outcome in repeats}), sum(outcome.passed for outcome in repeats)
    if results == 1 and not any(h.kind == "pipe-race" and h.is_error for h in evidence.baseline.hazards):
        return Experiment("repeat", "passes" if passed else "still-fails", f"{len(repeats)} more runs give one result.")
    evidence.signature.add("runs-differ")
    return Experiment(
        "repeat",
        "passes" if passed else "still-fails",
        f"The result depends on timing: {passed} of {len(repeats)} more runs pass.",
    )


def bisect_shape(backend: Backend, sources: Sources, evidence: Evidence) -> Experiment:
    if evidence.case.no_reference:
        return Experiment("shape", "not-applicable", f"Other shapes need a reference: {evidence.case.no_reference}.")
    found, refusal = evidence.shrink(backend, sources)
    if refusal:
        return Experiment("shape", "not-applicable", f"No other shape could be tried: {refusal}.")
    smallest = f"The smallest shape that fails in this way is {list(found.smallest)}"
    if found.neighbour is None:
        return Experiment("shape", "still-fails", f"{smallest}, and none that was tried passes.")
    return Experiment("shape", "passes", f"{smallest}; {list(found.neighbour)} passes.")
