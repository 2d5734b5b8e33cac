// Lane-by-lane instructions, each in its count, mask and bit-mask forms.
#pragma once

#include "lanes.h"

namespace AscendC {

#define ASCEND_EMU_BINARY(api, op, family)                                                                            \
    template <typename T>                                                                                             \
    void api(const LocalTensor<T>& dst, const LocalTensor<T>& a, const LocalTensor<T>& b, int32_t count) {            \
        ASCEND_EMU_REQUIRE(api, family, T);                                                                           \
        compute(ascend_emu::Op::op, #api, ascend_emu::first(count), dst.operand(), a.operand(), b.operand());         \
    }                                                                                                                 \
    template <typename T, bool isSetMask = true>                                                                      \
    void api(const LocalTensor<T>& dst, const LocalTensor<T>& a, const LocalTensor<T>& b, ascend_emu::Mask mask,      \
             uint8_t repeats, const BinaryRepeatParams& p) {                                                          \
        ASCEND_EMU_REQUIRE(api, family, T);                                                                           \
        compute(ascend_emu::Op::op, #api, mask.over(repeats, isSetMask), dst.operand(p.dstBlkStride, p.dstRepStride), \
                a.operand(p.src0BlkStride, p.src0RepStride), b.operand(p.src1BlkStride, p.src1RepStride));            \
    }

#define ASCEND_EMU_WITH_SCALAR(api, op, family)                                                                       \
    template <typename T, bool isSetMask = true>                                                                      \
    void api(const LocalTensor<T>& dst, const LocalTensor<T>& src, ascend_emu::Scalar<T> scalar, int32_t count) {     \
        ASCEND_EMU_REQUIRE(api, family, T);                                                                           \
        compute(ascend_emu::Op::op, #api, ascend_emu::first(count, isSetMask), dst.operand(), src.operand(), {},      \
                ascend_emu::bits_of(scalar));                                                                         \
    }                                                                                                                 \
    template <typename T, bool isSetMask = true>                                                                      \
    void api(const LocalTensor<T>& dst, const LocalTensor<T>& src, ascend_emu::Scalar<T> scalar,                      \
             ascend_emu::Mask mask, uint8_t repeats, const UnaryRepeatParams& p) {                                    \
        ASCEND_EMU_REQUIRE(api, family, T);                                                                           \
        compute(ascend_emu::Op::op, #api, mask.over(repeats, isSetMask), dst.operand(p.dstBlkStride, p.dstRepStride), \
                src.operand(p.srcBlkStride, p.srcRepStride), {}, ascend_emu::bits_of(scalar));                        \
    }

#define ASCEND_EMU_UNARY(api, family)                                                                                  \
    template <typename T>                                                                                              \
    void api(const LocalTensor<T>& dst, const LocalTensor<T>& src, int32_t count) {                                    \
        ASCEND_EMU_REQUIRE(api, family, T);                                                                            \
        compute(ascend_emu::Op::api, #api, ascend_emu::first(count), dst.operand(), src.operand());                    \
    }                                                                                                                  \
    template <typename T, bool isSetMask = true>                                                                       \
    void api(const LocalTensor<T>& dst, const LocalTensor<T>& src, ascend_emu::Mask mask, uint8_t repeats,             \
             const UnaryRepeatParams& p) {                                                                             \
        ASCEND_EMU_REQUIRE(api, family, T);                                                                            \
        compute(ascend_emu::Op::api, #api, mask.over(repeats, isSetMask), dst.operand(p.dstBlkStride, p.dstRepStride), \
                src.operand(p.srcBlkStride, p.srcRepStride));                                                          \
    }

ASCEND_EMU_BINARY(Add, Add, arithmetic)
ASCEND_EMU_BINARY(Sub, Sub, arithmetic)
ASCEND_EMU_BINARY(Mul, Mul, arithmetic)
ASCEND_EMU_BINARY(Div, Div, real)
ASCEND_EMU_BINARY(Max, Max, arithmetic)
ASCEND_EMU_BINARY(Min, Min, arithmetic)
ASCEND_EMU_BINARY(FusedMulAdd, FusedMulAdd, real)
ASCEND_EMU_WITH_SCALAR(Adds, Add, arithmetic)
ASCEND_EMU_WITH_SCALAR(Muls, Mul, arithmetic)
ASCEND_EMU_WITH_SCALAR(Maxs, Max, arithmetic)
ASCEND_EMU_WITH_SCALAR(Mins, Min, arithmetic)
ASCEND_EMU_WITH_SCALAR(LeakyRelu, LeakyRelu, real)
ASCEND_EMU_UNARY(Abs, real)
ASCEND_EMU_UNARY(Relu, rectifiable)
ASCEND_EMU_UNARY(Exp, real)
ASCEND_EMU_UNARY(Ln, real)
ASCEND_EMU_UNARY(Sqrt, real)
ASCEND_EMU_UNARY(Rsqrt, real)
ASCEND_EMU_UNARY(Reciprocal, real)
#undef ASCEND_EMU_BINARY
#undef ASCEND_EMU_WITH_SCALAR
#undef ASCEND_EMU_UNARY

template <typename T>
struct TensorExpression {
    void (*call)(const LocalTensor<T>&, const LocalTensor<T>&, const LocalTensor<T>&, int32_t);
    LocalTensor<T> a, b;
};

#define ASCEND_EMU_OPERATOR(symbol, api)                                                    \
    template <typename T>                                                                   \
    TensorExpression<T> operator symbol(const LocalTensor<T>& a, const LocalTensor<T>& b) { \
        return {api<T>, a, b};                                                              \
    }
ASCEND_EMU_OPERATOR(+, Add)
ASCEND_EMU_OPERATOR(-, Sub)
ASCEND_EMU_OPERATOR(*, Mul)
ASCEND_EMU_OPERATOR(/, Div)
#undef ASCEND_EMU_OPERATOR

// These two accumulate into dst, which may be float when the sources are half.
#define ASCEND_EMU_REQUIRE_ACCUMULATOR(api) \
    ASCEND_EMU_REQUIRE(api, real, T);       \
    ASCEND_EMU_REQUIRE(api, real, U);       \
    static_assert(sizeof(T) >= sizeof(U), "Atlas A2 has no " #api " from float into half")

template <typename T, typename U>
void MulAddDst(const LocalTensor<T>& dst, const LocalTensor<U>& a, const LocalTensor<U>& b, int32_t count) {
    ASCEND_EMU_REQUIRE_ACCUMULATOR(MulAddDst);
    compute(ascend_emu::Op::MulAddDst, "MulAddDst", ascend_emu::first(count), dst.operand(), a.operand(), b.operand());
}
template <typename T, typename U, bool isSetMask = true>
void MulAddDst(const LocalTensor<T>& dst, const LocalTensor<U>& a, const LocalTensor<U>& b, ascend_emu::Mask mask,
               uint8_t repeats, const BinaryRepeatParams& p) {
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
          uint8_t repeats, const UnaryRepeatParams& p) {
    ASCEND_EMU_REQUIRE_ACCUMULATOR(Axpy);
    compute(ascend_emu::Op::MulAddDst, "Axpy", mask.over(repeats, isSetMask),
            dst.operand(p.dstBlkStride, p.dstRepStride), src.operand(p.srcBlkStride, p.srcRepStride), {},
            ascend_emu::bits_of(scalar));
}
#undef ASCEND_EMU_REQUIRE_ACCUMULATOR

}  // namespace AscendC
