#include "aclrtlaunch_bias_threshold.h"
#include "launch.h"

namespace {

// Smaller shares cost more to launch than they save.
constexpr int64_t MIN_ELEMENTS_PER_CORE = 16384;

at::Tensor BiasThresholdForward(const at::Tensor& input, const at::Tensor& bias, double threshold, double value) {
    TORCH_CHECK(input.scalar_type() == at::kFloat && bias.scalar_type() == at::kFloat, "Expected float32 tensors.");
    TORCH_CHECK(input.numel() > 0 && bias.numel() == input.size(-1), "Expected one bias for each column.");
    at::Tensor x = input.contiguous();
    at::Tensor b = bias.contiguous();
    at::Tensor y = at::empty_like(x);

    int32_t cols = x.size(-1);
    int32_t rows = x.numel() / cols;
    int64_t available = platform_ascendc::PlatformAscendCManager::GetInstance()->GetCoreNumAiv();
    int64_t wanted = (x.numel() + MIN_ELEMENTS_PER_CORE - 1) / MIN_ELEMENTS_PER_CORE;
    uint32_t blockDim = std::min(available, wanted);
    float limit = threshold;
    float fill = value;
    EXEC_KERNEL_CMD(bias_threshold, blockDim, x, b, y, rows, cols, limit, fill);
    return y;
}

}  // namespace

TORCH_LIBRARY_FRAGMENT(npu, m) {
    m.def("bias_threshold(Tensor input, Tensor bias, float threshold, float value) -> Tensor");
}

TORCH_LIBRARY_IMPL(npu, PrivateUse1, m) { m.impl("bias_threshold", TORCH_FN(BiasThresholdForward)); }
