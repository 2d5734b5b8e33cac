// The largest or smallest of each row
// TopK sorts whole rows, padding included, as the device does. For the smallest it sorts the negated values.
#pragma once

#include "footprint.h"
#include "kernel_tiling/kernel_tiling.h"

namespace AscendC {

struct TopKInfo {
    int32_t outter = 1;
    int32_t inner;
    int32_t n;
};

template <typename T, bool isInitIndex = false, bool isHasfinish = false, bool isReuseSrc = false,
          TopKMode mode = TopKMode::TOPK_NORMAL>
void TopK(const LocalTensor<T>& values, const LocalTensor<int32_t>& indices, const LocalTensor<T>& src,
          const LocalTensor<int32_t>& srcIndices, const LocalTensor<bool>& finished,
          const LocalTensor<uint8_t>& scratch, int32_t k, const TopkTiling& tiling, const TopKInfo& shape,
          bool isLargest = true) {
    ASCEND_EMU_REQUIRE(TopK, real, T);
    using ascend_emu::Op, ascend_emu::Operand, ascend_emu::Type;
    constexpr bool is_small = mode == TopKMode::TOPK_NSMALL;
    constexpr uint32_t kLongestRow = 4096;
    const uint32_t rows = shape.outter, width = shape.inner, kept = k, *made_for = ascend_emu::recorded_in<T>(tiling);
    if (width % 32 || width > (is_small ? 32 : kLongestRow) || k < 1 || k > shape.n || shape.n > shape.inner)
        ascend_emu::refuse("TopK but with 1 <= k <= n <= inner, a multiple of 32 up to 4096 (in the small mode, 32)");
    if (is_small && isHasfinish) ascend_emu::refuse("finished rows in TopK's small mode");
    if (rows > made_for[0] || width != made_for[1] || kept != made_for[2] || made_for[3] != is_small ||
        (made_for[4] && !isInitIndex) || (is_small && made_for[5] != isLargest))
        ascend_emu::unsupported("TopK with a tiling for another shape, k, mode, order or source of indices");

    const ascend_emu::Sequence sequence("TopK");
    const auto pitch = [kept](uint32_t size) { return is_small ? kept : ascend_emu::in_blocks(kept * size) / size; };
    const ascend_emu::Footprint footprint(
        sequence, is_small ? ascend_emu::kAnywhere | ascend_emu::kScratchOnSource : ascend_emu::kInPlace,
        {scratch.operand(), ascend_emu::top_k_bytes(rows, width, is_small, isInitIndex, isLargest)},
        elements(values.operand(), rows * pitch(sizeof(T))), {elements(src.operand(), rows * width)});
    if (!isInitIndex && (is_small || width > 64)) require_normal_mask(sequence);
    // The scalar unit starts the indices, and in the small mode writes the patterns that pick the results.
    if (is_small) ascend_emu::hidden_event(ascend_emu::Pipe::V, ascend_emu::Pipe::S);
    if (is_small || !isInitIndex) ascend_emu::hidden_event(ascend_emu::Pipe::S, ascend_emu::Pipe::V);
    const Operand scores = hidden_row(0, ascend_emu::type_of<T>), best = hidden_row(1, scores.type);
    const Operand numbers = skip(hidden_row(0, Type::I32), kLongestRow), places = hidden_row(2, Type::I32);
    const Operand sorted_places = skip(numbers, kLongestRow + 1);
    const Operand sorted = skip(scores, 2 * kLongestRow * sizeof(int32_t) / sizeof(T));
    const uint64_t sign = ascend_emu::bits_of<T>(isLargest ? 1 : -1);
    if (!isInitIndex) sequence.step(Op::Ramp, width, numbers, {}, {}, uint64_t{1} << 32);
    for (uint32_t row = 0; row < rows; ++row) {
        if (isInitIndex) sequence.convert(width, numbers, srcIndices[is_small ? row * width : 0].operand());
        sequence.step(Op::Mul, width, scores, src[row * width].operand(), {}, sign);
        compute(Op::Sort, "TopK", ascend_emu::unmasked(width / 32), sorted, scores, numbers, 0,
                ascend_emu::Sorting{true});
        ascend_emu::barrier(ascend_emu::Pipe::V);
        sequence.rearrange(skip(best, row * kept), sorted, 1, kept, 0, 1, 0, 8 / sizeof(T));
        sequence.rearrange(skip(places, row * kept), sorted_places, 1, kept, 0, 1, 0, 2);
        if (isHasfinish && finished.GetValue(row)) sequence.fill(kept, skip(places, row * kept), shape.n);
    }
    sequence.step(Op::Mul, rows * kept, best, best, {}, sign);
    if (!isLargest)
        sequence.clobber(values.operand(), rows * pitch(sizeof(T)) * sizeof(T));  // it negates the padding too
    sequence.rearrange(values.operand(), best, rows, kept, pitch(sizeof(T)), 1, kept, 1);
    sequence.rearrange(indices.operand(), places, rows, kept, pitch(sizeof(int32_t)), 1, kept, 1);
    footprint.finish();
}
template <typename T, bool isInitIndex = false, bool isHasfinish = false, bool isReuseSrc = false,
          TopKMode mode = TopKMode::TOPK_NORMAL>
void TopK(const LocalTensor<T>& values, const LocalTensor<int32_t>& indices, const LocalTensor<T>& src,
          const LocalTensor<int32_t>& srcIndices, const LocalTensor<bool>& finished, int32_t k,
          const TopkTiling& tiling, const TopKInfo& shape, bool isLargest = true) {
    TopK<T, isInitIndex, isHasfinish, isReuseSrc, mode>(values, indices, src, srcIndices, finished,
                                                        LocalTensor<uint8_t>(ascend_emu::spare_ub()), k, tiling, shape,
                                                        isLargest);
}

}  // namespace AscendC
