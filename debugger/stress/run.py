"""What the checks of one run share: the operator's examples, the clock, and the failures so far."""

import contextlib
import math
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from ...backends.runner.stress_client import StressClient
from ...core.dtypes import HALF_PRECISION
from ...core.finding import Finding, Location, Severity
from ...core.kinds.kind import Kind
from ...core.kinds.stress import OTHER_VALUES, WRONG_RESULT
from ...core.messages import Message, say
from ...core.sample import Answer, ExampleCall, Guess, Sample
from ...core.shrinking import with_size
from ...core.trace import Launch
from ...core.trial import Backend, TestResult
from ..report.stress import Failure, Stress

MOST_ELEMENTS = 2**22  # of any input, so that a call and its references take a few seconds at most
_FEWEST_ELEMENTS = 32  # in a call that is varied, so that special values find room among ordinary ones
_GRACE = 1.0  # seconds by which a call may outlast the budget
# After a first hang, a call hangs if it takes so many times as long as the slowest that passed, and these seconds.
_HANG_FACTOR, _QUICK_HANG = 20, 0.5


class OutOfTime(Exception):
    """The check has used up its share of the budget."""


class NotApplicable(Exception):
    """The check cannot be made on this operator."""

    def __init__(self, reason: Message) -> None:
        super().__init__(reason)
        self.reason = reason


@dataclass(frozen=True)
class OperatorTests:
    """The backend of an operator of a project, and what its tests did there."""

    backend: Backend
    results: list[TestResult]


class StressRun:
    """Makes the calls that the checks ask for, within the budget, and collects what they report."""

    def __init__(
        self,
        client: StressClient,
        stress: Stress,
        tests: OperatorTests | None,
        *,
        timeout: float,
        repeats: int,
        default_location: Location,
    ) -> None:
        """Starts the budget's clock.

        `tests` is None for a torch function. `default_location` is for findings that have no better place.
        """
        self.client, self.stress, self.tests, self.repeats = client, stress, tests, repeats
        self.examples: list[ExampleCall] = client.examples
        self.calls = 0
        self.has_compared = False  # some call has passed or failed
        self._timeout, self._default_location = timeout, default_location
        self._check = ""
        self._end = self._check_end = time.monotonic() + stress.budget
        self._slowest_pass, self._has_hung = 0.0, False
        self._answers: dict[tuple[str, bool], Answer] = {}  # by repr, since 0.0 == -0.0

    @property
    def is_emulated(self) -> bool:
        return self.tests is not None and self.tests.backend.is_emulated

    @property
    def launches(self) -> list[Launch]:
        """Those of the operator's tests."""
        return [launch for result in (self.tests.results if self.tests else ()) for launch in result.launches]

    @property
    def uses_cube(self) -> bool:
        return any(launch.cubes for launch in self.launches)

    @property
    def limit(self) -> float:
        """The seconds after which a call counts as hanging.

        Once one call has waited the whole limit out, much less tells a hang. The emulator sees most hangs by itself.
        """
        if self._has_hung and not self.is_emulated:
            return min(self._timeout, max(_QUICK_HANG, _HANG_FACTOR * self._slowest_pass))
        return self._timeout

    def start_check(self, name: str, share: float) -> None:
        """Gives a check its share of the time that is left. What is reported from now on is put down to it."""
        now = time.monotonic()
        self._check, self._check_end = name, now + (self._end - now) * share

    def raise_if_out_of_time(self) -> None:
        if time.monotonic() > self._check_end:
            raise OutOfTime

    @contextlib.contextmanager
    def overtime(self, seconds: float) -> Iterator[None]:
        """Grants time to follow a failure up, which is worth more than the next call.

        When that time or the whole budget has run out, the block ends quietly.
        """
        usual = self._check_end
        self._check_end = min(self._end, time.monotonic() + seconds)
        try:
            with contextlib.suppress(OutOfTime):
                yield
        finally:
            self._check_end = usual

    def ask(self, sample: Sample, *, detail: bool = False, again: bool = False) -> Answer:
        """Makes a call, unless its answer is known already and `again` is not set. Only a new call takes time."""
        key = repr(sample), detail
        if key in self._answers and not again:
            return self._answers[key]
        self.raise_if_out_of_time()
        seconds = min(self.limit, self._end - time.monotonic() + _GRACE)
        answer = self.client.run(sample, seconds, detail)
        self.calls += 1
        if answer.verdict == "hang":
            if not answer.launches and seconds < self.limit:
                raise OutOfTime  # the budget ended it, so it may not have hung
            self._has_hung = True
        if answer.passes:
            self._slowest_pass = max(self._slowest_pass, answer.seconds)
        if answer.is_decided:
            self.has_compared = True
        self._answers[key] = answer
        return answer

    def known_answer(self, sample: Sample) -> Answer | None:
        """Returns the answer to a sample, if it has been asked about."""
        return self._answers.get((repr(sample), False))

    def explain(self, sample: Sample, guesses: list[Guess]) -> Guess | None:
        """Returns the first guess under which the reference gives the operator's result."""
        self.raise_if_out_of_time()
        return self.client.explain(sample, self.limit, guesses)

    def example_of(self, sample: Sample) -> ExampleCall:
        return self.examples[sample.example]

    def found(self, kind: Kind) -> list[Failure]:
        """Returns the failures of one kind so far. Most kinds are reported only once."""
        return [failure for failure in self.stress.failures if failure.kind is kind]

    def report(
        self,
        kind: Kind,
        message: Message,
        sample: Sample | None = None,
        *,
        severity: Severity = "error",
        original: Sample | None = None,
        location: Location | None = None,
    ) -> Failure:
        """Records a failure of the current check. `original` is the call that `sample` was narrowed from."""
        failure = Failure(
            self._check,
            Finding(kind, severity, location or self._default_location, message),
            has_line=location is not None,
            sample=sample,
            answer=self.known_answer(sample) if sample else None,
            original=original or sample,
        )
        self.stress.failures.append(failure)
        return failure

    @cached_property
    def bases(self) -> list[Sample]:
        """The calls that pass, and that the checks vary one thing of. An example that fails is reported."""
        bases = []
        for number, example in enumerate(self.examples):
            answer = self.ask(example.sample)
            if answer.fails and not self.found(WRONG_RESULT):
                message = say("It fails on {source}: {detail}.", source=example.source, detail=answer.detail)
                self.report(WRONG_RESULT, message, example.sample)
            # A function may have dozens of examples, so all but its first are only run as they are.
            if answer.passes and (self.tests or number == 0):
                bases.append(example.sample if example.fixed else self._with_room(self._with_drawn_values(example)))
        return bases

    def _with_drawn_values(self, example: ExampleCall) -> Sample:
        """Returns the example with random values like its own, which exist at any size, if it passes on them."""
        sample = replace(example.sample, seed=self.stress.seed)
        for at, values in example.ranges.items():
            sample = sample.changed(at, values=values.drawn)
        answer = self.ask(sample)
        if answer.fails and not self.found(OTHER_VALUES):
            message = say("It fails on other values of the same range: {detail}.", detail=answer.detail)
            self.report(OTHER_VALUES, message, sample)
        return sample if answer.passes else example.sample

    def _with_room(self, sample: Sample) -> Sample:
        if not sample.shape or not 0 < math.prod(sample.shape) < _FEWEST_ELEMENTS:
            return sample
        roomier = sample.resized(with_size(sample.shape, -1, _FEWEST_ELEMENTS))
        return roomier if self.ask(roomier).passes else sample

    def bases_to_vary(self, *, needs_reference: bool = False, allows_fixed: bool = False) -> list[Sample]:
        """Returns the bases that a check can use, or raises NotApplicable with the reason why there are none."""
        if not self.bases:
            detail = self.ask(self.examples[0].sample).detail
            raise NotApplicable(say("there is no passing call to start from: {detail}", detail=detail))
        usable, reasons = [], []
        for base in self.bases:
            example = self.example_of(base)
            if needs_reference and example.no_reference:
                reasons.append(say("{reason}; give --reference", reason=example.no_reference))
            elif example.fixed and not allows_fixed:
                reasons.append(example.fixed)
            else:
                usable.append(base)
        if not usable:
            raise NotApplicable(reasons[0])
        return usable

    def with_half_types(self, bases: list[Sample]) -> Iterator[Sample]:
        """Yields the bases, and then one in each half-precision type that none has and the operator gets right."""
        yield from bases
        if not bases or "float" not in bases[0].dtype:
            return
        for dtype in HALF_PRECISION:
            if all(base.dtype != dtype for base in bases):
                sample = bases[0].in_dtype(dtype)
                if self.ask(sample).passes:
                    yield sample
