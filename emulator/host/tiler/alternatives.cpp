// Makes other tilings that a tiler could fairly give for the same settings, to show whether a kernel depends on ours.
#include <numeric>
#include <tuple>

#include "product.h"

namespace ascend_emu::tiler {
namespace {

using Sizes = MatmulRequest::Sizes;
using Axis = int32_t Sizes::*;

constexpr size_t kAlternatives = 2;

Sizes share_of(const TCubeTiling& tiling) { return {tiling.singleCoreM, tiling.singleCoreN, tiling.singleCoreK}; }

// Returns a share for cutting an axis into at most that many parts, as SetAlignSplit and SetSingleRange would have it.
int32_t share_for(const MatmulRequest& request, Axis axis, Count length, Count parts, Count fractal) {
    const Count unit = std::lcm<Count>(parts > 1 ? fractal : 1, std::max(request.share_unit.*axis, 1));
    return ceil_to(std::max<Count>(ceil_div(length, parts), request.least_share.*axis), unit);
}

// Plans one core's blocks for a given share.
std::optional<TCubeTiling> with_share(MatmulRequest request, const Sizes& share, int32_t cores) {
    request.shape = request.share = share;
    request.cores = cores;
    const Outcome outcome = usual_tiling(request);
    if (outcome.status != 0) return std::nullopt;
    return outcome.tiling;
}

bool honours(const MatmulRequest& request, const TCubeTiling& tiling) {
    if (request.base.m != kUnset && request.base.m != tiling.baseM) return false;
    if (request.base.n != kUnset && request.base.n != tiling.baseN) return false;
    return honours_share_limits(request, tiling);
}

// Returns the split of M and N, other than the usual one, that gives a core least to compute and then least to read.
std::optional<TCubeTiling> other_split(const MatmulRequest& request, const TCubeTiling& usual) {
    const Product product(request);
    const Count m = product.operands[kA].length, n = product.operands[kB].length;
    const int32_t k = share_for(request, &Sizes::k, usual.singleCoreK, 1, product.c0);
    const Count k_parts = ceil_div(product.k, k), cores = product.cores / k_parts;
    const Pair usual_parts = {ceil_div(m, usual.singleCoreM), ceil_div(n, usual.singleCoreN)};
    const bool may_repeat_parts = !honours(request, usual);

    std::vector<Sizes> shares;
    for (Count down = 1; down <= cores; ++down) {
        for (Count across = 1; down * across <= cores; ++across) {
            shares.push_back(
                {share_for(request, &Sizes::m, m, down, kRows), share_for(request, &Sizes::n, n, across, kRows), k});
        }
    }
    const auto cost = [](const Sizes& share) { return Pair{Count{share.m} * share.n, Count{share.m} + share.n}; };
    std::stable_sort(shares.begin(), shares.end(),
                     [&](const Sizes& first, const Sizes& second) { return cost(first) < cost(second); });
    for (const Sizes& share : shares) {
        const Pair parts = {ceil_div(m, share.m), ceil_div(n, share.n)};
        if (parts == usual_parts && !may_repeat_parts) continue;
        const std::optional<TCubeTiling> tiling = with_share(request, share, parts[kA] * parts[kB] * k_parts);
        if (tiling && honours(request, *tiling)) return tiling;
    }
    return std::nullopt;
}

// Returns the tiling with a free side of the base block halved.
std::optional<TCubeTiling> smaller_base(MatmulRequest request, const TCubeTiling& from, Axis axis) {
    if (request.base.*axis != kUnset) return std::nullopt;
    request.base = {from.baseM, from.baseN, kUnset};
    const Count unit = Product(request).operands[kB].is_narrow() ? 2 * kRows : kRows;
    request.base.*axis = ceil_to(request.base.*axis / 2, unit);
    return with_share(request, share_of(from), from.usedCoreNum);
}

// Returns the tiling with steps of one block, which walks plain rows or columns, in the other order if that is free.
TCubeTiling other_walk(const MatmulRequest& request, TCubeTiling tiling, bool turns) {
    if (turns && request.config.traverse == MatrixTraverse::NOSET) tiling.iterateOrder = 1 - tiling.iterateOrder;
    if (request.config.scheduleType != ScheduleType::INNER_PRODUCT) return tiling;
    tiling.depthA1 /= tiling.stepM;
    tiling.depthB1 /= tiling.stepN;
    tiling.stepM = tiling.stepN = 1;
    make_legal(Product(request), tiling);
    return tiling;
}

}  // namespace

bool decides_alike(const TCubeTiling& first, const TCubeTiling& second) {
    const auto deciding = [](const TCubeTiling& of) {
        return std::tie(of.usedCoreNum, of.singleCoreM, of.singleCoreN, of.singleCoreK, of.baseM, of.baseN, of.stepM,
                        of.stepN, of.iterateOrder);
    };
    return deciding(first) == deciding(second);
}

// The vendor documents SetAlignSplit and SetSingleRange, but its tiler does not act on them, and nor does our usual
// one. A side that SetSingleShape fixes is not subject to them.
bool honours_share_limits(const MatmulRequest& request, const TCubeTiling& tiling) {
    if (Product(request).has_fixed_share) return true;
    for (Axis axis : {&Sizes::m, &Sizes::n, &Sizes::k}) {
        const int32_t share = share_of(tiling).*axis, most = request.most_share.*axis;
        if (share % std::max(request.share_unit.*axis, 1)) return false;
        if (share < request.least_share.*axis || (most > 0 && share > most)) return false;
    }
    return true;
}

std::vector<TCubeTiling> other_tilings(const MatmulRequest& request, const TCubeTiling& usual) {
    std::vector<TCubeTiling> found;
    const auto offer = [&](const std::optional<TCubeTiling>& tiling) {
        if (!tiling || found.size() == kAlternatives || !honours(request, *tiling)) return;
        if (decides_alike(*tiling, usual) || (!found.empty() && decides_alike(*tiling, found[0]))) return;
        found.push_back(*tiling);
    };
    if (!Product(request).has_fixed_share) offer(other_split(request, usual));
    // The rest keep a split, which is the usual one if that does all that was asked.
    const TCubeTiling from = found.empty() || honours(request, usual) ? usual : found[0];
    // The first of them changes the walk too, so that two runs vary everything that is free.
    for (Axis axis : {&Sizes::n, &Sizes::m}) {
        std::optional<TCubeTiling> tiling = smaller_base(request, from, axis);
        if (!tiling || (tiling->baseM == from.baseM && tiling->baseN == from.baseN)) continue;
        tiling->iterateOrder = from.iterateOrder;
        offer(other_walk(request, *tiling, axis == &Sizes::n));
    }
    offer(other_walk(request, from, true));
    offer(other_walk(request, from, false));
    return found;
}

}  // namespace ascend_emu::tiler
