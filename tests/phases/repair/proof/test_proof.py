"""The verdict of a proof, and its checks of the tests, of values, of scalars and of what reaches the output."""

import math
from dataclasses import replace

import numpy as np
import pytest
from ascend_precision.core.case import OutputMismatch, TensorInfo
from ascend_precision.core.kinds.memory import UB_OVER_CAPACITY
from ascend_precision.core.kinds.run import NOT_EMULATED
from ascend_precision.core.messages import say
from ascend_precision.core.trial import Outcome
from ascend_precision.phases.repair.proof.challenges import Attack
from ascend_precision.phases.repair.proof.checks import Criterion
from ascend_precision.phases.repair.proof.proof import Proof
from support.scripted_backend import case_of, hazard_of
from support.scripted_proof import BY_TRIAL, OF_FORMULA, answer, objection, proved, tiled, unchecked, variation_of

NO_REFERENCE = say("the expected values go through numpy")
TENSOR = TensorInfo((1000,), "float32")


def is_own(run):
    """Tells whether the call has the test's own inputs."""
    return run.trial.inputs.variation is None


def wrong_when(condition, **fields):
    return lambda run: answer(run, is_right=False, **fields) if condition(run) else answer(run)


def with_gain(gain, **fields):
    return [case_of(arguments=(TENSOR, gain), **fields)]


def test_a_patch_that_is_right_everywhere_is_verified_by_every_check():
    proof = proved(scope=OF_FORMULA, cases=with_gain(0.5))
    assert proof.verification == "verified"
    assert [check.name for check in proof.checks] == [
        "failing case",
        "full test",
        "remaining error",
        "fresh inputs",
        "nearby shapes",
        "other values",
        "other scalars",
        "inputs reach the output",
    ]


def test_the_worst_result_of_a_criterion_is_kept():
    criterion, proof = Criterion.OTHER_VALUES, Proof([], [])
    verdicts = []
    for make in (criterion.passed, criterion.not_checked, criterion.passed, criterion.failed, criterion.passed):
        proof.add(Attack(make(say("why"))))
        verdicts.append(proof.verification)
    assert verdicts == ["verified", "existing-tests-only", "existing-tests-only", "partial", "partial"]
    assert len(proof.checks) == 1


def test_a_patch_that_leaves_a_test_failing_is_partial_and_not_refuted():
    proof = proved(wrong_when(lambda run: run.case.test == "second"), cases=[case_of(), case_of("second")])
    assert (proof.fixes_case, proof.passes_all_tests, proof.is_refuted) == (True, False, False)
    assert objection(proof) == ("full test", "1 still fail")


def test_without_a_reference_only_the_existing_tests_vouch_for_a_patch():
    proof = proved(cases=[case_of(no_reference=NO_REFERENCE)])
    assert (proof.verification, unchecked(proof)) == ("existing-tests-only", ["fresh inputs", "nearby shapes"])


def test_a_patch_of_an_outputs_shape_is_never_verified():
    proof = proved(cases=[case_of(output_mismatch=OutputMismatch(0, TENSOR, "shape"))])
    assert (proof.verification, unchecked(proof)) == ("existing-tests-only", ["nearby shapes"])


def test_what_the_emulator_lacks_neither_passes_nor_fails_a_patch():
    def patched(run):
        if variation_of(run).shapes:
            return answer(run, launch=tiled(hazard_of(NOT_EMULATED)))
        return answer(run)

    assert unchecked(proved(patched)) == ["nearby shapes"]


@pytest.mark.parametrize(("scope", "is_allowed"), [(BY_TRIAL, True), (OF_FORMULA, False)])
def test_only_a_patch_that_leaves_the_formula_alone_may_keep_an_approximation(scope, is_allowed):
    """The first element is 0.2% off with the patch and without it."""
    expected = np.array([1.0, 1.0])
    proof = proved(
        lambda run: answer(run, departure=0.001, actual=np.array([1.002, 1.0]), expected=expected),
        lambda run: answer(run, is_right=False, actual=np.array([1.002, 7.0]), expected=expected),
        scope,
    )
    assert [check.name for check in proof.checks if check.failed] == ([] if is_allowed else ["remaining error"])


def test_a_patch_that_fails_under_another_seed_is_refused():
    proof = proved(wrong_when(lambda run: run.test_run and run.test_run.seed))
    assert objection(proof) == ("fresh inputs", "the failing case fails with other random values")


def test_a_patch_that_fits_only_the_tests_fixed_values_is_refused():
    proof = proved(wrong_when(lambda run: variation_of(run).redraws and not variation_of(run).shapes))
    assert objection(proof) == ("fresh inputs", "it fails on other values of that range")
    assert proof.counterexamples


@pytest.mark.parametrize(("scope", "verification"), [(BY_TRIAL, "partial"), (None, "existing-tests-only")])
def test_constant_inputs_with_no_reference_prove_no_edit_found_by_trial(scope, verification):
    cases = [case_of(no_reference=NO_REFERENCE)]
    proof = proved(lambda run: answer(run, inputs={"x": np.ones(4)}), scope=scope, cases=cases)
    assert proof.verification == verification


def is_negative(run):
    return variation_of(run).scale < 0


def test_values_that_passed_before_and_now_fail_refute_any_patch():
    proof = proved(wrong_when(is_negative), unpatched=wrong_when(is_own))
    assert objection(proof) == ("other values", "passed before, and fails with the patch: negative values")
    assert proof.is_refuted


@pytest.mark.parametrize(
    ("scope", "departure", "is_owed"), [(OF_FORMULA, 1.0, True), (OF_FORMULA, math.inf, False), (BY_TRIAL, 1.0, False)]
)
def test_values_that_failed_before_count_if_a_new_formula_gives_finite_wrong_numbers(scope, departure, is_owed):
    proof = proved(wrong_when(is_negative, departure=departure), scope=scope)
    assert objection(proof) == (("other values", "still fails: negative values") if is_owed else None)
    assert bool(proof.doubts) != is_owed


def test_a_formula_that_is_wrong_for_every_other_scalar_is_refused():
    proof = proved(wrong_when(lambda run: variation_of(run).scalar), scope=OF_FORMULA, cases=with_gain(0.5))
    assert proof.objection.criterion is Criterion.OTHER_SCALARS


def test_one_scalar_that_leaves_its_range_is_only_a_doubt():
    patched = wrong_when(lambda run: variation_of(run).scalar and variation_of(run).scalar[1] > 0.5)
    assert proved(patched, scope=OF_FORMULA, cases=with_gain(0.5)).verification == "verified"


@pytest.mark.parametrize(("number", "is_copied"), [(0.25, True), (4.0, True), (0.3, False)])
def test_a_patch_that_holds_the_tests_argument_is_refused_if_no_other_can_be_judged(number, is_copied):
    scope = replace(BY_TRIAL, numbers=frozenset({number}))
    proof = proved(scope=scope, cases=with_gain(0.25, no_reference=NO_REFERENCE))
    assert [check.name for check in proof.checks if check.failed] == (["other scalars"] if is_copied else [])


def test_larger_buffers_must_still_fit_at_the_limit_that_the_source_names():
    def patched(run):
        hazards = [hazard_of(UB_OVER_CAPACITY)] if variation_of(run).scalar == (1, 4096) else []
        return answer(run, is_right=not hazards, launch=tiled(*hazards, buffer=2048))

    proof = proved(patched, wrong_when(is_own), BY_TRIAL, with_gain(16), constants="constexpr int MOST = 4096;")
    assert objection(proof) == ("other scalars", "passed before, and fails with the patch: gain=4096")


def ignoring_scalars(is_right):
    def script(run):
        return answer(run, is_right, digest=hash(replace(variation_of(run), scalar=None)))

    return script


def test_an_argument_that_loses_its_effect_refutes_the_patch():
    proof = proved(ignoring_scalars(True), cases=with_gain(0.5))
    assert objection(proof) == ("inputs reach the output", "gain no longer has any effect on the output")
    assert proof.is_refuted


@pytest.mark.parametrize(("numbers", "verification"), [((0.5,), "partial"), ((), "verified")])
def test_a_new_formula_may_ignore_an_argument_only_if_the_reference_does(numbers, verification):
    proof = proved(ignoring_scalars(True), ignoring_scalars(False), OF_FORMULA, with_gain(0.5, numbers=numbers))
    assert proof.verification == verification


@pytest.mark.parametrize(("effect", "verification"), [(1e-7, "partial"), (1e-3, "verified")])
def test_an_argument_that_is_cancelled_but_for_rounding_has_lost_its_effect(effect, verification):
    def with_effect(size, is_right):
        def script(run):
            values = np.arange(1.0, 5.0) * (1 + size * bool(variation_of(run).scalar))
            return answer(run, is_right, samples=[("float32", values)])

        return script

    proof = proved(with_effect(effect, True), with_effect(1.0, False), OF_FORMULA, with_gain(0.5))
    assert proof.verification == verification


def test_a_patch_that_breaks_another_output_on_other_values_is_refuted():
    case = case_of(output=0, other_outputs=(case_of(output=1),))
    patched = wrong_when(lambda run: run.case.output == 1 and is_negative(run))
    proof = proved(patched, wrong_when(lambda run: run.case.output == 0), cases=[case])
    assert (proof.objection.criterion, proof.is_refuted) == (Criterion.OTHER_OUTPUTS, True)


def test_a_host_that_starts_to_refuse_other_values_is_a_regression():
    def patched(run):
        return Outcome("invalid", say("refused"), is_refusal=True) if is_negative(run) else answer(run)

    assert proved(patched, wrong_when(is_own)).is_refuted
