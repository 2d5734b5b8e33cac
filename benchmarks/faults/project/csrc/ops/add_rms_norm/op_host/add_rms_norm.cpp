#include "aclrtlaunch_add_rms_norm.h"
#include "launch.h"

namespace norm_ops {

// A whole row stays in UB, at 32 bytes for each element.
constexpr int64_t kMaxHidden = 5120;

std::tuple<at::Tensor, at::Tensor> add_rms_norm(const at::Tensor& x, const at::Tensor& residual,
                                                const at::Tensor& gamma, double epsilon) {
    TORCH_CHECK(x.scalar_type() == at::kHalf && residual.scalar_type() == at::kHalf && gamma.scalar_type() == at::kHalf,
                "add_rms_norm expects float16 tensors");
    TORCH_CHECK(x.sizes() == residual.sizes(), "x and residual differ in shape");
    TORCH_CHECK(x.numel() > 0 && x.size(-1) <= kMaxHidden, "hidden size out of range");
    TORCH_CHECK(gamma.numel() == x.size(-1), "gamma must have one value for each column");

    const at::Tensor x_dense = x.contiguous();
    const at::Tensor residual_dense = residual.contiguous();
    const at::Tensor gamma_dense = gamma.contiguous();
    at::Tensor y = at::empty_like(x_dense);
    at::Tensor sum = at::empty_like(x_dense);

    const uint32_t hidden = x.size(-1);
    const uint32_t rows = x.numel() / hidden;
    const uint32_t cores = platform_ascendc::PlatformAscendCManager::GetInstance()->GetCoreNumAiv();
    const uint32_t block_dim = std::min(rows, cores);
    const float eps = static_cast<float>(epsilon);
    EXEC_KERNEL_CMD(add_rms_norm, block_dim, x_dense, residual_dense, gamma_dense, y, sum, rows, hidden, eps);
    return {y, sum};
}

}  // namespace norm_ops

TORCH_LIBRARY_FRAGMENT(npu, m) {
    m.def("add_rms_norm(Tensor x, Tensor residual, Tensor gamma, float epsilon) -> (Tensor, Tensor)");
}

TORCH_LIBRARY_IMPL(npu, PrivateUse1, m) { m.impl("add_rms_norm", TORCH_FN(norm_ops::add_rms_norm)); }
