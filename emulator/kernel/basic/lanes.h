// Masks, repeats and strides
// How a vector call says which lanes it covers.
#pragma once

#include "tensor.h"

namespace AscendC {

constexpr uint64_t MASK_PLACEHOLDER = 0;
constexpr uint64_t MASK_PLACEHOLDER_LIST[2] = {0, 0};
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

inline void SetMaskCount() { set_mask_count(); }
inline void SetMaskNorm() { set_mask_norm(); }
template <typename T, MaskMode mode = MaskMode::NORMAL>
void SetVectorMask(uint64_t high, uint64_t low) {
    set_vector_mask(high, low);
}
template <typename T, MaskMode mode = MaskMode::NORMAL>
void SetVectorMask(int32_t length) {
    const auto kind = mode == MaskMode::COUNTER ? ascend_emu::Lanes::Bits : ascend_emu::Lanes::Prefix;
    ascend_emu::set_mask({kind, static_cast<uint32_t>(length), 0, 0});
}
inline void ResetMask() { set_vector_mask(~uint64_t{0}, ~uint64_t{0}); }

}  // namespace AscendC

namespace ascend_emu {

// The build takes this from the chip's record in core/chips.py.
constexpr uint32_t kUbBytes = ASCEND_EMU_UB_BYTES;

inline uint32_t narrowed(const char* field, uint64_t given, uint32_t largest) {
    if (given > largest) truncated(field, given, given & largest);
    return given & largest;
}

// The repeat count, an 8-bit field. Taken at full width, so that the loss can be reported.
struct Repeats {
    template <typename N, typename = std::enable_if_t<std::is_convertible_v<N, uint64_t>>>
    Repeats(N given) : count(narrowed("repeat count", static_cast<uint64_t>(given), 255)) {}

    uint32_t count;
};

// Either form of the mask argument: a number of leading lanes, or two words of lane bits.
struct Mask {
    template <typename N, typename = std::enable_if_t<std::is_convertible_v<N, uint64_t>>>
    Mask(N lanes) : kind(Lanes::Prefix), low(static_cast<uint64_t>(lanes)) {}
    template <size_t N>
    Mask(const uint64_t (&bits)[N]) : kind(Lanes::Bits), low(bits[0]), high(N > 1 ? bits[N > 1] : 0) {}
    template <typename P, std::enable_if_t<std::is_same_v<std::remove_const_t<P>, uint64_t>, int> = 0>
    Mask(P* const& bits) : kind(Lanes::Bits), low(bits[0]), high(bits[1]) {}

    Lanes over(Repeats repeats, bool set) const { return {set ? kind : Lanes::Register, low, high, repeats.count}; }

    Lanes::Kind kind;
    uint64_t low, high = 0;
};

inline Lanes first(uint32_t count, bool set = true) { return {set ? Lanes::Count : Lanes::Register, count, 0, 1}; }
inline Lanes as_masked(Repeats repeats) { return {Lanes::Register, 0, 0, repeats.count}; }
// This is for instructions that ignore the mask, and leave it as it is.
inline Lanes unmasked(uint32_t repeats) { return {Lanes::Register, 0, 0, repeats}; }

constexpr bool kApproximated = true, kExact = false;

inline void compute(Op op, const char* api, const Lanes& lanes, const Operand& dst, const Operand& a = {},
                    const Operand& b = {}, uint64_t scalar = 0, const Parameters& parameters = {},
                    const Operand& c = {}, bool approximated = kExact) {
    issue({op, api, dst, a, b, c, lanes, scalar, parameters, approximated});
}

inline Operand hidden(uint32_t address, Type type) { return {{address, type, Space::Hidden}}; }

template <typename T>
T read_register(uint32_t address) {
    return bits_as<T>(load_element(hidden(address, type_of<T>)));
}

template <typename T, typename... Allowed>
constexpr bool one_of = (std::is_same_v<T, Allowed> || ...);

template <typename T>
constexpr bool whole_on_950 = kOn950 && std::is_integral_v<T> && !one_of<T, bool>;
template <typename T>
constexpr bool number_on_950 = whole_on_950<T> || (kOn950 && one_of<T, bfloat16_t>);

// The element types that the chip has for each family of instructions.
template <typename T>
constexpr bool real = one_of<T, half, float>;
template <typename T>
constexpr bool real_or_whole = real<T> || whole_on_950<T>;
template <typename T>
constexpr bool real_or_number = real<T> || number_on_950<T>;
template <typename T>
constexpr bool long_real = one_of<T, float> || (kOn950 && real_or_number<T>);
template <typename T>
constexpr bool arithmetic = one_of<T, half, float, int16_t, int32_t> || number_on_950<T>;
template <typename T>
constexpr bool rectifiable = one_of<T, half, float, int32_t> || number_on_950<T>;
template <typename T>
constexpr bool summable = one_of<T, half, float, int16_t> || whole_on_950<T>;
template <typename T>
constexpr bool bitwise = one_of<T, int16_t, uint16_t> || (kOn950 && std::is_integral_v<T>);
template <typename T>
constexpr bool integral = one_of<T, int16_t, uint16_t, int32_t, uint32_t> || whole_on_950<T>;
template <typename T>
constexpr bool movable = one_of<T, half, bfloat16_t, float, int16_t, uint16_t, int32_t, uint32_t> || kOn950;
template <typename T>
constexpr bool selectable = real<T> || kOn950;

}  // namespace ascend_emu

// The calls of Ascend 950 are software, and may take more types than these.
#if ASCEND_EMU_950
#define ASCEND_EMU_LACKING "not emulated: "
#else
#define ASCEND_EMU_LACKING ASCEND_EMU_CHIP " has no "
#endif
#define ASCEND_EMU_REQUIRE(api, family, T) \
    static_assert(ascend_emu::family<T>, ASCEND_EMU_LACKING #api " for this element type")

// The device takes a configuration as a reference to a constant. g++ 12 crashes on one to a function's static constant,
// so kernels, which are built as C++20, give it by value.
#if __cpp_nontype_template_args >= 201911
#define ASCEND_EMU_CONFIG(Type) Type
#else
#define ASCEND_EMU_CONFIG(Type) const Type&
#endif
