// The happens-before order between cores, as a vector clock over the pipes of each. A cross-core flag carries one.
#pragma once

#include <algorithm>
#include <array>
#include <memory>
#include <vector>

#include "../core/step.h"

namespace ascend_emu {

// Says for some cores how many instructions of each pipe are known to have ended. For the scalar unit it counts the
// core's intervals instead, each of which ends at a cross-core set or wait.
class CrossClock {
public:
    using Counts = std::array<uint32_t, kPipes>;

    uint32_t ended(int32_t core, Pipe pipe) const {
        const auto found = std::lower_bound(entries_.begin(), entries_.end(), core);
        return found != entries_.end() && found->core == core ? found->counts[index_of(pipe)] : 0;
    }

    // Returns the latest set of a core that the clock knows of. There must be one.
    SiteId last_set(int32_t core) const { return std::lower_bound(entries_.begin(), entries_.end(), core)->last_set; }

    void add(int32_t core, const Counts& counts, SiteId set) {
        auto found = std::lower_bound(entries_.begin(), entries_.end(), core);
        if (found == entries_.end() || found->core != core) found = entries_.insert(found, {core, {}, set});
        if (counts[index_of(Pipe::S)] > found->counts[index_of(Pipe::S)]) found->last_set = set;
        for (int pipe = 0; pipe < kPipes; ++pipe) found->counts[pipe] = std::max(found->counts[pipe], counts[pipe]);
    }

    void add(const CrossClock& other) {
        for (const Entry& entry : other.entries_) add(entry.core, entry.counts, entry.last_set);
    }

private:
    struct Entry {
        int32_t core;
        Counts counts;
        SiteId last_set;

        bool operator<(int32_t other) const { return core < other; }
    };

    std::vector<Entry> entries_;  // in the order of their cores
};

// Many accesses share one, so it never changes.
using SharedClock = std::shared_ptr<const CrossClock>;

}  // namespace ascend_emu
