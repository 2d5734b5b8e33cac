"""Reciprocal or Rsqrt, which are estimates good to about three digits.

They miss even a float16 tolerance. Use Div, or Sqrt and Div, unless a refinement step follows.
"""

from collections.abc import Iterator

from ....core.kinds.arithmetic import APPROXIMATION
from ....core.messages import say
from ....core.signature import Mark
from ..rule import Match, Rule, RuleExample
from ..subject import ReviewSubject


def _check(subject: ReviewSubject) -> Iterator[Match]:
    for call in (vector.call for vector in subject.vectors):
        if call.name == "Reciprocal":
            message = say("Reciprocal is only an estimate, good to about three digits. Div would be accurate.")
            yield Match(call.node, message)
        elif call.name == "Rsqrt":
            message = say("Rsqrt is only an estimate, good to about three digits. Sqrt and Div would be accurate.")
            yield Match(call.node, message)


RULE = Rule(
    layer="api",
    item=say("No estimate stands in for a division"),
    kind=APPROXIMATION,
    likelihood=5,
    signatures=(Mark.SLIGHTLY_OFF,),
    shows_as=(APPROXIMATION,),
    example=RuleExample(
        "arithmetic",
        "Reciprocal(b, b, n);\nMul(a, a, b, n);",
        "Div(a, a, b, n);",
    ),
    check=_check,
)
