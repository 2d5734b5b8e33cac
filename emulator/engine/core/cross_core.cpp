// The engine's entry points for synchronisation between cores, as declared in abi.h.
#include "entry_points.h"

namespace ascend_emu {
namespace {

// The hardware counts the sets of a flag that no wait has taken in four bits.
constexpr uint32_t kCounterLimit = 15;

Core& signalling_core() {
    Core& core = acting_core();
    core.polling.note_effect();
    return core;
}

// On A2, the hardware's flags are set up only for kernels of a MIX type. Where none is declared, the compiler picks it.
void require_mix(Core& core) {
    if (core_mix() == CoreMix::VectorOnly && !is_950()) core.note("sync-needs-mix", kNoSite);
}

uint32_t cores_like(const Core& core) {
    return core.scheduler.launch.blocks * (core.place.kind == CoreKind::Cube ? 1 : lanes_in(core.place.mix));
}

void raise_flag(Core& core, const CrossCoreFlags::Set& set, Pipe pipe, SiteId site, const SharedClock& told) {
    core.scheduler.timeline.add(core.place, pipe, site, "CrossCoreSetFlag", 0);
    core.scheduler.flags.set(set, site, told);
}

// A set takes effect once its pipe has run dry, and promises nothing about the core's other pipes.
void signal_cores(Core& core, const CrossCoreFlags::Set& set, Pipe pipe) {
    CoreScheduler& scheduler = core.scheduler;
    // A group is never split between threads.
    const bool is_within_group =
        set.mode >= FlagMode::CubeAndLanes || (set.mode == FlagMode::BothLanes && lanes_in(core.place.mix) == 2);
    if (!is_within_group) scheduler.needs_other_cores();
    if (core.traits.has(pipe) && pipe != Pipe::S && core.has_links()) {
        // The pipe may be waiting for another core, and the scalar unit does not wait with it.
        const SiteId site = core.site_here();
        core.fence(pipe);
        const auto pass = [&core, set, pipe, site, told = core.end_interval(pipe, site)] {
            raise_flag(core, set, pipe, site, told);
        };
        return core.link(pipe, {nullptr, pass});
    }
    if (core.traits.has(pipe)) {
        core.drain(pipe);
        core.fence(pipe);
    }
    // Whether so many sets pile up on a device is a matter of timing, unless no core could take one.
    if (scheduler.flags.backlog(set) >= kCounterLimit) {
        scheduler.give_way();
        if (scheduler.flags.backlog(set) >= kCounterLimit)
            core.fault("counter-overflow", core.site_here(), Json::object().add("id", set.id));
        if (Json* facts = core.note("counter-may-overflow", kNoSite)) facts->add("id", set.id);
    }
    const SiteId site = core.site_here();
    if (!core.traits.has(pipe)) pipe = Pipe::S;
    raise_flag(core, set, pipe, site, core.end_interval(pipe, site));
    // The others can act on the flag while what it does not cover is still held back.
    if (options.stall && core.has_work_queued()) scheduler.give_way();
}

// A core whose pipe waits stands still for as long as that stops no other. Only then, or in a schedule that lets cores
// fall behind, do its other pipes run ahead.
void await_cores(Core& core, uint16_t id, const char* api, uint32_t of_its_kind, Pipe pipe = Pipe::S) {
    CrossCoreFlags& flags = core.scheduler.flags;
    const SiteId site = core.site_here();
    if (!core.traits.has(pipe)) pipe = Pipe::S;
    const PipeQueues::Link link{
        [&flags, &core, id] { return flags.is_raised(core.index, id); },
        [&flags, &core, id, site, pipe] {
            core.scheduler.timeline.add(core.place, pipe, site, "CrossCoreWaitFlag", 0);
            core.learn(pipe, *flags.take(core.index, id, site));
        },
        [&flags, &core, id, of_its_kind](Json& facts) { flags.describe_debt(core.place, id, of_its_kind, facts); }, api,
        site};
    core.scalars.close_runs();
    if (pipe == Pipe::S) {
        core.await(link);
        return link.pass();
    }
    if (!options.stall && !link.is_open()) core.scheduler.give_way(link.is_open);
    core.link(pipe, link);
}

void meet(Core& core, uint16_t id, uint32_t participants) {
    signal_cores(core, {core.place, FlagMode::AllOfAKind, id, participants}, Pipe::S);
    await_cores(core, id, "SyncAll", participants);
}

int32_t word_at(uint64_t address) {
    int32_t word;
    read_global(allocation_near(address), address, reinterpret_cast<uint8_t*>(&word), sizeof(word));
    return word;
}

}  // namespace

// With cube cores, the lanes report to theirs. Those meet, and then each lets its lanes go on.
void sync_all(bool with_cube_cores) {
    Core& core = signalling_core();
    if (with_cube_cores && core_mix() == CoreMix::Undeclared)
        unsupported("SyncAll<false> in a kernel of undeclared type");
    if (with_cube_cores && !is_mixed(core.place.mix)) core.fault("cube-sync-hang", core.site_here(), Json::object());
    require_mix(core);
    core.barrier_all();
    if (!with_cube_cores) return meet(core, kSyncAllFlag, cores_like(core));
    const CrossCoreFlags::Set in_group{core.place, FlagMode::CubeAndLanes, kSyncAllGroupFlag, cores_like(core)};
    if (core.place.kind == CoreKind::Vector) signal_cores(core, in_group, Pipe::S);
    await_cores(core, kSyncAllGroupFlag, "SyncAll", cores_like(core));
    if (core.place.kind == CoreKind::Vector) return;
    meet(core, kSyncAllFlag, cores_like(core));
    signal_cores(core, in_group, Pipe::S);
}

// The software form counts arrivals in 32 bytes of GM for each vector core, which must start as zeros.
void sync_all_through(Element workspace, int32_t cores) {
    Core& core = signalling_core();
    if (core.place.kind == CoreKind::Cube) return;
    const uint32_t participants = cores > 0 ? cores : cores_like(core);
    core.barrier_all();
    if (word_at(real_address(workspace.address) + core.index * kBlockBytes) == static_cast<int32_t>(poison()))
        core.fault("sync-workspace", core.site_here(), Json::object().add("bytes", participants * kBlockBytes));
    meet(core, kSoftSyncAllFlag, participants);
}

void cross_core_set(uint8_t mode, Pipe pipe, uint16_t id) {
    Core& core = signalling_core();
    require_mix(core);
    if (pipe == Pipe::All) core.barrier_all();
    if (mode == kPairMode)
        id = kPairFlags +
             (core.place.kind == CoreKind::Cube ? id : id % kCrossCoreFlags + core.place.lane * kCrossCoreFlags);
    signal_cores(core, {core.place, static_cast<FlagMode>(mode), id, cores_like(core)}, pipe);
}

void cross_core_wait(uint16_t id, const char* api, Pipe pipe) {
    Core& core = signalling_core();
    if (id >= kPairFlags && core.place.kind == CoreKind::Vector) id = kPairFlags + id % kCrossCoreFlags;
    await_cores(core, id, api, cores_like(core), pipe);
}

// IBSet waits for 0 and writes 1; IBWait waits for 1 and writes 0. A workspace that still holds poison hangs both.
void handshake(Element flag, bool set) {
    Core& core = signalling_core();
    if (core.place.kind == CoreKind::Cube) return;
    core.scheduler.needs_other_cores();
    core.scheduler.cannot_be_undone();
    core.barrier_all();
    const int32_t awaited = set ? 0 : 1, written = 1 - awaited;
    core.scheduler.wait_until(set ? "IBSet" : "IBWait", [=] { return word_at(flag.address) == awaited; });
    write_global(allocation_near(flag.address), flag.address, reinterpret_cast<const uint8_t*>(&written),
                 sizeof(written));
    core.scheduler.launch.unseen_stores.ignore({flag.address, sizeof(written)});
}

}  // namespace ascend_emu
