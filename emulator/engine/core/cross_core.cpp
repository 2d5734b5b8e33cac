// The engine's entry points for synchronisation between cores, as declared in abi.h.
#include "entry_points.h"

namespace ascend_emu {
namespace {

constexpr uint32_t kCounterLimit = 15;

Core& signalling_core() {
    Core& core = acting_core();
    core.crew.needs_other_cores();
    core.polling.note_effect();
    return core;
}

// The hardware's flags are set up only for kernels of a MIX type. Where none is declared, the compiler picks it.
void require_mix(Core& core) {
    if (core.crew.launch.experience.mix == CoreMix::VectorOnly) core.note("sync-needs-mix", kNoSite);
}

void meet(Core& core, uint64_t party) {
    Launch& launch = core.crew.launch;
    core.barrier_all();
    core.scalars.close_runs();
    const uint64_t complete = (launch.sync_all_arrivals++ / party + 1) * party;
    core.crew.wait_until("SyncAll", [&launch, complete] { return launch.sync_all_arrivals >= complete; });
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
    const CoreMix mix = core.crew.launch.experience.mix;
    if (with_cube_cores && mix == CoreMix::Undeclared) unsupported("SyncAll<false> in a kernel of undeclared type");
    if (with_cube_cores && mix < CoreMix::OneToOne) core.fault("cube-sync-hang", core.site_here(), Json::object());
    require_mix(core);
    meet(core, core.crew.launch.cores());
}

// The software form counts arrivals in 32 bytes of GM for each core, which must start as zeros.
void sync_all_through(Element workspace, int32_t cores) {
    Core& core = signalling_core();
    const uint64_t party = cores > 0 ? cores : core.crew.launch.cores();
    core.drain(Pipe::MTE3);
    if (word_at(workspace.address + core.index * kBlockBytes) == static_cast<int32_t>(poison()))
        core.fault("sync-workspace", core.site_here(), Json::object().add("bytes", party * kBlockBytes));
    meet(core, party);
}

void cross_core_set(uint8_t mode, Pipe pipe, uint16_t id) {
    Core& core = signalling_core();
    require_mix(core);
    if (pipe == Pipe::All) core.barrier_all();
    if (pipe < Pipe::Cube) {
        core.drain(pipe);
        core.fence(pipe);
    }
    Launch::CrossCoreFlag& flag = core.crew.launch.cross_core_flags[id & 15];
    flag.mode = mode;
    if (++flag.sets[core.index] > flag.waits[core.index] + kCounterLimit)
        core.fault("counter-overflow", core.site_here(), Json::object().add("id", id & 15));
}

// Mode 0 joins all the vector cores, mode 1 the two of one group.
void cross_core_wait(uint16_t id) {
    Core& core = signalling_core();
    Launch::CrossCoreFlag& flag = core.crew.launch.cross_core_flags[id & 15];
    const int64_t self = core.index, cores = core.crew.launch.cores();
    const uint32_t round = ++flag.waits[self];
    core.crew.wait_until("CrossCoreWaitFlag", [&flag, self, cores, round] {
        const int64_t first = flag.mode == 1 ? self & ~1 : 0, end = flag.mode == 1 ? std::min(first + 2, cores) : cores;
        for (int64_t other = first; other < end; ++other) {
            if (flag.sets[other] < round) return false;
        }
        return true;
    });
}

// IBSet waits for 0 and writes 1; IBWait waits for 1 and writes 0. A workspace left dirty hangs both.
void handshake(Element flag, bool set) {
    Core& core = signalling_core();
    core.barrier_all();
    const int32_t awaited = set ? 0 : 1, written = 1 - awaited;
    core.crew.wait_until(set ? "IBSet" : "IBWait", [=] { return word_at(flag.address) == awaited; });
    write_global(allocation_near(flag.address), flag.address, reinterpret_cast<const uint8_t*>(&written),
                 sizeof(written));
    core.crew.launch.unseen_stores.excuse({flag.address, sizeof(written)});
}

}  // namespace ascend_emu
