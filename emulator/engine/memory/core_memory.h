// The memory of one physical core: its UB, the hidden memory above that, and its stack.
// Seats are aligned to their size, so code that runs on a core finds that core from its own stack pointer.
#pragma once

#include <memory>

#include "ascend_emu/abi.h"

namespace ascend_emu {

class Core;

class Seat {
public:
    static constexpr uint64_t kStackBytes = 2u << 20;

    struct Return {
        void operator()(Seat* seat) const;
    };
    using Loan = std::unique_ptr<Seat, Return>;

    // Seats are kept from one launch to the next. UB and the top of the stack come filled with poison.
    static Loan take();

    __attribute__((always_inline)) static Core& occupant_here() {
        const auto base = reinterpret_cast<uint64_t>(__builtin_frame_address(0)) & ~(kCoreMemoryBytes - 1);
        return **reinterpret_cast<Core**>(base + kHiddenEnd);
    }
    void occupy(Core& core) { *reinterpret_cast<Core**>(memory_ + kHiddenEnd) = &core; }

    uint8_t* ub() const { return memory_; }
    uint8_t* stack() const { return memory_ + kCoreMemoryBytes - kStackBytes; }

private:
    Seat();

    uint8_t* memory_;
};

}  // namespace ascend_emu
