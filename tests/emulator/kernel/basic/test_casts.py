"""Every cast that A2 has, in every mode, against exact arithmetic; and the refusal of the rest."""

import math
from fractions import Fraction

import pytest
import torch
from ascend_precision.core.errors import BuildError

F16, BF16, F32 = torch.float16, torch.bfloat16, torch.float32
I8, U8, I16, I32, I64 = torch.int8, torch.uint8, torch.int16, torch.int32, torch.int64
ROUNDINGS = {
    "RINT": round,
    "FLOOR": math.floor,
    "CEIL": math.ceil,
    "TRUNC": math.trunc,
    "ROUND": lambda x: math.trunc(x + Fraction(1 if x > 0 else -1, 2)),
    "NONE": round,
    "ODD": lambda x: x if x == math.floor(x) else math.floor(x) | 1,
}
FIVE, NONE = ("RINT", "FLOOR", "CEIL", "TRUNC", "ROUND"), ("NONE",)
CASTS = [
    (F32, F16, (*FIVE, "NONE", "ODD")),
    *((F32, to, FIVE) for to in (BF16, I16, I32, I64, F32)),
    *((F16, to, FIVE) for to in (I16, I32)),
    *((F16, to, FIVE + NONE) for to in (I8, U8)),
    (BF16, I32, FIVE),
    *((source, F16, NONE) for source in (I8, U8)),
    (I16, F16, FIVE + NONE),
    (I16, F32, NONE),
    (I32, F32, FIVE + NONE),
    *((I32, to, NONE) for to in (I16, I64)),
    (I64, I32, NONE),
    (I64, F32, FIVE),
]


def rounded(value, source, to, mode):
    whole = ROUNDINGS[mode]
    if not to.is_floating_point:
        return min(max(whole(Fraction(value)), torch.iinfo(to).min), torch.iinfo(to).max)
    if source == to:
        return whole(Fraction(value))
    exponent = max(abs(int(value)).bit_length() - 1 if abs(value) >= 1 else math.frexp(value)[1] - 1, -14)
    unit = Fraction(torch.finfo(to).eps) * Fraction(2) ** exponent
    return whole(Fraction(value) / unit) * unit


def samples(dtype):
    if not dtype.is_floating_point:
        wide = torch.randint(torch.iinfo(dtype).min, torch.iinfo(dtype).max, (64,), dtype=dtype)
        return torch.cat([wide, wide >> (4 * dtype.itemsize)])
    ties = torch.cat([torch.arange(-16, 16) + 0.5, torch.arange(2049.0, 2081), -torch.arange(257.0, 273)])
    return torch.cat([ties, (torch.randn(48).sign() * 10 ** (torch.rand(48) * 7.7 - 3))]).to(dtype)


@pytest.mark.parametrize(("source", "to", "modes"), CASTS, ids=lambda value: str(value)[6:14])
def test_cast(lab, source, to, modes):
    a = samples(source)
    body = "".join(f"Cast(y[{128 * row}], a, RoundMode::CAST_{mode}, 128);" for row, mode in enumerate(modes))
    rows = lab.compute(body, a, out=torch.zeros(len(modes), 128, dtype=to))
    for mode, row in zip(modes, rows, strict=True):
        assert row.tolist() == [rounded(value, source, to, mode) for value in a.tolist()], mode


def test_int4_packs_two_to_a_byte_and_saturates(lab):
    a = torch.arange(-32, 32).half() / 3
    body = """auto packed = work.ReinterpretCast<int4b_t>();
              Cast(packed, a, RoundMode::CAST_RINT, 64); Cast(y, packed, RoundMode::CAST_NONE, 64);
              y.SetValue(0, work.ReinterpretCast<uint8_t>().GetValue(18));"""
    y = lab.compute(body, a)
    assert torch.equal(y[1:], a.round().clamp(-8, 7)[1:])
    assert y[0] == 1 + 2 * 16  # elements 36 and 37, the earlier in the low bits


def test_int32_to_half_is_scaled(lab):
    a = torch.randint(-100000, 100000, (16,), dtype=I32)
    y = lab.compute("SetDeqScale(half(0.125f)); Cast(y, a, RoundMode::CAST_NONE, 16);", a, out=torch.zeros(16).half())
    assert torch.equal(y, (a / 8).half())


def test_overflow_gives_infinity_unless_saturation_is_on(lab):
    a = torch.tensor([1e6, -1e6, float("nan")])
    cast = "Cast(y[{}], a, RoundMode::CAST_RINT, 3);"
    body = f"{cast.format(0)} SetSaturationFlag<SaturationMode::FLOAT>(true); {cast.format(16)}"
    free, saturated = lab.compute(body, a, out=torch.zeros(2, 16).half())[:, :3].tolist()
    assert str(free) == "[inf, -inf, nan]"
    assert saturated == [65504, -65504, 0]


def test_signed_zero_and_subnormals(lab):
    a = torch.tensor([-0.0, torch.finfo(F32).max])
    y = lab.compute("Cast(y, a, RoundMode::CAST_RINT, 1); Reciprocal(y[8], a, 2);", a, out=torch.ones(16))
    assert math.copysign(1, y[0]) == 1
    assert y[9].item() == pytest.approx(2.94e-39, rel=3e-3, abs=0)


@pytest.mark.parametrize(
    ("call", "dtype", "to"),
    [
        ("Mul(y, a, a, 16);", BF16, BF16),
        ("Div(y, a, a, 16);", I32, I32),
        ("Abs(y, a, 16);", I32, I32),
        ("Exp(y, a, 16);", BF16, BF16),
        ("Not(y, a, 16);", I32, I32),
        ("Duplicate(y, 0, 16);", I64, I64),
        ("ReduceSum(y, a, a, 16);", I32, I32),
        ("Subs(y, a, 1.0f, 16);", F32, F32),
        ("Cast(y, a, RoundMode::CAST_RINT, 16);", F16, BF16),
        ("Cast(y, a, RoundMode::CAST_RINT, 16);", F32, I8),
    ],
)
def test_what_a2_lacks_is_refused_at_the_users_line(lab, call, dtype, to):
    with pytest.raises(BuildError, match=rf"lab\.cpp:\d+: Atlas A2 has no {call.partition('(')[0]}") as error:
        lab.compute(call, torch.zeros(16, dtype=dtype), out=torch.zeros(16, dtype=to))
    assert str(error.value).endswith(call)
    assert len(str(error.value)) < 220


@pytest.mark.parametrize(
    ("call", "dtype", "to", "lacking", "present"),
    [
        ("Cast(y, a, RoundMode::CAST_{}, 64);", F32, BF16, "NONE", "RINT"),
        ("Compare(y, a, a, CMPMODE::{}, 64);", I32, U8, "GT", "EQ"),
    ],
)
def test_a_mode_that_a2_lacks_is_an_error_when_it_runs(lab, call, dtype, to, lacking, present):
    a, out = torch.zeros(64, dtype=dtype), torch.zeros(64, dtype=to)
    assert lab.staged(call.format(lacking), a, out=out).kinds == [("not-on-device", "error")]
    assert lab.staged(call.format(present), a, out=out).findings == []
