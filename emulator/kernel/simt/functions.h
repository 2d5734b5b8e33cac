// SIMT: mathematics
// The functions of one thread. They are the host's, whose errors of an ulp or two are of the size that the vendor
// gives.
#pragma once

#include "numbers.h"

// <math.h> would bring macros with names that kernels use for their own constants.
#define ASCEND_EMU_UNARY(Name, name)          \
    extern "C" float name##f(float) noexcept; \
    namespace AscendC::Simt {                 \
    template <typename T>                     \
    T Name(T x) {                             \
        return name##f(x);                    \
    }                                         \
    }
#define ASCEND_EMU_BINARY(Name, name)                \
    extern "C" float name##f(float, float) noexcept; \
    namespace AscendC::Simt {                        \
    template <typename T>                            \
    T Name(T x, T y) {                               \
        return name##f(x, y);                        \
    }                                                \
    }
// These have a form for half and bfloat16 too.
#define ASCEND_EMU_NARROW(name)                                          \
    template <bool kBrain>                                               \
    ascend_emu::Float16<kBrain> h##name(ascend_emu::Float16<kBrain> x) { \
        return name##f(x);                                               \
    }
#define ASCEND_EMU_UNARY_AND_NARROW(Name, name) ASCEND_EMU_UNARY(Name, name) ASCEND_EMU_NARROW(name)
ASCEND_EMU_UNARY_AND_NARROW(Exp, exp)
ASCEND_EMU_UNARY_AND_NARROW(Exp2, exp2)
ASCEND_EMU_UNARY_AND_NARROW(Exp10, exp10)
ASCEND_EMU_UNARY_AND_NARROW(Log, log)
ASCEND_EMU_UNARY_AND_NARROW(Log2, log2)
ASCEND_EMU_UNARY_AND_NARROW(Log10, log10)
ASCEND_EMU_UNARY_AND_NARROW(Sqrt, sqrt)
ASCEND_EMU_UNARY_AND_NARROW(Sin, sin)
ASCEND_EMU_UNARY_AND_NARROW(Cos, cos)
ASCEND_EMU_UNARY_AND_NARROW(Tanh, tanh)
ASCEND_EMU_UNARY_AND_NARROW(Floor, floor)
ASCEND_EMU_UNARY_AND_NARROW(Ceil, ceil)
ASCEND_EMU_UNARY_AND_NARROW(Rint, rint)
ASCEND_EMU_UNARY_AND_NARROW(Trunc, trunc)
ASCEND_EMU_UNARY(Round, round)
ASCEND_EMU_UNARY(NearbyInt, nearbyint)
ASCEND_EMU_UNARY(Expm1, expm1)
ASCEND_EMU_UNARY(Log1p, log1p)
ASCEND_EMU_UNARY(Logb, logb)
ASCEND_EMU_UNARY(Cbrt, cbrt)
ASCEND_EMU_UNARY(Tan, tan)
ASCEND_EMU_UNARY(Asin, asin)
ASCEND_EMU_UNARY(Acos, acos)
ASCEND_EMU_UNARY(Atan, atan)
ASCEND_EMU_UNARY(Sinh, sinh)
ASCEND_EMU_UNARY(Cosh, cosh)
ASCEND_EMU_UNARY(Asinh, asinh)
ASCEND_EMU_UNARY(Acosh, acosh)
ASCEND_EMU_UNARY(Atanh, atanh)
ASCEND_EMU_UNARY(Erf, erf)
ASCEND_EMU_UNARY(Erfc, erfc)
ASCEND_EMU_UNARY(Tgamma, tgamma)
ASCEND_EMU_UNARY(Lgamma, lgamma)
ASCEND_EMU_BINARY(Pow, pow)
ASCEND_EMU_BINARY(Atan2, atan2)
ASCEND_EMU_BINARY(Hypot, hypot)
ASCEND_EMU_BINARY(Mod, fmod)
ASCEND_EMU_BINARY(Remainder, remainder)
ASCEND_EMU_BINARY(CopySign, copysign)
ASCEND_EMU_BINARY(Fdim, fdim)
ASCEND_EMU_BINARY(NextAfter, nextafter)

extern "C" {
float fabsf(float) noexcept;
float fmaxf(float, float) noexcept;
float fminf(float, float) noexcept;
float fmaf(float, float, float) noexcept;
float modff(float, float*) noexcept;
float frexpf(float, int*) noexcept;
float ldexpf(float, int) noexcept;
float scalbnf(float, int) noexcept;
long lroundf(float) noexcept;
long lrintf(float) noexcept;
long long llroundf(float) noexcept;
long long llrintf(float) noexcept;
void sincosf(float, float*, float*) noexcept;
}

// These are templates so that the host's library and a kernel's own functions of the same names go first.
template <typename = void>
float rsqrtf(float x) {
    return 1 / sqrtf(x);
}
template <typename = void>
float sinpif(float x) {
    return __builtin_sin(__builtin_remainder(x, 2) * 3.141592653589793);
}
template <typename = void>
float cospif(float x) {
    return __builtin_cos(__builtin_remainder(x, 2) * 3.141592653589793);
}
template <typename = void>
float normcdff(float x) {
    return __builtin_erfc(-x * 0.7071067811865476) / 2;
}
// Bisection, on a range beyond which erf is 1 in float.
template <typename = void>
float erfinvf(float y) {
    if (!(__builtin_fabsf(y) < 1)) return __builtin_fabsf(y) == 1 ? y * ASCRT_INF_F : ASCRT_NAN_F;
    double low = __builtin_fabsf(y) / 2, high = 5 * __builtin_fabsf(y);
    for (int step = 0; step < 40; ++step)
        (__builtin_erf((low + high) / 2) < __builtin_fabsf(y) ? low : high) = (low + high) / 2;
    return __builtin_copysign(low, y);
}
inline float fdividef(float a, float b) { return a / b; }
ASCEND_EMU_NARROW(rsqrt)

#define ASCEND_EMU_CLASS(Name, name)                    \
    template <typename T, typename... None>             \
    bool name(T x, None...) {                           \
        return __builtin_##name(static_cast<float>(x)); \
    }                                                   \
    namespace AscendC::Simt {                           \
    template <typename T>                               \
    bool Name(T x) {                                    \
        return ::name(x);                               \
    }                                                   \
    }
ASCEND_EMU_CLASS(IsNan, isnan)
ASCEND_EMU_CLASS(IsInf, isinf)
ASCEND_EMU_CLASS(IsFinite, isfinite)
ASCEND_EMU_CLASS(SignBit, signbit)

#define ASCEND_EMU_ON_HALVES(name, parameters, result) \
    template <typename T>                              \
    T name parameters {                                \
        return result;                                 \
    }
ASCEND_EMU_ON_HALVES(hrcp, (T x), 1 / x)
ASCEND_EMU_ON_HALVES(__habs, (T x), fabsf(x))
ASCEND_EMU_ON_HALVES(__hneg, (T x), -x)
ASCEND_EMU_ON_HALVES(__hadd, (T x, T y), x + y)
ASCEND_EMU_ON_HALVES(__hsub, (T x, T y), x - y)
ASCEND_EMU_ON_HALVES(__hmul, (T x, T y), x* y)
ASCEND_EMU_ON_HALVES(__hdiv, (T x, T y), x / y)
ASCEND_EMU_ON_HALVES(__hmax, (T x, T y), fmaxf(x, y))
ASCEND_EMU_ON_HALVES(__hmin, (T x, T y), fminf(x, y))
ASCEND_EMU_ON_HALVES(__hfma, (T x, T y, T z), fmaf(x, y, z))
ASCEND_EMU_ON_HALVES(__haddx2, (T a, T b), (T{a.x + b.x, a.y + b.y}))
ASCEND_EMU_ON_HALVES(__hsubx2, (T a, T b), (T{a.x - b.x, a.y - b.y}))
ASCEND_EMU_ON_HALVES(__hmulx2, (T a, T b), (T{a.x * b.x, a.y * b.y}))
ASCEND_EMU_ON_HALVES(__hdivx2, (T a, T b), (T{a.x / b.x, a.y / b.y}))
inline bool __hisnan(float x) { return isnan(x); }
inline bool __hisinf(float x) { return isinf(x); }

namespace ascend_emu {
template <typename T>
Short<T, 2> operator+(Short<T, 2> a, Short<T, 2> b) {
    return {static_cast<T>(a.x + b.x), static_cast<T>(a.y + b.y)};
}
}  // namespace ascend_emu

namespace AscendC::Simt {

ASCEND_EMU_ON_HALVES(Abs, (T x), x > 0 ? x : static_cast<T>(0 - x))
ASCEND_EMU_ON_HALVES(Rsqrt, (T x), rsqrtf(x))
ASCEND_EMU_ON_HALVES(Sinpi, (T x), sinpif(x))
ASCEND_EMU_ON_HALVES(Cospi, (T x), cospif(x))
ASCEND_EMU_ON_HALVES(Erfinv, (T x), erfinvf(x))
ASCEND_EMU_ON_HALVES(Normcdf, (T x), normcdff(x))
ASCEND_EMU_ON_HALVES(Fma, (T x, T y, T z), fmaf(x, y, z))
// A NaN gives way to the other operand.
ASCEND_EMU_ON_HALVES(Max, (T x, T y), x < y || x != x ? y : x)
ASCEND_EMU_ON_HALVES(Min, (T x, T y), y < x || x != x ? y : x)
template <typename T>
void Sincos(T x, T& sine, T& cosine) {
    sine = sinf(x);
    cosine = cosf(x);
}

}  // namespace AscendC::Simt

#undef ASCEND_EMU_ON_HALVES
#undef ASCEND_EMU_CLASS
#undef ASCEND_EMU_UNARY_AND_NARROW
#undef ASCEND_EMU_NARROW
#undef ASCEND_EMU_BINARY
#undef ASCEND_EMU_UNARY
