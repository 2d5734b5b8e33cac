"""Each rule against patches that only divide the work another way, beside a look-alike that it lets through."""

from dataclasses import replace

import pytest
from ascend_precision.core.kinds.memory import UB_OVER_CAPACITY, UB_OVERRUN
from ascend_precision.core.kinds.ordering import CORE_RACE
from ascend_precision.core.messages import say
from ascend_precision.core.trace import Launch, Transfer
from ascend_precision.core.trial import Outcome
from ascend_precision.core.trial import TestResult as Result
from ascend_precision.phases.repair.proof.retiling import changes_a_passing_split
from support.scripted_backend import case_of, hazard_of
from support.scripted_proof import BY_TRIAL, SITE, answer, objection, proved, size_of, tiled

OF_COUNT = replace(BY_TRIAL, count="fixed")
OF_HOST = replace(BY_TRIAL, is_of_host=True)
OF_BLOCKS = replace(BY_TRIAL, only_sets_blocks=True)


def right(*hazards, **split):
    return lambda run: answer(run, launch=tiled(*hazards, **split))


def wrong(*hazards, **split):
    return lambda run: answer(run, is_right=False, launch=tiled(*hazards, **split))


def evasion(proof):
    """Returns how the patch evades the fault, or None if it is verified."""
    if proof.verification == "verified":
        return None
    name, detail = objection(proof)
    assert name == "no evasion", detail
    return detail


def test_launched_cores_that_store_nothing_are_given_up():
    proof = proved(right(blocks=48, storing_cores=1), wrong(blocks=48), BY_TRIAL)
    assert (evasion(proof), proof.is_refuted) == ("it leaves the work to one core, or to a few", True)
    assert evasion(proved(right(blocks=1), wrong(blocks=1), BY_TRIAL)) is None


@pytest.mark.parametrize("is_loop_right", [False, True])
def test_one_tile_for_each_core_is_refused_while_a_second_is_still_wrong(is_loop_right):
    def patched(run):
        if size_of(run) <= 2000:
            return answer(run)
        return answer(run, is_loop_right, tiled(tiles=2))

    expected = None if is_loop_right else "it gives each core one tile, and is still wrong where a core has more"
    assert evasion(proved(patched, wrong(tiles=2), BY_TRIAL)) == expected


@pytest.mark.parametrize("is_loop_right", [False, True])
def test_one_tile_for_each_core_is_refused_where_only_another_test_had_a_second(is_loop_right):
    def unpatched(run):
        return answer(run, False, tiled(tiles=1 if size_of(run) <= 1000 else 2))

    def patched(run):
        return answer(run) if size_of(run) <= 2000 else answer(run, is_loop_right, tiled(tiles=2))

    cases = [case_of(), case_of("test_op.py::test_longer", (2000,))]
    expected = None if is_loop_right else "it gives each core one tile, and is still wrong where a core has more"
    assert evasion(proved(patched, unpatched, BY_TRIAL, cases)) == expected


@pytest.mark.parametrize(("buffer", "expected"), [(32, "it makes room with a tile of a few elements"), (256, None)])
def test_a_smaller_tile_must_hold_one_repeat(buffer, expected):
    too_large = wrong(hazard_of(UB_OVER_CAPACITY), buffer=1 << 20)
    assert evasion(proved(right(buffer=buffer), too_large, OF_COUNT)) == expected


def test_other_blocks_are_refused_where_the_old_ones_covered_the_output():
    proof = proved(right(blocks=16), wrong(blocks=8), OF_BLOCKS)
    assert (proof.is_free_count, proof.is_refuted) == (True, True)


@pytest.mark.parametrize(
    "unpatched", [wrong(stored_bytes=2000), wrong(hazard_of(CORE_RACE))], ids=["a gap", "an overlap"]
)
def test_other_blocks_are_verified_where_the_old_ones_did_not(unpatched):
    assert evasion(proved(right(blocks=16), unpatched, OF_BLOCKS)) is None


def test_another_tile_is_refused_if_the_old_one_is_right_on_some_shape_that_it_splits():
    def unpatched(run):
        return answer(run, is_right=size_of(run) % 64 == 0, launch=tiled(tiles=4))

    assert proved(right(tiles=2), unpatched, OF_COUNT).is_free_count


def test_another_tile_is_verified_if_the_old_one_fails_wherever_it_comes_into_play():
    def unpatched(run):
        return answer(run, is_right=size_of(run) < 64, launch=tiled(tiles=1 if size_of(run) < 64 else 4))

    assert evasion(proved(right(tiles=2), unpatched, OF_COUNT)) is None


def test_a_tile_that_is_right_only_because_it_never_loops_is_refused():
    def unpatched(run):
        return answer(run, is_right=size_of(run) < 64, launch=tiled(tiles=1 if size_of(run) < 64 else 4))

    assert proved(right(tiles=1), unpatched, OF_COUNT).is_free_count


@pytest.mark.parametrize(("buffer", "is_refused"), [(2048, True), (512, False)])
def test_a_count_that_fixes_only_some_tests_is_refuted_unless_it_makes_room(buffer, is_refused):
    """A larger buffer would only hide the overrun."""

    def patched(run):
        return answer(run, is_right=run.case.test != "second", launch=tiled(buffer=buffer))

    proof = proved(patched, wrong(hazard_of(UB_OVERRUN, write=True)), OF_COUNT, [case_of(), case_of("second")])
    assert (proof.verification, proof.is_free_count) == ("partial", is_refused)


@pytest.mark.parametrize(("stored_before", "is_refused"), [(4000, True), (2000, False)])
def test_more_blocks_than_cores_on_a_larger_shape_are_allowed_only_to_fill_a_gap(stored_before, is_refused):
    def patched(run):
        return answer(run, launch=tiled(blocks=100 if size_of(run) > 2000 else 16))

    proof = proved(patched, wrong(stored_bytes=stored_before), BY_TRIAL)
    assert evasion(proof) == ("it can launch more blocks than there are cores" if is_refused else None)
    assert not proof.is_refuted


def test_blocks_that_no_longer_follow_the_chip_are_refused_without_a_run_that_shows_it():
    proof = proved(scope=replace(BY_TRIAL, unbounds_blocks=True))
    assert evasion(proof) == "it can launch more blocks than there are cores"


@pytest.mark.parametrize(
    ("scope", "has_other_sizes", "tiles", "expected"),
    [
        (OF_HOST, False, 3, "partial"),
        (OF_HOST, True, 3, "verified"),
        (OF_HOST, False, 2, "existing-tests-only"),
        (BY_TRIAL, False, 3, "existing-tests-only"),
    ],
    ids=["one size", "other sizes pass", "the same pieces", "in the kernel"],
)
def test_other_pieces_from_the_host_need_a_second_size(scope, has_other_sizes, tiles, expected):
    def patched(run):
        if size_of(run) != 1000 and not has_other_sizes:
            return Outcome("invalid")
        return answer(run, launch=tiled(tiles=tiles))

    proof = proved(patched, wrong(tiles=2), scope)
    assert (proof.verification, proof.is_refuted) == (expected, expected == "partial")


def test_a_strided_copy_that_becomes_one_for_each_row_is_refused():
    def loads(rows_each, count):
        return [Transfer(SITE, 0, 0, False, 0, begin=0, bytes=100, step=200, count=rows_each)] * count

    strided = wrong(tiles=1, transfers=loads(4, 1))
    proof = proved(right(tiles=4, transfers=loads(1, 4)), strided, BY_TRIAL)
    assert evasion(proof) == "it copies one row at a time, so that the stride between rows is never used"
    assert evasion(proved(right(tiles=2, transfers=loads(2, 2)), strided, BY_TRIAL)) is None


def test_a_repair_with_evidence_of_its_own_may_divide_the_work_anew():
    assert evasion(proved(right(blocks=48, storing_cores=1), wrong(blocks=48))) is None


def test_without_a_reference_a_split_that_was_right_must_stay():
    cases = [case_of(test, no_reference=say("there is none")) for test in ("failing", "passing")]
    proof = proved(right(blocks=16), lambda run: answer(run, run.case.test == "passing"), BY_TRIAL, cases)
    assert evasion(proof).startswith("it changes a split across cores that was right")


def test_another_split_counts_only_in_a_test_that_passed():
    def results(passing, failing):
        cores = {"passed": passing, "failed": failing}
        return [Result(name, name, launches=[Launch("k", 48, storing_cores=count)]) for name, count in cores.items()]

    assert changes_a_passing_split(results(20, 7), results(8, 7))
    assert not changes_a_passing_split(results(20, 7), results(20, 31))
    assert changes_a_passing_split(results(20, 7), [replace(results(20, 7)[0], blocks=60)])
