// One kernel launch. Cores are coroutines on the calling thread: each runs until it ends or must
// wait for another, which makes every run reproducible.
#pragma once

#include <ucontext.h>

#include <functional>
#include <list>
#include <memory>
#include <string>

#include "core.h"
#include "observer.h"
#include "sites.h"

namespace ascend_emu {

class Launch {
public:
    Launch(const Kernel& kernel, uint32_t blocks, const Value* arguments);
    ~Launch();

    // The launch in progress on this thread, if any.
    static Launch* current;

    // Returns the report. `fault` then names what stopped the kernel, if anything did.
    Json run();

    Core& core() { return *running_->core; }
    SiteId site_here();
    int64_t key_of(SiteId site) const { return sites_.all()[site].key; }

    void yield();
    // Lets the other cores run until `ready`; `what` names the call if that never happens.
    void wait_until(const char* what, std::function<bool()> ready);
    [[noreturn]] void abort(const char* kind, SiteId site, int64_t tile, const Json& facts,
                            SiteId other_site = kNoSite);
    // The same from a signal handler, where nothing may be allocated.
    [[noreturn]] void interrupt(int signal, uint64_t pc, uint64_t frame);
    void print(const std::string& text);

    const Kernel& kernel;
    const uint32_t blocks;
    const CodeRange code;
    Hazards hazards;
    std::vector<std::unique_ptr<Observer>> observers;
    uint8_t* system_workspace = nullptr;
    std::string fault;

    struct CrossCoreFlag {
        uint8_t mode = 0;
        std::map<int64_t, uint32_t> sets, waits;  // by core
    };
    CrossCoreFlag cross_core_flags[16];
    uint64_t sync_all_arrivals = 0;

    // A physical core's stack and UB, kept from one launch to the next.
    struct Seat;

private:
    struct Task {
        std::unique_ptr<Seat> seat;
        std::unique_ptr<Core> core;
        ucontext_t context;
        std::function<bool()> ready;
        const char* waits_in = "";
        SiteId waits_at = kNoSite;
        bool done = false;
    };

    static void enter();
    void start(int64_t index);
    void schedule();
    void walk_stack(uint64_t frame, Chain& chain) const;
    void record_fault(const char* kind, SiteId site, int64_t tile, const Json& facts, SiteId other_site = kNoSite);

    std::vector<Value> arguments_;
    Sites sites_;
    std::list<Task> tasks_;
    Task* running_ = nullptr;
    ucontext_t scheduler_;
    int signal_ = 0;
    Chain interrupted_at_;
    std::string log_;
};

// The reports of finished launches, as JSON texts, until the worker collects them.
std::vector<std::string>& finished_reports();

}  // namespace ascend_emu
