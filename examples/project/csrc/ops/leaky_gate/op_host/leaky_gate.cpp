#include "aclrtlaunch_leaky_gate.h"
#include "launch.h"

namespace example_ops {

at::Tensor leaky_gate(const at::Tensor& x, const at::Tensor& gate, double slope) {
    TORCH_CHECK(x.scalar_type() == at::kFloat && gate.scalar_type() == at::kFloat, "leaky_gate takes float32");
    TORCH_CHECK(x.sizes() == gate.sizes(), "leaky_gate takes tensors of one shape");
    at::Tensor values = x.contiguous();
    at::Tensor gates = gate.contiguous();
    at::Tensor output = at::empty_like(values);
    int64_t total = values.numel();
    if (total == 0) {
        return output;
    }

    int64_t share = SharePerCore(total, 1024);
    int64_t blockDim = CeilDiv(total, share);
    float negativeSlope = static_cast<float>(slope);
    EXEC_KERNEL_CMD(leaky_gate, blockDim, values, gates, output, total, share, negativeSlope);
    return output;
}

}  // namespace example_ops
