#include "cross_core_flags.h"

namespace ascend_emu {
namespace {

bool is_kernels_own(uint16_t id) { return id < kCrossCoreFlags || id >= kPairFlags; }

}  // namespace

uint16_t CrossCoreFlags::received_as(const Set& set) {
    const bool is_for_a_lane = set.mode == FlagMode::CubeAndOneLane && set.place.kind == CoreKind::Cube;
    return is_for_a_lane ? kPairFlags + set.id % kCrossCoreFlags : set.id;
}

CrossCoreFlags::Parties CrossCoreFlags::parties_of(const Set& set) {
    const CorePlace& place = set.place;
    if (set.mode == FlagMode::CubeAndOneLane) {
        const uint32_t lane = (set.id - kPairFlags) / kCrossCoreFlags;
        if (place.kind == CoreKind::Vector) return {place.number(), 1, place.own_cube().number(), cubes_in(place.mix)};
        return {place.number(), 1, place.own_lane(lane).number(), lane < lanes_in(place.mix)};
    }
    if (set.mode == FlagMode::CubeAndLanes) {
        const int32_t cube = place.own_cube().number(), lane = place.own_lane(0).number();
        if (place.kind == CoreKind::Cube) return {cube, 1, lane, lanes_in(place.mix)};
        return {lane, lanes_in(place.mix), cube, cubes_in(place.mix)};
    }
    const int32_t first_of_kind = place.number() - place.block_index();
    if (set.mode == FlagMode::AllOfAKind) return {first_of_kind, set.of_its_kind, first_of_kind, set.of_its_kind};
    // Vector cores come in pairs, whether or not the launch has cube cores.
    const uint32_t pair = place.block_index() & ~1, lanes = std::min(2u, set.of_its_kind - pair);
    const int32_t first = first_of_kind + pair;
    return {first, lanes, first, lanes};
}

void CrossCoreFlags::set(const Set& set, SiteId site, const SharedClock& clock) {
    const Parties parties = parties_of(set);
    Meeting& meeting = meeting_of(set);
    meeting.pending[set.place.number()].push_back(clock);
    meeting.set_at = site;
    if (meeting.pending.size() < parties.setters) return;

    const auto joined = std::make_shared<CrossClock>();
    for (auto setter = meeting.pending.begin(); setter != meeting.pending.end();) {
        joined->add(*setter->second.front());
        setter->second.pop_front();
        setter = setter->second.empty() ? meeting.pending.erase(setter) : std::next(setter);
    }
    for (uint32_t i = 0; i < parties.receivers; ++i) {
        Counter& counter = counters_[{parties.first_receiver + i, received_as(set)}];
        counter.arrived.push_back(joined);
        counter.set_at = site;
    }
}

size_t CrossCoreFlags::backlog(const Set& set) {
    const Parties parties = parties_of(set);
    const Meeting& meeting = meeting_of(set);
    size_t arrived = 0;
    for (uint32_t i = 0; i < parties.receivers; ++i)
        arrived = std::max(arrived, counters_[{parties.first_receiver + i, received_as(set)}].arrived.size());
    const auto own = meeting.pending.find(set.place.number());
    return arrived + (own == meeting.pending.end() ? 0 : own->second.size());
}

SharedClock CrossCoreFlags::take(int32_t core, uint16_t id, SiteId site) {
    Counter& counter = counters_[{core, id}];
    const SharedClock clock = counter.arrived.front();
    counter.arrived.pop_front();
    ++counter.taken;
    counter.taken_at = site;
    return clock;
}

// A core that has set the flag for cores of its own kind waits for those. Any other waits for the other kind.
void CrossCoreFlags::describe_debt(const CorePlace& waiter, uint16_t id, uint32_t of_its_kind, Json& facts) {
    Set awaited{waiter.kind == CoreKind::Cube ? waiter.own_lane(0) : waiter.own_cube(), FlagMode::CubeAndLanes, id, 0};
    bool has_setters = is_mixed(waiter.mix);
    for (const FlagMode mode : {FlagMode::AllOfAKind, FlagMode::BothLanes}) {
        if (!meeting_of({waiter, mode, id, of_its_kind}).pending.count(waiter.number())) continue;
        awaited = {waiter, mode, id, of_its_kind};
        has_setters = true;
    }
    if (id >= kPairFlags && waiter.kind == CoreKind::Cube)
        awaited = {waiter.own_lane((id - kPairFlags) / kCrossCoreFlags), FlagMode::CubeAndOneLane, id, 0};
    if (id >= kPairFlags && waiter.kind == CoreKind::Vector)
        awaited = {waiter.own_cube(), FlagMode::CubeAndOneLane,
                   static_cast<uint16_t>(id + waiter.lane * kCrossCoreFlags), 0};
    Json debtors = Json::array();
    const Parties parties = parties_of(awaited);
    const Meeting& meeting = meeting_of(awaited);
    for (uint32_t i = 0; has_setters && i < parties.setters; ++i) {
        if (!meeting.pending.count(parties.first + i)) debtors.add(parties.first + i);
    }
    if (is_kernels_own(id)) facts.add("flag", id % kPairFlags);
    facts.add("owed_by", debtors).add("passed", counters_[{waiter.number(), id}].taken);
    facts.add("set_site", has_setters ? meeting.set_at : kNoSite);
}

void CrossCoreFlags::note_leftovers(Hazards& hazards) const {
    for (const auto& [key, counter] : counters_) {
        if (counter.arrived.empty() || !is_kernels_own(key.second)) continue;
        if (Json* facts = hazards.note("cross-flag-left", counter.set_at, key.first))
            facts->add("id", key.second % kPairFlags).add("count", counter.arrived.size());
    }
}

void CrossCoreFlags::note_unawaited_lanes(Hazards& hazards) const {
    for (const auto& [key, counter] : counters_) {
        const auto [core, id] = key;
        if (id < kPairFlags || core < kCubeBesideVectors || counter.taken || counter.arrived.empty()) continue;
        const auto sibling = counters_.find({core, id ^ kCrossCoreFlags});
        if (sibling == counters_.end() || !sibling->second.taken || sibling->second.set_at != counter.set_at) continue;
        if (Json* facts = hazards.note("lane-not-awaited", sibling->second.taken_at, core, kNoTile, counter.set_at))
            facts->add("id", id - kPairFlags)
                .add("taken_id", (id ^ kCrossCoreFlags) - kPairFlags)
                .add("lane", (id - kPairFlags) / kCrossCoreFlags);
    }
}

}  // namespace ascend_emu
