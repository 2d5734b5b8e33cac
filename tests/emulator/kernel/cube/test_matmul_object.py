"""The Matmul object, against torch. The cases of a cube core share one build, and those of a client another."""

import pytest
import torch
from support.matrices import in_nz, whole

FIELDS = """usedCoreNum M N Ka Kb singleCoreM singleCoreN singleCoreK baseM baseN baseK depthA1 depthB1 stepM stepN
    isBias transLength iterateOrder shareMode shareL1Size shareL0CSize shareUbSize batchM batchN singleBatchM
    singleBatchN stepKa stepKb depthAL1CacheUB depthBL1CacheUB dbL0A dbL0B dbL0C ALayoutInfoB ALayoutInfoS ALayoutInfoN
    ALayoutInfoG ALayoutInfoD BLayoutInfoB BLayoutInfoS BLayoutInfoN BLayoutInfoG BLayoutInfoD CLayoutInfoB
    CLayoutInfoS1 CLayoutInfoN CLayoutInfoG CLayoutInfoS2 BatchNum mxTypePara""".split()  # noqa: SIM905
M, N, K = 40, 56, 48
PART = 1 << 18  # the bytes from one operand to the next in the first argument, and from one result to the next
WORKSPACE_WORDS = 3 << 20
CONTRACT, HANG, RACE = ("matmul-contract", "error"), ("hang", "error"), ("missing-sync", "error")

COMMON = """
#include "lib/matmul_intf.h"
template <typename T, bool turns = false, CubeFormat format = CubeFormat::ND, LayoutMode layout = LayoutMode::NONE>
using InGm = MatmulType<TPosition::GM, format, T, turns, layout>;
template <typename T, TPosition position = TPosition::VECIN, CubeFormat format = CubeFormat::ND>
using At = MatmulType<position, format, T>;
using Half = InGm<half>;
using Real = InGm<float>;
template <typename T>
GlobalTensor<T> part(GM_ADDR all, int number) {
    GlobalTensor<T> tensor;
    tensor.SetGlobalBuffer((__gm__ T*)(all + (number << 18)));
    return tensor;
}
template <typename T>
LocalTensor<T> local(TPipe& pipe, int elements) {
    TBuf<TPosition::VECCALC> buffer;
    pipe.InitBuffer(buffer, elements * sizeof(T));
    return buffer.Get<T>();
}
constexpr MatmulConfig with(bool MatmulConfig::*option, bool value = true, MatmulConfig config = CFG_NORM) {
    config.*option = value;
    return config;
}
#define OBJECT(...) Matmul<__VA_ARGS__> mm; REGIST_MATMUL_OBJ(&pipe, GetSysWorkSpacePtr(), mm, &t);
#define OPERANDS(T) mm.SetTensorA(part<T>(first, 0)); mm.SetTensorB(part<T>(first, 1));
"""
OPENING = """
    const int chosen = bGm.GetValue(0), option = bGm.GetValue(1);
    int32_t words[50];
    for (int i = 0; i < 50; ++i) words[i] = bGm.GetValue(2 + i);
    TCubeTiling t;
    __builtin_memcpy(&t, words, sizeof(t));
    auto a = part<half>(first, 0), b = part<half>(first, 1);
    auto bias = part<float>(first, 2), y = part<float>(result, 0), z = part<float>(result, 1);
"""


class Kernel:
    """Named bodies in one kernel. The second argument chooses one, and has a number for it and the tiling."""

    def __init__(self, top, opening, bodies, words=64):
        self._names, self._words = list(bodies), words
        self._top = top
        self._body = OPENING + opening
        self._body += "".join(f"if (chosen == {at}) {{\n{body}\n}}\n" for at, body in enumerate(bodies.values()))

    def run(self, lab, name, *operands, option=0, shape=(M, N, K), words=None, **changes):
        m, n, k = shape
        tiling = {"M": m, "N": n, "Ka": k, "Kb": k, "singleCoreM": m, "singleCoreN": n, "singleCoreK": k}
        tiling |= {"baseM": 16, "baseN": 16, "baseK": 16, "stepM": 1, "stepN": 1, "isBias": 1} | changes
        settings = torch.zeros(words or self._words, dtype=torch.int32)
        settings[:52] = torch.tensor([self._names.index(name), option, *(tiling.get(field, 0) for field in FIELDS)])
        packed = torch.zeros(4, PART, dtype=torch.uint8)
        for place, operand in zip(packed, operands or factors(), strict=False):
            place[: operand.nbytes] = operand.contiguous().flatten().view(torch.uint8)
        return lab.run(self._body, packed, settings, torch.zeros(2, PART, dtype=torch.uint8), top=self._top)


def factors(dtype=torch.float16, shape=(M, N, K)):
    m, n, k = shape
    torch.manual_seed(0)
    return whole(m, k, dtype=dtype), whole(k, n, dtype=dtype), whole(n, dtype=torch.float32)


def product(a, b, *_):
    return a.float() @ b.float()


def result(run, *shape, dtype=torch.float32, number=0):
    return run.output[number].view(dtype)[: torch.Size(shape).numel()].view(shape)


def check(run, expected, number=0):
    assert run.findings == []
    found = result(run, *expected.shape, dtype=expected.dtype, number=number)
    torch.testing.assert_close(found, expected, rtol=0, atol=0)
    assert not run.output[number][expected.nbytes :].any()


def is_refused(run):
    return [hazard.kind.name for hazard in run.launch.hazards] == ["unsupported"]


def pieces(matrix, places):
    """Returns these base blocks one after the other, each packed at its own width."""
    packed = torch.zeros(len(places), 16 * 16)
    for room, (i, j) in zip(packed, places, strict=True):
        piece = matrix[16 * i : 16 * i + 16, 16 * j : 16 * j + 16].flatten()
        room[: len(piece)] = piece
    return packed


DOWN_FIRST = [(i, j) for j in range(4) for i in range(3)]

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


# The second argument is also the system workspace. The second lane only registers, unless a body says otherwise.
CLIENT = Kernel(
    COMMON
    + """
#define ALONE(...) OBJECT(__VA_ARGS__) if (GetBlockIdx() == 1) return;
template <typename T>
using Shared = MatmulType<TPosition::GM, CubeFormat::ND, T, false, LayoutMode::NONE, true>;
template <typename T, bool turns = false>
using Heads = InGm<T, turns, CubeFormat::ND, LayoutMode::BSNGD>;
constexpr MatmulConfig kDual = with(&MatmulConfig::enableMixDualMaster), kRounds = with(&MatmulConfig::isNBatch);
constexpr MatmulConfig only_batches(MatmulConfig config = CFG_NORM) {
    config.iterateMode = ITERATE_MODE_BATCH;
    return config;
}
constexpr MatmulConfig kOnlyBatches = only_batches();
void store(const GlobalTensor<float>& to, const LocalTensor<float>& from) {
    PipeBarrier<PIPE_ALL>();
    DataCopy(to, from, from.GetSize());
    PipeBarrier<PIPE_ALL>();
}
""",
    """
    if (chosen != 0 || option == 1) ascend_emu::system_workspace() = second;  // as __kfc_workspace__ does
    if (chosen == 0 && option == 2) SetSysWorkspace(second);
""",
    {
        "workspace": "ALONE(Half, Half, Real) OPERANDS(half) mm.IterateAll(y);",
        "halves": """if (option && GetBlockIdx() == 1) return;
            OBJECT(Half, Half, Real) const int row = 20 * GetBlockIdx();
            mm.SetTail(20); mm.SetTensorA(a[row * t.Ka]); mm.SetTensorB(b); mm.IterateAll(y[row * t.N]);""",
        "unregistered": """Matmul<Half, Half, Real> other; ALONE(Half, Half, Real)
            other.SetTensorA(a); other.SetTensorB(b); other.IterateAll(y);""",
        "wrong mode": "ALONE(Half, Half, Real, Real, kOnlyBatches) OPERANDS(half) mm.IterateAll(y);",
        "bias once": """ALONE(Half, Half, Real) OPERANDS(half) mm.SetBias(bias); mm.IterateAll(y);
            mm.SetTensorA(a); mm.IterateAll(z);""",
        "late pitches": """ALONE(Half, Half, Real) mm.SetTail(9); mm.SetOrgShape(t.M, t.N, t.Ka);
            if (option) mm.SetTail(9);
            OPERANDS(half) mm.IterateAll(y);""",
        "pieces": """ALONE(Half, Half, At<float>, Real) OPERANDS(half) auto c = local<float>(pipe, 256);
            for (int i = 0; mm.Iterate(); ++i) { mm.GetTensorC(c, 0, option); store(y[256 * i], c); }""",
        "whole": """ALONE(Half, Half, At<float>, Real) OPERANDS(half) auto c = local<float>(pipe, option);
            Duplicate(c, 1.0f, option); PipeBarrier<PIPE_ALL>(); mm.IterateAll(c); store(y, c);""",
        "reused": """ALONE(Half, Half, At<float>, Real) OPERANDS(half)
            auto c = local<float>(pipe, 256), total = local<float>(pipe, 256); Duplicate(total, 0.0f, 256);
            while (mm.Iterate()) {
                mm.GetTensorC(c, 0, true); Add(total, total, c, 256);
                if (option) { SetFlag<HardEvent::V_MTE2>(0); WaitFlag<HardEvent::V_MTE2>(0); }
            }
            store(y, total);""",
        "from ub": """ALONE(At<half, TPosition::VECOUT>, Half, Real) auto left = local<half>(pipe, option);
            DataCopy(left, a, option); PipeBarrier<PIPE_ALL>(); Adds(left, left, half(1), option); mm.SetTensorA(left);
            PipeBarrier<PIPE_ALL>(); Duplicate(left, half(0), option); mm.SetTensorB(b); mm.IterateAll(y);""",
        "from l1": """ALONE(At<half, TPosition::TSCM, CubeFormat::NZ>, Half, Real)
            TSCM<TPosition::GM> held; pipe.InitBuffer(held, 1, 48 * 48 * 2); auto left = held.AllocTensor<half>();
            DataCopy(left, a, Nd2NzParams(1, 40, 48, 0, 48, 48, 1, 0)); held.EnQue(left); held.DeQue<half>();
            mm.SetTensorA(left); mm.SetTensorB(b); mm.IterateAll(y); held.FreeTensor(left);""",
        "later": """ALONE(Half, Half, Real) OPERANDS(half) auto c = local<float>(pipe, 40 * 56);
            mm.IterateAll<false>(z, 0, false, option & 1); PipeBarrier<PIPE_ALL>();
            if (option & 2) mm.WaitIterateAll();
            DataCopy(c, z, 40 * 56); store(y, c);""",
        "later pieces": """ALONE(Half, Half, At<float>, Real) OPERANDS(half) auto c = local<float>(pipe, 256);
            if (option) mm.SetWorkspace(z);
            if (!mm.Iterate<false>()) return;
            for (int i = 0; i < option; ++i) { mm.GetTensorC<false>(c); store(y[256 * i], c); }""",
        "early piece": """ALONE(Half, Half, At<float>, Real) OPERANDS(half) auto c = local<float>(pipe, 256);
            mm.SetWorkspace(z); mm.Iterate<false>();
            DataCopy(c, mm.GetTensorC<false>()[256 * option], 256); store(y, c);""",
        "later to ub": """ALONE(Half, Half, At<float>, Real) OPERANDS(half)
            mm.IterateAll<false>(local<float>(pipe, 40 * 56));""",
        "shared": """OBJECT(Shared<half>, Shared<half>, Real) OPERANDS(half) mm.IterateAll(z, 1);
            auto c = local<float>(pipe, 20 * 56); const int first_element = GetBlockIdx() * 20 * 56;
            DataCopy(c, z[first_element], 20 * 56); store(y[first_element], c);""",
        "shared b": """OBJECT(Half, Shared<half>, Real, Real, CFG_IBSHARE_NORM) const int row = 20 * GetBlockIdx();
            mm.SetTail(20); mm.SetTensorA(a[row * t.Ka]); mm.SetTensorB(b[row * option]);
            mm.IterateAll(y[row * t.N]);""",
        "dual": """OBJECT(Half, Half, Real, Real, kDual) OPERANDS(half) mm.IterateAll(z);
            if ASCEND_IS_AIC return;
            auto c = local<float>(pipe, 20 * 56); const int first_element = GetBlockIdx() * 20 * 56;
            DataCopy(c, z[first_element], 20 * 56); store(y[first_element], c);""",
        "heads": """ALONE(Heads<half>, Heads<half, true>, Heads<float>, Real)
            mm.SetTensorA(a); mm.SetTensorB(b, true); mm.IterateBatch(y, 4, option, false);""",
        "rounds": """ALONE(Heads<half>, Heads<half, true>, InGm<float, false, CubeFormat::ND, LayoutMode::BNGS1S2>,
                           Real, kRounds)
            mm.SetTensorA(a); mm.SetTensorB(b, true); mm.SetWorkspace(y);
            if (option) mm.IterateNBatch<false, true>(4, 2, 2, false); else mm.IterateNBatch(4, 2, 2, false);
            mm.WaitIterateBatch();""",
        "no rounds": """ALONE(Heads<half>, Heads<half>, Heads<float>, Real) OPERANDS(half)
            mm.SetWorkspace(y); mm.IterateNBatch(1, 1, 1, false);""",
    },
    words=WORKSPACE_WORDS,
)


def layouts(batches, heads, groups_of_a, groups_of_b, groups_of_c):
    """Returns the fields of a tiling for queries and keys in BSNGD."""
    axes = {"A": (groups_of_a, M, K), "B": (groups_of_b, N, K), "C": (groups_of_c, M, N)}
    fields = {"BatchNum": 4}
    for name, sizes in axes.items():
        letters = ("B", "N", "G", "S1", "S2") if name == "C" else "BNGSD"
        fields |= {f"{name}LayoutInfo{x}": size for x, size in zip(letters, (batches, heads, *sizes), strict=True)}
    return fields


def test_each_lane_has_a_product_of_its_own_and_must_register(lab):
    check(CLIENT.run(lab, "halves"), product(*factors()))
    assert HANG in CLIENT.run(lab, "halves", option=1).kinds


def test_a_client_needs_a_prepared_system_workspace_of_its_full_size(lab):
    check(CLIENT.run(lab, "workspace", option=1), product(*factors()))
    assert CLIENT.run(lab, "workspace").kinds == [HANG]
    assert CLIENT.run(lab, "workspace", option=1, words=1024).kinds == [CONTRACT]
    assert is_refused(CLIENT.run(lab, "workspace", option=2))


def test_a_client_needs_a_cube_core(lab):
    body = "KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY); TCubeTiling t; OBJECT(Half, Half, Real)"
    (finding,) = lab.run(body, top=COMMON).findings
    assert (finding.kind.name, "cube core" in str(finding.message)) == ("hang", True)


def test_a_clients_bias_counts_for_one_product(lab):
    a, b, bias = factors()
    run = CLIENT.run(lab, "bias once")
    check(run, product(a, b) + bias)
    check(run, product(a, b), number=1)


def test_pieces_come_to_ub_packed(lab):
    shape = 32, 32, K
    operands = factors(shape=shape)
    run = CLIENT.run(lab, "pieces", *operands, option=1, shape=shape)
    check(run, pieces(product(*operands), [(0, 0), (1, 0), (0, 1), (1, 1)]))


def test_a_tensor_in_ub_is_overwritten_beyond_the_result(lab):
    found = result(CLIENT.run(lab, "whole", option=M * N + 8), M * N + 8)
    assert torch.equal(found[: M * N], product(*factors()).flatten())
    assert not (found[M * N :] == 1).any()


def test_a_piece_does_not_wait_for_the_readers_of_the_last(lab):
    shape = 32, 32, K
    operands = factors(shape=shape)
    check(
        CLIENT.run(lab, "reused", *operands, option=1, shape=shape), product(*operands).view(2, 16, 2, 16).sum((0, 2))
    )
    assert RACE in CLIENT.run(lab, "reused", *operands, shape=shape).kinds


def test_an_operand_leaves_ub_when_it_is_set(lab):
    a, b, _ = factors()
    check(CLIENT.run(lab, "from ub", option=M * K), product(a + 1, b))


def test_the_cube_core_copies_into_l1_for_its_client(lab):
    check(CLIENT.run(lab, "from l1"), product(*factors()))


def test_an_asynchronous_product_is_there_only_after_its_wait(lab):
    check(CLIENT.run(lab, "later", option=3), product(*factors()))
    assert RACE in CLIENT.run(lab, "later", option=1).kinds


def test_asynchronous_pieces_are_awaited_one_by_one(lab):
    shape = 80, 64, 16  # more pieces than the cube core reports singly
    operands = factors(shape=shape)
    expected = pieces(product(*operands), [(i, j) for j in range(4) for i in range(5)])
    check(CLIENT.run(lab, "later pieces", *operands, option=20, shape=shape), expected)
    check(CLIENT.run(lab, "early piece", *operands, shape=shape), expected[0])
    assert RACE in CLIENT.run(lab, "early piece", *operands, option=1, shape=shape).kinds


@pytest.mark.parametrize("name", ["shared", "shared b", "dual"])
def test_two_lanes_share_a_product(lab, name):
    check(CLIENT.run(lab, name), product(*factors()))


def test_lanes_that_differ_on_a_shared_operand_are_not_checked(lab):
    assert is_refused(CLIENT.run(lab, "shared b", option=8))


@pytest.mark.parametrize(("of_b", "of_c"), [(2, 2), (1, 2), (2, 1)])
def test_heads_are_repeated_and_added_along_their_groups(lab, of_b, of_c):
    queries, keys = whole(M, 2, 2, K), whole(N, 2, of_b, K)
    scores = torch.einsum("sngd,tngd->sngt", queries.float(), keys.float().expand(N, 2, 2, K))
    run = CLIENT.run(lab, "heads", queries, keys, option=2 * of_b, **layouts(1, 2, 2, of_b, of_c))
    check(run, scores if of_c == 2 else scores.sum(2))


def test_several_batches_in_one_call(lab):
    queries, keys = whole(2, M, 4, K), whole(2, N, 4, K)
    run = CLIENT.run(lab, "rounds", queries, keys, option=1, **layouts(2, 4, 1, 1, 1))
    check(run, torch.einsum("bsnd,btnd->bnst", queries.float(), keys.float()))


@pytest.mark.parametrize(
    ("name", "wrong", "kind", "said"),
    [
        ("late pitches", {}, CONTRACT, "clear the tensors and the tail"),
        ("pieces", {}, CONTRACT, "without enSequentialWrite"),
        ("pieces", {"option": 1, "baseN": 32}, CONTRACT, "larger than the tensor"),
        ("from ub", {"option": M * K - 16}, CONTRACT, "past the end"),
        ("later pieces", {}, CONTRACT, "SetWorkspace"),
        ("later to ub", {}, CONTRACT, "never reaches UB"),
        ("no rounds", {}, CONTRACT, "isNBatch"),
        ("heads", {"option": 2, **layouts(1, 2, 2, 2, 2)}, CONTRACT, "repeat neither"),
        ("unregistered", {}, HANG, "REGIST_MATMUL_OBJ"),
        ("wrong mode", {}, HANG, "iterateMode"),
        ("later", {"option": 2}, HANG, "waitIterateAll"),
        ("later pieces", {"option": 13}, HANG, "a piece left"),
        ("rounds", layouts(2, 4, 1, 1, 1), HANG, "waitIterateBatch"),
    ],
)
def test_misuse_of_a_client(lab, name, wrong, kind, said):
    """The tests above and below have the valid look-alikes."""
    finding = CLIENT.run(lab, name, **wrong).findings[0]
    assert (finding.kind.name, finding.severity) == kind
    assert said in str(finding.message)


def test_a_tail_may_be_set_again_after_the_pitches(lab):
    check(CLIENT.run(lab, "late pitches", option=1), product(*factors())[:9])
