// For the length of a launch, turns a crash or an endless loop in the kernel into the end of that launch.
#pragma once

#include <csignal>

namespace ascend_emu {

class Watchdog {
public:
    Watchdog();
    ~Watchdog();

    // The limit is on processor time since a core last finished, so a busy machine does not trip it.
    static void restart() { ticks = 0; }
    static bool expired();

private:
    static void handle(int signal, siginfo_t* info, void* context);

    static constexpr int kSignals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGVTALRM};
    static inline volatile sig_atomic_t ticks = 0;
    struct sigaction previous_[sizeof(kSignals) / sizeof(int)];
    stack_t previous_stack_;
};

}  // namespace ascend_emu
