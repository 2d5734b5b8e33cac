"""An operator binds otherwise than the expression seems to mean, for want of brackets.

`a / b == 0 ? b + tiny : b` only compares the quotient, and its result is the divisor.
`flags & MASK == 0` compares the mask. Put brackets round the part that is meant to come first.
"""

from collections.abc import Iterator

from ....core.kinds.arithmetic import LOGIC
from ....core.messages import say
from ....instrument.cpp.program import Program
from ....instrument.cpp.syntax import Node
from ..rule import Match, Rule, RuleExample
from ..subject import ReviewSubject

_COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")


def _check(subject: ReviewSubject) -> Iterator[Match]:
    program = subject.program
    for file in (*program.kernel_files, *program.host_files):
        for node in file.root.find("conditional_expression"):
            if division := _swallowed_division(program, node):
                message = say(
                    "`?:` binds last, so `{division}` is only compared, and the result is never that quotient.",
                    division=division.code,
                )
                yield Match(node, message)
        for node in file.root.find("binary_expression"):
            if _masks_with_a_comparison(program, node):
                message = say(
                    "`{comparison}` is evaluated before the `{operator}`.",
                    comparison=node["right"].code,
                    operator=node.operator,
                )
                yield Match(node, message)


def _swallowed_division(program: Program, choice: Node) -> Node | None:
    """Returns the `a / b` of `a / b == 0 ? ... : b`, where the choice was meant to be the divisor."""
    condition = choice["condition"]
    if condition.operator not in _COMPARISONS or (division := condition["left"]).operator != "/":
        return None
    divisor, bound = division["right"].stripped().compact, condition["right"].stripped().compact
    others = [result for result in choice.children[1:] if result.stripped().compact != divisor]
    if len(others) != 1:
        return None
    # The other result stands in for a divisor that is too small. `total / tile > 0 ? tile : total` has no such.
    parts = {node.stripped().compact for node in others[0].walk()}
    is_nudged = others[0].stripped().operator == "+" and divisor in parts
    is_floor = others[0].stripped().compact == bound and program.category_of(division) == "real"
    return division if is_nudged or is_floor else None


def _masks_with_a_comparison(program: Program, node: Node) -> bool:
    if node.operator not in ("&", "|", "^") or node["right"].operator not in ("==", "!="):
        return False
    return node["left"].stripped().operator not in _COMPARISONS and program.category_of(node["left"]) == "integer"


RULE = Rule(
    layer="basics",
    item=say("Operators bind as the expressions mean them to"),
    kind=LOGIC,
    likelihood=9,
    example=RuleExample(
        "arithmetic",
        "Muls(a, a, 1.0f / alpha == 0 ? alpha + 1e-6f : alpha, n);\nAdd(a, a, b, n);",
        "Muls(a, a, 1.0f / (alpha == 0 ? alpha + 1e-6f : alpha), n);\nAdd(a, a, b, n);",
    ),
    check=_check,
)
