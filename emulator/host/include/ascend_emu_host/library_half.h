// The two half-precision types that host code of the vendor's libraries computes with.
#pragma once

#include "ascend_emu/float16.h"

namespace Ops::Base {

struct fp16_t {
    fp16_t(double number = 0) : val(ascend_emu::to_half(number)) {}
    // As in the library, this type alone is taken for the bits.
    fp16_t(uint16_t bits) : val(bits) {}
    fp16_t(int number) : fp16_t(static_cast<double>(number)) {}
    operator float() const { return toFloat(); }
    float toFloat() const { return ascend_emu::half_to_float(val); }

    uint16_t val;
};

struct bfloat16 {
    bfloat16(double number = 0) : value(ascend_emu::to_bfloat(number)) {}
    operator float() const { return ascend_emu::bfloat_to_float(value); }

    uint16_t value;
};

}  // namespace Ops::Base

namespace op {
using Ops::Base::bfloat16;
using Ops::Base::fp16_t;
}  // namespace op
