#include "pipe_queues.h"

namespace ascend_emu {
namespace {
// The hardware's queues are finite too; their depth is not published.
constexpr size_t kQueueDepth = 256;
}  // namespace

void Pipes::submit(const Step& step, bool held) {
    if (!held && lanes_[index_of(step.pipe)].idle()) return execute_(step);
    push(step.pipe, {Entry::Work, held, {}, std::make_unique<Step>(step)});
}

void Pipes::set(const Flag& flag) {
    if (!lanes_[index_of(flag.from)].idle()) return push(flag.from, {Entry::Set, false, {flag, kNoSite}});
    ++raised(flag);
    run_unheld();
}

void Pipes::wait(const Flag& flag, SiteId site) {
    if (raised(flag) > 0 && lanes_[index_of(flag.to)].waiting.empty()) {
        --raised(flag);
        return;
    }
    push(flag.to, {Entry::Wait, false, {flag, site}});
    if (flag.to == Pipe::S) drain(Pipe::S);
}

void Pipes::fence(Pipe pipe) {
    if (overtake_ && !lanes_[index_of(pipe)].idle()) push(pipe, {Entry::Fence});
}

void Pipes::drain(Pipe pipe) {
    while (!lanes_[index_of(pipe)].idle()) {
        if (!advance(index_of(pipe))) hang_(stall_);
    }
}

void Pipes::drain_all() {
    for (int pipe = oldest(); pipe >= 0; pipe = oldest()) {
        if (!advance(pipe)) hang_(stall_);
    }
}

int32_t& Pipes::raised(const Flag& flag) {
    if (flag.key() >= raised_.size()) raised_.resize(flag.key() + 1);
    return raised_[flag.key()];
}

void Pipes::push(Pipe pipe, Entry entry) {
    entry.order = issued_++;
    ++queued_;
    auto& waiting = lanes_[index_of(pipe)].waiting;
    waiting.push_back(std::move(entry));
    run_unheld();
    while (waiting.size() > kQueueDepth && advance(index_of(pipe))) {
    }
}

bool Pipes::blocked(const Entry& entry) { return entry.kind == Entry::Wait && raised(entry.wait.flag) == 0; }

void Pipes::complete(const Entry& entry) {
    if (entry.kind == Entry::Work) execute_(*entry.step);
    if (entry.kind == Entry::Set) ++raised(entry.wait.flag);
    if (entry.kind == Entry::Wait) --raised(entry.wait.flag);
}

void Pipes::finish(Lane& lane) {
    for (const Entry& entry : lane.unfinished) complete(entry);
    lane.unfinished.clear();
    lane.passed_by = 0;
}

void Pipes::start_next(Lane& lane) {
    Entry& entry = lane.waiting.front();
    const bool lagging = !lane.unfinished.empty();
    if (lagging ? entry.kind == Entry::Set : overtake_ && entry.held) {
        lane.unfinished.push_back(std::move(entry));
    } else {
        complete(entry);
        // The next instruction that would be held passes this one instead, so a loop's visits swap in pairs.
        const bool due = entry.kind == Entry::Work && lagging && (entry.held || ++lane.passed_by == kPipeWindow);
        if (due || entry.kind == Entry::Fence) finish(lane);
    }
    lane.waiting.pop_front();
    --queued_;
}

// Oldest first, so that with nothing held the result is that of program order.
void Pipes::run_unheld() {
    while (queued_) {
        Lane* next = nullptr;
        for (Lane& lane : lanes_) {
            if (lane.waiting.empty() || (lane.waiting.front().held && !overtake_) || blocked(lane.waiting.front()))
                continue;
            if (!next || lane.waiting.front().order < next->waiting.front().order) next = &lane;
        }
        if (!next) return;
        start_next(*next);
    }
}

// Retires the one entry that `pipe` is ultimately waiting for. False if there is none.
bool Pipes::advance(int pipe) {
    for (int hops = 0; hops <= kPipes && !lanes_[pipe].idle(); ++hops) {
        Lane& lane = lanes_[pipe];
        if (!lane.unfinished.empty() || !blocked(lane.waiting.front())) {
            lane.unfinished.empty() ? start_next(lane) : finish(lane);
            run_unheld();
            return true;
        }
        stall_ = lane.waiting.front().wait;
        pipe = index_of(stall_.flag.from);
    }
    return false;
}

int Pipes::oldest() const {
    int found = -1;
    uint64_t earliest = UINT64_MAX;
    for (int pipe = 0; pipe < kPipes; ++pipe) {
        const Lane& lane = lanes_[pipe];
        if (lane.idle()) continue;
        const uint64_t order = lane.unfinished.empty() ? lane.waiting.front().order : lane.unfinished.front().order;
        if (order < earliest) found = pipe, earliest = order;
    }
    return found;
}

}  // namespace ascend_emu
