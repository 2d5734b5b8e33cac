// Activations
// Sigmoid, Silu and Swish run step by step in the tensor's own type, and keep their denominator in dst
// as the device does. So a half rounds four times, and Silu in place gives 1.
#pragma once

#include "functions.h"

namespace ascend_emu {

// dst = 1 + exp(-slope * src)
template <typename T>
void logistic_denominator(const Recipe& recipe, const Operand& dst, const Operand& src, float slope, uint32_t count) {
    recipe.step(Op::Mul, count, dst, src, {}, bits_of<T>(-slope));
    recipe.step(Op::Exp, count, dst, dst);
    recipe.step(Op::Add, count, dst, dst, {}, bits_of<T>(1));
}

// dst = value * activation(gate), computed in float.
template <typename Activation>
void gated(const Recipe& recipe, const Operand& dst, const Operand& value, const Operand& gate, uint32_t count,
           Activation activation) {
    const Operand wide = hidden_row(0), activated = hidden_row(1);
    recipe.convert(count, wide, gate);
    activation(activated, wide);
    recipe.convert(count, wide, value);
    recipe.step(Op::Mul, count, wide, wide, activated);
    recipe.convert(count, dst, wide);
}

template <typename T>
constexpr bool any_real = one_of<T, half, bfloat16_t, float>;

}  // namespace ascend_emu

namespace AscendC {

template <typename T, bool isReuseSource = false>
void Sigmoid(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<uint8_t>& scratch,
             uint32_t count) {
    ASCEND_EMU_REQUIRE(Sigmoid, real, T);
    const ascend_emu::Recipe recipe("Sigmoid");
    ascend_emu::logistic_denominator<T>(recipe, dst.operand(), src.operand(), 1, count);
    apply(recipe, ascend_emu::Op::Div, count, dst.operand(), as_operand(recipe, T(1)), dst.operand(), scratch);
}
ASCEND_EMU_OTHER_FORMS(Sigmoid)

template <typename T, bool isReuseSource = false>
void Silu(const LocalTensor<T>& dst, const LocalTensor<T>& src, uint32_t count) {
    ASCEND_EMU_REQUIRE(Silu, real, T);
    const ascend_emu::Recipe recipe("Silu");
    ascend_emu::logistic_denominator<T>(recipe, dst.operand(), src.operand(), 1, count);
    recipe.step(ascend_emu::Op::Div, count, dst.operand(), src.operand(), dst.operand());
}

template <typename T, bool isReuseSource = false>
void Swish(const LocalTensor<T>& dst, const LocalTensor<T>& src, uint32_t count, ascend_emu::Scalar<T> slope) {
    ASCEND_EMU_REQUIRE(Swish, real, T);
    const ascend_emu::Recipe recipe("Swish");
    ascend_emu::logistic_denominator<T>(recipe, dst.operand(), src.operand(), slope, count);
    recipe.step(ascend_emu::Op::Div, count, dst.operand(), src.operand(), dst.operand());
}

// `highPerformance` divides with Reciprocal, and has its error.
#define ASCEND_EMU_GELU(api)                                                                                   \
    template <typename T, bool highPrecision = false, bool highPerformance = false>                            \
    void api(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<uint8_t>& scratch,        \
             uint32_t count) {                                                                                 \
        ASCEND_EMU_REQUIRE(api, real, T);                                                                      \
        const ascend_emu::Recipe recipe(#api, ascend_emu::kApproximated);                                      \
        recipe.step(ascend_emu::Op::api, count, dst.operand(), src.operand(), {}, 0, highPerformance);         \
        recipe.use(scratch, count * sizeof(T));                                                                \
    }                                                                                                          \
    template <typename T, bool highPrecision = false, bool highPerformance = false>                            \
    void api(const LocalTensor<T>& dst, const LocalTensor<T>& src, uint32_t count) {                           \
        api<T, highPrecision, highPerformance>(dst, src, LocalTensor<uint8_t>(ascend_emu::spare_ub()), count); \
    }
ASCEND_EMU_GELU(Gelu)
ASCEND_EMU_GELU(FasterGelu)
ASCEND_EMU_GELU(FasterGeluV2)
#undef ASCEND_EMU_GELU

// The gated units activate their second source.
template <typename T, bool isReuseSource = false>
void SwiGLU(const LocalTensor<T>& dst, const LocalTensor<T>& value, const LocalTensor<T>& gate, float slope,
            const LocalTensor<uint8_t>& scratch, uint32_t count) {
    ASCEND_EMU_REQUIRE(SwiGLU, real, T);
    const ascend_emu::Recipe recipe("SwiGLU", ascend_emu::kApproximated);
    gated(recipe, dst.operand(), value.operand(), gate.operand(), count, [&](const auto& to, const auto& from) {
        ascend_emu::logistic_denominator<float>(recipe, to, from, slope, count);
        recipe.step(ascend_emu::Op::Div, count, to, from, to);
    });
    if (sizeof(T) == 2) recipe.use(scratch, count * sizeof(T));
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
        const ascend_emu::Recipe recipe(#api, ascend_emu::kApproximated);                                          \
        gated(recipe, dst.operand(), value.operand(), gate.operand(), count,                                       \
              [&](const auto& to, const auto& from) { recipe.step(ascend_emu::Op::op, count, to, from); });        \
        if (sizeof(T) == 2) recipe.use(scratch, count * sizeof(T));                                                \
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
