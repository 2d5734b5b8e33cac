#include "core.h"

#include "../launch/core_scheduler.h"
#include "../options.h"
#include "../shadows/tracker.h"

namespace ascend_emu {
namespace {

// torch_npu carves tensors from segments of 2 MiB or more, so nearer overruns land in mapped memory.
constexpr uint64_t kSegmentBytes = 2u << 20;

Pipe pipe_for(const Instruction& in) {
    if (family_of(in.op) == Family::Matrix) return in.parameters.matrix->pipe;
    return family_of(in.op) == Family::Copy ? pipe_between(in.a.space, in.dst.space) : Pipe::V;
}

uint32_t matrix_alignment_of(const Instruction& in, const Operand& operand) {
    if (operand.in_gm() || &operand == &in.c) return 1;
    return &operand == &in.dst ? in.parameters.matrix->dst_alignment : in.parameters.matrix->source_alignment;
}

uint32_t alignment_of(const Instruction& in, const Operand& operand) {
    const uint32_t size = size_of(operand.type);
    const bool is_destination = &operand == &in.dst;
    if (family_of(in.op) == Family::Matrix) return matrix_alignment_of(in, operand);
    if (operand.in_gm()) return in.parameters.burst.by_bytes ? 1 : size;
    if (operand.splat) return size;
    switch (in.op) {
        case Op::Rearrange: return is_destination ? kBlockBytes / 2 : size;
        case Op::ReduceBlock: return is_destination ? 8 * size : kBlockBytes;
        case Op::ReduceRepeat:
        case Op::ReduceAll: return is_destination ? fold_bytes(in, 1) : kBlockBytes;
        default: return kBlockBytes;
    }
}

bool keeps_float32_at(int64_t site_key) {
    const auto where = static_cast<KeepFloat32>(options.keep_float32);
    return where == KeepFloat32::Everything ||
           (where == KeepFloat32::AllButSite && site_key != options.narrow_site_key);
}

}  // namespace

Core::Core(CoreScheduler& own_scheduler, const CorePlace& own_place, CoreMemory& memory)
    : scheduler(own_scheduler),
      place(own_place),
      traits(traits_of(own_place.kind, own_place.mix)),
      index(own_place.number()),
      auto_sync(own_scheduler.launch.auto_sync),
      memories(traits, memory.local_memories()),
      free_reads(own_scheduler.free_reads),
      system_workspace(own_scheduler.launch.system_workspace),
      pipes_(
          options.overtake, [this](const Step& step) { execute(step); },
          [this](const PipeQueues::Stall& stall) { on_stall(stall); }),
      random_(static_cast<uint32_t>(options.hold_key) * 7919 + static_cast<uint32_t>(index) * 104729 + 1) {
    memory.bind(*this);
    for (const ObserverFactory make : registered<ObserverFactory>()) observers_.push_back(make(*this));
}

SiteId Core::site_here() { return scheduler.site_here(); }

uint32_t& Core::visits_of(SiteId site) {
    if (site >= static_cast<SiteId>(visits_.size())) visits_.resize(site + 1);
    return visits_[site];
}

const Allocation& Core::owner_of(uint64_t address) {
    Allocation& known = owners_[address / kAllocationSpacing % owners_.size()];
    if (address - known.base >= known.padded) known = allocation_near(address);
    return known;
}

Json* Core::note(std::string_view kind, SiteId other_site) { return note(kind, site_here(), other_site); }

Json* Core::note(std::string_view kind, SiteId site, SiteId other_site) {
    return scheduler.hazards.note(kind, site, index, kNoTile, other_site);
}

Json* Core::note(std::string_view kind, const Step& step, SiteId other_site) {
    return scheduler.hazards.note(kind, step.site, index, step.actor.tile, other_site);
}

void Core::fault(std::string_view kind, SiteId site, const Json& facts, SiteId other_site) {
    scheduler.abort(kind, site, site == step_.site ? step_.actor.tile : kNoTile, facts, other_site);
}

void Core::begin_step(const Instruction& instruction, Pipe pipe, SiteId site) {
    step_.instruction = instruction;
    step_.pipe = pipe;
    step_.site = site;
    step_.actor = {scheduler.key_of(site), instruction.api, index, visits_of(site)};
    step_.settings = settings;
    step_.keeps_float32 = keeps_float32_at(step_.actor.site_key);
}

bool Core::is_for_its_kind(const Instruction& in) const {
    const auto is_cubes = [](const Operand& operand) {
        return operand.space > Space::UB && operand.space < Space::Hidden;
    };
    const bool feeds_its_cube =
        is_950() && in.a.type != Type::None && in.a.space == Space::UB && in.dst.space == Space::L1;
    if (feeds_its_cube) return place.kind == CoreKind::Vector && !matmul_service.has_client;
    return (is_cubes(in.dst) || is_cubes(in.a)) == (place.kind == CoreKind::Cube);
}

void Core::issue(const Instruction& instruction) {
    const bool is_for_its_cube = matmul_service.has_client && instruction.dst.space == Space::L1;
    begin_step(instruction, is_for_its_cube ? Pipe::FIX : pipe_for(instruction), site_here());
    ++visits_of(step_.site);
    resolve_accesses();
    reach_into_group(step_);
    fault_on_bad_addresses();
    fault_on_misalignment();
    if (step_.pipe == Pipe::V && (auto_sync || is_950())) fence(Pipe::V);
    const Family family = family_of(instruction.op);
    const bool uses_unit_flags =
        family == Family::Matrix && step_.matrix.unit_flag != UnitFlag::Off && !step_.accesses.empty();
    if (uses_unit_flags) unit_flags.await(step_);
    const bool is_held = should_hold();
    if (is_held && options.stall) scheduler.give_way();
    announce();
    // The hardware orders all but small Mmads, and nothing says what becomes of those. A checker has warned of them.
    if (step_.pipe == Pipe::M) fence(Pipe::M);
    // So too for the Fixpipe buffer, which the vendor's own example fills and uses without a barrier.
    if (step_.pipe == Pipe::FIX && (instruction.dst.space == Space::Quant || instruction.c.space == Space::Quant))
        fence(Pipe::FIX);
    if (step_.pipe != Pipe::V) log_transfers();
    if (scheduler.launch.shares_local_memories()) share_with_group();
    ordering_.record(step_);
    pipes_.submit(step_, is_held);
    if (uses_unit_flags) unit_flags.flip(step_);
    if (step_.coverage.repeats > 1 && (family == Family::Lanes || family == Family::Move)) clobber_dependent_lanes();
}

// The device overlaps an instruction's repeats, so a lane that reads an earlier repeat's result is undefined. As
// garbage, it fails the test exactly if it reaches an output.
void Core::clobber_dependent_lanes() {
    const Instruction& in = step_.instruction;
    const uint64_t lanes = step_.coverage.extent();
    uint64_t first = lanes;
    for (const Operand* source : {&in.a, &in.b}) {
        if (!reads_earlier_repeat(step_, *source) || !step_.coverage.is_dense(*source) ||
            !step_.coverage.is_dense(in.dst))
            continue;
        if (Json* facts = note("operand-overlap", step_, buffers.site_of(source->slot))) facts->add("api", in.api);
        first = std::min(first, first_dependent_lane(step_, *source));
    }
    if (first == lanes) return;
    Instruction clobber{Op::Clobber, in.api, in.dst, {}, {}, {}, {Lanes::Register, 0, 0, 1}};
    clobber.dst.address += bytes_of(in.dst.type, first);
    clobber.dst.type = Type::U16;
    clobber.lanes.low = bytes_of(in.dst.type, lanes - first) / size_of(Type::U16);
    fence(Pipe::V);
    issue(clobber);
}

void Core::resolve_accesses() {
    Instruction& in = step_.instruction;
    if (family_of(in.op) == Family::Copy) {
        for (Operand* operand : {&in.dst, &in.a}) operand->address = real_address(operand->address);
        if (in.parameters.burst.has_value) pad_value = in.scalar;
        in.scalar = pad_value;
    } else if (family_of(in.op) == Family::Matrix) {
        resolve_matrix();
    } else {
        step_.coverage = mask.resolve(in);
        if (mask.counter && mask.length > 1 && has_trait(in.op, kMasked)) {
            if (Json* facts = note("length-as-count", step_))
                facts->add("api", in.api).add("length", mask.length).add("count", step_.coverage.extent());
        }
    }
    if (in.op == Op::TransposeBlocks) {
        const uint32_t* addresses = in.parameters.transposition.addresses;
        step_.block_addresses.assign(addresses, addresses + 2 * Transposition::kBlocks);
    }
    find_accesses(step_, 0);
    if (in.op == Op::GatherMask) {
        // How much it writes depends on its pattern, which earlier instructions may still be making.
        fault_on_bad_addresses();
        drain(Pipe::V);
        find_accesses(step_, count_kept(step_, memories));
    }
    if (has_trait(in.op, kReadsByOffsets) && !step_.accesses.empty()) {
        if (const auto* source = buffers.find_slot(in.a.slot)) step_.accesses.front().region = source->region();
    }
    for (Access& access : step_.accesses) {
        if (access.in_gm()) access.owner = owner_of(access.region.address);
    }
}

void Core::resolve_matrix() {
    Instruction& in = step_.instruction;
    step_.matrix = *in.parameters.matrix;
    for (Element* element : std::initializer_list<Element*>{&in.dst, &in.a, &in.b, &in.c, &step_.matrix.sparse_index,
                                                            &step_.matrix.a_scales.place, &step_.matrix.b_scales.place})
        element->address = real_address(element->address);
    if (!step_.matrix.has_atomic_mode) return;
    step_.settings.atomic = step_.matrix.atomic;
    step_.settings.atomic_type = in.dst.type;
}

inline bool Core::is_mapped(const Access& access) const {
    const Region& region = access.region;
    const Allocation& owner = access.owner;
    if (!access.in_gm()) return region.end() <= memories[access.space].size();
    return owner.base && region.address + kSegmentBytes >= owner.base &&
           region.end() <= owner.base + owner.padded + kSegmentBytes;
}

void Core::fault_on_address(const Access& access) {
    const Region& region = access.region;
    const Allocation& owner = access.owner;
    // Hidden memory is overrun only by a call whose tensors would not fit UB either.
    const Space space = access.space < Space::Hidden ? access.space : Space::UB;
    const LocalMemory& memory = memories[space];
    Json facts =
        Json::object().add("api", step_.instruction.api).add("write", access.write).add("space", name_of(space));
    facts.add("allocation", owner.base);
    if (access.in_gm() && !system_workspace && region.address - kSystemWorkspaceBytes < kAllocationSpacing)
        fault("no-workspace", step_.site, facts);
    facts.add("begin", static_cast<int64_t>(region.address - owner.base)).add("bytes", region.end() - region.address);
    facts.add("size", access.in_gm() ? owner.bytes : memory.size()).add("allocated", memory.allocator.peak());
    fault(access.in_gm() ? "gm-fault" : "ub-fault", step_.site, facts, buffers.site_of(access.slot));
}

// Afterwards no access to hidden memory is left in the step.
void Core::fault_on_bad_addresses() {
    bool any_hidden = false;
    for (const Access& access : step_.accesses) {
        if (!is_mapped(access)) fault_on_address(access);
        any_hidden |= access.space == Space::Hidden;
    }
    if (!any_hidden) return;
    auto& accesses = step_.accesses;
    const auto is_hidden = [](const Access& access) { return access.space == Space::Hidden; };
    accesses.erase(std::remove_if(accesses.begin(), accesses.end(), is_hidden), accesses.end());
}

void Core::fault_on_misalignment() {
    const Instruction& in = step_.instruction;
    if (step_.accesses.empty() || in.op == Op::Clobber) return;
    const auto check = [&](const Element& element, uint32_t alignment) {
        if (element.type == Type::None || element.space == Space::Hidden || element.address % alignment == 0) return;
        const uint64_t base = element.in_gm() ? owner_of(element.address).base : 0;
        Json facts =
            Json::object().add("api", in.api).add("address", element.address - base).add("alignment", alignment);
        facts.add("space", name_of(element.space));
        fault(element.in_gm() ? "gm-misaligned" : "ub-misaligned", step_.site, facts, buffers.site_of(element.slot));
    };
    for (const Operand* operand : {&in.dst, &in.a, &in.b, &in.c}) {
        if (operand->address % kBlockBytes || family_of(in.op) == Family::Matrix)
            check(*operand, alignment_of(in, *operand));
    }
    if (in.op != Op::TransposeBlocks) return;
    for (const uint32_t address : step_.block_addresses) check({address, in.dst.type, in.dst.space}, kBlockBytes);
}

void Core::log_transfers() {
    for (const Access& access : step_.accesses) {
        if (!access.in_gm()) continue;
        const bool atomic = step_.is_atomic() && access.write;
        if (atomic) scheduler.needs_other_cores();
        if (access.write) {
            scheduler.before_writing(access.owner, access.region);
        } else {
            polling.note_copy(access.region.address);
        }
        log_transfer(access, step_.site, step_.actor.tile, step_.pipe, atomic);
    }
}

GmAccess Core::logged_as(const Access& access, SiteId site, uint32_t tile, Pipe pipe) {
    const auto time = static_cast<uint32_t>(pipe == Pipe::S ? interval + 1 : ordering_.issued(pipe) + 1);
    GmAccess logged{access.region, site, index, tile, interval, known_to(pipe), time, pipe};
    logged.write = access.write;
    return logged;
}

void Core::log_transfer(const Access& access, SiteId site, uint32_t tile, Pipe pipe, bool atomic) {
    if (access.write) polling.note_effect();
    GmAccess logged = logged_as(access, site, tile, pipe);
    logged.atomic = atomic;
    scheduler.gm_log.add(access.owner.base, logged, access.write ? access.region.bytes * access.region.count : 0);
}

void Core::announce() {
    scheduler.usage.count(step_, buffers);
    for (const auto& observer : observers_) observer->on_step(step_);
}

void Core::announce(const QueueEvent& event) {
    for (const auto& observer : observers_) observer->on_queue(event);
}

bool Core::should_hold() {
    switch (static_cast<Hold>(options.hold)) {
        case Hold::Site: return step_.actor.site_key == options.hold_key;
        case Hold::Pipe: return index_of(step_.pipe) == options.hold_key;
        case Hold::Random: return random_() >> 12 & 1;
        default: return false;
    }
}

void Core::add_to_timeline(const Step& step) {
    scheduler.timeline.add(place, step.pipe, step.site, step.instruction.api, step.actor.tile);
}

void Core::execute(const Step& step) {
    add_to_timeline(step);
    if (step.instruction.op == Op::Function) return run_function(step);
    reach_into_group(step);
    if (!run_step(step, memories)) fault("gather-fault", step.site, Json::object().add("api", step.instruction.api));
    if (options.perturbed_key && step.actor.site_key == options.perturbed_key) perturb(step, memories);
}

const Access& Core::check_scalar(const Element& element, bool write, SiteId site) {
    Instruction scalar;
    scalar.api = scalar_api(element, write);
    Operand& operand = write ? scalar.dst : scalar.a;
    operand = {element};
    begin_step(scalar, Pipe::S, site);
    const Allocation owner = element.in_gm() ? owner_of(element.address) : Allocation{};
    const Region bytes{element.address, size_of(element.type)};
    step_.accesses.assign(1, {bytes, element.type, write, element.space, element.slot, owner});
    fault_on_bad_addresses();
    if (auto_sync && element.slot != kRawSlot) await_dependencies(step_.accesses[0]);
    announce();
    if (!write || !scalars.holds_stores()) add_to_timeline(step_);  // a store that is held has no site by its turn
    return step_.accesses[0];
}

// The compiler inserts plain flag pairs, so the scalar unit waits for everything on a pipe and not just for the
// instruction that it depends on. Nor can the compiler tell which of a queue's buffers a tensor is in, so the same
// place in the others counts too.
void Core::await_dependencies(const Access& scalar_access) {
    const PipeSet unsettled = ordering_.unsettled_for(Pipe::S);
    if (!unsettled) return;
    Access access = scalar_access;
    uint32_t slots = 1, slot_bytes = 0;
    if (const auto* slot_state = buffers.find_slot(access.slot)) {
        const Buffers::Buffer& queue = buffers.all()[slot_state->buffer];
        access.region.address -= slot_state->slot.address - buffers.slot_states()[queue.first_slot].slot.address;
        slots = queue.slots;
        slot_bytes = queue.bytes;
    }
    PipeSet awaited = 0;
    for (uint32_t slot = 0; slot < slots; ++slot) {
        ordering_.for_each_unordered(Pipe::S, unsettled, access,
                                     [&](const PastAccess& past) { awaited |= pipe_set({past.pipe}); });
        access.region.address += slot_bytes;
    }
    for (; awaited; awaited &= awaited - 1) {
        const auto pipe = static_cast<Pipe>(__builtin_ctz(awaited));
        ordering_.join(Pipe::S, pipe);
        drain(pipe);
    }
}

void Core::record_scalar_stores(SiteId site, Space space, const Region& region) {
    step_.pipe = Pipe::S;
    step_.site = site;
    step_.accesses.assign(1, {region, Type::U8, true, space, kUnknownSlot, {}});
    ordering_.record(step_);
}

void Core::hold_scalar_store(const Element& element, uint64_t bits) {
    Step store;
    store.instruction = {Op::Duplicate, scalar_api(element, true), {element}, {}, {}, {}, {}, bits};
    store.coverage = {1, 1, 1, 1};
    store.pipe = Pipe::S;
    pipes_.submit(store, true);
}

// A vector core's FIX pipe stands for the cube core that serves its Matmul objects. Only our own flags reach that.
bool Core::acts_on(const Flag& flag) const {
    return has_event(flag.from, flag.to) || flag.is_of_mutex() ||
           ((flag.id == kHiddenFlag || flag.id == kNoticeFlag) && flag.from != flag.to);
}

void Core::set_flag(const Flag& flag, SiteId site) {
    if (flag.from == flag.to && traits.has(flag.from) && !flag.is_of_mutex()) fence(flag.from);
    if (!acts_on(flag)) return;
    if (site != kNoSite) {
        for (const auto& observer : observers_) observer->on_flag(flag, true, site);
    }
    ordering_.set(flag);
    pipes_.set(flag);
}

void Core::wait_flag(const Flag& flag, SiteId site) {
    if (!acts_on(flag)) return;
    if (site != kNoSite && !flag.is_of_mutex()) {
        for (const auto& observer : observers_) observer->on_flag(flag, false, site);
    }
    ordering_.wait(flag);
    pipes_.wait(flag, site);
}

void Core::lagging_event(Pipe from, Pipe to) {
    if (lagging_ & pipe_set({from})) wait_flag({from, to, kLaggingFlag}, kNoSite);
    set_flag({from, to, kLaggingFlag}, kNoSite);
    lagging_ |= pipe_set({from});
}

void Core::fence(Pipe pipe) {
    ordering_.fence(pipe);
    pipes_.fence(pipe);
}

void Core::barrier_all() {
    for (const auto& observer : observers_) observer->on_barrier_all();
    if (traits.has(Pipe::FIX) || !ordering_.issued(Pipe::FIX)) {
        pipes_.drain_all();
        return ordering_.join_all();
    }
    // It does not wait for what the core has asked of its cube core.
    for (const Pipe pipe : {Pipe::S, Pipe::V, Pipe::MTE2, Pipe::MTE3}) {
        drain(pipe);
        ordering_.join(Pipe::S, pipe);
    }
}

// The compiler flushes the scalar cache at the end of a kernel.
void Core::end(bool finished) {
    if (finished) {
        scalars.pause();
        pipes_.drain_all();
        scalars.clean_cache();
    }
    scalars.close_runs();
    function.report_usage();
    scheduler.note_end(index, finished, pipes_.is_idle());
    for (int number = 0; number < kLocalSpaces; ++number) {
        const auto space = static_cast<Space>(number);
        if (traits.has(space)) scheduler.usage.offer_layout(buffers, space, memories[space].allocator.peak());
    }
    for (const auto& observer : observers_) observer->on_core_end(finished);
}

}  // namespace ascend_emu
