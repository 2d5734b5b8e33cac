// A core's instruction queues, one for each pipe. A held instruction waits until something that the kernel itself
// asked for cannot happen without it, and the other pipes run ahead meanwhile.
#pragma once

#include <array>
#include <deque>
#include <functional>
#include <memory>

#include "../json.h"
#include "ordering.h"
#include "step.h"

namespace ascend_emu {

class PipeQueues {
public:
    // A wait that nothing issued so far will end.
    struct Stall {
        Flag flag;
        SiteId site;
    };

    // What ties a pipe to other cores: a wait that passes once `is_open` holds, or a set, which has none.
    struct Link {
        std::function<bool()> is_open;
        std::function<void()> pass;
        std::function<void(Json&)> explain = nullptr;
        const char* api = "";
        SiteId site = kNoSite;
    };

    // With `overtake`, a held instruction starts at once but ends late, after later ones of its own pipe.
    PipeQueues(bool overtake, std::function<void(const Step&)> execute, std::function<void(const Stall&)> hang)
        : overtake_(overtake), execute_(std::move(execute)), hang_(std::move(hang)) {}

    void submit(const Step& step, bool held);
    void set(const Flag& flag);
    void wait(const Flag& flag, SiteId site);
    void link(Pipe pipe, Link link);
    // Returns the oldest wait for another core that a pipe stands at, if there is one.
    const Link* first_closed_link() const;
    bool has_open_link() const;
    bool has_links() const { return links_ > 0; }
    // Runs whatever the sets for other cores are behind, as far as that goes.
    void send_sets();
    void fence(Pipe pipe);
    void drain(Pipe pipe);
    void drain_all();
    bool is_empty() const { return queued_ == 0; }
    bool is_idle() const { return oldest() < 0; }
    bool is_idle(Pipe pipe) const { return queues_[index_of(pipe)].idle(); }

private:
    struct Entry {
        enum Kind { Work, Set, Wait, Fence, Linked } kind;
        bool held = false;
        Stall wait = {};
        std::unique_ptr<Step> step = nullptr;
        std::unique_ptr<Link> link = nullptr;
        uint64_t order = 0;
    };
    struct PipeQueue {
        std::deque<Entry> waiting;
        std::vector<Entry> unfinished;  // one held instruction, and the flags that are set once it ends
        uint64_t passed_by = 0;

        bool idle() const { return waiting.empty() && unfinished.empty(); }
    };

    int32_t& raised(const Flag& flag);
    void push(Pipe pipe, Entry entry);
    bool blocked(const Entry& entry);
    void complete(const Entry& entry);
    void finish(PipeQueue& queue);
    void start_next(PipeQueue& queue);
    void run_unheld();
    bool advance(int pipe);
    Stall cause_of_stall(int pipe) const;
    bool has_queued_set(const Flag& flag) const;
    int oldest() const;

    const bool overtake_;
    std::function<void(const Step&)> execute_;
    std::function<void(const Stall&)> hang_;
    std::array<PipeQueue, kPipes> queues_;
    std::vector<int32_t> raised_;
    uint64_t issued_ = 0, queued_ = 0, links_ = 0;
};

}  // namespace ascend_emu
