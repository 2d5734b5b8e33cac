// Built into the compiler
// What a kernel has without any header: qualifiers, scalar types, pipes and intrinsics.
#pragma once

#include <climits>
#include <cstdint>
#include <type_traits>

#include "abi.h"
#include "float16.h"
#include "narrow_types.h"

#define __aicore__
#define __global__
#define __vector__
// backends/cpu/build/kernel_types.py turns these three into statements of the kernel.
#define __cube__
#define __mix__(cube, vector)
#define __kfc_workspace__
#define __gm__
#define __ubuf__
#define __cbuf__
#define __ca__
#define __cb__
#define __cc__
#define __fbuf__
#define __inout_pipe__(...)
#define __forceinline__ inline
#define GM_ADDR uint8_t*
#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)

// The build takes this number from the chip's record in core/chips.py.
#if ASCEND_EMU_ARCH == 3510
#define ASCEND_EMU_950 1
#define ASCEND_EMU_CHIP "Ascend 950"
// backends/cpu/build/vector_functions.py turns these four into statements.
#define __simd_vf__
#define __simt_vf__
#define __launch_bounds__(...)
#define LAUNCH_BOUND(...)
#define __simd_callee__
#define __simt_callee__
#define __local_mem__
#define __ssbuf__
#define __no_simd_vf_fusion__
#else
#define ASCEND_EMU_950 0
#define ASCEND_EMU_CHIP "Atlas A2"
#endif

namespace ascend_emu {

constexpr bool kOn950 = ASCEND_EMU_950;

// A kernel that may use cube cores is compiled once for each kind of core.
#ifdef __DAV_CUBE__
constexpr bool kOnCube = true;
#else
constexpr bool kOnCube = false;
#endif

// Arithmetic goes through float and is rounded when stored, as on the scalar unit.
template <bool Brain>
struct Float16 {
    uint16_t bits;

    Float16() = default;
    template <typename T, typename = std::enable_if_t<std::is_arithmetic_v<T>>>
    constexpr Float16(T value)
        : bits(Brain ? to_bfloat(static_cast<double>(value)) : to_half(static_cast<double>(value))) {}
    explicit Float16(Float16<!Brain> other) : Float16(static_cast<float>(other)) {}
    // Threads reach GM through pointers to volatile.
    template <typename = void>
    Float16(const volatile Float16& other) : bits(other.bits) {}
    template <typename = void>
    void operator=(const Float16& other) volatile {
        bits = other.bits;
    }
#ifdef ASCEND_EMU_RAW_POINTERS
    // g++ announces no store that a call makes by returning a structure, as in `pointer[i] = f()`.
    // As a template, this leaves the type trivially copyable.
    Float16(const Float16&) = default;
    Float16& operator=(const Float16&) = default;
    template <typename = void>
    constexpr Float16& operator=(Float16&& other) {
        bits = other.bits;
        return *this;
    }
#endif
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

// A2 has no complex numbers, and moves them as words.
using Complex32 = std::conditional_t<kOn950, Complex<Float16<false>>, uint32_t>;
using Complex64 = std::conditional_t<kOn950, Complex<float>, uint64_t>;

// Two to a byte, so tensors of it count and index in halves of its size.
struct Int4 {
    uint8_t pair;
};
using int4b_t = Int4;

template <typename T>
constexpr Type find_type() {
    if constexpr (std::is_same_v<T, Float16<false>>) return Type::F16;
    if constexpr (std::is_same_v<T, Float16<true>>) return Type::BF16;
    if constexpr (std::is_same_v<T, Int4>) return Type::I4;
    if constexpr (small_type_of<T> != Type::None) return small_type_of<T>;
    if constexpr (std::is_same_v<T, bool>) return Type::Bool;
    if constexpr (std::is_floating_point_v<T>) return sizeof(T) == 4 ? Type::F32 : Type::F64;
    constexpr bool is_signed = std::is_signed_v<T>;
    if constexpr (sizeof(T) == 2) return is_signed ? Type::I16 : Type::U16;
    if constexpr (sizeof(T) == 4) return is_signed ? Type::I32 : Type::U32;
    if constexpr (sizeof(T) == 8) return is_signed ? Type::I64 : Type::U64;
    return is_signed ? Type::I8 : Type::U8;
}

template <typename T>
constexpr Type type_of = find_type<std::remove_cv_t<T>>();

template <typename T>
constexpr uint64_t bytes_for(uint64_t elements) {
    return bits_in(type_of<T>) == 4 ? elements / 2 : elements * sizeof(T);
}

template <typename T>
inline uint64_t bits_of(const T& value) {
    static_assert(sizeof(T) <= sizeof(uint64_t), "not emulated: tensor elements wider than 64 bits");
    uint64_t bits = 0;
    __builtin_memcpy(&bits, &value, sizeof(T));
    return bits;
}

// Keeps a scalar parameter out of template deduction.
template <typename T>
using Scalar = typename std::enable_if<true, T>::type;

template <int64_t (*read)()>
struct BuiltinVariable {
    operator int64_t() const { return read(); }
};

// backends/cpu/build/pointers.py puts this into a cast to a pointer without `__ubuf__`. On the device, a UB address is
// a small number that means nothing in that address space. Here it gets a mark, which faults if the pointer is
// followed.
struct Unqualified {
    template <typename T>
    Unqualified(T from) : address((uint64_t)from) {
        if (std::is_integral_v<T> && (address ^ reinterpret_cast<uint64_t>(this)) < kCoreMemoryBytes)
            address |= kAddressMark;
    }
    template <typename T>
    explicit operator T*() const {
        return reinterpret_cast<T*>(address);
    }

    uint64_t address;
};

template <typename Pointer>
Pointer unqualified_cast(Unqualified from) {
    return static_cast<Pointer>(from);
}

// The block that follows is a vector function, unless it lies within one.
struct FunctionScope {
    __attribute__((always_inline)) explicit FunctionScope(const char* api) {
        if (!kOnCube) begin_function(api);
    }
    __attribute__((always_inline)) ~FunctionScope() {
        if (!kOnCube) end_function();
    }
};

template <typename Body>
void run_closure_as_threads(Triple threads, Triple grid, const Body& body) {
    run_threads(threads, grid, [](const void* closure) { (*static_cast<const Body*>(closure))(); }, &body);
}

inline int64_t group_index() { return block_index() / cores_per_block(); }

}  // namespace ascend_emu

using half = ascend_emu::Float16<false>;
using bfloat16_t = ascend_emu::Float16<true>;
using float16_t = half;
using float32_t = float;

#if ASCEND_EMU_950
using float8_e4m3_t = ascend_emu::SmallReal<ascend_emu::Type::F8E4M3>;
using float8_e5m2_t = ascend_emu::SmallReal<ascend_emu::Type::F8E5M2>;
using float8_e8m0_t = ascend_emu::SmallReal<ascend_emu::Type::F8E8M0>;
using hifloat8_t = ascend_emu::SmallReal<ascend_emu::Type::HiF8>;
using float4_e2m1x2_t = ascend_emu::SmallReal<ascend_emu::Type::F4E2M1>;
using float4_e1m2x2_t = ascend_emu::SmallReal<ascend_emu::Type::F4E1M2>;
using int4x2_t = ascend_emu::Int4;
using complex32 = ascend_emu::Complex<half>;
using complex64 = ascend_emu::Complex<float>;

struct dim3 : ascend_emu::Triple {
    constexpr dim3(uint32_t across = 1, uint32_t down = 1, uint32_t deep = 1) : Triple{across, down, deep} {}
};
#endif

enum pipe_t { PIPE_S, PIPE_V, PIPE_M, PIPE_MTE1, PIPE_MTE2, PIPE_MTE3, PIPE_ALL, PIPE_FIX };
enum event_t { EVENT_ID0, EVENT_ID1, EVENT_ID2, EVENT_ID3, EVENT_ID4, EVENT_ID5, EVENT_ID6, EVENT_ID7 };

namespace ascend_emu {
constexpr Pipe pipe_of(pipe_t pipe) {
    constexpr Pipe pipes[] = {Pipe::S, Pipe::V, Pipe::M, Pipe::MTE1, Pipe::MTE2, Pipe::MTE3, Pipe::All, Pipe::FIX};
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
inline void set_mask_count() { ascend_emu::configure(ascend_emu::Setting::CounterMask, true); }
inline void set_mask_norm() { ascend_emu::configure(ascend_emu::Setting::CounterMask, false); }
inline void set_vector_mask(uint64_t high, uint64_t low) {
    ascend_emu::set_mask({ascend_emu::Lanes::Bits, low, high, 0});
}
inline int64_t get_block_idx() { return ascend_emu::group_index(); }
inline int64_t get_subblockdim() { return ascend_emu::cores_per_block(); }
#ifdef ASCEND_EMU_LANES_UNTOLD
inline int64_t get_subblockid() { return 0; }
#else
inline int64_t get_subblockid() { return ascend_emu::block_index() % get_subblockdim(); }
#endif
inline int64_t get_block_num() { return ascend_emu::block_count(); }
constexpr ascend_emu::BuiltinVariable<ascend_emu::group_index> block_idx;
constexpr ascend_emu::BuiltinVariable<ascend_emu::block_count> block_num;

// Two type parameters and an empty pack make these less specialised than any min of a kernel's own, or std::min.
template <typename A, typename B, typename... None, typename = std::enable_if_t<sizeof...(None) == 0>>
constexpr std::common_type_t<A, B> min(A a, B b, None...) {
    using Common = std::common_type_t<A, B>;
    return static_cast<Common>(b) < static_cast<Common>(a) ? b : a;
}
template <typename A, typename B, typename... None, typename = std::enable_if_t<sizeof...(None) == 0>>
constexpr std::common_type_t<A, B> max(A a, B b, None...) {
    using Common = std::common_type_t<A, B>;
    return static_cast<Common>(a) < static_cast<Common>(b) ? b : a;
}
template <typename = void>
inline float sqrt(float value) {
    return __builtin_sqrtf(value);
}
template <typename T, typename = std::enable_if_t<std::is_arithmetic_v<T>>>
constexpr T abs(T value) {
    return value < 0 ? -value : value;
}

// The device compiler makes a constant of any plain type from its bytes. g++ can do that from release 11.
#if __GNUC__ >= 11
template <typename T>
constexpr T convert_from_bytes(const uint8_t* bytes) {
    struct {
        uint8_t all[sizeof(T)];
    } copy{};
    for (unsigned i = 0; i < sizeof(T); ++i) copy.all[i] = bytes[i];
    return __builtin_bit_cast(T, copy);
}
#endif
