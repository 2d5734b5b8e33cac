"""Finds the vector calls that are to compute in float32, and the half-precision tensors that they work on."""

from dataclasses import dataclass

from .....core.pipes import Pipe
from .....instrument.ascendc import api
from .....instrument.cpp.program import Program
from .....instrument.cpp.symbols import Variable
from .....instrument.cpp.syntax import Call, Node
from ...candidate import Situation

_STAYS_AS_IT_IS = ("float", "uint8_t")  # the second is that of masks and of untyped scratch


class TooIntricate(Exception):
    """The kernel does something that this rewriting cannot follow, so it makes no candidate."""


@dataclass(frozen=True)
class UpcastSelection:
    """What moves to float32."""

    program: Program
    calls: list[api.VectorCall]  # in source order
    narrow: dict[Variable, str]  # the tensors of those calls, each with its element type as the source spells it
    scratch: set[Variable]  # those of them that simply become float
    inline_views: list[Node]  # operands written as `buffer.Get<half>()`, which become float too
    buffers: dict[Call, list[Call | None]]  # by call: the InitBuffer behind each operand, as the run saw them


def select(situation: Situation, retypes_scratch: bool) -> UpcastSelection:
    """Selects the calls that computed in float16, and all others on the same tensors."""
    program, vectors = situation.program, api.vector_calls(situation.program)
    buffers: dict[Call, list[Call | None]] = {}
    for launch in situation.evidence.baseline.launches:
        for instruction in launch.instructions:
            call = situation.call(instruction.site)
            if call is None or instruction.pipe is Pipe.S:
                continue
            places = [site.location if site else None for site in instruction.buffers]
            buffers[call] = [program.call_at(place, "InitBuffer") for place in places]

    calls = _with_untaken_branches(program, vectors, {vector.call for vector in in_half(situation)})
    if not calls or any(vector.count is None for vector in calls):
        raise TooIntricate  # a mask and its strides depend on the size of an element
    narrow: dict[Variable, str] = {}
    inline_views = []
    for tensor, element in _narrow_operands(program, calls).items():
        if _is_view(tensor):
            inline_views.append(tensor)
        elif variable := program.base_of(tensor):
            narrow[variable] = element
    scratch = _scratch_among(program, narrow, calls) if retypes_scratch else set()
    calls = _with_needless_casts(program, vectors, calls, narrow, scratch)
    return UpcastSelection(program, calls, narrow, scratch, inline_views, buffers)


def in_half(situation: Situation) -> list[api.VectorCall]:
    """Returns the calls that were seen to compute in float16."""
    ran = (instruction for launch in situation.evidence.baseline.launches for instruction in launch.instructions)
    narrow = (each for each in ran if each.dtype == "float16" and each.api in api.VECTOR and each.api != "Cast")
    calls = {situation.call(instruction.site) for instruction in narrow}
    return [vector for vector in api.vector_calls(situation.program) if vector.call in calls]


def mentions_of(program: Program, variable: Variable) -> list[Node]:
    """Lists the places that use a variable, apart from its declaration."""
    roots = [variable.scope] if variable.scope else [file.root for file in program.kernel_files]
    return [
        node
        for root in roots
        for node, used in program.uses(root)
        if used is variable and not variable.declarator.contains(node)
    ]


def buffer_behind(program: Program, variable: Variable) -> Variable | None:
    """Returns the TBuf, if the tensor is only ever a view of one."""
    value = variable.initialiser
    if value is None or not _is_view(value) or len(variable.values) != 1:
        return None
    return program.base_of(value)


def _is_view(tensor: Node) -> bool:
    return tensor.kind == "call_expression" and Call(tensor).name == "Get"


def _narrow_operands(program: Program, vectors: list[api.VectorCall]) -> dict[Node, str]:
    """Maps the calls' operands that are not float to their element types."""
    elements = {tensor: api.element_type(program, tensor) for vector in vectors for tensor in vector.tensors}
    return {tensor: element for tensor, element in elements.items() if element and element not in _STAYS_AS_IT_IS}


def _with_untaken_branches(program: Program, vectors: list[api.VectorCall], ran: set[Call]) -> list[api.VectorCall]:
    """Returns the calls that ran, and those on the same tensors in branches that this case did not take."""
    operands = _narrow_operands(program, [vector for vector in vectors if vector.call in ran])
    variables = {program.base_of(tensor) for tensor in operands if not _is_view(tensor)} - {None}

    def shares_a_tensor(vector: api.VectorCall) -> bool:
        return vector.call.name != "Cast" and any(program.base_of(tensor) in variables for tensor in vector.tensors)

    return [vector for vector in vectors if vector.call in ran or shares_a_tensor(vector)]


def _scratch_among(program: Program, narrow: dict[Variable, str], calls: list[api.VectorCall]) -> set[Variable]:
    """Finds the tensors whose whole buffer is only ever computed on, so that no copy depends on its type."""

    def is_computed_on(mention: Node) -> bool:
        if any(tensor.contains(mention) for vector in calls for tensor in vector.tensors):
            return True
        call = mention.enclosing("call_expression")
        return call is not None and Call(call).name in (*api.SCALAR, "Cast")

    views_by_buffer: dict[Variable, list[Variable]] = {}
    for variable in narrow:
        if buffer := buffer_behind(program, variable):
            views_by_buffer.setdefault(buffer, []).append(variable)
    scratch: set[Variable] = set()
    for buffer, views in views_by_buffer.items():
        has_no_other_view = len(mentions_of(program, buffer)) == len(views) + 1  # the one more is its InitBuffer
        if has_no_other_view and all(is_computed_on(node) for view in views for node in mentions_of(program, view)):
            scratch.update(views)
    return scratch


def _with_needless_casts(
    program: Program,
    vectors: list[api.VectorCall],
    calls: list[api.VectorCall],
    narrow: dict[Variable, str],
    scratch: set[Variable],
) -> list[api.VectorCall]:
    """Adds each cast between float and a tensor that is now float, since it would bring the rounding back."""
    selected = list(calls)
    for cast in vectors:
        if cast.call.name != "Cast" or len(cast.tensors) != 2:
            continue
        target, source = (program.base_of(tensor) for tensor in cast.tensors)
        target_type, source_type = (api.element_type(program, tensor) for tensor in cast.tensors)
        writers = [vector for vector in selected if program.base_of(vector.tensors[0]) is source]
        reads_a_result = source in scratch or any(writer.call.node.start < cast.call.node.start for writer in writers)
        casts_down = target in narrow and source_type == "float"
        casts_result_up = source in narrow and target_type == "float" and reads_a_result
        if casts_down or casts_result_up:
            selected.append(cast)
    return sorted(selected, key=lambda vector: vector.call.node.start)
