// Sorting
// Descending and stable. A sorted entry takes 8 bytes: the score, and in the upper half its index.
#pragma once

#include "sequence.h"

namespace ascend_emu {

// Sorts all the repeats together, or else each 32 entries by themselves.
inline void sort(const char* api, const Operand& dst, const Operand& scores, const Operand& indices, Repeats repeats,
                 bool together) {
    compute(Op::Sort, api, unmasked(repeats.count), dst, scores, indices, 0, Sorting{together});
}

}  // namespace ascend_emu

namespace AscendC {

template <typename T>
struct MrgSortSrcList {
    MrgSortSrcList() {}
    MrgSortSrcList(const LocalTensor<T>& a, const LocalTensor<T>& b, const LocalTensor<T>& c, const LocalTensor<T>& d)
        : src1(a), src2(b), src3(c), src4(d) {}
    LocalTensor<T> src1, src2, src3, src4;
};

struct MrgSort4Info {
    MrgSort4Info() {}
    MrgSort4Info(const uint16_t lengths[4], bool suspend, uint16_t valid, uint16_t repeats)
        : elementLengths{lengths[0], lengths[1], lengths[2], lengths[3]},
          ifExhaustedSuspension(suspend),
          validBit(valid),
          repeatTimes(repeats) {}
    uint16_t elementLengths[4] = {};
    bool ifExhaustedSuspension = false;
    uint16_t validBit = 0;
    uint8_t repeatTimes = 1;
};

template <typename T>
void Sort32(const LocalTensor<T>& dst, const LocalTensor<T>& scores, const LocalTensor<uint32_t>& indices,
            ascend_emu::Repeats repeats) {
    ASCEND_EMU_REQUIRE(Sort32, real, T);
    sort("Sort32", dst.operand(), scores.operand(), indices.operand(), repeats, false);
}

template <typename T, bool isFullSort>
void Sort(const LocalTensor<T>& dst, const LocalTensor<T>& scores, const LocalTensor<uint32_t>& indices,
          const LocalTensor<T>& scratch, ascend_emu::Repeats repeats) {
    ASCEND_EMU_REQUIRE(Sort, real, T);
    sort("Sort", dst.operand(), scores.operand(), indices.operand(), repeats, isFullSort);
    if (isFullSort && repeats.count > 1) ascend_emu::Sequence("Sort").use(scratch, repeats.count * 256);
}

template <typename T>
void MrgSort(const LocalTensor<T>& dst, const MrgSortSrcList<T>& lists, const MrgSort4Info& info) {
    ASCEND_EMU_REQUIRE(MrgSort, real, T);
    ascend_emu::Merging merging{{}, {}, info.ifExhaustedSuspension};
    const LocalTensor<T>* sources[] = {&lists.src1, &lists.src2, &lists.src3, &lists.src4};
    for (int i = 0; i < ascend_emu::Merging::kLists; ++i) {
        merging.starts[i] = sources[i]->operand().address;
        if (info.validBit >> i & 1) merging.lengths[i] = info.elementLengths[i];
    }
    compute(ascend_emu::Op::Merge, "MrgSort", ascend_emu::unmasked(info.repeatTimes), dst.operand(), {}, {}, 0,
            merging);
}

inline void GetMrgSortResult(uint16_t& first, uint16_t& second, uint16_t& third, uint16_t& fourth) {
    const auto taken = ascend_emu::read_register<uint64_t>(ascend_emu::kMergedRegister);
    first = taken;
    second = taken >> 16;
    third = taken >> 32;
    fourth = taken >> 48;
}

template <typename T, bool isExhaustedSuspension = false>
void MrgSort(const LocalTensor<T>& dst, const MrgSortSrcList<T>& lists, const uint16_t lengths[4], uint32_t taken[4],
             uint16_t validBit, int32_t repeats) {
    MrgSort(dst, lists, MrgSort4Info(lengths, isExhaustedSuspension, validBit, repeats));
    if (!isExhaustedSuspension) return;
    const auto counts = ascend_emu::read_register<uint64_t>(ascend_emu::kMergedRegister);
    for (int i = 0; i < 4; ++i) taken[i] = counts >> (16 * i) & 0xffff;
}

// Atlas A2 sorts plain scores, so there is nothing to put together.
template <typename T>
void Concat(LocalTensor<T>& scores, const LocalTensor<T>& src, const LocalTensor<T>&, int32_t) {
    ASCEND_EMU_REQUIRE(Concat, real, T);
    scores = src;
}

template <typename T>
void Extract(const LocalTensor<T>& scores, const LocalTensor<uint32_t>& indices, const LocalTensor<T>& sorted,
             ascend_emu::Repeats repeats) {
    ASCEND_EMU_REQUIRE(Extract, real, T);
    const ascend_emu::Sequence sequence("Extract");
    sequence.rearrange(scores.operand(), sorted.operand(), 1, 32 * repeats.count, 0, 1, 0, 8 / sizeof(T));
    sequence.rearrange(indices.operand(), sorted.template ReinterpretCast<uint32_t>()[1].operand(), 1,
                       32 * repeats.count, 0, 1, 0, 2);
}

// These two count elements of T.
template <typename T>
constexpr uint32_t GetSortLen(uint32_t entries) {
    return entries * 8 / sizeof(T);
}
template <typename T>
constexpr uint32_t GetSortOffset(uint32_t entries) {
    return GetSortLen<T>(entries);
}

}  // namespace AscendC
