// Where the matrices of a Matmul object lie, and in which order its pieces come. Nothing here issues work.
#pragma once

#include "form.h"

namespace ascend_emu {

// What an object computes. A side of -1 stands for "as it was".
struct MatmulExtent {
    int32_t m = -1, n = -1, k = -1;

    MatmulExtent over(const MatmulExtent& old) const {
        return {m == -1 ? old.m : m, n == -1 ? old.n : n, k == -1 ? old.k : k};
    }
    bool operator==(const MatmulExtent& other) const { return m == other.m && n == other.n && k == other.k; }
};

// The sides of the whole matrices, which serve only as pitches. Without `c`, the result's is `n`.
struct MatmulPitches {
    int32_t m = 0, n = 0, ka = 0, kb = 0, c = 0;
};

// What one Iterate makes.
struct MatmulPiece {
    uint32_t row = 0, column = 0, first_depth = 0;
    uint32_t rows = 0, columns = 0, depth = 0;
    bool is_skipped = false;  // it lies in the other triangle
};

// Where a piece goes, in elements, and how many rows and columns are written for it.
struct PiecePlace {
    MatrixLayout layout;
    uint64_t offset = 0;
    uint32_t rows = 0, columns = 0;

    uint64_t end() const { return offset + layout.offset(rows - 1, columns - 1) + 1; }
};

// The axes of one operand of a batch, without S, which the extent gives.
struct BatchAxes {
    uint32_t b, n, g, d;

    uint64_t pitch(LayoutMode layout) const { return uint64_t{n} * g * d * (layout == LayoutMode::SBNGD ? b : 1); }
};

constexpr bool is_interleaved(LayoutMode layout) { return layout == LayoutMode::BSNGD || layout == LayoutMode::SBNGD; }

class MatmulPlan {
public:
    explicit MatmulPlan(const MatmulForm& object) : form(&object) {}

    void init(const TCubeTiling* given) {
        tiling = merged_tiling(form->fixed, given);
        extent = {tiling.singleCoreM, tiling.singleCoreN, tiling.singleCoreK};
        pitches = {tiling.M, tiling.N, tiling.Ka, tiling.Kb};
    }

    // Returns what keeps the device from computing this extent with this tiling, or null.
    const char* fault() const {
        if (tiling.baseM <= 0 || tiling.baseN <= 0 || tiling.baseK <= 0 || tiling.stepM <= 0 || tiling.stepN <= 0)
            return "the object has no tiling, or one of zeros, as GetTiling leaves it when it returns -1";
        if (extent.m <= 0 || extent.n <= 0 || extent.k <= 0)
            return "a side of the shape is zero or less, and a whole base block is computed all the same";
        const MatmulConfig& config = form->config();
        if (outgrows(extent.m, config.singleCoreM, config.basicM) ||
            outgrows(extent.n, config.singleCoreN, config.basicN) ||
            outgrows(extent.k, config.singleCoreK, config.basicK))
            return "the shape has several base blocks along a side for which the configuration allows only one";
        return overfull_memory();
    }

    // ISTRANS only sizes the base blocks in L1. One with K along its rows is padded to 16 rows of floats, or to 32
    // columns of bytes, and overlaps the next if the type did not foresee that.
    bool overlaps_blocks(bool a_is_transposed, bool b_is_transposed) const {
        const bool turns_a = a_is_transposed && !form->a.may_transpose && form->a.space != Space::L1;
        const bool turns_b = !b_is_transposed && form->b.may_transpose && form->b.space != Space::L1;
        if (form->a.layout != LayoutMode::NONE || steps_in_depth() < 2) return false;
        if (form->a.type == Type::F32) return (turns_a || turns_b) && tiling.baseK % kFractalLines;
        const auto is_ragged = [](int32_t base, int32_t length) { return base % kBlockBytes && length >= base; };
        return form->a.type == Type::I8 &&
               ((turns_a && is_ragged(tiling.baseM, extent.m)) || (turns_b && is_ragged(tiling.baseN, extent.n)));
    }

    uint32_t pieces() const { return down() * across() * slices(); }

    // Order M walks a group of stepN pieces across, then down, and then takes the next group. Order N mirrors that.
    MatmulPiece piece(uint32_t number) const {
        const bool is_order_m = order() == 0;
        const uint32_t inner = is_order_m ? across() : down(), outer = is_order_m ? down() : across();
        const uint32_t step = min<uint32_t>(is_order_m ? tiling.stepN : tiling.stepM, inner);
        const uint32_t first = number / slices() / (step * outer) * step, rest = number / slices() % (step * outer);
        const uint32_t width = min(step, inner - first), along = first + rest % width;
        const uint32_t i = is_order_m ? rest / width : along, j = is_order_m ? along : rest / width;
        MatmulPiece piece{i * tiling.baseM, j * tiling.baseN, number % slices() * tiling.baseK};
        piece.rows = min(tiling.baseM, extent.m - piece.row);
        piece.columns = min(tiling.baseN, extent.n - piece.column);
        piece.depth = form->config().isPartialOutput ? min(tiling.baseK, extent.k - piece.first_depth) : extent.k;
        piece.is_skipped =
            form->walk == MatmulWalk::UpperTriangle ? i > j : form->walk == MatmulWalk::LowerTriangle && i < j;
        return piece;
    }

    // Some methods make two pieces at a time, or have a walk of their own.
    bool makes_single_pieces() const {
        const MatmulConfig& config = form->config();
        const bool is_plain = config.scheduleType == ScheduleType::INNER_PRODUCT && !config.doSpecialMDL;
        return pieces() == 1 || (is_plain && form->walk != MatmulWalk::ThreeByThree);
    }
    bool has_known_order() const {
        return makes_single_pieces() && (tiling.iterateOrder != kOpenOrder || down() == 1 || across() == 1);
    }

    BatchAxes a_axes() const {
        return axes(tiling.ALayoutInfoB, tiling.ALayoutInfoN, tiling.ALayoutInfoG, tiling.ALayoutInfoD);
    }
    BatchAxes b_axes() const {
        return axes(tiling.BLayoutInfoB, tiling.BLayoutInfoN, tiling.BLayoutInfoG, tiling.BLayoutInfoD);
    }
    BatchAxes c_axes() const {
        return axes(tiling.CLayoutInfoB, tiling.CLayoutInfoN, tiling.CLayoutInfoG, tiling.CLayoutInfoS2);
    }

    // A batch that passes through L1 whole takes no notice of the pitches.
    bool loads_whole_batch() const {
        return form->a.layout != LayoutMode::NONE && form->config().batchMode != BatchMode::SINGLE_LARGE_THAN_L1;
    }

    MatrixLayout a_layout(bool transposed) const {
        if (form->a.format == CubeFormat::VECTOR) return nd_layout(0);
        return layout_of(form->a, a_axes(), {extent.m, pitches.m, tiling.baseM}, {extent.k, pitches.ka, tiling.baseK},
                         transposed);
    }

    MatrixLayout b_layout(bool transposed) const {
        const Side depth{extent.k, form->is_sparse ? pitches.kb / 2 : pitches.kb, tiling.baseK};
        return layout_of(form->b, b_axes(), depth, {extent.n, pitches.n, tiling.baseN}, transposed);
    }

    // The elements of C that a row is rounded up to.
    uint32_t row_unit() const { return form->c.format == CubeFormat::ND_ALIGN ? line_elements(form->c.type) : 1; }

    PiecePlace place_of(const MatmulPiece& piece, bool is_sequential) const {
        if (form->c.format == CubeFormat::NZ) return place_in_nz(piece, is_sequential);
        if (kOn950 && form->c.format == CubeFormat::COLUMN_MAJOR && !is_sequential) {
            const MatrixLayout layout = nd_layout(pitches.m).transposed();
            return {layout, layout.offset(piece.row, piece.column), piece.rows, piece.columns};
        }
        if (form->c.format != CubeFormat::ND && form->c.format != CubeFormat::ND_ALIGN)
            unsupported("a Matmul whose result has this CubeFormat");
        // Rows that are written one after the other cover each other's padding.
        if (is_sequential) return {nd_layout(piece.columns), 0, piece.rows, piece.columns};
        BatchAxes padded = c_axes();
        padded.d = rounded_up(padded.d, row_unit());
        const MatrixLayout layout =
            nd_layout(is_interleaved(form->c.layout) ? padded.pitch(form->c.layout)
                                                     : rounded_up(pitches.c ? pitches.c : pitches.n, row_unit()));
        return {layout, layout.offset(piece.row, piece.column), piece.rows, rounded_up(piece.columns, row_unit())};
    }

    const MatmulForm* form;
    TCubeTiling tiling;
    MatmulExtent extent;
    MatmulPitches pitches;

private:
    struct Side {
        int32_t used, whole, base;
    };

    static BatchAxes axes(uint32_t b, uint32_t n, uint32_t g, uint32_t d) { return {b, n, g, d}; }
    static bool outgrows(uint32_t length, uint32_t most, uint32_t base) {
        return most && base && most <= base && length > base;
    }

    uint32_t down() const { return parts_of(extent.m, tiling.baseM); }
    uint32_t across() const { return parts_of(extent.n, tiling.baseN); }
    uint32_t steps_in_depth() const { return parts_of(extent.k, tiling.baseK); }
    uint32_t slices() const { return form->config().isPartialOutput ? steps_in_depth() : 1; }
    int32_t order() const {
        const IterateOrder fixed = form->config().iterateOrder;
        return fixed == IterateOrder::UNDEF ? tiling.iterateOrder : static_cast<int32_t>(fixed);
    }

    // A tiling may promise more than a memory holds. That does harm only if the extent makes use of it.
    const char* overfull_memory() const {
        const Type type = form->a.type;
        const int64_t rows =
            form->a.format == CubeFormat::VECTOR ? 1 : rounded_up(min(tiling.baseM, extent.m), kFractalLines);
        const int64_t columns = rounded_up(min(tiling.baseN, extent.n), kFractalLines);
        const int64_t depth = min(tiling.baseK, extent.k), kept = form->is_sparse ? 2 : 1;
        const int64_t first_sum = tiling.dbL0C == 2 && pieces() > 1 ? int64_t{tiling.baseM} * tiling.baseN : 0;
        if ((first_sum + rounded_up(rows, kFractalLines) * columns) * int64_t{sizeof(float)} > MatmulRoom::kL0C)
            return "baseM x baseN sums, twice over with dbL0C, do not fit L0C";
        const bool alternates = tiling.dbL0A == 2 && tiling.dbL0B == 2 && down() * across() * steps_in_depth() > 1;
        if (bytes_of(type, max(rows, columns / kept) * depth) > uint64_t{MatmulRoom::kL0Operand} / (alternates ? 2 : 1))
            return "a base block of A or B, twice over with dbL0A and dbL0B, does not fit the 64 KB of L0A or L0B";
        if (form->a.layout != LayoutMode::NONE || form->a.space == Space::L1 || form->b.space == Space::L1 ||
            form->a.format == CubeFormat::VECTOR)
            return nullptr;
        const int64_t of_a = int64_t{tiling.depthA1} * tiling.baseM * tiling.baseK;
        const int64_t of_b = min<int64_t>(tiling.depthB1, across() * steps_in_depth()) * columns * depth / kept;
        if (bytes_of(type, of_a + of_b) > MatmulRoom::kL1)
            return "depthA1 base blocks of A and depthB1 of B do not fit the 512 KB of L1";
        return nullptr;
    }

    MatrixLayout layout_of(const MatrixForm& matrix, const BatchAxes& batch, const Side& height, const Side& width,
                           bool transposed) const {
        if (transposed) return layout_of(matrix, batch, width, height, false).transposed();
        if (kOn950 && matrix.format == CubeFormat::COLUMN_MAJOR && matrix.space == Space::GM)
            return nd_layout(height.whole).transposed();
        const bool is_packed = matrix.space == Space::L1 || loads_whole_batch();
        const uint32_t rows = is_packed ? height.used : height.whole, columns = is_packed ? width.used : width.whole;
        if (matrix.format == CubeFormat::NZ)
            return nz_layout(line_elements(matrix.type), rounded_up(rows, kFractalLines));
        if (matrix.format != CubeFormat::ND || matrix.space == Space::L1)
            unsupported("a Matmul with an operand of this CubeFormat in this place");
        // Ascend 950 copies straight from UB, where each row starts on a block.
        if (kOn950 && matrix.space == Space::UB) return nd_layout(rounded_up(columns, line_elements(matrix.type)));
        const uint64_t pitch = is_interleaved(matrix.layout) ? batch.pitch(matrix.layout) : columns;
        const uint32_t per_unit = matrix.type == Type::I4 ? 2 : 1;
        if (form->config().intrinsicsCheck || height.used == 1 || pitch / per_unit <= UINT16_MAX)
            return nd_layout(pitch);
        // Each base block starts in the right place, and only the pitch within it loses its high bits.
        const uint64_t kept =
            per_unit * narrowed("row pitch of a Matmul without intrinsicsCheck", pitch / per_unit, UINT16_MAX);
        return {{kept, static_cast<uint32_t>(height.base), height.base * pitch}, {1}};
    }

    // The height is M itself, and is rounded up only with split channels or for a piece on its own.
    PiecePlace place_in_nz(const MatmulPiece& piece, bool is_sequential) const {
        const bool is_split = form->config().isEnableChannelSplit;
        const uint32_t line = is_split ? kFractalLines / 2 : max(kFractalLines, line_elements(form->c.type));
        const uint32_t columns = rounded_up(piece.columns, min(line, kFractalLines));
        if (columns % line || piece.column % line || is_interleaved(form->c.layout))
            unsupported("a Matmul result in NZ that is interleaved, or of bytes and no multiple of 32 columns");
        const uint32_t rows = is_split ? rounded_up(piece.rows, kFractalLines) : piece.rows;
        if (is_sequential) return {nz_layout(line, rounded_up(rows, kFractalLines)), 0, rows, columns};
        const MatrixLayout layout = nz_layout(line, rounded_up(pitches.m, is_split ? kFractalLines : 1));
        return {layout, layout.offset(piece.row, piece.column), rows, columns};
    }
};

}  // namespace ascend_emu
