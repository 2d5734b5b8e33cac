"""The fourth stage: ranks the mutations that fix the failing case, and those that only bring it nearer to passing."""

from dataclasses import dataclass

from ....core.kinds.arithmetic import MISSING_STEP
from ....core.trial import Outcome
from ..mutations.mutation import Mutation
from ..mutations.order import SortKey, sort_key
from ..mutations.rules import MutationRule, Tier
from ..side_effects import count_side_effects
from .build import BuiltMutation

# In the points of `sort_key`.
_PER_WARNING = 15  # for each kind that a mutation's run leaves, though the operator may always have had it
_NEARLY_AS_LIKELY = 40
_ALL_STILL_WRONG = 50  # for a partial fix, in proportion to the wrong elements that it leaves
# A fix this common is taken at once. A rarer one waits until every likelier mutation has been tried.
_COMMON = (Tier.COMMON + Tier.OCCASIONAL) // 2
# These try every operator, or every number nearby, and so often make up for a likelier mistake elsewhere.
_WAITING_THOUGH_COMMON = (MutationRule.WRONG_OPERATOR, MutationRule.NEARBY_INTEGER)
# A fix with side effects is not believed at all from here on.
_FAR_FETCHED = (Tier.UNCOMMON + Tier.RARE) // 2

CLEARLY_FEWER = 0.75  # of the wrong elements
_NEARER = 0.95  # of the mean relative error


@dataclass(eq=False)
class Fix:
    """A mutation with which the failing case passes."""

    built: BuiltMutation
    side_effects: int
    warnings: int

    @property
    def mutation(self) -> Mutation:
        return self.built.mutation

    @property
    def key(self) -> SortKey:
        points, row, distance = sort_key(self.mutation, if_it_passes=True)
        return points + _PER_WARNING * self.warnings, row, distance

    @property
    def is_common(self) -> bool:
        points, _, _ = self.key
        if self.mutation.parts:
            return False
        if self.mutation.rule in _WAITING_THOUGH_COMMON:
            return points < Tier.COMMON
        return points <= _COMMON


class Standings:
    """What the trials have shown so far. It runs nothing."""

    def __init__(self, baseline: Outcome) -> None:
        self._baseline = baseline
        self._fixes: list[Fix] = []
        self._waiting: list[Fix] = []  # those with no side effect that have not met the whole test, the best first
        self._improving: list[tuple[float, BuiltMutation]] = []  # each with the share of the failure that it leaves
        self._nearer: list[tuple[float, Mutation]] = []  # each with the share of the error that it leaves
        self._telling: dict[tuple[object, int], Mutation] = {}  # the first with each statement and output
        # Mutations that fix the case and not the whole test, with the tests that still fail.
        self.incomplete: dict[Mutation, set[str]] = {}

    def add(self, built: BuiltMutation, outcome: Outcome) -> None:
        """Takes in a mutation's outcome on the failing case."""
        if (share := share_left(outcome, self._baseline)) is not None:
            self._improving.append((share, built))
        if share is not None or (share := _error_left(outcome, self._baseline)) is not None:
            self._nearer.append((share, built.mutation))
        is_harmless = not outcome.is_hazardous and outcome.non_finite <= self._baseline.non_finite
        if outcome.status == "fail" and is_harmless and outcome.digest not in (0, self._baseline.digest):
            self._telling.setdefault((built.mutation.node.statement, outcome.digest), built.mutation)
        if not outcome.passed or (side_effects := count_side_effects(outcome, self._baseline)) is None:
            return
        warnings = {hazard.kind for hazard in outcome.hazards if not hazard.is_race}
        fix = Fix(built, side_effects, len(warnings))
        self._fixes.append(fix)
        if not side_effects:
            self._waiting.append(fix)
            self._waiting.sort(key=lambda fix: fix.key)

    def forget(self, mutation: Mutation) -> None:
        self._fixes = [fix for fix in self._fixes if fix.mutation is not mutation]
        self._improving = [(share, built) for share, built in self._improving if built.mutation is not mutation]

    @property
    def best_waiting(self) -> Fix | None:
        return self._waiting[0] if self._waiting else None

    def release(self, best_untried: SortKey | None) -> list[Fix]:
        """Hands out the waiting fixes that no untried mutation is likely to beat."""
        if best_untried is None:
            return self._release([*self._waiting])
        return self._release([fix for fix in self._waiting if fix.is_common or fix.key <= best_untried])

    def release_common(self) -> list[Fix]:
        return self._release([fix for fix in self._waiting if fix.is_common])

    def _release(self, ready: list[Fix]) -> list[Fix]:
        self._waiting = [fix for fix in self._waiting if fix not in ready]
        return ready

    def with_side_effects(self) -> list[Fix]:
        """Returns the fixes that are a last resort, the best first."""
        return [fix for fix in self._ranked() if fix.side_effects and fix.mutation.rarity < _FAR_FETCHED]

    def not_known_to_fail(self) -> list[Fix]:
        """Returns the fixes that have failed no test, the best first."""
        return [fix for fix in self._ranked() if fix.mutation not in self.incomplete]

    def mending(self) -> list[BuiltMutation]:
        """Returns the mutations with which the case passes and that have no side effect, the best first."""
        return [fix.built for fix in self._ranked() if not fix.side_effects]

    def close_to(self, chosen: Mutation) -> list[Fix]:
        """Returns those of them that are as clean as the chosen one and nearly as likely, itself among them."""
        side_effects = next((fix.side_effects for fix in self._fixes if fix.mutation is chosen), 0)
        return [
            fix
            for fix in self.not_known_to_fail()
            if fix.side_effects <= side_effects and fix.mutation.rarity < chosen.rarity + _NEARLY_AS_LIKELY
        ]

    def improving(self) -> list[BuiltMutation]:
        """Returns the mutations that leave the case failing and seem to remove a fault of it, the best first."""

        def key(entry: tuple[float, BuiltMutation]) -> tuple[float, ...]:
            share, built = entry
            points, *ties = sort_key(built.mutation, if_it_passes=True)
            return points + _ALL_STILL_WRONG * share, *ties

        return [built for _, built in sorted(self._improving, key=key)]

    def nearer(self) -> list[Mutation]:
        """Returns the mutations that leave the case failing, with fewer or smaller errors, the best first."""

        def key(entry: tuple[float, Mutation]) -> tuple[float, ...]:
            share, mutation = entry
            points, *ties = sort_key(mutation)
            return points + _ALL_STILL_WRONG * share, *ties

        return [mutation for _, mutation in sorted(self._nearer, key=key)]

    def telling(self) -> list[Mutation]:
        """Returns the mutations that give other wrong values and do no harm, the likeliest first, without doubles."""
        return sorted(self._telling.values(), key=sort_key)

    def _ranked(self) -> list[Fix]:
        return sorted(self._fixes, key=lambda fix: (fix.side_effects, fix.key))


def is_partial_fix(mutation: Mutation, traced: Outcome, faulty: Outcome) -> bool:
    """Tells whether an improving mutation is worth a round of its own.

    Where one case has several faults, no single mutation fixes it, but one that removes a fault shows in the result.
    Many far-fetched ones stop a crash or fill a gap with nonsense, though, so those must also put elements right.
    """
    puts_elements_right = (traced.mismatches or 0) < CLEARLY_FEWER * (faulty.mismatches or 0)
    is_plausible = mutation.rarity < Tier.UNCOMMON and mutation.kind is not MISSING_STEP
    return (puts_elements_right or is_plausible) and count_side_effects(traced, faulty) == 0


def _error_left(outcome: Outcome, faulty: Outcome) -> float | None:
    """Returns the share of the error that a mutation leaves, or None if it brings the values no nearer."""
    if outcome.status != "fail" or outcome.is_hazardous or not 0 < outcome.error < _NEARER * faulty.error:
        return None
    return outcome.error / faulty.error


def share_left(outcome: Outcome, faulty: Outcome) -> float | None:
    """Returns how much of the failure a mutation leaves, up to 1, or None if it is no step forward."""
    if outcome.status != "fail" or outcome.mismatches is None or faulty.expected is None:
        return None
    if outcome.is_hazardous or outcome.non_finite > faulty.non_finite:
        return None
    if faulty.is_hazardous and not outcome.non_finite:
        return outcome.mismatches / faulty.expected.size
    if not faulty.mismatches:  # the test fails for something that these figures do not show
        return None
    if outcome.mismatches < CLEARLY_FEWER * faulty.mismatches:
        return outcome.mismatches / faulty.mismatches
    if faulty.non_finite and not outcome.non_finite:
        return 1.0
    return None
