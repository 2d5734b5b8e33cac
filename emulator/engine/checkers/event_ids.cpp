// A FreeTensor that finds no event id left. The vendor says that this may hang, and a public kernel that went on
// working afterwards did. Others ship with nine frees as their very last calls, so that is only a warning.
#include "../core/core.h"

namespace ascend_emu {
namespace {

class EventIds : public Observer {
public:
    using Observer::Observer;

    void on_step(const Step&) override { report(); }
    void on_flag(const Flag&, bool, SiteId) override { report(); }
    void on_queue(const QueueEvent& event) override {
        if (event.kind != QueueEvent::Free) report();
    }

    void on_core_end(bool finished) override {
        if (!finished) return report();
        if (const auto& excess = core_.buffers.excess_free) core_.note("last-frees", excess->site, kNoSite);
    }

private:
    void report() {
        auto& excess = core_.buffers.excess_free;
        if (!excess) return;
        if (Json* facts = core_.note("events-exhausted", excess->site, kNoSite))
            facts->add("from", name_of(excess->from)).add("to", name_of(excess->to));
        excess.reset();
    }
};

const ObserverRegistration<EventIds> event_ids;

}  // namespace
}  // namespace ascend_emu
