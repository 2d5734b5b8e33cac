// Accesses that leave their tensor or buffer without faulting the device.
#include "../core.h"

namespace ascend_emu {
namespace {

class Overrun : public Observer {
public:
    using Observer::Observer;

    void on_step(const Core& core, const Step& step) override {
        for (const Access& access : step.accesses) {
            const Allocation& owner = access.owner;
            if (const auto* piece = core.buffers.piece(access.slot); !access.global && piece) {
                check("ub-overrun", core, step, access, {piece->slot.address, piece->slot.bytes});
            } else if (access.global && !Region{owner.base, owner.padded}.covers(access.region)) {
                check(access.write ? "gm-write-overrun" : "gm-read-overrun", core, step, access,
                      {owner.base, owner.bytes});
            } else if (access.global && access.write) {
                check("gm-write-in-padding", core, step, access, {owner.base, owner.bytes});
            }
        }
    }

private:
    void check(const char* kind, const Core& core, const Step& step, const Access& access, const Region& home) {
        if (home.covers(access.region)) return;
        Json* facts = hazards_.note(kind, step.site, core.index, step.tile, core.buffers.site_of(access.slot));
        if (!facts) return;
        facts->add("api", step.instruction.api).add("write", access.write).add("allocation", access.owner.base);
        facts->add("begin", static_cast<int64_t>(access.region.address - home.address));
        facts->add("bytes", access.region.end() - access.region.address).add("size", home.bytes);
    }
};

const Registration<Overrun> overrun;

}  // namespace
}  // namespace ascend_emu
