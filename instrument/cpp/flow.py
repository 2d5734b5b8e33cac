"""Following a value back to where it was computed: through variables, calls and the launch, into the host."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from ...core.finding import Location
from .program import Program
from .sides import head_of
from .symbols import Variable
from .syntax import Node

LOOPS = ("for_statement", "while_statement", "do_statement")
BLOCK_INDEX = frozenset({"GetBlockIdx", "get_block_idx"})
_BLOCK_COUNT = frozenset({"GetBlockNum", "get_block_num"})
# How many callers up a loop, or a loop's counter, is looked for. The limits end the search in recursive code.
_MOST_CALLERS_TO_LOOP = 3
_MOST_CALLERS_TO_COUNTER = 4


def backward_slice(
    program: Program, roots: Iterable[Node], control: bool = False, limit: int | None = None
) -> dict[Node, int]:
    """Returns the expressions that the roots depend on, each with its distance. Statement order is ignored.

    With `control`, the conditions that govern those expressions count too.
    """
    distances = dict.fromkeys(roots, 0)
    pending = deque(distances)
    while pending:
        expression = pending.popleft()
        if distances[expression] == limit:
            continue
        sources = list(_sources_of(program, expression))
        if control:
            sources += conditions_over(expression)
        for source in sources:
            if source not in distances:
                distances[source] = distances[expression] + 1
                pending.append(source)
    return distances


def _sources_of(program: Program, expression: Node) -> Iterator[Node]:
    # A helper's parameters are not followed out of its result: the call that led here supplied them.
    in_result = expression.statement.kind == "return_statement"
    for _, variable in program.uses(expression):
        if not (in_result and variable.is_parameter):
            yield from variable.values
    for call in expression.calls():
        if call.name in _BLOCK_COUNT:
            yield from (launch.blocks for launch in program.launches)
        for function in program.callees(call.name, call.node):
            yield from function.results


def is_constexpr_if(node: Node) -> bool:
    return node.kind == "if_statement" and "constexpr" in node.file.text[node.start : node["condition"].start]


def conditions_over(node: Node) -> list[Node]:
    """Returns the conditions of the loops and branches around a node, leaving out `if constexpr`."""
    found = []
    for holder in node.ancestors():
        condition = holder.get("condition") if holder.kind in (*LOOPS, "if_statement") else None
        if condition and not is_constexpr_if(holder):
            found.append(condition.get("value") or condition)
    return found


def conditions_over_callers(program: Program, nodes: list[Node]) -> list[Node]:
    """Returns the conditions under which the functions that hold these nodes are called."""
    found, seen, pending = [], set(), list(nodes)
    while pending:
        function = program.function_of(pending.pop())
        if function and function not in seen:
            seen.add(function)
            calls = [call.node for call in program.callers(function)]
            found += [condition for call in calls for condition in conditions_over(call)]
            pending += calls
    return found


def definitions(program: Program, expression: Node) -> list[Node]:
    """Returns the expressions that really compute this one, past variables and parameters that only pass it on."""
    found, seen, pending = [], set(), [expression]
    while pending:
        node = pending.pop()
        variable = program.resolve(node.stripped())
        if variable is None or not variable.values:
            found.append(node)
        elif variable not in seen:
            seen.add(variable)
            pending += variable.values
    # `int length = 0;` before the real assignment says nothing.
    return [node for node in found if node.compact != "0"] or found


def as_passed(program: Program, value: Node, frames: Sequence[Location]) -> Node:
    """Follows a value that a function only takes from one parameter to the argument, on the way of these callers."""
    for _ in frames:
        varying = {variable for _, variable in program.uses(value) if not variable.is_constant}
        if len(varying) != 1 or not (parameter := varying.pop()).is_parameter:
            break
        passed = _arguments_for(program, parameter, frames)
        if len(passed) != 1:
            break
        (value,) = passed
    return value


def _arguments_for(program: Program, parameter: Variable, frames: Sequence[Location]) -> list[Node]:
    """The frames tell which call it was even where names do not, as for a constructor that is called by an alias."""
    if by_name := [one for one in parameter.values if any(map(one.statement.spans, frames))]:
        return by_name
    function = program.function_of(parameter.declarator)
    if function is None or parameter not in function.parameters:
        return []
    callers = [outer for inner, outer in pairwise(frames) if function.node.spans(inner)]
    calls = (call for call in program.kernel_calls if any(map(call.node.spans, callers)))
    place = function.parameters.index(parameter)
    return [call.arguments[place] for call in calls if len(call.arguments) == len(function.parameters)]


def storage_of(program: Program, tensor: Node) -> set[Variable]:
    """Returns the queues, buffers or global tensors that a tensor expression may refer to."""
    found: set[Variable] = set()
    seen: set[Variable] = set()
    pending = [tensor]
    while pending:
        variable = program.base_of(pending.pop())
        if variable is None or variable in seen:
            continue
        seen.add(variable)
        if program.category(variable) in ("queue", "buffer", "global") and not variable.is_parameter:
            found.add(variable)
        else:
            pending += variable.values
    return found


def in_loop(program: Program, node: Node, depth: int = 0) -> bool:
    """Tells whether the node is in a loop of its own function, or of a caller."""
    if node.enclosing(*LOOPS):
        return True
    function = program.function_of(node)
    if function is None or depth >= _MOST_CALLERS_TO_LOOP:
        return False
    return any(in_loop(program, call.node, depth + 1) for call in program.callers(function))


def kernel_loops(program: Program) -> list[Node]:
    return [loop for file in program.kernel_files for loop in file.root.find(*LOOPS)]


def loops_around(program: Program, frames: Sequence[Location]) -> list[Node]:
    """Returns the kernel's loops that these frames of a call stack lie in, the innermost first."""
    loops = kernel_loops(program)
    return [loop for frame in frames for loop in reversed(loops) if loop.spans(frame)]


def counts_iterations(program: Program, expression: Node, depth: int = 0) -> bool:
    """Tells whether this is a loop's counter that goes up by one, or a parameter that is only given such."""
    variable = program.resolve(expression.stripped())
    if variable is None or depth > _MOST_CALLERS_TO_COUNTER:
        return False
    if variable.is_parameter:
        return any(counts_iterations(program, value, depth + 1) for value in variable.values)
    update = variable.scope.get("update") if variable.scope else None
    return update is not None and update.operator == "++" and program.resolve(update["argument"]) is variable


def parameters_behind(program: Program, tensor: Node) -> set[int]:
    """Returns the positions of the kernel's parameters that a GlobalTensor may be set up from."""
    variable = program.base_of(tensor)
    behind = backward_slice(program, variable.values if variable else ())
    used = {one for node in behind for _, one in program.uses(node)}
    entries = (function for function in program.functions.values() if "__global__" in head_of(function.node))
    return {at for entry in entries for at, parameter in enumerate(entry.parameters) if parameter in used}
