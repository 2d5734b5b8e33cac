"""An input goes to the kernel as the caller gave it.

A kernel receives an address and no strides, so a transposed or sliced tensor is read in the wrong order.
Call .contiguous(), or check is_contiguous(). A tensor whose strides the host reads is not flagged, nor
one that the kernel may write in place.
"""

from collections.abc import Iterator

from ....core.kinds.host import NON_CONTIGUOUS
from ....core.messages import listed, say
from ....core.signature import Mark
from ....instrument.cpp.program import Program
from ....instrument.cpp.symbols import Variable
from ....instrument.cpp.syntax import Call, Node
from ..rule import Match, Rule, RuleExample
from ..runs.view import Unchecked
from ..subject import ReviewSubject

_ASKING_FOR_LAYOUT = ("is_contiguous", "stride", "strides")
_SAME_MEMORY = ("data_ptr", "const_data_ptr", "mutable_data_ptr", "value", "detach")
# It ends the search where two variables are initialised from each other.
_LONGEST_CHAIN = 6

# Names that hand one tensor on, each with its variable, from a launch's argument back to where it came from.
_Chain = list[tuple[Node, Variable]]


def _check(subject: ReviewSubject) -> Iterator[Match]:
    program = subject.program
    if not program.launches:
        raise Unchecked(say("the host has no launch that takes torch tensors"))
    checked = _checked_tensors(program)
    for launch in program.launches:
        chains = [_passed_through(program, argument) for argument in launch.arguments]
        inputs = [chain for chain in chains if chain and _is_input(chain[-1][1])]
        careless = [chain for chain in inputs if checked.isdisjoint(variable for _, variable in chain)]
        if not careless:
            continue
        names = listed(f"`{chain[-1][1].name}`" for chain in careless)
        message = say("Nothing makes {inputs} contiguous or checks it, and the kernel gets no strides.", inputs=names)
        first = careless[0]
        yield Match(first[-1][0] if len(first) > 1 else launch.call.node, message)


def _is_input(variable: Variable) -> bool:
    return variable.type.name == "Tensor" and variable.is_parameter and "const" in variable.qualifiers


def _checked_tensors(program: Program) -> set[Variable | None]:
    """Returns those whose layout the host asks for, or that it hands to a helper or a macro which may do so."""
    checked: set[Variable | None] = set()
    for call in (call for file in program.host_files for call in file.root.calls()):
        if call.receiver:
            if call.name in _ASKING_FOR_LAYOUT:
                checked.add(program.base_of(call.receiver))
            continue
        helpers = program.callees(call.name, call.node)
        if "CONTIG" in call.name.upper() or any("contiguous" in helper.node.text for helper in helpers):
            checked.update(map(program.resolve, call.arguments))
    return checked


def _passed_through(program: Program, node: Node) -> _Chain:
    """Returns the chain from a launch's argument, or an empty one if something on the way may make a new tensor."""
    chain: _Chain = []
    while len(chain) < _LONGEST_CHAIN:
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


RULE = Rule(
    layer="copies",
    item=say("Inputs are contiguous"),
    kind=NON_CONTIGUOUS,
    likelihood=4,
    signatures=(Mark.STRIDED_INPUT,),
    shows_as=(Mark.STRIDED_INPUT,),
    example=RuleExample(
        "input",
        "at::Tensor dense = x;",
        "TORCH_CHECK(x.is_contiguous());\nat::Tensor dense = x;",
    ),
    check=_check,
)
