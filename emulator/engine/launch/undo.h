// What it takes to put GM back after an attempt with short cuts.
//
// Large tensors are saved a page at a time, just before the engine first writes there. A store through a raw
// pointer would escape that, so a kernel that does not announce those is given marked addresses, which crash if it
// uses them itself.
// Small tensors, such as tiling data, and the kernel's own variables are saved whole and stay within its reach.
#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <vector>

#include "../memory/gm_log.h"
#include "sites.h"

namespace ascend_emu {

class Undo {
public:
    Undo(const std::vector<Value>& arguments, const CodeRange& code, bool marks_addresses);

    const Value* arguments() const { return marked_.data(); }
    // Returns the range that is now saved; none if the tensor is not one of the launch's. Any thread may call it.
    Region save(const Allocation& owner, const Region& region);
    // Tells whether something small changed that the log shows no write to.
    bool missed_a_write(const GmLog& log) const;
    void restore() const;

private:
    // Most outputs start as poison or zeros, and need no copy.
    struct Page {
        enum State : uint8_t { Unsaved, Saving, Saved };
        std::atomic<State> state = Unsaved;
        uint64_t repeated = 0;
        std::unique_ptr<uint8_t[]> copy;
    };
    struct Large {
        uint64_t bytes;
        std::vector<Page> pages;
    };

    std::vector<Value> marked_;
    std::map<uint64_t, Large> large_;
    std::map<uint64_t, std::vector<uint8_t>> small_;
};

}  // namespace ascend_emu
