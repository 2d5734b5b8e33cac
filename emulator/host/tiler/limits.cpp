// Writes a plan as a TCubeTiling, and holds that to the limits in the vendor's reference. Lengths are in elements.
#include "product.h"

namespace ascend_emu::tiler {
namespace {

// The fields of a tiling that belong to one operand.
struct SideFields {
    int32_t &base, &step, &step_k, &depth, &l0_buffers;
};

SideFields fields_of(TCubeTiling& tiling, int side) {
    if (side == kA) return {tiling.baseM, tiling.stepM, tiling.stepKa, tiling.depthA1, tiling.dbL0A};
    return {tiling.baseN, tiling.stepN, tiling.stepKb, tiling.depthB1, tiling.dbL0B};
}

Count l1_bytes_used(const Product& product, const TCubeTiling& tiling) {
    const auto& [a, b] = product.operands;
    Count used = tiling.baseN * product.bias_bytes;
    if (!a.is_in_l1) used += a.bytes(Count{tiling.depthA1} * tiling.baseM * tiling.baseK);
    if (!b.is_in_l1) used += b.bytes(Count{tiling.depthB1} * tiling.baseN * tiling.baseK);
    return used;
}

// Shrinks the sides that the caller left free until the block fits L0C and the bias table.
bool fit_l0c(const Product& product, TCubeTiling& tiling) {
    const MatmulRequest& request = product.request;
    if (request.has_bias) {
        const Count widest = floor_to(request.room.bias_table / matmul_type_bits(request.bias.type) * 8, kRows);
        tiling.baseN = std::min<Count>(tiling.baseN, widest);
    }
    for (int side : {kB, kA}) {
        const Count across = fields_of(tiling, other(side)).base;
        if (across == 0) return false;
        int32_t& base = fields_of(tiling, side).base;
        if (base == product.operands[side].fixed_base) continue;
        base = std::min<Count>(base, std::max(kRows, floor_to(request.room.l0c / kSumBytes / across, kRows)));
    }
    return tiling.baseM * tiling.baseN * kSumBytes <= request.room.l0c;
}

// The reference allows a depth of 8 floats only if neither operand is turned, although the vendor's tiler gives it.
bool fit_l0_operands(const Product& product, TCubeTiling& tiling) {
    const Count unit = product.c0 * product.k_unit(kB);
    Count depth = ceil_to(tiling.baseK, unit);
    for (int side : kSides) {
        const Operand& operand = product.operands[side];
        depth = std::min(depth, floor_to(operand.l0_bytes / operand.bytes(fields_of(tiling, side).base), unit));
    }
    if (depth == 0) return false;
    for (int side : kSides) {
        const Operand& operand = product.operands[side];
        const SideFields own = fields_of(tiling, side);
        const Count buffers = own.depth > own.step * own.step_k ? 2 : 1;
        own.step_k = std::max<Count>(1, ceil_div(own.step_k * tiling.baseK, depth));
        // In the MDL template, a window of several blocks has to span K.
        if (own.step > 1 && product.request.config.mmConfigType != 0)
            own.step_k = std::max<Count>(own.step_k, ceil_div(tiling.singleCoreK, depth));
        own.depth = own.step * own.step_k * buffers;
        own.l0_buffers = 2 * operand.bytes(own.base * depth) <= operand.l0_bytes ? 2 : 1;
    }
    tiling.baseK = depth;
    return true;
}

// Gives up the least that it can of L1: a second buffer, else depth, and only then a step that decides results.
bool shrink_windows(TCubeTiling& tiling) {
    const SideFields sides[] = {fields_of(tiling, kB), fields_of(tiling, kA)};
    for (const SideFields& own : sides) {
        if (own.depth == own.step * own.step_k) continue;
        own.depth /= 2;
        return true;
    }
    for (const SideFields& own : sides) {
        if (own.step > 1 || own.step_k == 1) continue;
        own.depth = own.step_k /= 2;
        return true;
    }
    for (const SideFields& own : sides) {
        if (own.step == 1) continue;
        own.depth = --own.step * own.step_k;
        return true;
    }
    return false;
}

// The MDL template needs one operand's number of windows along K to be a multiple of the other's.
void nest_windows(TCubeTiling& tiling) {
    const Count of_a = ceil_div(tiling.singleCoreK, tiling.baseK * tiling.stepKa);
    const Count of_b = ceil_div(tiling.singleCoreK, tiling.baseK * tiling.stepKb);
    if (of_a % of_b == 0 || of_b % of_a == 0) return;
    const SideFields deeper = fields_of(tiling, of_a < of_b ? kA : kB);
    const int32_t step_k = std::min(tiling.stepKa, tiling.stepKb);
    deeper.depth = deeper.depth / deeper.step_k * step_k;
    deeper.step_k = step_k;
}

}  // namespace

TCubeTiling write_tiling(const Product& product, const Plan& plan) {
    const MatmulRequest& request = product.request;
    TCubeTiling tiling = request.passed_on;
    tiling.usedCoreNum = product.has_fixed_share ? request.cores : std::min<Count>(plan.parts.volume(), request.cores);
    tiling.singleCoreM = plan.share.outer[kA];
    tiling.singleCoreN = plan.share.outer[kB];
    tiling.singleCoreK = plan.share.k;
    tiling.baseK = plan.base.k * product.c0;
    tiling.iterateOrder = plan.order;
    tiling.isBias = request.has_bias;
    tiling.dbL0C = 1;
    for (int side : kSides) {
        const Window& window = plan.windows[side];
        const SideFields own = fields_of(tiling, side);
        own.base = plan.base.outer[side] * kRows;
        own.step = window.blocks;
        own.step_k = ceil_div(window.k, plan.base.k);
        own.depth = own.step * own.step_k * window.buffers;
    }
    // A float block of B is padded in L1 to 16 along K. If that overflows, B keeps only as many bytes as were planned.
    const Count padded = ceil_to(tiling.baseK, kRows);
    const Count of_a = Count{tiling.depthA1} * tiling.baseM * (request.a.is_transposed ? padded : tiling.baseK);
    const Operand& b = product.operands[kB];
    if (b.is_float() && b.bytes(of_a + padded * tiling.baseN * tiling.depthB1) > product.l1_bytes) {
        tiling.stepN = std::clamp<Count>(tiling.depthB1 * tiling.baseK / padded, 1, tiling.stepN);
        tiling.depthB1 = tiling.stepN * tiling.stepKb;
    }
    return tiling;
}

// Tells whether the vendor's tiler, having made this tiling, would also return it.
bool is_accepted(const Product& product, const TCubeTiling& tiling) {
    const Operand& a = product.operands[kA];
    TCubeTiling counted = tiling;
    if (a.is_float() && tiling.baseK == product.c0) counted.depthB1 /= tiling.stepKb;
    if (l1_bytes_used(product, counted) > product.l1_bytes) return false;
    if (tiling.BatchNum <= 0 || product.request.has_plain_batches) return true;
    // With the other layouts, all the batches of one call are in L1 together.
    const Count operands = (Count{tiling.singleCoreM} + tiling.singleCoreN) * tiling.singleCoreK;
    const Count bias = tiling.isBias ? tiling.singleCoreN : 0;
    return a.bytes((operands + bias) * tiling.BatchNum) <= product.l1_bytes;
}

bool make_legal(const Product& product, TCubeTiling& tiling) {
    if (!fit_l0c(product, tiling) || !fit_l0_operands(product, tiling)) return false;
    while (l1_bytes_used(product, tiling) > product.l1_bytes) {
        if (shrink_windows(tiling)) continue;
        const Count unit = product.c0 * product.k_unit(kB);
        if (tiling.baseK == unit) return false;
        tiling.baseK -= unit;
    }
    nest_windows(tiling);
    tiling.shareL1Size = l1_bytes_used(product, tiling);
    tiling.shareL0CSize = tiling.baseM * tiling.baseN * kSumBytes;
    return true;
}

}  // namespace ascend_emu::tiler

namespace ascend_emu {

// The first buffers go in one half with the bias, for which the vendor counts 4 bytes a column whatever its type.
// The second buffers go in the other half with the scales.
bool fits_l1_halves(const MatmulRequest& request, const TCubeTiling& tiling, int64_t l1_bytes) {
    using namespace tiler;
    const bool is_all_in_gm = request.a.position == TPosition::GM && request.b.position == TPosition::GM &&
                              (!request.has_bias || request.bias.position == TPosition::GM);
    if (request.config.mmConfigType != 1 || !is_all_in_gm) return false;
    const Product product(request);
    TCubeTiling copy = tiling;
    Count first = request.has_bias ? tiling.baseN * kSumBytes : 0, second = tiling.baseN * product.scale_bytes;
    for (int side : kSides) {
        const Operand& operand = product.operands[side];
        const SideFields own = fields_of(copy, side);
        const Count outer = ceil_to(own.base, operand.is_narrow() && operand.is_outer_contiguous ? product.c0 : 1);
        const Count window = operand.bytes(outer * tiling.baseK) * own.step * own.step_k;
        first += window;
        if (own.depth > own.step * own.step_k) second += window;
    }
    return std::max(first, second) <= l1_bytes / 2;
}

}  // namespace ascend_emu
