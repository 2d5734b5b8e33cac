// Sorting and merging, in descending order. Of equal scores the earlier comes first, and NaN before all.
#include <numeric>

#include "mover.h"

namespace ascend_emu {
namespace {

bool comes_before(float a, float b) { return a != a ? b == b : a > b; }

float score_at(const LocalMemories& memory, const Element& tensor, uint64_t address) {
    float score;
    decode(tensor.type, memory.at(tensor, address), &score, 1);
    return score;
}

Element index_of_entry(const Element& dst, uint64_t entry) { return {entry + 4, Type::U32, dst.space, dst.slot}; }

void move_entry(Mover& mover, const Element& dst, uint64_t to, const Element& score, const Element& index) {
    mover.move(element_of(dst, to), score, 1);
    mover.move(index_of_entry(dst, to), index, 1);
}

}  // namespace

void run_sort(const Step& step, LocalMemories& memory) {
    if (step.coverage.repeats == 0) return;
    const Instruction& in = step.instruction;
    const uint32_t total = kSortedPerRepeat * step.coverage.repeats, size = size_of(in.a.type);
    const uint32_t group = in.parameters.sorting.across_repeats ? total : kSortedPerRepeat;
    std::vector<float> scores(total);
    std::vector<uint32_t> order(total);
    decode(in.a.type, memory.at(in.a), scores.data(), total);
    std::iota(order.begin(), order.end(), 0);
    for (auto first = order.begin(); first != order.end(); first += group)
        std::stable_sort(first, first + group,
                         [&](uint32_t a, uint32_t b) { return comes_before(scores[a], scores[b]); });
    Mover mover(step, memory);
    for (uint32_t i = 0; i < total; ++i) {
        move_entry(mover, in.dst, in.dst.address + i * kSortedEntryBytes,
                   element_of(in.a, in.a.address + order[i] * size), element_of(in.b, in.b.address + order[i] * 4));
    }
    // The two bytes beside a half are reserved; the device writes the entry whole.
    std::memset(memory.at(in.dst), 0, total * kSortedEntryBytes);
    mover.commit();
    for (const auto& tracker : trackers()) {
        for (uint64_t entry = in.dst.address; entry < in.dst.address + total * kSortedEntryBytes;
             entry += kSortedEntryBytes) {
            const Element index = index_of_entry(in.dst, entry);
            tracker->on_rank(memory.span(index, index.address, 1), memory.span(in.dst, entry, 1));
        }
    }
}

void run_merge(const Step& step, LocalMemories& memory) {
    const Instruction& in = step.instruction;
    const Merging& lists = in.parameters.merging;
    const uint64_t total = std::accumulate(lists.lengths, lists.lengths + Merging::kLists, uint64_t{0});
    Mover mover(step, memory);
    for (uint64_t repeat = 0; repeat < step.coverage.repeats; ++repeat) {
        uint16_t taken[Merging::kLists] = {};
        const auto head = [&](int list) {
            return lists.starts[list] + (repeat * total + taken[list]) * kSortedEntryBytes;
        };
        const auto head_score = [&](int list) { return score_at(memory, in.dst, head(list)); };
        for (uint64_t done = 0; done < total; ++done) {
            int best = -1;
            for (int list = 0; list < Merging::kLists; ++list) {
                if (taken[list] == lists.lengths[list]) continue;
                if (best < 0 || comes_before(head_score(list), head_score(best))) best = list;
            }
            const Element to = element_of(in.dst, in.dst.address + (repeat * total + done) * kSortedEntryBytes);
            mover.move(to, {head(best), in.dst.type, in.dst.space}, kSortedEntryBytes / size_of(in.dst.type));
            if (++taken[best] == lists.lengths[best] && lists.stops_when_one_ends) break;
        }
        mover.commit();
        std::memcpy(memory.register_at(kMergedRegister), taken, sizeof(taken));
    }
}

}  // namespace ascend_emu
