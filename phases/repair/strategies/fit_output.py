"""An output gets the shape that the test expects: an input's, or its own sizes in another arrangement."""

from collections.abc import Iterator

from ....core.case import Shape, TensorInfo
from ....core.kinds.host import OUTPUT_SHAPE
from ....core.messages import say
from ....instrument.ascendc.outputs import allocates, makers_of
from ....instrument.cpp.syntax import Call
from ....instrument.rewrite.edits import replace
from ..candidate import Candidate, Situation


def propose(situation: Situation) -> Iterator[Candidate]:
    """Yields other sizes for the call that allocates the output, if the test has said which shape it expects."""
    mismatch = situation.evidence.case.output_mismatch
    if mismatch is None or mismatch.shape is None:
        return
    message = say("As it is made here, {mismatch}.", mismatch=mismatch.description)
    for call in makers_of(situation.program, mismatch.position):
        if not allocates(call) or call.name.endswith("_like"):
            continue
        options = _sizes_of_inputs(situation, call, mismatch.shape)
        if rearranged := _rearranged_sizes(call, mismatch.output.shape, mismatch.shape):
            options.append(rearranged)
        for sizes in options:
            change = say("Allocate it with `{code}`.", code=sizes)
            yield Candidate(OUTPUT_SHAPE, call.node.location, message, change, (replace(call.arguments[0], sizes),))


def _sizes_of_inputs(situation: Situation, call: Call, wanted: Shape) -> list[str]:
    """Lists the code for the sizes of each input that has the wanted shape."""
    function, arguments = situation.program.function_of(call.node), situation.evidence.case.arguments
    if function is None or len(function.parameters) != len(arguments):
        return []
    return [
        f"{parameter.name}.sizes()"
        for parameter, argument in zip(function.parameters, arguments, strict=True)
        if parameter and isinstance(argument, TensorInfo) and argument.shape == wanted
    ]


def _rearranged_sizes(call: Call, shape: Shape, wanted: Shape) -> str | None:
    """Returns the call's own sizes in the wanted order, where axes of 1 may be added and any may be dropped."""
    sizes = call.arguments[0]
    if sizes.kind != "initializer_list" or len(sizes.children) != len(shape):
        return None
    unused = dict(zip(sizes.children, shape, strict=True))
    parts = []
    for size in wanted:
        expression = next((node for node, value in unused.items() if value == size), None)
        if expression:
            del unused[expression]
            parts.append(expression.text)
        elif size == 1:
            parts.append("1")
        else:
            return None
    return "{" + ", ".join(parts) + "}"
