"""Inputs with which a proof tries to break a patch, and their runs with and without it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby

from ....core.case import Case, InputChange, Variation
from ....core.messages import NOTHING, Message, listed, say
from ....core.operator import Sources
from ....core.trial import Backend, Conditions, Outcome, Trial
from .checks import Check, Criterion

_MOST_SHOWN = 3  # of the challenges that a check names


@dataclass(frozen=True)
class Challenge:
    """One call of the operator: a saved case, perhaps with other inputs."""

    case: Case
    variation: Variation | None  # None: the case's own inputs
    label: Message = NOTHING  # names it in a check's detail
    is_judged: bool = True  # false where only the output's digest is wanted, or there is no reference
    slack: float = 0.0  # as `Trial.slack`

    def trial(self, conditions: Conditions, detail: bool = False) -> Trial:
        held_to = "rounding" if self.is_judged else "nothing"
        return Trial(conditions, InputChange(variation=self.variation), detail, held_to=held_to, slack=self.slack)


@dataclass
class Attack:
    """What one way of trying to break a patch has found."""

    check: Check
    refutes: bool = False  # the patch does harm or evades the fault, and is not just incomplete
    counterexamples: list[Challenge] = field(default_factory=list)  # which any right patch passes
    # These fail with and without the patch, and the operator may never have been meant for them.
    doubts: list[Challenge] = field(default_factory=list)


@dataclass(eq=False)
class ChallengeResult:
    """How a challenge came out with the patch and, where that matters, without it."""

    challenge: Challenge
    after: Outcome
    before: Outcome | None = None  # run only if it fails with the patch, or the host refuses it

    @property
    def passes(self) -> bool:
        return self.after.passed

    @property
    def fails(self) -> bool:
        return self.after.status == "fail"

    @property
    def is_valid(self) -> bool:
        """Tells whether it passes or fails. Otherwise the host refused it, or it could not be judged."""
        return self.after.status != "invalid"

    @property
    def passed_before(self) -> bool:
        """Tells whether it was right without the patch. No borderline result counts.

        So it had to be right by the test's tolerance too or, if its values were not judged, to be free of hazards.
        """
        if self.before is None or not self.before.passed or self.before.mismatches:
            return False
        return self.challenge.is_judged or not self.before.hazards

    @property
    def is_regression(self) -> bool:
        return self.passed_before and not self.passes

    @property
    def has_wrong_numbers(self) -> bool:
        """Tells whether the kernel ran without an error, and computed finite values that are wrong."""
        return self.fails and 0 < self.after.departure < math.inf and not self.after.is_hazardous

    @property
    def is_plainly_wrong(self) -> bool:
        """Tells whether it has wrong numbers, and not even a warning hints that the data was moved amiss."""
        return self.has_wrong_numbers and all(hazard.is_race or hazard.is_note for hazard in self.after.hazards)


class Arena:
    """Runs challenges on the patched sources, and on those that they are compared with."""

    def __init__(self, backend: Backend, before: Sources, after: Sources) -> None:
        self.backend = backend
        self.patched = after
        self._unpatched = before
        self.conditions = Conditions()

    def after(self, challenges: Sequence[Challenge], detail: bool = False) -> list[Outcome]:
        """Runs the challenges with the patch."""
        return self.run(self.patched, challenges, detail)

    def before(self, challenges: Sequence[Challenge], detail: bool = False) -> list[Outcome]:
        """Runs the challenges without the patch."""
        return self.run(self._unpatched, challenges, detail)

    def run(self, sources: Sources, challenges: Sequence[Challenge], detail: bool = False) -> list[Outcome]:
        """Runs the challenges on any version of the sources."""
        outcomes = []
        for case, group in groupby(challenges, key=lambda challenge: challenge.case):
            trials = [challenge.trial(self.conditions, detail) for challenge in group]
            # Other inputs are asked for the right values, and not whether they repeat the test's failure.
            outcomes += self.backend.replay(sources, replace(case, self_contained=True), trials)
        return outcomes

    def compare(self, challenges: Sequence[Challenge]) -> list[ChallengeResult]:
        """Runs the challenges with the patch, and those that fail or are refused without it too."""
        results = []
        for challenge, outcome in zip(challenges, self.after(challenges), strict=True):
            if any(hazard.kind.is_gap for hazard in outcome.hazards):
                outcome = Outcome("invalid", outcome.reason, seconds=outcome.seconds)
            results.append(ChallengeResult(challenge, outcome))
        suspicious = [result for result in results if result.fails or result.after.is_refusal]
        for result, outcome in zip(suspicious, self.before([result.challenge for result in suspicious]), strict=True):
            result.before = outcome
        return results


def judge_results(
    criterion: Criterion, results: Sequence[ChallengeResult], owed: Sequence[ChallengeResult], summary: Message
) -> Attack:
    """Turns the results of one kind of challenge into a check, whose detail starts with `summary` if it passes.

    A regression refutes the patch. `owed` are the failures that count against it although they failed before it too.
    Any other failure is only a doubt.
    """
    regressions = [result for result in results if result.is_regression]
    excused = [result for result in results if result.fails and result not in regressions and result not in owed]
    if regressions:
        detail = say("passed before, and fails with the patch: {inputs}", inputs=_labels(regressions))
        check = criterion.failed(detail)
    elif owed:
        check = criterion.failed(say("still fails: {inputs}", inputs=_labels(owed)))
    elif excused:
        check = criterion.passed(say("{summary}; fails as before: {inputs}", summary=summary, inputs=_labels(excused)))
        check = replace(check, failing_as_before=_labels(excused))
    else:
        check = criterion.passed(summary)
    return Attack(
        check,
        refutes=bool(regressions),
        counterexamples=[result.challenge for result in (*regressions, *owed)],
        doubts=[result.challenge for result in excused],
    )


def _labels(results: Sequence[ChallengeResult]) -> Message:
    labels = list(dict.fromkeys(result.challenge.label for result in results))
    if len(labels) <= _MOST_SHOWN:
        return listed(labels)
    return say("{labels} and {count} more", labels=listed(labels[:_MOST_SHOWN]), count=len(labels) - _MOST_SHOWN)
