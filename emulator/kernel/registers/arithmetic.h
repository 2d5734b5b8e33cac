// Registers: arithmetic
// Lane-by-lane instructions, casts and reductions. Inactive lanes become zero, unless the mode is MERGING.
#pragma once

#include "masks.h"

namespace ascend_emu {

template <typename R>
using IfRegister = std::enable_if_t<is_register<R>>;

// A mode is a MaskMergeMode, or a pointer to a structure that has one and an algorithm.
template <auto mode>
constexpr bool merges() {
    if constexpr (std::is_pointer_v<decltype(mode)>) {
        return mode->mrgMode == AscendC::Reg::MaskMergeMode::MERGING;
    } else {
        return mode == AscendC::Reg::MaskMergeMode::MERGING;
    }
}

template <auto mode>
constexpr bool asks_for_subnormals() {
    if constexpr (std::is_pointer_v<decltype(mode)>) return keeps_subnormals(mode->algo);
    return false;
}

constexpr CastWay way_of(const AscendC::Reg::CastTrait& trait) {
    return {static_cast<uint8_t>(
                trait.layoutMode == AscendC::Reg::RegLayout::UNKNOWN ? 0 : static_cast<int>(trait.layoutMode)),
            rounding_of(trait.roundMode), static_cast<Saturation>(static_cast<int>(trait.satMode) + 1),
            trait.mrgMode == AscendC::Reg::MaskMergeMode::MERGING};
}

constexpr Fold fold_of_type(AscendC::ReduceType type) {
    return type == AscendC::ReduceType::SUM ? Fold::Sum : type == AscendC::ReduceType::MAX ? Fold::Max : Fold::Min;
}

}  // namespace ascend_emu

namespace AscendC::Reg {

#define ASCEND_EMU_MODE auto mode = MaskMergeMode::ZEROING
#define ASCEND_EMU_LANEWISE(api, op, a, b)                                                      \
    ascend_emu::lanewise<ascend_emu::Op::op>(#api, dst, a, b, mask, ascend_emu::merges<mode>(), \
                                             ascend_emu::asks_for_subnormals<mode>())

#define ASCEND_EMU_BINARY(api, op)                                                                         \
    template <typename T = DefaultType, ASCEND_EMU_MODE, typename U, typename = ascend_emu::IfRegister<U>> \
    ASCEND_EMU_AT_CALLER inline void api(U& dst, U& a, U& b, const MaskReg& mask) {                        \
        ASCEND_EMU_LANEWISE(api, op, a, b);                                                                \
    }
ASCEND_EMU_BINARY(Add, Add)
ASCEND_EMU_BINARY(Sub, Sub)
ASCEND_EMU_BINARY(Mul, Mul)
ASCEND_EMU_BINARY(Div, Div)
ASCEND_EMU_BINARY(Max, Max)
ASCEND_EMU_BINARY(Min, Min)
ASCEND_EMU_BINARY(And, And)
ASCEND_EMU_BINARY(Or, Or)
ASCEND_EMU_BINARY(Xor, Xor)
ASCEND_EMU_BINARY(Prelu, LeakyRelu)
ASCEND_EMU_BINARY(MulAddDst, MulAddDst)
ASCEND_EMU_BINARY(Mula, MulAddDst)
ASCEND_EMU_BINARY(MulDstAdd, FusedMulAdd)
ASCEND_EMU_BINARY(FusedMulDstAdd, FusedMulAdd)
#undef ASCEND_EMU_BINARY

#define ASCEND_EMU_SHIFT(api)                                                                              \
    template <typename T = DefaultType, typename U = DefaultType, ASCEND_EMU_MODE, typename S, typename V> \
    ASCEND_EMU_AT_CALLER inline void api(S& dst, S& src, V& places, const MaskReg& mask) {                 \
        ASCEND_EMU_LANEWISE(api, api, src, places);                                                        \
    }
ASCEND_EMU_SHIFT(ShiftLeft)
ASCEND_EMU_SHIFT(ShiftRight)
#undef ASCEND_EMU_SHIFT

#define ASCEND_EMU_WITH_SCALAR(api, op)                                                   \
    template <typename T = DefaultType, typename U, ASCEND_EMU_MODE, typename S>          \
    ASCEND_EMU_AT_CALLER inline void api(S& dst, S& src, U scalar, const MaskReg& mask) { \
        ASCEND_EMU_LANEWISE(api, op, src, scalar);                                        \
    }
ASCEND_EMU_WITH_SCALAR(Adds, Add)
ASCEND_EMU_WITH_SCALAR(Muls, Mul)
ASCEND_EMU_WITH_SCALAR(Maxs, Max)
ASCEND_EMU_WITH_SCALAR(Mins, Min)
ASCEND_EMU_WITH_SCALAR(ShiftLefts, ShiftLeft)
ASCEND_EMU_WITH_SCALAR(ShiftRights, ShiftRight)
ASCEND_EMU_WITH_SCALAR(LeakyRelu, LeakyRelu)
ASCEND_EMU_WITH_SCALAR(Axpy, MulAddDst)
#undef ASCEND_EMU_WITH_SCALAR

#define ASCEND_EMU_UNARY(api, op, second)                                                                  \
    template <typename T = DefaultType, ASCEND_EMU_MODE, typename U, typename = ascend_emu::IfRegister<U>> \
    ASCEND_EMU_AT_CALLER inline void api(U& dst, U& src, const MaskReg& mask) {                            \
        ASCEND_EMU_LANEWISE(api, op, src, second);                                                         \
    }
ASCEND_EMU_UNARY(Abs, Abs, nullptr)
ASCEND_EMU_UNARY(Relu, Relu, nullptr)
ASCEND_EMU_UNARY(Exp, Exp, nullptr)
ASCEND_EMU_UNARY(Sqrt, Sqrt, nullptr)
ASCEND_EMU_UNARY(Ln, Ln, nullptr)
ASCEND_EMU_UNARY(Log, Ln, nullptr)
ASCEND_EMU_UNARY(Neg, Mul, -1)
ASCEND_EMU_UNARY(Not, Not, nullptr)
#undef ASCEND_EMU_UNARY

#define ASCEND_EMU_LOGARITHM(api, factor)                            \
    template <typename T = DefaultType, ASCEND_EMU_MODE, typename U> \
    void api(U& dst, U& src, const MaskReg& mask) {                  \
        ASCEND_EMU_LANEWISE(api, Ln, src, nullptr);                  \
        ASCEND_EMU_LANEWISE(api, Mul, dst, factor);                  \
    }
ASCEND_EMU_LOGARITHM(Log2, 1.4426950408889634)
ASCEND_EMU_LOGARITHM(Log10, ascend_emu::kLog10OfE)
#undef ASCEND_EMU_LOGARITHM

#define ASCEND_EMU_FUSED(AbsSub, ExpSub, MulsCast)                                                                     \
    template <typename T = DefaultType, ASCEND_EMU_MODE, typename U>                                                   \
    void AbsSub(U& dst, U& a, U& b, const MaskReg& mask) {                                                             \
        ASCEND_EMU_LANEWISE(AbsSub, Sub, a, b);                                                                        \
        ASCEND_EMU_LANEWISE(AbsSub, Abs, dst, nullptr);                                                                \
    }                                                                                                                  \
    template <typename T = DefaultType, typename U = DefaultType, RegLayout layout = RegLayout::ZERO, ASCEND_EMU_MODE, \
              typename S, typename V>                                                                                  \
    void ExpSub(S& dst, V& a, V& b, const MaskReg& mask) {                                                             \
        ascend_emu::exp_of_difference(#ExpSub, dst, a, b, mask, layout == RegLayout::ONE);                             \
    }                                                                                                                  \
    template <typename T = DefaultType, typename U = DefaultType, typename N, RegLayout layout = RegLayout::ZERO,      \
              typename S, typename V>                                                                                  \
    void MulsCast(S& dst, V& src, N scalar, const MaskReg& mask) {                                                     \
        V product;                                                                                                     \
        ascend_emu::lanewise<ascend_emu::Op::Mul>(#MulsCast, product, src, scalar, mask);                              \
        ascend_emu::cast_lanes(#MulsCast, dst, product, mask,                                                          \
                               {layout == RegLayout::ONE, ascend_emu::Rounding::Round});                               \
    }
ASCEND_EMU_FUSED(AbsSub, ExpSub, MulsCast)
ASCEND_EMU_FUSED(FusedAbsSub, FusedExpSub, FusedMulsCast)
#undef ASCEND_EMU_FUSED

template <typename T = DefaultType, typename U>
void Mull(U& low, U& high, U& a, U& b, const MaskReg& mask) {
    ascend_emu::multiply_long("Mull", low, high, a, b, mask);
}

#define ASCEND_EMU_CARRY(first, later, subtracts)                                                 \
    template <typename T = DefaultType, typename U>                                               \
    void first(MaskReg& carry, U& dst, U& a, U& b, const MaskReg& mask) {                         \
        ascend_emu::add_with_carry(#first, subtracts, carry, dst, a, b, nullptr, mask);           \
    }                                                                                             \
    template <typename T = DefaultType, typename U>                                               \
    void later(MaskReg& carry, U& dst, U& a, U& b, const MaskReg& carried, const MaskReg& mask) { \
        ascend_emu::add_with_carry(#later, subtracts, carry, dst, a, b, &carried, mask);          \
    }
ASCEND_EMU_CARRY(Add, AddC, false)
ASCEND_EMU_CARRY(AddCarryOut, AddCarryOuts, false)
ASCEND_EMU_CARRY(Sub, SubC, true)
ASCEND_EMU_CARRY(SubCarryOut, SubCarryOuts, true)
#undef ASCEND_EMU_CARRY

template <typename T = DefaultType, CMPMODE relation = CMPMODE::EQ, typename U>
void Compare(MaskReg& dst, U& a, U& b, const MaskReg& mask) {
    ascend_emu::compare_lanes("Compare", static_cast<ascend_emu::Relation>(relation), dst, a, b, mask);
}
#define ASCEND_EMU_COMPARE_WITH_SCALAR(api)                                                                   \
    template <typename T = DefaultType, CMPMODE relation = CMPMODE::EQ, typename U, typename S>               \
    void api(MaskReg& dst, U& src, S scalar, const MaskReg& mask) {                                           \
        ascend_emu::compare_lanes(#api, static_cast<ascend_emu::Relation>(relation), dst, src, scalar, mask); \
    }
ASCEND_EMU_COMPARE_WITH_SCALAR(Compares)
ASCEND_EMU_COMPARE_WITH_SCALAR(CompareScalar)
#undef ASCEND_EMU_COMPARE_WITH_SCALAR

template <typename T = DefaultType, typename U, typename = ascend_emu::IfRegister<U>>
ASCEND_EMU_AT_CALLER inline void Select(U& dst, U& a, U& b, const MaskReg& mask) {
    ascend_emu::lanewise<ascend_emu::Op::Select>("Select", dst, a, b, mask);
}

template <typename T = DefaultType, typename U = DefaultType, ASCEND_EMU_CONFIG(CastTrait) trait = castTrait,
          typename S, typename V>
ASCEND_EMU_AT_CALLER inline void Cast(S& dst, V& src, const MaskReg& mask) {
    static_assert(trait.roundMode != RoundMode::CAST_HYBRID, "not emulated: CAST_HYBRID");
    ascend_emu::cast_lanes("Cast", dst, src, mask, ascend_emu::way_of(trait));
}
template <typename T = DefaultType, RoundMode rounding = RoundMode::CAST_NONE, ASCEND_EMU_MODE, typename S>
void Truncate(S& dst, S& src, const MaskReg& mask) {
    ascend_emu::cast_lanes(
        "Truncate", dst, src, mask,
        {0, ascend_emu::rounding_of(rounding), ascend_emu::Saturation::Off, ascend_emu::merges<mode>()});
}

#define ASCEND_EMU_REDUCTION(api, op, fold, ...)                                  \
    template <__VA_ARGS__ typename S, typename V>                                 \
    void api(S& dst, const V& src, const MaskReg& mask) {                         \
        ascend_emu::reduce_lanes(#api, ascend_emu::Op::op, fold, dst, src, mask); \
    }
#define ASCEND_EMU_BY_TYPE(api, op)                                                                  \
    ASCEND_EMU_REDUCTION(api, op, ascend_emu::fold_of_type(type), ReduceType type = ReduceType::SUM, \
                         typename T = DefaultType, typename U = DefaultType, ASCEND_EMU_MODE, )      \
    ASCEND_EMU_REDUCTION(api, op, ascend_emu::fold_of_type(type), ReduceType type, typename T, MaskMergeMode, )
#define ASCEND_EMU_BY_NAME(api, op, fold)                                                                     \
    ASCEND_EMU_REDUCTION(api, op, ascend_emu::Fold::fold, typename T = DefaultType, typename U = DefaultType, \
                         ASCEND_EMU_MODE, )                                                                   \
    ASCEND_EMU_REDUCTION(api, op, ascend_emu::Fold::fold, typename T, MaskMergeMode, )
ASCEND_EMU_BY_TYPE(Reduce, ReduceRepeat)
ASCEND_EMU_BY_TYPE(ReduceDataBlock, ReduceBlock)
ASCEND_EMU_BY_NAME(ReduceSum, ReduceRepeat, Sum)
ASCEND_EMU_BY_NAME(ReduceMax, ReduceRepeat, Max)
ASCEND_EMU_BY_NAME(ReduceMin, ReduceRepeat, Min)
ASCEND_EMU_BY_NAME(ReduceSumWithDataBlock, ReduceBlock, Sum)
ASCEND_EMU_BY_NAME(ReduceMaxWithDataBlock, ReduceBlock, Max)
ASCEND_EMU_BY_NAME(ReduceMinWithDataBlock, ReduceBlock, Min)
ASCEND_EMU_BY_NAME(PairReduceSum, ReducePair, Sum)
ASCEND_EMU_REDUCTION(PairReduceElem, ReducePair, ascend_emu::Fold::Sum, PairReduce = PairReduce::SUM,
                     typename T = DefaultType, ASCEND_EMU_MODE, )
#undef ASCEND_EMU_BY_NAME
#undef ASCEND_EMU_BY_TYPE
#undef ASCEND_EMU_REDUCTION

template <typename T = DefaultType, typename U = DefaultType, HistogramsBinType bin, HistogramsType type, typename S,
          typename V>
void Histograms(V& dst, S& src, const MaskReg& mask) {
    ascend_emu::add_to_histogram("Histograms", ascend_emu::register_of(dst), ascend_emu::register_of(src), mask,
                                 static_cast<uint32_t>(bin), type == HistogramsType::ACCUMULATE);
}

#undef ASCEND_EMU_LANEWISE
#undef ASCEND_EMU_MODE

}  // namespace AscendC::Reg
