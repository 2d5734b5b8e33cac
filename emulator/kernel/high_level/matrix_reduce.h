// Reductions along an axis
// The high-level calls that work on the rows or columns of a matrix.
#pragma once

#include "../basic/reduce.h"
#include "footprint.h"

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

// Atlas A2 accepts only rows that are padded to whole blocks.
struct Matrix {
    Operand start;
    uint32_t rows, columns;
    bool is_padded = true;

    uint32_t size() const { return size_of(start.type); }
    uint32_t pitch() const { return is_padded ? in_blocks(columns * size()) / size() : columns; }
    Operand row(uint32_t number) const { return skip(start, number * pitch()); }
    ByteRange whole() const { return elements(start, uint64_t{rows} * pitch()); }
    ByteRange front_of_rows(uint32_t bytes) const { return {start, bytes, pitch() * size(), rows}; }
};

// Combines the later half of the lines with the earlier, until the first holds the result.
inline void fold_by_halves(const Sequence& sequence, Op op, const Operand& first_line, uint32_t lines, uint32_t pitch) {
    for (uint32_t kept; lines > 1; lines = kept) {
        kept = folded_lines(lines);
        sequence.step(op, (lines - kept) * pitch, first_line, first_line, skip(first_line, kept * pitch));
    }
}

// How many lines that overwrites.
constexpr uint32_t changed_lines(uint32_t lines) { return max(lines - folded_lines(lines), folded_lines(lines) / 2); }

// Where a reduction keeps its partial results: in the scratch, or with isReuseSource in its source, at the start of
// each row and then packed at the start of the whole.
struct Partials {
    uint32_t scratch_bytes = 0;
    ByteRange in_rows;
    uint32_t bytes_at_front = 0;
    uint32_t scratch_bytes_with_reuse = 0;
};

// A sum of long rows takes them in batches of this many.
constexpr uint32_t kSummedRows = 248;

inline Partials partials_along_rows(Op op, const Matrix& m) {
    const uint32_t row_bytes = m.columns * m.size(), folded = folded_lines(m.columns) * m.size();
    if (op == Op::Add) {
        if (m.columns <= 64) return {};
        const uint32_t earlier = round_down(m.rows - 1, kSummedRows);
        const uint32_t bytes =
            max(min(m.rows, kSummedRows) * folded, earlier * kRepeatBytes + (m.rows - earlier) * folded);
        return {bytes, m.front_of_rows(row_bytes - folded), bytes};
    }
    if (op == Op::Mul) {
        const uint32_t per_row = max(folded, kBlockBytes);
        return {kRepeatBytes + (m.rows - 1) * kBlockBytes + per_row,
                m.front_of_rows(row_bytes > kBlockBytes ? changed_lines(m.columns) * m.size() : 0),
                m.rows * kBlockBytes, kRepeatBytes};
    }
    const uint32_t narrowed = narrowed_row_bytes(row_bytes);
    if (row_bytes > 255 * kBlockBytes) return {m.rows * narrowed, {}, m.rows * narrowed};
    const bool has_block_results = narrowed == kRepeatBytes && m.size() == sizeof(float);
    return {m.rows * narrowed, m.front_of_rows(min(narrowed, row_bytes - narrowed)),
            has_block_results ? m.rows * kBlockBytes : 0};
}

inline Partials partials_along_columns(const Matrix& m) {
    const uint32_t bytes = m.rows > 1 ? folded_lines(m.rows) * m.pitch() * m.size() : 0;
    return {bytes, {}, changed_lines(m.rows) * m.pitch() * m.size()};
}

// Leaves the results in hidden row 0. No instruction multiplies across a row, so that is done on the transpose.
inline void fold_matrix(const Sequence& sequence, Op op, bool by_rows, const Matrix& m) {
    const Operand results = hidden_row(0, m.start.type);
    if (!by_rows) {
        sequence.convert(m.rows * m.pitch(), results, m.start);
        fold_by_halves(sequence, op, results, m.rows, m.pitch());
    } else if (op == Op::Mul) {
        sequence.rearrange(results, m.start, m.columns, m.rows, m.rows, 1, 1, m.pitch());
        fold_by_halves(sequence, op, results, m.columns, m.rows);
    } else {
        const Fold fold = op == Op::Add ? Fold::Sum : op == Op::Max ? Fold::Max : Fold::Min;
        for (uint32_t row = 0; row < m.rows; ++row) sequence.fold(fold, m.columns, skip(results, row), m.row(row));
    }
}

// Ascend 950 reduces in registers, wherever the rows start, and adds halves up as floats.
inline void reduce_anywhere(const Sequence& sequence, Op op, bool by_rows, const Operand& dst, const Matrix& m) {
    const uint32_t lines = by_rows ? m.columns : m.rows, width = by_rows ? m.rows : m.columns;
    const uint32_t pitch = round_up(width, kBlockBytes / m.size());
    if (uint64_t{lines} * pitch * sizeof(float) > kHiddenRowBytes) unsupported("a reduction of so many short lines");
    const Operand arranged = hidden_row(1, m.start.type);
    const Operand results = hidden_row(0, dst.type == Type::F16 || dst.type == Type::BF16 ? Type::F32 : dst.type);
    sequence.fill(lines * pitch, arranged, 0);
    sequence.rearrange(arranged, m.start, lines, width, pitch, 1, by_rows ? 1 : m.pitch(), by_rows ? m.pitch() : 1);
    sequence.convert(lines * pitch, results, arranged);
    fold_by_halves(sequence, op, results, lines, pitch);
    sequence.convert(width, dst, results);
}

// None of these looks at the size of its scratch, so one that is too small is overrun.
inline void reduce_matrix(const Sequence& sequence, Op op, bool by_rows, bool reuses_source, const Operand& dst,
                          const Matrix& m, const Scratch& scratch) {
    if (m.rows == 0 || m.columns == 0) return;
    if (kOn950) return reduce_anywhere(sequence, op, by_rows, dst, m);
    if (by_rows && op == Op::Add && m.start.type == Type::F16 && m.columns > 64)
        refuse("ReduceMean<AR> of more than 64 halves in a row: the vendor's steps for that are right only for floats");
    if (by_rows && op != Op::Mul && (op == Op::Add ? m.columns <= 8 : m.columns * m.size() < kBlockBytes))
        require_normal_mask(sequence);
    const Partials partials = by_rows ? partials_along_rows(op, m) : partials_along_columns(m);
    const uint32_t count = by_rows ? m.rows : m.columns;
    const ByteRange work{scratch.place, reuses_source ? partials.scratch_bytes_with_reuse : partials.scratch_bytes};
    // With the scratch on the source they do what isReuseSource does, unless that moves rows.
    const bool minds_source = by_rows && (op == Op::Mul || (m.rows > 1 && work.bytes != m.whole().bytes));
    const Footprint footprint(sequence, minds_source ? kStaged : kStaged | kScratchOnSource, work, elements(dst, count),
                              {m.whole()});
    fold_matrix(sequence, op, by_rows, m);
    if (reuses_source) {
        clobber(sequence, partials.in_rows);
        sequence.clobber(m.start, partials.bytes_at_front);
    }
    sequence.convert(count, dst, hidden_row(0, dst.type));
    footprint.finish();
    // Rows of one block go 2040 to an instruction, and every full instruction takes the first of them.
    constexpr uint32_t kShortRows = 255 * 8;
    if (by_rows && op == Op::Add && m.columns <= 8 && m.rows >= 2 * kShortRows)
        clobber(sequence, elements(skip(dst, kShortRows), round_down(m.rows, kShortRows) - kShortRows));
    // Each later batch looks for its rows where it would have put them in a scratch.
    if (reuses_source && by_rows && op == Op::Add && partials.scratch_bytes && m.rows > kSummedRows)
        clobber(sequence, elements(skip(dst, kSummedRows), m.rows - kSummedRows));
}

// Adds up each repeat, and then the repeats' sums in the same way, rounding to the type of `dst` all along.
// Returns how many numbers the last level had.
inline uint32_t sum_by_levels(const Sequence& sequence, const Operand& dst, Operand from, uint32_t count) {
    const uint32_t lanes = kRepeatBytes / size_of(dst.type);
    set_mask_count();
    for (uint32_t level = 0;; ++level) {
        const Operand to = count <= lanes ? dst : hidden_row(1 + level % 2, dst.type);
        set_vector_mask(0, count);
        reduce(Op::ReduceRepeat, Fold::Sum, sequence.api(), as_masked(1), to, 1, from);
        barrier(Pipe::V);
        if (count <= lanes) return count;
        from = to;
        count = (count + lanes - 1) / lanes;
    }
}

// Sum, or Mean if the sums are divided. With long rows, both forget to restore the mask.
template <typename T>
void sum_rows(const Sequence& sequence, const Operand& dst, const Operand& src, uint32_t rows, uint32_t pitch,
              uint32_t columns, const Scratch& scratch, bool divides) {
    const uint32_t repeats = (columns * sizeof(T) + kRepeatBytes - 1) / kRepeatBytes;
    const Footprint footprint(sequence, rows > 1 ? kAnywhere | kScratchOnSource : kStaged | kScratchOnSource,
                              {scratch.place, repeats > 1 ? repeats * sizeof(T) : 0}, elements(dst, rows),
                              {elements(src, rows * pitch)});
    uint32_t last_count = 0;
    for (uint32_t row = 0; row < rows; ++row)
        last_count = sum_by_levels(sequence, skip(dst, row), skip(src, row * pitch), columns);
    if (divides) sequence.step(Op::Mul, rows, dst, dst, {}, bits_of<T>(1.0f / columns));
    footprint.finish();
    repeats > 1 ? leave_mask(divides ? rows : last_count) : restore_mask();
}

// Each row is widened into the scratch, and its sums follow it there.
inline void mean_in_float(const Operand& dst, const Operand& src, const AscendC::MeanParams& p,
                          const Scratch& scratch) {
    const Sequence sequence("Mean");
    const Footprint footprint(sequence, kAnywhere, {scratch.place, (p.inner + (p.n + 63) / 64) * sizeof(float)},
                              elements(dst, p.outter), {elements(src, p.outter * p.inner)});
    const Operand wide = hidden_row(0), sum = hidden_scalar(0);
    for (uint32_t row = 0; row < p.outter; ++row) {
        sequence.convert(p.n, wide, skip(src, row * p.inner));
        sum_by_levels(sequence, sum, wide, p.n);
        sequence.step(Op::Mul, 1, sum, sum, {}, bits_of(1.0f / p.n));
        sequence.convert(1, hidden_row(1, dst.type), sum);
        sequence.fold(Fold::Sum, 1, skip(dst, row), hidden_row(1, dst.type));  // a reduction may write off a block
    }
    footprint.finish();
}

// Adds in sequence, in float. Sums along the last axis are made on the transposed matrix.
inline void running_sums(const Sequence& sequence, bool by_rows, const Operand& dst, const Matrix& m,
                         const Scratch& scratch) {
    const uint32_t count = m.rows * m.columns, lines = by_rows ? m.columns : m.rows, width = count / lines;
    if (m.pitch() != m.columns && m.rows > 1) refuse("CumSum on rows that are not whole blocks");
    uint32_t work_bytes = m.size() == sizeof(float) ? 0 : count * sizeof(float), at_a_time = m.rows;
    if (by_rows) {
        const uint32_t least = running_sum_bytes(1, m.columns, m.size());
        if (scratch.bytes < least) lacks_scratch(sequence, scratch.bytes, least);
        at_a_time = min(m.rows, scratch.bytes / least * kTransposedRows);
        work_bytes = running_sum_bytes(at_a_time, m.columns, m.size());
    }
    const Footprint footprint(sequence, in_rounds(kStaged, at_a_time < m.rows), {scratch.place, work_bytes},
                              elements(dst, count), {elements(m.start, count)});
    const Operand wide = hidden_row(0), sums = hidden_row(by_rows);
    sequence.convert(count, wide, m.start);
    if (by_rows) sequence.rearrange(sums, wide, lines, width, width, 1, 1, lines);
    for (uint32_t at = width; at < count; at += width)
        sequence.step(Op::Add, width, skip(sums, at), skip(sums, at), skip(sums, at - width));
    if (by_rows) sequence.rearrange(wide, sums, width, lines, lines, 1, 1, width);
    sequence.convert(count, dst, wide);
    footprint.finish();
}

}  // namespace ascend_emu

namespace AscendC {

template <typename T, int32_t reduceDim = -1, bool isReuseSource = false, bool isBasicBlock = false>
void Sum(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<uint8_t>& scratch,
         const SumParams& p) {
    ASCEND_EMU_REQUIRE(Sum, real, T);
    ascend_emu::sum_rows<T>(ascend_emu::Sequence("Sum"), dst.operand(), src.operand(), p.outter, p.inner, p.n, scratch,
                            false);
}
template <typename T, int32_t reduceDim = -1, bool isReuseSource = false, bool isBasicBlock = false>
void Sum(const LocalTensor<T>& dst, const LocalTensor<T>& src, const SumParams& p) {
    Sum(dst, src, LocalTensor<uint8_t>(ascend_emu::spare_ub()), p);
}

template <typename T, typename Accumulator = T, bool isReuseSource = false, bool isBasicBlock = false,
          int32_t reduceDim = -1>
void Mean(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<uint8_t>& scratch,
          const MeanParams& p) {
    ASCEND_EMU_REQUIRE(Mean, real, T);
    if (sizeof(Accumulator) > sizeof(T)) return ascend_emu::mean_in_float(dst.operand(), src.operand(), p, scratch);
    ascend_emu::sum_rows<T>(ascend_emu::Sequence("Mean"), dst.operand(), src.operand(), p.outter, p.inner, p.n, scratch,
                            true);
}
template <typename T, typename Accumulator = T, bool isReuseSource = false, bool isBasicBlock = false,
          int32_t reduceDim = -1>
void Mean(const LocalTensor<T>& dst, const LocalTensor<T>& src, const MeanParams& p) {
    Mean<T, Accumulator>(dst, src, LocalTensor<uint8_t>(ascend_emu::spare_ub()), p);
}

#define ASCEND_EMU_PATTERN_REDUCE(api, op, family, averaged)                                                   \
    template <class T, class pattern, bool isReuseSource = false>                                              \
    void api(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<uint8_t>& scratch,        \
             const uint32_t shape[], bool padded) {                                                            \
        ASCEND_EMU_REQUIRE(api, family, T);                                                                    \
        constexpr bool by_rows = std::is_same_v<pattern, Pattern::Reduce::AR>;                                 \
        const ascend_emu::Sequence sequence(by_rows ? #api "<AR>" : #api "<RA>");                              \
        reduce_matrix(sequence, ascend_emu::Op::op, by_rows, isReuseSource, dst.operand(),                     \
                      {src.operand(), shape[0], shape[1], padded || !ascend_emu::kOn950}, scratch);            \
        if (averaged)                                                                                          \
            sequence.step(ascend_emu::Op::Mul, shape[!by_rows], dst.operand(), dst.operand(), {},              \
                          ascend_emu::bits_of<T>(1.0f / shape[by_rows]));                                      \
    }                                                                                                          \
    template <class T, class pattern, bool isReuseSource = false>                                              \
    void api(const LocalTensor<T>& dst, const LocalTensor<T>& src, const uint32_t shape[], bool padded) {      \
        api<T, pattern, isReuseSource>(dst, src, LocalTensor<uint8_t>(ascend_emu::spare_ub()), shape, padded); \
    }
ASCEND_EMU_PATTERN_REDUCE(ReduceSum, Add, long_real, false)
ASCEND_EMU_PATTERN_REDUCE(ReduceMean, Add, real, true)
ASCEND_EMU_PATTERN_REDUCE(ReduceMax, Max, real_or_number, false)
ASCEND_EMU_PATTERN_REDUCE(ReduceMin, Min, real_or_number, false)
ASCEND_EMU_PATTERN_REDUCE(ReduceProd, Mul, long_real, false)
#undef ASCEND_EMU_PATTERN_REDUCE

template <typename T, const CumSumConfig& config = defaultCumSumConfig>
void CumSum(const LocalTensor<T>& dst, const LocalTensor<T>& lastRow, const LocalTensor<T>& src,
            const LocalTensor<uint8_t>& scratch, const CumSumInfo& p) {
    ASCEND_EMU_REQUIRE(CumSum, real, T);
    const ascend_emu::Sequence sequence("CumSum");
    const uint32_t count = p.outter * p.inner;
    if (count == 0) return;
    running_sums(sequence, config.isLastAxis, dst.operand(), {src.operand(), p.outter, p.inner}, scratch);
    if (config.outputLastRow) {
        sequence.convert(p.inner, lastRow.operand(), dst[count - p.inner].operand());
    } else if (!config.isLastAxis && sizeof(T) == 2) {  // this path stays in counter mode
        set_mask_count();
        set_vector_mask(0, count);
    }
}
template <typename T, const CumSumConfig& config = defaultCumSumConfig>
void CumSum(const LocalTensor<T>& dst, const LocalTensor<T>& lastRow, const LocalTensor<T>& src, const CumSumInfo& p) {
    CumSum<T, config>(dst, lastRow, src, LocalTensor<uint8_t>(ascend_emu::spare_ub()), p);
}

}  // namespace AscendC
