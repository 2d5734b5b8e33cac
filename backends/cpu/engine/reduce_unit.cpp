// The vector unit's reductions. Within a repeat, sums form a tree of adjacent pairs.
#include <cstring>

#include "convert.h"
#include "units.h"

namespace ascend_emu {
namespace {

struct Folded {
    float value = 0;
    uint32_t index = 0;
    bool any = false;
};

// Ties keep the earlier index, and NaN wins.
Folded extreme(Fold fold, const Folded& a, const Folded& b) {
    if (!a.any || !b.any) return a.any ? a : b;
    if (a.value != a.value) return a;
    return (fold == Fold::Max ? b.value <= a.value : b.value >= a.value) ? a : b;
}

float tree_sum(float* values, uint32_t count, bool in_half) {
    for (; count > 1; count = (count + 1) / 2) {
        for (uint32_t i = 0; i < count / 2; ++i) {
            const float sum = values[2 * i] + values[2 * i + 1];
            values[i] = in_half ? round_to_half(sum) : sum;
        }
        if (count % 2) values[count / 2] = values[count - 1];
    }
    return values[0];
}

Folded fold_lanes(Fold fold, float* lanes, LaneMask mask, uint32_t count, bool in_half) {
    mask &= first_lanes(count);
    if (fold == Fold::Sum) {
        if (mask != first_lanes(count)) {
            for (uint32_t i = 0; i < count; ++i) lanes[i] = mask >> i & 1 ? lanes[i] : 0;
        }
        return {tree_sum(lanes, count, in_half), 0, mask != 0};
    }
    Folded best;
    for (uint32_t i = 0; i < count; ++i) best = extreme(fold, best, {lanes[i], i, (mask >> i & 1) != 0});
    return best;
}

// An index is stored as raw integer bits.
void put_result(const Step& step, UnifiedBuffer& ub, uint64_t address, const Folded& folded) {
    const Instruction& in = step.instruction;
    const uint32_t size = size_of(in.dst.type);
    if (in.result == FoldResult::Index) {
        std::memcpy(ub.at(address), &folded.index, sizeof(folded.index));
        return;
    }
    const bool index_first = in.result == FoldResult::IndexValue;
    if (in.result != FoldResult::Value) std::memcpy(ub.at(address + (index_first ? 0 : size)), &folded.index, size);
    ub.store(Operand{address + (index_first ? size : 0), in.dst.type}, 0, 1, &folded.value, step.widened);
}

}  // namespace

void run_reduction(const Step& step, UnifiedBuffer& ub) {
    const Instruction& in = step.instruction;
    const auto fold = static_cast<Fold>(in.mode);
    const bool in_half = in.a.type == Type::F16 && !step.widened;
    const uint32_t size = size_of(in.a.type), lanes = step.coverage.lanes;
    const uint32_t group = in.op == Op::ReducePair ? 2 : in.op == Op::ReduceBlock ? kBlockBytes / size : lanes;
    float values[kMaxLanes];
    std::vector<float> sums;
    Folded best;
    for (uint32_t repeat = 0; repeat < step.coverage.repeats; ++repeat) {
        const LaneMask mask = step.coverage.at(repeat);
        ub.load(in.a, repeat, mask, values);
        for (uint32_t first = 0; first < extent_of(mask); first += group) {
            Folded folded = fold_lanes(fold, values + first, mask >> first, group, in_half);
            if (in.op != Op::ReduceAll) {
                const uint64_t address = in.dst.address + repeat * in.dst.repeat_step + first / group * size;
                if (folded.any || in.op == Op::ReducePair) put_result(step, ub, address, folded);
            } else if (fold == Fold::Sum) {
                sums.push_back(folded.value);
            } else {
                folded.index += repeat * lanes;
                best = extreme(fold, best, folded);
            }
        }
    }
    if (in.op != Op::ReduceAll || step.coverage.repeats == 0) return;
    if (fold == Fold::Sum && in.lanes.kind == Lanes::Count) {
        // Repeats are added in sequence. The accumulator's width is undocumented; float blames least.
        for (const float sum : sums) best.value += sum;
    } else if (fold == Fold::Sum) {
        best.value = tree_sum(sums.data(), sums.size(), in_half);
    }
    put_result(step, ub, in.dst.address, best);
}

}  // namespace ascend_emu
