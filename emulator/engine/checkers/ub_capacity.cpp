// Finds buffers that end beyond UB. The device does not mind until one of those bytes is touched.
#include "../core/core.h"

namespace ascend_emu {
namespace {

class UbCapacity : public Observer {
public:
    using Observer::Observer;

    void on_core_end(bool) override {
        const LocalMemory& ub = core_.memories[Space::UB];
        if (ub.allocator.peak() <= ub.size() || core_.buffers.all().empty()) return;
        if (Json* facts = core_.note("ub-over-capacity", core_.buffers.all().back().site, kNoSite))
            facts->add("allocated", ub.allocator.peak()).add("size", ub.size());
    }
};

const ObserverRegistration<UbCapacity> ub_capacity;

}  // namespace
}  // namespace ascend_emu
