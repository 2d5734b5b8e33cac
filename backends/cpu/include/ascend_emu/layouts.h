// Changes of layout
// The high-level Transpose, Pad and UnPad, which take their shapes from a tiling.
#pragma once

#include "kernel_tiling/kernel_tiling.h"
#include "rearrange.h"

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
inline void transpose_heads(const Recipe& recipe, const Operand& dst, const Operand& src, AscendC::TransposeType type,
                            const uint32_t* shape) {
    using Kind = AscendC::TransposeType;
    constexpr uint32_t kStrip = 16;
    const uint32_t heads = shape[1], rows = shape[2], columns = shape[3], batch = heads * rows * columns;
    if (rows % kStrip || columns % kStrip || (type == Kind::TRANSPOSE_NZ2NZ_0213 && heads % kStrip))
        unsupported("Transpose of an NZ tensor with partly filled 16 by 16 squares");
    uint32_t head_step = columns, row_step = heads * columns, strip_step = kStrip;
    if (type == Kind::TRANSPOSE_NZ2NZ_0213) head_step = kStrip, strip_step = heads * kStrip;
    if (type == Kind::TRANSPOSE_NZ2ND_012_WITH_N) head_step = rows * columns, row_step = columns;
    if (type == Kind::TRANSPOSE_NZ2NZ_012_WITH_N || type == Kind::TRANSPOSE_NZ2NZ_012_WITHOUT_N)
        head_step = rows * columns, row_step = kStrip, strip_step = rows * kStrip;
    for (uint32_t at = 0; at < shape[0] * batch; at += rows * kStrip) {
        const uint32_t head = at % batch / (rows * columns), strip = at % (rows * columns) / (rows * kStrip);
        recipe.rearrange(skip(dst, at - at % batch + head * head_step + strip * strip_step), skip(src, at), rows,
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
    const ascend_emu::Recipe recipe("Transpose");
    if (type != TransposeType::TRANSPOSE_ND2ND_ONLY) {
        transpose_heads(recipe, dst.operand(), src.operand(), type, shape);
        return recipe.use(scratch, shape[2] * 16 * sizeof(T));
    }
    if (shape[0] % 16 || shape[1] % 16) ascend_emu::refuse("Transpose of a matrix whose sides are not multiples of 16");
    recipe.rearrange(dst.operand(), src.operand(), shape[1], shape[0], shape[0], 1, 1, shape[1]);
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
    const ascend_emu::Recipe recipe("Pad");
    const ascend_emu::Operand result = hidden_row(0, ascend_emu::type_of<T>);
    recipe.fill(rows * padded, result, ascend_emu::bits_of(static_cast<T>(p.padValue)));
    recipe.rearrange(skip(result, p.leftPad), src.operand(), rows, kept, padded, 1, width, 1);
    recipe.convert(rows * padded, dst.operand(), result);
    if (width != padded) recipe.use(scratch, rows * padded * sizeof(T));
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
    if (shape[1] * sizeof(T) % 32 || p.rightPad == 0 || p.rightPad * sizeof(T) >= 32)
        ascend_emu::refuse("UnPad of rows that are not whole blocks, or by nothing, or by a block or more");
    const uint32_t kept = shape[1] - p.rightPad;
    ascend_emu::Recipe("UnPad").rearrange(dst.operand(), src.operand(), shape[0], kept, kept, 1, shape[1], 1);
}
template <typename T>
void UnPad(const LocalTensor<T>& dst, const LocalTensor<T>& src, const UnPadParams& p, const LocalTensor<uint8_t>&,
           const UnPadTiling& tiling) {
    UnPad(dst, src, p, tiling);
}

}  // namespace AscendC
