// What trackers are told of an Mmad. A flow for each multiplication would take far too long.
#pragma once

#include "tracker.h"

namespace ascend_emu {

// A copy of one operand, in lines that run either along the depth or across it.
struct Factor {
    const uint8_t* at;
    const float* values;
    Type type;
    uint32_t lines, length, pitch;
    bool along_depth;

    uint32_t depth() const { return along_depth ? length : lines; }
    // Elements of half a byte are given as the bytes that hold them.
    Span span(uint32_t line, uint32_t first, uint32_t count) const {
        const uint8_t* const begin = at + (uint64_t{line} * pitch + first) * bits_in(type) / 8;
        return type == Type::I4 ? Span{begin, Type::U8, (count + 1) / 2, Space::Hidden}
                                : Span{begin, type, count, Space::Hidden};
    }
    // Returns where the element of a's row or b's column lies, at some depth.
    uint64_t place(uint32_t other, uint32_t k) const {
        return along_depth ? uint64_t{other} * pitch + k : uint64_t{k} * pitch + other;
    }
};

// It is announced before the sums are stored.
struct Product {
    Factor a, b;
    uint32_t rows, columns;
    Span sum;  // its first element
    MatrixLayout sum_layout;
    SumStart start;
    Span bias;  // its first element
    // The sums at the start and at the end, in rows `pitch` apart. Both are null for integers.
    const float *before, *after;
    uint32_t pitch;

    // These return elements within one line of a fractal.
    Span sums_at(uint32_t row, uint32_t column, uint32_t count) const {
        return {sum.at + sum_layout.offset(row, column) * sizeof(float), sum.type, count, sum.space, sum.slot};
    }
    Span starts_at(uint32_t row, uint32_t column, uint32_t count) const {
        if (start == SumStart::Bias) return {bias.at + bytes_of(bias.type, column), bias.type, count, bias.space};
        return start == SumStart::Destination ? sums_at(row, column, count) : Span{};
    }

    // Calls visit(row, column, count) for each such line.
    template <typename Visit>
    void for_each_line(Visit visit) const {
        for (uint32_t row = 0; row < rows; ++row) {
            for (uint32_t column = 0; column < columns; column += kFractalLines)
                visit(row, column, std::min(kFractalLines, columns - column));
        }
    }
};

}  // namespace ascend_emu
