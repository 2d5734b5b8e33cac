// One core: the state that a kernel's calls act on, and the way from a call to its execution.
#pragma once

#include <deque>
#include <random>

#include "../checkers/observer.h"
#include "../functions/register_unit.h"
#include "../functions/threads.h"
#include "../launch/read_only.h"
#include "../memory/core_memory.h"
#include "../memory/local_memory.h"
#include "../units/units.h"
#include "buffers.h"
#include "knowledge.h"
#include "matmul_service.h"
#include "mutexes.h"
#include "pipe_queues.h"
#include "polling.h"
#include "scalar_unit.h"
#include "unit_flags.h"

namespace ascend_emu {

class CoreScheduler;

class Core {
public:
    Core(CoreScheduler& scheduler, const CorePlace& place, CoreMemory& memory);

    __attribute__((always_inline)) static Core& here() { return CoreMemory::current_core(); }

    // Tells whether the instruction is for this kind of core. The vendor's calls do nothing on the other.
    bool is_for_its_kind(const Instruction& instruction) const;
    void issue(const Instruction& instruction);
    struct FunctionStart {
        SiteId site;
        Actor actor;
        Settings settings;
        bool is_held, must_wait;
    };
    FunctionStart begin_function(const char* api);
    // Takes the step of a vector function, whose body has run unless the step has it.
    void issue_function(const Step& step, bool is_held);
    // Faults on an access inside a vector function, or shows it to the checkers.
    void check_inner_access(SiteId site, const Actor& actor, const Access& access);
    void check_scalar_atomic(const Element& element);
    void log_transfer(const Access& access, SiteId site, uint32_t tile, Pipe pipe, bool atomic);
    // Checks and announces a scalar access, and gives what the compiler's automatic events would.
    const Access& check_scalar(const Element& element, bool write, SiteId site);
    // With automatic events off, a scalar store to UB can be late like any instruction.
    void record_scalar_stores(SiteId site, Space space, const Region& region);
    void hold_scalar_store(const Element& element, uint64_t bits);

    // Tells whether an event joins two of this core's pipes. A flag that names a pipe which it lacks does nothing.
    bool has_event(Pipe from, Pipe to) const { return from != to && traits.has(from) && traits.has(to); }
    void set_flag(const Flag& flag, SiteId site);
    void wait_flag(const Flag& flag, SiteId site);
    void fence(Pipe pipe);
    void barrier_all();
    // Runs a pipe dry without promising any order to the core's other pipes.
    void drain(Pipe pipe) { pipes_.drain(pipe); }
    bool has_work_queued() const { return !pipes_.is_empty(); }
    void end(bool finished);
    void lagging_event(Pipe from, Pipe to);

    // Returns what a cross-core flag tells others if it is set on this pipe.
    SharedClock end_interval(Pipe pipe, SiteId site);
    // Takes in what a cross-core flag tells this pipe.
    void learn(Pipe pipe, const CrossClock& told);
    const SharedClock& known_to(Pipe pipe) { return knowledge_.of(pipe, ordering_); }
    void link(Pipe pipe, PipeQueues::Link link) { pipes_.link(pipe, std::move(link)); }
    bool has_links() const { return pipes_.has_links(); }
    // Holds the scalar unit up until the link opens. The other pipes go on with what they have.
    void await(const PipeQueues::Link& link);

    SiteId site_here();
    uint32_t& visits_of(SiteId site);
    const Allocation& owner_of(uint64_t address);
    void announce(const QueueEvent& event);
    // These note a hazard. They return the place for the facts of a first occurrence, and null for a repeat.
    Json* note(std::string_view kind, SiteId other_site);
    Json* note(std::string_view kind, SiteId site, SiteId other_site);
    Json* note(std::string_view kind, const Step& step, SiteId other_site = kNoSite);
    // Ends the launch at something that would stop or hang the device.
    [[noreturn]] void fault(std::string_view kind, SiteId site, const Json& facts, SiteId other_site = kNoSite);

    const Ordering& ordering() const { return ordering_; }

    CoreScheduler& scheduler;
    const CorePlace place;
    const CoreTraits traits;
    const int32_t index;  // its number in reports
    const bool auto_sync;
    LocalMemories memories;
    FreeReads& free_reads;
    Polling polling{*this};
    ScalarUnit scalars{*this};
    Buffers buffers{*this};
    UnitFlags unit_flags{*this};
    Mutexes mutexes{*this};
    VectorFunction function{*this};
    RegisterUnit registers{*this, function};
    Threads threads{*this, function};
    MaskRegister mask;
    CopyRegisters copy_registers;
    uint64_t other_control_bits = 0;
    CubeRegisters cube_registers;
    uint32_t hidden_sums = 0;  // that have been taken
    MatmulService matmul_service{*this};
    Settings settings;
    SiteId atomic_site = kNoSite;
    uint64_t pad_value = poison();
    uint8_t* system_workspace;
    uint32_t interval = 0;  // how many cross-core sets and waits it has made
    int64_t cycle_readings = 0;

private:
    bool acts_on(const Flag& flag) const;
    void begin_step(const Instruction& instruction, Pipe pipe, SiteId site);
    void resolve_accesses();
    void resolve_matrix();
    void fault_on_bad_addresses();
    bool is_mapped(const Access& access) const;
    [[noreturn]] void fault_on_address(const Access& access);
    void fault_on_misalignment();
    void await_dependencies(const Access& scalar_access);
    void clobber_dependent_lanes();
    void log_transfers();
    GmAccess logged_as(const Access& access, SiteId site, uint32_t tile, Pipe pipe);
    Core* owner_in_group(const Step& step, Space space) const;
    void reach_into_group(const Step& step);
    void share_with_group();
    void on_stall(const PipeQueues::Stall& stall);
    void announce();
    bool should_hold();
    void add_to_timeline(const Step& step);
    void execute(const Step& step);
    void run_function(const Step& step);

    Ordering ordering_{memories};
    Knowledge knowledge_;
    PipeQueues pipes_;
    std::vector<std::unique_ptr<Observer>> observers_;
    Step step_;
    std::deque<uint32_t> visits_;  // by site
    std::array<Allocation, 16> owners_{};
    std::minstd_rand random_;
    PipeSet lagging_ = 0;  // the pipes that have set a lagging flag
};

}  // namespace ascend_emu
