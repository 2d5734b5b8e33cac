// A scalar on either side
// On Ascend 950 the scalar of a call may be its first source, or the first element of a tensor.
#pragma once

#include "compare.h"
#include "elementwise.h"

namespace AscendC {

struct BinaryConfig {
    int8_t scalarTensorIndex = 1;
};
constexpr BinaryConfig DEFAULT_BINARY_CONFIG = {};
struct BinaryDefaultType {};

}  // namespace AscendC

namespace ascend_emu {

template <typename T>
constexpr bool is_tensor = false;
template <typename T>
constexpr bool is_tensor<AscendC::LocalTensor<T>> = true;

template <typename A, typename B>
using ElementOfEither = typename std::conditional_t<is_tensor<A>, A, B>::PrimType;

// The calls that A2 has too keep their own form for a tensor and then a number.
template <bool on_both_chips, typename A, typename B>
using IfEitherScalar = std::enable_if_t<is_tensor<B> || (is_tensor<A> && !on_both_chips)>;

struct TwoSources {
    Operand a, b;
    uint64_t scalar = 0;
};

template <typename A, typename B>
TwoSources two_sources(const char* api, const A& a, const B& b, int scalar_index, uint64_t block_stride = 1,
                       uint64_t repeat_stride = 8) {
    using T = ElementOfEither<A, B>;
    if constexpr (!is_tensor<B>) {
        return {a.operand(block_stride, repeat_stride), {}, bits_of(static_cast<T>(b))};
    } else if constexpr (!is_tensor<A>) {
        return {constant(Sequence(api), 0, static_cast<T>(a)), b.operand(block_stride, repeat_stride)};
    } else if (scalar_index == 0) {
        return {splat(a.operand()), b.operand(block_stride, repeat_stride)};
    } else {
        return {a.operand(block_stride, repeat_stride), splat(b.operand())};
    }
}

inline void select_either(const Lanes& lanes, const Operand& dst, const Operand& bits, const TwoSources& from) {
    compute(Op::Select, "Select", lanes, dst, from.a, from.b, from.scalar, {}, as_bits(bits, dst.type));
}

}  // namespace ascend_emu

namespace AscendC {

#define ASCEND_EMU_EITHER(on_both_chips, ...)                                                                      \
    template <__VA_ARGS__, ASCEND_EMU_CONFIG(BinaryConfig) config = DEFAULT_BINARY_CONFIG, typename D, typename A, \
              typename B, typename = ascend_emu::IfEitherScalar<on_both_chips, A, B>>
#define ASCEND_EMU_SOURCES(api, ...) ascend_emu::two_sources(#api, a, b, config.scalarTensorIndex, ##__VA_ARGS__)

#define ASCEND_EMU_WITH_SCALAR(api, op, on_both_chips)                                                                \
    ASCEND_EMU_EITHER(on_both_chips, typename T = BinaryDefaultType, bool isSetMask = true)                           \
    void api(const LocalTensor<D>& dst, const A& a, const B& b, int32_t count) {                                      \
        const ascend_emu::TwoSources from = ASCEND_EMU_SOURCES(api);                                                  \
        compute(ascend_emu::Op::op, #api, ascend_emu::first(count), dst.operand(), from.a, from.b, from.scalar);      \
    }                                                                                                                 \
    ASCEND_EMU_EITHER(on_both_chips, typename T = BinaryDefaultType, bool isSetMask = true)                           \
    void api(const LocalTensor<D>& dst, const A& a, const B& b, ascend_emu::Mask mask, ascend_emu::Repeats repeats,   \
             const UnaryRepeatParams& p) {                                                                            \
        const ascend_emu::TwoSources from = ASCEND_EMU_SOURCES(api, p.srcBlkStride, p.srcRepStride);                  \
        compute(ascend_emu::Op::op, #api, mask.over(repeats, isSetMask), dst.operand(p.dstBlkStride, p.dstRepStride), \
                from.a, from.b, from.scalar);                                                                         \
    }
ASCEND_EMU_WITH_SCALAR(Adds, Add, true)
ASCEND_EMU_WITH_SCALAR(Muls, Mul, true)
ASCEND_EMU_WITH_SCALAR(Maxs, Max, true)
ASCEND_EMU_WITH_SCALAR(Mins, Min, true)
ASCEND_EMU_WITH_SCALAR(Subs, Sub, false)
ASCEND_EMU_WITH_SCALAR(Divs, Div, false)
ASCEND_EMU_WITH_SCALAR(Ands, And, false)
ASCEND_EMU_WITH_SCALAR(Ors, Or, false)
#undef ASCEND_EMU_WITH_SCALAR

#define ASCEND_EMU_COMPARE(api)                                                                                    \
    ASCEND_EMU_EITHER(true, typename T = BinaryDefaultType, typename U = BinaryDefaultType, bool isSetMask = true) \
    void api(const LocalTensor<D>& dst, const A& a, const B& b, CMPMODE mode, uint32_t count) {                    \
        const ascend_emu::TwoSources from = ASCEND_EMU_SOURCES(api);                                               \
        compare(#api, ascend_emu::first(count), dst.operand(), from.a, from.b, from.scalar, mode);                 \
    }                                                                                                              \
    ASCEND_EMU_EITHER(true, typename T = BinaryDefaultType, typename U = BinaryDefaultType, bool isSetMask = true) \
    void api(const LocalTensor<D>& dst, const A& a, const B& b, CMPMODE mode, ascend_emu::Mask,                    \
             ascend_emu::Repeats repeats, const UnaryRepeatParams& p) {                                            \
        const ascend_emu::TwoSources from = ASCEND_EMU_SOURCES(api, p.srcBlkStride, p.srcRepStride);               \
        compare(#api, as_masked(repeats), dst.operand(), from.a, from.b, from.scalar, mode);                       \
    }
ASCEND_EMU_COMPARE(Compares)
ASCEND_EMU_COMPARE(CompareScalar)
#undef ASCEND_EMU_COMPARE

// With two tensors and no configuration, the plain Select goes first.
template <typename T = BinaryDefaultType, typename U = BinaryDefaultType,
          ASCEND_EMU_CONFIG(BinaryConfig) config = DEFAULT_BINARY_CONFIG, typename D, typename Bits, typename A,
          typename B, typename = ascend_emu::IfEitherScalar<true, A, B>>
void Select(const LocalTensor<D>& dst, const LocalTensor<Bits>& bits, const A& a, const B& b, SELMODE, uint32_t count) {
    select_either(ascend_emu::first(count), dst.operand(), bits.operand(), ASCEND_EMU_SOURCES(Select));
}

template <typename T = BinaryDefaultType, typename U = BinaryDefaultType, bool isSetMask = true,
          ASCEND_EMU_CONFIG(BinaryConfig) config = DEFAULT_BINARY_CONFIG, typename D, typename Bits, typename A,
          typename B, typename = ascend_emu::IfEitherScalar<true, A, B>>
void Select(const LocalTensor<D>& dst, const LocalTensor<Bits>& bits, const A& a, const B& b, SELMODE,
            ascend_emu::Mask mask, ascend_emu::Repeats repeats, const BinaryRepeatParams& p) {
    select_either(mask.over(repeats, isSetMask), dst.operand(p.dstBlkStride, p.dstRepStride), bits.operand(),
                  ASCEND_EMU_SOURCES(Select, p.src0BlkStride, p.src0RepStride));
}
#undef ASCEND_EMU_SOURCES
#undef ASCEND_EMU_EITHER

}  // namespace AscendC
