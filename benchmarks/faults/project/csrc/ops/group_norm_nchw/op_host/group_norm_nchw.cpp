#include "aclrtlaunch_group_norm_nchw.h"
#include "launch.h"

namespace norm_ops {

at::Tensor GroupNormNchw(const at::Tensor& input, int64_t groups, const at::Tensor& weight, const at::Tensor& bias,
                         double epsilon) {
    TORCH_CHECK(input.dim() >= 2 && input.numel() > 0, "GroupNormNchw: input must be a non-empty [N, C, *]");
    TORCH_CHECK(input.numel() <= INT32_MAX, "GroupNormNchw: input is too large");
    TORCH_CHECK(
        input.scalar_type() == at::kFloat && weight.scalar_type() == at::kFloat && bias.scalar_type() == at::kFloat,
        "GroupNormNchw: float32 only");
    int32_t n = input.size(0);
    int32_t c = input.size(1);
    TORCH_CHECK(groups > 0 && c % groups == 0, "GroupNormNchw: groups must divide C");
    TORCH_CHECK(weight.numel() == c && bias.numel() == c, "GroupNormNchw: weight and bias must have C elements");

    at::Tensor x = input.contiguous();
    at::Tensor gamma = weight.contiguous();
    at::Tensor beta = bias.contiguous();
    at::Tensor y = at::empty_like(x);

    int32_t numGroups = groups;
    int32_t chPerGroup = c / numGroups;
    int32_t hw = x.numel() / n / c;
    int32_t jobNum = n * numGroups;
    int32_t aivNum = platform_ascendc::PlatformAscendCManager::GetInstance()->GetCoreNumAiv();
    int32_t jobsPerCore = (jobNum + aivNum - 1) / aivNum;
    uint32_t usedCoreNum = (jobNum + jobsPerCore - 1) / jobsPerCore;
    float eps = epsilon;

    EXEC_KERNEL_CMD(group_norm_nchw, usedCoreNum, x, gamma, beta, y, jobNum, jobsPerCore, numGroups, chPerGroup, hw,
                    eps);
    return y;
}

}  // namespace norm_ops

TORCH_LIBRARY_FRAGMENT(npu, m) {
    m.def("group_norm_nchw(Tensor input, int groups, Tensor weight, Tensor bias, float eps) -> Tensor");
}

TORCH_LIBRARY_IMPL(npu, PrivateUse1, m) { m.impl("group_norm_nchw", TORCH_FN(norm_ops::GroupNormNchw)); }
