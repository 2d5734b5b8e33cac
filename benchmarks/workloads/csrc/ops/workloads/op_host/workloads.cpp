// Launches the kernels that benchmarks/emulator.py times. Sizes are multiples of a row.
#include <ATen/ATen.h>
#include <torch/library.h>

#include "aclrtlaunch_gated_silu_float.h"
#include "aclrtlaunch_gated_silu_half.h"
#include "aclrtlaunch_row_softmax.h"
#include "aclrtlaunch_scalar_loop.h"

namespace {

constexpr uint32_t kCores = 48;

at::Tensor gated_silu(const at::Tensor& x, const at::Tensor& gate) {
    at::Tensor y = at::empty_like(x);
    if (x.scalar_type() == at::kHalf) {
        ACLRT_LAUNCH_KERNEL(gated_silu_half)(kCores, nullptr, x.data_ptr(), gate.data_ptr(), y.data_ptr(), x.numel());
    } else {
        ACLRT_LAUNCH_KERNEL(gated_silu_float)(kCores, nullptr, x.data_ptr(), gate.data_ptr(), y.data_ptr(), x.numel());
    }
    return y;
}

at::Tensor row_softmax(const at::Tensor& x) {
    at::Tensor y = at::empty_like(x);
    ACLRT_LAUNCH_KERNEL(row_softmax)(kCores, nullptr, x.data_ptr(), y.data_ptr(), x.numel());
    return y;
}

at::Tensor scalar_loop(const at::Tensor& x) {
    at::Tensor y = at::empty_like(x);
    ACLRT_LAUNCH_KERNEL(scalar_loop)(kCores, nullptr, x.data_ptr(), y.data_ptr(), x.numel());
    return y;
}

}  // namespace

TORCH_LIBRARY(workloads, m) {
    m.def("gated_silu(Tensor x, Tensor gate) -> Tensor");
    m.def("row_softmax(Tensor x) -> Tensor");
    m.def("scalar_loop(Tensor x) -> Tensor");
}

TORCH_LIBRARY_IMPL(workloads, PrivateUse1, m) {
    m.impl("gated_silu", &gated_silu);
    m.impl("row_softmax", &row_softmax);
    m.impl("scalar_loop", &scalar_loop);
}
