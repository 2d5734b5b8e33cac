// Intrinsics: the conversions of A2
// A name gives the two types, and its last letter the rounding.
#pragma once

#include "vector.h"

template <typename T>
void set_deqscale(T scale) {
    ascend_emu::configure(ascend_emu::Setting::DeqScale, ascend_emu::bits_of(scale));
}

#define ASCEND_EMU_CONVERSION(name, from, to, rounding)                                             \
    template <typename = void>                                                                      \
    void name(void* dst, const void* src, ASCEND_EMU_ONE_SOURCE) {                                  \
        using namespace ascend_emu;                                                                 \
        compute(Op::Cast, #name, as_masked(repeats), retyped(ub_at(dst, dstBlk, dstRep), Type::to), \
                retyped(ub_at(src, srcBlk, srcRep), Type::from), {}, 0, Rounding::rounding);        \
    }
#define ASCEND_EMU_ROUNDED(name, from, to)          \
    ASCEND_EMU_CONVERSION(name##r, from, to, Rint)  \
    ASCEND_EMU_CONVERSION(name##a, from, to, Round) \
    ASCEND_EMU_CONVERSION(name##f, from, to, Floor) \
    ASCEND_EMU_CONVERSION(name##c, from, to, Ceil)  \
    ASCEND_EMU_CONVERSION(name##z, from, to, Trunc)
#define ASCEND_EMU_PLAIN(name, from, to) ASCEND_EMU_CONVERSION(name, from, to, None)
#define ASCEND_EMU_EITHER(name, from, to) ASCEND_EMU_PLAIN(name, from, to) ASCEND_EMU_ROUNDED(name, from, to)
ASCEND_EMU_PLAIN(vconv_bf162f32, BF16, F32)
ASCEND_EMU_ROUNDED(vconv_bf162s32, BF16, I32)
ASCEND_EMU_PLAIN(vconv_f162f32, F16, F32)
ASCEND_EMU_ROUNDED(vconv_f162s16, F16, I16)
ASCEND_EMU_ROUNDED(vconv_f162s32, F16, I32)
ASCEND_EMU_EITHER(vconv_f162s4, F16, I4)
ASCEND_EMU_EITHER(vconv_f162s8, F16, I8)
ASCEND_EMU_EITHER(vconv_f162u8, F16, U8)
ASCEND_EMU_ROUNDED(vconv_f322bf16, F32, BF16)
ASCEND_EMU_EITHER(vconv_f322f16, F32, F16)
ASCEND_EMU_CONVERSION(vconv_f322f16o, F32, F16, Odd)
ASCEND_EMU_ROUNDED(vconv_f322f32, F32, F32)
ASCEND_EMU_ROUNDED(vconv_f322s16, F32, I16)
ASCEND_EMU_ROUNDED(vconv_f322s32, F32, I32)
ASCEND_EMU_ROUNDED(vconv_f322s64, F32, I64)
ASCEND_EMU_PLAIN(vconv_s42f16, I4, F16)
ASCEND_EMU_PLAIN(vconv_s82f16, I8, F16)
ASCEND_EMU_PLAIN(vconv_u82f16, U8, F16)
ASCEND_EMU_EITHER(vconv_s162f16, I16, F16)
ASCEND_EMU_PLAIN(vconv_s162f32, I16, F32)
ASCEND_EMU_PLAIN(vconv_deq, I32, F16)
ASCEND_EMU_EITHER(vconv_s322f32, I32, F32)
ASCEND_EMU_PLAIN(vconv_s322s16, I32, I16)
ASCEND_EMU_PLAIN(vconv_s322s64, I32, I64)
ASCEND_EMU_ROUNDED(vconv_s642f32, I64, F32)
ASCEND_EMU_PLAIN(vconv_s642s32, I64, I32)
#undef ASCEND_EMU_EITHER
#undef ASCEND_EMU_PLAIN
#undef ASCEND_EMU_ROUNDED
#undef ASCEND_EMU_CONVERSION

// The result passes through hidden memory on its way to the narrower type.
#define ASCEND_EMU_FUSED(name, op, from, to, rectifies)                                                    \
    template <typename = void>                                                                             \
    void name(void* dst, const void* a, const void* b, ASCEND_EMU_TWO_SOURCES, bool = false) {             \
        using namespace ascend_emu;                                                                        \
        const Operand wide = hidden_row(0, Type::from);                                                    \
        compute(Op::op, #name, as_masked(repeats), wide, retyped(ub_at(a, aBlk, aRep), wide.type),         \
                retyped(ub_at(b, bBlk, bRep), wide.type));                                                 \
        if (rectifies) rectify(#name, as_masked(repeats), wide);                                           \
        barrier(Pipe::V);                                                                                  \
        compute(Op::Cast, #name, as_masked(repeats), retyped(ub_at(dst, dstBlk, dstRep), Type::to), wide); \
    }
#define ASCEND_EMU_RECTIFIED(name, op)                   \
    ASCEND_EMU_FUSED(name##_f322f16, op, F32, F16, true) \
    ASCEND_EMU_FUSED(name##_f162s8, op, F16, I8, true)   \
    ASCEND_EMU_FUSED(name##_s162s8, op, I16, I8, true)
ASCEND_EMU_RECTIFIED(vaddreluconv, Add)
ASCEND_EMU_RECTIFIED(vsubreluconv, Sub)
ASCEND_EMU_FUSED(vmulconv_f162s8, Mul, F16, I8, false)
ASCEND_EMU_FUSED(vmulconv_f162u8, Mul, F16, U8, false)
#undef ASCEND_EMU_RECTIFIED
#undef ASCEND_EMU_FUSED
