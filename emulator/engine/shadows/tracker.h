// Following individual elements. While tracking is on, the units say where every value goes, and each
// tracker keeps its own shadow of memory. Addresses are the host's, so UB and GM need no telling apart.
#pragma once

#include <memory>
#include <vector>

#include "../checkers/observer.h"
#include "../core/step.h"
#include "../json.h"

namespace ascend_emu {

// No flow is longer than this many elements.
constexpr uint32_t kChunk = 512;

// Values that go from some elements to others.
struct Flow {
    enum Kind {
        Fill,   // `to` gets values from nowhere in memory
        Move,   // `to` gets from[0]. Announced after the move; `data` points to the bytes that moved.
        Lanes,  // each lane of `to` is computed from the same lane of the sources. Announced before the store.
        Part,   // from[0] goes into the next Fold
        Fold,   // `to` is a reduction of the Parts since the last; from[0] is the winner of a Max or Min
    };

    Kind kind;
    Op op;
    Span to;
    // The third is the old destination of a multiply-add, or the bits of a Select.
    Span from[3] = {};
    // These are the sources as floats, where their types are real. The bits of a Select are 0 and 1.
    const float* values[3] = {};
    const float* results = nullptr;
    const uint8_t* data = nullptr;
    bool takes_scalar = false;
    bool is_summary = false;  // `to` only stands for its sources, and has no value of the kernel's; see product.cpp

    // Returns the scalar operand of a flow that takes one.
    float scalar() const { return kind == Fill ? *results : *values[1]; }
};

// The elements of an output that the worker asks about.
struct Query {
    const uint64_t* addresses;
    uint64_t count;
    uint32_t size;
    double* errors;
};

struct Product;

class Tracker {
public:
    virtual ~Tracker() = default;

    virtual void on_flow(const Actor& actor, const Flow& flow) = 0;
    // This is called before an instruction on matrices or a copy into L1 runs, and so before its flows.
    virtual void on_matrix_step(const Step&) {}
    // A sort has put this index where it is for the sake of that score.
    virtual void on_rank(const Span& /*index*/, const Span& /*score*/) {}
    // Unless a tracker knows better, a product becomes flows.
    virtual void on_product(const Actor& actor, const Product& product);
    // What the scalar unit computes in between is not seen.
    virtual void on_scalar_read(const Actor& actor, const Span& element, uint64_t bits) = 0;
    virtual void on_scalar_write(const Actor& actor, const Span& element, uint64_t bits) = 0;
    // This memory has a new owner.
    virtual void on_forget(const uint8_t* at, uint64_t bytes, Space space) = 0;
    virtual void explain(const Query& query, Json& answer) = 0;

    // Until this is set, a tracker is spared the scalar accesses that are in bounds and neither poison, NaN nor
    // infinite.
    bool wants_every_scalar = false;
};

using TrackerFactory = std::unique_ptr<Tracker> (*)();

template <typename T>
struct TrackerRegistration {
    TrackerRegistration() {
        registered<TrackerFactory>().push_back([]() -> std::unique_ptr<Tracker> { return std::make_unique<T>(); });
    }
};

inline std::vector<std::unique_ptr<Tracker>> active_trackers;
inline std::vector<std::unique_ptr<Tracker>>& trackers() { return active_trackers; }
inline bool is_tracking() { return !active_trackers.empty(); }

inline void announce(const Actor& actor, const Flow& flow) {
    for (const auto& tracker : trackers()) tracker->on_flow(actor, flow);
}

inline void forget(const uint8_t* at, uint64_t bytes, Space space) {
    for (const auto& tracker : trackers()) tracker->on_forget(at, bytes, space);
}

// The spans may have any length, and their types must be of one size.
inline void announce_move(const Actor& actor, Span to, Span from) {
    const bool spreads = from.count == 1;
    for (uint32_t left = to.count; left; left -= to.count) {
        to.count = std::min(left, kChunk);
        from.count = spreads ? 1 : to.count;
        announce(actor, {Flow::Move, Op::Move, to, {from}, {}, nullptr, to.in_gm() ? from.at : to.at});
        to.at += to.bytes();
        from.at += spreads ? 0 : from.bytes();
    }
}

inline void announce_fill(const Actor& actor, Op op, Span to, const float* scalar = nullptr) {
    for (uint32_t left = to.count; left; left -= to.count) {
        to.count = std::min(left, kChunk);
        announce(actor, {Flow::Fill, op, to, {}, {}, scalar, nullptr, scalar != nullptr});
        to.at += to.bytes();
    }
}

}  // namespace ascend_emu
