"""The Matmul object as a client of its cube core, against torch."""

import pytest
import torch
from support.matmul_kernels import (
    COMMON,
    CONTRACT,
    HANG,
    RACE,
    WORKSPACE_WORDS,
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
from support.matrices import whole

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
