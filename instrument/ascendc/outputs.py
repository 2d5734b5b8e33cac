"""Where the host makes the tensors that it returns."""

from ..cpp.flow import backward_slice
from ..cpp.program import Program
from ..cpp.syntax import Call, Node

_MAKERS = frozenset({"empty", "zeros", "ones", "full"})
_RESHAPERS = frozenset({"view", "reshape", "flatten", "squeeze", "unsqueeze", "to"})
_GROUPS = ("make_tuple", "tuple", "tie", "make_pair")


def makers_of(program: Program, position: int) -> list[Call]:
    """Returns the calls that give the returned tensor of this number its shape and type, the last of them first."""
    return [call for call in _calls_behind(program, position) if allocates(call) or call.name in _RESHAPERS]


def is_sized_by_data(program: Program, position: int) -> bool:
    """Tells whether the host reads a size back from a tensor, so that the kernel may have decided it."""
    return any(call.name in ("item", "cpu") for call in _calls_behind(program, position))


def allocates(call: Call) -> bool:
    """Tells whether the call makes a new tensor, as `at::empty_like` and `x.new_zeros` do."""
    return call.name.removeprefix("new_").removesuffix("_like") in _MAKERS and bool(call.arguments)


def _calls_behind(program: Program, position: int) -> list[Call]:
    results = []
    for function in program.functions.values():
        returned = function.node.get("type")
        if program.is_host(function.node) and returned and "Tensor" in returned.text:
            for value in function.results:
                results += _parts(value)[position : position + 1]
    distances = backward_slice(program, results)
    return list(dict.fromkeys(call for node in sorted(distances, key=distances.__getitem__) for call in node.calls()))


def _parts(value: Node) -> list[Node]:
    """Returns the members of a returned tuple, or the one value that is returned."""
    if value.kind == "call_expression" and Call(value).name in _GROUPS:
        return Call(value).arguments
    return value.children if value.kind == "initializer_list" else [value]
