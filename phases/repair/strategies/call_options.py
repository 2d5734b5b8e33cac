"""A high-level call that is blamed gets the template argument that makes it precise, or that spares its source."""

from collections.abc import Iterator

from ....instrument.ascendc import api
from ....instrument.cpp.program import Program
from ....instrument.cpp.syntax import Call
from ....instrument.rewrite.edits import replace
from ..candidate import Candidate, Situation

_GELUS = ("Gelu", "FasterGelu", "FasterGeluV2")
# Where isReuseSource stands among the template arguments of the calls that act on it.
_REUSE_POSITION = {
    **dict.fromkeys(("ReduceSum", "ReduceMean", "ReduceMax", "ReduceMin", "ReduceProd", "Exp"), 2),
    **dict.fromkeys(("Sin", "Cos", "LayerNorm", "SoftMax"), 1),
}


def propose(situation: Situation) -> Iterator[Candidate]:
    program = situation.program
    for place in dict.fromkeys(finding.location for finding in situation.evidence.findings):
        if call := program.call_at(place, *_GELUS):
            yield from _precise(program, call)
        if call := program.call_at(place, *_REUSE_POSITION):
            yield from _sparing(call)


def _precise(program: Program, call: Call) -> Iterator[Candidate]:
    given = [argument.text for argument in call.template_arguments]
    element = given[0] if given else api.element_type(program, call.arguments[0])
    if element is None:
        return
    place, name = call.node.location, f"{call.qualifier}{call.name}"
    if element != "float" and given[1:2] != ["true"]:
        yield Candidate(
            "no-upcast",
            place,
            f"Without highPrecision, {call.name} rounds each of its steps to half.",
            "Set highPrecision.",
            (replace(call.function, f"{name}<{', '.join([element, 'true', *given[2:]])}>"),),
        )
    if given[2:] == ["true"]:
        yield Candidate(
            "approximation",
            place,
            f"With highPerformance, {call.name} divides by an estimate that is good to about three digits.",
            "Clear highPerformance.",
            (replace(call.template_arguments[2], "false"),),
        )


def _sparing(call: Call) -> Iterator[Candidate]:
    position, given = _REUSE_POSITION[call.name], call.template_arguments
    if position < len(given) and given[position].text == "true":
        yield Candidate(
            "operand-overlap",
            call.node.location,
            f"With isReuseSource, {call.name} overwrites its source, which is still needed.",
            "Clear isReuseSource.",
            (replace(given[position], "false"),),
        )
