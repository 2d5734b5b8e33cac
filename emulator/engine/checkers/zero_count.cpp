// On Ascend 950 a call on tensors is software, which the vendor does not promise to do nothing for no elements.
#include "../core/core.h"

namespace ascend_emu {
namespace {

class ZeroCount : public Observer {
public:
    using Observer::Observer;

    void on_step(const Step& step) override {
        const Instruction& in = step.instruction;
        if (step.pipe != Pipe::V || !has_trait(in.op, kMasked) || !is_950()) return;
        const bool is_empty = in.lanes.kind == Lanes::Count ? in.lanes.low == 0 : step.coverage.repeats == 0;
        if (!is_empty) return;
        if (Json* facts = core_.note("zero-count", step)) facts->add("api", in.api);
    }
};

const ObserverRegistration<ZeroCount> zero_count;

}  // namespace
}  // namespace ascend_emu
