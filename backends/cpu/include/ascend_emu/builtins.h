// What the device compiler provides without any header: qualifiers, scalar types, pipes and intrinsics.
#pragma once

#include <climits>
#include <cstdint>
#include <type_traits>

#include "abi.h"
#include "float16.h"

#define __aicore__
#define __global__
#define __gm__
#define __ubuf__
#define __inout_pipe__(...)
#define __forceinline__ inline
#define GM_ADDR uint8_t*

namespace ascend_emu {

// Arithmetic goes through float and is rounded when stored, as on the scalar unit.
template <bool Brain>
struct Float16 {
    uint16_t bits;

    Float16() = default;
    template <typename T, typename = std::enable_if_t<std::is_arithmetic_v<T>>>
    constexpr Float16(T value)
        : bits(Brain ? to_bfloat(static_cast<double>(value)) : to_half(static_cast<double>(value))) {}
    explicit Float16(Float16<!Brain> other) : Float16(static_cast<float>(other)) {}
    constexpr operator float() const { return Brain ? bfloat_to_float(bits) : half_to_float(bits); }
    constexpr Float16 operator-() const {
        Float16 negated = *this;
        negated.bits ^= 0x8000;
        return negated;
    }
    Float16& operator+=(float other) { return *this = *this + other; }
    Float16& operator-=(float other) { return *this = *this - other; }
    Float16& operator*=(float other) { return *this = *this * other; }
    Float16& operator/=(float other) { return *this = *this / other; }
};

template <typename T>
constexpr Type type_of() {
    using U = std::remove_cv_t<T>;
    if constexpr (std::is_same_v<U, Float16<false>>) return Type::F16;
    if constexpr (std::is_same_v<U, Float16<true>>) return Type::BF16;
    if constexpr (std::is_same_v<U, bool>) return Type::Bool;
    if constexpr (std::is_floating_point_v<U>) return sizeof(U) == 4 ? Type::F32 : Type::F64;
    constexpr bool is_signed = std::is_signed_v<U>;
    if constexpr (sizeof(U) == 2) return is_signed ? Type::I16 : Type::U16;
    if constexpr (sizeof(U) == 4) return is_signed ? Type::I32 : Type::U32;
    if constexpr (sizeof(U) == 8) return is_signed ? Type::I64 : Type::U64;
    return is_signed ? Type::I8 : Type::U8;
}

template <typename T>
inline uint64_t bits_of(const T& value) {
    uint64_t bits = 0;
    __builtin_memcpy(&bits, &value, sizeof(T));
    return bits;
}

// Keeps a scalar parameter out of template deduction.
template <typename T>
using Scalar = typename std::enable_if<true, T>::type;

}  // namespace ascend_emu

using half = ascend_emu::Float16<false>;
using bfloat16_t = ascend_emu::Float16<true>;
using float16_t = half;
using float32_t = float;

enum pipe_t { PIPE_S, PIPE_V, PIPE_M, PIPE_MTE1, PIPE_MTE2, PIPE_MTE3, PIPE_ALL, PIPE_FIX };
enum event_t { EVENT_ID0, EVENT_ID1, EVENT_ID2, EVENT_ID3, EVENT_ID4, EVENT_ID5, EVENT_ID6, EVENT_ID7 };

namespace ascend_emu {
constexpr Pipe pipe_of(pipe_t pipe) {
    constexpr Pipe pipes[] = {Pipe::S, Pipe::V, Pipe::Cube, Pipe::Cube, Pipe::MTE2, Pipe::MTE3, Pipe::All, Pipe::Cube};
    return pipes[pipe];
}
}  // namespace ascend_emu

inline void set_flag(pipe_t from, pipe_t to, int32_t id) {
    ascend_emu::set_flag(ascend_emu::pipe_of(from), ascend_emu::pipe_of(to), id);
}
inline void wait_flag(pipe_t from, pipe_t to, int32_t id) {
    ascend_emu::wait_flag(ascend_emu::pipe_of(from), ascend_emu::pipe_of(to), id);
}
inline void pipe_barrier(pipe_t pipe) { ascend_emu::barrier(ascend_emu::pipe_of(pipe)); }
inline int64_t get_block_idx() { return ascend_emu::block_index(); }
inline int64_t get_block_num() { return ascend_emu::block_count(); }

// Two type parameters make these less specialised than a kernel's own min, or std::min.
template <typename A, typename B>
constexpr std::common_type_t<A, B> min(A a, B b) {
    using Common = std::common_type_t<A, B>;
    return static_cast<Common>(b) < static_cast<Common>(a) ? b : a;
}
template <typename A, typename B>
constexpr std::common_type_t<A, B> max(A a, B b) {
    using Common = std::common_type_t<A, B>;
    return static_cast<Common>(a) < static_cast<Common>(b) ? b : a;
}
template <typename = void>
inline float sqrt(float value) {
    return __builtin_sqrtf(value);
}
