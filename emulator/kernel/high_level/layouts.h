// Changes of layout
// The high-level Transpose, Pad and UnPad, which take their shapes from a tiling.
#pragma once

#include "../basic/rearrange.h"
#include "footprint.h"
#include "kernel_tiling/kernel_tiling.h"

namespace AscendC {

struct PadParams {
    uint16_t leftPad = 0, rightPad = 0;
    int32_t padValue = 0;
};

struct UnPadParams {
    uint16_t leftPad = 0, rightPad = 0;
};

}  // namespace AscendC

namespace ascend_emu {

template <typename T>
constexpr bool two_or_four_bytes = one_of<T, half, float, int16_t, uint16_t, int32_t, uint32_t>;

// `shape` is batches, heads, rows and columns per head. In the NZ format, each head lies in strips of 16 columns.
inline void transpose_heads(const Sequence& sequence, const Operand& dst, const Operand& src,
                            AscendC::TransposeType type, const uint32_t* shape) {
    using Kind = AscendC::TransposeType;
    constexpr uint32_t kStrip = 16;
    const uint32_t heads = shape[1], rows = shape[2], columns = shape[3], batch = heads * rows * columns;
    if (rows % kStrip || columns % kStrip || (type == Kind::TRANSPOSE_NZ2NZ_0213 && heads % kStrip))
        unsupported("Transpose of an NZ tensor with partly filled 16 by 16 squares");
    uint32_t head_step = columns, row_step = heads * columns, strip_step = kStrip;
    if (type == Kind::TRANSPOSE_NZ2NZ_0213) {
        head_step = kStrip;
        strip_step = heads * kStrip;
    } else if (type == Kind::TRANSPOSE_NZ2ND_012_WITH_N) {
        head_step = rows * columns;
        row_step = columns;
    } else if (type == Kind::TRANSPOSE_NZ2NZ_012_WITH_N || type == Kind::TRANSPOSE_NZ2NZ_012_WITHOUT_N) {
        head_step = rows * columns;
        row_step = kStrip;
        strip_step = rows * kStrip;
    }
    for (uint32_t at = 0; at < shape[0] * batch; at += rows * kStrip) {
        const uint32_t head = at % batch / (rows * columns), strip = at % (rows * columns) / (rows * kStrip);
        sequence.rearrange(skip(dst, at - at % batch + head * head_step + strip * strip_step), skip(src, at), rows,
                           kStrip, row_step, 1, kStrip, 1);
    }
}

}  // namespace ascend_emu

namespace AscendC {

template <typename T>
void Transpose(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<uint8_t>& scratch,
               TransposeType type, const ConfusionTransposeTiling& tiling) {
    ASCEND_EMU_REQUIRE(Transpose, two_or_four_bytes, T);
    const uint32_t *recorded = ascend_emu::recorded_in<T>(tiling), *shape = recorded + 1;
    if (type == TransposeType::TRANSPOSE_TYPE_NONE || type > TransposeType::TRANSPOSE_ND2ND_ONLY)
        ascend_emu::refuse("Transpose of this type with a tiling");
    if (recorded[0] != static_cast<uint32_t>(type))
        ascend_emu::unsupported("Transpose with the tiling of another type");
    using namespace ascend_emu;
    const Sequence sequence("Transpose");
    if (type == TransposeType::TRANSPOSE_ND2ND_ONLY) {
        if (shape[0] % 16 || shape[1] % 16) refuse("Transpose of a matrix whose sides are not multiples of 16");
        // Only one instruction's worth is read before it is written.
        const uint32_t count = shape[0] * shape[1];
        const Footprint footprint(sequence, count * sizeof(T) == 16 * kBlockBytes ? kAnywhere : kNoOverlap, {},
                                  elements(dst.operand(), count), {elements(src.operand(), count)});
        sequence.rearrange(dst.operand(), src.operand(), shape[1], shape[0], shape[0], 1, 1, shape[1]);
        return footprint.finish();
    }
    // The first two types take as many squares at a time as the tiling was told there is room for; the others two.
    constexpr uint32_t square_bytes = 16 * 16 * sizeof(T);
    const uint32_t count = shape[0] * shape[1] * shape[2] * shape[3], room = shape[4];
    const bool fills_room = type <= TransposeType::TRANSPOSE_NZ2NZ_0213;
    if (fills_room && room < square_bytes) lacks_scratch(sequence, room, square_bytes);
    const bool keeps_order =
        type == TransposeType::TRANSPOSE_NZ2NZ_012_WITH_N || type == TransposeType::TRANSPOSE_NZ2NZ_012_WITHOUT_N;
    const Footprint footprint(sequence, keeps_order ? kInPlace : kNoOverlap,
                              {scratch.operand(), fills_room ? round_down(room, square_bytes) : 2 * square_bytes},
                              elements(dst.operand(), count), {elements(src.operand(), count)});
    transpose_heads(sequence, dst.operand(), src.operand(), type, shape);
    footprint.finish();
}
template <typename T>
void Transpose(const LocalTensor<T>& dst, const LocalTensor<T>& src, TransposeType type,
               const ConfusionTransposeTiling& tiling) {
    Transpose(dst, src, LocalTensor<uint8_t>(ascend_emu::spare_ub()), type, tiling);
}

// Rows grow to whole blocks. If they are such already, their last columns are overwritten.
template <typename T>
void Pad(const LocalTensor<T>& dst, const LocalTensor<T>& src, const PadParams& p, const LocalTensor<uint8_t>& scratch,
         const PadTiling& tiling) {
    ASCEND_EMU_REQUIRE(Pad, two_or_four_bytes, T);
    const uint32_t* shape = ascend_emu::recorded_in<T>(tiling);
    const uint32_t rows = shape[0], width = shape[1], padded = (width * sizeof(T) + 31) / 32 * 32 / sizeof(T);
    const uint32_t kept = width == padded ? shape[2] : width;
    if (width == padded && p.leftPad) ascend_emu::refuse("Pad on the left of rows that are whole blocks");
    if (p.leftPad + kept + p.rightPad != padded)
        ascend_emu::unsupported("Pad to another width than the next whole block");
    const ascend_emu::Sequence sequence("Pad");
    const uint32_t room = ascend_emu::round_down(shape[3], ascend_emu::kLeastPadBytes);
    if (room == 0 && (width != padded || shape[3])) lacks_scratch(sequence, shape[3], ascend_emu::kLeastPadBytes);
    require_normal_mask(sequence);
    const uint32_t work_bytes = width == padded ? 0 : room;
    const ascend_emu::Footprint footprint(
        sequence,
        width == padded || room >= ascend_emu::pad_bytes(rows * width) ? ascend_emu::kStaged : ascend_emu::kNoOverlap,
        {scratch.operand(), work_bytes}, elements(dst.operand(), rows * padded),
        {elements(src.operand(), rows * width)});
    const ascend_emu::Operand result = hidden_row(0, ascend_emu::type_of<T>);
    sequence.fill(rows * padded, result, ascend_emu::bits_of(static_cast<T>(p.padValue)));
    sequence.rearrange(skip(result, p.leftPad), src.operand(), rows, kept, padded, 1, width, 1);
    sequence.convert(rows * padded, dst.operand(), result);
    footprint.finish();
    // The mask is left on the padding of a block, or on the whole block.
    constexpr uint32_t block = ascend_emu::kBlockBytes / sizeof(T);
    const uint32_t unmasked_lanes = width == padded ? block - min(block, p.rightPad) : 0;
    ascend_emu::leave_mask(((1u << block) - 1) >> unmasked_lanes << unmasked_lanes);
}
template <typename T>
void Pad(const LocalTensor<T>& dst, const LocalTensor<T>& src, const PadParams& p, const PadTiling& tiling) {
    Pad(dst, src, p, LocalTensor<uint8_t>(ascend_emu::spare_ub()), tiling);
}

// The device ignores `leftPad`.
template <typename T>
void UnPad(const LocalTensor<T>& dst, const LocalTensor<T>& src, const UnPadParams& p, const UnPadTiling& tiling) {
    ASCEND_EMU_REQUIRE(UnPad, two_or_four_bytes, T);
    const uint32_t* shape = ascend_emu::recorded_in<T>(tiling);
    if (shape[1] * sizeof(T) % 32 || p.rightPad >= shape[1])
        ascend_emu::refuse("UnPad of rows that are not whole blocks, or by a whole row");
    const uint32_t kept = shape[1] - p.rightPad;
    const ascend_emu::Sequence sequence("UnPad");
    // It needs no scratch, but the host's helper divides by any that it is told of.
    if (shape[2] && shape[2] < ascend_emu::kLeastPadBytes)
        lacks_scratch(sequence, shape[2], ascend_emu::kLeastPadBytes);
    sequence.rearrange(dst.operand(), src.operand(), shape[0], kept, kept, 1, shape[1], 1);
    ascend_emu::restore_mask();
}
template <typename T>
void UnPad(const LocalTensor<T>& dst, const LocalTensor<T>& src, const UnPadParams& p, const LocalTensor<uint8_t>&,
           const UnPadTiling& tiling) {
    UnPad(dst, src, p, tiling);
}

}  // namespace AscendC
