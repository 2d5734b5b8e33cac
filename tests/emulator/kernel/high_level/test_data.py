"""High-level calls that move, choose or quantise, with the host's own tiling helpers, against torch."""

import torch

HOST = '#include "tiling/tiling_api.h"\nconst auto shape = [](std::vector<int64_t> sizes) { return ge::Shape(sizes); }'
SCRATCH = "auto tmp = work.ReinterpretCast<uint8_t>();"


def close(actual, expected):
    bound = {torch.float16: 3e-3, torch.float32: 2e-6}[actual.dtype]
    torch.testing.assert_close(actual.double(), expected, rtol=bound, atol=bound / 4)


def as_nz(matrices):
    return matrices.unflatten(-1, (-1, 16)).transpose(-2, -3)


def test_unpad_by_nothing_is_a_copy(lab):
    a = torch.randn(64)
    body = "UnPadTiling tiling; UnPadTilingFunc(shape({8, 8}), 0, 4, tiling); UnPad(y, a, {0, 0}, tiling);"
    assert torch.equal(lab.compute(body, a, top=HOST), a)


def test_layouts_and_top_k(lab):
    """The modes go by number, since their names hold a placeholder of the kernel's template."""
    heads = torch.randn(2, 2, 16, 32)  # batches, heads, rows, columns
    body = """
        for (int type = 1; type <= 7; ++type) {
            ConfusionTransposeTiling tiling;
            GetTransposeTilingInfo(type == 7 ? shape({32, 64}) : shape({2, 2, 16, 32}), 1024, 4, type, tiling);
            if (type != 2) Transpose(y[2048 * (type - 1)], a, TransposeType(type), tiling);
        }
        ConfusionTransposeTiling squares; GetTransposeTilingInfo(shape({1, 16, 16, 32}), 1024, 4, 2, squares);
        Transpose(y[16384], b, TransposeType::TRANSPOSE_NZ2NZ_0213, squares);

        auto rest = y[14336]; PadTiling wider, filled; UnPadTiling narrower;
        PadTilingFunc(shape({8, 5}), shape({8, 5}), 1024, 4, wider); Pad(rest, a, {1, 2, 9}, wider);
        PadTilingFunc(shape({8, 8}), shape({8, 6}), 0, 4, filled); Pad(rest[64], a, {0, 2, -3}, filled);
        UnPadTilingFunc(shape({8, 8}), 0, 4, narrower); UnPad(rest[128], a, {0, 3}, narrower);

        const auto& chip = *platform_ascendc::PlatformAscendCManager::GetInstance();
        auto places = rest.ReinterpretCast<int32_t>(), given = work.ReinterpretCast<int32_t>();
        auto finished = work[256].ReinterpretCast<bool>();
        finished.SetValue(0, false); finished.SetValue(1, true); CreateVecIndex(given, 100, 64);
        TopkTiling normal, small;
        TopKTilingFunc(chip, 64, 2, 5, 4, false, TopKMode(0), true, normal);
        TopKTilingFunc(chip, 32, 2, 3, 4, true, TopKMode(1), false, small);
        TopK<A, false, true>(rest[192], places[208], a, {}, finished, 5, normal, {2, 64, 64});
        TopK<A, true, false, false, TopKMode(1)>(rest[224], places[232], a, given, {}, 3, small,
                                                           {2, 32, 32}, false);
        RmsNormTiling rows; GetRmsNormTilingInfo(shape({2, 3, 16}), shape({2, 3, 13}), 1024, 4, rows);
        RmsNorm(rest[256], a, b, 0.25f, rows);"""
    a, many = as_nz(heads).flatten(), torch.randn(16, 16, 32)
    y = lab.compute(body, a, as_nz(many).flatten(), torch.zeros(24576), top=HOST)
    merged = heads.transpose(1, 2).flatten(2)
    layouts = {1: merged, 3: as_nz(heads), 4: heads, 5: merged, 6: as_nz(merged), 7: a.view(32, 64).T}
    for kind, expected in layouts.items():
        assert torch.equal(y.view(-1, 2048)[kind - 1], expected.flatten()), kind
    assert torch.equal(y[16384:], as_nz(many.transpose(0, 1)).flatten())

    rest, pad = y[14336:], torch.nn.functional.pad
    assert torch.equal(rest[:64].view(8, 8), pad(a[:40].view(8, 5), (1, 2), value=9))
    assert torch.equal(rest[64:128].view(8, 8), pad(a[:64].view(8, 8)[:, :6], (0, 2), value=-3))
    assert torch.equal(rest[128:168].view(8, 5), a[:64].view(8, 8)[:, :5])

    rows, gamma = a[:96].view(6, 16)[:, :13].double(), as_nz(many).flatten()[:13].double()
    close(rest[256:352].view(6, 16)[:, :13], torch.nn.functional.rms_norm(rows, (13,), gamma, 0.25))

    largest, smallest = a[:128].view(2, 64).topk(5), a[:64].view(2, 32).topk(3, largest=False)
    places = rest.view(torch.int32)
    assert torch.equal(rest[192:208].view(2, 8)[:, :5], largest.values)
    assert places[208:224].view(2, 8)[:, :5].tolist() == [largest.indices[0].tolist(), [64] * 5]
    assert torch.equal(rest[224:230].view(2, 3), smallest.values)
    assert places[232:238].view(2, 3).tolist() == (smallest.indices + torch.tensor([[100], [132]])).tolist()


def test_a_tiling_that_no_helper_made_is_not_guessed_at(lab):
    run = lab.staged("UnPad(y, a, {0, 3}, UnPadTiling{{8, 8}});", torch.rand(64))
    assert [hazard.kind.name for hazard in run.launch.hazards] == ["unsupported"]


def test_quantising_rounds_in_half(lab):
    a, b = torch.randn(4, 32) * 40, torch.rand(2, 32) * 2
    body = f"""{SCRATCH} AscendQuant(y, a, 1.7f, 0.3f);
               Adds(work[256], b, 0.0f, 32); AscendQuant(y[128], a, tmp, work[256], 0.3f, 32, 128);
               AscendQuant(y[256], a, b, b[32], 32, 32, 128);"""
    y = lab.compute(body, a, b, torch.zeros(3, 4, 32, dtype=torch.int8))
    for actual, scale, offset in zip(
        y, (torch.tensor(1.7), b[0], b[0]), (*torch.tensor([0.3, 0.3]), b[1]), strict=True
    ):
        assert torch.equal(actual, (a.half() * scale.half() + offset.half()).round().clamp(-128, 127).char())


def test_dequantising(lab):
    a, b = torch.randint(-(2**20), 2**20, (64,), dtype=torch.int32), torch.rand(32) / 64
    body = """
        AscendDequant(y.ReinterpretCast<float>(), a, b, {1, 32, 8});
        AscendDequant(y[64].ReinterpretCast<bfloat16_t>(), a, 0.3f, {2, 16, 16});
        AscendDequant(y[96], a, b.ReinterpretCast<uint64_t>(), {2, 16, 16});
        auto bytes = a.ReinterpretCast<int8_t>(); bytes.SetSize(128);
        auto scales = work.ReinterpretCast<half>(); Cast(scales, b, RoundMode::CAST_NONE, 32);
        auto offsets = scales[32]; CreateVecIndex(offsets, half(-9), 32);
        AscendAntiQuant<int8_t, half, false>(y[128], bytes, offsets, scales, 8, {2, 16, 2, 16});
        AscendAntiQuant<int8_t, half, true>(y[256], bytes, offsets, scales, 64, {2, 2, 2, 2});
        AscendAntiQuant<int8_t, bfloat16_t, false>(y[384].ReinterpretCast<bfloat16_t>(), bytes, 0.25f, 3.0f, 8);"""
    y = lab.compute(body, a, b, torch.zeros(512, dtype=torch.float16))
    assert torch.equal(y[:64].view(torch.float32).view(4, 8), a[:32].view(4, 8) * b[:8])
    assert torch.equal(y[64:96].view(torch.bfloat16), (a[:32] * torch.tensor(0.3)).bfloat16())
    assert torch.equal(y[96:128].view(2, 16), (a[:32].view(2, 16) * b[::2]).half())
    packed, scales, offsets = a.view(torch.int8)[:128].half(), b.half(), torch.arange(-9, 23).half()
    by_rows = (packed.view(2, 4, 16) + offsets.view(2, 1, 16)) * scales.view(2, 1, 16)
    assert torch.equal(y[128:256], by_rows.flatten())
    assert torch.equal(y[256:384].view(4, 32), (packed.view(4, 32) + offsets[:4, None]) * scales[:4, None])
    assert torch.equal(y[384:].view(torch.bfloat16), ((packed.float() + 0.25) * 3).bfloat16())


def test_softmax_in_two_parts_and_its_gradient(lab):
    a, b = torch.randn(2, 4, 16) * 3, torch.randn(4, 16)
    top = "constexpr SoftmaxConfig single{true, 0, 0, SoftmaxMode::SOFTMAX_OUTPUT_WITHOUT_BRC}"
    body = """SoftMaxShapeInfo shape{4, 16, 4, 13}; auto tiling = SoftMaxFlashV2TilingFunc(shape, 4, 4, 4096);
              auto sums = y[128], maxima = y[160], corrections = y[192];
              SoftmaxFlashV2<A>(y, sums, maxima, a, corrections, sums, maxima, tiling, shape);
              SoftmaxFlashV2<A, true>(y[64], sums, maxima, a[64], corrections, sums, maxima, tiling, shape);
              SoftmaxGrad(y[224], b, a, tiling, false, shape); SoftmaxGradFront(y[288], b, a, tiling, shape);
              SoftmaxFlashV2<A, false, false, false, false, single>(work, y[320], y[328], a, y, y, y, tiling, shape);
              const uint32_t third = y.ReinterpretCast<uint32_t>().GetValue(330);
              y.SetValue(335, AdjustSoftMaxRes<A, A, false, 1>(y[336], y[328], third, 7, shape));"""
    y, x, grad = lab.compute(body, a, b, torch.zeros(400), top=top), a[..., :13].double(), b[:, :13].double()
    first, second = y[:128].view(2, 4, 16)[..., :13]
    sums, maxima, corrections = y[128:224].view(3, 4, 8)
    whole = torch.cat([*x], 1)
    close(torch.cat([first * corrections[:, 7:], second], 1) / sums[:, 7:], whole.softmax(1))
    close(maxima, whole.amax(1, True).expand(4, 8))
    inner = (grad * x[0]).sum(1, True)
    torch.testing.assert_close(y[224:288].view(4, 16)[:, :13], ((grad - inner) * x[0]).float(), rtol=1e-5, atol=1e-4)
    torch.testing.assert_close(y[288:320].view(4, 8), inner.float().expand(4, 8))
    close(y[328:336], torch.cat([x[0].amax(1), torch.tensor([0, 0, 0, 1])]))
    assert y[336:].view(4, 16).mean(1).tolist() == [0, 0, 7, 0]


def test_masks_of_bytes_and_further_forms(lab):
    a, mask = torch.randn(64).half(), torch.randint(0, 3, (4, 32), dtype=torch.uint8) * 100
    body = f"""{SCRATCH} SelectWithBytesMaskShapeInfo shape{{4, 16, 32}};
        Select<A, B, false>(y, a, A(5), b, tmp, shape); SelectWithBytesMask(y[64], A(5), a, b, tmp, shape);
        Exp<A, 12>(y[128], a, tmp, 64); Exp<A, 0>(y[192], a, 64); Axpy(y[256], a, A(3), tmp, 64);
        GeGLU(y[320], a, a); GeGLU(y[384], a, a, tmp); SwiGLU(y[448], a, a, 1.0f, tmp);"""
    y, x, chosen = lab.compute(body, a, mask, torch.ones(8, 64).half()), a.double(), mask[:, :16].flatten() != 0
    gated = x * torch.nn.functional.gelu(x, approximate="tanh")
    expected = [x.where(~chosen, 5), x.where(chosen, 5), x.exp(), x.exp(), 3 * x + 1, gated, gated, x * x * x.sigmoid()]
    close(y, torch.stack(expected))
