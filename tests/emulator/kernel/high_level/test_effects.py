"""What high-level calls do beyond a right result: in place, to their scratch and sources, and to the mask.

Which uses break, and which bytes change, is as the vendor's source for A2 has it.
"""

from types import SimpleNamespace

import pytest
import torch
import torch.nn.functional as F
from ascend_precision.phases.analysis.rounding_shares import blame_shares, by_call
from ascend_precision.phases.repair.candidate import Situation
from ascend_precision.phases.repair.strategies import call_options

HOST = '#include "tiling/tiling_api.h"\nconst auto shape = [](std::vector<int64_t> sizes) { return ge::Shape(sizes); }'
SCRATCH = "auto tmp = work.ReinterpretCast<uint8_t>();"
# `X` is a copy of `a`, within (-1, 1), and `b` lies within (1, 2). With each, whether it works in float and in half.
IN_PLACE = {
    "Sigmoid(Y, X": (True, True),
    "Tanh(Y, X": (True, True),
    "Gelu(Y, X": (True, True),
    "Erf(Y, X": (True, True),
    "Power(Y, X, (A)2": (True, True),
    "Power(Y, X, (A)3": (False, True),
    "Power(Y, b, X": (False, True),
    "Sign(Y, X": (False, False),
    "Asin(Y, X": (False, False),
    "Silu(Y, X": (False, False),
    "Frac(Y, X": (False, True),
    "Fmod(Y, X, b": (False, True),
    "SwiGLU(Y, b, X, 1.0f": (False, True),
    "GeGLU(Y, X, b": (False, True),
    "ReGlu(Y, X, b": (False, True),
    "ReGlu(Y, b, X": (True, True),
    "Sin<A, true>(Y, X": (False, True),
}


def garbage(tensor):
    """The runs of NaN, as (first, end)."""
    edges = F.pad(tensor.flatten().isnan().int(), (1, 1)).diff().nonzero().view(-1, 2)
    return [tuple(edge) for edge in edges.tolist()]


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16], ids=str)
def test_a_call_in_place_breaks_where_the_device_does(lab, dtype):
    a, b = (torch.rand(64) * 2 - 1).to(dtype), (torch.rand(64) + 1).to(dtype)
    lines = []
    for row, call in enumerate(IN_PLACE):
        apart, same = f"y[{128 * row}]", f"y[{128 * row + 64}]"
        lines.append(f"Adds(work, a, (A)0, 64); {call.replace('X', 'work').replace('(Y', f'({apart}')}, 64);")
        lines.append(f"Adds({same}, a, (A)0, 64); {call.replace('X', same).replace('(Y', f'({same}')}, 64); // {call}")
    run = lab.staged("\n".join(lines), a, b, torch.zeros(len(IN_PLACE), 2, 64, dtype=dtype))
    broken = [call for call, works in IN_PLACE.items() if not works[dtype == torch.float16]]
    assert [call for call, rows in zip(IN_PLACE, run.output, strict=True) if not torch.equal(*rows)] == broken
    assert [
        run.line(f.location).partition("// ")[2] for f in run.findings if f.kind.name == "operand-overlap"
    ] == broken
    if dtype == torch.float32:
        torch.testing.assert_close(run.output[list(IN_PLACE).index("Power(Y, X, (A)3"), 1], a.abs() ** 3)


def test_calls_overwrite_just_the_scratch_that_the_device_does(lab):
    """Each call gets 4 KB of `y` as its scratch."""
    calls = {
        "Sin(work, a, T, 64)": [(0, 64), (320, 384), (640, 704)],
        "Floor(work, a, T, 64)": [],
        "ReduceMax<A, Pattern::Reduce::AR>(work, a, T, wide, true)": [(0, 256)],
        "ReduceSum<A, Pattern::Reduce::AR>(work, a, T, narrow, true)": [],
        "ReduceSum<A, Pattern::Reduce::RA>(work, a, T, wide, true)": [(0, 256)],
        "Sum(work, a, T, SumParams{1, 512, 512})": [(0, 8)],
        "CumSum(work, work[256], a, T, CumSumInfo{4, 16})": [(0, 512)],
        "Broadcast<A, 2, 1>(work, a, wide, column, T)": [(0, 64)],
        "SoftMax(work, a, T, SoftMaxTiling{}, {4, 128, 4, 128})": [(0, 288)],
    }
    body = "uint32_t wide[] = {4, 128}, narrow[] = {8, 64}, column[] = {4, 1}; LocalTensor<uint8_t> scratch;\n"
    for row, call in enumerate(calls):
        body += f"scratch = y[{1024 * row}].ReinterpretCast<uint8_t>(); scratch.SetSize(4096);"
        body += call.replace(", T,", ", scratch,").replace(", T)", ", scratch)") + ";\n"
    y = lab.staged(body, torch.randn(512), out=torch.zeros(len(calls), 1024)).output
    assert {call: garbage(row) for call, row in zip(calls, y, strict=True)} == calls


def test_a_reused_source_is_clobbered_and_another_is_not(lab):
    calls = {
        "ReduceMax<A, Pattern::Reduce::AR, true>(work, X, rows, true)": [(0, 64), (128, 192)],
        "ReduceMax<A, Pattern::Reduce::AR, false>(work, X, rows, true)": [],
        "ReduceSum<A, Pattern::Reduce::RA, true>(work, X, rows, true)": [(0, 128)],
        "Cos<A, true>(work, X, 100)": [(0, 100)],
        "Tanh<A, true>(work, X, 100)": [],
        "SoftMax<A, true>(work, X, SoftMaxTiling{}, {2, 128, 2, 128})": [(0, 256)],
        "AscendQuant(work.ReinterpretCast<int8_t>(), a, X, 0.0f, 64, 256)": [(0, 32)],
    }
    body = "uint32_t rows[] = {2, 128};\n" + "".join(
        f"{call.replace('X', f'y[{256 * row}]')};\n" for row, call in enumerate(calls)
    )
    y = lab.staged(body, torch.randn(256), out=torch.rand(len(calls), 256)).output
    assert {call: garbage(row) for call, row in zip(calls, y, strict=True)} == calls


def test_a_reduction_may_put_its_result_into_the_source_that_it_reuses(lab):
    a = torch.randn(8, 128)
    body = "uint32_t rows[] = {8, 128}; ReduceMax<A, Pattern::Reduce::AR, true>(y, y, rows, true);"
    assert torch.equal(lab.staged(body, a, out=a).output[0, :8], a.amax(1))


def test_sums_of_many_rows_go_wrong_where_the_vendors_do(lab):
    body = """uint32_t wide[] = {256, 72}, narrow[] = {4088, 8};
              ReduceSum<A, Pattern::Reduce::AR>(y, a, narrow, true);
              ReduceSum<A, Pattern::Reduce::AR, true>(y[4088], a, wide, true);"""
    y = lab.staged(body, torch.ones(4088, 8), torch.ones(8), torch.zeros(4088 + 256)).output
    assert garbage(y) == [(2040, 4080), (4088 + 248, 4088 + 256)]
    assert set(y[~y.isnan()].tolist()) == {8, 72}


# The first element of `b` chooses the call, so that all share one build. The second is the size of the scratch.
SIZED = (
    ("Tanh(y, a, tmp, 256);", 128),
    ("Power(y, a, 2.0f, tmp, 256);", 896),
    ("CumSum(y, y[256], a, tmp, CumSumInfo{32, 8});", 1024),
    ("Broadcast<A, 2, 1>(y, a, rows, column, tmp);", 256),
    ("SoftMax(y, a, tmp, SoftMaxTiling{}, {32, 8, 32, 8});", 288),
    ("SoftMaxTilingFunc(shape({32, 8}), 4, size, tiling); SoftMax(y, a, tmp, tiling, {32, 8, 32, 8});", 320),
)


@pytest.mark.parametrize("number", range(len(SIZED)))
def test_too_small_a_scratch_is_an_error_at_the_call(lab, number):
    body = f"""{SCRATCH} const uint32_t size = b.GetValue(1), rows[] = {{32, 8}}, column[] = {{32, 1}};
               SoftMaxTiling tiling; tmp.SetSize(size);\n"""
    body += "".join(f"if (b.GetValue(0) == {i}) {{ {call} }}\n" for i, (call, _) in enumerate(SIZED))
    call, least = SIZED[number]
    enough, too_little = (
        lab.staged(body, torch.rand(256), torch.tensor([number, size] * 4).int(), torch.zeros(264), top=HOST)
        for size in (least, least - 32)
    )
    assert enough.findings == []
    assert not enough.output.isnan().any()
    assert too_little.kinds == [("not-on-device", "error")]
    assert call in too_little.line(too_little.findings[0].location)


def test_a_reduction_overruns_a_small_scratch(lab):
    body = """TBuf<> small, next; pipe.InitBuffer(small, 512); pipe.InitBuffer(next, 1024); uint32_t rows[] = {4, 128};
              Duplicate(next.Get<A>(), 1.0f, 256);
              ReduceMax<A, Pattern::Reduce::AR>(work, a, small.Get<uint8_t>(), rows, true);
              Adds(y, next.Get<A>(), 0.0f, 256);"""
    run = lab.staged(body, torch.randn(512), out=torch.zeros(256))
    assert garbage(run.output) == [(0, 128)]
    assert "ReduceMax" in run.line(next(f.location for f in run.findings if f.kind.name == "ub-bounds"))


def test_the_host_is_told_the_vendors_sizes(lab):
    sizes = {
        "GetSinMaxMinTmpSize(shape({1000}), 2, false": (16000, 2048),
        "GetSinMaxMinTmpSize(shape({1000}), 4, true": (8000, 512),
        "GetFloorMaxMinTmpSize(shape({1000}), 4, false": (0, 0),
        "GetPowerMaxMinTmpSize(shape({200}), shape({1}), false, 4, false": (4256, 1536),
        "GetGeluMaxMinTmpSize(shape({200}), 2": (2400, 768),
        "GetReduceMinMaxMinTmpSize(shape({8, 128}), ge::DT_FLOAT, ReducePattern::AR, true, false": (2048, 2048),
        "GetRmsNormMaxMinTmpSize(shape({1, 8, 128}), 2": (8256, 1056),
        "GetLayerNormMaxMinTmpSize(shape({1, 8, 128, 128}), 4, false": (12352, 1600),
    }
    body = "uint32_t most, least;" + "".join(
        f"{call}, most, least); y.SetValue({2 * i}, most); y.SetValue({2 * i + 1}, least);\n"
        for i, call in enumerate(sizes)
    )
    y = lab.compute(body, torch.zeros(len(sizes), 2).int(), top=HOST)
    assert {call: tuple(row) for call, row in zip(sizes, y.tolist(), strict=True)} == sizes


def test_gelu_in_half_rounds_every_step_unless_told_otherwise(lab):
    a = torch.cat([torch.rand(1023) * -4, torch.zeros(1)]).half()
    body = "Gelu<A>(y, a, 1024); Gelu<A, true>(y[1024], a, 1024); FasterGeluV2(y[2048], a, 1024);"
    stepwise, precise, parabolic = lab.staged(body, a, out=torch.zeros(3, 1024).half()).output
    expected = F.gelu(a.double(), approximate="tanh")
    errors = [((y - expected).abs() / (expected.abs() + 1e-7)).mean() for y in (stepwise, precise)]
    assert errors[0] > 2**-10 > 2**-12 > errors[1]
    assert garbage(parabolic) == [(1023, 1024)]


def test_functions_have_the_errors_of_the_vendors_methods(lab):
    a, b = torch.tensor([0.7078, 1e-7, 1e6, -torch.inf, 1e30, 0.9, 0, 0]), torch.full((8,), 0.3)
    body = """Asin(y, a, 8); Sinh(y[8], a, 8); Atan(y[16], a, 8); Fmod(y[24], a, b, 8); Asinh(y[32], a, 8);
              Exp<A, 10>(y[40], a, 8); Exp<A, 2>(y[48], a, 8); Exp<A, 0>(y[56], a, 8);"""
    asin, sinh, atan, fmod, asinh, series, short, plain = lab.staged(body, a, b, torch.zeros(8, 8)).output
    assert 4e-5 < asin[0] - a[0].asin() < 6e-5
    assert abs(sinh[1] / a[1] - 1) > 0.1
    assert atan[2].item() == pytest.approx(torch.tensor(1e4).atan().item(), abs=1e-6)
    assert fmod[2] == a[2] - (a[2] / b[2]).trunc() * b[2] != a[2].fmod(b[2])
    assert asinh[4].isnan()
    assert series[3].isnan()
    assert plain[3] == 0
    assert short[5].item() == pytest.approx(1 + 0.9 + 0.9**2 / 2)


def test_broadcast_obeys_its_axis_and_layer_norm_sums_its_padding(lab):
    a = torch.randn(8, 8)
    body = """uint32_t square[] = {8, 8}, column[] = {8, 1};
              Broadcast<A, 2, 1>(y, a, square, column); Broadcast<A, 2, 0>(y[64], a, square, column);
              LayerNormTiling tiling{1, 8, 8, 5}; tiling.oneTmpSize = 64;
              LayerNorm(work, y[128], work[64], a, b, b, 0.1f, tiling);"""
    y = lab.compute(body, a, out=torch.zeros(17, 8))
    assert torch.equal(y[:8], a[0, :, None].expand(8, 8))
    assert torch.equal(y[8:16], a[0].expand(8, 8))
    torch.testing.assert_close(y[16], a.sum(1) / 5)


def test_the_mask_that_a_call_leaves_and_the_block_that_arange_completes(lab):
    probe = "Duplicate<A, false>(y[{}], 1.0f, MASK_PLACEHOLDER, 1, 1, 8);"
    body = f"""Sum(work, a, SumParams{{1, 192, 192}}); {probe.format(0)}
               SetVectorMask<A>(3); uint32_t to[] = {{8, 8}}, from[] = {{1, 8}};
               Broadcast<A, 2, 0>(work, a, to, from); {probe.format(64)}
               Arange(y[128], 1.0f, 1.0f, 21); {probe.format(192)}"""
    y = lab.compute(body, torch.randn(192), out=torch.zeros(4, 64))
    assert y.count_nonzero(1).tolist() == [2, 64, 24, 8]


@pytest.mark.parametrize(("call", "kinds"), [("Fill", []), ("InitOutput", [("missing-sync", "error")])])
def test_only_fill_waits_for_its_stores(lab, call, kinds):
    body = f"""TBuf<> room; pipe.InitBuffer(room, 1024); auto t = room.Get<A>();
               DataCopy(t, aGm, 256); PipeBarrier<PIPE_ALL>();
               {call}(yGm, 256, 0.0f); SetAtomicAdd<A>(); DataCopy(yGm, t, 256); SetAtomicNone();"""
    assert lab.run(body).kinds == kinds


def test_a_blamed_call_is_offered_the_option_that_mends_it(lab):
    body = """uint32_t rows[] = {2, 256};
              Gelu<half>(y, a, 512);
              ReduceMax<A, Pattern::Reduce::AR, true>(work, b, rows, true);
              ReduceMin<A, Pattern::Reduce::AR, true>(work[16], a, rows, true);
              Adds(y[512], b, (A)0, 512);"""
    run = lab.staged(body, (torch.rand(512) * -4).half(), out=torch.zeros(1024).half())
    shares = by_call(run.follow([*range(512), 512]).shares)
    assert [(share.api, share.cancels) for share in shares] == [("Gelu", False)]
    assert shares[0].share == pytest.approx(1, abs=0.01)
    situation = Situation(run.program, SimpleNamespace(findings=[blame_shares(shares), *run.findings]))
    offered = [(run.line(c.location).split()[0], c.edits[0].text) for c in call_options.propose(situation)]
    assert offered == [("Gelu<half>(y,", "Gelu<half, true>"), ("ReduceMax<A,", "false")]
