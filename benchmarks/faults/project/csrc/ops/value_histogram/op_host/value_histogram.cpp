#include "aclrtlaunch_value_histogram.h"
#include "launch.h"

namespace {

const int64_t MAX_BINS = 16384;
const int64_t VALUES_PER_CORE = 3000;

// Counts of each value in [0, bins). Other values are ignored.
at::Tensor value_histogram_npu(const at::Tensor& values, int64_t bins) {
    TORCH_CHECK(values.scalar_type() == at::kInt, "values must be int32");
    TORCH_CHECK(bins > 0 && bins <= MAX_BINS, "bins must be between 1 and 16384");
    auto flat = values.contiguous();
    auto counts = at::zeros({bins}, values.options());
    int64_t n_values = flat.numel();
    if (n_values == 0) {
        return counts;
    }

    int64_t core_limit = platform_ascendc::PlatformAscendCManager::GetInstance()->GetCoreNumAiv();
    int64_t per_core = std::max(VALUES_PER_CORE, (n_values + core_limit - 1) / core_limit);
    uint32_t n_cores = (n_values + per_core - 1) / per_core;
    int32_t n_bins = bins;
    uint32_t table_bytes = (n_bins * sizeof(int32_t) + 31) / 32 * 32;
    EXEC_KERNEL_CMD(value_histogram, n_cores, flat, counts, n_values, per_core, n_bins, table_bytes);
    return counts;
}

}  // namespace

TORCH_LIBRARY_FRAGMENT(npu, m) { m.def("value_histogram(Tensor values, int bins) -> Tensor"); }

TORCH_LIBRARY_IMPL(npu, PrivateUse1, m) { m.impl("value_histogram", TORCH_FN(value_histogram_npu)); }
