// Runs a range of a launch's cores on one thread. They are coroutines: each runs until it ends or must wait for
// another, which makes every run reproducible.
#pragma once

#include <ucontext.h>

#include <functional>
#include <list>
#include <set>
#include <string>

#include "../core/core.h"
#include "cross_core_flags.h"
#include "cycles.h"
#include "launch.h"
#include "timeline.h"
#include "usage.h"

namespace ascend_emu {

class CoreScheduler {
public:
    // With sibling threads, it abandons the attempt as soon as its result could depend on their cores.
    CoreScheduler(Launch& own_launch, uint32_t first, uint32_t end, bool has_sibling_threads);

    // The scheduler at work on this thread, if any.
    static thread_local CoreScheduler* current;

    void run();
    // Takes in what a scheduler of later cores saw.
    void merge(const CoreScheduler& later);

    SiteId site_here();
    int64_t key_of(SiteId site) const { return keys_[site]; }

    void yield();
    // Yields for a core that polls this address, and will do nothing new until another changes GM.
    void spin(uint64_t address, bool had_no_effect);
    // Lets the other cores run until `ready`. If that never happens, `what` names the call, and `explain` adds to the
    // facts of the hang.
    void wait_until(const char* what, std::function<bool()> ready, std::function<void(Json&)> explain = nullptr,
                    SiteId site = kNoSite);
    // Lets the other cores run for as long as any of them can get on, or until `is_enough`.
    void give_way(std::function<bool()> is_enough = nullptr);
    // Returns a core of the running group, which may have ended. It is null if the group has none such.
    Core* core_at(const CorePlace& place) const;
    // Says that the running core depends on the order of cores, which only one thread keeps.
    void needs_other_cores();
    // Says that the running core is about to do something that no undoing would take back.
    void cannot_be_undone();
    // Returns a range around the write within which no further call is needed.
    Region before_writing(const Allocation& owner, const Region& region);

    // Ends the launch with a fault.
    [[noreturn]] void abort(std::string_view kind, SiteId site, int64_t tile, const Json& facts,
                            SiteId other_site = kNoSite);
    // Does the same from a signal handler, where nothing may be allocated.
    [[noreturn]] void interrupt(int signal, uint64_t pc, uint64_t frame);
    // The signal came from the kernel's own code, so this handler may allocate.
    void note_division_by_zero(uint64_t pc, uint64_t frame);
    // Ends this attempt at the launch, which then starts again.
    [[noreturn]] void abandon_attempt();
    void print(const std::string& text);
    // Tells whether, since the last call, an access went further into GM than before, or GM was written and not yet
    // many times over.
    bool has_progressed();
    // Gives the launch up if, at its pace so far, it would take too long.
    void check_pace();
    // Looks whether the running core, which makes no progress, has been in its present state before.
    void look_for_cycle(const ucontext_t* interrupted);
    void report_too_slow();
    // `has_stored_all` tells whether the stores that the core has issued have all taken place.
    void note_end(int32_t core, bool finished, bool has_stored_all);
    // Adds what a launch that was given up has stored so far.
    void describe_part(Json& report) const;
    size_t live_cores() const { return live_cores_; }

    Launch& launch;
    Hazards hazards;
    CrossCoreFlags flags;
    std::map<int32_t, LaneValues> lane_values;  // by block
    GmLog gm_log;
    // The accesses to UB and L1 in groups that share those, by twice the owner's number plus the space. And which of
    // these memories another core has written.
    GmLog group_log;
    std::set<uint64_t> shared_memories;
    Usage usage;
    Timeline timeline;
    std::string_view fault;  // what stopped the kernel, if anything did
    std::string log;
    FreeReads free_reads;

private:
    struct Task {
        CoreMemory::Lease memory;
        std::unique_ptr<Core> core;
        ucontext_t context;
        std::function<bool()> ready;
        std::function<void(Json&)> explain_wait;
        const char* waits_in = "";
        SiteId waits_at = kNoSite;
        uint64_t polled = 0;
        bool is_idle = false, done = false;
        bool gives_way = false;
        std::function<bool()> is_enough;
        CycleFinder cycles;  // since the last progress
    };
    struct KnownSite {
        int64_t key = -1;
        SiteId site = kNoSite;
    };

    static void enter();
    bool may_start_a_core(bool has_progressed) const;
    void start(uint32_t position);
    std::list<Task>::iterator retire(std::list<Task>::iterator task);
    void schedule();
    void report_deadlock();
    void report_signal();
    bool is_in_a_cycle() const;
    double share_stored() const;
    uint32_t finished() const { return started_ - tasks_.size(); }
    void walk_stack(uint64_t frame, CallStack& call_stack) const;
    SiteId intern(const CallStack& call_stack);
    void record_fault(std::string_view kind, SiteId site, int64_t tile, const Json& facts, SiteId other_site = kNoSite);
    [[noreturn]] void leave();

    const uint32_t first_, end_;
    uint32_t started_ = 0;  // of those cores
    const bool has_sibling_threads_;
    std::list<Task> tasks_;
    std::list<Task> retired_;  // those whose memories their group may still write
    size_t live_cores_ = 0;
    uint64_t stores_seen_ = 0;
    std::set<int32_t> finished_cores_, settled_cores_;  // the latter have no store pending
    Task* running_ = nullptr;
    ucontext_t context_;
    std::array<KnownSite, 512> known_sites_;
    std::vector<int64_t> keys_;  // by site
    int signal_ = 0;
    CallStack interrupted_at_;
};

}  // namespace ascend_emu
