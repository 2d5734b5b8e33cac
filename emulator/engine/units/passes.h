// A vector instruction runs in passes: long stretches where all its operands are dense, and otherwise one
// repeat at a time. A pass reads all its sources before it writes.
#pragma once

#include "convert.h"
#include "units.h"

namespace ascend_emu {

struct Pass {
    uint64_t repeat;
    uint32_t lanes;  // up to the highest active one
    LaneMask mask;   // if the pass is not dense
    bool dense;
};

template <typename Visit>
void for_each_pass(const Coverage& coverage, bool dense, Visit visit) {
    if (!dense) {
        for (uint32_t repeat = 0; repeat < coverage.repeats; ++repeat)
            visit(Pass{repeat, extent_of(coverage.at(repeat)), coverage.at(repeat), false});
        return;
    }
    for (uint64_t done = 0, total = coverage.extent(); done < total; done += kChunk)
        visit(Pass{done / coverage.lanes, static_cast<uint32_t>(std::min<uint64_t>(kChunk, total - done)), 0, true});
}

inline bool runs_densely(const Step& step) {
    const Instruction& in = step.instruction;
    for (const Operand* source : {&in.a, &in.b, &in.c}) {
        if (!step.coverage.is_dense(*source) || reads_earlier_repeat(step, *source)) return false;
    }
    return step.coverage.is_dense(in.dst);
}

inline uint64_t address_of(const Operand& operand, const Pass& pass, uint32_t lane) {
    if (operand.splat) return operand.address;
    const uint64_t byte = uint64_t{lane} * bits_in(operand.type) / 8;
    return operand.address + pass.repeat * operand.repeat_step + byte / kBlockBytes * operand.block_step +
           byte % kBlockBytes;
}

// Calls visit(first lane, lanes) for each run of active lanes that is contiguous in every operand.
template <typename Visit>
void for_each_run(const Step& step, const Pass& pass, Visit visit) {
    if (pass.dense) return visit(0, pass.lanes);
    const Instruction& in = step.instruction;
    const bool adjacent =
        in.dst.block_step == kBlockBytes && in.a.block_step == kBlockBytes && in.b.block_step == kBlockBytes;
    if (adjacent && is_prefix(pass.mask)) return visit(0, pass.lanes);
    const uint32_t per_block = step.coverage.lanes / 8;
    for (uint32_t lane = 0; lane < pass.lanes;) {
        uint32_t end = lane;
        while (end < pass.lanes && (pass.mask >> end & 1) && end / per_block == lane / per_block) ++end;
        if (end > lane) visit(lane, end - lane);
        lane = std::max(end, lane + 1);
    }
}

// Returns the operand's lanes one after another: in place if they lie so, and otherwise in `room`.
inline const uint8_t* fetch(const LocalMemories& memory, const Operand& operand, const Pass& pass, uint8_t* room) {
    const uint8_t* start = memory.at(operand, address_of(operand, pass, 0));
    const uint64_t bytes = bytes_of(operand.type, pass.lanes);
    if (operand.splat) {
        fill_with(room, bytes, repeated(start, operand.type));
        return room;
    }
    if (operand.block_step == kBlockBytes) return start;
    for (uint64_t block = 0; block * kBlockBytes < bytes; ++block)
        std::memcpy(room + block * kBlockBytes, start + block * operand.block_step, kBlockBytes);
    return room;
}

// Stores the active ones of `lanes`, which lie one after another.
inline void store_lanes(const Step& step, LocalMemories& memory, const Pass& pass, const uint8_t* lanes) {
    const Operand& dst = step.instruction.dst;
    if (dst.type == Type::Bit) {
        std::memcpy(memory.at(dst, address_of(dst, pass, 0)), lanes, bytes_of(dst.type, pass.lanes));
        return;
    }
    const auto store = [&](uint32_t first, uint32_t count) {
        std::memmove(memory.at(dst, address_of(dst, pass, first)), lanes + first * bits_in(dst.type) / 8,
                     bytes_of(dst.type, count));
    };
    if (dst.block_step == kBlockBytes && !pass.dense && is_prefix(pass.mask)) return store(0, pass.lanes);
    for_each_run(step, pass, store);
}

// Returns them as floats: in place if they are, and otherwise in `room`.
inline const float* fetch_reals(const LocalMemories& memory, const Operand& operand, const Pass& pass, float* room) {
    if (operand.type == Type::F32)
        return reinterpret_cast<const float*>(fetch(memory, operand, pass, reinterpret_cast<uint8_t*>(room)));
    uint8_t raw[2 * kChunk];
    decode(operand.type, fetch(memory, operand, pass, raw), room, pass.lanes);
    const std::vector<float>& unrounded = memory[operand.space].unrounded;
    if (operand.type != Type::F16 || unrounded.empty()) return room;
    for (uint32_t lane = 0; lane < pass.lanes; ++lane) {
        const uint64_t index = address_of(operand, pass, lane) / 2;
        if (index >= unrounded.size()) continue;
        float rounded = unrounded[index];
        round_to(Type::F16, &rounded, 1);
        if (rounded == room[lane]) room[lane] = unrounded[index];
    }
    return room;
}

// Notes the values behind the halves that a step writes at this address of its destination.
inline void keep_unrounded(const Step& step, LocalMemories& memory, uint64_t address, const float* values,
                           uint32_t count) {
    const Operand& dst = step.instruction.dst;
    if (dst.type != Type::F16) return;
    std::vector<float>& unrounded = memory[dst.space].unrounded;
    for (uint32_t i = 0; i < count && address / 2 + i < unrounded.size(); ++i)
        unrounded[address / 2 + i] = step.keeps_float32 ? values[i] : __builtin_nanf("");
}

}  // namespace ascend_emu
