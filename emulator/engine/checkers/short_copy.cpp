// DataCopy with a count that is not a whole number of 32-byte blocks: the rest is silently not copied.
#include "../core/core.h"

namespace ascend_emu {
namespace {

class ShortCopy : public Observer {
public:
    using Observer::Observer;

    void on_step(const Step& step) override {
        const Instruction& in = step.instruction;
        if (in.burst.dropped == 0) return;
        if (Json* facts = core_.note("short-copy", step)) {
            const uint32_t size = size_of(in.a.type);
            facts->add("asked", (in.burst.bytes + in.burst.dropped) / size).add("copied", in.burst.bytes / size);
            facts->add("element_bytes", size);
        }
    }
};

const ObserverRegistration<ShortCopy> short_copy;

}  // namespace
}  // namespace ascend_emu
