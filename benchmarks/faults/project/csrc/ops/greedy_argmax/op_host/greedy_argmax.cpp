#include "aclrtlaunch_greedy_argmax.h"
#include "launch.h"

namespace sampling {
namespace {

constexpr uint32_t kMaxBatch = 65536;
constexpr uint32_t kRowsPerCoreHint = 3;

at::Tensor GreedyArgmax(const at::Tensor& logits) {
    TORCH_CHECK(logits.dim() == 2 && logits.scalar_type() == at::kFloat, "logits: expected float32 [batch, vocab]");
    TORCH_CHECK(logits.size(0) > 0 && logits.size(0) <= kMaxBatch, "logits: batch out of range");
    TORCH_CHECK(logits.size(1) > 0, "logits: the vocabulary is empty");
    auto dense = logits.contiguous();
    uint32_t batch = dense.size(0);
    uint32_t vocab = dense.size(1);
    auto tokens = at::empty({dense.size(0)}, dense.options().dtype(at::kInt));

    uint32_t available = platform_ascendc::PlatformAscendCManager::GetInstance()->GetCoreNumAiv();
    uint32_t cores = std::min(available, (batch + kRowsPerCoreHint - 1) / kRowsPerCoreHint);
    uint32_t baseRows = batch / cores;
    uint32_t longCores = batch % cores;
    EXEC_KERNEL_CMD(greedy_argmax, cores, dense, tokens, vocab, baseRows, longCores);
    return tokens;
}

}  // namespace
}  // namespace sampling

TORCH_LIBRARY_FRAGMENT(npu, m) { m.def("greedy_argmax(Tensor logits) -> Tensor"); }

TORCH_LIBRARY_IMPL(npu, PrivateUse1, m) { m.impl("greedy_argmax", TORCH_FN(sampling::GreedyArgmax)); }
