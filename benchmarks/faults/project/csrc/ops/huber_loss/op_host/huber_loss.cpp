#include "aclrtlaunch_huber_loss.h"
#include "launch.h"

namespace {

constexpr int64_t MIN_BLOCK_LENGTH = 16384;
constexpr int64_t BLOCK_ALIGN = 256;
constexpr int64_t SELECT_RESERVED_BYTES = 8 * 1024;

uint32_t GetTileLength(int64_t ubSize, int64_t elementSize) {
    int64_t queueBytes = 3 * 2 * elementSize;
    int64_t scratchBytes = 3 * sizeof(float) + 1;
    int64_t fitting = (ubSize - SELECT_RESERVED_BYTES) / (queueBytes + scratchBytes);
    return fitting / BLOCK_ALIGN * BLOCK_ALIGN;
}

at::Tensor HuberLoss(const at::Tensor& self, const at::Tensor& other, double delta) {
    TORCH_CHECK(self.scalar_type() == at::kFloat || self.scalar_type() == at::kHalf, "huber_loss: unsupported dtype");
    TORCH_CHECK(self.scalar_type() == other.scalar_type() && self.sizes() == other.sizes(),
                "huber_loss: input and target must match");
    TORCH_CHECK(delta > 0, "huber_loss: delta must be positive");
    at::Tensor input = self.contiguous();
    at::Tensor target = other.contiguous();
    at::Tensor loss = at::empty_like(input);
    int64_t totalLength = input.numel();
    if (totalLength == 0) {
        return loss;
    }

    auto platform = platform_ascendc::PlatformAscendCManager::GetInstance();
    int64_t coreNum = platform->GetCoreNumAiv();
    uint64_t ubSize = 0;
    platform->GetCoreMemSize(platform_ascendc::CoreMemType::UB, ubSize);

    int64_t blockLength = std::max(MIN_BLOCK_LENGTH, (totalLength + coreNum - 1) / coreNum);
    blockLength = (blockLength + BLOCK_ALIGN - 1) / BLOCK_ALIGN * BLOCK_ALIGN;
    uint32_t blockDim = (totalLength + blockLength - 1) / blockLength;
    uint32_t elementSize = input.element_size();
    uint32_t tileLength = GetTileLength(ubSize, elementSize);
    float threshold = delta;
    EXEC_KERNEL_CMD(huber_loss, blockDim, input, target, loss, totalLength, blockLength, tileLength, threshold,
                    elementSize);
    return loss;
}

}  // namespace

TORCH_LIBRARY_FRAGMENT(npu, m) { m.def("huber_loss(Tensor input, Tensor target, float delta) -> Tensor"); }

TORCH_LIBRARY_IMPL(npu, PrivateUse1, m) { m.impl("huber_loss", TORCH_FN(HuberLoss)); }
