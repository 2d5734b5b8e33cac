#include "local_memory.h"

#include <cstring>

#include "../options.h"
#include "../shadows/tracker.h"

namespace ascend_emu {
namespace {

// Each memory starts at a multiple of this. The gap takes the reads of whole blocks that pass the end of one.
constexpr uint64_t kLocalAlignment = 64u << 10;

uint64_t capacity_of(Space space) {
    switch (space) {
        case Space::UB: return options.ub_bytes;
        case Space::L1: return options.l1_bytes;
        case Space::L0A: return options.l0a_bytes;
        case Space::L0B: return options.l0b_bytes;
        case Space::L0C: return options.l0c_bytes;
        case Space::Bias: return options.bias_bytes;
        case Space::Quant: return options.quant_bytes;
        default: return kStagingRing + kStagingBytes;
    }
}

}  // namespace

PoolAllocator::Extent& PoolAllocator::entry(int32_t pool) {
    if (static_cast<size_t>(pool) >= extents_.size()) extents_.resize(pool + 1);
    return extents_[pool];
}

PoolAllocator::Extent PoolAllocator::extent_of(int32_t pool) const {
    return static_cast<size_t>(pool) < extents_.size() ? extents_[pool] : Extent{};
}

uint64_t PoolAllocator::take(int32_t pool, uint64_t bytes) {
    Extent& extent = entry(pool);
    extent.top += bytes;
    peak_ = std::max(peak_, extent.top);
    return extent.top - bytes;
}

void PoolAllocator::reset(int32_t pool) {
    if (static_cast<size_t>(pool) < extents_.size()) extents_[pool].top = extents_[pool].begin;
}

void LocalMemory::map(Space space, uint8_t* base, uint64_t bytes) {
    base_ = base;
    bytes_ = bytes;
    if (bytes == 0) return;
    forget(base, bytes, space);
    if (space == Space::Hidden) {
        // The registers start as zeros. The rest is left as it is, since only our own calls use it.
        std::memset(base, 0, kHiddenWork);
        return;
    }
    fill_with_poison(base, bytes);
    if (options.keep_float32) unrounded.assign(bytes / 2, __builtin_nanf(""));
}

LocalMemories::LocalMemories(const CoreTraits& traits, uint8_t* base) {
    for (int index = 0; index < kLocalSpaces; ++index) {
        const auto space = static_cast<Space>(index);
        const uint64_t bytes = capacity_of(space);
        memories_[index].map(space, base, traits.has(space) ? bytes : 0);
        own_bases_[index] = base;
        base += (bytes / kLocalAlignment + 1) * kLocalAlignment;
    }
}

}  // namespace ascend_emu
