// Softmax and normalisation
// Row by row, in float. Padding columns take part in everything but the reductions, as on the device.
#pragma once

#include "footprint.h"
#include "kernel_tiling/kernel_tiling.h"

namespace AscendC {

struct SoftMaxShapeInfo {
    uint32_t srcM = 0;
    uint32_t srcK = 0;
    uint32_t oriSrcM = 0;
    uint32_t oriSrcK = 0;
};

enum class SoftmaxMode { SOFTMAX_NORMAL, SOFTMAX_OUTPUT_WITHOUT_BRC };

struct SoftmaxConfig {
    bool isCheckTiling = true;
    uint32_t oriSrcM = 0;
    uint32_t oriSrcK = 0;
    SoftmaxMode mode = SoftmaxMode::SOFTMAX_NORMAL;
};
constexpr SoftmaxConfig SOFTMAX_DEFAULT_CFG;

}  // namespace AscendC

namespace ascend_emu {

// What a softmax call works on.
struct SoftmaxRows {
    uint32_t count, width, used;
    uint32_t at_a_time;
    uint32_t copies;  // of each statistic
};

inline void require_a_row(const SoftMaxTiling& tiling) {
    if (tiling.srcM && tiling.splitM == 0)
        refuse("way to run a softmax call whose tiling was made for too little scratch to hold one row");
}

// A tiling for this very shape is obeyed, however large the scratch is. Otherwise the call makes its own, and
// `own_count` says of how many rows.
inline SoftmaxRows rows_of(const Sequence& sequence, const AscendC::SoftMaxShapeInfo& shape,
                           const SoftMaxTiling& tiling, const Scratch& scratch, uint32_t row_bytes, uint32_t own_count,
                           Type statistic) {
    if (shape.srcM == 0 || shape.srcK == 0) unsupported("a softmax call without a SoftMaxShapeInfo");
    if (tiling.srcM == shape.srcM && tiling.srcK == shape.srcK) {
        require_a_row(tiling);
        return {shape.srcM, shape.srcK, shape.oriSrcK, tiling.splitM, tiling.outMaxK};
    }
    if (scratch.bytes < row_bytes) lacks_scratch(sequence, scratch.bytes, row_bytes);
    return {own_count, shape.srcK, shape.oriSrcK, rows_at_a_time(scratch.bytes, row_bytes, own_count),
            kBlockBytes / size_of(statistic)};
}

inline void require_same_shape(const AscendC::SoftmaxConfig& config, const AscendC::SoftMaxShapeInfo& shape) {
    if (config.oriSrcM && config.oriSrcK && (config.oriSrcM != shape.oriSrcM || config.oriSrcK != shape.oriSrcK))
        unsupported("a softmax call with one shape in its SoftmaxConfig and another in its SoftMaxShapeInfo");
}

// Rows of floats shorter than a repeat share the room for their reductions, eight to a repeat.
inline ByteRange softmax_work(const Scratch& scratch, const SoftmaxRows& rows, uint32_t row_bytes, Type type) {
    const uint32_t unused =
        rows.used >= 64 || type != Type::F32 ? 0 : (rows.at_a_time - round_up(rows.at_a_time, 8) / 8) * kRepeatBytes;
    return {scratch.place, rows.at_a_time * row_bytes - unused};
}

struct SoftmaxOptions {
    bool reuses_source = false, is_basic = false, takes_logarithm = false;
};

// Without tensors for the rows' sums and maxima, those have no type.
inline void softmax(const Sequence& sequence, const Operand& dst, const Operand& sums, const Operand& maxima,
                    const Operand& src, const AscendC::SoftMaxShapeInfo& shape, const SoftMaxTiling& tiling,
                    const Scratch& scratch, SoftmaxOptions options) {
    const bool has_statistics = sums.type != Type::None, is_half = src.type == Type::F16;
    const Type statistic = has_statistics ? sums.type : is_half ? Type::F32 : src.type;
    const uint32_t width = shape.srcK, block = kBlockBytes / size_of(statistic);
    SoftmaxRows rows =
        rows_of(sequence, shape, tiling, scratch, softmax_row_bytes(block, is_half, width), shape.oriSrcM, statistic);
    if (options.is_basic) {  // its reductions then take in the padding
        if (width % 64 || width >= 2048) refuse("SoftMax in basic blocks but on rows of a multiple of 64 below 2048");
        if (rows.at_a_time % 8) unsupported("SoftMax in basic blocks with rounds that are no multiple of eight rows");
        rows.used = width;
    }
    const uint32_t kept_statistics = sums.type == Type::F32 ? 0 : rows.copies, count = rows.count * width;
    const Footprint footprint(sequence,
                              in_rounds(is_half ? kInPlace | kScratchOnDst : kInPlace, rows.at_a_time < rows.count),
                              softmax_work(scratch, rows, softmax_row_bytes(kept_statistics, is_half, width), src.type),
                              elements(dst, count), {elements(src, count)});
    const Operand values = hidden_row(0), largest = hidden_scalar(0), sum = hidden_scalar(1);
    for (uint32_t row = 0; row < rows.count; ++row) {
        sequence.convert(width, values, skip(src, row * width));
        sequence.fold(Fold::Max, rows.used, largest, values);
        sequence.step(Op::Sub, width, values, values, largest);
        sequence.step(Op::Exp, width, values, values);
        sequence.fold(Fold::Sum, rows.used, sum, values);
        sequence.step(Op::Div, width, values, values, sum);
        if (options.takes_logarithm) {
            sequence.step(Op::Ln, width, values, values);
            sequence.step(Op::Mul, width, values, values, {}, bits_of<float>(kLog10OfE));
        }
        sequence.convert(width, skip(dst, row * width), values);
        if (!has_statistics) continue;
        sequence.convert(rows.copies, skip(sums, row * rows.copies), sum);
        sequence.convert(rows.copies, skip(maxima, row * rows.copies), largest);
    }
    if (options.reuses_source && !is_half) clobber(sequence, elements(src, count), elements(dst, count));
    footprint.finish();
}

// A kernel may fill in the loops of the vendor's RmsNorm itself. We do not follow them, so they must cover each row
// once.
inline void require_whole_cover(const RmsNormTiling& t) {
    if (t.mainBshLength == 0 && t.tailBshLength == 0)
        refuse("way to run RmsNorm with a tiling of no rounds. GetRmsNormTilingInfo fills them in, unless it fails");
    const uint32_t in_rounds = t.loopRound * t.mainBshLength;
    const bool covers = t.mainBshLength == t.mainBsLength * t.hLength && t.mainBsLengthAlign >= t.mainBsLength &&
                        t.tailBshLength == t.tailBsLength * t.hLength &&
                        (t.tailBshLength == 0 || t.inputTailPos == in_rounds) &&
                        in_rounds + t.tailBshLength == t.bLength * t.sLength * t.hLength;
    if (!covers || !(__builtin_fabsf(t.reciprocalOfHLength * t.originalHLength - 1) < 1e-6f))
        unsupported("RmsNorm with a tiling whose fields disagree with its shape");
}

// Divides `values` by the root of their mean square, which is left in hidden scalar 1, and scales them. That mean is
// the sum of the first `summed` squares over `used`.
inline void normalise(const Sequence& sequence, const Operand& values, const Operand& gamma, uint32_t width,
                      uint32_t summed, uint32_t used, float epsilon) {
    const Operand other = hidden_row(1), mean_square = hidden_scalar(1), root = hidden_scalar(2);
    sequence.step(Op::Mul, width, other, values, values);
    sequence.fold(Fold::Sum, summed, mean_square, other);
    sequence.step(Op::Mul, 1, mean_square, mean_square, {}, bits_of(1.0f / used));
    sequence.step(Op::Add, 1, root, mean_square, {}, bits_of(epsilon));
    sequence.step(Op::Sqrt, 1, root, root);
    sequence.step(Op::Div, width, values, values, root);
    sequence.convert(width, other, gamma);
    sequence.step(Op::Mul, width, values, values, other);
}

}  // namespace ascend_emu

namespace AscendC {

#define ASCEND_EMU_SOFTMAX_OPTIONS                                                                         \
    typename T = void, bool isReuseSource = false, bool isBasicBlock = false, bool isDataFormatNZ = false, \
             const SoftmaxConfig &config = SOFTMAX_DEFAULT_CFG, typename Data, typename Statistic

template <ASCEND_EMU_SOFTMAX_OPTIONS>
void SoftMax(const LocalTensor<Data>& dst, const LocalTensor<Statistic>& sums, const LocalTensor<Statistic>& maxima,
             const LocalTensor<Data>& src, const LocalTensor<uint8_t>& scratch, const SoftMaxTiling& tiling,
             const SoftMaxShapeInfo& shape = {}) {
    ASCEND_EMU_REQUIRE(SoftMax, real, Data);
    static_assert(!isDataFormatNZ, "not emulated: SoftMax on the NZ format");
    ascend_emu::require_same_shape(config, shape);
    const bool is_basic = isBasicBlock && (config.oriSrcM == 0 || config.oriSrcK == 0);
    softmax(ascend_emu::Sequence("SoftMax", ascend_emu::kApproximated), dst.operand(), sums.operand(), maxima.operand(),
            src.operand(), shape, tiling, scratch, {false, is_basic});
}
template <ASCEND_EMU_SOFTMAX_OPTIONS>
void SoftMax(const LocalTensor<Data>& dst, const LocalTensor<Statistic>& sums, const LocalTensor<Statistic>& maxima,
             const LocalTensor<Data>& src, const SoftMaxTiling& tiling, const SoftMaxShapeInfo& shape = {}) {
    SoftMax<T, isReuseSource, isBasicBlock, isDataFormatNZ, config>(
        dst, sums, maxima, src, LocalTensor<uint8_t>(ascend_emu::spare_ub()), tiling, shape);
}
#undef ASCEND_EMU_SOFTMAX_OPTIONS

template <typename T, bool isReuseSource = false, bool isBasicBlock = false,
          const SoftmaxConfig& config = SOFTMAX_DEFAULT_CFG>
void SoftMax(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<uint8_t>& scratch,
             const SoftMaxTiling& tiling, const SoftMaxShapeInfo& shape = {}) {
    ASCEND_EMU_REQUIRE(SoftMax, real, T);
    ascend_emu::require_same_shape(config, shape);
    softmax(ascend_emu::Sequence("SoftMax", ascend_emu::kApproximated), dst.operand(), {}, {}, src.operand(), shape,
            tiling, scratch, {isReuseSource});
}
template <typename T, bool isReuseSource = false, bool isBasicBlock = false,
          const SoftmaxConfig& config = SOFTMAX_DEFAULT_CFG>
void SoftMax(const LocalTensor<T>& dst, const LocalTensor<T>& src, const SoftMaxTiling& tiling,
             const SoftMaxShapeInfo& shape = {}) {
    SoftMax<T, isReuseSource, isBasicBlock, config>(dst, src, LocalTensor<uint8_t>(ascend_emu::spare_ub()), tiling,
                                                    shape);
}

// The vendor defines this one with the logarithm to base 10. It always makes its own tiling.
template <typename T, bool isReuseSource = false, bool isDataFormatNZ = false>
void LogSoftMax(const LocalTensor<T>& dst, const LocalTensor<T>& sums, const LocalTensor<T>& maxima,
                const LocalTensor<T>& src, const LocalTensor<uint8_t>& scratch, const LogSoftMaxTiling& tiling,
                const SoftMaxShapeInfo& shape = {}) {
    ASCEND_EMU_REQUIRE(LogSoftMax, real, T);
    static_assert(!isDataFormatNZ, "not emulated: LogSoftMax on the NZ format");
    ascend_emu::require_a_row(tiling);  // the host's helper has divided by it
    softmax(ascend_emu::Sequence("LogSoftMax", ascend_emu::kApproximated), dst.operand(), sums.operand(),
            maxima.operand(), src.operand(), shape, {}, scratch, {false, false, true});
}

template <typename T, bool isBasicBlock = false>
void RmsNorm(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<T>& gamma,
             const LocalTensor<uint8_t>& scratch, ascend_emu::Scalar<T> epsilon, const RmsNormTiling& tiling) {
    ASCEND_EMU_REQUIRE(RmsNorm, real, T);
    ascend_emu::require_whole_cover(tiling);
    using namespace ascend_emu;
    const Sequence sequence("RmsNorm", kApproximated);
    const Operand values = hidden_row(0);
    const uint32_t rows = tiling.bLength * tiling.sLength, width = tiling.hLength, used = tiling.originalHLength;
    const uint32_t summed = isBasicBlock ? max(round_down(width, 64), 64u) : used;  // padding and all
    const bool spreads_factors = isBasicBlock && tiling.mainBsLength > max(8u, width / 64);
    const uint32_t work_floats = tiling.mainBsLengthAlign + (sizeof(T) == 2 ? 2 : 1) * tiling.mainBshLength;
    const uint32_t survives = sizeof(T) == 2 ? kInPlace | kScratchOnDst | kScratchOnSource : kInPlace;
    const Footprint footprint(sequence, in_rounds(survives, tiling.mainBsLength < rows),
                              {scratch.operand(), work_floats * sizeof(float)}, elements(dst.operand(), rows * width),
                              {elements(src.operand(), rows * width), elements(gamma.operand(), width)});
    for (uint32_t row = 0; row < rows; ++row) {
        sequence.convert(width, values, src[row * width].operand());
        normalise(sequence, values, gamma.operand(), width, summed, used, epsilon);
        // The rows' factors pass through the scalar unit, which is done with them before dst is written.
        if (row == 0 && !spreads_factors) hidden_event(Pipe::V, Pipe::S);
        sequence.convert(width, dst[row * width].operand(), values);
    }
    footprint.finish();
}
template <typename T, bool isBasicBlock = false>
void RmsNorm(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<T>& gamma,
             ascend_emu::Scalar<T> epsilon, const RmsNormTiling& tiling) {
    RmsNorm<T, isBasicBlock>(dst, src, gamma, LocalTensor<uint8_t>(ascend_emu::spare_ub()), epsilon, tiling);
}

// Its sums take in the padding, and are divided by the length without it.
template <typename T, bool isReuseSource = false>
void LayerNorm(const LocalTensor<T>& dst, const LocalTensor<T>& means, const LocalTensor<T>& variances,
               const LocalTensor<T>& src, const LocalTensor<T>& gamma, const LocalTensor<T>& beta,
               const LocalTensor<uint8_t>& scratch, ascend_emu::Scalar<T> epsilon, const LayerNormTiling& tiling) {
    ASCEND_EMU_REQUIRE(LayerNorm, real, T);
    using namespace ascend_emu;
    if (tiling.oneTmpSize == 0)
        refuse(
            "way to run LayerNorm with a tiling of no rounds. GetLayerNormNDTilingInfo fills them in, if the scratch "
            "holds a row");
    const Sequence sequence("LayerNorm", kApproximated);
    const Operand values = hidden_row(0), shift = hidden_row(1), mean = hidden_scalar(0), statistics = hidden_row(2);
    const uint32_t rows = tiling.bLength * tiling.sLength, width = tiling.hLength, used = tiling.originalHLength;
    constexpr bool reuses_source = isReuseSource && sizeof(T) == 4;
    const uint32_t round_bytes = tiling.oneTmpSize * sizeof(float), count = rows * width;
    const uint32_t work_bytes =
        (reuses_source ? 2 : 3) * round_bytes + (sizeof(T) == 2 ? 2 * in_blocks(rows * sizeof(float)) : 0);
    const bool has_several_rounds = tiling.oneTmpSize < count;
    uint32_t survives = kInPlace;
    if (sizeof(T) == 4) survives |= reuses_source ? kScratchOnDst : kScratchOnDst | kScratchOnSource;
    // Every round works in the first round's part of the source.
    if (reuses_source && has_several_rounds) survives = kNoOverlap;
    const Footprint footprint(
        sequence, in_rounds(survives, has_several_rounds), {scratch.operand(), work_bytes},
        elements(dst.operand(), count),
        {elements(src.operand(), count), elements(gamma.operand(), width), elements(beta.operand(), width)});
    for (uint32_t row = 0; row < rows; ++row) {
        sequence.convert(width, values, src[row * width].operand());
        sequence.fold(Fold::Sum, width, mean, values);
        sequence.step(Op::Mul, 1, mean, mean, {}, bits_of(1.0f / used));
        sequence.step(Op::Sub, width, values, values, mean);
        normalise(sequence, values, gamma.operand(), width, width, used, epsilon);
        sequence.convert(width, shift, beta.operand());
        sequence.step(Op::Add, width, values, values, shift);
        sequence.convert(width, dst[row * width].operand(), values);
        sequence.convert(1, skip(statistics, row), mean);
        sequence.convert(1, skip(statistics, rows + row), hidden_scalar(1));
    }
    sequence.convert(rows, means.operand(), statistics);
    sequence.convert(rows, variances.operand(), skip(statistics, rows));
    if (reuses_source) clobber(sequence, {src.operand(), round_bytes}, elements(dst.operand(), count));
    footprint.finish();
}
template <typename T, bool isReuseSource = false>
void LayerNorm(const LocalTensor<T>& dst, const LocalTensor<T>& means, const LocalTensor<T>& variances,
               const LocalTensor<T>& src, const LocalTensor<T>& gamma, const LocalTensor<T>& beta,
               ascend_emu::Scalar<T> epsilon, const LayerNormTiling& tiling) {
    LayerNorm<T, isReuseSource>(dst, means, variances, src, gamma, beta, LocalTensor<uint8_t>(ascend_emu::spare_ub()),
                                epsilon, tiling);
}

}  // namespace AscendC
