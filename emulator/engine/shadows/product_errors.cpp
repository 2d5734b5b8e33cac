#include "product_errors.h"

#include <cmath>
#include <map>

#include "../units/simd.h"

namespace ascend_emu {
namespace {

// Values or errors that lie as the elements of a factor do.
using FactorPlane = std::vector<float>;

std::map<int, FactorPlane> planes_of(const Factor& factor, ErrorPlanes& memory) {
    std::map<int, FactorPlane> planes;
    float room[kChunk];
    for (uint32_t line = 0; line < factor.lines && !memory.empty(); ++line) {
        for (uint32_t first = 0; first < factor.length; first += kChunk) {
            const uint32_t count = std::min(kChunk, factor.length - first);
            const ErrorPlanes::View view = memory.view(factor.span(line, first, count));
            for_each_plane(view.planes(), [&](int plane) {
                FactorPlane& errors = planes[plane];
                errors.resize(size_t{factor.lines} * factor.pitch);
                std::copy_n(view.read(plane, count, room), count, &errors[size_t{line} * factor.pitch + first]);
            });
        }
    }
    return planes;
}

// Adds a times b to `sums`, which has the product's rows and columns.
void add_in_double(const Product& product, const float* a, const float* b, std::vector<double>& sums) {
    const uint32_t depth = product.a.depth(), columns = product.columns;
    std::vector<float> by_depth(size_t{depth} * columns);
    for (uint32_t column = 0; column < columns; ++column) {
        for (uint32_t k = 0; k < depth; ++k) by_depth[size_t{k} * columns + column] = b[product.b.place(column, k)];
    }
    sums.resize(size_t{product.rows} * columns);
    vectorised([&] {
        for (uint32_t row = 0; row < product.rows; ++row) {
            double* __restrict const out = &sums[size_t{row} * columns];
            for (uint32_t k = 0; k < depth; ++k) {
                const double left = a[product.a.place(row, k)];
                const float* const right = &by_depth[size_t{k} * columns];
                for (size_t column = 0; column < columns; ++column) out[column] += left * right[column];
            }
        }
    });
}

}  // namespace

void pass_errors_through(const Product& product, ErrorPlanes& memory, const std::function<int()>& own_plane) {
    if (!product.after) {
        return product.for_each_line(
            [&](uint32_t row, uint32_t column, uint32_t count) { memory.clear(product.sums_at(row, column, count)); });
    }
    std::map<int, std::vector<double>> added;  // by plane
    for (const auto& [plane, errors] : planes_of(product.a, memory))
        add_in_double(product, errors.data(), product.b.values, added[plane]);
    for (const auto& [plane, errors] : planes_of(product.b, memory))
        add_in_double(product, product.a.values, errors.data(), added[plane]);

    std::vector<double> exact;
    add_in_double(product, product.a.values, product.b.values, exact);
    std::vector<double>* own = nullptr;
    for (size_t i = 0; i < exact.size(); ++i) {
        const size_t place = i / product.columns * product.pitch + i % product.columns;
        const double error = product.after[place] - (product.before[place] + exact[i]);
        if (error == 0 || !std::isfinite(error)) continue;
        if (!own) (own = &added[own_plane()])->resize(exact.size());
        (*own)[i] += error;
    }

    PlaneSet planes = 0;
    for (const auto& entry : added) planes |= PlaneSet{1} << entry.first;
    product.for_each_line([&](uint32_t row, uint32_t column, uint32_t count) {
        const ErrorPlanes::View start = memory.view(product.starts_at(row, column, count));
        memory.write(product.sums_at(row, column, count), planes | start.planes(), [&](int plane, float* out) {
            float room[kFractalLines];
            std::copy_n(start.read(plane, count, room), count, out);
            if (const auto found = added.find(plane); found != added.end()) {
                for (uint32_t i = 0; i < count; ++i)
                    out[i] += found->second[size_t{row} * product.columns + column + i];
            }
            return out;
        });
    });
}

}  // namespace ascend_emu
