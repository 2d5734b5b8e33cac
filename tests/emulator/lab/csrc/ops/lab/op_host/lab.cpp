// One host for every kernel of the emulator's tests: two inputs, and an output that the test allocates.
#include <ATen/ATen.h>
#include <torch/library.h>

#include "aclrtlaunch_lab.h"

void lab(const at::Tensor& a, const at::Tensor& b, at::Tensor& out, int64_t blocks) {
    ACLRT_LAUNCH_KERNEL(lab)(blocks, nullptr, a.data_ptr(), b.data_ptr(), out.data_ptr());
}

TORCH_LIBRARY(emulator_tests, m) { m.def("lab(Tensor a, Tensor b, Tensor(a!) out, int blocks) -> ()"); }
TORCH_LIBRARY_IMPL(emulator_tests, PrivateUse1, m) { m.impl("lab", &lab); }
