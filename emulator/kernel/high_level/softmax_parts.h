// Softmax in parts, and its gradient
// Row by row, in float. A row's statistics each fill a block, unless the configuration asks for single values.
#pragma once

#include "normalise.h"

namespace ascend_emu {

// These hold a value for each row. Without `old_maxima`, this is the first part of the rows.
struct RunningSoftmax {
    Operand sums, maxima, corrections, old_sums, old_maxima;
};

inline void softmax_part(const Sequence& sequence, const Operand& dst, const Operand& src,
                         const RunningSoftmax& running, const AscendC::SoftMaxShapeInfo& shape,
                         const SoftMaxTiling& tiling, const AscendC::SoftmaxConfig& config, const Scratch& scratch,
                         bool is_basic) {
    require_same_shape(config, shape);
    if (!config.isCheckTiling && (tiling.srcM != shape.srcM || tiling.srcK != shape.srcK))
        unsupported("SoftmaxFlashV2 told not to check a tiling that is for another shape");
    const bool is_update = running.old_maxima.type != Type::None,
               is_spread = config.mode == AscendC::SoftmaxMode::SOFTMAX_NORMAL;
    const uint32_t rows = shape.srcM, width = shape.srcK, statistic_bytes = size_of(running.sums.type);
    if (is_basic && width % 64) refuse("SoftmaxFlashV2 in basic blocks but on rows of a multiple of 64");
    const uint32_t used = is_basic ? width : shape.oriSrcK;
    const uint32_t row_bytes = flash_row_bytes(width, size_of(src.type), statistic_bytes, is_basic);
    const SoftmaxRows split = rows_of(sequence, shape, tiling, scratch, row_bytes, rows, running.sums.type);
    if (is_basic && split.at_a_time % 8)
        unsupported("SoftmaxFlashV2 in basic blocks with rounds that are no multiple of eight rows");
    if (!is_spread && split.at_a_time < rows && split.at_a_time * size_of(src.type) % kBlockBytes)
        refuse("SoftmaxFlashV2 with single statistics in rounds that do not fill whole blocks of them");
    const auto copies = [&](const Operand& tensor) { return is_spread ? kBlockBytes / size_of(tensor.type) : 1; };
    const ByteRange old_sums_given = elements(running.old_sums, rows * copies(running.sums));
    // Only an update keeps the old maxima.
    const uint32_t used_row_bytes = is_update ? row_bytes : row_bytes - kBlockBytes / statistic_bytes * sizeof(float);
    const Footprint footprint(sequence, kOnFirst, softmax_work(scratch, split, used_row_bytes, src.type),
                              elements(dst, rows * width),
                              {elements(src, rows * width), is_update ? old_sums_given : ByteRange{},
                               elements(running.old_maxima, rows * copies(running.sums))});
    const auto load = [&](const Operand& to, const Operand& tensor) {
        sequence.rearrange(hidden_row(2, tensor.type), tensor, 1, rows, 0, 1, 0, copies(tensor));
        sequence.convert(rows, to, hidden_row(2, tensor.type));
    };
    const auto store = [&](const Operand& tensor, const Operand& from) {
        sequence.convert(rows, hidden_row(2, tensor.type), from);
        sequence.rearrange(tensor, hidden_row(2, tensor.type), rows, copies(tensor), copies(tensor), 1, 1, 0);
    };
    const Operand values = hidden_row(0), sums = hidden_row(1), maxima = skip(sums, rows);
    const Operand corrections = skip(maxima, rows), old_sums = skip(corrections, rows);
    if (is_update) load(corrections, running.old_maxima), load(old_sums, running.old_sums);
    for (uint32_t row = 0; row < rows; ++row) {
        const Operand largest = skip(maxima, row);
        sequence.convert(width, values, skip(src, row * width));
        sequence.fold(Fold::Max, used, largest, values);
        if (is_update) sequence.step(Op::Max, 1, largest, largest, skip(corrections, row));
        sequence.step(Op::Sub, width, values, values, splat(largest));
        sequence.step(Op::Exp, width, values, values);
        sequence.fold(Fold::Sum, used, skip(sums, row), values);
        sequence.convert(width, skip(dst, row * width), values);
    }
    if (is_update) {
        sequence.step(Op::Sub, rows, corrections, corrections, maxima);
        sequence.step(Op::Exp, rows, corrections, corrections);
        sequence.step(Op::MulAddDst, rows, sums, corrections, old_sums);
        if (is_basic && src.type == Type::F32) clobber(sequence, old_sums_given);  // they are corrected where they lie
        store(running.corrections, corrections);
    }
    store(running.sums, sums);
    store(running.maxima, maxima);
    footprint.finish();
    restore_mask();
}

// With `only_sums`, each row of dst is one block of the row's sum of grad * src.
inline void softmax_gradient(const Sequence& sequence, const Operand& dst, const Operand& grad, const Operand& src,
                             const AscendC::SoftMaxShapeInfo& shape, const SoftMaxTiling& tiling,
                             const Scratch& scratch, bool only_sums) {
    const Operand slopes = hidden_row(0), values = hidden_row(1), products = hidden_row(2), sum = hidden_scalar(0);
    const uint32_t width = shape.srcK, block = kBlockBytes / size_of(dst.type), count = shape.srcM * width;
    const uint32_t row_bytes = gradient_row_bytes(width, size_of(src.type), only_sums);
    const SoftmaxRows rows = rows_of(sequence, shape, tiling, scratch, row_bytes, shape.srcM, dst.type);
    const uint32_t survives =
        only_sums && src.type == Type::F32 ? kInPlace | kScratchOnDst | kScratchOnSource : kInPlace | kScratchOnDst;
    // The repeat that the tiling sets aside for each row's reduction is hardly touched.
    const Footprint footprint(sequence, in_rounds(survives, rows.at_a_time < rows.count),
                              {scratch.place, rows.at_a_time * (row_bytes - kRepeatBytes)},
                              elements(dst, only_sums ? shape.srcM * block : count),
                              {elements(src, count), elements(grad, count)});
    // Unless the rows come in eights, their sums pass through the scalar unit.
    const bool is_regular = rows.at_a_time % 8 == 0;
    if (!is_regular) {
        hidden_event(Pipe::V, Pipe::S);
        hidden_event(Pipe::S, Pipe::V);
    }
    for (uint32_t row = 0; row < shape.srcM; ++row) {
        sequence.convert(width, slopes, skip(grad, row * width));
        sequence.convert(width, values, skip(src, row * width));
        sequence.step(Op::Mul, width, products, slopes, values);
        sequence.fold(Fold::Sum, shape.oriSrcK, sum, products);
        if (only_sums) {
            sequence.convert(block, skip(dst, row * block), sum);
            continue;
        }
        sequence.step(Op::Sub, width, slopes, slopes, sum);
        sequence.step(Op::Mul, width, slopes, slopes, values);
        sequence.convert(width, skip(dst, row * width), slopes);
    }
    footprint.finish();
    if (only_sums && !is_regular && src.type == Type::F32) leave_mask(0xff);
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
                    const LocalTensor<Statistic>& oldMaxima, const LocalTensor<uint8_t>& scratch,
                    const SoftMaxTiling& tiling, const SoftMaxShapeInfo& shape = {}) {
    ASCEND_EMU_REQUIRE(SoftmaxFlashV2, real, Data);
    ASCEND_EMU_REQUIRE(SoftmaxFlashV2, real, Statistic);
    static_assert(sizeof(Statistic) >= sizeof(Data),
                  ASCEND_EMU_CHIP " has no SoftmaxFlashV2 of floats with sums in half");
    static_assert(!isDataFormatNZ, "not emulated: SoftmaxFlashV2 on the NZ format");
    softmax_part(ascend_emu::Sequence("SoftmaxFlashV2", ascend_emu::kApproximated), dst.operand(), src.operand(),
                 {sums.operand(), maxima.operand(), corrections.operand(), oldSums.operand(),
                  isUpdate ? oldMaxima.operand() : ascend_emu::Operand{}},
                 shape, tiling, config, scratch, isBasicBlock);
}
template <ASCEND_EMU_FLASH_OPTIONS>
void SoftmaxFlashV2(const LocalTensor<Data>& dst, const LocalTensor<Statistic>& sums,
                    const LocalTensor<Statistic>& maxima, const LocalTensor<Data>& src,
                    const LocalTensor<Data>& corrections, const LocalTensor<Statistic>& oldSums,
                    const LocalTensor<Statistic>& oldMaxima, const SoftMaxTiling& tiling,
                    const SoftMaxShapeInfo& shape = {}) {
    SoftmaxFlashV2<T, isUpdate, isReuseSource, isBasicBlock, isDataFormatNZ, config>(
        dst, sums, maxima, src, corrections, oldSums, oldMaxima, LocalTensor<uint8_t>(ascend_emu::spare_ub()), tiling,
        shape);
}
#undef ASCEND_EMU_FLASH_OPTIONS

constexpr SoftMaxTiling SoftMaxFlashV2TilingFunc(const SoftMaxShapeInfo& shape, uint32_t dataBytes,
                                                 uint32_t statisticBytes, uint32_t room, bool = false,
                                                 bool isBasicBlock = false, bool = false, bool = false) {
    const uint32_t rows = shape.srcM, width = shape.srcK, block = ascend_emu::kBlockBytes / statisticBytes;
    return {rows,
            width,
            rows * width,
            rows,
            block,
            rows * block,
            ascend_emu::flash_rows(room, rows, width, dataBytes, statisticBytes, isBasicBlock)};
}

template <typename T, bool isReuseSource = false, bool isDataFormatNZ = false>
void SoftmaxGrad(const LocalTensor<T>& dst, const LocalTensor<T>& grad, const LocalTensor<T>& src,
                 const LocalTensor<uint8_t>& scratch, const SoftMaxTiling& tiling, bool isFront = false,
                 const SoftMaxShapeInfo& shape = {}) {
    ASCEND_EMU_REQUIRE(SoftmaxGrad, real, T);
    static_assert(!isDataFormatNZ, "not emulated: SoftmaxGrad on the NZ format");
    softmax_gradient(ascend_emu::Sequence("SoftmaxGrad", ascend_emu::kApproximated), dst.operand(), grad.operand(),
                     src.operand(), shape, tiling, scratch, isFront);
}
template <typename T, bool isReuseSource = false, bool isDataFormatNZ = false>
void SoftmaxGrad(const LocalTensor<T>& dst, const LocalTensor<T>& grad, const LocalTensor<T>& src,
                 const SoftMaxTiling& tiling, bool isFront = false, const SoftMaxShapeInfo& shape = {}) {
    SoftmaxGrad<T, false, isDataFormatNZ>(dst, grad, src, LocalTensor<uint8_t>(ascend_emu::spare_ub()), tiling, isFront,
                                          shape);
}

template <typename T, bool isBasicBlock = false, bool isDataFormatNZ = false>
void SoftmaxGradFront(const LocalTensor<T>& dst, const LocalTensor<T>& grad, const LocalTensor<T>& src,
                      const LocalTensor<uint8_t>& scratch, const SoftMaxTiling& tiling,
                      const SoftMaxShapeInfo& shape = {}) {
    ASCEND_EMU_REQUIRE(SoftmaxGradFront, real, T);
    static_assert(!isDataFormatNZ, "not emulated: SoftmaxGradFront on the NZ format");
    softmax_gradient(ascend_emu::Sequence("SoftmaxGradFront", ascend_emu::kApproximated), dst.operand(), grad.operand(),
                     src.operand(), shape, tiling, scratch, true);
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
        ascend_emu::Sequence("AdjustSoftMaxRes")
            .fill(shape.srcK, result[row * shape.srcK].operand(), ascend_emu::bits_of(value));
        found = true;
    }
    ascend_emu::restore_mask();
    return found;
}

}  // namespace AscendC
