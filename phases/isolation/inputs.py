"""Experiment C: the same shapes with constant, ascending and shuffled values."""

from ...core.case import InputChange
from ...core.evidence import Evidence, Experiment
from ...core.messages import NOTHING, Message, say
from ...core.signature import Mark
from ...core.trial import Backend, Trial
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

    trials = [Trial(inputs=InputChange(fill)) for fill in ("constant", "arange", "random")]
    constant, ascending, shuffled = backend.replay(program.sources, case, trials)
    for outcome in (constant, ascending, shuffled):
        if outcome.status == "invalid":
            why = say("Other inputs could not be tried: {reason}.", reason=outcome.reason)
            return Experiment(NAME, "not-applicable", why)
    if not constant.passed:
        conclusion = say("Even constant input fails, so the cause is in the logic or the tiling.")
        return Experiment(NAME, "still-fails", conclusion, _CHANGE, ruled_out=say("a range of values"))

    if Mark.HALF_ONLY in evidence.signature:
        conclusion = say("A constant passes, as do all values in float32: some values round badly.")
        return _passes(conclusion, ruled_out=say("addressing"))
    if ascending.passed:
        conclusion = say("Constant and ascending values pass: the failure needs particular values.")
        return _passes(conclusion, ruled_out=say("addressing"))
    if misread := misread_element(backend, program.sources, case):
        conclusion = say(
            "A constant passes. With ascending values, output element {output} is made from element {read} "
            "of `{name}`.",
            output=misread.output_index,
            read=misread.input_index,
            name=misread.input_name,
        )
        return _passes(conclusion, ruled_out=say("the formula"))
    if shuffled.passed:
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
