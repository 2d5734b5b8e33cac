"""The mask and bit-mask forms, with repeats and strides, against an index calculation in torch."""

import pytest
import torch
import torch.nn.functional as F

BITS = (0xF0F0_0000_1234_5679, 0x8000_0000_0000_FF01)
REPEATS, SIZE = 3, 1024
# Block and repeat strides.
DST, FIRST, SECOND = (2, 16), (1, 9), (3, 0)

BINARY = {
    "Add": lambda y, a, b: a + b,
    "Sub": lambda y, a, b: a - b,
    "Mul": lambda y, a, b: a * b,
    "Max": lambda y, a, b: torch.maximum(a, b),
    "Min": lambda y, a, b: torch.minimum(a, b),
}
REAL_BINARY = {
    "Div": lambda y, a, b: a / b,
    "MulAddDst": lambda y, a, b: a * b + y,
    "FusedMulAdd": lambda y, a, b: a * y + b,
    "FusedMulAddRelu": lambda y, a, b: (a * y + b).relu(),
    "AddRelu": lambda y, a, b: (a + b).relu(),
    "SubRelu": lambda y, a, b: (a - b).relu(),
}
WITH_SCALAR = {
    "Adds": lambda y, a, b: a + 3,
    "Muls": lambda y, a, b: a * 3,
    "Maxs": lambda y, a, b: a.clamp(min=3),
    "Mins": lambda y, a, b: a.clamp(max=3),
}
REAL_WITH_SCALAR = {"LeakyRelu": lambda y, a, b: F.leaky_relu(a, 3), "Axpy": lambda y, a, b: y + 3 * a}
REAL_UNARY = {
    "Abs": lambda y, a, b: a.abs(),
    "Relu": lambda y, a, b: a.relu(),
    "Exp": lambda y, a, b: a.exp(),
    "Ln": lambda y, a, b: a.log(),
    "Sqrt": lambda y, a, b: a.sqrt(),
}


def places(dtype, strides, lanes):
    per_block = 32 // dtype.itemsize
    block, repeat = strides
    starts = torch.arange(REPEATS)[:, None] * repeat * per_block
    return (starts + lanes // per_block * block * per_block + lanes % per_block).flatten()


def calls_for(dtype):
    two = f"{{{DST[0]}, {FIRST[0]}, {SECOND[0]}, {DST[1]}, {FIRST[1]}, {SECOND[1]}}}"
    one = f"{{{DST[0]}, {FIRST[0]}, {DST[1]}, {FIRST[1]}}}"
    binary, with_scalar, unary = dict(BINARY), dict(WITH_SCALAR), {"Copy": lambda y, a, b: a}
    if dtype.is_floating_point:
        binary, with_scalar, unary = binary | REAL_BINARY, with_scalar | REAL_WITH_SCALAR, unary | REAL_UNARY
    else:
        with_scalar["ShiftRight"] = lambda y, a, b: a >> 3
    if dtype == torch.int16:
        binary |= {"And": lambda y, a, b: a & b, "Or": lambda y, a, b: a | b}
        unary["Not"] = lambda y, a, b: ~a
    return {
        **{f"{name}(DST, a, b, MASK, {REPEATS}, {two})": model for name, model in binary.items()},
        **{f"{name}(DST, a, (A)3, MASK, {REPEATS}, {one})": model for name, model in with_scalar.items()},
        **{f"{name}(DST, a, MASK, {REPEATS}, {one})": model for name, model in unary.items()},
        f"Duplicate(DST, (A)3, MASK, {REPEATS}, {DST[0]}, {DST[1]})": lambda y, a, b: torch.full_like(a, 3),
    }


@pytest.mark.parametrize("by_bits", [False, True], ids=["mask", "bits"])
@pytest.mark.parametrize("dtype", [torch.float16, torch.float32, torch.int16, torch.int32], ids=str)
def test_lane_instructions(lab, dtype, by_bits):
    width = 256 // dtype.itemsize
    lanes = torch.tensor([i for i in range(width) if (BITS[i // 64] >> i % 64 & 1 if by_bits else i < 45)])
    calls = calls_for(dtype)
    scale = 2 if dtype.is_floating_point else 50
    a, b, out = ((torch.randn(shape) * scale).to(dtype) for shape in (SIZE, SIZE, (len(calls), SIZE)))
    body = f"uint64_t bits[2] = {{{BITS[0]}u, {BITS[1] if width == 128 else 0}u}};\n" + "".join(
        f"{call.replace('DST', f'y[{SIZE * row}]').replace('MASK', 'bits' if by_bits else '45')};\n"
        for row, call in enumerate(calls)
    )
    written = places(dtype, DST, lanes)
    for (call, model), before, after in zip(calls.items(), out, lab.compute(body, a, b, out), strict=True):
        expected = before.clone()
        expected[written] = model(before[written], a[places(dtype, FIRST, lanes)], b[places(dtype, SECOND, lanes)])
        torch.testing.assert_close(after, expected, equal_nan=True, msg=call)


def test_reductions_obey_bit_masks_and_strides(lab):
    a = torch.randint(-99, 99, (SIZE,)).float()
    lanes = torch.tensor([i for i in range(64) if BITS[0] >> i & 1])
    rows = a[places(a.dtype, (2, 17), lanes)].view(REPEATS, -1)
    body = f"""uint64_t bits[2] = {{{BITS[0]}u, 0}};
               WholeReduceSum(y, a, bits, 3, 2, 2, 17); WholeReduceMax(y[8], a, bits, 3, 1, 2, 17);
               BlockReduceMin(y[16], a, 1, bits, 1, 2, 17);
               ReduceMin(y[24], a, work, bits, 3, 8); ReduceSum(y[25], a, work, bits, 3, 8);
               float value, index; WholeReduceMin(work, a, bits, 3, 1, 2, 17); GetReduceMaxMinCount(value, index);
               y.SetValue(26, value); ReduceSum(work, a, work, 100); y.SetValue(27, GetAccVal<A>());
               SetVectorMask<A>(64); vcadd((A*)y[32].GetPhyAddr(), (A*)a.GetPhyAddr(), 2, 1, 1, 8, false);"""
    y = lab.compute(body, a, out=torch.full((40,), 7.0))
    assert y[:5].tolist() == [rows[0].sum(), 7, rows[1].sum(), 7, rows[2].sum()]
    assert y[8:14:2].tolist() == rows.amax(1).tolist()
    assert y[9:14:2].view(torch.int32).tolist() == lanes[rows.argmax(1)].tolist()
    blocks = [rows[0][lanes // 8 == block] for block in range(8)]
    assert y[16:24].tolist() == [block.min() if len(block) else 7 for block in blocks]
    dense = a[places(a.dtype, (1, 8), lanes)]
    assert y[24:28].tolist() == [dense.min(), dense.sum(), rows.min(), a[:100].sum()]
    assert y[32:34].tolist() == a[:128].view(2, 64).sum(1).tolist()


def test_the_mask_register_serves_calls_that_set_none(lab):
    a = torch.randn(3, 64)
    body = """SetVectorMask<A>(0, 0b101); Abs<A, false>(y, a, MASK_PLACEHOLDER, 1, {});
              Abs(y[64], a[64], 5); Abs<A, false>(y[128], a[128], MASK_PLACEHOLDER, 1, {});"""
    chosen = torch.stack([(torch.arange(64) == 0) | (torch.arange(64) == 2), torch.arange(64) < 5, torch.ones(64) > 0])
    assert torch.equal(lab.compute(body, a), a.abs() * chosen)


def test_a_cast_covers_the_wider_types_lanes(lab):
    a = torch.randn(2, 64)
    expected = torch.zeros(2, 64).half()
    expected[:, :50] = a[:, :50]
    assert torch.equal(
        lab.compute("Cast(y, a, RoundMode::CAST_RINT, 50, 2, {1, 1, 4, 8});", a, out=expected * 0), expected
    )


@pytest.mark.parametrize("dtype", [torch.float16, torch.float32], ids=str)
def test_comparisons_pack_their_bits_lowest_first(lab, dtype):
    a, b = torch.randint(0, 3, (256,)).to(dtype), torch.randint(0, 3, (256,)).to(dtype)
    a[5] = float("nan")
    relations = {"LT": a < b, "GT": a > b, "EQ": a == b, "LE": a <= b, "GE": a >= b, "NE": (a < b) | (a > b)}
    width = 256 // dtype.itemsize
    body = "".join(f"Compare(y[{32 * row}], a, b, CMPMODE::{name}, 256);" for row, name in enumerate(relations))
    body += f"Compare(y[192], a, b, CMPMODE::LT, {width}, {256 // width}, {{1, 1, 1, 8, 8, 0}});"
    body += f"Compares(y[224], a, (A)1, CMPMODE::GE, {width}, {256 // width}, {{1, 1, 8, 8}});"
    packed = lab.compute(body, a, b, torch.zeros(8, 32, dtype=torch.uint8))
    bits = (packed[:, :, None] >> torch.arange(8) & 1).view(8, 256).bool()
    assert torch.equal(bits, torch.stack([*relations.values(), a < b[:width].repeat(256 // width), a >= 1]))


def test_compare_drops_what_does_not_fill_a_repeat(lab):
    run = lab.staged("Compare(y, a, a, CMPMODE::EQ, 100);", torch.ones(128), out=torch.zeros(32, dtype=torch.uint8))
    assert run.output.tolist() == [255] * 8 + [0] * 24
    assert run.kinds == [("narrow-field", "warning")]


def test_select_reuses_its_bits_in_mode_0_and_consumes_them_otherwise(lab):
    a, packed = torch.rand(128) + 1, torch.randint(0, 256, (32,), dtype=torch.uint8)
    bits = (packed[:, None] >> torch.arange(8) & 1).flatten()
    call = "Select(y[{}], b, a, y[{}], SELMODE::{}, 64, 2, {{1, 1, 1, 8, 8, 8}});"
    body = call.format(0, 0, "VSEL_CMPMASK_SPR") + call.format(128, 128, "VSEL_TENSOR_TENSOR_MODE")
    reused, consumed = lab.compute(body, a, packed, torch.zeros(2, 128))
    assert torch.equal(reused, a * bits[:64].repeat(2))
    assert torch.equal(consumed, a * bits[:128])


def test_logic_on_32_bit_tensors_counts_16_bit_lanes(lab):
    a, b = (torch.randint(-(2**31), 2**31, (16,), dtype=torch.int32) for _ in range(2))
    assert lab.compute("And(y, a, b, 16);", a, b).tolist() == [*(a & b)[:8].tolist(), *[0] * 8]


def test_logic_on_bytes_counts_16_bit_lanes(lab):
    a, b = (torch.randint(256, (32,), dtype=torch.uint8) for _ in range(2))
    assert lab.compute("Or(y, a, b, 4);", a, b).tolist() == [*(a | b)[:8].tolist(), *[0] * 24]


def test_the_index_of_a_half_maximum_may_be_read_as_a_wider_integer(lab):
    body = """ReduceMax(work, a, work[16], 128, true);
              struct { half index; int16_t next; } both{work.GetValue(1), -1}; half& index = both.index;
              y.SetValue(0, *reinterpret_cast<int32_t*>(&index)); y.SetValue(1, *(uint16_t*)&index);"""
    values = torch.zeros(128, dtype=torch.float16).index_fill(0, torch.tensor(77), 1)
    assert lab.compute(body, values, out=torch.zeros(8, dtype=torch.int32))[:2].tolist() == [77, 77]


def test_shifts_are_logical_for_unsigned_types(lab):
    a = torch.randint(-(2**31), 2**31, (8,), dtype=torch.int32)
    body = """auto to = y.ReinterpretCast<uint32_t>(); auto from = a.ReinterpretCast<uint32_t>();
              ShiftRight(to, from, 5u, 8); ShiftLeft(to[8], from, 5u, 8);"""
    right, left = lab.compute(body, a, out=torch.zeros(2, 8, dtype=torch.int32))
    assert right.tolist() == (a.long() % 2**32 >> 5).tolist()
    assert torch.equal(left, a << 5)


def test_a_tensor_may_be_given_a_raw_address(lab):
    body = """LocalTensor<float> other; TBuffAddr address = a.address_; address.bufferAddr += 32;
              other.SetAddr(address); Adds(y, other, 0.0f, 8);"""
    assert torch.equal(lab.compute(body, torch.arange(16.0), out=torch.zeros(8)), torch.arange(8.0, 16.0))
