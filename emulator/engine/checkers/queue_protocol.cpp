// The life of a queue's tensor: AllocTensor, EnQue, DeQue, FreeTensor. Breaking it leaves a flag set that
// nothing awaits, or does harm through the events that are then missing, which are the race checker's business.
#include "../core/core.h"

namespace ascend_emu {
namespace {

class QueueProtocol : public Observer {
public:
    using Observer::Observer;

    void on_queue(const QueueEvent& event) override {
        const Buffers::SlotState& slot_state = *core_.buffers.find_slot(event.slot);
        const Buffers::Buffer &queue = core_.buffers.all()[event.buffer],
                              &home = core_.buffers.all()[slot_state.buffer];
        if (event.kind == QueueEvent::Alloc || event.kind == QueueEvent::DeQue) return;
        if (slot_state.buffer != event.buffer) {
            if (Json* facts = core_.note("wrong-queue", queue.site)) facts->add("buffer", home.site);
        }
        if (event.kind == QueueEvent::Free) {
            if (!slot_state.in_use) core_.note("double-free", home.site);
        } else if (!slot_state.in_use) {
            if (Json* facts = core_.note("use-after-free", home.site)) facts->add("api", "EnQue");
        }
        if (event.kind == QueueEvent::EnQue && queue.depth > 0 &&
            static_cast<int32_t>(queue.queue.size()) >= queue.depth)
            core_.note("queue-overflow", queue.site);
    }

    void on_step(const Step& step) override {
        for (const Access& access : step.accesses) {
            const auto* slot_state = core_.buffers.find_slot(access.slot);
            if (!slot_state || slot_state->in_use) continue;
            if (Json* facts = core_.note("use-after-free", step, core_.buffers.site_of(access.slot)))
                facts->add("api", step.instruction.api);
        }
    }

    void on_core_end(bool finished) override {
        if (!finished) return;
        for (const Buffers::SlotState& slot_state : core_.buffers.slot_states()) {
            const Buffers::Buffer& buffer = core_.buffers.all()[slot_state.buffer];
            if (slot_state.in_use && buffer.depth >= 0) core_.note("leak", buffer.site, buffer.site);
        }
        for (const Buffers::Buffer& buffer : core_.buffers.all()) {
            if (!buffer.queue.empty()) core_.note("never-dequeued", buffer.site, buffer.site);
        }
    }
};

const ObserverRegistration<QueueProtocol> queue_protocol;

}  // namespace
}  // namespace ascend_emu
