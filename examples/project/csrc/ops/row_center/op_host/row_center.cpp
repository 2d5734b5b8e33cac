#include "aclrtlaunch_row_center.h"
#include "launch.h"

namespace example_ops {

constexpr int64_t MAX_COLUMNS = 8192;

at::Tensor row_center(const at::Tensor& x) {
    TORCH_CHECK(x.scalar_type() == at::kFloat && x.dim() >= 1, "row_center takes rows of float32");
    TORCH_CHECK(x.size(-1) <= MAX_COLUMNS, "row_center takes rows of up to ", MAX_COLUMNS, " elements");
    at::Tensor input = x.contiguous();
    at::Tensor output = at::empty_like(input);
    if (input.numel() == 0) {
        return output;
    }

    // Every core takes `baseRows`, and the first `longCores` take one more.
    int64_t columns = input.size(-1);
    int64_t rows = input.numel() / columns;
    int64_t blockDim = std::min(rows, VectorCores());
    int64_t baseRows = rows / blockDim;
    int64_t longCores = rows % blockDim;
    float inverseColumns = 1.0f / columns;
    EXEC_KERNEL_CMD(row_center, blockDim, input, output, columns, baseRows, longCores, inverseColumns);
    return output;
}

}  // namespace example_ops
