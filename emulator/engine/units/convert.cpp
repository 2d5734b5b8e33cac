#include "convert.h"

#include <cmath>

#include "../shadows/tracker.h"
#include "ascend_emu/float16.h"
#include "simd.h"

namespace ascend_emu {
namespace {

// These have no branches, so that the loops vectorise. NaN keeps its payload and becomes quiet, as in hardware.
inline float widen_half(uint16_t half) {
    const uint32_t magnitude = half & 0x7fff, shifted = magnitude << 13;
    const uint32_t special = shifted | 0x7f800000 | (magnitude > 0x7c00 ? 0x400000 : 0);
    const uint32_t subnormal = bits_as<uint32_t>(static_cast<float>(static_cast<int32_t>(magnitude)) * 0x1p-24f);
    const uint32_t bits = magnitude >= 0x7c00 ? special : magnitude < 0x400 ? subnormal : shifted + (112u << 23);
    return bits_as<float>(bits | (half & 0x8000u) << 16);
}

inline uint16_t narrow_to_half(float value) {
    const uint32_t bits = bits_as<uint32_t>(value), magnitude = bits & 0x7fffffff;
    const uint32_t normal = (magnitude - (112u << 23) + 0xfff + (magnitude >> 13 & 1)) >> 13;
    // Adding a half leaves the subnormal's ten bits at the bottom, rounded by the host.
    const uint32_t subnormal = bits_as<uint32_t>(bits_as<float>(magnitude) + 0.5f) - 0x3f000000;
    const uint32_t large = magnitude > 0x7f800000 ? 0x7e00 | (magnitude >> 13 & 0x3ff) : 0x7c00;
    return (magnitude >= 0x47800000 ? large : magnitude < 0x38800000 ? subnormal : normal) | (bits >> 16 & 0x8000);
}

inline uint16_t narrow_to_bfloat(float value) {
    const uint32_t bits = bits_as<uint32_t>(value);
    return (value != value ? bits | 0x400000 : bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

// Each returns how many leading elements it converted in hardware.
#if defined(__x86_64__)
using EightHalves = short __attribute__((vector_size(16)));
using EightFloats = float __attribute__((vector_size(32)));

__attribute__((target("avx,f16c"))) size_t decode_with_f16c(const uint8_t* from, float* to, size_t count) {
    for (size_t i = 0; i + 8 <= count; i += 8) {
        EightHalves halves;
        std::memcpy(&halves, from + 2 * i, sizeof(halves));
        const EightFloats floats = __builtin_ia32_vcvtph2ps256(halves);
        std::memcpy(to + i, &floats, sizeof(floats));
    }
    return count / 8 * 8;
}

__attribute__((target("avx,f16c"))) size_t encode_with_f16c(const float* from, uint8_t* to, size_t count) {
    for (size_t i = 0; i + 8 <= count; i += 8) {
        EightFloats floats;
        std::memcpy(&floats, from + i, sizeof(floats));
        const EightHalves halves = __builtin_ia32_vcvtps2ph256(floats, 0);
        std::memcpy(to + 2 * i, &halves, sizeof(halves));
    }
    return count / 8 * 8;
}

size_t decode_halves_fast(const uint8_t* from, float* to, size_t count) {
    return uses_avx2() ? decode_with_f16c(from, to, count) : 0;
}
size_t encode_halves_fast(const float* from, uint8_t* to, size_t count) {
    return uses_avx2() ? encode_with_f16c(from, to, count) : 0;
}
#else
size_t decode_halves_fast(const uint8_t*, float*, size_t) { return 0; }
size_t encode_halves_fast(const float*, uint8_t*, size_t) { return 0; }
#endif

template <typename Stored>
void widen_integers(const uint8_t* __restrict from, int64_t* __restrict to, size_t count) {
    for (size_t i = 0; i < count; ++i) to[i] = element_at<Stored>(from, i);
}

template <typename Stored>
void narrow_integers(const int64_t* __restrict from, uint8_t* __restrict to, size_t count) {
    for (size_t i = 0; i < count; ++i) put_element(to, i, static_cast<Stored>(from[i]));
}

template <typename Real>
Real whole_number(Real value, Rounding mode) {
    switch (mode) {
        case Rounding::Floor: return std::floor(value);
        case Rounding::Ceil: return std::ceil(value);
        case Rounding::Round: return std::round(value);
        case Rounding::Trunc: return std::trunc(value);
        case Rounding::Odd: return std::floor(value) == value ? value : 2 * std::floor(value / 2) + 1;
        default: return std::nearbyint(value);
    }
}

// Returns the neighbour of `value` in a narrower format, on the side that `mode` picks.
template <typename Real>
Real on_grid(Type type, Rounding mode, Real value) {
    if (!std::isfinite(value) || value == 0) return value;
    const int fraction_bits = type == Type::F16 ? 10 : type == Type::BF16 ? 7 : 23;
    const int scale = fraction_bits - std::max(std::ilogb(value), type == Type::F16 ? -14 : -126);
    return std::copysign(std::ldexp(whole_number(std::ldexp(value, scale), mode), -scale), value);
}

struct SmallFormat {
    SmallFormat(Type type) : scale(type == Type::F8E8M0 ? Type::F8E4M3 : type) {
        for (uint32_t bits = 0; bits < 1u << bits_in(type); ++bits) values[bits] = small_to_float(type, bits);
    }

    SmallScale scale;
    float values[256] = {};
};

const SmallFormat& format_of(Type type) {
    static const SmallFormat formats[] = {Type::F8E4M3, Type::F8E5M2, Type::F8E8M0,
                                          Type::HiF8,   Type::F4E2M1, Type::F4E1M2};
    return formats[static_cast<int>(type) - static_cast<int>(Type::F8E4M3)];
}

void decode_small(Type type, const uint8_t* from, float* to, size_t count) {
    const float* values = format_of(type).values;
    for (size_t i = 0; i < count; ++i) to[i] = values[bits_in(type) == 8 ? from[i] : from[i / 2] >> (i % 2 * 4) & 15];
}

template <typename Word>
bool holds_word(const uint8_t* memory, size_t count) {
    return vectorised([=] {
        Word found = 0;
        for (size_t i = 0; i < count; ++i)
            found |= element_at<Word>(memory, i) == static_cast<Word>(kPoison) ? ~Word{0} : 0;
        return found != 0;
    });
}

}  // namespace

void decode(Type type, const uint8_t* __restrict from, float* __restrict to, size_t count) {
    if (type == Type::F32) return void(std::memcpy(to, from, count * sizeof(float)));
    if (is_small_real(type)) return decode_small(type, from, to, count);
    if (type == Type::F16) {
        for (size_t i = decode_halves_fast(from, to, count); i < count; ++i)
            to[i] = widen_half(element_at<uint16_t>(from, i));
        return;
    }
    vectorised([=] {
        for (size_t i = 0; i < count; ++i) to[i] = bfloat_to_float(element_at<uint16_t>(from, i));
    });
}

void decode(Type type, const uint8_t* from, int64_t* to, size_t count) {
    switch (type) {
        case Type::I4:
            for (size_t i = 0; i < count; ++i) to[i] = ((from[i / 2] >> (i % 2 * 4) & 15) ^ 8) - 8;
            return;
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

void encode(Type type, const float* __restrict from, uint8_t* __restrict to, size_t count) {
    if (type == Type::F32) return void(std::memcpy(to, from, count * sizeof(float)));
    if (type == Type::F16) {
        for (size_t i = encode_halves_fast(from, to, count); i < count; ++i)
            put_element(to, i, narrow_to_half(from[i]));
        return;
    }
    vectorised([=] {
        for (size_t i = 0; i < count; ++i) put_element(to, i, narrow_to_bfloat(from[i]));
    });
}

void encode(Type type, const int64_t* from, uint8_t* to, size_t count) {
    if (type == Type::I4) {
        for (size_t i = 0; i < count; ++i) to[i / 2] = i % 2 ? to[i / 2] | (from[i] & 15) << 4 : from[i] & 15;
        return;
    }
    switch (size_of(type)) {
        case 1: return narrow_integers<uint8_t>(from, to, count);
        case 2: return narrow_integers<uint16_t>(from, to, count);
        case 4: return narrow_integers<uint32_t>(from, to, count);
        default: return narrow_integers<int64_t>(from, to, count);
    }
}

void encode_small(Type type, Rounding mode, bool saturates, const float* from, uint8_t* to, size_t count) {
    const SmallScale& scale = format_of(type).scale;
    for (size_t i = 0; i < count; ++i) {
        const uint8_t code = type == Type::F8E8M0 ? exponent_field(from[i]) : scale.code_of(from[i], mode, saturates);
        if (bits_in(type) == 8) {
            to[i] = code;
        } else {
            to[i / 2] = i % 2 ? to[i / 2] | code << 4 : code;
        }
    }
}

void flush_subnormals(Type type, const float* from, float* to, size_t count) {
    const float least = type == Type::F16 ? 0x1p-14f : 0x1p-126f;
    vectorised([=] {
        for (size_t i = 0; i < count; ++i) to[i] = std::fabs(from[i]) < least ? std::copysign(0.0f, from[i]) : from[i];
    });
}

float real_of(Type type, uint64_t bits) {
    return type == Type::F16 ? widen_half(bits) : type == Type::BF16 ? bfloat_to_float(bits) : bits_as<float>(bits);
}

void round_to(Type type, float* values, size_t count) {
    if (type == Type::F32) return;
    uint8_t narrow[2 * kChunk];
    encode(type, values, narrow, count);
    decode(type, narrow, values, count);
}

void saturate(Type type, float* values, size_t count) {
    if (type == Type::F32) return;
    const float largest = type == Type::F16 ? 65504.0f : bfloat_to_float(0x7f7f);
    for (size_t i = 0; i < count; ++i)
        values[i] = values[i] != values[i] ? 0 : std::clamp(values[i], -largest, largest);
}

void prepare_rounding(Type to, Rounding mode, float* values, size_t count) {
    if (mode == Rounding::None || mode == Rounding::Rint) return;
    if (mode != Rounding::Round) {
        for (size_t i = 0; i < count; ++i) values[i] = on_grid<double>(to, mode, values[i]);
        return;
    }
    // A set lowest bit breaks a tie away from zero, and can carry no other value across one.
    for (size_t i = 0; i < count; ++i)
        values[i] = bits_as<float>(bits_as<uint32_t>(values[i]) | (std::fabs(values[i]) < INFINITY));
}

void round_to_integers(Rounding mode, const float* from, int64_t* to, size_t count) {
    vectorised([=] {
        for (size_t i = 0; i < count; ++i) {
            const float whole = whole_number(from[i], mode);
            to[i] = whole != whole      ? 0
                    : whole >= 0x1p63f  ? INT64_MAX
                    : whole <= -0x1p63f ? INT64_MIN
                                        : static_cast<int64_t>(whole);
        }
    });
}

// On A2 the result passes through an integer, which turns -0 into +0.
void round_to_whole_floats(Rounding mode, float* values, size_t count) {
    vectorised([=, zero = is_950() ? -0.0f : 0.0f] {
        for (size_t i = 0; i < count; ++i) values[i] = whole_number(values[i], mode) + zero;
    });
}

void integers_to_reals(Type to, Rounding mode, const int64_t* from, float* values, size_t count) {
    const int64_t exact_up_to = to == Type::F16 ? 1 << 11 : to == Type::BF16 ? 1 << 8 : 1 << 24;
    for (size_t i = 0; i < count; ++i) {
        const bool is_exact = from[i] >= -exact_up_to && from[i] <= exact_up_to;
        values[i] =
            is_exact ? static_cast<float>(from[i]) : static_cast<float>(on_grid<long double>(to, mode, from[i]));
    }
}

void clamp_integers(Type to, int64_t* values, size_t count) {
    if (bits_in(to) == 64) return;
    const int64_t top = (int64_t{1} << (bits_in(to) - !is_unsigned(to))) - 1, bottom = is_unsigned(to) ? 0 : -top - 1;
    for (size_t i = 0; i < count; ++i) values[i] = std::clamp(values[i], bottom, top);
}

bool holds_poison(const uint8_t* memory, size_t bytes, Type type) {
    if (size_of(type) >= 4) return holds_word<uint32_t>(memory, bytes / 4);
    const size_t odd = reinterpret_cast<uint64_t>(memory) % 2;
    return holds_word<uint16_t>(memory - odd, (bytes + odd + 1) / 2);
}

}  // namespace ascend_emu
