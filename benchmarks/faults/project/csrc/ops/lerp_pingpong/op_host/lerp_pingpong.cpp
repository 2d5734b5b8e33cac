#include "aclrtlaunch_lerp_pingpong.h"
#include "launch.h"

namespace {

constexpr uint32_t TILE = 1024;

at::Tensor LerpPingPong(const at::Tensor& from, const at::Tensor& to, double weight) {
    TORCH_CHECK(from.scalar_type() == at::kFloat && to.scalar_type() == at::kFloat, "lerp_pingpong: float32 only");
    TORCH_CHECK(from.sizes() == to.sizes(), "lerp_pingpong: no broadcasting");
    const auto start = from.contiguous();
    const auto end = to.contiguous();
    auto out = at::empty_like(start);
    const uint64_t n = start.numel();
    if (n == 0) {
        return out;
    }

    const uint32_t numTiles = (n + TILE - 1) / TILE;
    const uint32_t lastTileLen = n - (uint64_t)(numTiles - 1) * TILE;
    const uint32_t aiv = platform_ascendc::PlatformAscendCManager::GetInstance()->GetCoreNumAiv();
    const uint32_t tilesPerCore = (numTiles + aiv - 1) / aiv;
    const uint32_t blocks = (numTiles + tilesPerCore - 1) / tilesPerCore;
    const float w = weight;
    EXEC_KERNEL_CMD(lerp_pingpong, blocks, start, end, out, w, numTiles, tilesPerCore, lastTileLen);
    return out;
}

}  // namespace

TORCH_LIBRARY_FRAGMENT(npu, m) { m.def("lerp_pingpong(Tensor start, Tensor end, float weight) -> Tensor"); }

TORCH_LIBRARY_IMPL(npu, PrivateUse1, m) { m.impl("lerp_pingpong", TORCH_FN(LerpPingPong)); }
