// Tells an endless loop from a long one. A core whose whole state comes round again can never leave its loop, and
// nothing less shows that.
//
// The state is sampled at the watchdog's ticks. Frames below the loop's own may hold the engine's leftovers in their
// gaps, so each depth of the stack has a state of its own: the registers there, the frames above, and the core's data.
// It counts only once for each call that the frame is seen to make.
#pragma once

#include <ucontext.h>

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "sites.h"

namespace ascend_emu {

class Core;

class CycleFinder {
public:
    // `interrupted` has the registers if a signal has stopped the kernel's own code, and is null within a call of the
    // engine. This must run on the core's thread, where the heap is not locked.
    void sample(const Core& core, const CodeRange& code, const ucontext_t* interrupted);

    bool has_come_round() const { return has_come_round_; }
    uint64_t samples() const { return samples_; }

private:
    std::unordered_map<uint64_t, int> sightings_;  // by state
    std::vector<uint64_t> latest_;                 // the registers, by depth
    uint64_t samples_ = 0;
    bool has_come_round_ = false;
};

}  // namespace ascend_emu
