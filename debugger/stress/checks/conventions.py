"""Other scalars and the gradients; and, for any wrong result, whether it is right for a misreading of the arguments."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations, permutations

from ....core.dtypes import FLOATS
from ....core.sample import Example, Guess, Sample, Scalars
from ...report.stress import Failure
from ..narrowing import narrow_beside
from ..session import NotApplicable, Session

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


def check(session: Session) -> str:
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


def _other_scalars(example: Example) -> Iterator[Scalars]:
    """All different from each other. A negative one is tried only where the example leaves room for it."""
    for name, value in example.scalars:
        candidates = [0.375, 1.75, *[-0.625] * (value is None or value <= 0)]
        yield from (((name, other),) for other in (*candidates, *[value * 3] * bool(value)) if other != value)  # type: ignore[operator]
    if len(example.scalars) > 1:
        yield tuple((name, 0.375 + 0.75 * at) for at, (name, _) in enumerate(example.scalars))


def _scalars(session: Session, base: Sample) -> list[str]:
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


def _gradients(session: Session, base: Sample) -> list[str]:
    if base.dtype not in FLOATS or not base.data:
        return []
    answer = session.ask(sample := replace(base, mode="gradients"))
    if answer.fails and not answer.is_mild:
        name = base.operands[base.data[answer.output]].name
        narrow_beside(
            session, session.report("gradient", f"The gradient of {name} is wrong: {answer.detail}.", sample), base
        )
    return ["gradients"] * (answer.passes or answer.fails)


def _explain(session: Session) -> None:
    for failure in list(session.stress.failures):
        sample, answer = failure.original, failure.answer
        if failure.kind not in _WORTH_EXPLAINING or not sample or not answer or answer.verdict != "wrong":
            continue
        if math.prod(sample.shape) >= _FEWEST_ELEMENTS:
            _rename(session, failure, session.explain(sample, [*_guesses(session.examples[sample.example], sample)]))


def _rename(session: Session, failure: Failure, guess: Guess | None) -> None:
    if guess is None:
        return
    if any(other.message.startswith(guess.text) for other in session.stress.failures):
        session.stress.failures.remove(failure)
        return
    failure.evidence.insert(0, failure.message)
    failure.check, failure.kind, failure.severity = "conventions", guess.kind, "error"
    failure.message = f"{guess.text}: the reference then gives the same result."


def _guesses(example: Example, sample: Sample) -> Iterator[Guess]:
    names, order = [operand.name for operand in sample.operands], range(len(sample.operands))
    if sample.mode == "gradients":
        kind = "backward-argument"
        yield Guess(kind, "The backward pass is given the input where it needs the output", saved="input")
        yield Guess(kind, "The backward pass is given the output where it needs the input", saved="output")
        yield Guess(kind, "The backward pass takes the saved output for the input", saved="output twice")
    alike = [(a, b) for a, b in permutations(sample.data, 2) if sample.operands[a].shape == sample.operands[b].shape]
    for a, b in alike:
        swapped = tuple({a: b, b: a}.get(at, at) for at in order)
        yield from [Guess("swapped-operands", f"{names[a]} and {names[b]} are swapped", swapped)] * (a < b)
    for a, b in alike:
        yield Guess(
            "swapped-operands",
            f"{names[b]} is used in place of {names[a]}",
            tuple(b if at == a else at for at in order),
        )
    yield from _about_scalars(example, dict(example.scalars) | dict(sample.scalars))
    yield Guess(
        "parameter-at-zero", "The result is also clipped above 0, as by an upper bound left at zero", clip="max"
    )
    yield Guess("parameter-at-zero", "The result is also clipped below 0, as by a lower bound left at zero", clip="min")
    for at, (forward, inverse) in (
        (at, pair) for at in sample.data for pair in _FORWARD.items() if len(sample.data) > 1
    ):
        yield Guess(
            "backward-argument",
            f"{names[at]} is taken for the input of {forward}, and is its output",
            through=(at, forward),
        )
        yield Guess(
            "backward-argument",
            f"{names[at]} is taken for the output of {forward}, and is its input",
            through=(at, inverse),
        )


def _about_scalars(example: Example, values: dict[str, float | None]) -> Iterator[Guess]:
    for a, b in combinations(values, 2):
        yield Guess("swapped-parameters", f"{a} and {b} are swapped", scalars=((a, values[b]), (b, values[a])))
    for name, value in values.items():
        for usual in dict.fromkeys(v for n, v in (*example.defaults, *example.scalars) if n == name and v != value):
            yield Guess("ignored-parameter", f"{name} is ignored, as if it were {usual}", scalars=((name, usual),))
    for name, value in values.items():
        yield from [Guess("parameter-at-zero", f"{name} is left at 0", scalars=((name, 0.0),))] * (value != 0)
        yield from [Guess("ignored-parameter", f"{name} is ignored, as if it were 1", scalars=((name, 1.0),))] * (
            value != 1
        )
    for a, b in permutations(values, 2):
        yield Guess("swapped-parameters", f"{b} is used in place of {a}", scalars=((a, values[b]),))
