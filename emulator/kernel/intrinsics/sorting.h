// Intrinsics: sorting
// Sorting 32 entries at a time, and merging up to four lists.
#pragma once

#include "../basic/sort.h"
#include "pointers.h"

template <typename T, typename U>
void vbitsort(T* dst, T* scores, U* indices, ascend_emu::Repeats repeats) {
    using namespace ascend_emu;
    sort("vbitsort", ub_at(dst), ub_at(scores), ub_at(indices), repeats, false);
}

// The lengths take 16 bits each. `modes` has the repeats, then a bit for each list, and then that for stopping early.
template <typename T>
void vmrgsort4(T* dst, T* const* lists, uint64_t lengths, uint64_t modes) {
    using namespace ascend_emu;
    Merging merging{{}, {}, (modes >> 12 & 1) != 0};
    uint32_t end = 0;
    for (int list = 0; list < Merging::kLists; ++list) {
        if (!(modes >> (8 + list) & 1)) continue;
        // With several repeats, the lists follow the first.
        merging.starts[list] = list && field_of(modes, 0, 8) > 1 ? end : ub_at(lists[list]).address;
        merging.lengths[list] = field_of(lengths, 16 * list, 16);
        end = merging.starts[list] + merging.lengths[list] * sizeof(uint64_t);
    }
    compute(Op::Merge, "vmrgsort4", unmasked(field_of(modes, 0, 8)), ub_at(dst), {}, {}, 0, merging);
}

inline int64_t get_vms4_sr() { return ascend_emu::read_register<int64_t>(ascend_emu::kMergedRegister); }
