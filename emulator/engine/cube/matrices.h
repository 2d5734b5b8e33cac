// Matrices by where they lie in the host's memory, and moves from one layout to another.
#pragma once

#include "../units/units.h"

namespace ascend_emu {

struct Matrix {
    uint8_t* at;
    MatrixLayout layout;
    Type type;
    Space space = Space::Hidden;
    int16_t slot = kUnknownSlot;
    Allocation owner = {};  // for GM

    uint8_t* element(uint64_t offset) const { return at + offset * bits_in(type) / 8; }
    // Elements of half a byte are given as the bytes that hold them.
    Span span(uint64_t offset, uint32_t count) const {
        if (bits_in(type) == 4) return {element(offset), Type::U8, (count + 1) / 2, space, slot};
        return {element(offset), type, count, space, slot};
    }
    // Returns the part from this row and column on. Each must be the first of a block, if its axis has any.
    Matrix from(uint32_t row, uint32_t column) const {
        Matrix part = *this;
        part.at = element(layout.offset(row, column));
        return part;
    }
    Matrix transposed() const {
        Matrix turned = *this;
        turned.layout = layout.transposed();
        return turned;
    }
};

// Returns one of the step's matrices of this operand.
Matrix matrix_of(const Step& step, const LocalMemories& memory, const Operand& operand, const MatrixLayout& layout,
                 uint32_t number = 0);

// The destination is never in GM. With an actor, the trackers are told.
void move_matrix(Matrix to, Matrix from, uint32_t rows, uint32_t columns, const Actor* actor = nullptr);

// Calls visit(first, count) for each run of indices along which both axes keep their step. None is longer than `most`.
template <typename Visit>
void for_each_common_run(const Axis& one, const Axis& other, uint32_t length, uint32_t most, Visit visit) {
    for (uint32_t first = 0; first < length;) {
        const uint32_t count =
            std::min({length - first, one.block - first % one.block, other.block - first % other.block, most});
        visit(first, count);
        first += count;
    }
}

void run_mmad(const Step& step, LocalMemories& memory);
void run_conversion(const Step& step, LocalMemories& memory);

}  // namespace ascend_emu
