// A vector instruction whose later repeats read what its earlier ones wrote. The device overlaps its
// repeats, so the result is not defined; here they run strictly one after another.
#include "../core.h"

namespace ascend_emu {
namespace {

class OperandOverlap : public Observer {
public:
    using Observer::Observer;

    void on_step(const Step& step) override {
        const Instruction& in = step.instruction;
        if (!is_lane_op(in.op) && in.op != Op::Move) return;
        for (const Operand* source : {&in.a, &in.b}) {
            if (!feeds_itself(step, *source) || !step.coverage.is_dense(*source) || !step.coverage.is_dense(in.dst))
                continue;
            if (Json* facts = core_.note("operand-overlap", step, core_.buffers.site_of(source->slot)))
                facts->add("api", in.api);
        }
    }
};

const ObserverRegistration<OperandOverlap> operand_overlap;

}  // namespace
}  // namespace ascend_emu
