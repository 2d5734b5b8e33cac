"""What a patch must survive before it is called verified.

A search over thousands of edits will find one that fits a weak test. So the proof tries to break the patch, with
inputs that the search never saw, and looks at how it makes the test pass.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from ....core.case import Case, Variation
from ....core.operator import Sources
from ....core.trial import Backend, Conditions, Outcome, TestResult, TestRun
from ....instrument.cpp.program import Program
from ..side_effects import evasion
from . import other_outputs, retiling, sizes, values
from .challenges import Arena, Attack, Challenge
from .checks import Check, CheckStatus, Criterion
from .edit_scope import EditScope, numbers_in
from .reach import inputs_reach

Verification = Literal["verified", "existing-tests-only", "partial", "none"]
_NO_EVASION = Criterion.NO_EVASION
ONLY_A_COUNT = Check(
    _NO_EVASION,
    CheckStatus.FAILED,
    "it only changes a tile, a chunk or a number of cores, and capacity was not the fault",
    is_free_count=True,
)
_MOST_OTHER_CASES = 3  # of the failing tests, whose remaining error is measured too
# Other inputs may make a loop endless. A core gets this many times what the whole case took, and at least a second.
_PATIENCE = 10


@dataclass(frozen=True)
class PatchStep:
    """One round's part of a patch."""

    case: Case  # that it mends
    start: Program  # what it was applied to
    baseline: Outcome  # of the case on that, with its trace
    scope: EditScope = field(default_factory=EditScope)


@dataclass
class Proof:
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

    def _has_passed(self, criterion: Criterion) -> bool:
        return any(check.criterion is criterion and check.passed for check in self.checks)

    @property
    def objection(self) -> Check | None:
        return next((check for check in reversed(self.checks) if check.passed is False), None)

    @property
    def is_free_count(self) -> bool:
        """Whether it was refused for only changing a count, so that any other value of that count would be too."""
        return ONLY_A_COUNT in self.checks

    def add(self, attack: Attack) -> None:
        """Keeps the worst result of each check, where it is made for the cases of several rounds."""
        self.is_refuted |= attack.refutes
        self.counterexamples += attack.counterexamples
        self.doubts += attack.doubts
        names, order = [check.name for check in self.checks], (False, None, True)
        if attack.check.name not in names:
            self.checks.append(attack.check)
            return
        at = names.index(attack.check.name)
        self.checks[at] = min(self.checks[at], attack.check, key=lambda check: order.index(check.passed))


def failures(results: list[TestResult]) -> list[str]:
    return [result.test for result in results if result.is_failure or result.overlooked_nan]


def prove(
    backend: Backend, sources: Sources, case: Case, before: list[TestResult], steps: Sequence[PatchStep] = ()
) -> Proof:
    """`steps` are the rounds that made the patch. The last is that of `case`, and `before` the tests at its start."""
    results, fresh = backend.test(sources, [TestRun(), TestRun((case.test,), seed=1, keep_case=True)])
    # A test that ran before and now breaks, skips or is never reached has not passed.
    passed = {result.test for result in results if result.status == "passed"} - set(failures(results))
    required = {result.test for result in before if result.status in ("passed", "failed")} | set(failures(results))
    missing = required - passed
    checks = [
        Check(
            Criterion.FAILING_CASE,
            CheckStatus.PASSED if case.test in passed else CheckStatus.FAILED,
            case.test.rpartition("::")[2],
        ),
        _full_test(backend, results, passed, missing),
    ]
    proof, arena = Proof(checks, results), Arena(backend, backend.sources, sources)
    if not steps:
        (baseline,) = arena.before([Challenge(case, None)], detail=True)
        steps = [PatchStep(case, Program(backend.operator, backend.sources), baseline)]
    if how := evasion(results, before, backend.cores):
        proof.add(Attack(_NO_EVASION.failed(how), refutes=not missing))
    last, known = steps[-1], [case, *(result.case for result in (*before, *fresh) if result.case)]
    if last.scope.is_by_trial and all(one.no_reference for one in known) and retiling.splits_anew(before, results):
        how = "it changes a split across cores that was right, and there is no reference to judge the new one"
        proof.add(Attack(_NO_EVASION.failed(how), refutes=True))
        return proof
    if missing and steps[-1].scope.count != "fixed":
        return proof
    is_random = any(result.case and result.case.digest != case.digest for result in fresh)
    attacker = _Attacker(arena, before, results, fresh, is_random)
    for attack in attacker.of_a_partial_patch(steps[-1]) if missing else attacker.attacks(steps):
        proof.add(attack)
        if proof.is_refuted:
            break
    return proof


def _full_test(backend: Backend, results: list[TestResult], passed: set[str], missing: set[str]) -> Check:
    name = Criterion.FULL_TEST
    if missing:
        return name.failed(f"{len(missing)} still fail")
    for result in results:
        if result.status in ("broken", "unsupported") and result.is_of_operator:
            return name.not_checked(f"{len(passed)} pass, and {result.test} gives no verdict: {result.message}")
    return name.passed(f"{len(passed)} pass, {backend.thoroughness}")


@dataclass
class _Attacker:
    arena: Arena
    before: list[TestResult]
    after: list[TestResult]
    reseeded: list[TestResult]  # the last round's failing test, under another seed
    is_random: bool  # that gave it other inputs

    def of_a_partial_patch(self, step: PatchStep) -> Iterator[Attack]:
        """Another count that mends only some of the tests has moved the fault to other sizes."""
        (own,) = self.arena.after([Challenge(step.case, None)], detail=True)
        if not retiling.lacked_capacity(step.baseline, own):
            yield Attack(ONLY_A_COUNT, refutes=True)

    def attacks(self, steps: Sequence[PatchStep]) -> Iterator[Attack]:
        *earlier, last = steps
        # A test that ended in the call shows its reference only now.
        repeated = next((r.case for r in self.reseeded if r.case and last.case.no_reference), last.case)
        scope = EditScope(
            any(step.scope.is_by_trial for step in steps),
            any(step.scope.changes_formula for step in steps),
            frozenset(number for step in steps for number in step.scope.numbers),
        )
        others = [result.case for result in self.before if result.case and result.case is not last.case]
        others.sort(key=lambda case: case.size)
        stand_in = next((case for case in others if not case.no_reference), None)
        if repeated.no_reference and stand_in and not last.case.output_mismatch:
            # Another test that the patch mends can be varied.
            (baseline,) = self.arena.run(last.start.sources, [Challenge(stand_in, None)], detail=True)
            others = [repeated, *(case for case in others if case is not stand_in)]
            repeated, last = stand_in, replace(last, case=stand_in, baseline=baseline)
        cases = [repeated, *(step.case for step in earlier), *others[:_MOST_OTHER_CASES]]
        own = [Challenge(case, None) for case in cases]
        runs = self.arena.after(own[:1], detail=True) + self.arena.after(own[1:])
        if self.arena.backend.is_emulated:
            self.arena.conditions = Conditions(seconds=max(1.0, _PATIENCE * max(run.seconds for run in runs)))
        error, slack = values.remaining_error(self.arena, own, runs, scope)
        yield error
        yield from self._around(last, repeated, runs[0], scope, slack)
        for step in (step for step in earlier if step.case.test != last.case.test and not step.case.no_reference):
            (run,) = self.arena.after([Challenge(step.case, None)], detail=True)
            yield from self._around(step, step.case, run, scope, slack)
        for whole in (result.case for result in self.reseeded if result.case):
            rest = [case for case in (whole, *whole.other_outputs) if case.output != repeated.output]
            judged = [case for case in rest if not case.no_reference]
            yield from other_outputs.attacks(self.arena, judged, [*self.before, *self.after], numbers_in(last.start))

    def _around(self, step: PatchStep, case: Case, own: Outcome, scope: EditScope, slack: float) -> Iterator[Attack]:
        """Varies one case. `own` is its run with the whole patch."""
        arena = self.arena
        if step.scope.is_by_trial and retiling.copies_row_by_row(step.baseline, own):
            how = "it copies one row at a time, so that the stride between rows is never used"
            yield Attack(_NO_EVASION.failed(how), refutes=True)
        model = Challenge(case, Variation(redraws=True), "other values of that range", not case.no_reference, slack)
        fresh, is_replay_sound = self._fresh_inputs(model, own, scope)
        yield fresh
        if not is_replay_sound:
            model = replace(model, variation=Variation())
        tests = [*self.before, *self.after]
        search = sizes.Sizes(arena, model, [own, step.baseline], tests, numbers_in(step.start))
        yield self._shapes(step.case, search, scope, is_replay_sound)
        if check := self._retiling(step, search, own):
            yield Attack(check, refutes=True)
        if step.scope.is_by_trial:
            # A device queues the extra blocks, so they do mend a gap, provided that a reference has seen them do it.
            fills_a_gap = model.is_judged and retiling.left_work_undone(step.baseline, own)
            if not fills_a_gap and (step.scope.unbounds_blocks or retiling.outnumbers_cores(arena, search.tried)):
                yield Attack(_NO_EVASION.failed("it can launch more blocks than there are cores"))
            if crowding := values.outgrows_ub(arena, case, own, step.baseline, numbers_in(step.start)):
                yield crowding
        if model.is_judged:
            yield values.other_values(arena, model, own, scope, is_replay_sound)
        if scalars := values.other_scalars(arena, model, own, scope, self.before):
            yield scalars
        if reach := inputs_reach(arena, case, own, scope, self.after):
            yield reach

    def _fresh_inputs(self, model: Challenge, own: Outcome, scope: EditScope) -> tuple[Attack, bool]:
        """Also tells whether the reference can be trusted for inputs that the test did not make."""
        name, case, is_random = Criterion.FRESH_INPUTS, model.case, self.is_random
        if not self.reseeded or failures(self.reseeded):
            return Attack(name.failed("the failing case fails with other random values")), True
        reseeded = Attack(name.passed("the failing case with other random values"))
        if case.no_reference:
            data = [array for at, array in enumerate(own.inputs.values()) if at not in own.written and array.size]
            if scope.is_by_trial and not is_random and data and all((array == array[0]).all() for array in data):
                detail = "each input of the test is one constant, which many wrong edits fit, and"
                return Attack(name.failed(f"{detail} {case.no_reference}")), True
            unchecked = Attack(name.not_checked(f"the test's inputs are fixed, and {case.no_reference}"))
            return reseeded if is_random else unchecked, True
        (tried,) = self.arena.tried([model])
        if tried.fails and is_random and own.unread and not tried.is_regression:
            return reseeded, False  # an input that the reference does not read may have been computed from the others
        if tried.fails:
            check = name.failed(f"it fails on {model.label}")
            return Attack(check, tried.is_regression, [model]), True
        if is_random:
            return reseeded, True
        if not tried.after.passed:
            return Attack(name.not_checked("the test's inputs are fixed, and others were refused")), True
        return Attack(name.passed("other values in place of the test's fixed ones")), True

    def _shapes(self, failing: Case, search: sizes.Sizes, scope: EditScope, is_replay_sound: bool) -> Attack:
        if self.arena.backend.operator.is_program:
            return Attack(sizes.NAME.not_checked("a program fixes its own sizes"))
        found = search.attack(scope, is_replay_sound)
        if failing.output_mismatch and failing.output_mismatch.what == "shape" and found.check.passed:
            found.check = sizes.NAME.not_checked("their values are right, but only the test checks an output's shape")
        return found

    def _retiling(self, step: PatchStep, search: sizes.Sizes, own: Outcome) -> Check | None:
        if not step.scope.is_by_trial:
            return None
        if retiling.gives_up_cores(self.arena, search.tried, self.before, self.after):
            return _NO_EVASION.failed("it leaves the work to one core, or to a few")
        if retiling.avoids_the_loop(step.baseline, own, search.tried):
            return _NO_EVASION.failed("it gives each core one tile, and is still wrong where a core has more")
        passing = [own, *(one.after for one in search.tried if one.after.passed)]
        if self.arena.backend.is_emulated and step.baseline.ub_excess and retiling.has_no_real_tile(passing):
            return _NO_EVASION.failed("it makes room with a tile of a few elements")
        if step.scope.only_sets_blocks and retiling.covered_the_output(step.baseline, own):
            return ONLY_A_COUNT
        if step.scope.only_sets_blocks and retiling.left_work_undone(step.baseline, own):
            return None
        if step.scope.count is None or retiling.lacked_capacity(step.baseline, own):
            return None
        runs = [own, step.baseline]
        is_free = retiling.is_free_choice(self.arena, step.start.sources, search, step.scope, runs, self.before)
        return ONLY_A_COUNT if is_free else None
