// Plans a product for which the caller gave only the original shape. Here the base block is a standard one, and the
// split is the one that reads least from GM for its arithmetic.
#include <cmath>

#include "product.h"
#include "ranking.h"

namespace ascend_emu::tiler {
namespace {

// The standard block, in elements and, along K, in bytes. It fills L0C.
constexpr Count kShortSide = 128, kLongSide = 256, kDepthBytes = 128;
// A block of at most this height and depth may be wider.
constexpr Count kFlatHeight = 64, kFlatDepth = 32, kFlatWidth = 384;
// A product is small if a core gets less than four fifths of a standard block.
constexpr Count kSmallShare = kShortSide * kLongSide * 4 / 5;
// Cores beyond this many add no bandwidth when each reads less than two fractals each way.
constexpr Count kSaturatingCores = 20;
// Rows that cannot be cut into whole bursts cost this much more to read; less so if they are in half bursts of fp16.
constexpr float kRaggedCost = 2, kSmallRaggedCost = 4;
constexpr Count kHalfBurst = 64;
// Estimates that are closer than these count as equal. The last is absolute, in cycles for each byte.
constexpr float kSameTraffic = 0.05f, kSameCycles = 0.01f, kSameIntensity = 1e-4f;

struct Estimate {
    Pair parts;
    Pair block;  // in elements
    float cycles = 0, traffic = 0;
    float sharing = 0;      // the part of a core's reads that another core makes too
    bool is_rough = false;  // whether it won by figures that are only close to the vendor's

    float intensity() const { return cycles / traffic; }
};

Count area_of(const Product& product) { return product.operands[kA].length * product.operands[kB].length; }
bool is_small(const Product& product) { return area_of(product) < kSmallShare * product.cores; }
Count standard_depth(const Product& product) { return kDepthBytes / kRowBytes * product.c0; }

Pair standard_block(const Product& product) {
    const auto& [a, b] = product.operands;
    Pair block = a.is_transposed && b.is_transposed ? Pair{kLongSide, kShortSide} : Pair{kShortSide, kLongSide};
    for (int side : kSides) {
        if (product.operands[side].fixed_base != kUnset) block[side] = product.operands[side].fixed_base;
    }
    return block;
}

// The vendor pays no heed to SetFixSplit in a small product.
Pair block_within(const Product& product, const Pair& share) {
    const Count depth = std::min(standard_depth(product), ceil_to(product.request.passed_on.Ka, kFlatDepth));
    const Count m = std::min(kShortSide, ceil_to(share[kA], kRows));
    return {m, std::min(depth <= kFlatDepth && m <= kFlatHeight ? kFlatWidth : kLongSide, ceil_to(share[kB], kRows))};
}

// A small product tries for whole bursts if its rows are one of a few multiples of 64 elements.
bool invites_bursts(const Operand& operand, bool is_small_product) {
    if (!operand.is_outer_contiguous) return false;
    if (!is_small_product) return operand.length % operand.burst() == 0;
    return operand.length % kHalfBurst == 0 && divisor_up_to(operand.length / kHalfBurst, 7) > 1;
}

// The figures are for one core and one fractal along K.
Estimate estimate(const Product& product, const Pair& parts, bool is_small_product) {
    Pair share;
    std::array<float, 2> cost = {1, 1};
    for (int side : kSides) {
        const Operand& operand = product.operands[side];
        share[side] = ceil_div(operand.length, parts[side]);
        if (!invites_bursts(operand, is_small_product)) continue;
        if (const Count in_bursts = burst_share(operand.length, parts[side], operand.burst())) {
            share[side] = in_bursts;
        } else if (is_small_product) {
            const bool is_half_bursts = share[side] % kHalfBurst == 0 && share[side] > kHalfBurst;
            cost[side] = is_half_bursts ? kRaggedCost : kSmallRaggedCost;
        } else {
            cost = {kRaggedCost, kRaggedCost};
        }
    }

    Estimate result{parts, is_small_product ? block_within(product, share) : standard_block(product)};
    const Pair& block = result.block;
    result.cycles = static_cast<float>(share[kA] * share[kB]) / (kRows * kRows);
    for (int side : kSides) {
        const Count passes = ceil_div(share[other(side)], block[other(side)]);
        result.traffic += cost[side] * product.operands[side].bytes(share[side] * passes * product.c0);
    }
    const Count used = parts[kA] * parts[kB];
    if (is_small_product && std::max(share[kA], share[kB]) < 2 * kRows && used > kSaturatingCores)
        result.traffic *= static_cast<float>(used) / kSaturatingCores;
    const Count all = (block[kA] + block[kB]) * product.cores;
    result.sharing = static_cast<float>(all - parts[kA] * block[kA] - parts[kB] * block[kB]) / all;
    return result;
}

bool takes_as_long(const Estimate& first, const Estimate& second) {
    return std::fabs(first.cycles - second.cycles) < kSameCycles * second.cycles;
}

bool is_better_large(const Estimate& first, const Estimate& second) {
    if (std::fabs(first.intensity() - second.intensity()) > kSameIntensity)
        return first.intensity() > second.intensity();
    return takes_as_long(first, second) ? first.sharing > second.sharing : first.cycles < second.cycles;
}

bool is_better_small(const Estimate& first, const Estimate& second) {
    if (std::fabs(first.traffic - second.traffic) > kSameTraffic * first.traffic) return first.traffic < second.traffic;
    return takes_as_long(first, second) ? first.sharing > second.sharing : first.intensity() > second.intensity();
}

Estimate best_split(const Product& product) {
    const bool is_small_product = is_small(product);
    const Count m = product.operands[kA].length, n = product.operands[kB].length, cores = product.cores;
    // A thin product that has a block for every core is cut along its length only.
    if (is_small_product && m <= kShortSide && n >= kShortSide * cores)
        return {{1, cores}, block_within(product, {m, n / cores})};
    if (is_small_product && n <= kLongSide && m >= kShortSide * cores)
        return {{cores, 1}, block_within(product, {m / cores, n})};

    std::vector<Estimate> field;
    for (Count used = cores; used >= (is_small_product ? 1 : cores); --used) {
        for (Count down = 1; down <= used; ++down) {
            if (used % down == 0) field.push_back(estimate(product, {down, used / down}, is_small_product));
        }
    }
    Estimate best = front_runner(field, is_small_product ? is_better_small : is_better_large);
    // The vendor has a cost for each length of ragged rows, and its rounding settles some ties.
    best.is_rough = is_small_product;
    return best;
}

// The grid settles the parts along M and K. The parts along N may be one more than there are cores for.
std::optional<Box> parts_for_grid(const Product& product, const Pair& block) {
    const Count down = ceil_div(product.operands[kA].length, kGridSide * block[kA]);
    const Count deep = ceil_div(product.k, kGridSide * standard_depth(product));
    if (deep > 1 && !product.request.may_split_k) return std::nullopt;
    const Count most = std::min(product.operands[kB].length / block[kB], product.cores / (down * deep)) + 1;
    std::vector<Estimate> field;
    for (Count across = 1; across <= most; ++across) field.push_back(estimate(product, {down, across}, false));
    return Box{front_runner(field, is_better_large).parts, deep};
}

// Shortens a window that does not span K to whole bursts, or to pairs of them, if base blocks can make those up.
Count blocks_in_bursts(const Product& product, Count blocks, Count depth) {
    if (blocks * depth >= product.k_fractals()) return blocks;
    const Count block_bytes = depth * kRowBytes;
    for (Count unit : {2 * kBurstBytes, kBurstBytes}) {
        if (blocks * block_bytes > unit) return unit % block_bytes ? blocks : floor_to(blocks, unit / block_bytes);
    }
    return blocks;
}

// Each operand gets half of L1 for two buffers, which are one base block wide.
Windows halves_of_l1(const Product& product, const Box& base) {
    // The part of L1 that the platform keeps back is charged to A alone.
    constexpr Count kReservedBytes = 256;
    Pair blocks, padded;
    Count used = base.outer[kB] * kRows * product.bias_bytes;
    for (int side : kSides) {
        const Operand& operand = product.operands[side];
        const Count half = (product.l1_bytes + (side == kB ? kReservedBytes : 0)) / 2;
        blocks[side] = half / (base.outer[side] * kRows * base.k * product.c0) * 8 / operand.bits;
        const bool is_turned = operand.is_outer_contiguous;
        padded[side] = ceil_to(base.outer[side], operand.is_narrow() && is_turned ? product.c0 / kRows : 1);
        used += blocks[side] * padded[side] * ceil_to(base.k, operand.is_float() && is_turned ? 2 : 1) * kFractalBytes;
    }
    if (used > product.l1_bytes) blocks[padded[kA] <= padded[kB] ? kA : kB] /= 2;
    for (Count& count : blocks) count = blocks_in_bursts(product, count / 2, base.k);
    const int deeper = blocks[kA] >= blocks[kB] ? kA : kB;
    if (blocks[other(deeper)]) blocks[deeper] = floor_to(blocks[deeper], blocks[other(deeper)]);
    return {Window{1, blocks[kA] * base.k, 2}, Window{1, blocks[kB] * base.k, 2}};
}

}  // namespace

bool is_open(const Product& product) {
    const MatmulRequest& request = product.request;
    if (product.cores == 1 || request.may_split_k || request.shape.m != kUnset || request.shape.n != kUnset)
        return false;
    if (is_small(product)) return true;
    return product.operands[kA].length >= kShortSide && area_of(product) > kSmallShare * product.cores;
}

std::optional<Plan> plan_by_traffic(const Product& product) {
    Plan plan;
    Pair block = standard_block(product);
    plan.base.k = kDepthBytes / kRowBytes;
    if (product.has_schedule(ScheduleType::N_BUFFER_33)) {
        const std::optional<Box> parts = parts_for_grid(product, block);
        if (!parts) return std::nullopt;
        plan.parts = *parts;
    } else {
        const Estimate best = best_split(product);
        plan.parts.outer = best.parts;
        plan.is_doubtful = best.is_rough;
        block = best.block;
        if (is_small(product)) {
            const Count fitting = product.request.room.l0a / 2 / (std::max(block[kA], block[kB]) * kRowBytes);
            plan.base.k =
                std::clamp<Count>(ceil_div(product.request.passed_on.Ka, product.c0), 1, std::max<Count>(fitting, 1));
        }
    }
    plan.base.outer = {block[kA] / kRows, block[kB] / kRows};
    plan.windows = halves_of_l1(product, plan.base);
    if (product.request.is_sparse) plan.base.k = sparse_depth(plan.base.k);
    plan.share = share_in_elements(product, plan.parts);
    return plan;
}

}  // namespace ascend_emu::tiler
