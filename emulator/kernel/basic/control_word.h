// The control register
// CTRL holds a core's modes as bits. The engine keeps those that it obeys as settings, and the others as they are.
#pragma once

#include "lanes.h"

namespace ascend_emu {

enum ControlBit {
    kAtomicTypeBits = 6,
    kAtomicModeBits = 9,
    kHf32Bit = 46,
    kHf32TiesAwayBit = 47,
    kInfinitiesBit = 48,
    kSaturatedIntegersBit = 53,
    kCounterMaskBit = 56,
    kWrappingCastsBit = 59,
    kCommonSaturationBit = 60,
};

// With no type, stores are not atomic.
constexpr Type kAtomicTypes[] = {Type::None, Type::F32, Type::F16,  Type::I16,
                                 Type::I32,  Type::I8,  Type::BF16, Type::None};

constexpr uint64_t with_field(uint64_t word, int first_bit, int bits, uint64_t value) {
    const uint64_t mask = ~uint64_t{0} >> (64 - bits) << first_bit;
    return (word & ~mask) | (value << first_bit & mask);
}

inline uint64_t control_word() {
    uint64_t word = with_field(setting_of(Setting::OtherControlBits), kAtomicTypeBits, 3, 0);
    if (const uint64_t mode = setting_of(Setting::AtomicMode)) {
        uint64_t type = 1;
        while (type < 6 && kAtomicTypes[type] != static_cast<Type>(setting_of(Setting::AtomicType))) ++type;
        word = with_field(with_field(word, kAtomicTypeBits, 3, type), kAtomicModeBits, 2, mode - 1);
    }
    word = with_field(word, kHf32Bit, 1, cube_registers().hf32);
    word = with_field(word, kHf32TiesAwayBit, 1, cube_registers().hf32_ties_away);
    word = with_field(word, kInfinitiesBit, 1, !setting_of(Setting::SaturateFloats));
    word = with_field(word, kSaturatedIntegersBit, 1, setting_of(Setting::SaturateIntegers));
    word = with_field(word, kCounterMaskBit, 1, setting_of(Setting::CounterMask));
    word = with_field(word, kWrappingCastsBit, 1, !setting_of(Setting::SaturateCasts));
    return kOn950 ? with_field(word, kCommonSaturationBit, 1, !setting_of(Setting::CastsChooseSaturation)) : word;
}

inline void set_control_word(uint64_t word) {
    const auto bit = [word](int number) -> bool { return word >> number & 1; };
    const Type type = kAtomicTypes[word >> kAtomicTypeBits & 7];
    const uint64_t mode = type == Type::None ? 0 : (word >> kAtomicModeBits & 3) + 1;
    if (mode != setting_of(Setting::AtomicMode)) configure(Setting::AtomicMode, mode);
    if (mode) configure(Setting::AtomicType, static_cast<uint64_t>(type));
    cube_registers().hf32 = bit(kHf32Bit);
    cube_registers().hf32_ties_away = bit(kHf32TiesAwayBit);
    configure(Setting::SaturateFloats, !bit(kInfinitiesBit));
    configure(Setting::SaturateIntegers, bit(kSaturatedIntegersBit));
    configure(Setting::CounterMask, bit(kCounterMaskBit));
    configure(Setting::SaturateCasts, !bit(kWrappingCastsBit));
    if (kOn950) configure(Setting::CastsChooseSaturation, !bit(kCommonSaturationBit));
    configure(Setting::OtherControlBits, word);
}

inline void set_control_bits(int first_bit, int bits, uint64_t value) {
    set_control_word(with_field(control_word(), first_bit, bits, value));
}

}  // namespace ascend_emu

#if ASCEND_EMU_950
namespace AscendC {

template <int8_t first, int8_t last>
void SetCtrlSpr(int64_t value) {
    ascend_emu::set_control_bits(first, last - first + 1, value);
}

template <int8_t first, int8_t last>
int64_t GetCtrlSpr() {
    return ascend_emu::control_word() << (63 - last) >> (63 - last + first);
}

// The register starts with bits 3 and 60 set.
template <int8_t first, int8_t last>
void ResetCtrlSpr() {
    SetCtrlSpr<first, last>((uint64_t{1} << ascend_emu::kCommonSaturationBit | 8) >> first);
}

}  // namespace AscendC
#endif
