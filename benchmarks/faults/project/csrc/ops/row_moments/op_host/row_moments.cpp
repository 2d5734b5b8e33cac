#include "aclrtlaunch_row_moments.h"
#include "launch.h"

namespace stats_ops {

std::tuple<at::Tensor, at::Tensor> rowMoments(const at::Tensor& input) {
    TORCH_CHECK(input.dim() == 2 && input.scalar_type() == at::kFloat, "expected a float32 matrix");
    TORCH_CHECK(input.numel() > 0 && input.size(1) <= (1 << 24), "expected rows of 1 to 2^24 elements");
    const auto x = input.contiguous();
    const int64_t rows = x.size(0);
    const int32_t cols = x.size(1);
    auto mean = at::empty({rows}, x.options());
    auto var = at::empty({rows}, x.options());

    const int64_t available = platform_ascendc::PlatformAscendCManager::GetInstance()->GetCoreNumAiv();
    const uint32_t cores = std::min(rows, available);
    EXEC_KERNEL_CMD(row_moments, cores, x, mean, var, rows, cols);
    return {mean, var};
}

TORCH_LIBRARY_FRAGMENT(npu, m) { m.def("row_moments(Tensor x) -> (Tensor, Tensor)"); }

TORCH_LIBRARY_IMPL(npu, PrivateUse1, m) { m.impl("row_moments", TORCH_FN(rowMoments)); }

}  // namespace stats_ops
