// What each lane operation computes.
#pragma once

#include <cmath>

#include "../core/step.h"
#include "ascend_emu/float16.h"

namespace ascend_emu {

// Max and Min propagate NaN, and take +0 to be larger than -0.
inline float larger(float a, float b) {
    const float equal = bits_as<float>(bits_as<uint32_t>(a) & bits_as<uint32_t>(b));
    return a == b ? equal : (a != a) | (a > b) ? a : b;
}
inline float smaller(float a, float b) {
    const float equal = bits_as<float>(bits_as<uint32_t>(a) | bits_as<uint32_t>(b));
    return a == b ? equal : (a != a) | (a < b) ? a : b;
}

// Computes in float, to be rounded to the destination's type.
// `c` is the old destination, or a Select's bits as 0 and 1.
void calculate(const Instruction& instruction, size_t count, float* out, const float* a, const float* b,
               const float* c);
void calculate(const Instruction& instruction, size_t count, int64_t* out, const int64_t* a, const int64_t* b,
               const int64_t* c = nullptr);
// Writes one bit for each lane, lowest first.
void compare(Relation relation, size_t count, uint8_t* bits, const float* a, const float* b);

// These compute the mathematical function, against which a result's rounding error is measured.
double exact(Op op, double a, double b, double c);
void exact(Op op, size_t count, double* out, const float* a, const float* b, const float* c);

}  // namespace ascend_emu
