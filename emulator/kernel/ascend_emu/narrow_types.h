// The element types that Ascend 950 adds: reals of 8 and 4 bits, and complex numbers.
#pragma once

#include "small_reals.h"

namespace ascend_emu {

// Those of 4 bits come two to a byte, as Int4 does.
template <Type kFormat>
struct SmallReal {
    static constexpr Type kType = kFormat;

    SmallReal() = default;
    SmallReal(float value) {
        if constexpr (kFormat == Type::F8E8M0) {
            data = exponent_field(value);
        } else {
            static constexpr SmallScale kScale(kFormat);
            data = kScale.code_of(value, Rounding::Rint, false);
        }
    }
    operator float() const { return small_to_float(kFormat, data % (1u << bits_in(kFormat))); }

    uint8_t data;
};

template <typename Part>
struct Complex {
    using EleType = Part;

    Complex() = default;
    constexpr Complex(Part real_part, Part imaginary_part) : real(real_part), imag(imaginary_part) {}
    template <typename T, typename = decltype(static_cast<Part>(*static_cast<T*>(nullptr)))>
    constexpr Complex(T real_part) : real(static_cast<Part>(real_part)), imag(0) {}
    bool operator==(const Complex& other) const { return real == other.real && imag == other.imag; }

    Part real, imag;
};

template <typename T>
constexpr bool is_complex = false;
template <typename Part>
constexpr bool is_complex<Complex<Part>> = true;

template <typename T>
constexpr Type small_type_of = Type::None;
template <Type kFormat>
constexpr Type small_type_of<SmallReal<kFormat>> = kFormat;

}  // namespace ascend_emu
