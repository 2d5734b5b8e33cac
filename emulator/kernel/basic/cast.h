// Conversions
// Cast, with the pairs of types and the rounding modes that the chip has.
#pragma once

#include "sequence.h"

namespace AscendC {

// In the order of ascend_emu::Rounding.
enum class RoundMode : uint8_t {
    CAST_NONE,
    CAST_RINT,
    CAST_FLOOR,
    CAST_CEIL,
    CAST_ROUND,
    CAST_TRUNC,
    CAST_ODD,
    CAST_HYBRID,
    UNKNOWN
};
enum class SaturationMode : uint8_t { FLOAT, FLOAT8, INT, CAST };

}  // namespace AscendC

namespace ascend_emu {

constexpr Rounding rounding_of(AscendC::RoundMode mode) {
    return mode > AscendC::RoundMode::CAST_ODD ? Rounding::None : static_cast<Rounding>(mode);
}

// One bit for each rounding mode that the pair has; none if there is no such cast.
template <typename To, typename From>
constexpr uint32_t cast_modes() {
    constexpr uint32_t none = 1, five = 0b111110, odd = 64;
    // Its memory-based Cast is software, which finds a way for most pairs and modes.
    if (kOn950) return is_small_real(type_of<To>) && is_small_real(type_of<From>) ? 0 : none | five | odd;
    if (one_of<From, float> && one_of<To, half>) return none | five | odd;
    if (one_of<From, float> && one_of<To, bfloat16_t, float, int16_t, int32_t, int64_t>) return five;
    if (one_of<From, half, bfloat16_t, int16_t> && one_of<To, float>) return none;
    if (one_of<From, half> && one_of<To, int16_t, int32_t>) return five;
    if (one_of<From, half> && one_of<To, int4b_t, int8_t, uint8_t>) return none | five;
    if (one_of<From, bfloat16_t> && one_of<To, int32_t>) return five;
    if (one_of<From, int4b_t, int8_t, uint8_t> && one_of<To, half>) return none;
    if (one_of<From, int16_t> && one_of<To, half>) return none | five;
    if (one_of<From, int32_t> && one_of<To, float>) return none | five;
    if (one_of<From, int32_t> && one_of<To, half>) return none | five | odd;  // scaled, and the mode is ignored
    if (one_of<From, int32_t> && one_of<To, int16_t, int64_t>) return none;
    if (one_of<From, int64_t> && one_of<To, int32_t>) return none;
    return one_of<From, int64_t> && one_of<To, float> ? five : 0;
}

// The mode is a run-time argument. Given one that the pair lacks, the device skips the instruction.
inline void check_cast_mode(uint32_t modes, AscendC::RoundMode mode) {
    if (modes >> static_cast<int>(mode) & 1) return;
    if (kOn950 && mode == AscendC::RoundMode::CAST_HYBRID) unsupported("CAST_HYBRID");
    refuse(modes == 1  ? "Cast between these types in any mode but CAST_NONE"
           : modes & 1 ? "Cast between these types in CAST_ODD"
                       : "Cast between these types in this mode (CAST_RINT rounds to nearest)");
}

template <typename To, typename From>
void cast(const Lanes& lanes, const Operand& dst, const Operand& src, AscendC::RoundMode mode) {
    static_assert(cast_modes<To, From>() != 0, ASCEND_EMU_CHIP " has no Cast between these element types");
    static_assert(!one_of<double, To, From> && !is_complex<To> && !is_complex<From>,
                  "not emulated: Cast of double or complex numbers");
    check_cast_mode(cast_modes<To, From>(), mode);
    compute(Op::Cast, "Cast", lanes, dst, src, {}, 0, static_cast<Rounding>(mode));
}

inline Setting saturation_of(AscendC::SaturationMode mode) {
    if (mode == AscendC::SaturationMode::FLOAT) return Setting::SaturateFloats;
    if (mode == AscendC::SaturationMode::INT) return Setting::SaturateIntegers;
    if (mode != AscendC::SaturationMode::CAST) refuse("saturation mode for 8-bit floats");
    return Setting::SaturateCasts;
}

}  // namespace ascend_emu

namespace AscendC {

template <typename T, typename U>
void Cast(const LocalTensor<T>& dst, const LocalTensor<U>& src, RoundMode mode, uint32_t count) {
    ascend_emu::cast<T, U>(ascend_emu::first(count), dst.operand(), src.operand(), mode);
}
template <typename T, typename U, bool isSetMask = true>
void Cast(const LocalTensor<T>& dst, const LocalTensor<U>& src, RoundMode mode, ascend_emu::Mask mask,
          ascend_emu::Repeats repeats, const UnaryRepeatParams& p) {
    ascend_emu::cast<T, U>(mask.over(repeats, isSetMask), dst.operand(p.dstBlkStride, p.dstRepStride),
                           src.operand(p.srcBlkStride, p.srcRepStride), mode);
}

inline void SetDeqScale(half scale) { ascend_emu::configure(ascend_emu::Setting::DeqScale, scale.bits); }

inline void AddDeqRelu(const LocalTensor<half>& dst, const LocalTensor<int32_t>& a, const LocalTensor<int32_t>& b,
                       int32_t count) {
    const ascend_emu::Sequence sequence("AddDeqRelu");
    const ascend_emu::Operand sum = ascend_emu::fixed_scratch(ascend_emu::Type::I32);
    for (int32_t done = 0; done < count; done += 2048) {
        const uint32_t part = min(count - done, 2048);
        sequence.step(ascend_emu::Op::Add, part, sum, a[done].operand(), b[done].operand());
        // The device keeps its intermediate values in the two sources.
        sequence.clobber(a[done].operand(), part * sizeof(float));
        sequence.clobber(b[done].operand(), part * sizeof(half));
        sequence.convert(part, dst[done].operand(), sum);
        sequence.step(ascend_emu::Op::Relu, part, dst[done].operand(), dst[done].operand());
    }
}

template <SaturationMode mode>
void SetSaturationFlag(bool saturate) {
    ascend_emu::configure(ascend_emu::saturation_of(mode), saturate);
}
template <SaturationMode mode>
bool GetSaturationFlag() {
    return ascend_emu::setting_of(ascend_emu::saturation_of(mode));
}

template <typename From, typename To, RoundMode mode>
To ScalarCast(From value) {
    constexpr bool to_half = ascend_emu::one_of<To, half> && mode == RoundMode::CAST_ODD;
    constexpr bool to_integer =
        ascend_emu::one_of<To, int32_t> && mode >= RoundMode::CAST_RINT && mode <= RoundMode::CAST_ROUND;
    static_assert(ascend_emu::one_of<From, float> && (to_half || to_integer),
                  ASCEND_EMU_CHIP " has no scalar Cast with these types and this mode");
    if constexpr (to_half) {
        half result = value;
        if (value != value || static_cast<float>(result) == value) return result;
        result.bits = (result.bits - (__builtin_fabsf(result) > __builtin_fabsf(value))) | 1;
        return result;
    } else {
        const float whole = mode == RoundMode::CAST_FLOOR   ? __builtin_floorf(value)
                            : mode == RoundMode::CAST_CEIL  ? __builtin_ceilf(value)
                            : mode == RoundMode::CAST_ROUND ? __builtin_roundf(value)
                                                            : __builtin_rintf(value);
        return value != value     ? 0
               : whole >= 0x1p31f ? INT32_MAX
               : whole < -0x1p31f ? INT32_MIN
                                  : static_cast<To>(whole);
    }
}
template <typename From, typename To, RoundMode mode>
To Cast(From value) {
    return ScalarCast<From, To, mode>(value);
}
template <typename T>
float ToFloat(const T& value) {
    static_assert(ascend_emu::kOn950 || std::is_same_v<T, bfloat16_t>, "Atlas A2 has ToFloat only for bfloat16_t");
    return value;
}
inline bfloat16_t ToBfloat16(const float& value) { return value; }
inline float Cast(const bfloat16_t& value) { return value; }
inline bfloat16_t Cast(const float& value) { return value; }

}  // namespace AscendC
