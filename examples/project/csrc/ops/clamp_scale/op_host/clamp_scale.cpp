#include "aclrtlaunch_clamp_scale.h"
#include "launch.h"

namespace example_ops {

at::Tensor clamp_scale(const at::Tensor& x, double low, double high, double scale) {
    TORCH_CHECK(x.scalar_type() == at::kFloat, "clamp_scale takes float32");
    at::Tensor input = x.contiguous();
    at::Tensor output = at::empty_like(input);
    int64_t total = input.numel();
    if (total == 0) {
        return output;
    }

    int64_t share = SharePerCore(total, 128);
    int64_t blockDim = CeilDiv(total, share);
    float lowest = static_cast<float>(low);
    float highest = static_cast<float>(high);
    float factor = static_cast<float>(scale);
    EXEC_KERNEL_CMD(clamp_scale, blockDim, input, output, total, share, lowest, highest, factor);
    return output;
}

}  // namespace example_ops
