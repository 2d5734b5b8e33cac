// Buffers that end beyond UB. The device does not mind until one of those bytes is touched.
#include "../core.h"

namespace ascend_emu {
namespace {

class UbCapacity : public Observer {
public:
    using Observer::Observer;

    void on_core_end(const Core& core) override {
        if (core.buffers.peak() <= core.ub.size()) return;
        if (Json* facts = hazards_.note("ub-over-capacity", core.buffers.all().back().site, core.index)) {
            facts->add("allocated", core.buffers.peak()).add("size", core.ub.size());
        }
    }
};

const Registration<UbCapacity> ub_capacity;

}  // namespace
}  // namespace ascend_emu
