"""An input goes to the kernel as the caller gave it.

A kernel receives an address and no strides, so a transposed or sliced tensor is read in the wrong order.
Call .contiguous(), or check is_contiguous(). A tensor whose strides the host reads is not flagged, nor
one that the kernel may write in place.
"""

from collections.abc import Iterator

from ....instrument.cpp.program import Program, Variable
from ....instrument.cpp.syntax import Call, Node
from ..rule import Example, Match, Rule, Unchecked
from ..subject import ReviewSubject

_AWARE = ("contiguous", "is_contiguous", "stride", "strides")
_SAME_MEMORY = ("data_ptr", "const_data_ptr", "mutable_data_ptr", "value", "detach")


def _passed_through(program: Program, node: Node) -> list[tuple[Node, Variable]]:
    """The chain of names from a launch argument back to a parameter, if nothing on the way makes a new tensor."""
    chain: list[tuple[Node, Variable]] = []
    while len(chain) < 6:
        node = node.stripped()
        if node.kind == "call_expression" and (call := Call(node)).name in _SAME_MEMORY and call.receiver:
            node = call.receiver
            continue
        variable = program.resolve(node)
        if variable is None or len(variable.values) > 1:
            return []
        chain.append((node, variable))
        if not variable.values:
            return chain
        node = variable.values[0]
    return []


def _check(subject: ReviewSubject) -> Iterator[Match]:
    program = subject.program
    if not program.launches:
        raise Unchecked("the host has no launch that takes torch tensors")
    calls = [call for file in program.host_files for call in file.root.calls()]
    aware = {program.base_of(c.receiver) for c in calls if c.name in _AWARE and c.receiver and (c.name != "contiguous")}
    # A helper or a macro that is handed a tensor may check it.
    checking = [
        c
        for c in calls
        if not c.receiver
        and ("CONTIG" in c.name.upper() or any("contiguous" in f.node.text for f in program.callees(c.name, c.node)))
    ]
    aware |= {program.resolve(argument) for call in checking for argument in call.arguments}
    for launch in program.launches:
        chains = [chain for argument in launch.arguments if (chain := _passed_through(program, argument))]
        inputs = [
            c
            for c in chains
            if c[-1][1].type.name == "Tensor" and c[-1][1].is_parameter and "const" in c[-1][1].qualifiers
        ]
        careless = [chain for chain in inputs if aware.isdisjoint(variable for _, variable in chain)]
        if careless:
            names = ", ".join(f"`{chain[-1][1].name}`" for chain in careless)
            place = careless[0][-1][0] if len(careless[0]) > 1 else launch.call.node
            yield Match(place, f"Nothing makes {names} contiguous or checks it, and the kernel gets no strides.")


RULE = Rule(
    layer="copies",
    item="Inputs are contiguous",
    kind="non-contiguous",
    likelihood=4,
    signatures=("strided-input",),
    shows_as=("strided-input",),
    example=Example(
        "input",
        "at::Tensor dense = x;",
        "TORCH_CHECK(x.is_contiguous());\nat::Tensor dense = x;",
    ),
    check=_check,
)
