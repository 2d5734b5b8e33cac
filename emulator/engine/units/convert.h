// Element conversions: between storage and the types that the units compute in, and for Cast.
#pragma once

#include <cstring>

#include "../core/step.h"
#include "ascend_emu/small_reals.h"

namespace ascend_emu {

template <typename Stored>
Stored element_at(const uint8_t* memory, size_t index) {
    Stored value;
    std::memcpy(&value, memory + index * sizeof(Stored), sizeof(Stored));
    return value;
}

template <typename Stored>
void put_element(uint8_t* memory, size_t index, Stored value) {
    std::memcpy(memory + index * sizeof(Stored), &value, sizeof(Stored));
}

// Returns eight bytes of one element over and over.
inline uint64_t repeated(const uint8_t* element, Type type) {
    uint64_t bits = 0;
    std::memcpy(&bits, element, size_of(type));
    for (uint32_t filled = 8 * size_of(type); filled < 64; filled *= 2) bits |= bits << filled;
    return bits;
}

void decode(Type type, const uint8_t* from, float* to, size_t count);
void decode(Type type, const uint8_t* from, int64_t* to, size_t count);
// Floats round to nearest even and overflow to infinity; integers wrap.
void encode(Type type, const float* from, uint8_t* to, size_t count);
void encode(Type type, const int64_t* from, uint8_t* to, size_t count);

void encode_small(Type type, Rounding mode, bool saturates, const float* from, uint8_t* to, size_t count);

// Returns the value of a real scalar.
float real_of(Type type, uint64_t bits);
// Rounds at most kChunk values in place.
void round_to(Type type, float* values, size_t count);
// Applies the saturating mode of half and bfloat16: NaN becomes 0, and what is too large the largest number.
void saturate(Type type, float* values, size_t count);

// Turns the values that are subnormal in this type into zeros.
void flush_subnormals(Type type, const float* from, float* to, size_t count);

// Moves each value to where rounding to nearest gives what `mode` would give.
void prepare_rounding(Type to, Rounding mode, float* values, size_t count);
// NaN becomes 0.
void round_to_integers(Rounding mode, const float* from, int64_t* to, size_t count);
void round_to_whole_floats(Rounding mode, float* values, size_t count);
void integers_to_reals(Type to, Rounding mode, const int64_t* from, float* values, size_t count);
void clamp_integers(Type to, int64_t* values, size_t count);

// Tells whether any element still holds the pattern of fresh memory. Single bytes are looked at in pairs.
bool holds_poison(const uint8_t* memory, size_t bytes, Type type);

}  // namespace ascend_emu
