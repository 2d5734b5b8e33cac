// What ties a core to the others: their flags and, on Ascend 950, the memories of its group. There a cube core writes
// to the UB of its vector cores, and those to its L1.
#include "../launch/core_scheduler.h"
#include "../options.h"
#include "core.h"

namespace ascend_emu {

SharedClock Core::end_interval(Pipe pipe, SiteId site) {
    scalars.close_runs();
    const Ordering::Clock ended = ordering_.when_drained(pipe);
    CrossClock::Counts counts;
    std::copy(ended.begin(), ended.end(), counts.begin());
    counts[index_of(Pipe::S)] = ++interval;
    const SharedClock& known = known_to(pipe);
    const auto told = known ? std::make_shared<CrossClock>(*known) : std::make_shared<CrossClock>();
    told->add(index, counts, site);
    return told;
}

void Core::learn(Pipe pipe, const CrossClock& told) {
    knowledge_.learn(pipe, pipe == Pipe::S ? 0 : ordering_.count(pipe), told);
    ++interval;
}

void Core::await(const PipeQueues::Link& link) {
    for (pipes_.send_sets(); !link.is_open(); pipes_.send_sets()) {
        const PipeQueues::Link* earlier = pipes_.first_closed_link();
        const PipeQueues::Link& blamed = earlier ? *earlier : link;
        scheduler.wait_until(
            blamed.api, [&] { return link.is_open() || pipes_.has_open_link(); }, blamed.explain, blamed.site);
    }
}

void Core::on_stall(const PipeQueues::Stall& stall) {
    if (pipes_.first_closed_link()) {
        if (!pipes_.has_open_link()) pipes_.send_sets();
        if (const PipeQueues::Link* link = pipes_.first_closed_link())
            scheduler.wait_until(link->api, [this] { return pipes_.has_open_link(); }, link->explain, link->site);
        return pipes_.send_sets();
    }
    const Flag& flag = stall.flag;
    Json facts = Json::object().add("from", name_of(flag.from)).add("to", name_of(flag.to));
    facts.add("id", flag.is_of_mutex() ? flag.id - kMutexFlags : flag.id);
    fault(flag.is_of_mutex() ? "mutex-hang" : "wait-hang", stall.site == kNoSite ? site_here() : stall.site, facts);
}

// Returns the core that has this memory of a step, or null if the group lacks that core. A client of a Matmul object
// keeps an L1 of its own.
Core* Core::owner_in_group(const Step& step, Space space) const {
    if (place.kind == CoreKind::Cube && space == Space::UB)
        return scheduler.core_at(place.own_lane(step.instruction.lane));
    if (place.kind == CoreKind::Vector && space == Space::L1 && !matmul_service.has_client)
        return scheduler.core_at(place.own_cube());
    return const_cast<Core*>(this);
}

void Core::reach_into_group(const Step& step) {
    const Operand& dst = step.instruction.dst;
    if (dst.space > Space::L1 || dst.type == Type::None || !scheduler.launch.shares_local_memories()) return;
    const Core* owner = owner_in_group(step, dst.space);
    if (!owner) refuse("second vector core in a kernel of this type");
    if (owner != this) memories[dst.space].view(owner->memories[dst.space]);
}

// Afterwards no access to another core's memory is left in the step.
void Core::share_with_group() {
    auto& accesses = step_.accesses;
    for (auto access = accesses.begin(); access != accesses.end();) {
        Core* owner = access->space <= Space::L1 ? owner_in_group(step_, access->space) : nullptr;
        const bool is_shared = owner && (owner->place.kind == CoreKind::Cube) == (access->space == Space::L1);
        if (is_shared) {
            const uint64_t memory = uint64_t{2} * owner->index + index_of(access->space);
            scheduler.group_log.add(memory, logged_as(*access, step_.site, step_.actor.tile, step_.pipe), 0);
            if (owner != this) scheduler.shared_memories.insert(memory);
        }
        if (!is_shared || owner == this) {
            ++access;
            continue;
        }
        for (const auto& observer : owner->observers_) observer->on_write_from_group(*access);
        access = accesses.erase(access);
    }
}

}  // namespace ascend_emu
