"""The third stage: runs built mutations on the failing case, on counterexamples, and through the whole test."""

import math
import statistics
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from ....core.case import Case
from ....core.evidence import Evidence
from ....core.kinds.ordering import ENDLESS
from ....core.operator import Sources
from ....core.trial import Backend, Conditions, Outcome, Schedule, TestResult, TestRun, Trial
from ..proof.challenges import Challenge
from .budget import JOB, TRIALS_AT_ONCE, Budget, price_of_tests, price_of_trial
from .build import BuiltMutation

# The search can stop after each batch, so a batch is as many trials as it is worth running in vain.
_BATCH = 300
_BATCH_JUDGED_BY_TEST = 8  # each takes a run of pytest
_BATCH_WITH_CRASHES = 32  # each takes a process
# Where trials are slow, the budget is looked at after about so many of its seconds, and so many trials at least.
_SECONDS_BETWEEN_CHECKS = 15
_FEWEST_BETWEEN_CHECKS = 8
# Trials that take this many times their price are slow, and pay by processor time. The one run that is timed before the
# others also loads the operator, so it must take this long besides.
_SLOW, _SLOW_FIRST_RUN_SECONDS = 4, 0.1
_SECONDS_BETWEEN_SLOW_CHECKS = 3  # since any of those may take many times as long as the case itself

# A mutation can make a loop endless, so each core gets a limit of processor time. No core of a right one needs longer
# than the whole of the original call, and the margin is for what a busy machine adds to processor time.
_MARGIN = 3
_SHORTEST_LIMIT = 0.2
_LIMIT_ON_OTHER_INPUTS = 1.0  # a proof's inputs may be larger than the case's
_FIRST_CALL_LIMIT = 1.5  # times that of a core, so that an endless kernel is still ended by its own limit
_AT_ONCE = 0.01  # seconds

_MOST_COUNTEREXAMPLES = 2  # from one proof; each costs a trial of every mutation that is left


class TrialRunner:
    """Runs mutations on a backend, and pays for each run. Those in one call must be of one build."""

    def __init__(self, backend: Backend, evidence: Evidence, results: list[TestResult], budget: Budget) -> None:
        self._backend, self._results, self._budget = backend, results, budget
        self._case, self._baseline = evidence.case, evidence.baseline
        self._full_size = evidence.full_size
        self._limit: float | None = None
        self._slow_price = 0.0  # of a trial of the case, once those have been seen to be slow
        # Whatever caught an earlier mutation is a cheap test for the later ones.
        self.counterexamples: list[tuple[Case, Trial]] = []

    @property
    def is_judged_by_test(self) -> bool:
        """Whether only a run of its test can tell that the case passes."""
        return not self._case.self_contained

    @property
    def has_slow_tests(self) -> bool:
        """Whether a run of the test's own case is worth thinking twice about."""
        return self._full_size is not None or self._slow_price > 0

    def batches(self, built: list[BuiltMutation]) -> list[list[BuiltMutation]]:
        """Divides a build's mutations into batches, and leaves out any that are seen not to reach the kernel."""
        if built and self._baseline.reason and self.is_judged_by_test:
            built = self._past_the_host(built)
        return _divided(built, _BATCH_JUDGED_BY_TEST if self.is_judged_by_test else _BATCH)

    def on_the_case(self, batch: list[BuiltMutation]) -> Iterator[tuple[BuiltMutation, Outcome]]:
        """Yields each mutation with its outcome, as far as the budget goes."""
        while batch:
            self._limit_for_a_core(batch[0])  # which also shows whether trials are slow
            size = self._trials_between_checks()
            part, batch = batch[:size], batch[size:]
            yield from zip(part, self.run(self._case, [(built, Trial()) for built in part]), strict=True)
            if self._budget.is_spent:
                return

    def _trials_between_checks(self) -> int:
        if not self._slow_price:
            return max(_FEWEST_BETWEEN_CHECKS, int(_SECONDS_BETWEEN_CHECKS / self._price(self._case)))
        seconds = min(_SECONDS_BETWEEN_SLOW_CHECKS, self._budget.left)
        return TRIALS_AT_ONCE * max(1, int(seconds / self._price(self._case) / TRIALS_AT_ONCE))

    def in_detail(self, built: BuiltMutation) -> Outcome:
        """Returns the outcome on the test's own case with its trace, which a failing trial otherwise leaves out."""
        case = self._full_size.case if self._full_size else self._case
        (outcome,) = self.run(case, [(built, Trial(detail=True))])
        return outcome

    def passing_on(self, batch: list[BuiltMutation], case: Case, trial: Trial) -> list[BuiltMutation]:
        outcomes = self.run(case, [(built, trial) for built in batch])
        return [built for built, outcome in zip(batch, outcomes, strict=True) if outcome.passed]

    def on_every_test(self, built: BuiltMutation) -> list[TestResult]:
        call = self._full_size.trial_seconds if self._full_size else TRIALS_AT_ONCE * self._slow_price
        self._budget.spend(price_of_tests(self._results) + call * sum(result.launch_count for result in self._results))
        (results,) = self._backend.test(built.sources, [TestRun(conditions=Conditions(choice=built.choice))])
        return results

    def learn_from_tests(self, results: list[TestResult]) -> None:
        """Keeps a case that a mutation has failed as a counterexample."""
        if cases := [result.case for result in results if result.case and result.case.self_contained]:
            self.counterexamples.append((cases[-1], Trial()))

    def learn_from_proof(self, challenges: Sequence[Challenge]) -> None:
        self.counterexamples += [as_trial(challenge) for challenge in spread(challenges, _MOST_COUNTEREXAMPLES)]

    def run(self, case: Case, trials: Sequence[tuple[BuiltMutation, Trial]]) -> list[Outcome]:
        """Runs each trial with its mutation switched on."""
        first, _ = trials[0]
        limit = self._limit_for_a_core(first)
        chosen = []
        for built, trial in trials:
            # The time that a small stand-in takes says nothing of other cases, which keep the user's own limit.
            seconds = None if self._is_full_size(case) else max(limit, trial.conditions.seconds or 0)
            chosen.append(replace(trial, conditions=Conditions(choice=built.choice, seconds=seconds)))
        if case is self._case and case.self_contained and any(built.is_in_host for built, _ in trials):
            outcomes = self._without_waiting_for_the_host(first.sources, chosen, limit)
        else:
            outcomes = self._backend.replay(first.sources, case, chosen)
        times = [outcome.seconds for outcome in outcomes]
        if case is self._case and len(times) >= _FEWEST_BETWEEN_CHECKS:
            self._note_time(statistics.median(times))
        price = len(trials) * self._price(case)
        if self._slow_price or self._is_full_size(case):
            price = max(price, sum(times) / TRIALS_AT_ONCE)
        self._budget.spend(JOB + price)
        self._budget.note_processor_time(outcomes)
        return outcomes

    def _without_waiting_for_the_host(self, sources: Sources, trials: list[Trial], limit: float) -> list[Outcome]:
        """Runs trials of the case whose mutations may make a loop of the host endless.

        Only the limit for the whole call ends such a loop, and that is many times the limit for a core. So each call
        first gets little more than a core does. One that needs more is made with one block that is stopped at once: if
        even that does not return, the host is at fault. Any other is repeated with the usual limits.
        """

        def under(trial: Trial, **conditions: Any) -> Trial:
            return replace(trial, conditions=replace(trial.conditions, **conditions))

        def is_cut_short(outcome: Outcome, seconds: float) -> bool:
            return outcome.seconds >= seconds and bool(outcome.reason) and not outcome.launches

        replay = partial(self._backend.replay, sources, self._case)
        first_limit = _FIRST_CALL_LIMIT * limit
        outcomes = replay([under(trial, call_seconds=first_limit) for trial in trials])
        slow = [number for number, outcome in enumerate(outcomes) if is_cut_short(outcome, first_limit)]
        stopped = {"schedule": Schedule(), "forced_blocks": 1, "seconds": _AT_ONCE, "call_seconds": limit}
        checks = replay([under(trials[number], **stopped) for number in slow])
        in_kernel = [number for number, check in zip(slow, checks, strict=True) if not is_cut_short(check, limit)]
        for number, outcome in zip(in_kernel, replay([trials[number] for number in in_kernel]), strict=True):
            outcomes[number] = outcome
        return outcomes

    def _is_full_size(self, case: Case) -> bool:
        """Tells whether the search runs on a small stand-in, and this is another case."""
        return self._full_size is not None and case is not self._case

    def _note_time(self, seconds: float) -> None:
        """Takes in the processor time of a typical trial of the case."""
        if seconds / TRIALS_AT_ONCE > _SLOW * price_of_trial(self._case, self._baseline, self._results):
            self._slow_price = seconds / TRIALS_AT_ONCE

    def _price(self, case: Case) -> float:
        price = max(price_of_trial(case, self._baseline, self._results), self._slow_price)
        if not case.self_contained:
            price += price_of_tests([result for result in self._results if result.test == case.test]) / TRIALS_AT_ONCE
        return price

    def _limit_for_a_core(self, built: BuiltMutation) -> float:
        """Measures, once, the processor time of the case with no mutation switched on."""
        if self._limit is None:
            case = replace(self._case, self_contained=True)  # nobody asks whether it passes
            (original,) = self._backend.replay(built.sources, case, [Trial(Conditions(Schedule()))])
            hang = next((hazard for hazard in original.hazards if hazard.kind is ENDLESS), None)
            if hang:
                self._limit = hang.facts["milliseconds"] / 1000
            else:
                self._limit = max(_SHORTEST_LIMIT, _MARGIN * original.seconds)
            if original.seconds >= _SLOW_FIRST_RUN_SECONDS:
                self._note_time(original.seconds)
        assert self._limit is not None
        return self._limit

    def _past_the_host(self, built: list[BuiltMutation]) -> list[BuiltMutation]:
        """Returns the mutations from the first on that gets through host code in which the call ends.

        The test never got as far as saying what it expects. With that mutation it does, and gives a case that a
        replay can judge.
        """
        unjudged = replace(self._case, self_contained=True)
        for batch in _divided(built, _BATCH_WITH_CRASHES):
            if self._budget.is_spent:
                break
            outcomes = self.run(unjudged, [(one, Trial()) for one in batch])
            for one, outcome in zip(batch, outcomes, strict=True):
                if not outcome.reason:
                    self._take_case_from(one)
                    return built[built.index(one) :]
        return []

    def _take_case_from(self, built: BuiltMutation) -> None:
        conditions = Conditions(choice=built.choice, seconds=self._limit)
        (results,) = self._backend.test(built.sources, [TestRun((self._case.test,), conditions, keep_case=True)])
        self._budget.spend(price_of_tests(results))
        cases = (result.case for result in results if result.case and result.case.self_contained)
        self._case = next(cases, self._case)


def as_trial(challenge: Challenge) -> tuple[Case, Trial]:
    """Returns what to replay for one of a proof's inputs."""
    return replace(challenge.case, self_contained=True), challenge.trial(Conditions(seconds=_LIMIT_ON_OTHER_INPUTS))


def spread(challenges: Sequence[Challenge], most: int) -> Sequence[Challenge]:
    """Returns at most so many, evenly spaced, since neighbours are alike."""
    return challenges[:: max(1, math.ceil(len(challenges) / most))]


def _divided(built: list[BuiltMutation], size: int) -> list[list[BuiltMutation]]:
    return [built[start : start + size] for start in range(0, len(built), size)]
