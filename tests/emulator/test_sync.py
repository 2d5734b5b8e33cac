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
    assert (finding.kind, finding.severity) == ("missing-sync", "error")
    assert f"event {missing} is missing" in finding.message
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
    assert [hazard.kind for hazard in run.launch.hazards] == ["pipe-race"]
    assert run.findings == []


def test_a_queues_position_alone_picks_its_event(lab):
    assert "V_MTE3 is missing" in lab.run(queued(out_position="VECIN")).findings[0].message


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
        (queued(free="inQ.FreeTensor(in); inQ.FreeTensor(in);"), "queue-protocol", "warning", "inQ.FreeTensor"),
        ("WaitFlag<HardEvent::V_MTE3>(EVENT_ID2);\nint after = 0;", "hang", "error", "WaitFlag"),
        ("SetFlag<HardEvent::V_MTE3>(EVENT_ID2);", "flag-protocol", "warning", "SetFlag"),
        (
            f"SetFlag<HardEvent::V_S>(0);\n{event('V_S')} WaitFlag<HardEvent::V_S>(0);",
            "flag-protocol",
            "warning",
            "Wait",
        ),
    ],
    ids=["no-free", "no-enque", "too-deep", "double-free", "never-set", "never-awaited", "set-twice"],
)
def test_protocol_mistakes(lab, body, kind, severity, at):
    run = lab.run(body)
    assert run.kinds[0] == (kind, severity)
    assert at in run.line(run.findings[0].location)


def test_a_wait_may_be_issued_before_its_set(lab):
    assert lab.run("WaitFlag<HardEvent::V_MTE3>(EVENT_ID2); SetFlag<HardEvent::V_MTE3>(EVENT_ID2);").findings == []


# Each core writes its number, then reads its neighbour's.
EXCHANGE = """int me = GetBlockIdx(), next = (me + 1) % GetBlockNum();
              TBuf<> room; pipe.InitBuffer(room, 32); auto scratch = room.Get<int32_t>();
              yGm.SetValue(16 * me, 100 + me);
              {}
              yGm.SetValue(128 + 16 * me, yGm.GetValue(16 * next));"""


@pytest.mark.parametrize(
    "sync",
    [
        "SyncAll();",
        "CrossCoreSetFlag<0, PIPE_MTE3>(3); CrossCoreWaitFlag(3);",
        "IBSet(bGm, scratch, me, 0); IBWait(bGm, scratch, next, 0);",
        "bGm.SetValue(16 * me, 1); while (bGm.GetValue(16 * next) == 0) {}",
    ],
)
def test_cores_can_wait_for_each_other(lab, sync):
    run = lab.run(EXCHANGE.format(sync), b=torch.zeros(256, dtype=torch.int32), blocks=4)
    assert run.output[128:192:16].tolist() == [101, 102, 103, 100]
    assert run.findings == []


def test_cores_that_do_not_wait_race(lab):
    assert lab.run(EXCHANGE.format(""), blocks=4).kinds == [("core-overlap", "error")]


def test_cores_may_write_the_same_value_to_one_place(lab):
    assert lab.run("yGm.SetValue(0, 7);", blocks=4).findings == []
    assert lab.run("yGm.SetValue(0, GetBlockIdx());", blocks=4).kinds == [("core-overlap", "error")]


def test_syncall_hangs_with_more_blocks_than_cores(lab):
    assert lab.run("SyncAll();", blocks=48).findings == []
    assert lab.run("SyncAll();", blocks=49).kinds == [("hang", "error")]
