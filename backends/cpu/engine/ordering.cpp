#include "ordering.h"

namespace ascend_emu {
namespace {

constexpr size_t kHistoryLimit = 8192;
constexpr size_t kRecentAccesses = 16;

template <typename Clock>
void merge_clock(Clock& into, const Clock& from) {
    for (int pipe = 0; pipe < kPipes; ++pipe) into[pipe] = std::max(into[pipe], from[pipe]);
}

}  // namespace

// The scalar unit issues everything, so whatever it has waited for precedes all later instructions.
Ordering::Clock& Ordering::clock_after_issue(Pipe pipe) {
    merge_clock(clocks_[index_of(pipe)], clocks_[0]);
    return clocks_[index_of(pipe)];
}

void Ordering::set(const Flag& flag) { flags_[flag.key()].push_back(clock_after_issue(flag.from)); }

// A wait issued ahead of its set gains no edge here. That can only add a suspected race, which the
// schedules then clear, since they do honour the flag.
void Ordering::wait(const Flag& flag) {
    auto& pending = flags_[flag.key()];
    if (pending.empty()) return;
    merge_clock(clocks_[index_of(flag.to)], pending.front());
    pending.pop_front();
}

void Ordering::join(Pipe waiter, Pipe awaited) { merge_clock(clocks_[index_of(waiter)], clocks_[index_of(awaited)]); }

void Ordering::join_all() {
    for (const Clock& clock : clocks_) merge_clock(clocks_[0], clock);
    history_.clear();
}

void Ordering::record(const Step& step) {
    const int pipe = index_of(step.pipe);
    const uint64_t time = ++clock_after_issue(step.pipe)[pipe];
    for (const Access& access : step.accesses) {
        auto& log = history_[access.owner.base][pipe][access.write];
        // Whatever races with a covered access also races with the one that covers it.
        const auto recent = log.end() - std::min(log.size(), kRecentAccesses);
        const auto covered = [&](const PastAccess& past) { return access.region.covers(past.region); };
        log.erase(std::remove_if(recent, log.end(), covered), log.end());
        if (log.size() >= kHistoryLimit) log.erase(log.begin(), log.begin() + kHistoryLimit / 2);
        log.push_back({access.region, time, step.site, step.pipe, access.write});
    }
}

Region Ordering::quiet_range(const Access& access) const {
    uint64_t begin = 0, end = UINT32_MAX;
    const Region& own = access.region;
    for_each_outstanding(Pipe::S, access, [&](const PastAccess& past) {
        if (past.region.address < own.address) begin = std::max(begin, std::min(past.region.end(), own.address));
        if (past.region.end() > own.end()) end = std::min(end, std::max(past.region.address, own.end()));
    });
    return {begin, end - begin};
}

}  // namespace ascend_emu
