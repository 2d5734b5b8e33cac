#include "arithmetic.h"

#include "convert.h"
#include "series.h"
#include "simd.h"
#include "units.h"

namespace ascend_emu {
namespace {

template <typename T, typename Function>
inline void each(size_t count, T* __restrict out, Function function) {
    for (size_t i = 0; i < count; ++i) out[i] = function(i);
}

// e^x = 2^k e^r with r within ln(2)/2, by Taylor's series. Within 1 ULP.
inline float exponential(float x) {
    constexpr float kToInteger = 0x1.8p23f;
    x = x < -104.0f ? -104.0f : x > 89.0f ? 89.0f : x;
    const float shifted = x * 1.44269504f + kToInteger, k = shifted - kToInteger;
    const float r = (x - k * 0.693359375f) + k * 2.12194440e-4f;
    const float tail =
        1.0f / 2 + r * (1.0f / 6 + r * (1.0f / 24 + r * (1.0f / 120 + r * (1.0f / 720 + r * (1.0f / 5040)))));
    // In two factors, each of which is a normal number.
    const int32_t whole = bits_as<uint32_t>(shifted) - bits_as<uint32_t>(kToInteger), part = whole >> 1;
    const auto power = [](int32_t exponent) { return bits_as<float>(static_cast<uint32_t>(exponent + 127) << 23); };
    return (1 + (r + r * r * tail)) * power(part) * power(whole - part);
}

// Gives the same to about 36 bits, for any float.
inline double wide_exponential(double x) {
    constexpr double kToInteger = 0x1.8p52;
    x = x < -200 ? -200 : x > 200 ? 200 : x;
    const double shifted = x * 1.4426950408889634 + kToInteger, r = x - (shifted - kToInteger) * 0.6931471805599453;
    const double high = 1.0 / 120 + r * (1.0 / 720 + r * (1.0 / 5040 + r * (1.0 / 40320 + r * (1.0 / 362880))));
    const double sum = 1 + r * (1 + r * (1.0 / 2 + r * (1.0 / 6 + r * (1.0 / 24 + r * high))));
    return sum * bits_as<double>((bits_as<uint64_t>(shifted) + 1023) << 52);
}

// The device's algorithm is unpublished; its results carry about this many fraction bits.
inline float estimate(float value, int fraction_bits) {
    const uint32_t unit = 1u << (23 - fraction_bits), bits = bits_as<uint32_t>(value);
    const bool is_normal = (bits & 0x7fffffff) - 0x800000 < 0x7e800000;
    return bits_as<float>(is_normal ? (bits + unit / 2) & -unit : bits);
}

// This is the device's formula, which near 0 is accurate only in absolute terms.
inline float hyperbolic_tangent(float x) {
    const float grown = exponential(2 * (x < -8.8f ? -8.8f : x > 8.8f ? 8.8f : x));
    return (grown - 1) / (grown + 1);
}

// e^x / 2, which is finite for every x whose hyperbolic sine is.
inline float half_exponential(float x) { return exponential(x - 0.69314718f); }

inline float real_power(float base, float exponent) {
    return series::signed_power(exponential(exponent * std::log(std::fabs(base))), base, exponent);
}

// Gelu and FasterGelu are both x times a sigmoid of this.
template <typename Real>
Real gelu_argument(Op op, Real x) {
    return op == Op::Gelu ? static_cast<Real>(1.5957691216057308) * (x + static_cast<Real>(0.044715) * x * x * x)
                          : static_cast<Real>(1.702) * x;
}

int64_t integer_power(int64_t base, int64_t exponent) {
    if (exponent < 0) {
        if (base == -1) return exponent % 2 == 0 ? 1 : -1;
        return base == 1 ? 1 : 0;
    }
    uint64_t result = 1;
    for (uint64_t square = base; exponent; exponent >>= 1, square *= square) result *= exponent & 1 ? square : 1;
    return result;
}

// On A2 a signed number keeps its sign bit, and loses the bits below it.
int64_t shifted_left(Type type, int64_t value, uint64_t places) {
    const uint64_t moved = places < 64 ? static_cast<uint64_t>(value) << places : 0,
                   sign = uint64_t{1} << (bits_in(type) - 1);
    return !is_950() && (type == Type::I16 || type == Type::I32) ? (moved & (sign - 1)) | (value & sign) : moved;
}

template <typename Whole>
Whole shifted_right(Whole value, uint64_t places, bool round) {
    if (places > 63) return value >> 63 >> 1;
    return (value >> places) + (round && places ? value >> (places - 1) & 1 : 0);
}

// A division by zero gives all ones, and its remainder is the dividend.
template <typename Whole>
Whole quotient_of(Whole a, Whole b) {
    if (b == 0) return -1;
    return std::is_signed_v<Whole> && b == static_cast<Whole>(-1) ? 0 - static_cast<uint64_t>(a) : a / b;
}

template <typename Whole>
bool holds(Relation relation, Whole a, Whole b) {
    switch (relation) {
        case Relation::LT: return a < b;
        case Relation::GT: return a > b;
        case Relation::EQ: return a == b;
        case Relation::LE: return a <= b;
        case Relation::GE: return a >= b;
        default: return a != b;
    }
}

template <typename Whole>
void calculate_integers(const Instruction& in, size_t n, Whole* out, const Whole* a, const Whole* b, const Whole* c) {
    // Sums and products are made without a sign, so that they wrap.
    const auto first = [=](size_t i) { return static_cast<uint64_t>(a[i]); };
    switch (in.op) {
        case Op::Add: return each(n, out, [=](size_t i) { return first(i) + b[i]; });
        case Op::Sub: return each(n, out, [=](size_t i) { return first(i) - b[i]; });
        case Op::Mul: return each(n, out, [=](size_t i) { return first(i) * b[i]; });
        case Op::Div: return each(n, out, [=](size_t i) { return quotient_of(a[i], b[i]); });
        case Op::Fmod:
            return each(n, out,
                        [=](size_t i) { return first(i) - static_cast<uint64_t>(quotient_of(a[i], b[i])) * b[i]; });
        case Op::MulAddDst: return each(n, out, [=](size_t i) { return first(i) * b[i] + c[i]; });
        case Op::FusedMulAdd: return each(n, out, [=](size_t i) { return first(i) * c[i] + b[i]; });
        case Op::Max: return each(n, out, [=](size_t i) { return std::max(a[i], b[i]); });
        case Op::Min: return each(n, out, [=](size_t i) { return std::min(a[i], b[i]); });
        case Op::Relu: return each(n, out, [=](size_t i) { return std::max<Whole>(a[i], 0); });
        case Op::Abs: return each(n, out, [=](size_t i) { return a[i] > 0 ? first(i) : 0 - first(i); });
        case Op::Sign: return each(n, out, [=](size_t i) { return a[i] > 0 ? 1 : -(a[i] != 0); });
        case Op::Select: return each(n, out, [=](size_t i) { return c[i] ? a[i] : b[i]; });
        case Op::And: return each(n, out, [=](size_t i) { return a[i] & b[i]; });
        case Op::Or: return each(n, out, [=](size_t i) { return a[i] | b[i]; });
        case Op::Xor: return each(n, out, [=](size_t i) { return a[i] ^ b[i]; });
        case Op::Not: return each(n, out, [=](size_t i) { return ~a[i]; });
        case Op::ShiftLeft: return each(n, out, [&](size_t i) { return shifted_left(in.dst.type, a[i], b[i]); });
        case Op::ShiftRight:
            return each(n, out, [&](size_t i) { return shifted_right(a[i], b[i], in.parameters.right_shift.rounds); });
        case Op::Power: return each(n, out, [=](size_t i) { return integer_power(a[i], b[i]); });
        default: return each(n, out, [&](size_t i) { return holds(in.parameters.relation, a[i], b[i]); });
    }
}

void calculate_reals(Op op, Type type, size_t n, float* out, const float* a, const float* b, const float* c) {
    const bool in_half = type == Type::F16;
    vectorised([=] {
        switch (op) {
            case Op::Add: return each(n, out, [=](size_t i) { return a[i] + b[i]; });
            case Op::Sub: return each(n, out, [=](size_t i) { return a[i] - b[i]; });
            case Op::Mul: return each(n, out, [=](size_t i) { return a[i] * b[i]; });
            case Op::Div: return each(n, out, [=](size_t i) { return a[i] / b[i]; });
            case Op::Max: return each(n, out, [=](size_t i) { return larger(a[i], b[i]); });
            case Op::Min: return each(n, out, [=](size_t i) { return smaller(a[i], b[i]); });
            case Op::Relu: return each(n, out, [=](size_t i) { return larger(a[i], 0); });
            case Op::LeakyRelu:
                return each(n, out, [=](size_t i) { return a[i] * (bits_as<int32_t>(a[i]) < 0 ? b[i] : 1); });
            case Op::Select:
                return each(n, out, [=](size_t i) {
                    const float chosen = a[i], other = b[i];
                    return c[i] != 0 ? chosen : other;
                });
            case Op::Abs: return each(n, out, [=](size_t i) { return std::fabs(a[i]); });
            case Op::Exp: return each(n, out, [=](size_t i) { return exponential(a[i]); });
            case Op::Ln: return each(n, out, [=](size_t i) { return std::log(a[i]); });
            case Op::Sqrt: return each(n, out, [=](size_t i) { return std::sqrt(a[i]); });
            case Op::Rsqrt:
                return each(n, out, [=](size_t i) { return estimate(1 / std::sqrt(a[i]), in_half ? 8 : 10); });
            case Op::Reciprocal: return each(n, out, [=](size_t i) { return estimate(1 / a[i], 8); });
            case Op::MulAddDst: return each(n, out, [=](size_t i) { return double{a[i]} * b[i] + c[i]; });
            case Op::FusedMulAdd: return each(n, out, [=](size_t i) { return double{a[i]} * c[i] + b[i]; });
            case Op::Tanh: return each(n, out, [=](size_t i) { return hyperbolic_tangent(a[i]); });
            case Op::Gelu:
            case Op::FasterGelu:
                return each(n, out, [=](size_t i) { return a[i] / (1 + exponential(-gelu_argument(op, a[i]))); });
            case Op::Sin: return each(n, out, [=](size_t i) { return std::sin(series::reduced_angle(a[i])); });
            case Op::Cos: return each(n, out, [=](size_t i) { return std::cos(series::reduced_angle(a[i])); });
            case Op::Tan: return each(n, out, [=](size_t i) { return std::tan(series::reduced_angle(a[i])); });
            case Op::Asin: return each(n, out, [=](size_t i) { return series::arcsine(a[i]); });
            case Op::Acos: return each(n, out, [=](size_t i) { return series::kPi / 2 - series::arcsine(a[i]); });
            case Op::Atan: return each(n, out, [=](size_t i) { return series::arctangent(a[i]); });
            case Op::Sinh:
                return each(n, out, [=](size_t i) { return half_exponential(a[i]) - half_exponential(-a[i]); });
            case Op::Cosh:
                return each(n, out, [=](size_t i) { return half_exponential(a[i]) + 0.25f / half_exponential(a[i]); });
            case Op::Asinh: return each(n, out, [=](size_t i) { return series::area_sine(a[i]); });
            case Op::Acosh: return each(n, out, [=](size_t i) { return series::area_cosine(a[i]); });
            case Op::Atanh: return each(n, out, [=](size_t i) { return series::area_tangent(a[i]); });
            case Op::Fmod: return each(n, out, [=](size_t i) { return a[i] - std::trunc(a[i] / b[i]) * b[i]; });
            case Op::Power: return each(n, out, [=](size_t i) { return real_power(a[i], b[i]); });
            default:
                return each(n, out, [=](size_t i) { return static_cast<float>(exact(op, a[i], b ? b[i] : 0, 0)); });
        }
    });
}

// Ascend 950 flushes what these take and what they give. Its Reciprocal is a Div, and its Rsqrt a Sqrt and a Div.
void calculate_with_flushing(const Instruction& in, size_t n, float* out, const float* a, const float* b) {
    const Type type = in.dst.type;
    alignas(64) float first[kChunk], second[kChunk];
    if (!in.keeps_subnormals && in.op != Op::Exp) {
        flush_subnormals(type, a, first, n);
        a = first;
        if (b) flush_subnormals(type, b, second, n);
        b = second;
    }
    if (in.op == Op::Rsqrt) {
        calculate_reals(Op::Sqrt, type, n, second, a, nullptr, nullptr);
        round_to(type, second, n);
        a = second;
    }
    if (in.op == Op::Rsqrt || in.op == Op::Reciprocal) {
        each(n, out, [=](size_t i) { return 1 / a[i]; });
    } else {
        calculate_reals(in.op, type, n, out, a, b, nullptr);
    }
    if (!in.keeps_subnormals) flush_subnormals(type, out, out, n);
}

}  // namespace

void calculate(const Instruction& in, size_t n, float* out, const float* a, const float* b, const float* c) {
    if (in.is_precise) return each(n, out, [&](size_t i) { return exact(in.op, a[i], b ? b[i] : 0, 0); });
    if (has_trait(in.op, kFlushes) && is_950()) return calculate_with_flushing(in, n, out, a, b);
    calculate_reals(in.op, in.dst.type, n, out, a, b, c);
}

void calculate(const Instruction& in, size_t n, int64_t* out, const int64_t* a, const int64_t* b, const int64_t* c) {
    if (in.a.type != Type::U64) return calculate_integers(in, n, out, a, b, c);
    const auto as_unsigned = [](const int64_t* values) { return reinterpret_cast<const uint64_t*>(values); };
    calculate_integers(in, n, reinterpret_cast<uint64_t*>(out), as_unsigned(a), as_unsigned(b), as_unsigned(c));
}

// On A2, NE too is false when either side is NaN.
void compare(Relation relation, size_t n, uint8_t* bits, const float* a, const float* b) {
    const bool if_less = relation == Relation::LT || relation == Relation::LE || relation == Relation::NE;
    const bool if_greater = relation == Relation::GT || relation == Relation::GE || relation == Relation::NE;
    const bool if_equal = relation == Relation::EQ || relation == Relation::LE || relation == Relation::GE;
    const bool if_unordered = relation == Relation::NE && is_950();
    uint8_t answers[kChunk + 8];
    vectorised([=, out = answers] {
        each(n, out, [=](size_t i) {
            return (if_less & (a[i] < b[i])) | (if_greater & (a[i] > b[i])) | (if_equal & (a[i] == b[i])) |
                   (if_unordered & (a[i] != b[i]));
        });
    });
    std::memset(answers + n, 0, 8);
    // The multiplication gathers the low bits of eight bytes in the highest one.
    for (size_t byte = 0; 8 * byte < n; ++byte)
        bits[byte] = element_at<uint64_t>(answers, byte) * 0x0102040810204080 >> 56;
}

__attribute__((noinline)) double exact(Op op, double a, double b, double c) {
    switch (op) {
        case Op::Add: return a + b;
        case Op::Sub: return a - b;
        case Op::Mul: return a * b;
        case Op::Div: return a / b;
        case Op::Max: return std::max(a, b);
        case Op::Min: return std::min(a, b);
        case Op::LeakyRelu: return a < 0 ? a * b : a;
        case Op::MulAddDst: return a * b + c;
        case Op::FusedMulAdd: return a * c + b;
        case Op::Power: return std::pow(a, b);
        case Op::Fmod: return std::fmod(a, b);
        case Op::Select: return c != 0 ? a : b;
        case Op::Abs: return std::fabs(a);
        case Op::Relu: return std::max(a, 0.0);
        case Op::Exp: return std::exp(a);
        case Op::Ln: return std::log(a);
        case Op::Sqrt: return std::sqrt(a);
        case Op::Rsqrt: return 1 / std::sqrt(a);
        case Op::Reciprocal: return 1 / a;
        case Op::Tanh: return std::tanh(a);
        case Op::Gelu:
        case Op::FasterGelu: return a / (1 + std::exp(-gelu_argument(op, a)));
        case Op::Log2: return std::log2(a);
        case Op::Sin: return std::sin(a);
        case Op::Cos: return std::cos(a);
        case Op::Tan: return std::tan(a);
        case Op::Asin: return std::asin(a);
        case Op::Acos: return std::acos(a);
        case Op::Atan: return std::atan(a);
        case Op::Sinh: return std::sinh(a);
        case Op::Cosh: return std::cosh(a);
        case Op::Asinh: return std::asinh(a);
        case Op::Acosh: return std::acosh(a);
        case Op::Atanh: return std::atanh(a);
        case Op::Erf: return std::erf(a);
        case Op::Erfc: return std::erfc(a);
        case Op::Floor: return std::floor(a);
        case Op::Ceil: return std::ceil(a);
        case Op::Trunc: return std::trunc(a);
        case Op::Round: return std::nearbyint(a);
        case Op::Frac: return a - std::trunc(a);
        case Op::Sign: return (a > 0) - (a < 0);
        default: return a;
    }
}

void exact(Op op, size_t n, double* out, const float* a, const float* b, const float* c) {
    vectorised([=] {
        switch (op) {
            case Op::Add: return each(n, out, [=](size_t i) { return double{a[i]} + b[i]; });
            case Op::Sub: return each(n, out, [=](size_t i) { return double{a[i]} - b[i]; });
            case Op::Mul: return each(n, out, [=](size_t i) { return double{a[i]} * b[i]; });
            case Op::Div: return each(n, out, [=](size_t i) { return double{a[i]} / b[i]; });
            case Op::Exp: return each(n, out, [=](size_t i) { return wide_exponential(a[i]); });
            case Op::Cast: return each(n, out, [=](size_t i) { return double{a[i]}; });
            default: return each(n, out, [=](size_t i) { return exact(op, a[i], b ? b[i] : 0, c ? c[i] : 0); });
        }
    });
}

}  // namespace ascend_emu
