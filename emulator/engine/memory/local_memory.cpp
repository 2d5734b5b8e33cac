#include "local_memory.h"

#include <cstring>

#include "../options.h"
#include "../shadows/tracker.h"

namespace ascend_emu {
namespace {

// Each memory starts at a multiple of this. The gap takes the reads of whole blocks that pass the end of one.
constexpr uint64_t kLocalAlignment = 256u << 10;

// The chip's record has no sizes of the cube's memories yet.
uint64_t capacity_of(Space space) {
    if (space == Space::UB) return options.ub_bytes;
    return space == Space::Hidden ? kHiddenBytes : 0;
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
    forget(base, bytes, space);
    if (space == Space::Hidden) {
        // The registers start as zeros. The rest is left as it is, since only our own calls use it.
        std::memset(base, 0, kHiddenWork);
        return;
    }
    fill_with_poison(base, bytes);
    if (options.keep_float32) unrounded.assign(bytes / 2, __builtin_nanf(""));
}

LocalMemories::LocalMemories(CoreKind kind, uint8_t* base) {
    for (int index = 0; index < kLocalSpaces; ++index) {
        const auto space = static_cast<Space>(index);
        if (!traits_of(kind).has(space)) continue;
        const uint64_t bytes = capacity_of(space);
        memories_[index].map(space, base, bytes);
        base += (bytes + kLocalAlignment - 1) / kLocalAlignment * kLocalAlignment;
    }
}

}  // namespace ascend_emu
