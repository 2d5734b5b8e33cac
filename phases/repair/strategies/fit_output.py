"""An output gets the shape that the test expects: an input's, or its own sizes in another arrangement."""

from collections.abc import Iterator

from ....core.case import Shape, TensorInfo
from ....instrument.ascendc.outputs import allocates, makers_of
from ....instrument.cpp.syntax import Call
from ....instrument.rewrite.edits import replace
from ..candidate import Candidate, Situation


def propose(situation: Situation) -> Iterator[Candidate]:
    mismatch = situation.evidence.case.output_mismatch
    if mismatch is None or mismatch.shape is None:
        return
    message = f"As it is made here, {mismatch}."
    for call in makers_of(situation.program, mismatch.position):
        if allocates(call) and not call.name.endswith("_like"):
            for sizes in (
                *_of_inputs(situation, call, mismatch.shape),
                *_rearranged(call, mismatch.output, mismatch.shape),
            ):
                edits = (replace(call.arguments[0], sizes),)
                yield Candidate("output-shape", call.node.location, message, f"Allocate it with `{sizes}`.", edits)


def _of_inputs(situation: Situation, call: Call, wanted: Shape) -> list[str]:
    function, arguments = situation.program.function_of(call.node), situation.evidence.case.arguments
    if function is None or len(function.parameters) != len(arguments):
        return []
    return [
        f"{parameter.name}.sizes()"
        for parameter, given in zip(function.parameters, arguments, strict=True)
        if parameter and isinstance(given, TensorInfo) and given.shape == wanted
    ]


def _rearranged(call: Call, output: TensorInfo, wanted: Shape) -> list[str]:
    sizes = call.arguments[0]
    if sizes.kind != "initializer_list" or len(sizes.children) != len(output.shape):
        return []
    unused, parts = list(zip(output.shape, sizes.children, strict=True)), []
    for size in wanted:
        if found := next((entry for entry in unused if entry[0] == size), None):
            unused.remove(found)
        elif size != 1:
            return []
        parts.append(found[1].text if found else "1")
    return [f"{{{', '.join(parts)}}}"]
