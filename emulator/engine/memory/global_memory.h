// Global memory: the allocator behind the `npu` device, and the map that tells an address's owner.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "ascend_emu/abi.h"

namespace ascend_emu {

struct Allocation {
    uint64_t base = 0;
    uint64_t bytes = 0;
    uint64_t padded = 0;  // what torch_npu would set aside; nobody else's data lies within it
};

// No two allocations start closer than this.
constexpr uint64_t kAllocationSpacing = 512u << 20;

// Returns kPoison or, in a run with the other poison, a pattern that is large, finite, and of both signs.
uint64_t poison();
void fill_with(void* memory, size_t bytes, uint64_t pattern);
inline void fill_with_poison(void* memory, size_t bytes) { fill_with(memory, bytes, poison()); }

// Allocations lie far apart, so an overrun still has one nearest owner. `base` is 0 if there is none.
Allocation allocation_near(uint64_t address);

// The kernel's image lies in GM too, with its `__gm__` variables. Each segment counts as one allocation.
void set_image(const std::vector<Allocation>& segments);

// Maps the pages under a raw access that has left its tensor, so that the host survives it as the device does.
void map_overrun(const Allocation& owner, uint64_t address, uint64_t bytes);

// Outside the owner's padding, reads yield poison and writes are lost.
void read_global(const Allocation& owner, uint64_t address, uint8_t* to, uint64_t bytes);
void write_global(const Allocation& owner, uint64_t address, const uint8_t* from, uint64_t bytes);

}  // namespace ascend_emu
