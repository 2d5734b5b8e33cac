// The real formats of 8 and 4 bits, which Ascend 950 converts but does not compute in.
#pragma once

#include "instruction.h"

namespace ascend_emu {

constexpr bool is_small_real(Type type) { return type >= Type::F8E4M3; }

constexpr float power_of_two(int exponent) {
    float power = 1;
    for (; exponent > 0; --exponent) power *= 2;
    for (; exponent < 0; ++exponent) power /= 2;
    return power;
}

constexpr float plain_magnitude(uint32_t code, int fraction_bits, int bias) {
    const uint32_t one = 1u << fraction_bits, exponent = code >> fraction_bits;
    if (exponent == 0) return code * power_of_two(1 - bias - fraction_bits);
    return (one + code % one) * power_of_two(static_cast<int>(exponent) - bias - fraction_bits);
}

// In hifloat8 a prefix says how many bits the exponent has. That has a sign, and a leading one that is not stored.
constexpr float tapered_magnitude(uint32_t code) {
    if (code < 8) return code ? power_of_two(static_cast<int>(code) - 23) : 0;
    const int width = code >= 32 ? code / 32 + 1 : code / 16, fraction_bits = width > 2 ? 5 - width : 3;
    const uint32_t one = 1u << fraction_bits, field = code >> fraction_bits & ((1u << width) - 1);
    const int leading = width ? 1 << (width - 1) : 0, size = leading | field;
    return (one + code % one) * power_of_two((field & leading ? -size : size) - fraction_bits);
}

// Returns what a code without its sign stands for. The code of an overflow is given the value that it would have had.
constexpr float small_magnitude(Type type, uint32_t code) {
    switch (type) {
        case Type::F8E4M3: return plain_magnitude(code, 3, 7);
        case Type::F8E5M2: return plain_magnitude(code, 2, 15);
        case Type::F4E2M1: return plain_magnitude(code, 1, 1);
        case Type::F4E1M2: return plain_magnitude(code, 2, 1);
        default: return tapered_magnitude(code);
    }
}

// Returns the code that too large a value rounds to. The formats of 4 bits have none.
constexpr uint32_t overflow_code(Type type) {
    if (type == Type::F8E4M3) return 0x7f;
    if (type == Type::F8E5M2) return 0x7c;
    return type == Type::HiF8 ? 0x6f : 8;
}

constexpr float small_to_float(Type type, uint32_t bits) {
    if (type == Type::F8E8M0) return bits == 0xff ? __builtin_nanf("") : power_of_two(static_cast<int>(bits) - 127);
    const uint32_t sign = 1u << (bits_in(type) - 1), code = bits % sign;
    const bool is_nan = (type == Type::F8E4M3 && code == 0x7f) || (type == Type::F8E5M2 && code > 0x7c) ||
                        (type == Type::HiF8 && bits == sign);
    if (is_nan) return __builtin_nanf("");
    const float magnitude = code == overflow_code(type) ? __builtin_inff() : small_magnitude(type, code);
    return bits & sign ? -magnitude : magnitude;
}

// The codes of one format without their sign, in the order of their values.
struct SmallScale {
    constexpr explicit SmallScale(Type format) : type(format) {
        const uint32_t codes_in_all = type == Type::HiF8 ? 128 : overflow_code(type) + (bits_in(type) == 8);
        for (; count < codes_in_all; ++count) {
            const float value = small_magnitude(type, count);
            uint32_t place = count;
            for (; place && values[place - 1] > value; --place) {
                values[place] = values[place - 1];
                codes[place] = codes[place - 1];
            }
            values[place] = value;
            codes[place] = count;
        }
    }

    // Saturation turns NaN into 0, and what is too large into the largest number.
    constexpr uint8_t code_of(float value, Rounding mode, bool saturates) const {
        const bool is_tapered = type == Type::HiF8, has_overflow = bits_in(type) == 8;
        if (value != value) return saturates || !has_overflow ? 0 : is_tapered ? 0x80 : 0x7f;
        const bool is_negative = __builtin_copysignf(1, value) < 0;
        const float magnitude = is_negative ? -value : value;
        const uint32_t last = count - 1 - (saturates && has_overflow);
        uint32_t below = 0;
        for (uint32_t stride = 64; stride; stride /= 2) {
            if (below + stride <= last && values[below + stride] <= magnitude) below += stride;
        }
        const bool is_between = below < last && values[below] < magnitude;
        const uint8_t code = codes[below + (is_between && rounds_up(magnitude, below, mode, is_negative))];
        return is_negative && (code || !is_tapered) ? code | 1u << (bits_in(type) - 1) : code;
    }

    constexpr bool rounds_up(float magnitude, uint32_t below, Rounding mode, bool is_negative) const {
        if (mode == Rounding::Trunc) return false;
        if (mode == Rounding::Floor || mode == Rounding::Ceil) return is_negative == (mode == Rounding::Floor);
        const float middle = (values[below] + values[below + 1]) / 2;
        if (magnitude != middle) return magnitude > middle;
        return mode == Rounding::Round || type == Type::HiF8 || codes[below] % 2 == 1;
    }

    Type type;
    uint32_t count = 0;
    float values[128] = {};
    uint8_t codes[128] = {};
};

// A scale of e8m0 is the exponent's field as it stands.
inline uint8_t exponent_field(float value) {
    uint32_t bits;
    __builtin_memcpy(&bits, &value, sizeof(bits));
    return bits >> 23;
}

}  // namespace ascend_emu
