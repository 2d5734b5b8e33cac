#include "pipes.h"

namespace ascend_emu {
namespace {
// The hardware's queues are finite too; their depth is not published.
constexpr size_t kQueueDepth = 256;
}  // namespace

void Pipes::submit(const Step& step, bool held) {
    if (!held && queues_[index_of(step.pipe)].empty()) return execute_(step);
    push(step.pipe, {Entry::Work, held, 0, {}, step});
}

void Pipes::set(const Flag& flag) {
    if (!queues_[index_of(flag.from)].empty()) return push(flag.from, {Entry::Set, false, 0, {flag, kNoSite}, {}});
    ++raised_[flag.key()];
    run_unheld();
}

void Pipes::wait(const Flag& flag, SiteId site) {
    int32_t& raised = raised_[flag.key()];
    if (raised > 0 && queues_[index_of(flag.to)].empty()) {
        --raised;
        return;
    }
    push(flag.to, {Entry::Wait, false, 0, {flag, site}, {}});
    if (flag.to == Pipe::S) drain(Pipe::S);
}

void Pipes::drain(Pipe pipe) {
    while (!queues_[index_of(pipe)].empty()) {
        if (!advance(index_of(pipe))) hang_(stall_);
    }
}

void Pipes::drain_all() {
    for (int pipe = oldest(); pipe >= 0; pipe = oldest()) {
        if (!advance(pipe)) hang_(stall_);
    }
}

void Pipes::push(Pipe pipe, Entry entry) {
    entry.order = issued_++;
    queues_[index_of(pipe)].push_back(std::move(entry));
    run_unheld();
    while (queues_[index_of(pipe)].size() > kQueueDepth && advance(index_of(pipe))) {
    }
}

bool Pipes::blocked(const Entry& entry) { return entry.kind == Entry::Wait && raised_[entry.wait.flag.key()] == 0; }

void Pipes::retire(int pipe) {
    const Entry& entry = queues_[pipe].front();
    if (entry.kind == Entry::Work) {
        execute_(entry.step);
    } else {
        raised_[entry.wait.flag.key()] += entry.kind == Entry::Set ? 1 : -1;
    }
    queues_[pipe].pop_front();
}

// Oldest first, so that with nothing held the result is that of program order.
void Pipes::run_unheld() {
    for (;;) {
        int next = -1;
        for (int pipe = 0; pipe < kPipes; ++pipe) {
            const auto& queue = queues_[pipe];
            if (queue.empty() || queue.front().held || blocked(queue.front())) continue;
            if (next < 0 || queue.front().order < queues_[next].front().order) next = pipe;
        }
        if (next < 0) return;
        retire(next);
    }
}

// Retires the one entry that `pipe` is ultimately waiting for. False if there is none.
bool Pipes::advance(int pipe) {
    for (int hops = 0; hops < kPipes && !queues_[pipe].empty(); ++hops) {
        const Entry& head = queues_[pipe].front();
        if (!blocked(head)) {
            retire(pipe);
            run_unheld();
            return true;
        }
        stall_ = head.wait;
        pipe = index_of(head.wait.flag.from);
    }
    return false;
}

int Pipes::oldest() const {
    int found = -1;
    for (int pipe = 0; pipe < kPipes; ++pipe) {
        if (queues_[pipe].empty()) continue;
        if (found < 0 || queues_[pipe].front().order < queues_[found].front().order) found = pipe;
    }
    return found;
}

}  // namespace ascend_emu
