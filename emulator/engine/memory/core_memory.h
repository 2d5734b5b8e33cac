// The host's memory behind one physical core. From its lowest address it holds the core's local memories, a pointer to
// the core, the windows into UB, a guard and the stack. It is aligned to its size, so code that runs on a core finds
// that core from its own stack pointer.
#pragma once

#include <memory>

#include "ascend_emu/abi.h"

namespace ascend_emu {

class Core;

class CoreMemory {
public:
    static constexpr uint64_t kLocalBytes = 5u << 20;
    static constexpr uint64_t kStackBytes = 2u << 20;
    static_assert(Windows::kOffset >= kLocalBytes + sizeof(Core*));

    struct Return {
        void operator()(CoreMemory* memory) const;
    };
    using Lease = std::unique_ptr<CoreMemory, Return>;

    // Returns one that an earlier core has left, or else a new one. The top of its stack is filled with poison.
    static Lease take();

    __attribute__((always_inline)) static Core& current_core() {
        const auto base = reinterpret_cast<uint64_t>(__builtin_frame_address(0)) & ~(kCoreMemoryBytes - 1);
        return **reinterpret_cast<Core**>(base + kLocalBytes);
    }
    void bind(Core& core) { *reinterpret_cast<Core**>(memory_ + kLocalBytes) = &core; }

    uint8_t* local_memories() const { return memory_; }
    uint8_t* stack() const { return memory_ + kCoreMemoryBytes - kStackBytes; }

private:
    CoreMemory();

    uint8_t* memory_;
};

}  // namespace ascend_emu
