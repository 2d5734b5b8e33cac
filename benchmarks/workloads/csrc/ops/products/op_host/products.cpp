// Launches the kernels that benchmarks/cube.py times.
#include <ATen/ATen.h>
#include <torch/library.h>

#include "aclrtlaunch_basic_product.h"
#include "aclrtlaunch_object_product.h"
#include "tiling/tiling_api.h"

namespace {

constexpr uint32_t kCores = 24;
constexpr int32_t kSharesPerSide = 4;

at::Tensor basic_product(const at::Tensor& a, const at::Tensor& b) {
    at::Tensor c = at::empty({a.size(0), b.size(1)}, a.options());
    ACLRT_LAUNCH_KERNEL(basic_product)(kCores, nullptr, a.data_ptr(), b.data_ptr(), c.data_ptr(), a.size(0), b.size(1),
                                       a.size(1));
    return c;
}

at::Tensor object_product(const at::Tensor& a, const at::Tensor& b) {
    using namespace matmul_tiling;
    const int32_t m = a.size(0), n = b.size(1), k = a.size(1);
    MultiCoreMatmulTiling tiler(*platform_ascendc::PlatformAscendCManager::GetInstance());
    tiler.SetDim(kSharesPerSide * kSharesPerSide);
    tiler.SetAType(TPosition::GM, CubeFormat::ND, DataType::DT_FLOAT16);
    tiler.SetBType(TPosition::GM, CubeFormat::ND, DataType::DT_FLOAT16);
    tiler.SetCType(TPosition::GM, CubeFormat::ND, DataType::DT_FLOAT16);
    tiler.SetOrgShape(m, n, k);
    tiler.SetShape(m, n, k);
    tiler.SetSingleShape(m / kSharesPerSide, n / kSharesPerSide, k);
    optiling::TCubeTiling tiling;
    TORCH_CHECK(tiler.GetTiling(tiling) != -1, "no tiling");
    at::Tensor on_host = at::empty({static_cast<int64_t>(tiling.GetDataSize())}, at::kByte);
    tiling.SaveToBuffer(on_host.data_ptr(), tiling.GetDataSize());
    const at::Tensor plan = on_host.to(a.device());

    at::Tensor c = at::empty({m, n}, a.options());
    ACLRT_LAUNCH_KERNEL(object_product)(tiling.get_usedCoreNum(), nullptr, a.data_ptr(), b.data_ptr(), c.data_ptr(),
                                        plan.data_ptr());
    return c;
}

}  // namespace

TORCH_LIBRARY(products, m) {
    m.def("basic_product(Tensor a, Tensor b) -> Tensor");
    m.def("object_product(Tensor a, Tensor b) -> Tensor");
}

TORCH_LIBRARY_IMPL(products, PrivateUse1, m) {
    m.impl("basic_product", &basic_product);
    m.impl("object_product", &object_product);
}
