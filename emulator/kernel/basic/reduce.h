// Reductions
// Over pairs, blocks, repeats and whole tensors.
#pragma once

#include "lanes.h"

namespace AscendC {

// In the order of ascend_emu::FoldResult and ascend_emu::Fold.
enum class ReduceOrder : uint8_t { ORDER_VALUE_INDEX, ORDER_INDEX_VALUE, ORDER_ONLY_VALUE, ORDER_ONLY_INDEX };
enum class ReduceType { SUM, MAX, MIN };

}  // namespace AscendC

namespace ascend_emu {

// The stride of dst counts the results of one repeat.
inline void reduce(Op op, Fold fold, const char* api, const Lanes& lanes, Operand dst, uint64_t dst_stride,
                   const Operand& src, FoldResult result = FoldResult::Value) {
    const uint32_t size = size_of(dst.type);
    if (fold == Fold::Sum) result = FoldResult::Value;
    const uint32_t single = result == FoldResult::Value ? size : result == FoldResult::Index ? 4 : 2 * size;
    dst.repeat_step = narrowed("repeat stride", dst_stride, UINT16_MAX) * (op == Op::ReducePair    ? 128
                                                                           : op == Op::ReduceBlock ? 8 * size
                                                                                                   : single);
    compute(op, api, lanes, dst, src, {}, 0, Reduction{fold, result});
}

// `work` receives a result for each repeat. The final one passes through the scalar unit, which therefore waits for
// the vector pipe. Only a single repeat with its index, and a sum of more repeats than one has lanes, go straight to
// dst.
inline void reduce_all(Fold fold, const char* api, const Lanes& lanes, const Operand& dst, const Operand& src,
                       const Operand& work, bool with_index) {
    if (lanes.kind != Lanes::Register && ((lanes.low | lanes.high) == 0)) return;
    const bool single = lanes.kind == Lanes::Count ? bytes_of(src.type, lanes.low) <= kRepeatBytes : lanes.repeats == 1;
    const FoldResult result = with_index ? FoldResult::ValueIndex : FoldResult::Value;
    const Operand used_work = kOn950 || (single && with_index) ? Operand{} : work;
    compute(Op::ReduceAll, api, lanes, dst, src, {}, 0, Reduction{fold, result}, used_work);
    if (kOn950) return fold == Fold::Sum ? hidden_event(Pipe::V, Pipe::S) : void();
    const bool is_long_sum = fold == Fold::Sum && lanes.repeats > kRepeatBytes / size_of(src.type);
    if ((single && with_index) || is_long_sum) return;
    hidden_event(Pipe::V, Pipe::S);
    hidden_event(Pipe::S, Pipe::V);
    hidden_event(Pipe::S, Pipe::MTE3);
}

// These calls take their repeats at full width.
inline Lanes many(const Mask& mask, int32_t repeats) {
    return {mask.kind, mask.low, mask.high, static_cast<uint32_t>(repeats)};
}

// A reduction of several repeats takes several steps, and leaves the mask of the last. Those of an extreme work on
// pairs of value and index, and so mask every other lane.
inline void leave_mask(Fold fold, Type type, uint32_t repeats, bool with_index) {
    if (repeats < 2 || kOn950) return;
    const uint32_t lanes = kRepeatBytes / size_of(type), per_step = fold == Fold::Sum ? lanes : lanes / 2;
    const uint32_t results = (repeats + per_step - 1) / per_step;
    if (fold == Fold::Sum) {
        set_mask_norm();
        return set_mask(results == 1 ? Lanes{Lanes::Bits, repeats} : Lanes{Lanes::Prefix, results});
    }
    const uint32_t pairs = min(with_index && results == 1 ? repeats : results, 64u);
    const auto mask = ~static_cast<unsigned __int128>(0) / 3 >> (128 - 2 * pairs);
    set_vector_mask(mask >> 64, mask);
}

inline void reduce_repeats(Fold fold, const char* api, const Lanes& lanes, const Operand& dst, const Operand& src,
                           const Operand& work, bool with_index) {
    reduce_all(fold, api, lanes, dst, src, work, with_index);
    if (lanes.low | lanes.high) leave_mask(fold, src.type, lanes.repeats, with_index);
}

// By count, an extreme is the repeat form on the whole repeats, then on the rest, and then on those two results.
// So it obeys counter mode, to no good effect.
inline void reduce_extreme(Fold fold, const char* api, uint32_t count, const Operand& dst, const Operand& src,
                           const Operand& work, bool with_index) {
    const uint32_t lanes = kRepeatBytes / size_of(src.type);
    if (kOn950) return reduce_all(fold, api, first(count), dst, src, work, with_index);
    if (count <= lanes || count % lanes == 0 || setting_of(Setting::CounterMask))
        return reduce_repeats(fold, api, many(min(count, lanes), max(count / lanes, 1u)), dst, src, work, with_index);
    reduce_all(fold, api, first(count), dst, src, work, with_index);
    set_mask({Lanes::Prefix, 2});
}

}  // namespace ascend_emu

namespace AscendC {

#define ASCEND_EMU_PARTIAL_REDUCE(api, op, fold)                                                                       \
    template <typename T, bool isSetMask = true>                                                                       \
    void api(const LocalTensor<T>& dst, const LocalTensor<T>& src, ascend_emu::Repeats repeats, ascend_emu::Mask mask, \
             int32_t dstRepStride, int32_t srcBlkStride, int32_t srcRepStride) {                                       \
        ASCEND_EMU_REQUIRE(api, real_or_whole, T);                                                                     \
        reduce(ascend_emu::Op::op, ascend_emu::Fold::fold, #api, mask.over(repeats, isSetMask), dst.operand(),         \
               dstRepStride, src.operand(srcBlkStride, srcRepStride));                                                 \
    }
ASCEND_EMU_PARTIAL_REDUCE(PairReduceSum, ReducePair, Sum)
ASCEND_EMU_PARTIAL_REDUCE(BlockReduceSum, ReduceBlock, Sum)
ASCEND_EMU_PARTIAL_REDUCE(BlockReduceMax, ReduceBlock, Max)
ASCEND_EMU_PARTIAL_REDUCE(BlockReduceMin, ReduceBlock, Min)
#undef ASCEND_EMU_PARTIAL_REDUCE

#define ASCEND_EMU_REPEAT_REDUCE(api, fold)                                                                            \
    template <typename T, bool isSetMask = true>                                                                       \
    void api(const LocalTensor<T>& dst, const LocalTensor<T>& src, ascend_emu::Mask mask, ascend_emu::Repeats repeats, \
             int32_t dstRepStride, int32_t srcBlkStride, int32_t srcRepStride,                                         \
             ReduceOrder order = ReduceOrder::ORDER_VALUE_INDEX) {                                                     \
        ASCEND_EMU_REQUIRE(api, real_or_whole, T);                                                                     \
        reduce(ascend_emu::Op::ReduceRepeat, ascend_emu::Fold::fold, #api, mask.over(repeats, isSetMask),              \
               dst.operand(), dstRepStride, src.operand(srcBlkStride, srcRepStride),                                   \
               static_cast<ascend_emu::FoldResult>(order));                                                            \
    }
ASCEND_EMU_REPEAT_REDUCE(WholeReduceSum, Sum)
ASCEND_EMU_REPEAT_REDUCE(WholeReduceMax, Max)
ASCEND_EMU_REPEAT_REDUCE(WholeReduceMin, Min)
#undef ASCEND_EMU_REPEAT_REDUCE

// The names that the three families above have had since release 9.1.
#define ASCEND_EMU_TYPED_REDUCE(api, op)                                                                               \
    template <ReduceType type, typename T, typename U, bool isSetMask = true>                                          \
    void api(const LocalTensor<T>& dst, const LocalTensor<U>& src, ascend_emu::Mask mask, ascend_emu::Repeats repeats, \
             int32_t dstRepStride, int32_t srcBlkStride, int32_t srcRepStride,                                         \
             ReduceOrder order = ReduceOrder::ORDER_VALUE_INDEX) {                                                     \
        ASCEND_EMU_REQUIRE(api, real_or_whole, U);                                                                     \
        static_assert(std::is_same_v<T, U>, ASCEND_EMU_CHIP " has no " #api " into another type");                     \
        constexpr ascend_emu::Op op_ = ascend_emu::Op::op;                                                             \
        static_assert(op_ != ascend_emu::Op::ReducePair || type == ReduceType::SUM,                                    \
                      ASCEND_EMU_CHIP " has no such " #api);                                                           \
        reduce(op_, static_cast<ascend_emu::Fold>(type), #api, mask.over(repeats, isSetMask), dst.operand(),           \
               dstRepStride, src.operand(srcBlkStride, srcRepStride),                                                  \
               static_cast<ascend_emu::FoldResult>(                                                                    \
                   op_ == ascend_emu::Op::ReduceRepeat ? order : ReduceOrder::ORDER_ONLY_VALUE));                      \
    }
ASCEND_EMU_TYPED_REDUCE(ReducePairElem, ReducePair)
ASCEND_EMU_TYPED_REDUCE(ReduceDataBlock, ReduceBlock)
ASCEND_EMU_TYPED_REDUCE(ReduceRepeat, ReduceRepeat)
#undef ASCEND_EMU_TYPED_REDUCE

template <typename T, bool isSetMask = true>
void RepeatReduceSum(const LocalTensor<T>& dst, const LocalTensor<T>& src, ascend_emu::Repeats repeats,
                     ascend_emu::Mask mask, int32_t, int32_t srcBlkStride, int32_t dstRepStride, int32_t srcRepStride) {
    ASCEND_EMU_REQUIRE(RepeatReduceSum, real, T);
    reduce(ascend_emu::Op::ReduceRepeat, ascend_emu::Fold::Sum, "RepeatReduceSum", mask.over(repeats, isSetMask),
           dst.operand(), dstRepStride, src.operand(srcBlkStride, srcRepStride));
}

// By count, ReduceSum never touches its work buffer.
template <typename T, bool isSetMask = true>
void ReduceSum(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<T>&, int32_t count) {
    ASCEND_EMU_REQUIRE(ReduceSum, real_or_whole, T);
    reduce_all(ascend_emu::Fold::Sum, "ReduceSum", ascend_emu::first(count, isSetMask), dst.operand(), src.operand(),
               {}, false);
}
template <typename T>
void ReduceSum(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<T>& work, ascend_emu::Mask mask,
               int32_t repeats, int32_t srcRepStride) {
    ASCEND_EMU_REQUIRE(ReduceSum, real_or_whole, T);
    reduce_repeats(ascend_emu::Fold::Sum, "ReduceSum", many(mask, repeats), dst.operand(), src.operand(1, srcRepStride),
                   work.operand(), false);
}

#define ASCEND_EMU_EXTREME(fold)                                                                                       \
    template <typename T>                                                                                              \
    void Reduce##fold(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<T>& work, int32_t count, \
                      bool withIndex = false) {                                                                        \
        ASCEND_EMU_REQUIRE(Reduce##fold, real_or_whole, T);                                                            \
        reduce_extreme(ascend_emu::Fold::fold, "Reduce" #fold, count, dst.operand(), src.operand(), work.operand(),    \
                       withIndex);                                                                                     \
    }                                                                                                                  \
    template <typename T>                                                                                              \
    void Reduce##fold(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<T>& work,                \
                      ascend_emu::Mask mask, int32_t repeats, int32_t srcRepStride, bool withIndex = false) {          \
        ASCEND_EMU_REQUIRE(Reduce##fold, real_or_whole, T);                                                            \
        reduce_repeats(ascend_emu::Fold::fold, "Reduce" #fold, many(mask, repeats), dst.operand(),                     \
                       src.operand(1, srcRepStride), work.operand(), withIndex);                                       \
    }
ASCEND_EMU_EXTREME(Max)
ASCEND_EMU_EXTREME(Min)
#undef ASCEND_EMU_EXTREME

template <typename T>
T GetReduceRepeatSumSpr() {
    ASCEND_EMU_REQUIRE(GetAccVal, real, T);
    return ascend_emu::read_register<T>(ascend_emu::kSumRegister);
}
template <typename T>
T GetAccVal() {
    return GetReduceRepeatSumSpr<T>();
}
// This gives the register's bits.
inline int64_t GetAccVal() { return ascend_emu::read_register<int64_t>(ascend_emu::kSumRegister); }
// The index comes as raw integer bits.
template <typename T>
void GetReduceRepeatMaxMinSpr(T& value, T& index) {
    ASCEND_EMU_REQUIRE(GetReduceMaxMinCount, real, T);
    index = ascend_emu::read_register<T>(ascend_emu::kExtremeRegister + 4);
    value = ascend_emu::read_register<T>(ascend_emu::kExtremeRegister);
}
template <typename T>
void GetReduceMaxMinCount(T& value, T& index) {
    GetReduceRepeatMaxMinSpr(value, index);
}

}  // namespace AscendC
