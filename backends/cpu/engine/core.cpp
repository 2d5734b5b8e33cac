#include "core.h"

#include "launch.h"
#include "options.h"

namespace ascend_emu {
namespace {

// torch_npu carves tensors from segments of 2 MiB or more, so nearer overruns land in mapped memory.
constexpr uint64_t kSegmentBytes = 2u << 20;
constexpr uint64_t kPollsBeforeYield = 256;

Pipe pipe_for(const Instruction& in) {
    if (in.op != Op::Copy) return Pipe::V;
    return in.a.global ? Pipe::MTE2 : in.dst.global ? Pipe::MTE3 : Pipe::V;
}

uint32_t alignment_of(const Instruction& in, const Operand& operand) {
    if (&operand != &in.dst || in.op < Op::ReduceBlock) return kBlockBytes;
    const uint32_t size = size_of(operand.type);
    return in.op == Op::ReduceBlock ? 8 * size : in.result == FoldResult::Value ? size : fold_bytes(in, 1);
}

bool is_plain_flag(const Flag& flag) { return flag.from < Pipe::Cube && flag.to < Pipe::Cube && flag.from != flag.to; }

}  // namespace

Core::Core(Launch& launch, int64_t core_index, UnifiedBuffer& memory)
    : index(core_index),
      ub(memory),
      launch_(launch),
      pipes_([this](const Step& step) { execute(step); },
             [this](const Pipes::Stall& stall) {
                 Json facts = Json::object();
                 facts.add("from", name_of(stall.flag.from)).add("to", name_of(stall.flag.to)).add("id", stall.flag.id);
                 fault("wait-hang", stall.site == kNoSite ? site_here() : stall.site, facts);
             }),
      random_(static_cast<uint32_t>(options.hold_key * 7919 + core_index * 104729 + 1)) {
    ub.reset(options.ub_bytes, options.widen != 0);
}

SiteId Core::site_here() { return launch_.site_here(); }

void Core::note(const char* kind, SiteId other_site) {
    launch_.hazards.note(kind, site_here(), index, kNoTile, other_site);
}

void Core::fault(const char* kind, SiteId site, const Json& facts, SiteId other_site) {
    launch_.abort(kind, site, site == step_.site ? step_.tile : kNoTile, facts, other_site);
}

void Core::begin_step(const Instruction& instruction, Pipe pipe) {
    step_.instruction = instruction;
    step_.pipe = pipe;
    step_.site = site_here();
    if (step_.site >= static_cast<SiteId>(visits_.size())) visits_.resize(step_.site + 1);
    step_.tile = visits_[step_.site]++;
    step_.atomic = pipe == Pipe::MTE3 ? atomic : Atomic::None;
    step_.atomic_type = atomic_type;
    const auto widen = static_cast<Widen>(options.widen);
    step_.widened =
        widen == Widen::Everything || (widen == Widen::AllButSite && launch_.key_of(step_.site) != options.widen_key);
}

void Core::issue(const Instruction& instruction) {
    begin_step(instruction, pipe_for(instruction));
    Instruction& in = step_.instruction;
    if (in.op != Op::Copy) step_.coverage = mask.resolve(in);
    if (in.burst.padded) {
        if (in.burst.has_value) pad_value = in.scalar;
        in.scalar = pad_value;
    }
    find_accesses(step_);
    if (const auto* source = buffers.piece(in.a.slot); in.op == Op::Gather && source && !step_.accesses.empty()) {
        step_.accesses.front().region = {source->slot.address, source->slot.bytes};
    }
    fault_on_bad_addresses();
    announce();
    ordering_.record(step_);
    for (auto& ranges : quiet_) ranges[0] = ranges[1] = {};
    pipes_.submit(step_, held());
}

void Core::announce() {
    for (const auto& observer : launch_.observers) observer->on_step(*this, step_);
}

void Core::fault_on_bad_addresses() {
    const Instruction& in = step_.instruction;
    for (const Access& access : step_.accesses) {
        const Region& region = access.region;
        const Allocation& owner = access.owner;
        const bool mapped = access.global ? owner.base && region.address + kSegmentBytes >= owner.base &&
                                                region.end() <= owner.base + owner.padded + kSegmentBytes
                                          : region.end() <= ub.size();
        if (mapped) continue;
        Json facts = Json::object().add("api", in.api).add("write", access.write).add("allocation", owner.base);
        facts.add("begin", static_cast<int64_t>(region.address - owner.base))
            .add("bytes", region.end() - region.address);
        facts.add("size", access.global ? owner.bytes : ub.size()).add("allocated", buffers.peak());
        fault(access.global ? "gm-fault" : "ub-fault", step_.site, facts, buffers.site_of(access.slot));
    }
    if (step_.accesses.empty() || step_.pipe == Pipe::S) return;
    for (const Operand* operand : {&in.dst, &in.a, &in.b, &in.c}) {
        if (operand->type == Type::None || operand->global || operand->address % alignment_of(in, *operand) == 0)
            continue;
        fault("ub-misaligned", step_.site, Json::object().add("api", in.api).add("address", operand->address),
              buffers.site_of(operand->slot));
    }
}

bool Core::held() {
    switch (static_cast<Hold>(options.hold)) {
        case Hold::Site: return launch_.key_of(step_.site) == options.hold_key;
        case Hold::Pipe: return index_of(step_.pipe) == options.hold_key;
        case Hold::Random: return random_() >> 12 & 1;
        default: return false;
    }
}

void Core::execute(const Step& step) {
    if (step.instruction.op == Op::Copy) return run_copy(step, ub);
    if (step.instruction.op >= Op::ReducePair) return run_reduction(step, ub);
    if (!run_lanes(step, ub)) fault("gather-fault", step.site, Json::object());
}

// The compiler's automatic synchronisation: a plain flag pair, so the scalar unit waits for
// everything on that pipe and not just for the instruction that it depends on.
void Core::order_scalar_access(const Access& access) {
    bool depends[kPipes] = {};
    ordering_.for_each_unordered(Pipe::S, access, [&](const PastAccess& past) { depends[index_of(past.pipe)] = true; });
    for (int pipe = 1; pipe < kPipes; ++pipe) {
        if (depends[pipe]) scalar_waits_for(static_cast<Pipe>(pipe));
    }
}

void* Core::scalar_access(const Operand& element, bool write) {
    const Region bytes{element.address, size_of(element.type)};
    if (!element.global && (quiet_[write][0].covers(bytes) || quiet_[write][1].covers(bytes)))
        return ub.at(element.address);
    return slow_scalar_access(element, write);
}

void* Core::slow_scalar_access(const Operand& element, bool write) {
    const Region bytes{element.address, size_of(element.type)};
    const Access access{bytes, write, element.global, element.slot,
                        element.global ? allocation_near(bytes.address) : Allocation{}};
    const auto* piece = buffers.piece(element.slot);
    const Region home = piece ? Region{piece->slot.address, piece->slot.bytes} : Region{0, ub.size()};
    if (launch_.kernel.auto_sync) order_scalar_access(access);

    if (!element.global && launch_.kernel.auto_sync && home.covers(bytes) && home.end() <= ub.size()) {
        const Region quiet = ordering_.quiet_range(access);
        const uint64_t begin = std::max(quiet.address, home.address);
        quiet_[write][1] = quiet_[write][0];
        quiet_[write][0] = {begin, std::min(quiet.end(), home.end()) - begin};
        return ub.at(element.address);
    }

    Instruction scalar;
    scalar.api = write ? "SetValue" : "GetValue";
    (write ? scalar.dst : scalar.a) = element;
    begin_step(scalar, Pipe::S);
    step_.accesses.assign(1, access);
    fault_on_bad_addresses();
    announce();
    if (!element.global) return ub.at(element.address);

    // A core that keeps reading one address is polling it, and the others must get their turn.
    polls_ = element.address == polled_address_ ? polls_ + 1 : 0;
    polled_address_ = element.address;
    if (polls_ % kPollsBeforeYield == kPollsBeforeYield - 1) {
        pipes_.drain(Pipe::MTE3);
        launch_.yield();
    }
    if (Region{access.owner.base, access.owner.padded}.covers(bytes)) return reinterpret_cast<void*>(element.address);
    fill_with_dirt(stray_element_, sizeof(stray_element_));
    return stray_element_;
}

void Core::set_flag(const Flag& flag, SiteId site) {
    if (!is_plain_flag(flag)) return;
    for (const auto& observer : launch_.observers) observer->on_flag(*this, flag, true, site);
    ordering_.set(flag);
    pipes_.set(flag);
}

void Core::wait_flag(const Flag& flag, SiteId site) {
    if (!is_plain_flag(flag)) return;
    for (const auto& observer : launch_.observers) observer->on_flag(*this, flag, false, site);
    ordering_.wait(flag);
    pipes_.wait(flag, site);
}

void Core::scalar_waits_for(Pipe pipe) {
    ordering_.join(Pipe::S, pipe);
    pipes_.drain(pipe);
}

void Core::barrier_all() {
    pipes_.drain_all();
    ordering_.join_all();
}

}  // namespace ascend_emu
