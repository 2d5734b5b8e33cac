"""The host divides one length among the cores, and the kernel takes the shares from another.

The shares then add up to the wrong length, and the end of the other is left out whenever it is the longer. Divide
the length at which the kernel stops.
"""

from collections.abc import Iterator

from ....core.finding import Related
from ....core.kinds.memory import NEVER_WRITTEN
from ....core.kinds.tiling import CORE_SPLIT
from ....core.messages import say
from ....core.signature import Mark
from ....instrument.cpp.flow import BLOCK_INDEX, backward_slice, definitions
from ....instrument.cpp.program import Program
from ....instrument.cpp.symbols import Variable
from ....instrument.cpp.syntax import Call, Node
from ..rule import Match, Rule, RuleExample
from ..subject import ReviewSubject

_BOUNDING = ("-", "<", "<=", ">", ">=")
# How many variables may lie between a core's start and the place where it meets its bound.
_LONGEST_CHAIN = 3


def _check(subject: ReviewSubject) -> Iterator[Match]:
    program = subject.program
    if subject.is_followed and not any(any(run.incomplete_outputs()) for run in subject.whole_dry_runs()):
        return
    for position, bound in _bounds(program):
        share = _share_behind(program, position)
        split = _host_definition(program, share) if share else None
        divided = _divided_among_cores(program, split) if split else None
        length = _host_definition(program, bound)
        if split is None or divided is None or length is None or _are_related(program, divided, length):
            continue
        # With no dry run to show a gap, two lengths are taken to differ only if the kernel is given both.
        if subject.is_followed or _reaches_the_kernel(program, divided):
            message = say(
                "This divides `{divided}` among the cores, and the kernel takes their shares from `{bound}`.",
                divided=divided.name,
                bound=bound.code,
            )
            yield Match(split, message, (Related(bound.location, say("a core's share is cut off at that here")),))


def _bounds(program: Program) -> Iterator[tuple[Node, Node]]:
    """Yields the pairs of operands of which the second may be an end for the first."""
    pairs = [call.arguments for call in program.kernel_calls if call.name.lower() == "min"]
    for file in program.kernel_files:
        pairs += [node.children for node in file.root.find("binary_expression") if node.operator in _BOUNDING]
    for pair in pairs:
        if len(pair) == 2:
            yield pair[0], pair[1]
            yield pair[1], pair[0]


def _share_behind(program: Program, position: Node, depth: int = 0) -> Node | None:
    """Returns the `share` of a core's start or end, such as `index * share` or `start + share`."""
    position = position.stripped()
    if position.operator == "*":
        indexed = [_has_core_index(program, factor) for factor in position.children]
        return position.children[indexed.index(False)] if sorted(indexed) == [False, True] else None
    if depth == _LONGEST_CHAIN:
        return None
    if position.operator == "+":
        return _share_behind(program, position["left"], depth + 1)
    variable = program.resolve(position)
    return _share_behind(program, variable.values[0], depth + 1) if variable and variable.values else None


def _has_core_index(program: Program, factor: Node) -> bool:
    factor = factor.stripped()
    index = factor["left"] if factor.operator == "+" else factor
    origins = [origin.stripped() for origin in definitions(program, index)]
    return all(origin.kind == "call_expression" and Call(origin).name in BLOCK_INDEX for origin in origins)


def _host_definition(program: Program, value: Node) -> Node | None:
    origins = definitions(program, value)
    return origins[0] if len(origins) == 1 and program.is_host(origins[0]) else None


def _divided_among_cores(program: Program, split: Node) -> Variable | None:
    """Returns the `n` of `CeilDiv(n, cores)` or `(n + cores - 1) / cores`."""
    split = split.stripped()
    if split.operator == "/":
        operands = split.children
    elif split.kind == "call_expression":
        operands = Call(split).arguments
    else:
        return None
    if len(operands) != 2 or not _counts_cores(program, operands[1]):
        return None
    lengths = [variable for node, variable in program.uses(operands[0]) if not _counts_cores(program, node)]
    is_scaled = any(node.operator in ("*", "/") for node in operands[0].find("binary_expression"))
    return lengths[0] if len(lengths) == 1 and not is_scaled else None


def _counts_cores(program: Program, value: Node) -> bool:
    origins = [origin.stripped() for origin in definitions(program, value)]
    return all(origin.kind == "call_expression" and Call(origin).name.startswith("GetCoreNum") for origin in origins)


def _are_related(program: Program, divided: Variable, length: Node) -> bool:
    """Tells whether one is computed from the other, or both in the same way."""
    behind_divided = {node.compact for node in backward_slice(program, divided.values)}
    behind_length = {node.compact for node in backward_slice(program, [length])}
    return length.compact in behind_divided or any(value.compact in behind_length for value in divided.values)


def _reaches_the_kernel(program: Program, divided: Variable) -> bool:
    taken = [value for variable in program.variables for value in variable.values if not program.is_host(value)]
    return any(origin in divided.values for value in taken for origin in definitions(program, value))


RULE = Rule(
    layer="tiling",
    item=say("Host and kernel split the same length"),
    kind=CORE_SPLIT,
    likelihood=9,
    signatures=(Mark.NEVER_WRITTEN, Mark.ONE_CORE_PASSES),
    shows_as=(Mark.NEVER_WRITTEN, NEVER_WRITTEN, Mark.ALL_ZERO),
    example=RuleExample(
        "split",
        "int64_t width = x.size(-1), share = (width + cores - 1) / cores;\nint64_t blocks = cores;",
        "int64_t width = x.size(-1), share = (total + cores - 1) / cores;\nint64_t blocks = cores;",
    ),
    check=_check,
)
