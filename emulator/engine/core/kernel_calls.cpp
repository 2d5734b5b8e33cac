// The engine's entry points for calls within one core, as declared in abi.h.
#include "../options.h"
#include "entry_points.h"

namespace ascend_emu {
namespace {

// A kernel's handles carry this, so that a small number beyond the end of an array of queues is not taken for one.
constexpr int32_t kHandleMark = 0x5a3c0000;

Flag manual_flag(Core& core, Pipe from, Pipe to, int32_t id) {
    if ((id < 0 || id >= kEventIds) && core.has_event(from, to)) {
        if (Json* facts = core.note("no-such-event", kNoSite))
            facts->add("from", name_of(from)).add("to", name_of(to)).add("id", id);
    }
    return {from, to, id & (kEventIds - 1)};
}

}  // namespace

void issue(const Instruction& instruction) {
    Core& core = acting_core();
    if (core.is_for_its_kind(instruction)) {
        core.issue(instruction);
    } else if (core.matmul_service.has_client) {
        core.matmul_service.copy_into_l1(instruction);
    }
}

void issue_cube_work(const Instruction& instruction) { acting_core().issue(instruction); }
CubeRegisters& cube_registers() { return Core::here().cube_registers; }
CopyRegisters& copy_registers() { return Core::here().copy_registers; }
void clear_unit_flags() { acting_core().unit_flags.clear(); }
// The L0C of Ascend 950 is twice as large.
uint32_t take_hidden_sum() {
    return kHiddenSums + Core::here().hidden_sums++ * (is_950() ? 2 : 1) % kHiddenSumCount * kHiddenSumBytes;
}

uint64_t load_element(Element element) noexcept {
    Core& core = watched_core();
    const auto caller = reinterpret_cast<uint64_t>(__builtin_return_address(0));
    const uint64_t bits = core.scalars.load(element, caller);
    core.scalars.offer_window(element, false, caller);
    if (core.polling.is_due()) core.polling.yield_if_polling();
    return bits;
}

Loaded load_global(Element element, uint64_t tensor_address) noexcept {
    Core& core = watched_core();
    element.address = real_address(element.address);
    if (const Loaded loaded = core.free_reads.load(element, real_address(tensor_address)); loaded.readable)
        return loaded;
    const uint64_t bits = core.scalars.load(element, reinterpret_cast<uint64_t>(__builtin_return_address(0)));
    if (core.polling.is_due()) core.polling.yield_if_polling();
    return {bits, 0};
}

void store_element(Element element, uint64_t bits) noexcept {
    Core& core = watched_core();
    const auto caller = reinterpret_cast<uint64_t>(__builtin_return_address(0));
    element.address = real_address(element.address);
    core.scalars.store(element, bits, caller);
    if (!element.in_gm()) core.scalars.offer_window(element, true, caller);
}

// With the cache off these are plain accesses, which the checkers see. A run with it on only repeats one of those.
uint64_t load_uncached(Element element) {
    Core& core = Core::here();
    element.address = real_address(element.address);
    uint64_t bits = 0;
    if (core.scheduler.launch.has_cache) {
        acting_core().scheduler.yield();
        read_global(core.owner_of(element.address), element.address, reinterpret_cast<uint8_t*>(&bits),
                    size_of(element.type));
        return bits;
    }
    bits = core.scalars.load(element, reinterpret_cast<uint64_t>(__builtin_return_address(0)));
    if (core.polling.is_due()) core.polling.yield_if_polling();
    return bits;
}

void store_uncached(Element element, uint64_t bits) {
    Core& core = Core::here();
    element.address = real_address(element.address);
    if (!core.scheduler.launch.has_cache)
        return core.scalars.store(element, bits, reinterpret_cast<uint64_t>(__builtin_return_address(0)));
    acting_core().polling.note_effect();
    write_global(core.owner_of(element.address), element.address, reinterpret_cast<const uint8_t*>(&bits),
                 size_of(element.type));
}

void* reference_element(Element element) {
    Core& core = Core::here();
    core.scalars.flush_raw();
    if (core.polling.is_due()) core.polling.yield_if_polling();
    element.address = real_address(element.address);
    return core.scalars.reference(element, reinterpret_cast<uint64_t>(__builtin_return_address(0)));
}

void clean_cache(uint64_t address, bool whole) {
    if (!Core::here().scheduler.launch.has_cache) return;
    ScalarUnit& scalars = acting_core().scalars;
    if (whole) {
        scalars.clean_cache();
    } else {
        scalars.clean_cache(address);
    }
}

void read_tiling(void* to, const void* from, size_t bytes) {
    const uint64_t address = real_address(reinterpret_cast<uint64_t>(from));
    Core::here().scalars.flush_raw();
    read_global(Core::here().owner_of(address), address, static_cast<uint8_t*>(to), bytes);
}

void set_flag(Pipe from, Pipe to, int32_t id) {
    Core& core = acting_core();
    core.set_flag(manual_flag(core, from, to, id), core.site_here());
}
void wait_flag(Pipe from, Pipe to, int32_t id) {
    acting_core().wait_flag({from, to, id & (kEventIds - 1)}, Core::here().site_here());
}

void hidden_event(Pipe from, Pipe to) {
    Core& core = acting_core();
    core.set_flag({from, to, kHiddenFlag}, kNoSite);
    core.wait_flag({from, to, kHiddenFlag}, kNoSite);
}

void lagging_event(Pipe from, Pipe to) { acting_core().lagging_event(from, to); }
void hidden_barrier(Pipe pipe) { acting_core().fence(pipe); }

void barrier(Pipe pipe) {
    if (pipe == Pipe::All) acting_core().barrier_all();
    if (Core::here().traits.has(pipe)) acting_core().fence(pipe);
}

void set_mask(const Lanes& mask) { Core::here().mask.set(mask); }

uint64_t mask_word(bool high) { return Core::here().mask.bits >> (high ? 64 : 0); }

void configure(Setting setting, uint64_t value) {
    Core& core = Core::here();
    switch (setting) {
        case Setting::CounterMask: core.mask.counter = value; break;
        case Setting::PadValue: core.pad_value = value; break;
        case Setting::AtomicType: core.settings.atomic_type = static_cast<Type>(value); break;
        case Setting::DeqScale: core.settings.deq_scale = value; break;
        case Setting::SaturateFloats: core.settings.saturate_floats = value; break;
        case Setting::SaturateIntegers: core.settings.saturate_integers = value; break;
        case Setting::SaturateCasts: core.settings.saturate_casts = value; break;
        case Setting::CastsChooseSaturation: core.settings.casts_choose_saturation = value; break;
        case Setting::OtherControlBits: core.other_control_bits = value; break;
        case Setting::AtomicMode:
            core.settings.atomic = static_cast<Atomic>(value);
            if (value) core.atomic_site = core.site_here();
    }
}

uint64_t setting_of(Setting setting) {
    const Core& core = Core::here();
    switch (setting) {
        case Setting::CounterMask: return core.mask.counter;
        case Setting::PadValue: return core.pad_value;
        case Setting::AtomicMode: return static_cast<uint64_t>(core.settings.atomic);
        case Setting::AtomicType: return static_cast<uint64_t>(core.settings.atomic_type);
        case Setting::DeqScale: return core.settings.deq_scale;
        case Setting::SaturateFloats: return core.settings.saturate_floats;
        case Setting::SaturateIntegers: return core.settings.saturate_integers;
        case Setting::SaturateCasts: return core.settings.saturate_casts;
        case Setting::CastsChooseSaturation: return core.settings.casts_choose_saturation;
        default: return core.other_control_bits;
    }
}

// The type is a statement inside the kernel. One that asks for other cores than are running starts the launch again.
void declare_mix(CoreMix mix, bool is_for_key) {
    const Core& core = Core::here();
    KernelHistory& history = core.scheduler.launch.history;
    if (history.is_mix_for_key && !is_for_key) return;
    const bool was_final = is_for_key ? history.is_mix_for_key.exchange(true) : history.is_mix_declared.load();
    const CoreMix before = history.mix.exchange(mix), running = core.place.mix;
    history.is_mix_declared = true;
    if (cubes_in(mix) == cubes_in(running) && lanes_in(mix) == lanes_in(running)) return;
    if ((was_final && before != mix) || core.scheduler.gm_log.stored_bytes())
        unsupported("a kernel whose type changes as it runs");
    core.scheduler.abandon_attempt();
}

CoreMix core_mix() { return Core::here().scheduler.launch.history.mix; }
int64_t block_index() { return Core::here().place.block_index(); }
int64_t block_count() { return Core::here().scheduler.launch.blocks; }
int64_t cores_per_block() {
    const CorePlace& place = Core::here().place;
    return place.kind == CoreKind::Cube ? 1 : lanes_in(place.mix);
}
uint64_t tiling_key() { return options.tiling_key; }
int64_t next_cycle() { return ++Core::here().cycle_readings; }
uint8_t* base_of(Space space) { return Core::here().memories.own_base_of(space); }
uint8_t*& system_workspace() { return Core::here().system_workspace; }

void truncated(const char* field, uint64_t given, uint64_t kept) {
    if (Json* facts = Core::here().note("truncated", kNoSite))
        facts->add("field", field).add("given", static_cast<int64_t>(given)).add("kept", kept);
}

void overlapped(const char* api, const char* written, const char* needed) {
    if (Json* facts = Core::here().note("call-overlap", kNoSite))
        facts->add("api", api).add("written", written).add("needed", needed);
}

void broke_contract(const char* kind, const char* api, const char* what) {
    if (Json* facts = Core::here().note(kind, kNoSite)) facts->add("api", api).add("what", what);
}

void unsupported(const char* what) {
    Core::here().fault("unsupported", Core::here().site_here(), Json::object().add("what", what));
}
void refuse(const char* what) {
    const char* chip = is_950() ? "Ascend 950" : "Atlas A2";
    Core::here().fault("refused", Core::here().site_here(), Json::object().add("what", what).add("chip", chip));
}
void trap() { Core::here().fault("trap", Core::here().site_here(), Json::object()); }

// Making or resetting a TPipe clears the atomic mode and restores the mask.
int32_t open_pipe(void* tpipe) {
    Core& core = acting_core();
    core.mask = {};
    core.settings.atomic = Atomic::None;
    if (is_950()) core.settings = {Atomic::None, Type::F32, core.settings.saturate_floats};
    return core.buffers.open_pipe(tpipe);
}

void reset_pool(int32_t pool) {
    Core& core = acting_core();
    core.buffers.reset(pool);
    if (!core.buffers.is_pipe(pool)) return;
    core.mask = {};
    core.settings.atomic = Atomic::None;
}

void close_pipe(int32_t pool) { acting_core().buffers.close_pipe(pool); }
void* current_tpipe() { return Core::here().buffers.tpipe(); }
int32_t carve_pool(int32_t parent, Space space, uint32_t bytes, int32_t shared_with) {
    return acting_core().buffers.carve(parent, space, bytes, shared_with);
}
Slot spare_ub() { return Core::here().buffers.spare(); }
int32_t init_buffer(int32_t pool, Space space, uint32_t slots, uint32_t bytes, int32_t depth) {
    return acting_core().buffers.init(pool, space, slots, bytes, depth) ^ kHandleMark;
}
Slot buffer_slot(int32_t buffer) { return Core::here().buffers.whole(buffer ^ kHandleMark); }
Slot alloc_tensor(int32_t buffer) { return acting_core().buffers.alloc(buffer ^ kHandleMark); }
void free_tensor(int32_t buffer, int16_t slot, Pipe from, Pipe to) {
    acting_core().buffers.free(buffer ^ kHandleMark, slot, from, to);
}
void enqueue(int32_t buffer, int16_t slot, Pipe from, Pipe to) {
    acting_core().buffers.enqueue(buffer ^ kHandleMark, slot, from, to);
}
Slot dequeue(int32_t buffer, int16_t slot, Pipe from, Pipe to) {
    return acting_core().buffers.dequeue(buffer ^ kHandleMark, slot, from, to);
}
uint32_t queued_tensors(int32_t buffer) { return Core::here().buffers.queued(buffer ^ kHandleMark); }
bool has_idle_slot(int32_t buffer) { return Core::here().buffers.has_idle(buffer ^ kHandleMark); }
void await_frees(int32_t buffer) { acting_core().buffers.await_frees(buffer ^ kHandleMark); }
int32_t take_event_id(Pipe from, Pipe to, bool reserve) {
    return Core::here().buffers.take_event_id(from, to, reserve);
}
void release_event_id(Pipe from, Pipe to, int32_t id) { Core::here().buffers.release_event_id(from, to, id); }

}  // namespace ascend_emu
