#include "aclrtlaunch_causal_conv1d.h"
#include "launch.h"

namespace ssm {

constexpr int32_t TAPS = 4;
constexpr int32_t MAX_DIM = 2048;
constexpr int32_t MAX_STEPS = 16;
constexpr int32_t JOB_FLOATS = 8192;
// Each core loads the weights once, which only pays over a few jobs.
constexpr int32_t JOBS_PER_CORE = 3;

at::Tensor CausalConv1d(const at::Tensor& input, const at::Tensor& weight) {
    TORCH_CHECK(input.dim() == 3 && input.size(2) <= MAX_DIM, "input must be [batch, seq, dim <= 2048]");
    TORCH_CHECK(weight.dim() == 2 && weight.size(0) == TAPS && weight.size(1) == input.size(2),
                "weight must be [4, dim]");
    TORCH_CHECK(input.scalar_type() == at::kFloat && weight.scalar_type() == at::kFloat, "only float32 is supported");
    at::Tensor x = input.contiguous();
    at::Tensor w = weight.contiguous();
    at::Tensor y = at::empty_like(x);
    if (x.numel() == 0) {
        return y;
    }

    int32_t batch = x.size(0);
    int32_t seqLen = x.size(1);
    int32_t dim = x.size(2);
    // At least 4 by MAX_DIM, so every job but a sequence's first has its whole history in that sequence.
    int32_t stepsPerJob = std::min(MAX_STEPS, JOB_FLOATS / dim);
    int32_t jobs = batch * ((seqLen + stepsPerJob - 1) / stepsPerJob);
    int32_t aivNum = platform_ascendc::PlatformAscendCManager::GetInstance()->GetCoreNumAiv();
    uint32_t blockDim = std::min(aivNum, (jobs + JOBS_PER_CORE - 1) / JOBS_PER_CORE);
    EXEC_KERNEL_CMD(causal_conv1d, blockDim, x, w, y, batch, seqLen, dim, stepsPerJob);
    return y;
}

}  // namespace ssm

TORCH_LIBRARY_FRAGMENT(npu, m) { m.def("causal_conv1d(Tensor x, Tensor weight) -> Tensor"); }

TORCH_LIBRARY_IMPL(npu, PrivateUse1, m) { m.impl("causal_conv1d", TORCH_FN(ssm::CausalConv1d)); }
