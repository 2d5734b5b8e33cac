// Registers: masks
// Making masks, and computing on them.
#pragma once

#include "types.h"

namespace AscendC::Reg {

template <typename T, ASCEND_EMU_CONFIG(RegTrait) trait = RegTraitNumOne>
ASCEND_EMU_AT_CALLER inline MaskReg UpdateMask(uint32_t& count) {
    return ascend_emu::counted_mask("UpdateMask", sizeof(T) / trait.REG_NUM, count);
}
template <typename T, MaskPattern pattern = MaskPattern::ALL, ASCEND_EMU_CONFIG(RegTrait) trait = RegTraitNumOne>
ASCEND_EMU_AT_CALLER inline MaskReg CreateMask() {
    return ascend_emu::patterned_mask("CreateMask", sizeof(T) / trait.REG_NUM, pattern);
}
template <typename T>
MaskReg MoveMask() {
    return ascend_emu::mask_register(sizeof(T));
}
template <typename T = DefaultType, int16_t offset, typename U>
void MaskGenWithRegTensor(MaskReg& dst, U& src) {
    constexpr uint32_t width = ascend_emu::lane_width<U>;
    dst = ascend_emu::spread_bits(ascend_emu::register_of(src).bytes + offset * ascend_emu::kBlockBytes / width, width);
}

#define ASCEND_EMU_MASK_LOGIC(api, combine)                                                  \
    inline void api(MaskReg& dst, const MaskReg& a, const MaskReg& b, const MaskReg& mask) { \
        ascend_emu::combine_masks(dst, a, b, mask, ascend_emu::combine);                     \
    }
ASCEND_EMU_MASK_LOGIC(And, mask_and)
ASCEND_EMU_MASK_LOGIC(MaskAnd, mask_and)
ASCEND_EMU_MASK_LOGIC(Or, mask_or)
ASCEND_EMU_MASK_LOGIC(MaskOr, mask_or)
ASCEND_EMU_MASK_LOGIC(Xor, mask_xor)
ASCEND_EMU_MASK_LOGIC(MaskXor, mask_xor)
ASCEND_EMU_MASK_LOGIC(Select, mask_select)
ASCEND_EMU_MASK_LOGIC(MaskSel, mask_select)
#undef ASCEND_EMU_MASK_LOGIC

// Each has an older name.
#define ASCEND_EMU_MASK_CALLS(Not, Move, Interleave, DeInterleave, Pack, UnPack)              \
    inline void Not(MaskReg& dst, const MaskReg& src, const MaskReg& mask) {                  \
        ascend_emu::combine_masks(dst, src, src, mask, ascend_emu::mask_not);                 \
    }                                                                                         \
    inline void Move(MaskReg& dst, MaskReg& src, MaskReg& mask) { And(dst, src, src, mask); } \
    inline void Move(MaskReg& dst, MaskReg& src) { dst = src; }                               \
    template <typename T>                                                                     \
    void Interleave(MaskReg& low, MaskReg& high, MaskReg& a, MaskReg& b) {                    \
        ascend_emu::interleave_masks(sizeof(T), false, low, high, a, b);                      \
    }                                                                                         \
    template <typename T>                                                                     \
    void DeInterleave(MaskReg& even, MaskReg& odd, MaskReg& a, MaskReg& b) {                  \
        ascend_emu::interleave_masks(sizeof(T), true, even, odd, a, b);                       \
    }                                                                                         \
    template <HighLowPart part = HighLowPart::LOWEST>                                         \
    void Pack(MaskReg& dst, MaskReg& src) {                                                   \
        dst = ascend_emu::packed_mask(src, part == HighLowPart::HIGHEST);                     \
    }                                                                                         \
    template <HighLowPart part = HighLowPart::LOWEST>                                         \
    void UnPack(MaskReg& dst, MaskReg& src) {                                                 \
        dst = ascend_emu::unpacked_mask(src, part == HighLowPart::HIGHEST);                   \
    }
ASCEND_EMU_MASK_CALLS(Not, Move, Interleave, DeInterleave, Pack, UnPack)
ASCEND_EMU_MASK_CALLS(MaskNot, MaskMov, MaskInterleave, MaskDeInterleave, MaskPack, MaskUnPack)
#undef ASCEND_EMU_MASK_CALLS

}  // namespace AscendC::Reg
