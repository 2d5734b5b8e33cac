// Stands in for torch's own header, which takes most of a minute to compile.
// Operators seldom use more of it than this. A file that does fails here and is built against the real one.
#pragma once

#include <ATen/ATen.h>
#include <torch/library.h>

namespace torch {

using namespace at;
using Dtype = at::ScalarType;

constexpr auto kUInt8 = at::kByte, kInt8 = at::kChar, kInt16 = at::kShort, kInt32 = at::kInt, kInt64 = at::kLong;
constexpr auto kFloat16 = at::kHalf, kFloat32 = at::kFloat, kFloat64 = at::kDouble;

}  // namespace torch
