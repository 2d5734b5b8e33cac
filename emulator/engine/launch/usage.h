// What each site did, and the layout of UB. This describes a launch, and is no checker.
#pragma once

#include <vector>

#include "../core/step.h"
#include "../json.h"

namespace ascend_emu {

class Buffers;

class Usage {
public:
    void count(const Step& step, const Buffers& buffers);
    // The fullest core's layout stands for the launch.
    void offer_layout(const Buffers& buffers, uint64_t ub_peak);
    // Takes in the usage of later cores.
    void merge(const Usage& later);
    void describe(Json& report) const;

private:
    struct Use {
        uint64_t executions = 0;
        Json facts = Json::object();
    };

    Use& use_of(SiteId site);

    std::vector<Use> uses_;      // by site
    std::vector<SiteId> order_;  // of first use
    uint64_t peak_ = 0;
    Json layout_ = Json::array();
};

}  // namespace ascend_emu
