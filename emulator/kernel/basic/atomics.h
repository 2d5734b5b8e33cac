// Atomic updates
// Ascend 950's updates of one element, which return what it held.
#pragma once

#include "lanes.h"

namespace ascend_emu {

template <typename T>
struct Updates {
    static T sum(T old, T operand, T) { return old + operand; }
    static T difference(T old, T operand, T) { return old - operand; }
    static T exchange(T, T operand, T) { return operand; }
    static T larger(T old, T operand, T) { return old < operand ? operand : old; }
    static T smaller(T old, T operand, T) { return operand < old ? operand : old; }
    static T next(T old, T limit, T) { return old >= limit ? 0 : old + 1; }
    static T previous(T old, T limit, T) { return old == 0 || old > limit ? limit : old - 1; }
    static T both(T old, T operand, T) { return old & operand; }
    static T either(T old, T operand, T) { return old | operand; }
    static T differing(T old, T operand, T) { return old ^ operand; }
    static T swap_if_equal(T old, T operand, T compared) { return bits_of(old) == bits_of(compared) ? operand : old; }
};

// A pointer is into UB if it is a bare address there, or lies in this core's memory.
template <typename T, T (*combine)(T, T, T)>
ASCEND_EMU_AT_CALLER inline T update(const char* api, volatile T* pointer, T operand, T compared, bool is_sum) {
    const auto address = reinterpret_cast<uint64_t>(pointer);
    const bool is_in_ub =
        address < kCoreMemoryBytes || (address ^ reinterpret_cast<uint64_t>(own_ub())) < kCoreMemoryBytes;
    const Element element{is_in_ub ? address % kCoreMemoryBytes : address, type_of<T>, is_in_ub ? Space::UB : Space::GM,
                          kRawSlot};
    const auto on_bits = [](uint64_t old, uint64_t given, uint64_t other) {
        return bits_of(combine(bits_as<T>(old), bits_as<T>(given), bits_as<T>(other)));
    };
    return bits_as<T>(update_element(api, element, on_bits, bits_of(operand), bits_of(compared), is_sum));
}

}  // namespace ascend_emu

#define ASCEND_EMU_ATOMIC_UPDATE(api, how)                                                                  \
    template <typename T>                                                                                   \
    ASCEND_EMU_AT_CALLER inline T api(volatile T* address, ascend_emu::Scalar<T> operand) {                 \
        constexpr bool is_sum = __builtin_strcmp(#how, "sum") == 0;                                         \
        return ascend_emu::update<T, ascend_emu::Updates<T>::how>(#api, address, operand, operand, is_sum); \
    }
#define ASCEND_EMU_ATOMIC_SWAP(api)                                                                                   \
    template <typename T>                                                                                             \
    ASCEND_EMU_AT_CALLER inline T api(volatile T* address, ascend_emu::Scalar<T> compared,                            \
                                      ascend_emu::Scalar<T> operand) {                                                \
        return ascend_emu::update<T, ascend_emu::Updates<T>::swap_if_equal>(#api, address, operand, compared, false); \
    }

namespace AscendC {

ASCEND_EMU_ATOMIC_UPDATE(AtomicAdd, sum)
ASCEND_EMU_ATOMIC_UPDATE(AtomicMax, larger)
ASCEND_EMU_ATOMIC_UPDATE(AtomicMin, smaller)
ASCEND_EMU_ATOMIC_UPDATE(AtomicExch, exchange)
ASCEND_EMU_ATOMIC_SWAP(AtomicCas)

}  // namespace AscendC
