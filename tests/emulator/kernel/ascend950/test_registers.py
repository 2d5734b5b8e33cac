"""The register API, against torch and the vendor's reference."""

import pytest
import torch

LANES = 64

TOP = """
using namespace Reg;
constexpr CastTrait even{RegLayout::ZERO, SatMode::NO_SAT, MaskMergeMode::ZEROING, RoundMode::CAST_RINT};
constexpr CastTrait odd{RegLayout::ONE, SatMode::NO_SAT, MaskMergeMode::ZEROING, RoundMode::CAST_RINT};
__simd_vf__ void doubled(__ubuf__ float* to, __ubuf__ float* from, uint32_t count) {
    for (uint16_t turn = 0; turn < 3; ++turn) {
        RegTensor<float> values;
        MaskReg mask = UpdateMask<float>(count);
        AddrReg offset = CreateAddrReg<float>(turn, 64);
        LoadAlign(values, from, offset);
        Reg::Add(values, values, values, mask);
        StoreAlign(to, values, offset, mask);
    }
}
"""
# `u` and `v` are loaded from the inputs, and `w` starts as ones and is stored.
ON_FLOATS = """__VEC_SCOPE__ {{
    RegTensor<float> u, v, w;
    MaskReg all = CreateMask<float>(), some = CreateMask<float, MaskPattern::VL16>();
    LoadAlign(u, at<float>(a)); LoadAlign(v, at<float>(b)); Reg::Duplicate(w, 1.0f);
    {}
    StoreAlign(at<float>(y), w, all);
}}"""


def led_by(head, rest=0.0):
    return torch.cat([head.flatten(), torch.full((LANES - head.numel(),), rest)])


FLOATS = {
    "Reg::Add(w, u, v, all);": torch.add,
    "Reg::Sub(w, u, v, all);": torch.sub,
    "Reg::Mul(w, u, v, all);": torch.mul,
    "Reg::Div(w, u, v, all);": torch.div,
    "Reg::Max(w, u, v, all);": torch.maximum,
    "Reg::Mins(w, u, 0.5f, all);": lambda u, v: u.clamp(max=0.5),
    "Reg::Exp(w, u, all);": lambda u, v: u.exp(),
    "Reg::Abs(u, u, all); Reg::Sqrt(w, u, all);": lambda u, v: u.abs().sqrt(),
    "Reg::Abs(u, u, all); Reg::Log2(w, u, all);": lambda u, v: u.abs().log2(),
    "Reg::Neg(w, u, all);": lambda u, v: -u,
    "Reg::MulAddDst(w, u, v, all);": lambda u, v: u * v + 1,
    "Reg::ExpSub(w, u, v, all);": lambda u, v: (u - v).exp(),
    "Reg::Truncate<float, RoundMode::CAST_FLOOR>(w, u, all);": lambda u, v: u.floor(),
    "Reg::Add(w, u, v, some);": lambda u, v: led_by((u + v)[:16]),
    "Reg::Add<float, MaskMergeMode::MERGING>(w, u, v, some);": lambda u, v: led_by((u + v)[:16], 1.0),
    "Reg::Compare<float, CMPMODE::GT>(some, u, v, all); Reg::Select(w, u, v, some);": torch.maximum,
    "Reg::Not(some, some, all); Reg::Select(w, u, v, some);": lambda u, v: torch.cat([v[:16], u[16:]]),
    """uint32_t three = 3; some = UpdateMask<float>(three); MaskNot(some, some, all); w = u; v = w;
    Duplicate<float, MaskMergeMode::ZEROING, float>(v, 7.0f, some); Copy(w, v, some);""": lambda u, v: led_by(
        u[:3], 7.0
    ),
    "Reg::Reduce<ReduceType::SUM>(w, u, some);": lambda u, v: led_by(u[:16].sum()),
    "Reg::ReduceMax(v, u, all); Reg::Duplicate(w, v, all);": lambda u, v: u.max().expand(LANES),
    "ReduceDataBlock<ReduceType::MIN>(w, u, all);": lambda u, v: led_by(u.view(8, 8).amin(1)),
    "Reg::Arange(w, 3.0f);": lambda u, v: torch.arange(3.0, 3 + LANES),
    "Reg::Interleave(w, u, u, v);": lambda u, v: torch.stack([u, v], 1).flatten()[:LANES],
    "Reg::DeInterleave(u, w, u, v);": lambda u, v: torch.cat([u, v])[1::2],
    "Reg::Compares<float, CMPMODE::GT>(some, u, 0.0f, all); Squeeze(w, u, some);": lambda u, v: led_by(u[u > 0]),
    "LoadAlign<float, LoadDist::DIST_BRC_B32>(w, at<float>(a) + 5);": lambda u, v: u[5].expand(LANES),
    "LoadAlign<float, LoadDist::DIST_BLK>(w, at<float>(a));": lambda u, v: u[:8].repeat(8),
    "LoadAlign<float, LoadDist::DIST_E2B_B32>(w, at<float>(a));": lambda u, v: u[:8].repeat_interleave(8),
    "Load(w, at<float>(a) + 3);": lambda u, v: led_by(u[3:]),
    """RegTensor<int32_t> at_index; Reg::Arange(at_index, 0); Reg::ShiftRights(at_index, at_index, int16_t(1), all);
    Reg::Gather(w, at<float>(a), (RegTensor<uint32_t>&)at_index, all);""": lambda u, v: u[:32].repeat_interleave(2),
    "MicroAPI::DataCopy(w, (__local_mem__ float*)at<float>(b));": lambda u, v: v,
}
NARROWED = """__VEC_SCOPE__ {{
    RegTensor<float> wide; RegTensor<{0}> narrow; MaskReg all = CreateMask<float>();
    LoadAlign(wide, at<float>(a)); Reg::Cast<{0}, float, even>(narrow, wide, all);
    StoreAlign<{0}, StoreDist::DIST_{1}_B32>(at<{0}>(y), narrow, all);
}}"""
NARROW_TYPES = {
    "half": (torch.float16, "PACK"),
    "bfloat16_t": (torch.bfloat16, "PACK"),
    "fp8_e4m3fn_t": (torch.float8_e4m3fn, "PACK4"),
    "fp8_e5m2_t": (torch.float8_e5m2, "PACK4"),
}
WIDENED = """__VEC_SCOPE__ {{
    RegTensor<float> wide; RegTensor<half> narrow;
    LoadAlign<half, LoadDist::{}>(narrow, at<half>(a)); Reg::Cast<float, half, {}>(wide, narrow, CreateMask<half>());
    StoreAlign(at<float>(y), wide, CreateMask<float>());
}}"""
WIDENINGS = {
    ("DIST_UNPACK_B16", "even"): slice(LANES),
    ("DIST_NORM", "even"): slice(0, None, 2),
    ("DIST_NORM", "odd"): slice(1, None, 2),
}
BODIES = {
    **{code: ON_FLOATS.format(code) for code in FLOATS},
    **{name: NARROWED.format(name, way) for name, (_, way) in NARROW_TYPES.items()},
    **{way: WIDENED.format(*way) for way in WIDENINGS},
    "tail": "asc_vf_call<doubled>(at<float>(y), at<float>(a), 150);",
    "long integers": """__VEC_SCOPE__ {
        RegTensor<int64_t, RegTraitNumTwo> u, v; MaskReg all = CreateMask<int64_t, MaskPattern::ALL, RegTraitNumTwo>();
        LoadAlign(u, at<int64_t>(a)); LoadAlign(v, at<int64_t>(b)); Reg::Mul(u, u, v, all);
        StoreAlign(at<int64_t>(y), u, all); }""",
    "unaligned": """__VEC_SCOPE__ {
        RegTensor<float> u; UnalignReg from, to;
        __ubuf__ float* source = at<float>(a) + 3; __ubuf__ float* result = at<float>(y) + 1;
        LoadUnAlignPre(from, source);
        for (uint16_t turn = 0; turn < 3; ++turn) { LoadUnAlign(u, from, source, 50); StoreUnAlign(result, u, to, 50); }
        StoreUnAlignPost(result, to, 0); }""",
}


@pytest.fixture
def compute(lab_950):
    def output(name, *tensors):
        run = lab_950.run_named(BODIES, name, *tensors, top=TOP)
        assert run.findings == []
        return run.output

    return output


@pytest.mark.parametrize("code", FLOATS)
def test_an_instruction_on_floats(compute, code):
    u, v = torch.randn(2, LANES)
    torch.testing.assert_close(compute(code, u, v), FLOATS[code](u, v))


@pytest.mark.parametrize("name", NARROW_TYPES)
def test_a_narrowing_cast_with_a_packing_store(compute, name):
    wide = 20 * torch.randn(LANES)
    expected = wide.to(NARROW_TYPES[name][0])
    assert torch.equal(compute(name, wide, wide, torch.zeros_like(expected)).float(), expected.float())


@pytest.mark.parametrize("way", WIDENINGS, ids=" ".join)
def test_a_widening_cast_takes_every_other_lane(compute, way):
    narrow = torch.randn(2 * LANES).half()
    assert torch.equal(compute(way, narrow, narrow, torch.zeros(LANES)), narrow[WIDENINGS[way]].float())


def test_a_counted_mask_leaves_the_rest_alone(compute):
    a, before = torch.randn(2, 3 * LANES)
    assert torch.equal(compute("tail", a, a, before), torch.cat([2 * a[:150], before[150:]]))


def test_two_registers_hold_long_integers(compute):
    a, b = torch.randint(-(2**31), 2**31, (2, LANES))
    assert torch.equal(compute("long integers", a, b), a * b)


def test_unaligned_loads_and_stores_go_through_their_carry(compute):
    a, before = torch.randn(2, 4 * LANES)
    assert torch.equal(compute("unaligned", a, a, before), torch.cat([before[:1], a[3:153], before[151:]]))
