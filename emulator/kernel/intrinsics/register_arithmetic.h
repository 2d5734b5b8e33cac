// Intrinsics: computing on registers
// The instructions of Ascend 950 that the register API is made of. Their modes come last.
#pragma once

#include "register_types.h"

#define ASCEND_EMU_ON(...)                                                                                       \
    template <typename D, __VA_ARGS__ typename... Tags, typename = std::enable_if_t<ascend_emu::is_register<D>>> \
    ASCEND_EMU_AT_CALLER inline void
#define ASCEND_EMU_ON_ONE ASCEND_EMU_ON(typename A, )
#define ASCEND_EMU_ON_TWO ASCEND_EMU_ON(typename A, typename B, )

// The second source is a register or a scalar.
#define ASCEND_EMU_BINARY(name, op)                                                                       \
    ASCEND_EMU_ON_TWO name(D& dst, const A& a, const B& b, const vector_bool& mask, Tags...) {            \
        ascend_emu::lanewise<ascend_emu::Op::op>(#name, dst, a, b, mask, ascend_emu::merges_by<Tags...>); \
    }
#define ASCEND_EMU_BINARIES(name, op) ASCEND_EMU_BINARY(name, op) ASCEND_EMU_BINARY(name##s, op)
ASCEND_EMU_BINARIES(vadd, Add)
ASCEND_EMU_BINARIES(vmul, Mul)
ASCEND_EMU_BINARIES(vmax, Max)
ASCEND_EMU_BINARIES(vmin, Min)
ASCEND_EMU_BINARIES(vshl, ShiftLeft)
ASCEND_EMU_BINARIES(vshr, ShiftRight)
ASCEND_EMU_BINARY(vsub, Sub)
ASCEND_EMU_BINARY(vdiv, Div)
ASCEND_EMU_BINARY(vmod, Fmod)
ASCEND_EMU_BINARY(vand, And)
ASCEND_EMU_BINARY(vor, Or)
ASCEND_EMU_BINARY(vxor, Xor)
ASCEND_EMU_BINARY(vlrelu, LeakyRelu)
ASCEND_EMU_BINARY(vprelu, LeakyRelu)
ASCEND_EMU_BINARY(vmula, MulAddDst)
ASCEND_EMU_BINARY(vaxpy, MulAddDst)
ASCEND_EMU_BINARY(vmadd, FusedMulAdd)
ASCEND_EMU_BINARY(vsel, Select)
#undef ASCEND_EMU_BINARIES
#undef ASCEND_EMU_BINARY

#define ASCEND_EMU_UNARY(name, op, second)                                                                       \
    ASCEND_EMU_ON_ONE name(D& dst, const A& src, const vector_bool& mask, Tags...) {                             \
        ascend_emu::lanewise<ascend_emu::Op::op>(#name, dst, src, second, mask, ascend_emu::merges_by<Tags...>); \
    }
ASCEND_EMU_UNARY(vabs, Abs, nullptr)
ASCEND_EMU_UNARY(vrelu, Relu, nullptr)
ASCEND_EMU_UNARY(vexp, Exp, nullptr)
ASCEND_EMU_UNARY(vln, Ln, nullptr)
ASCEND_EMU_UNARY(vsqrt, Sqrt, nullptr)
ASCEND_EMU_UNARY(vneg, Mul, -1)
ASCEND_EMU_UNARY(vnot, Not, nullptr)
ASCEND_EMU_UNARY(vmov, Move, nullptr)
#undef ASCEND_EMU_UNARY

ASCEND_EMU_ON_ONE vmov(D& dst, const A& src) { ascend_emu::register_of(dst) = ascend_emu::register_of(src); }

ASCEND_EMU_ON_TWO vabsdif(D& dst, const A& a, const B& b, const vector_bool& mask, Tags...) {
    ascend_emu::lanewise<ascend_emu::Op::Sub>("vabsdif", dst, a, b, mask);
    ascend_emu::lanewise<ascend_emu::Op::Abs>("vabsdif", dst, dst, nullptr, mask);
}

ASCEND_EMU_ON_ONE vexpdif(D& dst, const A& a, const A& b, const vector_bool& mask, Tags... tags) {
    ascend_emu::exp_of_difference("vexpdif", dst, a, b, mask,
                                  static_cast<uint8_t>(tagged(ascend_emu::Part::First, tags...)));
}

namespace ascend_emu {

template <typename... Tags>
constexpr CastWay cast_way(Tags... tags) {
    static_assert(!has_tag<RoundHType, Tags...>, "not emulated: ROUND_H");
    constexpr Rounding kRoundings[] = {Rounding::Rint, Rounding::Round, Rounding::Floor,
                                       Rounding::Ceil, Rounding::Trunc, Rounding::Odd};
    return {static_cast<uint8_t>(tagged(Part::First, tags...)), kRoundings[static_cast<int>(tagged(ROUND::R, tags...))],
            tagged(Saturation::Unsaid, tags...), merges_by<Tags...>};
}

// An intrinsic may be given a register in one library's wrapper beside a bare one.
template <typename R>
__attribute__((always_inline)) inline typename R::RegType& bare(const R& holder) {
    return static_cast<typename R::RegType&>(register_of(holder));
}

template <typename Like, typename R>
__attribute__((always_inline)) inline typename Like::RegType& bare_like(const R& holder) {
    return static_cast<typename Like::RegType&>(register_of(holder));
}

}  // namespace ascend_emu

ASCEND_EMU_ON_ONE vcvt(D& dst, const A& src, const vector_bool& mask, Tags... tags) {
    ascend_emu::cast_lanes("vcvt", dst, src, mask, ascend_emu::cast_way(tags...));
}

ASCEND_EMU_ON_TWO vtrc(D& dst, const A& src, B rounding, const vector_bool& mask, Tags... tags) {
    ascend_emu::cast_lanes("vtrc", dst, src, mask, ascend_emu::cast_way(rounding, RS_DISABLE, tags...));
}

#define ASCEND_EMU_REDUCTION(name, op, fold)                                                         \
    ASCEND_EMU_ON_ONE name(D& dst, const A& src, const vector_bool& mask, Tags...) {                 \
        ascend_emu::reduce_lanes(#name, ascend_emu::Op::op, ascend_emu::Fold::fold, dst, src, mask); \
    }
ASCEND_EMU_REDUCTION(vcadd, ReduceRepeat, Sum)
ASCEND_EMU_REDUCTION(vcmax, ReduceRepeat, Max)
ASCEND_EMU_REDUCTION(vcmin, ReduceRepeat, Min)
ASCEND_EMU_REDUCTION(vcgadd, ReduceBlock, Sum)
ASCEND_EMU_REDUCTION(vcgmax, ReduceBlock, Max)
ASCEND_EMU_REDUCTION(vcgmin, ReduceBlock, Min)
ASCEND_EMU_REDUCTION(vcpadd, ReducePair, Sum)
#undef ASCEND_EMU_REDUCTION

#define ASCEND_EMU_COMPARISON(name, relation)                                              \
    template <typename A, typename B>                                                      \
    void name(vector_bool& dst, const A& a, const B& b, const vector_bool& mask) {         \
        ascend_emu::compare_lanes(#name, ascend_emu::Relation::relation, dst, a, b, mask); \
    }
#define ASCEND_EMU_COMPARISONS(suffix, relation) \
    ASCEND_EMU_COMPARISON(vcmp_##suffix, relation) ASCEND_EMU_COMPARISON(vcmps_##suffix, relation)
ASCEND_EMU_COMPARISONS(lt, LT)
ASCEND_EMU_COMPARISONS(gt, GT)
ASCEND_EMU_COMPARISONS(eq, EQ)
ASCEND_EMU_COMPARISONS(le, LE)
ASCEND_EMU_COMPARISONS(ge, GE)
ASCEND_EMU_COMPARISONS(ne, NE)
#undef ASCEND_EMU_COMPARISONS
#undef ASCEND_EMU_COMPARISON

#define ASCEND_EMU_CARRY(name, subtracts)                                                                         \
    ASCEND_EMU_ON_TWO name(vector_bool& carry, D& dst, const A& a, const B& b, const vector_bool& mask) {         \
        using namespace ascend_emu;                                                                               \
        add_with_carry(#name, subtracts, carry, bare(dst), bare_like<D>(a), bare_like<D>(b), nullptr, mask);      \
    }                                                                                                             \
    ASCEND_EMU_ON_TWO name##s(vector_bool& carry, D& dst, const A& a, const B& b, const vector_bool& carried,     \
                              const vector_bool& mask) {                                                          \
        using namespace ascend_emu;                                                                               \
        add_with_carry(#name "s", subtracts, carry, bare(dst), bare_like<D>(a), bare_like<D>(b), &carried, mask); \
    }
ASCEND_EMU_CARRY(vaddc, false)
ASCEND_EMU_CARRY(vsubc, true)
#undef ASCEND_EMU_CARRY

#define ASCEND_EMU_ON_FOUR ASCEND_EMU_ON(typename E, typename A, typename B, )

ASCEND_EMU_ON_FOUR vmull(D& low, E& high, const A& a, const B& b, const vector_bool& mask) {
    using namespace ascend_emu;
    multiply_long("vmull", bare(low), bare_like<D>(high), bare_like<D>(a), bare_like<D>(b), mask);
}

#define ASCEND_EMU_INTERLEAVING(name, undoes)                                                                 \
    ASCEND_EMU_ON_FOUR name(D& first, E& second, const A& a, const B& b) {                                    \
        using namespace ascend_emu;                                                                           \
        interleave_lanes(#name, undoes, bare(first), bare_like<D>(second), bare_like<D>(a), bare_like<D>(b)); \
    }
ASCEND_EMU_INTERLEAVING(vintlv, false)
ASCEND_EMU_INTERLEAVING(vdintlv, true)
#undef ASCEND_EMU_INTERLEAVING

ASCEND_EMU_ON_ONE vbr(D& dst, A value) { ascend_emu::fill_register("vbr", dst, value, nullptr); }

ASCEND_EMU_ON_ONE vdup(D& dst, const A& from, const vector_bool& mask, Tags... tags) {
    using namespace ascend_emu;
    if constexpr (is_register<A>) {
        spread_lane("vdup", dst, from, tagged(End::Low, tags...) == End::High, mask, merges_by<Tags...>);
    } else {
        fill_register("vdup", dst, from, &mask, merges_by<Tags...>);
    }
}

ASCEND_EMU_ON_ONE vci(D& dst, A start, Tags...) {
    ascend_emu::count_lanes("vci", dst, start, ascend_emu::has_tag<std::decay_t<decltype(DEC_ORDER)>, Tags...>);
}

ASCEND_EMU_ON_ONE vpack(D& dst, const A& src, Tags... tags) {
    ascend_emu::pack_lanes("vpack", dst, src, tagged(ascend_emu::End::Low, tags...) == ascend_emu::End::High);
}

ASCEND_EMU_ON_ONE vunpack(D& dst, const A& src, Tags... tags) {
    ascend_emu::unpack_lanes("vunpack", dst, src, tagged(ascend_emu::End::Low, tags...) == ascend_emu::End::High);
}

ASCEND_EMU_ON_TWO vselr(D& dst, const A& src, const B& indices) {
    ascend_emu::permute_lanes("vselr", dst, src, indices);
}

ASCEND_EMU_ON_ONE vsqz(D& dst, const A& src, const vector_bool& mask, Tags... tags) {
    ascend_emu::squeeze_lanes("vsqz", dst, src, mask,
                              tagged(ascend_emu::Counting::Off, tags...) == ascend_emu::Counting::On);
}

ASCEND_EMU_ON() vusqz(D& dst, const vector_bool& mask) { ascend_emu::count_active_lanes("vusqz", dst, mask); }

#define ASCEND_EMU_HISTOGRAM(name, accumulates)                                                            \
    ASCEND_EMU_ON_TWO name(D& dst, const A& src, const vector_bool& mask, B) {                             \
        using namespace ascend_emu;                                                                        \
        add_to_histogram(#name, register_of(dst), register_of(src), mask, static_cast<uint32_t>(B::value), \
                         accumulates);                                                                     \
    }
ASCEND_EMU_HISTOGRAM(chistv2, true)
ASCEND_EMU_HISTOGRAM(dhistv2, false)
#undef ASCEND_EMU_HISTOGRAM
#undef ASCEND_EMU_ON_FOUR
#undef ASCEND_EMU_ON_TWO
#undef ASCEND_EMU_ON_ONE
#undef ASCEND_EMU_ON

#define ASCEND_EMU_MASKS_OF(bits)                                                                                  \
    ASCEND_EMU_AT_CALLER inline vector_bool plt_b##bits(uint32_t& count, ascend_emu::PostUpdate) {                 \
        return ascend_emu::counted_mask("plt_b" #bits, bits / 8, count);                                           \
    }                                                                                                              \
    template <typename Pattern>                                                                                    \
    ASCEND_EMU_AT_CALLER inline vector_bool pset_b##bits(Pattern) {                                                \
        return ascend_emu::patterned_mask("pset_b" #bits, bits / 8, Pattern::value);                               \
    }                                                                                                              \
    template <typename Pattern>                                                                                    \
    ASCEND_EMU_AT_CALLER inline vector_bool pge_b##bits(Pattern pattern) {                                         \
        return pset_b##bits(pattern);                                                                              \
    }                                                                                                              \
    inline vector_bool movp_b##bits() { return ascend_emu::mask_register(bits / 8); }                              \
    inline void pintlv_b##bits(vector_bool& low, vector_bool& high, const vector_bool& a, const vector_bool& b) {  \
        ascend_emu::interleave_masks(bits / 8, false, low, high, a, b);                                            \
    }                                                                                                              \
    inline void pdintlv_b##bits(vector_bool& even, vector_bool& odd, const vector_bool& a, const vector_bool& b) { \
        ascend_emu::interleave_masks(bits / 8, true, even, odd, a, b);                                             \
    }
ASCEND_EMU_MASKS_OF(8)
ASCEND_EMU_MASKS_OF(16)
ASCEND_EMU_MASKS_OF(32)
#undef ASCEND_EMU_MASKS_OF

#define ASCEND_EMU_MASK_LOGIC(name, combine)                                                                  \
    inline void name(vector_bool& dst, const vector_bool& a, const vector_bool& b, const vector_bool& mask) { \
        ascend_emu::combine_masks(dst, a, b, mask, ascend_emu::combine);                                      \
    }
ASCEND_EMU_MASK_LOGIC(pand, mask_and)
ASCEND_EMU_MASK_LOGIC(por, mask_or)
ASCEND_EMU_MASK_LOGIC(pxor, mask_xor)
ASCEND_EMU_MASK_LOGIC(psel, mask_select)
#undef ASCEND_EMU_MASK_LOGIC

inline void pmov(vector_bool& dst, const vector_bool& src) { dst = src; }
inline void pmov(vector_bool& dst, const vector_bool& src, const vector_bool& mask) { pand(dst, src, src, mask); }

inline void pnot(vector_bool& dst, const vector_bool& src, const vector_bool& mask) {
    ascend_emu::combine_masks(dst, src, src, mask, ascend_emu::mask_not);
}

inline void ppack(vector_bool& dst, const vector_bool& src, ascend_emu::End end) {
    dst = ascend_emu::packed_mask(src, end == ascend_emu::End::High);
}

inline void punpack(vector_bool& dst, const vector_bool& src, ascend_emu::End end) {
    dst = ascend_emu::unpacked_mask(src, end == ascend_emu::End::High);
}
