"""The calls on tensors that Ascend 950 adds, and those whose results differ from A2's."""

import pytest
import torch

COUNT = 64

ON_FLOATS = "const auto u = as<float>(a), v = as<float>(b), w = as<float>(y); {}"
FLOATS = {
    "Reciprocal(w, u, 64);": lambda u, v: 1 / u,
    "Abs(w, u, 64); Rsqrt(w, w, 64);": lambda u, v: u.abs().rsqrt(),
    "Neg(w, u, 64);": lambda u, v: -u,
    "Subs(w, 2.0f, u, 64);": lambda u, v: 2 - u,
    "Divs(w, u, v, 64);": lambda u, v: u / v[0],
    "AbsSub(w, u, v, 64);": lambda u, v: (u - v).abs(),
    "Prelu(w, u, v, 64);": lambda u, v: torch.where(u > 0, u, u * v),
    "Interleave(w, as<float>(work), u, v, 64);": lambda u, v: torch.stack([u, v], 1).flatten()[:COUNT],
    """static constexpr SinConfig way{SinAlgo::RADIAN_REDUCTION};
    Muls(v, u, 1e6f, 64); Sin<float, false, way>(w, v, 64);""": lambda u, v: (u * 1e6).sin(),
    "NumericLimits<float>::Lowest(w, 64);": lambda u, v: torch.full_like(u, torch.finfo().min),
    """const uint32_t to[] = {4, 2, 8}, from[] = {4, 1, 8}; BroadcastTiling tiling;
    GetBroadcastTilingInfo<float>(3, to, from, false, tiling); Broadcast(w, u, to, from, &tiling);""": (
        lambda u, v: u[:32].view(4, 1, 8).expand(4, 2, 8).flatten()
    ),
    """const auto layout = MakeLayout(MakeShape(8, 8), MakeStride(1, 8));
    for (int i = 0; i < 64; ++i) w.SetValue(i, u.GetValue(layout(MakeCoord(i / 8, i % 8))));""": (
        lambda u, v: u.view(8, 8).T.flatten()
    ),
    "DataCopy(w, floats, NdDmaParams<float, 2>{{{8, 1}, {1, 8}, {8, 8}}, 0});": lambda u, v: u.view(8, 8).T.flatten(),
    "DataCopy(w, floats, NdDmaParams<float, 2>{{{1, 5}, {1, 8}, {5, 8}, {1, 0}, {2, 0}}, 7});": (
        lambda u, v: torch.nn.functional.pad(u[:40].view(8, 5), (1, 2), value=7).flatten()
    ),
    """SetLoopModePara({2, 1, 128, 128, 0, 0}, DataCopyMVType::OUT_TO_UB);
    DataCopyPad(w, floats, DataCopyExtParams{1, 64, 0, 0, 0}, DataCopyPadExtParams<float>{});
    ResetLoopModePara(DataCopyMVType::OUT_TO_UB);""": lambda u, v: u * (torch.arange(COUNT) % 32 < 16),
}
ORDERED = """
    const auto u = as<float>(work), w = as<float>(y);
    Mutex::Lock<PIPE_MTE2>(1); DataCopy(u, floats, 64); Mutex::Unlock<PIPE_MTE2>({0});
    Mutex::Lock<PIPE_V>({1}); Adds(w, u, 1.0f, 64); Mutex::Unlock<PIPE_V>({1});"""
FROM_GM = "GlobalTensor<float> floats; floats.SetGlobalBuffer((__gm__ float*)first);\n"
BODIES = {
    **{code: FROM_GM + ON_FLOATS.format(code) for code in FLOATS},
    **{ids: FROM_GM + ORDERED.format(*ids) for ids in ((1, 1), (1, 2), (2, 1))},
    "empty": "Abs(as<float>(y), as<float>(a), as<int32_t>(b).GetValue(0));",
    "row minima": """const uint32_t shape[] = {8, 5};
        ReduceMin<int32_t, Pattern::Reduce::AR, true>(as<int32_t>(y), as<int32_t>(a), shape, false);""",
    "bfloat16": "Mul(as<bfloat16_t>(y), as<bfloat16_t>(a), as<bfloat16_t>(b), 64);",
    "from fp8": "Cast(as<float>(y), as<fp8_e4m3fn_t>(a), RoundMode::CAST_NONE, 64);",
    "unequal": "Compare(y, as<float>(a), as<float>(b), CMPMODE::NE, 64);",
    "flushed": "Exp(as<float>(y), as<float>(a), 64);",
    "kept": """static constexpr ExpConfig way{ExpAlgo::PRECISION_1ULP_FTZ_FALSE};
        Exp<float, way>(as<float>(y), as<float>(a), 64);""",
    "random": "PhiloxRandom<10>(as<uint32_t>(y), {0, 0}, {0, 0, 0, 0}, 8);",
    "atomic": "as<int32_t>(y).SetValue(0, AtomicAdd((__gm__ int32_t*)second, 5));",
}


@pytest.fixture
def compute(lab_950):
    def output(name, *tensors):
        run = lab_950.run_named(BODIES, name, *tensors)
        assert run.findings == []
        return run.output

    return output


@pytest.mark.parametrize("code", FLOATS)
def test_a_call_on_floats(compute, code):
    u, v = torch.randn(2, COUNT)
    torch.testing.assert_close(compute(code, u, v), FLOATS[code](u, v))


@pytest.mark.parametrize(("count", "kinds"), [(0, [("zero-count", "warning")]), (1, [])])
def test_a_call_on_no_elements_gets_a_warning(lab_950, count, kinds):
    assert lab_950.run_named(BODIES, "empty", torch.randn(COUNT), torch.tensor([count])).kinds == kinds


def test_integers_are_reduced_along_rows_without_padding(compute):
    a = torch.randint(-(2**30), 2**30, (8, 5), dtype=torch.int32)
    assert torch.equal(compute("row minima", a, a, torch.zeros(8, dtype=torch.int32)), a.amin(1))


def test_bfloat16_has_arithmetic(compute):
    a, b = torch.randn(2, COUNT).bfloat16()
    assert torch.equal(compute("bfloat16", a, b), a * b)


def test_fp8_is_widened_exactly(compute):
    a = torch.arange(0, 4 * COUNT, 4, dtype=torch.uint8).view(torch.float8_e4m3fn)
    assert torch.equal(compute("from fp8", a, a, torch.zeros(COUNT)), a.float())


def test_a_nan_is_unequal_to_everything(compute):
    nans = torch.full((COUNT,), torch.nan)
    assert compute("unequal", nans, nans, torch.zeros(8, dtype=torch.uint8)).tolist() == [255] * 8


def test_subnormals_are_flushed_unless_the_algorithm_keeps_them(compute):
    a = torch.full((COUNT,), -95.0)
    assert not compute("flushed", a).any()
    torch.testing.assert_close(compute("kept", a), a.exp(), rtol=1e-3, atol=0)


def test_philox_gives_the_known_answer_of_random123(compute):
    words = compute("random", torch.zeros(4, dtype=torch.uint32))
    assert words.tolist() == [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]


def test_an_atomic_update_returns_the_old_value(compute):
    assert compute("atomic", torch.tensor([37], dtype=torch.int32)).item() == 37


def test_a_mutex_orders_the_pipes_that_share_its_id(lab_950, compute):
    a = torch.randn(COUNT)
    assert torch.equal(compute((1, 1), a), a + 1)
    assert ("missing-sync", "error") in lab_950.run_named(BODIES, (1, 2), a).kinds
    assert lab_950.run_named(BODIES, (2, 1), a).kinds == [("flag-protocol", "error")]
