"""What an edit found by trial changes, which decides how a proof goes about breaking it."""

import math
import operator
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from ....core.kinds.arithmetic import DOMAIN, LOGIC, MISSING_STEP
from ....core.kinds.host import LAUNCH_ARGUMENTS
from ....core.kinds.memory import UNINITIALISED
from ....core.kinds.tiling import TILING
from ....instrument.cpp.flow import BLOCK_INDEX, backward_slice
from ....instrument.cpp.program import Program
from ....instrument.cpp.symbols import Variable
from ....instrument.cpp.syntax import Node
from ..candidate import Candidate
from ..roles import Roles

_OF_THE_FORMULA = (LOGIC, MISSING_STEP, DOMAIN, UNINITIALISED, LAUNCH_ARGUMENTS)
# Host calls whose result depends on the operator's arguments.
_READS_THE_CALL = re.compile(r"sizes?|numel|dim|strides?|item|Get(Dim\w*|ShapeSize|Size|Attr\w*|Int|Value)")
_OPERATIONS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
_DEEPEST_CONSTANT = 8  # names that are followed to evaluate one; this also ends a circle of them
_FLOAT32_RTOL = 1e-6  # a literal is written with about the digits that float32 has

CountChange = Literal["fixed", "computed"]


@dataclass(frozen=True)
class EditScope:
    """What an edit changes. The default is that of a repair which has evidence of its own."""

    is_by_trial: bool = False
    changes_formula: bool = False
    is_of_host: bool = False  # it leaves the kernel's files alone
    numbers: frozenset[float] = frozenset()  # that it writes into the source, as literals or by a constant's name
    # It only changes a tile, a chunk or a number of cores: from or to a fixed one, or within a formula for it.
    count: CountChange | None = None
    only_sets_blocks: bool = False  # the kernel learns of it through the number of blocks, and in no other way
    unbounds_blocks: bool = False  # their number depended on the chip's cores, and now grows with the call alone


def scope_of(candidate: Candidate, program: Program, patched: Program) -> EditScope:
    """Reads from the source, before and after it, what a candidate changes."""
    if not candidate.by_trial:
        return EditScope()
    value = _edited_value(program, candidate)
    is_integer = value is not None and program.category_of(value) == "integer"
    kernel_paths = {file.path for file in program.kernel_files}
    return EditScope(
        is_by_trial=True,
        is_of_host=all(edit.path not in kernel_paths for edit in candidate.edits),
        # The host also computes factors for the kernel.
        changes_formula=candidate.kind in _OF_THE_FORMULA or (candidate.kind is TILING and not is_integer),
        numbers=frozenset(Counter(numbers_in(patched)) - Counter(numbers_in(program))),
        count=_count_change(value, program, patched) if value and is_integer else None,
        only_sets_blocks=value is not None and _only_sets_blocks(program, value),
        unbounds_blocks=_follows_the_chip(program) and _has_unbounded_blocks(patched),
    )


def joined(scopes: Sequence[EditScope]) -> EditScope:
    """Returns the scope of several edits in one patch. It answers for whatever any of them would."""
    counts: list[CountChange] = [scope.count for scope in scopes if scope.count]
    return EditScope(
        is_by_trial=any(scope.is_by_trial for scope in scopes),
        changes_formula=any(scope.changes_formula for scope in scopes),
        is_of_host=any(scope.is_of_host for scope in scopes),
        numbers=frozenset(number for scope in scopes for number in scope.numbers),
        count=max(counts, key=lambda count: count == "fixed", default=None),
        only_sets_blocks=any(scope.only_sets_blocks for scope in scopes),
        unbounds_blocks=any(scope.unbounds_blocks for scope in scopes),
    )


def numbers_in(program: Program) -> list[float]:
    """Lists the magnitude of each literal, and of each mention of a constant."""
    numbers = []
    for file in (*program.kernel_files, *program.host_files):
        for node in file.root.find("number_literal", "identifier"):
            value = _evaluate(program, node)
            if value is not None:
                numbers.append(abs(value))
    return numbers


def stands_for(numbers: frozenset[float], value: float) -> bool:
    """Tells whether one of the numbers is that value, or its reciprocal, its root or the reciprocal of its root."""
    if value == 0:
        return False
    size = abs(value)
    forms = (size, 1 / size, size**0.5, size**-0.5)
    return any(math.isclose(number, form, rel_tol=_FLOAT32_RTOL) for number in numbers for form in forms)


def _evaluate(program: Program, node: Node, depth: int = 0) -> float | None:
    """Returns the value of a literal, of a constant, or of plain arithmetic on them."""
    node = node.stripped()
    if node.kind == "number_literal":
        try:
            return float(node.text.replace("'", "").rstrip("uUlLfF"))
        except ValueError:
            return None
    if node.kind == "binary_expression" and node.operator in _OPERATIONS:
        left, right = _evaluate(program, node["left"], depth), _evaluate(program, node["right"], depth)
        if left is None or right is None or right == 0:
            return None
        return _OPERATIONS[node.operator](left, right)
    if node.kind != "identifier" or depth > _DEEPEST_CONSTANT:
        return None
    if node.text in program.integer_macros:
        return float(program.integer_macros[node.text]["value"].text)
    variable = program.resolve(node)
    if variable and variable.initialiser and (variable.is_constant or "const" in variable.qualifiers):
        return _evaluate(program, variable.initialiser, depth + 1)
    return None


def _block_counts(program: Program) -> list[Node]:
    return [launch.blocks for launch in program.launches]


def _assigned_values(program: Program) -> list[Node]:
    """Lists what is assigned to a variable, a field or a parameter, and each launch's number of blocks."""
    variables = [variable for variable in program.variables if not _counts_a_loop(variable)]
    return [value for variable in variables for value in variable.values] + _block_counts(program)


def _edited_value(program: Program, candidate: Candidate) -> Node | None:
    """Returns the shortest assigned value that holds all the candidate's edits."""

    def holds_edits(value: Node) -> bool:
        return all(
            edit.path == value.file.path and value.start <= edit.start and edit.end <= value.end
            for edit in candidate.edits
        )

    return min(filter(holds_edits, _assigned_values(program)), key=lambda value: value.end - value.start, default=None)


def _count_change(old: Node, program: Program, patched: Program) -> CountChange | None:
    """Tells how an edited integer is a tile, a chunk or a number of cores, if it is one."""
    in_its_file = (value for value in _assigned_values(patched) if value.file.path == old.file.path)
    new = next((value for value in in_its_file if value.start == old.start), None)
    if new is None:
        return None
    calls = program.kernel_calls
    buffer_sizes = [call.arguments[-1] for call in calls if call.name == "InitBuffer" and call.arguments]
    decides_lengths = Roles(program).decides_length(old)
    is_tile = decides_lengths and old in backward_slice(program, buffer_sizes)
    if _is_fixed(patched, new):
        is_of_cores = old in backward_slice(program, _block_counts(program))
        is_definition = any(variable.values == [old] and not variable.is_parameter for variable in program.variables)
        is_chunk = decides_lengths and is_definition
        if is_tile or is_of_cores or is_chunk:
            return "fixed"
    if not is_tile:
        return None
    if _is_fixed(program, old):
        return "fixed"
    return "computed" if _varying_names(program, old) == _varying_names(patched, new) else None


def _only_sets_blocks(program: Program, value: Node) -> bool:
    """Tells whether a value of the host goes into the number of blocks, and into no argument or tiling field."""
    if not program.is_host(value) or value not in backward_slice(program, _block_counts(program)):
        return False
    passed = [argument for launch in program.launches for argument in launch.arguments]
    for variable in program.variables:
        if variable.owner:
            passed += [assigned for assigned in variable.values if program.is_host(assigned)]
    return value not in backward_slice(program, passed, control=True)


def _follows_the_chip(program: Program) -> bool:
    """Tells whether the chip's number of cores goes into that of the blocks."""
    origins = backward_slice(program, _block_counts(program), control=True)
    return any(call.name.startswith("GetCoreNum") for origin in origins for call in origin.calls())


def _has_unbounded_blocks(program: Program) -> bool:
    if _follows_the_chip(program):
        return False
    return not all(_is_fixed(program, blocks) for blocks in _block_counts(program))


def _counts_a_loop(variable: Variable) -> bool:
    return variable.scope is not None and variable.scope.kind == "for_statement"


def _is_fixed(program: Program, value: Node) -> bool:
    """Tells whether a value is the same for every call and core. What the chip has counts as fixed."""
    for origin in backward_slice(program, [value]):
        if any(call.name in BLOCK_INDEX or _READS_THE_CALL.fullmatch(call.name) for call in origin.calls()):
            return False
        for _, variable in program.uses(origin):
            comes_from_outside = variable.is_parameter and not variable.values
            if comes_from_outside or _counts_a_loop(variable):
                return False
    return True


def _varying_names(program: Program, value: Node) -> set[str]:
    """Returns the names of the variables in an expression that differ between calls or cores."""
    return {variable.name for use, variable in program.uses(value) if not _is_fixed(program, use)}
