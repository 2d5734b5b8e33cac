"""High-level maths, activations, normalisation and reductions along an axis, against torch in float64."""

import pytest
import torch
import torch.nn.functional as F

DTYPES = pytest.mark.parametrize("dtype", [torch.float16, torch.float32], ids=str)
# `a` lies within (-3, 3), and `b` within (0.1, 0.9).
FUNCTIONS = {
    **{
        f"{name}(Y, a": getattr(torch, name.lower()) for name in ("Tanh", "Sin", "Cos", "Atan", "Sinh", "Cosh", "Asinh")
    },
    **{f"{name}(Y, a": getattr(torch, name.lower()) for name in ("Erf", "Erfc", "Sigmoid", "Sign", "Frac")},
    **{f"{name}(Y, a": getattr(torch, name.lower()) for name in ("Floor", "Ceil", "Trunc", "Round")},
    "Silu(Y, a": F.silu,
    "Gelu(Y, a": lambda a: F.gelu(a, approximate="tanh"),
    "FasterGelu(Y, a": lambda a: a * torch.sigmoid(1.702 * a),
    "ClampMax(Y, a, (A)1": lambda a: a.clamp(max=1),
    "ClampMin(Y, a, (A)1": lambda a: a.clamp(min=1),
    "Power(Y, (A)2, a": lambda a: 2**a,
}
OF_BOTH = {
    **{f"{name}(Y, b": lambda a, b, name=name: getattr(b, name.lower())() for name in ("Log", "Log2", "Log10", "Tan")},
    **{f"{name}(Y, b": lambda a, b, name=name: getattr(b, name.lower())() for name in ("Asin", "Acos", "Atanh")},
    "Power(Y, b, a": lambda a, b: b**a,
    "Power(Y, b, (A)3": lambda a, b: b**3,
    "Fmod(Y, a, b": torch.fmod,
    "SwiGLU(Y, b, a, 0.5f": lambda a, b: b * a * torch.sigmoid(0.5 * a),
    "GeGLU(Y, b, a": lambda a, b: b * F.gelu(a, approximate="tanh"),
    "ReGlu(Y, b, a": lambda a, b: b * a.relu(),
}


# The vendor's short series leave more than rounding.
LOOSER = {"Asin(Y, b": 2e-4, "Acos(Y, b": 2e-4, "Atan(Y, a": 2e-5}


def close(actual, expected, what=None):
    bound = {torch.float16: 3e-3, torch.float32: LOOSER.get(what, 2e-6)}[actual.dtype]
    torch.testing.assert_close(actual.double(), expected, rtol=bound, atol=bound / 4, msg=what)


@DTYPES
def test_functions(lab, dtype):
    a, b = (torch.rand(128) * 6 - 3).to(dtype), (torch.rand(128) * 0.8 + 0.1).to(dtype)
    calls = {call: lambda a, b, f=f: f(a) for call, f in FUNCTIONS.items()} | OF_BOTH
    body = "".join(f"{call.replace('(Y', f'(y[{128 * row}]')}, 100);\n" for row, call in enumerate(calls))
    rows = lab.compute(body, a, b, torch.full((len(calls), 128), 7, dtype=dtype))
    for (call, function), row in zip(calls.items(), rows, strict=True):
        close(row[:100], function(a.double(), b.double())[:100], call)
        assert (row[100:] == 7).all(), call


def test_forms_with_a_scratch_tensor_or_without_a_count(lab):
    a = torch.rand(64) + 1
    body = """auto tmp = work.ReinterpretCast<uint8_t>();
              Acosh(y, a); Acosh(y[64], a, tmp); Acosh(y[128], a, tmp, 64); Swish(y[192], a, 64, 2.0f);"""
    *rows, swish = lab.compute(body, a, out=torch.zeros(4, 64))
    close(torch.stack(rows), a.double().acosh().expand(3, 64))
    close(swish, a.double() * torch.sigmoid(2 * a.double()))


def test_the_parabolic_gelu_is_near_the_true_one(lab):
    a = torch.linspace(-5, 5, 256)
    assert 1e-3 < (lab.compute("FasterGeluV2(y, a, 256);", a) - F.gelu(a)).abs().max() < 0.02


def test_integer_power_and_xor(lab):
    a, b = torch.randint(-9, 9, (16,), dtype=torch.int32), torch.randint(0, 6, (16,), dtype=torch.int32)
    assert torch.equal(lab.compute("Power(y, a, b, 16);", a, b), a**b)
    assert torch.equal(lab.compute("Xor(y, a, b, 16);", a.short(), b.short()), (a ^ b).short())


@DTYPES
def test_softmax_leaves_padding_out_of_its_reductions(lab, dtype):
    a, block = (torch.randn(5, 48) * 3).to(dtype), 32 // dtype.itemsize
    body = """SoftMaxTiling tiling; SoftMaxShapeInfo shape{5, 48, 5, 41};
              SoftMax<A>(y, y[480], y[560], a, tiling, shape); SoftMax<A>(y[240], a, tiling, shape);"""
    y, used = lab.compute(body, a, out=torch.zeros(640, dtype=dtype)), a[:, :41].double()
    close(y[:480].view(2, 5, 48)[..., :41], used.softmax(1).expand(2, 5, 41))
    close(y[480:].view(-1, block)[:5], (used - used.amax(1, True)).exp().sum(1, True).expand(5, block))
    close(y[560:].view(-1, block)[:5], used.amax(1, True).expand(5, block))


def test_logsoftmax_is_to_base_10(lab):
    a = torch.randn(2, 16)
    body = "LogSoftMax<A>(y, b, b[16], a, work.ReinterpretCast<uint8_t>(), LogSoftMaxTiling{}, {2, 16, 2, 16});"
    close(lab.compute(body, a), a.double().softmax(1).log10())


@DTYPES
def test_normalisation(lab, dtype):
    a, b = (torch.randn(6, 32) + 1).to(dtype), torch.randn(2, 32).to(dtype)
    body = """RmsNorm(y, a, b, (A)0.25f, RmsNormTiling{2, 3, 32, 32, 1.0f / 32, 192, 6, 8, 1, 192, 0, 0});
              LayerNormTiling tiling{2, 3, 32, 32}; tiling.oneTmpSize = 192;
              LayerNorm(y[192], y[384], y[400], a, b, b[32], (A)0.25f, tiling);"""
    y, x, (gamma, beta) = lab.compute(body, a, b, torch.zeros(416, dtype=dtype)), a.double(), b.double()
    close(y[:192].view(6, 32), x / (x.square().mean(1, True) + 0.25).sqrt() * gamma)
    close(y[192:384].view(6, 32), F.layer_norm(x, (32,), gamma, beta, 0.25))
    close(y[384:390], x.mean(1))
    close(y[400:406], x.var(1, correction=0))


def test_reductions_along_an_axis(lab):
    a = torch.rand(8, 16)
    body = """uint32_t shape[] = {8, 13}; Mean(y, a, MeanParams{8, 16, 13});
              ReduceMax<A, Pattern::Reduce::AR>(y[16], a, shape, true);
              ReduceMin<A, Pattern::Reduce::RA>(y[32], a, shape, true);
              ReduceMean<A, Pattern::Reduce::RA>(y[48], a, shape, true);
              CumSum(y[64], work, a, CumSumInfo{8, 16}); Adds(a, a, 0.5f, 128);
              ReduceProd<A, Pattern::Reduce::AR>(y[192], a, shape, true);
              ReduceProd<A, Pattern::Reduce::RA>(y[208], a, work.ReinterpretCast<uint8_t>(), shape, true);"""
    y, used = lab.compute(body, a, out=torch.zeros(14, 16)), a[:, :13].double()
    close(y[:2, :8], torch.stack([used.mean(1), used.amax(1)]))
    close(y[2:4, :13], torch.stack([used.amin(0), used.mean(0)]))
    close(y[4:12], a.double().cumsum(1))
    close(y[12, :8], (used + 0.5).prod(1))
    close(y[13, :13], (used + 0.5).prod(0))


def test_approximated_calls_are_marked(lab):
    run = lab.staged("Tanh(y, a, 8); Exp(y, y, 8); Rsqrt(y, y, 8); Floor(y, y, 8);", torch.rand(8))
    assert {use.api for use in run.launch.instructions if use.approximated} == {"Tanh", "Rsqrt"}
