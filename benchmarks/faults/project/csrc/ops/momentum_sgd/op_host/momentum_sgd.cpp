#include "aclrtlaunch_momentum_sgd.h"
#include "launch.h"

namespace optim {

constexpr int64_t SHARE_ALIGN = 512;
constexpr int64_t SMALLEST_SHARE = 8192;

std::tuple<at::Tensor, at::Tensor> MomentumSgd(const at::Tensor& param, const at::Tensor& grad,
                                               const at::Tensor& velocity, double lr, double momentum,
                                               double weightDecay) {
    for (const at::Tensor& t : {param, grad, velocity}) {
        TORCH_CHECK(t.scalar_type() == at::kFloat, "momentum_sgd: tensors must be float32");
        TORCH_CHECK(t.sizes() == param.sizes(), "momentum_sgd: tensors must have one shape");
    }
    at::Tensor w = param.contiguous();
    at::Tensor g = grad.contiguous();
    at::Tensor v = velocity.contiguous();
    at::Tensor wNew = at::empty_like(w);
    at::Tensor vNew = at::empty_like(v);
    int64_t size = w.numel();
    if (size == 0) {
        return {wNew, vNew};
    }

    int64_t maxCores = platform_ascendc::PlatformAscendCManager::GetInstance()->GetCoreNumAiv();
    int64_t nCores = std::min(maxCores, (size + SMALLEST_SHARE - 1) / SMALLEST_SHARE);
    int64_t share = size / nCores / SHARE_ALIGN * SHARE_ALIGN;
    int64_t lastShare = size - share * (nCores - 1);

    EXEC_KERNEL_CMD(momentum_sgd, nCores, w, g, v, wNew, vNew, share, lastShare, static_cast<float>(lr),
                    static_cast<float>(momentum), static_cast<float>(weightDecay));
    return {wNew, vNew};
}

}  // namespace optim

TORCH_LIBRARY_FRAGMENT(npu, m) {
    m.def(
        "momentum_sgd(Tensor param, Tensor grad, Tensor velocity, float lr, float momentum, float weight_decay) -> "
        "(Tensor, Tensor)");
}

TORCH_LIBRARY_IMPL(npu, PrivateUse1, m) { m.impl("momentum_sgd", TORCH_FN(optim::MomentumSgd)); }
