// Buffers that end beyond UB. The device does not mind until one of those bytes is touched.
#include "../core/core.h"

namespace ascend_emu {
namespace {

class UbCapacity : public Observer {
public:
    using Observer::Observer;

    void on_core_end(bool) override {
        if (core_.buffers.peak() <= core_.ub.size() || core_.buffers.all().empty()) return;
        if (Json* facts = core_.note("ub-over-capacity", core_.buffers.all().back().site, kNoSite)) {
            facts->add("allocated", core_.buffers.peak()).add("size", core_.ub.size());
        }
    }
};

const ObserverRegistration<UbCapacity> ub_capacity;

}  // namespace
}  // namespace ascend_emu
