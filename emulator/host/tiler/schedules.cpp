// Settles the order of a core's blocks, and adapts a plan to the schedules of SetMatmulConfigParams.
#include "product.h"

namespace ascend_emu::tiler {
namespace {

// Order 1 goes across first, and so reuses a window of A. That needs a window that spans K.
int32_t order_of_blocks(const Product& product, const Plan& plan) {
    const MatrixTraverse wanted = product.request.config.traverse;
    if (wanted != MatrixTraverse::NOSET) return wanted == MatrixTraverse::FIRSTN ? 1 : 0;
    if (plan.windows[kA].k * product.c0 < plan.share.k) return 0;
    if (plan.windows[kB].k * product.c0 < plan.share.k) return 1;
    Pair reads;
    for (int held : kSides) {
        const Count window = plan.windows[held].blocks * plan.base.outer[held] * kRows;
        reads[held] = plan.share.outer[held] + plan.share.outer[other(held)] * ceil_div(plan.share.outer[held], window);
    }
    return reads[kA] < reads[kB] ? 1 : 0;
}

// This schedule has two blocks in L0C at once, and in most templates each has to span K.
bool apply_outer_product(const Product& product, Plan& plan) {
    const MatmulRequest& request = product.request;
    const int32_t config = request.config.mmConfigType;
    const bool must_span_k = config == 1 || (config == 0 && request.passed_on.BatchNum != 0);
    if (must_span_k && plan.base.k * product.c0 < plan.share.k) return false;
    if (2 * plan.base.outer[kA] * plan.base.outer[kB] * kSumFractalBytes > request.room.l0c) {
        const int halved = plan.order == 0 ? kB : kA;
        plan.base.outer[halved] = ceil_div(plan.base.outer[halved], 2);
        plan.windows[halved].blocks *= 2;
    }
    return true;
}

// All of a core's A is in L1, and B takes what is left.
bool apply_grid(const Product& product, Plan& plan) {
    const Box& base = plan.base;
    if (plan.parts.volume() > product.request.cores) {
        plan.share.outer[kA] = std::min(kGridSide * base.outer[kA] * kRows, product.operands[kA].length);
        plan.share.k = std::min(kGridSide * base.k * product.c0, product.k);
    }
    const Count depth = ceil_to(ceil_div(plan.share.k, product.c0), base.k);
    plan.windows[kA] = {ceil_div(plan.share.outer[kA], base.outer[kA] * kRows), depth, 1};

    const Count columns = base.outer[kB] * kRows, strip = depth * kFractalBytes;
    const Count room =
        product.l1_bytes - plan.windows[kA].blocks * base.outer[kA] * strip - columns * product.bias_bytes;
    const Count blocks =
        std::min(plan.windows[kB].blocks, room / (base.outer[kB] * strip + columns * product.scale_bytes));
    plan.windows[kB] = blocks > 1 ? Window{blocks / 2, depth, 2} : Window{1, depth, 1};
    return blocks > 0;
}

}  // namespace

// Returns a block like `base` of which the grid covers a core's A. The share is in elements.
std::optional<Box> base_for_grid(const Product& product, const Box& share, Box base) {
    const auto& [a, b] = product.operands;
    const Count height = ceil_div(share.outer[kA], kRows), depth = ceil_div(share.k, product.c0);
    const Count area = product.request.room.l0c / kSumFractalBytes;
    auto& [m, n] = base.outer;
    if (a.fixed_base != kUnset && height > kGridSide * m) return std::nullopt;
    m = std::max(m, ceil_div(height, kGridSide));
    base.k = std::max(base.k, ceil_div(depth, kGridSide));

    // Cuts an axis into more blocks, as far as the grid allows, until a side is at most `most`.
    const auto cut = [](Count& side, Count length, Count most) {
        for (Count blocks = ceil_div(length, side) + 1; side > most && blocks <= kGridSide; ++blocks)
            side = ceil_div(length, blocks);
    };
    const Pair room = {a.l0_bytes / kFractalBytes, b.l0_bytes / kFractalBytes};
    if (a.fixed_base == kUnset) cut(m, height, room[kA] / base.k);
    cut(base.k, depth, std::min(room[kA] / m, room[kB] / n));
    if (b.fixed_base == kUnset) n = std::min(n, room[kB] / base.k);
    if (n == 0 || m * base.k > room[kA] || n * base.k > room[kB]) return std::nullopt;
    if (a.fixed_base == kUnset) cut(m, height, area / n);
    if (b.fixed_base == kUnset) n = std::min(n, area / m);
    if (n == 0 || m * n > area) return std::nullopt;
    return base;
}

bool apply_schedule(const Product& product, Plan& plan) {
    plan.order = order_of_blocks(product, plan);
    if (product.has_schedule(ScheduleType::OUTER_PRODUCT)) return apply_outer_product(product, plan);
    if (product.has_schedule(ScheduleType::N_BUFFER_33)) return apply_grid(product, plan);
    return true;
}

}  // namespace ascend_emu::tiler
