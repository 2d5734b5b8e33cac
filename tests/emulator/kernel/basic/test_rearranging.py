"""Ramps, broadcasts, gathers, transposes and sorting, against torch."""

import pytest
import torch


@pytest.mark.parametrize("dtype", [torch.float16, torch.float32, torch.int16, torch.int32], ids=str)
def test_ramps(lab, dtype):
    body = "CreateVecIndex(y, (A)-5, 150); ArithProgression(y[160], (A)7, (A)3, 150);"
    first, second = lab.compute(body, torch.zeros(2, 160, dtype=dtype))
    assert first.tolist() == [*range(-5, 145), *[0] * 10]
    written = 160 if dtype.itemsize == 2 else 152  # up to the end of a block
    assert second.tolist() == [*range(7, 7 + 3 * written, 3), *[0] * (160 - written)]


@pytest.mark.parametrize("dtype", [torch.float16, torch.float32, torch.int8], ids=str)
def test_broadcast(lab, dtype):
    a = torch.randint(-99, 99, (32,)).to(dtype)
    body = """uint32_t to[] = {5, 32}, row[] = {1, 32}, column[] = {5, 1}, one[] = {1}, many[] = {160};
              Broadcast<A, 2, 0>(y, a, to, row); BroadCast<A, 2, 1>(y[160], a, to, column);
              Broadcast<A, 1, 0>(y[320], a, many, one);"""
    expected = torch.stack([a.expand(5, 32), a[:5, None].expand(5, 32), a[0].expand(5, 32)])
    assert torch.equal(lab.compute(body, a, out=torch.zeros_like(expected)), expected)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float32], ids=str)
def test_gather_by_mask_and_by_blocks(lab, dtype):
    a, width, block = torch.randn(256).to(dtype), 256 // dtype.itemsize, 32 // dtype.itemsize
    order, word = torch.randperm(256), f"uint{8 * dtype.itemsize}_t"
    gathered = lab.compute("Gather(y, a, b.ReinterpretCast<uint32_t>(), 0, 20, 2, 8);", a, (order * a.itemsize).int())
    for start in (0, width):
        assert torch.equal(gathered[start : start + 21], torch.cat([a[order[start : start + 20]], a[:1] * 0]))
    body = f"Gatherb(y.ReinterpretCast<{word}>(), a.ReinterpretCast<{word}>(), b.ReinterpretCast<uint32_t>(), 1, {{}});"
    blocks = torch.randperm(16)[:8]
    assert torch.equal(lab.compute(body, a, (32 * blocks).int())[:width], a.view(-1, block)[blocks].flatten())


def test_a_gather_offset_outside_ub_faults(lab):
    offsets = torch.tensor([1 << 20], dtype=torch.int32)
    run = lab.staged("Gather(y, a, b.ReinterpretCast<uint32_t>(), 0, 1);", torch.ones(8), offsets)
    assert run.kinds == [("ub-bounds", "error")]


def test_gathermask(lab):
    a, pattern = torch.randn(128), torch.randint(-(2**31), 2**31, (8,), dtype=torch.int32)
    bits = (pattern[:, None] >> torch.arange(32) & 1).flatten().bool()[:100]
    body = """uint64_t kept; GatherMask(y, a, 2, false, 0, {1, 2, 8, 0}, kept); y.SetValue(127, kept);
              GatherMask(y[128], a, 5, false, 0, {1, 2, 8, 0}, kept);
              GatherMask(y[256], a, b.ReinterpretCast<uint32_t>(), true, 100, {1, 1, 8, 8}, kept);
              y.SetValue(383, kept);"""
    odd, third, chosen = lab.compute(body, a, pattern, torch.zeros(3, 128))
    assert (odd[:64].tolist(), odd[-1]) == (a[1::2].tolist(), 64)
    assert torch.equal(third[:32], a[2::4])
    assert (chosen[: bits.sum()].tolist(), chosen[-1]) == (a[:100][bits].tolist(), bits.sum())


def test_transposes(lab):
    a = torch.randn(2, 16, 16).half()
    assert torch.equal(lab.compute("Transpose(y, a); Transpose(y[256], a[256]);", a), a.mT)
    body = """Transpose(y, a, work.ReinterpretCast<uint8_t>(),
                        TransposeParamsExt(2, 4, 4, 16, TransposeType::TRANSPOSE_NCHW2NHWC));"""
    assert torch.equal(lab.compute(body, a).view(2, 4, 16, 4), a.view(2, 4, 4, 16).permute(0, 2, 3, 1))


@pytest.mark.parametrize("dtype", [torch.float16, torch.float32], ids=str)
def test_transdatato5hd_transposes_sixteen_rows(lab, dtype):
    a, block = torch.randn(16, 32).to(dtype), 32 // dtype.itemsize
    body = f"""uint64_t to[16], from[16];
               for (int i = 0; i < 16; i++) to[i] = y[{block} * i].GetPhyAddr(), from[i] = a[32 * i].GetPhyAddr();
               TransDataTo5HD<A>(to, from, TransDataTo5HDParams(false, false, {32 // block}, 16, 1));"""
    assert torch.equal(lab.compute(body, a).view(32, 16), a.T)


@pytest.mark.parametrize("dtype", [torch.float16, torch.float32], ids=str)
@pytest.mark.parametrize(
    "sort",
    [
        "LocalTensor<A> scores; Concat(scores, a, work, 4); Sort<A, true>(sorted, scores, index, work, 4);",
        """Sort32(work, a, index, 4); int n = GetSortOffset<A>(32); uint16_t lengths[4] = {32, 32, 32, 32};
           MrgSort(sorted, MrgSortSrcList<A>(work, work[n], work[2 * n], work[3 * n]),
                   MrgSort4Info(lengths, false, 15, 1));""",
    ],
    ids=["Sort", "MrgSort"],
)
def test_sorting_is_descending_and_stable(lab, dtype, sort):
    a = torch.randint(-20, 20, (128,)).to(dtype)
    body = f"""TBuf<> room; pipe.InitBuffer(room, 1024); auto sorted = room.Get<A>();
               auto index = b.ReinterpretCast<uint32_t>(); {sort}
               Extract(y[128].ReinterpretCast<A>(), y.ReinterpretCast<uint32_t>(), sorted, 4);"""
    y = lab.compute(body, a, torch.arange(128, dtype=torch.int32), torch.zeros(256, dtype=torch.int32))
    values, indices = a.sort(descending=True, stable=True)
    assert y[:128].tolist() == indices.tolist()
    assert torch.equal(y[128:].view(dtype)[:128], values)


def test_a_merge_can_stop_when_a_list_runs_out(lab):
    a = torch.tensor([[9.0, 0, 7, 0, 1, 0, 0, 0], [8, 0, 6, 0, 5, 0, 4, 0]])
    body = """uint16_t lengths[4] = {2, 4}; uint32_t taken[4];
              MrgSort<A, true>(y, MrgSortSrcList<A>(a, a[8], a, a), lengths, taken, 3, 1);
              y.SetValue(14, taken[0]); y.SetValue(15, taken[1]);"""
    y = lab.compute(body, a).flatten()
    assert (y[:8:2].tolist(), y[14:].tolist()) == ([9, 8, 7, 0], [2, 1])
