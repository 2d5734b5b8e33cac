// Element conversions: between storage and the types that the units compute in, and for Cast.
#pragma once

#include "ascend_emu/abi.h"

namespace ascend_emu {

constexpr bool is_real(Type type) { return type >= Type::F16; }

void decode(Type type, const uint8_t* from, float* to, uint32_t count);
void decode(Type type, const uint8_t* from, int64_t* to, uint32_t count);
// Floats round to nearest even and overflow to infinity; integers wrap.
void encode(Type type, const float* from, uint8_t* to, uint32_t count);
void encode(Type type, const int64_t* from, uint8_t* to, uint32_t count);

float round_to_half(float value);

// One element of a Cast. Integer results saturate, and NaN becomes 0.
void cast_element(long double value, Type type, Rounding mode, uint8_t* to);

}  // namespace ascend_emu
