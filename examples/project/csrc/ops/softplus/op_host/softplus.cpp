#include "aclrtlaunch_softplus.h"
#include "launch.h"

namespace example_ops {

at::Tensor softplus(const at::Tensor& x) {
    TORCH_CHECK(x.scalar_type() == at::kHalf || x.scalar_type() == at::kFloat, "softplus takes float16 or float32");
    at::Tensor input = x.contiguous();
    at::Tensor output = at::empty_like(input);
    int64_t total = input.numel();
    if (total == 0) {
        return output;
    }

    int64_t share = SharePerCore(total, 512);
    int64_t blockDim = CeilDiv(total, share);
    int64_t elementSize = input.element_size();
    EXEC_KERNEL_CMD(softplus, blockDim, input, output, total, share, elementSize);
    return output;
}

}  // namespace example_ops
