"""What an edit found by trial touches, which decides how a proof goes about breaking it."""

import math
import operator
import re
from collections import Counter
from dataclasses import dataclass
from typing import Literal

from ....instrument.cpp.flow import BLOCK_INDEX, backward_slice
from ....instrument.cpp.program import Program, Variable
from ....instrument.cpp.syntax import Node
from ..candidate import Candidate
from ..roles import Roles

_OF_THE_FORMULA = ("logic", "missing-step", "domain", "uninitialised", "launch-arguments")
_READS_THE_CALL = re.compile(r"sizes?|numel|dim|strides?|item|Get(Dim\w*|ShapeSize|Size|Attr\w*|Int|Value)")
_OPERATIONS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
_DEEPEST_CONSTANT = 8


@dataclass(frozen=True)
class EditScope:
    """The default is that of a repair which has evidence of its own."""

    is_by_trial: bool = False
    changes_formula: bool = False
    numbers: frozenset[float] = frozenset()  # that it writes into the source, as literals or by a constant's name
    # It only changes a tile, a chunk or a number of cores: from or to a fixed one, or within a formula for it.
    count: Literal["fixed", "computed"] | None = None
    only_sets_blocks: bool = False  # the kernel learns of it through the number of blocks, and in no other way
    unbounds_blocks: bool = False  # their number depended on the chip's cores, and now grows with the call alone


def scope_of(candidate: Candidate, program: Program, patched: Program) -> EditScope:
    if not candidate.by_trial:
        return EditScope()
    value = _edited_value(program, candidate)
    is_integer = value is not None and program.category_of(value) == "integer"
    changes_formula = candidate.kind in _OF_THE_FORMULA or (candidate.kind == "tiling" and not is_integer)
    numbers = frozenset(Counter(numbers_in(patched)) - Counter(numbers_in(program)))
    count = _count(value, program, patched) if value and is_integer else None
    only_sets_blocks = value is not None and _only_sets_blocks(program, value)
    unbounds_blocks = _follows_the_chip(program) and _has_unbounded_blocks(patched)
    return EditScope(True, changes_formula, numbers, count, only_sets_blocks, unbounds_blocks)


def numbers_in(program: Program) -> list[float]:
    """Lists the value of each literal, and of each mention of a constant."""
    files = (*program.kernel_files, *program.host_files)
    nodes = (node for file in files for node in file.root.find("number_literal", "identifier"))
    return [abs(value) for node in nodes if (value := _evaluated(program, node)) is not None]


def stands_for(numbers: frozenset[float], value: float) -> bool:
    """Whether one of the numbers is that value, or what a formula commonly makes of it."""
    size = abs(value)
    forms = (size, 1 / size, size**0.5, size**-0.5) if size else ()
    return any(math.isclose(number, form, rel_tol=1e-6) for number in numbers for form in forms)


def _evaluated(program: Program, node: Node, depth: int = 0) -> float | None:
    node = node.stripped()
    if node.kind == "number_literal":
        try:
            return float(node.text.replace("'", "").rstrip("uUlLfF"))
        except ValueError:
            return None
    if node.kind == "binary_expression" and node.operator in _OPERATIONS:
        left, right = (_evaluated(program, node[side], depth) for side in ("left", "right"))
        return _OPERATIONS[node.operator](left, right) if left is not None and right else None
    if node.kind != "identifier" or depth > _DEEPEST_CONSTANT:
        return None
    if node.text in program.integer_macros:
        return float(program.integer_macros[node.text]["value"].text)
    variable = program.resolve(node)
    if variable and variable.initialiser and (variable.is_constant or "const" in variable.qualifiers):
        return _evaluated(program, variable.initialiser, depth + 1)
    return None


def _values(program: Program) -> list[Node]:
    """Lists what is assigned to a variable, a field or a parameter, and each launch's number of blocks."""
    held = [value for variable in program.variables if not _counts_a_loop(variable) for value in variable.values]
    return held + [launch.blocks for launch in program.launches]


def _edited_value(program: Program, candidate: Candidate) -> Node | None:
    holders = [
        value
        for value in _values(program)
        if all(e.path == value.file.path and value.start <= e.start and e.end <= value.end for e in candidate.edits)
    ]
    return min(holders, key=lambda value: value.end - value.start, default=None)


def _count(value: Node, program: Program, patched: Program) -> Literal["fixed", "computed"] | None:
    new = next((n for n in _values(patched) if (n.file.path, n.start) == (value.file.path, value.start)), None)
    if new is None:
        return None
    sizes = [call.arguments[-1] for call in program.kernel_calls if call.name == "InitBuffer" and call.arguments]
    decides_lengths = Roles(program).decides_length(value)
    is_tile = decides_lengths and value in backward_slice(program, sizes)
    is_of_cores = value in backward_slice(program, [launch.blocks for launch in program.launches])
    was_fixed, is_fixed = _is_fixed(program, value), _is_fixed(patched, new)
    is_defined_here = any(variable.values == [value] and not variable.is_parameter for variable in program.variables)
    if (is_tile and (was_fixed or is_fixed)) or (is_fixed and (is_of_cores or (decides_lengths and is_defined_here))):
        return "fixed"
    return "computed" if is_tile and _varying(program, value) == _varying(patched, new) else None


def _only_sets_blocks(program: Program, value: Node) -> bool:
    if not program.is_host(value) or value not in backward_slice(program, [run.blocks for run in program.launches]):
        return False
    arguments = [argument for launch in program.launches for argument in launch.arguments]
    fields = [held for variable in program.variables if variable.owner for held in variable.values]
    return value not in backward_slice(program, [*arguments, *filter(program.is_host, fields)], control=True)


def _follows_the_chip(program: Program) -> bool:
    """Whether the chip's number of cores goes into that of the blocks."""
    origins = backward_slice(program, [launch.blocks for launch in program.launches], control=True)
    return any(call.name.startswith("GetCoreNum") for origin in origins for call in origin.calls())


def _has_unbounded_blocks(program: Program) -> bool:
    return not _follows_the_chip(program) and not all(_is_fixed(program, run.blocks) for run in program.launches)


def _counts_a_loop(variable: Variable) -> bool:
    return variable.scope is not None and variable.scope.kind == "for_statement"


def _is_fixed(program: Program, value: Node) -> bool:
    """Whether it is the same for every call and core. What the chip has counts as fixed."""
    for origin in backward_slice(program, [value]):
        if any(call.name in BLOCK_INDEX or _READS_THE_CALL.fullmatch(call.name) for call in origin.calls()):
            return False
        if any(_counts_a_loop(v) or (v.is_parameter and not v.values) for _, v in program.uses(origin)):
            return False
    return True


def _varying(program: Program, value: Node) -> set[str]:
    return {variable.name for use, variable in program.uses(value) if not _is_fixed(program, use)}
