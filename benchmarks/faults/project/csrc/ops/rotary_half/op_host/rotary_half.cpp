#include "aclrtlaunch_rotary_half.h"
#include "launch.h"

namespace rope {

// All the heads of a token are in UB at once, four times over.
constexpr uint32_t kMaxTokenElements = 8192;

at::Tensor rotaryHalf(const at::Tensor& query, const at::Tensor& cosTable, const at::Tensor& sinTable) {
    TORCH_CHECK(query.dim() == 4 && query.numel() > 0, "query must be [batch, seq, heads, head_dim]");
    TORCH_CHECK(query.scalar_type() == at::kFloat && cosTable.scalar_type() == at::kFloat &&
                    sinTable.scalar_type() == at::kFloat,
                "only float32 is supported");
    const uint32_t seqLen = query.size(1);
    const uint32_t numHeads = query.size(2);
    const uint32_t headDim = query.size(3);
    TORCH_CHECK(headDim % 2 == 0, "head_dim must be even");
    TORCH_CHECK(numHeads * ((headDim + 15) / 16 * 16) <= kMaxTokenElements, "too many elements in a token");
    TORCH_CHECK(cosTable.dim() == 2 && cosTable.size(0) >= seqLen && cosTable.size(1) == headDim / 2 &&
                    sinTable.sizes() == cosTable.sizes(),
                "cos and sin must be [positions, head_dim / 2]");

    const at::Tensor q = query.contiguous();
    const at::Tensor cos = cosTable.contiguous();
    const at::Tensor sin = sinTable.contiguous();
    at::Tensor out = at::empty_like(q);

    const uint32_t tokens = query.size(0) * seqLen;
    const uint32_t blockDim =
        std::min<uint32_t>(tokens, platform_ascendc::PlatformAscendCManager::GetInstance()->GetCoreNumAiv());
    const uint32_t smallShare = tokens / blockDim;
    const uint32_t bigCores = tokens % blockDim;
    EXEC_KERNEL_CMD(rotary_half, blockDim, q, cos, sin, out, seqLen, numHeads, headDim, bigCores, smallShare);
    return out;
}

}  // namespace rope

TORCH_LIBRARY_FRAGMENT(npu, m) { m.def("rotary_half(Tensor query, Tensor cos, Tensor sin) -> Tensor"); }

TORCH_LIBRARY_IMPL(npu, PrivateUse1, m) { m.impl("rotary_half", TORCH_FN(rope::rotaryHalf)); }
