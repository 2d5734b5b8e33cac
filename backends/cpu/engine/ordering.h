// What a core's own synchronisation guarantees: vector clocks over its pipes, and the accesses
// that a later instruction could still race with. Nothing here depends on the schedule.
#pragma once

#include <array>
#include <deque>
#include <map>
#include <vector>

#include "step.h"

namespace ascend_emu {

// A flag of one event type. Ids from kQueueFlags up belong to queue slots.
struct Flag {
    Pipe from, to;
    int32_t id;

    int32_t key() const { return (id * kPipes + index_of(from)) * kPipes + index_of(to); }
};
constexpr int32_t kQueueFlags = 8;

struct PastAccess {
    Region region;
    uint64_t time;
    SiteId site;
    Pipe pipe;
    bool write;
};

class Ordering {
public:
    void set(const Flag& flag);
    void wait(const Flag& flag);
    void join(Pipe waiter, Pipe awaited);
    void join_all();
    void record(const Step& step);

    // Calls visit(past) for each earlier access on another pipe that conflicts with this one
    // and that nothing orders before it.
    template <typename Visit>
    void for_each_unordered(Pipe pipe, const Access& access, Visit visit) const {
        for_each_outstanding(pipe, access, [&](const PastAccess& past) {
            if (past.region.overlaps(access.region)) visit(past);
        });
    }

    // The widest range around a scalar UB access in which nothing unordered is outstanding.
    Region quiet_range(const Access& access) const;

private:
    using Clock = std::array<uint64_t, kPipes>;
    using Logs = std::array<std::array<std::vector<PastAccess>, 2>, kPipes>;  // by pipe, then reads and writes

    template <typename Visit>
    void for_each_outstanding(Pipe pipe, const Access& access, Visit visit) const {
        const auto logs = history_.find(access.owner.base);
        if (logs == history_.end()) return;
        for (int other = 1; other < kPipes; ++other) {
            if (other == index_of(pipe)) continue;
            const uint64_t seen = std::max(clocks_[index_of(pipe)][other], clocks_[0][other]);
            for (int written = !access.write; written < 2; ++written) {
                const auto& log = logs->second[other][written];
                for (auto past = log.rbegin(); past != log.rend() && past->time > seen; ++past) visit(*past);
            }
        }
    }
    Clock& clock_after_issue(Pipe pipe);

    std::array<Clock, kPipes> clocks_{};
    std::map<int32_t, std::deque<Clock>> flags_;
    std::map<uint64_t, Logs> history_;  // by GM allocation; 0 is UB
};

}  // namespace ascend_emu
