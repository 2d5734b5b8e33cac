// Data that was loaded or computed is overwritten whole before anything has read its buffer.
// Harmless in itself, but often the sign of a wrong destination.
#include "../core/core.h"

namespace ascend_emu {
namespace {

class UnusedResult : public Observer {
public:
    using Observer::Observer;

    void on_step(const Step& step) override {
        const Op op = step.instruction.op;
        for (const Access& access : step.accesses) {
            if (access.in_gm()) continue;
            // A read without a buffer of its own, or past its end, may be of anybody's data.
            const auto* slot_state = core_.buffers.find_slot(access.slot);
            if (!access.write && (!slot_state || !slot_state->region().covers(access.region))) unread_.clear();
            if (!slot_state) continue;
            if (static_cast<size_t>(access.slot) >= unread_.size()) unread_.resize(access.slot + 1);
            Unread& unread = unread_[access.slot];
            if (access.write && unread.site != kNoSite && unread.site != step.site &&
                access.region.covers(unread.region)) {
                if (Json* facts = core_.note("unused-result", unread.site, step.site))
                    facts->add("buffer", core_.buffers.site_of(access.slot));
            }
            const bool is_result =
                access.write && step.pipe != Pipe::S && (op == Op::Copy || family_of(op) == Family::Lanes);
            unread = {is_result && access.region.count == 1 ? step.site : kNoSite, access.region};
        }
    }

private:
    struct Unread {
        SiteId site = kNoSite;
        Region region;
    };

    std::vector<Unread> unread_;  // by slot
};

const ObserverRegistration<UnusedResult> unused_result;

}  // namespace
}  // namespace ascend_emu
