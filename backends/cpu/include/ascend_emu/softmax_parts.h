// Softmax in parts, and its gradient
// Row by row, in float. A row's statistics each fill a block, unless the configuration asks for single values.
#pragma once

#include "normalise.h"

namespace ascend_emu {

// For each row. Without `old_maxima`, this is the first part of the rows.
struct RunningSoftmax {
    Operand sums, maxima, corrections, old_sums, old_maxima;
};

inline void softmax_part(const Recipe& recipe, const Operand& dst, const Operand& src, const RunningSoftmax& running,
                         const AscendC::SoftMaxShapeInfo& shape, const AscendC::SoftmaxConfig& config,
                         const Scratch& scratch) {
    if (shape.srcM == 0 || shape.srcK == 0) unsupported("SoftmaxFlashV2 without a SoftMaxShapeInfo");
    if (config.oriSrcM && config.oriSrcK && (config.oriSrcM != shape.oriSrcM || config.oriSrcK != shape.oriSrcK))
        unsupported("SoftmaxFlashV2 with one shape in its SoftmaxConfig and another in its SoftMaxShapeInfo");
    const bool is_update = running.old_maxima.type != Type::None;
    const uint32_t rows = shape.srcM, width = shape.srcK;
    const auto copies = [&](const Operand& tensor) {
        return config.mode == AscendC::SoftmaxMode::SOFTMAX_NORMAL ? kBlockBytes / size_of(tensor.type) : 1;
    };
    const auto load = [&](const Operand& to, const Operand& tensor) {
        recipe.rearrange(hidden_row(2, tensor.type), tensor, 1, rows, 0, 1, 0, copies(tensor));
        recipe.convert(rows, to, hidden_row(2, tensor.type));
    };
    const auto store = [&](const Operand& tensor, const Operand& from) {
        recipe.convert(rows, hidden_row(2, tensor.type), from);
        recipe.rearrange(tensor, hidden_row(2, tensor.type), rows, copies(tensor), copies(tensor), 1, 1, 0);
    };
    const Operand values = hidden_row(0), sums = hidden_row(1), maxima = skip(sums, rows);
    const Operand corrections = skip(maxima, rows), old_sums = skip(corrections, rows);
    if (is_update) load(corrections, running.old_maxima), load(old_sums, running.old_sums);
    for (uint32_t row = 0; row < rows; ++row) {
        const Operand largest = skip(maxima, row);
        recipe.convert(width, values, skip(src, row * width));
        recipe.fold(Fold::Max, shape.oriSrcK, largest, values);
        if (is_update) recipe.step(Op::Max, 1, largest, largest, skip(corrections, row));
        recipe.step(Op::Sub, width, values, values, splat(largest));
        recipe.step(Op::Exp, width, values, values);
        recipe.fold(Fold::Sum, shape.oriSrcK, skip(sums, row), values);
        recipe.convert(width, skip(dst, row * width), values);
    }
    if (is_update) {
        recipe.step(Op::Sub, rows, corrections, corrections, maxima);
        recipe.step(Op::Exp, rows, corrections, corrections);
        recipe.step(Op::MulAddDst, rows, sums, corrections, old_sums);
        store(running.corrections, corrections);
    }
    store(running.sums, sums);
    store(running.maxima, maxima);
    recipe.use(scratch, bytes_of(src.type, width));
}

// With `only_sums`, each row of dst is one block of the row's sum of grad * src.
inline void softmax_gradient(const Recipe& recipe, const Operand& dst, const Operand& grad, const Operand& src,
                             const AscendC::SoftMaxShapeInfo& shape, const Scratch& scratch, bool only_sums) {
    if (shape.srcM == 0 || shape.srcK == 0) unsupported("SoftmaxGrad without a SoftMaxShapeInfo");
    const Operand slopes = hidden_row(0), values = hidden_row(1), products = hidden_row(2), sum = hidden_scalar(0);
    const uint32_t width = shape.srcK, block = kBlockBytes / size_of(dst.type);
    for (uint32_t row = 0; row < shape.srcM; ++row) {
        recipe.convert(width, slopes, skip(grad, row * width));
        recipe.convert(width, values, skip(src, row * width));
        recipe.step(Op::Mul, width, products, slopes, values);
        recipe.fold(Fold::Sum, shape.oriSrcK, sum, products);
        if (only_sums) {
            recipe.convert(block, skip(dst, row * block), sum);
            continue;
        }
        recipe.step(Op::Sub, width, slopes, slopes, sum);
        recipe.step(Op::Mul, width, slopes, slopes, values);
        recipe.convert(width, skip(dst, row * width), slopes);
    }
    recipe.use(scratch, bytes_of(src.type, width));
}

}  // namespace ascend_emu

namespace AscendC {

#define ASCEND_EMU_FLASH_OPTIONS                                                                            \
    typename T = void, bool isUpdate = false, bool isReuseSource = false, bool isBasicBlock = false,        \
             bool isDataFormatNZ = false, const SoftmaxConfig &config = SOFTMAX_DEFAULT_CFG, typename Data, \
             typename Statistic

// dst is not divided by the sum.
template <ASCEND_EMU_FLASH_OPTIONS>
void SoftmaxFlashV2(const LocalTensor<Data>& dst, const LocalTensor<Statistic>& sums,
                    const LocalTensor<Statistic>& maxima, const LocalTensor<Data>& src,
                    const LocalTensor<Data>& corrections, const LocalTensor<Statistic>& oldSums,
                    const LocalTensor<Statistic>& oldMaxima, const LocalTensor<uint8_t>& scratch, const SoftMaxTiling&,
                    const SoftMaxShapeInfo& shape = {}) {
    ASCEND_EMU_REQUIRE(SoftmaxFlashV2, real, Data);
    ASCEND_EMU_REQUIRE(SoftmaxFlashV2, real, Statistic);
    static_assert(sizeof(Statistic) >= sizeof(Data), "Atlas A2 has no SoftmaxFlashV2 of floats with sums in half");
    static_assert(!isDataFormatNZ, "not emulated: SoftmaxFlashV2 on the NZ format");
    softmax_part(ascend_emu::Recipe("SoftmaxFlashV2", ascend_emu::kApproximated), dst.operand(), src.operand(),
                 {sums.operand(), maxima.operand(), corrections.operand(), oldSums.operand(),
                  isUpdate ? oldMaxima.operand() : ascend_emu::Operand{}},
                 shape, config, scratch);
}
template <ASCEND_EMU_FLASH_OPTIONS>
void SoftmaxFlashV2(const LocalTensor<Data>& dst, const LocalTensor<Statistic>& sums,
                    const LocalTensor<Statistic>& maxima, const LocalTensor<Data>& src,
                    const LocalTensor<Data>& corrections, const LocalTensor<Statistic>& oldSums,
                    const LocalTensor<Statistic>& oldMaxima, const SoftMaxTiling& tiling,
                    const SoftMaxShapeInfo& shape = {}) {
    SoftmaxFlashV2<T, isUpdate, false, false, isDataFormatNZ, config>(
        dst, sums, maxima, src, corrections, oldSums, oldMaxima, LocalTensor<uint8_t>(ascend_emu::spare_ub()), tiling,
        shape);
}
#undef ASCEND_EMU_FLASH_OPTIONS

constexpr SoftMaxTiling SoftMaxFlashV2TilingFunc(const SoftMaxShapeInfo& shape, uint32_t, uint32_t, uint32_t,
                                                 bool = false, bool = false, bool = false, bool = false) {
    return {shape.srcM, shape.srcK, shape.srcM * shape.srcK};
}

template <typename T, bool isReuseSource = false, bool isDataFormatNZ = false>
void SoftmaxGrad(const LocalTensor<T>& dst, const LocalTensor<T>& grad, const LocalTensor<T>& src,
                 const LocalTensor<uint8_t>& scratch, const SoftMaxTiling&, bool isFront = false,
                 const SoftMaxShapeInfo& shape = {}) {
    ASCEND_EMU_REQUIRE(SoftmaxGrad, real, T);
    static_assert(!isDataFormatNZ, "not emulated: SoftmaxGrad on the NZ format");
    softmax_gradient(ascend_emu::Recipe("SoftmaxGrad", ascend_emu::kApproximated), dst.operand(), grad.operand(),
                     src.operand(), shape, scratch, isFront);
}
template <typename T, bool isReuseSource = false, bool isDataFormatNZ = false>
void SoftmaxGrad(const LocalTensor<T>& dst, const LocalTensor<T>& grad, const LocalTensor<T>& src,
                 const SoftMaxTiling& tiling, bool isFront = false, const SoftMaxShapeInfo& shape = {}) {
    SoftmaxGrad<T, false, isDataFormatNZ>(dst, grad, src, LocalTensor<uint8_t>(ascend_emu::spare_ub()), tiling, isFront,
                                          shape);
}

template <typename T, bool isBasicBlock = false, bool isDataFormatNZ = false>
void SoftmaxGradFront(const LocalTensor<T>& dst, const LocalTensor<T>& grad, const LocalTensor<T>& src,
                      const LocalTensor<uint8_t>& scratch, const SoftMaxTiling&, const SoftMaxShapeInfo& shape = {}) {
    ASCEND_EMU_REQUIRE(SoftmaxGradFront, real, T);
    static_assert(!isDataFormatNZ, "not emulated: SoftmaxGradFront on the NZ format");
    softmax_gradient(ascend_emu::Recipe("SoftmaxGradFront", ascend_emu::kApproximated), dst.operand(), grad.operand(),
                     src.operand(), shape, scratch, true);
}
template <typename T, bool isBasicBlock = false, bool isDataFormatNZ = false>
void SoftmaxGradFront(const LocalTensor<T>& dst, const LocalTensor<T>& grad, const LocalTensor<T>& src,
                      const SoftMaxTiling& tiling, const SoftMaxShapeInfo& shape = {}) {
    SoftmaxGradFront<T, false, isDataFormatNZ>(dst, grad, src, LocalTensor<uint8_t>(ascend_emu::spare_ub()), tiling,
                                               shape);
}

// Fills each row whose maximum has those bits, and says whether there was one.
template <typename T, typename Statistic, bool isDataFormatNZ = false, uint8_t stepSizeMode = 0>
bool AdjustSoftMaxRes(const LocalTensor<T>& result, const LocalTensor<Statistic>& maxima, uint32_t bits,
                      ascend_emu::Scalar<T> value, const SoftMaxShapeInfo& shape) {
    ASCEND_EMU_REQUIRE(AdjustSoftMaxRes, real, T);
    static_assert(std::is_same_v<Statistic, float> && !isDataFormatNZ,
                  "not emulated: AdjustSoftMaxRes with maxima in half, or on the NZ format");
    ascend_emu::hidden_event(ascend_emu::Pipe::V, ascend_emu::Pipe::S);
    bool found = false;
    for (uint32_t row = 0; row < shape.srcM; ++row) {
        if (ascend_emu::bits_of(maxima.GetValue(stepSizeMode ? row : 8 * row)) != bits) continue;
        ascend_emu::Recipe("AdjustSoftMaxRes")
            .fill(shape.srcK, result[row * shape.srcK].operand(), ascend_emu::bits_of(value));
        found = true;
    }
    return found;
}

}  // namespace AscendC
