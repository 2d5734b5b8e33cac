// The part of GetValue and SetValue that is inlined into a kernel: the accesses that the engine has cleared beforehand.
#pragma once

#include "abi.h"

// The engine tells scalar accesses apart by their return address, which must lie in the user's code.
#define ASCEND_EMU_AT_CALLER __attribute__((always_inline))
#define ASCEND_EMU_USUALLY(condition) __builtin_expect_with_probability(!!(condition), 1, 0.9999)

namespace ascend_emu {

// A kernel that follows raw pointers has a call before each of its own accesses, and gains nothing from making more.
#ifdef ASCEND_EMU_RAW_POINTERS
constexpr bool kRawPointers = true;
#else
constexpr bool kRawPointers = false;
#endif

// Naming the template sets the flag when the library is loaded.
__attribute__((visibility("hidden"))) inline bool loads_scalars = false;
template <typename>
__attribute__((visibility("hidden"))) inline const bool kLoadsScalars = loads_scalars = true;

// This is load_global, declared to write no memory. It writes none of the kernel's, which may then keep its members in
// registers throughout a loop.
__attribute__((pure, visibility("default"))) Loaded load_global_purely(Element, uint64_t) noexcept
    asm("ascend_emu_load_global");

// The empty statements hold the call in its place, where the compiler might otherwise drop it or reuse its result.
ASCEND_EMU_AT_CALLER inline Loaded load_through_engine(Element element, uint64_t tensor_address) {
    if constexpr (kRawPointers) return load_global(element, tensor_address);
    asm volatile("" : "+r"(tensor_address));
    const Loaded loaded = load_global_purely(element, tensor_address);
    asm volatile("" : : "r"(loaded.bits));
    return loaded;
}

// Were the bits taken straight from a sum, the compiler would keep that sum in an integer register throughout its loop.
template <typename T>
ASCEND_EMU_AT_CALLER inline T through_memory(T value) {
    asm("" : "+m"(value));
    return value;
}

// A kernel runs on a stack within its core's memory, which starts with UB.
ASCEND_EMU_AT_CALLER inline uint8_t* own_ub() {
    return reinterpret_cast<uint8_t*>(reinterpret_cast<uint64_t>(__builtin_frame_address(0)) & -kCoreMemoryBytes);
}

template <typename T>
ASCEND_EMU_AT_CALLER inline bool is_in_window(bool write, int16_t slot, uint32_t address) {
    if constexpr (kRawPointers || sizeof(T) > sizeof(uint64_t) || (sizeof(T) & (sizeof(T) - 1))) {
        return false;
    } else {
        return reinterpret_cast<Windows*>(own_ub() + Windows::kOffset)->of(write, sizeof(T), slot).holds(address);
    }
}

template <typename T>
ASCEND_EMU_AT_CALLER inline bool is_poison(const uint8_t* place) {
    if constexpr (sizeof(T) == 1) return *place == static_cast<uint8_t>(kPoison);
    if constexpr (sizeof(T) == 2) return *reinterpret_cast<const uint16_t*>(place) == static_cast<uint16_t>(kPoison);
    if constexpr (sizeof(T) == 4) return *reinterpret_cast<const uint32_t*>(place) == static_cast<uint32_t>(kPoison);
    return *reinterpret_cast<const uint64_t*>(place) == kPoison;
}

}  // namespace ascend_emu
