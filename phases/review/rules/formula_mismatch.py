"""The kernel's calls compute something else than the design's formula or the test's reference.

The formula is read off a dry run, and both are evaluated on sample rows. If changing one call makes them
agree, that call is blamed. Any algebraically equal form passes.
"""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from ....core.finding import Related
from ....instrument.dryrun.values import Term
from ..formula.computed import Computed
from ..formula.terms import LEAVES, evaluate, show, walk
from ..rule import Example, Match, Rule, Unchecked
from ..subject import ReviewSubject

_LARGE = 1000.0
_INTERCHANGEABLE = (
    ("+", "-", "*", "/", "max", "min"),
    ("exp", "log", "sqrt", "rsqrt", "reciprocal"),
    ("sum", "amax", "amin"),
)


def _agree(actual: np.ndarray, expected: np.ndarray) -> bool:
    """Loose enough for the usual approximations of GELU."""
    actual, expected = np.broadcast_arrays(actual, expected)
    defined = np.isfinite(expected)
    return bool(np.allclose(actual[defined], expected[defined], rtol=5e-3, atol=2e-3))


def _variants(term: Term, earlier: list[Any]) -> Iterator[Term]:
    for at in range(len(term.operands)):
        yield from (Term(term.op, (*term.operands[:at], other, *term.operands[at + 1 :])) for other in earlier)
    yield from (Term(op, term.operands) for group in _INTERCHANGEABLE if term.op in group for op in group)
    yield Term(term.op, term.operands[::-1])
    yield from (Term("constant", (operand,)) for operand in term.operands)


def _culprit(
    computed: Computed, leaves: Mapping[str, Term], samples: dict[str, Any], wanted: np.ndarray
) -> tuple[Term, Term] | None:
    steps = [term for term in walk(computed.term) if term.op not in LEAVES and term.node][:24]
    # Dropping a guard, such as the subtraction of a maximum, can mend the algebra and overflow.
    large = {name: value * _LARGE if np.ndim(value) else value for name, value in samples.items()}
    finite = np.isfinite(evaluate(computed.term, large)[computed.term]).all()
    for number, term in reversed(list(enumerate(steps))):
        negated = [-operand for operand in term.operands if not isinstance(operand, Term)]
        for variant in _variants(term, [*leaves.values(), *negated, *steps[max(number - 8, 0) : number]]):
            if _agree(evaluate(computed.term, samples, {term: variant})[computed.term], wanted) and (
                not finite or np.isfinite(evaluate(computed.term, large, {term: variant})[computed.term]).all()
            ):
                return term, variant
    return None


def _check(subject: ReviewSubject) -> Iterator[Match]:
    subject.runs()
    if not subject.computed:
        raise Unchecked("the output is not a plain function of each element or row")
    if not subject.expected:
        raise Unchecked("neither design.md nor a test has a formula that can be read")
    for computed in subject.computed:
        trials = [(expected, computed.samples(subject.leaves, expected.fixed)) for expected in subject.expected]
        results = [(evaluate(computed.term, s)[computed.term], evaluate(e.term, s)[e.term]) for e, s in trials]
        if any(_agree(*pair) for pair in results):
            continue
        (expected, samples), (_, wanted) = trials[0], results[0]
        message = f"The kernel computes `{show(computed.term)}`, but {expected.source} is `{show(expected.term)}`."
        found = _culprit(computed, subject.leaves, samples, wanted)
        if found:
            remedy = "without this step" if found[1].op == "constant" else f"if this step is `{show(found[1])}`"
            message += f" They agree {remedy}."
        blamed = found[0] if found else computed.term
        yield Match(blamed.node or computed.store.node, message, (Related(expected.location, expected.source),))
        return


RULE = Rule(
    layer="basics",
    item="The calls compute the stated formula",
    kind="formula",
    likelihood=8,
    yields_to=("unguarded-domain",),
    example=Example(
        "arithmetic",
        "Muls(b, b, alpha, n);\nAdd(a, a, b, n);",
        "Axpy(b, a, alpha, n);\nAdds(a, b, 0.0f, n);",
    ),
    check=_check,
)
