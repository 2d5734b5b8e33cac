"""A Matmul object that is asked to transpose an operand gets a type that allows it."""

from collections.abc import Iterator

from ....core.kinds.cube import MATMUL_CONTRACT
from ....core.messages import say
from ....instrument.cpp.program import Program
from ....instrument.cpp.syntax import Call, Node
from ....instrument.rewrite.edits import replace
from ..candidate import Candidate, Situation

_OPERANDS = ("SetTensorA", "SetTensorB")
_TRANSPOSES = 3  # where ISTRANS stands among the template arguments of MatmulType


def propose(situation: Situation) -> Iterator[Candidate]:
    """Yields the type with ISTRANS set, for each call that is blamed and passes the option."""
    program = situation.program
    for finding in situation.evidence.findings:
        call = program.call_at(finding.location, *_OPERANDS) if finding.kind is MATMUL_CONTRACT else None
        if call is None or len(call.arguments) < 2 or (declared := _type_of_operand(program, call)) is None:
            continue
        given = declared["arguments"].children
        if len(given) > _TRANSPOSES:
            edit = replace(given[_TRANSPOSES], "true")
        else:
            edit = replace(given[-1], f"{given[-1].text}, true")
        change = say("Set ISTRANS in the MatmulType at line {line:line}.", line=declared.location)
        yield Candidate(MATMUL_CONTRACT, finding.location, finding.message, change, (edit,), related=finding.related)


def _type_of_operand(program: Program, call: Call) -> Node | None:
    """Returns the `MatmulType<...>` of the call's operand, written in the object's type or under an alias."""
    variable = program.base_of(call.receiver) if call.receiver else None
    lists = program.type_of(variable).find("template_argument_list") if variable else []
    position = _OPERANDS.index(call.name)
    if not lists or len(lists[0].children) <= position:
        return None
    written = lists[0].children[position]
    aliases = [node for file in program.kernel_files for node in file.root.find("alias_declaration", "type_definition")]
    holders = [written, *(alias for alias in aliases if alias.name == written.compact)]
    types = (node for holder in holders for node in holder.find("template_type"))
    return next((node for node in types if node.name == "MatmulType"), None)
