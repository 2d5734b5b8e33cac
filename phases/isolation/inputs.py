"""Experiment C: the same shapes with constant, ascending and shuffled values."""

from ...core.case import InputChange
from ...core.evidence import Evidence, Experiment
from ...core.trial import Backend, Trial
from ...instrument.cpp.program import Program
from .decoding import misread_element

_CHANGE = "constant, ascending and shuffled values, in the range of the test's own"


def other_inputs(backend: Backend, program: Program, evidence: Evidence) -> Experiment:
    case = evidence.case
    if case.no_reference:
        why = f"Other inputs need a reference, and {case.no_reference}. Give one with --reference."
        return Experiment("input", "not-applicable", why)
    if not any("float" in tensor.dtype for tensor in case.inputs):
        why = "All inputs are integers, which may be indices and are left alone."
        return Experiment("input", "not-applicable", why)
    trials = [Trial(inputs=InputChange(fill)) for fill in ("constant", "arange", "random")]
    constant, ramp, shuffled = outcomes = backend.replay(program.sources, case, trials)
    if invalid := [outcome.reason for outcome in outcomes if outcome.status == "invalid"]:
        return Experiment("input", "not-applicable", f"Other inputs could not be tried: {invalid[0]}.")
    if not constant.passed:
        conclusion = "Even constant input fails, so the cause is in the logic or the tiling."
        return Experiment("input", "still-fails", conclusion, _CHANGE, ruled_out="a range of values")
    if "half-only" in evidence.signature:
        conclusion, ruled_out = "A constant passes, as do all values in float32: some values round badly.", "addressing"
    elif ramp.passed:
        conclusion, ruled_out = "Constant and ascending values pass: the failure needs particular values.", "addressing"
    elif misread := misread_element(backend, program.sources, case):
        conclusion, ruled_out = f"A constant passes. With ascending values, {misread}.", "the formula"
    else:
        others = "ascending values fail" if shuffled.passed else "ascending and shuffled values fail"
        conclusion, ruled_out = f"A constant passes, and {others}: elements get mixed up, or some values go wrong.", ""
    return Experiment("input", "passes", conclusion, _CHANGE, ruled_out=ruled_out)
