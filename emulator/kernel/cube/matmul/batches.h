// A batch of products, as a loop over the matrices of its layouts.
#pragma once

#include "product.h"

namespace ascend_emu {

struct MatmulBatch {
    uint32_t of_a = 0, of_b = 0;          // the numbers of matrices
    uint32_t a_stride = 0, b_stride = 0;  // in elements, or 0 for those of the layout
    bool accumulates = false;

    uint32_t count() const { return max(of_a, of_b); }
};

// Returns how many products go into one result. They are added up along G if C lacks that axis.
inline uint32_t products_per_result(const MatmulPlan& plan) {
    if (plan.form->a.layout == LayoutMode::NORMAL || plan.c_axes().g != 1) return 1;
    return max(1u, max(plan.a_axes().g, plan.b_axes().g));
}

// Returns which matrix of an operand a product takes. The operand is repeated along an axis that only the other has.
inline uint32_t matrix_for(uint32_t product, LayoutMode layout, uint32_t repeats, const BatchAxes& own,
                           const BatchAxes& other) {
    if (layout == LayoutMode::NORMAL) return product / repeats;
    if (own.g == 1 && other.g > 1) return product / other.g;
    if (own.n == 1 && other.n > 1) return product % other.g + product / (other.g * other.n);
    if (own.b == 1 && other.b > 1) return product % (other.g * other.n) + product / (other.g * other.n * other.b);
    return product;
}

// Returns the elements from one matrix of an operand to the next. `across` and `along` are its sides in the product.
inline uint64_t operand_stride(const MatmulPlan& plan, const MatrixForm& matrix, bool is_transposed, uint32_t rows,
                               uint32_t columns, uint32_t given) {
    const uint64_t height = is_transposed ? columns : rows, width = is_transposed ? rows : columns;
    const uint64_t whole_lines = rounded_up(width, line_elements(matrix.type));
    if (!plan.loads_whole_batch()) return height * width;
    if (given && matrix.format == CubeFormat::ND) return given;
    if (is_interleaved(matrix.layout)) return matrix.space == Space::UB ? whole_lines : width;
    const bool is_padded = matrix.format == CubeFormat::NZ || matrix.space != Space::GM;
    return is_padded ? rounded_up(height, kFractalLines) * whole_lines : height * width;
}

// This goes by the tiling, and not by the tail.
inline uint64_t result_stride(const MatmulPlan& plan) {
    const MatrixForm& c = plan.form->c;
    const uint32_t columns = plan.tiling.singleCoreN;
    if (!plan.loads_whole_batch()) return int64_t{plan.extent.m} * plan.extent.n;
    if (is_interleaved(c.layout)) return rounded_up(columns, plan.row_unit());
    const bool has_wide_fractals = c.format == CubeFormat::NZ && size_of(c.type) == sizeof(float);
    const uint32_t unit = has_wide_fractals ? kFractalLines : c.space == Space::GM ? 1 : line_elements(c.type);
    return int64_t{plan.tiling.singleCoreM} * rounded_up(columns, unit);
}

inline const char* batch_misuse(const MatmulPlan& plan, const MatmulBatch& batch) {
    if (const char* fault = plan.fault()) return fault;
    if (!batch.of_a || !batch.of_b || batch.count() % batch.of_a || batch.count() % batch.of_b)
        return "of the two numbers of matrices, neither is a multiple of the other";
    const bool is_bounded = plan.form->config().batchMode == BatchMode::BATCH_LESS_THAN_L1;
    if (is_bounded && static_cast<int64_t>(batch.count()) > plan.tiling.BatchNum)
        return "the batch has more matrices than the tiling's BatchNum, for which L1 was laid out";
    return nullptr;
}

inline void require_emulated_batch(const MatmulProduct& product, const MatmulBatch& batch, const MatmulOutput& output) {
    const MatmulPlan& plan = product.plan;
    const MatmulForm& form = *plan.form;
    if (!form.config().doNorm || form.a.layout != form.b.layout || form.c.layout == LayoutMode::NONE)
        unsupported("a batch Matmul that is not of the Norm kind, or whose layouts do not go together");
    if (product.scales.is_set) unsupported("a quantised batch Matmul");
    if (output.is_sequential && plan.pieces() > 1) unsupported("a sequential batch Matmul of several pieces each");
    if (batch.accumulates && batch.count() > 1) unsupported("enPartialSum for a batch of several products");
    if (products_per_result(plan) > 1 && (product.bias.is_set() || !output.place.in_gm()))
        unsupported("a batch Matmul that adds up along G, with a bias or into a local tensor");
    const BatchAxes a = plan.a_axes(), b = plan.b_axes();
    if (form.a.layout == LayoutMode::BSNGD && (batch.of_a > a.n * a.g || batch.of_b > b.n * b.g))
        unsupported("a batch Matmul in BSNGD with more than N x G matrices");
}

inline void run_batch(MatmulProduct& product, const char* api, const MatmulBatch& batch, const MatmulOutput& output) {
    const MatmulPlan& plan = product.plan;
    const MatmulForm& form = *plan.form;
    if (const char* what = batch_misuse(plan, batch)) return misused_matmul(api, what);
    require_emulated_batch(product, batch, output);
    const MatmulExtent& extent = plan.extent;
    const MatmulTensor a = product.a, b = product.b, bias = product.bias;
    const uint64_t a_stride = operand_stride(plan, form.a, a.is_transposed, extent.m, extent.k, batch.a_stride);
    const uint64_t b_stride = operand_stride(plan, form.b, b.is_transposed, extent.k, extent.n, batch.b_stride);
    const uint32_t added = products_per_result(plan), count = batch.count();
    for (uint32_t number = 0; number < count; ++number) {
        const uint32_t of_a = matrix_for(number, form.a.layout, count / batch.of_a, plan.a_axes(), plan.b_axes());
        const uint32_t of_b = matrix_for(number, form.b.layout, count / batch.of_b, plan.b_axes(), plan.a_axes());
        if (of_a >= batch.of_a || of_b >= batch.of_b) {
            misused_matmul(api, "the numbers of matrices differ, but the tiling's layouts repeat neither operand");
            break;
        }
        product.a = a.from(of_a * a_stride);
        product.b = b.from(of_b * b_stride);
        product.bias = bias.from(form.config().isBiasBatch ? int64_t{number} * plan.tiling.singleCoreN : 0);
        product.restart();
        const uint8_t atomic = added > 1 && !output.atomic ? static_cast<uint8_t>(Atomic::Add) : output.atomic;
        product.run(api, {output.from(number / added * result_stride(plan)), atomic, output.is_sequential},
                    batch.accumulates);
    }
    product.a = a;
    product.b = b;
    product.bias = batch.accumulates ? MatmulTensor{} : bias;
}

// Returns the elements before one of the batches that IterateNBatch goes through, each of `size` matrices.
inline uint64_t batch_offset(const MatrixForm& matrix, BatchAxes axes, uint32_t rows, uint32_t size, uint32_t number) {
    const uint64_t width = rounded_up(axes.d, matrix.format == CubeFormat::ND_ALIGN ? line_elements(matrix.type) : 1);
    const uint64_t before = uint64_t{size} * number, side_by_side = max(1u, axes.n * axes.g);
    if (matrix.layout == LayoutMode::SBNGD) return before * width;
    if (matrix.layout != LayoutMode::BSNGD) return before * rows * width;
    return (before / side_by_side * side_by_side * rows + before % side_by_side) * width;
}

}  // namespace ascend_emu
