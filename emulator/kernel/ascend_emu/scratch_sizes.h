// How much scratch the high-level calls take on Atlas A2
// The host's helpers promise these sizes, and the calls overwrite them. All are in bytes.
#pragma once

#include <cstdint>

namespace ascend_emu {

constexpr uint32_t round_up(uint32_t value, uint32_t unit) { return (value + unit - 1) / unit * unit; }
constexpr uint32_t round_down(uint32_t value, uint32_t unit) { return value / unit * unit; }
constexpr uint32_t in_blocks(uint32_t bytes) { return round_up(bytes, 32); }

// A reduction by halves first folds everything onto this many lines: the largest power of two below their number.
constexpr uint32_t folded_lines(uint32_t lines) {
    uint32_t power = 1;
    while (2 * power < lines) power *= 2;
    return power;
}

// ReduceMax and ReduceMin along rows first narrow each row to one repeat, or to one block if it is shorter.
constexpr uint32_t narrowed_row_bytes(uint32_t row_bytes) { return row_bytes <= 32 ? 0 : row_bytes < 256 ? 32 : 256; }

// CumSum along rows transposes sixteen of them at a time.
constexpr uint32_t kTransposedRows = 16;
constexpr uint32_t running_sum_bytes(uint32_t rows, uint32_t columns, uint32_t element_bytes) {
    return round_up(rows, kTransposedRows) * columns * (element_bytes + 4);
}

// Broadcast widens bytes to half, both source and result.
constexpr uint32_t widened_broadcast_bytes(uint32_t from, uint32_t to) {
    return in_blocks(2 * from) + in_blocks(2 * to);
}
// It spreads a column over a block for each row, and over padded rows as well unless the rows are whole blocks.
constexpr uint32_t spread_column_bytes(uint32_t rows, uint32_t row_bytes) {
    return round_up(rows, 8) * 32 + (row_bytes % 32 ? rows * in_blocks(row_bytes) : 0);
}

// TopK keeps pairs of value and index, and makes the indices if it is given none.
constexpr uint32_t top_k_bytes(uint32_t rows, uint32_t width, bool is_small, bool has_indices, bool is_largest) {
    if (!is_small) return width * (has_indices ? 16 : 20);
    return rows * width * (8 + (has_indices ? 0 : 4) + (is_largest ? 0 : 4)) + 64;
}

// Pad on rows that are not whole blocks spreads each element over a block, twice, in groups of sixteen elements.
constexpr uint32_t kLeastPadBytes = 16 * 32 * 2;
constexpr uint32_t pad_bytes(uint32_t elements) { return round_up(elements, 16) / 16 * kLeastPadBytes; }

// AscendAntiQuant to bfloat16 by channels: the parameters as floats, and a strip of 64 columns.
constexpr uint32_t antiquant_bytes(uint32_t k, uint32_t scales, bool is_transposed) {
    return 4 * (is_transposed ? 80 * scales : 2 * scales + 64 * k);
}

// The softmax calls work on as many rows at a time as their scratch holds. For each row they take some blocks of
// statistics, some float copies of the row, and a repeat for the reductions.
constexpr uint32_t softmax_row_bytes(uint32_t statistics, uint32_t copies, uint32_t width) {
    return 4 * (statistics + copies * width + 64);
}
constexpr uint32_t flash_row_bytes(uint32_t width, uint32_t data_bytes, uint32_t statistic_bytes, bool is_basic) {
    const uint32_t block = 32 / statistic_bytes, copies = data_bytes == 2;
    // With basic blocks, rows of this length are reduced in two repeats.
    if (is_basic) return softmax_row_bytes(block, copies, width) + (width == 1024 ? 256 : 0);
    return softmax_row_bytes((1 + copies) * block, copies, width);
}
constexpr uint32_t gradient_row_bytes(uint32_t width, uint32_t element_bytes, bool only_sums) {
    return element_bytes == 2 ? softmax_row_bytes(32, 3, width) : softmax_row_bytes(only_sums ? 8 : 16, 1, width);
}
// More than eight rows come in multiples of eight, unless all fit.
constexpr uint32_t rows_at_a_time(uint32_t room, uint32_t row_bytes, uint32_t rows) {
    const uint32_t fitting = room / row_bytes;
    return fitting >= rows ? rows : fitting > 8 ? round_down(fitting, 8) : fitting;
}
// Shapes in basic blocks are split evenly, into parts of fewer than 16384 elements.
constexpr uint32_t evened_rows(uint32_t at_a_time, uint32_t rows, uint32_t width) {
    if (at_a_time <= 8 || rows % 8 || width % 64) return at_a_time;
    at_a_time = round_down(at_a_time, 8);
    while (rows % at_a_time) at_a_time -= 8;
    while (at_a_time * width >= 16384) at_a_time /= 2;
    return at_a_time;
}
constexpr uint32_t flash_rows(uint32_t room, uint32_t rows, uint32_t width, uint32_t data_bytes,
                              uint32_t statistic_bytes, bool asks_for_basic) {
    const bool is_basic = asks_for_basic && rows % 8 == 0 && width % 64 == 0;
    const uint32_t at_a_time =
        rows_at_a_time(room, flash_row_bytes(width, data_bytes, statistic_bytes, is_basic), rows);
    return is_basic ? evened_rows(at_a_time, rows, width) : at_a_time;
}

}  // namespace ascend_emu
