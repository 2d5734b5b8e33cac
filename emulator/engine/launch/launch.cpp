#include "launch.h"

#include <mutex>
#include <stdexcept>
#include <thread>
#include <utility>

#include "../inspection/inspection.h"
#include "../options.h"
#include "../shadows/tracker.h"
#include "../units/exact_sums.h"
#include "ascend_emu/program_abi.h"
#include "core_scheduler.h"
#include "lossy.h"
#include "watchdog.h"

namespace ascend_emu {
namespace {

// A command under `run` collects its reports only when it ends. Beyond this many, only those of faults are kept.
constexpr size_t kUncollectedReports = 4096;

std::map<std::string, std::pair<Kernel, KernelHistory>>& kernels() {
    static std::map<std::string, std::pair<Kernel, KernelHistory>> known;
    return known;
}

std::vector<Value> listed_tensors;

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

Launch::Launch(const Kernel& launched, KernelHistory& known, uint32_t block_count, const Value* arguments,
               const std::vector<Value>& listed)
    : kernel(launched),
      history(known),
      blocks(block_count),
      auto_sync(options.auto_sync < 0 ? launched.auto_sync : options.auto_sync),
      code(CodeRange::around(reinterpret_cast<const void*>(launched.run))),
      arguments_(arguments, arguments + launched.parameters) {
    set_image(code.segments);
    code.salt = std::hash<std::string>()(kernel.name);
    if (kernel.workspace_from_end > 0 && static_cast<size_t>(kernel.workspace_from_end) <= arguments_.size()) {
        Value& workspace = arguments_[arguments_.size() - kernel.workspace_from_end];
        system_workspace = static_cast<uint8_t*>(const_cast<void*>(workspace.pointer));
        // The vendor's wrapper adds this to a null pointer too, so a kernel's own test for null never holds.
        const uint64_t own_part = reinterpret_cast<uint64_t>(system_workspace) + kSystemWorkspaceBytes;
        if (workspace.kind == Value::Pointer) workspace.pointer = reinterpret_cast<void*>(own_part);
    }
    arguments_.insert(arguments_.end(), listed.begin(), listed.end());
    for (const Value& argument : arguments_) {
        if (argument.kind != Value::Pointer) continue;
        const Allocation owner = allocation_near(reinterpret_cast<uint64_t>(argument.pointer));
        tensor_bytes += owner.bytes;
        if (owner.bytes) tensors.push_back(owner);
    }
}

// Runs that are about the order of cores, and candidate edits, which mostly fail, gain nothing from threads.
uint32_t Launch::useful_threads() const {
    if (history.needs_one_thread || options.reverse_cores || choice) return 1;
    if (Inspection::current.aim || options.timeline_block >= 0) return 1;
    const bool is_small = tensor_bytes < static_cast<uint64_t>(options.thread_bytes);
    return is_small ? 1 : std::clamp<int64_t>(options.threads, 1, blocks);
}

uint32_t Launch::physical_cores() const {
    return cubes_in(mix) ? options.cube_cores * cores_per_block() : options.vector_cores;
}

void Launch::choose_short_cuts() {
    const auto cache = static_cast<Cache>(options.cache);
    const bool can_undo = !history.cannot_be_undone && !is_tracking() && !options.exact_sums;
    has_cache = cache == Cache::On || (cache == Cache::WhereShared && (history.needs_cache || !can_undo));
    threads_ = 1;
    if (!can_undo || has_cache) return;
    threads_ = useful_threads();
    // A trace lists every load.
    if (*kernel.loads_scalars && !options.trace)
        read_only = std::make_unique<ReadOnlyTensors>(arguments_, history.written_arguments);
    if (threads_ > 1 || read_only || cache == Cache::WhereShared)
        undo = std::make_unique<Undo>(arguments_, code, !kernel.announces_pointers);
}

void Launch::give_up(int64_t milliseconds) {
    if (abandoned) return;
    needed_milliseconds = milliseconds;
    abandoned = true;
}

// Each thread takes a range of blocks, so that their reports, joined in order, are those of one thread.
std::unique_ptr<CoreScheduler> Launch::run_cores() {
    std::vector<std::unique_ptr<CoreScheduler>> schedulers;
    for (uint32_t i = 0; i < threads_; ++i) {
        const uint32_t first = blocks * i / threads_, end = blocks * (i + 1) / threads_;
        schedulers.push_back(
            std::make_unique<CoreScheduler>(*this, first * cores_per_block(), end * cores_per_block(), threads_ > 1));
    }
    {
        const Watchdog watchdog;
        if (watchdog.is_call_overdue()) give_up(2 * kLaunchLimitFactor * options.core_milliseconds);
        std::vector<std::thread> others;
        try {
            for (uint32_t i = 1; i < threads_; ++i) others.emplace_back(&CoreScheduler::run, schedulers[i].get());
        } catch (const std::system_error&) {
            abandoned = true;
        }
        schedulers[0]->run();
        for (std::thread& thread : others) thread.join();
    }
    CoreScheduler& all = *schedulers[0];
    if (!abandoned || needed_milliseconds) {
        for (uint32_t i = 1; i < threads_; ++i) all.merge(*schedulers[i]);
        for (const Audit audit : registered<Audit>()) audit(all.gm_log, all.hazards);
    }
    return std::move(schedulers[0]);
}

std::unique_ptr<CoreScheduler> Launch::attempt() {
    abandoned = false;
    mix = history.mix;
    const uint64_t written_arguments = history.written_arguments;
    choose_short_cuts();
    std::unique_ptr<CoreScheduler> all = run_cores();
    const std::unique_ptr<Undo> way_back = std::move(undo);
    read_only.reset();
    if (needed_milliseconds) {
        all->report_too_slow();
        return all;
    }
    if (!way_back) return abandoned ? nullptr : std::move(all);

    const bool cores_meet = all->hazards.has("core-race");
    const bool has_failed = abandoned || way_back->missed_a_write(all->gm_log);
    const bool has_learnt = written_arguments != history.written_arguments || (abandoned && mix != history.mix);
    if (options.cache && !has_failed && (cores_meet || all->hazards.has("shared-line"))) {
        history.needs_cache = true;
    } else if (!has_failed && !(cores_meet && threads_ > 1)) {
        return all;
    } else if (!has_learnt) {
        (threads_ > 1 ? history.needs_one_thread : history.cannot_be_undone) = true;
    }
    way_back->restore();
    return nullptr;
}

Json Launch::run() {
    std::unique_ptr<CoreScheduler> scheduler;
    forget_exact_sums();
    // A run with the cache on repeats an earlier one, and a candidate edit that passes is run again by itself.
    if (!options.cache && !choice) unseen_stores.watch(arguments_);
    const Inspection inspected_before = Inspection::current;
    while (!(scheduler = attempt())) Inspection::current = inspected_before;
    fault = scheduler->fault;
    if (fault.empty() && unseen_stores.happened(scheduler->gm_log)) scheduler->hazards.note("unseen-store", kNoSite, 0);

    Json report = Json::object(), described = Json::array(), call_stacks = Json::array();
    scheduler->usage.describe(report);
    scheduler->gm_log.describe(report);
    if (needed_milliseconds) scheduler->describe_part(report);
    for (const Value& argument : arguments_) described.add(describe(argument));
    for (const CallStack& call_stack : sites.all()) {
        Json offsets = Json::array();
        for (int i = 0; i < call_stack.depth; ++i) offsets.add(call_stack.offsets[i]);
        call_stacks.add(Json::object().add("key", call_stack.key()).add("offsets", offsets));
    }
    report.add("kernel", kernel.name).add("blocks", blocks).add("auto_sync", auto_sync).add("fault", fault);
    report.add("library", code.library).add("threads", threads_).add("cubes", cubes_in(mix));
    report.add("lanes", lanes_in(mix)).add("uncertain_tiling", std::exchange(has_uncertain_tiling(), false));
    return report.add("arguments", described)
        .add("sites", call_stacks)
        .add("hazards", scheduler->hazards.to_json())
        .add("losses", take_lossy_conversions())
        .add("timeline", scheduler->timeline.events())
        .add("log", scheduler->log);
}

std::vector<std::string>& finished_reports() {
    static std::vector<std::string> reports;
    return reports;
}

bool& has_uncertain_tiling() {
    static bool is_uncertain = false;
    return is_uncertain;
}

void register_kernel(const Kernel& kernel) {
    const auto known = kernels().find(kernel.name);
    if (known == kernels().end() || known->second.first.run != kernel.run) {
        kernels().erase(kernel.name);
        kernels()[kernel.name].second.mix = kernel.mix;
    }
    kernels()[kernel.name].first = kernel;
}

// The build points each file that is compiled for both kinds of core at one of these, by the work that it holds.
extern "C" {
__attribute__((visibility("default"))) extern const CoreMix ascend_emu_vector_work = CoreMix::Undeclared;
__attribute__((visibility("default"))) extern const CoreMix ascend_emu_cube_work = CoreMix::CubeOnly;
__attribute__((visibility("default"))) extern const CoreMix ascend_emu_mixed_work = CoreMix::OneToTwo;
}

void set_listed_tensors(const Value* tensors, size_t count) { listed_tensors.assign(tensors, tensors + count); }

uint32_t launch(const char* name, uint32_t blocks, const Value* arguments, uint32_t count) {
    static std::mutex one_at_a_time;
    std::lock_guard lock(one_at_a_time);
    const std::vector<Value> listed = std::exchange(listed_tensors, {});
    if (program_hooks.skips_launches) return 0;
    const auto found = kernels().find(name);
    if (found == kernels().end()) not_built((std::string("kernel ") + name).c_str());
    auto& [kernel, history] = found->second;
    if (count != kernel.parameters) {
        throw std::runtime_error(std::string("cannot launch: kernel ") + name + " takes " +
                                 std::to_string(kernel.parameters) + " arguments, but the host passes " +
                                 std::to_string(count));
    }
    if (blocks == 0 || blocks > UINT16_MAX) {
        throw std::runtime_error(std::string("kernel ") + name + " was launched with blockDim " +
                                 std::to_string(blocks) + "; the runtime accepts 1 to 65535");
    }
    Launch launch(kernel, history, options.forced_blocks ? options.forced_blocks : blocks, arguments, listed);
    const Json report = launch.run();
    if (finished_reports().size() < kUncollectedReports || !launch.fault.empty())
        finished_reports().push_back(report.text());
    if (!launch.fault.empty() && options.raise_faults)
        throw std::runtime_error(std::string("kernel ") + name + " stopped on the emulator: " + launch.fault);
    return 0;
}

}  // namespace ascend_emu
