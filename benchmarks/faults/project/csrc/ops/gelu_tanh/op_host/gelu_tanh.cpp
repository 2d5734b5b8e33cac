#include "aclrtlaunch_gelu_tanh.h"
#include "launch.h"

namespace {

constexpr int64_t BUFFER_NUM = 2;
constexpr int64_t CACHE_LINE_BYTES = 512;
constexpr int64_t BLOCK_BYTES = 32;

at::Tensor GeluTanh(const at::Tensor& self) {
    TORCH_CHECK(self.scalar_type() == at::kHalf || self.scalar_type() == at::kFloat, "gelu_tanh: unsupported dtype");
    at::Tensor x = self.contiguous();
    at::Tensor y = at::empty_like(x);
    int64_t totalLength = x.numel();
    if (totalLength == 0) {
        return y;
    }

    auto platform = platform_ascendc::PlatformAscendCManager::GetInstance();
    int64_t coreNum = platform->GetCoreNumAiv();
    uint64_t ubSize = 0;
    platform->GetCoreMemSize(platform_ascendc::CoreMemType::UB, ubSize);
    int64_t dtypeSize = x.element_size();

    int64_t lineElements = CACHE_LINE_BYTES / dtypeSize;
    int64_t formerLength = ((totalLength + coreNum - 1) / coreNum + lineElements - 1) / lineElements * lineElements;
    int64_t usedCoreNum = (totalLength + formerLength - 1) / formerLength;
    int64_t formerNum = usedCoreNum - 1;
    int64_t tailLength = totalLength - formerNum * formerLength;

    int64_t bufferCoefficient = 2 * BUFFER_NUM * dtypeSize + sizeof(float);
    if (x.scalar_type() == at::kHalf) {
        bufferCoefficient += sizeof(float);
    }
    int64_t alignElements = BLOCK_BYTES / dtypeSize;
    int64_t tileLength = static_cast<int64_t>(ubSize) / bufferCoefficient / alignElements * alignElements;

    EXEC_KERNEL_CMD(gelu_tanh, usedCoreNum, x, y, formerNum, formerLength, tailLength, tileLength, dtypeSize);
    return y;
}

}  // namespace

TORCH_LIBRARY_FRAGMENT(npu, m) { m.def("gelu_tanh(Tensor self) -> Tensor"); }

TORCH_LIBRARY_IMPL(npu, PrivateUse1, m) { m.impl("gelu_tanh", TORCH_FN(GeluTanh)); }
