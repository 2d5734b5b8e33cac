"""The host's own account of UB."""

from typing import NamedTuple

from ....instrument.cpp.program import Program
from ....instrument.cpp.syntax import Node
from .view import RunView

# A host keeps some UB back before it divides the rest. Less than this share is taken for some other size.
_LEAST_SHARE_OF_UB = 0.8


class Allowance(NamedTuple):
    """The host's division of UB by the bytes that one element needs."""

    division: Node
    bytes_per_element: int


def allowance_of(program: Program, run: RunView, ub_bytes: int) -> Allowance | None:
    """Returns the host's first division of UB, or of nearly all of it, if the run shows one."""
    for node, (dividend, divisor) in (run.divisions or {}).items():
        if node.operator == "/" and program.is_host(node) and _LEAST_SHARE_OF_UB * ub_bytes <= dividend <= ub_bytes:
            return Allowance(node, divisor)
    return None
