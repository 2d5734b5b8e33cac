#include "aclrtlaunch_squared_diff.h"
#include "launch.h"

namespace example_ops {

at::Tensor squared_diff(const at::Tensor& a, const at::Tensor& b) {
    TORCH_CHECK(a.scalar_type() == at::kFloat && b.scalar_type() == at::kFloat, "squared_diff takes float32");
    TORCH_CHECK(a.sizes() == b.sizes(), "squared_diff takes tensors of one shape");
    at::Tensor first = a.contiguous();
    at::Tensor second = b.contiguous();
    at::Tensor output = at::empty_like(first);
    int64_t total = first.numel();
    if (total == 0) {
        return output;
    }

    int64_t share = SharePerCore(total, 256);
    int64_t blockDim = CeilDiv(total, share);
    EXEC_KERNEL_CMD(squared_diff, blockDim, first, second, output, total, share);
    return output;
}

}  // namespace example_ops
