#include "aclrtlaunch_overlap_add.h"
#include "launch.h"

namespace audio {
namespace {

struct Split {
    int64_t cores;
    int64_t share;
    int64_t last_share;
};

Split SplitFrames(int64_t total_frames) {
    const int64_t vector_cores = platform_ascendc::PlatformAscendCManager::GetInstance()->GetCoreNumAiv();
    Split split;
    split.share = (total_frames + vector_cores - 1) / vector_cores;
    split.cores = (total_frames + split.share - 1) / split.share;
    split.last_share = total_frames - (split.cores - 1) * split.share;
    return split;
}

at::Tensor OverlapAdd(const at::Tensor& input, int64_t hop) {
    TORCH_CHECK(input.dim() == 3 && input.numel() > 0, "overlap_add wants non-empty [clips, frames, frame_size]");
    TORCH_CHECK(input.scalar_type() == at::kFloat, "overlap_add wants float32");
    TORCH_CHECK(hop > 0, "overlap_add wants a positive hop");
    const at::Tensor frames = input.contiguous();
    const int64_t clips = frames.size(0);
    const int64_t frames_per_clip = frames.size(1);
    const int64_t frame_size = frames.size(2);
    const int64_t clip_size = (frames_per_clip - 1) * hop + frame_size;
    at::Tensor signal = at::zeros({clips, clip_size}, frames.options());

    const Split split = SplitFrames(clips * frames_per_clip);
    EXEC_KERNEL_CMD(overlap_add, split.cores, frames, signal, frames_per_clip, frame_size, hop, clip_size, split.share,
                    split.last_share);
    return signal;
}

}  // namespace

TORCH_LIBRARY_FRAGMENT(npu, m) { m.def("overlap_add(Tensor frames, int hop) -> Tensor"); }

TORCH_LIBRARY_IMPL(npu, PrivateUse1, m) { m.impl("overlap_add", TORCH_FN(OverlapAdd)); }

}  // namespace audio
