// The engine's entry points for synchronisation between cores, as declared in abi.h.
#include "entry_points.h"

namespace ascend_emu {
namespace {

// The hardware counts the sets of a flag that no wait has taken in four bits.
constexpr uint32_t kCounterLimit = 15;

Core& signalling_core() {
    Core& core = acting_core();
    core.scheduler.needs_other_cores();
    core.polling.note_effect();
    return core;
}

// The hardware's flags are set up only for kernels of a MIX type. Where none is declared, the compiler picks it.
void require_mix(Core& core) {
    if (core.scheduler.launch.history.mix == CoreMix::VectorOnly) core.note("sync-needs-mix", kNoSite);
}

void arrive_and_wait(Core& core, uint64_t participants) {
    Launch& launch = core.scheduler.launch;
    core.barrier_all();
    core.scalars.close_runs();
    const uint64_t complete = (launch.sync_all_arrivals++ / participants + 1) * participants;
    core.scheduler.wait_until("SyncAll", [&launch, complete] { return launch.sync_all_arrivals >= complete; });
    ++core.epoch;
}

int32_t word_at(uint64_t address) {
    int32_t word;
    read_global(allocation_near(address), address, reinterpret_cast<uint8_t*>(&word), sizeof(word));
    return word;
}

}  // namespace

// A mixed kernel's cube cores are not run, and are taken to arrive.
void sync_all(bool with_cube_cores) {
    Core& core = signalling_core();
    const CoreMix mix = core.scheduler.launch.history.mix;
    if (with_cube_cores && mix == CoreMix::Undeclared) unsupported("SyncAll<false> in a kernel of undeclared type");
    if (with_cube_cores && !has_cube_cores(mix)) core.fault("cube-sync-hang", core.site_here(), Json::object());
    require_mix(core);
    arrive_and_wait(core, core.scheduler.launch.cores());
}

// The software form counts arrivals in 32 bytes of GM for each core, which must start as zeros.
void sync_all_through(Element workspace, int32_t cores) {
    Core& core = signalling_core();
    const uint64_t participants = cores > 0 ? cores : core.scheduler.launch.cores();
    core.drain(Pipe::MTE3);
    if (word_at(real_address(workspace.address) + core.index * kBlockBytes) == static_cast<int32_t>(poison()))
        core.fault("sync-workspace", core.site_here(), Json::object().add("bytes", participants * kBlockBytes));
    arrive_and_wait(core, participants);
}

void cross_core_set(uint8_t mode, Pipe pipe, uint16_t id) {
    Core& core = signalling_core();
    require_mix(core);
    if (pipe == Pipe::All) core.barrier_all();
    if (core.traits.has(pipe)) {
        core.drain(pipe);
        core.fence(pipe);
    }
    Launch::CrossCoreFlag& flag = core.scheduler.launch.cross_core_flags[id & 15];
    flag.mode = mode;
    if (++flag.sets[core.index] > flag.waits[core.index] + kCounterLimit)
        core.fault("counter-overflow", core.site_here(), Json::object().add("id", id & 15));
}

// Mode 0 joins all the vector cores, mode 1 the two of one group.
void cross_core_wait(uint16_t id) {
    Core& core = signalling_core();
    Launch::CrossCoreFlag& flag = core.scheduler.launch.cross_core_flags[id & 15];
    const int64_t self = core.index, cores = core.scheduler.launch.cores();
    const uint32_t round = ++flag.waits[self];
    core.scheduler.wait_until("CrossCoreWaitFlag", [&flag, self, cores, round] {
        const int64_t first = flag.mode == 1 ? self & ~1 : 0, end = flag.mode == 1 ? std::min(first + 2, cores) : cores;
        for (int64_t other = first; other < end; ++other) {
            if (flag.sets[other] < round) return false;
        }
        return true;
    });
}

// IBSet waits for 0 and writes 1; IBWait waits for 1 and writes 0. A workspace that still holds poison hangs both.
void handshake(Element flag, bool set) {
    Core& core = signalling_core();
    core.scheduler.cannot_be_undone();
    core.barrier_all();
    const int32_t awaited = set ? 0 : 1, written = 1 - awaited;
    core.scheduler.wait_until(set ? "IBSet" : "IBWait", [=] { return word_at(flag.address) == awaited; });
    write_global(allocation_near(flag.address), flag.address, reinterpret_cast<const uint8_t*>(&written),
                 sizeof(written));
    core.scheduler.launch.unseen_stores.ignore({flag.address, sizeof(written)});
}

}  // namespace ascend_emu
