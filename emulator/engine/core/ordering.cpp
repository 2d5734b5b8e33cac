#include "ordering.h"

namespace ascend_emu {
namespace {

template <typename Clock>
void merge_clock(Clock& into, const Clock& from) {
    for (int pipe = 0; pipe < kPipes; ++pipe) into[pipe] = std::max(into[pipe], from[pipe]);
}

}  // namespace

Ordering::Clock Ordering::when_drained(Pipe pipe) const {
    Clock clock = clocks_[index_of(pipe)];
    merge_clock(clock, clocks_[kScalar]);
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
    if (flag.from != flag.to) merge_clock(clocks_[index_of(flag.to)], pending.front());
    pending.erase(pending.begin());
}

void Ordering::join(Pipe waiter, Pipe awaited) { merge_clock(clocks_[index_of(waiter)], when_drained(awaited)); }

void Ordering::record(const Step& step) {
    const int pipe = index_of(step.pipe);
    const uint64_t time = ++issued_[pipe];
    used_ |= pipe_set({step.pipe});
    for (const Access& access : step.accesses) {
        AccessHistory& history = access.in_gm() ? gm_histories_[access.owner.base] : memories_[access.space].history;
        history.add(step, access, time, clocks_[kScalar][pipe]);
    }
}

Region Ordering::quiet_range(const Access& access) const {
    uint64_t begin = 0, end = UINT64_MAX;
    const Region& own = access.region;
    const auto keep_clear_of = [&](uint64_t first, uint64_t last) {
        if (first < own.address) begin = std::max(begin, std::min(last, own.address));
        if (last > own.end()) end = std::min(end, std::max(first, own.end()));
    };
    for_each_outstanding(Pipe::S, unsettled_for(Pipe::S), access, [&](const AccessFile& file, uint64_t ended) {
        if (!file.spans_any_of(own)) return keep_clear_of(file.begin, file.end);
        file.for_each_after(ended,
                            [&](const PastAccess& past) { keep_clear_of(past.region.address, past.region.end()); });
    });
    return {begin, end - begin};
}

}  // namespace ascend_emu
