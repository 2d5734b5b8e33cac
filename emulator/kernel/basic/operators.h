// Operators on whole tensors: `dst = a + b`, `bits = a < b`.
#pragma once

#include "compare.h"
#include "elementwise.h"

namespace ascend_emu {

template <typename T>
struct TensorExpression {
    using Tensor = AscendC::LocalTensor<T>;

    template <typename U>
    void assign_to(const AscendC::LocalTensor<U>& dst) const {
        if constexpr (std::is_same_v<T, U>) {
            if (call) return call(dst, a, b, dst.GetSize());
        }
        if constexpr (rectifiable<T>) AscendC::Compare(dst, a, b, relation, a.GetSize());
    }

    void (*call)(const Tensor&, const Tensor&, const Tensor&, int32_t);
    AscendC::CMPMODE relation;
    Tensor a, b;
};

}  // namespace ascend_emu

namespace AscendC {

#define ASCEND_EMU_OPERATOR(symbol, call, relation)                                                     \
    template <typename T>                                                                               \
    ascend_emu::TensorExpression<T> operator symbol(const LocalTensor<T>& a, const LocalTensor<T>& b) { \
        return {call, CMPMODE::relation, a, b};                                                         \
    }
ASCEND_EMU_OPERATOR(+, Add<T>, EQ)
ASCEND_EMU_OPERATOR(-, Sub<T>, EQ)
ASCEND_EMU_OPERATOR(*, Mul<T>, EQ)
ASCEND_EMU_OPERATOR(/, Div<T>, EQ)
ASCEND_EMU_OPERATOR(&, And<T>, EQ)
ASCEND_EMU_OPERATOR(|, Or<T>, EQ)
ASCEND_EMU_OPERATOR(<, nullptr, LT)
ASCEND_EMU_OPERATOR(>, nullptr, GT)
ASCEND_EMU_OPERATOR(<=, nullptr, LE)
ASCEND_EMU_OPERATOR(>=, nullptr, GE)
ASCEND_EMU_OPERATOR(==, nullptr, EQ)
ASCEND_EMU_OPERATOR(!=, nullptr, NE)
#undef ASCEND_EMU_OPERATOR

}  // namespace AscendC
