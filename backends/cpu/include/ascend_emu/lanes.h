// Masks, repeats and strides: how a vector call says which lanes it covers.
#pragma once

#include "tensor.h"

namespace AscendC {

constexpr uint64_t MASK_PLACEHOLDER = 0;
enum class MaskMode : uint8_t { NORMAL, COUNTER };

struct UnaryRepeatParams {
    UnaryRepeatParams() {}
    UnaryRepeatParams(uint16_t dstBlk, uint16_t srcBlk, uint8_t dstRep, uint8_t srcRep)
        : dstBlkStride(dstBlk), srcBlkStride(srcBlk), dstRepStride(dstRep), srcRepStride(srcRep) {}
    uint16_t dstBlkStride = 1, srcBlkStride = 1;
    uint8_t dstRepStride = 8, srcRepStride = 8;
};

struct BinaryRepeatParams {
    BinaryRepeatParams() {}
    BinaryRepeatParams(uint8_t dstBlk, uint8_t src0Blk, uint8_t src1Blk, uint8_t dstRep, uint8_t src0Rep,
                       uint8_t src1Rep)
        : dstBlkStride(dstBlk),
          src0BlkStride(src0Blk),
          src1BlkStride(src1Blk),
          dstRepStride(dstRep),
          src0RepStride(src0Rep),
          src1RepStride(src1Rep) {}
    uint8_t dstBlkStride = 1, src0BlkStride = 1, src1BlkStride = 1;
    uint8_t dstRepStride = 8, src0RepStride = 8, src1RepStride = 8;
};

inline void SetMaskCount() { ascend_emu::set_counter_mode(true); }
inline void SetMaskNorm() { ascend_emu::set_counter_mode(false); }
template <typename T, MaskMode mode = MaskMode::NORMAL>
void SetVectorMask(uint64_t high, uint64_t low) {
    ascend_emu::set_mask({ascend_emu::Lanes::Bits, low, high, 0});
}
template <typename T, MaskMode mode = MaskMode::NORMAL>
void SetVectorMask(int32_t length) {
    const auto kind = mode == MaskMode::COUNTER ? ascend_emu::Lanes::Bits : ascend_emu::Lanes::Prefix;
    ascend_emu::set_mask({kind, static_cast<uint32_t>(length), 0, 0});
}
inline void ResetMask() { SetVectorMask<half>(~uint64_t{0}, ~uint64_t{0}); }

}  // namespace AscendC

namespace ascend_emu {

// Either form of the mask argument: a number of leading lanes, or two words of lane bits.
struct Mask {
    template <typename N, typename = std::enable_if_t<std::is_convertible_v<N, uint64_t>>>
    Mask(N lanes) : kind(Lanes::Prefix), low(static_cast<uint64_t>(lanes)) {}
    template <size_t N>
    Mask(const uint64_t (&bits)[N]) : kind(Lanes::Bits), low(bits[0]), high(N > 1 ? bits[N > 1] : 0) {}
    template <typename P, std::enable_if_t<std::is_same_v<std::remove_const_t<P>, uint64_t>, int> = 0>
    Mask(P* const& bits) : kind(Lanes::Bits), low(bits[0]), high(bits[1]) {}

    Lanes over(uint32_t repeats, bool set) const { return {set ? kind : Lanes::Register, low, high, repeats}; }

    Lanes::Kind kind;
    uint64_t low, high = 0;
};

inline Lanes first(uint32_t count, bool set = true) { return {set ? Lanes::Count : Lanes::Register, count, 0, 1}; }

inline void compute(Op op, const char* api, const Lanes& lanes, Operand dst, Operand a = {}, Operand b = {},
                    uint64_t scalar = 0, uint8_t mode = 0, Operand c = {}) {
    issue({op, api, dst, a, b, c, lanes, {}, scalar, mode});
}

template <typename T, typename... Allowed>
constexpr bool one_of = (std::is_same_v<T, Allowed> || ...);

// The element types that Atlas A2 has for each family of instructions.
template <typename T>
constexpr bool real = one_of<T, half, float>;
template <typename T>
constexpr bool arithmetic = one_of<T, half, float, int16_t, int32_t>;
template <typename T>
constexpr bool rectifiable = one_of<T, half, float, int32_t>;
template <typename T>
constexpr bool integral = one_of<T, int16_t, uint16_t, int32_t, uint32_t>;
template <typename T>
constexpr bool movable = integral<T> || one_of<T, half, bfloat16_t, float>;

}  // namespace ascend_emu

#define ASCEND_EMU_REQUIRE(api, family, T) \
    static_assert(ascend_emu::family<T>, "Atlas A2 has no " #api " for this element type")
