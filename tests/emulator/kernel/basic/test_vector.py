"""Vector instructions against torch and numpy."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F

INF, NAN = float("inf"), float("nan")


def exactly(actual, expected):
    torch.testing.assert_close(actual, expected, rtol=0, atol=0, equal_nan=True)


EXACT = {
    "Add(Y, a, b, 300)": lambda a, b: a + b,
    "Sub(Y, a, b, 300)": lambda a, b: a - b,
    "Mul(Y, a, b, 300)": lambda a, b: a * b,
    "Div(Y, a, b, 300)": lambda a, b: a / b,
    "Max(Y, a, b, 300)": torch.maximum,
    "Min(Y, a, b, 300)": torch.minimum,
    "Adds(Y, a, (A)0.75f, 300)": lambda a, b: a + 0.75,
    "Muls(Y, a, (A)-3, 300)": lambda a, b: a * -3,
    "Maxs(Y, a, (A)0.5f, 300)": lambda a, b: a.clamp(min=0.5),
    "Mins(Y, a, (A)0.5f, 300)": lambda a, b: a.clamp(max=0.5),
    "LeakyRelu(Y, a, (A)0.25f, 300)": lambda a, b: F.leaky_relu(a, 0.25),
    "Abs(Y, a, 300)": lambda a, b: a.abs(),
    "Relu(Y, a, 300)": lambda a, b: a.relu(),
    "Ceil(Y, a, 300)": lambda a, b: a.ceil(),
    "Duplicate(Y, (A)2, 300); Axpy(Y, a, (A)0.375f, 300)": lambda a, b: 2 + a * 0.375,
    "Duplicate(Y, (A)2, 300); MulAddDst(Y, a, b, 300)": lambda a, b: 2 + a * b,
    "Duplicate(Y, (A)3, 300); FusedMulAdd(Y, a, b, 300)": lambda a, b: 3 * a + b,
    "auto whole = Y; whole.SetSize(300); whole = a - b": lambda a, b: a - b,
}
CLOSE = {
    "Exp(Y, a, 300)": lambda a, b: a.exp(),
    "Ln(Y, b, 300)": lambda a, b: b.log(),
    "Sqrt(Y, b, 300)": lambda a, b: b.sqrt(),
    "Tanh(Y, a, 300)": lambda a, b: a.tanh(),
}


@pytest.mark.parametrize("dtype", [torch.float16, torch.float32])
def test_count_forms_compute_their_count_and_leave_the_rest(lab, dtype):
    a, b = (torch.randn(320) * 2).to(dtype), (torch.rand(320) + 0.1).to(dtype)
    calls = [*EXACT, *CLOSE]
    body = "".join(f"{call.replace('Y', f'y[{320 * row}]')};\n" for row, call in enumerate(calls))
    rows = lab.compute(body, a, b, torch.full((len(calls), 320), 7, dtype=dtype))
    for call, row in zip(calls, rows, strict=True):
        if call in EXACT:
            exactly(row[:300], EXACT[call](a, b)[:300])
        else:
            torch.testing.assert_close(row[:300], CLOSE[call](a.double(), b.double())[:300].to(dtype), msg=call)
        assert (row[300:] == 7).all(), call


def test_half_overflows_to_infinity_and_integers_wrap(lab):
    exactly(lab.compute("Add(y, a, a, 2);", torch.tensor([40000, -40000.0]).half()), torch.tensor([INF, -INF]).half())
    assert lab.compute("Adds(y, a, (A)1, 2);", torch.tensor([32767, 5], dtype=torch.int16)).tolist() == [-32768, 6]
    saturating = "SetSaturationFlag<SaturationMode::INT>(true); Adds(y, a, (A)1, 2);"
    assert lab.compute(saturating, torch.tensor([32767, 5], dtype=torch.int16)).tolist() == [32767, 6]


def test_max_propagates_nan_from_either_side(lab):
    assert lab.compute("Max(y, a, b, 2);", torch.tensor([NAN, 1]), torch.tensor([1, NAN])).isnan().all()


@pytest.mark.parametrize(("call", "exact"), [("Reciprocal", torch.reciprocal), ("Rsqrt", torch.rsqrt)])
def test_estimates_miss_1e4_as_on_the_device(lab, call, exact):
    a = torch.rand(1024) * 10 + 0.1
    assert 1e-4 < (lab.compute(f"{call}(y, a, 1024);", a) / exact(a) - 1).abs().max() < 2.2e-3


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_sixteen_bit_conversions_on_every_value(lab, dtype):
    values = torch.arange(-32768, 32768).to(torch.int16).view(dtype)
    wide = values.float()
    between = (wide[:-1] / 2 + wide[1:] / 2).repeat(2)[:65536]  # exact ties
    tiles = """
        TBuf<> from, to; pipe.InitBuffer(from, 8192 * sizeof(A)); pipe.InitBuffer(to, 8192 * sizeof(Y));
        auto a = from.Get<A>(); auto y = to.Get<Y>();
        for (int at = 0; at < 65536; at += 8192) {{
            DataCopy(a, aGm[at], 8192); PipeBarrier<PIPE_ALL>();
            {}; PipeBarrier<PIPE_ALL>();
            DataCopy(yGm[at], y, 8192); PipeBarrier<PIPE_ALL>();
        }}"""
    for convert in ("Cast(y, a, RoundMode::{}, 8192)", "for (int i = 0; i < 8192; i++) y.SetValue(i, a.GetValue(i))"):
        exactly(lab.run(tiles.format(convert.format("CAST_NONE")), values, out=wide * 0).output, wide)
        for floats in (between, between * (1 + 2**-20)):
            exactly(lab.run(tiles.format(convert.format("CAST_RINT")), floats, out=values).output, floats.to(dtype))


def test_cast_modes_and_saturation(lab):
    a = torch.tensor([0.5, 1.5, -2.5, 2.7, -2.7, 3e10, -3e10, NAN])
    modes = {"RINT": np.rint, "FLOOR": np.floor, "CEIL": np.ceil, "TRUNC": np.trunc}
    modes["ROUND"] = lambda x: np.trunc(x + np.copysign(0.5, x))
    body = "".join(f"Cast(y[{8 * row}], a, RoundMode::CAST_{mode}, 8);" for row, mode in enumerate(modes))
    rows = lab.compute(body, a, out=torch.zeros(5, 8, dtype=torch.int32))
    for row, function in zip(rows, modes.values(), strict=True):
        assert row.tolist() == [*function(a[:5].numpy()), 2**31 - 1, -(2**31), 0]


def test_directed_casts_to_half_bracket_the_value(lab):
    a = torch.randn(64)
    body = "Cast(y, a, RoundMode::CAST_FLOOR, 64); Cast(y[64], a, RoundMode::CAST_CEIL, 64);"
    low, high = lab.compute(body, a, out=torch.zeros(2, 64).half())
    assert ((low < a) & (a < high)).all()
    assert np.array_equal(np.nextafter(low.numpy(), np.float16(INF)), high.numpy())


def test_masks_repeats_and_strides(lab):
    a, b = torch.randn(4, 64), torch.randn(4, 64)
    # Three repeats of 10 lanes; a repeat stride of 0 reuses b's first row.
    expected = torch.zeros(4, 64)
    expected[:3, :10] = a[:3, :10] + b[0, :10]
    exactly(lab.compute("Add(y, a, b, 10, 3, {1, 1, 1, 8, 8, 0});", a, b), expected)

    expected = torch.zeros(4, 64)
    expected[:2, 1::2] = 2 * a[:2, 1::2]
    exactly(
        lab.compute("uint64_t odd[2] = {0xaaaaaaaaaaaaaaaa, 0}; Muls(y, a, 2.0f, odd, 2, {1, 1, 8, 8});", a), expected
    )

    every_other_block = lab.compute("Abs(y, a, 64, 1, {1, 2, 8, 8});", a)[0]
    exactly(every_other_block, a.view(32, 8)[0:16:2].flatten().abs())


def test_counter_mode_takes_a_total_and_ignores_the_repeats(lab):
    a = torch.randn(256)
    body = """SetMaskCount(); SetVectorMask<float, MaskMode::COUNTER>(0, 150);
              Add<float, false>(y, a, a, MASK_PLACEHOLDER, 1, {}); SetMaskNorm(); ResetMask();"""
    exactly(lab.compute(body, a), torch.cat([2 * a[:150], torch.zeros(106)]))


def test_256_repeats_become_none(lab):
    body, a = "int repeats = {}; Abs(y, a, 64, repeats, {{1, 1, 0, 0}});", torch.randn(64)
    run = lab.staged(body.format(256), a)
    assert not run.output.any()
    assert run.kinds == [("narrow-field", "warning")]
    exactly(lab.compute(body.format(255), a), a.abs())


def test_partial_reductions(lab):
    a = torch.randint(-50, 50, (128,)).float()
    body = """PairReduceSum(y, a, 2, 64, 1, 1, 8); BlockReduceSum(y[64], a, 2, 64, 1, 1, 8);
              BlockReduceMax(y[80], a, 2, 64, 1, 1, 8); WholeReduceSum(y[96], a, 50, 2, 1, 1, 8);
              WholeReduceMin(y[104], a, 64, 2, 1, 1, 8, ReduceOrder::ORDER_ONLY_VALUE);"""
    y = lab.compute(body, a)
    exactly(y[:64], a.view(64, 2).sum(1))
    exactly(y[64:80], a.view(16, 8).sum(1))
    exactly(y[80:96], a.view(16, 8).amax(1))
    exactly(y[96:98], a.view(2, 64)[:, :50].sum(1))
    exactly(y[104:106], a.view(2, 64).amin(1))


def test_whole_reductions(lab):
    a = torch.randint(-50, 50, (320,)).float()
    a[77] = a[200] = 99
    body = """ReduceSum(y, a, work, 301); ReduceMax(y[8], a, work, 301, true); ReduceSum(y[16], a, work, 64, 5, 8);
              Sum(y[24], a, SumParams{4, 80, 75});
              uint32_t shape[] = {40, 8}; ReduceSum<float, Pattern::Reduce::RA>(y[32], a, shape, true);
              ReduceSum<float, Pattern::Reduce::AR>(y[40], a, shape, true);"""
    y = lab.compute(body, a)
    assert [y[0], y[8], y[9:10].view(torch.int32), y[16]] == [a[:301].sum(), 99, 77, a.sum()]
    exactly(y[24:28], a.view(4, 80)[:, :75].sum(1))
    exactly(y[32:40], a.view(40, 8).sum(0))
    exactly(y[40:80], a.view(40, 8).sum(1))


def test_a_half_sum_is_a_tree_of_rounded_pairs(lab):
    a = expected = (torch.rand(128) * 100).half()
    while len(expected) > 1:
        expected = expected[::2] + expected[1::2]
    assert lab.compute("WholeReduceSum(y, a, 128, 1, 1, 1, 8);", a)[0] == expected[0]


def test_brcb_and_gather(lab):
    a, order = torch.randn(128), torch.randperm(100)
    exactly(lab.compute("Brcb(y, a, 2, {1, 8});", a), a[:16].repeat_interleave(8))
    gathered = lab.compute("Gather(y, a, b.ReinterpretCast<uint32_t>(), 8, 100);", a, (order * 4).int())
    exactly(gathered[:100], a[order + 2])


def test_compare_and_select(lab):
    a, b = torch.randn(128), torch.randn(128)
    a[3] = NAN
    body = """auto bits = work.ReinterpretCast<uint8_t>();
              Compare(bits, a, b, CMPMODE::GT, 128); Select(y, bits, a, b, SELMODE::VSEL_TENSOR_TENSOR_MODE, 128);
              CompareScalar(bits, a, 0.0f, CMPMODE::NE, 128);
              Select(y[128], bits, b, 5.0f, SELMODE::VSEL_TENSOR_SCALAR_MODE, 128);"""
    larger, unless_nan = lab.compute(body, a, b, torch.zeros(2, 128))
    exactly(larger, torch.where(a > b, a, b))
    exactly(unless_nan, torch.where(a.isnan(), 5, b))
