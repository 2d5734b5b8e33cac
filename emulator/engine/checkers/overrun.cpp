// Accesses that leave their tensor or buffer without faulting the device. In UB, a taint shows
// whether the bytes that went astray end up in an output.
#include "../core/core.h"
#include "../shadows/taint.h"

namespace ascend_emu {
namespace {

class Overrun : public Observer {
public:
    using Observer::Observer;

    void on_step(const Step& step) override {
        for (const Access& access : step.accesses) {
            const Allocation& owner = access.owner;
            if (const auto* piece = core_.buffers.piece(access.slot); !access.global && piece) {
                check("ub-overrun", step, access, piece->region());
            } else if (access.global && !Region{owner.base, owner.padded}.covers(access.region)) {
                check(access.write ? "gm-write-overrun" : "gm-read-overrun", step, access, {owner.base, owner.bytes});
            } else if (access.global && access.write) {
                check("gm-write-in-padding", step, access, {owner.base, owner.bytes});
            } else if (step.instruction.op == Op::Spoil && core_.buffers.site_at(access.region.address) != kNoSite) {
                if (Json* facts = core_.note("hidden-scratch", step, core_.buffers.site_at(access.region.address)))
                    facts->add("api", step.instruction.api)
                        .add("address", access.region.address)
                        .add("bytes", access.region.bytes);
            }
        }
    }

private:
    void check(const char* kind, const Step& step, const Access& access, const Region& home) {
        if (home.covers(access.region)) return;
        Json* facts = core_.note(kind, step, core_.buffers.site_of(access.slot));
        if (!facts) return;
        facts->add("api", step.instruction.api).add("write", access.write).add("allocation", access.owner.base);
        facts->add("begin", static_cast<int64_t>(access.region.address - home.address));
        facts->add("bytes", access.region.end() - access.region.address).add("size", home.bytes);
        const uint64_t stray =
            access.region.address < home.address ? access.region.address : std::max(access.region.address, home.end());
        if (!access.global) facts->add("neighbour", core_.buffers.site_at(stray));
    }
};

class Trespass : public Taint {
public:
    Trespass() : Taint("overrun") {}

private:
    void mark_source(const Actor& actor, const Span& span, const uint8_t*, Tags& tags) override {
        mark(actor, span, tags);
    }
    void mark_result(const Actor& actor, const Flow& flow, Tags& tags) override { mark(actor, flow.to, tags); }

    void mark(const Actor& actor, const Span& span, Tags& tags) {
        const auto* piece = span.slot < 0 ? nullptr : Core::here().buffers.piece(span.slot);
        if (!piece || piece->region().covers({span.address() % kCoreMemoryBytes, span.bytes()})) return;
        for (uint32_t lane = 0; lane < span.count; ++lane) {
            if (!tags[lane] && !piece->region().covers({span.address_of(lane) % kCoreMemoryBytes, 1}))
                tags.set(lane, origin(actor, 0, 1, [](Json&) {}));
        }
    }
};

const ObserverRegistration<Overrun> overrun;
const TrackerRegistration<Trespass> trespass;

}  // namespace
}  // namespace ascend_emu
