"""Finds the lines whose mistake a mutation may only make up for."""

from collections.abc import Sequence

from ...core.finding import Related
from ...instrument.cpp.flow import backward_slice
from ...instrument.cpp.program import Program
from ...instrument.cpp.syntax import Node
from ...instrument.rewrite.edits import Edit

_MOST = 2
_MOST_HANDOVERS = 6
_COMPUTED = ("binary_expression", "conditional_expression")


def made_up_for(program: Program, node: Node, edits: Sequence[Edit]) -> list[Related]:
    """An edit that corrects a number may only make up for a mistake where it is computed, or where it is used."""
    start, end = min(edit.start for edit in edits), max(edit.end for edit in edits)
    edited = next((n for n in reversed([*node.walk()]) if n.start <= start and end <= n.end and program.uses(n)), node)
    if program.category_of(edited) not in ("integer", "real"):
        return []
    distances = backward_slice(program, [edited], limit=_MOST_HANDOVERS)
    # Tiling is the commonest source of a wrong number.
    sources = sorted(distances, key=lambda node: (not program.is_host(node), distances[node]))
    found = [
        Related(use.location, f"this uses `{use.code}`, which the patch corrects") for use in _uses(program, edited)
    ]
    found += [
        Related(node.location, f"`{node.code}` goes into what the patch corrects")
        for node in sources
        if _decides(program, node) and not edited.statement.spans(node.location)
    ]
    return list({entry.location: entry for entry in found}.values())[:_MOST]


def _decides(program: Program, value: Node) -> bool:
    is_defined_on_the_host = program.is_host(value) and value.statement.kind == "declaration"
    return is_defined_on_the_host or bool(value.find(*_COMPUTED))


def _uses(program: Program, value: Node) -> list[Node]:
    """Where the value ends up, past variables and parameters that only pass it on. Empty if in several places."""
    holders = [variable for variable in program.variables if value in variable.values]
    handovers: list[Node] = []
    for holder in holders:  # which grows meanwhile
        for variable in program.variables:
            passed = [node for node in variable.values if program.resolve(node.stripped()) is holder]
            handovers += passed
            holders += [variable] * (bool(passed) and variable not in holders)
    bodies = (function.node["body"] for function in program.functions.values())
    uses = [
        use
        for body in bodies
        for use, variable in program.uses(body)
        if variable in holders
        and not variable.declarator.contains(use)
        and not any(handover.statement is use.statement for handover in handovers)
    ]
    return uses if len({use.statement for use in uses}) == 1 else []
