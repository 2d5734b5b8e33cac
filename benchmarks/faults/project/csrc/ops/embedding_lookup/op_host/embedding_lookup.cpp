#include "aclrtlaunch_embedding_lookup.h"
#include "launch.h"

static int32_t div_up(int32_t a, int32_t b) { return (a + b - 1) / b; }

static at::Tensor embedding_lookup_npu(const at::Tensor& weight, const at::Tensor& indices) {
    TORCH_CHECK(weight.dim() == 2 && weight.scalar_type() == at::kHalf, "weight must be a float16 matrix");
    TORCH_CHECK(indices.scalar_type() == at::kInt || indices.scalar_type() == at::kLong, "indices must be integers");
    at::Tensor table = weight.contiguous();
    at::Tensor ids = indices.contiguous();

    std::vector<int64_t> out_shape = ids.sizes().vec();
    out_shape.push_back(table.size(1));
    at::Tensor out = at::empty(out_shape, table.options());
    if (out.numel() == 0) return out;

    uint32_t dim = table.size(1);
    int32_t tokens = ids.numel();
    int32_t max_cores = platform_ascendc::PlatformAscendCManager::GetInstance()->GetCoreNumAiv();
    int32_t per_core = div_up(tokens, max_cores);
    int32_t cores = div_up(tokens, per_core);
    int32_t last_core = tokens - (cores - 1) * per_core;

    uint32_t id_bytes = ids.element_size();
    EXEC_KERNEL_CMD(embedding_lookup, cores, table, ids, out, dim, per_core, last_core, id_bytes);
    return out;
}

TORCH_LIBRARY_FRAGMENT(npu, m) { m.def("embedding_lookup(Tensor weight, Tensor indices) -> Tensor"); }

TORCH_LIBRARY_IMPL(npu, PrivateUse1, m) { m.impl("embedding_lookup", &embedding_lookup_npu); }
