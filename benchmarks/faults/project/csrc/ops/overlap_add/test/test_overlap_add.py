import pytest
import torch
import torch_npu  # noqa: F401

CONFIGS = {
    "one_frame": (1, 1, 400, 160),
    "speech": (2, 53, 400, 160),
    "music": (1, 24, 2048, 512),
    "odd_window": (3, 5, 2501, 833),
    "tiny_frames": (4, 60, 30, 7),
}


def reference(frames, hop):
    clips, count, size = frames.shape
    signal = torch.zeros(clips, (count - 1) * hop + size, dtype=torch.float64)
    for f in range(count):
        signal[:, f * hop : f * hop + size] += frames[:, f]
    return signal.float()


@pytest.mark.parametrize("name", CONFIGS)
def test_matches_reference(name):
    *shape, hop = CONFIGS[name]
    torch.manual_seed(3)
    frames = torch.empty(shape).uniform_(-1, 1)
    signal = torch.ops.npu.overlap_add(frames.npu(), hop).cpu()
    torch.testing.assert_close(signal, reference(frames, hop), rtol=1e-5, atol=1e-5)
