// The inner loop of a matrix product, in the widest vector instructions that the host has.
//
// The depth is cut into chains of fused multiply-adds. Each starts from zero, and is then added to its total. That
// holds for any width of vector, so every host gives the same bits.
#pragma once

#include <cstdint>

namespace ascend_emu {

// The operands are padded to multiples of these.
constexpr uint32_t kPanelRows = 8;
constexpr uint32_t kPanelColumns = 32;

struct Panels {
    const float* a;  // rows x depth
    const float* b;  // for each kPanelColumns columns, depth x kPanelColumns
    float* totals;   // rows x columns
    uint32_t rows, columns, depth, chain;
    bool has_exact_products;  // as those of halves are, so that fusing changes nothing
};

void add_product(const Panels& panels);
// Rounds only once for each total.
void add_product_exactly(const Panels& panels);

}  // namespace ascend_emu
