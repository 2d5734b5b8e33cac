// Two instructions of one core touch the same bytes, one of them writing, and no event or barrier orders them.
// Whether that can change an output is for the schedules to show.
#include "../core/core.h"

namespace ascend_emu {
namespace {

// Two Mmads on a sum of this many fractals need no barrier between them.
constexpr uint32_t kFractalsOrderedByHardware = 10;

class PipeRace : public Observer {
public:
    using Observer::Observer;

    void on_step(const Step& step) override {
        const PipeSet unsettled = core_.ordering().unsettled_for(step.pipe);
        if (!unsettled) return;
        for (const Access& access : step.accesses) {
            core_.ordering().for_each_unordered(step.pipe, unsettled, access, [&](const PastAccess& past) {
                if (!past.atomic || !step.is_atomic()) report(step, access, past);
            });
        }
    }

private:
    __attribute__((noinline)) void report(const Step& step, const Access& access, const PastAccess& past) {
        if (step.pipe == Pipe::M && past.pipe == Pipe::M) return report_small_mmad(step, past);
        // Vector instructions read their sources in order, before a later one can write.
        if (step.pipe == Pipe::V && past.pipe == Pipe::V && !past.write) return;
        if (access.space == Space::Quant && past.pipe == step.pipe)
            return (void)core_.note("scales-barrier", step, past.site);
        Json* facts = core_.note("pipe-race", step, past.site);
        if (!facts) return;
        facts->add("from", name_of(past.pipe)).add("to", name_of(step.pipe));
        facts->add("earlier_writes", past.write).add("later_writes", access.write);
        facts->add("buffer", buffer_of(access)).add("space", name_of(access.space));
        facts->add("atomic", past.atomic || step.is_atomic());
    }

    void report_small_mmad(const Step& step, const PastAccess& past) {
        const uint32_t fractals =
            parts_of(step.matrix.rows, kFractalLines) * parts_of(step.matrix.columns, kFractalLines);
        if (fractals >= kFractalsOrderedByHardware) return;
        if (Json* facts = core_.note("mmad-barrier", step, past.site)) facts->add("fractals", fractals);
    }

    SiteId buffer_of(const Access& access) const {
        if (access.slot == kRawSlot) return core_.buffers.site_at(access.space, access.region.address);
        return core_.buffers.site_of(access.slot);
    }
};

const ObserverRegistration<PipeRace> pipe_race;

}  // namespace
}  // namespace ascend_emu
