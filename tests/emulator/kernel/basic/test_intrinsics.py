"""Intrinsics on raw pointers, and instructions as template arguments, against torch."""

import torch

AT = "template <typename T> __ubuf__ T* at(const LocalTensor<T>& tensor) { return (__ubuf__ T*)tensor.GetPhyAddr(); }"


def test_arithmetic_obeys_the_mask_register_and_the_strides(lab):
    a, b = torch.randn(2, 128)
    body = """
        SetVectorMask<float>(40);
        vsub(at(y), at(a), at(b), 2, 1, 1, 1, 8, 8, 0);
        vmuls(at(y[128]), at(a), 3.0f, 1, 1, 1, 8, 8);
        vector_dup(at(y[192]), 7.0f, 1, 1, 1, 8, 8);
        copy_ubuf_to_ubuf(at(y[256]), at(b), 0, 2, 1, 3, 0);"""
    expected = torch.zeros(5, 64)
    expected[:4, :40] = torch.stack([a[:40] - b[:40], a[64:104] - b[:40], 3 * a[:40], torch.full([40], 7.0)])
    expected[4, :16] = torch.cat([b[:8], b[32:40]])
    assert torch.equal(lab.compute(body, a, b, torch.zeros(320), top=AT), expected.flatten())


def test_both_ways_of_transposing(lab):
    a = torch.arange(256, dtype=torch.int16)
    body = """
        vtranspose(at(y), at(a));
        uint64_t to[16], from[16];
        for (int i = 0; i < 16; ++i) to[i] = y[256 + 16 * i].GetPhyAddr(), from[i] = a[16 * i].GetPhyAddr();
        set_va_reg_sb(VA0, to); set_va_reg_sb(VA1, to + 8); set_va_reg_sb(VA2, from); set_va_reg_sb(VA3, from + 8);
        scatter_vnchwconv_b16(VA0, VA2, 1, 0, 0);"""
    y = lab.compute(body, a, out=torch.zeros(512, dtype=torch.int16), top=AT)
    assert torch.equal(y, a.view(16, 16).T.flatten().repeat(2))


def test_instructions_have_the_documented_types_and_constants_need_no_definition(lab):
    top = """
        using Tensor = const LocalTensor<float>&;
        template <void (*call)(Tensor, Tensor, const int32_t&)> void unary(Tensor y, Tensor a) { call(y, a, 8); }
        struct Sizes { static const int32_t kCount = 8; };"""
    body = """
        unary<Abs>(y, a);
        void (*scaled)(Tensor, Tensor, const float&, const int32_t&) = Muls;
        void (*masked)(Tensor, Tensor, Tensor, uint64_t, uint8_t, const BinaryRepeatParams&) = Div;
        scaled(y[8], a, 2, 8);
        masked(y[16], a, b, 8, 1, {});
        Adds(y[24], a, 1.0f, Sizes::kCount);"""
    a, b = torch.randn(2, 8)
    assert torch.equal(lab.compute(body, a, b, torch.zeros(32), top=top), torch.cat([a.abs(), 2 * a, a / b, a + 1]))
