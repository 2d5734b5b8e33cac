// One kernel launch. It is first attempted with short cuts: on several threads, without the scalar cache, and with the
// kernel reading its inputs by itself. If any of those could have changed the result, GM is put back and the next
// attempt does without.
#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <string>

#include "../core/core_kind.h"
#include "../json.h"
#include "../options.h"
#include "read_only.h"
#include "sites.h"
#include "undo.h"
#include "unseen_stores.h"

namespace ascend_emu {

class CoreScheduler;

// What earlier launches have shown about a kernel.
struct KernelHistory {
    std::atomic<CoreMix> mix = CoreMix::Undeclared;
    std::atomic<bool> is_mix_declared = false, is_mix_for_key = false;
    bool needs_one_thread = false, needs_cache = false, cannot_be_undone = false;
    std::atomic<uint64_t> written_arguments = 0;  // see ReadOnlyTensors
};

class Launch {
public:
    Launch(const Kernel& kernel, KernelHistory& history, uint32_t blocks, const Value* arguments,
           const std::vector<Value>& listed);

    // Returns the report. `fault` then names what stopped the kernel, if anything did.
    Json run();

    // Ends a launch that makes progress, and would take this long in all.
    void give_up(int64_t milliseconds);

    const Value* arguments() const { return undo ? undo->arguments() : arguments_.data(); }
    uint32_t cores_per_block() const { return cubes_in(mix) + lanes_in(mix); }
    uint32_t cores() const { return blocks * cores_per_block(); }
    bool shares_local_memories() const { return is_950() && is_mixed(mix); }
    // Returns how many of its cores the chip runs at once.
    uint32_t physical_cores() const;

    const Kernel& kernel;
    KernelHistory& history;
    const uint32_t blocks;
    const bool auto_sync;
    CodeRange code;
    Sites sites;
    std::string fault;
    std::atomic<bool> abandoned = false;
    std::atomic<int64_t> needed_milliseconds = 0;  // set once it is too slow
    uint64_t tensor_bytes = 0;
    std::vector<Allocation> tensors;
    // These are those of the present attempt. One without short cuts has no undo.
    CoreMix mix = CoreMix::Undeclared;
    bool has_cache = false;
    std::unique_ptr<Undo> undo;
    std::unique_ptr<ReadOnlyTensors> read_only;
    uint8_t* system_workspace = nullptr;

    UnseenStores unseen_stores;

private:
    uint32_t useful_threads() const;
    void choose_short_cuts();
    // Returns null if the attempt does not stand.
    std::unique_ptr<CoreScheduler> attempt();
    // Runs all the cores, and returns a scheduler with what they saw.
    std::unique_ptr<CoreScheduler> run_cores();

    std::vector<Value> arguments_;
    uint32_t threads_ = 1;
};

// Returns the reports of finished launches, as JSON texts, which stay there until the worker collects them.
std::vector<std::string>& finished_reports();
// Returns whether, since the last launch, the Matmul tiler has given a tiling that may not be the vendor's.
bool& has_uncertain_tiling();

}  // namespace ascend_emu
