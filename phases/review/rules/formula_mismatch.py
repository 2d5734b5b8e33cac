"""The kernel's calls compute something other than the design's formula or the test's reference.

The formula is read off a dry run, and both are evaluated on sample rows. If changing one call makes them
agree, that call is blamed. Any algebraically equal form passes.
"""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from ....core.finding import Related
from ....core.kinds.arithmetic import FORMULA
from ....core.messages import NOTHING, say, sentences
from ....instrument.dryrun.values import Term
from ..formula.terms import LEAVES, evaluate, show, walk
from ..rule import Match, Rule, RuleExample
from ..runs.view import Unchecked
from ..subject import ReviewSubject

# Loose enough for the usual approximations of GELU.
_RTOL, _ATOL = 5e-3, 2e-3
# Samples are scaled by this to make an unguarded exponential overflow.
_LARGE = 1000.0
# How many steps are tried as the wrong one, and how many earlier results as an operand of each. Both bound the time.
_MOST_STEPS, _MOST_EARLIER = 24, 8
_INTERCHANGEABLE = (
    ("+", "-", "*", "/", "max", "min"),
    ("exp", "log", "sqrt", "rsqrt", "reciprocal"),
    ("sum", "amax", "amin"),
)


def _check(subject: ReviewSubject) -> Iterator[Match]:
    subject.require_formula()
    if not subject.stated:
        raise Unchecked(say("neither design.md nor a test has a formula that can be read"))
    for computed in subject.computed:
        trials = [(stated, computed.samples(subject.leaves, stated.fixed)) for stated in subject.stated]
        if any(_agree(_value(computed.term, samples), _value(stated.term, samples)) for stated, samples in trials):
            continue
        stated, samples = trials[0]
        difference = say(
            "The kernel computes `{computed}`, but {source} is `{stated}`.",
            computed=show(computed.term),
            source=stated.description,
            stated=show(stated.term),
        )
        blamed, remedy = computed.term, NOTHING
        if found := _one_change(computed.term, subject.leaves, samples, _value(stated.term, samples)):
            blamed, replacement = found
            if replacement.op == "constant":
                remedy = say("They agree without this step.")
            else:
                remedy = say("They agree if this step is `{step}`.", step=show(replacement))
        related = (Related(stated.location, stated.description),)
        yield Match(blamed.node or computed.store.node, sentences(difference, remedy), related)
        return


def _value(term: Term, samples: Mapping[str, Any], replaced: Mapping[Term, Term] | None = None) -> np.ndarray:
    return evaluate(term, samples, replaced)[term]


def _agree(actual: np.ndarray, expected: np.ndarray) -> bool:
    actual, expected = np.broadcast_arrays(actual, expected)
    defined = np.isfinite(expected)
    return bool(np.allclose(actual[defined], expected[defined], rtol=_RTOL, atol=_ATOL))


def _one_change(
    formula: Term, leaves: Mapping[str, Term], samples: dict[str, Any], wanted: np.ndarray
) -> tuple[Term, Term] | None:
    """Returns the last step whose change gives the wanted values, and what it becomes."""
    steps = [term for term in walk(formula) if term.op not in LEAVES and term.node][:_MOST_STEPS]
    # Dropping a guard, such as the subtraction of a maximum, can mend the algebra and overflow.
    large = {name: value * _LARGE if np.ndim(value) else value for name, value in samples.items()}
    was_finite = np.isfinite(_value(formula, large)).all()
    for number, step in reversed(list(enumerate(steps))):
        negated = [-operand for operand in step.operands if not isinstance(operand, Term)]
        earlier = steps[max(number - _MOST_EARLIER, 0) : number]
        for variant in _variants(step, [*leaves.values(), *negated, *earlier]):
            if not _agree(_value(formula, samples, {step: variant}), wanted):
                continue
            if not was_finite or np.isfinite(_value(formula, large, {step: variant})).all():
                return step, variant
    return None


def _variants(step: Term, others: list[Any]) -> Iterator[Term]:
    """Yields the step with another operand, with another operation, with its operands exchanged, and left out."""
    operands = step.operands
    for at in range(len(operands)):
        yield from (Term(step.op, (*operands[:at], other, *operands[at + 1 :])) for other in others)
    yield from (Term(op, operands) for group in _INTERCHANGEABLE if step.op in group for op in group)
    yield Term(step.op, operands[::-1])
    yield from (Term("constant", (operand,)) for operand in operands)


RULE = Rule(
    layer="basics",
    item=say("The calls compute the stated formula"),
    kind=FORMULA,
    likelihood=8,
    yields_to=("unguarded-domain",),
    example=RuleExample(
        "arithmetic",
        "Muls(b, b, alpha, n);\nAdd(a, a, b, n);",
        "Axpy(b, a, alpha, n);\nAdds(a, b, 0.0f, n);",
    ),
    check=_check,
)
