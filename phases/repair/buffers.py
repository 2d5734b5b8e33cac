"""A new UB buffer for a repair that needs room of its own."""

from dataclasses import dataclass

from ...instrument.ascendc import api
from ...instrument.cpp.flow import storage_of
from ...instrument.cpp.program import Program
from ...instrument.cpp.syntax import Node
from ...instrument.rewrite.edits import Edit, insert_after


@dataclass(frozen=True)
class NewBuffer:
    name: str  # of the tensor
    declaration: str  # of the tensor, to go before its first use
    edits: tuple[Edit, ...]


def new_buffer(program: Program, stem: str, element: str, at: Node, like: Node | None = None) -> NewBuffer | None:
    """As large as the buffer behind `like`, or else of one block. None if no buffer's owner is in reach of `at`."""
    homes = storage_of(program, like) if like else None
    inits = [
        (call, storage)
        for call in program.kernel_calls
        if call.name == "InitBuffer"
        and call.node.statement.in_block
        and (storage := program.base_of(call.arguments[0]))
    ]
    usable = [(c, s) for c, s in inits if program.visible(s.name, at) is s and (homes is None or s in homes)]
    if not usable:
        return None
    (model, storage), space = usable[0], api.namespace_of(program)
    name = program.fresh_name(stem, at)
    buffer = program.fresh_name(f"{name}Buf", at)
    # After the last of the block, so that the other buffers keep their places.
    last = [call.node.statement for call, _ in inits if call.node.statement.parent is model.node.statement.parent][-1]
    holder = model.arguments[0].text.removesuffix(storage.name)
    edits = (
        *insert_after(storage.declaration, [f"{space}TBuf<{space}TPosition::VECCALC> {buffer};"]),
        *insert_after(last, [f"{model.function.text}({holder}{buffer}, {model.arguments[-1].text if like else 32});"]),
    )
    return NewBuffer(name, f"{space}LocalTensor<{element}> {name} = {buffer}.Get<{element}>();", edits)
