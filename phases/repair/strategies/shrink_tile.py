"""Buffers that do not fit in UB, and whose size is a constant of the kernel, get half that size."""

from collections.abc import Iterator

from ....instrument.cpp.flow import backward_slice
from ....instrument.rewrite.edits import replace
from ..candidate import Candidate, Situation
from ..writing import integer_value


def propose(situation: Situation) -> Iterator[Candidate]:
    program = situation.program
    if not (excess := situation.evidence.baseline.ub_excess):
        return
    needed, capacity = excess.facts["allocated"], excess.facts["size"]
    sizes = [call.arguments[-1] for call in program.kernel_calls if call.name == "InitBuffer" and call.arguments]
    constants = [node for node in backward_slice(program, sizes) if (integer_value(node) or 0) >= 512]
    for node in sorted(constants, key=lambda node: -(integer_value(node) or 0))[:2]:
        value = smaller = integer_value(node) or 0
        while smaller * needed > value * capacity:
            smaller //= 2
        message = f"With a tile of {value}, the buffers need {needed} bytes of UB and there are {capacity}."
        yield Candidate(
            "ub-budget", node.location, message, f"Use a tile of {smaller}.", (replace(node, str(smaller)),)
        )
