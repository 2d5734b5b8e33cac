// The parameters of the instructions that work on matrices.
//
// The cube's memories are plain bytes, and a layout exists only in how an instruction addresses them. So each call of
// the API works out a layout for each of its operands, and four operations serve them all.
#pragma once

#include "instruction.h"

#pragma GCC visibility push(default)
namespace ascend_emu {

// A fractal is 16 lines of 32 bytes. In L0C it is 16 lines of 16 sums.
constexpr uint32_t kFractalLines = 16;
constexpr uint32_t kFractalBytes = kFractalLines * kBlockBytes;
constexpr uint32_t kSumFractalBytes = kFractalLines * kFractalLines * sizeof(float);

constexpr uint32_t line_elements(Type type) { return 8 * kBlockBytes / bits_in(type); }
constexpr uint32_t parts_of(uint32_t length, uint32_t part) { return (length + part - 1) / part; }
constexpr uint32_t rounded_up(uint32_t length, uint32_t part) { return parts_of(length, part) * part; }

// One axis of a matrix in memory. All three count elements.
struct Axis {
    static constexpr uint32_t kOneBlock = 1u << 31;

    uint64_t step = 1;
    uint32_t block = kOneBlock;
    uint64_t block_step = 0;

    constexpr uint64_t offset(uint32_t index) const { return index / block * block_step + index % block * step; }
};

// The element in a row and a column lies at the sum of their offsets.
struct MatrixLayout {
    Axis rows, columns;

    constexpr uint64_t offset(uint32_t row, uint32_t column) const { return rows.offset(row) + columns.offset(column); }
    constexpr MatrixLayout transposed() const { return {columns, rows}; }
};

constexpr MatrixLayout nd_layout(uint64_t pitch) { return {{pitch}, {1}}; }
// Columns of fractals, each `line` elements wide and `height` lines high.
constexpr MatrixLayout nz_layout(uint32_t line, uint64_t height) { return {{line}, {1, line, height * line}}; }
// Rows of fractals, each of `across` fractals. This is L0A's layout.
constexpr MatrixLayout zz_layout(uint32_t line, uint64_t across) {
    return {{line, kFractalLines, across * kFractalLines * line}, {1, line, uint64_t{kFractalLines} * line}};
}
// L0B holds a matrix of that many columns as its transpose would lie in NZ.
constexpr MatrixLayout zn_layout(uint32_t line, uint32_t columns) {
    return nz_layout(line, rounded_up(columns, kFractalLines)).transposed();
}
constexpr MatrixLayout sum_layout(uint32_t rows) { return nz_layout(kFractalLines, rounded_up(rows, kFractalLines)); }

// How an Mmad rounds float operands before it multiplies them.
enum class Hf32 : uint8_t { Off, TiesToEven, TiesAway };
enum class SumStart : uint8_t { Zero, Destination, Bias };
// With microscaling, so many elements along the depth share a power of two.
constexpr uint32_t kScaledTogether = 32;

// The layout has a row for each row of a, or for each column of b.
struct Microscales {
    Element place;
    MatrixLayout layout;
};

// With one of these, an Mmad and a Fixpipe wait for each other by a bit in each fractal of L0C.
enum class UnitFlag : uint8_t { Off, Keep = 2, Flip = 3 };

// - MoveMatrix copies `a` to `dst`.
// - FillMatrix fills `dst` with the scalar.
// - Mmad adds a (rows x depth) times b (depth x columns) to its start. The bias `c` has an element for each column.
// - ConvertMatrix is Fixpipe's way from `a` to the type of `dst`. If it scales, it takes a word for each column from
//   `c`, or else the scalar for all.
struct MatrixWork {
    Pipe pipe = Pipe::M;
    uint32_t rows = 0, columns = 0, depth = 0;
    MatrixLayout dst, a, b;
    uint32_t count = 1;                                // of matrices, which lie each operand's `repeat_step` apart
    uint32_t zeroed_columns = 0;                       // that a MoveMatrix adds after the last
    bool fills_with_garbage = false;                   // in place of the scalar
    uint32_t dst_alignment = 1, source_alignment = 1;  // in bytes, of the operands that are not in GM

    SumStart start = SumStart::Zero;
    Hf32 hf32 = Hf32::Off;
    // With a type here, b has only half its rows, and two bits for each of its elements say which row that is from.
    Element sparse_index;
    MatrixLayout sparse_layout;  // of the bytes, each of which serves four rows of b

    Microscales a_scales, b_scales;
    bool scales = false, relu = false;
    UnitFlag unit_flag = UnitFlag::Off;
    // A Matmul object stores in a mode of its own, whatever the core's is.
    bool has_atomic_mode = false;
    Atomic atomic = Atomic::None;
};

// The settings of a cube core that later calls obey.
struct CubeRegisters {
    struct FeatureMap {
        uint16_t height = 0, width = 0;
        uint8_t padding[4] = {};  // left, right, top, bottom
    };

    // Only Ascend 950 has the last two: the height of what a load makes in L0, and the first row that it fills.
    struct Repetition {
        uint16_t stride = 0;
        uint8_t count = 1, mode = 0;
        uint16_t dst_fractals = 0, dst_row = 0;
    };
    FeatureMap feature_maps[2];
    Repetition repetitions[2];
    uint32_t padding_bits[2] = {}, boundary = 0;
    bool hf32 = false, hf32_ties_away = false;
    uint16_t matrices = 0, source_matrix_stride = 0, source_row_stride = 1;
    uint32_t destination_matrix_stride = 0;
    uint64_t nz_strides = 0;  // as the intrinsic that copies into NZ packs them
    uint64_t quant_word = 0;
    uint32_t quant_address = 0;
};

}  // namespace ascend_emu
#pragma GCC visibility pop
