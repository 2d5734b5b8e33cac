"""Inputs with which a proof tries to break a patch, and their runs with and without it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby

from ....core.case import Case, InputChange, Variation
from ....core.operator import Sources
from ....core.trace import GAPS
from ....core.trial import Backend, Conditions, Outcome, Trial
from .checks import Check, Criterion

_MOST_SHOWN = 3


@dataclass(frozen=True)
class Challenge:
    case: Case
    variation: Variation | None  # None: the case's own inputs
    label: str = ""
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
class Tried:
    challenge: Challenge
    after: Outcome
    before: Outcome | None = None  # run only where it matters

    @property
    def fails(self) -> bool:
        return self.after.status == "fail"

    @property
    def passed_before(self) -> bool:
        """It had to be right by the test's tolerance too, so that no borderline result counts."""
        if self.before is None or not self.before.passed or self.before.mismatches:
            return False
        return self.challenge.is_judged or not self.before.hazards

    @property
    def is_regression(self) -> bool:
        return self.passed_before and not self.after.passed

    @property
    def has_wrong_numbers(self) -> bool:
        """The kernel ran without an error, and computed finite values that are wrong."""
        return self.fails and 0 < self.after.departure < math.inf and not self.after.is_hazardous

    @property
    def is_plainly_wrong(self) -> bool:
        """It has wrong numbers, and not even a warning hints that the data was moved amiss."""
        return self.has_wrong_numbers and all(hazard.is_race or hazard.is_note for hazard in self.after.hazards)


class Arena:
    """Runs challenges on the patched sources, and on those that they are compared with."""

    def __init__(self, backend: Backend, before: Sources, after: Sources) -> None:
        self.backend, self._before, self.patched = backend, before, after
        self.conditions = Conditions()

    def after(self, challenges: Sequence[Challenge], detail: bool = False) -> list[Outcome]:
        return self.run(self.patched, challenges, detail)

    def before(self, challenges: Sequence[Challenge], detail: bool = False) -> list[Outcome]:
        return self.run(self._before, challenges, detail)

    def run(self, sources: Sources, challenges: Sequence[Challenge], detail: bool = False) -> list[Outcome]:
        outcomes = []
        for case, group in groupby(challenges, key=lambda challenge: challenge.case):
            trials = [challenge.trial(self.conditions, detail) for challenge in group]
            # Other inputs are asked for the right values, and not whether they repeat the test's failure.
            outcomes += self.backend.replay(sources, replace(case, self_contained=True), trials)
        return outcomes

    def tried(self, challenges: Sequence[Challenge]) -> list[Tried]:
        """Runs them with the patch, and those that do not pass without it too."""
        found = [Tried(*pair) for pair in zip(challenges, self.after(challenges), strict=True)]
        for one in found:
            if any(hazard.kind in GAPS for hazard in one.after.hazards):
                one.after = Outcome("invalid", one.after.reason, seconds=one.after.seconds)
        suspicious = [one for one in found if one.fails or one.after.is_refusal]
        for one, outcome in zip(suspicious, self.before([one.challenge for one in suspicious]), strict=True):
            one.before = outcome
        return found


def attack_of(name: Criterion, tried: Sequence[Tried], owed: Sequence[Tried], summary: str) -> Attack:
    """`owed` are the failures that count against the patch although they failed before it too."""
    broken = [one for one in tried if one.is_regression]
    doubts = [one.challenge for one in tried if one.fails and one not in broken and one not in owed]
    counterexamples = [one.challenge for one in (*broken, *owed)]
    if broken:
        check = name.failed(f"passed before, and fails with the patch: {listed(broken)}")
    elif owed:
        check = name.failed(f"still fails: {listed(owed)}")
    else:
        failing = [one for one in tried if one.fails]
        rest = f"; fails as before: {listed(failing)}" if failing else ""
        check = name.passed(summary + rest)
    return Attack(check, bool(broken), counterexamples, doubts)


def listed(tried: Sequence[Tried]) -> str:
    labels = list(dict.fromkeys(one.challenge.label for one in tried))
    more = f" and {len(labels) - _MOST_SHOWN} more" if len(labels) > _MOST_SHOWN else ""
    return ", ".join(labels[:_MOST_SHOWN]) + more
