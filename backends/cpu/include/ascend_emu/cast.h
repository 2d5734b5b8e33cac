// Cast, with the pairs of types that Atlas A2 has.
#pragma once

#include "lanes.h"

namespace ascend_emu {

template <typename To, typename From>
constexpr bool can_cast() {
    if (one_of<From, float>) return one_of<To, half, bfloat16_t, float, int16_t, int32_t, int64_t>;
    if (one_of<From, half>) return one_of<To, float, int8_t, uint8_t, int16_t, int32_t>;
    if (one_of<From, bfloat16_t>) return one_of<To, float, int32_t>;
    if (one_of<From, int8_t, uint8_t>) return one_of<To, half>;
    if (one_of<From, int16_t>) return one_of<To, half, float>;
    if (one_of<From, int32_t>) return one_of<To, float, int16_t, int64_t>;
    return one_of<From, int64_t> && one_of<To, int32_t, float>;
}

template <typename To, typename From>
void cast(const Lanes& lanes, Operand dst, Operand src, uint8_t mode) {
    constexpr bool scaled = one_of<From, int32_t> && one_of<To, half>;
    static_assert(!scaled, "not emulated: Cast from int32_t to half, which SetDeqScale scales");
    static_assert(scaled || can_cast<To, From>(), "Atlas A2 has no Cast between these element types");
    compute(Op::Cast, "Cast", lanes, dst, src, {}, 0, mode);
}

}  // namespace ascend_emu

namespace AscendC {

// In the order of ascend_emu::Rounding.
enum class RoundMode : uint8_t { CAST_NONE, CAST_RINT, CAST_FLOOR, CAST_CEIL, CAST_ROUND, CAST_TRUNC, CAST_ODD };

template <typename T, typename U>
void Cast(const LocalTensor<T>& dst, const LocalTensor<U>& src, RoundMode mode, uint32_t count) {
    ascend_emu::cast<T, U>(ascend_emu::first(count), dst.operand(), src.operand(), static_cast<uint8_t>(mode));
}
template <typename T, typename U, bool isSetMask = true>
void Cast(const LocalTensor<T>& dst, const LocalTensor<U>& src, RoundMode mode, ascend_emu::Mask mask, uint8_t repeats,
          const UnaryRepeatParams& p) {
    ascend_emu::cast<T, U>(mask.over(repeats, isSetMask), dst.operand(p.dstBlkStride, p.dstRepStride),
                           src.operand(p.srcBlkStride, p.srcRepStride), static_cast<uint8_t>(mode));
}

}  // namespace AscendC
