// Turns a crash or an endless loop in the kernel into the end of its launch.
#pragma once

#include <atomic>
#include <csignal>
#include <cstddef>
#include <cstdint>
#include <memory>

namespace ascend_emu {

class CoreScheduler;

// A launch that makes progress may take this many times the limit of one core.
constexpr int64_t kLaunchLimitFactor = 20;

class Watchdog {
public:
    Watchdog();
    ~Watchdog();

    // Tells whether earlier launches have used up the time that the worker gives a call of the operator.
    bool is_call_overdue() const;

    // Puts the calling thread under the watch.
    class Watch {
    public:
        Watch();
        ~Watch();

    private:
        std::unique_ptr<char[]> stack_;  // a kernel that overflows its own leaves the handler none
        stack_t previous_stack_;
        size_t place_;
    };

    // The limit is on processor time since a core last made progress, so a busy machine does not trip it.
    static void restart() { ticks = 0; }
    static int64_t launch_milliseconds();
    // Inside the engine the heap may be locked, so a tick that lands there leaves the check to the next entry point.
    static bool is_check_pending() { return check_pending.load(std::memory_order_relaxed); }
    // Notes the scheduler's progress, and tells whether it may go on. `interrupted` is as for CycleFinder::sample.
    static bool allows(CoreScheduler& scheduler, const ucontext_t* interrupted);

private:
    static void handle(int signal, siginfo_t* info, void* context);

    static constexpr int kSignals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGVTALRM};
    static inline std::atomic<int> ticks, launch_ticks;
    static inline std::atomic<bool> overdue, check_pending;
    int64_t call_milliseconds_;
    struct sigaction previous_[sizeof(kSignals) / sizeof(int)];
};

}  // namespace ascend_emu
