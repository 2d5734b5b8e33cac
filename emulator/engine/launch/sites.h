// Call sites. A site is the chain of return addresses from an API call up to the kernel's entry,
// which debug information later turns into the user's source lines.
#pragma once

#include <cstdint>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "../core/step.h"

namespace ascend_emu {

constexpr int kMaxFrames = 24;

struct CallStack {
    uint64_t offsets[kMaxFrames];  // within the kernel library, innermost first
    int depth = 0;
    uint64_t salt = 0;

    // Returns a hash that is the same in every process that loads this build.
    int64_t key() const {
        uint64_t hash = salt;
        for (int i = 0; i < depth; ++i) hash = (hash ^ (hash >> 29) ^ offsets[i]) * 0x9e3779b97f4a7c15;
        return static_cast<int64_t>(hash >> 1);
    }
};

// Where the library that holds a kernel is mapped.
struct CodeRange {
    uint64_t base = 0, end = 0;
    uint64_t variables = 0, variables_end = 0;
    std::vector<Allocation> segments = {};
    const char* library = "";
    uint64_t salt = 0;  // sets its sites apart from those at the same offsets in another library

    static CodeRange around(const void* function);
    bool contains(uint64_t address) const { return address >= base && address < end; }
};

// Follows frame pointers within [stack_begin, stack_end). It is safe in a signal handler.
void walk_frames(uint64_t frame, uint64_t stack_begin, uint64_t stack_end, const CodeRange& code,
                 CallStack& call_stack);

// The sites of a launch by their number. Its threads share them.
class Sites {
public:
    SiteId intern(const CallStack& call_stack);
    const std::vector<CallStack>& all() const { return call_stacks_; }

private:
    std::mutex mutex_;
    std::vector<CallStack> call_stacks_;
    std::unordered_map<int64_t, SiteId> by_key_;
};

}  // namespace ascend_emu
