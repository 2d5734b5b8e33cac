// The rounding errors of a matrix product: those of its factors and its start, and its own.
#pragma once

#include <functional>

#include "error_planes.h"
#include "product.h"

namespace ascend_emu {

// `own_plane` is asked only if the product has an error of its own.
void pass_errors_through(const Product& product, ErrorPlanes& memory, const std::function<int()>& own_plane);

}  // namespace ascend_emu
