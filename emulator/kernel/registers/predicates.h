// What the register API and the intrinsics both do with masks.
#pragma once

#include "vectors.h"

namespace ascend_emu {

// These are the device's numbers.
enum class MaskPattern { ALL, VL1, VL2, VL3, VL4, VL8, VL16, VL32, VL64, VL128, M3, M4, H, Q, ALLF = 15 };

__attribute__((always_inline)) inline Predicate counted_mask(const char* api, uint32_t width, uint32_t& left) {
    const uint32_t lanes = left < kRegisterBytes / width ? left : kRegisterBytes / width;
    left -= lanes;
    Predicate mask;
    make_mask(api, mask, width, lanes, true);
    return mask;
}

__attribute__((always_inline)) inline Predicate patterned_mask(const char* api, uint32_t width, MaskPattern pattern) {
    const uint32_t all = kRegisterBytes / width;
    if (pattern == MaskPattern::M3 || pattern == MaskPattern::M4)
        return mask_from([=](uint32_t bit) { return bit % (width * (pattern == MaskPattern::M3 ? 3 : 4)) == 0; });
    const uint32_t lanes[] = {all, 1, 2, 3, 4, 8, 16, 32, 64, 128, 0, 0, all / 2, all / 4, 0, 0};
    Predicate mask;
    make_mask(api, mask, width, lanes[static_cast<int>(pattern)], false);
    return mask;
}

template <typename Combine>
void combine_masks(Predicate& dst, const Predicate& a, const Predicate& b, const Predicate& mask, Combine combine) {
    Predicate made;
    for (uint32_t i = 0; i < kRegisterBytes / 64; ++i) made.words[i] = combine(a.words[i], b.words[i], mask.words[i]);
    dst = made;
}

constexpr uint64_t mask_and(uint64_t a, uint64_t b, uint64_t active) { return a & b & active; }
constexpr uint64_t mask_or(uint64_t a, uint64_t b, uint64_t active) { return (a | b) & active; }
constexpr uint64_t mask_xor(uint64_t a, uint64_t b, uint64_t active) { return (a ^ b) & active; }
constexpr uint64_t mask_not(uint64_t a, uint64_t, uint64_t active) { return ~a & active; }
constexpr uint64_t mask_select(uint64_t a, uint64_t b, uint64_t choice) { return (a & choice) | (b & ~choice); }

inline void interleave_masks(uint32_t width, bool undoes, Predicate& first, Predicate& second, const Predicate& a,
                             const Predicate& b) {
    const uint32_t lanes = kRegisterBytes / width;
    const auto half = [&](uint32_t start) {
        return mask_from([&](uint32_t bit) {
            const uint32_t to = start + bit / width,
                           from = undoes ? to % lanes * 2 + to / lanes : to % 2 * lanes + to / 2;
            return (from < lanes ? a : b)[from % lanes * width + bit % width];
        });
    };
    const Predicate low = half(0), high = half(lanes);
    first = low;
    second = high;
}

// Each of these bits is repeated for an element of that width.
inline Predicate spread_bits(const uint8_t* bits, uint32_t width) {
    return mask_from([=](uint32_t bit) { return bits[bit / width / 8] >> (bit / width % 8) & 1; });
}

inline Predicate mask_register(uint32_t width) {
    const uint64_t words[] = {mask_word(false), mask_word(true)};
    return spread_bits(reinterpret_cast<const uint8_t*>(words), width);
}

}  // namespace ascend_emu
