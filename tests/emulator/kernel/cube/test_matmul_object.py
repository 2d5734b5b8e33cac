"""The Matmul object on a cube core, against torch."""

import pytest
import torch
from support.matmul_kernels import (
    COMMON,
    CONTRACT,
    DOWN_FIRST,
    RACE,
    K,
    Kernel,
    M,
    N,
    check,
    factors,
    is_refused,
    pieces,
    product,
    result,
)
from support.matrices import in_nz, whole

ON_CUBE = Kernel(
    "#define ASCENDC_CUBE_ONLY"
    + COMMON
    + """
constexpr MatmulConfig kRelu = with(&MatmulConfig::enableRelu), kLong = with(&MatmulConfig::intrinsicsCheck);
constexpr MatmulConfig kSplit = with(&MatmulConfig::isEnableChannelSplit);
constexpr MatmulConfig kSliced = with(&MatmulConfig::isPartialOutput, true, CFG_MDL);
constexpr MatmulConfig kNoFlag = with(&MatmulConfig::enUnitFlag, false);
constexpr MatmulConfig kShaped = GetMMConfig<MatmulConfigMode::CONFIG_MDL>(MatmulShapeParams{48, 64, 48, 16, 16, 16});
constexpr MatmulConfig kSmall = GetMMConfig<MatmulConfigMode::CONFIG_NORM>(MatmulShapeParams{16, 16, 48, 16, 16, 16});
constexpr auto kStatic = GetMatmulApiTiling<Half, Half, Real, Real>(kShaped);
constexpr auto kNoTail = GetMatmulApiTiling<Half, Half, Real, Real>(with(&MatmulConfig::enableSetTail, false, kShaped));
constexpr auto kOnePiece = GetMatmulApiTiling<Half, Half, Real, Real>(kSmall);
void load_upside_down(const LocalTensor<int8_t>& to, const __gm__ void* from, int row, int column, int rows, int depth,
                      uint64_t pitch, uint64_t last) {
    const auto a = part<half>((GM_ADDR)from, 0)[(last - row) * 16 * pitch + column * 16];
    DataCopy(to.ReinterpretCast<half>(), a, Nd2NzParams(1, rows, depth, 0, pitch, 16, 1, 0));
}
""",
    "",
    {
        "plain": "OBJECT(Half, Half, Real) OPERANDS(half) if (option) mm.SetBias(bias); mm.IterateAll(y); mm.End();",
        "narrow": """OBJECT(InGm<bfloat16_t>, InGm<bfloat16_t>, InGm<bfloat16_t>, Real, kRelu)
            OPERANDS(bfloat16_t) mm.IterateAll(part<bfloat16_t>(result, 0));""",
        "turned": """OBJECT(InGm<float, true>, InGm<float, true>, Real)
            mm.SetTensorA(part<float>(first, 0), option & 1); mm.SetTensorB(part<float>(first, 1), option & 2);
            mm.IterateAll(y);""",
        "undeclared turn": """OBJECT(Real, Real, Real)
            mm.SetTensorA(part<float>(first, 0), true); mm.SetTensorB(part<float>(first, 1)); mm.IterateAll(y);""",
        "window": """OBJECT(Half, Half, Real) mm.SetOrgShape(40, 56, 48, 48, 20);
            mm.SetTail(9, 7); mm.SetTail(-1, 20, option); OPERANDS(half) mm.IterateAll(y);""",
        "sequential": """OBJECT(Half, Half, Real) OPERANDS(half)
            for (int i = 0; mm.Iterate(); ++i) mm.GetTensorC(y[256 * i], 0, true);""",
        "sliced": """OBJECT(Half, Half, Real, Real, kSliced) OPERANDS(half)
            for (int i = 0; mm.Iterate(); ++i) mm.GetTensorC(y[256 * i], 0, true);""",
        "twice": """OBJECT(Half, Half, Real) OPERANDS(half) mm.IterateAll(y);
            if (option) mm.SetTensorA(part<half>(first, 3));
            mm.IterateAll(y, option);""",
        "partial sums": """OBJECT(Half, Half, Real) OPERANDS(half) mm.SetBias(bias);
            if (option & 1) mm.Iterate();
            if (option & 2) { mm.SetTensorA(a); mm.Iterate(true); }
            mm.GetTensorC(y);""",
        "fractals in": """OBJECT(InGm<half, false, CubeFormat::NZ>, InGm<half, true, CubeFormat::NZ>, Real)
            mm.SetTensorA(a); mm.SetTensorB(b, option); mm.IterateAll(y);""",
        "fractals out": "OBJECT(Half, Half, InGm<float, false, CubeFormat::NZ>, Real) OPERANDS(half) mm.IterateAll(y);",
        "split": """OBJECT(Half, Half, InGm<float, false, CubeFormat::NZ>, Real, kSplit)
            OPERANDS(half) mm.IterateAll(y);""",
        "aligned": "OBJECT(Half, Half, InGm<float, false, CubeFormat::ND_ALIGN>) OPERANDS(half) mm.IterateAll(y);",
        "scaled": """OBJECT(InGm<int8_t>, InGm<int8_t>, Half, InGm<int32_t>) OPERANDS(int8_t)
            if (option == 1) mm.SetQuantScalar(0x3f000000);
            if (option == 2) mm.SetQuantVector(part<uint64_t>(first, 2));
            mm.IterateAll(part<half>(result, 0));""",
        "nibbles": """OBJECT(InGm<int4b_t>, InGm<int4b_t>, InGm<int32_t>) OPERANDS(int4b_t)
            mm.IterateAll(part<int32_t>(result, 0));""",
        "sparse": """using Sparse = SparseMatmulType<TPosition::GM, TPosition::GM, CubeFormat::ND, int8_t, true>;
            OBJECT(InGm<int8_t>, Sparse, InGm<int32_t>, InGm<int32_t>, CFG_MDL)
            mm.SetTensorA(part<int8_t>(first, 0)); mm.SetTensorB(part<int8_t>(first, 1), true);
            if (option) mm.SetSparseIndex(part<uint8_t>(first, 2));
            mm.IterateAll(part<int32_t>(result, 0));""",
        "triangle": """OBJECT(Half, Half, Real, Real, CFG_NORM, MatmulCallBackFunc<>,
            Impl::Detail::TrianLowerMatmulPolicy) OPERANDS(half) mm.IterateAll(y);""",
        "callback": """OBJECT(Half, Half, Real, Real, CFG_NORM, MatmulCallBackFunc<nullptr, load_upside_down>)
            mm.SetUserDefInfo(t.Ka); mm.SetSelfDefineData(t.M / 16 - 1); OPERANDS(half) mm.IterateAll(y);""",
        "static": """Matmul<Half, Half, Real, Real, kStatic> mm;
            REGIST_MATMUL_OBJ(&pipe, GetSysWorkSpacePtr(), mm, (TCubeTiling*)nullptr);
            mm.SetOrgShape(40, 56, 48); mm.SetTail(40, 56); OPERANDS(half)
            while (mm.Iterate()) mm.GetTensorC(y, 0, option);""",
        "no tail": "OBJECT(Half, Half, Real, Real, kNoTail) mm.SetTail(option); OPERANDS(half) mm.IterateAll(y);",
        "one piece": "OBJECT(Half, Half, Real, Real, kOnePiece) mm.SetTail(option); OPERANDS(half) mm.IterateAll(y);",
        "short rows": "OBJECT(Half, Half, Real) OPERANDS(half) mm.IterateAll(y);",
        "long rows": "OBJECT(Half, Half, Real, Real, kLong) OPERANDS(half) mm.IterateAll(y);",
        "no operand": "OBJECT(Half, Half, Real) mm.SetTensorA(a); mm.IterateAll(y);",
        "in l0c": """OBJECT(Half, Half, At<float, TPosition::CO1, CubeFormat::NZ>, Real, kNoFlag) OPERANDS(half)
            TQue<TPosition::CO1, 1> sums; pipe.InitBuffer(sums, 1, 1024); auto sum = sums.AllocTensor<float>();
            mm.Iterate(false, sum);
            if (option) { sums.EnQue(sum); sums.DeQue<float>(); }
            Fixpipe(y, sum, FixpipeParamsV220(16, 16, 16, 16, false)); sums.FreeTensor(sum);""",
        "in l1": """OBJECT(At<half, TPosition::TSCM, CubeFormat::NZ>, Half, Real)
            TQue<TPosition::A1, 1> held; pipe.InitBuffer(held, 1, 48 * 48 * 2); auto left = held.AllocTensor<half>();
            DataCopy(left, a, 48 * 48); held.EnQue(left); held.DeQue<half>();
            if (option) mm.SetTensorA(left); else mm.SetTensorA(a);
            mm.SetTensorB(b); mm.IterateAll(y); held.FreeTensor(left);""",
        "chained": """Matmul<Half, Half, Half> mm; Matmul<Half, Half, Real> next;
            REGIST_MATMUL_OBJ(&pipe, GetSysWorkSpacePtr(), mm, &t, next, &t);
            OPERANDS(half) mm.IterateAll(part<half>(result, 1));
            if (option) { SetFlag<HardEvent::FIX_MTE2>(0); WaitFlag<HardEvent::FIX_MTE2>(0); }
            next.SetTensorA(part<half>(result, 1)); next.SetTensorB(b); next.IterateAll(y);""",
        "batch": """using Batch = InGm<half, false, CubeFormat::ND, LayoutMode::NORMAL>;
            OBJECT(Batch, Batch, InGm<float, false, CubeFormat::ND, LayoutMode::NORMAL>, Real)
            OPERANDS(half) mm.SetBias(bias); mm.SetBatchNum(4, option); mm.IterateBatch(y, false, 0, false);""",
    },
)


@pytest.mark.parametrize("shape", [(M, N, K), (1, 5, 3), (33, 17, 300)])
def test_a_product_with_a_bias(lab, shape):
    a, b, bias = factors(shape=shape)
    check(ON_CUBE.run(lab, "plain", a, b, bias, option=1, shape=shape), product(a, b) + bias)


def test_a_result_is_rounded_once_after_its_relu(lab):
    a, b = torch.randn(M, K).bfloat16(), whole(K, N, dtype=torch.bfloat16)
    found = result(ON_CUBE.run(lab, "narrow", a, b), M, N, dtype=torch.bfloat16)
    torch.testing.assert_close(found.double(), (a.double() @ b.double()).relu(), rtol=2**-8, atol=1e-5)


@pytest.mark.parametrize("turns", range(4))
def test_the_call_decides_what_is_transposed(lab, turns):
    a, b, _ = factors(torch.float32)
    check(ON_CUBE.run(lab, "turned", a.T if turns & 1 else a, b.T if turns & 2 else b, option=turns), a @ b)


def test_a_transposition_that_the_type_lacks_is_wrong_only_if_its_blocks_outgrow_their_room(lab):
    a, b, _ = factors(torch.float32)
    run = ON_CUBE.run(lab, "undeclared turn", a.T, b)
    assert run.kinds == [("matmul-contract", "warning")]
    assert torch.equal(result(run, M, N), a @ b)
    assert CONTRACT in ON_CUBE.run(lab, "undeclared turn", a.T, b, baseK=24).kinds


def test_a_tail_keeps_the_sides_that_it_leaves_out_and_c_has_a_pitch_of_its_own(lab):
    a, b, _ = factors()
    check(ON_CUBE.run(lab, "window", option=30), product(a[:9, :30], b[:30, :20]))


@pytest.mark.parametrize(
    ("walk", "places"),
    [
        ({}, DOWN_FIRST),
        ({"iterateOrder": 1}, [(i, j) for i in range(3) for j in range(4)]),
        ({"stepN": 3, "stepM": 2}, [(i, j) for group in ((0, 1, 2), (3,)) for i in range(3) for j in group]),
        ({"iterateOrder": 1, "stepM": 2}, [(i, j) for group in ((0, 1), (2,)) for j in range(4) for i in group]),
    ],
)
def test_pieces_come_in_the_order_of_the_tiling(lab, walk, places):
    check(ON_CUBE.run(lab, "sequential", **walk), pieces(product(*factors()), places))


def test_partial_output_gives_a_piece_for_each_step_along_k(lab):
    a, b, _ = factors(shape=(16, 32, 40))
    slices = [product(a[:, k : k + 16], b[k : k + 16, j : j + 16]) for j in (0, 16) for k in (0, 16, 32)]
    check(ON_CUBE.run(lab, "sliced", a, b, shape=(16, 32, 40)), torch.stack(slices))


@pytest.mark.parametrize(("mode", "join"), [(1, torch.add), (2, torch.maximum), (3, torch.minimum)])
def test_atomic_stores(lab, mode, join):
    a, b, bias = factors()
    other = whole(M, K)
    check(ON_CUBE.run(lab, "twice", a, b, bias, other, option=mode), join(product(a, b), product(other, b)))


def test_a_partial_sum_takes_the_bias_once(lab):
    a, b, bias = factors(shape=(16, 16, K))
    check(ON_CUBE.run(lab, "partial sums", a, b, bias, option=3, shape=(16, 16, K)), 2 * product(a, b) + bias)


@pytest.mark.parametrize("turns", [0, 1])
def test_operands_in_nz(lab, turns):
    a, b, _ = factors()
    check(ON_CUBE.run(lab, "fractals in", in_nz(a), in_nz(b.T if turns else b), option=turns), product(a, b))


def test_results_in_fractals_and_in_aligned_rows(lab):
    shape = 32, 53, K
    operands = factors(shape=shape)
    expected = product(*operands)
    check(ON_CUBE.run(lab, "fractals out", *operands, shape=shape), in_nz(expected))
    check(ON_CUBE.run(lab, "split", *operands, shape=shape), in_nz(expected, 8))
    check(ON_CUBE.run(lab, "aligned", *operands, shape=shape), torch.nn.functional.pad(expected, (0, 3)))


def test_sums_of_bytes_are_scaled(lab):
    a, b, _ = factors(torch.int8)
    scales = 2.0 ** whole(N, dtype=torch.float32)
    check(ON_CUBE.run(lab, "scaled", a, b, option=1), (product(a, b) / 2).half())
    check(ON_CUBE.run(lab, "scaled", a, b, scales.view(torch.int32).long(), option=2), (product(a, b) * scales).half())


def test_operands_of_four_bits(lab):
    a, b, _ = factors(torch.int8)
    packed = [matrix[:, ::2] & 0xF | matrix[:, 1::2] << 4 for matrix in (a, b)]
    check(ON_CUBE.run(lab, "nibbles", *packed), product(a, b).int())


def test_a_sparse_operand(lab):
    shape = 20, 32, 64
    a, kept, places = whole(20, 64, dtype=torch.int8), whole(32, 32, dtype=torch.int8), torch.randint(0, 2, (32, 32))
    # Of each four rows, the first kept element is from the first two and the second from the last two.
    rows = torch.arange(32) * 2 + places
    dense = torch.zeros(32, 64, dtype=torch.int8).scatter(1, rows, kept)
    indices = (places + torch.arange(32) % 2).unflatten(1, (-1, 4)) << 2 * torch.arange(4)
    run = ON_CUBE.run(lab, "sparse", a, kept, in_nz(indices.sum(2).byte(), 8), option=1, shape=shape, baseK=64)
    check(run, product(a, dense.T).int())


def test_a_triangular_policy_leaves_out_whole_pieces(lab):
    is_made = torch.arange(M)[:, None] // 16 >= torch.arange(N) // 16
    check(ON_CUBE.run(lab, "triangle"), torch.where(is_made, product(*factors()), 0))


def test_a_callback_loads_each_base_block(lab):
    a, b, _ = factors(shape=(48, N, K))
    check(ON_CUBE.run(lab, "callback", a, b, shape=(48, N, K)), product(a.view(3, 16, K).flip(0).flatten(0, 1), b))


def test_a_static_tiling_needs_no_other_and_does_not_tell_its_order(lab):
    check(ON_CUBE.run(lab, "static"), product(*factors()))
    assert is_refused(ON_CUBE.run(lab, "static", option=1))


def test_a_pitch_of_over_16_bits_needs_intrinsics_check(lab):
    a, b = whole(65536 + 16), whole(16, 16)
    settings = {"shape": (2, 16, 16), "Ka": 65536}
    check(ON_CUBE.run(lab, "long rows", a, b, **settings), product(torch.stack([a[:16], a[-16:]]), b))
    run = ON_CUBE.run(lab, "short rows", a, b, **settings)
    assert [hazard.kind.name for hazard in run.launch.hazards] == ["truncated"]
    assert torch.equal(result(run, 2, 16), product(a[:16].expand(2, 16), b))


def test_a_sum_in_l0c_needs_the_kernels_own_event(lab):
    a, b, _ = factors(shape=(16, 16, K))
    check(ON_CUBE.run(lab, "in l0c", a, b, option=1, shape=(16, 16, K)), product(a, b))
    assert RACE in ON_CUBE.run(lab, "in l0c", a, b, shape=(16, 16, K)).kinds


def test_an_operand_in_l1(lab):
    a, b, _ = factors()
    check(ON_CUBE.run(lab, "in l1", in_nz(a), b, option=1), product(a, b))


def test_a_product_of_a_product_needs_an_event_between(lab):
    shape = 16, 16, 16
    a, b, _ = factors(shape=shape)
    check(ON_CUBE.run(lab, "chained", a, b, option=1, shape=shape), product(product(a, b), b))
    assert RACE in ON_CUBE.run(lab, "chained", a, b, shape=shape).kinds


@pytest.mark.parametrize("of_b", [4, 2])
def test_a_batch_repeats_the_operand_with_fewer_matrices(lab, of_b):
    a, b, bias = whole(4, M, K), whole(of_b, K, N), whole(4, 1, N, dtype=torch.float32)
    run = ON_CUBE.run(lab, "batch", a, b, bias, option=of_b, BatchNum=4)
    check(run, product(a, b.repeat_interleave(4 // of_b, 0)) + bias)


LARGE = {"shape": (256, 256, 16), "baseM": 256}


@pytest.mark.parametrize(
    ("name", "wrong", "right", "said"),
    [
        ("plain", {"option": 1, "isBias": 0}, {"isBias": 0}, "isBias 0"),
        ("plain", {"baseM": 0}, {"baseM": 48}, "no tiling"),
        ("plain", LARGE | {"baseN": 256}, {"baseM": 256, "baseN": 256}, "L0C"),
        ("plain", LARGE | {"baseN": 128, "dbL0C": 2}, LARGE | {"baseN": 128}, "L0C"),
        (
            "plain",
            {"shape": (128, 16, 512), "baseM": 128, "baseK": 256, "dbL0A": 2, "dbL0B": 2},
            {"shape": (128, 16, 512), "baseM": 128, "baseK": 256},
            "L0A",
        ),
        ("plain", {"depthA1": 1024, "depthB1": 1}, {"depthA1": 1023, "depthB1": 1}, "L1"),
        ("window", {"option": 0}, {"option": 1}, "zero or less"),
        ("twice", {"option": 0}, {"option": 1}, "starts over"),
        ("partial sums", {"option": 0}, {"option": 1}, "no Iterate has made a piece"),
        ("partial sums", {"option": 2}, {"option": 3}, "enPartialSum"),
        ("scaled", {"option": 0}, {"option": 1}, "SetQuantScalar"),
        ("sparse", {"option": 0}, {"option": 1}, "SetSparseIndex"),
        ("no tail", {"option": 40}, {"option": 48}, "enableSetTail"),
        ("one piece", {"option": 17}, {"option": 15}, "allows only one"),
        ("in l1", {"option": 0}, {"option": 1}, "position in L1"),
        ("batch", {"option": 3, "BatchNum": 4}, {"option": 1, "BatchNum": 4}, "multiple"),
        ("batch", {"option": 4, "BatchNum": 2}, {"option": 4, "BatchNum": 8}, "BatchNum"),
    ],
)
def test_misuse_on_a_cube_core_and_its_look_alike(lab, name, wrong, right, said):
    finding = ON_CUBE.run(lab, name, **wrong).findings[0]
    assert (finding.kind.name, finding.severity) == CONTRACT
    assert said in str(finding.message)
    assert ON_CUBE.run(lab, name, **right).findings == []


def test_a_product_needs_both_operands(lab):
    assert ON_CUBE.run(lab, "no operand").kinds == [CONTRACT]
