#include "aclrtlaunch_stepped_matmul.h"
#include "launch.h"

namespace example_ops {

at::Tensor stepped_matmul(const at::Tensor& x, const at::Tensor& w) {
    TORCH_CHECK(x.scalar_type() == at::kHalf && w.scalar_type() == at::kHalf, "stepped_matmul takes float16");
    TORCH_CHECK(x.dim() == 2 && w.dim() == 2 && x.size(1) == w.size(1), "stepped_matmul takes [m, k] and [n, k]");
    TORCH_CHECK(x.numel() > 0 && w.numel() > 0 && x.size(1) <= 65535, "stepped_matmul takes a k of 1 to 65535");
    at::Tensor left = x.contiguous();
    at::Tensor right = w.contiguous();
    int64_t m = x.size(0);
    int64_t n = w.size(0);
    int64_t k = x.size(1);
    at::Tensor output = at::empty({m, n}, x.options().dtype(at::kFloat));

    int64_t blockDim = std::min(CeilDiv(m, 64) * CeilDiv(n, 64), CubeCores());
    EXEC_KERNEL_CMD(stepped_matmul, blockDim, left, right, output, m, n, k);
    return output;
}

}  // namespace example_ops
