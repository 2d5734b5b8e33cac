// The visits of one line, and the values that it has had, in a build with snapshots (ascend_emu/snapshot.h).
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "../core/step.h"
#include "../json.h"

namespace ascend_emu {

// Stands for the host among the numbers of cores.
constexpr int32_t kHost = -1;

// How an instruction on matrices has taken the bytes from some address on.
struct MatrixView {
    Type type;
    uint32_t rows, columns;
    MatrixLayout layout;
};

struct Snapshot {
    int32_t number;  // of its expression
    int32_t core;
    uint64_t visit;
    bool is_whole;  // of the other visits, only the first few elements are kept
    Type type = Type::None;
    const char* place = "";
    uint64_t elements = 0;  // that it has, which may be more than were kept
    std::shared_ptr<std::vector<uint8_t>> bytes = std::make_shared<std::vector<uint8_t>>();
    std::vector<int64_t> shape = {};
    bool is_early = false;  // instructions before the line were still waiting for another core
    Element start = {};     // in a local memory
    std::optional<MatrixView> view = {};
};

struct Inspection {
    struct Aim {
        int32_t core;  // its GetBlockIdx, or negative for the first that comes to the line
        uint64_t visit;
        bool ends_the_call;  // after a visit on the host, so that a later crash loses nothing
    };

    std::optional<Aim> aim;
    std::map<int32_t, uint64_t> visits;  // by core
    std::vector<Snapshot> snapshots;
    uint32_t sampled_visits = 0;
    std::map<bool, int32_t> first_cores;  // that have been shown whole, by whether they are cube cores
    std::map<std::tuple<int32_t, Space, uint64_t>, MatrixView> views;  // by core and address

    // A launch that starts again puts back the copy that it has made of this.
    static Inspection current;

    // The values lie outside the answer, which has their addresses. They last until the next inspection begins.
    Json describe();
};

}  // namespace ascend_emu
