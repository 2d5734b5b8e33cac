"""Which shapes a proof tries, and which of their failures count against a patch."""

from dataclasses import replace

import pytest
from ascend_precision.core.case import TensorInfo
from ascend_precision.core.kinds.memory import UB_OVER_CAPACITY
from ascend_precision.core.messages import say
from ascend_precision.core.trace import Transfer
from ascend_precision.core.trial import Outcome
from ascend_precision.phases.repair.proof.axes import Domain
from support.scripted_backend import case_of, hazard_of
from support.scripted_proof import BY_TRIAL, SITE, answer, objection, proved, size_of, tiled, variation_of


def domain_of(*calls, units=()):
    case = replace(case_of(), inputs=tuple(TensorInfo(shape, "float32") for shape in calls[0]))
    return Domain(case, calls, units, [48])


def test_axes_change_together_where_every_test_has_them_equal():
    square, wide = ((64, 64), (64,)), ((64, 200), (64,))
    assert [axis.places for axis in domain_of(square, wide).axes] == [((0, 0), (1, 0)), ((0, 1),)]
    assert [axis.places for axis in domain_of(square).axes] == [((0, 0),), ((0, 1), (1, 0))]
    assert [axis.size for axis in domain_of(((2, 7, 192), (2, 371, 3))).axes] == [2, 7, 192, 371, 3]


def test_other_sizes_keep_the_alignment_that_the_tests_and_the_source_show():
    assert [axis.step for axis in domain_of(((96, 700),)).axes] == [96, 4]
    assert [axis.step for axis in domain_of(((96, 700),), units=[100]).axes] == [96, 100]
    flat = domain_of(((32, 1024),), ((1, 2048),))
    assert (flat.is_aligned(((2, 1024),)), flat.is_aligned(((33, 1024),))) == (True, False)


def sizes_tried(seconds):
    """Returns the sizes that a proof runs, for a kernel that copies 200 floats at a time."""
    sizes = set()

    def patched(run):
        sizes.add(size_of(run))
        copy = Transfer(SITE, 0, 0, False, 0, begin=0, bytes=800, step=0, count=1)
        return answer(run, launch=tiled(transfers=[copy]), seconds=seconds)

    proved(patched)
    return sizes


def test_sizes_lie_around_a_block_a_repeat_the_tile_and_the_cores_and_past_the_fields():
    edges = {size + offset for size in (8, 64, 200, 48) for offset in (-1, 0, 1)}
    assert sizes_tried(seconds=0.0) >= edges | {1, 2, 3, 999, 1001, 500, 2000, 256 * 64, 65537}


def test_a_machine_that_is_a_few_times_slower_tries_the_same_sizes():
    assert sizes_tried(seconds=0.04) == sizes_tried(seconds=0.004)


def test_a_slow_operator_still_gets_its_neighbours_and_sizes_on_and_off_its_tile():
    sizes = sizes_tried(seconds=60.0)
    assert sizes >= {992, 1008, 400, 250}
    assert len(sizes) < 12


def right_where(condition):
    return lambda run: answer(run, is_right=condition(size_of(run)))


def test_any_size_that_passed_before_must_still_pass():
    proof = proved(right_where(lambda size: size != 3), unpatched=right_where(lambda size: size != 1000))
    assert objection(proof) == ("nearby shapes", "passed before, and fails with the patch: [3]")
    assert proof.is_refuted


def test_a_size_like_the_tests_must_pass_even_if_it_failed_before():
    proof = proved(right_where(lambda size: size != 1008))
    assert objection(proof) == ("nearby shapes", "still fails: [1008]")
    assert not proof.is_refuted


@pytest.mark.parametrize("is_meant", [lambda size: size % 8 == 0, lambda size: size <= 2000], ids=["ragged", "huge"])
def test_sizes_that_the_operator_may_not_be_meant_for_are_only_doubts(is_meant):
    proof = proved(right_where(is_meant), scope=BY_TRIAL)
    assert proof.verification == "verified"
    assert proof.doubts


@pytest.mark.parametrize(("scope", "verification"), [(BY_TRIAL, "partial"), (None, "verified")])
def test_an_edit_found_by_trial_also_owes_a_size_between_two_that_pass(scope, verification):
    assert proved(right_where(lambda size: size != 3000), scope=scope).verification == verification


def test_a_gap_that_returns_with_more_rows_is_not_fixed():
    def with_gap_beyond(most, stored_bytes):
        def script(run):
            if size_of(run) <= most:
                return answer(run)
            return answer(run, is_right=False, non_finite=8, launch=tiled(stored_bytes=stored_bytes))

        return script

    proof = proved(with_gap_beyond(2000, 8000), with_gap_beyond(500, 2000), BY_TRIAL)
    assert objection(proof)[0] == "nearby shapes"


@pytest.mark.parametrize(("host_limit", "verification"), [(4000, "partial"), (None, "verified")])
def test_buffers_that_did_not_fit_must_fit_up_to_the_hosts_limit(host_limit, verification):
    def fitting_up_to(most):
        def script(run):
            if host_limit and size_of(run) > host_limit:
                return Outcome("invalid", say("too long"), is_refusal=True)
            if size_of(run) > most:
                return answer(run, is_right=False, launch=tiled(hazard_of(UB_OVER_CAPACITY)))
            return answer(run)

        return script

    assert proved(fitting_up_to(2000), fitting_up_to(500), BY_TRIAL).verification == verification


@pytest.mark.parametrize(("number", "is_copied"), [(1000, True), (0.001, True), (1000**-0.5, True), (999, False)])
def test_a_patch_that_holds_the_tests_size_is_refused_if_no_other_size_can_be_judged(number, is_copied):
    def patched(run):
        return Outcome("invalid", say("no reference")) if variation_of(run).shapes else answer(run)

    proof = proved(patched, scope=replace(BY_TRIAL, numbers=frozenset({number})))
    assert proof.verification == ("partial" if is_copied else "existing-tests-only")
