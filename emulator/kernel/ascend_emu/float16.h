// Conversions between float and the two 16-bit formats, rounding to nearest with ties to even.
#pragma once

#include <cstdint>
#include <type_traits>

namespace ascend_emu {

template <typename To, typename From>
inline To bits_as(const From& from) {
    static_assert(sizeof(To) <= sizeof(From));
    To to;
    __builtin_memcpy(static_cast<void*>(&to), &from, sizeof(To));
    return to;
}

// Clang fills with zeros where a half is read as a wider integer, as the index from a ReduceMax often is.
template <typename Wide, typename Narrow>
inline auto* zero_extended(Narrow* variable, uint64_t&& room = 0) {
    if constexpr (std::is_class_v<Narrow> && sizeof(Narrow) == 2 && std::is_integral_v<Wide> && sizeof(Wide) > 2) {
        room = bits_as<uint16_t>(*variable);
        return &room;
    } else {
        return variable;
    }
}

constexpr float half_to_float(uint16_t bits) {
    const uint32_t exponent = (bits >> 10) & 31, fraction = bits & 1023;
    float magnitude = 0;
    if (exponent == 0) {
        magnitude = static_cast<float>(fraction) * 0x1p-24f;
    } else if (exponent == 31) {
        magnitude = fraction ? __builtin_nanf("") : __builtin_inff();
    } else {
        magnitude = static_cast<float>(1024 + fraction) * 0x1p-25f * static_cast<float>(1u << exponent);
    }
    return bits & 0x8000 ? -magnitude : magnitude;
}

// Written in arithmetic alone, so that kernels can hold 16-bit constants in constexpr variables.
template <int FractionBits, int Bias>
constexpr uint16_t narrow(double value) {
    constexpr uint32_t infinity = (2 * Bias + 1) << FractionBits;
    const uint32_t sign = __builtin_copysign(1.0, value) < 0 ? 0x8000 : 0;
    if (value != value) return 0x7fff;
    const double magnitude = sign ? -value : value;
    if (magnitude >= 0x1p128) return static_cast<uint16_t>(sign | infinity);
    int exponent = magnitude == 0 ? -Bias : __builtin_ilogb(magnitude);
    if (exponent < 1 - Bias) exponent = 1 - Bias;
    const double scaled = __builtin_ldexp(magnitude, FractionBits - exponent);
    uint32_t units = static_cast<uint32_t>(scaled);
    const double rest = scaled - units;
    if (rest > 0.5 || (rest == 0.5 && (units & 1))) ++units;
    const uint32_t bits = (static_cast<uint32_t>(exponent + Bias - 1) << FractionBits) + units;
    return static_cast<uint16_t>(sign | (bits < infinity ? bits : infinity));
}

constexpr uint16_t to_half(double value) { return narrow<10, 15>(value); }
constexpr uint16_t to_bfloat(double value) { return narrow<7, 127>(value); }
inline float bfloat_to_float(uint16_t bits) { return bits_as<float>(static_cast<uint32_t>(bits) << 16); }

}  // namespace ascend_emu
