// Finds two threads of one block that touch the same bytes between two barriers, one of them with a plain store.
// Whether that can change an output is for the other orders of threads to show.
#pragma once

#include <unordered_map>
#include <vector>

#include "vector_function.h"

namespace ascend_emu {

class ThreadRaces {
public:
    explicit ThreadRaces(VectorFunction& function) : function_(function) {}

    void note(uint32_t thread, const InnerSite& site, const Span& span, bool write, bool atomic);
    // All threads have met, or ended.
    void forget();

private:
    static constexpr uint16_t kNobody = 0xffff;
    static constexpr uint64_t kPageBytes = 256;

    struct Toucher {
        uint16_t thread = kNobody;
        uint16_t site = 0;
    };
    // Two readers are enough for one of them to be another than any writer.
    struct Cell {
        Toucher writer, readers[2];
        bool is_atomic = false;
    };
    // Its cells are as wide as the first access to it. Narrower accesses then only add suspects.
    struct Page {
        uint32_t first_cell, shift;
    };

    void report(const Toucher& other, bool other_writes, uint32_t thread, const InnerSite& site, const Span& span,
                bool write);

    VectorFunction& function_;
    std::unordered_map<uint64_t, Page> pages_;
    std::vector<Cell> cells_;
};

}  // namespace ascend_emu
