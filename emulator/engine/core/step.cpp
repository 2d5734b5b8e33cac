#include "step.h"

namespace ascend_emu {

const char* name_of(Type type) {
    constexpr const char* names[] = {
        "",           "bit",     "int4",          "bool",        "int8",        "uint8",    "int16",
        "uint16",     "int32",   "uint32",        "int64",       "uint64",      "float16",  "bfloat16",
        "float32",    "float64", "float8_e4m3fn", "float8_e5m2", "float8_e8m0", "hifloat8", "float4_e2m1",
        "float4_e1m2"};
    return names[static_cast<int>(type)];
}

// A length becomes lane bits in either mode, and counter mode then reads those bits as its count.
void MaskRegister::set(const Lanes& lanes) {
    if (lanes.kind == Lanes::Bits) {
        bits = LaneMask{lanes.high} << 64 | lanes.low;
        length = -1;
    } else if (lanes.kind == Lanes::Prefix) {
        bits = first_lanes(lanes.low);
        length = lanes.low;
    }
}

Coverage MaskRegister::resolve(Instruction& in) {
    // The widest operand decides how many lanes a repeat has.
    const uint32_t lanes = kRepeatBytes / std::max({size_of(in.dst.type), size_of(in.a.type), 2u});
    const LaneMask all = first_lanes(lanes);
    const auto counted = [lanes, all](uint64_t count) {
        const uint32_t repeats = static_cast<uint32_t>((count + lanes - 1) / lanes);
        return Coverage{lanes, repeats, all, count % lanes ? first_lanes(count % lanes) : all};
    };
    in.dst.splat = false;
    if (!has_trait(in.op, kMasked)) return {lanes, in.lanes.repeats, all, all};
    if (in.lanes.kind == Lanes::Count) {
        *this = {};
        for (Operand* operand : {&in.dst, &in.a, &in.b}) operand->repeat_step = bytes_of(operand->type, lanes);
        if (in.c.type == Type::Bit && in.c.repeat_step) in.c.repeat_step = bytes_of(Type::Bit, lanes);
        return counted(in.lanes.low);
    }
    set(in.lanes);
    if (counter) return counted(static_cast<uint32_t>(bits));
    // A Compare obeys the mask only when it writes the compare register.
    const LaneMask mask = in.op == Op::Compare && in.dst.space != Space::Hidden ? all : bits & all;
    return {lanes, mask ? in.lanes.repeats : 0, mask, mask};
}

uint32_t fold_bytes(const Instruction& in, uint32_t active_lanes) {
    const uint32_t size = size_of(in.dst.type), per_block = kBlockBytes / size;
    if (in.op == Op::ReducePair) return (active_lanes + 1) / 2 * size;
    if (in.op == Op::ReduceBlock) return (active_lanes + per_block - 1) / per_block * size;
    switch (in.parameters.reduction.result) {
        case FoldResult::Value: return size;
        case FoldResult::Index: return sizeof(uint32_t);
        default: return 2 * size;
    }
}

bool reads_earlier_repeat(const Step& step, const Operand& source) {
    const Operand& dst = step.instruction.dst;
    const uint64_t repeats = step.coverage.repeats, lanes = step.coverage.extent();
    if (repeats < 2 || source.type == Type::None || source.splat || source.space != dst.space) return false;
    if (!Region{dst.address, bytes_of(dst.type, lanes)}.overlaps({source.address, bytes_of(source.type, lanes)}))
        return false;
    const auto is_ahead = [&](uint64_t done) {
        return dst.address + done * dst.repeat_step > source.address + done * source.repeat_step;
    };
    return is_ahead(1) || is_ahead(repeats - 1);
}

uint64_t first_dependent_lane(const Step& step, const Operand& source) {
    const uint64_t start = std::max(step.instruction.dst.address, source.address);
    return std::max<uint64_t>(step.coverage.lanes, (start - source.address) * 8 / bits_in(source.type));
}

}  // namespace ascend_emu
