// Two cores touch the same bytes of GM, one of them writing, and neither SyncAll nor a cross-core flag orders them.
// Handshakes through memory are not followed here: running the cores in another order shows whether they suffice.
#include "core_race.h"

namespace ascend_emu {
namespace {

bool conflict(const GmAccess& a, const GmAccess& b) {
    return a.core != b.core && (a.write || b.write) && !(a.atomic && b.atomic);
}

// `allocation` is 0 in a local memory.
void report_race(const GmAccess& earlier, const GmAccess& later, Space space, uint64_t allocation, const Region& shared,
                 Hazards& hazards) {
    const GmAccess &writer = later.write ? later : earlier, &other = later.write ? earlier : later;
    Json* facts = hazards.note(space == Space::GM ? "core-race" : "handover-race", writer.site, writer.core,
                               writer.tile, other.site);
    if (!facts) return;
    facts->add("other_core", other.core).add("other_writes", other.write).add("allocation", allocation);
    facts->add("space", name_of(space));
    facts->add("atomic", earlier.atomic || later.atomic).add("bytes", shared.bytes);
    facts->add("begin", static_cast<int64_t>(shared.address - allocation)).add("other_was_first", later.write);
    // A flag was set after the earlier access, but on a pipe that does not wait for it.
    if (later.known && later.known->ended(earlier.core, Pipe::S) > earlier.interval)
        facts->add("unawaited_pipe", name_of(earlier.pipe)).add("set_site", later.known->last_set(earlier.core));
    // The store comes after this reader has had its data once, or before it has had what an earlier store left.
    facts->add("is_reuse", writer.tile > 0 && !other.write && (later.write || other.known));
}

// Goes through a tensor's accesses in the order in which they ran. That order respects the flags, so each needs
// comparing only with the last plain store to its bytes, and with the loads and atomic stores since.
class Replay {
public:
    Replay(Space space, uint64_t allocation, Hazards& hazards)
        : space_(space), allocation_(allocation), hazards_(hazards) {
        stretches_[0];
    }

    void add(const GmAccess& access) {
        const Region& region = access.region;
        for (uint64_t run = 0, at = region.address; run < region.count; ++run, at += region.step) {
            auto stretch = split_at(at);
            const auto end = split_at(at + region.bytes);
            const auto first = stretch;
            for (; stretch != end; ++stretch) visit(access, stretch);
            if (access.write && !access.atomic) stretches_.erase(std::next(first), end);
        }
    }

private:
    // By the first of some bytes, which reach up to the next entry: the accesses that still count there.
    using Stretches = std::map<uint64_t, std::vector<const GmAccess*>>;

    Stretches::iterator split_at(uint64_t address) {
        const auto before = std::prev(stretches_.upper_bound(address));
        return before->first == address ? before : stretches_.emplace_hint(std::next(before), address, before->second);
    }

    void visit(const GmAccess& access, Stretches::iterator stretch) {
        std::vector<const GmAccess*>& past = stretch->second;
        const GmAccess** own = nullptr;
        for (const GmAccess*& earlier : past) {
            if (earlier->core == access.core && earlier->site == access.site) own = &earlier;
            if (!conflict(*earlier, access) || earlier->precedes(access) || access.precedes(*earlier)) continue;
            const Region shared{stretch->first, std::next(stretch)->first - stretch->first};
            report_race(*earlier, access, space_, allocation_, shared, hazards_);
        }
        if (access.write && !access.atomic) {
            past.assign(1, &access);
        } else if (own) {
            *own = &access;
        } else {
            past.push_back(&access);
        }
    }

    const Space space_;
    const uint64_t allocation_;
    Hazards& hazards_;
    Stretches stretches_;
};

void find_core_races(const GmLog& log, Hazards& hazards) {
    for (const auto& [allocation, tensor] : log.tensors()) {
        if (!tensor.written) continue;
        std::vector<const GmAccess*> accesses;
        for (const GmAccess& access : tensor.accesses) accesses.push_back(&access);
        // Without flags, every conflict is a race, and a sweep by address finds those quickest.
        const bool has_flags = std::any_of(accesses.begin(), accesses.end(),
                                           [](const GmAccess* access) { return access->known != nullptr; });
        bool has_conflict = false;
        for_each_overlap(accesses, 1,
                         [&, base = allocation](const GmAccess& a, const GmAccess& b, const Region& shared) {
                             if (!conflict(a, b)) return;
                             has_conflict = true;
                             if (!has_flags)
                                 report_race(&a < &b ? a : b, &a < &b ? b : a, Space::GM, base, shared, hazards);
                         });
        if (!has_conflict || !has_flags) continue;
        Replay replay(Space::GM, allocation, hazards);
        for (const GmAccess* access : accesses) replay.add(*access);
    }
}

const AuditRegistration core_race(find_core_races);

}  // namespace

void find_group_races(const GmLog& log, uint64_t memory, Hazards& hazards) {
    Replay replay(static_cast<Space>(memory % 2), 0, hazards);
    for (const GmAccess& access : log.tensors().at(memory).accesses) replay.add(access);
}

}  // namespace ascend_emu
