"""A high-level call that is blamed gets the template argument that makes it precise, or that spares its source."""

from collections.abc import Iterator

from ....core.kinds.arithmetic import APPROXIMATION, NO_UPCAST
from ....core.kinds.memory import OPERAND_OVERLAP
from ....core.messages import say
from ....instrument.ascendc import api
from ....instrument.cpp.program import Program
from ....instrument.cpp.syntax import Call
from ....instrument.rewrite.edits import replace
from ..candidate import Candidate, Situation

# Their template arguments are <T, highPrecision, highPerformance>.
_GELUS = ("Gelu", "FasterGelu", "FasterGeluV2")
# Where isReuseSource stands among the template arguments of the calls that act on it.
_REUSE_POSITION = {
    **dict.fromkeys(("ReduceSum", "ReduceMean", "ReduceMax", "ReduceMin", "ReduceProd", "Exp"), 2),
    **dict.fromkeys(("Sin", "Cos", "LayerNorm", "SoftMax"), 1),
}


def propose(situation: Situation) -> Iterator[Candidate]:
    """Yields other options for the calls on the lines of the run's findings."""
    program = situation.program
    for place in dict.fromkeys(finding.location for finding in situation.evidence.findings):
        if call := program.call_at(place, *_GELUS):
            yield from _make_precise(program, call)
        if call := program.call_at(place, *_REUSE_POSITION):
            yield from _spare_source(call)


def _make_precise(program: Program, call: Call) -> Iterator[Candidate]:
    given = [argument.text for argument in call.template_arguments]
    element = given[0] if given else api.element_type(program, call.arguments[0])
    if element is None:
        return
    has_high_precision, has_high_performance = given[1:2] == ["true"], given[2:] == ["true"]
    if element != "float" and not has_high_precision:
        arguments = ", ".join([element, "true", *given[2:]])
        yield Candidate(
            NO_UPCAST,
            call.node.location,
            say("Without highPrecision, {call} rounds each of its steps to half.", call=call.name),
            say("Set highPrecision."),
            (replace(call.function, f"{call.qualifier}{call.name}<{arguments}>"),),
        )
    if has_high_performance:
        message = say(
            "With highPerformance, {call} divides by an estimate that is good to about three digits.", call=call.name
        )
        edits = (replace(call.template_arguments[2], "false"),)
        yield Candidate(APPROXIMATION, call.node.location, message, say("Clear highPerformance."), edits)


def _spare_source(call: Call) -> Iterator[Candidate]:
    position, given = _REUSE_POSITION[call.name], call.template_arguments
    if position < len(given) and given[position].text == "true":
        yield Candidate(
            OPERAND_OVERLAP,
            call.node.location,
            say("With isReuseSource, {call} overwrites its source, which is still needed.", call=call.name),
            say("Clear isReuseSource."),
            (replace(given[position], "false"),),
        )
