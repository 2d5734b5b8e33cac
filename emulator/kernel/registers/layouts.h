// Registers: filling and rearranging
// Instructions that place values in a register without computing on them.
#pragma once

#include "arithmetic.h"

namespace AscendC::Reg {

template <typename T = DefaultType, typename U, typename S>
ASCEND_EMU_AT_CALLER inline void Duplicate(S& dst, U value) {
    ascend_emu::fill_register("Duplicate", dst, value, nullptr);
}
template <typename T = DefaultType, MaskMergeMode mode = MaskMergeMode::ZEROING, typename U, typename S,
          typename = std::enable_if_t<!ascend_emu::is_register<U>>>
ASCEND_EMU_AT_CALLER inline void Duplicate(S& dst, U value, const MaskReg& mask) {
    ascend_emu::fill_register("Duplicate", dst, value, &mask, mode == MaskMergeMode::MERGING);
}
template <typename T = DefaultType, HighLowPart lane = HighLowPart::LOWEST, MaskMergeMode mode = MaskMergeMode::ZEROING,
          typename S>
void Duplicate(S& dst, S& src, const MaskReg& mask) {
    ascend_emu::spread_lane("Duplicate", dst, src, lane == HighLowPart::HIGHEST, mask, mode == MaskMergeMode::MERGING);
}

template <typename T = DefaultType, IndexOrder order = IndexOrder::INCREASE_ORDER, typename U, typename S>
void Arange(S& dst, U start) {
    ascend_emu::count_lanes("Arange", dst, start, order == IndexOrder::DECREASE_ORDER);
}

// Each has an older name.
#define ASCEND_EMU_MOVES(Assign, Squeeze, Unsqueeze)                                                                  \
    template <typename T = DefaultType, MaskMergeMode mode = MaskMergeMode::MERGING, typename U,                      \
              typename = ascend_emu::IfRegister<U>>                                                                   \
    void Assign(U& dst, U& src, const MaskReg& mask) {                                                                \
        ascend_emu::lanewise<ascend_emu::Op::Move>(#Assign, dst, src, nullptr, mask, mode == MaskMergeMode::MERGING); \
    }                                                                                                                 \
    template <typename T = DefaultType, typename U, typename = ascend_emu::IfRegister<U>>                             \
    void Assign(U& dst, U& src) {                                                                                     \
        dst = src;                                                                                                    \
    }                                                                                                                 \
    template <typename T = DefaultType, GatherMaskMode store = GatherMaskMode::NO_STORE_REG, typename U>              \
    void Squeeze(U& dst, U& src, const MaskReg& mask) {                                                               \
        ascend_emu::squeeze_lanes(#Squeeze, dst, src, mask, store == GatherMaskMode::STORE_REG);                      \
    }                                                                                                                 \
    template <typename T = DefaultType, typename U>                                                                   \
    void Unsqueeze(U& dst, const MaskReg& mask) {                                                                     \
        ascend_emu::count_active_lanes(#Unsqueeze, dst, mask);                                                        \
    }
ASCEND_EMU_MOVES(Move, Squeeze, Unsqueeze)
ASCEND_EMU_MOVES(Copy, GatherMask, PrefixSum)
#undef ASCEND_EMU_MOVES

template <typename T = DefaultType, typename U, typename = ascend_emu::IfRegister<U>>
void Interleave(U& low, U& high, U& a, U& b) {
    ascend_emu::interleave_lanes("Interleave", false, low, high, a, b);
}
template <typename T = DefaultType, typename U, typename = ascend_emu::IfRegister<U>>
void DeInterleave(U& even, U& odd, U& a, U& b) {
    ascend_emu::interleave_lanes("DeInterleave", true, even, odd, a, b);
}

template <typename T = DefaultType, typename U = DefaultType, HighLowPart part = HighLowPart::LOWEST, typename S,
          typename V, typename = ascend_emu::IfRegister<S>>
void Pack(S& dst, V& src) {
    ascend_emu::pack_lanes("Pack", dst, src, part == HighLowPart::HIGHEST);
}
template <typename T = DefaultType, typename U = DefaultType, HighLowPart part = HighLowPart::LOWEST, typename S,
          typename V, typename = ascend_emu::IfRegister<S>>
void UnPack(S& dst, V& src) {
    ascend_emu::unpack_lanes("UnPack", dst, src, part == HighLowPart::HIGHEST);
}

template <typename T = DefaultType, typename U = DefaultType, typename S, typename V>
void Gather(S& dst, S& src, V& indices) {
    ascend_emu::permute_lanes("Gather", dst, src, indices);
}

}  // namespace AscendC::Reg
