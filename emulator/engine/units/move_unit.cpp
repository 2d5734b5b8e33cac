// The vector unit's instructions that place values without computing on them.
#include "ascend_emu/float16.h"
#include "mover.h"
#include "passes.h"

namespace ascend_emu {
namespace {

void make_ramp(const Instruction& in, uint64_t first, uint32_t count, uint8_t* out) {
    const Type type = in.dst.type;
    int64_t integers[kChunk];
    float reals[kChunk];
    for (uint32_t i = 0; i < count; ++i) {
        if (is_real(type)) {
            reals[i] = real_of(type, in.scalar) + static_cast<double>(first + i) * real_of(type, in.scalar >> 32);
        } else {
            integers[i] = static_cast<int32_t>(in.scalar) + (first + i) * static_cast<int32_t>(in.scalar >> 32);
        }
    }
    if (is_real(type)) {
        encode(type, reals, out, count);
    } else {
        encode(type, integers, out, count);
    }
}

// Calls visit(address) for each element that a GatherMask keeps.
template <typename Visit>
void for_each_kept(const Step& step, const LocalMemories& memory, Visit visit) {
    constexpr uint8_t kPatterns[] = {0, 0x55, 0xaa, 0x11, 0x22, 0x44, 0x88, 0xff};
    const Instruction& in = step.instruction;
    const uint8_t builtin = in.parameters.pattern.builtin;
    for (uint32_t repeat = 0; repeat < step.coverage.repeats; ++repeat) {
        const uint8_t* bits = memory.at(in.c, in.c.address + repeat * in.c.repeat_step);
        for (uint32_t lane = 0; lane < in.lanes.low; ++lane) {
            const uint8_t byte = builtin ? kPatterns[builtin] : bits[lane / 8];
            if (byte >> (lane % 8) & 1) visit(address_of(in.a, {repeat, 0, 0, false}, lane));
        }
    }
}

}  // namespace

void run_move(const Step& step, LocalMemories& memory) {
    const Instruction& in = step.instruction;
    uint8_t room[8 * kChunk];
    for_each_pass(step.coverage, runs_densely(step), [&](const Pass& pass) {
        store_lanes(step, memory, pass, fetch(memory, in.a, pass, room));
        if (!is_tracking()) return;
        for_each_run(step, pass, [&](uint32_t first, uint32_t count) {
            announce_move(step.actor, memory.span(in.dst, address_of(in.dst, pass, first), count),
                          memory.span(in.a, address_of(in.a, pass, first), in.a.splat ? 1 : count));
        });
    });
}

void run_fill(const Step& step, LocalMemories& memory) {
    const Instruction& in = step.instruction;
    const float scalar = real_of(in.dst.type, in.scalar);
    uint8_t lanes[8 * kChunk];
    const uint64_t most = std::min<uint64_t>(kChunk, step.coverage.repeats * step.coverage.lanes);
    fill_with(lanes, bytes_of(in.dst.type, most), repeated(reinterpret_cast<const uint8_t*>(&in.scalar), in.dst.type));
    for_each_pass(step.coverage, runs_densely(step), [&](const Pass& pass) {
        if (in.op == Op::Ramp) make_ramp(in, pass.repeat * step.coverage.lanes, pass.lanes, lanes);
        store_lanes(step, memory, pass, lanes);
        if (!is_tracking()) return;
        for_each_run(step, pass, [&](uint32_t first, uint32_t count) {
            const Span filled = memory.span(in.dst, address_of(in.dst, pass, first), count);
            announce_fill(step.actor, in.op, filled,
                          in.op == Op::Duplicate && is_real(in.dst.type) ? &scalar : nullptr);
        });
    });
}

void run_clobber(const Step& step, LocalMemories& memory) {
    const Span clobbered = memory.span(step.instruction.dst, step.instruction.dst.address, step.instruction.lanes.low);
    fill_with_poison(memory.at(step.instruction.dst), clobbered.bytes());
    if (is_tracking()) announce_fill(step.actor, Op::Clobber, clobbered);
}

// Gather takes an offset for each element and Gatherb one for each block. Brcb takes its elements in order.
bool run_gather(const Step& step, LocalMemories& memory) {
    const Instruction& in = step.instruction;
    const uint32_t size = size_of(in.dst.type), width = in.op == Op::Gather ? 1 : kBlockBytes / size;
    Mover mover(step, memory);
    for (uint32_t repeat = 0; repeat < step.coverage.repeats; ++repeat) {
        const Pass pass{repeat, extent_of(step.coverage.at(repeat)), step.coverage.at(repeat), false};
        for (uint32_t lane = 0; lane < pass.lanes; lane += width) {
            const Element to = element_of(in.dst, address_of(in.dst, pass, lane));
            const uint64_t number = 8 * repeat + lane / width;
            if (in.op == Op::Brcb) {
                mover.spread(to, element_of(in.a, in.a.address + number * size), width);
            } else if (pass.mask >> lane & 1) {
                const uint64_t entry = in.op == Op::Gather ? address_of(in.b, pass, lane) : in.b.address + 4 * number;
                const uint32_t address = in.a.address + in.scalar + element_at<uint32_t>(memory.at(in.b, entry), 0);
                const uint64_t aligned = address - address % (width * size);
                if (aligned + width * size > memory[in.a.space].size()) return false;
                mover.move(to, element_of(in.a, aligned), width);
            }
        }
        mover.commit();
    }
    return true;
}

bool run_gather_mask(const Step& step, LocalMemories& memory) {
    const Instruction& in = step.instruction;
    Mover mover(step, memory);
    uint64_t kept = 0;
    for_each_kept(step, memory, [&](uint64_t address) {
        mover.move(element_of(in.dst, in.dst.address + bytes_of(in.dst.type, kept++)), element_of(in.a, address), 1);
    });
    if (in.dst.address + bytes_of(in.dst.type, kept) > memory[in.dst.space].size()) return false;
    mover.commit();
    put_element(memory.register_at(kKeptRegister), 0, kept);
    return true;
}

void run_rearrange(const Step& step, LocalMemories& memory) {
    const Instruction& in = step.instruction;
    const Rearrangement& shape = in.parameters.rearrangement;
    const uint64_t size = size_of(in.dst.type);
    const uint64_t run = shape.dst_column == 1 && shape.src_column <= 1 ? shape.columns : 1;
    Mover mover(step, memory);
    for (uint64_t row = 0; row < shape.rows; ++row) {
        for (uint64_t column = 0; column < shape.columns; column += run) {
            const Element to =
                element_of(in.dst, in.dst.address + (row * shape.dst_row + column * shape.dst_column) * size);
            const Element from =
                element_of(in.a, in.a.address + (row * shape.src_row + column * shape.src_column) * size);
            if (shape.src_column == 0) {
                mover.spread(to, from, run);
            } else {
                mover.move(to, from, run);
            }
        }
    }
    mover.commit();
}

// Element j of the 16 source blocks, in their order, makes one block of 16-bit elements, two blocks of
// 32-bit ones, or half a block of bytes.
void run_transpose_blocks(const Step& step, LocalMemories& memory) {
    const Instruction& in = step.instruction;
    const uint32_t size = size_of(in.dst.type), per_block = size == 4 ? 8 : 16;
    const uint32_t dst_half = size == 1 && in.parameters.transposition.dst_high_half ? 16 : 0;
    const uint32_t src_half = size == 1 && in.parameters.transposition.src_high_half ? 16 : 0;
    Mover mover(step, memory);
    for (uint64_t repeat = 0; repeat < step.coverage.repeats; ++repeat) {
        for (uint32_t place = 0; place < 16 * per_block; ++place) {
            const uint64_t to =
                step.destination_block(place / per_block) + repeat * in.dst.repeat_step + place % per_block * size;
            const uint64_t from = step.source_block(place % 16) + repeat * in.a.repeat_step + place / 16 * size;
            mover.move(element_of(in.dst, to + dst_half), element_of(in.a, from + src_half), 1);
        }
        mover.commit();
    }
}

uint64_t count_kept(const Step& step, const LocalMemories& memory) {
    uint64_t kept = 0;
    for_each_kept(step, memory, [&kept](uint64_t) { ++kept; });
    return kept;
}

}  // namespace ascend_emu
