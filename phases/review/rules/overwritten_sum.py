"""A variable starts at zero, and a loop assigns to it where it should add.

Only the last round then counts, so the result is right as long as the loop runs once. Write `+=`.
"""

from collections.abc import Iterator

from ....core.kinds.arithmetic import LOGIC
from ....core.messages import say
from ....instrument.cpp.flow import kernel_loops
from ....instrument.cpp.program import Program
from ....instrument.cpp.symbols import Variable
from ....instrument.cpp.syntax import Node
from ..rule import Match, Rule, RuleExample
from ..subject import ReviewSubject


def _check(subject: ReviewSubject) -> Iterator[Match]:
    program = subject.program
    for loop in kernel_loops(program):
        body = loop.get("body")
        if body is None or any(body.find("break_statement", "return_statement")):
            continue
        for assignment in body.find("assignment_expression"):
            is_in_every_round = assignment.statement is body or assignment.statement.parent is body
            variable = program.resolve(assignment["left"])
            if assignment.operator == "=" and is_in_every_round and variable and _is_lost(program, variable, loop):
                message = say(
                    "`{name}` starts at 0 and is overwritten in each round, so only the last round counts.",
                    name=variable.name,
                )
                yield Match(assignment, message)


def _is_lost(program: Program, variable: Variable, loop: Node) -> bool:
    """Tells whether a local real number starts at 0, and the loop's one mention of it is for a use after the loop."""
    if variable.scope is None or variable.initialiser is None or program.category(variable) != "real":
        return False
    if variable.initialiser.stripped().text.strip("0.fF") or loop.contains(variable.declarator):
        return False
    mentions = [node for node, used in program.uses(variable.scope) if used is variable]
    return sum(map(loop.contains, mentions)) == 1 and any(node.start >= loop.end for node in mentions)


_EXAMPLE = "float s = 0.0f;\nfor (int i = 0; i < 4; i++) {\ns += alpha / 4;\n}\nMuls(a, a, s, n);\nAdd(a, a, b, n);"

RULE = Rule(
    layer="basics",
    item=say("Sums keep every round of their loop"),
    kind=LOGIC,
    likelihood=8,
    example=RuleExample("arithmetic", _EXAMPLE.replace("+=", "="), _EXAMPLE),
    check=_check,
)
