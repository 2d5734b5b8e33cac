// Softmax and normalisation
// Row by row, in float. Padding columns take part in everything but the reductions, as on the device.
#pragma once

#include "kernel_tiling/kernel_tiling.h"
#include "recipe.h"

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

// A row's sum and maximum each fill one block of their tensor, if there is one.
inline void softmax(const Recipe& recipe, const Operand& dst, const Operand& sums, const Operand& maxima,
                    const Operand& src, const AscendC::SoftMaxShapeInfo& shape, const Scratch& scratch,
                    bool logarithm) {
    if (shape.srcM == 0 || shape.srcK == 0) unsupported("SoftMax without a SoftMaxShapeInfo");
    const Operand values = hidden_row(0), largest = hidden_scalar(0), sum = hidden_scalar(1);
    const uint32_t width = shape.srcK;
    for (uint32_t row = 0; row < shape.srcM; ++row) {
        recipe.convert(width, values, skip(src, row * width));
        recipe.fold(Fold::Max, shape.oriSrcK, largest, values);
        recipe.step(Op::Sub, width, values, values, largest);
        recipe.step(Op::Exp, width, values, values);
        recipe.fold(Fold::Sum, shape.oriSrcK, sum, values);
        recipe.step(Op::Div, width, values, values, sum);
        if (logarithm) recipe.step(Op::Log10, width, values, values);
        recipe.convert(width, skip(dst, row * width), values);
        if (sums.type == Type::None) continue;
        const uint32_t block = kBlockBytes / size_of(sums.type);
        recipe.convert(block, skip(sums, row * block), sum);
        recipe.convert(block, skip(maxima, row * block), largest);
    }
    recipe.use(scratch, bytes_of(src.type, width));
}

// A kernel may fill in the loops of the vendor's RmsNorm itself. We do not follow them, so they must cover each row
// once.
inline void require_whole_cover(const RmsNormTiling& t) {
    if (t.mainBshLength == 0 && t.tailBshLength == 0 && t.reciprocalOfHLength == 0) return;
    const uint32_t in_rounds = t.loopRound * t.mainBshLength;
    const bool covers = t.mainBshLength == t.mainBsLength * t.hLength && t.mainBsLengthAlign >= t.mainBsLength &&
                        t.tailBshLength == t.tailBsLength * t.hLength &&
                        (t.tailBshLength == 0 || t.inputTailPos == in_rounds) &&
                        in_rounds + t.tailBshLength == t.bLength * t.sLength * t.hLength;
    if (!covers || !(__builtin_fabsf(t.reciprocalOfHLength * t.originalHLength - 1) < 1e-6f))
        unsupported("RmsNorm with a tiling whose fields disagree with its shape");
}

// Divides `values` by the root of their mean square, which is left in hidden scalar 1, and scales them.
inline void normalise(const Recipe& recipe, const Operand& values, const Operand& gamma, uint32_t width, uint32_t used,
                      float epsilon) {
    const Operand other = hidden_row(1), mean_square = hidden_scalar(1), root = hidden_scalar(2);
    recipe.step(Op::Mul, width, other, values, values);
    recipe.fold(Fold::Sum, used, mean_square, other);
    recipe.step(Op::Mul, 1, mean_square, mean_square, {}, bits_of(1.0f / used));
    recipe.step(Op::Add, 1, root, mean_square, {}, bits_of(epsilon));
    recipe.step(Op::Sqrt, 1, root, root);
    recipe.step(Op::Div, width, values, values, root);
    recipe.convert(width, other, gamma);
    recipe.step(Op::Mul, width, values, values, other);
}

}  // namespace ascend_emu

namespace AscendC {

#define ASCEND_EMU_SOFTMAX_OPTIONS                                                                         \
    typename T = void, bool isReuseSource = false, bool isBasicBlock = false, bool isDataFormatNZ = false, \
             const SoftmaxConfig &config = SOFTMAX_DEFAULT_CFG, typename Data, typename Statistic

template <ASCEND_EMU_SOFTMAX_OPTIONS>
void SoftMax(const LocalTensor<Data>& dst, const LocalTensor<Statistic>& sums, const LocalTensor<Statistic>& maxima,
             const LocalTensor<Data>& src, const LocalTensor<uint8_t>& scratch, const SoftMaxTiling&,
             const SoftMaxShapeInfo& shape = {}) {
    ASCEND_EMU_REQUIRE(SoftMax, real, Data);
    static_assert(!isDataFormatNZ, "not emulated: SoftMax on the NZ format");
    softmax(ascend_emu::Recipe("SoftMax", ascend_emu::kApproximated), dst.operand(), sums.operand(), maxima.operand(),
            src.operand(), shape, scratch, false);
}
template <ASCEND_EMU_SOFTMAX_OPTIONS>
void SoftMax(const LocalTensor<Data>& dst, const LocalTensor<Statistic>& sums, const LocalTensor<Statistic>& maxima,
             const LocalTensor<Data>& src, const SoftMaxTiling& tiling, const SoftMaxShapeInfo& shape = {}) {
    SoftMax<T, false, false, isDataFormatNZ>(dst, sums, maxima, src, LocalTensor<uint8_t>(ascend_emu::spare_ub()),
                                             tiling, shape);
}
#undef ASCEND_EMU_SOFTMAX_OPTIONS

template <typename T, bool isReuseSource = false, bool isBasicBlock = false,
          const SoftmaxConfig& config = SOFTMAX_DEFAULT_CFG>
void SoftMax(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<uint8_t>& scratch,
             const SoftMaxTiling&, const SoftMaxShapeInfo& shape = {}) {
    ASCEND_EMU_REQUIRE(SoftMax, real, T);
    softmax(ascend_emu::Recipe("SoftMax", ascend_emu::kApproximated), dst.operand(), {}, {}, src.operand(), shape,
            scratch, false);
}
template <typename T, bool isReuseSource = false, bool isBasicBlock = false,
          const SoftmaxConfig& config = SOFTMAX_DEFAULT_CFG>
void SoftMax(const LocalTensor<T>& dst, const LocalTensor<T>& src, const SoftMaxTiling& tiling,
             const SoftMaxShapeInfo& shape = {}) {
    SoftMax(dst, src, LocalTensor<uint8_t>(ascend_emu::spare_ub()), tiling, shape);
}

// The vendor defines this one with the logarithm to base 10.
template <typename T, bool isReuseSource = false, bool isDataFormatNZ = false>
void LogSoftMax(const LocalTensor<T>& dst, const LocalTensor<T>& sums, const LocalTensor<T>& maxima,
                const LocalTensor<T>& src, const LocalTensor<uint8_t>& scratch, const LogSoftMaxTiling&,
                const SoftMaxShapeInfo& shape = {}) {
    ASCEND_EMU_REQUIRE(LogSoftMax, real, T);
    static_assert(!isDataFormatNZ, "not emulated: LogSoftMax on the NZ format");
    softmax(ascend_emu::Recipe("LogSoftMax", ascend_emu::kApproximated), dst.operand(), sums.operand(),
            maxima.operand(), src.operand(), shape, scratch, true);
}

template <typename T, bool isBasicBlock = false>
void RmsNorm(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<T>& gamma,
             const LocalTensor<uint8_t>& scratch, ascend_emu::Scalar<T> epsilon, const RmsNormTiling& tiling) {
    ASCEND_EMU_REQUIRE(RmsNorm, real, T);
    ascend_emu::require_whole_cover(tiling);
    const ascend_emu::Recipe recipe("RmsNorm", ascend_emu::kApproximated);
    const ascend_emu::Operand values = ascend_emu::hidden_row(0);
    const uint32_t width = tiling.hLength;
    for (uint32_t row = 0; row < tiling.bLength * tiling.sLength; ++row) {
        recipe.convert(width, values, src[row * width].operand());
        normalise(recipe, values, gamma.operand(), width, tiling.originalHLength, epsilon);
        recipe.convert(width, dst[row * width].operand(), values);
    }
    recipe.use(scratch, width * sizeof(T));
}
template <typename T, bool isBasicBlock = false>
void RmsNorm(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<T>& gamma,
             ascend_emu::Scalar<T> epsilon, const RmsNormTiling& tiling) {
    RmsNorm(dst, src, gamma, LocalTensor<uint8_t>(ascend_emu::spare_ub()), epsilon, tiling);
}

template <typename T, bool isReuseSource = false>
void LayerNorm(const LocalTensor<T>& dst, const LocalTensor<T>& means, const LocalTensor<T>& variances,
               const LocalTensor<T>& src, const LocalTensor<T>& gamma, const LocalTensor<T>& beta,
               const LocalTensor<uint8_t>& scratch, ascend_emu::Scalar<T> epsilon, const LayerNormTiling& tiling) {
    ASCEND_EMU_REQUIRE(LayerNorm, real, T);
    const ascend_emu::Recipe recipe("LayerNorm", ascend_emu::kApproximated);
    const ascend_emu::Operand values = ascend_emu::hidden_row(0), shift = ascend_emu::hidden_row(1);
    const ascend_emu::Operand mean = ascend_emu::hidden_scalar(0), statistics = ascend_emu::hidden_row(2);
    const uint32_t rows = tiling.bLength * tiling.sLength, width = tiling.hLength, used = tiling.originalHLength;
    for (uint32_t row = 0; row < rows; ++row) {
        recipe.convert(width, values, src[row * width].operand());
        recipe.fold(ascend_emu::Fold::Sum, used, mean, values);
        recipe.step(ascend_emu::Op::Mul, 1, mean, mean, {}, ascend_emu::bits_of(1.0f / used));
        recipe.step(ascend_emu::Op::Sub, width, values, values, mean);
        normalise(recipe, values, gamma.operand(), width, used, epsilon);
        recipe.convert(width, shift, beta.operand());
        recipe.step(ascend_emu::Op::Add, width, values, values, shift);
        recipe.convert(width, dst[row * width].operand(), values);
        recipe.convert(1, skip(statistics, row), mean);
        recipe.convert(1, skip(statistics, rows + row), ascend_emu::hidden_scalar(1));
    }
    recipe.convert(rows, means.operand(), statistics);
    recipe.convert(rows, variances.operand(), skip(statistics, rows));
    recipe.use(scratch, width * sizeof(T));
}
template <typename T, bool isReuseSource = false>
void LayerNorm(const LocalTensor<T>& dst, const LocalTensor<T>& means, const LocalTensor<T>& variances,
               const LocalTensor<T>& src, const LocalTensor<T>& gamma, const LocalTensor<T>& beta,
               ascend_emu::Scalar<T> epsilon, const LayerNormTiling& tiling) {
    LayerNorm(dst, means, variances, src, gamma, beta, LocalTensor<uint8_t>(ascend_emu::spare_ub()), epsilon, tiling);
}

}  // namespace AscendC
