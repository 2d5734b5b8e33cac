#include "convert.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "ascend_emu/float16.h"

#if defined(__x86_64__)
#include <cpuid.h>
#endif

namespace ascend_emu {
namespace {

template <typename Stored>
Stored element_at(const uint8_t* memory, uint32_t index) {
    Stored value;
    std::memcpy(&value, memory + index * sizeof(Stored), sizeof(Stored));
    return value;
}

template <typename Stored>
void put_element(uint8_t* memory, uint32_t index, Stored value) {
    std::memcpy(memory + index * sizeof(Stored), &value, sizeof(Stored));
}

template <typename Stored>
void widen_integers(const uint8_t* from, int64_t* to, uint32_t count) {
    for (uint32_t i = 0; i < count; ++i) to[i] = element_at<Stored>(from, i);
}

// Each returns how many leading elements it converted in hardware.
#if defined(__x86_64__)
using EightHalves = short __attribute__((vector_size(16)));
using EightFloats = float __attribute__((vector_size(32)));

bool has_f16c() {
    unsigned a, b, c = 0, d;
    __builtin_cpu_init();
    return __builtin_cpu_supports("avx") && __get_cpuid(1, &a, &b, &c, &d) && (c & bit_F16C);
}
const bool kHardwareHalves = has_f16c();

__attribute__((target("avx,f16c"))) uint32_t decode_halves_fast(const uint8_t* from, float* to, uint32_t count) {
    for (uint32_t i = 0; i + 8 <= count; i += 8) {
        EightHalves halves;
        std::memcpy(&halves, from + 2 * i, sizeof(halves));
        const EightFloats floats = __builtin_ia32_vcvtph2ps256(halves);
        std::memcpy(to + i, &floats, sizeof(floats));
    }
    return count / 8 * 8;
}

__attribute__((target("avx,f16c"))) uint32_t encode_halves_fast(const float* from, uint8_t* to, uint32_t count) {
    for (uint32_t i = 0; i + 8 <= count; i += 8) {
        EightFloats floats;
        std::memcpy(&floats, from + i, sizeof(floats));
        const EightHalves halves = __builtin_ia32_vcvtps2ph256(floats, 0);
        std::memcpy(to + 2 * i, &halves, sizeof(halves));
    }
    return count / 8 * 8;
}
#else
constexpr bool kHardwareHalves = false;
uint32_t decode_halves_fast(const uint8_t*, float*, uint32_t) { return 0; }
uint32_t encode_halves_fast(const float*, uint8_t*, uint32_t) { return 0; }
#endif

uint16_t bfloat_bits(float value) {
    const uint32_t bits = bits_as<uint32_t>(value);
    return value != value ? 0x7fff : static_cast<uint16_t>((bits + 0x7fff + ((bits >> 16) & 1)) >> 16);
}

long double round_to_integer(long double value, Rounding mode) {
    switch (mode) {
        case Rounding::Floor: return std::floor(value);
        case Rounding::Ceil: return std::ceil(value);
        case Rounding::Round: return std::round(value);
        case Rounding::Trunc: return std::trunc(value);
        case Rounding::Odd: {
            const long double below = std::floor(value);
            return below == value || std::fmod(below, 2) != 0 ? below : below + 1;
        }
        default: return std::nearbyint(value);
    }
}

}  // namespace

void decode(Type type, const uint8_t* from, float* to, uint32_t count) {
    if (type == Type::F32) {
        std::memcpy(to, from, count * sizeof(float));
    } else if (type == Type::BF16) {
        for (uint32_t i = 0; i < count; ++i) to[i] = bfloat_to_float(element_at<uint16_t>(from, i));
    } else {
        uint32_t i = kHardwareHalves ? decode_halves_fast(from, to, count) : 0;
        for (; i < count; ++i) to[i] = half_to_float(element_at<uint16_t>(from, i));
    }
}

void decode(Type type, const uint8_t* from, int64_t* to, uint32_t count) {
    switch (type) {
        case Type::I8: return widen_integers<int8_t>(from, to, count);
        case Type::I16: return widen_integers<int16_t>(from, to, count);
        case Type::I32: return widen_integers<int32_t>(from, to, count);
        default: break;
    }
    switch (size_of(type)) {
        case 1: return widen_integers<uint8_t>(from, to, count);
        case 2: return widen_integers<uint16_t>(from, to, count);
        case 4: return widen_integers<uint32_t>(from, to, count);
        default: return widen_integers<int64_t>(from, to, count);
    }
}

void encode(Type type, const float* from, uint8_t* to, uint32_t count) {
    if (type == Type::F32) {
        std::memcpy(to, from, count * sizeof(float));
    } else if (type == Type::BF16) {
        for (uint32_t i = 0; i < count; ++i) put_element(to, i, bfloat_bits(from[i]));
    } else {
        uint32_t i = kHardwareHalves ? encode_halves_fast(from, to, count) : 0;
        for (; i < count; ++i) put_element(to, i, to_half(from[i]));
    }
}

void encode(Type type, const int64_t* from, uint8_t* to, uint32_t count) {
    const uint32_t size = size_of(type);
    for (uint32_t i = 0; i < count; ++i) {
        if (size == 2) {
            put_element(to, i, static_cast<uint16_t>(from[i]));
        } else if (size == 4) {
            put_element(to, i, static_cast<uint32_t>(from[i]));
        } else {
            std::memcpy(to + i * size, from + i, size);
        }
    }
}

float round_to_half(float value) { return half_to_float(to_half(value)); }

void cast_element(long double value, Type type, Rounding mode, uint8_t* to) {
    if (!is_real(type)) {
        const long double top = type == Type::U8 ? 255 : std::ldexp(1.0L, 8 * size_of(type) - 1) - 1;
        const long double bottom = type == Type::U8 ? 0 : -top - 1;
        const int64_t result =
            value != value ? 0 : static_cast<int64_t>(std::clamp(round_to_integer(value, mode), bottom, top));
        return encode(type, &result, to, 1);
    }
    if (std::isfinite(value) && value != 0) {
        const int fraction_bits = type == Type::F16 ? 10 : type == Type::BF16 ? 7 : 23;
        const int scale = fraction_bits - std::max(std::ilogb(value), type == Type::F16 ? -14 : -126);
        value = std::copysign(std::ldexp(round_to_integer(std::ldexp(value, scale), mode), -scale), value);
    }
    const float exact = static_cast<float>(value);
    encode(type, &exact, to, 1);
}

}  // namespace ascend_emu
