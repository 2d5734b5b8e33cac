#include "multiply.h"

#include <algorithm>
#include <cstring>

#include "../units/simd.h"

#if defined(__x86_64__)
#include <immintrin.h>
#endif

namespace ascend_emu {
namespace {

// Each of these has a vector type, its multiply-add, and the block of results that fills its registers.
template <bool fuses>
struct PortableLanes {
    typedef float Vector __attribute__((vector_size(16)));
    static constexpr uint32_t kRows = 2, kVectors = 4;

    static void multiply_add(Vector& sum, float a, const Vector& b) {
        for (int lane = 0; lane < 4; ++lane)
            sum[lane] = fuses ? __builtin_fmaf(a, b[lane], sum[lane]) : sum[lane] + a * b[lane];
    }
};

// Adds one chain to each total of a block. `a`, `strip` and `totals` point to where those begin.
template <typename Lanes>
void add_chains(const Panels& panels, const float* a, const float* strip, float* totals, uint64_t length) {
    using Vector = typename Lanes::Vector;
    constexpr uint32_t kRows = Lanes::kRows, kVectors = Lanes::kVectors, kWidth = sizeof(Vector) / sizeof(float);
    const uint64_t depth = panels.depth, columns = panels.columns;
    Vector sums[kRows][kVectors] = {};
    for (uint64_t k = 0; k < length; ++k) {
#pragma GCC unroll 4
        for (uint32_t j = 0; j < kVectors; ++j) {
            Vector b;
            std::memcpy(&b, strip + k * kPanelColumns + j * kWidth, sizeof(b));
#pragma GCC unroll 8
            for (uint32_t i = 0; i < kRows; ++i) Lanes::multiply_add(sums[i][j], a[i * depth + k], b);
        }
    }
#pragma GCC unroll 32
    for (uint32_t each = 0; each < kRows * kVectors; ++each) {
        float* const place = totals + each / kVectors * columns + each % kVectors * kWidth;
        Vector total;
        std::memcpy(&total, place, sizeof(total));
        total += sums[each / kVectors][each % kVectors];
        std::memcpy(place, &total, sizeof(total));
    }
}

template <typename Lanes>
void add_blocks(const Panels panels) {
    constexpr uint32_t kWidth = Lanes::kVectors * sizeof(typename Lanes::Vector) / sizeof(float);
    const uint64_t depth = panels.depth;
    for (uint64_t column = 0; column < panels.columns; column += kWidth) {
        const float* const strip = panels.b + column / kPanelColumns * depth * kPanelColumns + column % kPanelColumns;
        for (uint64_t row = 0; row < panels.rows; row += Lanes::kRows) {
            for (uint64_t k = 0; k < depth; k += panels.chain) {
                add_chains<Lanes>(panels, panels.a + row * depth + k, strip + k * kPanelColumns,
                                  panels.totals + row * panels.columns + column,
                                  std::min<uint64_t>(panels.chain, depth - k));
            }
        }
    }
}

#if defined(__x86_64__)
struct Avx2Lanes {
    typedef float Vector __attribute__((vector_size(32)));
    static constexpr uint32_t kRows = 4, kVectors = 2;

    __attribute__((target("avx2,fma"))) static void multiply_add(Vector& sum, float a, const Vector& b) {
        sum = _mm256_fmadd_ps(_mm256_set1_ps(a), b, sum);
    }
};

struct Avx512Lanes {
    typedef float Vector __attribute__((vector_size(64)));
    static constexpr uint32_t kRows = 8, kVectors = 2;

    __attribute__((target("avx512f"))) static void multiply_add(Vector& sum, float a, const Vector& b) {
        sum = _mm512_fmadd_ps(_mm512_set1_ps(a), b, sum);
    }
};

__attribute__((target("avx2,fma"), flatten)) void add_with_avx2(const Panels& panels) { add_blocks<Avx2Lanes>(panels); }
__attribute__((target("avx512f"), flatten)) void add_with_avx512(const Panels& panels) {
    add_blocks<Avx512Lanes>(panels);
}
#endif

}  // namespace

void add_product(const Panels& panels) {
#if defined(__x86_64__)
    if (uses_avx2() && __builtin_cpu_supports("avx512f")) return add_with_avx512(panels);
    if (uses_avx2() && __builtin_cpu_supports("fma")) return add_with_avx2(panels);
#endif
    panels.has_exact_products ? add_blocks<PortableLanes<false>>(panels) : add_blocks<PortableLanes<true>>(panels);
}

void add_product_exactly(const Panels& panels) {
    vectorised([panels] {
        for (uint64_t column = 0; column < panels.columns; column += kPanelColumns) {
            const float* const strip = panels.b + column * panels.depth;
            for (uint64_t row = 0; row < panels.rows; ++row) {
                float* const totals = panels.totals + row * panels.columns + column;
                double sums[kPanelColumns];
                for (uint32_t j = 0; j < kPanelColumns; ++j) sums[j] = totals[j];
                for (uint64_t k = 0; k < panels.depth; ++k) {
                    const double a = panels.a[row * panels.depth + k];
                    for (uint32_t j = 0; j < kPanelColumns; ++j) sums[j] += a * strip[k * kPanelColumns + j];
                }
                for (uint32_t j = 0; j < kPanelColumns; ++j) totals[j] = sums[j];
            }
        }
    });
}

}  // namespace ascend_emu
