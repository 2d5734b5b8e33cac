// The happens-before order that a core's own synchronisation guarantees. It is kept as vector clocks over the pipes,
// against which the history of each memory is read. Nothing here depends on the schedule.
#pragma once

#include <array>
#include <map>
#include <vector>

#include "../memory/local_memory.h"
#include "step.h"

namespace ascend_emu {

// A flag of one event type. After the hardware's ids come those of our own calls, and those of mutexes, and from
// kQueueFlags up those of queue slots that got none of the hardware's.
constexpr int32_t kEventIds = 8;
constexpr int32_t kHiddenFlag = 8;
constexpr int32_t kLaggingFlag = 9;
constexpr int32_t kUnitFlag = 10;
constexpr int32_t kNoticeFlag = 11;
constexpr int32_t kMutexFlags = 12;
constexpr int32_t kQueueFlags = kMutexFlags + kMutexIds;

struct Flag {
    Pipe from, to;
    int32_t id;

    // A mutex is unlocked for whichever pipe locks it next.
    bool is_of_mutex() const { return id >= kMutexFlags && id < kQueueFlags; }
    size_t key() const { return (id * kPipes + index_of(from)) * kPipes + index_of(is_of_mutex() ? from : to); }
};

// A pipe starts its instructions in order, but one may end after up to this many later ones.
// The figure is that of the vendor's race checker.
constexpr uint64_t kPipeWindow = 16;

class Ordering {
public:
    // A clock says for each pipe how many of its instructions are known to have ended.
    using Clock = std::array<uint64_t, kPipes>;

    explicit Ordering(LocalMemories& memories) : memories_(memories) {}

    void set(const Flag& flag);
    void wait(const Flag& flag);
    void join(Pipe waiter, Pipe awaited);
    void fence(Pipe pipe) { clocks_[index_of(pipe)][index_of(pipe)] = issued_[index_of(pipe)]; }
    void join_all() { clocks_[kScalar] = issued_; }
    void record(const Step& step);

    // Counts something that takes its turn on a pipe and touches no memory. Returns its time.
    uint64_t count(Pipe pipe) { return ++issued_[index_of(pipe)]; }
    // Returns how many instructions of the other pipe are known to end before the next one of this pipe begins.
    uint64_t ended_before(Pipe pipe, Pipe other) const { return ended_for(pipe, index_of(other)); }

    uint64_t issued(Pipe pipe) const { return issued_[index_of(pipe)]; }
    // Returns what is known to have ended once this pipe has run all that it has been given.
    Clock when_drained(Pipe pipe) const;

    // Returns the pipes with an instruction that may end after the next one of this pipe has begun. Mostly there is
    // none.
    PipeSet unsettled_for(Pipe pipe) const {
        PipeSet unsettled = 0;
        for (PipeSet others = used_; others; others &= others - 1) {
            const int other = __builtin_ctz(others);
            if (ended_for(pipe, other) < issued_[other]) unsettled |= 1u << other;
        }
        return pipe == Pipe::S ? unsettled & ~pipe_set({Pipe::S}) : unsettled;  // scalar accesses end in order
    }

    // Calls visit(past) for each earlier access of those pipes that conflicts with this one, and that nothing orders
    // before it.
    template <typename Visit>
    void for_each_unordered(Pipe pipe, PipeSet unsettled, const Access& access, Visit visit) const {
        for_each_outstanding(pipe, unsettled, access, [&](const AccessFile& file, uint64_t ended) {
            if (!file.spans_any_of(access.region)) return;
            file.for_each_after(ended, [&](const PastAccess& past) {
                if (past.region.overlaps(access.region)) visit(past);
            });
        });
    }

    // Returns a wide range around a scalar access in which nothing unordered is outstanding.
    Region quiet_range(const Access& access) const;

private:
    // The scalar unit issues everything, so whatever it has waited for precedes all later instructions.
    static constexpr int kScalar = index_of(Pipe::S);

    // Returns null for a tensor in GM that this core has not touched.
    const AccessHistory* find_history(const Access& access) const {
        if (!access.in_gm()) return &memories_[access.space].history;
        const auto found = gm_histories_.find(access.owner.base);
        return found == gm_histories_.end() ? nullptr : &found->second;
    }

    // Returns how many instructions of the other pipe are known to end before the next one of this pipe begins.
    uint64_t ended_for(Pipe pipe, int other) const {
        const uint64_t ended = std::max(clocks_[index_of(pipe)][other], clocks_[kScalar][other]);
        const bool is_far_behind = other == index_of(pipe) && issued_[other] > ended + kPipeWindow;
        return is_far_behind ? issued_[other] - kPipeWindow : ended;
    }

    // Calls visit(file, ended) for each file of the same memory with accesses after `ended`, unless both only read.
    template <typename Visit>
    void for_each_outstanding(Pipe pipe, PipeSet unsettled, const Access& access, Visit visit) const {
        const AccessHistory* history = find_history(access);
        if (!history) return;
        for (PipeSet others = history->pipes() & unsettled; others; others &= others - 1) {
            const int other = __builtin_ctz(others);
            const uint64_t ended = ended_for(pipe, other);
            const auto visit_file = [&](const AccessFile& file) { visit(file, ended); };
            if (access.write) history->for_each_file_after(other, false, ended, visit_file);
            history->for_each_file_after(other, true, ended, visit_file);
        }
    }

    LocalMemories& memories_;
    std::map<uint64_t, AccessHistory> gm_histories_;  // by allocation
    Clock issued_{};
    PipeSet used_ = 0;
    std::array<Clock, kPipes> clocks_{};
    std::vector<std::vector<Clock>> flags_;  // by a flag's key: the clocks of the sets that await their wait
};

}  // namespace ascend_emu
