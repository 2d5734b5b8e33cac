// The memory spaces, and ranges within them.
#pragma once

#include <algorithm>
#include <initializer_list>

#include "ascend_emu/abi.h"

namespace ascend_emu {

constexpr int index_of(Space space) { return static_cast<int>(space); }

// Every space before GM is local to a core.
constexpr int kLocalSpaces = index_of(Space::GM);

// Returns the index for a table of local spaces. A tensor that the kernel never constructed may hold any value for its
// space, and is taken to be in UB.
constexpr int local_index_of(Space space) { return index_of(index_of(space) < kLocalSpaces ? space : Space::UB); }

constexpr const char* name_of(Space space) {
    switch (space) {
        case Space::GM: return "GM";
        case Space::L1: return "L1";
        case Space::L0A: return "L0A";
        case Space::L0B: return "L0B";
        case Space::L0C: return "L0C";
        case Space::Bias: return "the bias table";
        case Space::Quant: return "the Fixpipe buffer";
        case Space::Hidden: return "hidden";
        case Space::UB: break;
    }
    return "UB";
}

// A set of spaces has one bit for each, by its index.
using SpaceSet = uint32_t;

constexpr SpaceSet space_set(std::initializer_list<Space> spaces) {
    SpaceSet set = 0;
    for (const Space space : spaces) set |= 1u << index_of(space);
    return set;
}

// A region is `count` runs of `bytes`, which start `step` apart.
struct Region {
    uint64_t address = 0;
    uint64_t bytes = 0;
    uint64_t step = 0;
    uint32_t count = 1;

    uint64_t end() const { return address + (count - 1) * step + bytes; }
    bool operator==(const Region& other) const {
        return address == other.address && bytes == other.bytes && count == other.count && step == other.step;
    }
    bool touches(uint64_t begin, uint64_t finish) const {
        if (finish <= address || begin >= end()) return false;
        if (count == 1 || begin < address + bytes) return true;
        return address + ((begin - address - bytes) / step + 1) * step < finish;
    }
    bool overlaps(const Region& other) const {
        if (other.end() <= address || other.address >= end()) return false;
        if (other.count < count) return other.overlaps(*this);
        for (uint64_t run = 0; run < count; ++run) {
            if (other.touches(address + run * step, address + run * step + bytes)) return true;
        }
        return false;
    }
    bool covers(const Region& other) const {
        if (count == 1) return address <= other.address && other.end() <= end();
        return address == other.address && step == other.step && bytes >= other.bytes && count >= other.count;
    }
    // Returns the smallest single run that holds both.
    Region joined(const Region& other) const {
        const uint64_t begin = std::min(address, other.address);
        return {begin, std::max(end(), other.end()) - begin};
    }
};

// A row of elements, by where it lies in the host's memory.
struct Span {
    const uint8_t* at = nullptr;
    Type type = Type::None;
    uint32_t count = 0;
    Space space = Space::UB;
    int16_t slot = kUnknownSlot;

    bool in_gm() const { return space == Space::GM; }
    uint64_t address() const { return reinterpret_cast<uint64_t>(at); }
    uint64_t bytes() const { return bytes_of(type, count); }
    // A source of one element feeds every lane.
    uint64_t address_of(uint32_t lane) const { return address() + (count > 1 ? lane * bits_in(type) / 8 : 0); }
};

}  // namespace ascend_emu
