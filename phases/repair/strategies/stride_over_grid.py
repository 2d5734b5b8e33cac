"""Threads that start at their place in the whole grid step by the whole grid."""

from collections.abc import Iterator

from ....core.kinds.functions import GRID_STRIDE
from ....core.messages import say
from ....instrument.rewrite.edits import replace
from ..candidate import Candidate, Situation


def propose(situation: Situation) -> Iterator[Candidate]:
    """Yields the stride of the grid for each `blockDim.x` that stands alone, in a function that asks for its block."""
    for function in situation.program.functions.values():
        members = function.node.find("field_expression") if "blockDim" in function.node.text else []
        if "blockIdx.x" not in (member.compact for member in members):
            continue
        for member in members:
            holder = member.parent
            if (
                member.compact == "blockDim.x"
                and holder
                and holder.kind in ("init_declarator", "assignment_expression")
            ):
                yield Candidate(
                    GRID_STRIDE,
                    member.location,
                    say("The threads step by one core's threads, so that each core also does the others' elements."),
                    say("Write `gridDim.x * blockDim.x`."),
                    (replace(member, "gridDim.x * blockDim.x"),),
                )
