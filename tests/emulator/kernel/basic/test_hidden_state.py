"""What the vendor's source does beyond its reference: narrowed counts, masks that calls leave, ids and handles."""

import pytest
import torch

FENCE = "PipeBarrier<PIPE_ALL>();"
ROOM = f"""TBuf<> room; pipe.InitBuffer(room, 160 * 1024); auto t = room.Get<A>(), u = t[1024], w = t[2048];
           auto offsets = t[20480].ReinterpretCast<uint32_t>(); auto bits = t[512].ReinterpretCast<uint8_t>();
           uint64_t kept; Duplicate(t, 0.0f, 40960); {FENCE} DataCopy(t, aGm, 256); {FENCE}"""
# Sets to 1 the lanes of one repeat that the mask register holds.
SHOW_MASK = f"Duplicate<A, false>(u, 1.0f, MASK_PLACEHOLDER, 1, 1, 8); {FENCE} DataCopy(yGm, u, 256);"
LEFT_MASKS = {
    "Abs(w, t, 100);": range(64),
    "SetVectorMask<A>(5); Compare(bits, t, t, CMPMODE::EQ, 128);": range(5),
    "Gather(w, t, offsets, 0, 70);": range(6),
    "SetVectorMask<A>(5); Gatherb(w.ReinterpretCast<uint32_t>(), offsets, offsets, 1, {});": range(64),
    "GatherMask(w, t, 1, false, 0, {1, 1, 8, 8}, kept);": (),
    "GatherMask(w, t, 1, true, 10, {1, 1, 8, 8}, kept);": (1, 3),
    "CreateVecIndex(w, 0.0f, 64);": range(8),
    "CreateVecIndex(w, 0.0f, 75);": range(11),
    "SetVectorMask<A>(5); CreateVecIndex(w, 0.0f, 8);": range(5),
    "ReduceSum(w, t, w, 100);": range(64),
    "ReduceSum(w, t, w, 64, 3, 8);": (0, 1),
    "ReduceMax(w, t, w, 20);": range(20),
    "ReduceMax(w, t, w, 100);": range(2),
    "ReduceMin(w, t, w, 192);": (0,),
    "ReduceMin(w, t, w, 192, true);": (0, 2, 4),
    "SetMaskCount(); SetVectorMask<A, MaskMode::COUNTER>(100);": range(100),
}


@pytest.mark.parametrize("call", LEFT_MASKS)
def test_the_mask_that_a_call_leaves(lab, call):
    run = lab.run_one_of([code + SHOW_MASK for code in LEFT_MASKS], list(LEFT_MASKS).index(call), ROOM)
    assert run.output.nonzero().flatten().tolist() == list(LEFT_MASKS[call])
    assert run.findings == []


STORE = f"{FENCE} DataCopy(yGm, u, 256);"
GATHER = "t.SetValue(0, 5); Gather(u, t, offsets, 0, {}); " + STORE
NARROWED, FAULT = ("narrow-field", "warning"), ("ub-bounds", "error")
# The code, its findings, and how many elements of the output are not zero.
VECTOR_CASES = [
    ("SetMaskCount(); SetVectorMask<A>(3);" + SHOW_MASK, [NARROWED], 7),
    ("SetMaskCount(); SetVectorMask<A>(128);" + SHOW_MASK, [FAULT, NARROWED], 0),
    ("SetMaskCount(); Duplicate(u, 1.0f, 4, 1, 1, 8);" + STORE, [NARROWED], 15),
    ("SetMaskCount(); ReduceMax(u, t, w, 100);", [FAULT, NARROWED], 0),
    (GATHER.format(16383), [], 256),
    (GATHER.format(16384), [NARROWED], 0),
    (GATHER.format(16384 + 64), [NARROWED], 64),
    ("Select(u, bits, t, t, SELMODE::VSEL_TENSOR_SCALAR_MODE, 64);", [("not-on-device", "error")], 0),
    ("Select(u, bits, t, 1.0f, SELMODE::VSEL_TENSOR_TENSOR_MODE, 64);", [("not-on-device", "error")], 0),
    ("Select(u, bits, t, 1.0f, SELMODE::VSEL_TENSOR_SCALAR_MODE, 64);" + STORE, [], 64),
    ("ReduceSum(u, t, w, 64, 64, 8); DataCopy(yGm, u, 8);", [], 1),
    ("ReduceSum(u, t, w, 64, 65, 0); DataCopy(yGm, u, 8);", [("missing-sync", "error")], 0),
]


@pytest.mark.parametrize("number", range(len(VECTOR_CASES)))
def test_counts_and_modes(lab, number):
    run = lab.run_one_of([case[0] for case in VECTOR_CASES], number, ROOM)
    assert (run.kinds, run.output.count_nonzero()) == VECTOR_CASES[number][1:]


def test_lanes_that_read_an_earlier_repeats_result_are_garbage(lab):
    run = lab.run(f"{ROOM} Adds(t[64], t, 1.0f, 192); {FENCE} DataCopy(yGm, t, 256);")
    assert run.kinds == [("operand-overlap", "warning")]
    assert torch.equal(run.output[64:128], torch.arange(64.0) + 1)
    assert run.output[128:].isnan().all()


def cycled(queues):
    return f"""TQue<TPosition::VECIN, 1> q[{queues}]; for (auto& one : q) pipe.InitBuffer(one, 2, 32);
               for (int turn = 0; turn < 2; turn++) for (auto& one : q) one.FreeTensor(one.AllocTensor<A>());"""


def buffers(owner, count):
    return f"TBuf<> all[{count}]; for (auto& one : all) {owner}.InitBuffer(one, 32);"


QUEUE = "TQue<TPosition::VECIN, 1> q; pipe.InitBuffer(q, 1, 64); auto t = q.AllocTensor<A>();"
BOUND = QUEUE.replace("TQue<TPosition::VECIN,", "TQueBind<TPosition::VECIN, TPosition::VECOUT,")
LOADED = "<TPosition::GM, TPosition::VECIN, A>"
POOL = "TBufPool<TPosition::VECCALC> pool; pipe.InitBufPool(pool, 1024);"
SET, WAIT = "SetFlag<HardEvent::MTE2_V>({0});", "WaitFlag<HardEvent::MTE2_V>({0});"
SECOND_LOAD = f"""{QUEUE} TBuf<> b; pipe.InitBuffer(b, 32); auto late = b.Get<A>(); q.EnQue(t);
    DataCopy(late, aGm[8], 8); {SET} {WAIT} Muls(late, late, 2.0f, 8); q.FreeTensor(q.DeQue<A>()); {FENCE}
    DataCopy(yGm, late, 8);"""
FLAG_ERROR, REFUSED, HANG = ([(kind, "error")] for kind in ("flag-protocol", "not-on-device", "hang"))
PROTOCOL_CASES = [
    (cycled(4), []),
    (cycled(5), FLAG_ERROR),
    (
        """TQue<TPosition::VECIN, 1> q[9]; LocalTensor<A> t[9];
        for (int i = 0; i < 9; i++) { pipe.InitBuffer(q[i], 1, 32); t[i] = q[i].AllocTensor<A>(); }
        for (int i = 0; i < 9; i++) q[i].FreeTensor(t[i]);""",
        [("flag-protocol", "warning")],
    ),
    ((SET + WAIT).format(7), []),
    ((SET + WAIT).format(8), FLAG_ERROR),
    (QUEUE + "q.EnQue(t); q.FreeTensor(t);", FLAG_ERROR),
    (QUEUE + f"q.EnQue(t); {SET.format(0)} {FENCE}", HANG),
    (SECOND_LOAD.format(1), []),
    (
        SECOND_LOAD.format(0),
        [("missing-sync", "error"), ("flag-protocol", "warning")],
    ),
    (BOUND + f"q.EnQue{LOADED}(t); q.FreeTensor(q.DeQue{LOADED}());", []),
    (BOUND + f"q.EnQue{LOADED}(t); q.FreeTensor(q.DeQue<A>());", HANG),
    (
        QUEUE + "q.FreeTensor(t); int zeros[8] = {}; reinterpret_cast<decltype(q)*>(zeros)->AllocTensor<A>();",
        [("queue-protocol", "error")],
    ),
    (buffers("pipe", 64), []),
    (buffers("pipe", 65), REFUSED),
    (POOL + buffers("pool", 4), []),
    (POOL + buffers("pool", 5), REFUSED),
    (
        """TBuf<> b; pipe.InitBuffer(b, 32);
        for (int i = 0; i < 20; i++) { auto t = b.AllocTensor<A>(); b.EnQue(t); t = b.DeQue<A>(); b.FreeTensor(t); }""",
        [],
    ),
    ("yGm.SetGlobalBuffer((__gm__ Y*)GetUserWorkspace(result)); yGm.SetValue(0, 1);", [("gm-bounds", "error")]),
    (
        """SetSysWorkspace(result - (16 << 20)); SetSysWorkspace(first);
        if (GetUserWorkspace(second) != result) Trap();""",
        [],
    ),
]


@pytest.mark.parametrize("number", range(len(PROTOCOL_CASES)))
def test_ids_handles_and_workspaces(lab, number):
    assert lab.run_one_of([case[0] for case in PROTOCOL_CASES], number).kinds == PROTOCOL_CASES[number][1]


def test_a_constant_table_lies_in_gm(lab):
    body = f"""{ROOM} GlobalTensor<A> table; table.SetGlobalBuffer((__gm__ A*)SQUARES);
               DataCopy(u, table, 8); {FENCE} u.SetValue(8, table.GetValue(3)); {STORE}"""
    run = lab.run(body, top="constexpr static __gm__ float SQUARES[8] = {0, 1, 4, 9, 16, 25, 36, 49};")
    assert (run.output[:9].tolist(), run.findings) == ([0, 1, 4, 9, 16, 25, 36, 49, 9], [])


def test_a_braced_value_that_may_not_fit_is_refused(lab):
    body = """uint32_t n = GetBlockNum(); DataCopyParams fits{1, 2 * 4, 0, 0};
              DataCopyExtParams cast{1, static_cast<uint32_t>(n * sizeof(half)), 0, 0, 0};
              DataCopyExtParams narrowed{1, n * sizeof(half), 0, 0, 0};"""
    assert [refusal.narrowed_to for refusal in lab.narrowings(body)] == ["uint32_t"]


def test_clang_overlooks_that_only_where_a_template_assigns_the_braces(lab):
    assignment = "DataCopyExtParams params; params = {1, n * sizeof(half), 0, 0, 0};"
    template = f"template <typename T> void Prepare(T n) {{ {assignment} }}"
    assert lab.narrowings("Prepare<uint32_t>(GetBlockNum());", top=template) == []
    assert len(lab.narrowings(f"uint32_t n = GetBlockNum(); {assignment}")) == 1
