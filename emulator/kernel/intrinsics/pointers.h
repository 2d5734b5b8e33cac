// The pointers that intrinsics take. One into a local memory is a bare address, or else what GetPhyAddr gives. Only
// the intrinsic says which memory is meant.
#pragma once

#include "../basic/reduce.h"

#ifdef __PTO_AUTO__
static_assert(false, "not emulated: the auto mode of PTO, in which the compiler places the tiles");
#endif

#define __biasbuf__
#define __tf__
#define __in__
#define __out__
#define __cce_get_tile_ptr(tile) (tile)

namespace ascend_emu {

// A pointer to void counts bytes.
template <typename T>
constexpr Type pointee_type = type_of<std::conditional_t<std::is_void_v<T>, uint8_t, T>>;

template <typename T>
Operand gm_at(T* pointer) {
    return {{reinterpret_cast<uint64_t>(pointer), pointee_type<T>, Space::GM}};
}

// Strides count blocks.
template <typename T>
Operand ub_at(T* pointer, uint64_t block_stride = 1, uint64_t repeat_stride = 8) {
    return {{reinterpret_cast<uint64_t>(pointer) % kCoreMemoryBytes, pointee_type<T>},
            block_stride * kBlockBytes,
            repeat_stride * kBlockBytes};
}

inline uint64_t address_in(Space space, uint64_t address) {
    return address < kCoreMemoryBytes ? address : address - reinterpret_cast<uint64_t>(base_of(space));
}

template <typename T>
Operand local_at(Space space, T* pointer) {
    return {{address_in(space, reinterpret_cast<uint64_t>(pointer)), pointee_type<T>, space}};
}

constexpr Operand retyped(Operand operand, Type type) {
    operand.type = type;
    return operand;
}

// An intrinsic that is named after a width keeps the pointer's type only if that has it.
constexpr Operand of_width(const Operand& operand, Type unsigned_type) {
    return bits_in(operand.type) == bits_in(unsigned_type) ? operand : retyped(operand, unsigned_type);
}

constexpr uint64_t field_of(uint64_t word, int first_bit, int bits) {
    return word >> first_bit & ((uint64_t{1} << bits) - 1);
}

// The build puts this into each cast to a `__ubuf__` pointer, so that the kernel can follow one made of a bare address.
struct InUb {
    template <typename T>
    ASCEND_EMU_AT_CALLER InUb(T from) : address((uint64_t)from) {
        if (!kOnCube && address < kCoreMemoryBytes) address += reinterpret_cast<uint64_t>(own_ub());
    }

    template <typename T>
    ASCEND_EMU_AT_CALLER explicit operator T*() const {
        return reinterpret_cast<T*>(address);
    }

    uint64_t address;
};

template <typename Pointer>
ASCEND_EMU_AT_CALLER inline Pointer ub_cast(InUb from) {
    return static_cast<Pointer>(from);
}

// What an intrinsic returns that is only declared.
struct NotEmulated {
    template <typename T>
    operator T() const {
        __builtin_unreachable();
    }
};

}  // namespace ascend_emu

// Any other form of the name goes before this one.
#define ASCEND_EMU_ONLY_DECLARED(name)                                           \
    template <typename...>                                                       \
    ascend_emu::NotEmulated name(...) {                                          \
        ascend_emu::unsupported("the intrinsic " #name " with these arguments"); \
    }
