// Works out which bytes an instruction on matrices reads and writes, in as few regions as its layouts allow.
#include <array>

#include "step.h"

namespace ascend_emu {
namespace {

// One of the nested loops that visit a matrix. The step counts bits.
struct MatrixLoop {
    uint64_t count, step;
};

// The whole blocks of an axis, or what is left after them.
struct AxisPart {
    uint64_t first_bit;
    MatrixLoop within, blocks;
};

std::array<AxisPart, 2> parts_along(const Axis& axis, uint32_t length, uint32_t bits) {
    const uint64_t whole = length / axis.block;
    return {{{0, {axis.block, axis.step * bits}, {whole, axis.block_step * bits}},
             {whole * axis.block_step * bits, {length % axis.block, axis.step * bits}, {1, 0}}}};
}

void add_regions(Step& step, const Access& model, const MatrixLoop* loops, size_t count, uint64_t bit) {
    if (count == 0) {
        step.accesses.emplace_back(model).region.address += bit / 8;
        return;
    }
    for (uint64_t i = 0; i < loops->count; ++i) add_regions(step, model, loops + 1, count - 1, bit + i * loops->step);
}

// Loops whose runs touch make one longer run. The next loop becomes the region's step, and any others repeat it.
void add_loops(Step& step, const Operand& operand, bool write, uint64_t first_bit, std::array<MatrixLoop, 5> loops) {
    for (MatrixLoop& loop : loops) {
        if (loop.count == 0) return;
        if (loop.count == 1) loop.step = 0;
    }
    std::sort(loops.begin(), loops.end(), [](const MatrixLoop& a, const MatrixLoop& b) { return a.step < b.step; });
    uint64_t run = bits_in(operand.type);
    size_t next = 0;
    for (; next < loops.size() && loops[next].step <= run; ++next) run += (loops[next].count - 1) * loops[next].step;
    Region region{operand.address, (run + 7) / 8};
    if (next < loops.size()) {
        MatrixLoop strided = loops[next++];
        for (; next < loops.size() && loops[next].step == strided.count * strided.step; ++next)
            strided.count *= loops[next].count;
        region.step = strided.step / 8;
        region.count = strided.count;
    }
    const Access model{region, operand.type, write, operand.space, operand.slot, {}};
    add_regions(step, model, loops.data() + next, loops.size() - next, first_bit);
}

void add_matrix(Step& step, const Operand& operand, bool write, const MatrixLayout& layout, uint32_t rows,
                uint32_t columns) {
    if (operand.type == Type::None) return;
    const MatrixLoop matrices{step.matrix.count, 8 * operand.repeat_step};
    for (const AxisPart& down : parts_along(layout.rows, rows, bits_in(operand.type))) {
        for (const AxisPart& across : parts_along(layout.columns, columns, bits_in(operand.type))) {
            add_loops(step, operand, write, down.first_bit + across.first_bit,
                      {across.within, across.blocks, down.within, down.blocks, matrices});
        }
    }
}

}  // namespace

void find_matrix_accesses(Step& step) {
    const Instruction& in = step.instruction;
    const MatrixWork& work = step.matrix;
    if (work.rows == 0 || work.columns == 0 || (in.op == Op::Mmad && work.depth == 0)) return;
    if (in.op == Op::Mmad) {
        const bool is_sparse = work.sparse_index.type != Type::None;
        add_matrix(step, in.a, false, work.a, work.rows, work.depth);
        add_matrix(step, in.b, false, work.b, is_sparse ? parts_of(work.depth, 2) : work.depth, work.columns);
        add_matrix(step, {work.sparse_index}, false, work.sparse_layout, parts_of(work.depth, 8), work.columns);
        const uint32_t groups = parts_of(work.depth, kScaledTogether);
        add_matrix(step, {work.a_scales.place}, false, work.a_scales.layout, work.rows, groups);
        add_matrix(step, {work.b_scales.place}, false, work.b_scales.layout, work.columns, groups);
        if (work.start == SumStart::Destination) add_matrix(step, in.dst, false, work.dst, work.rows, work.columns);
    } else {
        add_matrix(step, in.a, false, work.a, work.rows, work.columns);
    }
    Operand by_column = in.c;
    by_column.repeat_step = 0;
    add_matrix(step, by_column, false, nd_layout(0), 1, work.columns);
    add_matrix(step, in.dst, true, work.dst, work.rows, work.columns + work.zeroed_columns);
}

}  // namespace ascend_emu
