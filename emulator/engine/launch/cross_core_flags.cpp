#include "cross_core_flags.h"

namespace ascend_emu {

CrossCoreFlags::Parties CrossCoreFlags::parties_of(const Set& set) {
    const CorePlace& place = set.place;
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
        Counter& counter = counters_[{parties.first_receiver + i, set.id}];
        counter.arrived.push_back(joined);
        counter.set_at = site;
    }
}

size_t CrossCoreFlags::backlog(const Set& set) {
    const Parties parties = parties_of(set);
    const Meeting& meeting = meeting_of(set);
    size_t arrived = 0;
    for (uint32_t i = 0; i < parties.receivers; ++i)
        arrived = std::max(arrived, counters_[{parties.first_receiver + i, set.id}].arrived.size());
    const auto own = meeting.pending.find(set.place.number());
    return arrived + (own == meeting.pending.end() ? 0 : own->second.size());
}

SharedClock CrossCoreFlags::take(int32_t core, uint16_t id) {
    Counter& counter = counters_[{core, id}];
    const SharedClock clock = counter.arrived.front();
    counter.arrived.pop_front();
    ++counter.taken;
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
    Json debtors = Json::array();
    const Parties parties = parties_of(awaited);
    const Meeting& meeting = meeting_of(awaited);
    for (uint32_t i = 0; has_setters && i < parties.setters; ++i) {
        if (!meeting.pending.count(parties.first + i)) debtors.add(parties.first + i);
    }
    if (id < kCrossCoreFlags) facts.add("flag", id);
    facts.add("owed_by", debtors).add("passed", counters_[{waiter.number(), id}].taken);
    facts.add("set_site", has_setters ? meeting.set_at : kNoSite);
}

void CrossCoreFlags::note_leftovers(Hazards& hazards) const {
    for (const auto& [key, counter] : counters_) {
        if (counter.arrived.empty() || key.second >= kCrossCoreFlags) continue;
        if (Json* facts = hazards.note("cross-flag-left", counter.set_at, key.first))
            facts->add("id", key.second).add("count", counter.arrived.size());
    }
}

}  // namespace ascend_emu
