"""A division, logarithm, root or exponential that ordinary inputs drive to NaN or Inf.

The kernel's formula is evaluated in float32 on rows of zeros, of one value, and of large values. Add an
epsilon, clamp, or subtract the maximum. A function applied straight to an input has that input's domain,
and is not flagged; nor is a case in which the stated formula is not finite either.
"""

from collections.abc import Iterator

import numpy as np

from ....instrument.dryrun.values import Term
from ..formula.terms import LEAVES, REDUCTIONS, evaluate, show, walk
from ..rule import Example, Match, Rule, Unchecked
from ..subject import ReviewSubject

_CASES = {"a row of zeros": 0.0, "a row of equal values": 1.0, "values near 100": 100.0, "values near -100": -100.0}


def _first_to_fail(root: Term, values: dict[Term, np.ndarray]) -> Term:
    """Walks from the result back along operands that are not finite."""
    failing = [part for part in root.operands if isinstance(part, Term) and not np.isfinite(values[part]).all()]
    return _first_to_fail(failing[0], values) if failing else root


def _check(subject: ReviewSubject) -> Iterator[Match]:
    subject.runs()
    if not subject.computed:
        raise Unchecked("the output is not a plain function of each element or row")
    for computed in subject.computed:
        usual = computed.samples(subject.leaves, {})
        for case, value in _CASES.items():
            samples = {
                name: np.float32(x) if np.ndim(x) == 0 else np.full_like(x[:1], value, np.float32)
                for name, x in usual.items()
            }
            values = evaluate(computed.term, samples)
            if np.isfinite(values[computed.term]).all():
                continue
            term = _first_to_fail(computed.term, values)
            stated = [
                np.isfinite(evaluate(e.term, {n: x.astype(np.float64) for n, x in samples.items()})[e.term]).all()
                for e in subject.expected
            ]
            is_derived = any(part.op in REDUCTIONS for part in walk(term)) or (
                term.op == "exp" and np.isnan(values[computed.term]).any()
            )
            if term.node and term.op not in LEAVES and (any(stated) if stated else is_derived):
                yield Match(
                    term.node, f"For {case}, `{show(term)}` is {values[term].ravel()[0]}, and the output is not finite."
                )


RULE = Rule(
    layer="boundaries",
    item="Div, Ln, Sqrt and Exp stay within their domains",
    kind="domain",
    likelihood=7,
    signatures=("non-finite",),
    shows_as=("non-finite",),
    example=Example(
        "arithmetic",
        "Exp(b, b, n);\nAdds(b, b, 1.0f, n);\nLn(b, b, n);\nAdd(a, a, b, n);",
        "Mins(b, b, 80.0f, n);\nExp(b, b, n);\nAdds(b, b, 1.0f, n);\nLn(b, b, n);\nAdd(a, a, b, n);",
    ),
    check=_check,
)
