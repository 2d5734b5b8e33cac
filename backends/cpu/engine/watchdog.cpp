#include "watchdog.h"

#include <pthread.h>
#include <sys/time.h>

#include "launch.h"
#include "options.h"

namespace ascend_emu {
namespace {

constexpr int kTickMilliseconds = 10;
pthread_t launching_thread;
// A kernel that overflows its stack leaves the handler none.
alignas(16) char handler_stack[256 * 1024];

void set_timer(int milliseconds) {
    const timeval period{0, milliseconds * 1000};
    const itimerval timer{period, period};
    setitimer(ITIMER_VIRTUAL, &timer, nullptr);
}

}  // namespace

Watchdog::Watchdog() {
    launching_thread = pthread_self();
    stack_t stack{};
    stack.ss_sp = handler_stack;
    stack.ss_size = sizeof(handler_stack);
    sigaltstack(&stack, &previous_stack_);
    struct sigaction action{};
    action.sa_sigaction = handle;
    action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART;
    for (size_t i = 0; i < std::size(kSignals); ++i) sigaction(kSignals[i], &action, &previous_[i]);
    restart();
    set_timer(kTickMilliseconds);
}

Watchdog::~Watchdog() {
    set_timer(0);
    // Ignoring the timer's signal discards a tick still pending, which would otherwise kill the process.
    std::signal(SIGVTALRM, SIG_IGN);
    for (size_t i = 0; i < std::size(kSignals); ++i) sigaction(kSignals[i], &previous_[i], nullptr);
    sigaltstack(&previous_stack_, nullptr);
}

bool Watchdog::expired() { return int64_t{ticks} * kTickMilliseconds > options.core_milliseconds; }

void Watchdog::handle(int signal, siginfo_t*, void* context) {
    const auto& machine = static_cast<ucontext_t*>(context)->uc_mcontext;
#if defined(__x86_64__)
    const uint64_t pc = machine.gregs[REG_RIP], frame = machine.gregs[REG_RBP];
#else
    const uint64_t pc = machine.pc, frame = machine.regs[29];
#endif
    if (!pthread_equal(pthread_self(), launching_thread)) {
        if (signal != SIGVTALRM) std::signal(signal, SIG_DFL);
        return;
    }
    if (signal == SIGVTALRM) {
        ticks = ticks + 1;
        // Inside the engine the heap may be locked; the engine's next entry point looks for itself.
        if (!expired() || !Launch::current->code.contains(pc)) return;
    }
    Launch::current->interrupt(signal, pc, frame);
}

}  // namespace ascend_emu
