// Call sites. A site is the chain of return addresses from an API call up to the kernel's entry,
// which debug information later turns into the user's source lines.
#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "step.h"

namespace ascend_emu {

constexpr int kMaxFrames = 24;

struct Chain {
    uint64_t offsets[kMaxFrames];  // within the kernel library, innermost first
    int depth = 0;
};

struct Site {
    Chain chain;
    int64_t key;  // the same in every process that loads this build
};

// Where the library that holds a kernel is mapped.
struct CodeRange {
    uint64_t base = 0, end = 0;

    static CodeRange around(const void* function);
    bool contains(uint64_t address) const { return address >= base && address < end; }
};

// Follows frame pointers within [stack_begin, stack_end). Safe in a signal handler.
void walk_frames(uint64_t frame, uint64_t stack_begin, uint64_t stack_end, const CodeRange& code, Chain& chain);

class Sites {
public:
    SiteId intern(const Chain& chain);
    const std::vector<Site>& all() const { return sites_; }

private:
    std::vector<Site> sites_;
    std::unordered_map<int64_t, SiteId> by_key_;
};

}  // namespace ascend_emu
