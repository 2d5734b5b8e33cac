#include "step.h"

namespace ascend_emu {
namespace {

void add_access(Step& step, const Operand& operand, bool write, Region region) {
    if (region.bytes == 0 || region.count == 0) return;
    if (region.step <= region.bytes) region = {region.address, region.end() - region.address};
    const Allocation owner = operand.global ? allocation_near(region.address) : Allocation{};
    step.accesses.push_back({region, write, operand.global, operand.slot, owner});
}

void add_repeats(Step& step, const Operand& operand, bool write, LaneMask mask, uint32_t first, uint32_t repeats) {
    const uint64_t size = size_of(operand.type), start = operand.address + first * operand.repeat_step;
    if (operand.block_step == kBlockBytes && (mask & (mask + 1)) == 0) {
        add_access(step, operand, write, {start, extent_of(mask) * size, operand.repeat_step, repeats});
        return;
    }
    const uint32_t per_block = kBlockBytes / size;
    for (uint64_t block = 0; mask; ++block, mask >>= per_block) {
        const uint64_t lanes = static_cast<uint64_t>(mask & first_lanes(per_block));
        if (!lanes) continue;
        const uint64_t skipped = __builtin_ctzll(lanes);
        add_access(step, operand, write,
                   {start + block * operand.block_step + skipped * size, (extent_of(lanes) - skipped) * size,
                    operand.repeat_step, repeats});
    }
}

void add_lanes(Step& step, const Operand& operand, bool write) {
    const Coverage& coverage = step.coverage;
    if (operand.type == Type::None) return;
    const bool dense = operand.block_step == kBlockBytes && coverage.mask == first_lanes(coverage.lanes) &&
                       operand.repeat_step == coverage.lanes * size_of(operand.type);
    if (coverage.mask == coverage.last_mask) {
        add_repeats(step, operand, write, coverage.mask, 0, coverage.repeats);
    } else if (dense) {
        const uint64_t bytes =
            (coverage.repeats - 1) * operand.repeat_step + extent_of(coverage.last_mask) * size_of(operand.type);
        add_access(step, operand, write, {operand.address, bytes});
    } else {
        add_repeats(step, operand, write, coverage.mask, 0, coverage.repeats - 1);
        add_repeats(step, operand, write, coverage.last_mask, coverage.repeats - 1, 1);
    }
}

void add_copy(Step& step) {
    const Instruction& in = step.instruction;
    uint64_t written = in.burst.bytes;
    if (in.burst.padded && written) {
        written += (in.burst.left + in.burst.right) * size_of(in.a.type) + kBlockBytes - 1;
        written -= written % kBlockBytes;
    }
    add_access(step, in.a, false, {in.a.address, in.burst.bytes, in.a.repeat_step, in.burst.count});
    add_access(step, in.dst, true, {in.dst.address, written, in.dst.repeat_step, in.burst.count});
}

}  // namespace

const char* name_of(Pipe pipe) {
    constexpr const char* names[] = {"S", "V", "MTE2", "MTE3", "cube", "ALL"};
    return names[index_of(pipe)];
}

const char* name_of(Type type) {
    constexpr const char* names[] = {"",       "bool",  "int8",   "uint8",   "int16",    "uint16",  "int32",
                                     "uint32", "int64", "uint64", "float16", "bfloat16", "float32", "float64"};
    return names[static_cast<int>(type)];
}

void MaskRegister::set(const Lanes& lanes) {
    if (lanes.kind == Lanes::Bits) bits = LaneMask{lanes.high} << 64 | lanes.low;
    if (lanes.kind == Lanes::Prefix) bits = counter ? lanes.low : first_lanes(lanes.low);
}

Coverage MaskRegister::resolve(Instruction& in) {
    // The widest operand decides how many lanes a repeat has.
    const uint32_t widest = std::max({size_of(in.op == Op::Compare ? in.a.type : in.dst.type), size_of(in.a.type), 2u});
    const uint32_t lanes = kRepeatBytes / widest;
    const auto counted = [lanes](uint64_t count) {
        const uint32_t repeats = static_cast<uint32_t>((count + lanes - 1) / lanes);
        return Coverage{lanes, repeats, first_lanes(lanes), first_lanes(count % lanes ? count % lanes : lanes)};
    };
    if (in.lanes.kind == Lanes::Count) {
        *this = {};
        for (Operand* operand : {&in.dst, &in.a, &in.b}) {
            if (operand->repeat_step) operand->repeat_step = lanes * size_of(operand->type);
        }
        return counted(in.lanes.low);
    }
    set(in.lanes);
    if (counter && in.op != Op::Brcb) return counted(static_cast<uint32_t>(bits));
    const LaneMask mask = bits & first_lanes(lanes);
    return {lanes, mask ? in.lanes.repeats : 0, mask, mask};
}

uint32_t fold_bytes(const Instruction& in, uint32_t active_lanes) {
    const uint32_t size = size_of(in.dst.type), per_block = kBlockBytes / size;
    if (in.op == Op::ReducePair) return (active_lanes + 1) / 2 * size;
    if (in.op == Op::ReduceBlock) return (active_lanes + per_block - 1) / per_block * size;
    return in.result == FoldResult::Value ? size : in.result == FoldResult::Index ? sizeof(uint32_t) : 2 * size;
}

void find_accesses(Step& step) {
    const Instruction& in = step.instruction;
    const uint32_t repeats = step.coverage.repeats;
    const uint64_t bit_bytes = step.coverage.lanes / 8;
    step.accesses.clear();
    if (in.op == Op::Copy) return add_copy(step);
    if (repeats == 0) return;

    if (in.op == Op::Brcb) {
        add_access(step, in.a, false, {in.a.address, in.a.repeat_step * repeats});
    } else if (in.op == Op::Gather) {
        // What it reads depends on the offsets; the core widens this to the source's whole buffer.
        add_access(step, in.a, false, {in.a.address + in.scalar, size_of(in.a.type)});
    } else {
        add_lanes(step, in.a, false);
    }
    add_lanes(step, in.b, false);
    if (in.op == Op::Select) add_access(step, in.c, false, {in.c.address, bit_bytes * (in.mode ? repeats : 1)});

    if (in.op == Op::Compare) {
        add_access(step, in.dst, true, {in.dst.address, bit_bytes * repeats});
    } else if (in.op >= Op::ReducePair) {
        const uint32_t whole = in.op == Op::ReduceAll ? 0 : repeats - 1;
        const uint64_t stride = in.dst.repeat_step;
        add_access(step, in.dst, true, {in.dst.address, fold_bytes(in, extent_of(step.coverage.mask)), stride, whole});
        add_access(step, in.dst, true,
                   {in.dst.address + whole * stride, fold_bytes(in, extent_of(step.coverage.last_mask))});
    } else {
        add_lanes(step, in.dst, true);
    }
}

}  // namespace ascend_emu
