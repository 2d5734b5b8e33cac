"""A choice that was meant to be a divisor, or a mask that was meant to be compared, gets its brackets."""

from collections.abc import Iterator

from ....core.kinds.arithmetic import LOGIC
from ....core.messages import say
from ....instrument.cpp.syntax import Node
from ....instrument.rewrite.edits import Edit
from ..candidate import Candidate, Situation


def propose(situation: Situation) -> Iterator[Candidate]:
    """Yields one for each such expression on a line that the review suspects of it, or where the values depart."""
    evidence, program = situation.evidence, situation.program
    places = [suspect.location for suspect in evidence.suspects if suspect.rule == "operator-precedence"]
    if evidence.departure:
        places.append(evidence.departure.finding.location)
    for file in (*program.kernel_files, *program.host_files):
        for node in file.root.find("conditional_expression", "binary_expression"):
            if any(map(node.spans, places)) and (meant := _meant_to_come_first(node)):
                first, last = meant
                edits = (Edit(file.path, first.start, first.start, "("), Edit(file.path, last.end, last.end, ")"))
                message = say("For want of brackets, `{code}` binds otherwise than it is meant to.", code=node.code)
                yield Candidate(LOGIC, node.location, message, say("Add the brackets."), edits)


def _meant_to_come_first(node: Node) -> tuple[Node, Node] | None:
    """Returns the first and the last part of what belongs in brackets."""
    if node.kind == "binary_expression":
        is_mask = node.operator in ("&", "|", "^") and node["right"].operator in ("==", "!=")
        return (node["left"], node["right"]["left"]) if is_mask else None
    compared = node["condition"].get("left")
    if compared is None or compared.operator != "/":
        return None
    divisor = compared["right"]
    is_chosen = any(result.stripped().compact == divisor.stripped().compact for result in node.children[1:])
    return (divisor, node) if is_chosen else None
