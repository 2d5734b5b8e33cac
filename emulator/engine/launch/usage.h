// What each site did, and the layout of the local memories. This describes a launch, and is no checker.
#pragma once

#include <array>
#include <vector>

#include "../core/step.h"
#include "../json.h"

namespace ascend_emu {

class Buffers;

class Usage {
public:
    void count(const Step& step, const Buffers& buffers, uint64_t executions = 1);
    // In each memory, the fullest core's layout stands for the launch.
    void offer_layout(const Buffers& buffers, Space space, uint64_t peak);
    // Takes in the usage of later cores.
    void merge(const Usage& later);
    void describe(Json& report) const;

private:
    struct Use {
        uint64_t executions = 0;
        Json facts = Json::object();
    };

    struct Layout {
        uint64_t peak = 0;
        std::vector<Json> buffers;
    };

    Use& use_of(SiteId site);

    std::vector<Use> uses_;      // by site
    std::vector<SiteId> order_;  // of first use
    std::array<Layout, kLocalSpaces> layouts_;
};

}  // namespace ascend_emu
