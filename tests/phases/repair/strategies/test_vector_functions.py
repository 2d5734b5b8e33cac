"""The repairs of Ascend 950's registers, threads and tile pipes."""

import pytest
from ascend_precision.core.kinds import functions, ordering
from ascend_precision.phases.repair.strategies import (
    add_memory_barrier,
    await_both_lanes,
    flush_store,
    merge_lanes,
    order_threads,
    place_lanes,
    route_through_gm,
    stride_over_grid,
    widen_mask,
)
from support.snippets import Snippet, kernel_with

LOOP = "for (uint16_t turn = 0; turn < n; ++turn) {"


def snippet(*lines):
    return Snippet(kernel_with("Reg::RegTensor<float> wide, sum;", "Reg::RegTensor<half> narrow;", *lines))


def test_a_barrier_goes_before_the_loop_that_loads_and_then_into_it():
    code = snippet("Reg::StoreAlign(to, sum, mask);", LOOP, "Reg::LoadAlign(wide, to);", "}")
    race = code.hazard(functions.REGISTER_RACE, "LoadAlign", "StoreAlign", write=False)
    outside, inside = code.candidates(add_memory_barrier, race)
    barrier = "Reg::LocalMemBar<Reg::MemType::VEC_STORE, Reg::MemType::VEC_LOAD>();"
    assert code.writes(outside, barrier, LOOP) and code.writes(inside, LOOP, barrier)


def test_a_race_that_changes_nothing_gets_no_barrier():
    code = snippet("Reg::StoreAlign(to, sum, mask);", "Reg::LoadAlign(wide, to);")
    race = code.hazard(functions.REGISTER_RACE, "LoadAlign", "StoreAlign", is_error=False, write=False)
    assert code.candidates(add_memory_barrier, race) == []


def test_unaligned_stores_are_flushed_after_their_loop():
    code = snippet(LOOP, "Reg::StoreUnAlign(to, sum, carry, 5);", "}")
    hazard = code.hazard(functions.UNFLUSHED_STORE, "StoreUnAlign", bytes=20, api="StoreUnAlign")
    assert code.writes(code.candidates(flush_store, hazard)[0], "}", "Reg::StoreUnAlignPost(to, carry, 0);")


def test_an_accumulator_merges():
    code = snippet("Reg::Add(sum, sum, wide, mask);")
    (merged,) = code.candidates(merge_lanes, code.hazard(functions.LANES_ZEROED, "Reg::Add", lane=3, api="Reduce"))
    assert code.writes(merged, "Reg::Add<float, Reg::MaskMergeMode::MERGING>(sum")


def test_a_mask_is_made_for_the_lanes_that_use_it():
    code = snippet("mask = Reg::UpdateMask<half>(left);")
    hazard = code.hazard(functions.WRONG_MASK_WIDTH, "UpdateMask", made_for=16, used_for=32, api="Add")
    (widened,) = code.candidates(widen_mask, hazard)
    assert code.writes(widened, "UpdateMask<float>(left)")


@pytest.mark.parametrize(("load", "count"), [("LoadAlign", 1), ("LoadAlign<half, Reg::LoadDist::DIST_UNPACK_B16>", 0)])
def test_a_load_before_a_widening_cast_unpacks(load, count):
    code = snippet(f"Reg::{load}(narrow, from);", "Reg::Cast<float, half, way>(wide, narrow, mask);")
    found = code.candidates(place_lanes)
    assert [code.writes(one, "LoadAlign<half, Reg::LoadDist::DIST_UNPACK_B16>(") for one in found] == [True] * count


def test_an_update_that_races_with_itself_becomes_atomic():
    code = snippet("bins[key] += 1;")
    (atomic,) = code.candidates(order_threads, code.hazard(functions.RACING_THREADS, "bins", "bins"))
    assert code.writes(atomic, "asc_atomic_add(&bins[key], 1);")


def test_threads_meet_between_a_store_and_another_s_load():
    code = snippet("shared[t] = 1;", "total = shared[t + 1];")
    first, *_ = code.candidates(order_threads, code.hazard(functions.RACING_THREADS, "shared[t] =", "total = sh"))
    assert code.writes(first, "= 1;", "asc_syncthreads();", "total =")


@pytest.mark.parametrize(("start", "count"), [("blockIdx.x * blockDim.x + threadIdx.x", 1), ("threadIdx.x", 0)])
def test_threads_that_start_in_the_grid_step_by_it(start, count):
    code = snippet(f"for (int i = {start}; i < n; i += blockDim.x) out[i] += 1;")
    found = code.candidates(stride_over_grid)
    assert [code.writes(one, "i += gridDim.x * blockDim.x") for one in found] == [True] * count


def test_a_pop_takes_the_axis_of_the_push():
    code = snippet("TPUSH<Ring, Part, Axis::ROWS>(ring, part);", "TPOP<Ring, Whole, Axis::NONE>(ring, whole);")
    hazard = code.hazard(ordering.LANE_NOT_AWAITED, "TPOP", "TPUSH", taken_id=2, id=18, lane=1)
    (both,) = code.candidates(await_both_lanes, hazard)
    assert code.writes(both, "TPOP<Ring, Whole, Axis::ROWS>")


def test_only_the_pipes_with_a_ring_go_through_gm():
    code = snippet("pto::TPipe<0, DIR_C2V, 64> down(input, 0, 0);", "pto::TPipe<2, DIR_V2C, 64> up(nullptr, 0, 0);")
    (routed,) = code.candidates(route_through_gm, suspects=[code.finding(ordering.PIPE_DIRECTION, "down(")])
    assert code.writes(routed, "DIR_C2V_GM, 64") and code.writes(routed, "DIR_V2C, 64")
