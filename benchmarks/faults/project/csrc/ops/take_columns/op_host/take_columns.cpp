#include "aclrtlaunch_take_columns.h"
#include "launch.h"

static const uint32_t max_width = 4096;
static const uint32_t tile_floats = 8192;
static const uint32_t max_tile_rows = 16;
static const uint32_t min_core_rows = 40;

static uint32_t div_up(uint32_t a, uint32_t b) { return (a + b - 1) / b; }

static at::Tensor take_columns_npu(const at::Tensor& self, const at::Tensor& index) {
    TORCH_CHECK(self.dim() == 2 && self.scalar_type() == at::kFloat, "take_columns: table must be 2-D float32");
    TORCH_CHECK(index.dim() == 1 && index.scalar_type() == at::kInt, "take_columns: index must be 1-D int32");
    TORCH_CHECK(self.size(1) <= max_width && index.size(0) <= max_width, "take_columns: too wide");
    at::Tensor out = at::empty({self.size(0), index.size(0)}, self.options());
    if (out.numel() == 0) return out;

    // A slice of a wider matrix is read where it lies, which saves a copy.
    bool rows_are_dense = self.stride(1) == 1 && self.stride(0) >= self.size(1);
    at::Tensor table = rows_are_dense ? self : self.contiguous();
    uint32_t row_stride = rows_are_dense ? self.stride(0) : self.size(1);
    at::Tensor picks = index.contiguous();

    uint32_t n_rows = table.size(0);
    uint32_t n_cols = table.size(1);
    uint32_t n_picks = picks.size(0);
    uint32_t n_cores = platform_ascendc::PlatformAscendCManager::GetInstance()->GetCoreNumAiv();
    uint32_t rows_per_core = std::max(min_core_rows, div_up(n_rows, n_cores));
    uint32_t widest = div_up(std::max(n_cols, n_picks), 8) * 8;
    uint32_t rows_per_tile = std::min(max_tile_rows, tile_floats / widest);
    uint32_t used_cores = div_up(n_rows, rows_per_core);
    EXEC_KERNEL_CMD(take_columns, used_cores, table, picks, out, n_rows, n_cols, n_picks, row_stride, rows_per_core,
                    rows_per_tile);
    return out;
}

TORCH_LIBRARY_FRAGMENT(npu, m) { m.def("take_columns(Tensor table, Tensor index) -> Tensor"); }

TORCH_LIBRARY_IMPL(npu, PrivateUse1, m) { m.impl("take_columns", TORCH_FN(take_columns_npu)); }
