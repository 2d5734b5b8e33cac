// Finds out whether a queued handler reads variables on its caller's stack, which a card may run it too late for.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "ascend_emu/host_abi.h"

namespace ascend_emu {

// One activation of a function.
struct StackFrame {
    // Tells whether this thread is still inside it.
    bool is_alive() const;

    uintptr_t function, top;
};

// The frame of a variable that the handler reads through a captured reference or pointer, if there is one.
std::optional<StackFrame> borrowed_frame(const std::function<int()>& handler);

// True in the process that tries a handler out, which must launch nothing. A launch reads its arguments all the same.
bool is_trial_launch(const Value* arguments, uint32_t count);

}  // namespace ascend_emu
