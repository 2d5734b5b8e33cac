// DataCopy with a count that is not a whole number of 32-byte blocks: the rest is silently not copied.
#include "../core/core.h"

namespace ascend_emu {
namespace {

class ShortCopy : public Observer {
public:
    using Observer::Observer;

    void on_step(const Step& step) override {
        const Instruction& in = step.instruction;
        if (in.op != Op::Copy || in.parameters.burst.dropped == 0) return;
        const Burst& burst = in.parameters.burst;
        if (Json* facts = core_.note("short-copy", step)) {
            const uint32_t size = size_of(in.a.type);
            facts->add("asked", (burst.bytes + burst.dropped) / size).add("copied", burst.bytes / size);
            facts->add("element_bytes", size);
        }
    }
};

const ObserverRegistration<ShortCopy> short_copy;

}  // namespace
}  // namespace ascend_emu
