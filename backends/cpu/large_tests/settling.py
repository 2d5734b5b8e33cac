"""Decides what to run of one large test, and what its result is."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from ....core.errors import ReasonKind
from ....core.messages import Message, say
from ....core.progress import Progress
from ....core.resizing import Resizing
from ....core.trial import Conditions, TestResult, TestRun
from ....instrument.cpp.numbers import written_numbers
from ....instrument.cpp.program import Program
from ...runner.jobs import LAUNCH_LIMIT_FACTOR
from . import wording
from .resized import ALIKE, QUICK, Resized, SmallerSizes

START = Conditions(extent="start")
_A_CORE, _GLIMPSE = Conditions(extent="a-core"), Conditions(extent="glimpse")


@dataclass(frozen=True)
class Limits:
    """What the user allows a call."""

    core_seconds: float
    most_elements: float


class LargeTest:
    """The runs of one test, on one version of the sources. Afterwards `resizing` is the size that its result is of."""

    def __init__(
        self,
        start: TestResult,
        run_whole: Callable[[], TestResult | None],
        run_alone: Callable[[TestRun], TestResult | None],
        progress: Progress,
        limits: Limits,
    ) -> None:
        """Takes the result of a run that was cut short, and functions that give this test's result in others."""
        self.resizing: Resizing | None = None
        self._own = start  # the most that is known of it at its own size
        self._needed_seconds = start.needed_seconds or 0.0
        self._can_finish = 0 < self._needed_seconds <= LAUNCH_LIMIT_FACTOR * limits.core_seconds
        self._run_whole = run_whole
        self._run = run_alone
        self._progress = progress
        self._smaller = SmallerSizes(start.made_shapes, limits.most_elements, self._run_resized)

    def settle(self, program: Program, earlier: Resizing | None) -> TestResult:
        """Returns the result of the whole test, a failure that is sure, or an account of what was checked.

        `earlier` is the size at which other sources were judged. A patch must be tried where the original failed.
        """
        if not self._looks_wrong and (whole := self._whole()):
            return whole
        if not self._own.is_failure and not self._needed_seconds:
            self._glimpse()
        resized = (earlier and self._smaller.at(earlier)) or self._smaller.find(QUICK, self._needed_seconds)
        if self._looks_wrong and not self._is_sure_to_fail(resized):
            if whole := self._whole():
                return whole
            self._end_a_core()
        is_sure_to_fail = self._is_sure_to_fail(resized)
        if resized and resized.fails != is_sure_to_fail and not self._is_final(resized):
            resized = self._smaller.find(ALIKE, self._needed_seconds) or resized

        if resized and (bearing := self._bearing(resized, program, is_sure_to_fail)):
            self.resizing = resized.resizing
            return wording.failure_when_resized(resized, self._own, bearing)
        if is_sure_to_fail:
            return wording.failure_at_own_size(self._own)
        if resized and not resized.fails and not self._looks_wrong:
            self.resizing = resized.resizing
            return replace(resized.result, shortfall=wording.what_was_checked(self._own, resized))
        return replace(self._own, message=wording.what_was_checked(self._own, resized))

    @property
    def _looks_wrong(self) -> bool:
        check = self._own.partial_check
        return self._own.is_failure or bool(check and check.wrong)

    def _is_sure_to_fail(self, resized: Resized | None) -> bool:
        """Tells whether the start of the call has a fault, or a wrong element that no later store will mend."""
        check = self._own.partial_check
        if self._own.is_failure or (check and check.wrong_for_good):
            return True
        return bool(check and check.wrong and resized and resized.stores_once(check.sites))

    def _bearing(self, resized: Resized, program: Program, is_sure_to_fail: bool) -> Message | None:
        """Says why a failure at a smaller size holds for the real one, if there is one and it does."""
        if not resized.fails or resized.overruns_unlike(self._own):
            return None
        if is_sure_to_fail:
            return wording.start_fails_too(self._own) if resized.fails_like(self._own) else None
        if resized.confirms_a_race_of(self._own):
            return say("At its own size, the start of the call has the same race.")
        if resized.is_sound(written_numbers(program)):
            return say(
                "Those sizes divide among cores as the real ones do, and the sources hold none of the real ones."
            )
        return None

    def _is_final(self, resized: Resized) -> bool:
        """Tells whether a larger size than this could show nothing more."""
        own = self._own
        return resized.resizing.divides_alike or resized.overruns_unlike(own) or resized.confirms_a_race_of(own)

    def _whole(self) -> TestResult | None:
        """Runs the test to its end, if that seems to be within the limit and turns out to be."""
        if not self._can_finish:
            return None
        self._can_finish = False
        doing = say(
            "Running {test} to its end, in about {seconds:.0f} s of processor time",
            test=self._own.test,
            seconds=self._needed_seconds,
        )
        with self._progress.activity(doing):
            whole = self._run_whole()
        if whole is None or whole.reason_kind is not ReasonKind.TOO_LARGE:
            return whole
        self._needed_seconds = whole.needed_seconds or self._needed_seconds
        has_ended = not any(launch.needed_seconds for launch in whole.launches)  # only a repetition was too slow
        self._own = whole if has_ended and whole.compared else replace(whole, partial_check=self._own.partial_check)
        return None

    def _glimpse(self) -> None:
        """Starts a call that is past the limits of size. Where even that cannot be done, nothing is learnt."""
        with self._progress.activity(say("Starting {test} at its own size", test=self._own.test)):
            seen = self._run(TestRun(conditions=_GLIMPSE))
        if seen:
            self._needed_seconds = seen.needed_seconds or 0.0
            self._own = replace(
                self._own, launches=seen.launches, launch_count=seen.launch_count, partial_check=seen.partial_check
            )

    def _end_a_core(self) -> None:
        if not self._own.inputs:
            return  # the call is past the limits of size, and only a glimpse of it can be had
        with self._progress.activity(say("Running {test} until a core has ended", test=self._own.test)):
            longer = self._run(TestRun(conditions=_A_CORE))
        if longer and (longer.partial_check or longer.is_failure):
            self._own = longer

    def _run_resized(self, resizing: Resizing) -> TestResult | None:
        test = self._own.test
        doing = say("Running {test} with {change}", test=test, change=wording.change_of(resizing))
        with self._progress.activity(doing):
            return self._run(TestRun(conditions=START, resizings=((test, resizing),)))
