// A core's instruction queues. A held instruction waits until something that the kernel itself
// asked for cannot happen without it, and the other pipes run ahead meanwhile.
#pragma once

#include <array>
#include <deque>
#include <functional>
#include <map>

#include "ordering.h"
#include "step.h"

namespace ascend_emu {

class Pipes {
public:
    // A wait that nothing issued so far will end.
    struct Stall {
        Flag flag;
        SiteId site;
    };

    Pipes(std::function<void(const Step&)> execute, std::function<void(const Stall&)> hang)
        : execute_(std::move(execute)), hang_(std::move(hang)) {}

    void submit(const Step& step, bool held);
    void set(const Flag& flag);
    void wait(const Flag& flag, SiteId site);
    void drain(Pipe pipe);
    void drain_all();

private:
    struct Entry {
        enum Kind { Work, Set, Wait } kind;
        bool held;
        uint64_t order;
        Stall wait;
        Step step;
    };

    void push(Pipe pipe, Entry entry);
    bool blocked(const Entry& entry);
    void retire(int pipe);
    void run_unheld();
    bool advance(int pipe);
    int oldest() const;

    std::function<void(const Step&)> execute_;
    std::function<void(const Stall&)> hang_;
    std::array<std::deque<Entry>, kPipes> queues_;
    std::map<int32_t, int32_t> raised_;
    uint64_t issued_ = 0;
    Stall stall_{};
};

}  // namespace ascend_emu
