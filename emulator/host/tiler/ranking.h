// Picks a winner by a comparison that is not transitive.
//
// Under such a comparison the winner depends on which pairs meet. The vendor's tiler takes the first after sorting,
// so the pairs that meet are those of a quicksort about a median of three that leaves short runs to an insertion sort.
// std::sort itself may run out of bounds with such a comparison, and these loops cannot.
#pragma once

#include <algorithm>
#include <vector>

namespace ascend_emu::tiler {

constexpr size_t kShortRun = 16;

template <typename Entry, typename IsBetter>
void partition_into_runs(std::vector<Entry>& field, size_t begin, size_t end, IsBetter is_better) {
    if (end - begin <= kShortRun) return;
    const size_t last = end - 1;
    size_t low = begin + 1, high = (begin + end) / 2;
    if (!is_better(field[low], field[high])) std::swap(low, high);
    size_t median = high;
    if (!is_better(field[high], field[last])) median = is_better(field[low], field[last]) ? last : low;
    std::swap(field[begin], field[median]);

    size_t left = begin + 1;
    for (size_t right = last;; ++left, --right) {
        while (left < last && is_better(field[left], field[begin])) ++left;
        while (right > begin && is_better(field[begin], field[right])) --right;
        if (left >= right) break;
        std::swap(field[left], field[right]);
    }
    partition_into_runs(field, begin, left, is_better);
    partition_into_runs(field, left, end, is_better);
}

template <typename Entry, typename IsBetter>
Entry front_runner(std::vector<Entry> field, IsBetter is_better) {
    partition_into_runs(field, 0, field.size(), is_better);
    for (size_t next = 1; next < field.size(); ++next) {
        size_t place = next < kShortRun && is_better(field[next], field[0]) ? 0 : next;
        while (place > 0 && is_better(field[next], field[place - 1])) --place;
        std::rotate(field.begin() + place, field.begin() + next, field.begin() + next + 1);
    }
    return field[0];
}

}  // namespace ascend_emu::tiler
