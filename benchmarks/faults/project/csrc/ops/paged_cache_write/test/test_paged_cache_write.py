import pytest
import torch
import torch_npu  # noqa: F401

LAYOUTS = {
    "decode": (8, 4, 4, 16, 64),
    "prefill": (131, 10, 3, 16, 40),
    "many_heads": (13, 3, 21, 8, 128),
    "long_pages": (9, 1, 2, 512, 96),
}


def reference(cache, key, slots):
    live = slots >= 0
    page_size = cache.shape[2]
    expected = cache.clone()
    expected[slots[live] // page_size, :, slots[live] % page_size] = key[live]
    return expected


@pytest.mark.parametrize("layout", LAYOUTS)
def test_paged_cache_write(layout):
    tokens, pages, heads, page_size, head_dim = LAYOUTS[layout]
    torch.manual_seed(34)
    cache = torch.randn(pages, heads, page_size, head_dim).half()
    key = torch.randn(tokens, heads, head_dim).half()
    slots = torch.randperm(pages * page_size)[:tokens]
    slots[5::11] = -1
    updated = torch.ops.npu.paged_cache_write(cache.npu(), key.npu(), slots.npu())
    torch.testing.assert_close(updated.cpu(), reference(cache, key, slots), rtol=0, atol=0)
