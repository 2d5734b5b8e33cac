// Instructions that place values without computing on them: Duplicate, Brcb and Gather.
#pragma once

#include "lanes.h"

namespace AscendC {

template <typename T>
void Duplicate(const LocalTensor<T>& dst, ascend_emu::Scalar<T> value, int32_t count) {
    ASCEND_EMU_REQUIRE(Duplicate, movable, T);
    compute(ascend_emu::Op::Duplicate, "Duplicate", ascend_emu::first(count), dst.operand(), {}, {},
            ascend_emu::bits_of(value));
}
template <typename T, bool isSetMask = true>
void Duplicate(const LocalTensor<T>& dst, ascend_emu::Scalar<T> value, ascend_emu::Mask mask, uint8_t repeats,
               uint16_t blockStride, uint8_t repeatStride) {
    ASCEND_EMU_REQUIRE(Duplicate, movable, T);
    compute(ascend_emu::Op::Duplicate, "Duplicate", mask.over(repeats, isSetMask),
            dst.operand(blockStride, repeatStride), {}, {}, ascend_emu::bits_of(value));
}

struct BrcbRepeatParams {
    BrcbRepeatParams() {}
    BrcbRepeatParams(uint16_t dstBlk, uint16_t dstRep) : dstBlkStride(dstBlk), dstRepStride(dstRep) {}
    uint16_t dstBlkStride = 1, dstRepStride = 8;
};

template <typename T>
void Brcb(const LocalTensor<T>& dst, const LocalTensor<T>& src, uint8_t repeats, const BrcbRepeatParams& p) {
    ASCEND_EMU_REQUIRE(Brcb, movable, T);
    ascend_emu::Operand values = src.operand();
    values.repeat_step = 8 * sizeof(T);
    compute(ascend_emu::Op::Brcb, "Brcb", {ascend_emu::Lanes::Bits, ~uint64_t{0}, ~uint64_t{0}, repeats},
            dst.operand(p.dstBlkStride ? p.dstBlkStride : 1, p.dstRepStride), values);
}

// The offsets and the base count bytes.
template <typename T>
void Gather(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<uint32_t>& offsets, uint32_t base,
            uint32_t count) {
    ASCEND_EMU_REQUIRE(Gather, movable, T);
    compute(ascend_emu::Op::Gather, "Gather", ascend_emu::first(count), dst.operand(), src.operand(), offsets.operand(),
            base);
}
template <typename T>
void Gather(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<uint32_t>& offsets, uint32_t base,
            ascend_emu::Mask mask, uint8_t repeats, uint16_t dstRepStride) {
    ASCEND_EMU_REQUIRE(Gather, movable, T);
    compute(ascend_emu::Op::Gather, "Gather", mask.over(repeats, true), dst.operand(1, dstRepStride), src.operand(),
            offsets.operand(1, 32 / sizeof(T)), base);
}

}  // namespace AscendC
