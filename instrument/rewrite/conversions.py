"""Finds the conversions that can change a number, in kernel and host, and puts a check around each one's value.

The check is the template of emulator/kernel/ascend_emu/conversions.h. Every line keeps its place.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from ...core.operator import Sources
from ..cpp.program import Program
from ..cpp.sides import head_of
from ..cpp.symbols import Variable
from ..cpp.syntax import Call, Node
from .edits import Edit, apply

# No case that the emulator can run is large enough to overflow the wider types.
_NARROW = frozenset({"int8_t", "uint8_t", "int16_t", "uint16_t", "short", "unsigned short", "unsigned char"})
_BITWISE = ("&", "|", "^", "~", "<<", ">>")
_POINTS_TO_A_REAL = re.compile(r"\b(?:float|double|GetFloat)\b")


@dataclass(frozen=True)
class Conversion:
    """A value that goes into an integer type which may not hold it."""

    value: Node
    type: str  # as C++ spells it at the value's place
    variable: Variable | None = None  # what takes the value
    field: Node | None = None  # or else the field of a vendor's structure that does; with neither, it is a cast


def conversions_in(program: Program) -> list[Conversion]:
    """Returns the conversions to 8 or 16 bits, and those that hand a real number over as an integer."""
    found = [*_into_variables(program)]
    for function in program.functions.values():
        found += _casts(function.node)
        found += _into_vendors_fields(program, function.nodes["assignment_expression"])
    return [conversion for conversion in found if _can_be_lossy(program, conversion.value)]


def with_checks(sources: Sources, conversions: list[Conversion]) -> Sources:
    """Returns sources whose runs report each of these conversions that changes a value, by its place in the list."""
    edits = []
    for number, conversion in enumerate(conversions):
        value = conversion.value
        opening = f" ascend_emu::bound_for<{conversion.type}>({number}, "
        edits.append(Edit(value.file.path, value.start, value.start, opening))
        edits.append(Edit(value.file.path, value.end, value.end, ")"))
    return apply(sources, edits)


def _into_variables(program: Program) -> Iterator[Conversion]:
    takers: dict[Node, list[Variable]] = defaultdict(list)
    for variable in program.variables:
        for value in variable.values:
            takers[value].append(variable)
    for value, (variable, *others) in takers.items():
        type_name = program.type_of(variable).text
        # Functions are told apart only by their names, so an argument may seem to go to several parameters.
        if any(program.type_of(other).text != type_name for other in others) or not _holds_an_integer(
            program, variable
        ):
            continue
        # A local that takes a real's whole part is meant to. A parameter or a field is more often declared wrongly.
        is_handed_over = variable.is_parameter or bool(variable.owner)
        if type_name in _NARROW or (is_handed_over and _is_a_plain_real(program, value)):
            yield Conversion(value, type_name, variable)


def _holds_an_integer(program: Program, variable: Variable) -> bool:
    return program.category(variable) == "integer" and not variable.declarator.find("reference_declarator")


def _is_a_plain_real(program: Program, value: Node) -> bool:
    if value.kind != "pointer_expression":
        return program.category(program.resolve(value)) == "real"
    pointer = program.resolve(value["argument"].stripped())
    return bool(_POINTS_TO_A_REAL.search(pointer.declaration.text if pointer else value.text))


def _casts(function: Node) -> Iterator[Conversion]:
    for node in function.find("cast_expression", "call_expression"):
        if cast := _narrow_cast(node):
            yield cast


def _narrow_cast(node: Node) -> Conversion | None:
    if node.kind == "cast_expression" and node["type"].text in _NARROW:
        return Conversion(node["value"], node["type"].text)
    if node.kind != "call_expression" or len((call := Call(node)).arguments) != 1:
        return None
    types = call.template_arguments if call.name == "static_cast" else [call.function]
    return Conversion(call.arguments[0], types[0].text) if types and types[0].text in _NARROW else None


def _into_vendors_fields(program: Program, assignments: list[Node]) -> Iterator[Conversion]:
    for assignment in assignments:
        field = assignment["left"]
        if field.kind != "field_expression" or program.resolve(field):
            continue
        holder = program.resolve(field["argument"])
        if holder and holder.type.name.endswith("Params"):
            yield Conversion(assignment["right"], f"decltype({field.compact})", field=field)


def _can_be_lossy(program: Program, value: Node) -> bool:
    """Leaves out constants, bits that are picked on purpose, and what a cast has already narrowed."""
    function = program.function_of(value)
    if function is None or function.nodes["ERROR"] or "constexpr" in head_of(function.node):
        return False
    if value.kind in ("initializer_list", "argument_list") or _narrow_cast(value):
        return False
    inner = value.stripped()
    if inner.operator in _BITWISE:
        return False
    if variable := program.resolve(inner):
        return not variable.is_constant and program.type_of(variable).text not in _NARROW
    if inner.kind == "call_expression" and Call(inner).name == "GetValue":  # data, and no length or offset
        return False
    return bool(inner.calls()) or any(not variable.is_constant for _, variable in program.uses(inner))
