"""Pipes are asynchronous: what the kernel orders is safe, and what it does not can really go wrong."""

import random

import pytest
import torch
from ascend_precision.core.trial import Schedule

EVENTS = ("MTE2_V", "V_MTE2", "V_MTE3", "MTE3_V")
DOUBLED = 2 * torch.arange(256.0)


def event(name):
    return f"SetFlag<HardEvent::{name}>(EVENT_ID0); WaitFlag<HardEvent::{name}>(EVENT_ID0);"


def pipeline(without=None, tile=64):
    """Doubles the input, a tile at a time, through two plain buffers."""
    sync = {name: "" if name == without else event(name) for name in EVENTS}
    return f"""
        TBuf<> inBuf, outBuf; pipe.InitBuffer(inBuf, 1024); pipe.InitBuffer(outBuf, 1024);
        auto in = inBuf.Get<A>(); auto out = outBuf.Get<A>();
        for (int at = 0; at < 256; at += {tile}) {{
            DataCopy(in, aGm[at], {tile});
            {sync["MTE2_V"]} {sync["MTE3_V"]}
            Add(out, in, in, {tile});
            {sync["V_MTE2"]} {sync["V_MTE3"]}
            DataCopy(yGm[at], out, {tile});
        }}"""


def queued(out_position="VECOUT", free="inQ.FreeTensor(in);", enqueue="outQ.EnQue(out);", buffers=2):
    return f"""
        TQue<TPosition::VECIN, 1> inQ; TQue<TPosition::{out_position}, 1> outQ;
        pipe.InitBuffer(inQ, {buffers}, 128);
        pipe.InitBuffer(outQ, {buffers}, 128);
        for (int at = 0; at < 256; at += 32) {{
            auto in = inQ.AllocTensor<A>();
            DataCopy(in, aGm[at], 32); inQ.EnQue(in); in = inQ.DeQue<A>();
            auto out = outQ.AllocTensor<A>();
            Add(out, in, in, 32); {enqueue} {free}
            out = outQ.DeQue<A>();
            DataCopy(yGm[at], out, 32); outQ.FreeTensor(out);
        }}"""


@pytest.mark.parametrize("body", [pipeline(), queued(), queued(buffers=1)], ids=["events", "double", "single"])
def test_a_synchronised_kernel_is_right_under_every_schedule(lab, body):
    seeds = random.Random(1).sample(range(10**6), 5)
    for schedule in (None, *(Schedule("pipe", p) for p in (1, 2, 3)), *(Schedule("random", s) for s in seeds)):
        run = lab.run(body, schedule=schedule)
        assert torch.equal(run.output, DOUBLED)
        assert run.launch.hazards == []


@pytest.mark.parametrize(
    ("missing", "later", "earlier"),
    [
        ("MTE2_V", "Add", "DataCopy(in"),
        ("V_MTE2", "DataCopy(in", "Add"),
        ("V_MTE3", "DataCopy(yGm", "Add"),
        ("MTE3_V", "Add", "DataCopy(yGm"),
    ],
)
def test_each_missing_event_gives_wrong_output_and_is_named(lab, missing, later, earlier):
    run = lab.run(pipeline(missing))
    assert not torch.equal(run.output, DOUBLED)
    (finding,) = run.findings
    assert (finding.kind.name, finding.severity) == ("missing-sync", "error")
    assert f"event {missing} is missing" in str(finding.message)
    assert later in run.line(finding.location)
    assert earlier in run.line(finding.related[0].location)
    assert torch.equal(lab.run(pipeline(missing), schedule=Schedule()).output, DOUBLED)


def test_a_buffer_used_once_needs_no_event_back(lab):
    assert lab.run(pipeline("MTE3_V", tile=256)).findings == []


def test_a_race_that_cannot_reach_the_output_is_not_reported(lab):
    unused = (
        "TBuf<> spare; pipe.InitBuffer(spare, 64); DataCopy(spare.Get<A>(), aGm, 8); Abs(spare.Get<A>(), "
        "spare.Get<A>(), 8);"
    )
    run = lab.run(unused + pipeline())
    assert [hazard.kind.name for hazard in run.launch.hazards] == ["pipe-race"]
    assert run.findings == []


def test_a_queue_of_depth_one_hands_a_held_tensor_out_again(lab):
    run = lab.run(queued(free="in = inQ.DeQue<A>(); inQ.FreeTensor(in);"))
    assert torch.equal(run.output, DOUBLED)
    assert run.kinds == [("queue-protocol", "warning")]
    assert lab.run(queued(free="inQ.FreeTensor(in); in = inQ.DeQue<A>();")).kinds == [("queue-protocol", "error")]


def test_a_queues_position_alone_picks_its_event(lab):
    assert "V_MTE3 is missing" in str(lab.run(queued(out_position="VECIN")).findings[0].message)


def test_the_compiler_orders_the_scalar_unit_against_every_pipe(lab):
    body = f"""TBuf<> room; pipe.InitBuffer(room, 1024); auto t = room.Get<A>();
               DataCopy(t, aGm, 256); float loaded = t.GetValue(5);
               Muls(t, t, loaded, 256); t.SetValue(0, t.GetValue(2) + 1);
               {event("V_MTE3")} DataCopy(yGm, t, 256); t.SetValue(1, -1);"""
    for pipe in (1, 2, 3):
        run = lab.run(body, schedule=Schedule("pipe", pipe))
        assert run.output[:3].tolist() == [11, 5, 10]
        assert run.launch.hazards == []


def test_intrinsic_flags_and_allocated_ids_order_too(lab):
    intrinsics = "set_flag(PIPE_V, PIPE_MTE3, EVENT_ID1); wait_flag(PIPE_V, PIPE_MTE3, EVENT_ID1);"
    allocated = """TEventID held = GetTPipePtr()->AllocEventID<HardEvent::MTE2_V>();
                   event_t next = static_cast<event_t>(pipe.FetchEventID(HardEvent::MTE2_V));
                   if (next == held) Trap();
                   SetFlag<HardEvent::MTE2_V>(held); WaitFlag<HardEvent::MTE2_V>(held);
                   pipe.ReleaseEventID<HardEvent::MTE2_V>(held);"""
    run = lab.run(pipeline(tile=16).replace(event("V_MTE3"), intrinsics).replace(event("MTE2_V"), allocated))
    assert torch.equal(run.output, DOUBLED)
    assert run.launch.hazards == []


@pytest.mark.parametrize(
    ("body", "kind", "severity", "at"),
    [
        (queued(free=""), "hang", "error", "inQ.AllocTensor"),
        (queued(enqueue=""), "queue-protocol", "error", "outQ.DeQue"),
        (queued(enqueue="outQ.EnQue(out); outQ.EnQue(out);"), "queue-protocol", "error", "outQ.EnQue"),
        (queued(free="inQ.FreeTensor(in); inQ.FreeTensor(in);"), "queue-protocol", "error", "inQ.FreeTensor"),
        ("WaitFlag<HardEvent::V_MTE3>(EVENT_ID2);\nint after = 0;", "hang", "error", "WaitFlag"),
        ("SetFlag<HardEvent::V_MTE3>(EVENT_ID2);", "flag-protocol", "error", "SetFlag"),
        (
            f"SetFlag<HardEvent::V_S>(0);\n{event('V_S')} WaitFlag<HardEvent::V_S>(0);",
            "flag-protocol",
            "error",
            "Wait",
        ),
    ],
    ids=["no-free", "no-enque", "too-deep", "double-free", "never-set", "never-awaited", "set-twice"],
)
def test_protocol_mistakes(lab, body, kind, severity, at):
    run = lab.run(body)
    assert run.kinds[0] == (kind, severity)
    assert at in run.line(run.findings[0].location)


@pytest.mark.parametrize(("unset", "held_up"), [("V_MTE3", "MTE3_V"), ("MTE3_V", "V_MTE3")])
def test_a_hang_is_blamed_on_the_wait_that_nothing_sets_and_not_on_those_behind_it(lab, unset, held_up):
    run = lab.run(f"WaitFlag<HardEvent::{unset}>(EVENT_ID0);\n{event(held_up)}")
    assert run.kinds == [("hang", "error")]
    assert unset in run.line(run.findings[0].location)


@pytest.mark.parametrize(("late", "between"), [("V_MTE3", "MTE3_V"), ("MTE3_V", "V_MTE3")])
def test_a_ring_of_waits_is_blamed_on_the_first(lab, late, between):
    run = lab.run(f"WaitFlag<HardEvent::{late}>(EVENT_ID0);\n{event(between)}\nSetFlag<HardEvent::{late}>(EVENT_ID0);")
    assert run.kinds == [("hang", "error")]
    assert f"WaitFlag<HardEvent::{late}>" in run.line(run.findings[0].location)


def test_a_wait_may_be_issued_before_its_set(lab):
    assert lab.run("WaitFlag<HardEvent::V_MTE3>(EVENT_ID2); SetFlag<HardEvent::V_MTE3>(EVENT_ID2);").findings == []


ROOM = "TBuf<> room; pipe.InitBuffer(room, 1024); auto t = room.Get<A>();\n"
FENCE = "PipeBarrier<PIPE_ALL>();"


@pytest.mark.parametrize(
    ("pipe", "body"),
    [
        ("MTE2", f"DataCopy(t, aGm, 16); SYNC\nDataCopy(t[8], aGm[64], 8); {FENCE} DataCopy(yGm, t, 16);"),
        ("MTE3", f"DataCopy(t, aGm, 32); {FENCE} DataCopy(yGm, t, 16); SYNC\nDataCopy(yGm[5], t[16], 8);"),
    ],
)
def test_one_pipe_does_not_order_overlapping_copies(lab, pipe, body):
    (finding,) = lab.run(ROOM + body.replace("SYNC", ""), out=torch.zeros(16)).findings
    assert f"PipeBarrier<PIPE_{pipe}> is missing" in str(finding.message)
    assert lab.run(ROOM + body.replace("SYNC", f"PipeBarrier<PIPE_{pipe}>();"), out=torch.zeros(16)).findings == []


@pytest.mark.parametrize(
    ("missing", "sync", "body"),
    [
        ("PipeBarrier<PIPE_V>", "PipeBarrier<PIPE_V>();", "Adds(y, a, 1.0f, 8); SYNC\nMul(y, y, y, 8);"),
        ("V_S", event("V_S"), "Adds(a, a, 1.0f, 8); SYNC\ny.SetValue(0, a.GetValue(0));"),
        ("S_V", event("S_V"), "a.SetValue(0, 9); SYNC\nAdds(y, a, 1.0f, 8);"),
        ("V_S", event("V_S"), "WholeReduceSum(work, a, 8, 1, 1, 1, 8); SYNC\ny.SetValue(0, work.GetValue(0));"),
    ],
)
def test_without_automatic_events_the_kernel_must_order_vector_and_scalar_work(lab, missing, sync, body):
    a = torch.arange(8.0)
    (finding,) = lab.staged(body.replace("SYNC", ""), a, auto_sync=0).findings
    assert f"{missing} is missing" in str(finding.message)
    automatic = lab.compute(body.replace("SYNC", ""), a)
    assert torch.equal(lab.compute(body.replace("SYNC", sync), a, auto_sync=0), automatic)


@pytest.mark.parametrize(
    ("step", "is_safe"),
    [
        ("ReduceSum(t, t, t, 64);", True),
        ("Abs(t, t, 8); DumpTensor(t, 0, 8);", True),
        ("Abs(t, t, 8); SyncAll();", True),
        ("Abs(t, t, 8); t.GetValue(0);", True),
        ("Abs(t, t, 8); pipe.Destroy();", True),
        ("WholeReduceSum(t, t, 64, 1, 1, 1, 8);", False),
        ('Abs(t, t, 8); printf("here");', False),
        ("Abs(t, t, 8); pipe.Reset();", False),
    ],
)
def test_which_calls_hide_a_synchronisation(lab, step, is_safe):
    run = lab.run(
        f"{ROOM} DataCopy(t, aGm, 64); {FENCE} {step} DataCopy(yGm, t, 8);", -torch.ones(64), out=torch.ones(8)
    )
    assert run.kinds == [("missing-sync", "error")] * (not is_safe)


@pytest.mark.parametrize(
    ("edit", "kinds"), [("t.SetValue(0, -1);", []), ("t.GetValue(0);", [("missing-sync", "error")])]
)
def test_the_wait_before_a_scalar_store_covers_all_the_buffers_of_its_queue(lab, edit, kinds):
    body = f"""TQue<TPosition::VECIN, 1> q; pipe.InitBuffer(q, 2, 128);
               for (int at = 0; at < 256; at += 32) {{
                   auto t = q.AllocTensor<A>(); DataCopy(t, aGm[at], 32); q.EnQue(t);
                   t = q.DeQue<A>(); {edit} DataCopy(yGm[at], t, 32); q.FreeTensor(t);
               }}"""
    assert lab.run(body).kinds == kinds


def test_a_bound_queue_passes_data_from_load_to_store(lab):
    body = """{} q; pipe.InitBuffer(q, 2, 128);
              for (int at = 0; at < 256; at += 32) {{
                  auto t = q.AllocTensor<A>(); DataCopy(t, aGm[at], 32); q.EnQue(t);
                  t = q.DeQue<A>(); DataCopy(yGm[at], t, 32); q.FreeTensor(t);
              }}"""
    run = lab.run(body.format("TQueBind<TPosition::VECIN, TPosition::VECOUT, 1>"))
    assert (run.findings, run.output.tolist()) == ([], list(range(256)))
    assert "MTE2_MTE3 is missing" in str(lab.run(body.format("TQue<TPosition::VECIN, 1>")).findings[0].message)


QUEUES = "TQue<TPosition::VECIN, 1> q, r; pipe.InitBuffer(q, 1, 64); pipe.InitBuffer(r, 1, 64);\n"
QUEUES += "auto t = q.AllocTensor<A>();\n"


@pytest.mark.parametrize(
    ("faulty", "valid", "severity", "message"),
    [
        (QUEUES, QUEUES + "q.FreeTensor(t);", "warning", "A tensor of q is never freed"),
        (
            QUEUES + "q.FreeTensor(t); Duplicate(t, 0.0f, 8);",
            QUEUES + "Duplicate(t, 0.0f, 8); q.FreeTensor(t);",
            "warning",
            "Duplicate uses a tensor of q after its FreeTensor",
        ),
        (QUEUES + "r.FreeTensor(t);", QUEUES + "q.FreeTensor(t);", "warning", "a tensor of q to r"),
        (
            QUEUES + f"{ROOM.replace(' t ', ' u ')} q.EnQue(LocalTensor<A>());",
            QUEUES + "q.EnQue(t); q.FreeTensor(q.DeQue<A>());",
            "error",
            "did not come from AllocTensor",
        ),
        (
            "TQue<TPosition::VECIN, 1> q; q.AllocTensor<A>();",
            "TQue<TPosition::VECIN, 1> q;",
            "error",
            "before its InitBuffer",
        ),
        (
            QUEUES + f"q.EnQue(t); {event('MTE2_V')} q.FreeTensor(q.DeQue<A>());",
            QUEUES + f"q.EnQue(t); q.FreeTensor(q.DeQue<A>()); {event('MTE2_V')}",
            "warning",
            "is in use by q",
        ),
        (
            "for (int i = 0; i < 9; i++) pipe.AllocEventID<HardEvent::V_S>();",
            "for (int i = 0; i < 9; i++) pipe.ReleaseEventID<HardEvent::V_S>(pipe.AllocEventID<HardEvent::V_S>());",
            "error",
            "All eight ids of the event V_S",
        ),
        (
            "SetFlag<HardEvent::V_S>(0);\nSetFlag<HardEvent::V_S>(0);",
            "TQueSync<PIPE_V, PIPE_S> s; s.SetFlag(0); s.SetFlag(1); s.WaitFlag(0); s.WaitFlag(1);",
            "error",
            "set twice with no wait between",
        ),
        ("TPipe another;", "pipe.Destroy(); TPipe another;", "warning", "A second TPipe"),
        (
            "TBufPool<TPosition::VECCALC> pool; TBuf<> b; pool.InitBuffer(b, 64);",
            "TBufPool<TPosition::VECCALC> pool; TBuf<> b; pipe.InitBufPool(pool, 64); pool.InitBuffer(b, 64);",
            "error",
            "before its InitBufPool",
        ),
        (
            "TBufPool<TPosition::VECCALC> pool; TBuf<> b; pipe.InitBufPool(pool, 64);\npool.InitBuffer(b, 65);",
            "TBufPool<TPosition::VECCALC> pool; TBuf<> b; pipe.InitBufPool(pool, 64);\n"
            "pool.InitBuffer(b, 64); pool.Reset(); pool.InitBuffer(b, 64);",
            "warning",
            "The buffers of pool need 96 bytes, and it has 64",
        ),
    ],
    ids=lambda value: "" if ";" in value else value[:24],
)
def test_queue_and_flag_rules(lab, faulty, valid, severity, message):
    (finding,) = lab.run(faulty).findings
    assert finding.severity == severity
    assert message in str(finding.message)
    assert lab.run(valid).findings == []
