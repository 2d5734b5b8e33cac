// A word of a closure that points into the stack proves nothing: it may be padding, or never be followed, as with the
// two that EXEC_NPU_CMD captures. So a copy of the process runs the handler with every such word pointing to unmapped
// memory. The address at which it faults says which one was followed.
#include "captures.h"

#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>
#include <unwind.h>

#include <algorithm>
#include <cerrno>
#include <map>
#include <new>
#include <typeindex>
#include <vector>

namespace ascend_emu {
namespace {

using Handler = std::function<int()>;

// Suspect number N points to page N + 1. Nothing is mapped so low, and the number fits an exit status.
constexpr uintptr_t kTrapBytes = 4096;
constexpr size_t kMostSuspects = 250;
// A handler may wait for a thread that the copy of the process does not have.
constexpr unsigned kTrialSeconds = 2;

bool is_trial = false;

// A copy of a handler, whose captures can be read as words.
class Closure {
public:
    // libstdc++ keeps a small closure in the function's first two words, and otherwise points to it with the first.
    explicit Closure(const Handler& original) : handler(*new (storage_) Handler(original)) {
        uintptr_t other[kWords] = {};
        const Handler* second = new (other) Handler(original);
        const bool is_on_heap = other[0] != storage_[0];
        second->~Handler();
        words = is_on_heap ? reinterpret_cast<uintptr_t*>(storage_[0]) : storage_;
        count = is_on_heap ? malloc_usable_size(words) / sizeof(uintptr_t) : 2;
    }
    Closure(const Closure&) = delete;
    ~Closure() { handler.~Handler(); }

private:
    static constexpr size_t kWords = sizeof(Handler) / sizeof(uintptr_t);
    uintptr_t storage_[kWords] = {};

public:
    const Handler& handler;
    uintptr_t* words;
    size_t count;
};

uintptr_t stack_top() {
    pthread_attr_t attributes;
    void* bottom = nullptr;
    size_t bytes = 0;
    if (pthread_getattr_np(pthread_self(), &attributes)) return 0;
    pthread_attr_getstack(&attributes, &bottom, &bytes);
    pthread_attr_destroy(&attributes);
    return reinterpret_cast<uintptr_t>(bottom) + bytes;
}

// The innermost frame comes first.
// The unwinder gives a frame's function with the top of the frame that it has called.
std::vector<StackFrame> live_frames() {
    std::vector<StackFrame> frames;
    _Unwind_Backtrace(
        [](_Unwind_Context* context, void* data) {
            auto& found = *static_cast<std::vector<StackFrame>*>(data);
            if (!found.empty()) found.back().top = _Unwind_GetCFA(context);
            found.push_back({_Unwind_GetRegionStart(context), UINTPTR_MAX});
            return _URC_NO_REASON;
        },
        &frames);
    return frames;
}

void end_trial_if_trapped(const void* address) {
    const uintptr_t page = reinterpret_cast<uintptr_t>(address) / kTrapBytes;
    if (page >= 1 && page <= kMostSuspects) _exit(static_cast<int>(page));
}

[[noreturn]] void run_trial(const Closure& closure, const std::vector<size_t>& suspects) {
    is_trial = true;
    struct sigaction action = {};
    action.sa_flags = SA_SIGINFO;
    action.sa_sigaction = [](int, siginfo_t* fault, void*) {
        end_trial_if_trapped(fault->si_addr);
        _exit(0);
    };
    sigaction(SIGSEGV, &action, nullptr);
    signal(SIGALRM, SIG_DFL);
    alarm(kTrialSeconds);
    close(STDOUT_FILENO);
    close(STDERR_FILENO);
    for (size_t i = 0; i < suspects.size(); ++i) closure.words[suspects[i]] = (i + 1) * kTrapBytes;
    try {
        closure.handler();
    } catch (...) {
        // The real run that follows throws it again.
    }
    _exit(0);
}

std::optional<size_t> first_followed(const Closure& closure, const std::vector<size_t>& suspects) {
    const pid_t child = fork();
    if (child < 0) not_built("a check of a queued handler's captures, for which no process could be started");
    if (child == 0) run_trial(closure, suspects);
    int status = 0;
    while (waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
    const size_t page = WIFEXITED(status) ? WEXITSTATUS(status) : 0;
    if (page == 0 || page > suspects.size()) return std::nullopt;
    return suspects[page - 1];
}

// Of the variables that the handler reads, the one at the lowest address is the first to die.
std::optional<size_t> innermost_followed(const Closure& closure, std::vector<size_t> suspects) {
    std::optional<size_t> innermost;
    while (const auto followed = suspects.empty() ? std::nullopt : first_followed(closure, suspects)) {
        innermost = followed;
        const auto is_outer = [&](size_t word) { return closure.words[word] >= closure.words[*followed]; };
        suspects.erase(std::remove_if(suspects.begin(), suspects.end(), is_outer), suspects.end());
    }
    return innermost;
}

}  // namespace

bool StackFrame::is_alive() const {
    const std::vector<StackFrame> frames = live_frames();
    const auto is_this = [this](const StackFrame& frame) { return frame.function == function && frame.top == top; };
    return std::any_of(frames.begin(), frames.end(), is_this);
}

std::optional<StackFrame> borrowed_frame(const Handler& handler) {
    if (is_trial) return std::nullopt;
    static thread_local const uintptr_t top = stack_top();
    const auto bottom = reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
    const Closure closure(handler);
    std::vector<size_t> suspects;
    for (size_t i = 0; i < closure.count && suspects.size() < kMostSuspects; ++i) {
        if (closure.words[i] > bottom && closure.words[i] < top) suspects.push_back(i);
    }
    if (suspects.empty()) return std::nullopt;

    // A new process takes milliseconds, so each lambda is tried once.
    static thread_local std::map<std::type_index, std::optional<size_t>> tried;
    const auto [known, is_new] = tried.try_emplace(handler.target_type());
    if (is_new) known->second = innermost_followed(closure, suspects);
    if (!known->second || !std::count(suspects.begin(), suspects.end(), *known->second)) return std::nullopt;
    for (const StackFrame& frame : live_frames()) {
        if (closure.words[*known->second] < frame.top) return frame;
    }
    return std::nullopt;
}

bool is_trial_launch(const Value* arguments, uint32_t count) {
    for (uint32_t i = 0; is_trial && i < count; ++i) {
        if (arguments[i].kind == Value::Pointer || arguments[i].kind == Value::Bytes)
            end_trial_if_trapped(arguments[i].pointer);
    }
    return is_trial;
}

}  // namespace ascend_emu
