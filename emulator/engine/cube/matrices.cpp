#include "matrices.h"

#include "../units/convert.h"

namespace ascend_emu {
namespace {

// A rectangle within which neither matrix changes its steps. All count elements.
struct Tile {
    uint64_t to, from;
    uint32_t rows, columns;
};

// A tile has few rows, so that the lines of its source are still in the cache when its neighbour needs them.
constexpr uint32_t kTileRows = 16;

// Turns a square of 16-byte rows. Interleaving the two halves of the rows, once for each bit of an index, does that.
template <typename Word>
void transpose_square(uint8_t* to, uint64_t to_pitch, const uint8_t* from, uint64_t from_pitch) {
    typedef Word Row __attribute__((vector_size(16)));
    constexpr int kSide = sizeof(Row) / sizeof(Word);
    Row rows[kSide], low, high;
#pragma GCC unroll 16
    for (int i = 0; i < kSide; ++i) {
        std::memcpy(&rows[i], from + i * from_pitch, sizeof(Row));
        low[i] = i / 2 + i % 2 * kSide;
        high[i] = low[i] + kSide / 2;
    }
#pragma GCC unroll 4
    for (int round = 1; round < kSide; round *= 2) {
        Row mixed[kSide];
#pragma GCC unroll 8
        for (int i = 0; i < kSide / 2; ++i) {
            mixed[2 * i] = __builtin_shuffle(rows[i], rows[i + kSide / 2], low);
            mixed[2 * i + 1] = __builtin_shuffle(rows[i], rows[i + kSide / 2], high);
        }
#pragma GCC unroll 16
        for (int i = 0; i < kSide; ++i) rows[i] = mixed[i];
    }
#pragma GCC unroll 16
    for (int i = 0; i < kSide; ++i) std::memcpy(to + i * to_pitch, &rows[i], sizeof(Row));
}

template <typename Word>
void transpose_tile(const Matrix& to, const Matrix& from, const Tile& tile) {
    constexpr uint32_t kSide = 16 / sizeof(Word);
    const uint64_t to_pitch = to.layout.rows.step * sizeof(Word), from_pitch = from.layout.columns.step * sizeof(Word);
    uint8_t* const out = to.element(tile.to);
    const uint8_t* const in = from.element(tile.from);
    for (uint32_t row = 0; row < tile.rows; row += kSide) {
        for (uint32_t column = 0; column < tile.columns; column += kSide) {
            if (row + kSide <= tile.rows && column + kSide <= tile.columns) {
                transpose_square<Word>(out + row * to_pitch + column * sizeof(Word), to_pitch,
                                       in + column * from_pitch + row * sizeof(Word), from_pitch);
                continue;
            }
            for (uint32_t i = row; i < std::min(row + kSide, tile.rows); ++i) {
                for (uint32_t j = column; j < std::min(column + kSide, tile.columns); ++j)
                    put_element(out + i * to_pitch, j, element_at<Word>(in + j * from_pitch, i));
            }
        }
    }
}

void copy_tile(const Matrix& to, const Matrix& from, const Tile& tile) {
    const uint64_t bytes = bytes_of(to.type, tile.columns);
    const uint64_t to_pitch = bytes_of(to.type, to.layout.rows.step),
                   from_pitch = bytes_of(to.type, from.layout.rows.step);
    uint8_t* out = to.element(tile.to);
    const uint8_t* in = from.element(tile.from);
    for (uint32_t row = 0; row < tile.rows; ++row, out += to_pitch, in += from_pitch) {
        // Most runs are one line, and a copy of a known size needs no call.
        if (bytes == kBlockBytes) {
            std::memcpy(out, in, kBlockBytes);
        } else if (bytes == 2 * kBlockBytes) {
            std::memcpy(out, in, 2 * kBlockBytes);
        } else {
            std::memmove(out, in, bytes);
        }
    }
}

// Calls visit(offset in the destination, offset in the source) for each element.
template <typename Visit>
void for_each_element(const Matrix& to, const Matrix& from, const Tile& tile, Visit visit) {
    for (uint64_t row = 0; row < tile.rows; ++row) {
        for (uint64_t column = 0; column < tile.columns; ++column) {
            visit(tile.to + row * to.layout.rows.step + column * to.layout.columns.step,
                  tile.from + row * from.layout.rows.step + column * from.layout.columns.step);
        }
    }
}

// This way takes any steps, elements of half a byte, and a source that leaves its tensor.
void move_one_by_one(const Matrix& to, const Matrix& from, const Tile& tile) {
    for_each_element(to, from, tile, [&](uint64_t out, uint64_t in) {
        uint8_t bytes[sizeof(uint64_t)];
        if (from.space == Space::GM) {
            read_global(from.owner, reinterpret_cast<uint64_t>(from.element(in)), bytes, size_of(to.type));
        } else {
            std::memcpy(bytes, from.element(in), size_of(to.type));
        }
        if (bits_in(to.type) == 4) {
            const int shift = out % 2 * 4;
            bytes[0] = (*to.element(out) & ~(0xf << shift)) | (bytes[0] >> in % 2 * 4 & 0xf) << shift;
        }
        std::memcpy(to.element(out), bytes, size_of(to.type));
    });
}

bool is_within_tensor(const Matrix& from, const Tile& tile) {
    if (from.space != Space::GM) return true;
    const uint64_t last = (tile.rows - 1) * from.layout.rows.step + (tile.columns - 1) * from.layout.columns.step;
    const Region read{reinterpret_cast<uint64_t>(from.element(tile.from)), bytes_of(from.type, last + 1)};
    return Region{from.owner.base, from.owner.padded}.covers(read);
}

bool has_common_rows(const Matrix& to, const Matrix& from, const Tile& tile) {
    const bool splits_bytes =
        bits_in(to.type) == 4 && (tile.to | tile.from | tile.columns | to.layout.rows.step | from.layout.rows.step) % 2;
    return to.layout.columns.step == 1 && from.layout.columns.step == 1 && !splits_bytes;
}

void move_tile(const Matrix& to, const Matrix& from, const Tile& tile) {
    if (!is_within_tensor(from, tile)) return move_one_by_one(to, from, tile);
    if (has_common_rows(to, from, tile)) return copy_tile(to, from, tile);
    const bool turns = to.layout.columns.step == 1 && from.layout.rows.step == 1;
    switch (turns ? bits_in(to.type) : 0) {
        case 8: return transpose_tile<uint8_t>(to, from, tile);
        case 16: return transpose_tile<uint16_t>(to, from, tile);
        case 32: return transpose_tile<uint32_t>(to, from, tile);
        default: return move_one_by_one(to, from, tile);
    }
}

void announce_tile(const Actor& actor, const Matrix& to, const Matrix& from, const Tile& tile) {
    if (!has_common_rows(to, from, tile)) {
        return for_each_element(to, from, tile, [&](uint64_t out, uint64_t in) {
            announce_move(actor, to.span(out, 1), from.span(in, 1));
        });
    }
    for (uint64_t row = 0; row < tile.rows; ++row) {
        announce_move(actor, to.span(tile.to + row * to.layout.rows.step, tile.columns),
                      from.span(tile.from + row * from.layout.rows.step, tile.columns));
    }
}

void fill_matrix(const Step& step, const Matrix& to, uint32_t first_column, uint32_t columns, uint64_t bits) {
    const uint64_t pattern = repeated(reinterpret_cast<const uint8_t*>(&bits), to.type);
    const Axis& across = to.layout.columns;
    for (uint32_t row = 0; row < step.matrix.rows; ++row) {
        for (uint32_t column = first_column; column < first_column + columns;) {
            const uint32_t count = std::min(first_column + columns - column, across.block - column % across.block);
            const Span run = to.span(to.layout.offset(row, column), count);
            fill_with(const_cast<uint8_t*>(run.at), run.bytes(), pattern);
            if (is_tracking()) announce_fill(step.actor, Op::FillMatrix, run);
            column += count;
        }
    }
}

}  // namespace

Matrix matrix_of(const Step& step, const LocalMemories& memory, const Operand& operand, const MatrixLayout& layout,
                 uint32_t number) {
    const uint64_t address = operand.address + number * operand.repeat_step;
    if (!operand.in_gm()) return {memory.at(operand, address), layout, operand.type, operand.space, operand.slot};
    const auto is_first = [&](const Access& access) {
        return access.in_gm() && access.region.address == operand.address;
    };
    const Allocation& owner = std::find_if(step.accesses.begin(), step.accesses.end(), is_first)->owner;
    return {reinterpret_cast<uint8_t*>(address), layout, operand.type, Space::GM, kUnknownSlot, owner};
}

void move_matrix(Matrix to, Matrix from, uint32_t rows, uint32_t columns, const Actor* actor) {
    if (to.layout.columns.step != 1 && to.layout.rows.step == 1)
        return move_matrix(to.transposed(), from.transposed(), columns, rows, actor);
    static thread_local std::vector<Tile> across;
    across.clear();
    for_each_common_run(to.layout.columns, from.layout.columns, columns, columns, [&](uint32_t first, uint32_t count) {
        across.push_back({to.layout.columns.offset(first), from.layout.columns.offset(first), 0, count});
    });
    for_each_common_run(to.layout.rows, from.layout.rows, rows, kTileRows, [&](uint32_t first, uint32_t count) {
        const uint64_t to_row = to.layout.rows.offset(first), from_row = from.layout.rows.offset(first);
        for (const Tile& run : across) {
            const Tile tile{to_row + run.to, from_row + run.from, count, run.columns};
            move_tile(to, from, tile);
            if (actor && is_tracking()) announce_tile(*actor, to, from, tile);
        }
    });
}

void run_matrix(const Step& step, LocalMemories& memory) {
    const Instruction& in = step.instruction;
    const MatrixWork& work = step.matrix;
    if (work.rows == 0 || work.columns == 0 || work.count == 0) return;
    for (const auto& tracker : trackers()) tracker->on_matrix_step(step);
    if (in.op == Op::Mmad) return run_mmad(step, memory);
    if (in.op == Op::ConvertMatrix) return run_conversion(step, memory);
    for (uint32_t number = 0; number < work.count; ++number) {
        const Matrix to = matrix_of(step, memory, in.dst, work.dst, number);
        if (in.op == Op::FillMatrix) {
            fill_matrix(step, to, 0, work.columns, work.fills_with_garbage ? poison() : in.scalar);
            continue;
        }
        move_matrix(to, matrix_of(step, memory, in.a, work.a, number), work.rows, work.columns, &step.actor);
        if (work.zeroed_columns) fill_matrix(step, to, work.columns, work.zeroed_columns, 0);
    }
}

}  // namespace ascend_emu
