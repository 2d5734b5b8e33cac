// Launches the kernel for Ascend 950 that benchmarks/emulator.py times. Sizes are multiples of a row.
#include <ATen/ATen.h>
#include <torch/library.h>

#include "aclrtlaunch_register_softmax.h"

at::Tensor register_softmax(const at::Tensor& x) {
    constexpr uint32_t kCores = 64;
    at::Tensor y = at::empty_like(x);
    ACLRT_LAUNCH_KERNEL(register_softmax)(kCores, nullptr, x.data_ptr(), y.data_ptr(), x.numel());
    return y;
}

TORCH_LIBRARY(workloads, m) { m.def("register_softmax(Tensor x) -> Tensor"); }
TORCH_LIBRARY_IMPL(workloads, PrivateUse1, m) { m.impl("register_softmax", &register_softmax); }
