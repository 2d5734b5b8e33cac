"""The Cube's loads, Mmad and Fixpipe, against torch. L0A and L0B are seen through the product that is made of them."""

import struct

import pytest
import torch
from support.matrices import in_nz, in_zn, in_zz, whole

M, N, K = 32, 64, 96
HALF_OF_A_PART = 1 << 15  # each argument has a factor, and this many bytes on, a bias or scales

TOP = """
constexpr int M = 32, N = 64, K = 96, PART = 1 << 16, EXTRA = PART + PART / 2;
template <typename T> void take_a(int bytes = M * K * sizeof(T)) {
    LoadData(l0a<T>(), l1<T>(), LoadData2DParams(0, bytes / 512, 1, 0, 0, false, 0));
}
template <typename T> void take_b(int bytes = K * N * sizeof(T)) {
    LoadData(l0b<T>(), l1<T>(PART), LoadData2DParams(0, bytes / 512, 1, 0, 0, false, 0));
}
template <typename T, typename Sum> void multiply(MmadParams params = {M, N, K, 0, false, true}) {
    settle();
    Mmad(l0c<Sum>(), l0a<T>(), l0b<T>(), params);
    settle();
}
template <typename T, typename Sum> void plain_product() { take_a<T>(); take_b<T>(); multiply<T, Sum>(); }
inline FixpipeParamsV220 all_of_it(QuantMode_t mode = NoQuant) {
    FixpipeParamsV220 params(N, M, M, N, false);
    params.quantPre = mode;
    return params;
}
template <typename Sum> void store(GM_ADDR result) { Fixpipe(gm<Sum>(result), l0c<Sum>(), all_of_it()); }
template <typename T> LoadData3DParamsV2<T> window(int height, int width, int rows, int columns) {
    LoadData3DParamsV2<T> params;
    params.l1H = 1, params.l1W = height, params.channelSize = width;
    params.mExtension = rows, params.kExtension = columns;
    return params;
}
"""
STAGE = """
DataCopy(l1<uint8_t>(), gm<uint8_t>(first), DataCopyParams(1, PART / 32, 0, 0));
DataCopy(l1<uint8_t>(PART), gm<uint8_t>(second), DataCopyParams(1, PART / 32, 0, 0));
const uint64_t word = gm<uint64_t>(second).GetValue(PART / 16);
settle();
"""
THEN_HALVES = "settle(); multiply<half, float>(); store<float>(result);"
BIAS = """
    take_a<half>(); take_b<half>();
    const auto bias = in<float>(TPosition::C2);
    DataCopy(bias, l1<{0}>(EXTRA), DataCopyParams(1, N * sizeof({0}) / 64, 0, 0));
    settle();
    Mmad(l0c<float>(), l0a<half>(), l0b<half>(), bias, MmadParams(M, N, K, 0, false, {1}));
    settle();
    store<float>(result);
"""
CONVERTED = (
    "plain_product<{}, {}>(); auto p = all_of_it({}); p.deqScalar = word; Fixpipe(gm<{}>(result), l0c<{}>(), p);"
)
TYPES = {
    "half": (torch.float16, "float"),
    "bfloat16_t": (torch.bfloat16, "float"),
    "float": (torch.float32, "float"),
    "int8_t": (torch.int8, "int32_t"),
}
BODIES = {
    **{name: f"plain_product<{name}, {sums}>(); store<{sums}>(result);" for name, (_, sums) in TYPES.items()},
    "int4": """
        take_a<int8_t>(M * 128 / 2); take_b<int8_t>(128 * N / 2);
        multiply<int4b_t, int32_t>({M, N, 128, 0, false, true}); store<int32_t>(result);""",
    "ragged": """
        take_a<half>(); take_b<half>(); multiply<half, float>({M - 3, N - 5, K - 7, 0, false, true});
        Fixpipe(gm<float>(result), l0c<float>(), FixpipeParamsV220(N - 5, M - 3, M, N, false));""",
    "one row": """
        take_a<half>(); take_b<half>(); multiply<half, float>({1, N, K, 0, false, true});
        Fixpipe(gm<float>(result), l0c<float>(), FixpipeParamsV220(N, 1, 16, N, false));""",
    "added": "plain_product<half, float>(); multiply<half, float>({M, N, K, 0, false, false}); store<float>(result);",
    "bias": BIAS.format("float", "false"),
    "bias of halves": BIAS.format("half", "false"),
    "bias and a fresh sum": BIAS.format("float", "true"),
    "hf32": "SetHF32Mode(true); plain_product<float, float>(); store<float>(result);",
    "from nd": f"""
        DataCopy(l1<half>(), gm<half>(first), Nd2NzParams(1, M, K - 4, 0, K + 8, M, 1, 0)); settle();
        for (int band = 0; band < M / 16; ++band)
            LoadData(l0a<half>()[band * 16 * K], l1<half>(), LoadData2DParams(band, K / 16, M / 16, 0, 0, false, 0));
        take_b<half>(); {THEN_HALVES}""",
    "gaps": f"""
        for (int down = 0; down < K / 16; ++down)
            LoadData(l0a<half>()[down * 256], l1<half>(), LoadData2DParams(down * 2, 2, 1, 0, K / 16 - 1, false, 0));
        take_b<half>(); {THEN_HALVES}""",
    "transposed fractals": f"""
        for (int band = 0; band < K / 16; ++band)
            LoadData(l0b<half>()[band * 16 * N], l1<half>(PART), LoadData2DParams(band, N / 16, K / 16, 0, 0, true, 0));
        take_a<half>(); {THEN_HALVES}""",
    "transposed bytes": "LoadData(l0b<int8_t>(), l1<int8_t>(PART), LoadData2DParams(0, 1, 1, 0, 0, true, 0));",
    "squares of bytes": """
        for (int band = 0; band < K / 32; ++band)
            LoadDataWithTranspose(l0b<int8_t>()[band * 32 * N], l1<int8_t>(PART),
                                  {uint16_t(band), N / 32, K / 32, 1, 0});
        take_a<int8_t>(); multiply<int8_t, int32_t>(); store<int32_t>(result);""",
    "window": f"""
        auto p = window<half>(M + 16, K + 32, M, K); p.mStartPt = 16, p.kStartPt = 32;
        LoadData(l0a<half>(), l1<half>(), p); take_b<half>(); {THEN_HALVES}""",
    "window into l0b": f"""
        LoadData(l0b<half>(), l1<half>(PART), window<half>(K, N, K, N)); take_a<half>(); {THEN_HALVES}""",
    "convolution": """
        auto p = window<half>(0, 16, M, 144); p.l1H = 4, p.l1W = 8, p.filterH = p.filterW = 3;
        for (auto& side : p.padList) side = 1;
        LoadData(l0a<half>(), l1<half>(), p); take_b<half>(144 * N * 2);
        multiply<half, float>({M, N, 144, 0, false, true}); store<float>(result);""",
    "filled": f"Fill(l0a<half>(), InitConstValueParams<half>(1, M * K / 256, 0, 2)); take_b<half>(); {THEN_HALVES}",
    "nz": """
        plain_product<half, float>(); auto p = all_of_it(); p.dstStride = M * 16 * 4 / 32;
        Fixpipe<float, float, CFG_NZ>(gm<float>(result), l0c<float>(), p);""",
    "relu": """
        plain_product<half, float>(); auto p = all_of_it(); p.reluEn = true;
        Fixpipe(gm<float>(result), l0c<float>(), p);""",
    "atomic": "plain_product<half, float>(); SetAtomicAdd<float>(); store<float>(result); SetAtomicNone();",
    "to half": CONVERTED.format("float", "float", "F322F16", "half", "float"),
    "to bfloat16": CONVERTED.format("float", "float", "F322BF16", "bfloat16_t", "float"),
    "not converted": CONVERTED.format("float", "float", "NoQuant", "half", "float"),
    "scaled": CONVERTED.format("int8_t", "int32_t", "DEQF16", "half", "int32_t"),
    "to bytes": CONVERTED.format("int8_t", "int32_t", "REQ8", "int8_t", "int32_t"),
    "scaled by column": """
        plain_product<int8_t, int32_t>();
        Fixpipe(gm<half>(result), l0c<int32_t>(), l1<uint64_t>(EXTRA), all_of_it(VDEQF16));""",
    "as a copy": """
        plain_product<half, float>(); SetFixpipeNz2ndFlag(1, 0, 0);
        DataCopy(gm<float>(result), l0c<float>(), DataCopyCO12DstParams(N, M, N, M, NoQuant, 0, false, true));""",
}


def as_argument(factor, extra=None):
    argument = torch.zeros(2, HALF_OF_A_PART, dtype=torch.uint8)
    for place, tensor in zip(argument, (factor, extra), strict=True):
        if tensor is not None:
            place[: tensor.nbytes] = tensor.contiguous().flatten().view(torch.uint8)
    return argument


@pytest.fixture
def run(lab):
    def run(name, a, b, out, extra=None):
        bodies = [f"{STAGE}{body}\nsettle();" for body in BODIES.values()]
        return lab.run_cube(bodies, list(BODIES).index(name), as_argument(a), as_argument(b, extra), out, top=TOP)

    return run


@pytest.fixture
def check(run):
    def check(name, a, b, expected, extra=None):
        done = run(name, a, b, torch.zeros(expected.shape, dtype=expected.dtype), extra)
        assert done.findings == []
        torch.testing.assert_close(done.output, expected, rtol=0, atol=0)

    return check


def factors(dtype=torch.float16):
    """Returns both factors as L0A and L0B hold them, and their product."""
    a, b, line = whole(M, K, dtype=dtype), whole(K, N, dtype=dtype), 32 // dtype.itemsize
    return in_zz(a, line), in_zn(b, line), product(a, b)


def product(a, b):
    return (a.float() @ b.float()).to(torch.float32 if a.is_floating_point() else torch.int32)


def words_of(*scales, offset=0, is_signed=False):
    bits = [struct.unpack("I", struct.pack("f", scale))[0] for scale in scales]
    return torch.tensor([scale | (offset & 0x1FF) << 37 | is_signed << 46 for scale in bits])


@pytest.mark.parametrize("name", TYPES)
def test_mmad_takes_zz_and_zn_in_every_type(check, name):
    check(name, *factors(TYPES[name][0]))


def test_int4_has_two_elements_in_a_byte(check):
    a, b = whole(M, 128, dtype=torch.int8), whole(128, N, dtype=torch.int8)
    packed = [nibbles[..., ::2] & 15 | nibbles[..., 1::2] << 4 for nibbles in (in_zz(a, 64), in_zn(b, 64))]
    check("int4", *packed, product(a, b))


def test_what_lies_beyond_m_n_and_k_takes_no_part(check):
    a, b, expected = whole(M, K), whole(K, N), torch.zeros(M, N)
    expected[:-3, :-5] = product(a[:-3, :-7], b[:-7, :-5])
    check("ragged", in_zz(a), in_zn(b), expected)


def test_a_single_row_is_read_as_it_lies(check):
    a, b = whole(1, K), whole(K, N)
    check("one row", a, in_zn(b), product(a, b))


def test_a_sum_goes_on_from_l0c(check):
    a, b, once = factors()
    check("added", a, b, 2 * once)


@pytest.mark.parametrize(
    ("name", "dtype", "times"),
    [("bias", torch.float32, 1), ("bias of halves", torch.float16, 1), ("bias and a fresh sum", torch.float32, 0)],
)
def test_a_bias_starts_every_row_unless_the_sum_starts_from_zero(check, name, dtype, times):
    (a, b, expected), bias = factors(), whole(N, dtype=dtype)
    check(name, a, b, expected + times * bias, bias)


def test_hf32_rounds_the_factors(check):
    a, b, expected = factors(torch.float32)
    check("hf32", a * (1 + 2.0**-15), b, expected)


def test_a_copy_to_nz_skips_the_pitch_and_fills_each_row_with_zeros(check):
    a, b = whole(M, K + 8), whole(K, N)
    check("from nd", a, in_zn(b), product(a[:, : K - 4], b[:-4]))


def test_a_load_leaves_gaps_between_its_fractals(check):
    a, b = whole(M, K), whole(K, N)
    check("gaps", in_nz(a), in_zn(b), product(a, b))


@pytest.mark.parametrize(
    ("name", "dtype"),
    [("transposed fractals", torch.float16), ("window into l0b", torch.float16), ("squares of bytes", torch.int8)],
)
def test_a_transposing_load_makes_zn_of_nz(check, name, dtype):
    a, b, line = whole(M, K, dtype=dtype), whole(K, N, dtype=dtype), 32 // dtype.itemsize
    check(name, in_zz(a, line), in_nz(b, line), product(a, b))


def test_a_load_with_a_filter_of_one_takes_a_window(check):
    a, b = whole(M + 16, K + 32), whole(K, N)
    check("window", in_nz(a), in_zn(b), product(a[16:, 32:], b))


def test_a_load_with_a_wider_filter_makes_a_convolution(check):
    image, weights = whole(16, 4, 8), whole(N, 16, 3, 3)
    expected = torch.nn.functional.conv2d(image.float(), weights.float(), padding=1).flatten(1).T
    check("convolution", image.permute(1, 2, 0), in_zn(weights.permute(2, 3, 1, 0).flatten(0, 2)), expected)


def test_fill_counts_fractals_in_l0(check):
    b = whole(K, N)
    check("filled", whole(M, K), in_zn(b), product(torch.full((M, K), 2.0), b))


@pytest.mark.parametrize(("name", "change"), [("nz", in_nz), ("relu", torch.relu), ("as a copy", torch.clone)])
def test_the_ways_out_of_l0c(check, name, change):
    a, b, sums = factors()
    check(name, a, b, change(sums))


def test_an_atomic_store_adds_to_what_is_there(run):
    a, b, sums = factors()
    assert torch.equal(run("atomic", a, b, torch.ones(M, N)).output, sums + 1)


@pytest.mark.parametrize(("name", "dtype"), [("to half", torch.float16), ("to bfloat16", torch.bfloat16)])
def test_a_sum_is_rounded_once_to_even(check, name, dtype):
    a, b, sums = factors(torch.float32)
    assert not torch.equal((sums * 65).to(dtype).float(), sums * 65)
    check(name, a * 65, b, (sums * 65).to(dtype))


def test_a_scale_loses_its_low_13_bits(check):
    a, b, sums = factors(torch.int8)
    check("scaled", a, b, (sums * 0.25).half(), words_of(0.25 * (1 + 2.0**-10 - 2.0**-23)))


def test_each_column_has_its_scale(check):
    (a, b, sums), scales = factors(torch.int8), 2.0 ** (torch.arange(N) % 5 - 2)
    check("scaled by column", a, b, (sums * scales).half(), words_of(*scales.tolist()))


def test_bytes_get_their_offset_and_saturate(check):
    a, b, sums = factors(torch.int8)
    assert sums.max() > 70
    check("to bytes", a, b, (2 * sums - 7).clamp(-128, 127).to(torch.int8), words_of(2, offset=-7, is_signed=True))


@pytest.mark.parametrize("name", ["transposed bytes", "not converted"])
def test_a_mode_that_does_not_fit_the_types_is_an_error(run, name):
    a, b, _ = factors(torch.float32)
    assert run(name, a, b, torch.zeros(M, N).half()).kinds == [("cube-contract", "error")]
