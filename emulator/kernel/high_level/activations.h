// Activations
// These run step by step in the tensor's own type, as the device does, so a half rounds at every step unless
// `highPrecision` widens it. Silu and Swish keep their denominator in dst, and in place they give 1.
#pragma once

#include "functions.h"

namespace ascend_emu {

// dst = 1 + exp(-slope * src)
template <typename T>
void logistic_denominator(const Sequence& sequence, const Operand& dst, const Operand& src, float slope,
                          uint32_t count) {
    sequence.step(Op::Mul, count, dst, src, {}, bits_of<T>(-slope));
    sequence.step(Op::Exp, count, dst, dst);
    sequence.step(Op::Add, count, dst, dst, {}, bits_of<T>(1));
}

template <typename T>
void swish(const char* api, const Operand& dst, const Operand& src, float slope, uint32_t count) {
    const Sequence sequence(api);
    if (elements(dst, count).overlaps(elements(src, count))) overlapped(api, "destination", "source");
    logistic_denominator<T>(sequence, dst, src, slope, count);
    sequence.step(Op::Div, count, dst, src, dst);
}

// A row of hidden memory that is worked on in place, with a rounding to T after each operation.
template <typename T>
class Row {
public:
    Row(const Sequence& sequence, uint32_t count, uint32_t number, const Operand& from)
        : sequence_(sequence), count_(count), place_(hidden_row(number, type_of<T>)) {
        sequence.convert(count, place_, from);
    }
    Row& then(Op op, const Operand& other = {}) {
        sequence_.step(op, count_, place_, place_, other);
        return *this;
    }
    Row& then(Op op, double scalar) {
        sequence_.step(op, count_, place_, place_, {}, bits_of<T>(scalar));
        return *this;
    }
    // Replaces each value v by numerator / v. An estimate has the error of Reciprocal.
    Row& under(const Operand& numerator, bool is_estimate) {
        if (is_estimate) return then(Op::Reciprocal).then(Op::Mul, numerator);
        sequence_.step(Op::Div, count_, place_, numerator, place_);
        return *this;
    }
    operator Operand() const { return place_; }

private:
    const Sequence& sequence_;
    uint32_t count_;
    Operand place_;
};

enum class GeluForm { Cubic, Linear, Parabolic };

// Leaves the result in hidden row 0. `x` is of type T, and not in rows 0 and 1.
template <typename T>
void gelu_steps(const Sequence& sequence, GeluForm form, bool is_estimate, uint32_t count, const Operand& x) {
    Row<T> y(sequence, count, 0, x);
    if (form == GeluForm::Linear) {
        y.then(Op::Mul, -1.702).then(Op::Exp).then(Op::Add, 1).under(x, is_estimate);
    } else if (form == GeluForm::Cubic) {
        // x * sigmoid(u), as x / (1 + e^-|u|) * e^min(u, 0), so that no exponential overflows.
        y.then(Op::Mul, x).then(Op::Mul, x).then(Op::Mul, 0.044715).then(Op::Add, x).then(Op::Mul, 1.5957691216057308);
        const Operand below_zero = Row<T>(sequence, count, 1, y).then(Op::Min, 0).then(Op::Exp);
        y.then(Op::Abs)
            .then(Op::Mul, -1)
            .then(Op::Exp)
            .then(Op::Add, 1)
            .under(x, is_estimate)
            .then(Op::Mul, below_zero);
    } else {
        // The sign of x is (x + 1e-12) / |x + 1e-12|. A half has no such number, so there 0 gives NaN.
        const Operand sign = Row<T>(sequence, count, 1, y.then(Op::Add, 1e-12)).then(Op::Abs).under(y, is_estimate);
        Row<T> parabola(sequence, count, 0, x);
        parabola.then(Op::Mul, 0.7071).then(Op::Abs).then(Op::Min, 1.769).then(Op::Add, -1.769).then(Op::Mul, parabola);
        parabola.then(Op::Mul, -0.1444).then(Op::Add, 0.5).then(Op::Mul, sign).then(Op::Add, 0.5).then(Op::Mul, x);
    }
}

// `Work` is the type in which it computes. In float, the two logistic forms come within rounding of one instruction.
template <typename Work>
void gelu(const Sequence& sequence, GeluForm form, bool is_estimate, const Scratch& scratch, uint32_t count,
          const Operand& dst, const Operand& src) {
    const uint32_t own_parts = form == GeluForm::Linear ? 1 : form == GeluForm::Cubic ? 2 : 3;
    const bool is_widened = type_of<Work> != src.type;
    const ScratchPlan plan{own_parts + is_widened,
                           is_widened && form != GeluForm::Parabolic ? kStaged | kScratchOnSource : kStaged,
                           sizeof(Work)};
    if (sizeof(Work) == 4 && form != GeluForm::Parabolic && !is_estimate)
        return apply(sequence, form == GeluForm::Cubic ? Op::Gelu : Op::FasterGelu, plan, scratch, count, dst, src);
    const Footprint footprint = plan.footprint(sequence, scratch, count, dst, src);
    gelu_steps<Work>(sequence, form, is_estimate, count, Row<Work>(sequence, count, 2, src));
    sequence.convert(count, dst, hidden_row(0, type_of<Work>));
    footprint.finish();
}

// dst = value * activation(gate), computed in float. For floats the device has no scratch, and works in dst.
template <typename Activation>
void gated(const Sequence& sequence, const ScratchPlan& plan, const Scratch& scratch, const Operand& dst,
           const Operand& value, const Operand& gate, uint32_t count, Activation activation) {
    const Footprint footprint = plan.footprint(sequence, scratch, count, dst, value, gate);
    const Operand wide = hidden_row(0), activated = hidden_row(1);
    sequence.convert(count, wide, gate);
    activation(activated, wide);
    sequence.convert(count, wide, value);
    sequence.step(Op::Mul, count, wide, wide, activated);
    sequence.convert(count, dst, wide);
    footprint.finish();
}

namespace plans {
constexpr ScratchPlan kSwiGLU[] = {{0, kNoOverlap}, via_float(3).in_multiples_of(16).packed()};
constexpr ScratchPlan kGeGLU[] = {{0, kNoOverlap}, via_float(2).in_multiples_of(16).packed()};
constexpr ScratchPlan kReGlu[] = {{0, kOnOthers}, via_float(3)};
}  // namespace plans

template <typename T>
constexpr bool any_real = one_of<T, half, bfloat16_t, float>;

}  // namespace ascend_emu

namespace AscendC {

template <typename T, bool isReuseSource = false>
void Sigmoid(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<uint8_t>& scratch,
             uint32_t count) {
    ASCEND_EMU_REQUIRE(Sigmoid, real, T);
    using namespace ascend_emu;
    const Sequence sequence("Sigmoid");
    constexpr ScratchPlan plan = ScratchPlan{1, kInPlace | kScratchOnSource, sizeof(T)}.in_multiples_of(1);
    const Footprint footprint = plan.footprint(sequence, scratch, count, dst.operand(), src.operand());
    logistic_denominator<T>(sequence, dst.operand(), src.operand(), 1, count);
    sequence.step(Op::Div, count, dst.operand(), constant(sequence, 0, T(1)), dst.operand());
    footprint.finish();
}
ASCEND_EMU_OTHER_FORMS(Sigmoid)

template <typename T, bool isReuseSource = false>
void Silu(const LocalTensor<T>& dst, const LocalTensor<T>& src, uint32_t count) {
    ASCEND_EMU_REQUIRE(Silu, real, T);
    ascend_emu::swish<T>("Silu", dst.operand(), src.operand(), 1, count);
}

template <typename T, bool isReuseSource = false>
void Swish(const LocalTensor<T>& dst, const LocalTensor<T>& src, uint32_t count, ascend_emu::Scalar<T> slope) {
    ASCEND_EMU_REQUIRE(Swish, real, T);
    ascend_emu::swish<T>("Swish", dst.operand(), src.operand(), slope, count);
}

// `highPerformance` divides with Reciprocal, and has its error.
#define ASCEND_EMU_GELU(api, form)                                                                              \
    template <typename T, bool highPrecision = false, bool highPerformance = false>                             \
    void api(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<uint8_t>& scratch,         \
             uint32_t count) {                                                                                  \
        ASCEND_EMU_REQUIRE(api, real, T);                                                                       \
        ascend_emu::gelu<std::conditional_t<highPrecision, float, T>>(                                          \
            ascend_emu::Sequence(#api, ascend_emu::kApproximated), ascend_emu::GeluForm::form, highPerformance, \
            scratch, count, dst.operand(), src.operand());                                                      \
    }                                                                                                           \
    template <typename T, bool highPrecision = false, bool highPerformance = false>                             \
    void api(const LocalTensor<T>& dst, const LocalTensor<T>& src, uint32_t count) {                            \
        api<T, highPrecision, highPerformance>(dst, src, LocalTensor<uint8_t>(ascend_emu::spare_ub()), count);  \
    }
ASCEND_EMU_GELU(Gelu, Cubic)
ASCEND_EMU_GELU(FasterGelu, Linear)
ASCEND_EMU_GELU(FasterGeluV2, Parabolic)
#undef ASCEND_EMU_GELU

// The gated units activate their second source.
template <typename T, bool isReuseSource = false>
void SwiGLU(const LocalTensor<T>& dst, const LocalTensor<T>& value, const LocalTensor<T>& gate, float slope,
            const LocalTensor<uint8_t>& scratch, uint32_t count) {
    ASCEND_EMU_REQUIRE(SwiGLU, real, T);
    const ascend_emu::Sequence sequence("SwiGLU", ascend_emu::kApproximated);
    gated(sequence, ascend_emu::plans::kSwiGLU[sizeof(T) == 2], scratch, dst.operand(), value.operand(), gate.operand(),
          count, [&](const auto& to, const auto& from) {
              ascend_emu::logistic_denominator<float>(sequence, to, from, slope, count);
              sequence.step(ascend_emu::Op::Div, count, to, from, to);
          });
}
template <typename T, bool isReuseSource = false>
void SwiGLU(const LocalTensor<T>& dst, const LocalTensor<T>& value, const LocalTensor<T>& gate, float slope,
            uint32_t count) {
    SwiGLU(dst, value, gate, slope, LocalTensor<uint8_t>(ascend_emu::spare_ub()), count);
}
template <typename T, bool isReuseSource = false>
void SwiGLU(const LocalTensor<T>& dst, const LocalTensor<T>& value, const LocalTensor<T>& gate, float slope) {
    SwiGLU(dst, value, gate, slope, value.GetSize());
}
template <typename T, bool isReuseSource = false>
void SwiGLU(const LocalTensor<T>& dst, const LocalTensor<T>& value, const LocalTensor<T>& gate, float slope,
            const LocalTensor<uint8_t>& scratch) {
    SwiGLU(dst, value, gate, slope, scratch, value.GetSize());
}

#define ASCEND_EMU_GATED(api, op, family)                                                                          \
    template <typename T, bool isReuseSource = false>                                                              \
    void api(const LocalTensor<T>& dst, const LocalTensor<T>& value, const LocalTensor<T>& gate,                   \
             const LocalTensor<uint8_t>& scratch, uint32_t count) {                                                \
        ASCEND_EMU_REQUIRE(api, family, T);                                                                        \
        const ascend_emu::Sequence sequence(#api, ascend_emu::kApproximated);                                      \
        gated(sequence, ascend_emu::plans::k##api[sizeof(T) == 2], scratch, dst.operand(), value.operand(),        \
              gate.operand(), count,                                                                               \
              [&](const auto& to, const auto& from) { sequence.step(ascend_emu::Op::op, count, to, from); });      \
    }                                                                                                              \
    template <typename T, bool isReuseSource = false>                                                              \
    void api(const LocalTensor<T>& dst, const LocalTensor<T>& value, const LocalTensor<T>& gate, uint32_t count) { \
        api(dst, value, gate, LocalTensor<uint8_t>(ascend_emu::spare_ub()), count);                                \
    }
ASCEND_EMU_GATED(GeGLU, Gelu, real)
ASCEND_EMU_GATED(ReGlu, Relu, any_real)
#undef ASCEND_EMU_GATED

template <typename T, bool isReuseSource = false>
void GeGLU(const LocalTensor<T>& dst, const LocalTensor<T>& value, const LocalTensor<T>& gate,
           const LocalTensor<uint8_t>& scratch) {
    GeGLU(dst, value, gate, scratch, value.GetSize());
}
template <typename T, bool isReuseSource = false>
void GeGLU(const LocalTensor<T>& dst, const LocalTensor<T>& value, const LocalTensor<T>& gate) {
    GeGLU(dst, value, gate, value.GetSize());
}

}  // namespace AscendC
