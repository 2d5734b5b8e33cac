#include "pipe_queues.h"

namespace ascend_emu {
namespace {
// The hardware's queues are finite too; their depth is not published.
constexpr size_t kQueueDepth = 256;
}  // namespace

void PipeQueues::submit(const Step& step, bool held) {
    if (!held && queues_[index_of(step.pipe)].idle()) return execute_(step);
    push(step.pipe, {Entry::Work, held, {}, std::make_unique<Step>(step)});
}

void PipeQueues::set(const Flag& flag) {
    if (!queues_[index_of(flag.from)].idle()) return push(flag.from, {Entry::Set, false, {flag, kNoSite}});
    ++raised(flag);
    run_unheld();
}

void PipeQueues::wait(const Flag& flag, SiteId site) {
    if (raised(flag) > 0 && queues_[index_of(flag.to)].waiting.empty()) {
        --raised(flag);
        return;
    }
    push(flag.to, {Entry::Wait, false, {flag, site}});
    if (flag.to == Pipe::S) drain(Pipe::S);
}

void PipeQueues::link(Pipe pipe, Link link) {
    ++links_;
    push(pipe, {Entry::Linked, false, {}, nullptr, std::make_unique<Link>(std::move(link))});
}

const PipeQueues::Link* PipeQueues::first_closed_link() const {
    const Entry* first = nullptr;
    for (const PipeQueue& queue : queues_) {
        if (queue.waiting.empty()) continue;
        const Entry& entry = queue.waiting.front();
        if (entry.link && entry.link->is_open && (!first || entry.order < first->order)) first = &entry;
    }
    return first ? first->link.get() : nullptr;
}

bool PipeQueues::has_open_link() const {
    return std::any_of(queues_.begin(), queues_.end(), [](const PipeQueue& queue) {
        const Link* link = queue.waiting.empty() ? nullptr : queue.waiting.front().link.get();
        return link && link->is_open && link->is_open();
    });
}

void PipeQueues::send_sets() {
    run_unheld();
    const auto is_set = [](const Entry& entry) { return entry.link && !entry.link->is_open; };
    for (int pipe = 0; pipe < kPipes && links_; ++pipe) {
        const auto& waiting = queues_[pipe].waiting;
        while (std::any_of(waiting.begin(), waiting.end(), is_set) && advance(pipe)) {
        }
    }
}

void PipeQueues::fence(Pipe pipe) {
    if (overtake_ && !queues_[index_of(pipe)].idle()) push(pipe, {Entry::Fence});
}

void PipeQueues::drain(Pipe pipe) {
    while (!queues_[index_of(pipe)].idle()) {
        if (!advance(index_of(pipe))) hang_(cause_of_stall(index_of(pipe)));
    }
}

void PipeQueues::drain_all() {
    for (int pipe = oldest(); pipe >= 0; pipe = oldest()) {
        if (!advance(pipe)) hang_(cause_of_stall(pipe));
    }
}

int32_t& PipeQueues::raised(const Flag& flag) {
    if (flag.key() >= raised_.size()) raised_.resize(flag.key() + 1);
    return raised_[flag.key()];
}

void PipeQueues::push(Pipe pipe, Entry entry) {
    entry.order = issued_++;
    ++queued_;
    auto& waiting = queues_[index_of(pipe)].waiting;
    waiting.push_back(std::move(entry));
    run_unheld();
    while (waiting.size() > kQueueDepth) {
        if (advance(index_of(pipe))) continue;
        if (!first_closed_link()) break;
        hang_(cause_of_stall(index_of(pipe)));
    }
}

bool PipeQueues::blocked(const Entry& entry) {
    if (entry.link) return entry.link->is_open && !entry.link->is_open();
    return entry.kind == Entry::Wait && raised(entry.wait.flag) == 0;
}

void PipeQueues::complete(const Entry& entry) {
    if (entry.kind == Entry::Work) execute_(*entry.step);
    if (entry.kind == Entry::Set) ++raised(entry.wait.flag);
    if (entry.kind == Entry::Wait) --raised(entry.wait.flag);
    if (entry.kind != Entry::Linked) return;
    --links_;
    entry.link->pass();
}

void PipeQueues::finish(PipeQueue& queue) {
    for (const Entry& entry : queue.unfinished) complete(entry);
    queue.unfinished.clear();
    queue.passed_by = 0;
}

void PipeQueues::start_next(PipeQueue& queue) {
    Entry& entry = queue.waiting.front();
    if (entry.link) finish(queue);
    const bool lagging = !queue.unfinished.empty();
    if (lagging ? entry.kind == Entry::Set : overtake_ && entry.held) {
        queue.unfinished.push_back(std::move(entry));
    } else {
        complete(entry);
        // The next instruction that would be held passes this one instead, so a loop's visits swap in pairs.
        const bool due = entry.kind == Entry::Work && lagging && (entry.held || ++queue.passed_by == kPipeWindow);
        if (due || entry.kind == Entry::Fence) finish(queue);
    }
    queue.waiting.pop_front();
    --queued_;
}

// Runs the oldest entry first, so that with nothing held the result is that of program order.
void PipeQueues::run_unheld() {
    while (queued_) {
        PipeQueue* next = nullptr;
        for (PipeQueue& queue : queues_) {
            if (queue.waiting.empty() || (queue.waiting.front().held && !overtake_) || blocked(queue.waiting.front()))
                continue;
            if (!next || queue.waiting.front().order < next->waiting.front().order) next = &queue;
        }
        if (!next) return;
        start_next(*next);
    }
}

// Retires the one entry that `pipe` is ultimately waiting for. Returns false if there is none.
bool PipeQueues::advance(int pipe) {
    for (int hops = 0; hops <= kPipes && !queues_[pipe].idle(); ++hops) {
        PipeQueue& queue = queues_[pipe];
        if (!queue.unfinished.empty() || !blocked(queue.waiting.front())) {
            if (queue.unfinished.empty()) {
                start_next(queue);
            } else {
                finish(queue);
            }
            run_unheld();
            return true;
        }
        if (queue.waiting.front().link) break;
        pipe = index_of(queue.waiting.front().wait.flag.from);
    }
    return false;
}

// A wait whose flag would be set, if only the setting pipe could go on, merely passes the stall along. Where all do,
// the pipes wait for each other in a ring, and the wait that came first is the one whose flag comes too late.
PipeQueues::Stall PipeQueues::cause_of_stall(int pipe) const {
    const Entry* first = &queues_[pipe].waiting.front();
    for (int hops = 0; hops < kPipes; ++hops) {
        const Entry& entry = queues_[pipe].waiting.front();
        if (entry.link || !has_queued_set(entry.wait.flag)) return entry.wait;
        if (entry.order < first->order) first = &entry;
        pipe = index_of(entry.wait.flag.from);
    }
    return first->wait;
}

bool PipeQueues::has_queued_set(const Flag& flag) const {
    for (const Entry& entry : queues_[index_of(flag.from)].waiting) {
        if (entry.kind == Entry::Set && entry.wait.flag.key() == flag.key()) return true;
    }
    return false;
}

int PipeQueues::oldest() const {
    int found = -1;
    uint64_t earliest = UINT64_MAX;
    for (int pipe = 0; pipe < kPipes; ++pipe) {
        const PipeQueue& queue = queues_[pipe];
        if (queue.idle()) continue;
        const uint64_t order = queue.unfinished.empty() ? queue.waiting.front().order : queue.unfinished.front().order;
        if (order >= earliest) continue;
        found = pipe;
        earliest = order;
    }
    return found;
}

}  // namespace ascend_emu
