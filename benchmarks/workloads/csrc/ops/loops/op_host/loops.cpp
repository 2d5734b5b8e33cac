// Launches the kernels that benchmarks/scalar.py times.
#include <ATen/ATen.h>
#include <torch/library.h>

#include "aclrtlaunch_convolution.h"
#include "aclrtlaunch_matrix_product.h"
#include "aclrtlaunch_product_by_rows.h"
#include "aclrtlaunch_product_in_ub.h"

namespace {

constexpr uint32_t kCores = 32;

at::Tensor matrix_product(const at::Tensor& a, const at::Tensor& b) {
    at::Tensor y = at::empty_like(a);
    ACLRT_LAUNCH_KERNEL(matrix_product)(kCores, nullptr, a.data_ptr(), b.data_ptr(), y.data_ptr(), a.size(0));
    return y;
}

at::Tensor convolution(const at::Tensor& image, const at::Tensor& weight) {
    at::Tensor y = at::empty_like(image);
    ACLRT_LAUNCH_KERNEL(convolution)
    (kCores, nullptr, image.data_ptr(), weight.data_ptr(), y.data_ptr(), image.size(0), image.size(1), weight.size(2));
    return y;
}

at::Tensor product_in_ub(const at::Tensor& a, const at::Tensor& b) {
    at::Tensor y = at::empty_like(a);
    ACLRT_LAUNCH_KERNEL(product_in_ub)(1, nullptr, a.data_ptr(), b.data_ptr(), y.data_ptr(), a.size(0));
    return y;
}

at::Tensor product_by_rows(const at::Tensor& a, const at::Tensor& b) {
    at::Tensor y = at::empty_like(a);
    ACLRT_LAUNCH_KERNEL(product_by_rows)(1, nullptr, a.data_ptr(), b.data_ptr(), y.data_ptr(), a.size(0));
    return y;
}

}  // namespace

TORCH_LIBRARY(loops, m) {
    m.def("matrix_product(Tensor a, Tensor b) -> Tensor");
    m.def("convolution(Tensor image, Tensor weight) -> Tensor");
    m.def("product_in_ub(Tensor a, Tensor b) -> Tensor");
    m.def("product_by_rows(Tensor a, Tensor b) -> Tensor");
}

TORCH_LIBRARY_IMPL(loops, PrivateUse1, m) {
    m.impl("matrix_product", &matrix_product);
    m.impl("convolution", &convolution);
    m.impl("product_in_ub", &product_in_ub);
    m.impl("product_by_rows", &product_by_rows);
}
