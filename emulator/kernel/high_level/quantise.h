// Quantisation
// Each call takes the documented steps in the documented types, and so rounds where the device does.
#pragma once

#include "footprint.h"

namespace AscendC {

// A count that is not 0 repeats the call's own as a constant.
struct AscendQuantConfig {
    uint32_t calcCount = 0, offsetCount = 0, scaleCount = 0, workLocalSize = 0;
};
constexpr AscendQuantConfig ASCEND_QUANT_DEFAULT_CFG;

enum class DeQuantMode { DEQUANT_WITH_SINGLE_ROW, DEQUANT_WITH_MULTI_ROW };

struct DequantParams {
    uint32_t m, n, calCount;
};

struct AntiQuantShapeInfo {
    uint32_t offsetHeight = 0, offsetWidth = 0, scaleHeight = 0, scaleWidth = 0;
};

}  // namespace AscendC

namespace ascend_emu {

template <typename T>
constexpr bool dequantised = one_of<T, half, bfloat16_t, float>;
template <typename T>
constexpr bool short_real = one_of<T, half, bfloat16_t>;

// Everything is first narrowed to half. The scales and offsets cover one row of `channels` elements.
// Tensors of floats are narrowed where they lie, and are of no use to a second call.
inline void quantise(const Operand& dst, const Operand& src, const Operand& scales, const Operand& offsets,
                     uint32_t channels, uint32_t count, const AscendC::AscendQuantConfig& config,
                     const Scratch& scratch) {
    if ((config.calcCount && config.calcCount != count) || (config.scaleCount && config.scaleCount != channels))
        unsupported("AscendQuant with other counts in its AscendQuantConfig than in its arguments");
    if (count == 0) return;
    if (!scales.splat && (channels == 0 || channels % 32 || count % channels))
        refuse("AscendQuant with a number of scales that is no multiple of 32 or does not divide the count");
    const Sequence sequence("AscendQuant");
    const Operand values = hidden_row(0, Type::F16), factors = hidden_row(1, Type::F16),
                  terms = hidden_row(2, Type::F16);
    const uint32_t round = ScratchPlan{1}.of_bytes(sizeof(half)).round(sequence, scratch);
    const Footprint footprint(sequence, in_rounds(kStaged, min(round, channels) < count) | kScratchOnSource,
                              {scratch.place, min(round, channels) * sizeof(half)}, elements(dst, count),
                              {elements(src, count)});
    sequence.convert(count, values, src);
    sequence.convert(channels, factors, scales);
    sequence.convert(channels, terms, offsets);
    for (uint32_t at = 0; at < count; at += channels) {
        sequence.step(Op::Mul, channels, skip(values, at), skip(values, at), factors);
        sequence.step(Op::Add, channels, skip(values, at), skip(values, at), terms);
    }
    for (const Operand& parameters : {scales, offsets}) {
        if (parameters.type == Type::F32 && !parameters.splat) sequence.clobber(parameters, channels * sizeof(half));
    }
    sequence.convert(count, dst, values);
    footprint.finish();
}

// In float. The rows of dst are whole blocks, and what follows their first `calCount` elements is unspecified.
inline void dequantise(const Operand& dst, const Operand& src, Operand scales, AscendC::DequantParams p,
                       AscendC::DeQuantMode mode, const Scratch& scratch) {
    if (p.n % 8 || p.calCount < 1 || p.calCount > p.n)
        refuse("AscendDequant with rows that are not whole blocks, or a calCount outside 1 to n");
    const uint32_t block = kBlockBytes / size_of(dst.type), width = p.calCount;
    if (mode == AscendC::DeQuantMode::DEQUANT_WITH_SINGLE_ROW && p.m == 1 && width % block == 0 && p.n % width == 0)
        p = {p.n / width, width, width};
    const Sequence sequence("AscendDequant");
    const Operand values = hidden_row(0), factors = hidden_row(1);
    // The scratch holds the scales as floats, and then as many rows as fit.
    const uint32_t pitch = round_up(p.n, block), scale_bytes = in_blocks(width * sizeof(float)),
                   row_bytes = p.n * sizeof(float);
    if (scratch.bytes < scale_bytes + row_bytes) lacks_scratch(sequence, scratch.bytes, scale_bytes + row_bytes);
    const uint32_t at_a_time = min(p.m, (scratch.bytes - scale_bytes) / row_bytes);
    const Footprint footprint(sequence, in_rounds(kInPlace | kScratchOnDst, at_a_time < p.m),
                              {scratch.place, scale_bytes + at_a_time * row_bytes}, elements(dst, p.m * pitch),
                              {elements(src, p.m * p.n)});
    if (scales.type == Type::U64) {  // each holds a float in its lower half
        scales.type = Type::F32;
        sequence.rearrange(factors, scales, 1, width, 0, 1, 0, 2);
    } else {
        sequence.convert(width, factors, scales);
    }
    for (uint32_t row = 0; row < p.m; ++row) {
        sequence.convert(width, values, skip(src, row * p.n));
        sequence.step(Op::Mul, width, values, values, factors);
        if (width < pitch) sequence.clobber(skip(dst, row * pitch), bytes_of(dst.type, pitch));
        sequence.convert(width, skip(dst, row * pitch), values);
    }
    footprint.finish();
}

// dst = (src + offset) * scale, in half, or in float for bfloat16. `spread` gives a parameter for each element.
template <typename Spread>
void antiquantise(const Sequence& sequence, const Operand& dst, const Operand& src, const Operand& offsets,
                  const Operand& scales, uint32_t count, Spread spread) {
    const Operand values = hidden_row(0, dst.type == Type::F16 ? Type::F16 : Type::F32);
    const Operand other = hidden_row(2, values.type);
    sequence.convert(count, hidden_row(1, Type::F16), src);
    sequence.convert(count, values, hidden_row(1, Type::F16));
    if (offsets.type != Type::None) {
        sequence.convert(count, other, spread(offsets));
        sequence.step(Op::Add, count, values, values, other);
    }
    sequence.convert(count, other, spread(scales));
    sequence.step(Op::Mul, count, values, values, other);
    sequence.convert(count, dst, values);
}

// src is k by n, or n by k if transposed. Along k, the parameters are shared in groups of equal size.
inline void antiquantise_channels(const Operand& dst, const Operand& src, const Operand& offsets, const Operand& scales,
                                  uint32_t count, uint32_t scale_count, uint32_t k, bool is_transposed,
                                  AscendC::AntiQuantShapeInfo shape, const Scratch& scratch) {
    const uint32_t n = k ? count / k : 0;
    if (shape.scaleHeight == 0 && !is_transposed && scale_count == n) shape = {1, n, 1, n};
    const uint32_t groups = is_transposed ? shape.scaleWidth : shape.scaleHeight;
    const bool are_alike = offsets.type == Type::None ||
                           (shape.offsetHeight == shape.scaleHeight && shape.offsetWidth == shape.scaleWidth);
    if (n * k != count || groups == 0 || k % groups || shape.scaleHeight * shape.scaleWidth != groups * n || !are_alike)
        unsupported("AscendAntiQuant without an AntiQuantShapeInfo that fits its source");
    if (is_transposed && bytes_of(src.type, k) % kBlockBytes)
        refuse("transposed AscendAntiQuant with rows that are not whole blocks");
    const Sequence sequence("AscendAntiQuant");
    // Results in half are made in dst. Those in bfloat16 are made in the scratch, a strip at a time.
    const bool is_direct = dst.type == Type::F16;
    const uint32_t parameter_bytes = 2 * groups * n * (is_transposed ? kBlockBytes : sizeof(float));
    uint32_t work_bytes = antiquant_bytes(k, groups * n, is_transposed);
    if (is_direct) {
        work_bytes = is_transposed && scratch.bytes >= parameter_bytes ? parameter_bytes : 0;
    } else if (!is_transposed && scratch.bytes < work_bytes) {  // it then takes a slower road
        if (scratch.bytes < parameter_bytes) lacks_scratch(sequence, scratch.bytes, parameter_bytes);
        work_bytes = parameter_bytes;
    }
    const Footprint footprint(sequence, is_direct || (is_transposed ? k : n) > 64 ? kNoOverlap : kStaged,
                              {scratch.place, work_bytes}, elements(dst, count), {elements(src, count)});
    antiquantise(sequence, dst, src, offsets, scales, count, [&](const Operand& parameters) {
        const Operand each = hidden_row(1, parameters.type);
        const uint32_t size = k / groups;
        if (is_transposed) sequence.rearrange(each, parameters, n * groups, size, size, 1, 1, 0);
        for (uint32_t group = 0; !is_transposed && group < groups; ++group)
            sequence.rearrange(skip(each, group * size * n), skip(parameters, group * n), size, n, n, 1, 0, 1);
        return each;
    });
    footprint.finish();
}

}  // namespace ascend_emu

namespace AscendC {

#define ASCEND_EMU_QUANT_OPTIONS \
    typename T, bool isReuseSource = false, const AscendQuantConfig &config = ASCEND_QUANT_DEFAULT_CFG

template <ASCEND_EMU_QUANT_OPTIONS>
void AscendQuant(const LocalTensor<int8_t>& dst, const LocalTensor<T>& src, const LocalTensor<uint8_t>& scratch,
                 float scale, float offset, uint32_t count) {
    ASCEND_EMU_REQUIRE(AscendQuant, real, T);
    const ascend_emu::Sequence sequence("AscendQuant");
    quantise(dst.operand(), src.operand(), constant(sequence, 0, scale), constant(sequence, 1, offset), count, count,
             {config.calcCount}, scratch);
}
template <ASCEND_EMU_QUANT_OPTIONS>
void AscendQuant(const LocalTensor<int8_t>& dst, const LocalTensor<T>& src, const LocalTensor<uint8_t>& scratch,
                 const LocalTensor<T>& scales, ascend_emu::Scalar<T> offset, uint32_t channels, uint32_t count) {
    ASCEND_EMU_REQUIRE(AscendQuant, real, T);
    quantise(dst.operand(), src.operand(), scales.operand(), constant(ascend_emu::Sequence("AscendQuant"), 0, offset),
             channels, count, config, scratch);
}
template <ASCEND_EMU_QUANT_OPTIONS>
void AscendQuant(const LocalTensor<int8_t>& dst, const LocalTensor<T>& src, const LocalTensor<uint8_t>& scratch,
                 const LocalTensor<T>& scales, const LocalTensor<T>& offsets, uint32_t channels, uint32_t offsetCount,
                 uint32_t count) {
    ASCEND_EMU_REQUIRE(AscendQuant, real, T);
    if (offsetCount != channels) ascend_emu::refuse("AscendQuant with unequal numbers of scales and offsets");
    quantise(dst.operand(), src.operand(), scales.operand(), offsets.operand(), channels, count, config, scratch);
}
template <ASCEND_EMU_QUANT_OPTIONS>
void AscendQuant(const LocalTensor<int8_t>& dst, const LocalTensor<T>& src, const LocalTensor<uint8_t>& scratch,
                 float scale, float offset) {
    AscendQuant<T, false, config>(dst, src, scratch, scale, offset, src.GetSize());
}
template <ASCEND_EMU_QUANT_OPTIONS>
void AscendQuant(const LocalTensor<int8_t>& dst, const LocalTensor<T>& src, const LocalTensor<uint8_t>& scratch,
                 const LocalTensor<T>& scales, ascend_emu::Scalar<T> offset) {
    AscendQuant<T, false, config>(dst, src, scratch, scales, offset, scales.GetSize(), src.GetSize());
}
template <ASCEND_EMU_QUANT_OPTIONS>
void AscendQuant(const LocalTensor<int8_t>& dst, const LocalTensor<T>& src, const LocalTensor<uint8_t>& scratch,
                 const LocalTensor<T>& scales, const LocalTensor<T>& offsets) {
    AscendQuant<T, false, config>(dst, src, scratch, scales, offsets, scales.GetSize(), offsets.GetSize(),
                                  src.GetSize());
}
// Each of those forms, without the scratch tensor.
template <ASCEND_EMU_QUANT_OPTIONS, typename Scale, typename... Rest,
          typename = std::enable_if_t<!std::is_same_v<Scale, LocalTensor<uint8_t>>>>
void AscendQuant(const LocalTensor<int8_t>& dst, const LocalTensor<T>& src, const Scale& scale, const Rest&... rest) {
    AscendQuant<T, false, config>(dst, src, LocalTensor<uint8_t>(ascend_emu::spare_ub()), scale, rest...);
}
#undef ASCEND_EMU_QUANT_OPTIONS

template <typename T, typename Scale, DeQuantMode mode = DeQuantMode::DEQUANT_WITH_SINGLE_ROW>
void AscendDequant(const LocalTensor<T>& dst, const LocalTensor<int32_t>& src, const LocalTensor<Scale>& scales,
                   const LocalTensor<uint8_t>& scratch, DequantParams shape) {
    ASCEND_EMU_REQUIRE(AscendDequant, dequantised, T);
    static_assert(
        std::is_same_v<T, half> ? std::is_same_v<Scale, uint64_t> : ascend_emu::one_of<Scale, float, bfloat16_t>,
        ASCEND_EMU_CHIP " has no AscendDequant to this type with scales of that type");
    dequantise(dst.operand(), src.operand(), scales.operand(), shape, mode, scratch);
}
template <typename T, typename Scale, DeQuantMode mode = DeQuantMode::DEQUANT_WITH_SINGLE_ROW>
void AscendDequant(const LocalTensor<T>& dst, const LocalTensor<int32_t>& src, Scale scale,
                   const LocalTensor<uint8_t>& scratch, DequantParams shape) {
    static_assert(ascend_emu::one_of<T, float, bfloat16_t> && ascend_emu::one_of<Scale, float, bfloat16_t>,
                  ASCEND_EMU_CHIP " has no AscendDequant to this type with a scalar of that type");
    dequantise(dst.operand(), src.operand(), constant(ascend_emu::Sequence("AscendDequant"), 0, scale), shape, mode,
               scratch);
}
template <typename T, typename Scale, DeQuantMode mode = DeQuantMode::DEQUANT_WITH_SINGLE_ROW>
void AscendDequant(const LocalTensor<T>& dst, const LocalTensor<int32_t>& src, const LocalTensor<Scale>& scales,
                   DequantParams shape) {
    AscendDequant<T, Scale, mode>(dst, src, scales, LocalTensor<uint8_t>(ascend_emu::spare_ub()), shape);
}
template <typename T, typename Scale, DeQuantMode mode = DeQuantMode::DEQUANT_WITH_SINGLE_ROW>
void AscendDequant(const LocalTensor<T>& dst, const LocalTensor<int32_t>& src, Scale scale, DequantParams shape) {
    AscendDequant<T, Scale, mode>(dst, src, scale, LocalTensor<uint8_t>(ascend_emu::spare_ub()), shape);
}

#define ASCEND_EMU_REQUIRE_PAIR                                                      \
    ASCEND_EMU_REQUIRE(AscendAntiQuant, short_real, T);                              \
    static_assert(std::is_same_v<Packed, int8_t> || std::is_same_v<Packed, int4b_t>, \
                  ASCEND_EMU_CHIP " has no AscendAntiQuant from this element type")

template <typename Packed, typename T, bool isTranspose>
void AscendAntiQuant(const LocalTensor<T>& dst, const LocalTensor<Packed>& src, const LocalTensor<T>& offsets,
                     const LocalTensor<T>& scales, const LocalTensor<uint8_t>& scratch, uint32_t k,
                     const AntiQuantShapeInfo& shape = {}) {
    ASCEND_EMU_REQUIRE_PAIR;
    antiquantise_channels(dst.operand(), src.operand(), offsets.operand(), scales.operand(), src.GetSize(),
                          scales.GetSize(), k, isTranspose, shape, scratch);
}
template <typename Packed, typename T, bool isTranspose>
void AscendAntiQuant(const LocalTensor<T>& dst, const LocalTensor<Packed>& src, const LocalTensor<T>& scales,
                     const LocalTensor<uint8_t>& scratch, uint32_t k, const AntiQuantShapeInfo& shape = {}) {
    ASCEND_EMU_REQUIRE_PAIR;
    antiquantise_channels(dst.operand(), src.operand(), {}, scales.operand(), src.GetSize(), scales.GetSize(), k,
                          isTranspose, shape, scratch);
}
template <typename Packed, typename T, bool isTranspose>
void AscendAntiQuant(const LocalTensor<T>& dst, const LocalTensor<Packed>& src, ascend_emu::Scalar<T> offset,
                     ascend_emu::Scalar<T> scale, const LocalTensor<uint8_t>& scratch, uint32_t,
                     const AntiQuantShapeInfo& = {}) {
    ASCEND_EMU_REQUIRE_PAIR;
    const ascend_emu::Sequence sequence("AscendAntiQuant");
    const auto plan = ascend_emu::ScratchPlan{std::is_same_v<T, half> ? 0 : 2, ascend_emu::kNoOverlap}.writing(
        std::is_same_v<T, half> ? 0 : 1);
    const ascend_emu::Footprint footprint =
        plan.footprint(sequence, scratch, src.GetSize(), dst.operand(), src.operand());
    antiquantise(sequence, dst.operand(), src.operand(), constant(sequence, 0, offset), constant(sequence, 1, scale),
                 src.GetSize(), [](const ascend_emu::Operand& scalar) { return scalar; });
    footprint.finish();
}
#undef ASCEND_EMU_REQUIRE_PAIR
template <typename Packed, typename T, bool isTranspose>
void AscendAntiQuant(const LocalTensor<T>& dst, const LocalTensor<Packed>& src, ascend_emu::Scalar<T> scale,
                     const LocalTensor<uint8_t>& scratch, uint32_t k, const AntiQuantShapeInfo& = {}) {
    AscendAntiQuant<Packed, T, isTranspose>(dst, src, T(0), scale, scratch, k);
}
template <typename Packed, typename T, bool isTranspose>
void AscendAntiQuant(const LocalTensor<T>& dst, const LocalTensor<Packed>& src, const LocalTensor<T>& offsets,
                     const LocalTensor<T>& scales, uint32_t k, const AntiQuantShapeInfo& shape = {}) {
    AscendAntiQuant<Packed, T, isTranspose>(dst, src, offsets, scales, LocalTensor<uint8_t>(ascend_emu::spare_ub()), k,
                                            shape);
}
template <typename Packed, typename T, bool isTranspose>
void AscendAntiQuant(const LocalTensor<T>& dst, const LocalTensor<Packed>& src, ascend_emu::Scalar<T> offset,
                     ascend_emu::Scalar<T> scale, uint32_t k, const AntiQuantShapeInfo& = {}) {
    AscendAntiQuant<Packed, T, isTranspose>(dst, src, offset, scale, LocalTensor<uint8_t>(ascend_emu::spare_ub()), k);
}

}  // namespace AscendC
