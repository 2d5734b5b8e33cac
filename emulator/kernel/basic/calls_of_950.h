// Further calls of Ascend 950
// Calls on tensors that A2 lacks, and the forms of others that take an algorithm.
#pragma once

#include "../registers/calls.h"
#include "../registers/ways.h"
#include "algorithms.h"
#include "either_scalar.h"

namespace ascend_emu {

// Runs `work(done, mask)` for one register of elements after another, as one vector function.
template <typename T, typename Work>
void by_registers(const char* api, uint32_t count, Work work) {
    if (kOnCube || count == 0) return;
    const FunctionScope scope(api);
    for (uint32_t left = count; left;) {
        const uint32_t done = count - left;
        work(done, counted_mask(api, sizeof(T), left));
    }
}

template <typename T>
Vector<T> loaded(const char* api, const AscendC::LocalTensor<T>& tensor, uint32_t first) {
    Vector<T> lanes;
    load_aligned<LoadDist::DIST_NORM>(api, lanes, tensor[first].operand().address);
    return lanes;
}

template <typename T>
void store(const char* api, const AscendC::LocalTensor<T>& tensor, uint32_t first, const Vector<T>& lanes,
           const Predicate& mask) {
    store_aligned<StoreDist::DIST_NORM>(api, tensor[first].operand().address, lanes, mask);
}

}  // namespace ascend_emu

namespace AscendC {

#define ASCEND_EMU_BY_ALGORITHM(api)                                                \
    template <typename T, ASCEND_EMU_CONFIG(api##Config) config>                    \
    void api(const LocalTensor<T>& dst, const LocalTensor<T>& src, int32_t count) { \
        using namespace ascend_emu;                                                 \
        issue({Op::api,                                                             \
               #api,                                                                \
               dst.operand(),                                                       \
               src.operand(),                                                       \
               {},                                                                  \
               {},                                                                  \
               first(count),                                                        \
               0,                                                                   \
               {},                                                                  \
               kExact,                                                              \
               keeps_subnormals(config.algo)});                                     \
    }
ASCEND_EMU_BY_ALGORITHM(Exp)
ASCEND_EMU_BY_ALGORITHM(Ln)
ASCEND_EMU_BY_ALGORITHM(Sqrt)
ASCEND_EMU_BY_ALGORITHM(Rsqrt)
ASCEND_EMU_BY_ALGORITHM(Reciprocal)
#undef ASCEND_EMU_BY_ALGORITHM

template <typename T, ASCEND_EMU_CONFIG(DivConfig) config>
void Div(const LocalTensor<T>& dst, const LocalTensor<T>& a, const LocalTensor<T>& b, int32_t count) {
    using namespace ascend_emu;
    issue({Op::Div,
           "Div",
           dst.operand(),
           a.operand(),
           b.operand(),
           {},
           first(count),
           0,
           {},
           kExact,
           keeps_subnormals(config.algo)});
}

template <typename T>
void Neg(const LocalTensor<T>& dst, const LocalTensor<T>& src, uint32_t count) {
    compute(ascend_emu::Op::Mul, "Neg", ascend_emu::first(count), dst.operand(), src.operand(), {},
            ascend_emu::bits_of<T>(-1));
}

#define ASCEND_EMU_OF_TWO(api, op)                                                                            \
    template <typename T, typename U>                                                                         \
    void api(const LocalTensor<T>& dst, const LocalTensor<T>& a, const LocalTensor<U>& b, int32_t count) {    \
        compute(ascend_emu::Op::op, #api, ascend_emu::first(count), dst.operand(), a.operand(), b.operand()); \
    }
ASCEND_EMU_OF_TWO(ShiftLeft, ShiftLeft)
ASCEND_EMU_OF_TWO(ShiftRight, ShiftRight)
ASCEND_EMU_OF_TWO(Prelu, LeakyRelu)
#undef ASCEND_EMU_OF_TWO

#define ASCEND_EMU_OF_DIFFERENCE(api, op)                                                                   \
    template <typename T>                                                                                   \
    void api(const LocalTensor<T>& dst, const LocalTensor<T>& a, const LocalTensor<T>& b, uint32_t count) { \
        const ascend_emu::Sequence sequence(#api);                                                          \
        sequence.step(ascend_emu::Op::Sub, count, dst.operand(), a.operand(), b.operand());                 \
        sequence.step(ascend_emu::Op::op, count, dst.operand(), dst.operand());                             \
    }
ASCEND_EMU_OF_DIFFERENCE(AbsSub, Abs)
ASCEND_EMU_OF_DIFFERENCE(FusedAbsSub, Abs)
ASCEND_EMU_OF_DIFFERENCE(ExpSub, Exp)
ASCEND_EMU_OF_DIFFERENCE(FusedExpSub, Exp)
#undef ASCEND_EMU_OF_DIFFERENCE

template <typename T, RoundMode mode = RoundMode::CAST_TRUNC>
void Truncate(const LocalTensor<T>& dst, const LocalTensor<T>& src, uint32_t count) {
    compute(ascend_emu::Op::Cast, "Truncate", ascend_emu::first(count), dst.operand(), src.operand(), {}, 0,
            ascend_emu::rounding_of(mode));
}

template <typename T>
void Duplicate(const LocalTensor<T>& dst, const LocalTensor<T>& src, int32_t count) {
    compute(ascend_emu::Op::Move, "Duplicate", ascend_emu::first(count), dst.operand(), splat(src.operand()));
}

template <typename T, bool isSetMask = true>
void Copy(const LocalTensor<T>& dst, const LocalTensor<T>& src, uint32_t count) {
    compute(ascend_emu::Op::Move, "Copy", ascend_emu::first(count), dst.operand(), src.operand());
}

template <typename T>
void Interleave(const LocalTensor<T>& first, const LocalTensor<T>& second, const LocalTensor<T>& a,
                const LocalTensor<T>& b, int32_t count) {
    using namespace ascend_emu;
    const Sequence sequence("Interleave");
    const Operand apart = hidden_row(0, type_of<T>), mixed = hidden_row(1, type_of<T>);
    const uint32_t pitch = rounded_up(count, kBlockBytes);
    sequence.convert(count, apart, a.operand());
    sequence.convert(count, skip(apart, pitch), b.operand());
    sequence.rearrange(mixed, apart, count, 2, 2, 1, 1, pitch);
    sequence.rearrange(first.operand(), mixed, 1, count, 0, 1, 0, 1);
    sequence.rearrange(second.operand(), skip(mixed, count), 1, count, 0, 1, 0, 1);
}

template <typename T>
void DeInterleave(const LocalTensor<T>& even, const LocalTensor<T>& odd, const LocalTensor<T>& a,
                  const LocalTensor<T>& b, int32_t count) {
    using namespace ascend_emu;
    const Sequence sequence("DeInterleave");
    const Operand mixed = hidden_row(0, type_of<T>);
    sequence.rearrange(mixed, a.operand(), 1, count, 0, 1, 0, 1);
    sequence.rearrange(skip(mixed, count), b.operand(), 1, count, 0, 1, 0, 1);
    sequence.rearrange(even.operand(), mixed, 1, count, 0, 1, 0, 2);
    sequence.rearrange(odd.operand(), skip(mixed, 1), 1, count, 0, 1, 0, 2);
}

template <typename T>
void DeInterleave(const LocalTensor<T>& even, const LocalTensor<T>& odd, const LocalTensor<T>& src, int32_t count) {
    DeInterleave(even, odd, src, src[count / 2], count / 2);
}

// The offsets and the base count bytes.
template <typename T>
void Scatter(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<uint32_t>& offsets, uint32_t base,
             uint32_t count) {
    using namespace ascend_emu;
    using Lane = std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t>;
    constexpr Type type = placed_type<Vector<T>>;
    by_registers<Lane>("Scatter", count, [&](uint32_t done, const Predicate& mask) {
        Register values;
        load_register(spaced("Scatter", type, sizeof(T), sizeof(Lane), sizeof(T)), values, src[done].operand().address,
                      nullptr);
        scatter_register(spaced("Scatter", type, sizeof(T), sizeof(Lane), 1, 1), dst.operand().address + base, values,
                         loaded("Scatter", offsets, done), Type::U32, mask);
    });
}

template <typename T>
void Scatter(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<uint32_t>& offsets, uint32_t base,
             uint64_t lanes, uint8_t repeats, uint8_t srcRepStride) {
    constexpr uint32_t block = ascend_emu::kBlockBytes / sizeof(T);
    for (uint32_t repeat = 0; repeat < repeats; ++repeat)
        Scatter(dst, src[repeat * srcRepStride * block], offsets[repeat * 8 * block], base, lanes);
}

// Makes the two numbers with which Simt::UintDiv divides by multiplying.
template <typename T>
void GetUintDivMagicAndShift(T& magic, T& shift, T divisor) {
    for (shift = 0; (__uint128_t{1} << shift) < divisor;) ++shift;
    magic = (((__uint128_t{1} << shift) - divisor) << 8 * sizeof(T)) / divisor + 1;
}

// The top of UB is the compiler's, and a SIMT function takes more of it for its cache.
constexpr uint32_t GetUBSizeInBytes() { return ascend_emu::kUbBytes - (8 << 10); }
inline uint32_t GetRuntimeUBSize() { return GetUBSizeInBytes(); }

}  // namespace AscendC
