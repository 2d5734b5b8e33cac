#include "aclrtlaunch_channel_affine.h"
#include "launch.h"

namespace vision {

static const int64_t kTileFloats = 8192;
static const int64_t kMinPixelsPerCore = 1200;
// A row's pitch in 32-byte blocks has to fit the 8-bit repeat stride.
static const int64_t kMaxChannels = 255 * 8;

static int64_t div_up(int64_t a, int64_t b) { return (a + b - 1) / b; }

// y[..., c] = x[..., c] * scale[c] + shift[c]: a frozen batch norm on channels-last data.
at::Tensor channel_affine(const at::Tensor& input, const at::Tensor& scale, const at::Tensor& shift) {
    TORCH_CHECK(input.dim() >= 1 && input.numel() > 0, "input must not be empty");
    TORCH_CHECK(
        input.scalar_type() == at::kFloat && scale.scalar_type() == at::kFloat && shift.scalar_type() == at::kFloat,
        "only float32 is supported");
    const int64_t channels = input.size(-1);
    TORCH_CHECK(channels <= kMaxChannels, "too many channels");
    TORCH_CHECK(scale.numel() == channels && shift.numel() == channels, "scale and shift need one value per channel");

    const at::Tensor x = input.contiguous();
    const at::Tensor gain = scale.contiguous();
    const at::Tensor offset = shift.contiguous();
    at::Tensor y = at::empty_like(x);

    const int64_t pixels = x.numel() / channels;
    const int64_t pitch = div_up(channels, 8) * 8;
    const int64_t tile_pixels = kTileFloats / pitch;
    const int64_t aiv = platform_ascendc::PlatformAscendCManager::GetInstance()->GetCoreNumAiv();
    const int64_t core_pixels = std::max(kMinPixelsPerCore, div_up(pixels, aiv));
    const uint32_t blocks = div_up(pixels, core_pixels);

    EXEC_KERNEL_CMD(channel_affine, blocks, x, gain, offset, y, pixels, core_pixels, tile_pixels, channels, pitch);
    return y;
}

}  // namespace vision

TORCH_LIBRARY_FRAGMENT(npu, m) { m.def("channel_affine(Tensor input, Tensor scale, Tensor shift) -> Tensor"); }

TORCH_LIBRARY_IMPL(npu, PrivateUse1, m) { m.impl("channel_affine", TORCH_FN(vision::channel_affine)); }
