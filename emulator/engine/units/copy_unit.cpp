// The memory transfer engines: GM to UB, UB to GM, and UB to UB.
#include "arithmetic.h"
#include "convert.h"
#include "units.h"

namespace ascend_emu {
namespace {

Span bytes_as(const Operand& operand, const UnifiedBuffer& ub, uint64_t address, uint64_t bytes) {
    const Type type = bits_in(operand.type) < 8 || bytes % size_of(operand.type) ? Type::U8 : operand.type;
    const uint8_t* at = operand.global ? reinterpret_cast<const uint8_t*>(address) : ub.at(address);
    return {at, type, static_cast<uint32_t>(bytes / size_of(type)), operand.global, operand.slot};
}

// With no padding asked for, the bytes up to the next block repeat the burst's first element.
void pad_burst(const Step& step, UnifiedBuffer& ub, uint64_t to) {
    const Instruction& in = step.instruction;
    const uint32_t size = size_of(in.a.type), left = in.burst.left * size, end = left + in.burst.bytes;
    const uint32_t total = (end + in.burst.right * size + kBlockBytes - 1) / kBlockBytes * kBlockBytes;
    uint64_t fill = in.scalar;
    if (in.burst.left == 0 && in.burst.right == 0) std::memcpy(&fill, ub.at(to), size);
    for (const auto& [begin, finish] : {std::pair{0u, left}, std::pair{end, total}}) {
        for (uint32_t i = begin; i < finish; ++i) *ub.at(to + i) = static_cast<uint8_t>(fill >> (8 * (i % size)));
        if (is_tracking()) announce_fill(step.actor, Op::Copy, bytes_as(in.dst, ub, to + begin, finish - begin));
    }
}

void store_atomically(const Step& step, const UnifiedBuffer& ub, const Allocation& owner, uint64_t to, uint64_t from) {
    const Type type = step.settings.atomic_type;
    Instruction combine;
    combine.op = step.settings.atomic == Atomic::Add   ? Op::Add
                 : step.settings.atomic == Atomic::Max ? Op::Max
                                                       : Op::Min;
    for (uint64_t left = step.instruction.burst.bytes / size_of(type); left;) {
        const uint32_t count = std::min<uint64_t>(left, kChunk), bytes = bytes_of(type, count);
        uint8_t stored[4 * kChunk];
        float reals[3][kChunk];
        int64_t integers[3][kChunk];
        read_global(owner, to, stored, bytes);
        Flow flow{Flow::Lanes, combine.op, {reinterpret_cast<const uint8_t*>(to), type, count, true}};
        flow.from[0] = flow.to;
        flow.from[1] = {ub.at(from), type, count, false, step.instruction.a.slot};
        if (is_real(type)) {
            decode(type, stored, reals[0], count);
            decode(type, ub.at(from), reals[1], count);
            calculate(combine, count, reals[2], reals[0], reals[1], nullptr);
            round_to(type, reals[2], count);
            encode(type, reals[2], stored, count);
            flow.values[0] = reals[0], flow.values[1] = reals[1], flow.results = reals[2];
        } else {
            decode(type, stored, integers[0], count);
            decode(type, ub.at(from), integers[1], count);
            calculate(combine, count, integers[2], integers[0], integers[1]);
            encode(type, integers[2], stored, count);
        }
        if (Region{owner.base, owner.padded}.covers({to, bytes})) announce(step.actor, flow);
        write_global(owner, to, stored, bytes);
        left -= count, to += bytes, from += bytes;
    }
}

}  // namespace

void run_copy(const Step& step, UnifiedBuffer& ub) {
    const Instruction& in = step.instruction;
    if (step.accesses.empty()) return;
    const Allocation& owner = (in.a.global ? step.accesses.front() : step.accesses.back()).owner;
    const uint32_t bytes = in.burst.bytes, left = in.burst.left * size_of(in.a.type);
    for (uint64_t burst = 0; burst < in.burst.count; ++burst) {
        const uint64_t from = in.a.address + burst * in.a.repeat_step, to = in.dst.address + burst * in.dst.repeat_step;
        if (step.is_atomic()) {
            store_atomically(step, ub, owner, to, from);
            continue;
        }
        if (in.a.global) {
            read_global(owner, from, ub.at(to + left), bytes);
        } else if (in.dst.global) {
            write_global(owner, to, ub.at(from), bytes);
        } else {
            std::memmove(ub.at(to), ub.at(from), bytes);
        }
        if (is_tracking())
            announce_move(step.actor, bytes_as(in.dst, ub, to + left, bytes), bytes_as(in.a, ub, from, bytes));
        if (in.a.global && in.burst.by_bytes) pad_burst(step, ub, to);
    }
}

}  // namespace ascend_emu
