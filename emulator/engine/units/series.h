// High-level functions whose error on the device is more than rounding, because of the identity or the series by
// which the vendor computes them. Each takes the same road in float, and so is wrong where the device is.
#pragma once

#include <algorithm>
#include <cmath>

namespace ascend_emu::series {

constexpr float kPi = 3.14159265358979f;

// x times a polynomial in x^2, whose n-th coefficient is coefficient(n).
template <typename Coefficient>
float odd_polynomial(float x, int terms, Coefficient coefficient) {
    float sum = 0;
    for (int n = terms - 1; n >= 0; --n) sum = sum * (x * x) + coefficient(n);
    return sum * x;
}

// Eight terms of Taylor's series, on the complementary angle above 45 degrees. The error there reaches 5e-5.
inline float arcsine(float x) {
    const auto taylor = [](float sine) {
        return odd_polynomial(sine, 8, [](int n) {
            double central = 1;  // binomial(2n, n) / 4^n
            for (int i = 1; i <= n; ++i) central *= 1 - 0.5 / i;
            return static_cast<float>(central / (2 * n + 1));
        });
    };
    return x * x < 0.5f ? taylor(x) : std::copysign(kPi / 2 - taylor(std::sqrt(1 - x * x)), x);
}

// Taylor's series about each multiple of pi/8. Cut after an odd number of terms it overestimates, so the least of
// the four is the best. Arguments beyond 10000 count as 10000.
inline float arctangent(float x) {
    constexpr float kEighth = 0.41421356f;  // tan(pi/8)
    const auto taylor = [](float tangent, int terms) {
        return odd_polynomial(tangent, terms, [](int n) { return (n % 2 ? -1.0f : 1.0f) / (2 * n + 1); });
    };
    const auto turned = [](float tangent, float by) { return std::fabs((tangent - by) / (tangent * by + 1)); };
    const float size = std::min(std::fabs(x), 10000.0f), from_diagonal = turned(size, 1);
    return std::copysign(
        std::min({taylor(size, 5), taylor(turned(size, kEighth), 5) + kPi / 8, taylor(from_diagonal, 5) + kPi / 4,
                  taylor(turned(from_diagonal, kEighth), 7) + kPi / 8 + kPi / 4}),
        x);
}

// The angle that Sin, Cos and Tan really work on. They subtract multiples of pi, whose leading eight bits give an
// exact product only up to about 2e5.
inline double reduced_angle(float x) {
    constexpr float kLeadingBits = 201.0f / 64;
    const float turns = std::round(x / kPi);
    return x + (double{turns} * kLeadingBits - turns * kLeadingBits);
}

// These lose relative accuracy near their zeros. The first two also give NaN once x^2 overflows.
inline float logarithm_if_finite(float x) { return std::isinf(x) ? NAN : std::log(x); }
inline float area_sine(float x) { return std::copysign(logarithm_if_finite(std::sqrt(x * x + 1) + std::fabs(x)), x); }
inline float area_cosine(float x) { return logarithm_if_finite(x + std::sqrt(x * x - 1)); }
inline float area_tangent(float x) { return std::log((1 + x) / (1 - x)) / 2; }

// `magnitude` is exp(exponent * ln |base|).
inline float signed_power(float magnitude, float base, float exponent) {
    if (exponent == 0 || base == 1 || (base == -1 && std::isinf(exponent))) return 1;
    if (exponent != std::rint(exponent)) return base < 0 && std::isfinite(base) ? NAN : magnitude;
    return std::signbit(base) && std::fabs(std::fmod(exponent, 2.0f)) == 1 ? -magnitude : magnitude;
}

}  // namespace ascend_emu::series
