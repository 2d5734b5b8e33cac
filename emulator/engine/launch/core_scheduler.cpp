#include "core_scheduler.h"

#include <algorithm>
#include <csignal>
#include <cstring>
#include <utility>

#include "../checkers/core_race.h"
#include "../options.h"
#include "watchdog.h"

namespace ascend_emu {
namespace {

constexpr size_t kLogLimit = 1u << 20;
// One round without effect would do, were it not for stores through raw pointers, which nobody sees.
constexpr int kIdleRounds = 3;
// Stores count as progress until they add up to this many times the launch's tensors.
constexpr uint64_t kMostRewrites = 4;
// The first cores also pay for page faults, so a shorter run says little about the rest.
constexpr int64_t kRepresentativeMilliseconds = 2000;

}  // namespace

thread_local CoreScheduler* CoreScheduler::current = nullptr;

CoreScheduler::CoreScheduler(Launch& own_launch, uint32_t first, uint32_t end, bool has_sibling_threads)
    : launch(own_launch),
      free_reads(own_launch.read_only.get()),
      first_(first),
      end_(end),
      has_sibling_threads_(has_sibling_threads) {}

void CoreScheduler::run() {
    current = this;
    {
        const Watchdog::Watch watch;
        schedule();
    }
    current = nullptr;
    if (signal_ && !launch.abandoned) report_signal();
    if (fault.empty() && !launch.abandoned) flags.note_leftovers(hazards);
    if (fault.empty() || fault == "core-hang") flags.note_unawaited_lanes(hazards);
    if (has_sibling_threads_ && !fault.empty()) launch.abandoned = true;
    for (Task& task : tasks_) task.core->end(false);
    tasks_.clear();
    retired_.clear();
    for (const uint64_t memory : shared_memories) find_group_races(group_log, memory, hazards);
}

// Under an undo, a crash may be due to a marked address. A core that reads freely shows neither its progress nor that
// it waits for another. Either is settled by an attempt that does without.
void CoreScheduler::report_signal() {
    const bool was_unseen = launch.read_only && launch.read_only->was_read_freely() && !choice;
    if ((signal_ == SIGSEGV && launch.undo) || (signal_ == SIGVTALRM && was_unseen)) {
        launch.abandoned = true;
        return;
    }
    const char* kind = signal_ == SIGFPE ? "division-by-zero" : "crash";
    if (signal_ == SIGVTALRM) kind = options.presumes_hang || is_in_a_cycle() ? "endless" : "stalled";
    Json facts = Json::object().add("signal", strsignal(signal_)).add("milliseconds", options.core_milliseconds);
    record_fault(kind, intern(interrupted_at_), kNoTile, facts);
}

void CoreScheduler::look_for_cycle(const ucontext_t* interrupted) {
    if (running_) running_->cycles.sample(*running_->core, launch.code, interrupted);
}

// A core that waits for another goes round too, so it is the busiest core that counts.
bool CoreScheduler::is_in_a_cycle() const {
    const auto busiest = std::max_element(tasks_.begin(), tasks_.end(), [](const Task& a, const Task& b) {
        return a.cycles.samples() < b.cycles.samples();
    });
    return busiest != tasks_.end() && busiest->cycles.has_come_round();
}

void CoreScheduler::note_end(int32_t core, bool finished, bool has_stored_all) {
    if (finished) finished_cores_.insert(core);
    if (has_stored_all) settled_cores_.insert(core);
}

void CoreScheduler::describe_part(Json& report) const {
    Json finished = Json::array();
    for (const int32_t core : finished_cores_) finished.add(core);
    report.add("finished_cores", finished).add("stores", gm_log.stores_of(settled_cores_));
}

void CoreScheduler::merge(const CoreScheduler& later) {
    finished_cores_.insert(later.finished_cores_.begin(), later.finished_cores_.end());
    settled_cores_.insert(later.settled_cores_.begin(), later.settled_cores_.end());
    hazards.merge(later.hazards);
    gm_log.merge(later.gm_log);
    usage.merge(later.usage);
}

// Blocks beyond the physical cores start only as others end. A group that can get on by itself ends before the next
// starts, as a lone core does, unless the cache is on, under which the cores are to advance together.
bool CoreScheduler::may_start_a_core(bool has_progressed) const {
    if (first_ + started_ == end_) return false;
    if (started_ % launch.cores_per_block()) return true;
    if (tasks_.size() + launch.cores_per_block() > launch.physical_cores()) return false;
    return !has_progressed || !is_mixed(launch.mix) || launch.has_cache;
}

std::list<CoreScheduler::Task>::iterator CoreScheduler::retire(std::list<Task>::iterator task) {
    if (!launch.shares_local_memories()) return tasks_.erase(task);
    const auto is_of_its_group = [block = task->core->place.block](const Task& other) {
        return other.core->place.block == block;
    };
    const auto next = std::next(task);
    retired_.splice(retired_.end(), tasks_, task);
    if (std::none_of(tasks_.begin(), tasks_.end(), is_of_its_group)) retired_.remove_if(is_of_its_group);
    return next;
}

Core* CoreScheduler::core_at(const CorePlace& place) const {
    for (const std::list<Task>* tasks : {&tasks_, &retired_}) {
        for (const Task& task : *tasks) {
            const CorePlace& other = task.core->place;
            if (other.block == place.block && other.kind == place.kind && other.lane == place.lane)
                return task.core.get();
        }
    }
    return nullptr;
}

void CoreScheduler::schedule() {
    int idle_rounds = 0;
    while (!launch.abandoned && (first_ + started_ < end_ || !tasks_.empty())) {
        bool progressed = false;
        for (auto task = tasks_.begin();;) {
            if (task == tasks_.end()) {
                if (!may_start_a_core(progressed)) break;
                const uint32_t together = launch.shares_local_memories() ? launch.cores_per_block() : 1;
                for (uint32_t i = 0; i < together; ++i)
                    start(options.reverse_cores ? end_ - 1 - started_ : first_ + started_);
                task = std::prev(tasks_.end(), together);
            }
            if (!task->ready || task->ready()) {
                running_ = &*task;
                task->is_idle = false;
                live_cores_ = tasks_.size();
                swapcontext(&context_, &task->context);
                if (signal_ || !fault.empty() || launch.abandoned) return;
                progressed |= !task->is_idle;
            }
            if (!task->done) {
                ++task;
                continue;
            }
            Watchdog::restart();
            running_ = nullptr;
            task = retire(task);
            if (tasks_.empty() && first_ + started_ < end_) check_pace();
            if (launch.abandoned) return;
        }
        idle_rounds = progressed ? 0 : idle_rounds + 1;
        if (idle_rounds == kIdleRounds) return report_deadlock();
    }
}

// This is called from the timer's handler, while the kernel's own code runs.
bool CoreScheduler::has_progressed() {
    if (choice || !running_) return false;
    ScalarUnit& scalars = running_->core->scalars;
    const uint64_t stores = gm_log.stored_bytes() + scalars.gm_stores();
    const bool has_stored = std::exchange(stores_seen_, stores) != stores;
    const bool is_further = scalars.has_reached_further() | gm_log.has_reached_further();
    if (!is_further && !(has_stored && stores <= kMostRewrites * launch.tensor_bytes)) return false;
    running_->cycles = {};
    return true;
}

// Returns how much of a tensor has been stored, for the one that has come furthest. One that is stored over and over
// tells nothing. The other threads are taken to keep up.
double CoreScheduler::share_stored() const {
    double furthest = 0;
    for (const Allocation& tensor : launch.tensors) {
        const auto logged = gm_log.tensors().find(tensor.base);
        uint64_t stored = logged == gm_log.tensors().end() ? 0 : logged->second.stored_bytes;
        for (const Task& task : tasks_) stored += task.core->scalars.unlogged_stores(tensor.base);
        if (stored <= tensor.bytes) furthest = std::max(furthest, static_cast<double>(stored) / tensor.bytes);
    }
    return furthest * launch.cores() / (end_ - first_);
}

// The cores that have ended and the bytes that are stored each tell how far the launch has come, and the more hopeful
// counts. Before there are any of either, the cores that have started are taken to be all but done.
void CoreScheduler::check_pace() {
    const int64_t spent = Watchdog::launch_milliseconds();
    if (spent <= std::min(kRepresentativeMilliseconds, options.launch_milliseconds)) return;
    const double cores = end_ - first_;
    double share = std::max(finished() / cores, share_stored());
    if (share == 0) share = started_ / cores;
    const double needed = spent / std::min(share, 1.0);
    const bool awaits_a_core =
        options.ends_a_core && !finished() && needed / cores <= kLaunchLimitFactor * options.core_milliseconds;
    if (needed > options.launch_milliseconds && !awaits_a_core) launch.give_up(needed);
}

void CoreScheduler::report_too_slow() {
    running_ = nullptr;
    record_fault("too-slow", kNoSite, kNoTile, Json::object().add("milliseconds", launch.needed_milliseconds.load()));
}

void CoreScheduler::report_deadlock() {
    std::map<SiteId, std::vector<const Task*>> by_site;
    for (const Task& task : tasks_) by_site[task.waits_at].push_back(&task);
    Json waits = Json::array();
    for (const auto& [site, tasks] : by_site) {
        Json cores = Json::array(), wait = Json::object();
        for (const Task* task : tasks) cores.add(task->core->index);
        wait.add("site", site).add("api", tasks[0]->waits_in).add("cores", cores);
        if (const uint64_t polled = tasks[0]->polled) wait.add("byte", polled - allocation_near(polled).base);
        if (tasks[0]->ready && tasks[0]->explain_wait) tasks[0]->explain_wait(wait);
        waits.add(wait);
    }
    running_ = &tasks_.front();
    Json facts = Json::object().add("waits", waits).add("ended", finished());
    facts.add("unstarted", end_ - first_ - started_).add("cores", launch.physical_cores());
    record_fault("core-hang", running_->waits_at, kNoTile, facts);
}

void CoreScheduler::start(uint32_t position) {
    Task& task = tasks_.emplace_back();
    ++started_;
    task.memory = CoreMemory::take();
    task.core = std::make_unique<Core>(*this, CorePlace::nth(launch.mix, position), *task.memory);
    getcontext(&task.context);
    task.context.uc_stack.ss_sp = task.memory->stack();
    task.context.uc_stack.ss_size = CoreMemory::kStackBytes;
    task.context.uc_link = &context_;
    makecontext(&task.context, enter, 0);
}

void CoreScheduler::enter() {
    Core& core = Core::here();
    CoreScheduler& scheduler = core.scheduler;
    const Kernel& kernel = scheduler.launch.kernel;
    if (core.place.kind == CoreKind::Vector) {
        kernel.run(scheduler.launch.arguments());
    } else if (kernel.run_on_cube) {
        kernel.run_on_cube(scheduler.launch.arguments(), kernel.closure);
    } else {
        unsupported("a kernel type with cube cores that comes out of a macro");
    }
    // A core writes its cache back only when no other can get on.
    if (scheduler.launch.has_cache) scheduler.give_way();
    core.end(true);
    scheduler.running_->done = true;
}

void CoreScheduler::walk_stack(uint64_t frame, CallStack& call_stack) const {
    const auto stack = reinterpret_cast<uint64_t>(running_->memory->stack());
    walk_frames(frame, stack, stack + CoreMemory::kStackBytes, launch.code, call_stack);
}

SiteId CoreScheduler::intern(const CallStack& call_stack) {
    const int64_t key = call_stack.key();
    KnownSite& known = known_sites_[(key >> 32) % known_sites_.size()];
    if (known.key == key) return known.site;
    known = {key, launch.sites.intern(call_stack)};
    if (known.site >= static_cast<SiteId>(keys_.size())) keys_.resize(known.site + 1);
    keys_[known.site] = key;
    return known.site;
}

SiteId CoreScheduler::site_here() {
    CallStack call_stack;
    walk_stack(reinterpret_cast<uint64_t>(__builtin_frame_address(0)), call_stack);
    return intern(call_stack);
}

void CoreScheduler::yield() { swapcontext(&running_->context, &context_); }

void CoreScheduler::spin(uint64_t address, bool had_no_effect) {
    needs_other_cores();
    // Another core is to write there.
    if (launch.read_only && !launch.read_only->note_write(address)) abandon_attempt();
    running_->waits_in = "a loop";
    running_->waits_at = site_here();
    running_->polled = address;
    running_->is_idle = had_no_effect;
    yield();
}

void CoreScheduler::wait_until(const char* what, std::function<bool()> ready, std::function<void(Json&)> explain,
                               SiteId site) {
    if (ready()) return;
    running_->waits_in = what;
    running_->waits_at = site == kNoSite ? site_here() : site;
    running_->polled = 0;
    running_->ready = std::move(ready);
    running_->explain_wait = std::move(explain);
    yield();
    running_->ready = nullptr;
}

void CoreScheduler::give_way(std::function<bool()> is_enough) {
    running_->gives_way = true;
    running_->is_enough = is_enough;
    wait_until("its turn", [this, &is_enough] {
        if (is_enough && is_enough()) return true;
        const auto rests = [](const Task& task) {
            if (task.gives_way) return !task.is_enough || !task.is_enough();
            return task.is_idle || (task.ready && !task.ready());
        };
        return !may_start_a_core(false) && std::all_of(tasks_.begin(), tasks_.end(), rests);
    });
    running_->gives_way = false;
}

void CoreScheduler::needs_other_cores() {
    if (has_sibling_threads_) abandon_attempt();
}

void CoreScheduler::cannot_be_undone() {
    if (launch.undo) abandon_attempt();
}

Region CoreScheduler::before_writing(const Allocation& owner, const Region& region) {
    if (!launch.undo) return {0, UINT64_MAX};
    if (launch.read_only && !launch.read_only->note_write(owner.base)) abandon_attempt();
    const Region saved = launch.undo->save(owner, region);
    if (saved.bytes == 0) abandon_attempt();
    return saved;
}

void CoreScheduler::record_fault(std::string_view kind, SiteId site, int64_t tile, const Json& facts,
                                 SiteId other_site) {
    fault = kind;
    if (Json* place = hazards.note(kind, site, running_ ? running_->core->index : 0, tile, other_site)) *place = facts;
}

void CoreScheduler::leave() {
    setcontext(&context_);
    __builtin_unreachable();
}

void CoreScheduler::abort(std::string_view kind, SiteId site, int64_t tile, const Json& facts, SiteId other_site) {
    record_fault(kind, site, tile, facts, other_site);
    leave();
}

void CoreScheduler::interrupt(int signal, uint64_t pc, uint64_t frame) {
    signal_ = signal;
    if (launch.code.contains(pc)) interrupted_at_.offsets[interrupted_at_.depth++] = pc - launch.code.base;
    if (running_) walk_stack(frame, interrupted_at_);
    leave();
}

void CoreScheduler::note_division_by_zero(uint64_t pc, uint64_t frame) {
    CallStack call_stack;
    call_stack.offsets[call_stack.depth++] = pc - launch.code.base;
    walk_stack(frame, call_stack);
    hazards.note("division-by-zero", intern(call_stack), running_->core->index);
}

void CoreScheduler::abandon_attempt() {
    launch.abandoned = true;
    leave();
}

void CoreScheduler::print(const std::string& text) {
    if (log.size() < kLogLimit) log += text;
    if (!options.echo) return;
    std::fwrite(text.data(), 1, text.size(), stdout);
    std::fflush(stdout);
}

}  // namespace ascend_emu
