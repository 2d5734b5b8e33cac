"""A new UB buffer for a repair that needs room of its own."""

from dataclasses import dataclass

from ...instrument.ascendc import api
from ...instrument.cpp.flow import in_loop, storage_of
from ...instrument.cpp.program import Program
from ...instrument.cpp.symbols import Function, Variable
from ...instrument.cpp.syntax import Call, Node
from ...instrument.rewrite.edits import Edit, insert_after, insert_before

_BLOCK_BYTES = 32


@dataclass(frozen=True)
class NewBuffer:
    """The edits that declare and set up a buffer, and the tensor that it gives."""

    name: str  # of the tensor
    declaration: str  # of the tensor, to go before its first use
    edits: tuple[Edit, ...]


def new_buffer(program: Program, stem: str, element: str, at: Node, like: Node | None = None) -> NewBuffer | None:
    """Returns a buffer as large as the one behind `like`, or else of one block.

    It is declared and set up beside an existing one, so there is none if those that exist are out of reach of `at`.
    """
    set_ups = _set_ups(program)
    usable = [(call, storage) for call, storage in set_ups if program.visible(storage.name, at) is storage]
    if like:
        homes = storage_of(program, like)
        usable = [(call, storage) for call, storage in usable if storage in homes]
    if not usable:
        return None if like else _first_buffer(program, stem, element, at)
    model, storage = usable[0]
    space = api.namespace_of(program)
    name = program.fresh_name(stem, at)
    buffer = program.fresh_name(f"{name}Buf", at)
    holder = model.arguments[0].text.removesuffix(storage.name)
    size = model.arguments[-1].text if like else _BLOCK_BYTES
    # After the last of the block, so that the other buffers keep their places.
    block = model.node.statement.parent
    last = [call.node.statement for call, _ in set_ups if call.node.statement.parent is block][-1]
    edits = (
        *insert_after(storage.declaration, [f"{space}TBuf<{space}TPosition::VECCALC> {buffer};"]),
        *insert_after(last, [f"{model.function.text}({holder}{buffer}, {size});"]),
    )
    return NewBuffer(name, f"{space}LocalTensor<{element}> {name} = {buffer}.Get<{element}>();", edits)


def _first_buffer(program: Program, stem: str, element: str, at: Node) -> NewBuffer | None:
    """Gives a kernel with no TPipe one, with a block of UB: as locals where `at` runs once, and else as members."""
    function = program.function_of(at)
    if function is None or any(variable.type.text.endswith("TPipe") for variable in program.variables):
        return None
    space, name, pipe = api.namespace_of(program), program.fresh_name(stem, at), program.fresh_name("pipe", at)
    buffer = program.fresh_name(f"{name}Buf", at)
    of_pipe, of_buffer = f"{space}TPipe {pipe};", f"{space}TBuf<{space}TPosition::VECCALC> {buffer};"
    set_up = f"{pipe}.InitBuffer({buffer}, {_BLOCK_BYTES});"
    if _runs_once(program, function):
        outermost = next(node for node in function.node["body"].children if node.contains(at))
        edits = insert_before(outermost, [of_pipe, of_buffer, set_up])
    elif binding := _last_binding(program, function.owner):
        statement, tensor = binding
        # The pipe has an edit of its own, which is the same for every buffer that a patch adds.
        edits = [
            *insert_after(tensor.declaration, [of_pipe]),
            *insert_after(tensor.declaration, [of_buffer]),
            *insert_after(statement, [set_up]),
        ]
    else:
        return None
    return NewBuffer(name, f"{space}LocalTensor<{element}> {name} = {buffer}.Get<{element}>();", tuple(edits))


def _runs_once(program: Program, function: Function) -> bool:
    return not in_loop(program, function.node["body"]) and len(program.callers(function)) <= 1


def _last_binding(program: Program, owner: str) -> tuple[Node, Variable] | None:
    """Returns the class's last SetGlobalBuffer on a member that runs exactly once, with that member."""
    for call in reversed(program.kernel_calls):
        function = program.function_of(call.node)
        if call.name != "SetGlobalBuffer" or call.receiver is None or function is None:
            continue
        statement, tensor = call.node.statement, program.base_of(call.receiver)
        is_member = owner and tensor and tensor.owner == function.owner == owner
        if tensor and is_member and statement.parent is function.node["body"] and _runs_once(program, function):
            return statement, tensor
    return None


def _set_ups(program: Program) -> list[tuple[Call, Variable]]:
    """Returns each InitBuffer that stands in a block, with its queue or buffer."""
    calls = [call for call in program.kernel_calls if call.name == "InitBuffer" and call.node.statement.in_block]
    return [(call, storage) for call in calls if (storage := program.base_of(call.arguments[0]))]
