// Works out which bytes a step reads and writes.
#include "step.h"

namespace ascend_emu {
namespace {

// The access is filled in where it will stay. Copying one that has just been put together stalls the processor.
__attribute__((always_inline)) inline void add_access(Step& step, const Operand& operand, bool write, Region region) {
    if (region.bytes == 0 || region.count == 0) return;
    Access& access = step.accesses.emplace_back();
    access.region.address = region.address;
    if (region.step <= region.bytes || region.count == 1) {
        access.region.bytes = region.end() - region.address;
    } else {
        access.region = region;
    }
    access.type = operand.type;
    access.write = write;
    access.space = operand.space;
    access.slot = operand.slot;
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

// The third source of an operation that accumulates is its destination.
void add_lane_by_lane(Step& step) {
    const Instruction& in = step.instruction;
    for (const Operand* source : {&in.a, &in.b, &in.c}) add_lanes(step, *source, false);
    if (has_trait(in.op, kAccumulates)) add_lanes(step, in.dst, false);
    add_lanes(step, in.dst, true);
}

void add_copy(Step& step) {
    const Instruction& in = step.instruction;
    const Burst& burst = in.parameters.burst;
    const bool is_one_run = burst.is_compact && in.a.in_gm();
    uint64_t written = is_one_run ? uint64_t{burst.bytes} * burst.count : burst.bytes;
    if (burst.by_bytes && in.a.in_gm() && written) {
        written += (burst.left + burst.right) * size_of(in.a.type) + kBlockBytes - 1;
        written -= written % kBlockBytes;
    }
    add_access(step, in.a, false, {in.a.address, burst.bytes, in.a.repeat_step, burst.count});
    add_access(step, in.dst, true, {in.dst.address, written, in.dst.repeat_step, is_one_run ? 1 : burst.count});
}

void add_reduction(Step& step) {
    const Instruction& in = step.instruction;
    const uint32_t repeats = step.coverage.repeats, earlier = in.op == Op::ReduceAll ? 0 : repeats - 1;
    add_lanes(step, in.a, false);
    add_elements(step, in.c, true, uint64_t{repeats} * (in.parameters.reduction.fold == Fold::Sum ? 1 : 2));
    add_access(step, in.dst, true,
               {in.dst.address, fold_bytes(in, extent_of(step.coverage.mask)), in.dst.repeat_step, earlier});
    add_access(step, in.dst, true,
               {in.dst.address + earlier * in.dst.repeat_step, fold_bytes(in, extent_of(step.coverage.last_mask))});
}

// What a gather reads depends on its offsets. The core widens the one element noted here to the source's whole buffer.
void add_gather(Step& step) {
    const Instruction& in = step.instruction;
    const uint64_t blocks = 8 * uint64_t{step.coverage.repeats};
    add_elements(step, in.a, false, in.op == Op::Brcb ? blocks : 1);
    if (in.op == Op::GatherBlocks) add_elements(step, in.b, false, blocks);
    if (in.op == Op::Gather) add_lanes(step, in.b, false);
    add_lanes(step, in.dst, true);
}

void add_gather_mask(Step& step, uint64_t kept) {
    const Instruction& in = step.instruction;
    const uint32_t repeats = step.coverage.repeats;
    if (const uint64_t bytes = bytes_of(in.a.type, in.lanes.low)) {
        const uint64_t last_block = (bytes - 1) / kBlockBytes * in.a.block_step;
        const uint64_t in_last_block = in.a.block_step ? (bytes - 1) % kBlockBytes + 1 : kBlockBytes;
        add_access(step, in.a, false, {in.a.address, last_block + in_last_block, in.a.repeat_step, repeats});
    }
    add_access(step, in.c, false, {in.c.address, bytes_of(in.c.type, in.lanes.low), in.c.repeat_step, repeats});
    add_elements(step, in.dst, true, kept);
}

void add_rearrangement(Step& step) {
    const Instruction& in = step.instruction;
    const Rearrangement& shape = in.parameters.rearrangement;
    if (shape.rows == 0 || shape.columns == 0) return;
    const auto extent = [&shape](uint32_t row_step, uint32_t column_step) {
        return uint64_t{shape.rows - 1} * row_step + uint64_t{shape.columns - 1} * column_step + 1;
    };
    add_elements(step, in.a, false, extent(shape.src_row, shape.src_column));
    add_elements(step, in.dst, true, extent(shape.dst_row, shape.dst_column));
}

void add_transposition(Step& step) {
    const Instruction& in = step.instruction;
    const uint32_t repeats = step.coverage.repeats;
    for (int block = 0; block < Transposition::kBlocks; ++block)
        add_access(step, in.a, false, {step.source_block(block), kBlockBytes, in.a.repeat_step, repeats});
    for (int block = 0; block < Transposition::kBlocks; ++block)
        add_access(step, in.dst, true, {step.destination_block(block), kBlockBytes, in.dst.repeat_step, repeats});
}

void add_sort(Step& step) {
    const Instruction& in = step.instruction;
    const uint64_t entries = kSortedPerRepeat * uint64_t{step.coverage.repeats};
    add_elements(step, in.a, false, entries);
    add_elements(step, in.b, false, entries);
    add_access(step, in.dst, true, {in.dst.address, kSortedEntryBytes * entries});
}

void add_merge(Step& step) {
    const Instruction& in = step.instruction;
    const Merging& lists = in.parameters.merging;
    const uint32_t repeats = step.coverage.repeats;
    uint64_t total = 0;
    for (const uint32_t length : lists.lengths) total += kSortedEntryBytes * length;
    const Operand source{{0, in.dst.type, in.dst.space}};
    for (int list = 0; list < Merging::kLists; ++list)
        add_access(step, source, false, {lists.starts[list], kSortedEntryBytes * lists.lengths[list], total, repeats});
    add_access(step, in.dst, true, {in.dst.address, total * repeats});
}

}  // namespace

void find_accesses(Step& step, uint64_t kept) {
    const Instruction& in = step.instruction;
    const Family family = family_of(in.op);
    step.accesses.clear();
    if (family != Family::Copy && family != Family::Matrix && step.coverage.repeats == 0) return;
    switch (family) {
        case Family::Copy: return add_copy(step);
        case Family::Lanes:
        case Family::Move:
        case Family::Fill: return add_lane_by_lane(step);
        case Family::Clobber: return add_elements(step, in.dst, true, in.lanes.low);
        case Family::Gather: return add_gather(step);
        case Family::GatherMask: return add_gather_mask(step, kept);
        case Family::Rearrange: return add_rearrangement(step);
        case Family::Transpose: return add_transposition(step);
        case Family::Sort: return add_sort(step);
        case Family::Merge: return add_merge(step);
        case Family::Reduce: return add_reduction(step);
        case Family::Matrix: return find_matrix_accesses(step);
        case Family::Function: return;  // it gathers them as it runs
    }
}

}  // namespace ascend_emu
