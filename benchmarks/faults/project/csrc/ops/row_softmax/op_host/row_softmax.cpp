#include "aclrtlaunch_row_softmax.h"
#include "launch.h"

static constexpr int32_t MAX_COLS = 8192;
static constexpr int32_t TILE_ELEMS = 1024;
static constexpr int32_t FLOATS_PER_BLOCK = 8;

static at::Tensor rowSoftmax(const at::Tensor& input) {
    TORCH_CHECK(input.scalar_type() == at::kFloat, "row_softmax: input must be float32");
    TORCH_CHECK(input.numel() > 0 && input.size(-1) <= MAX_COLS, "row_softmax: rows must have 1 to 8192 columns");
    auto logits = input.contiguous();
    auto probs = at::empty_like(logits);

    int32_t nCols = logits.size(-1);
    int32_t nRows = logits.numel() / nCols;
    int32_t nColsAligned = (nCols + FLOATS_PER_BLOCK - 1) / FLOATS_PER_BLOCK * FLOATS_PER_BLOCK;
    int32_t rowsPerTile = std::max(1, TILE_ELEMS / nColsAligned);
    int32_t nTiles = (nRows + rowsPerTile - 1) / rowsPerTile;
    int32_t nCores = platform_ascendc::PlatformAscendCManager::GetInstance()->GetCoreNumAiv();

    EXEC_KERNEL_CMD(row_softmax, std::min(nTiles, nCores), logits, probs, nRows, nCols, nColsAligned, rowsPerTile);
    return probs;
}

TORCH_LIBRARY_FRAGMENT(npu, m) { m.def("row_softmax(Tensor input) -> Tensor"); }

TORCH_LIBRARY_IMPL(npu, PrivateUse1, m) { m.impl("row_softmax", rowSoftmax); }
