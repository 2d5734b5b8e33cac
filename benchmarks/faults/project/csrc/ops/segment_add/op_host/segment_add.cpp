#include "aclrtlaunch_segment_add.h"
#include "launch.h"

namespace graph_ops {

at::Tensor SegmentAdd(const at::Tensor& data_in, const at::Tensor& ids_in, int64_t num_segments) {
    TORCH_CHECK(data_in.dim() == 2 && data_in.scalar_type() == at::kFloat, "data should be a float32 matrix");
    TORCH_CHECK(ids_in.scalar_type() == at::kInt, "segment_ids should be int32");
    TORCH_CHECK(ids_in.numel() == data_in.size(0), "there should be one segment id for each row");
    TORCH_CHECK(data_in.numel() > 0 && num_segments > 0, "data and the result should not be empty");
    at::Tensor data = data_in.contiguous();
    at::Tensor segment_ids = ids_in.contiguous();
    int64_t num_rows = data.size(0);
    int64_t width = data.size(1);
    at::Tensor out = at::zeros({num_segments, width}, data.options());

    int64_t core_num = platform_ascendc::PlatformAscendCManager::GetInstance()->GetCoreNumAiv();
    int64_t rows_per_core = (num_rows + core_num - 1) / core_num;
    int64_t used_cores = (num_rows + rows_per_core - 1) / rows_per_core;
    EXEC_KERNEL_CMD(segment_add, used_cores, data, segment_ids, out, num_rows, width, num_segments, rows_per_core);
    return out;
}

}  // namespace graph_ops

TORCH_LIBRARY_FRAGMENT(npu, m) { m.def("segment_add(Tensor data, Tensor segment_ids, int num_segments) -> Tensor"); }

TORCH_LIBRARY_IMPL(npu, PrivateUse1, m) { m.impl("segment_add", TORCH_FN(graph_ops::SegmentAdd)); }
