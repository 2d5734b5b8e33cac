// What the cores of one block did, in the order in which it took place. That is a schedule which the kernel allows.
#pragma once

#include "../core/core_kind.h"
#include "../core/step.h"
#include "../json.h"
#include "../options.h"

namespace ascend_emu {

class Timeline {
public:
    // `visit` is how often the core had reached the site before.
    void add(const CorePlace& place, Pipe pipe, SiteId site, const char* api, uint32_t visit) {
        if (place.block != options.timeline_block || site == kNoSite || count_++ >= kMostEvents) return;
        events_.add(Json::array().add(site).add(api).add(place.number()).add(name_of(pipe)).add(visit));
    }
    const Json& events() const { return events_; }

private:
    static constexpr uint64_t kMostEvents = 50000;

    Json events_ = Json::array();
    uint64_t count_ = 0;
};

}  // namespace ascend_emu
