// The counters of the flags by which cores signal each other.
//
// A wait knows only the flag's id, and takes one from its own core's counter. The mode of a set says whose counters
// gain one, and when. Each core's sets are counted apart, so a lane that runs ahead does not stand in for the other.
#pragma once

#include <deque>
#include <map>
#include <tuple>

#include "../core/core_kind.h"
#include "../json.h"
#include "../memory/cross_clock.h"
#include "hazards.h"

namespace ascend_emu {

// These are the device's modes. In the last, the id says which lane is meant: see kPairFlags in abi.h.
enum class FlagMode : uint8_t { AllOfAKind, BothLanes, CubeAndLanes, CubeAndOneLane = kPairMode };

class CrossCoreFlags {
public:
    struct Set {
        CorePlace place;
        FlagMode mode;
        uint16_t id;
        uint32_t of_its_kind;  // how many such cores take part in the launch
    };

    void set(const Set& set, SiteId site, const SharedClock& clock);
    // Returns how many sets like this one no wait has taken yet.
    size_t backlog(const Set& set);
    bool is_raised(int32_t core, uint16_t id) { return !counters_[{core, id}].arrived.empty(); }
    SharedClock take(int32_t core, uint16_t id, SiteId site);

    // Adds to the facts of a wait that never ends which cores still owe their set, and where that flag is set.
    void describe_debt(const CorePlace& waiter, uint16_t id, uint32_t of_its_kind, Json& facts);
    // Notes each flag that stays raised into the next kernel.
    void note_leftovers(Hazards& hazards) const;
    // Notes each flag that both lanes set at one line, and of which their cube core has only ever taken one.
    void note_unawaited_lanes(Hazards& hazards) const;

private:
    struct Counter {
        std::deque<SharedClock> arrived;
        uint32_t taken = 0;
        SiteId set_at = kNoSite, taken_at = kNoSite;
    };
    // Cores that must all set a flag before any counter gains one.
    struct Meeting {
        std::map<int32_t, std::deque<SharedClock>> pending;  // by core; none is empty
        SiteId set_at = kNoSite;
    };
    // The cores from `first` on that set the flag together, and those whose counters then gain one.
    struct Parties {
        int32_t first;
        uint32_t setters;
        int32_t first_receiver;
        uint32_t receivers;
    };

    static uint16_t received_as(const Set& set);
    static Parties parties_of(const Set& set);
    Meeting& meeting_of(const Set& set) { return meetings_[{set.id, set.mode, parties_of(set).first}]; }

    std::map<std::pair<int32_t, uint16_t>, Counter> counters_;  // by core and id
    std::map<std::tuple<uint16_t, FlagMode, int32_t>, Meeting> meetings_;
};

}  // namespace ascend_emu
