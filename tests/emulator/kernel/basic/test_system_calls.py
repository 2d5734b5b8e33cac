"""Slices, lists of tensors, a kernel's own pool, and the ways past the cache and from core to core."""

import torch
from ascend_precision.core.trial import Schedule

POOL = """
struct Downwards {  // hands out its 1024 bytes from the top
    template <class Buffer> void Give(Buffer& buffer, uint8_t slots, uint32_t bytes) {
        used += slots * bytes;
        auto handle = GetBufHandle(GetCurBufSize());
        buffer.InitStartBufHandle(handle, slots, bytes);
        for (int i = 0; i < slots; ++i)
            buffer.InitBufHandle(this, i, handle, GetCurAddr() + 1024 - used + i * bytes, bytes);
        SetCurBufSize(GetCurBufSize() + slots);
    }
    uint32_t used = 0;
    EXTERN_IMPL_BUFPOOL(Downwards, TPosition::VECCALC, 4);
}"""


def test_slices_through_a_pool_of_the_kernels_own(lab):
    body = """
        TBuf<> before, table; TQueBind<TPosition::VECIN, TPosition::VECOUT, 1> queue; Downwards pool;
        pipe.InitBuffer(before, 64); pipe.InitBufPool(pool, 1024); pool.Give(queue, 2, 256); pool.Give(table, 1, 32);
        SliceInfo picked[] = {{3, 23, 5, 1, 25}, {0, 2, 1, 1, 3}, {1, 2, 0, 1, 3}};
        SliceInfo dense[] = {{0, 15, 0, 1, 16}, {0, 1, 0, 1, 2}, {0, 1, 0, 1, 2}};
        auto x = queue.AllocTensor<A>(); DataCopy(x, aGm, dense, picked, 3); queue.EnQue(x);
        x = queue.DeQue<A>(); DataCopy(yGm, x, dense, dense, 3); queue.FreeTensor(x);
        auto t = table.AllocTensor<A>(); table.FreeTensor(t);
        yGm.SetValue(64, x.GetPhyAddr() - before.Get<A>().GetPhyAddr());
        yGm.SetValue(65, x.GetPhyAddr() - t.GetPhyAddr());
        pool.Reset();"""
    a = torch.rand(3, 3, 25)
    run = lab.run(body, a, out=torch.zeros(80), top=POOL)
    assert run.findings == []
    assert torch.equal(run.output[:64], a[1:, ::2, [*range(3, 11), *range(16, 24)]].flatten())
    assert run.output[64:66].tolist() == [64 + 512, 32]


def test_a_list_of_tensors_and_the_cycle_counter(lab):
    body = """
        auto list = (int64_t*)second; list[7] = (int64_t)first; list[8] = (int64_t)(first + 48);
        const int64_t start = GetSystemCycle(); WaitPreTaskEnd();
        ListTensorDesc tensors(second); TensorDesc<A> last; uint64_t sizes[2];
        last.SetShapeAddr(sizes); tensors.GetDesc(last, 1);
        uint32_t padded[] = {2, 8}, original[] = {2, 5}; ShapeInfo info(2, padded, 2, original, DataFormat::ND);
        const uint64_t facts[] = {tensors.GetSize(), last.GetDim(), last.GetIndex(), last.GetShape(1),
            last.GetDataObj().GetSize(), uint64_t(last.GetDataObj().GetValue(1)), uint64_t(tensors.GetDataPtr<A>(0)[2]),
            GetSystemCycle() > start, info.originalShape[1], uint64_t(GetShapeSize(info))};
        for (int i = 0; i < 10; ++i) yGm.SetValue(i, facts[i]);
        SetNextTaskStart();"""
    table = torch.tensor([56, 2, 3, 2, 2 + (1 << 32), 2, 5, 0, 0])
    run = lab.run(body, torch.arange(16), table, torch.zeros(10, dtype=torch.int64))
    assert (run.output.tolist(), run.findings) == ([2, 2, 1, 5, 10, 7, 2, 1, 5, 16], [])


def test_cores_share_a_line_past_the_cache(lab):
    """Each waits for the next one's word, so the last goes first. Through the cache, none would see another's."""
    body = """
        auto words = (Y*)result; const int64_t self = GetBlockIdx(); Y next = 1;
        if (self < 3) while ((next = ReadGmByPassDCache(words + self + 1)) == 0) {}
        DataSyncBarrier<MemDsbT::DDR>(); WriteGmByPassDCache(words + self, 3 * next);"""
    run = lab.run(body, out=torch.zeros(4, dtype=torch.int32), blocks=4)
    assert (run.output.tolist(), run.findings) == ([81, 27, 9, 3], [])


def test_cores_take_turns_in_ascending_order(lab):
    body = """
        TBuf<> buffer, value; pipe.InitBuffer(buffer, 128); pipe.InitBuffer(value, 32);
        auto scratch = buffer.Get<Y>(), x = value.Get<Y>();
        InitDetermineComputeWorkspace(bGm, scratch);
        for (int round = 0; round < 2; ++round) {
            WaitPreBlock(bGm, scratch);
            DataCopy(x, yGm, 8); PipeBarrier<PIPE_ALL>();
            Muls(x, x, 10, 8); Adds(x, x, GetBlockIdx() + 1, 8); PipeBarrier<PIPE_ALL>();
            DataCopy(yGm, x, 8);
            NotifyNextBlock(bGm, scratch);
        }"""
    flags, out = torch.full((24,), -7, dtype=torch.int32), torch.zeros(8, dtype=torch.int32)
    run = lab.run(body, b=flags, out=out, blocks=3, schedule=Schedule(reverse_cores=True))
    assert run.output.tolist() == [123123] * 8
