// Selection by a mask of numbers
// The high-level Select takes its first source where the mask is 0, and its second elsewhere.
#pragma once

#include "../basic/compare.h"
#include "footprint.h"

namespace AscendC {

struct SelectWithBytesMaskShapeInfo {
    uint32_t firstAxis = 0, srcLastAxis = 0, maskLastAxis = 0;
};

}  // namespace AscendC

namespace ascend_emu {

template <typename U>
constexpr bool mask_element = std::is_integral_v<U> && sizeof(U) <= 4;

// Takes `src` where the mask stands in that relation to 0, and the scalar elsewhere.
inline void select_by_mask(const Operand& dst, const Operand& src, uint64_t scalar, Operand mask, Relation keeps,
                           const Scratch& scratch, const AscendC::SelectWithBytesMaskShapeInfo& shape,
                           bool may_clobber_mask) {
    const uint32_t width = shape.srcLastAxis, pitch = shape.maskLastAxis;
    if (mask.type == Type::Bool) mask.type = Type::U8;
    if (bytes_of(src.type, width) % kBlockBytes || bytes_of(mask.type, pitch) % kBlockBytes || pitch % 16 ||
        pitch < width)
        refuse("Select with rows that are not whole blocks, or mask rows that are too short or no multiple of 16");
    const Sequence sequence("Select");
    // The scratch holds the mask without its padding, unless that may stay where the mask is, and a round of halves.
    const uint32_t count = shape.firstAxis * width;
    const uint32_t packed_bytes = may_clobber_mask || pitch == width ? 0 : in_blocks(bytes_of(mask.type, count));
    const uint32_t round =
        ScratchPlan{1}.of_bytes(sizeof(half)).after(packed_bytes + kRepeatBytes).round(sequence, scratch);
    const Footprint footprint(sequence, kInPlace,
                              {scratch.place, max(packed_bytes + min(count, round) * sizeof(half), kRepeatBytes)},
                              elements(dst, count), {elements(src, count), elements(mask, shape.firstAxis * pitch)});
    const Operand numbers = hidden_row(0), bits = hidden_row(1);
    for (uint32_t row = 0; row < shape.firstAxis; ++row) {
        sequence.convert(width, numbers, skip(mask, row * pitch));
        sequence.step(Op::Compare, width, as_bits(bits, numbers.type), numbers, {}, 0, keeps);
        select(first(width), skip(dst, row * width), bits, skip(src, row * width), {}, scalar,
               AscendC::SELMODE::VSEL_TENSOR_SCALAR_MODE);
        barrier(Pipe::V);
    }
    if (may_clobber_mask && pitch != width)
        clobber(sequence, elements(skip(mask, width), count - width), elements(dst, count));
    footprint.finish();
}

}  // namespace ascend_emu

namespace AscendC {

template <typename T, typename U, bool isReuseMask = true>
void Select(const LocalTensor<T>& dst, const LocalTensor<T>& src, ascend_emu::Scalar<T> other,
            const LocalTensor<U>& mask, const LocalTensor<uint8_t>& scratch,
            const SelectWithBytesMaskShapeInfo& shape) {
    ASCEND_EMU_REQUIRE(Select, real, T);
    static_assert(ascend_emu::mask_element<U>, ASCEND_EMU_CHIP " has no Select with a mask of this type");
    select_by_mask(dst.operand(), src.operand(), ascend_emu::bits_of(other), mask.operand(), ascend_emu::Relation::EQ,
                   scratch, shape, isReuseMask);
}
template <typename T, typename U, bool isReuseMask = true>
void Select(const LocalTensor<T>& dst, ascend_emu::Scalar<T> other, const LocalTensor<T>& src,
            const LocalTensor<U>& mask, const LocalTensor<uint8_t>& scratch,
            const SelectWithBytesMaskShapeInfo& shape) {
    ASCEND_EMU_REQUIRE(Select, real, T);
    static_assert(ascend_emu::mask_element<U>, ASCEND_EMU_CHIP " has no Select with a mask of this type");
    select_by_mask(dst.operand(), src.operand(), ascend_emu::bits_of(other), mask.operand(), ascend_emu::Relation::NE,
                   scratch, shape, isReuseMask);
}

// The earlier name of both.
template <typename T, typename U, bool isReuseMask = true, typename First, typename Second>
void SelectWithBytesMask(const LocalTensor<T>& dst, const First& first, const Second& second,
                         const LocalTensor<U>& mask, const LocalTensor<uint8_t>& scratch,
                         const SelectWithBytesMaskShapeInfo& shape) {
    Select<T, U, isReuseMask>(dst, first, second, mask, scratch, shape);
}

}  // namespace AscendC
