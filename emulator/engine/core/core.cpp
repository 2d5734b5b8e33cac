#include "core.h"

#include "../launch/core_scheduler.h"
#include "../options.h"
#include "../shadows/tracker.h"

namespace ascend_emu {
namespace {

// torch_npu carves tensors from segments of 2 MiB or more, so nearer overruns land in mapped memory.
constexpr uint64_t kSegmentBytes = 2u << 20;

Pipe pipe_for(const Instruction& in) {
    if (in.op != Op::Copy) return Pipe::V;
    return in.a.global ? Pipe::MTE2 : in.dst.global ? Pipe::MTE3 : Pipe::V;
}

uint32_t alignment_of(const Instruction& in, const Operand& operand) {
    const uint32_t size = size_of(operand.type);
    if (operand.global) return in.burst.by_bytes ? 1 : size;
    if (in.op == Op::Rearrange) return &operand == &in.dst ? kBlockBytes / 2 : size;
    if (&operand != &in.dst || in.op < Op::ReduceBlock) return kBlockBytes;
    return in.op == Op::ReduceBlock ? 8 * size : fold_bytes(in, 1);
}

bool is_plain_flag(const Flag& flag) { return flag.from < Pipe::Cube && flag.to < Pipe::Cube && flag.from != flag.to; }

}  // namespace

Core::Core(Crew& own_crew, int32_t core_index, Seat& seat)
    : crew(own_crew),
      index(core_index),
      auto_sync(own_crew.launch.auto_sync),
      ub(seat.ub(), options.ub_bytes, options.widen != 0),
      system_workspace(own_crew.launch.system_workspace),
      pipes_(
          options.overtake, [this](const Step& step) { execute(step); },
          [this](const Pipes::Stall& stall) {
              Json facts = Json::object();
              facts.add("from", name_of(stall.flag.from)).add("to", name_of(stall.flag.to)).add("id", stall.flag.id);
              fault("wait-hang", stall.site == kNoSite ? site_here() : stall.site, facts);
          }),
      random_(static_cast<uint32_t>(options.hold_key) * 7919 + static_cast<uint32_t>(core_index) * 104729 + 1) {
    seat.occupy(*this);
    for (const ObserverFactory make : registered<ObserverFactory>()) observers_.push_back(make(*this));
    forget(seat.ub(), kHiddenEnd, false);
}

SiteId Core::site_here() { return crew.site_here(); }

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
    return crew.hazards.note(kind, site, index, kNoTile, other_site);
}

Json* Core::note(std::string_view kind, const Step& step, SiteId other_site) {
    return crew.hazards.note(kind, step.site, index, step.actor.tile, other_site);
}

void Core::fault(std::string_view kind, SiteId site, const Json& facts, SiteId other_site) {
    crew.abort(kind, site, site == step_.site ? step_.actor.tile : kNoTile, facts, other_site);
}

void Core::begin_step(const Instruction& instruction, Pipe pipe, SiteId site) {
    step_.instruction = instruction;
    step_.pipe = pipe;
    step_.site = site;
    step_.actor = {crew.key_of(site), instruction.api, index, visits_of(site)};
    step_.settings = settings;
    const auto widen = static_cast<Widen>(options.widen);
    step_.widened =
        widen == Widen::Everything || (widen == Widen::AllButSite && step_.actor.site_key != options.widen_key);
}

void Core::issue(const Instruction& instruction) {
    begin_step(instruction, pipe_for(instruction), site_here());
    ++visits_of(step_.site);
    resolve_accesses();
    fault_on_bad_addresses();
    fault_on_misalignment();
    if (step_.pipe == Pipe::V && auto_sync) fence(Pipe::V);
    announce();
    if (step_.pipe != Pipe::V) log_transfers();
    ordering_.record(step_);
    pipes_.submit(step_, held());
    if (step_.coverage.repeats > 1 && (is_lane_op(instruction.op) || instruction.op == Op::Move)) spoil_fed_lanes();
}

// The device overlaps an instruction's repeats, so a lane that reads an earlier repeat's result is undefined. As
// garbage, it fails the test exactly if it reaches an output.
void Core::spoil_fed_lanes() {
    const Instruction& in = step_.instruction;
    const uint64_t lanes = step_.coverage.extent();
    uint64_t first = lanes;
    for (const Operand* source : {&in.a, &in.b}) {
        if (!feeds_itself(step_, *source) || !step_.coverage.is_dense(*source) || !step_.coverage.is_dense(in.dst))
            continue;
        if (Json* facts = note("operand-overlap", step_, buffers.site_of(source->slot))) facts->add("api", in.api);
        first = std::min(first, first_fed_lane(step_, *source));
    }
    if (first == lanes) return;
    Instruction spoil{Op::Spoil, in.api, in.dst, {}, {}, {}, {Lanes::Register, 0, 0, 1}};
    spoil.dst.address += bytes_of(in.dst.type, first);
    spoil.dst.type = Type::U16;
    spoil.lanes.low = bytes_of(in.dst.type, lanes - first) / size_of(Type::U16);
    fence(Pipe::V);
    issue(spoil);
}

void Core::resolve_accesses() {
    Instruction& in = step_.instruction;
    if (in.op == Op::Copy) {
        for (Operand* operand : {&in.dst, &in.a}) operand->address = real_address(operand->address);
        if (in.burst.has_value) pad_value = in.scalar;
        in.scalar = pad_value;
    } else {
        step_.coverage = mask.resolve(in);
        if (mask.counter && mask.length > 1 && obeys_mask(in.op)) {
            if (Json* facts = note("length-as-count", step_))
                facts->add("api", in.api).add("length", mask.length).add("count", step_.coverage.extent());
        }
    }
    if (in.table) step_.table.assign(in.table, in.table + kTableEntries);
    find_accesses(step_, 0);
    if (in.op == Op::GatherMask) {
        // How much it writes depends on its pattern, which earlier instructions may still be making.
        fault_on_bad_addresses();
        drain(Pipe::V);
        find_accesses(step_, count_kept(step_, ub));
    }
    const bool gathers = in.op == Op::Gather || in.op == Op::GatherBlocks;
    if (const auto* source = buffers.piece(in.a.slot); gathers && source && !step_.accesses.empty())
        step_.accesses.front().region = source->region();
    for (Access& access : step_.accesses) {
        if (access.global) access.owner = owner_of(access.region.address);
    }
}

// Afterwards no access to hidden memory is left in the step.
void Core::fault_on_bad_addresses() {
    bool any_hidden = false;
    for (const Access& access : step_.accesses) {
        const Region& region = access.region;
        const Allocation& owner = access.owner;
        any_hidden |= access.slot == kHiddenSlot;
        const bool mapped = access.global ? owner.base && region.address + kSegmentBytes >= owner.base &&
                                                region.end() <= owner.base + owner.padded + kSegmentBytes
                                          : region.end() <= (access.slot == kHiddenSlot ? kHiddenEnd : ub.size());
        if (mapped) continue;
        Json facts =
            Json::object().add("api", step_.instruction.api).add("write", access.write).add("allocation", owner.base);
        if (access.global && !system_workspace && region.address - kSystemWorkspaceBytes < kAllocationSpacing)
            fault("no-workspace", step_.site, facts);
        facts.add("begin", static_cast<int64_t>(region.address - owner.base))
            .add("bytes", region.end() - region.address);
        facts.add("size", access.global ? owner.bytes : ub.size()).add("allocated", buffers.peak());
        fault(access.global ? "gm-fault" : "ub-fault", step_.site, facts, buffers.site_of(access.slot));
    }
    if (!any_hidden) return;
    auto& accesses = step_.accesses;
    const auto is_hidden = [](const Access& access) { return access.slot == kHiddenSlot; };
    accesses.erase(std::remove_if(accesses.begin(), accesses.end(), is_hidden), accesses.end());
}

void Core::fault_on_misalignment() {
    const Instruction& in = step_.instruction;
    if (step_.accesses.empty() || in.op == Op::Spoil) return;
    const auto check = [&](const Element& element, uint32_t alignment) {
        if (element.type == Type::None || element.slot == kHiddenSlot || element.address % alignment == 0) return;
        const uint64_t base = element.global ? owner_of(element.address).base : 0;
        Json facts =
            Json::object().add("api", in.api).add("address", element.address - base).add("alignment", alignment);
        fault(element.global ? "gm-misaligned" : "ub-misaligned", step_.site, facts, buffers.site_of(element.slot));
    };
    for (const Operand* operand : {&in.dst, &in.a, &in.b, &in.c}) {
        if (operand->address % kBlockBytes) check(*operand, alignment_of(in, *operand));
    }
    if (in.op != Op::TransposeBlocks) return;
    for (const uint32_t address : step_.table) check({address, in.dst.type}, kBlockBytes);
}

void Core::log_transfers() {
    for (const Access& access : step_.accesses) {
        if (!access.global) continue;
        const bool atomic = step_.is_atomic();
        if (atomic) crew.needs_other_cores();
        if (access.write) crew.before_writing(access.owner, access.region);
        access.write ? polling.note_effect() : polling.note_copy(access.region.address);
        crew.gm_log.add(access.owner.base,
                        {access.region, step_.site, index, step_.actor.tile, epoch, 1, access.write, atomic, false});
    }
}

void Core::announce() {
    crew.usage.count(step_, buffers);
    for (const auto& observer : observers_) observer->on_step(step_);
}

void Core::announce(const QueueEvent& event) {
    for (const auto& observer : observers_) observer->on_queue(event);
}

bool Core::held() {
    switch (static_cast<Hold>(options.hold)) {
        case Hold::Site: return step_.actor.site_key == options.hold_key;
        case Hold::Pipe: return index_of(step_.pipe) == options.hold_key;
        case Hold::Random: return random_() >> 12 & 1;
        default: return false;
    }
}

void Core::execute(const Step& step) {
    if (!run_step(step, ub)) fault("gather-fault", step.site, Json::object().add("api", step.instruction.api));
    if (options.disturbed_key && step.actor.site_key == options.disturbed_key) disturb(step, ub);
}

const Access& Core::check_scalar(const Element& element, bool write, SiteId site) {
    Instruction scalar;
    scalar.api = scalar_api(element, write);
    (write ? scalar.dst : scalar.a) = {element};
    begin_step(scalar, Pipe::S, site);
    const Allocation owner = element.global ? owner_of(element.address) : Allocation{};
    step_.accesses.assign(
        1, {{element.address, size_of(element.type)}, element.type, write, element.global, element.slot, owner});
    fault_on_bad_addresses();
    // The compiler inserts plain flag pairs, so the scalar unit waits for everything on that pipe and
    // not just for the instruction that it depends on.
    bool depends[kPipes] = {};
    // Nor can it tell which of a queue's buffers a tensor is in, so the same place in the others counts too.
    const auto* piece = buffers.piece(element.slot);
    const Buffers::Buffer* queue = piece ? &buffers.all()[piece->buffer] : nullptr;
    Access access = step_.accesses[0];
    if (queue) access.region.address -= piece->slot.address - buffers.pieces()[queue->first_slot].slot.address;
    for (uint32_t slot = 0; slot < (queue ? queue->slots : 1); ++slot) {
        ordering_.for_each_unordered(Pipe::S, access,
                                     [&](const PastAccess& past) { depends[index_of(past.pipe)] = true; });
        if (queue) access.region.address += queue->bytes;
    }
    for (int pipe = 1; pipe < kPipes && auto_sync && element.slot != kRawSlot; ++pipe) {
        if (!depends[pipe]) continue;
        ordering_.join(Pipe::S, static_cast<Pipe>(pipe));
        drain(static_cast<Pipe>(pipe));
    }
    announce();
    return step_.accesses[0];
}

void Core::record_scalar_stores(SiteId site, const Region& region) {
    step_.pipe = Pipe::S;
    step_.site = site;
    step_.accesses.assign(1, {region, Type::U8, true, false, -1, {}});
    ordering_.record(step_);
}

void Core::hold_scalar_store(const Element& element, uint64_t bits) {
    Step store;
    store.instruction = {Op::Duplicate, scalar_api(element, true), {element}, {}, {}, {}, {}, bits};
    store.coverage = {1, 1, 1, 1};
    store.pipe = Pipe::S;
    pipes_.submit(store, true);
}

void Core::set_flag(const Flag& flag, SiteId site) {
    if (flag.from == flag.to && flag.from < Pipe::Cube) fence(flag.from);
    if (!is_plain_flag(flag)) return;
    for (size_t i = 0; site != kNoSite && i < observers_.size(); ++i) observers_[i]->on_flag(flag, true, site);
    ordering_.set(flag);
    pipes_.set(flag);
}

void Core::wait_flag(const Flag& flag, SiteId site) {
    if (!is_plain_flag(flag)) return;
    for (size_t i = 0; site != kNoSite && i < observers_.size(); ++i) observers_[i]->on_flag(flag, false, site);
    ordering_.wait(flag);
    pipes_.wait(flag, site);
}

void Core::fence(Pipe pipe) {
    ordering_.fence(pipe);
    pipes_.fence(pipe);
}

void Core::barrier_all() {
    for (const auto& observer : observers_) observer->on_barrier_all();
    pipes_.drain_all();
    ordering_.join_all();
}

// The compiler flushes the scalar cache at the end of a kernel.
void Core::end(bool finished) {
    if (finished) {
        scalars.pause();
        pipes_.drain_all();
        scalars.clean_cache();
    }
    scalars.close_runs();
    crew.usage.offer_layout(buffers);
    for (const auto& observer : observers_) observer->on_core_end(finished);
}

}  // namespace ascend_emu
