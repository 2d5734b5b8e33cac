// Every range of GM that a launch touched, and who touched it.
#pragma once

#include <functional>
#include <map>
#include <utility>
#include <vector>

#include "../json.h"
#include "../core/step.h"

namespace ascend_emu {

struct Touch {
    Region region;
    SiteId site;
    int32_t core;
    uint32_t tile;
    uint32_t epoch;  // how many times the core had passed SyncAll
    uint8_t element_bytes;
    bool write, atomic, scalar;
};

class GmLog {
public:
    struct Tensor {
        std::vector<Touch> touches;
        bool written = false, scalar = false;
        int32_t last_core = -1;
        uint64_t furthest = 0;  // by that core
    };

    void add(uint64_t allocation, const Touch& touch);
    // Takes in the log of later cores.
    void absorb(const GmLog& later);
    // Once the log is full, a touch is folded into one range per site and core. That can only add suspects.
    bool is_full() const;

    const std::map<uint64_t, Tensor>& tensors() const { return tensors_; }
    uint64_t stored_bytes() const { return stored_bytes_; }
    bool has_reached_further() { return std::exchange(is_further_, false); }
    void describe(Json& report) const;

private:
    bool extend(Tensor& tensor, const Touch& touch) const;
    Json transfers() const;

    std::map<uint64_t, Tensor> tensors_;  // by allocation
    uint64_t size_ = 0, stored_bytes_ = 0;
    bool is_further_ = false;
};

// Calls visit(earlier, later, shared range) for touches that meet, each widened to whole multiples of `grain`.
// Not for every pair, but for one of another core and one of any core for each pair of sites.
using PairVisitor = std::function<void(const Touch&, const Touch&, const Region&)>;
void for_each_meeting(const std::vector<const Touch*>& touches, uint64_t grain, const PairVisitor& visit);

}  // namespace ascend_emu
