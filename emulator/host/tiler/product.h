// The terms in which the Matmul tiler works, and its stages.
//
// A kernel that forgets its tails is right under one tiling and wrong under another, so a legal tiling is not enough:
// the stages aim at the one that the vendor's tiler gives. Their thresholds and tie-breaks are that tiler's behaviour,
// and an improvement to one of them is a regression.
//
// Lengths are in fractals unless a name or a comment says otherwise. A fractal of A or B has 16 rows of 32 bytes,
// which lie along K. The other axis of an operand is its outer one: M for A, and N for B.
#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <vector>

#include "ascend_emu_host/matmul_request.h"

namespace ascend_emu::tiler {

using Count = int64_t;
using matmul_tiling::CubeFormat;
using matmul_tiling::MatrixTraverse;
using matmul_tiling::ScheduleType;
using matmul_tiling::TPosition;

constexpr Count kUnset = MatmulRequest::kUnset;
constexpr Count kRows = 16;
constexpr Count kRowBytes = 32;
constexpr Count kFractalBytes = kRows * kRowBytes;
constexpr Count kSumBytes = 4;  // of an element in L0C or in the bias table
constexpr Count kSumFractalBytes = kRows * kRows * kSumBytes;
constexpr Count kScaleBytes = 8;  // of a column's quantisation word
// Copies from GM are fastest in multiples of this.
constexpr Count kBurstBytes = 256;
// The N_BUFFER_33 schedule keeps A in L1 as at most this many base blocks each way.
constexpr Count kGridSide = 3;

// A pair has something of A or of the M axis first, and then the same of B or of the N axis.
using Pair = std::array<Count, 2>;
constexpr int kA = 0, kB = 1;
constexpr int kSides[] = {kA, kB};
constexpr int other(int side) { return 1 - side; }

constexpr Count ceil_div(Count whole, Count part) { return part ? (whole + part - 1) / part : 0; }
constexpr Count ceil_to(Count value, Count unit) { return ceil_div(value, unit) * unit; }
constexpr Count floor_to(Count value, Count unit) { return value / unit * unit; }

// Returns the largest divisor of `whole` up to `limit`, or 0 if the limit is not positive.
inline Count divisor_up_to(Count whole, Count limit) {
    for (Count divisor = std::min(whole, limit); divisor > 0; --divisor) {
        if (whole % divisor == 0) return divisor;
    }
    return 0;
}

struct Operand {
    Count bits;
    Count l0_bytes;
    Count length;      // of the outer axis in elements: all that the cores being planned for have to cover
    Count fixed_base;  // in elements, or kUnset
    bool is_transposed;
    bool is_outer_contiguous;
    bool is_nz;
    bool is_in_l1;  // so that it needs no room and no copy

    bool is_float() const { return bits == 32; }
    bool is_narrow() const { return bits <= 8; }
    Count fractals() const { return ceil_div(length, kRows); }
    Count bytes(Count elements) const { return elements * bits / 8; }
    Count burst() const { return kBurstBytes * 8 / bits; }
};

struct Product {
    explicit Product(const MatmulRequest& request);

    Count k_fractals() const { return ceil_div(k, c0); }
    bool has_schedule(ScheduleType type) const { return request.config.scheduleType == type; }
    // A float block that is turned on its way to L0 moves in squares of 16, which are two fractals along K.
    Count k_unit(int side) const {
        const bool is_turned = operands[kA].is_outer_contiguous || operands[side].is_outer_contiguous;
        return operands[side].is_float() && is_turned ? 2 : 1;
    }

    const MatmulRequest& request;
    std::array<Operand, 2> operands;
    Count k;        // in elements, like an operand's length
    Count whole_k;  // before SetSingleShape
    Count c0;       // elements in a fractal's row
    Count cores;    // among which the tiler may split, which is 1 after SetSingleShape
    Count l1_bytes;
    Count bias_bytes;   // for each column, or 0
    Count scale_bytes;  // for each column, or 0
    bool has_fixed_share;
};

struct Box {
    Pair outer = {1, 1};
    Count k = 1;

    Count volume() const { return outer[kA] * outer[kB] * k; }
};

struct Split {
    Box parts;
    Box share;  // what the blocks are chosen for, which may be padded beyond a core's real share
};

// How much of one operand is in L1 at a time.
struct Window {
    Count blocks = 1;  // base blocks along the outer axis
    Count k = 1;
    Count buffers = 1;
};
using Windows = std::array<Window, 2>;

struct Plan {
    Box parts;
    Box share;  // in elements
    Box base;
    Windows windows;
    int32_t order = 0;
    bool is_doubtful = false;  // whether it rests on an estimate that is not quite the vendor's
};

// core_split.cpp
std::optional<Split> split_by_blocks(const Product& product);
Count room_for_b_in_l1(const Product& product, const Box& share);
Count burst_share(Count length, Count parts, Count burst);
Box share_in_elements(const Product& product, const Box& parts);

// open_split.cpp
bool is_open(const Product& product);
std::optional<Plan> plan_by_traffic(const Product& product);

// base_block.cpp
std::optional<Box> choose_base(const Product& product, const Box& share);
Count load_instructions(const Box& base);
Count sparse_depth(Count k);

// l1_windows.cpp
std::optional<Windows> choose_windows(const Product& product, const Split& split, const Box& base);

// schedules.cpp
std::optional<Box> base_for_grid(const Product& product, const Box& share, Box base);
bool apply_schedule(const Product& product, Plan& plan);

// limits.cpp
TCubeTiling write_tiling(const Product& product, const Plan& plan);
bool is_accepted(const Product& product, const TCubeTiling& tiling);
bool make_legal(const Product& product, TCubeTiling& tiling);

// tiler.cpp
struct Outcome {
    int64_t status = -1;
    TCubeTiling tiling;
    bool is_doubtful = false;  // as the plan was, or because the limits changed a field that decides results
};
Outcome usual_tiling(const MatmulRequest& request);

// alternatives.cpp
bool decides_alike(const TCubeTiling& first, const TCubeTiling& second);
bool honours_share_limits(const MatmulRequest& request, const TCubeTiling& tiling);
std::vector<TCubeTiling> other_tilings(const MatmulRequest& request, const TCubeTiling& usual);

}  // namespace ascend_emu::tiler
