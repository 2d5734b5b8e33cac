// Reductions along an axis
// The high-level calls that work on the rows or columns of a matrix.
#pragma once

#include "recipe.h"

namespace AscendC {

struct SumParams {
    uint32_t outter = 1;
    uint32_t inner;
    uint32_t n;
};

struct MeanParams {
    uint32_t outter = 1;
    uint32_t inner;
    uint32_t n;
};

enum class CumSumAlgorithm { CUMSUM_ALGORITHM_LINEBYLINE, CUMSUM_ALGORITHM_SKLANSKY };

struct CumSumConfig {
    bool isLastAxis = true;
    bool isReuseSource = false;
    bool outputLastRow = false;
    CumSumAlgorithm algorithm = CumSumAlgorithm::CUMSUM_ALGORITHM_LINEBYLINE;  // Atlas A2 has no choice
};
constexpr CumSumConfig defaultCumSumConfig = {true, false, true};

struct CumSumInfo {
    uint32_t outter = 0;
    uint32_t inner = 0;
};

namespace Pattern::Reduce {
struct AR {};
struct RA {};
}  // namespace Pattern::Reduce

}  // namespace AscendC

namespace ascend_emu {

inline void fold_rows(const Recipe& recipe, Fold fold, const Operand& dst, const Operand& src, uint32_t rows,
                      uint32_t pitch, uint32_t columns) {
    for (uint32_t row = 0; row < rows; ++row) recipe.fold(fold, columns, skip(dst, row), skip(src, row * pitch));
}

// Rows are padded to whole blocks, the only layout that Atlas A2 accepts.
template <typename T>
constexpr uint32_t row_pitch(uint32_t columns) {
    return (columns * sizeof(T) + 31) / 32 * 32 / sizeof(T);
}

template <typename T, typename Pattern>
void fold_matrix(const Recipe& recipe, Fold fold, const Operand& dst, const Operand& src, const uint32_t* shape) {
    const uint32_t pitch = row_pitch<T>(shape[1]);
    if (std::is_same_v<Pattern, AscendC::Pattern::Reduce::AR>)
        return fold_rows(recipe, fold, dst, src, shape[0], pitch, shape[1]);
    const Op op = fold == Fold::Sum ? Op::Add : fold == Fold::Max ? Op::Max : Op::Min;
    if (shape[0]) recipe.convert(shape[1], dst, src);
    for (uint32_t row = 1; row < shape[0]; ++row) recipe.step(op, shape[1], dst, dst, skip(src, row * pitch));
}

}  // namespace ascend_emu

namespace AscendC {

template <typename T, int32_t reduceDim = -1, bool isReuseSource = false, bool isBasicBlock = false>
void Sum(const LocalTensor<T>& dst, const LocalTensor<T>& src, const SumParams& p) {
    ASCEND_EMU_REQUIRE(Sum, real, T);
    fold_rows(ascend_emu::Recipe("Sum"), ascend_emu::Fold::Sum, dst.operand(), src.operand(), p.outter, p.inner, p.n);
}
template <typename T, int32_t reduceDim = -1, bool isReuseSource = false, bool isBasicBlock = false>
void Sum(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<uint8_t>&, const SumParams& p) {
    Sum(dst, src, p);
}

template <typename T, typename Accumulator = T, bool isReuseSource = false, bool isBasicBlock = false,
          int32_t reduceDim = -1>
void Mean(const LocalTensor<T>& dst, const LocalTensor<T>& src, const MeanParams& p) {
    ASCEND_EMU_REQUIRE(Mean, real, T);
    const ascend_emu::Recipe recipe("Mean");
    const ascend_emu::Operand wide = hidden_row(0, ascend_emu::type_of<Accumulator>);
    const ascend_emu::Operand sums = hidden_row(1, wide.type);
    for (uint32_t row = 0; row < p.outter; ++row) {
        recipe.convert(p.n, wide, src[row * p.inner].operand());
        recipe.fold(ascend_emu::Fold::Sum, p.n, skip(sums, row), wide);
    }
    recipe.step(ascend_emu::Op::Mul, p.outter, sums, sums, {}, ascend_emu::bits_of<Accumulator>(1.0f / p.n));
    recipe.convert(p.outter, dst.operand(), sums);
}
template <typename T, typename Accumulator = T, bool isReuseSource = false, bool isBasicBlock = false,
          int32_t reduceDim = -1>
void Mean(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<uint8_t>&, const MeanParams& p) {
    Mean<T, Accumulator>(dst, src, p);
}

#define ASCEND_EMU_PATTERN_REDUCE(api, fold, averaged)                                                            \
    template <class T, class pattern, bool isReuseSource = false>                                                 \
    void api(const LocalTensor<T>& dst, const LocalTensor<T>& src, const uint32_t shape[], bool) {                \
        ASCEND_EMU_REQUIRE(api, real, T);                                                                         \
        constexpr bool by_rows = std::is_same_v<pattern, Pattern::Reduce::AR>;                                    \
        const ascend_emu::Recipe recipe(by_rows ? #api "<AR>" : #api "<RA>");                                     \
        ascend_emu::fold_matrix<T, pattern>(recipe, ascend_emu::Fold::fold, dst.operand(), src.operand(), shape); \
        if (averaged)                                                                                             \
            recipe.step(ascend_emu::Op::Mul, shape[!by_rows], dst.operand(), dst.operand(), {},                   \
                        ascend_emu::bits_of<T>(1.0f / shape[by_rows]));                                           \
    }                                                                                                             \
    template <class T, class pattern, bool isReuseSource = false>                                                 \
    void api(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<uint8_t>&,                   \
             const uint32_t shape[], bool padded) {                                                               \
        api<T, pattern>(dst, src, shape, padded);                                                                 \
    }
ASCEND_EMU_PATTERN_REDUCE(ReduceSum, Sum, false)
ASCEND_EMU_PATTERN_REDUCE(ReduceMean, Sum, true)
ASCEND_EMU_PATTERN_REDUCE(ReduceMax, Max, false)
ASCEND_EMU_PATTERN_REDUCE(ReduceMin, Min, false)
#undef ASCEND_EMU_PATTERN_REDUCE

// No instruction multiplies across a row, so products along the last axis are made on the transposed matrix.
template <class T, class pattern, bool isReuseSource = false>
void ReduceProd(const LocalTensor<T>& dst, const LocalTensor<T>& src, const uint32_t shape[], bool) {
    ASCEND_EMU_REQUIRE(ReduceProd, long_real, T);
    constexpr bool by_rows = std::is_same_v<pattern, Pattern::Reduce::AR>;
    const ascend_emu::Recipe recipe(by_rows ? "ReduceProd<AR>" : "ReduceProd<RA>");
    const uint32_t pitch = ascend_emu::row_pitch<T>(shape[1]), lines = shape[by_rows], width = shape[!by_rows];
    if (lines == 0 || width == 0) return;
    const ascend_emu::Operand factors = by_rows ? ascend_emu::hidden_row(0) : src.operand();
    if (by_rows) recipe.rearrange(factors, src.operand(), lines, width, width, 1, 1, pitch);
    recipe.convert(width, dst.operand(), factors);
    for (uint32_t line = 1; line < lines; ++line)
        recipe.step(ascend_emu::Op::Mul, width, dst.operand(), dst.operand(),
                    skip(factors, line * (by_rows ? width : pitch)));
}
template <class T, class pattern, bool isReuseSource = false>
void ReduceProd(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<uint8_t>&,
                const uint32_t shape[], bool padded) {
    ReduceProd<T, pattern>(dst, src, shape, padded);
}

// Adds in sequence, in float. Sums along the last axis are made on the transposed matrix.
template <typename T, const CumSumConfig& config = defaultCumSumConfig>
void CumSum(const LocalTensor<T>& dst, const LocalTensor<T>& lastRow, const LocalTensor<T>& src, const CumSumInfo& p) {
    ASCEND_EMU_REQUIRE(CumSum, real, T);
    const ascend_emu::Recipe recipe("CumSum", ascend_emu::kApproximated);
    const uint32_t count = p.outter * p.inner, lines = config.isLastAxis ? p.inner : p.outter;
    if (count == 0) return;
    const uint32_t width = count / lines;
    const ascend_emu::Operand wide = ascend_emu::hidden_row(0), sums = ascend_emu::hidden_row(config.isLastAxis);
    recipe.convert(count, wide, src.operand());
    if (config.isLastAxis) recipe.rearrange(sums, wide, lines, width, width, 1, 1, lines);
    for (uint32_t at = width; at < count; at += width)
        recipe.step(ascend_emu::Op::Add, width, skip(sums, at), skip(sums, at), skip(sums, at - width));
    if (config.isLastAxis) recipe.rearrange(wide, sums, width, lines, lines, 1, 1, width);
    recipe.convert(count, dst.operand(), wide);
    if (config.outputLastRow) recipe.convert(p.inner, lastRow.operand(), dst[count - p.inner].operand());
}
template <typename T, const CumSumConfig& config = defaultCumSumConfig>
void CumSum(const LocalTensor<T>& dst, const LocalTensor<T>& lastRow, const LocalTensor<T>& src,
            const LocalTensor<uint8_t>&, const CumSumInfo& p) {
    CumSum<T, config>(dst, lastRow, src, p);
}

}  // namespace AscendC
