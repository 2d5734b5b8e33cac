// The memory transfer engines: copies in bursts between GM and the local memories, and among those.
#include "../options.h"
#include "arithmetic.h"
#include "convert.h"
#include "exact_sums.h"
#include "units.h"

namespace ascend_emu {
namespace {

Span bytes_as(const Operand& operand, const LocalMemories& memory, uint64_t address, uint64_t bytes) {
    const Type type = bits_in(operand.type) < 8 || bytes % size_of(operand.type) ? Type::U8 : operand.type;
    const uint8_t* at = operand.in_gm() ? reinterpret_cast<const uint8_t*>(address) : memory.at(operand, address);
    return {at, type, static_cast<uint32_t>(bytes / size_of(type)), operand.space, operand.slot};
}

// With no padding asked for, the bytes up to the next block repeat the burst's first element.
void pad_burst(const Step& step, LocalMemories& memory, uint64_t to, uint32_t bytes) {
    const Instruction& in = step.instruction;
    const Burst& burst = in.parameters.burst;
    const uint32_t size = size_of(in.a.type), left = burst.left * size, end = left + bytes;
    const uint32_t total = (end + burst.right * size + kBlockBytes - 1) / kBlockBytes * kBlockBytes;
    uint8_t* const padded = memory.at(in.dst, to);
    uint64_t fill = in.scalar;
    if (burst.left == 0 && burst.right == 0 && !(is_950() && burst.has_value)) std::memcpy(&fill, padded, size);
    for (const auto& [begin, finish] : {std::pair{0u, left}, std::pair{end, total}}) {
        for (uint32_t i = begin; i < finish; ++i) padded[i] = static_cast<uint8_t>(fill >> (8 * (i % size)));
        if (is_tracking()) announce_fill(step.actor, Op::Copy, bytes_as(in.dst, memory, to + begin, finish - begin));
    }
}

Op op_for(Atomic atomic) {
    if (atomic == Atomic::Add) return Op::Add;
    return atomic == Atomic::Max ? Op::Max : Op::Min;
}

}  // namespace

void store_atomically(const Step& step, const Allocation& owner, uint64_t to, Span from) {
    const Type type = step.settings.atomic_type;
    Instruction combine;
    combine.op = op_for(step.settings.atomic);
    for (uint64_t left = from.bytes() / size_of(type); left;) {
        const uint32_t count = std::min<uint64_t>(left, kChunk), bytes = bytes_of(type, count);
        uint8_t stored[4 * kChunk];
        float reals[3][kChunk];
        int64_t integers[3][kChunk];
        read_global(owner, to, stored, bytes);
        Flow flow{Flow::Lanes, combine.op, {reinterpret_cast<const uint8_t*>(to), type, count, Space::GM}};
        flow.from[0] = flow.to;
        flow.from[1] = {from.at, type, count, from.space, from.slot};
        if (is_real(type)) {
            decode(type, stored, reals[0], count);
            decode(type, flow.from[1].at, reals[1], count);
            if (options.exact_sums && combine.op == Op::Add) {
                add_exactly(type, to, count, reals[2], reals[0], reals[1]);
            } else {
                calculate(combine, count, reals[2], reals[0], reals[1], nullptr);
            }
            round_to(type, reals[2], count);
            encode(type, reals[2], stored, count);
            flow.values[0] = reals[0];
            flow.values[1] = reals[1];
            flow.results = reals[2];
        } else {
            decode(type, stored, integers[0], count);
            decode(type, flow.from[1].at, integers[1], count);
            calculate(combine, count, integers[2], integers[0], integers[1]);
            encode(type, integers[2], stored, count);
        }
        if (Region{owner.base, owner.padded}.covers({to, bytes})) announce(step.actor, flow);
        write_global(owner, to, stored, bytes);
        left -= count;
        to += bytes;
        from.at += bytes;
    }
}

void run_copy(const Step& step, LocalMemories& memory) {
    const Instruction& in = step.instruction;
    if (step.accesses.empty()) return;
    const Allocation& owner = (in.a.in_gm() ? step.accesses.front() : step.accesses.back()).owner;
    const uint32_t bytes = in.parameters.burst.bytes, left = in.parameters.burst.left * size_of(in.a.type);
    const bool pads = in.a.in_gm() && in.parameters.burst.by_bytes;
    for (uint64_t burst = 0; burst < in.parameters.burst.count; ++burst) {
        const uint64_t from = in.a.address + burst * in.a.repeat_step, to = in.dst.address + burst * in.dst.repeat_step;
        if (step.is_atomic()) {
            store_atomically(step, owner, to, bytes_as(in.a, memory, from, bytes));
            continue;
        }
        if (in.a.in_gm()) {
            read_global(owner, from, memory.at(in.dst, to + left), bytes);
        } else if (in.dst.in_gm()) {
            write_global(owner, to, memory.at(in.a, from), bytes);
        } else {
            std::memmove(memory.at(in.dst, to), memory.at(in.a, from), bytes);
        }
        if (is_tracking())
            announce_move(step.actor, bytes_as(in.dst, memory, to + left, bytes), bytes_as(in.a, memory, from, bytes));
        if (pads && !in.parameters.burst.is_compact) pad_burst(step, memory, to, bytes);
    }
    if (pads && in.parameters.burst.is_compact)
        pad_burst(step, memory, in.dst.address, bytes * in.parameters.burst.count);
}

}  // namespace ascend_emu
