"""A kernel sees only an address, so a strided input is made contiguous on the host."""

from collections.abc import Iterator

from ....instrument.ascendc import api
from ....instrument.cpp.program import Variable
from ....instrument.rewrite.edits import Edit, insert_before, replace
from ..candidate import Candidate, Situation


def _is_input(variable: Variable | None) -> bool:
    return (
        variable is not None
        and variable.is_parameter
        and variable.type.name == "Tensor"
        and "const" in variable.qualifiers
    )


def propose(situation: Situation) -> Iterator[Candidate]:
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
            if variable.initialiser and _is_input(program.resolve(variable.initialiser)):
                edits[variable] = [replace(variable.initialiser, f"{variable.initialiser.text}.contiguous()")]
                places.append(variable.initialiser)
            elif _is_input(variable) and variable.scope and (body := variable.scope["body"]).children:
                # Every later use changes too: under newer torch_npu, empty_like would inherit the strides.
                name = program.fresh_name(f"{variable.name}Dense", argument)
                rest = [s for s in body.children if not api.called_by(s).startswith("TORCH_")]
                edits[variable] = insert_before(rest[0], [f"at::Tensor {name} = {variable.name}.contiguous();"])
                edits[variable] += [
                    replace(use, name) for s in rest for use, used in program.uses(s) if used is variable
                ]
                places.append(launch.call.node)
    if places:
        message = "An input reaches the kernel with its strides, and the kernel reads it as if it were contiguous."
        every = tuple(edit for group in edits.values() for edit in group)
        yield Candidate("non-contiguous", places[0].location, message, "Call .contiguous() before the launch.", every)
