"""The strategies for lengths, tiles, the split across cores, and integers that are too narrow."""

import pytest
from ascend_precision.core.kinds import memory, tiling
from ascend_precision.phases.repair.strategies import (
    match_constants,
    pad_copy,
    recount_cores,
    shrink_tile,
    split_repeats,
    widen_integer,
)
from support.snippets import Snippet, kernel_with

SHORT = {"asked": 100, "copied": 96, "element_bytes": 4}
SPLIT = """void host(int64_t total) {
    const int64_t cores = 48;
    int64_t share = (total + cores - 1) / cores;
    EXEC_KERNEL_CMD(op, cores, total, share);
}
"""


def test_a_short_store_is_padded_first_and_then_every_short_copy():
    source = Snippet(kernel_with("DataCopy(a, x, n);", "DataCopy(y, a, n);"))
    hazards = [source.hazard(tiling.SHORT_COPY, copy, **SHORT) for copy in ("DataCopy(a", "DataCopy(y")]
    store, both = source.candidates(pad_copy, *hazards)
    parameters = "DataCopyExtParams copyParams{1, static_cast<uint32_t>(n * sizeof(float)), 0, 0, 0};"
    assert (store.kind, store.location) == (tiling.TAIL_ALIGNMENT, source.line("DataCopy(y"))
    assert source.writes(store, "DataCopy(a, x, n);", parameters, "DataCopyPad(y, a, copyParams);")
    assert source.writes(
        both,
        parameters,
        "DataCopyPadExtParams<float> padParams{false, 0, 0, 0};",
        "DataCopyPad(a, x, copyParams, padParams); DataCopyPad(y, a, copyParams);",
    )
    assert "100 elements are 400 bytes" in str(store.message)


def test_a_tile_of_no_whole_blocks_is_blamed_where_it_is_defined():
    source = Snippet(kernel_with("DataCopy(y, a, TILE);", constants="constexpr int32_t TILE = 100;"))
    (candidate,) = source.candidates(pad_copy, source.hazard(tiling.SHORT_COPY, "DataCopy", **SHORT))
    assert (candidate.kind, candidate.location) == (tiling.TILE_LENGTH, source.line("TILE = 100"))


def test_a_copy_that_moved_everything_stays():
    assert not Snippet(kernel_with("DataCopy(y, a, n);")).candidates(pad_copy)


def test_a_tile_is_halved_until_the_buffers_fit():
    source = Snippet(kernel_with(constants="constexpr int32_t TILE = 65536;"))
    excess = source.hazard(memory.UB_OVER_CAPACITY, "InitBuffer(bBuf", allocated=2 * 4 * 65536 + 256, size=192 * 1024)
    (candidate,) = source.candidates(shrink_tile, excess)
    assert source.writes(candidate, "TILE = 16384;")  # two buffers of 32768 floats would take 256 KB
    assert not source.candidates(shrink_tile)


def test_cores_that_start_past_the_end_are_not_launched():
    source = Snippet(kernel_with("DataCopy(a, x, n);"), SPLIT)
    (candidate,) = source.candidates(recount_cores, source.hazard(memory.GM_READ_OVERRUN, "DataCopy"))
    assert source.writes(
        candidate,
        "{ int64_t cores = 48; int64_t share = (total + cores - 1) / cores;",
        "cores = (total + share - 1) / share;",
    )
    assert not source.candidates(recount_cores)


def test_a_constant_that_differs_takes_the_kernels_value_first():
    source = Snippet(kernel_with(), "constexpr int32_t TILE = 2048;")
    on_host, in_kernel = source.candidates(match_constants)
    assert (on_host.location, in_kernel.location) == (source.line("TILE = 2048"), source.line("TILE = 1024"))
    assert "2048" not in source.patched(on_host)
    assert "1024" not in source.patched(in_kernel)
    assert [other.location for other in on_host.alternatives] == [in_kernel.location]


def test_a_constant_that_agrees_stays():
    assert not Snippet(kernel_with(), "constexpr int32_t TILE =  1024;").candidates(match_constants)


def test_repeats_that_may_exceed_255_are_issued_in_a_loop():
    source = Snippet(kernel_with("uint8_t rows = static_cast<uint8_t>(n);", "Abs(b, a, 64, rows, {1, 1, 8, 0});"))
    (candidate,) = source.candidates(split_repeats)
    assert source.writes(
        candidate,
        "int32_t rows = n;",
        "for (int32_t done = 0; done < rows; done += 255) {",
        "uint8_t repeats = rows - done < 255 ? rows - done : 255;",
        "Abs(b[done * 8 * (32 / sizeof(float))], a, 64, repeats, {1, 1, 8, 0}); }",
    )


@pytest.mark.parametrize("call", ["Abs(b, a, 64, 255, {1, 1, 8, 8});", "Abs(b, a, n);"])
def test_a_call_that_fits_or_takes_a_count_gets_no_loop(call):
    assert not Snippet(kernel_with(call)).candidates(split_repeats)


def test_a_narrow_variable_widens_with_its_cast():
    source = Snippet(kernel_with("uint16_t length = static_cast<uint16_t>(total);", "uint8_t* bytes = input;"))
    (candidate,) = source.candidates(widen_integer)
    assert source.writes(candidate, "uint32_t length = static_cast<uint32_t>(total); uint8_t* bytes")


def test_16_bit_copy_parameters_are_extended_but_for_the_number_of_blocks():
    source = Snippet(
        kernel_with(
            "DataCopyParams params{(uint16_t)n, (uint16_t)total, 0, 0};",
            "DataCopyPadParams pad{false, 0, 0, 0};",
            "DataCopyPad(a, x, params, pad);",
        )
    )
    (candidate,) = source.candidates(widen_integer)
    assert source.writes(
        candidate, "DataCopyExtParams params{(uint16_t)n, (uint32_t)total, 0, 0}; DataCopyPadExtParams<float> pad"
    )


def test_a_product_widens_only_where_the_review_expects_it_to_overflow():
    source = Snippet(kernel_with("int32_t offset = n * TILE;"))
    suspect = source.finding(tiling.OVERFLOW, "offset", "warning", rule="int32-overflow")
    (candidate,) = source.candidates(widen_integer, suspects=[suspect])
    assert source.writes(candidate, "int64_t offset = static_cast<int64_t>(n) * TILE;")
    assert not source.candidates(widen_integer)


@pytest.mark.parametrize(("between", "structures"), [("", 1), ("n -= 4;", 2)])
def test_copies_share_their_parameters_while_the_count_is_the_same(between, structures):
    source = Snippet(kernel_with("DataCopy(a, x, n);", between, "if (total) {", "DataCopy(y, a, n);", "}"))
    hazards = [source.hazard(tiling.SHORT_COPY, copy, **SHORT) for copy in ("DataCopy(a", "DataCopy(y")]
    _, both = source.candidates(pad_copy, *hazards)
    assert source.patched(both).count("DataCopyExtParams") == structures
