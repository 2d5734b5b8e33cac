// What cross-core flags have told each pipe of a core. On Ascend 950 a wait holds up only the pipe that it names, and
// the others learn of it through the core's own events.
#pragma once

#include <vector>

#include "../memory/cross_clock.h"
#include "ordering.h"

namespace ascend_emu {

class Knowledge {
public:
    // `time` is the wait's place among the instructions of its pipe. A wait of the scalar unit precedes all that
    // follows.
    void learn(Pipe pipe, uint64_t time, const CrossClock& told) {
        std::vector<Wait>& waits = waits_[index_of(pipe)];
        const auto joined = std::make_shared<CrossClock>(told);
        if (!waits.empty()) joined->add(*waits.back().known);
        if (pipe == Pipe::S || waits.size() == kMostWaits) waits.erase(waits.begin(), waits.begin() + !waits.empty());
        waits.push_back({time, joined});
        waiting_pipes_ |= pipe_set({pipe});
    }

    // Returns what is known to have ended before the next instruction of this pipe, or null before any wait.
    const SharedClock& of(Pipe pipe, const Ordering& ordering) {
        Joined& joined = joined_[index_of(pipe)];
        std::array<const SharedClock*, kPipes> parts{};
        bool is_current = true;
        for (PipeSet others = waiting_pipes_; others; others &= others - 1) {
            const int other = __builtin_ctz(others);
            const bool is_direct = other == index_of(pipe) || other == index_of(Pipe::S);
            parts[other] =
                latest(other, is_direct ? UINT64_MAX : ordering.ended_before(pipe, static_cast<Pipe>(other)));
            is_current &= !parts[other] || *parts[other] == joined.parts[other];
        }
        if (is_current) return joined.known;
        const auto all = joined.known ? std::make_shared<CrossClock>(*joined.known) : std::make_shared<CrossClock>();
        for (int other = 0; other < kPipes; ++other) {
            if (!parts[other] || *parts[other] == joined.parts[other]) continue;
            joined.parts[other] = *parts[other];
            all->add(**parts[other]);
        }
        return joined.known = all;
    }

private:
    // A pipe that is further behind than this learns nothing, which can only add suspects.
    static constexpr size_t kMostWaits = 64;

    struct Wait {
        uint64_t time;
        SharedClock known;  // with all that the pipe's earlier waits told it
    };
    struct Joined {
        std::array<SharedClock, kPipes> parts;
        SharedClock known;
    };

    const SharedClock* latest(int pipe, uint64_t ended) const {
        for (auto wait = waits_[pipe].rbegin(); wait != waits_[pipe].rend(); ++wait) {
            if (wait->time <= ended) return &wait->known;
        }
        return nullptr;
    }

    PipeSet waiting_pipes_ = 0;
    std::array<std::vector<Wait>, kPipes> waits_;
    std::array<Joined, kPipes> joined_;
};

}  // namespace ascend_emu
