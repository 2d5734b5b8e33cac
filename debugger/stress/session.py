"""What the checks share: the operator's examples, the clock, and the failures so far."""

import contextlib
import math
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from ...backends.runner.stress_client import StressClient
from ...core.finding import Severity
from ...core.sample import Answer, ExampleCall, Guess, Sample
from ...core.trial import Backend, TestResult
from ..report.stress import Failure, Stress

MOST_ELEMENTS = 2**22
_FEWEST_ELEMENTS = 32
_GRACE = 1.0  # seconds by which a call may outlast the budget
_QUICK_HANG, _HANG_FACTOR = 0.5, 20


class OutOfTime(Exception):
    pass


class NotApplicable(Exception):
    """The check cannot be made on this operator, for the reason given."""


@dataclass(frozen=True)
class Tested:
    """An operator of a project, and what its tests did."""

    backend: Backend
    results: list[TestResult]


class StressRun:
    def __init__(self, client: StressClient, stress: Stress, tested: Tested | None, timeout: float, runs: int) -> None:
        self.client, self.stress, self.tested, self.runs = client, stress, tested, runs
        self.examples: list[ExampleCall] = client.examples
        self.end = self.check_end = time.monotonic() + stress.budget
        self.check, self.calls, self.compared = "", 0, 0
        self._timeout, self._slowest, self._has_hung = timeout, 0.0, False
        self._answers: dict[tuple[str, bool], Answer] = {}  # by repr, since 0.0 == -0.0

    @property
    def is_emulated(self) -> bool:
        return self.tested is not None and self.tested.backend.is_emulated

    @property
    def limit(self) -> float:
        """Once one call has waited the whole limit out, much less tells a hang. The emulator sees most by itself."""
        is_hasty = self._has_hung and not self.is_emulated
        return min(self._timeout, max(_QUICK_HANG, _HANG_FACTOR * self._slowest)) if is_hasty else self._timeout

    def look_at_the_clock(self) -> None:
        if time.monotonic() > self.check_end:
            raise OutOfTime

    @contextlib.contextmanager
    def overtime(self, seconds: float) -> Iterator[None]:
        """For following a failure up, which is worth more than the next call. It ends quietly, within the budget."""
        usual, self.check_end = self.check_end, min(self.end, time.monotonic() + seconds)
        try:
            with contextlib.suppress(OutOfTime):
                yield
        finally:
            self.check_end = usual

    def ask(self, sample: Sample, detail: bool = False, again: bool = False) -> Answer:
        if (key := (repr(sample), detail)) not in self._answers or again:
            self.look_at_the_clock()
            seconds = min(self.limit, self.end - time.monotonic() + _GRACE)
            answer, self.calls = self.client.run(sample, seconds, detail), self.calls + 1
            if answer.verdict == "hang" and not answer.launches and seconds < self.limit:
                raise OutOfTime
            self._has_hung |= answer.verdict == "hang"
            self._slowest = max(self._slowest, answer.seconds * answer.passes)
            self.compared += answer.passes or answer.fails
            self._answers[key] = answer
        return self._answers[key]

    def explain(self, sample: Sample, guesses: list[Guess]) -> Guess | None:
        self.look_at_the_clock()
        return self.client.explain(sample, self.limit, guesses)

    @property
    def on_cpu(self) -> str | None:
        """The operation that the device leaves to the CPU in the first example's own call."""
        return self.client.run(self.examples[0].sample, self.limit, detail=True).on_cpu

    def has(self, kind: str) -> bool:
        return any(failure.kind == kind for failure in self.stress.failures)

    def report(self, kind: str, message: str, sample: Sample | None = None, severity: Severity = "error") -> Failure:
        """The sample has been asked about."""
        answer = self._answers.get((repr(sample), False)) if sample else None
        self.stress.failures.append(failure := Failure(self.check, kind, severity, message, sample, answer, sample))
        return failure

    @cached_property
    def bases(self) -> list[Sample]:
        """Calls that pass, to vary one thing of. A function's further examples are only run as they are."""
        found, varied = [], self.examples if self.tested else self.examples[:1]
        for example in self.examples:
            if (answer := self.ask(example.sample)).fails and not self.has("wrong-result"):
                self.report("wrong-result", f"It fails on {example.source}: {answer.detail}.", example.sample)
            if answer.passes and example in varied:
                found.append(example.sample if example.fixed else self._drawn(example))
        return found

    def _drawn(self, example: ExampleCall) -> Sample:
        sample = replace(example.sample, seed=self.stress.seed)
        for at, spread in example.ranges.items():
            sample = sample.changed(at, values=spread.drawn)
        if (answer := self.ask(sample)).fails and not self.has("other-values"):
            self.report("other-values", f"It fails on other values of the same range: {answer.detail}.", sample)
        sample = sample if answer.passes else example.sample
        if 0 < math.prod(sample.shape) < _FEWEST_ELEMENTS:
            roomier = sample.resized((*sample.shape[:-1], _FEWEST_ELEMENTS)) if sample.shape else sample
            return roomier if self.ask(roomier).passes else sample
        return sample

    def to_vary(self, needs_reference: bool = False, unless_fixed: bool = True) -> list[Sample]:
        if not self.bases:
            refusals = [self.ask(example.sample) for example in self.examples[:1]]
            raise NotApplicable(f"there is no passing call to start from: {refusals[0].detail}")
        examples = [self.examples[base.example] for base in self.bases]
        reasons = [
            (needs_reference and e.no_reference and f"{e.no_reference}; give --reference") or (unless_fixed and e.fixed)
            for e in examples
        ]
        if all(reasons):
            raise NotApplicable(reasons[0])
        return [base for base, reason in zip(self.bases, reasons, strict=True) if not reason]

    def with_half_types(self, bases: list[Sample]) -> Iterator[Sample]:
        """The bases, and then one in each half-precision type that no example has and the operator gets right."""
        yield from bases
        for dtype in ("float16", "bfloat16"):
            is_new = all(base.dtype != dtype for base in bases) and "float" in bases[0].dtype
            if is_new and self.ask(sample := bases[0].in_dtype(dtype)).passes:
                yield sample
