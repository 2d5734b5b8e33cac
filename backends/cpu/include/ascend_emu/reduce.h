// Reductions over pairs, blocks, repeats, whole tensors and one axis of a matrix.
#pragma once

#include "lanes.h"

namespace AscendC {

// In the order of ascend_emu::FoldResult.
enum class ReduceOrder : uint8_t { ORDER_VALUE_INDEX, ORDER_INDEX_VALUE, ORDER_ONLY_VALUE, ORDER_ONLY_INDEX };

struct SumParams {
    uint32_t outter = 1;
    uint32_t inner;
    uint32_t n;
};

namespace Pattern::Reduce {
struct AR {};
struct RA {};
}  // namespace Pattern::Reduce

}  // namespace AscendC

namespace ascend_emu {

// `dst_step` is the distance in bytes between the results of one repeat and of the next.
template <typename T>
void reduce(Op op, Fold fold, const char* api, const Lanes& lanes, Operand dst, uint64_t dst_step, Operand src,
            FoldResult result = FoldResult::Value) {
    static_assert(real<T>, "Atlas A2 reduces only half and float");
    dst.repeat_step = dst_step;
    issue({op, api, dst, src, {}, {}, lanes, {}, 0, static_cast<uint8_t>(fold), result});
}

// These calls hand their result over through the scalar unit, which therefore waits for the vector pipe.
template <typename T>
void reduce_all(Fold fold, const char* api, const Lanes& lanes, Operand dst, Operand src, bool with_index) {
    reduce<T>(Op::ReduceAll, fold, api, lanes, dst, 0, src, with_index ? FoldResult::ValueIndex : FoldResult::Value);
    scalar_waits_for(Pipe::V);
}

template <typename T>
void sum_rows(const char* api, const AscendC::LocalTensor<T>& dst, const AscendC::LocalTensor<T>& src, uint32_t rows,
              uint32_t pitch, uint32_t columns) {
    for (uint32_t row = 0; row < rows; ++row) {
        reduce<T>(Op::ReduceAll, Fold::Sum, api, first(columns), dst[row].operand(), 0, src[row * pitch].operand());
    }
}

}  // namespace ascend_emu

namespace AscendC {

#define ASCEND_EMU_PARTIAL_REDUCE(api, op, fold, unit)                                                               \
    template <typename T, bool isSetMask = true>                                                                     \
    void api(const LocalTensor<T>& dst, const LocalTensor<T>& src, int32_t repeats, ascend_emu::Mask mask,           \
             int32_t dstRepStride, int32_t srcBlkStride, int32_t srcRepStride) {                                     \
        ascend_emu::reduce<T>(ascend_emu::Op::op, ascend_emu::Fold::fold, #api, mask.over(repeats & 255, isSetMask), \
                              dst.operand(), dstRepStride * (unit), src.operand(srcBlkStride, srcRepStride));        \
    }
ASCEND_EMU_PARTIAL_REDUCE(PairReduceSum, ReducePair, Sum, 128)
ASCEND_EMU_PARTIAL_REDUCE(BlockReduceSum, ReduceBlock, Sum, 8 * sizeof(T))
ASCEND_EMU_PARTIAL_REDUCE(BlockReduceMax, ReduceBlock, Max, 8 * sizeof(T))
ASCEND_EMU_PARTIAL_REDUCE(BlockReduceMin, ReduceBlock, Min, 8 * sizeof(T))
#undef ASCEND_EMU_PARTIAL_REDUCE

template <typename T, bool isSetMask = true>
void WholeReduceSum(const LocalTensor<T>& dst, const LocalTensor<T>& src, ascend_emu::Mask mask, int32_t repeats,
                    int32_t dstRepStride, int32_t srcBlkStride, int32_t srcRepStride) {
    ascend_emu::reduce<T>(ascend_emu::Op::ReduceRepeat, ascend_emu::Fold::Sum, "WholeReduceSum",
                          mask.over(repeats & 255, isSetMask), dst.operand(), dstRepStride * sizeof(T),
                          src.operand(srcBlkStride, srcRepStride));
}

template <typename T, bool isSetMask = true>
void ReduceSum(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<T>&, int32_t count) {
    ascend_emu::reduce_all<T>(ascend_emu::Fold::Sum, "ReduceSum", ascend_emu::first(count), dst.operand(),
                              src.operand(), false);
}
template <typename T>
void ReduceSum(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<T>&, ascend_emu::Mask mask,
               int32_t repeats, int32_t srcRepStride) {
    ascend_emu::reduce_all<T>(ascend_emu::Fold::Sum, "ReduceSum", mask.over(repeats, true), dst.operand(),
                              src.operand(1, srcRepStride), false);
}

#define ASCEND_EMU_EXTREME(fold)                                                                                    \
    template <typename T>                                                                                           \
    void Reduce##fold(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<T>&, int32_t count,   \
                      bool withIndex = false) {                                                                     \
        ascend_emu::reduce_all<T>(ascend_emu::Fold::fold, "Reduce" #fold, ascend_emu::first(count), dst.operand(),  \
                                  src.operand(), withIndex);                                                        \
    }                                                                                                               \
    template <typename T>                                                                                           \
    void Reduce##fold(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<T>&,                  \
                      ascend_emu::Mask mask, int32_t repeats, int32_t srcRepStride, bool withIndex = false) {       \
        ascend_emu::reduce_all<T>(ascend_emu::Fold::fold, "Reduce" #fold, mask.over(repeats, true), dst.operand(),  \
                                  src.operand(1, srcRepStride), withIndex);                                         \
    }                                                                                                               \
    template <typename T, bool isSetMask = true>                                                                    \
    void WholeReduce##fold(const LocalTensor<T>& dst, const LocalTensor<T>& src, ascend_emu::Mask mask,             \
                           int32_t repeats, int32_t dstRepStride, int32_t srcBlkStride, int32_t srcRepStride,       \
                           ReduceOrder order = ReduceOrder::ORDER_VALUE_INDEX) {                                    \
        const uint64_t unit = order == ReduceOrder::ORDER_ONLY_INDEX   ? sizeof(uint32_t)                           \
                              : order == ReduceOrder::ORDER_ONLY_VALUE ? sizeof(T)                                  \
                                                                       : 2 * sizeof(T);                             \
        ascend_emu::reduce<T>(ascend_emu::Op::ReduceRepeat, ascend_emu::Fold::fold, "WholeReduce" #fold,            \
                              mask.over(repeats & 255, isSetMask), dst.operand(), dstRepStride * unit,              \
                              src.operand(srcBlkStride, srcRepStride), static_cast<ascend_emu::FoldResult>(order)); \
    }
ASCEND_EMU_EXTREME(Max)
ASCEND_EMU_EXTREME(Min)
#undef ASCEND_EMU_EXTREME

template <typename T, int32_t reduceDim = -1, bool isReuseSource = false, bool isBasicBlock = false>
void Sum(const LocalTensor<T>& dst, const LocalTensor<T>& src, const SumParams& p) {
    ascend_emu::sum_rows("Sum", dst, src, p.outter, p.inner, p.n);
}
template <typename T, int32_t reduceDim = -1, bool isReuseSource = false, bool isBasicBlock = false>
void Sum(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<uint8_t>&, const SumParams& p) {
    Sum(dst, src, p);
}

// Rows are padded to whole blocks, the only layout that Atlas A2 accepts.
template <class T, class pattern, bool isReuseSource = false>
void ReduceSum(const LocalTensor<T>& dst, const LocalTensor<T>& src, const uint32_t shape[], bool) {
    const uint32_t pitch = (shape[1] * sizeof(T) + 31) / 32 * 32 / sizeof(T);
    if constexpr (std::is_same_v<pattern, Pattern::Reduce::AR>) {
        ascend_emu::sum_rows("ReduceSum<AR>", dst, src, shape[0], pitch, shape[1]);
    } else {
        for (uint32_t row = 0; row < shape[0]; ++row) {
            compute(ascend_emu::Op::Add, "ReduceSum<RA>", ascend_emu::first(shape[1]), dst.operand(),
                    src[row * pitch].operand(), row ? dst.operand() : ascend_emu::Operand{});
        }
    }
}
template <class T, class pattern, bool isReuseSource = false>
void ReduceSum(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<uint8_t>&,
               const uint32_t shape[], bool padded) {
    ReduceSum<T, pattern>(dst, src, shape, padded);
}

}  // namespace AscendC
