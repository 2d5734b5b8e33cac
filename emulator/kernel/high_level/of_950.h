// Further high-level calls of Ascend 950
// Broadcasts of any rank, random numbers, the limits of a type, and the functions that have a more precise method.
#pragma once

#include "../basic/calls_of_950.h"
#include "../basic/fill.h"
#include "functions.h"

namespace AscendC {

// The second method of each is the precise one.
#define ASCEND_EMU_METHODS(Name, usual, precise) \
    enum class Name##Algo{usual, precise};       \
    struct Name##Config {                        \
        Name##Algo algo = Name##Algo::usual;     \
    };
ASCEND_EMU_METHODS(Sin, POLYNOMIAL_APPROXIMATION, RADIAN_REDUCTION)
ASCEND_EMU_METHODS(Cos, POLYNOMIAL_APPROXIMATION, RADIAN_REDUCTION)
ASCEND_EMU_METHODS(Atan, TAYLOR_EXPANSION, POLYNOMIAL_APPROXIMATION)
ASCEND_EMU_METHODS(Erf, PADE_APPROXIMATION, SUBSECTION_POLYNOMIAL_APPROXIMATION)
ASCEND_EMU_METHODS(Tanh, INTRINSIC, SUBSECTION_COMPENSATION)
ASCEND_EMU_METHODS(Power, INTRINSIC, DOUBLE_FLOAT_TECH)
#undef ASCEND_EMU_METHODS

constexpr uint32_t FMOD_ITERATION_NUM_MAX = 11;
enum class FmodAlgo { NORMAL, ITERATION_COMPENSATION };
struct FmodConfig {
    FmodAlgo algo = FmodAlgo::NORMAL;
    uint32_t iterationNum = FMOD_ITERATION_NUM_MAX;
};

struct BroadcastTiling {
    uint32_t rank = 0;
};

constexpr uint32_t PHILOX_KEY_SIZE = 2, PHILOX_COUNTER_SIZE = 4;
using PhiloxKey = uint32_t[PHILOX_KEY_SIZE];
using PhiloxCounter = uint32_t[PHILOX_COUNTER_SIZE];
struct PhiloxRandomParams {
    uint32_t stride, row, column;
};

}  // namespace AscendC

namespace ascend_emu {

template <typename Config>
void apply_by_method(Op op, const char* api, const Config& config, uint32_t count, const Operand& dst, const Operand& a,
                     const Operand& b = {}) {
    Instruction instruction{op, api, dst, a, b, {}, first(count)};
    instruction.approximated = true;
    instruction.is_precise = config.algo != Config{}.algo;
    issue(instruction);
}

// Neighbouring axes that are both repeated, or both not, count as one. Each instruction does the last two.
inline void broadcast_axes(const Operand& dst, const Operand& src, uint32_t rank, const uint32_t* to,
                           const uint32_t* from) {
    constexpr uint32_t kMostAxes = 9;
    if (rank == 0 || rank > kMostAxes) refuse("Broadcast of this rank");
    uint32_t sizes[kMostAxes + 1] = {1, 1}, steps[kMostAxes + 1] = {}, axes = 0;  // from the innermost on
    for (uint32_t axis = rank, below = 1; axis-- > 0; below *= from[axis]) {
        if (to[axis] == 0) return;
        if (from[axis] != to[axis] && from[axis] != 1) refuse("Broadcast along an axis of more than one element");
        if (to[axis] == 1) continue;
        const uint32_t step = from[axis] == 1 ? 0 : below;
        if (axes && (step == 0) == (steps[axes - 1] == 0)) {
            sizes[axes - 1] *= to[axis];
        } else {
            sizes[axes] = to[axis];
            steps[axes++] = step;
        }
    }
    uint32_t planes = 1;
    for (uint32_t axis = 2; axis < axes; ++axis) planes *= sizes[axis];
    const Sequence sequence("Broadcast");
    for (uint32_t plane = 0; plane < planes; ++plane) {
        uint32_t offset = 0;
        for (uint32_t axis = 2, rest = plane; axis < axes; rest /= sizes[axis++])
            offset += rest % sizes[axis] * steps[axis];
        sequence.rearrange(skip(dst, plane * sizes[1] * sizes[0]), skip(src, offset), sizes[1], sizes[0], sizes[0], 1,
                           steps[1], steps[0]);
    }
}

// Philox-4x32 of Salmon and others: the four words for a counter that has been advanced so far.
inline void philox(uint32_t rounds, const uint32_t* key, const uint32_t* counter, uint64_t advance, uint32_t* words) {
    for (int i = 0; i < 4; advance >>= 32, ++i) words[i] = advance += counter[i];
    for (uint32_t round = 0; round < rounds; ++round) {
        const uint64_t low = uint64_t{0xD2511F53} * words[0], high = uint64_t{0xCD9E8D57} * words[2];
        words[0] = high >> 32 ^ words[1] ^ (key[0] + round * 0x9E3779B9);
        words[2] = low >> 32 ^ words[3] ^ (key[1] + round * 0xBB67AE85);
        words[1] = high;
        words[3] = low;
    }
}

}  // namespace ascend_emu

namespace AscendC {

#define ASCEND_EMU_OF_ONE(api)                                                                                    \
    template <typename T, bool isReuseSource, ASCEND_EMU_CONFIG(api##Config) config>                              \
    void api(const LocalTensor<T>& dst, const LocalTensor<T>& src, uint32_t count) {                              \
        apply_by_method(ascend_emu::Op::api, #api, config, count, dst.operand(), src.operand());                  \
    }                                                                                                             \
    template <typename T, bool isReuseSource, ASCEND_EMU_CONFIG(api##Config) config>                              \
    void api(const LocalTensor<T>& dst, const LocalTensor<T>& src) {                                              \
        api<T, isReuseSource, config>(dst, src, src.GetSize());                                                   \
    }                                                                                                             \
    template <typename T, bool isReuseSource, ASCEND_EMU_CONFIG(api##Config) config, typename... Count>           \
    void api(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<uint8_t>&, Count... count) { \
        api<T, isReuseSource, config>(dst, src, count...);                                                        \
    }
ASCEND_EMU_OF_ONE(Sin)
ASCEND_EMU_OF_ONE(Cos)
ASCEND_EMU_OF_ONE(Atan)
ASCEND_EMU_OF_ONE(Erf)
ASCEND_EMU_OF_ONE(Tanh)
#undef ASCEND_EMU_OF_ONE

#define ASCEND_EMU_OF_TWO(api, A, B)                                                                           \
    template <typename T, bool isReuseSource, ASCEND_EMU_CONFIG(api##Config) config>                           \
    void api(const LocalTensor<T>& dst, const A& a, const B& b, uint32_t count) {                              \
        const ascend_emu::Sequence sequence(#api);                                                             \
        apply_by_method(ascend_emu::Op::api, #api, config, count, dst.operand(), as_operand(sequence, a),      \
                        as_operand(sequence, b));                                                              \
    }                                                                                                          \
    template <typename T, bool isReuseSource, ASCEND_EMU_CONFIG(api##Config) config>                           \
    void api(const LocalTensor<T>& dst, const A& a, const B& b, const LocalTensor<uint8_t>&, uint32_t count) { \
        api<T, isReuseSource, config>(dst, a, b, count);                                                       \
    }
ASCEND_EMU_OF_TWO(Fmod, LocalTensor<T>, LocalTensor<T>)
ASCEND_EMU_OF_TWO(Power, LocalTensor<T>, LocalTensor<T>)
ASCEND_EMU_OF_TWO(Power, LocalTensor<T>, ascend_emu::Scalar<T>)
ASCEND_EMU_OF_TWO(Power, ascend_emu::Scalar<T>, LocalTensor<T>)
#undef ASCEND_EMU_OF_TWO

#define ASCEND_EMU_BITWISE(op)                                                                                        \
    template <typename T>                                                                                             \
    void Bitwise##op(const LocalTensor<T>& dst, const LocalTensor<T>& a, const LocalTensor<T>& b, uint32_t count) {   \
        ascend_emu::Sequence("Bitwise" #op).step(ascend_emu::Op::op, count, dst.operand(), a.operand(), b.operand()); \
    }
ASCEND_EMU_BITWISE(And)
ASCEND_EMU_BITWISE(Or)
ASCEND_EMU_BITWISE(Xor)
#undef ASCEND_EMU_BITWISE

template <typename T>
void BitwiseNot(const LocalTensor<T>& dst, const LocalTensor<T>& src, uint32_t count) {
    ascend_emu::Sequence("BitwiseNot").step(ascend_emu::Op::Not, count, dst.operand(), src.operand());
}

template <typename T, int constRank = -1, uint32_t* constDstShape = nullptr, uint32_t* constSrcShape = nullptr>
void GetBroadcastTilingInfo(uint32_t rank, const uint32_t*, const uint32_t*, bool srcInnerPad,
                            BroadcastTiling& tiling) {
    if (srcInnerPad) ascend_emu::unsupported("Broadcast with srcInnerPad");
    tiling.rank = rank;
}

template <typename T, int constRank = -1, uint32_t* constDstShape = nullptr, uint32_t* constSrcShape = nullptr,
          bool constSrcInnerPad = false>
void Broadcast(const LocalTensor<T>& dst, const LocalTensor<T>& src, const uint32_t* dstShape, const uint32_t* srcShape,
               BroadcastTiling* tiling) {
    ascend_emu::broadcast_axes(dst.operand(), src.operand(), tiling->rank, dstShape, srcShape);
}

// A float takes the low 23 bits of its word as a fraction.
template <uint16_t Rounds = 7, typename T>
void PhiloxRandom(const LocalTensor<T>& dst, const PhiloxKey& key, const PhiloxCounter& counter,
                  const PhiloxRandomParams& p) {
    using namespace ascend_emu;
    constexpr uint32_t kLanes = kRegisterBytes / sizeof(T);
    by_registers<T>("PhiloxRandom", p.row * p.column, [&](uint32_t done, const Predicate& mask) {
        uint32_t words[kLanes];
        for (uint32_t lane = 0, at = done; lane < kLanes; lane += 4, at += 4)
            philox(Rounds, key, counter, (uint64_t{at / p.column} * p.stride + at % p.column) / 4, words + lane);
        for (uint32_t& word : words) word = std::is_same_v<T, float> ? bits_of((word & 0x7fffff) * 0x1p-23f) : word;
        Vector<T> lanes;
        fill_register("PhiloxRandom", lanes, 0, nullptr);
        __builtin_memcpy(lanes.bytes, words, sizeof(words));
        store("PhiloxRandom", dst, done, lanes, mask);
    });
}

template <uint16_t Rounds = 7, typename T>
void PhiloxRandom(const LocalTensor<T>& dst, const PhiloxKey& key, const PhiloxCounter& counter, uint16_t count) {
    PhiloxRandom<Rounds>(dst, key, counter, PhiloxRandomParams{count, 1, count});
}

template <typename T>
struct NumericLimits {
private:
    static constexpr int kBits = 8 * sizeof(T);
    static constexpr bool kIsReal = !std::is_integral_v<T>;
    static constexpr int kFraction = sizeof(T) == 4 ? 23 : std::is_same_v<T, half> ? 10 : 7;
    static constexpr uint64_t kSign = uint64_t{1} << (kBits - 1), kInfinity = (kSign - 1) >> kFraction << kFraction;
    static constexpr uint64_t kLargest = kIsReal ? kInfinity - 1 : std::is_signed_v<T> ? kSign - 1 : UINT64_MAX;
    static constexpr uint64_t kLowest = kIsReal ? kSign | kLargest : std::is_signed_v<T> ? kSign : 0;
    using Bits = std::conditional_t<
        sizeof(T) == 1, uint8_t,
        std::conditional_t<sizeof(T) == 2, uint16_t, std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>>>;

public:
#define ASCEND_EMU_LIMIT(name, bits)                                                     \
    static constexpr T name() { return __builtin_bit_cast(T, static_cast<Bits>(bits)); } \
    static void name(const LocalTensor<T>& dst, uint32_t count) { Duplicate(dst, name(), count); }
    ASCEND_EMU_LIMIT(Max, kLargest)
    ASCEND_EMU_LIMIT(Lowest, kLowest)
    ASCEND_EMU_LIMIT(Min, kIsReal ? uint64_t{1} << kFraction : kLowest)
    ASCEND_EMU_LIMIT(Infinity, kInfinity)
    ASCEND_EMU_LIMIT(NegativeInfinity, kSign | kInfinity)
    ASCEND_EMU_LIMIT(QuietNaN, kInfinity | uint64_t{1} << (kFraction - 1))
    ASCEND_EMU_LIMIT(SignalingNaN, kInfinity | uint64_t{1} << (kFraction - 2))
    ASCEND_EMU_LIMIT(DeNormMin, 1)
#undef ASCEND_EMU_LIMIT
};

}  // namespace AscendC
