"""Takes proposed mutations through building, trying and choosing, and answers questions about those that pass."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby

from ....core.signature import Mark
from ....core.trial import Backend, Outcome, TestResult
from ..candidate import Situation
from ..mutations.mutation import Mutation
from ..mutations.order import SortKey, sort_key
from ..proof.challenges import Challenge
from ..proof.proof import failures
from ..roles import Roles
from ..side_effects import evasion, retiles
from .budget import TRIALS_AT_ONCE, Budget
from .build import BuiltMutation, SharedBuild
from .choose import Fix, Standings, is_partial_fix, share_left
from .pairs import pairs
from .try_out import TrialRunner, as_trial, spread

Builds = Sequence[Sequence[Mutation]]

# Each of these bounds runs of the whole test, or of trials in detail.
_MOST_WITH_SIDE_EFFECTS = 64
_MOST_PAST_THE_BUDGET = 6  # that fail, for mutations that had fixed the case within it
_MOST_EXAMINED = 8  # for one question about the others that pass or improve
_MOST_DOUBTS = 6
_PAIRS_PER_BUILD = 600
_BUILDS_AHEAD = 2  # that are begun on spare cores; each is wasted if an earlier one holds the repair
_MOST_EXAMINED_AT_FULL_SIZE = 3
_MOST_ALTERNATIVES = 2  # that a report lists


class MutationSearch:
    """One search on one failing case. Its generators are lazy: nothing more is run once the caller is content."""

    def __init__(
        self,
        backend: Backend,
        situation: Situation,
        results: list[TestResult],
        budget: Budget,
        is_ruled_out: Callable[[Mutation], bool] = lambda _: False,
    ) -> None:
        """Prepares a search.

        `results` are those of the whole test. `is_ruled_out` is asked before a mutation meets the whole test.
        """
        self._backend, self._program, self._evidence = backend, situation.program, situation.evidence
        self._results, self._budget, self._is_ruled_out = results, budget, is_ruled_out
        self._runner = TrialRunner(backend, situation.evidence, results, budget)
        self._standings = Standings(situation.evidence.baseline)
        self._getting_further: list[Mutation] = []  # they fix the case, and its test then fails at a later call
        self._failed_past_the_budget = 0
        self._has_refusals = False
        self._begun: dict[tuple[Mutation, ...], SharedBuild] = {}
        self._has_built = False
        self.tried = 0

    def passing(self, builds: Builds, later: Builds = ()) -> Iterator[Mutation]:
        """Yields the mutations with no side effect with which the whole test passes, the likeliest first.

        A rare one waits until every likelier mutation has been tried, even those of the `later` builds, which a
        further call brings.
        """
        for number, mutations in enumerate(builds):
            if not mutations or self._budget.is_spent:
                continue
            built = self._build(mutations, [*builds[number + 1 :], *later])
            batches = self._runner.batches(built)
            best_unbuilt = [min(map(_key, others)) for others in (*builds[number + 1 :], *later) if others]
            while batches and not self._budget.is_spent:
                for one, outcome in self._runner.on_the_case(batches.pop(0)):
                    self.tried += 1
                    self._standings.add(one, outcome)
                if number == 0 and len(builds) > 1 and self._may_make_up_for_the_host():
                    if self._runner.is_judged_by_test:
                        break  # trials are too slow to go through the rest of this build first
                    continue
                untried = best_unbuilt + [_key(batch[0].mutation) for batch in batches]
                yield from self._passing_every_test(self._standings.release(min(untried, default=None)))
        if any(later) and not self._budget.is_spent:
            yield from self._passing_every_test(self._standings.release_common())
        else:
            yield from self._passing_every_test(self._standings.release(None))

    def _build(self, mutations: Sequence[Mutation], following: Builds) -> list[BuiltMutation]:
        """Builds these, and begins on the following. The first build is left alone, since it seldom needs another."""
        own = self._shared_build(mutations)
        if self._has_built:
            self._begin(following)
        self._has_built = True
        del self._begun[tuple(mutations)]
        return own.finish(self._budget)

    def _begin(self, following: Builds) -> None:
        for mutations in [mutations for mutations in following if mutations][:_BUILDS_AHEAD]:
            self._shared_build(mutations).begin()

    def _shared_build(self, mutations: Sequence[Mutation]) -> SharedBuild:
        if (key := tuple(mutations)) not in self._begun:
            self._begun[key] = SharedBuild(self._backend, self._program, sorted(mutations, key=_key))
        return self._begun[key]

    def passing_with_side_effects(self) -> Iterator[Mutation]:
        """Yields the mutations that `passing` left out for their side effects, and with which the whole test passes."""
        incomplete = dict(self._standings.incomplete)
        yield from self._passing_every_test(self._standings.with_side_effects()[:_MOST_WITH_SIDE_EFFECTS])
        # One that has a side effect and does not even pass every test is not worth keeping.
        self._standings.incomplete = incomplete

    def passing_in_pairs(self, mutations: Sequence[Mutation]) -> Iterator[Mutation]:
        """Yields the combinations of these mutations with which the whole test passes, the likeliest first.

        So many could fit a test by chance that they are tried only where the proof will have a reference. And
        once it has refused an edit that passes, a pair is likelier to be that edit in disguise than to be right.
        """
        if self._has_refusals:
            return
        if self._evidence.case.no_reference or self._runner.is_judged_by_test or not mutations:
            return
        self._budget.for_pairs()
        nearer = [*self._standings.incomplete, *self._standings.nearer()]
        in_kernel, with_host = [], []
        for whole in pairs(self._program, mutations, nearer, self._standings.telling() or mutations):
            is_of_host = any(self._program.is_host(part.node) for part in whole.parts)
            (with_host if is_of_host else in_kernel).append(whole)
        # The host's build is slow, so it is made once, and after the kernel's first.
        builds = [in_kernel[start : start + _PAIRS_PER_BUILD] for start in range(0, len(in_kernel), _PAIRS_PER_BUILD)]
        builds = [*builds[:1], with_host[:_PAIRS_PER_BUILD], *builds[1:]]
        for number, combined in enumerate(builds):
            if not self._budget.is_spent:
                self._begin(builds[number + 1 :])
            for whole in self.passing([combined]):
                yield whole
                if self._has_refusals:
                    return

    def refuse(self, mutation: Mutation | None, counterexamples: Sequence[Challenge] = ()) -> None:
        """Forgets a mutation that the proof has refused, and tries the later ones on what broke it."""
        if mutation:
            self._has_refusals = True
            self._standings.forget(mutation)
        self._runner.learn_from_proof(counterexamples)

    def best_incomplete(self) -> Mutation | None:
        """Returns the mutation that fixes the case and leaves the fewest tests failing, if it breaks none."""
        before = set(failures(self._results))
        helpful = {mutation: len(left) for mutation, left in self._standings.incomplete.items() if left < before}
        return min(helpful, key=helpful.__getitem__, default=None)

    def partial_fix(self) -> Mutation | None:
        """Returns a mutation that fixes no test, and seems to remove one fault of several."""
        if self._getting_further:
            return min(self._getting_further, key=_key)
        if self._evidence.full_size:
            return self._helping_at_full_size(self._evidence.full_size.baseline)
        for built in self._standings.improving()[:_MOST_EXAMINED]:
            if not built.mutation.parts and is_partial_fix(
                built.mutation, self._runner.in_detail(built), self._evidence.baseline
            ):
                return built.mutation
        return None

    def _helping_at_full_size(self, faulty: Outcome) -> Mutation | None:
        """Returns a mutation that mends or improves the small case, and is seen to improve the test's own too."""
        promising = [*self._standings.mending()[:1], *self._standings.improving()]
        for built in [one for one in promising if not one.mutation.parts][:_MOST_EXAMINED_AT_FULL_SIZE]:
            traced = self._runner.in_detail(built)
            if share_left(traced, faulty) is not None and is_partial_fix(built.mutation, traced, faulty):
                return built.mutation
        return None

    def alternatives(self, chosen: Mutation) -> list[Mutation]:
        """Returns mutations of other statements that are nearly as likely, and with which the whole test passes too."""
        if chosen.parts:
            return []
        found, statements = [], {chosen.node.statement}
        for fix in self._standings.close_to(chosen)[:_MOST_EXAMINED]:
            statement = fix.mutation.node.statement
            if len(found) < _MOST_ALTERNATIVES and statement not in statements and self._passes_every_test(fix):
                found.append(fix.mutation)
                statements.add(statement)
        return found

    def passing_more(self, chosen: Mutation, doubts: Sequence[Challenge]) -> Iterator[Mutation]:
        """Yields mutations with which the whole test passes too, and also some input on which the chosen one fails."""
        others = [fix for fix in self._standings.not_known_to_fail() if fix.mutation is not chosen]
        inputs = [as_trial(doubt) for doubt in spread(doubts, _MOST_DOUBTS)]
        for fixes in _by_build(others[:_MOST_EXAMINED]):
            passes: Counter[Fix] = Counter()
            for case, group in groupby(inputs, key=lambda pair: pair[0]):
                trials = [(fix, trial) for _, trial in group for fix in fixes]
                outcomes = self._runner.run(case, [(fix.built, trial) for fix, trial in trials])
                passes.update(fix for (fix, _), outcome in zip(trials, outcomes, strict=True) if outcome.passed)
            yield from self._passing_every_test([fix for fix, _ in passes.most_common()])

    def disagreeing(self, chosen: Mutation, agreed: Challenge, disputed: Challenge) -> Mutation | None:
        """Returns a close alternative that gives the very same output on one input, and another on the second."""
        close = self._standings.close_to(chosen)
        own = next((fix for fix in close if fix.mutation is chosen), None)
        others = [fix for fix in close if fix is not own]
        if own is None or not others:
            return None
        (case, first), (_, second) = as_trial(agreed), as_trial(disputed)

        def digests(fix: Fix) -> list[int]:
            return [outcome.digest for outcome in self._runner.run(case, [(fix.built, first), (fix.built, second)])]

        own_agreed, own_disputed = digests(own)
        for fix in others[:_MOST_EXAMINED]:
            on_agreed, on_disputed = digests(fix)
            if on_agreed == own_agreed and on_disputed != own_disputed and self._passes_every_test(fix):
                return fix.mutation
        return None

    def _may_make_up_for_the_host(self) -> bool:
        """Tells whether the best fix so far closes a gap by doing more, where the host may have left out blocks."""
        best = self._standings.best_waiting
        if best is None or Mark.NEVER_WRITTEN not in self._evidence.signature:
            return False
        return Roles(self._program).decides_length(best.mutation.node)

    def _passes_every_test(self, fix: Fix) -> bool:
        return next(self._passing_every_test([fix]), None) is not None

    def _passing_every_test(self, fixes: list[Fix]) -> Iterator[Mutation]:
        for group in self._affordable(_by_build(fixes)):
            for fix in self._surviving_counterexamples(group):
                if self._is_ruled_out(fix.mutation):
                    continue
                results = self._runner.on_every_test(fix.built)
                if evasion(results, self._results, self._backend.cores):
                    self._standings.forget(fix.mutation)
                elif still_failing := failures(results):
                    self._standings.incomplete[fix.mutation] = set(still_failing)
                    if not fix.side_effects and _gets_further(results, self._results, self._evidence.case.test):
                        self._getting_further.append(fix.mutation)
                    self._runner.learn_from_tests(results)
                    if self._budget.is_spent:
                        self._failed_past_the_budget += 1
                    if self._failed_past_the_budget > _MOST_PAST_THE_BUDGET:
                        break
                elif not fix.side_effects and retiles(results, self._results):
                    fix.side_effects = 1
                else:
                    yield fix.mutation

    def _affordable(self, groups: list[list[Fix]]) -> Iterator[list[Fix]]:
        """Yields the groups. Where tests are slow, it yields a few fixes at a time, until the budget is spent."""
        if not self._runner.has_slow_tests:
            yield from groups
            return
        for group in groups:
            for start in range(0, len(group), TRIALS_AT_ONCE):
                yield group[start : start + TRIALS_AT_ONCE]
                if self._budget.is_spent:
                    return

    def _surviving_counterexamples(self, fixes: list[Fix]) -> Iterator[Fix]:
        """Yields the fixes of one build that pass every counterexample, also those that are learnt meanwhile."""
        applied = 0
        while fixes:
            if applied < len(self._runner.counterexamples):
                case, trial = self._runner.counterexamples[applied]
                passed = self._runner.passing_on([fix.built for fix in fixes], case, trial)
                fixes = [fix for fix in fixes if fix.built in passed]
                applied += 1
            else:
                first, *fixes = fixes
                yield first


def _key(mutation: Mutation) -> SortKey:
    return sort_key(mutation, if_it_passes=True)


def _gets_further(after: list[TestResult], before: list[TestResult], test: str) -> bool:
    """Tells whether a test makes more calls than it did, and no other test has begun to fail."""
    new, old = (sum(result.launch_count for result in results if result.test == test) for results in (after, before))
    return new > old and set(failures(after)) <= set(failures(before))


def _by_build(fixes: list[Fix]) -> list[list[Fix]]:
    """Divides fixes into runs of one build, whose trials can share a job. Their order is kept."""
    return [list(group) for _, group in groupby(fixes, key=lambda fix: id(fix.built.sources))]
