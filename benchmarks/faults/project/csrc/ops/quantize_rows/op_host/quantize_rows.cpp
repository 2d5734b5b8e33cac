#include "aclrtlaunch_quantize_rows.h"
#include "launch.h"

namespace quant {

constexpr uint32_t MAX_COL = 8192;
constexpr uint32_t MAX_ROW_FACTOR = 4096;

std::tuple<at::Tensor, at::Tensor> QuantizeRows(const at::Tensor& input) {
    TORCH_CHECK(input.dim() == 2 && input.scalar_type() == at::kHalf, "[quantize_rows] input is not a float16 matrix");
    TORCH_CHECK(input.numel() > 0 && input.size(1) <= MAX_COL, "[quantize_rows] a row does not fit in UB");
    at::Tensor x = input.contiguous();
    uint32_t numRow = x.size(0);
    uint32_t numCol = x.size(1);
    at::Tensor q = at::empty(x.sizes(), x.options().dtype(at::kChar));
    at::Tensor scale = at::empty({x.size(0)}, x.options().dtype(at::kFloat));

    uint32_t numCore = platform_ascendc::PlatformAscendCManager::GetInstance()->GetCoreNumAiv();
    uint32_t rowFactor = std::min((numRow + numCore - 1) / numCore, MAX_ROW_FACTOR);
    uint32_t useCore = (numRow + rowFactor - 1) / rowFactor;
    EXEC_KERNEL_CMD(quantize_rows, useCore, x, q, scale, numRow, numCol, rowFactor);
    return std::make_tuple(q, scale);
}

}  // namespace quant

TORCH_LIBRARY_FRAGMENT(npu, m) { m.def("quantize_rows(Tensor input) -> (Tensor, Tensor)"); }

TORCH_LIBRARY_IMPL(npu, PrivateUse1, m) { m.impl("quantize_rows", TORCH_FN(quant::QuantizeRows)); }
