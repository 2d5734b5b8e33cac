"""A size that the Cube takes in whole fractals is rounded up, and a single row is multiplied as a whole fractal."""

from collections.abc import Iterator

from ....core.kinds.cube import FRACTAL_LAYOUT, MISREAD_MATRIX
from ....core.messages import say
from ....core.trace import Hazard
from ....instrument.ascendc import cube
from ....instrument.cpp.program import Program
from ....instrument.cpp.syntax import Node
from ....instrument.rewrite.edits import replace
from ..candidate import Candidate, Situation
from ..writing import as_factor, integer_value


def propose(situation: Situation) -> Iterator[Candidate]:
    """Yields a new value for the field that a misread matrix was put down to. It keeps the finding's words."""
    findings = {one.location: one for one in reversed(situation.evidence.findings) if one.kind is FRACTAL_LAYOUT}
    for hazard in situation.hazards(MISREAD_MATRIX):
        call = situation.call(hazard.site)
        parameters = cube.parameters_of(situation.program, call) if call else None
        for value, text in _new_values(parameters, hazard) if parameters else ():
            if (finding := findings.get(value.location)) is None:
                continue
            change = say("Write `{new}` for `{old}`.", new=text, old=value.code)
            edits = (replace(value, text),)
            yield Candidate(FRACTAL_LAYOUT, value.location, finding.message, change, edits, related=finding.related)


def _new_values(parameters: cube.Parameters, hazard: Hazard) -> Iterator[tuple[Node, str]]:
    side = _name_of_side(parameters.program, parameters.call.node)
    if hazard.facts["space"] == "L0C":
        stride, rows = parameters.value_of("srcStride"), parameters.value_of("mSize")
        if stride and rows:
            yield stride, f"({as_factor(rows.text)} + {side} - 1) / {side} * {side}"
    elif hazard.facts["m"] == 1 and (rows := parameters.value_of("m")):
        yield rows, f"{as_factor(rows.text)} == 1 ? {side} : {rows.text}"


def _name_of_side(program: Program, at: Node) -> str:
    """Returns the kernel's only constant of 16, or else the number."""
    constants = (variable for variable in program.in_scope(at) if variable.is_constant and variable.initialiser)
    names = [one.name for one in constants if one.initialiser and integer_value(one.initialiser) == cube.FRACTAL_LINES]
    return names[0] if len(names) == 1 else str(cube.FRACTAL_LINES)
