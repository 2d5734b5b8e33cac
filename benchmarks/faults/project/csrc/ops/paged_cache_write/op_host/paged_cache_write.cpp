#include "aclrtlaunch_paged_cache_write.h"
#include "launch.h"

namespace attention {

constexpr int64_t STAGE_BYTES = 4096;

// cache[slot / page_size, :, slot % page_size, :] = key[token]. Slots are distinct; a negative one marks padding.
at::Tensor paged_cache_write(const at::Tensor& cache, const at::Tensor& key, const at::Tensor& slot_mapping) {
    TORCH_CHECK(cache.dim() == 4 && cache.scalar_type() == at::kHalf,
                "cache is float16 [pages, heads, page_size, head_dim]");
    TORCH_CHECK(key.dim() == 3 && key.scalar_type() == at::kHalf, "key is float16 [tokens, heads, head_dim]");
    TORCH_CHECK(key.size(1) == cache.size(1) && key.size(2) == cache.size(3), "key does not match cache");
    TORCH_CHECK(slot_mapping.scalar_type() == at::kLong && slot_mapping.numel() == key.size(0),
                "slot_mapping is int64 [tokens]");
    TORCH_CHECK(key.size(2) * 2 <= STAGE_BYTES, "head_dim is too large");

    at::Tensor updated = cache.contiguous().clone();
    if (key.numel() == 0) {
        return updated;
    }
    at::Tensor new_keys = key.contiguous();
    at::Tensor slots = slot_mapping.contiguous();
    uint32_t num_tokens = key.size(0);
    uint32_t num_heads = key.size(1);
    uint32_t head_dim = key.size(2);
    uint32_t page_size = cache.size(2);

    uint32_t padded_head_bytes = (head_dim * 2 + 31) / 32 * 32;
    uint32_t heads_per_step = std::min<uint32_t>(num_heads, STAGE_BYTES / padded_head_bytes);
    uint32_t stage_bytes = heads_per_step * padded_head_bytes;
    uint32_t vector_cores = platform_ascendc::PlatformAscendCManager::GetInstance()->GetCoreNumAiv();
    uint32_t block_dim = std::min(vector_cores, num_tokens);

    EXEC_KERNEL_CMD(paged_cache_write, block_dim, new_keys, slots, updated, num_tokens, num_heads, head_dim, page_size,
                    heads_per_step, stage_bytes);
    return updated;
}

}  // namespace attention

TORCH_LIBRARY_FRAGMENT(npu, m) { m.def("paged_cache_write(Tensor cache, Tensor key, Tensor slot_mapping) -> Tensor"); }

TORCH_LIBRARY_IMPL(npu, PrivateUse1, m) { m.impl("paged_cache_write", TORCH_FN(attention::paged_cache_write)); }
