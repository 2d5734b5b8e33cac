"""Other scalars and the gradients; and, for any wrong result, whether it is right for a misreading of the arguments."""

import math
from collections.abc import Iterator
from dataclasses import replace

from ....core.dtypes import FLOATS
from ....core.kinds.stress import (
    DEGENERATE_INPUT,
    GRADIENT,
    LARGE_VALUE,
    OTHER_SCALARS,
    OTHER_SIGN,
    OTHER_VALUES,
    WRONG_RESULT,
)
from ....core.messages import NOTHING, Message, listed, say
from ....core.sample import ExampleCall, Guess, Sample, Scalars
from ...report.stress import Failure
from ..guesses import guesses_for
from ..narrowing import narrow_beside
from ..run import NotApplicable, StressRun

# Failures on ordinary values at an ordinary size, which a misread argument could explain.
_WORTH_EXPLAINING = (WRONG_RESULT, OTHER_VALUES, OTHER_SIGN, DEGENERATE_INPUT, LARGE_VALUE, OTHER_SCALARS, GRADIENT)
_FEWEST_ELEMENTS = 8  # fewer may agree by chance
# Every float type holds these exactly, and none is a likely default.
_BELOW_ONE, _ABOVE_ONE, _NEGATIVE, _APART = 0.375, 1.75, -0.625, 0.75


def check(run: StressRun) -> Message:
    """Explains the failures so far, tries other scalars and the gradients, and explains those failures too."""
    try:
        base = run.bases_to_vary(needs_reference=True, allows_fixed=True)[0]
    except NotApplicable:
        if not run.stress.failures:
            raise
        base = None
    tried = [say("misread arguments")]
    _explain_failures(run)
    if base:
        tried.append(_try_scalars(run, base))
        tried.append(_try_gradients(run, base))
    _explain_failures(run)
    return listed(tried)


def _other_scalars(example: ExampleCall) -> Iterator[Scalars]:
    """Yields other values for one scalar at a time, and last different ones for all at once."""
    for name, value in example.scalars:
        others = [_BELOW_ONE, _ABOVE_ONE]
        if value is None or value <= 0:  # a positive one may have to be positive
            others.append(_NEGATIVE)
        if value:
            others.append(value * 3)
        for other in others:
            if other != value:
                yield ((name, other),)
    if len(example.scalars) > 1:
        yield tuple((name, _BELOW_ONE + _APART * at) for at, (name, _) in enumerate(example.scalars))


def _try_scalars(run: StressRun, base: Sample) -> Message:
    example = run.example_of(base)
    if not example.scalars:
        return NOTHING
    tried = say("other values of {names}", names=listed(name for name, _ in example.scalars))
    if example.fixed:
        return tried
    for scalars in _other_scalars(example):
        sample = replace(base, scalars=scalars)
        answer = run.ask(sample)
        if answer.fails and not answer.is_mild:
            smallest = narrow_beside(run, sample, base)
            given = listed((f"{name}={value:g}" for name, value in scalars), " and ")
            message = say("It fails with {scalars}: {detail}.", scalars=given, detail=smallest.answer.detail)
            # A recorded reference has only numbers, which were matched with the arguments by their values.
            severity = "warning" if example.is_recorded else "error"
            run.report(OTHER_SCALARS, message, smallest.sample, severity=severity, original=sample)
            break
    return tried


def _try_gradients(run: StressRun, base: Sample) -> Message:
    if base.dtype not in FLOATS or not base.data:
        return NOTHING
    sample = replace(base, mode="gradients")
    answer = run.ask(sample)
    if answer.fails and not answer.is_mild:
        smallest = narrow_beside(run, sample, base)
        name = base.operands[base.data[smallest.answer.output]].name
        message = say("The gradient of {name} is wrong: {detail}.", name=name, detail=smallest.answer.detail)
        run.report(GRADIENT, message, smallest.sample, original=sample)
    return say("gradients") if answer.is_decided else NOTHING


def _explain_failures(run: StressRun) -> None:
    """Guesses on each failure as it was first seen, since a narrowed one has too few elements to tell."""
    for failure in list(run.stress.failures):
        sample, answer = failure.original, failure.answer
        if failure.kind not in _WORTH_EXPLAINING or not sample or not answer or answer.verdict != "wrong":
            continue
        if math.prod(sample.shape) < _FEWEST_ELEMENTS:
            continue
        if guess := run.explain(sample, list(guesses_for(run.example_of(sample), sample))):
            _take_over(run, failure, guess)


def _take_over(run: StressRun, failure: Failure, guess: Guess) -> None:
    """Reports a failure as the mistake that explains it, or drops it if that has been reported."""
    if any(other.guess and other.guess.identity == guess.identity for other in run.stress.failures):
        run.stress.failures.remove(failure)
        return
    failure.check, failure.guess = "conventions", guess
    failure.amend(
        kind=guess.kind,
        severity="error",
        message=say("{mistake}: the reference then gives the same result.", mistake=guess.description),
        evidence=(failure.finding.message, *failure.finding.evidence),
    )
