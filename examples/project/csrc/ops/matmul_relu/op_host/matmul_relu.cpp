#include "aclrtlaunch_matmul_relu.h"
#include "launch.h"

namespace example_ops {

at::Tensor matmul_relu(const at::Tensor& x, const at::Tensor& w) {
    TORCH_CHECK(x.scalar_type() == at::kHalf && w.scalar_type() == at::kHalf, "matmul_relu takes float16");
    TORCH_CHECK(x.dim() == 2 && x.size(0) > 0 && x.size(1) == 64, "matmul_relu takes an x of [m, 64]");
    TORCH_CHECK(w.dim() == 2 && w.size(0) == 64 && w.size(1) == 64, "matmul_relu takes a w of [64, 64]");
    at::Tensor left = x.contiguous();
    at::Tensor right = w.contiguous();
    int64_t m = x.size(0);
    at::Tensor output = at::empty(x.sizes(), x.options().dtype(at::kFloat));

    int64_t blockDim = std::min(CeilDiv(m, 32), CubeCores());
    at::Tensor rings = at::empty({blockDim, 2, 32, 64}, output.options());
    EXEC_KERNEL_CMD(matmul_relu, blockDim, left, right, output, rings, m);
    return output;
}

}  // namespace example_ops
