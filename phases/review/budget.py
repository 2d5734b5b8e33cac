"""The host's own account of UB."""

from ...instrument.cpp.program import Program
from ...instrument.cpp.syntax import Node
from ...instrument.dryrun.record import DryRun


def coefficient(program: Program, run: DryRun, ub_bytes: int) -> tuple[Node, int] | None:
    """The division of UB, or of nearly all of it, by the bytes per element; and that divisor."""
    found = [
        (node, divisor)
        for node, (dividend, divisor) in run.divisions.items()
        if node.operator == "/" and program.is_host(node) and 0.8 * ub_bytes <= dividend <= ub_bytes
    ]
    return found[0] if found else None
