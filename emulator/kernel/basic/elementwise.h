// Arithmetic and logic
// Lane-by-lane instructions, each in its count, mask and bit-mask forms.
#pragma once

#include "sequence.h"

namespace ascend_emu {

// The fused forms round their sum before they rectify it, so two steps give the same bits.
inline void rectify(const char* api, const Lanes& lanes, const Operand& dst) {
    barrier(Pipe::V);
    compute(Op::Relu, api, lanes, dst, dst);
}

// Only A2 has coarse instructions for Rsqrt and Reciprocal.
constexpr bool kCoarse = !kOn950;

// By count, And and Or accept tensors of any type. On A2 they go on counting 16-bit lanes.
template <typename T>
Operand as_logic(const AscendC::LocalTensor<T>& tensor) {
    if constexpr (kOn950) return tensor.operand();
    return tensor.template ReinterpretCast<uint16_t>().operand();
}

}  // namespace ascend_emu

namespace AscendC {

#define ASCEND_EMU_BINARY_BY_MASK(api, op, family, rectified)                                                    \
    template <typename T, bool isSetMask = true>                                                                 \
    void api(const LocalTensor<T>& dst, const LocalTensor<T>& a, const LocalTensor<T>& b, ascend_emu::Mask mask, \
             ascend_emu::Repeats repeats, const BinaryRepeatParams& p) {                                         \
        ASCEND_EMU_REQUIRE(api, family, T);                                                                      \
        const ascend_emu::Operand result = dst.operand(p.dstBlkStride, p.dstRepStride);                          \
        compute(ascend_emu::Op::op, #api, mask.over(repeats, isSetMask), result,                                 \
                a.operand(p.src0BlkStride, p.src0RepStride), b.operand(p.src1BlkStride, p.src1RepStride));       \
        if (rectified) rectify(#api, mask.over(repeats, isSetMask), result);                                     \
    }

#define ASCEND_EMU_BINARY(api, op, family, rectified)                                                         \
    template <typename T>                                                                                     \
    void api(const LocalTensor<T>& dst, const LocalTensor<T>& a, const LocalTensor<T>& b, int32_t count) {    \
        ASCEND_EMU_REQUIRE(api, family, T);                                                                   \
        compute(ascend_emu::Op::op, #api, ascend_emu::first(count), dst.operand(), a.operand(), b.operand()); \
        if (rectified) rectify(#api, ascend_emu::first(count), dst.operand());                                \
    }                                                                                                         \
    ASCEND_EMU_BINARY_BY_MASK(api, op, family, rectified)

#define ASCEND_EMU_LOGIC(api)                                                                              \
    template <typename T>                                                                                  \
    void api(const LocalTensor<T>& dst, const LocalTensor<T>& a, const LocalTensor<T>& b, int32_t count) { \
        compute(ascend_emu::Op::api, #api, ascend_emu::first(count), ascend_emu::as_logic(dst),            \
                ascend_emu::as_logic(a), ascend_emu::as_logic(b));                                         \
    }                                                                                                      \
    ASCEND_EMU_BINARY_BY_MASK(api, api, bitwise, false)

#define ASCEND_EMU_WITH_SCALAR(api, op, family)                                                                       \
    template <typename T, bool isSetMask = true>                                                                      \
    void api(const LocalTensor<T>& dst, const LocalTensor<T>& src, ascend_emu::Scalar<T> scalar, int32_t count) {     \
        ASCEND_EMU_REQUIRE(api, family, T);                                                                           \
        compute(ascend_emu::Op::op, #api, ascend_emu::first(count, isSetMask), dst.operand(), src.operand(), {},      \
                ascend_emu::bits_of(scalar));                                                                         \
    }                                                                                                                 \
    template <typename T, bool isSetMask = true>                                                                      \
    void api(const LocalTensor<T>& dst, const LocalTensor<T>& src, ascend_emu::Scalar<T> scalar,                      \
             ascend_emu::Mask mask, ascend_emu::Repeats repeats, const UnaryRepeatParams& p) {                        \
        ASCEND_EMU_REQUIRE(api, family, T);                                                                           \
        compute(ascend_emu::Op::op, #api, mask.over(repeats, isSetMask), dst.operand(p.dstBlkStride, p.dstRepStride), \
                src.operand(p.srcBlkStride, p.srcRepStride), {}, ascend_emu::bits_of(scalar));                        \
    }

#define ASCEND_EMU_UNARY(api, family, exactness)                                                                       \
    template <typename T>                                                                                              \
    void api(const LocalTensor<T>& dst, const LocalTensor<T>& src, int32_t count) {                                    \
        ASCEND_EMU_REQUIRE(api, family, T);                                                                            \
        compute(ascend_emu::Op::api, #api, ascend_emu::first(count), dst.operand(), src.operand(), {}, 0, {}, {},      \
                ascend_emu::exactness);                                                                                \
    }                                                                                                                  \
    template <typename T, bool isSetMask = true>                                                                       \
    void api(const LocalTensor<T>& dst, const LocalTensor<T>& src, ascend_emu::Mask mask, ascend_emu::Repeats repeats, \
             const UnaryRepeatParams& p) {                                                                             \
        ASCEND_EMU_REQUIRE(api, family, T);                                                                            \
        compute(ascend_emu::Op::api, #api, mask.over(repeats, isSetMask), dst.operand(p.dstBlkStride, p.dstRepStride), \
                src.operand(p.srcBlkStride, p.srcRepStride), {}, 0, {}, {}, ascend_emu::exactness);                    \
    }

ASCEND_EMU_BINARY(Add, Add, arithmetic, false)
ASCEND_EMU_BINARY(Sub, Sub, arithmetic, false)
ASCEND_EMU_BINARY(Mul, Mul, arithmetic, false)
ASCEND_EMU_BINARY(Div, Div, real_or_whole, false)
ASCEND_EMU_BINARY(Max, Max, arithmetic, false)
ASCEND_EMU_BINARY(Min, Min, arithmetic, false)
ASCEND_EMU_BINARY(FusedMulAdd, FusedMulAdd, real_or_number, false)
ASCEND_EMU_BINARY(AddRelu, Add, summable, true)
ASCEND_EMU_BINARY(SubRelu, Sub, summable, true)
ASCEND_EMU_BINARY(MulAddRelu, FusedMulAdd, real, true)
ASCEND_EMU_BINARY(FusedMulAddRelu, FusedMulAdd, real, true)
ASCEND_EMU_LOGIC(And)
ASCEND_EMU_LOGIC(Or)
ASCEND_EMU_WITH_SCALAR(Adds, Add, arithmetic)
ASCEND_EMU_WITH_SCALAR(Muls, Mul, arithmetic)
ASCEND_EMU_WITH_SCALAR(Maxs, Max, arithmetic)
ASCEND_EMU_WITH_SCALAR(Mins, Min, arithmetic)
ASCEND_EMU_WITH_SCALAR(LeakyRelu, LeakyRelu, real)
ASCEND_EMU_WITH_SCALAR(ShiftLeft, ShiftLeft, integral)
ASCEND_EMU_WITH_SCALAR(ShiftRight, ShiftRight, integral)
ASCEND_EMU_UNARY(Abs, real_or_number, kExact)
ASCEND_EMU_UNARY(Relu, rectifiable, kExact)
ASCEND_EMU_UNARY(Not, bitwise, kExact)
ASCEND_EMU_UNARY(Exp, real, kExact)
ASCEND_EMU_UNARY(Ln, real, kExact)
ASCEND_EMU_UNARY(Sqrt, real, kExact)
ASCEND_EMU_UNARY(Rsqrt, real, kCoarse)
ASCEND_EMU_UNARY(Reciprocal, real, kCoarse)
#undef ASCEND_EMU_BINARY_BY_MASK
#undef ASCEND_EMU_BINARY
#undef ASCEND_EMU_LOGIC
#undef ASCEND_EMU_WITH_SCALAR
#undef ASCEND_EMU_UNARY

template <typename T, bool isSetMask = true>
void ShiftRight(const LocalTensor<T>& dst, const LocalTensor<T>& src, ascend_emu::Scalar<T> places,
                ascend_emu::Mask mask, ascend_emu::Repeats repeats, const UnaryRepeatParams& p, bool round) {
    ASCEND_EMU_REQUIRE(ShiftRight, integral, T);
    compute(ascend_emu::Op::ShiftRight, "ShiftRight", mask.over(repeats, isSetMask),
            dst.operand(p.dstBlkStride, p.dstRepStride), src.operand(p.srcBlkStride, p.srcRepStride), {},
            ascend_emu::bits_of(places), ascend_emu::RightShift{round && std::is_signed_v<T>});
}

// These two accumulate into dst, which may be float when the sources are half.
#define ASCEND_EMU_REQUIRE_ACCUMULATOR(api) \
    ASCEND_EMU_REQUIRE(api, real, T);       \
    ASCEND_EMU_REQUIRE(api, real, U);       \
    static_assert(sizeof(T) >= sizeof(U), ASCEND_EMU_CHIP " has no " #api " from float into half")

template <typename T, typename U>
void MulAddDst(const LocalTensor<T>& dst, const LocalTensor<U>& a, const LocalTensor<U>& b, int32_t count) {
    ASCEND_EMU_REQUIRE_ACCUMULATOR(MulAddDst);
    compute(ascend_emu::Op::MulAddDst, "MulAddDst", ascend_emu::first(count), dst.operand(), a.operand(), b.operand());
}
template <typename T, typename U, bool isSetMask = true>
void MulAddDst(const LocalTensor<T>& dst, const LocalTensor<U>& a, const LocalTensor<U>& b, ascend_emu::Mask mask,
               ascend_emu::Repeats repeats, const BinaryRepeatParams& p) {
    ASCEND_EMU_REQUIRE_ACCUMULATOR(MulAddDst);
    compute(ascend_emu::Op::MulAddDst, "MulAddDst", mask.over(repeats, isSetMask),
            dst.operand(p.dstBlkStride, p.dstRepStride), a.operand(p.src0BlkStride, p.src0RepStride),
            b.operand(p.src1BlkStride, p.src1RepStride));
}
template <typename T, typename U>
void Axpy(const LocalTensor<T>& dst, const LocalTensor<U>& src, ascend_emu::Scalar<U> scalar, int32_t count) {
    ASCEND_EMU_REQUIRE_ACCUMULATOR(Axpy);
    compute(ascend_emu::Op::MulAddDst, "Axpy", ascend_emu::first(count), dst.operand(), src.operand(), {},
            ascend_emu::bits_of(scalar));
}
template <typename T, typename U, bool isSetMask = true>
void Axpy(const LocalTensor<T>& dst, const LocalTensor<U>& src, ascend_emu::Scalar<U> scalar, ascend_emu::Mask mask,
          ascend_emu::Repeats repeats, const UnaryRepeatParams& p) {
    ASCEND_EMU_REQUIRE_ACCUMULATOR(Axpy);
    compute(ascend_emu::Op::MulAddDst, "Axpy", mask.over(repeats, isSetMask),
            dst.operand(p.dstBlkStride, p.dstRepStride), src.operand(p.srcBlkStride, p.srcRepStride), {},
            ascend_emu::bits_of(scalar));
}
#undef ASCEND_EMU_REQUIRE_ACCUMULATOR

#if !ASCEND_EMU_950
// Atlas A2 lacks these, and says so before the compiler suggests another name.
#define ASCEND_EMU_ABSENT(api, instead)                                          \
    template <typename T, typename... Rest>                                      \
    void api(const LocalTensor<T>&, const Rest&...) {                            \
        static_assert(sizeof(T) == 0, "Atlas A2 has no " #api " (" instead ")"); \
    }
ASCEND_EMU_ABSENT(Subs, "use Adds with the negated scalar")
ASCEND_EMU_ABSENT(Divs, "use Muls with the reciprocal, or Div")
ASCEND_EMU_ABSENT(Neg, "use Muls with -1")
ASCEND_EMU_ABSENT(Scatter, "use Gather or SetValue")
#undef ASCEND_EMU_ABSENT
#endif

}  // namespace AscendC
