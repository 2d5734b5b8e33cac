"""SIMT: what threads compute, against torch, and the races and overruns among them."""

import pytest
import torch

THREADS = 64

FUNCTION = """
__simt_vf__ __aicore__ __launch_bounds__(64) inline void function_{}(
    __gm__ float* x, __gm__ float* y, __ubuf__ float* shared) {{
    const uint32_t t = threadIdx.x;
    {}
}}"""
REVERSED = "shared[t] = x[t];\n{}\ny[t] = shared[63 - t];"
RIGHT = {
    "y[t] = expf(x[t]) + Simt::Abs(x[t]);": lambda x: x.exp() + x.abs(),
    "y[t] = Simt::GetThreadIdx() + Simt::GetThreadNum();": lambda x: torch.arange(THREADS, 2.0 * THREADS),
    "y[t] = __half2float(__float2half(x[t]));": lambda x: x.half().float(),
    "y[t] = __float2int_rd(x[t]);": torch.floor,
    "y[t] = asc_shfl_xor(x[t], 1);": lambda x: x.view(-1, 2).flip(1).flatten(),
    "y[t] = asc_reduce_max(x[t]);": lambda x: x.view(2, 32).amax(1).repeat_interleave(32),
    "y[t] = __popc(asc_ballot(x[t] > 0));": lambda x: (x > 0).view(2, 32).sum(1).float().repeat_interleave(32),
    "asc_atomic_add(y + t % 4, x[t]);": lambda x: torch.cat([x.view(-1, 4).sum(0), torch.zeros(THREADS - 4)]),
    REVERSED.format("asc_syncthreads();"): lambda x: x.flip(0),
}
WRONG = {
    REVERSED.format(""): "thread-race",
    "y[t % 4] += x[t];": "thread-race",
    "if (t < 10) asc_syncthreads();": "hang",
    "y[t * 64] = x[t];": "gm-bounds",
}
CODES = [*RIGHT, *WRONG]
TOP = "".join(FUNCTION.format(number, code) for number, code in enumerate(CODES))
START = (
    "if (ascend_emu::tiling_key() == {0}) asc_vf_call<function_{0}>(dim3(bGm.GetValue(0)), (__gm__ float*)first, "
    "(__gm__ float*)result, (__ubuf__ float*)buffer.Get<float>().GetPhyAddr());\n"
)
BODY = "TBuf<> buffer; pipe.InitBuffer(buffer, 1024);\n" + "".join(map(START.format, range(len(CODES))))


def run(lab, code, x, threads=THREADS):
    count = torch.tensor([threads], dtype=torch.int32)
    return lab.run(BODY, x, count, torch.zeros_like(x), top=TOP, tiling_key=CODES.index(code))


@pytest.mark.parametrize("code", RIGHT)
def test_what_threads_compute(lab_950, code):
    x = 3 * torch.randn(THREADS)
    done = run(lab_950, code, x)
    assert done.findings == []
    torch.testing.assert_close(done.output, RIGHT[code](x))


@pytest.mark.parametrize("code", WRONG)
def test_a_mistake_is_named_within_the_function(lab_950, code):
    done = run(lab_950, code, torch.randn(THREADS))
    (finding,) = (finding for finding in done.findings if finding.kind.name == WRONG[code])
    assert finding.severity == "error" and done.line(finding.location).strip() in code.splitlines()


def test_more_threads_than_the_function_allows(lab_950):
    assert run(lab_950, CODES[0], torch.randn(2 * THREADS), 2 * THREADS).kinds == [("not-on-device", "error")]
