"""What a patch must survive before it is called verified.

A search over thousands of edits will find one that fits a weak test. So the proof tries to break the patch, with
inputs that the search never saw, and looks at how it makes the test pass.

Each way of doing that is an `Attack`, which ends in one `Check`. A failed check makes the patch `partial`, and one
that could not be made keeps it from being `verified`. The attacks are made one by one, up to the first that refutes
the patch.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from ....core.case import Case, Variation, short_name
from ....core.messages import say, verbatim
from ....core.operator import Sources
from ....core.trial import Backend, Conditions, Outcome, TestResult, TestRun
from ....instrument.cpp.program import Program
from ..side_effects import evasion
from .challenges import Arena, Attack, Challenge
from .checks import Check, Criterion
from .edit_scope import EditScope, numbers_in
from .other_outputs import other_outputs
from .reach import inputs_reach
from .remaining_error import remaining_error
from .retiling import ONLY_A_COUNT, ROW_BY_ROW, UNJUDGED_SPLIT, Retiling, changes_a_passing_split, find_evasion
from .scalars import other_scalars, outgrows_ub
from .size_results import ShapeResults
from .size_space import SizeSpace
from .sizes import judge_shapes, try_shapes
from .values import Reseeded, fresh_inputs, other_values, redrawn
from .work_split import SplitChange

Verification = Literal["verified", "existing-tests-only", "partial", "none"]
_MOST_OTHER_CASES = 3  # of the failing tests, whose remaining error is measured too
# Other inputs may make a loop endless. A core gets this many times what the whole case took, and at least a second.
_PATIENCE, _LEAST_SECONDS = 10, 1.0


@dataclass(frozen=True)
class PatchStep:
    """One round's part of a patch."""

    case: Case  # that it fixes
    start: Program  # what it was applied to
    baseline: Outcome  # of the case on that, with its trace
    scope: EditScope = field(default_factory=EditScope)


@dataclass
class Proof:
    """The checks that a patch has been through, one for each criterion."""

    checks: list[Check]
    results: list[TestResult]  # of the full test
    is_refuted: bool = False  # the patch does harm or evades the fault, and is not just incomplete
    counterexamples: list[Challenge] = field(default_factory=list)
    doubts: list[Challenge] = field(default_factory=list)

    @property
    def verification(self) -> Verification:
        if self.objection:
            return "partial"
        return "verified" if all(check.passed for check in self.checks) else "existing-tests-only"

    @property
    def fixes_case(self) -> bool:
        """Tells whether the test of the failing case passes with the patch."""
        return self._has_passed(Criterion.FAILING_CASE)

    @property
    def passes_all_tests(self) -> bool:
        return self._has_passed(Criterion.FULL_TEST)

    @property
    def objection(self) -> Check | None:
        """Returns the last check that failed."""
        return next((check for check in reversed(self.checks) if check.failed), None)

    @property
    def failing_inputs(self) -> list[Challenge]:
        """Returns the inputs that fail with the patch, whether or not they count against it."""
        return [*self.counterexamples, *self.doubts]

    @property
    def is_free_count(self) -> bool:
        """Tells whether it was refused for only changing a count, so that any other value of that would be too."""
        return any(check.is_free_count for check in self.checks)

    def add(self, attack: Attack) -> None:
        """Adds what an attack has found. Of several checks of one criterion, the first of the worst is kept."""
        self.is_refuted |= attack.refutes
        self.counterexamples += attack.counterexamples
        self.doubts += attack.doubts
        for position, check in enumerate(self.checks):
            if check.criterion is attack.check.criterion:
                if attack.check.status < check.status:
                    self.checks[position] = attack.check
                return
        self.checks.append(attack.check)

    def _has_passed(self, criterion: Criterion) -> bool:
        return any(check.criterion is criterion and check.passed for check in self.checks)


def failures(results: Sequence[TestResult]) -> list[str]:
    """Lists the tests that fail, or that pass only because they overlook a NaN."""
    return [result.test for result in results if result.is_failure or result.overlooked_nan]


def prove(
    backend: Backend, sources: Sources, case: Case, before: list[TestResult], steps: Sequence[PatchStep] = ()
) -> Proof:
    """Runs the tests on the patched sources, and then tries to break the patch.

    `steps` are the rounds that made it. The last is that of `case`, and `before` are the tests at its start. Without
    any, the patch is taken for one round's, with evidence of its own.
    """
    after, reseeded = backend.test(sources, [TestRun(), TestRun((case.test,), seed=1, keep_case=True)])
    tests = _Tests(before, after, reseeded)
    proof = Proof([tests.check_case(case), tests.check_all(backend)], after)
    arena = Arena(backend, backend.sources, sources)
    if not steps:
        (baseline,) = arena.before([Challenge(case, None)], detail=True)
        steps = [PatchStep(case, Program(backend.operator, backend.sources), baseline)]

    if how := evasion(after, before, backend.cores):
        # While tests still fail, another fault may be what makes it look like that.
        proof.add(Attack(Criterion.NO_EVASION.failed(how), refutes=not tests.unfixed))
    is_unjudged = all(known.no_reference for known in (case, *_cases_of(before), *_cases_of(reseeded)))
    if steps[-1].scope.is_by_trial and is_unjudged and changes_a_passing_split(before, after):
        proof.add(Attack(UNJUDGED_SPLIT, refutes=True))
        return proof
    if tests.unfixed:
        if _moves_the_fault(arena, steps[-1]):
            proof.add(Attack(ONLY_A_COUNT, refutes=True))
        return proof

    for attack in _Attacker(arena, tests, case, steps).attacks():
        proof.add(attack)
        if proof.is_refuted:
            break
    return proof


def _cases_of(results: Sequence[TestResult]) -> list[Case]:
    return [result.case for result in results if result.case]


def _moves_the_fault(arena: Arena, step: PatchStep) -> bool:
    """Tells whether a patch that fixes only some of the tests is just another count, with which other sizes fail."""
    if step.scope.count != "fixed":
        return False
    (own,) = arena.after([Challenge(step.case, None)], detail=True)
    return not SplitChange.of(step.baseline, own).makes_room


@dataclass(frozen=True)
class _Tests:
    """The results of the user's tests."""

    before: list[TestResult]  # at the start of the last round
    after: list[TestResult]  # with the patch
    reseeded: list[TestResult]  # the last round's failing test, with the patch and under another seed

    @property
    def passed(self) -> set[str]:
        return {result.test for result in self.after if result.status == "passed"} - set(failures(self.after))

    @property
    def unfixed(self) -> set[str]:
        """Returns the tests that ought to pass and do not. One that ran before may not break, skip or go missing."""
        ran_before = {result.test for result in self.before if result.status in ("passed", "failed")}
        return (ran_before | set(failures(self.after))) - self.passed

    def check_case(self, case: Case) -> Check:
        name = verbatim(short_name(case.test))
        if case.test in self.passed:
            return Criterion.FAILING_CASE.passed(name)
        return Criterion.FAILING_CASE.failed(name)

    def check_all(self, backend: Backend) -> Check:
        criterion, count = Criterion.FULL_TEST, len(self.passed)
        if self.unfixed:
            return criterion.failed(say("{count} still fail", count=len(self.unfixed)))
        for result in self.after:
            if result.shortfall or (result.status in ("broken", "unsupported") and result.is_of_operator):
                reason = say(
                    "{count} pass, and {test} gives no verdict: {reason}",
                    count=count,
                    test=result.test,
                    reason=result.shortfall or result.message,
                )
                return criterion.not_checked(reason)
        return criterion.passed(say("{count} pass, {thoroughness}", count=count, thoroughness=backend.thoroughness))


class _Attacker:
    """Makes the attacks on a patch with which all the tests pass."""

    def __init__(self, arena: Arena, tests: _Tests, case: Case, steps: Sequence[PatchStep]) -> None:
        self._arena, self._tests, self._steps = arena, tests, steps
        self._all_results = [*tests.before, *tests.after]
        self._reseeded = Reseeded(
            passes=bool(tests.reseeded) and not failures(tests.reseeded),
            has_other_inputs=any(other.digest != case.digest for other in _cases_of(tests.reseeded)),
        )
        # Values, scalars and sizes are owed by the whole patch. Only the work split is judged round by round.
        self._scope = EditScope(
            is_by_trial=any(step.scope.is_by_trial for step in steps),
            changes_formula=any(step.scope.changes_formula for step in steps),
            numbers=frozenset(number for step in steps for number in step.scope.numbers),
        )

    def attacks(self) -> Iterator[Attack]:
        """Yields the attacks in order. Each is made only when it is asked for."""
        arena, earlier = self._arena, self._steps[:-1]
        last, varied, others = self._choose_cases()
        cases = [varied, *(step.case for step in earlier), *others[:_MOST_OTHER_CASES]]
        own = [Challenge(case, None) for case in cases]
        runs = arena.after(own[:1], detail=True) + arena.after(own[1:])
        if arena.backend.is_emulated:
            slowest = max(run.seconds for run in runs)
            arena.conditions = Conditions(seconds=max(_LEAST_SECONDS, _PATIENCE * slowest))
        error, slack = remaining_error(arena, own, runs, self._scope)
        yield error

        yield from self._vary(last, varied, runs[0], slack)
        for step in earlier:
            if step.case.test != last.case.test and not step.case.no_reference:
                (run,) = arena.after([Challenge(step.case, None)], detail=True)
                yield from self._vary(step, step.case, run, slack)
        for call in _cases_of(self._tests.reseeded):
            outputs = [case for case in (call, *call.other_outputs) if case.output != varied.output]
            judged = [case for case in outputs if not case.no_reference]
            yield from other_outputs(arena, judged, self._all_results, numbers_in(last.start))

    def _choose_cases(self) -> tuple[PatchStep, Case, list[Case]]:
        """Returns the last round, the case to vary for it, and the other cases that failed at its start."""
        last = self._steps[-1]
        varied = last.case
        if last.case.no_reference:
            # A test that ended in the call shows its reference only now.
            varied = next(iter(_cases_of(self._tests.reseeded)), last.case)
        others = [case for case in _cases_of(self._tests.before) if case is not last.case]
        others.sort(key=lambda case: case.size)
        stand_in = next((case for case in others if not case.no_reference), None)
        if not varied.no_reference or stand_in is None or last.case.output_mismatch:
            return last, varied, others
        # Another test that the patch fixes has a reference, and can be varied in its place.
        (baseline,) = self._arena.run(last.start.sources, [Challenge(stand_in, None)], detail=True)
        others = [varied, *(case for case in others if case is not stand_in)]
        return replace(last, case=stand_in, baseline=baseline), stand_in, others

    def _vary(self, step: PatchStep, case: Case, own: Outcome, slack: float) -> Iterator[Attack]:
        """Yields the attacks around one round's case. `own` is its run with the whole patch."""
        arena, scope, tests = self._arena, self._scope, self._tests
        if step.scope.is_by_trial and SplitChange.of(step.baseline, own).drops_strides:
            yield Attack(ROW_BY_ROW, refutes=True)

        model = redrawn(case, slack)
        fresh, is_reference_sound = fresh_inputs(arena, model, own, scope, self._reseeded)
        yield fresh
        if not is_reference_sound:
            model = replace(model, variation=Variation())  # other shapes then repeat the test's own values

        numbers = numbers_in(step.start)
        space = SizeSpace(
            case, after=own, before=step.baseline, tests=self._all_results, numbers=numbers, cores=arena.backend.cores
        )
        nearby, shapes = self._nearby_shapes(step.case, model, space, is_reference_sound)
        yield nearby

        if step.scope.is_by_trial:
            retiling = Retiling(
                arena, step.scope, step.start.sources, shapes, tests_before=tests.before, tests_after=tests.after
            )
            if attack := find_evasion(retiling):
                yield attack
            if attack := outgrows_ub(arena, case, after=own, before=step.baseline, numbers=numbers):
                yield attack
        if model.is_judged:
            yield other_values(arena, model, own, scope, is_reference_sound)
        if attack := other_scalars(arena, model, own, scope, tests.before):
            yield attack
        if attack := inputs_reach(arena, case, own, scope, tests.after):
            yield attack

    def _nearby_shapes(
        self, failing: Case, model: Challenge, space: SizeSpace, is_reference_sound: bool
    ) -> tuple[Attack, ShapeResults]:
        criterion = Criterion.NEARBY_SHAPES
        if self._arena.backend.operator.is_program:
            attack = Attack(criterion.not_checked(say("a program runs only at the sizes that it is given")))
            return attack, ShapeResults(space, model.is_judged, [])
        shapes = try_shapes(self._arena, model, space)
        attack = judge_shapes(shapes, self._scope, is_reference_sound)
        if attack.check.passed and failing.output_mismatch and failing.output_mismatch.what == "shape":
            reason = say("their values are right, but only the test checks an output's shape")
            attack = replace(attack, check=criterion.not_checked(reason))
        return attack, shapes
