#include "launch.h"

#include <sys/mman.h>

#include <csignal>
#include <cstring>
#include <mutex>
#include <stdexcept>

#include "options.h"
#include "watchdog.h"

namespace ascend_emu {
namespace {

constexpr size_t kStackBytes = 2u << 20;
constexpr size_t kStackGuardBytes = 64u << 10;
constexpr size_t kDirtyStackBytes = 32u << 10;
constexpr size_t kLogLimit = 1u << 20;
constexpr size_t kUncollectedReports = 4096;

std::map<std::string, Kernel>& kernels() {
    static std::map<std::string, Kernel> registered;
    return registered;
}

Json describe(const Value& value) {
    Json described = Json::object();
    if (value.kind == Value::Pointer) {
        const auto address = reinterpret_cast<uint64_t>(value.pointer);
        const Allocation owner = allocation_near(address);
        described.add("address", address).add("allocation", owner.base).add("size", owner.bytes);
    } else if (value.kind == Value::Signed || value.kind == Value::Unsigned) {
        described.add("integer", value.integer);
    }
    return described;
}

}  // namespace

struct Launch::Seat {
    Seat() {
        void* memory = mmap(nullptr, kStackBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (memory == MAP_FAILED) throw std::bad_alloc();
        mprotect(memory, kStackGuardBytes, PROT_NONE);
        stack = static_cast<uint8_t*>(memory);
    }
    ~Seat() { munmap(stack, kStackBytes); }

    static std::vector<std::unique_ptr<Seat>>& idle() {
        static std::vector<std::unique_ptr<Seat>> seats;
        return seats;
    }

    uint8_t* stack;
    UnifiedBuffer ub;
};

Launch* Launch::current = nullptr;

Launch::Launch(const Kernel& launched, uint32_t block_count, const Value* arguments)
    : kernel(launched),
      blocks(block_count),
      code(CodeRange::around(reinterpret_cast<const void*>(launched.run))),
      arguments_(arguments, arguments + launched.parameters) {
    for (const ObserverFactory make : observer_factories()) observers.push_back(make(hazards));
    if (kernel.workspace_from_end > 0 && static_cast<size_t>(kernel.workspace_from_end) <= arguments_.size()) {
        Value& workspace = arguments_[arguments_.size() - kernel.workspace_from_end];
        system_workspace = static_cast<uint8_t*>(const_cast<void*>(workspace.pointer));
        if (workspace.kind == Value::Pointer && system_workspace)
            workspace.pointer = system_workspace + kSystemWorkspaceBytes;
    }
    current = this;
}

Launch::~Launch() {
    for (Task& task : tasks_) Seat::idle().push_back(std::move(task.seat));
    current = nullptr;
}

Json Launch::run() {
    schedule();
    if (signal_) {
        Json facts = Json::object().add("signal", strsignal(signal_)).add("milliseconds", options.core_milliseconds);
        const char* kind = signal_ == SIGVTALRM ? "endless" : signal_ == SIGFPE ? "division-by-zero" : "crash";
        record_fault(kind, sites_.intern(interrupted_at_), kNoTile, facts);
    }
    if (!fault.empty() && running_) {
        for (const auto& observer : observers) observer->on_core_end(core());
    }

    Json report = Json::object(), arguments = Json::array(), sites = Json::array();
    for (const auto& observer : observers) observer->on_launch_end(report);
    for (const Value& argument : arguments_) arguments.add(describe(argument));
    for (const Site& site : sites_.all()) {
        Json offsets = Json::array();
        for (int i = 0; i < site.chain.depth; ++i) offsets.add(site.chain.offsets[i]);
        sites.add(Json::object().add("key", site.key).add("offsets", offsets));
    }
    report.add("kernel", kernel.name).add("blocks", blocks).add("auto_sync", kernel.auto_sync).add("fault", fault);
    return report.add("arguments", arguments).add("sites", sites).add("hazards", hazards.to_json()).add("log", log_);
}

// Blocks beyond the physical cores start only as others end.
void Launch::schedule() {
    const Watchdog watchdog;
    for (uint32_t started = 0; started < blocks || !tasks_.empty();) {
        bool progressed = false;
        for (auto task = tasks_.begin();;) {
            if (task == tasks_.end()) {
                if (started == blocks || static_cast<int64_t>(tasks_.size()) >= options.vector_cores) break;
                start(options.reverse_cores ? blocks - 1 - started : started);
                ++started;
                task = std::prev(tasks_.end());
            }
            if (!task->ready || task->ready()) {
                progressed = true;
                running_ = &*task;
                swapcontext(&scheduler_, &task->context);
                if (signal_ || !fault.empty()) return;
            }
            if (!task->done) {
                ++task;
                continue;
            }
            Watchdog::restart();
            running_ = nullptr;
            Seat::idle().push_back(std::move(task->seat));
            task = tasks_.erase(task);
        }
        if (progressed) continue;
        running_ = &tasks_.front();
        Json facts = Json::object().add("api", running_->waits_in).add("waiting", tasks_.size()).add("blocks", blocks);
        return record_fault("core-hang", running_->waits_at, kNoTile, facts.add("cores", options.vector_cores));
    }
}

void Launch::start(int64_t index) {
    if (Seat::idle().empty()) Seat::idle().push_back(std::make_unique<Seat>());
    Task& task = tasks_.emplace_back();
    task.seat = std::move(Seat::idle().back());
    Seat::idle().pop_back();
    task.core = std::make_unique<Core>(*this, index, task.seat->ub);
    // Otherwise a member that the kernel never sets would inherit the previous core's value.
    fill_with_dirt(task.seat->stack + kStackBytes - kDirtyStackBytes, kDirtyStackBytes);
    getcontext(&task.context);
    task.context.uc_stack.ss_sp = task.seat->stack;
    task.context.uc_stack.ss_size = kStackBytes;
    task.context.uc_link = &scheduler_;
    makecontext(&task.context, enter, 0);
}

void Launch::enter() {
    Launch& launch = *current;
    launch.kernel.run(launch.arguments_.data());
    launch.core().barrier_all();
    for (const auto& observer : launch.observers) observer->on_core_end(launch.core());
    launch.running_->done = true;
}

void Launch::walk_stack(uint64_t frame, Chain& chain) const {
    const auto stack = reinterpret_cast<uint64_t>(running_->seat->stack);
    walk_frames(frame, stack + kStackGuardBytes, stack + kStackBytes, code, chain);
}

SiteId Launch::site_here() {
    Chain chain;
    walk_stack(reinterpret_cast<uint64_t>(__builtin_frame_address(0)), chain);
    return sites_.intern(chain);
}

void Launch::yield() { swapcontext(&running_->context, &scheduler_); }

void Launch::wait_until(const char* what, std::function<bool()> ready) {
    if (ready()) return;
    running_->waits_in = what;
    running_->waits_at = site_here();
    running_->ready = std::move(ready);
    yield();
    running_->ready = nullptr;
}

void Launch::record_fault(const char* kind, SiteId site, int64_t tile, const Json& facts, SiteId other_site) {
    fault = kind;
    if (Json* place = hazards.note(kind, site, running_ ? core().index : 0, tile, other_site)) *place = facts;
}

void Launch::abort(const char* kind, SiteId site, int64_t tile, const Json& facts, SiteId other_site) {
    record_fault(kind, site, tile, facts, other_site);
    setcontext(&scheduler_);
    __builtin_unreachable();
}

void Launch::interrupt(int signal, uint64_t pc, uint64_t frame) {
    signal_ = signal;
    if (code.contains(pc)) interrupted_at_.offsets[interrupted_at_.depth++] = pc - code.base;
    if (running_) walk_stack(frame, interrupted_at_);
    setcontext(&scheduler_);
    __builtin_unreachable();
}

void Launch::print(const std::string& text) {
    if (log_.size() < kLogLimit) log_ += text;
    if (!options.echo) return;
    std::fwrite(text.data(), 1, text.size(), stdout);
    std::fflush(stdout);
}

std::vector<std::string>& finished_reports() {
    static std::vector<std::string> reports;
    return reports;
}

void register_kernel(const Kernel& kernel) { kernels()[kernel.name] = kernel; }

uint32_t launch(const char* name, uint32_t blocks, const Value* arguments, uint32_t count) {
    static std::mutex one_at_a_time;
    std::lock_guard lock(one_at_a_time);
    const auto found = kernels().find(name);
    if (found == kernels().end()) not_built((std::string("kernel ") + name).c_str());
    const Kernel& kernel = found->second;
    if (count != kernel.parameters) {
        throw std::runtime_error(std::string("cannot launch: kernel ") + name + " takes " +
                                 std::to_string(kernel.parameters) + " arguments, but the host passes " +
                                 std::to_string(count));
    }
    if (blocks == 0 || blocks > UINT16_MAX) {
        throw std::runtime_error(std::string("kernel ") + name + " was launched with blockDim " +
                                 std::to_string(blocks) + "; the runtime accepts 1 to 65535");
    }
    Launch launch(kernel, options.forced_blocks ? options.forced_blocks : blocks, arguments);
    const Json report = launch.run();
    if (finished_reports().size() < kUncollectedReports || !launch.fault.empty())
        finished_reports().push_back(report.text());
    if (!launch.fault.empty() && options.raise_faults)
        throw std::runtime_error(std::string("kernel ") + name + " stopped on the emulator: " + launch.fault);
    return 0;
}

}  // namespace ascend_emu
