// Intrinsics: the vector unit of A2
// They obey the mask register. Each gives the strides of its blocks, and then those of its repeats.
#pragma once

#include <utility>

#include "../basic/compare.h"
#include "../basic/elementwise.h"
#include "../basic/rearrange.h"
#include "pointers.h"

#define ASCEND_EMU_TWO_SOURCES \
    ascend_emu::Repeats repeats, uint8_t dstBlk, uint8_t aBlk, uint8_t bBlk, uint8_t dstRep, uint8_t aRep, uint8_t bRep
#define ASCEND_EMU_ONE_SOURCE \
    ascend_emu::Repeats repeats, uint16_t dstBlk, uint16_t srcBlk, uint16_t dstRep, uint16_t srcRep

#define ASCEND_EMU_BINARY(name, op, family, rectified)                                               \
    template <typename T, typename U>                                                                \
    void name(T* dst, U* a, const ascend_emu::Scalar<U>* b, ASCEND_EMU_TWO_SOURCES) {                \
        using namespace ascend_emu;                                                                  \
        ASCEND_EMU_REQUIRE(name, family, T);                                                         \
        compute(Op::op, #name, as_masked(repeats), ub_at(dst, dstBlk, dstRep), ub_at(a, aBlk, aRep), \
                ub_at(b, bBlk, bRep));                                                               \
        if (rectified) rectify(#name, as_masked(repeats), ub_at(dst, dstBlk, dstRep));               \
    }
ASCEND_EMU_BINARY(vadd, Add, arithmetic, false)
ASCEND_EMU_BINARY(vsub, Sub, arithmetic, false)
ASCEND_EMU_BINARY(vmul, Mul, arithmetic, false)
ASCEND_EMU_BINARY(vdiv, Div, real, false)
ASCEND_EMU_BINARY(vmax, Max, arithmetic, false)
ASCEND_EMU_BINARY(vmin, Min, arithmetic, false)
ASCEND_EMU_BINARY(vand, And, bitwise, false)
ASCEND_EMU_BINARY(vor, Or, bitwise, false)
ASCEND_EMU_BINARY(vmla, MulAddDst, real, false)
ASCEND_EMU_BINARY(vmadd, FusedMulAdd, real, false)
ASCEND_EMU_BINARY(vmaddrelu, FusedMulAdd, real, true)
ASCEND_EMU_BINARY(vaddrelu, Add, summable, true)
ASCEND_EMU_BINARY(vsubrelu, Sub, summable, true)
#undef ASCEND_EMU_BINARY

#define ASCEND_EMU_WITH_SCALAR(name, op, family)                                                               \
    template <typename T, typename U>                                                                          \
    void name(T* dst, U* src, ascend_emu::Scalar<std::remove_cv_t<U>> scalar, ASCEND_EMU_ONE_SOURCE,           \
              bool rounds = false) {                                                                           \
        using namespace ascend_emu;                                                                            \
        ASCEND_EMU_REQUIRE(name, family, T);                                                                   \
        compute(Op::op, #name, as_masked(repeats), ub_at(dst, dstBlk, dstRep), ub_at(src, srcBlk, srcRep), {}, \
                bits_of(scalar), RightShift{rounds && std::is_signed_v<T>});                                   \
    }
ASCEND_EMU_WITH_SCALAR(vadds, Add, arithmetic)
ASCEND_EMU_WITH_SCALAR(vmuls, Mul, arithmetic)
ASCEND_EMU_WITH_SCALAR(vmaxs, Max, arithmetic)
ASCEND_EMU_WITH_SCALAR(vmins, Min, arithmetic)
ASCEND_EMU_WITH_SCALAR(vlrelu, LeakyRelu, real)
ASCEND_EMU_WITH_SCALAR(vaxpy, MulAddDst, real)
ASCEND_EMU_WITH_SCALAR(vshl, ShiftLeft, integral)
ASCEND_EMU_WITH_SCALAR(vshr, ShiftRight, integral)
#undef ASCEND_EMU_WITH_SCALAR

#define ASCEND_EMU_UNARY(name, op, family, exactness)                                                                 \
    template <typename T>                                                                                             \
    void name(T* dst, const ascend_emu::Scalar<T>* src, ASCEND_EMU_ONE_SOURCE) {                                      \
        using namespace ascend_emu;                                                                                   \
        ASCEND_EMU_REQUIRE(name, family, T);                                                                          \
        compute(Op::op, #name, as_masked(repeats), ub_at(dst, dstBlk, dstRep), ub_at(src, srcBlk, srcRep), {}, 0, {}, \
                {}, exactness);                                                                                       \
    }
ASCEND_EMU_UNARY(vabs, Abs, summable, kExact)
ASCEND_EMU_UNARY(vrelu, Relu, rectifiable, kExact)
ASCEND_EMU_UNARY(vnot, Not, bitwise, kExact)
ASCEND_EMU_UNARY(vexp, Exp, real, kExact)
ASCEND_EMU_UNARY(vln, Ln, real, kExact)
ASCEND_EMU_UNARY(vsqrt, Sqrt, real, kExact)
ASCEND_EMU_UNARY(vrsqrt, Rsqrt, real, kApproximated)
ASCEND_EMU_UNARY(vrec, Reciprocal, real, kApproximated)
#undef ASCEND_EMU_UNARY

template <typename T>
void vcopy(T* dst, const ascend_emu::Scalar<T>* src, ASCEND_EMU_ONE_SOURCE) {
    using namespace ascend_emu;
    move_repeats("vcopy", as_masked(repeats), ub_at(dst, dstBlk, dstRep), ub_at(src, srcBlk, srcRep));
}

template <typename T>
void vector_dup(T* dst, ascend_emu::Scalar<T> value, ascend_emu::Repeats repeats, uint16_t dstBlk, uint16_t,
                uint8_t dstRep, uint8_t) {
    using namespace ascend_emu;
    ASCEND_EMU_REQUIRE(vector_dup, movable, T);
    compute(Op::Duplicate, "vector_dup", as_masked(repeats), ub_at(dst, dstBlk ? dstBlk : 1, dstRep), {}, {},
            bits_of(value));
}

template <typename T>
void vbrcb(T* dst, const ascend_emu::Scalar<T>* src, uint16_t dstBlk, uint16_t dstRep, ascend_emu::Repeats repeats) {
    using namespace ascend_emu;
    compute(Op::Brcb, "vbrcb", unmasked(repeats.count), ub_at(dst, dstBlk ? dstBlk : 1, dstRep), ub_at(src));
}

#define ASCEND_EMU_COMPARISONS(suffix, relation)                                                                     \
    template <typename T>                                                                                            \
    void vcmp_##suffix(T* a, T* b, ASCEND_EMU_TWO_SOURCES) {                                                         \
        using namespace ascend_emu;                                                                                  \
        (void)dstBlk, (void)dstRep;                                                                                  \
        compare("vcmp_" #suffix, as_masked(repeats), compare_register(), ub_at(a, aBlk, aRep), ub_at(b, bBlk, bRep), \
                0, AscendC::CMPMODE::relation);                                                                      \
    }                                                                                                                \
    template <typename Bits, typename T>                                                                             \
    void vcmpv_##suffix(Bits* dst, T* a, T* b, ASCEND_EMU_TWO_SOURCES) {                                             \
        using namespace ascend_emu;                                                                                  \
        compare("vcmpv_" #suffix, as_masked(repeats), ub_at(dst, dstBlk, dstRep), ub_at(a, aBlk, aRep),              \
                ub_at(b, bBlk, bRep), 0, AscendC::CMPMODE::relation);                                                \
    }                                                                                                                \
    template <typename Bits, typename T>                                                                             \
    void vcmpvs_##suffix(Bits* dst, T* src, ascend_emu::Scalar<T> scalar, ASCEND_EMU_ONE_SOURCE) {                   \
        using namespace ascend_emu;                                                                                  \
        compare("vcmpvs_" #suffix, as_masked(repeats), ub_at(dst, dstBlk, dstRep), ub_at(src, srcBlk, srcRep), {},   \
                bits_of(scalar), AscendC::CMPMODE::relation);                                                        \
    }
ASCEND_EMU_COMPARISONS(lt, LT)
ASCEND_EMU_COMPARISONS(gt, GT)
ASCEND_EMU_COMPARISONS(eq, EQ)
ASCEND_EMU_COMPARISONS(le, LE)
ASCEND_EMU_COMPARISONS(ge, GE)
ASCEND_EMU_COMPARISONS(ne, NE)
#undef ASCEND_EMU_COMPARISONS

inline void set_cmpmask(const void* src) {
    using namespace ascend_emu;
    Sequence("set_cmpmask").rearrange(compare_register(), retyped(ub_at(src), Type::U16), 1, 8, 0, 1, 0, 1);
}

inline void get_cmpmask(void* dst) {
    using namespace ascend_emu;
    Sequence("get_cmpmask").rearrange(retyped(ub_at(dst), Type::U16), compare_register(), 1, 8, 0, 1, 0, 1);
}

// The compare register holds the bits in mode 0, and their address in mode 2. In mode 1 it holds the second value, and
// `b` points to the bits.
template <typename T, typename U, typename Mode = uint8_t>
void vsel(T* dst, T* a, U* b, ASCEND_EMU_TWO_SOURCES, Mode given = {}) {
    using namespace ascend_emu;
    const auto mode = static_cast<AscendC::SELMODE>(given);
    Operand bits = compare_register(), other = retyped(ub_at(b, bBlk, bRep), type_of<T>);
    if (mode == AscendC::SELMODE::VSEL_TENSOR_SCALAR_MODE)
        bits = std::exchange(other, splat(hidden(kCompareRegister, type_of<T>)));
    if (mode == AscendC::SELMODE::VSEL_TENSOR_TENSOR_MODE)
        bits = {{read_register<uint32_t>(kCompareRegister) % kCoreMemoryBytes}};
    const bool reuses_bits = mode == AscendC::SELMODE::VSEL_CMPMASK_SPR;
    compute(Op::Select, "vsel", as_masked(repeats), ub_at(dst, dstBlk, dstRep), ub_at(a, aBlk, aRep), other, 0, {},
            as_bits(bits, type_of<T>, reuses_bits));
}

// In the order of ascend_emu::FoldResult.
enum Order_t { VALUE_INDEX, INDEX_VALUE, ONLY_VALUE, ONLY_INDEX };

#define ASCEND_EMU_REDUCTION(name, op, fold)                                                                     \
    template <typename T>                                                                                        \
    void name(ascend_emu::Scalar<T>* dst, T* src, ascend_emu::Repeats repeats, uint16_t dstRep, uint16_t srcBlk, \
              uint16_t srcRep, Order_t order = ONLY_VALUE) {                                                     \
        using namespace ascend_emu;                                                                              \
        ASCEND_EMU_REQUIRE(name, real, T);                                                                       \
        reduce(Op::op, Fold::fold, #name, as_masked(repeats), ub_at(dst), dstRep, ub_at(src, srcBlk, srcRep),    \
               static_cast<FoldResult>(order));                                                                  \
    }
ASCEND_EMU_REDUCTION(vcmax, ReduceRepeat, Max)
ASCEND_EMU_REDUCTION(vcmin, ReduceRepeat, Min)
ASCEND_EMU_REDUCTION(vcgadd, ReduceBlock, Sum)
ASCEND_EMU_REDUCTION(vcgmax, ReduceBlock, Max)
ASCEND_EMU_REDUCTION(vcgmin, ReduceBlock, Min)
ASCEND_EMU_REDUCTION(vcpadd, ReducePair, Sum)
#undef ASCEND_EMU_REDUCTION

// With `accumulates`, the repeats are added up in the sum register and dst is left alone.
template <typename T>
void vcadd(ascend_emu::Scalar<T>* dst, const T* src, ascend_emu::Repeats repeats, uint16_t dstRep, uint16_t srcBlk,
           uint16_t srcRep, bool accumulates) {
    using namespace ascend_emu;
    ASCEND_EMU_REQUIRE(vcadd, real, T);
    reduce(accumulates ? Op::ReduceAll : Op::ReduceRepeat, Fold::Sum, "vcadd", as_masked(repeats),
           accumulates ? hidden(kSumRegister, type_of<T>) : ub_at(dst), dstRep, ub_at(src, srcBlk, srcRep));
}

inline int64_t get_acc_val() { return ascend_emu::read_register<int64_t>(ascend_emu::kSumRegister); }
inline int64_t get_max_min_cnt() { return ascend_emu::read_register<int64_t>(ascend_emu::kExtremeRegister); }
inline int64_t get_rsvd_cnt() { return ascend_emu::read_register<int64_t>(ascend_emu::kKeptRegister); }

// The offsets count bytes from the address `base`.
template <typename T>
void vgather(T* dst, const uint32_t* offsets, uint64_t base, uint16_t dstRep, ascend_emu::Repeats repeats) {
    using namespace ascend_emu;
    compute(Op::Gather, "vgather", as_masked(repeats), ub_at(dst, 1, dstRep),
            {{base % kCoreMemoryBytes & -kBlockBytes, type_of<T>}}, ub_at(offsets, 1, kBlockBytes / sizeof(T)),
            base % kBlockBytes);
}

template <typename T>
void vgatherb(T* dst, const uint32_t* offsets, uint64_t base, uint16_t dstRep, uint8_t dstBlk,
              ascend_emu::Repeats repeats) {
    using namespace ascend_emu;
    const Operand result = retyped(ub_at(dst, dstBlk ? dstBlk : 1, dstRep), sizeof(T) == 1 ? Type::U16 : type_of<T>);
    compute(Op::GatherBlocks, "vgatherb", unmasked(repeats.count), result, {{base % kCoreMemoryBytes, result.type}},
            ub_at(offsets));
}

// In counter mode the mask counts the lanes of each repeat. Pattern 0 takes the bits from `bits`.
template <typename T, typename Pattern>
void vreducev2(T* dst, T* src, T* bits, uint16_t repeats, uint8_t srcBlk, Pattern pattern, uint16_t srcRep,
               uint8_t bitsRep) {
    using namespace ascend_emu;
    const uint64_t lanes =
        setting_of(Setting::CounterMask) ? static_cast<uint32_t>(mask_word(false)) : kRepeatBytes / sizeof(T);
    const auto builtin = static_cast<uint8_t>(pattern);
    compute(Op::GatherMask, "vreducev2", {Lanes::Register, lanes, 0, repeats}, ub_at(dst), ub_at(src, srcBlk, srcRep),
            {}, 0, KeptPattern{builtin}, builtin ? Operand{} : retyped(ub_at(bits, 1, bitsRep), Type::Bit));
}

template <typename T>
void vtranspose(T* dst, const T* src) {
    ASCEND_EMU_REQUIRE(vtranspose, two_bytes, T);
    ascend_emu::Sequence("vtranspose").rearrange(ascend_emu::ub_at(dst), ascend_emu::ub_at(src), 16, 16, 16, 1, 1, 16);
}

namespace ascend_emu {

inline Operand address_register(int number, int entry) {
    return hidden(kAddressRegisters + (number * 8 + entry) * sizeof(uint32_t), Type::U32);
}

}  // namespace ascend_emu

enum ub_addr8_t { VA0, VA1, VA2, VA3, VA4, VA5, VA6, VA7 };

inline void set_va_reg_sb(ub_addr8_t number, const uint64_t* addresses) {
    for (int i = 0; i < 8; ++i)
        store_element(ascend_emu::address_register(number, i), addresses[i] % ascend_emu::kCoreMemoryBytes);
}

// Each side takes its 16 addresses from the register that is named and the next.
#define ASCEND_EMU_TRANSPOSITION(bits)                                                                      \
    inline void scatter_vnchwconv_b##bits(ub_addr8_t dst, ub_addr8_t src, uint8_t repeats, uint16_t dstRep, \
                                          uint16_t srcRep, bool dstHigh = false, bool srcHigh = false) {    \
        const auto entries = [](int first) {                                                                \
            return [first](int i) { return load_element(ascend_emu::address_register(first, i)); };         \
        };                                                                                                  \
        transpose_blocks(ascend_emu::Type::U##bits, entries(dst), entries(src),                             \
                         {dstHigh, srcHigh, repeats, dstRep, srcRep});                                      \
    }
ASCEND_EMU_TRANSPOSITION(8)
ASCEND_EMU_TRANSPOSITION(16)
ASCEND_EMU_TRANSPOSITION(32)
#undef ASCEND_EMU_TRANSPOSITION
