// Gathering and transposing
// Instructions that move elements within UB.
#pragma once

#include "sequence.h"

namespace AscendC {

constexpr int32_t NCHW_CONV_ADDR_LIST_SIZE = 16;

struct CopyRepeatParams {
    CopyRepeatParams() {}
    CopyRepeatParams(uint16_t dstBlk, uint16_t srcBlk, uint16_t dstRep, uint16_t srcRep)
        : dstStride(dstBlk), srcStride(srcBlk), dstRepeatSize(dstRep), srcRepeatSize(srcRep) {}
    uint16_t dstStride = 0, srcStride = 0, dstRepeatSize = 8, srcRepeatSize = 8;
};

struct GatherRepeatParams {
    GatherRepeatParams() {}
    GatherRepeatParams(uint8_t dstBlk, uint8_t dstRep) : dstBlkStride(dstBlk), dstRepStride(dstRep) {}
    uint8_t dstBlkStride = 1, dstRepStride = 8;
};

struct GatherMaskParams {
    GatherMaskParams() {}
    GatherMaskParams(uint8_t src0Blk, uint16_t repeats, uint16_t src0Rep, uint8_t src1Rep)
        : src0BlockStride(src0Blk), repeatTimes(repeats), src0RepeatStride(src0Rep), src1RepeatStride(src1Rep) {}
    uint8_t src0BlockStride = 1;
    uint16_t repeatTimes = 0, src0RepeatStride = 8;
    uint8_t src1RepeatStride = 8;
};

struct TransDataTo5HDParams {
    constexpr TransDataTo5HDParams() {}
    constexpr TransDataTo5HDParams(bool dstHigh, bool srcHigh, uint8_t repeats, uint16_t dstRep, uint16_t srcRep)
        : dstHighHalf(dstHigh),
          srcHighHalf(srcHigh),
          repeatTimes(repeats),
          dstRepStride(dstRep),
          srcRepStride(srcRep) {}
    bool dstHighHalf = false, srcHighHalf = false;
    uint8_t repeatTimes = 1;
    uint16_t dstRepStride = 0, srcRepStride = 0;
};

enum class TransposeType : uint8_t {
    TRANSPOSE_TYPE_NONE,
    TRANSPOSE_NZ2ND_0213,
    TRANSPOSE_NZ2NZ_0213,
    TRANSPOSE_NZ2NZ_012_WITH_N,
    TRANSPOSE_NZ2ND_012_WITH_N,
    TRANSPOSE_NZ2ND_012_WITHOUT_N,
    TRANSPOSE_NZ2NZ_012_WITHOUT_N,
    TRANSPOSE_ND2ND_ONLY,
    TRANSPOSE_ND2ND_B16 = 10,
    TRANSPOSE_NCHW2NHWC,
    TRANSPOSE_NHWC2NCHW
};

struct TransposeParamsExt {
    TransposeParamsExt() {}
    TransposeParamsExt(uint16_t n, uint16_t c, uint16_t h, uint16_t w, TransposeType type)
        : nSize(n), cSize(c), hSize(h), wSize(w), transposeType(type) {}
    uint16_t nSize = 0, cSize = 0, hSize = 0, wSize = 0;
    TransposeType transposeType = TransposeType::TRANSPOSE_ND2ND_B16;
};

}  // namespace AscendC

namespace ascend_emu {

template <typename T>
constexpr bool transposable = one_of<T, half, float, int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t>;
template <typename T>
constexpr bool two_bytes = one_of<T, half, int16_t, uint16_t>;
template <typename T>
constexpr bool unsigned_words = one_of<T, uint16_t, uint32_t>;

// In counter mode the mask counts the lanes of each repeat, and the repeats still apply.
inline void move_repeats(const char* api, Lanes lanes, Operand to, Operand from) {
    if (!setting_of(Setting::CounterMask)) return compute(Op::Move, api, lanes, to, from);
    const uint32_t repeats = lanes.repeats;
    lanes.repeats = 1;
    for (uint32_t repeat = 0; repeat < repeats; ++repeat) {
        compute(Op::Move, api, lanes, {to, to.block_step, 8 * to.block_step},
                {from, from.block_step, 8 * from.block_step});
        to.address += to.repeat_step;
        from.address += from.repeat_step;
    }
}

// `pattern` 0 takes the bits from `bits`. `lanes.low` carries the number of lanes in each repeat.
inline uint64_t gather_mask(const char* api, const Operand& dst, Operand src, Operand bits, uint8_t pattern,
                            bool counted, uint32_t count, const AscendC::GatherMaskParams& p) {
    const uint32_t lanes = counted ? count : kRepeatBytes / size_of(src.type);
    src.block_step = p.src0BlockStride * kBlockBytes;
    src.repeat_step = p.src0RepeatStride * kBlockBytes;
    bits.repeat_step = p.src1RepeatStride * kBlockBytes;
    compute(Op::GatherMask, api, {Lanes::Register, lanes, 0, p.repeatTimes}, dst, src, {}, 0, KeptPattern{pattern},
            bits);
    set_vector_mask(0, count);  // the call leaves this, and normal mode, whichever mode it used
    set_mask_norm();
    return read_register<uint64_t>(kKeptRegister);
}

template <typename Address>
void transpose_blocks(Type type, Address dst_at, Address src_at, const AscendC::TransDataTo5HDParams& p) {
    // With one repeat, and only then, the strides are added before it starts.
    const uint32_t lead = p.repeatTimes == 1 ? kBlockBytes : 0;
    constexpr int kBlocks = Transposition::kBlocks;
    uint32_t addresses[2 * kBlocks];
    for (int i = 0; i < kBlocks; ++i) {
        addresses[i] = dst_at(i) % kCoreMemoryBytes + lead * p.dstRepStride;
        addresses[kBlocks + i] = src_at(i) % kCoreMemoryBytes + lead * p.srcRepStride;
    }
    const Operand dst{{addresses[0], type}, kBlockBytes, p.dstRepStride * uint64_t{kBlockBytes}};
    const Operand src{{addresses[kBlocks], type}, kBlockBytes, p.srcRepStride * uint64_t{kBlockBytes}};
    const Transposition transposition{addresses, p.dstHighHalf, p.srcHighHalf};
    compute(Op::TransposeBlocks, "TransDataTo5HD", unmasked(p.repeatTimes), dst, src, {}, 0, transposition);
}

}  // namespace ascend_emu

namespace AscendC {

template <typename T, bool isSetMask = true>
void Copy(const LocalTensor<T>& dst, const LocalTensor<T>& src, ascend_emu::Mask mask, ascend_emu::Repeats repeats,
          const CopyRepeatParams& p) {
    ASCEND_EMU_REQUIRE(Copy, movable, T);
    move_repeats("Copy", mask.over(repeats, isSetMask),
                 dst.operand(p.dstStride, ascend_emu::narrowed("repeat stride", p.dstRepeatSize, 4095)),
                 src.operand(p.srcStride, ascend_emu::narrowed("repeat stride", p.srcRepeatSize, 4095)));
}

// The offsets and the base count bytes.
template <typename T>
void Gather(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<uint32_t>& offsets, uint32_t base,
            ascend_emu::Mask mask, ascend_emu::Repeats repeats, uint16_t dstRepStride) {
    ASCEND_EMU_REQUIRE(Gather, movable, T);
    compute(ascend_emu::Op::Gather, "Gather", mask.over(repeats, true), dst.operand(1, dstRepStride), src.operand(),
            offsets.operand(1, 32 / sizeof(T)), base);
}
// Unlike most, this form does not use counter mode: it is one call for the whole repeats and one for the rest.
template <typename T>
void Gather(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<uint32_t>& offsets, uint32_t base,
            uint32_t count) {
    constexpr uint32_t lanes = ascend_emu::kRepeatBytes / sizeof(T);
    const ascend_emu::Repeats whole = count / lanes;
    const uint32_t rest = count % lanes;
    if (whole.count) Gather(dst, src, offsets, base, lanes, whole, 8);
    if (rest) Gather(dst[count - rest], src, offsets[count - rest], base, rest, 1, 8);
}
template <typename T>
void Gatherb(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<uint32_t>& offsets,
             ascend_emu::Repeats repeats, const GatherRepeatParams& p) {
    ASCEND_EMU_REQUIRE(Gatherb, unsigned_words, T);
    ResetMask();
    compute(ascend_emu::Op::GatherBlocks, "Gatherb", ascend_emu::unmasked(repeats.count),
            dst.operand(p.dstBlkStride ? p.dstBlkStride : 1, p.dstRepStride), src.operand(), offsets.operand());
}

template <typename T, typename U>
void GatherMask(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<U>& pattern, bool counted,
                uint32_t count, const GatherMaskParams& p, uint64_t& kept) {
    ASCEND_EMU_REQUIRE(GatherMask, movable, T);
    static_assert(sizeof(T) == sizeof(U),
                  ASCEND_EMU_CHIP " has no GatherMask with a pattern of another width than the data");
    ascend_emu::Operand bits = pattern.operand();
    bits.type = ascend_emu::Type::Bit;
    kept = gather_mask("GatherMask", dst.operand(), src.operand(), bits, 0, counted, count, p);
}
template <typename T>
void GatherMask(const LocalTensor<T>& dst, const LocalTensor<T>& src, uint8_t pattern, bool counted, uint32_t count,
                const GatherMaskParams& p, uint64_t& kept) {
    ASCEND_EMU_REQUIRE(GatherMask, movable, T);
    if (pattern < 1 || pattern > 7) ascend_emu::refuse("built-in GatherMask patterns but 1 to 7");
    kept = gather_mask("GatherMask", dst.operand(), src.operand(), {}, pattern, counted, count, p);
}

template <typename T>
void TransDataTo5HD(const uint64_t* dst, const uint64_t* src, const TransDataTo5HDParams& p) {
    ASCEND_EMU_REQUIRE(TransDataTo5HD, transposable, T);
    const auto entries = [](const uint64_t* list) { return [list](int i) { return list[i]; }; };
    transpose_blocks(ascend_emu::type_of<T>, entries(dst), entries(src), p);
}
template <typename T>
void TransDataTo5HD(const LocalTensor<T> (&dst)[16], const LocalTensor<T> (&src)[16], const TransDataTo5HDParams& p) {
    ASCEND_EMU_REQUIRE(TransDataTo5HD, transposable, T);
    const auto entries = [](const LocalTensor<T>* list) { return [list](int i) { return list[i].GetPhyAddr(); }; };
    transpose_blocks(ascend_emu::type_of<T>, entries(dst), entries(src), p);
}
template <typename T>
void TransDataTo5HD(const LocalTensor<uint64_t>& dst, const LocalTensor<uint64_t>& src, const TransDataTo5HDParams& p) {
    ASCEND_EMU_REQUIRE(TransDataTo5HD, transposable, T);
    const auto entries = [](const LocalTensor<uint64_t>& list) { return [list](int i) { return list.GetValue(i); }; };
    transpose_blocks(ascend_emu::type_of<T>, entries(dst), entries(src), p);
}

template <typename T>
void TransDataTo5HDImpl(T* const* dst, T* const* src, const TransDataTo5HDParams& p) {
    ASCEND_EMU_REQUIRE(TransDataTo5HD, transposable, T);
    const auto entries = [](T* const* list) { return [list](int i) { return reinterpret_cast<uint64_t>(list[i]); }; };
    transpose_blocks(ascend_emu::type_of<T>, entries(dst), entries(src), p);
}

template <typename T>
void Transpose(const LocalTensor<T>& dst, const LocalTensor<T>& src) {
    ASCEND_EMU_REQUIRE(Transpose, two_bytes, T);
    ascend_emu::Sequence("Transpose").rearrange(dst.operand(), src.operand(), 16, 16, 16, 1, 1, 16);
}
template <typename T>
void Transpose(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<uint8_t>& scratch,
               const TransposeParamsExt& p) {
    ASCEND_EMU_REQUIRE(Transpose, transposable, T);
    const ascend_emu::Sequence sequence("Transpose");
    if (p.transposeType == TransposeType::TRANSPOSE_TYPE_NONE) return;
    if (p.transposeType < TransposeType::TRANSPOSE_ND2ND_B16)
        ascend_emu::refuse("Transpose of this type without a tiling");
    if (p.transposeType == TransposeType::TRANSPOSE_ND2ND_B16)
        return sequence.rearrange(dst.operand(), src.operand(), 16, 16, 16, 1, 1, 16);
    const uint32_t plane = p.hSize * p.wSize, image = plane * p.cSize;
    if (plane * sizeof(T) % 32) ascend_emu::refuse("Transpose of a plane that is not a whole number of 32-byte blocks");
    const uint32_t rows = p.transposeType == TransposeType::TRANSPOSE_NCHW2NHWC ? plane : p.cSize;
    for (uint32_t n = 0; n < p.nSize && image; ++n)
        sequence.rearrange(dst[n * image].operand(), src[n * image].operand(), rows, image / rows, image / rows, 1, 1,
                           rows);
    sequence.use(scratch, image * sizeof(T));
}

}  // namespace AscendC
