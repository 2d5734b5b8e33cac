"""Reciprocal or Rsqrt, which are estimates good to about three digits.

They miss even a float16 tolerance. Use Div, or Sqrt and Div, unless a refinement step follows.
"""

from collections.abc import Iterator

from ..rule import Example, Match, Rule
from ..subject import ReviewSubject


def _check(subject: ReviewSubject) -> Iterator[Match]:
    for vector in subject.vectors:
        if (name := vector.call.name) in ("Reciprocal", "Rsqrt"):
            exact = "Div" if name == "Reciprocal" else "Sqrt and Div"
            yield Match(
                vector.call.node, f"{name} is only an estimate, good to about three digits. {exact} would be accurate."
            )


RULE = Rule(
    layer="api",
    item="No estimate stands in for a division",
    kind="approximation",
    likelihood=5,
    signatures=("slightly-off",),
    shows_as=("approximation",),
    example=Example(
        "arithmetic",
        "Reciprocal(b, b, n);\nMul(a, a, b, n);",
        "Div(a, a, b, n);",
    ),
    check=_check,
)
