"""The cube of Ascend 950: L0A in NZ, fp8 with microscales, and results that go straight to the vector cores."""

import pytest
import torch
from support.matrices import in_nz, in_zn, whole

M, N, K = 32, 32, 64

TOP = """
constexpr int M = 32, N = 32, K = 64, PART = 1 << 13;
template <typename T> LoadData2DParamsV2 whole(int rows) {
    return LoadData2DParamsV2(0, 0, rows / 16, K * sizeof(T) / 32, rows / 16, rows / 16, false, 0);
}
template <typename T> void stage(GM_ADDR first, GM_ADDR second, int extra = 0) {
    DataCopy(l1<uint8_t>(), gm<uint8_t>(first), M * K * sizeof(T) + extra);
    DataCopy(l1<uint8_t>(PART), gm<uint8_t>(second), N * K * sizeof(T) + extra);
    settle();
}
template <typename T> void multiply(GM_ADDR first, GM_ADDR second) {
    stage<T>(first, second);
    LoadData(l0a<T>(), l1<T>(), whole<T>(M)); LoadData(l0b<T>(), l1<T>(PART), whole<T>(N)); settle();
    Mmad(l0c<float>(), l0a<T>(), l0b<T>(), MmadParams(M, N, K, 0, false, true)); settle();
}
inline void store(GM_ADDR result) { Fixpipe(gm<float>(result), l0c<float>(), FixpipeParamsArch3510<>(N, M, M, N)); }
"""
# Each lane gets half of the rows.
HANDED_OVER = """
    const auto half_of_it = in<float>(TPosition::VECCALC);
    if ASCEND_IS_AIC {{
        multiply<half>(first, second);
        FixpipeParamsArch3510<> params(N, M, M, N);
        params.dualDstCtl = 1;
        Fixpipe(half_of_it, l0c<float>(), params);
        CrossCoreSetFlag<4, PIPE_FIX>(3); CrossCoreSetFlag<4, PIPE_FIX>({});
    }} else {{
        CrossCoreWaitFlag<4, {}>(3);
        DataCopy(gm<float>(result)[GetSubBlockIdx() * M * N / 2], half_of_it, M * N / 2);
    }}"""
BODIES = {
    "half": "if ASCEND_IS_AIC { multiply<half>(first, second); store(result); }",
    "fp8": "if ASCEND_IS_AIC { multiply<fp8_e4m3fn_t>(first, second); store(result); }",
    "microscales": """if ASCEND_IS_AIC {
        using T = fp8_e4m3fn_t;
        const LoadData2DMxParams scales(0, 0, 2, 1, 1, 1);
        stage<T>(first, second, 64);
        LoadData(l0a<T>(), l1<T>(), l1<fp8_e8m0_t>(M * K), whole<T>(M), scales);
        LoadData(l0b<T>(), l1<T>(PART), l1<fp8_e8m0_t>(PART + N * K), whole<T>(N), scales);
        settle(); MmadMx(l0c<float>(), l0a<T>(), l0b<T>(), MmadParams(M, N, K, 0, false, true)); settle();
        store(result); }""",
    "to the lanes": HANDED_OVER.format(19, "PIPE_MTE3"),
    "another pipe waits": HANDED_OVER.format(19, "PIPE_V"),
    "one lane is told": HANDED_OVER.format(4, "PIPE_MTE3"),
}


def run(lab, name, a, b):
    return lab.run_cube(BODIES.values(), list(BODIES).index(name), a, b, torch.zeros(M, N), "MIX_AIC_1_2", TOP)


def fp8_bytes(fractals):
    return fractals.to(torch.float8_e4m3fn).contiguous().view(torch.uint8).flatten()


@pytest.mark.parametrize("name", ["half", "to the lanes"])
def test_a_product_of_halves(lab_950, name):
    a, b = whole(M, K), whole(K, N)
    done = run(lab_950, name, in_nz(a), in_zn(b))
    assert done.findings == [] and torch.equal(done.output, a.float() @ b.float())


def test_a_product_in_fp8(lab_950):
    a, b = whole(M, K).float(), whole(K, N).float()
    done = run(lab_950, "fp8", fp8_bytes(in_nz(a, 32)), fp8_bytes(in_zn(b, 32)))
    assert done.findings == [] and torch.equal(done.output, a @ b)


def test_each_run_of_32_elements_has_its_microscale(lab_950):
    a, b = whole(M, K).float(), whole(K, N).float()
    powers = torch.randint(-2, 3, (2, M, K // 32))
    scales, factors = (powers + 127).to(torch.uint8).flatten(1), (2.0**powers).repeat_interleave(32, 2)
    left, right = torch.cat([fp8_bytes(in_nz(a, 32)), scales[0]]), torch.cat([fp8_bytes(in_zn(b, 32)), scales[1]])
    done = run(lab_950, "microscales", left, right)
    assert done.findings == [] and torch.equal(done.output, (a * factors[0]) @ (b * factors[1].T))


@pytest.mark.parametrize(("name", "kind"), [("another pipe waits", "cross-core-sync"), ("one lane is told", "hang")])
def test_a_wait_holds_one_pipe_and_a_flag_reaches_one_lane(lab_950, name, kind):
    assert (kind, "error") in run(lab_950, name, in_nz(whole(M, K)), in_zn(whole(K, N))).kinds
