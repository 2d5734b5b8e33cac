"""Experiment C: the same shapes with constant, ascending and shuffled values."""

import math
from dataclasses import replace

from ...core.case import InputChange
from ...core.evidence import Evidence, Experiment
from ...core.messages import NOTHING, Message, listed, say, sentences
from ...core.signature import Mark
from ...core.trial import Backend, Outcome, Trial
from ...instrument.cpp.program import Program
from .decoding import misread_element

NAME = "input"
_CHANGE = say("constant, ascending and shuffled values, in the range of the test's own")


def other_inputs(backend: Backend, program: Program, evidence: Evidence) -> Experiment:
    """Runs the case on other values, to tell a fault of addressing from one that needs particular values."""
    case = evidence.case
    if case.no_reference:
        why = say("Other inputs need a reference, and {reason}. Give one with --reference.", reason=case.no_reference)
        return Experiment(NAME, "not-applicable", why)
    if not any("float" in tensor.dtype for tensor in case.inputs):
        why = say("All inputs are integers, which may be indices and are left alone.")
        return Experiment(NAME, "not-applicable", why)

    trials = [
        Trial(inputs=InputChange("constant"), detail=True),
        Trial(inputs=InputChange("arange")),
        Trial(inputs=InputChange("arange", period=max(math.prod(case.main_shape), 1))),
        Trial(inputs=InputChange("random")),
    ]
    outcomes = backend.replay(program.sources, case, trials)
    constant, ascending, one_ramp, shuffled = outcomes
    for outcome in outcomes:
        if outcome.status == "invalid":
            why = say("Other inputs could not be tried: {reason}.", reason=outcome.reason)
            return Experiment(NAME, "not-applicable", why)
    ramps_pass = ascending.passed and one_ramp.passed
    result = _conclude(backend, program, evidence, constant.passed, ramps_pass, shuffled.passed)
    return replace(result, change=sentences(_CHANGE, _describe_constants(constant)))


def _describe_constants(run: Outcome) -> Message:
    real = {name: values for name, values in run.inputs.items() if values.dtype.kind == "f" and len(values)}
    constants = [f"{name} = {values[0]:g}" for name, values in real.items() if (values == values[0]).all()]
    return say("(the constant: {values})", values=listed(constants)) if constants else NOTHING


def _conclude(
    backend: Backend, program: Program, evidence: Evidence, constant: bool, ascending: bool, shuffled: bool
) -> Experiment:
    """Takes, for each kind of values, whether the case passes on them."""
    if not constant:
        conclusion = say("Even constant input fails, so the cause is in the logic or the tiling.")
        return Experiment(NAME, "still-fails", conclusion, _CHANGE, ruled_out=say("a range of values"))

    if Mark.HALF_ONLY in evidence.signature:
        conclusion = say("A constant passes, as do all values in float32: some values round badly.")
        return _passes(conclusion, ruled_out=say("addressing"))
    if ascending:
        conclusion = say("Constant and ascending values pass: the failure needs particular values.")
        return _passes(conclusion, ruled_out=say("addressing"))
    if misread := misread_element(backend, program.sources, evidence.case):
        conclusion = say(
            "A constant passes. With ascending values, output element {output} is made from element {read} "
            "of `{name}`.",
            output=misread.output_index,
            read=misread.input_index,
            name=misread.input_name,
        )
        return _passes(conclusion, ruled_out=say("the formula"))
    if shuffled:
        return _passes(
            say("A constant passes, and ascending values fail: elements get mixed up, or some values go wrong.")
        )
    return _passes(
        say(
            "A constant passes, and ascending and shuffled values fail: elements get mixed up, or some values go wrong."
        )
    )


def _passes(conclusion: Message, ruled_out: Message = NOTHING) -> Experiment:
    return Experiment(NAME, "passes", conclusion, _CHANGE, ruled_out=ruled_out)
