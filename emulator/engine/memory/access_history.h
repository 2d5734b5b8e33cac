// The accesses of one core to one memory that a later instruction could still race with. See core/ordering.h.
#pragma once

#include <array>
#include <vector>

#include "../core/step.h"

namespace ascend_emu {

struct PastAccess {
    Region region;
    uint64_t time;  // how many instructions its pipe had been given, this one included
    SiteId site;
    Pipe pipe;
    bool write, atomic;
};

class AccessHistory {
public:
    // The accesses of its pipe up to the time `ended` can race with nothing any more, and may be dropped.
    void add(const PastAccess& access, uint64_t ended);

    // Returns the pipes that have ever accessed this memory.
    PipeSet pipes() const { return pipes_; }

    // Calls visit(past) for each read, or each write, that a pipe made after `time`. The latest comes first.
    template <typename Visit>
    void for_each_after(int pipe, bool write, uint64_t time, Visit visit) const {
        const std::vector<PastAccess>& log = logs_[pipe][write];
        for (auto past = log.rbegin(); past != log.rend() && past->time > time; ++past) visit(*past);
    }

private:
    PipeSet pipes_ = 0;
    std::array<std::array<std::vector<PastAccess>, 2>, kPipes> logs_;  // by pipe, then reads and writes
};

// This runs for every access of every instruction.
__attribute__((always_inline)) inline void AccessHistory::add(const PastAccess& access, uint64_t ended) {
    // A log that nothing ever orders loses its older half at this length, so that a long loop stays cheap.
    constexpr size_t kLongestLog = 8192;
    // Only this many of the latest entries are searched for one that the new access covers.
    constexpr size_t kRecentAccesses = 8;

    pipes_ |= pipe_set({access.pipe});
    std::vector<PastAccess>& log = logs_[index_of(access.pipe)][access.write];
    if (!log.empty() && log.back().time <= ended) log.clear();
    // Whatever races with a covered access also races with the one that covers it, unless only that is atomic.
    const auto recent = log.end() - std::min(log.size(), kRecentAccesses);
    const auto is_covered = [&access](const PastAccess& past) {
        return access.region.covers(past.region) && past.atomic == access.atomic;
    };
    log.erase(std::remove_if(recent, log.end(), is_covered), log.end());
    if (log.size() >= kLongestLog) log.erase(log.begin(), log.begin() + kLongestLog / 2);
    log.push_back(access);
}

}  // namespace ascend_emu
