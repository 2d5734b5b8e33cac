"""A division, logarithm, root or exponential that ordinary inputs drive to NaN or Inf.

The kernel's formula is evaluated in float32 on rows of zeros, of one value, and of large values. Add an
epsilon, clamp, or subtract the maximum. A function applied straight to an input has that input's domain,
and is not flagged; nor is a case in which the stated formula is not finite either.
"""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from ....core.kinds.arithmetic import (
    DOMAIN,
    NON_FINITE,
    NON_FINITE_RESULT,
)
from ....core.messages import say
from ....core.signature import Mark
from ....instrument.ascendc import api
from ....instrument.ascendc.calls import CALLS
from ....instrument.dryrun.values import Term
from ..formula.terms import LEAVES, REDUCTIONS, evaluate, show, walk
from ..rule import Match, Rule, RuleExample
from ..runs.traced import TracedRun
from ..runs.view import Unchecked
from ..subject import ReviewSubject

_ROWS = (
    (say("a row of zeros"), 0.0),
    (say("a row of equal values"), 1.0),
    (say("values near 100"), 100.0),
    (say("values near -100"), -100.0),
)
# Operations, as the table of calls names them, that have a limited domain, and those that are defined everywhere.
_PARTIAL = ("/", "reciprocal", "log", "log2", "log10", "sqrt", "rsqrt", "exp")
_TOTAL = (
    *("+", "-", "*", "max", "min", "abs", "relu", "leaky_relu", "multiply_add", "scale_add"),
    *("sum", "amax", "amin", "cast", "constant"),
)


def _check(subject: ReviewSubject) -> Iterator[Match]:
    subject.require_formula()
    for computed in subject.computed:
        usual = computed.samples(subject.leaves, {})
        for description, value in _ROWS:
            samples = {
                name: np.full_like(sample[:1], value, np.float32) if np.ndim(sample) else np.float32(sample)
                for name, sample in usual.items()
            }
            values = evaluate(computed.term, samples)
            if np.isfinite(values[computed.term]).all():
                continue
            step = _first_to_fail(computed.term, values)
            if step.node and step.op not in LEAVES and _should_be_finite(subject, samples, step, values[computed.term]):
                message = say(
                    "For {inputs}, `{step}` is {value}, and the output is not finite.",
                    inputs=description,
                    step=show(step),
                    value=float(values[step].ravel()[0]),
                )
                yield Match(step.node, message)


def _first_to_fail(root: Term, values: dict[Term, np.ndarray]) -> Term:
    """Walks from the result back along operands that are not finite."""
    failing = [part for part in root.operands if isinstance(part, Term) and not np.isfinite(values[part]).all()]
    return _first_to_fail(failing[0], values) if failing else root


def _should_be_finite(subject: ReviewSubject, samples: Mapping[str, Any], step: Term, output: np.ndarray) -> bool:
    """Asks the stated formulas. With none, it goes by whether the kernel itself made the operand that fails."""
    if subject.stated:
        precise = {name: sample.astype(np.float64) for name, sample in samples.items()}
        return any(np.isfinite(evaluate(stated.term, precise)[stated.term]).all() for stated in subject.stated)
    is_after_reduction = any(part.op in REDUCTIONS for part in walk(step))
    return is_after_reduction or (step.op == "exp" and bool(np.isnan(output).any()))


def _check_trace(subject: ReviewSubject, run: TracedRun) -> Iterator[Match]:
    """Finds a call that left its domain on the failing inputs, or confirms that none could on any."""
    for hazard in run.hazards(NON_FINITE_RESULT):
        name = hazard.facts["api"]
        if name in CALLS and CALLS[name].operation in _PARTIAL:
            message = say("For {run}, {call} makes NaN or Inf, which reaches the output.", run=run.label, call=name)
            yield Match(run.call_at(hazard.site).node, message)
    # After a GetValue the scalar unit computes on data too, which no trace shows.
    for name in {use.api for use in run.instructions} - set(api.COPIES):
        if name not in CALLS or CALLS[name].operation not in _TOTAL:
            raise Unchecked(say("a trace does not show what other inputs would do to its divisions and functions"))


RULE = Rule(
    layer="boundaries",
    item=say("Div, Ln, Sqrt and Exp stay within their domains"),
    kind=DOMAIN,
    likelihood=7,
    signatures=(Mark.NON_FINITE,),
    shows_as=(Mark.NON_FINITE, NON_FINITE),
    example=RuleExample(
        "arithmetic",
        "Exp(b, b, n);\nAdds(b, b, 1.0f, n);\nLn(b, b, n);\nAdd(a, a, b, n);",
        "Mins(b, b, 80.0f, n);\nExp(b, b, n);\nAdds(b, b, 1.0f, n);\nLn(b, b, n);\nAdd(a, a, b, n);",
    ),
    check=_check,
    check_trace=_check_trace,
)
