#include "aclrtlaunch_silu_grad_bf16.h"
#include "aclrtlaunch_silu_grad_fp32.h"
#include "launch.h"

namespace ascend_kernel {

constexpr uint32_t TILE_GRANULE = 128;
constexpr uint32_t MIN_TILES_PER_CORE = 3;

struct SiluGradPlan {
    uint32_t tileElems;
    uint32_t tileCount;
    uint32_t coreCount;
};

static SiluGradPlan MakePlan(int64_t numel, bool isBf16) {
    auto soc = platform_ascendc::PlatformAscendCManager::GetInstance();
    uint64_t ubBytes = 0;
    soc->GetCoreMemSize(platform_ascendc::CoreMemType::UB, ubBytes);

    uint32_t ioBytes = isBf16 ? 2 : 4;
    uint32_t floatBuffers = isBf16 ? 4 : 2;
    uint32_t bytesPerElem = 6 * ioBytes + floatBuffers * sizeof(float);

    SiluGradPlan plan;
    plan.tileElems = ubBytes / bytesPerElem / TILE_GRANULE * TILE_GRANULE;
    plan.tileCount = (numel + plan.tileElems - 1) / plan.tileElems;
    uint32_t wanted = (plan.tileCount + MIN_TILES_PER_CORE - 1) / MIN_TILES_PER_CORE;
    plan.coreCount = std::min<uint32_t>(wanted, soc->GetCoreNumAiv());
    return plan;
}

at::Tensor silu_grad(const at::Tensor& gradOutput, const at::Tensor& self) {
    bool isBf16 = self.scalar_type() == at::kBFloat16;
    TORCH_CHECK(isBf16 || self.scalar_type() == at::kFloat, "silu_grad takes float32 or bfloat16");
    TORCH_CHECK(gradOutput.scalar_type() == self.scalar_type(), "silu_grad: the dtypes differ");
    TORCH_CHECK(gradOutput.sizes() == self.sizes(), "silu_grad: the shapes differ");
    at::Tensor dy = gradOutput.contiguous();
    at::Tensor x = self.contiguous();
    at::Tensor dx = at::empty_like(x);
    int64_t numel = x.numel();
    if (numel == 0) {
        return dx;
    }
    SiluGradPlan plan = MakePlan(numel, isBf16);
    if (isBf16) {
        EXEC_KERNEL_CMD(silu_grad_bf16, plan.coreCount, dy, x, dx, numel, plan.tileElems, plan.tileCount);
    } else {
        EXEC_KERNEL_CMD(silu_grad_fp32, plan.coreCount, dy, x, dx, numel, plan.tileElems, plan.tileCount);
    }
    return dx;
}

}  // namespace ascend_kernel

TORCH_LIBRARY_FRAGMENT(npu, m) { m.def("silu_grad(Tensor grad_output, Tensor self) -> Tensor"); }

TORCH_LIBRARY_IMPL(npu, PrivateUse1, m) { m.impl("silu_grad", TORCH_FN(ascend_kernel::silu_grad)); }
