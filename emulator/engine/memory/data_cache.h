// A core's private cache for scalar accesses to GM: 32 KB, written back in whole lines of 64 bytes.
// Copies bypass it, and nothing keeps it coherent. Its associativity is not published.
#pragma once

#include <array>
#include <cstdint>

namespace ascend_emu {

constexpr uint64_t kLineBytes = 64;

class DataCache {
public:
    struct Place {
        uint8_t* element;
        bool missed;
    };

    Place find(uint64_t address, bool write);
    void clean(uint64_t address);
    void clean_all();

private:
    struct Line {
        uint64_t address = 0, last_use = 0;
        bool dirty = false;  // written since it was loaded
        // A reference from operator() may be written at any time, which only a comparison can tell.
        // The spare bytes take the end of a misaligned element.
        std::array<uint8_t, kLineBytes + 8> data, as_loaded;

        void evict();
    };
    using Set = std::array<Line, 4>;

    Set& set_of(uint64_t address) { return sets_[address / kLineBytes % sets_.size()]; }

    std::array<Set, 128> sets_{};
    uint64_t uses_ = 0;
};

}  // namespace ascend_emu
