#include <cstring>

#include "../op_kernel/column_sum_tiling.h"
#include "aclrtlaunch_column_sum.h"
#include "launch.h"

namespace ColumnSumHost {

constexpr uint32_t STRIP_COLS = 256;
constexpr uint32_t TILE_ROWS = 32;

ColumnSumTiling MakeTiling(const at::Tensor& matrix) {
    ColumnSumTiling tiling;
    tiling.rows = matrix.size(0);
    tiling.cols = matrix.size(1);
    tiling.stripCols = STRIP_COLS;
    tiling.stripCount = (tiling.cols + STRIP_COLS - 1) / STRIP_COLS;
    tiling.tileRows = TILE_ROWS;
    return tiling;
}

at::Tensor Run(const at::Tensor& self) {
    TORCH_CHECK(self.dim() == 2 && self.size(1) > 0, "column_sum needs a matrix with at least one column");
    TORCH_CHECK(self.scalar_type() == at::kFloat, "column_sum needs float32");
    at::Tensor matrix = self.contiguous();
    at::Tensor sums = at::empty({matrix.size(1)}, matrix.options());

    ColumnSumTiling tiling = MakeTiling(matrix);
    at::Tensor tilingHost = at::empty({static_cast<int64_t>(sizeof(tiling))}, at::kByte);
    std::memcpy(tilingHost.data_ptr(), &tiling, sizeof(tiling));
    at::Tensor tilingDevice = tilingHost.to(self.device());

    uint32_t aivNum = platform_ascendc::PlatformAscendCManager::GetInstance()->GetCoreNumAiv();
    uint32_t blockDim = std::min(aivNum, tiling.stripCount);
    EXEC_KERNEL_CMD(column_sum, blockDim, matrix, sums, tilingDevice);
    return sums;
}

}  // namespace ColumnSumHost

TORCH_LIBRARY_FRAGMENT(npu, m) { m.def("column_sum(Tensor self) -> Tensor"); }

TORCH_LIBRARY_IMPL(npu, PrivateUse1, m) { m.impl("column_sum", TORCH_FN(ColumnSumHost::Run)); }
