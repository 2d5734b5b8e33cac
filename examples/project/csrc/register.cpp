#include <ATen/ATen.h>
#include <torch/library.h>

namespace example_ops {
at::Tensor softplus(const at::Tensor& x);
at::Tensor leaky_gate(const at::Tensor& x, const at::Tensor& gate, double slope);
at::Tensor clamp_scale(const at::Tensor& x, double low, double high, double scale);
at::Tensor row_center(const at::Tensor& x);
at::Tensor squared_diff(const at::Tensor& a, const at::Tensor& b);
at::Tensor stepped_matmul(const at::Tensor& x, const at::Tensor& w);
at::Tensor matmul_relu(const at::Tensor& x, const at::Tensor& w);
}  // namespace example_ops

TORCH_LIBRARY_FRAGMENT(npu, m) {
    m.def("softplus(Tensor x) -> Tensor");
    m.def("leaky_gate(Tensor x, Tensor gate, float slope) -> Tensor");
    m.def("clamp_scale(Tensor x, float low, float high, float scale) -> Tensor");
    m.def("row_center(Tensor x) -> Tensor");
    m.def("squared_diff(Tensor a, Tensor b) -> Tensor");
    m.def("stepped_matmul(Tensor x, Tensor w) -> Tensor");
    m.def("matmul_relu(Tensor x, Tensor w) -> Tensor");
}

TORCH_LIBRARY_IMPL(npu, PrivateUse1, m) {
    m.impl("softplus", TORCH_FN(example_ops::softplus));
    m.impl("leaky_gate", TORCH_FN(example_ops::leaky_gate));
    m.impl("clamp_scale", TORCH_FN(example_ops::clamp_scale));
    m.impl("row_center", TORCH_FN(example_ops::row_center));
    m.impl("squared_diff", TORCH_FN(example_ops::squared_diff));
    m.impl("stepped_matmul", TORCH_FN(example_ops::stepped_matmul));
    m.impl("matmul_relu", TORCH_FN(example_ops::matmul_relu));
}
