// The vector unit's lane-by-lane instructions. Each repeat reads all its sources before it writes.
#include <cmath>
#include <cstring>

#include "convert.h"
#include "units.h"

namespace ascend_emu {
namespace {

// Max and Min propagate NaN.
template <typename T>
T larger(T a, T b) {
    return a != a || a > b ? a : b;
}
template <typename T>
T smaller(T a, T b) {
    return a != a || a < b ? a : b;
}

// The device's algorithm is unpublished; its results carry about this many fraction bits.
float estimate(float exact, int fraction_bits) {
    if (!std::isnormal(exact)) return exact;
    const int scale = fraction_bits - std::ilogb(exact);
    return std::ldexp(std::nearbyint(std::ldexp(exact, scale)), -scale);
}

// A fixed trip count lets the compiler vectorise; inactive lanes hold harmless leftovers.
template <typename T, typename Function>
void each(uint32_t lanes, T* __restrict out, Function function) {
    for (uint32_t base = 0; base < lanes; base += 8) {
        for (uint32_t i = base; i < base + 8; ++i) out[i] = function(i);
    }
}

template <typename T>
bool arithmetic(Op op, uint32_t n, T* __restrict out, const T* __restrict a, const T* __restrict b) {
    switch (op) {
        case Op::Add: each(n, out, [=](uint32_t i) { return a[i] + b[i]; }); break;
        case Op::Sub: each(n, out, [=](uint32_t i) { return a[i] - b[i]; }); break;
        case Op::Mul: each(n, out, [=](uint32_t i) { return a[i] * b[i]; }); break;
        case Op::Max: each(n, out, [=](uint32_t i) { return larger(a[i], b[i]); }); break;
        case Op::Min: each(n, out, [=](uint32_t i) { return smaller(a[i], b[i]); }); break;
        case Op::Relu: each(n, out, [=](uint32_t i) { return larger(a[i], T{0}); }); break;
        default: return false;
    }
    return true;
}

// `out` arrives holding the destination's old values when the instruction accumulates.
void real_function(const Step& step, uint32_t n, float* out, const float* a, const float* b) {
    const Instruction& in = step.instruction;
    const bool in_half = in.dst.type == Type::F16;
    // The product of a multiply-add is rounded before the sum.
    const auto product = [&](float x, float y) { return in_half && !step.widened ? round_to_half(x * y) : x * y; };
    switch (in.op) {
        case Op::Div: return each(n, out, [=](uint32_t i) { return a[i] / b[i]; });
        case Op::LeakyRelu: return each(n, out, [=](uint32_t i) { return a[i] > 0 ? a[i] : a[i] * b[i]; });
        case Op::Abs: return each(n, out, [=](uint32_t i) { return std::fabs(a[i]); });
        case Op::Exp: return each(n, out, [=](uint32_t i) { return std::exp(a[i]); });
        case Op::Ln: return each(n, out, [=](uint32_t i) { return std::log(a[i]); });
        case Op::Sqrt: return each(n, out, [=](uint32_t i) { return std::sqrt(a[i]); });
        case Op::Rsqrt:
            return each(n, out, [=](uint32_t i) { return estimate(1 / std::sqrt(a[i]), in_half ? 8 : 10); });
        case Op::Reciprocal: return each(n, out, [=](uint32_t i) { return estimate(1 / a[i], 8); });
        case Op::Sigmoid: return each(n, out, [=](uint32_t i) { return 1 / (1 + std::exp(-a[i])); });
        case Op::Silu: return each(n, out, [=](uint32_t i) { return a[i] / (1 + std::exp(-a[i])); });
        case Op::Tanh: return each(n, out, [=](uint32_t i) { return std::tanh(a[i]); });
        case Op::Ceil: return each(n, out, [=](uint32_t i) { return std::ceil(a[i]); });
        case Op::MulAddDst:
            for (uint32_t i = 0; i < n; ++i) out[i] += product(a[i], b[i]);
            return;
        case Op::FusedMulAdd:
            for (uint32_t i = 0; i < n; ++i) out[i] = product(a[i], out[i]) + b[i];
            return;
        default: return;
    }
}

template <typename T>
bool holds(Relation relation, T a, T b) {
    switch (relation) {
        case Relation::LT: return a < b;
        case Relation::GT: return a > b;
        case Relation::EQ: return a == b;
        case Relation::LE: return a <= b;
        case Relation::GE: return a >= b;
        default: return a < b || a > b;  // on the device NE too is false when either side is NaN
    }
}

template <typename T>
void run_calculation(const Step& step, UnifiedBuffer& ub) {
    const Instruction& in = step.instruction;
    T out[kMaxLanes] = {}, a[kMaxLanes] = {}, b[kMaxLanes];
    decode(in.a.type, reinterpret_cast<const uint8_t*>(&in.scalar), b, 1);
    std::fill(b + 1, b + kMaxLanes, b[0]);
    for (uint32_t repeat = 0; repeat < step.coverage.repeats; ++repeat) {
        const LaneMask mask = step.coverage.at(repeat);
        const uint32_t n = extent_of(mask), bit_bytes = step.coverage.lanes / 8;
        ub.load(in.a, repeat, mask, a);
        if (in.b.type != Type::None) ub.load(in.b, repeat, mask, b);
        if (in.op == Op::MulAddDst || in.op == Op::FusedMulAdd) ub.load(in.dst, repeat, mask, out);
        if (in.op == Op::Compare) {
            LaneMask bits = 0;
            for (uint32_t i = 0; i < n; ++i) bits |= LaneMask{holds(static_cast<Relation>(in.mode), a[i], b[i])} << i;
            std::memcpy(ub.at(in.dst.address + repeat * bit_bytes), &bits, bit_bytes);
            continue;
        }
        if (in.op == Op::Select) {
            const uint8_t* bits = ub.at(in.c.address + (in.mode ? repeat * bit_bytes : 0));
            for (uint32_t i = 0; i < n; ++i) out[i] = bits[i / 8] >> (i % 8) & 1 ? a[i] : b[i];
        } else if (!arithmetic(in.op, n, out, a, b)) {
            if constexpr (std::is_same_v<T, float>) real_function(step, n, out, a, b);
        }
        ub.store(in.dst, repeat, mask, out, step.widened);
    }
}

Operand as_bits(Operand operand) {
    constexpr Type unsigned_types[] = {Type::U8, Type::U16, Type::U32, Type::U64};
    operand.type = unsigned_types[__builtin_ctz(size_of(operand.type))];
    return operand;
}

void run_cast(const Step& step, UnifiedBuffer& ub) {
    const Instruction& in = step.instruction;
    const auto mode = static_cast<Rounding>(in.mode);
    const bool to_integral_float = in.a.type == in.dst.type;
    const bool native = is_real(in.a.type) && is_real(in.dst.type) && !to_integral_float &&
                        (mode <= Rounding::Rint || in.dst.type == Type::F32);
    float reals[kMaxLanes] = {};
    int64_t integers[kMaxLanes] = {}, bits[kMaxLanes] = {};
    for (uint32_t repeat = 0; repeat < step.coverage.repeats; ++repeat) {
        const LaneMask mask = step.coverage.at(repeat);
        is_real(in.a.type) ? ub.load(in.a, repeat, mask, reals) : ub.load(in.a, repeat, mask, integers);
        if (native) {
            ub.store(in.dst, repeat, mask, reals, step.widened);
            continue;
        }
        for (uint32_t i = 0; i < extent_of(mask); ++i) {
            long double value = is_real(in.a.type) ? static_cast<long double>(reals[i]) : integers[i];
            if (to_integral_float && std::fabs(value) < 0x1p31L) {  // passing through int64 also turns -0 into +0
                cast_element(value, Type::I64, mode, reinterpret_cast<uint8_t*>(&bits[i]));
                value = bits[i];
            }
            cast_element(value, in.dst.type, mode, reinterpret_cast<uint8_t*>(&bits[i]));
        }
        ub.store(as_bits(in.dst), repeat, mask, bits);
    }
}

bool run_placement(const Step& step, UnifiedBuffer& ub) {
    const Instruction& in = step.instruction;
    const Operand dst = as_bits(in.dst);
    const uint32_t size = size_of(dst.type);
    int64_t out[kMaxLanes], source[kMaxLanes] = {};
    std::fill(out, out + kMaxLanes, static_cast<int64_t>(in.scalar));
    for (uint32_t repeat = 0; repeat < step.coverage.repeats; ++repeat) {
        const LaneMask mask = step.coverage.at(repeat);
        if (in.op == Op::Brcb) {
            ub.load(as_bits(in.a), repeat, first_lanes(8), source);
            for (uint32_t i = 0; i < step.coverage.lanes; ++i) out[i] = source[i * size / kBlockBytes];
        } else if (in.op == Op::Gather) {
            ub.load(in.b, repeat, mask, source);
            for (uint32_t i = 0; i < extent_of(mask); ++i) {
                if (!(mask >> i & 1)) continue;
                const uint64_t address = static_cast<uint32_t>(in.a.address + in.scalar + source[i]) / size * size;
                if (address + size > ub.size()) return false;
                decode(dst.type, ub.at(address), &out[i], 1);
            }
        }
        ub.store(dst, repeat, mask, out);
    }
    return true;
}

}  // namespace

bool run_lanes(const Step& step, UnifiedBuffer& ub) {
    const Op op = step.instruction.op;
    if (op == Op::Duplicate || op == Op::Brcb || op == Op::Gather) return run_placement(step, ub);
    if (op == Op::Cast) {
        run_cast(step, ub);
    } else if (is_real(step.instruction.a.type)) {
        run_calculation<float>(step, ub);
    } else {
        run_calculation<int64_t>(step, ub);
    }
    return true;
}

bool is_approximated(Op op) {
    return op == Op::Rsqrt || op == Op::Reciprocal || op == Op::Sigmoid || op == Op::Silu || op == Op::Tanh;
}

}  // namespace ascend_emu
