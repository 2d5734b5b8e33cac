"""Where the host makes the tensors that it returns."""

from ..cpp.flow import backward_slice
from ..cpp.program import Program
from ..cpp.syntax import Call, Node

_MAKERS = frozenset({"empty", "zeros", "ones", "full"})
_RESHAPERS = frozenset({"view", "reshape", "flatten", "squeeze", "unsqueeze", "to"})
_GROUPS = ("make_tuple", "tuple", "tie", "make_pair")


def makers_of(program: Program, position: int) -> list[Call]:
    """The calls that give the returned tensor of this number its shape and type, the last of them first."""
    return [call for call in _calls_behind(program, position) if allocates(call) or call.name in _RESHAPERS]


def is_sized_by_data(program: Program, position: int) -> bool:
    """The host reads a size back from a tensor, so the kernel may have decided it."""
    return any(call.name in ("item", "cpu") for call in _calls_behind(program, position))


def allocates(call: Call) -> bool:
    return call.name.removeprefix("new_").removesuffix("_like") in _MAKERS and bool(call.arguments)


def _calls_behind(program: Program, position: int) -> list[Call]:
    results = [
        part
        for function in program.functions.values()
        if program.is_host(function.node) and "type" in function.node.fields and "Tensor" in function.node["type"].text
        for statement in function.nodes["return_statement"]
        for value in statement.children
        for part in _parts(value)[position : position + 1]
    ]
    distances = backward_slice(program, results)
    return list(dict.fromkeys(call for node in sorted(distances, key=distances.__getitem__) for call in node.calls()))


def _parts(value: Node) -> list[Node]:
    if value.kind == "call_expression" and Call(value).name in _GROUPS:
        return Call(value).arguments
    return value.children if value.kind == "initializer_list" else [value]
