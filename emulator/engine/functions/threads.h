// The threads of a SIMT function. Each runs until it ends or must wait for others, so every run can be repeated
// exactly. A thread that waits has its part of the core's stack copied aside.
#pragma once

#include <map>
#include <vector>

#include "thread_races.h"

namespace ascend_emu {

class Threads {
public:
    Threads(Core& core, VectorFunction& function) : core_(core), function_(function), races_(function) {}

    void run(Triple threads, Triple grid, void (*body)(const void*), const void* closure);
    bool is_running() const { return running_ != nullptr; }
    bool has_run() const { return !threads_.empty(); }
    uint32_t count() const { return threads_.size(); }

    void sync();
    uint32_t exchange(uint64_t value, uint64_t* values, uint64_t caller);
    // In lockstep, this lets the other threads run.
    void before_store();
    void note_access(const InnerSite& site, const Span& span, bool write, bool atomic) {
        races_.note(running_ - threads_.data(), site, span, write, atomic);
    }
    void* shared_memory(const void* key, uint32_t bytes);

private:
    enum class State : uint8_t { New, Ready, AtBarrier, AtExchange, Ended };
    struct Thread {
        State state = State::New;
        SiteId waits_at = kNoSite;
        uint64_t caller = 0, value = 0;
        uint32_t partners = 0;
        SavedStack stack;
    };

    bool run_ready_threads();
    void give_turn(Thread& thread);
    [[noreturn]] void start();
    [[noreturn]] void end_turn();
    void wait(State state);
    bool end_exchanges();
    bool end_barrier();

    Core& core_;
    VectorFunction& function_;
    ThreadRaces races_;
    void (*body_)(const void*) = nullptr;
    const void* closure_ = nullptr;
    Triple shape_{}, grid_{};
    std::vector<Thread> threads_;
    std::vector<uint64_t> exchanged_;  // by thread
    Thread* running_ = nullptr;
    void* scheduler_place_[5];
    const uint8_t* top_ = nullptr;
    std::map<const void*, uint32_t> shared_;
    uint32_t shared_bytes_ = 0;
};

// SIMT keeps the rest of UB for its cache and for the system.
constexpr uint64_t kUbBytesWithThreads = 216u << 10;

}  // namespace ascend_emu
