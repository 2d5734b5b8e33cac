#include "step.h"

namespace ascend_emu {
namespace {

void add_access(Step& step, const Operand& operand, bool write, Region region) {
    if (region.bytes == 0 || region.count == 0) return;
    if (region.step <= region.bytes || region.count == 1) region = {region.address, region.end() - region.address};
    step.accesses.push_back({region, operand.type, write, operand.global, operand.slot, {}});
}

void add_elements(Step& step, const Operand& operand, bool write, uint64_t count) {
    add_access(step, operand, write, {operand.address, bytes_of(operand.type, count)});
}

void add_repeats(Step& step, const Operand& operand, bool write, LaneMask mask, uint32_t first, uint32_t repeats) {
    const uint64_t start = operand.address + first * operand.repeat_step;
    if (operand.block_step == kBlockBytes && (is_prefix(mask) || operand.type == Type::Bit))
        return add_access(step, operand, write,
                          {start, bytes_of(operand.type, extent_of(mask)), operand.repeat_step, repeats});
    const uint32_t bits = bits_in(operand.type), per_block = 8 * kBlockBytes / bits;
    for (uint64_t block = 0; mask; ++block, mask >>= per_block) {
        const uint64_t lanes = static_cast<uint64_t>(mask & first_lanes(per_block));
        if (!lanes) continue;
        const uint64_t skipped = __builtin_ctzll(lanes) * bits / 8;
        add_access(step, operand, write,
                   {start + block * operand.block_step + skipped, bytes_of(operand.type, extent_of(lanes)) - skipped,
                    operand.repeat_step, repeats});
    }
}

void add_lanes(Step& step, const Operand& operand, bool write) {
    const Coverage& coverage = step.coverage;
    if (operand.type == Type::None) return;
    if (operand.splat || coverage.is_dense(operand))
        return add_elements(step, operand, write, operand.splat ? 1 : coverage.extent());
    if (coverage.mask == coverage.last_mask)
        return add_repeats(step, operand, write, coverage.mask, 0, coverage.repeats);
    add_repeats(step, operand, write, coverage.mask, 0, coverage.repeats - 1);
    add_repeats(step, operand, write, coverage.last_mask, coverage.repeats - 1, 1);
}

void add_copy(Step& step) {
    const Instruction& in = step.instruction;
    uint64_t written = in.burst.bytes;
    if (in.burst.by_bytes && in.a.global && written) {
        written += (in.burst.left + in.burst.right) * size_of(in.a.type) + kBlockBytes - 1;
        written -= written % kBlockBytes;
    }
    add_access(step, in.a, false, {in.a.address, in.burst.bytes, in.a.repeat_step, in.burst.count});
    add_access(step, in.dst, true, {in.dst.address, written, in.dst.repeat_step, in.burst.count});
}

void add_reduction(Step& step) {
    const Instruction& in = step.instruction;
    const uint32_t repeats = step.coverage.repeats, earlier = in.op == Op::ReduceAll ? 0 : repeats - 1;
    add_lanes(step, in.a, false);
    add_elements(step, in.c, true, uint64_t{repeats} * (static_cast<Fold>(in.mode) == Fold::Sum ? 1 : 2));
    add_access(step, in.dst, true,
               {in.dst.address, fold_bytes(in, extent_of(step.coverage.mask)), in.dst.repeat_step, earlier});
    add_access(step, in.dst, true,
               {in.dst.address + earlier * in.dst.repeat_step, fold_bytes(in, extent_of(step.coverage.last_mask))});
}

void add_gather_mask(Step& step, uint64_t kept) {
    const Instruction& in = step.instruction;
    const uint32_t repeats = step.coverage.repeats;
    const uint64_t bytes = bytes_of(in.a.type, in.lanes.low);
    const uint64_t span = bytes ? (bytes - 1) / kBlockBytes * in.a.block_step +
                                      (in.a.block_step ? (bytes - 1) % kBlockBytes + 1 : kBlockBytes)
                                : 0;
    add_access(step, in.a, false, {in.a.address, span, in.a.repeat_step, repeats});
    add_access(step, in.c, false, {in.c.address, bytes_of(in.c.type, in.lanes.low), in.c.repeat_step, repeats});
    add_elements(step, in.dst, true, kept);
}

void add_from_table(Step& step) {
    const Instruction& in = step.instruction;
    const std::vector<uint32_t>& table = step.table;
    const uint32_t repeats = step.coverage.repeats;
    if (in.op == Op::Rearrange) {
        if (table[0] == 0 || table[1] == 0) return;
        const auto span = [&](int at) {
            return uint64_t{table[0] - 1} * table[at] + uint64_t{table[1] - 1} * table[at + 1] + 1;
        };
        add_elements(step, in.a, false, span(4));
        add_elements(step, in.dst, true, span(2));
    } else if (in.op == Op::TransposeBlocks) {
        for (int i = 16; i < 32; ++i) add_access(step, in.a, false, {table[i], kBlockBytes, in.a.repeat_step, repeats});
        for (int i = 0; i < 16; ++i)
            add_access(step, in.dst, true, {table[i], kBlockBytes, in.dst.repeat_step, repeats});
    } else {
        const uint64_t total = 8 * (uint64_t{table[4]} + table[5] + table[6] + table[7]);
        for (int i = 0; i < 4; ++i)
            add_access(step, {{0, in.dst.type}}, false, {table[i], 8 * table[4 + i], total, repeats});
        add_access(step, in.dst, true, {in.dst.address, total * repeats});
    }
}

}  // namespace

const char* name_of(Pipe pipe) {
    constexpr const char* names[] = {"S", "V", "MTE2", "MTE3", "cube", "ALL"};
    return names[index_of(pipe)];
}

const char* name_of(Type type) {
    constexpr const char* names[] = {"",      "bit",    "int4",  "bool",   "int8",    "uint8",    "int16",   "uint16",
                                     "int32", "uint32", "int64", "uint64", "float16", "bfloat16", "float32", "float64"};
    return names[static_cast<int>(type)];
}

// A length becomes lane bits in either mode, and counter mode then reads those bits as its count.
void MaskRegister::set(const Lanes& lanes) {
    if (lanes.kind == Lanes::Bits) bits = LaneMask{lanes.high} << 64 | lanes.low, length = -1;
    if (lanes.kind == Lanes::Prefix) bits = first_lanes(lanes.low), length = lanes.low;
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
    if (!obeys_mask(in.op)) return {lanes, in.lanes.repeats, all, all};
    if (in.lanes.kind == Lanes::Count) {
        *this = {};
        for (Operand* operand : {&in.dst, &in.a, &in.b}) operand->repeat_step = bytes_of(operand->type, lanes);
        return counted(in.lanes.low);
    }
    set(in.lanes);
    if (counter) return counted(static_cast<uint32_t>(bits));
    const LaneMask mask = in.op == Op::Compare && in.dst.slot != kHiddenSlot ? all : bits & all;
    return {lanes, mask ? in.lanes.repeats : 0, mask, mask};
}

uint32_t fold_bytes(const Instruction& in, uint32_t active_lanes) {
    const uint32_t size = size_of(in.dst.type), per_block = kBlockBytes / size;
    if (in.op == Op::ReducePair) return (active_lanes + 1) / 2 * size;
    if (in.op == Op::ReduceBlock) return (active_lanes + per_block - 1) / per_block * size;
    return in.result == FoldResult::Value ? size : in.result == FoldResult::Index ? sizeof(uint32_t) : 2 * size;
}

bool feeds_itself(const Step& step, const Operand& source) {
    const Operand& dst = step.instruction.dst;
    const uint64_t repeats = step.coverage.repeats, lanes = step.coverage.extent();
    if (repeats < 2 || source.type == Type::None || source.splat) return false;
    if (!Region{dst.address, bytes_of(dst.type, lanes)}.overlaps({source.address, bytes_of(source.type, lanes)}))
        return false;
    const auto is_ahead = [&](uint64_t done) {
        return dst.address + done * dst.repeat_step > source.address + done * source.repeat_step;
    };
    return is_ahead(1) || is_ahead(repeats - 1);
}

uint64_t first_fed_lane(const Step& step, const Operand& source) {
    const uint64_t start = std::max(step.instruction.dst.address, source.address);
    return std::max<uint64_t>(step.coverage.lanes, (start - source.address) * 8 / bits_in(source.type));
}

void find_accesses(Step& step, uint64_t kept) {
    const Instruction& in = step.instruction;
    const uint64_t repeats = step.coverage.repeats;
    step.accesses.clear();
    if (in.op == Op::Copy) return add_copy(step);
    if (repeats == 0) return;
    if (in.table) return add_from_table(step);
    if (is_reduction(in.op)) return add_reduction(step);

    switch (in.op) {
        case Op::Spoil: return add_elements(step, in.dst, true, in.lanes.low);
        case Op::GatherMask: return add_gather_mask(step, kept);
        case Op::Sort:
            add_elements(step, in.a, false, 32 * repeats);
            add_elements(step, in.b, false, 32 * repeats);
            return add_access(step, in.dst, true, {in.dst.address, kRepeatBytes * repeats});
        case Op::Brcb: add_elements(step, in.a, false, 8 * repeats); break;
        // What a gather reads depends on its offsets; the core widens this to the source's whole buffer.
        case Op::GatherBlocks:
            add_elements(step, in.a, false, 1);
            add_elements(step, in.b, false, 8 * repeats);
            break;
        case Op::Gather:
            add_elements(step, in.a, false, 1);
            add_lanes(step, in.b, false);
            break;
        default:
            for (const Operand* source : {&in.a, &in.b, &in.c}) add_lanes(step, *source, false);
            if (accumulates(in.op)) add_lanes(step, in.dst, false);
    }
    add_lanes(step, in.dst, true);
}

}  // namespace ascend_emu
