// High-level maths
// The vendor builds each of these from many instructions. Here most are one, with the error of the vendor's method
// (engine/units/series.h) and the vendor's use of the scratch.
#pragma once

#include "footprint.h"

namespace ascend_emu {

inline void apply(const Sequence& sequence, Op op, const ScratchPlan& plan, const Scratch& scratch, uint32_t count,
                  const Operand& dst, const Operand& a, const Operand& b = {}) {
    const Footprint footprint = plan.footprint(sequence, scratch, count, dst, a, b);
    const auto is_shifted = [&](const Operand& source) {
        return !source.starts_with(dst) && elements(dst, count).overlaps(elements(source, count));
    };
    if (plan.parts && (is_shifted(a) || is_shifted(b))) {
        sequence.step(op, count, hidden_row(0, dst.type), a, b);
        sequence.convert(count, dst, hidden_row(0, dst.type));
    } else {
        sequence.step(op, count, dst, a, b);
    }
    footprint.finish();
}

template <typename T>
Operand as_operand(const Sequence&, const AscendC::LocalTensor<T>& tensor) {
    return tensor.operand();
}
template <typename T>
Operand as_operand(const Sequence& sequence, const T& scalar) {
    return constant(sequence, 0, scalar);
}

// Each call's plans, for float and for half.
namespace plans {
constexpr ScratchPlan kNone;
constexpr uint32_t kReadFirst = kInPlace | kScratchOnSource;
constexpr ScratchPlan kLog[] = {kNone, kNone};
constexpr ScratchPlan kLog2[] = {kNone, via_float(1)};
constexpr ScratchPlan kTanh[] = {{1, kReadFirst}, via_float(2)};
constexpr ScratchPlan kTan[] = {ScratchPlan{4, kReadFirst}.packed(), via_float(5, kReadFirst).packed()};
constexpr ScratchPlan kAsin[] = {ScratchPlan{4, kNoOverlap}.writing(2), {3, kNoOverlap}};
constexpr ScratchPlan kAtan[] = {{5, kReadFirst}, via_float(6, kReadFirst)};
constexpr ScratchPlan kSinh[] = {{1}, via_float(2)};
constexpr ScratchPlan kCosh[] = {{2, kReadFirst}, via_float(3, kReadFirst)};
constexpr ScratchPlan kAsinh[] = {ScratchPlan{3, kStaged}.packed(), via_float(3).packed()};
constexpr ScratchPlan kAcosh[] = {ScratchPlan{1}.packed(), via_float(2).packed()};
constexpr ScratchPlan kErf[] = {{3, kReadFirst}, via_float(4, kReadFirst)};
constexpr ScratchPlan kErfc[] = {{5, kReadFirst}, via_float(6, kReadFirst)};
constexpr ScratchPlan kFloor[] = {kNone, via_float(1)};
// For a float these work out the size of a round, and then do not use the scratch.
constexpr ScratchPlan kCeil[] = {ScratchPlan{1}.writing(0), via_float(1)};
constexpr ScratchPlan kFmod[] = {ScratchPlan{1, kNoOverlap}.writing(0), via_float(4, kReadFirst).writing(3).packed()};
constexpr ScratchPlan kFrac[] = {{0, kNoOverlap}, via_float(2)};
}  // namespace plans

// Two masks of bits come first, and then two of the three parts are used.
inline void sign(const Scratch& scratch, uint32_t count, const Operand& dst, const Operand& src) {
    const Sequence sequence("Sign");
    const uint32_t size = size_of(dst.type), round = ScratchPlan{3}.of_bytes(size).round(sequence, scratch);
    const uint32_t mask_bytes = in_blocks(round / 8), used = min(count, round);
    const Footprint footprint(sequence, kNoOverlap, {scratch.place, 2 * mask_bytes + used * size}, elements(dst, count),
                              {elements(src, count)});
    sequence.step(Op::Sign, count, dst, src);
    footprint.finish();
    const uint64_t last = scratch.place.address + 2 * mask_bytes + round * size;
    clobber_between(sequence, scratch.place, last, last + used * size);
}

// A float's magnitude goes into dst before the sign of the base is read. In place, every base thus counts as positive.
inline void power(const Sequence& sequence, const Scratch& scratch, uint32_t count, const Operand& dst,
                  const Operand& base, const Operand& exponent, bool keeps_sign) {
    const uint32_t scalars = base.splat || exponent.splat;
    const bool is_integer = dst.type == Type::I32, is_half = dst.type == Type::F16;
    const ScratchPlan plan = is_integer
                                 ? ScratchPlan{6 + scalars, kOnOthers}
                                 : (is_half ? via_float(7) : ScratchPlan{4 + scalars, kOnFirst}).after(kRepeatBytes);
    if (kOn950) return apply(sequence, Op::Power, plan, scratch, count, dst, base, exponent);
    // Beyond its plan it writes two constants, a scalar over a whole part, and four masks across the last part.
    const uint32_t round = plan.round(sequence, scratch);
    const auto part = [&](uint32_t number) {
        return skip(scratch.place, plan.reserved + number * round * sizeof(float));
    };
    if (!is_integer) sequence.clobber(scratch.place, 2 * kBlockBytes);
    if (scalars) sequence.clobber(part(is_half && exponent.splat), round * sizeof(float));
    clobber(sequence, {part(plan.parts - 1), in_blocks(min(count, round) / 8), round, 4});

    if (dst.type == Type::F32 && base.starts_with(dst)) {
        if (keeps_sign) overlapped(sequence.api(), "destination", "base");
        sequence.step(Op::Abs, count, dst, base);
    }
    apply(sequence, Op::Power, plan.writing(plan.parts - 1), scratch, count, dst, base, exponent);
    if (!is_integer) return;
    // The loop over the bits of the exponent asks a ReduceSum when to stop.
    hidden_event(Pipe::V, Pipe::S);
    hidden_event(Pipe::S, Pipe::V);
    hidden_event(Pipe::S, Pipe::MTE3);
}

// Tells whether a negative base may give another number than its magnitude does.
template <typename T>
bool may_be_odd(const AscendC::LocalTensor<T>&) {
    return true;
}
template <typename T>
bool may_be_odd(const T& exponent) {
    return __builtin_fabsf(__builtin_fmodf(exponent, 2)) == 1;
}

// e^x = e^floor(x) times a series in the rest of x. For an infinite x, that rest is NaN.
inline void exponential_series(const Sequence& sequence, uint32_t terms, uint32_t count, const Operand& dst,
                               const Operand& src) {
    const Operand rest = hidden_row(0), whole = hidden_row(1), sum = hidden_row(2);
    sequence.convert(count, rest, src);
    sequence.step(Op::Floor, count, whole, rest);
    sequence.step(Op::Sub, count, rest, rest, whole);
    sequence.fill(count, sum, bits_of(1.0f));
    for (uint32_t term = terms; term > 0; --term) {
        sequence.step(Op::Mul, count, sum, sum, rest);
        sequence.step(Op::Div, count, sum, sum, {}, bits_of<float>(term));
        sequence.step(Op::Add, count, sum, sum, {}, bits_of(1.0f));
    }
    sequence.step(Op::Exp, count, whole, whole);
    sequence.step(Op::Mul, count, sum, sum, whole);
    sequence.convert(count, dst, sum);
}

}  // namespace ascend_emu

namespace AscendC {

// Each call comes with and without a scratch tensor, and with and without a count.
#define ASCEND_EMU_OTHER_FORMS(api)                                                                       \
    template <typename T, bool isReuseSource = false>                                                     \
    void api(const LocalTensor<T>& dst, const LocalTensor<T>& src, uint32_t count) {                      \
        api<T, isReuseSource>(dst, src, LocalTensor<uint8_t>(ascend_emu::spare_ub()), count);             \
    }                                                                                                     \
    template <typename T, bool isReuseSource = false>                                                     \
    void api(const LocalTensor<T>& dst, const LocalTensor<T>& src) {                                      \
        api<T, isReuseSource>(dst, src, src.GetSize());                                                   \
    }                                                                                                     \
    template <typename T, bool isReuseSource = false>                                                     \
    void api(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<uint8_t>& scratch) { \
        api<T, isReuseSource>(dst, src, scratch, src.GetSize());                                          \
    }

#define ASCEND_EMU_FUNCTION(api, op, exactness, plan)                                                   \
    template <typename T, bool isReuseSource = false>                                                   \
    void api(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<uint8_t>& scratch, \
             uint32_t count) {                                                                          \
        ASCEND_EMU_REQUIRE(api, real, T);                                                               \
        apply(ascend_emu::Sequence(#api, ascend_emu::exactness), ascend_emu::Op::op,                    \
              ascend_emu::plans::plan[sizeof(T) == 2], scratch, count, dst.operand(), src.operand());   \
    }                                                                                                   \
    ASCEND_EMU_OTHER_FORMS(api)
ASCEND_EMU_FUNCTION(Log, Ln, kExact, kLog)
ASCEND_EMU_FUNCTION(Log2, Log2, kApproximated, kLog2)
ASCEND_EMU_FUNCTION(Tanh, Tanh, kApproximated, kTanh)
ASCEND_EMU_FUNCTION(Tan, Tan, kApproximated, kTan)
ASCEND_EMU_FUNCTION(Asin, Asin, kApproximated, kAsin)
ASCEND_EMU_FUNCTION(Acos, Acos, kApproximated, kAsin)
ASCEND_EMU_FUNCTION(Atan, Atan, kApproximated, kAtan)
ASCEND_EMU_FUNCTION(Sinh, Sinh, kApproximated, kSinh)
ASCEND_EMU_FUNCTION(Cosh, Cosh, kApproximated, kCosh)
ASCEND_EMU_FUNCTION(Asinh, Asinh, kApproximated, kAsinh)
ASCEND_EMU_FUNCTION(Acosh, Acosh, kApproximated, kAcosh)
ASCEND_EMU_FUNCTION(Atanh, Atanh, kApproximated, kAcosh)
ASCEND_EMU_FUNCTION(Erf, Erf, kApproximated, kErf)
ASCEND_EMU_FUNCTION(Erfc, Erfc, kApproximated, kErfc)
ASCEND_EMU_FUNCTION(Floor, Floor, kExact, kFloor)
ASCEND_EMU_FUNCTION(Round, Round, kExact, kFloor)
ASCEND_EMU_FUNCTION(Ceil, Ceil, kExact, kCeil)
ASCEND_EMU_FUNCTION(Trunc, Trunc, kExact, kCeil)
ASCEND_EMU_FUNCTION(Frac, Frac, kExact, kFrac)
#undef ASCEND_EMU_FUNCTION

// With isReuseSource, a float's source takes the place of one part of the scratch.
#define ASCEND_EMU_WAVE(api)                                                                                          \
    template <typename T, bool isReuseSource = false>                                                                 \
    void api(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<uint8_t>& scratch,               \
             uint32_t count) {                                                                                        \
        ASCEND_EMU_REQUIRE(api, real, T);                                                                             \
        const ascend_emu::Sequence sequence(#api, ascend_emu::kApproximated);                                         \
        constexpr auto plan =                                                                                         \
            isReuseSource ? ascend_emu::ScratchPlan{2, ascend_emu::kNoOverlap} : ascend_emu::ScratchPlan{3};          \
        apply(sequence, ascend_emu::Op::api, ascend_emu::plan_for<T>(plan, ascend_emu::via_float(4)), scratch, count, \
              dst.operand(), src.operand());                                                                          \
        if (isReuseSource && sizeof(T) == 4) sequence.clobber(src.operand(), count * sizeof(T));                      \
    }                                                                                                                 \
    ASCEND_EMU_OTHER_FORMS(api)
ASCEND_EMU_WAVE(Sin)
ASCEND_EMU_WAVE(Cos)
#undef ASCEND_EMU_WAVE

// A half is rounded twice.
template <typename T, bool isReuseSource = false>
void Log10(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<uint8_t>&, uint32_t count) {
    ASCEND_EMU_REQUIRE(Log10, real, T);
    const ascend_emu::Sequence sequence("Log10");
    sequence.step(ascend_emu::Op::Ln, count, dst.operand(), src.operand());
    sequence.step(ascend_emu::Op::Mul, count, dst.operand(), dst.operand(), {},
                  ascend_emu::bits_of<T>(ascend_emu::kLog10OfE));
}
ASCEND_EMU_OTHER_FORMS(Log10)

template <typename T, bool isReuseSource = false>
void Sign(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<uint8_t>& scratch, uint32_t count) {
    ASCEND_EMU_REQUIRE(Sign, real, T);
    ascend_emu::sign(scratch, count, dst.operand(), src.operand());
}
ASCEND_EMU_OTHER_FORMS(Sign)

// Without a count, the whole of `sized` is taken.
#define ASCEND_EMU_OTHER_FORMS_OF_TWO(api, A, B, sized)                                                \
    template <typename T, bool isReuseSource = false>                                                  \
    void api(const LocalTensor<T>& dst, const A& a, const B& b, uint32_t count) {                      \
        api<T>(dst, a, b, LocalTensor<uint8_t>(ascend_emu::spare_ub()), count);                        \
    }                                                                                                  \
    template <typename T, bool isReuseSource = false>                                                  \
    void api(const LocalTensor<T>& dst, const A& a, const B& b, const LocalTensor<uint8_t>& scratch) { \
        api<T>(dst, a, b, scratch, sized.GetSize());                                                   \
    }                                                                                                  \
    template <typename T, bool isReuseSource = false>                                                  \
    void api(const LocalTensor<T>& dst, const A& a, const B& b) {                                      \
        api<T>(dst, a, b, sized.GetSize());                                                            \
    }

#define ASCEND_EMU_POWER(A, B, sized)                                                                    \
    template <typename T, bool isReuseSource = false>                                                    \
    void Power(const LocalTensor<T>& dst, const A& a, const B& b, const LocalTensor<uint8_t>& scratch,   \
               uint32_t count) {                                                                         \
        ASCEND_EMU_REQUIRE(Power, rectifiable, T);                                                       \
        const ascend_emu::Sequence sequence("Power", ascend_emu::kApproximated);                         \
        power(sequence, scratch, count, dst.operand(), as_operand(sequence, a), as_operand(sequence, b), \
              ascend_emu::may_be_odd(b));                                                                \
    }                                                                                                    \
    ASCEND_EMU_OTHER_FORMS_OF_TWO(Power, A, B, sized)
ASCEND_EMU_POWER(LocalTensor<T>, LocalTensor<T>, a)
ASCEND_EMU_POWER(LocalTensor<T>, ascend_emu::Scalar<T>, a)
ASCEND_EMU_POWER(ascend_emu::Scalar<T>, LocalTensor<T>, b)
#undef ASCEND_EMU_POWER

template <typename T, bool isReuseSource = false>
void Fmod(const LocalTensor<T>& dst, const LocalTensor<T>& a, const LocalTensor<T>& b,
          const LocalTensor<uint8_t>& scratch, uint32_t count) {
    ASCEND_EMU_REQUIRE(Fmod, real, T);
    apply(ascend_emu::Sequence("Fmod", ascend_emu::kApproximated), ascend_emu::Op::Fmod,
          ascend_emu::plans::kFmod[sizeof(T) == 2], scratch, count, dst.operand(), a.operand(), b.operand());
}
ASCEND_EMU_OTHER_FORMS_OF_TWO(Fmod, LocalTensor<T>, LocalTensor<T>, a)

template <typename T, bool isReuseSource = false>
void Xor(const LocalTensor<T>& dst, const LocalTensor<T>& a, const LocalTensor<T>& b,
         const LocalTensor<uint8_t>& scratch, uint32_t count) {
    ASCEND_EMU_REQUIRE(Xor, bitwise, T);
    apply(ascend_emu::Sequence("Xor"), ascend_emu::Op::Xor,
          ascend_emu::ScratchPlan{1, ascend_emu::kScratchOnSource, sizeof(T)}, scratch, count, dst.operand(),
          a.operand(), b.operand());
}
ASCEND_EMU_OTHER_FORMS_OF_TWO(Xor, LocalTensor<T>, LocalTensor<T>, a)
#undef ASCEND_EMU_OTHER_FORMS_OF_TWO

#define ASCEND_EMU_CLAMP(api, op)                                                                                 \
    template <typename T, bool isReuseSource = false>                                                             \
    void api(const LocalTensor<T>& dst, const LocalTensor<T>& src, ascend_emu::Scalar<T> bound, uint32_t count) { \
        ASCEND_EMU_REQUIRE(api, real, T);                                                                         \
        ascend_emu::Sequence(#api).step(ascend_emu::Op::op, count, dst.operand(), src.operand(), {},              \
                                        ascend_emu::bits_of(bound));                                              \
    }                                                                                                             \
    template <typename T, bool isReuseSource = false>                                                             \
    void api(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<uint8_t>&,                   \
             ascend_emu::Scalar<T> bound, uint32_t count) {                                                       \
        api(dst, src, bound, count);                                                                              \
    }
ASCEND_EMU_CLAMP(ClampMax, Min)
ASCEND_EMU_CLAMP(ClampMin, Max)
#undef ASCEND_EMU_CLAMP

// No terms means the plain instruction.
template <typename T, uint8_t terms, bool isReuseSource = false>
void Exp(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<uint8_t>& scratch, uint32_t count) {
    ASCEND_EMU_REQUIRE(Exp, real, T);
    using namespace ascend_emu;
    const Sequence sequence("Exp");
    if (terms == 0) return sequence.step(Op::Exp, count, dst.operand(), src.operand());
    constexpr ScratchPlan for_float = isReuseSource ? ScratchPlan{2, kNoOverlap} : ScratchPlan{3, plans::kReadFirst};
    constexpr ScratchPlan plan = plan_for<T>(for_float, via_float(4)).in_multiples_of(kBlockBytes / sizeof(T));
    const Footprint footprint = plan.footprint(sequence, scratch, count, dst.operand(), src.operand());
    exponential_series(sequence, terms, count, dst.operand(), src.operand());
    footprint.finish();
    if (isReuseSource && sizeof(T) == 4)
        sequence.clobber(src.operand(), min(count, plan.round(sequence, scratch)) * sizeof(T));
}
template <typename T, uint8_t terms, bool isReuseSource = false>
void Exp(const LocalTensor<T>& dst, const LocalTensor<T>& src, uint32_t count) {
    Exp<T, terms, isReuseSource>(dst, src, LocalTensor<uint8_t>(ascend_emu::spare_ub()), count);
}

// A half is widened, so that only the sum is rounded to it.
template <typename T, typename U, bool isReuseSource = false>
void Axpy(const LocalTensor<T>& dst, const LocalTensor<U>& src, ascend_emu::Scalar<U> scalar,
          const LocalTensor<uint8_t>& scratch, uint32_t count) {
    ASCEND_EMU_REQUIRE(Axpy, real, T);
    ASCEND_EMU_REQUIRE(Axpy, real, U);
    static_assert(sizeof(T) >= sizeof(U), ASCEND_EMU_CHIP " has no Axpy from float into half");
    using namespace ascend_emu;
    const Sequence sequence("Axpy");
    const ScratchPlan plan{(sizeof(T) == 2) + (sizeof(U) == 2)};
    const Footprint footprint = plan.footprint(sequence, scratch, count, dst.operand(), src.operand());
    const Operand product = hidden_row(0), sum = hidden_row(1);
    sequence.convert(count, product, src.operand());
    sequence.step(Op::Mul, count, product, product, {}, bits_of<float>(scalar));
    sequence.convert(count, sum, dst.operand());
    sequence.step(Op::Add, count, sum, sum, product);
    sequence.convert(count, dst.operand(), sum);
    footprint.finish();
}

}  // namespace AscendC
