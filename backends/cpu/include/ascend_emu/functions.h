// High-level maths
// The vendor builds each of these from polynomials. Here each is one instruction, rounded once.
#pragma once

#include "recipe.h"

namespace ascend_emu {

inline void apply(const Recipe& recipe, Op op, uint32_t count, const Operand& dst, const Operand& a, const Operand& b,
                  const Scratch& scratch) {
    recipe.step(op, count, dst, a, b);
    recipe.use(scratch, bytes_of(a.type, count));
}

template <typename T>
Operand as_operand(const Recipe&, const AscendC::LocalTensor<T>& tensor) {
    return tensor.operand();
}
template <typename T>
Operand as_operand(const Recipe& recipe, const T& scalar) {
    recipe.fill(1, hidden_scalar(0, type_of<T>), bits_of(scalar));
    return hidden_scalar(0, type_of<T>);
}

}  // namespace ascend_emu

namespace AscendC {

// Each call comes with and without a scratch tensor, and with and without a count.
#define ASCEND_EMU_OTHER_FORMS(api)                                                                       \
    template <typename T, bool isReuseSource = false>                                                     \
    void api(const LocalTensor<T>& dst, const LocalTensor<T>& src, uint32_t count) {                      \
        api(dst, src, LocalTensor<uint8_t>(ascend_emu::spare_ub()), count);                               \
    }                                                                                                     \
    template <typename T, bool isReuseSource = false>                                                     \
    void api(const LocalTensor<T>& dst, const LocalTensor<T>& src) {                                      \
        api(dst, src, src.GetSize());                                                                     \
    }                                                                                                     \
    template <typename T, bool isReuseSource = false>                                                     \
    void api(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<uint8_t>& scratch) { \
        api(dst, src, scratch, src.GetSize());                                                            \
    }

// `needs_scratch` may depend on T: rounding a half goes through float, and rounding a float is one cast.
#define ASCEND_EMU_FUNCTION(api, op, exactness, needs_scratch)                                          \
    template <typename T, bool isReuseSource = false>                                                   \
    void api(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<uint8_t>& scratch, \
             uint32_t count) {                                                                          \
        ASCEND_EMU_REQUIRE(api, real, T);                                                               \
        const ascend_emu::Recipe recipe(#api, ascend_emu::exactness);                                   \
        recipe.step(ascend_emu::Op::op, count, dst.operand(), src.operand());                           \
        if (needs_scratch) recipe.use(scratch, count * sizeof(T));                                      \
    }                                                                                                   \
    ASCEND_EMU_OTHER_FORMS(api)
#define ASCEND_EMU_SERIES(api) ASCEND_EMU_FUNCTION(api, api, kApproximated, true)
#define ASCEND_EMU_ROUNDING(api) ASCEND_EMU_FUNCTION(api, api, kExact, sizeof(T) == 2)

ASCEND_EMU_FUNCTION(Log, Ln, kExact, false)
ASCEND_EMU_FUNCTION(Log2, Log2, kApproximated, sizeof(T) == 2)
ASCEND_EMU_FUNCTION(Log10, Log10, kApproximated, false)
ASCEND_EMU_FUNCTION(Sign, Sign, kExact, true)
ASCEND_EMU_SERIES(Tanh)
ASCEND_EMU_SERIES(Sin)
ASCEND_EMU_SERIES(Cos)
ASCEND_EMU_SERIES(Tan)
ASCEND_EMU_SERIES(Asin)
ASCEND_EMU_SERIES(Acos)
ASCEND_EMU_SERIES(Atan)
ASCEND_EMU_SERIES(Sinh)
ASCEND_EMU_SERIES(Cosh)
ASCEND_EMU_SERIES(Asinh)
ASCEND_EMU_SERIES(Acosh)
ASCEND_EMU_SERIES(Atanh)
ASCEND_EMU_SERIES(Erf)
ASCEND_EMU_SERIES(Erfc)
ASCEND_EMU_ROUNDING(Floor)
ASCEND_EMU_ROUNDING(Ceil)
ASCEND_EMU_ROUNDING(Trunc)
ASCEND_EMU_ROUNDING(Round)
ASCEND_EMU_ROUNDING(Frac)
#undef ASCEND_EMU_SERIES
#undef ASCEND_EMU_ROUNDING
#undef ASCEND_EMU_FUNCTION

#define ASCEND_EMU_OF_TWO(api, family, exactness, A, B)                                                                \
    template <typename T, bool isReuseSource = false>                                                                  \
    void api(const LocalTensor<T>& dst, const A& a, const B& b, const LocalTensor<uint8_t>& scratch, uint32_t count) { \
        ASCEND_EMU_REQUIRE(api, family, T);                                                                            \
        const ascend_emu::Recipe recipe(#api, ascend_emu::exactness);                                                  \
        apply(recipe, ascend_emu::Op::api, count, dst.operand(), as_operand(recipe, a), as_operand(recipe, b),         \
              scratch);                                                                                                \
    }                                                                                                                  \
    template <typename T, bool isReuseSource = false>                                                                  \
    void api(const LocalTensor<T>& dst, const A& a, const B& b, uint32_t count) {                                      \
        api<T>(dst, a, b, LocalTensor<uint8_t>(ascend_emu::spare_ub()), count);                                        \
    }                                                                                                                  \
    template <typename T, bool isReuseSource = false>                                                                  \
    void api(const LocalTensor<T>& dst, const A& a, const B& b, const LocalTensor<uint8_t>& scratch) {                 \
        api<T>(dst, a, b, scratch, dst.GetSize());                                                                     \
    }                                                                                                                  \
    template <typename T, bool isReuseSource = false>                                                                  \
    void api(const LocalTensor<T>& dst, const A& a, const B& b) {                                                      \
        api<T>(dst, a, b, dst.GetSize());                                                                              \
    }
ASCEND_EMU_OF_TWO(Power, rectifiable, kApproximated, LocalTensor<T>, LocalTensor<T>)
ASCEND_EMU_OF_TWO(Power, rectifiable, kApproximated, LocalTensor<T>, ascend_emu::Scalar<T>)
ASCEND_EMU_OF_TWO(Power, rectifiable, kApproximated, ascend_emu::Scalar<T>, LocalTensor<T>)
ASCEND_EMU_OF_TWO(Fmod, real, kApproximated, LocalTensor<T>, LocalTensor<T>)
ASCEND_EMU_OF_TWO(Xor, bitwise, kExact, LocalTensor<T>, LocalTensor<T>)
#undef ASCEND_EMU_OF_TWO

#define ASCEND_EMU_CLAMP(api, op)                                                                                 \
    template <typename T, bool isReuseSource = false>                                                             \
    void api(const LocalTensor<T>& dst, const LocalTensor<T>& src, ascend_emu::Scalar<T> bound, uint32_t count) { \
        ASCEND_EMU_REQUIRE(api, real, T);                                                                         \
        ascend_emu::Recipe(#api).step(ascend_emu::Op::op, count, dst.operand(), src.operand(), {},                \
                                      ascend_emu::bits_of(bound));                                                \
    }                                                                                                             \
    template <typename T, bool isReuseSource = false>                                                             \
    void api(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<uint8_t>&,                   \
             ascend_emu::Scalar<T> bound, uint32_t count) {                                                       \
        api(dst, src, bound, count);                                                                              \
    }
ASCEND_EMU_CLAMP(ClampMax, Min)
ASCEND_EMU_CLAMP(ClampMin, Max)
#undef ASCEND_EMU_CLAMP

// No terms means the plain instruction. From ten on, what the series leaves out is below a float's rounding.
template <typename T, uint8_t terms, bool isReuseSource = false>
void Exp(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<uint8_t>& scratch, uint32_t count) {
    ASCEND_EMU_REQUIRE(Exp, real, T);
    static_assert(terms == 0 || terms >= 10, "not emulated: Exp by a series of fewer than ten terms");
    const ascend_emu::Recipe recipe("Exp", terms ? ascend_emu::kApproximated : ascend_emu::kExact);
    recipe.step(ascend_emu::Op::Exp, count, dst.operand(), src.operand());
    if (terms == 0) return;
    recipe.use(scratch, count * sizeof(T));
    if (isReuseSource && sizeof(T) == 4) recipe.spoil(src.operand(), count * sizeof(T));
}
template <typename T, uint8_t terms, bool isReuseSource = false>
void Exp(const LocalTensor<T>& dst, const LocalTensor<T>& src, uint32_t count) {
    Exp<T, terms, isReuseSource>(dst, src, LocalTensor<uint8_t>(ascend_emu::spare_ub()), count);
}

// The vendor promises more precision than the instruction has, and so a half is widened here.
template <typename T, typename U, bool isReuseSource = false>
void Axpy(const LocalTensor<T>& dst, const LocalTensor<U>& src, ascend_emu::Scalar<U> scalar,
          const LocalTensor<uint8_t>& scratch, uint32_t count) {
    ASCEND_EMU_REQUIRE(Axpy, real, T);
    ASCEND_EMU_REQUIRE(Axpy, real, U);
    static_assert(sizeof(T) >= sizeof(U), "Atlas A2 has no Axpy from float into half");
    const ascend_emu::Recipe recipe("Axpy", ascend_emu::kApproximated);
    const ascend_emu::Operand product = ascend_emu::hidden_row(0), sum = ascend_emu::hidden_row(1);
    recipe.convert(count, product, src.operand());
    recipe.step(ascend_emu::Op::Mul, count, product, product, {}, ascend_emu::bits_of<float>(scalar));
    recipe.convert(count, sum, dst.operand());
    recipe.step(ascend_emu::Op::Add, count, sum, sum, product);
    recipe.convert(count, dst.operand(), sum);
    recipe.use(scratch, count * sizeof(T));
}

}  // namespace AscendC
