// SIMT: types and conversions
// Short vectors, conversions with a rounding mode, and functions on bits.
#pragma once

#include "threads.h"

namespace ascend_emu {

template <typename T, int kCount>
struct Short;
template <typename T>
struct Short<T, 1> {
    T x;
};
template <typename T>
struct alignas(2 * sizeof(T)) Short<T, 2> {
    T x, y;
};
template <typename T>
struct Short<T, 3> {
    T x, y, z;
};
template <typename T>
struct alignas(4 * sizeof(T) < 16 ? 4 * sizeof(T) : 16) Short<T, 4> {
    T x, y, z, w;
};

inline long double whole_in_mode(long double value, Rounding mode) {
    if (mode == Rounding::Floor) return __builtin_floorl(value);
    if (mode == Rounding::Ceil) return __builtin_ceill(value);
    if (mode == Rounding::Trunc) return __builtin_truncl(value);
    if (mode == Rounding::Odd) return __builtin_floorl(value) == value ? value : 2 * __builtin_floorl(value / 2) + 1;
    return mode == Rounding::Round ? __builtin_roundl(value) : __builtin_rintl(value);
}

// Integers saturate, and NaN becomes 0. A real that keeps its type becomes a whole number.
template <typename To, typename From>
To converted(From from, Rounding mode, bool saturates = false) {
    const long double value = static_cast<std::conditional_t<std::is_class_v<From>, float, From>>(from);
    if constexpr (std::is_integral_v<To>) {
        constexpr To most = static_cast<To>(~uint64_t{0} >> (64 - 8 * sizeof(To) + std::is_signed_v<To>));
        constexpr To least = std::is_signed_v<To> ? -most - 1 : 0;
        const long double whole = whole_in_mode(value, mode);
        return value != value ? 0 : whole >= most ? most : whole <= least ? least : static_cast<To>(whole);
    } else if constexpr (std::is_same_v<To, From>) {
        return static_cast<float>(whole_in_mode(value, mode));
    } else {
        constexpr bool is_half = std::is_same_v<To, half>;
        constexpr int fraction_bits = is_half ? 10 : sizeof(To) == 2 ? 7 : 23;
        constexpr float most = is_half ? 65504.0f : sizeof(To) == 2 ? 0x1.fep127f : __FLT_MAX__;
        if (saturates && !(__builtin_fabsl(value) <= most)) return value != value ? 0 : value < 0 ? -most : most;
        if (value == 0 || !__builtin_isfinite(value)) return static_cast<float>(value);
        const int scale = fraction_bits - max(__builtin_ilogbl(value), is_half ? -14 : -126);
        return static_cast<float>(__builtin_ldexpl(whole_in_mode(__builtin_ldexpl(value, scale), mode), -scale));
    }
}

}  // namespace ascend_emu

#define ASCEND_EMU_SHORT_VECTORS(name, T)                              \
    using name##1 = ascend_emu::Short<T, 1>;                           \
    using name##2 = ascend_emu::Short<T, 2>;                           \
    using name##3 = ascend_emu::Short<T, 3>;                           \
    using name##4 = ascend_emu::Short<T, 4>;                           \
    inline name##2 make_##name##2(T x, T y) { return {x, y}; }         \
    inline name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; } \
    inline name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
ASCEND_EMU_SHORT_VECTORS(char, signed char)
ASCEND_EMU_SHORT_VECTORS(uchar, unsigned char)
ASCEND_EMU_SHORT_VECTORS(short, short)
ASCEND_EMU_SHORT_VECTORS(ushort, unsigned short)
ASCEND_EMU_SHORT_VECTORS(int, int)
ASCEND_EMU_SHORT_VECTORS(uint, unsigned)
ASCEND_EMU_SHORT_VECTORS(long, long)
ASCEND_EMU_SHORT_VECTORS(ulong, unsigned long)
ASCEND_EMU_SHORT_VECTORS(longlong, long long)
ASCEND_EMU_SHORT_VECTORS(ulonglong, unsigned long long)
ASCEND_EMU_SHORT_VECTORS(float, float)
#undef ASCEND_EMU_SHORT_VECTORS

using half2 = ascend_emu::Short<half, 2>;
using bfloat16x2_t = ascend_emu::Short<bfloat16_t, 2>;
inline half2 make_half2(half x, half y) { return {x, y}; }
inline bfloat16x2_t make_bfloat162(bfloat16_t x, bfloat16_t y) { return {x, y}; }

#define ASCEND_EMU_CONVERSION(name, From, To, mode, saturates) \
    inline To name(From value) { return ascend_emu::converted<To>(value, ascend_emu::Rounding::mode, saturates); }
#define ASCEND_EMU_CONVERSIONS(name, From, To, end, saturates)        \
    ASCEND_EMU_CONVERSION(name##_rn##end, From, To, Rint, saturates)  \
    ASCEND_EMU_CONVERSION(name##_rz##end, From, To, Trunc, saturates) \
    ASCEND_EMU_CONVERSION(name##_rd##end, From, To, Floor, saturates) \
    ASCEND_EMU_CONVERSION(name##_ru##end, From, To, Ceil, saturates)  \
    ASCEND_EMU_CONVERSION(name##_rna##end, From, To, Round, saturates)
#define ASCEND_EMU_WITH_INTEGER(real, Real, whole, Whole)            \
    ASCEND_EMU_CONVERSIONS(__##real##2##whole, Real, Whole, , false) \
    ASCEND_EMU_CONVERSIONS(__##whole##2##real, Whole, Real, , false)
#define ASCEND_EMU_WITH_INTEGERS(real, Real)                       \
    ASCEND_EMU_CONVERSIONS(__##real##2##real, Real, Real, , false) \
    ASCEND_EMU_WITH_INTEGER(real, Real, int, int)                  \
    ASCEND_EMU_WITH_INTEGER(real, Real, uint, unsigned)            \
    ASCEND_EMU_WITH_INTEGER(real, Real, ll, long long)             \
    ASCEND_EMU_WITH_INTEGER(real, Real, ull, unsigned long long)
ASCEND_EMU_WITH_INTEGERS(float, float)
ASCEND_EMU_WITH_INTEGERS(half, half)
ASCEND_EMU_WITH_INTEGERS(bfloat16, bfloat16_t)
ASCEND_EMU_CONVERSIONS(__float2half, float, half, , false)
ASCEND_EMU_CONVERSIONS(__float2half, float, half, _sat, true)
ASCEND_EMU_CONVERSIONS(__float2bfloat16, float, bfloat16_t, , false)
ASCEND_EMU_CONVERSIONS(__float2bfloat16, float, bfloat16_t, _sat, true)
ASCEND_EMU_CONVERSIONS(__half2bfloat16, half, bfloat16_t, , false)
ASCEND_EMU_CONVERSIONS(__bfloat162half, bfloat16_t, half, , false)
ASCEND_EMU_CONVERSION(__float2half_ro, float, half, Odd, false)
#undef ASCEND_EMU_WITH_INTEGERS
#undef ASCEND_EMU_WITH_INTEGER
#undef ASCEND_EMU_CONVERSIONS
#undef ASCEND_EMU_CONVERSION

inline half __float2half(float value) { return value; }
inline float __half2float(half value) { return value; }
inline bfloat16_t __float2bfloat16(float value) { return value; }
inline float __bfloat162float(bfloat16_t value) { return value; }
inline float2 __half22float2(half2 pair) { return {pair.x, pair.y}; }
inline half2 __float22half2_rn(float2 pair) { return {pair.x, pair.y}; }
inline half2 __floats2half2_rn(float x, float y) { return {x, y}; }
inline float2 __bfloat1622float2(bfloat16x2_t pair) { return {pair.x, pair.y}; }
inline bfloat16x2_t __float22bfloat162_rn(float2 pair) { return {pair.x, pair.y}; }

#define ASCEND_EMU_SAME_BITS(name, From, To) \
    inline To name(From value) { return ascend_emu::bits_as<To>(value); }
ASCEND_EMU_SAME_BITS(__int_as_float, int, float)
ASCEND_EMU_SAME_BITS(__uint_as_float, unsigned, float)
ASCEND_EMU_SAME_BITS(__float_as_int, float, int)
ASCEND_EMU_SAME_BITS(__float_as_uint, float, unsigned)
ASCEND_EMU_SAME_BITS(__ushort_as_half, unsigned short, half)
ASCEND_EMU_SAME_BITS(__half_as_ushort, half, unsigned short)
ASCEND_EMU_SAME_BITS(__ushort_as_bfloat16, unsigned short, bfloat16_t)
ASCEND_EMU_SAME_BITS(__bfloat16_as_ushort, bfloat16_t, unsigned short)
#undef ASCEND_EMU_SAME_BITS

namespace AscendC::Simt {

enum class SatMode { NO_SAT, SAT };

template <typename To, typename From, RoundMode mode, SatMode saturation = SatMode::NO_SAT>
To Cast(From value) {
    return ascend_emu::converted<To>(value, ascend_emu::rounding_of(mode), saturation == SatMode::SAT);
}

template <typename T>
T MulHi(T a, T b) {
    using Wide = std::conditional_t<std::is_signed_v<T>, __int128, unsigned __int128>;
    return static_cast<Wide>(a) * b >> (8 * sizeof(T));
}
// GetUintDivMagicAndShift makes the last two from the divisor.
template <typename T>
T UintDiv(T dividend, T magic, T shift) {
    return static_cast<T>(MulHi(dividend, magic) + dividend) >> shift;
}
template <typename T>
int32_t Clz(T value) {
    return CountLeadingZero(static_cast<std::make_unsigned_t<T>>(value)) - (64 - 8 * sizeof(T));
}
template <typename T>
int32_t Popc(T value) {
    return __builtin_popcountll(static_cast<std::make_unsigned_t<T>>(value));
}
template <typename T>
int32_t Ffs(T value) {
    return __builtin_ffsll(value);
}
template <typename T>
T Brev(T value) {
    T reversed = 0;
    for (uint32_t bit = 0; bit < 8 * sizeof(T); ++bit) reversed = reversed << 1 | (value >> bit & 1);
    return reversed;
}

}  // namespace AscendC::Simt

inline unsigned __umulhi(unsigned a, unsigned b) { return AscendC::Simt::MulHi(a, b); }
inline int64_t __mul_i32toi64(int32_t a, int32_t b) { return int64_t{a} * b; }
inline uint64_t __mul_i32toi64(uint32_t a, uint32_t b) { return uint64_t{a} * b; }
inline int __mulhi(int a, int b) { return AscendC::Simt::MulHi(a, b); }
inline uint64_t __umul64hi(uint64_t a, uint64_t b) { return AscendC::Simt::MulHi(a, b); }
inline int64_t __mul64hi(int64_t a, int64_t b) { return AscendC::Simt::MulHi(a, b); }
template <typename T>
int32_t __popc(T value) {
    return AscendC::Simt::Popc(value);
}
template <typename T>
int32_t __clz(T value) {
    return AscendC::Simt::Clz(value);
}
template <typename T>
int32_t __ffs(T value) {
    return AscendC::Simt::Ffs(value);
}
template <typename T>
T __brev(T value) {
    return AscendC::Simt::Brev(value);
}

#define ASCRT_INF_F __builtin_inff()
#define ASCRT_NAN_F __builtin_nanf("")
#define ASCRT_MAX_NORMAL_F __FLT_MAX__
#define ASCRT_ZERO_F 0.0f
#define ASCRT_ONE_F 1.0f
#define ASCRT_PI_F 3.141592654f
#define ASCRT_PIO2_F 1.570796327f
#define ASCRT_LN2_F 0.693147181f
#define ASCRT_L2E_F 1.442695041f
#define ASCRT_INF_FP16 half(ASCRT_INF_F)
#define ASCRT_NAN_FP16 half(ASCRT_NAN_F)
#define ASCRT_INF_BF16 bfloat16_t(ASCRT_INF_F)
#define ASCRT_NAN_BF16 bfloat16_t(ASCRT_NAN_F)
