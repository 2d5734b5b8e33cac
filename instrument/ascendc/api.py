"""Finds AscendC's calls in a kernel and takes their arguments apart, for code that reads or edits it."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from ...core.pipes import Pipe
from ..cpp.flow import is_constexpr_if
from ..cpp.program import Program
from ..cpp.symbols import Variable
from ..cpp.syntax import Call, Node
from . import cube
from .calls import CALLS, CountUnit, Family, Role, names_in
from .fields import values_of_field

# The names of the calls that have something in common, as the table of calls has them.
BINARY = names_in(Family.BINARY)
WITH_SCALAR = names_in(Family.WITH_SCALAR)
UNARY = names_in(Family.UNARY)
ACCUMULATING = names_in(Family.ACCUMULATING)
REDUCTIONS = names_in(Family.REDUCTION)
PARTIAL_REDUCTIONS = names_in(Family.PARTIAL_REDUCTION)
COPIES = names_in(Family.COPY)
SCALAR = names_in(Family.SCALAR_ACCESS)
TAKES_SCALAR = tuple(name for name, meaning in CALLS.items() if meaning.takes_scalar)
ROUNDING = frozenset(name for name, meaning in CALLS.items() if meaning.rounds)
VECTOR = frozenset(name for name, meaning in CALLS.items() if meaning.pipe is Pipe.V)
# The calls that the scalar unit issues to another pipe.
INSTRUCTIONS = frozenset({*COPIES, *VECTOR, *cube.CALLS, *cube.OBJECT_RESULTS})


@dataclass(frozen=True)
class Copy:
    """A DataCopy or DataCopyPad from or to GM. One that changes the layout has no length."""

    call: Call
    direction: Literal["in", "out"]
    gm: Node
    local: Node
    length: Node | None
    by_count: bool

    @property
    def length_unit(self) -> CountUnit | None:
        """What the call takes its length to count."""
        return CountUnit.ELEMENTS if self.by_count else CALLS[self.call.name].burst_unit

    @property
    def offset(self) -> Node | None:
        return index_of(self.gm)


@dataclass(frozen=True)
class GmAccess:
    """A call that is given a tensor in GM to read or to write."""

    call: Call
    direction: Literal["in", "out"]
    gm: Node


@dataclass(frozen=True)
class VectorCall:
    """A call that computes on tensors in UB."""

    call: Call
    tensors: list[Node]  # the destination first
    count: Node | None  # None in the mask-and-repeat forms

    @property
    def sources(self) -> list[Node]:
        """The tensors whose values it reads."""
        destination, *others = self.tensors
        if self.call.name in REDUCTIONS:
            return others[:1]
        if self.call.name in ACCUMULATING:
            return [*others, destination]
        return others


def called_by(statement: Node) -> str:
    """Returns the name of the function, if the statement is nothing but a call."""
    if statement.kind != "expression_statement" or not statement.children:
        return ""
    expression = statement.children[0]
    return Call(expression).name if expression.kind == "call_expression" else ""


def index_of(tensor: Node) -> Node | None:
    """Returns the `i` of `tensor[i]`."""
    tensor = tensor.stripped()
    return tensor.index if tensor.kind == "subscript_expression" else None


def copies(program: Program) -> list[Copy]:
    """Returns the copies from and to GM."""
    found = []
    for call in program.kernel_calls:
        if call.name not in COPIES or len(call.arguments) < 3:
            continue
        target, source, size = call.arguments[:3]
        has_count_form = CALLS[call.name].position_of(Role.COUNT) is not None
        by_count = has_count_form and program.category_of(size) == "integer"
        changes_layout = (parameters := cube.parameters_of(program, call)) and parameters.structure
        length = size if by_count else None if changes_layout else _burst_length(program, size)
        if program.category_of(source) == "global":
            found.append(Copy(call, "in", gm=source, local=target, length=length, by_count=by_count))
        elif program.category_of(target) == "global":
            found.append(Copy(call, "out", gm=target, local=source, length=length, by_count=by_count))
    return found


def gm_accesses(program: Program) -> list[GmAccess]:
    """Returns the copies, and the calls of the Cube and of Matmul objects that take a tensor in GM."""
    found = [GmAccess(copy.call, copy.direction, copy.gm) for copy in copies(program)]
    for call in (*cube.calls_in(program), *cube.methods_in(program, *cube.OBJECT_OPERANDS, *cube.OBJECT_RESULTS)):
        direction = "out" if call.name in (*cube.STORES, *cube.OBJECT_RESULTS) else "in"
        found += [GmAccess(call, direction, node) for node in call.arguments if program.category_of(node) == "global"]
    return found


def _burst_length(program: Program, parameters: Node) -> Node | None:
    """Returns the expression that gives a copy's parameters their length.

    Where it is set several times, that is the last time before the copy, unless that is in another branch.
    """
    found = values_of_field(program, parameters, 1, "blockLen")
    function = program.function_of(parameters)
    earlier = [node for node in found if function and function.node.contains(node) and node.start < parameters.end]
    if not earlier:
        return found[0] if len(found) == 1 else None
    last = max(earlier, key=lambda node: node.start)
    is_certain = len(earlier) == 1 or (last.statement.parent or last).contains(parameters)
    return last if is_certain else None


def burst_counts(program: Program, parameters: Node) -> list[Node]:
    """Returns whatever may become the number of blocks in a copy's parameters."""
    return values_of_field(program, parameters, 0, "blockCount")


def vector_calls(program: Program) -> list[VectorCall]:
    """Returns the calls of the vector API, leaving out the operator's own functions of the same names."""
    found = []
    for call in program.kernel_calls:
        if call.name not in VECTOR or call.receiver or (program.callees(call.name, call.node) and not call.qualifier):
            continue
        tensors = [argument for argument in call.arguments if program.category_of(argument) == "local"]
        if not tensors or tensors[0] is not call.arguments[0]:
            continue
        rest = [argument for argument in call.arguments if argument not in tensors]
        if CALLS[call.name].takes_scalar or call.name == "Cast":
            rest = rest[1:]
        # ReduceMax and ReduceMin may be told after the count whether to give an index.
        is_by_count = len(rest) == 1 or (call.name in REDUCTIONS and len(rest) == 2)
        found.append(VectorCall(call, tensors, rest[0] if is_by_count else None))
    return found


def element_type(program: Program, tensor: Node) -> str | None:
    """Returns the `T` of a LocalTensor<T> or GlobalTensor<T> expression, as the source spells it."""
    tensor = tensor.stripped()
    if tensor.kind == "subscript_expression":
        return element_type(program, tensor["argument"])
    if tensor.kind == "call_expression":
        arguments = Call(tensor).template_arguments
        return arguments[-1].text if arguments else None
    variable = program.resolve(tensor)
    return element_type_of(program, variable) if variable else None


def element_type_of(program: Program, variable: Variable) -> str | None:
    """Returns the `T` of a tensor variable, from its type or else from its initialiser."""
    lists = program.type_of(variable).find("template_argument_list")
    if lists and lists[0].children:
        return lists[0].children[0].text
    return element_type(program, variable.initialiser) if variable.initialiser else None


def under_type_test(node: Node) -> bool:
    """Tells whether the node is in a branch of an `if constexpr` that is about an element type."""
    conditions = [holder["condition"].text for holder in node.ancestors() if is_constexpr_if(holder)]
    return any(word in condition for condition in conditions for word in ("sizeof", "half", "float"))


def event_of(call: Call) -> str | None:
    """Returns `MTE2_V` for a SetFlag or WaitFlag of that event."""
    arguments = call.template_arguments
    return arguments[0].compact.rpartition(":")[2] if call.name in ("SetFlag", "WaitFlag") and arguments else None


@lru_cache(maxsize=4)
def namespace_of(program: Program) -> str:
    """Returns `AscendC::` or its alias if the kernel spells it out, otherwise nothing."""
    for call in program.kernel_calls:
        if (call.name in VECTOR or call.name in COPIES) and call.qualifier:
            return call.qualifier
    is_used = any(
        node.text.rstrip("; ").endswith("AscendC") and node.enclosing("compound_statement") is None
        for file in program.kernel_files
        for node in file.root.find("using_declaration")
    )
    return "" if is_used else "AscendC::"
