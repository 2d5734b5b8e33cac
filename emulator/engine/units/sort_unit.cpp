// Sorting and merging, in descending order. Of equal scores the earlier comes first, and NaN before all.
#include <numeric>

#include "mover.h"

namespace ascend_emu {
namespace {

constexpr uint64_t kEntryBytes = 8;

bool comes_before(float a, float b) { return a != a ? b == b : a > b; }

float score_at(const UnifiedBuffer& ub, Type type, uint64_t address) {
    float score;
    decode(type, ub.at(address), &score, 1);
    return score;
}

void move_entry(Mover& mover, const Element& dst, uint64_t to, const Element& score, const Element& index) {
    mover.move(element_of(dst, to), score, 1);
    mover.move({to + 4, Type::U32, false, dst.slot}, index, 1);
}

void sort_entries(const Step& step, UnifiedBuffer& ub) {
    const Instruction& in = step.instruction;
    const uint32_t total = 32 * step.coverage.repeats, group = in.mode ? total : 32, size = size_of(in.a.type);
    std::vector<float> scores(total);
    std::vector<uint32_t> order(total);
    decode(in.a.type, ub.at(in.a.address), scores.data(), total);
    std::iota(order.begin(), order.end(), 0);
    for (auto first = order.begin(); first != order.end(); first += group)
        std::stable_sort(first, first + group,
                         [&](uint32_t a, uint32_t b) { return comes_before(scores[a], scores[b]); });
    Mover mover(step, ub);
    for (uint32_t i = 0; i < total; ++i) {
        move_entry(mover, in.dst, in.dst.address + i * kEntryBytes, element_of(in.a, in.a.address + order[i] * size),
                   element_of(in.b, in.b.address + order[i] * 4));
    }
    // The two bytes beside a half are reserved; the device writes the entry whole.
    std::memset(ub.at(in.dst.address), 0, total * kEntryBytes);
    mover.commit();
}

// With `mode` set, the merge stops as soon as one list runs out.
void merge_entries(const Step& step, UnifiedBuffer& ub) {
    const Instruction& in = step.instruction;
    const uint32_t *starts = &step.table[0], *lengths = &step.table[4];
    const uint64_t total = std::accumulate(lengths, lengths + 4, uint64_t{0});
    Mover mover(step, ub);
    for (uint64_t repeat = 0; repeat < step.coverage.repeats; ++repeat) {
        uint16_t taken[4] = {};
        const auto head = [&](int list) { return starts[list] + (repeat * total + taken[list]) * kEntryBytes; };
        for (uint64_t done = 0; done < total; ++done) {
            int best = -1;
            for (int list = 0; list < 4; ++list) {
                if (taken[list] == lengths[list]) continue;
                if (best < 0 ||
                    comes_before(score_at(ub, in.dst.type, head(list)), score_at(ub, in.dst.type, head(best))))
                    best = list;
            }
            const uint64_t to = in.dst.address + (repeat * total + done) * kEntryBytes;
            mover.move(element_of(in.dst, to), {head(best), in.dst.type}, kEntryBytes / size_of(in.dst.type));
            if (++taken[best] == lengths[best] && in.mode) break;
        }
        mover.commit();
        std::memcpy(ub.at(kMergedRegister), taken, sizeof(taken));
    }
}

}  // namespace

void run_sort(const Step& step, UnifiedBuffer& ub) {
    if (step.coverage.repeats) step.instruction.op == Op::Sort ? sort_entries(step, ub) : merge_entries(step, ub);
}

}  // namespace ascend_emu
