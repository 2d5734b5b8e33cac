#include "watchdog.h"

#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>

#include <algorithm>

#include "../options.h"
#include "core_scheduler.h"
#include "division.h"

namespace ascend_emu {
namespace {

constexpr int kTickMilliseconds = 10;
// Many kernels go without progress for a tick or two.
constexpr int kTicksBeforeSuspicion = 3;
constexpr size_t kHandlerStackBytes = 96u << 10;

// Threads are kept by their id, which unlike a pthread handle is harmless once its thread has ended.
std::array<std::atomic<long>, 1024> watched_threads;
std::atomic<size_t> watched_count;

void set_timer(int milliseconds) {
    const timeval period{0, milliseconds * 1000};
    const itimerval timer{period, period};
    setitimer(ITIMER_VIRTUAL, &timer, nullptr);
}

// The worker ends a call that never returns with this timer. 0 is none.
int64_t call_milliseconds_left() {
    itimerval timer;
    getitimer(ITIMER_PROF, &timer);
    return timer.it_value.tv_sec * 1000 + (timer.it_value.tv_usec + 999) / 1000;
}

void set_call_timer(int64_t milliseconds) {
    const itimerval timer{{}, {milliseconds / 1000, milliseconds % 1000 * 1000}};
    setitimer(ITIMER_PROF, &timer, nullptr);
}

}  // namespace

Watchdog::Watchdog() : call_milliseconds_(call_milliseconds_left()) {
    if (call_milliseconds_) set_call_timer(call_milliseconds_ + 2 * kLaunchLimitFactor * options.core_milliseconds);
    struct sigaction action{};
    action.sa_sigaction = handle;
    action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART;
    for (size_t i = 0; i < std::size(kSignals); ++i) sigaction(kSignals[i], &action, &previous_[i]);
    watched_count = 0;
    ticks = launch_ticks = 0;
    overdue = check_pending = false;
    set_timer(kTickMilliseconds);
}

Watchdog::~Watchdog() {
    set_timer(0);
    // A call of several slow launches is no hang, so each costs it one core's limit at most.
    const int64_t cost = std::clamp<int64_t>(launch_milliseconds(), 0, options.core_milliseconds);
    if (call_milliseconds_) set_call_timer(std::max<int64_t>(1, call_milliseconds_ - cost));
    // Ignoring the timer's signal discards a tick still pending, which would otherwise kill the process.
    std::signal(SIGVTALRM, SIG_IGN);
    for (size_t i = 0; i < std::size(kSignals); ++i) sigaction(kSignals[i], &previous_[i], nullptr);
}

// The margin is for the host code, which must have the time to return.
bool Watchdog::is_call_overdue() const {
    return call_milliseconds_ && call_milliseconds_ < 2 * options.core_milliseconds && !options.presumes_hang;
}

int64_t Watchdog::launch_milliseconds() { return int64_t{launch_ticks} * kTickMilliseconds; }

bool Watchdog::allows(CoreScheduler& scheduler, const ucontext_t* interrupted) {
    if (scheduler.has_progressed()) {
        restart();
        scheduler.check_pace();
    } else if (!options.presumes_hang && ticks > kTicksBeforeSuspicion) {
        scheduler.look_for_cycle(interrupted);
    }
    // With the cache on, the cores advance together and none finishes early.
    const int64_t sharing = scheduler.launch.has_cache ? scheduler.live_cores() : watched_count.load();
    if (int64_t{ticks} * kTickMilliseconds > options.core_milliseconds * sharing || scheduler.launch.abandoned)
        overdue = true;
    check_pending = overdue.load();  // the other threads must end too
    return !overdue;
}

Watchdog::Watch::Watch() : stack_(new char[kHandlerStackBytes]), place_(watched_count++ % watched_threads.size()) {
    stack_t stack{};
    stack.ss_sp = stack_.get();
    stack.ss_size = kHandlerStackBytes;
    sigaltstack(&stack, &previous_stack_);
    watched_threads[place_] = syscall(SYS_gettid);
}

Watchdog::Watch::~Watch() {
    watched_threads[place_] = 0;
    sigaltstack(&previous_stack_, nullptr);
}

void Watchdog::handle(int signal, siginfo_t* info, void* context) {
    auto& machine = static_cast<ucontext_t*>(context)->uc_mcontext;
#if defined(__x86_64__)
    const uint64_t pc = machine.gregs[REG_RIP], frame = machine.gregs[REG_RBP];
#else
    const uint64_t pc = machine.pc, frame = machine.regs[29];
#endif
    const long self = syscall(SYS_gettid);
    const auto watched_end = watched_threads.begin() + std::min<size_t>(watched_count, watched_threads.size());
    // The timer's tick goes to any one thread, which passes it on.
    if (signal == SIGVTALRM && info->si_code != SI_TKILL) {
        ++ticks;
        ++launch_ticks;
        for (auto other = watched_threads.begin(); other != watched_end; ++other) {
            if (const long thread = *other; thread && thread != self) syscall(SYS_tgkill, getpid(), thread, SIGVTALRM);
        }
    }
    if (std::find(watched_threads.begin(), watched_end, self) == watched_end) {
        if (signal != SIGVTALRM) std::signal(signal, SIG_DFL);
        return;
    }
    CoreScheduler& scheduler = *CoreScheduler::current;
    if (signal == SIGVTALRM) {
        check_pending = true;
        if (!scheduler.launch.code.contains(pc) || allows(scheduler, static_cast<ucontext_t*>(context))) return;
    }
    if (signal == SIGFPE && scheduler.launch.code.contains(pc) && finish_division(machine, options.other_quotient))
        return scheduler.note_division_by_zero(pc, frame);
    scheduler.interrupt(signal, pc, frame);
}

}  // namespace ascend_emu
