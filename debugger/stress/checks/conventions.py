"""Other scalars and the gradients; and, for any wrong result, whether it is right for a misreading of the arguments."""

import math
from collections.abc import Iterator
from dataclasses import replace

from ....core.dtypes import FLOATS
from ....core.sample import ExampleCall, Guess, Sample, Scalars
from ...report.stress import Failure
from ..guesses import guesses_for
from ..narrowing import narrow_beside
from ..session import NotApplicable, StressRun

# Forward functions whose backward needs their output, and their inverses.
_FORWARD = {"sigmoid": "logit", "tanh": "atanh", "exp": "log", "sqrt": "square"}
_WORTH_EXPLAINING = (
    "wrong-result",
    "other-values",
    "other-sign",
    "degenerate-input",
    "large-value",
    "other-scalars",
    "gradient",
)
_FEWEST_ELEMENTS = 8  # fewer may agree by chance


def check(session: StressRun) -> str:
    tried = ["misread arguments"]
    try:
        bases = session.to_vary(needs_reference=True, unless_fixed=False)
    except NotApplicable:
        if not session.stress.failures:
            raise
        bases = []
    _explain(session)
    for base in bases[:1]:
        tried += _scalars(session, base) + _gradients(session, base)
    _explain(session)
    return ", ".join(tried)


def _other_scalars(example: ExampleCall) -> Iterator[Scalars]:
    """All different from each other. A negative one is tried only where the example leaves room for it."""
    for name, value in example.scalars:
        candidates = [0.375, 1.75, *[-0.625] * (value is None or value <= 0)]
        yield from (((name, other),) for other in (*candidates, *[value * 3] * bool(value)) if other != value)  # type: ignore[operator]
    if len(example.scalars) > 1:
        yield tuple((name, 0.375 + 0.75 * at) for at, (name, _) in enumerate(example.scalars))


def _scalars(session: StressRun, base: Sample) -> list[str]:
    example = session.examples[base.example]
    for scalars in _other_scalars(example) if not example.fixed else ():
        sample = replace(base, scalars=scalars)
        if (answer := session.ask(sample)).fails and not answer.is_mild:
            given = " and ".join(f"{name}={value:g}" for name, value in scalars)
            # A recorded reference has only numbers, which were matched with the arguments by their values.
            severity = "warning" if example.is_recorded else "error"
            failure = session.report("other-scalars", f"It fails with {given}: {answer.detail}.", sample, severity)
            narrow_beside(session, failure, base)
            break
    return [f"other values of {', '.join(name for name, _ in example.scalars)}"] * bool(example.scalars)


def _gradients(session: StressRun, base: Sample) -> list[str]:
    if base.dtype not in FLOATS or not base.data:
        return []
    answer = session.ask(sample := replace(base, mode="gradients"))
    if answer.fails and not answer.is_mild:
        name = base.operands[base.data[answer.output]].name
        narrow_beside(
            session, session.report("gradient", f"The gradient of {name} is wrong: {answer.detail}.", sample), base
        )
    return ["gradients"] * (answer.passes or answer.fails)


def _explain(session: StressRun) -> None:
    for failure in list(session.stress.failures):
        sample, answer = failure.original, failure.answer
        if failure.kind not in _WORTH_EXPLAINING or not sample or not answer or answer.verdict != "wrong":
            continue
        if math.prod(sample.shape) >= _FEWEST_ELEMENTS:
            _rename(session, failure, session.explain(sample, [*guesses_for(session.examples[sample.example], sample)]))


def _rename(session: StressRun, failure: Failure, guess: Guess | None) -> None:
    if guess is None:
        return
    if any(other.message.startswith(guess.description) for other in session.stress.failures):
        session.stress.failures.remove(failure)
        return
    failure.evidence.insert(0, failure.message)
    failure.check, failure.kind, failure.severity = "conventions", guess.kind, "error"
    failure.message = f"{guess.description}: the reference then gives the same result."
