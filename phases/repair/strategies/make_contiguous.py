"""A kernel sees only an address, so a strided input is made contiguous on the host."""

from collections.abc import Iterator

from ....core.kinds.host import NON_CONTIGUOUS
from ....core.messages import say
from ....instrument.ascendc import api
from ....instrument.cpp.program import Program
from ....instrument.cpp.symbols import Variable
from ....instrument.cpp.syntax import Node
from ....instrument.rewrite.edits import Edit, insert_before, replace
from ..candidate import Candidate, Situation


def propose(situation: Situation) -> Iterator[Candidate]:
    """Yields one candidate for all the inputs that reach a launch as they came, if the case has a strided one."""
    program = situation.program
    if all(tensor.contiguous for tensor in situation.evidence.case.inputs):
        return
    edits: dict[Variable, list[Edit]] = {}
    places = []
    for launch in program.launches:
        for argument in launch.arguments:
            variable = program.resolve(argument)
            if variable is None or variable in edits:
                continue
            alias_of = variable.initialiser
            if alias_of and _is_input(program.resolve(alias_of)):
                edits[variable] = [replace(alias_of, f"{alias_of.text}.contiguous()")]
                places.append(alias_of.location)
            elif _is_input(variable) and variable.scope and variable.scope["body"].children:
                edits[variable] = _use_dense_copy(program, variable, variable.scope["body"], argument)
                places.append(launch.call.node.location)
    if places:
        yield Candidate(
            NON_CONTIGUOUS,
            places[0],
            say("An input reaches the kernel with its strides, and the kernel reads it as if it were contiguous."),
            say("Call .contiguous() before the launch."),
            tuple(edit for group in edits.values() for edit in group),
        )


def _is_input(variable: Variable | None) -> bool:
    if variable is None or not variable.is_parameter:
        return False
    return variable.type.name == "Tensor" and "const" in variable.qualifiers


def _use_dense_copy(program: Program, parameter: Variable, body: Node, argument: Node) -> list[Edit]:
    """Declares a contiguous copy after the function's opening checks, and uses it in the parameter's place.

    Every later use changes too: under newer torch_npu, empty_like would inherit the strides.
    """
    name = program.fresh_name(f"{parameter.name}Dense", argument)
    statements = [statement for statement in body.children if not api.called_by(statement).startswith("TORCH_")]
    edits = insert_before(statements[0], [f"at::Tensor {name} = {parameter.name}.contiguous();"])
    for statement in statements:
        edits += [replace(use, name) for use, variable in program.uses(statement) if variable is parameter]
    return edits
