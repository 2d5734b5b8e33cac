// Every range of GM that a launch touched, and who touched it.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <utility>
#include <vector>

#include "../core/step.h"
#include "../json.h"
#include "cross_clock.h"

namespace ascend_emu {

struct GmAccess {
    Region region;
    SiteId site;
    int32_t core;
    uint32_t tile;
    uint32_t interval;  // how many cross-core sets and waits the core had made
    SharedClock known;  // what those waits had told it; null before the first
    uint32_t time;      // by the counts of a CrossClock
    Pipe pipe;
    uint8_t element_bytes = 1;
    bool write = false, atomic = false, scalar = false;

    // Tells whether flags make this access end before the other begins.
    bool precedes(const GmAccess& other) const { return other.known && other.known->ended(core, pipe) >= time; }
};

class GmLog {
public:
    struct Tensor {
        std::vector<GmAccess> accesses;
        bool written = false, scalar = false;
        int32_t last_core = -1;
        uint64_t furthest = 0;      // by that core
        uint64_t stored_bytes = 0;  // with those that were stored again
    };

    // A run of scalar stores may go over its bytes many times, which `stored_bytes` counts.
    void add(uint64_t allocation, const GmAccess& access, uint64_t stored_bytes);
    // Takes in the log of later cores.
    void merge(const GmLog& later);
    // Once the log is full, an access is folded into one range per site and core. That can only add suspects.
    bool is_full() const;

    const std::map<uint64_t, Tensor>& tensors() const { return tensors_; }
    uint64_t stored_bytes() const { return stored_bytes_; }
    bool has_reached_further() { return std::exchange(is_further_, false); }
    void describe(Json& report) const;
    // Lists the stores of these cores, in rows as a trace has them. The list is empty if it would not be exact.
    Json stores_of(const std::set<int32_t>& cores) const;

private:
    bool extend(Tensor& tensor, const GmAccess& access) const;
    Json transfers() const;

    std::map<uint64_t, Tensor> tensors_;  // by allocation
    uint64_t size_ = 0, stored_bytes_ = 0;
    bool is_further_ = false;
};

// Calls visit(earlier, later, shared range) for accesses that overlap once each is widened to multiples of `grain`.
// It visits not every pair, but for each pair of sites one of another core and one of any core.
using PairVisitor = std::function<void(const GmAccess&, const GmAccess&, const Region&)>;
void for_each_overlap(const std::vector<const GmAccess*>& accesses, uint64_t grain, const PairVisitor& visit);

}  // namespace ascend_emu
