"""Rewrites in place what becomes float: scratch tensors with their buffers, and the calls with their scalars."""

from .....instrument.ascendc import api
from .....instrument.cpp.program import Program
from .....instrument.cpp.symbols import Variable
from .....instrument.cpp.syntax import Call, Node
from .....instrument.rewrite.edits import Edit, replace, rewritten
from ...writing import as_factor, integer_value
from .selection import TooIntricate, UpcastSelection, buffer_behind


def retype_scratch(selection: UpcastSelection) -> list[Edit]:
    """Declares the scratch tensors as float, and doubles their buffers."""
    program = selection.program
    scratch = {variable: element for variable, element in selection.narrow.items() if variable in selection.scratch}
    buffers = [buffer_behind(program, variable) for variable in scratch]
    buffers += [program.base_of(view) for view in selection.inline_views]
    edits = []
    for buffer in dict.fromkeys(buffers):
        size = _size_of(program, buffer)
        if "sizeof(float)" not in size.compact:
            edits.append(replace(size, size_in_float(size)))
    edits += [replace(Call(view).template_arguments[-1], "float") for view in selection.inline_views]
    for variable, element in scratch.items():
        for arguments in variable.declaration.find("template_argument_list"):
            edits += [replace(node, "float") for node in arguments.children if node.text == element]
    return edits


def retype_calls(selection: UpcastSelection) -> list[Edit]:
    """Gives the selected calls float template arguments and scalars. A cast among them becomes a copy."""
    elements = set(selection.narrow.values())
    edits = []
    for vector in selection.calls:
        call = vector.call
        if call.name == "Cast":
            edits += [replace(call.function, f"{call.qualifier}Adds"), replace(call.arguments[2], "0.0f")]
            continue
        edits += [replace(node, "float") for node in call.template_arguments if node.text in elements]
        scalars = [argument for argument in call.arguments if argument not in vector.tensors]
        if call.name in api.TAKES_SCALAR and scalars:
            edits += _retype_scalar(selection.program, scalars[0], elements)
    return edits


def size_in_float(size: Node) -> str:
    """Returns the code for a buffer of as many floats as this size in bytes holds halves."""
    if value := integer_value(size):
        return str(2 * value)
    sizeofs = size.find("sizeof_expression")
    if len(sizeofs) == 1:
        return rewritten(size, [replace(sizeofs[0], "sizeof(float)")])
    return f"2 * {as_factor(size.text)}"


def _size_of(program: Program, buffer: Variable | None) -> Node:
    """Returns the size that a buffer's one InitBuffer gives it."""
    calls = [call for call in program.kernel_calls if call.name == "InitBuffer"]
    own = [call for call in calls if program.base_of(call.arguments[0]) is buffer]
    if len(own) != 1:
        raise TooIntricate
    return own[0].arguments[-1]


def _retype_scalar(program: Program, scalar: Node, elements: set[str]) -> list[Edit]:
    """Passes a scalar as float, without the cast that narrowed it. A local variable behind it becomes float too."""
    value = scalar.stripped()
    if value.kind == "call_expression" and Call(value).name in elements and Call(value).arguments:
        value = Call(value).arguments[0]  # as in `half(0.5f)`
    variable = program.resolve(value)
    if value.kind in ("number_literal", "unary_expression"):
        is_float = value.compact.endswith("f")
    else:
        is_float = variable is not None and variable.type.text == "float"

    edits = []
    # One that is read from a tensor changes with that tensor.
    if not any(call.name in api.SCALAR for call in value.calls()):
        edits.append(replace(scalar, value.text if is_float else f"static_cast<float>({value.text})"))
    if variable and variable.scope and not variable.is_parameter and variable.type.text in elements:
        names = variable.declaration.find("type_identifier", "identifier")
        edits += [replace(node, "float") for node in names if node.text in elements]
    return edits
