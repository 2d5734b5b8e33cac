#include "aclrtlaunch_max_pool_nlc.h"
#include "launch.h"

namespace pooling {

constexpr int32_t OUT_ROWS_PER_TASK = 16;
constexpr int32_t HALFS_PER_BLOCK = 16;
constexpr int32_t MIN_TASKS_PER_CORE = 3;

template <typename T>
T CeilDiv(T a, T b) {
    return (a + b - 1) / b;
}

at::Tensor MaxPoolNlc(const at::Tensor& self, int64_t kernelSize, int64_t strideSize, int64_t padding) {
    TORCH_CHECK(self.dim() == 3 && self.scalar_type() == at::kHalf && self.numel() > 0, "expected float16 [N, L, C]");
    TORCH_CHECK(kernelSize >= 1 && kernelSize <= 64 && strideSize >= 1 && strideSize <= 64,
                "window and stride must be from 1 to 64");
    TORCH_CHECK(padding >= 0 && 2 * padding <= kernelSize, "padding must be at most half the window");
    TORCH_CHECK(self.size(1) + 2 * padding >= kernelSize, "the sequence is shorter than the window");
    at::Tensor src = self.contiguous();
    int32_t batch = src.size(0);
    int32_t inLen = src.size(1);
    int32_t chans = src.size(2);
    int32_t window = kernelSize;
    int32_t stride = strideSize;
    int32_t pad = padding;
    int32_t outLen = (inLen + 2 * pad - window) / stride + 1;
    at::Tensor dst = at::empty({batch, outLen, chans}, src.options());

    auto info = platform_ascendc::PlatformAscendCManager::GetInstance();
    uint64_t ubCapacity = 0;
    info->GetCoreMemSize(platform_ascendc::CoreMemType::UB, ubCapacity);
    int32_t chansAligned = CeilDiv(chans, HALFS_PER_BLOCK) * HALFS_PER_BLOCK;
    int32_t inRowsPerTask = (OUT_ROWS_PER_TASK - 1) * stride + window;
    uint64_t ubNeeded = 2ULL * (inRowsPerTask + OUT_ROWS_PER_TASK) * chansAligned * src.element_size();
    TORCH_CHECK(ubNeeded <= ubCapacity, "too many channels for this window and stride");

    int32_t taskTotal = batch * CeilDiv(outLen, OUT_ROWS_PER_TASK);
    int32_t tasksEach = std::max(MIN_TASKS_PER_CORE, CeilDiv<int32_t>(taskTotal, info->GetCoreNumAiv()));
    uint32_t numBlocks = CeilDiv(taskTotal, tasksEach);
    EXEC_KERNEL_CMD(max_pool_nlc, numBlocks, src, dst, inLen, outLen, chans, window, stride, pad, OUT_ROWS_PER_TASK,
                    taskTotal, tasksEach);
    return dst;
}

}  // namespace pooling

TORCH_LIBRARY_FRAGMENT(npu, m) {
    m.def("max_pool_nlc(Tensor self, int kernel_size, int stride, int padding) -> Tensor");
}

TORCH_LIBRARY_IMPL(npu, PrivateUse1, m) { m.impl("max_pool_nlc", TORCH_FN(pooling::MaxPoolNlc)); }
