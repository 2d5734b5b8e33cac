// Finds buffers that end beyond their memory. The device does not mind until one of those bytes is touched.
#include "../core/core.h"
#include "../options.h"

namespace ascend_emu {
namespace {

class UbCapacity : public Observer {
public:
    using Observer::Observer;

    void on_core_end(bool) override {
        const auto& buffers = core_.buffers.all();
        for (int index = 0; index < kLocalSpaces; ++index) {
            const auto space = static_cast<Space>(index);
            const LocalMemory& memory = core_.memories[space];
            const uint64_t size = space == Space::UB && is_950() ? kernels_part_of_ub() : memory.size();
            if (!core_.traits.has(space) || memory.allocator.peak() <= size) continue;
            const auto last = std::find_if(buffers.rbegin(), buffers.rend(),
                                           [space](const Buffers::Buffer& buffer) { return buffer.space == space; });
            if (last == buffers.rend()) continue;
            if (Json* facts = core_.note("ub-over-capacity", last->site, kNoSite))
                facts->add("allocated", memory.allocator.peak()).add("size", size).add("space", name_of(space));
        }
    }

private:
    uint64_t kernels_part_of_ub() const {
        return core_.threads.has_run() ? kUbBytesWithThreads : options.usable_ub_bytes;
    }
};

const ObserverRegistration<UbCapacity> ub_capacity;

}  // namespace
}  // namespace ascend_emu
