// The cube unit. It packs its operands as floats, whatever their types and layouts, and multiplies those.
#include "../shadows/product.h"
#include "../units/convert.h"
#include "../units/simd.h"
#include "ascend_emu/host_abi.h"
#include "matrices.h"
#include "multiply.h"

namespace ascend_emu {
namespace {

// This much of the depth is packed and added up at a time. Its products of bytes are still exact in a float.
constexpr uint32_t kLongRun = 256;

// Memory for one Mmad, which the next one uses again. It starts on a cache line.
template <typename T>
class Room {
public:
    T* take(size_t count) {
        if (count * sizeof(T) > lines_.size() * sizeof(Line)) lines_.resize(count * sizeof(T) / sizeof(Line) + 1);
        return reinterpret_cast<T*>(lines_.data());
    }

private:
    struct alignas(64) Line {
        uint8_t bytes[64];
    };
    std::vector<Line> lines_;
};

struct Rooms {
    Room<uint8_t> packed, sparse_index, staged[2];
    Room<float> a, b, dense_b, factors, totals, products, staged_values[2], before;
};

uint8_t* bytes_at(float* values) { return reinterpret_cast<uint8_t*>(values); }

void to_floats(Type type, Hf32 hf32, const uint8_t* from, float* to, size_t count) {
    if (type == Type::I4) {
        for (size_t i = 0; i < count; ++i) to[i] = static_cast<int8_t>(from[i / 2] << (i % 2 ? 0 : 4)) >> 4;
    } else if (type == Type::I8) {
        vectorised([=] { std::copy_n(reinterpret_cast<const int8_t*>(from), count, to); });
    } else if (type == Type::U8) {
        vectorised([=] { std::copy_n(from, count, to); });
    } else {
        decode(type, from, to, count);
    }
    if (type != Type::F32 || hf32 == Hf32::Off) return;
    // HF32 keeps 11 of a float's 23 fraction bits, and on Ascend 950 ten.
    const uint32_t dropped = is_950() ? 13 : 12, halfway = 1u << (dropped - 1);
    constexpr uint32_t kInfinity = 0x7f800000;
    for (size_t i = 0; i < count; ++i) {
        const auto bits = element_at<uint32_t>(from, i);
        const uint32_t rounded = bits + (hf32 == Hf32::TiesAway ? halfway : halfway - 1 + (bits >> dropped & 1));
        if ((bits & kInfinity) != kInfinity) put_element(bytes_at(to), i, rounded >> dropped << dropped);
    }
}

class Multiplication {
public:
    Multiplication(const Step& step, LocalMemories& memory, Rooms& rooms)
        : step_(step),
          work_(step.matrix),
          memory_(memory),
          rooms_(rooms),
          sum_(matrix_of(step, memory, step.instruction.dst, work_.dst)),
          a_(matrix_of(step, memory, step.instruction.a, work_.a)),
          b_(matrix_of(step, memory, step.instruction.b, work_.b)),
          rows_(rounded_up(work_.rows, kPanelRows)),
          columns_(rounded_up(work_.columns, kPanelColumns)),
          totals_{bytes_at(rooms.totals.take(size_t{rows_} * columns_)), nd_layout(columns_), sum_.type} {}

    void run() {
        start();
        float* const before = is_tracking() ? rooms_.before.take(size_t{rows_} * columns_) : nullptr;
        if (before) std::copy_n(totals(), size_t{rows_} * columns_, before);
        const uint32_t run = summation() == Summation::Exactly ? work_.depth : kLongRun;
        for (uint32_t first = 0; first < work_.depth; first += run) add(first, std::min(run, work_.depth - first));
        if (before) announce(before);
        move_matrix(sum_, totals_, work_.rows, work_.columns);
    }

private:
    // These hold the bits of integers, if the sum is of that type.
    float* totals() const { return reinterpret_cast<float*>(totals_.at); }
    bool is_sparse() const { return work_.sparse_index.type != Type::None; }
    Summation summation() const {
        return is_real(sum_.type) ? static_cast<Summation>(options.summation) : Summation::InLongRuns;
    }

    Matrix bias() const { return matrix_of(step_, memory_, step_.instruction.c, nd_layout(0)); }

    void start() {
        if (work_.start == SumStart::Destination) return move_matrix(totals_, sum_, work_.rows, work_.columns);
        std::fill_n(totals(), size_t{rows_} * columns_, 0.0f);
        if (work_.start == SumStart::Zero) return;
        const Matrix given = bias();
        const Matrix row{rooms_.packed.take(bytes_of(given.type, columns_)), nd_layout(0), given.type};
        move_matrix(row, given, 1, work_.columns);
        decode(is_real(given.type) ? given.type : Type::F32, row.at, totals(), work_.columns);
        for (size_t other = 1; other < work_.rows; ++other)
            std::copy_n(totals(), columns_, totals() + other * columns_);
    }

    // What lies in the padding goes only into results that are dropped.
    float* pack(Room<float>& room, const MatrixLayout& layout, size_t elements, const Matrix& from, uint32_t rows,
                uint32_t columns) {
        float* const values = room.take(elements);
        const bool is_ready = from.type == Type::F32 && work_.hf32 == Hf32::Off;
        const Matrix packed{is_ready ? bytes_at(values) : rooms_.packed.take(bytes_of(from.type, elements)), layout,
                            from.type};
        move_matrix(packed, from, rows, columns);
        if (!is_ready) to_floats(from.type, work_.hf32, packed.at, values, elements);
        return values;
    }

    // `layout` places the values by their row of a, or their column of b, and then by their depth from `first` on.
    void scale(float* values, const MatrixLayout& layout, const Microscales& scales, uint32_t lines, uint32_t first,
               uint32_t depth) {
        if (scales.place.type == Type::None) return;
        const uint32_t groups = parts_of(depth, kScaledTogether);
        const Matrix codes{rooms_.packed.take(size_t{lines} * groups), nd_layout(groups), scales.place.type};
        move_matrix(codes, matrix_of(step_, memory_, {scales.place}, scales.layout).from(0, first / kScaledTogether),
                    lines, groups);
        float* const factors = rooms_.factors.take(size_t{lines} * groups);
        decode(codes.type, codes.at, factors, size_t{lines} * groups);
        for (uint32_t line = 0; line < lines; ++line) {
            float* const start = values + layout.rows.offset(line);
            for (uint32_t i = 0; i < depth; ++i)
                start[i * layout.columns.step] *= factors[line * groups + i / kScaledTogether];
        }
    }

    static MatrixLayout strips(uint32_t depth) { return nz_layout(kPanelColumns, depth); }

    float* pack_b(uint32_t first, uint32_t depth) {
        if (!is_sparse())
            return pack(rooms_.b, strips(depth), size_t{depth} * columns_, b_.from(first, 0), depth, work_.columns);
        // Of each four rows, the first element is from one of the first three, and the second from one of the last.
        const uint32_t kept = parts_of(depth, 2), index_rows = parts_of(depth, 8);
        const float* const dense = pack(rooms_.dense_b, nd_layout(columns_), size_t{kept} * columns_,
                                        b_.from(first / 2, 0), kept, work_.columns);
        const Matrix index{rooms_.sparse_index.take(size_t{index_rows} * columns_), nd_layout(columns_), Type::U8};
        move_matrix(index, matrix_of(step_, memory_, {work_.sparse_index}, work_.sparse_layout).from(first / 8, 0),
                    index_rows, work_.columns);
        float* const full = rooms_.b.take(size_t{depth} * columns_);
        std::fill_n(full, size_t{depth} * columns_, 0.0f);
        for (uint32_t row = 0; row < kept; ++row) {
            for (uint32_t column = 0; column < work_.columns; ++column) {
                const uint32_t place =
                    row / 2 * 4 + row % 2 + (index.at[row / 4 * columns_ + column] >> row % 4 * 2 & 3);
                if (place < depth) full[strips(depth).offset(place, column)] += dense[row * columns_ + column];
            }
        }
        return full;
    }

    void add(uint32_t first, uint32_t depth) {
        float* const a = pack(rooms_.a, nd_layout(depth), size_t{rows_} * depth, a_.from(0, first), work_.rows, depth);
        float* const b = pack_b(first, depth);
        scale(a, nd_layout(depth), work_.a_scales, work_.rows, first, depth);
        scale(b, strips(depth).transposed(), work_.b_scales, work_.columns, first, depth);
        const bool has_exact_products = a_.type != Type::F32 && a_.type != Type::BF16;
        const uint32_t chain = summation() == Summation::ByFractal ? kFractalLines : depth;
        Panels panels{a, b, totals(), rows_, columns_, depth, chain, has_exact_products};
        if (summation() == Summation::Exactly) return add_product_exactly(panels);
        if (is_real(sum_.type)) return add_product(panels);
        const size_t count = size_t{rows_} * columns_;
        panels.totals = rooms_.products.take(count);
        std::fill_n(panels.totals, count, 0.0f);
        add_product(panels);
        vectorised([count, products = panels.totals, sums = totals_.at] {
            for (size_t i = 0; i < count; ++i) {
                const int64_t sum = int64_t{element_at<int32_t>(sums, i)} + static_cast<int32_t>(products[i]);
                put_element<int32_t>(sums, i, std::clamp<int64_t>(sum, INT32_MIN, INT32_MAX));
            }
        });
    }

    // The trackers are shown a copy of each factor, whose lines run as they do in the source. `from` has the depth as
    // its columns.
    Factor stage(int which, const Matrix& from, uint32_t others, uint32_t depth) {
        const bool along_depth = from.layout.columns.step == 1;
        const uint32_t lines = along_depth ? others : depth, length = along_depth ? depth : others;
        const uint32_t pitch = rounded_up(length, 2);
        const size_t elements = size_t{lines} * pitch;
        const Matrix copy{rooms_.staged[which].take(bytes_of(from.type, elements)), nd_layout(pitch), from.type};
        move_matrix(copy, along_depth ? from : from.transposed(), lines, length, &step_.actor);
        float* const values = rooms_.staged_values[which].take(elements);
        to_floats(from.type, Hf32::Off, copy.at, values, elements);
        scale(values, along_depth ? copy.layout : copy.layout.transposed(), which ? work_.b_scales : work_.a_scales,
              others, 0, depth);
        return {copy.at, values, from.type, lines, length, pitch, along_depth};
    }

    void announce(const float* before) {
        Product product;
        product.a = stage(0, a_, work_.rows, work_.depth);
        product.b = stage(1, b_.transposed(), work_.columns, is_sparse() ? parts_of(work_.depth, 2) : work_.depth);
        product.rows = work_.rows;
        product.columns = work_.columns;
        product.sum = sum_.span(0, 0);
        product.sum_layout = sum_.layout;
        product.start = work_.start;
        if (work_.start == SumStart::Bias) {
            const Matrix given = bias();
            const Matrix row{rooms_.packed.take(bytes_of(given.type, columns_)), nd_layout(0), given.type};
            move_matrix(row, given, 1, work_.columns, &step_.actor);
            product.bias = row.span(0, 0);
        }
        product.before = is_real(sum_.type) ? before : nullptr;
        product.after = is_real(sum_.type) ? totals() : nullptr;
        product.pitch = columns_;
        for (const auto& tracker : trackers()) tracker->on_product(step_.actor, product);
    }

    const Step& step_;
    const MatrixWork& work_;
    LocalMemories& memory_;
    Rooms& rooms_;
    const Matrix sum_, a_, b_;
    const uint32_t rows_, columns_;  // with their padding
    const Matrix totals_;
};

}  // namespace

void run_mmad(const Step& step, LocalMemories& memory) {
    static thread_local Rooms rooms;
    if (step.matrix.depth) Multiplication(step, memory, rooms).run();
}

void multiply_as_cube(const float* a, const float* b, float* product, uint32_t rows, uint32_t columns, uint32_t depth) {
    const auto plain = [](const float* at, uint32_t pitch) {
        return Matrix{bytes_at(const_cast<float*>(at)), nd_layout(pitch), Type::F32};
    };
    const uint32_t padded_rows = rounded_up(rows, kPanelRows), padded_columns = rounded_up(columns, kPanelColumns);
    std::vector<float> left(size_t{padded_rows} * kLongRun), right(size_t{padded_columns} * kLongRun);
    std::vector<float> totals(size_t{padded_rows} * padded_columns);
    for (uint32_t first = 0; first < depth; first += kLongRun) {
        const uint32_t run = std::min(kLongRun, depth - first);
        move_matrix(plain(left.data(), run), plain(a + first, depth), rows, run);
        move_matrix({bytes_at(right.data()), nz_layout(kPanelColumns, run), Type::F32},
                    plain(b + size_t{first} * columns, columns), run, columns);
        add_product({left.data(), right.data(), totals.data(), padded_rows, padded_columns, run, kFractalLines, false});
    }
    move_matrix(plain(product, columns), plain(totals.data(), padded_columns), rows, columns);
}

}  // namespace ascend_emu
