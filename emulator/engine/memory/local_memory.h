// The memories that are local to a core. Each has its own addresses from 0, its own allocator and its own history.
#pragma once

#include <array>
#include <vector>

#include "../core/core_kind.h"
#include "access_history.h"

namespace ascend_emu {

// Hands out a memory back to back in call order, as the device does. It checks no capacity: only an access faults.
// Pools are numbered by core/buffers.h. One that was never confined spans the whole memory, as a TPipe does.
class PoolAllocator {
public:
    struct Extent {
        uint64_t begin = 0, top = 0, end = UINT64_MAX;
    };

    void confine(int32_t pool, uint64_t begin, uint64_t bytes) { entry(pool) = {begin, begin, begin + bytes}; }
    // Returns the address of the bytes.
    uint64_t take(int32_t pool, uint64_t bytes);
    void reset(int32_t pool);
    Extent extent_of(int32_t pool) const;
    // Returns the highest address that has been handed out.
    uint64_t peak() const { return peak_; }

private:
    Extent& entry(int32_t pool);

    std::vector<Extent> extents_;  // by pool
    uint64_t peak_ = 0;
};

class LocalMemory {
public:
    // Takes these bytes of the host's memory, and makes them fresh.
    void map(Space space, uint8_t* base, uint64_t bytes);

    // From now on it shows the bytes of another core's memory.
    void view(const LocalMemory& other) {
        base_ = other.base_;
        bytes_ = other.bytes_;
    }

    uint8_t* at(uint64_t address) const { return base_ + address; }
    // Turns an address of the host's back into one of this memory.
    uint64_t address_of(uint64_t host_address) const { return host_address - reinterpret_cast<uint64_t>(base_); }
    uint64_t size() const { return bytes_; }

    PoolAllocator allocator;
    AccessHistory history;
    // In a run that keeps float32, this has the value behind each half. A value counts only while it still rounds to
    // what the memory holds.
    std::vector<float> unrounded;

private:
    uint8_t* base_ = nullptr;
    uint64_t bytes_ = 0;
};

// A core's memories by their space. One that its kind lacks has no bytes, so that any access to it faults.
class LocalMemories {
public:
    // Lays them out one after another from `base`, in the order of their spaces.
    LocalMemories(const CoreTraits& traits, uint8_t* base);

    LocalMemory& operator[](Space space) { return memories_[local_index_of(space)]; }
    const LocalMemory& operator[](Space space) const { return memories_[local_index_of(space)]; }
    auto begin() { return memories_.begin(); }
    auto end() { return memories_.end(); }

    // These take the space from the tensor, and the address from the caller.
    uint8_t* at(const Element& tensor, uint64_t address) const { return (*this)[tensor.space].at(address); }
    Span span(const Element& tensor, uint64_t address, uint32_t count) const {
        return {at(tensor, address), tensor.type, count, tensor.space, tensor.slot};
    }

    uint8_t* at(const Element& element) const { return at(element, element.address); }
    uint8_t* own_base_of(Space space) const { return own_bases_[local_index_of(space)]; }
    uint8_t* register_at(uint32_t address) const { return (*this)[Space::Hidden].at(address); }

private:
    std::array<LocalMemory, kLocalSpaces> memories_;
    std::array<uint8_t*, kLocalSpaces> own_bases_;  // whatever they show
};

}  // namespace ascend_emu
