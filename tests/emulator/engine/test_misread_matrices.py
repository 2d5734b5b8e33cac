"""A matrix that is read out of its layout is put down to the field at fault. Padding that is never stored is not."""

from string import Template

import numpy as np
import pytest
import torch

# c = a @ b in two steps along K. Each field has a line of its own.
PRODUCT = Template("""
constexpr int M = $m, N = 32, K = 64, STEP = 32, DOWN = (M + 15) / 16;
for (int done = 0; done < K; done += STEP) {
    DataCopy(l1<half>(), gm<half>(first)[done], Nd2NzParams(1, M, $copied, 0, K, $laid_out, 1, 0));
    Nd2NzParams copy(1, STEP, N, 0, N, STEP, 1, 0);
    DataCopy(l1<half>(8192), gm<half>(second)[done * N], copy);
    settle();
    for (int band = 0; band < DOWN; ++band)
        LoadData(l0a<half>()[band * $band], l1<half>(), LoadData2DParams(band, $repeats, DOWN, 0, 0, false, 0));
    LoadData2DParams right;
    right.repeatTimes = N / 16;
    right.srcStride = $stride;
    right.ifTranspose = $transposes;
    for (int band = 0; band < STEP / 16; ++band)
        LoadData(l0b<half>()[band * 16 * N], l1<half>(8192)[band * 256], right);
    settle();
    MmadParams product;
    product.m = $rows;
    product.n = N;
    product.k = STEP;
    product.cmatrixInitVal = $afresh;
    Mmad(l0c<float>(), l0a<half>(), l0b<half>(), product);
    settle();
}
FixpipeParamsV220 store;
store.mSize = M;
store.nSize = N;
store.dstStride = N;
store.srcStride = $height;
Fixpipe(gm<float>(result), l0c<float>(), store);
settle();
""")
RIGHT = {
    "m": 20,
    "copied": "STEP",
    "laid_out": "DOWN * 16",
    "repeats": "STEP / 16",
    "band": "16 * STEP",
    "stride": "STEP / 16",
    "transposes": "true",
    "rows": "DOWN * 16",
    "afresh": "done == 0",
    "height": "DOWN * 16",
}
# What is changed, the kind of finding, its line, and its words.
FAULTS = {
    "load at another pitch": ({"stride": "3"}, "fractal-layout", "right.srcStride", "32 lines apart"),
    "load that gets there late": (
        {"m": 16, "laid_out": "32", "repeats": "3"},
        "fractal-layout",
        "LoadData(l0a",
        "32 lines apart",
    ),
    "load to another pitch": ({"band": "16 * 48"}, "fractal-layout", "LoadData(l0a", "looks for it at byte 1024"),
    "fractals not transposed": ({"transposes": "false"}, "fractal-layout", "right.ifTranspose", "each is transposed"),
    "single row": ({"m": 1, "rows": "M"}, "fractal-layout", "product.m", "With m = 1"),
    "short copy": ({"copied": "16"}, "fractal-layout", "product.k", "only 20 x 16"),
    "store at another pitch": ({"height": "M"}, "fractal-layout", "store.srcStride", "20 rows apart"),
    "cleared at each step": ({"afresh": "true"}, "cube-accumulate", "product.cmatrixInitVal", "starts afresh"),
    "never cleared": ({"afresh": "false"}, "cube-accumulate", "product.cmatrixInitVal", "is not cleared"),
}
LOOK_ALIKES = {"rows rounded up": {}, "single row as a fractal": {"m": 1}, "exact rows": {"rows": "M"}}
CHANGES = {name: fault[0] for name, fault in FAULTS.items()} | LOOK_ALIKES
BODIES = [PRODUCT.substitute(RIGHT | change) for change in CHANGES.values()]


def multiplied(lab, name):
    """Returns the run, and which bytes of its output belong to wrong elements."""
    generator = torch.Generator().manual_seed(0)
    a = torch.randn((RIGHT | CHANGES[name])["m"], 64, generator=generator).half()
    b = torch.randn(64, 32, generator=generator).half()
    expected = a.float() @ b.float()
    run = lab.run_cube(BODIES, list(CHANGES).index(name), a, b, torch.zeros_like(expected))
    return run, np.repeat(~torch.isclose(run.output, expected, atol=1e-3).numpy().ravel(), 4)


@pytest.mark.parametrize("name", FAULTS)
def test_the_field_at_fault_is_named(lab, name):
    _, kind, line, words = FAULTS[name]
    run, is_wrong = multiplied(lab, name)
    run.follow(np.flatnonzero(is_wrong))
    (cause,) = [finding for finding in run.findings if finding.severity == "error" and not finding.kind.is_symptom]
    assert cause.kind.name == kind
    assert line in run.line(cause.location)
    assert words in str(cause.message)


@pytest.mark.parametrize("name", LOOK_ALIKES)
def test_padding_that_is_not_stored_is_no_fault(lab, name):
    run, is_wrong = multiplied(lab, name)
    assert not is_wrong.any()
    run.follow(np.arange(len(is_wrong)))
    assert run.findings == []


def test_what_also_reaches_right_elements_is_no_cause(lab):
    run, _ = multiplied(lab, "cleared at each step")
    run.follow(np.arange(8))
    assert run.findings == []


# The sums go to the end of the first argument, and only the indices of the sorted entries to the output.
RANKED = Template("""
GM_ADDR const output = result;
result = first + 4096;
if ASCEND_IS_AIC { $product CrossCoreSetFlag<2, PIPE_FIX>(0); }
if ASCEND_IS_AIV {
    CrossCoreWaitFlag(0);
    auto scores = in<float>(TPosition::VECCALC), entries = in<float>(TPosition::VECCALC, 256);
    auto places = in<int32_t>(TPosition::VECCALC, 128);
    DataCopy(scores, gm<float>(result), 32);
    CreateVecIndex(places, 0, 32);
    settle();
    Sort32(entries, scores, places.ReinterpretCast<uint32_t>(), 1);
    settle();
    uint64_t kept = 0;
    GatherMask(places, entries.ReinterpretCast<int32_t>(), 2, false, 0, {1, 1, 8, 0}, kept);
    settle();
    DataCopy(gm<int32_t>(output), places, 32);
}
""")


def test_a_misread_score_reaches_its_index_through_a_sort(lab):
    bodies = [
        RANKED.substitute(product=BODIES[list(CHANGES).index(name)])
        for name in ("fractals not transposed", "exact rows")
    ]
    a, b = torch.randn(64, 64).half(), torch.randn(64, 32).half()
    for number, kinds in enumerate([{"fractal-layout"}, set()]):
        run = lab.run_cube(bodies, number, a, b, torch.zeros(32), "MIX_AIC_1_1")
        run.follow(np.arange(4 * 32))
        assert {kind for kind, _ in run.kinds} == kinds
