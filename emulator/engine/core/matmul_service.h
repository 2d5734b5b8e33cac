// What a cube core does for a vector core that is the client of Matmul objects.
//
// The client issues that work itself, on its FIX pipe. This keeps what all its objects share.
#pragma once

#include <deque>

#include "step.h"

namespace ascend_emu {

class Core;

// The values that one vector core of a block has given, and the other has yet to match.
struct LaneValues {
    int32_t lane = 0;
    std::deque<uint64_t> values;
};

class MatmulService {
public:
    explicit MatmulService(Core& core) : core_(core) {}

    void post();
    // Passes over any other instruction that is meant for a cube core.
    void copy_into_l1(const Instruction& instruction);
    uint64_t take_staging(uint32_t bytes);
    uint32_t send_notice();
    void await_notice(uint32_t number);

    bool has_client = false, has_unprepared_workspace = false;

private:
    void order(Pipe from, Pipe to);

    Core& core_;
    uint64_t staged_ = 0;
    uint32_t sent_ = 0, awaited_ = 0;
};

}  // namespace ascend_emu
