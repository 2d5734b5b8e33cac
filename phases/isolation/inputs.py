"""Experiment C: the same shapes with constant, ascending and shuffled values."""

from ...core.case import InputChange
from ...core.evidence import Evidence, Experiment
from ...core.trial import Bench, Trial
from ...instrument.program import Program


def other_inputs(bench: Bench, program: Program, evidence: Evidence) -> Experiment:
    case = evidence.case
    if case.no_reference:
        return Experiment(
            "input",
            "not-applicable",
            f"Other inputs need a reference, and {case.no_reference}. Give one with --reference.",
        )
    if not any("float" in tensor.dtype for tensor in case.inputs):
        return Experiment(
            "input", "not-applicable", "All inputs are integers, which may be indices and are left alone."
        )
    trials = [Trial(inputs=InputChange(fill)) for fill in ("constant", "arange", "random")]
    constant, ramp, shuffled = outcomes = bench.replay(program.sources, case, trials)
    if invalid := [outcome.reason for outcome in outcomes if outcome.status == "invalid"]:
        return Experiment("input", "not-applicable", f"Other inputs could not be tried: {invalid[0]}.")
    if constant.passed and "half-only" in evidence.signature:
        return Experiment("input", "passes", "A constant passes, as do all values in float32: some values round badly.")
    if constant.passed and ramp.passed:
        return Experiment("input", "passes", "Constant and ascending values pass: the failure needs particular values.")
    if constant.passed:
        verdict = "both fail" if not shuffled.passed else "do not both pass"
        return Experiment(
            "input",
            "passes",
            f"A constant passes, while ascending and shuffled values {verdict}: elements get mixed up.",
        )
    return Experiment(
        "input",
        "still-fails",
        "Even constant input fails, so the cause is in the logic or the tiling and not in the values.",
    )
