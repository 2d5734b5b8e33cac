#include <torch/extension.h>

#include "pytorch_npu_helper.hpp"

at::Tensor scale_shift(const at::Tensor& x, const std::optional<at::Tensor>& bias, double scale, int64_t shift) {
    at::Tensor y = at::empty_like(x);
    EXEC_NPU_CMD(aclnnScaleShift, x, bias, scale, shift, y);
    return y;
}

TORCH_LIBRARY(demo, m) { m.def("scale_shift(Tensor x, Tensor? bias, float scale, int shift) -> Tensor"); }
TORCH_LIBRARY_IMPL(demo, PrivateUse1, m) { m.impl("scale_shift", &scale_shift); }
