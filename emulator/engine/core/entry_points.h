// How the functions that kernels call reach their core.
#pragma once

#include "../launch/core_scheduler.h"
#include "../launch/watchdog.h"
#include "core.h"

namespace ascend_emu {

// Returns the core, once the watchdog has had its turn.
__attribute__((always_inline)) inline Core& watched_core() {
    Core& core = Core::here();
    if (__builtin_expect(Watchdog::is_check_pending(), false) && !Watchdog::allows(core.scheduler, nullptr))
        core.scheduler.interrupt(SIGVTALRM, 0, reinterpret_cast<uint64_t>(__builtin_frame_address(0)));
    return core;
}

// Returns the core for a call that acts. One that only asks takes Core::here(), and leaves the scalar unit's windows
// open.
inline Core& acting_core() {
    Core& core = watched_core();
    core.scalars.pause();
    return core;
}

}  // namespace ascend_emu
