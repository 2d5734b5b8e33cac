#include "ordering.h"

namespace ascend_emu {
namespace {

constexpr size_t kHistoryLimit = 8192;
constexpr size_t kRecentAccesses = 8;

template <typename Clock>
void merge_clock(Clock& into, const Clock& from) {
    for (int pipe = 0; pipe < kPipes; ++pipe) into[pipe] = std::max(into[pipe], from[pipe]);
}

}  // namespace

// The scalar unit issues everything, so whatever it has waited for precedes all later instructions.
Ordering::Clock Ordering::when_drained(Pipe pipe) const {
    Clock clock = clocks_[index_of(pipe)];
    merge_clock(clock, clocks_[0]);
    clock[index_of(pipe)] = issued_[index_of(pipe)];
    return clock;
}

void Ordering::set(const Flag& flag) {
    if (flag.key() >= flags_.size()) flags_.resize(flag.key() + 1);
    flags_[flag.key()].push_back(when_drained(flag.from));
}

// A wait issued ahead of its set gains no edge here. That can only add a suspected race, which the
// schedules then clear, since they do honour the flag.
void Ordering::wait(const Flag& flag) {
    if (flag.key() >= flags_.size() || flags_[flag.key()].empty()) return;
    auto& pending = flags_[flag.key()];
    merge_clock(clocks_[index_of(flag.to)], pending.front());
    pending.erase(pending.begin());
}

void Ordering::join(Pipe waiter, Pipe awaited) { merge_clock(clocks_[index_of(waiter)], when_drained(awaited)); }

void Ordering::record(const Step& step) {
    const int pipe = index_of(step.pipe);
    const uint64_t time = ++issued_[pipe];
    for (const Access& access : step.accesses) {
        auto& log = (access.global ? gm_history_[access.owner.base] : ub_history_)[pipe][access.write];
        if (!log.empty() && log.back().time <= clocks_[0][pipe]) log.clear();
        // Whatever races with a covered access also races with the one that covers it, unless only that is atomic.
        const auto recent = log.end() - std::min(log.size(), kRecentAccesses);
        const auto covered = [&](const PastAccess& past) {
            return access.region.covers(past.region) && past.atomic == step.is_atomic();
        };
        log.erase(std::remove_if(recent, log.end(), covered), log.end());
        if (log.size() >= kHistoryLimit) log.erase(log.begin(), log.begin() + kHistoryLimit / 2);
        log.push_back({access.region, time, step.site, step.pipe, access.write, step.is_atomic()});
    }
}

Region Ordering::quiet_range(const Access& access) const {
    uint64_t begin = 0, end = UINT64_MAX;
    const Region& own = access.region;
    for_each_outstanding(Pipe::S, access, [&](const PastAccess& past) {
        if (past.region.address < own.address) begin = std::max(begin, std::min(past.region.end(), own.address));
        if (past.region.end() > own.end()) end = std::min(end, std::max(past.region.address, own.end()));
    });
    return {begin, end - begin};
}

}  // namespace ascend_emu
