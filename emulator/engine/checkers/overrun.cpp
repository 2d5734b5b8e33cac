// Finds accesses that leave their tensor or buffer without faulting the device. In UB, a taint shows
// whether the bytes that went astray end up in an output.
#include "../core/core.h"
#include "../shadows/taint.h"

namespace ascend_emu {
namespace {

class Overrun : public Observer {
public:
    using Observer::Observer;

    void on_step(const Step& step) override {
        if (step.instruction.op != Op::Function) check_accesses(step);
    }
    void on_stray_access(const Step& step) override { check_accesses(step); }

private:
    void check_accesses(const Step& step) {
        for (const Access& access : step.accesses) {
            if (access.in_gm()) {
                check_in_gm(step, access);
            } else if (const auto* slot_state = core_.buffers.find_slot(access.slot)) {
                check("ub-overrun", step, access, slot_state->region());
            } else if (step.instruction.op == Op::Clobber) {
                check_hidden_scratch(step, access);
            }
        }
    }

    void check_in_gm(const Step& step, const Access& access) {
        const Allocation& owner = access.owner;
        if (!Region{owner.base, owner.padded}.covers(access.region)) {
            check(access.write ? "gm-write-overrun" : "gm-read-overrun", step, access, {owner.base, owner.bytes});
        } else if (access.write) {
            check("gm-write-in-padding", step, access, {owner.base, owner.bytes});
        }
    }

    // Some calls work in a fixed place, which one of the kernel's buffers may have taken.
    void check_hidden_scratch(const Step& step, const Access& access) {
        const SiteId buffer = core_.buffers.site_at(access.space, access.region.address);
        if (buffer == kNoSite) return;
        if (Json* facts = core_.note("hidden-scratch", step, buffer))
            facts->add("api", step.instruction.api)
                .add("address", access.region.address)
                .add("bytes", access.region.bytes);
    }

    void check(const char* kind, const Step& step, const Access& access, const Region& home) {
        if (home.covers(access.region)) return;
        Json* facts = core_.note(kind, step, core_.buffers.site_of(access.slot));
        if (!facts) return;
        facts->add("api", step.instruction.api).add("write", access.write).add("allocation", access.owner.base);
        facts->add("begin", static_cast<int64_t>(access.region.address - home.address));
        facts->add("bytes", access.region.end() - access.region.address).add("size", home.bytes);
        const uint64_t stray =
            access.region.address < home.address ? access.region.address : std::max(access.region.address, home.end());
        if (access.in_gm()) return;
        facts->add("neighbour", core_.buffers.site_at(access.space, stray)).add("space", name_of(access.space));
    }
};

class OverrunTaint : public Taint {
public:
    OverrunTaint() : Taint("overrun") {}

private:
    void mark_source(const Actor& actor, const Span& span, const uint8_t*, Tags& tags) override {
        mark(actor, span, tags);
    }
    void mark_result(const Actor& actor, const Flow& flow, Tags& tags) override { mark(actor, flow.to, tags); }

    void mark(const Actor& actor, const Span& span, Tags& tags) {
        if (span.slot < 0) return;
        Core& core = Core::here();
        const auto* slot_state = core.buffers.find_slot(span.slot);
        if (!slot_state) return;
        const LocalMemory& memory = core.memories[span.space];
        if (slot_state->region().covers({memory.address_of(span.address()), span.bytes()})) return;
        for (uint32_t lane = 0; lane < span.count; ++lane) {
            if (!tags[lane] && !slot_state->region().covers({memory.address_of(span.address_of(lane)), 1}))
                tags.set(lane, origin(actor, 0, 1, [](Json&) {}));
        }
    }
};

const ObserverRegistration<Overrun> overrun;
const TrackerRegistration<OverrunTaint> overrun_taint;

}  // namespace
}  // namespace ascend_emu
