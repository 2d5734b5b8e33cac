// What a core's own synchronisation guarantees: vector clocks over its pipes, and the accesses
// that a later instruction could still race with. Nothing here depends on the schedule.
#pragma once

#include <array>
#include <map>
#include <vector>

#include "step.h"

namespace ascend_emu {

// A flag of one event type. Ids from kQueueFlags up belong to queue slots that got none of the hardware's.
struct Flag {
    Pipe from, to;
    int32_t id;

    size_t key() const { return (id * kPipes + index_of(from)) * kPipes + index_of(to); }
};
constexpr int32_t kEventIds = 8;
constexpr int32_t kHiddenFlag = 8;
constexpr int32_t kQueueFlags = 9;

// A pipe starts its instructions in order, but one may end after up to this many later ones.
// The figure is that of the vendor's race checker.
constexpr uint64_t kPipeWindow = 16;

struct PastAccess {
    Region region;
    uint64_t time;
    SiteId site;
    Pipe pipe;
    bool write, atomic;
};

class Ordering {
public:
    void set(const Flag& flag);
    void wait(const Flag& flag);
    void join(Pipe waiter, Pipe awaited);
    void fence(Pipe pipe) { clocks_[index_of(pipe)][index_of(pipe)] = issued_[index_of(pipe)]; }
    void join_all() { clocks_[0] = issued_; }
    void record(const Step& step);

    // Calls visit(past) for each earlier access that conflicts with this one and that nothing orders before it.
    template <typename Visit>
    void for_each_unordered(Pipe pipe, const Access& access, Visit visit) const {
        for_each_outstanding(pipe, access, [&](const PastAccess& past) {
            if (past.region.overlaps(access.region)) visit(past);
        });
    }

    // The widest range around a scalar access in which nothing unordered is outstanding.
    Region quiet_range(const Access& access) const;

private:
    using Clock = std::array<uint64_t, kPipes>;                               // what is known to have ended, by pipe
    using Logs = std::array<std::array<std::vector<PastAccess>, 2>, kPipes>;  // by pipe, then reads and writes

    template <typename Visit>
    void for_each_outstanding(Pipe pipe, const Access& access, Visit visit) const {
        const auto found = access.global ? gm_history_.find(access.owner.base) : gm_history_.end();
        if (access.global && found == gm_history_.end()) return;
        const Logs& logs = access.global ? found->second : ub_history_;
        for (int other = pipe == Pipe::S; other < kPipes; ++other) {
            uint64_t seen = std::max(clocks_[index_of(pipe)][other], clocks_[0][other]);
            if (other == index_of(pipe) && issued_[other] > kPipeWindow)
                seen = std::max(seen, issued_[other] - kPipeWindow);
            for (int written = !access.write; written < 2 && seen < issued_[other]; ++written) {
                const auto& log = logs[other][written];
                for (auto past = log.rbegin(); past != log.rend() && past->time > seen; ++past) visit(*past);
            }
        }
    }
    Clock when_drained(Pipe pipe) const;

    Clock issued_{};
    std::array<Clock, kPipes> clocks_{};
    std::vector<std::vector<Clock>> flags_;
    Logs ub_history_;
    std::map<uint64_t, Logs> gm_history_;  // by allocation
};

}  // namespace ascend_emu
