// Registers with an element type, and what the register API and the intrinsics both do with them.
#pragma once

#include <initializer_list>
#include <utility>

#include "../basic/cast.h"
#include "../basic/compare.h"

namespace ascend_emu {

template <typename T>
struct Vector : Register {
    using ActualT = T;
    using RegType = Vector;

    Vector() {}
    template <typename Other, typename = typename Other::RegType>
    explicit Vector(const Other& other) : Register(reinterpret_cast<const Register&>(other)) {}
};

// It keeps the block of an unaligned load for the next. What it keeps of stores is with the engine.
struct CarryRegister {
    static constexpr uint32_t kUnprimed = UINT32_MAX;

    uint32_t block = kUnprimed;
};

struct AddressRegister {
    uint32_t bytes = 0, step = 0;  // the latter is that of the innermost loop
};

// Libraries wrap registers in types of their own, which all name the register's type alike.
template <typename R>
using LaneOf = typename R::RegType::ActualT;
template <typename R, typename = void>
constexpr bool is_register = false;
template <typename R>
constexpr bool is_register<R, std::void_t<LaneOf<R>>> = true;
// A pair has the low halves of its elements in one register, and the high halves in the other.
template <typename R>
constexpr bool is_pair = sizeof(R) > sizeof(Register);

template <typename R>
__attribute__((always_inline)) inline Register& register_of(const R& holder, int number = 0) {
    return const_cast<Register*>(reinterpret_cast<const Register*>(&holder))[number];
}

constexpr Type unsigned_type(uint32_t bytes) {
    return bytes == 1 ? Type::U8 : bytes == 2 ? Type::U16 : bytes == 4 ? Type::U32 : Type::U64;
}

template <typename R>
constexpr Type lane_type = type_of<LaneOf<R>>;
// This is the type in which a register's elements are placed, and not computed on.
template <typename R>
constexpr Type placed_type =
    lane_type<R> >= Type::I8 && lane_type<R> <= Type::F32 ? lane_type<R> : unsigned_type(sizeof(LaneOf<R>));
template <typename R>
constexpr Type bits_type = unsigned_type(sizeof(LaneOf<R>));
// The bytes of a mask that each element has.
template <typename R>
constexpr uint32_t lane_width = sizeof(LaneOf<R>) / (is_pair<R> ? 2 : 1);

// A pointer into UB is the address itself, or ends with it.
template <typename T>
__attribute__((always_inline)) inline uint32_t ub_address(T* pointer) {
    return reinterpret_cast<uint64_t>(pointer) % kCoreMemoryBytes;
}

template <typename T>
T lane_of(const Register& source, uint32_t lane) {
    T value;
    __builtin_memcpy(static_cast<void*>(&value), source.bytes + lane * sizeof(T), sizeof(T));
    return value;
}

// Lane i of the result is lane choose(i) of the two sources laid end to end.
template <typename Choose>
void pick(const char* api, Type type, Register& dst, const Register& a, const Register& b, Choose choose) {
    int16_t picks[kRegisterBytes];
    for (uint32_t lane = 0; lane < kRegisterBytes / size_of(type); ++lane) picks[lane] = choose(lane);
    pick_lanes(api, type, dst, a, b, picks);
}

// Makes two registers of two, with choose(i) for lane i of the results laid end to end.
template <typename Choose>
void pick_two(const char* api, Type type, Register& first, Register& second, const Register& a, const Register& b,
              Choose choose) {
    const uint32_t lanes = kRegisterBytes / size_of(type);
    Register kept;
    pick(api, type, kept, a, b, choose);
    pick(api, type, second, a, b, [&](uint32_t lane) { return choose(lanes + lane); });
    first = kept;
}

inline void interleave(const char* api, Type type, Register& first, Register& second, const Register& a,
                       const Register& b) {
    const uint32_t lanes = kRegisterBytes / size_of(type);
    pick_two(api, type, first, second, a, b, [=](uint32_t lane) { return lane % 2 * lanes + lane / 2; });
}

inline void deinterleave(const char* api, Type type, Register& even, Register& odd, const Register& a,
                         const Register& b) {
    const uint32_t lanes = kRegisterBytes / size_of(type);
    pick_two(api, type, even, odd, a, b, [=](uint32_t lane) { return lane % lanes * 2 + lane / lanes; });
}

// Gives each lane of `dst` the value that `compute` returns for it. The sources are named for the trackers.
template <typename T, typename Compute>
void set_lanes(const char* api, Register& dst, const Register* a, const Register* b, Compute compute) {
    T values[kRegisterBytes / sizeof(T)];
    for (uint32_t lane = 0; lane < kRegisterBytes / sizeof(T); ++lane) values[lane] = static_cast<T>(compute(lane));
    set_register(api, type_of<T>, dst, reinterpret_cast<const uint8_t*>(values), a, b);
}

template <typename Choose>
Predicate mask_from(Choose choose) {
    Predicate made;
    for (uint32_t bit = 0; bit < kRegisterBytes; ++bit) made.set(bit, choose(bit));
    return made;
}

inline Predicate unpacked_mask(const Predicate& mask, bool high) {
    return mask_from([&](uint32_t bit) { return bit % 2 == 0 && mask[high * kRegisterBytes / 2 + bit / 2]; });
}

inline Predicate packed_mask(const Predicate& mask, bool high) {
    return mask_from(
        [&](uint32_t bit) { return bit / (kRegisterBytes / 2) == high && mask[bit * 2 % kRegisterBytes]; });
}

// The elements of a register or a pair, as one or two plain registers.
template <typename R, bool = is_pair<R>>
struct Unpaired {
    static constexpr int kParts = 1;

    __attribute__((always_inline)) Unpaired(const char*, const R& holder) : only(register_of(holder)) {}
    __attribute__((always_inline)) Register& operator[](int) { return only; }
    __attribute__((always_inline)) static const Predicate& part_of(const Predicate& mask, int) { return mask; }
    void put_back() {}

    Register& only;
};

template <typename R>
struct Unpaired<R, true> {
    static constexpr int kParts = 2;
    static constexpr Type kHalves = unsigned_type(lane_width<R>);

    Unpaired(const char* call, const R& holder) : api(call), low(register_of(holder)), high(register_of(holder, 1)) {
        if (low.history.maker != Register::kUnset) interleave(api, kHalves, parts[0], parts[1], low, high);
    }
    Register& operator[](int part) { return parts[part]; }
    static Predicate part_of(const Predicate& mask, int part) { return unpacked_mask(mask, part); }
    void put_back() { deinterleave(api, kHalves, low, high, parts[0], parts[1]); }

    const char* api;
    Register &low, &high;
    Register parts[2];
};

template <typename R>
constexpr void require_arithmetic() {
    static_assert(!is_complex<LaneOf<R>>, "not emulated: arithmetic on complex numbers");
    static_assert(lane_type<R> <= Type::F32, ASCEND_EMU_CHIP " only converts, moves and fills this element type");
}

template <typename D, typename A, typename B>
__attribute__((always_inline)) inline void apply(const RegisterWork& work, D& dst, const A& a, const B& b,
                                                 const Predicate& mask, uint64_t scalar = 0) {
    Unpaired<D> result(work.api, dst);
    Unpaired<A> first(work.api, a);
    if constexpr (is_register<B>) {
        Unpaired<B> second(work.api, b);
        for (int part = 0; part < result.kParts; ++part) {
            const Predicate& active = result.part_of(mask, part);
            compute_register(work, result[part], &first[part], &second[part], &active, 0);
        }
    } else {
        for (int part = 0; part < result.kParts; ++part) {
            const Predicate& active = result.part_of(mask, part);
            compute_register(work, result[part], &first[part], nullptr, &active, scalar);
        }
    }
    result.put_back();
}

constexpr bool works_on_bits(Op op) { return op == Op::And || op == Op::Or || op == Op::Xor || op == Op::Not; }
constexpr bool needs_a_divider(Op op) { return op == Op::Div || op == Op::Exp || op == Op::Ln || op == Op::Sqrt; }

// `b` is a register, a scalar, or for an operation on one source, nullptr.
template <Op op, typename D, typename A, typename B>
__attribute__((always_inline)) inline void lanewise(const char* api, D& dst, const A& a, const B& b,
                                                    const Predicate& mask, bool merges = false,
                                                    bool keeps_subnormals = false) {
    constexpr bool is_placed = op == Op::Select || op == Op::Move;
    if constexpr (!is_placed && !works_on_bits(op)) require_arithmetic<D>();
    static_assert(!needs_a_divider(op) || lane_type<D> != Type::BF16,
                  ASCEND_EMU_CHIP " has no Div, Exp, Ln or Sqrt for bfloat16");
    constexpr Type type = is_placed ? placed_type<D> : works_on_bits(op) ? bits_type<D> : lane_type<D>;
    if constexpr (is_register<B>) {
        apply({api, op, type, type, type, merges, keeps_subnormals}, dst, a, b, mask);
    } else if constexpr (std::is_null_pointer_v<B>) {
        apply({api, op, type, type, Type::None, merges, keeps_subnormals}, dst, a, b, mask);
    } else {
        apply({api, op, type, type, Type::None, merges}, dst, a, b, mask, bits_of(static_cast<LaneOf<D>>(b)));
    }
}

template <typename D, typename S>
__attribute__((always_inline)) inline void fill_register(const char* api, D& dst, S value, const Predicate* mask,
                                                         bool merges = false) {
    using Lane = LaneOf<D>;
    uint64_t bits;
    if constexpr (sizeof(S) == sizeof(Lane) && (std::is_class_v<S> && std::is_same_v<S, Lane>)) {
        bits = bits_of(value);
    } else if constexpr (lane_type<D> == Type::I4) {
        bits = static_cast<uint8_t>(value);
    } else {
        bits = bits_of(static_cast<Lane>(value));
    }
    constexpr Type type = is_pair<D> ? unsigned_type(lane_width<D>) : placed_type<D>;
    const RegisterWork work{api, Op::Duplicate, type, Type::None, Type::None, merges};
    compute_register(work, register_of(dst), nullptr, nullptr, mask, bits);
    if constexpr (is_pair<D>)
        compute_register(work, register_of(dst, 1), nullptr, nullptr, mask, bits >> bits_in(type));
}

template <typename D, typename A>
void spread_lane(const char* api, D& dst, const A& source, bool highest, const Predicate& mask, bool merges) {
    constexpr uint32_t width = lane_width<D>;
    const int16_t chosen = highest ? kRegisterBytes / width - 1 : 0, other = merges ? kKeptLane : kZeroLane;
    for (int half = 0; half <= is_pair<D>; ++half) {
        const Register& from = register_of(source, half);
        pick(api, is_pair<D> ? unsigned_type(width) : placed_type<D>, register_of(dst, half), from, from,
             [&](uint32_t lane) { return mask[lane * width] ? chosen : other; });
    }
}

template <typename D, typename S>
void count_lanes(const char* api, D& dst, S start, bool falls) {
    using Lane = LaneOf<D>;
    constexpr uint32_t lanes = kRegisterBytes / lane_width<D>;
    Unpaired<D> result(api, dst);
    for (int part = 0; part < result.kParts; ++part) {
        set_lanes<Lane>(api, result[part], nullptr, nullptr, [&](uint32_t lane) {
            const uint32_t number = part * lanes / 2 + lane;
            return static_cast<Lane>(start) + static_cast<int32_t>(falls ? lanes - 1 - number : number);
        });
    }
    result.put_back();
}

template <typename A, typename B>
void compare_lanes(const char* api, Relation relation, Predicate& dst, const A& a, const B& b, const Predicate& mask) {
    require_arithmetic<A>();
    RegisterWork work{api, Op::Compare, Type::Bit, lane_type<A>};
    work.relation = relation;
    Unpaired<A> first(api, a);
    Predicate results[2];
    for (int part = 0; part < first.kParts; ++part) {
        if constexpr (is_register<B>) {
            compare_registers(work, results[part], first[part], &Unpaired<B>(api, b)[part], first.part_of(mask, part),
                              0);
        } else {
            compare_registers(work, results[part], first[part], nullptr, first.part_of(mask, part),
                              bits_of(static_cast<LaneOf<A>>(b)));
        }
    }
    if constexpr (is_pair<A>) {
        dst = mask_from([&](uint32_t bit) { return results[bit / (kRegisterBytes / 2)][bit * 2 % kRegisterBytes]; });
    } else {
        dst = results[0];
    }
}

template <typename D, typename A>
void reduce_lanes(const char* api, Op op, Fold fold, D& dst, const A& source, const Predicate& mask) {
    require_arithmetic<A>();
    static_assert(lane_type<A> != Type::BF16, ASCEND_EMU_CHIP " has no reductions of bfloat16");
    RegisterWork work{api, op, lane_type<D>, lane_type<A>};
    work.fold = fold;
    if constexpr (!is_pair<A>) {
        compute_register(work, register_of(dst), &register_of(source), nullptr, &mask, 0);
    } else {
        Unpaired<A> parts(api, source);
        Unpaired<D> result(api, dst);
        Predicate active[] = {parts.part_of(mask, 0), parts.part_of(mask, 1)}, first_lane;
        for (int part = 0; part < 2; ++part)
            compute_register(work, parts[part], &parts[part], nullptr, &active[part], 0);
        first_lane.set(0, true);
        const Op joining = fold == Fold::Sum ? Op::Add : fold == Fold::Max ? Op::Max : Op::Min;
        compute_register({api, joining, work.result, work.result, work.result}, result[0], &parts[0], &parts[1],
                         &first_lane, 0);
        compute_register({api, Op::Duplicate, work.result, Type::None}, result[1], nullptr, nullptr, nullptr, 0);
        result.put_back();
    }
}

struct CastWay {
    uint8_t part = 0;
    Rounding rounding = Rounding::None;
    Saturation saturation = Saturation::Unsaid;
    bool merges = false;
};

// To and from a pair, the narrow elements lie side by side.
template <typename D, typename A>
__attribute__((always_inline)) inline void cast_lanes(const char* api, D& dst, const A& source, const Predicate& mask,
                                                      const CastWay& way) {
    static_assert(lane_type<D> != Type::F64 && lane_type<A> != Type::F64, "not emulated: Cast to or from double");
    const RegisterWork work{api,          Op::Cast,      lane_type<D>, lane_type<A>,
                            Type::None,   way.merges,    false,        is_pair<D> || is_pair<A> ? uint8_t{0} : way.part,
                            way.rounding, way.saturation};
    if constexpr (!is_pair<D> && !is_pair<A>) {
        compute_register(work, register_of(dst), &register_of(source), nullptr, &mask, 0);
    } else {
        Register parts[2];
        interleave(api, Type::U32, parts[0], parts[1], register_of(source), register_of(source, is_pair<A>));
        for (int part = 0; part < 2; ++part) {
            const Predicate active = unpacked_mask(mask, part);
            compute_register(work, parts[part], &parts[part], nullptr, &active, 0);
        }
        deinterleave(api, Type::U32, register_of(dst), is_pair<D> ? register_of(dst, 1) : parts[1], parts[0], parts[1]);
    }
}

// The difference of halves is taken in float.
template <typename D, typename A>
void exp_of_difference(const char* api, D& dst, const A& a, const A& b, const Predicate& mask, uint8_t part) {
    if constexpr (sizeof(LaneOf<D>) == sizeof(LaneOf<A>)) {
        lanewise<Op::Sub>(api, dst, a, b, mask);
    } else {
        Vector<float> first, second;
        const Predicate moved = mask_from([&](uint32_t bit) { return mask[bit / 4 * 4]; });
        cast_lanes(api, first, a, moved, {part});
        cast_lanes(api, second, b, moved, {part});
        lanewise<Op::Sub>(api, dst, first, second, mask);
    }
    lanewise<Op::Exp>(api, dst, dst, nullptr, mask);
}

template <typename D, typename A>
void pack_lanes(const char* api, D& dst, const A& source, bool high) {
    if constexpr (is_pair<A>) {
        register_of(dst) = register_of(source);
    } else {
        constexpr uint32_t half = kRegisterBytes / sizeof(LaneOf<A>);
        pick(api, placed_type<D>, register_of(dst), register_of(source), register_of(source),
             [=](uint32_t lane) { return lane / half == high ? lane % half * 2 : kZeroLane; });
    }
}

template <typename D, typename A>
void unpack_lanes(const char* api, D& dst, const A& source, bool high) {
    constexpr uint32_t lanes = kRegisterBytes / sizeof(LaneOf<D>);
    const Register narrow = register_of(source);
    Unpaired<D> result(api, dst);
    for (int part = 0; part < result.kParts; ++part) {
        const uint32_t first = (is_pair<D> ? part : high) * lanes;
        if constexpr (std::is_signed_v<LaneOf<A>> && std::is_integral_v<LaneOf<A>>) {
            pick(api, lane_type<A>, result[part], narrow, narrow, [=](uint32_t lane) { return first + lane / 2; });
            compute_register({api, Op::Cast, lane_type<D>, lane_type<A>}, result[part], &result[part], nullptr, nullptr,
                             0);
        } else {
            pick(api, placed_type<A>, result[part], narrow, narrow,
                 [=](uint32_t lane) { return lane % 2 ? kZeroLane : first + lane / 2; });
        }
    }
    result.put_back();
}

template <typename R>
void interleave_lanes(const char* api, bool undoes, R& first, R& second, const R& a, const R& b) {
    constexpr Type type = is_pair<R> ? unsigned_type(lane_width<R>) : placed_type<R>;
    for (int half = 0; half <= is_pair<R>; ++half) {
        (undoes ? deinterleave : interleave)(api, type, register_of(first, half), register_of(second, half),
                                             register_of(a, half), register_of(b, half));
    }
}

template <typename D, typename A, typename I>
void permute_lanes(const char* api, D& dst, const A& source, const I& indices) {
    constexpr uint32_t size = sizeof(LaneOf<D>);
    pick(api, placed_type<D>, register_of(dst), register_of(source), register_of(source),
         [&](uint32_t lane) { return register_of(indices).bytes[lane * size] % (kRegisterBytes / size); });
}

template <typename D, typename A>
void squeeze_lanes(const char* api, D& dst, const A& source, const Predicate& mask, bool counts) {
    constexpr uint32_t size = sizeof(LaneOf<D>);
    uint32_t next = 0, kept = 0;
    pick(api, placed_type<D>, register_of(dst), register_of(source), register_of(source), [&](uint32_t) -> int16_t {
        while (next < kRegisterBytes / size && !mask[next * size]) ++next;
        if (next == kRegisterBytes / size) return kZeroLane;
        ++kept;
        return next++;
    });
    if (counts) squeeze_counter().last = kept * size;
}

template <typename D>
void count_active_lanes(const char* api, D& dst, const Predicate& mask) {
    uint32_t before = 0;
    set_lanes<LaneOf<D>>(api, register_of(dst), nullptr, nullptr,
                         [&](uint32_t lane) { return std::exchange(before, before + mask[lane * sizeof(LaneOf<D>)]); });
}

// Counts the bytes that equal each of 128 values, or with `accumulates`, that do not exceed it.
inline void add_to_histogram(const char* api, Register& dst, const Register& source, const Predicate& mask,
                             uint32_t bin, bool accumulates) {
    uint16_t counts[kRegisterBytes] = {};
    for (uint32_t lane = 0; lane < kRegisterBytes; ++lane) counts[source.bytes[lane]] += mask[lane];
    for (uint32_t value = 1; value < kRegisterBytes && accumulates; ++value) counts[value] += counts[value - 1];
    set_lanes<uint16_t>(api, dst, &dst, &source, [&](uint32_t lane) {
        return lane_of<uint16_t>(dst, lane) + counts[(bin * 128 + lane) % kRegisterBytes];
    });
}

template <typename R>
void multiply_long(const char* api, R& low, R& high, const R& a, const R& b, const Predicate& mask) {
    using Lane = LaneOf<R>;
    const Register first = register_of(a), second = register_of(b);
    for (const int shift : {0, 32}) {
        set_lanes<Lane>(api, register_of(shift ? high : low), &first, &second, [&](uint32_t lane) {
            const uint64_t product = static_cast<uint64_t>(lane_of<Lane>(first, lane)) * lane_of<Lane>(second, lane);
            return mask[lane * sizeof(Lane)] ? product >> shift : 0;
        });
    }
}

// A subtraction adds the complement, so its carry says that nothing was borrowed.
template <typename R>
void add_with_carry(const char* api, bool subtracts, Predicate& carry, R& dst, const R& a, const R& b,
                    const Predicate* carry_in, const Predicate& mask) {
    Predicate carried;
    set_lanes<uint32_t>(api, register_of(dst), &register_of(a), &register_of(b), [&](uint32_t lane) {
        const uint32_t bit = lane * sizeof(uint32_t), term = lane_of<uint32_t>(register_of(b), lane);
        const uint64_t sum = uint64_t{lane_of<uint32_t>(register_of(a), lane)} + (subtracts ? ~term : term) +
                             (carry_in ? (*carry_in)[bit] : subtracts);
        carried.set(bit, mask[bit] && sum >> 32);
        return mask[bit] ? sum : 0;
    });
    carry = carried;
}

}  // namespace ascend_emu

#define __VEC_SCOPE__                                                                             \
    if (const ascend_emu::FunctionScope ascend_emu_scope("__VEC_SCOPE__"); ascend_emu::kOnCube) { \
    } else
