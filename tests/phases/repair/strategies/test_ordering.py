"""The strategies for races, queues and shared cache lines."""

import pytest
from ascend_precision.core.evidence import NeededEvent
from ascend_precision.core.kinds import ordering
from ascend_precision.core.pipes import Event, Pipe
from ascend_precision.phases.repair.strategies import add_event, complete_pair, store_by_copy
from support.snippets import Snippet, kernel_with

LOAD, STEP, STORE = "DataCopy(a, x, n);", "Abs(b, a, n);", "DataCopy(y, b, n);"
SET, WAIT = "SetFlag<HardEvent::MTE2_V>(EVENT_ID0);", "WaitFlag<HardEvent::MTE2_V>(EVENT_ID0);"
QUEUED = """using namespace AscendC;
extern "C" __global__ __aicore__ void op(GM_ADDR input, int32_t n) {
    GlobalTensor<float> x, y;
    TPipe pipe;
    TQue<TPosition::VECIN, 1> queue;
    pipe.InitBuffer(queue, 1, 1024);
    LocalTensor<float> a = queue.AllocTensor<float>();
    DataCopy(a, x, n);
    queue.EnQue(a);
    LocalTensor<float> ready = queue.DeQue<float>();
    Abs(ready, ready, n);
    queue.FreeTensor(ready);
}
"""


def race(source, earlier, later, event, is_error=True):
    pipes = dict(zip(("from", "to"), event.split("_"), strict=True))
    return source.hazard(ordering.PIPE_RACE, later, other=earlier, is_error=is_error, **pipes)


def test_a_race_gets_its_event_before_the_later_call():
    source = Snippet(kernel_with(LOAD, STEP, STORE))
    (candidate,) = source.candidates(add_event, race(source, LOAD, STEP, "MTE2_V"))
    assert source.writes(candidate, LOAD, SET, WAIT, STEP)
    assert (candidate.kind, candidate.location) == (ordering.MISSING_SYNC, source.line(STEP))
    assert str(candidate.change) == "Set and wait for MTE2_V."


def test_a_race_that_changes_no_output_gets_no_event():
    source = Snippet(kernel_with(LOAD, STEP, STORE))
    assert not source.candidates(add_event, race(source, LOAD, STEP, "MTE2_V", is_error=False))


def test_two_races_get_one_event_first_and_then_both():
    source = Snippet(kernel_with(LOAD, STEP, STORE))
    one, both = source.candidates(add_event, race(source, LOAD, STEP, "MTE2_V"), race(source, STEP, STORE, "V_MTE3"))
    assert "V_MTE3" not in source.patched(one)
    assert source.writes(both, WAIT, STEP)
    assert source.writes(both, "WaitFlag<HardEvent::V_MTE3>(EVENT_ID0);", STORE)
    assert [part.location for part in both.parts] == [source.line(STEP), source.line(STORE)]


def test_a_race_within_one_pipe_gets_a_barrier_of_that_pipe():
    second = "DataCopy(a, y, n);"
    source = Snippet(kernel_with(LOAD, second))
    (candidate,) = source.candidates(add_event, race(source, LOAD, second, "MTE2_MTE2"))
    assert source.writes(candidate, LOAD, "PipeBarrier<PIPE_MTE2>();", second)


@pytest.mark.parametrize(
    ("lines", "blamed"),
    [((SET, LOAD, WAIT, STEP), SET), ((LOAD, SET, STEP, WAIT), WAIT), ((LOAD, SET, STEP), STEP)],
    ids=["set too early", "awaited too late", "never awaited"],
)
def test_a_flag_that_the_kernel_has_is_put_right_before_another_is_added(lines, blamed):
    source = Snippet(kernel_with(*lines))
    hazards = [race(source, LOAD, STEP, "MTE2_V")]
    if WAIT not in lines:
        hazards.append(source.hazard(ordering.FLAG_LEFT_SET, SET))
    first = source.candidates(add_event, *hazards)[0]
    assert source.writes(first, "workBuf.Get<float>();", LOAD, SET, WAIT, STEP, "}")
    assert first.location == source.line(blamed)


def test_an_input_in_an_output_queue_gets_the_queue_redeclared():
    source = Snippet(QUEUED.replace("VECIN", "VECOUT"))
    first = source.candidates(add_event, race(source, LOAD, "Abs(", "MTE2_V"))[0]
    assert source.writes(first, "TQue<TPosition::VECIN, 1> queue;")


def test_a_queue_from_one_copy_to_another_is_bound():
    source = Snippet(QUEUED.replace("Abs(ready, ready,", "DataCopy(y, ready,"))
    first = source.candidates(add_event, race(source, LOAD, "DataCopy(y,", "MTE2_MTE3"))[0]
    assert source.writes(first, "TQueBind<TPosition::VECIN, TPosition::VECOUT, 1> queue;")


def test_the_event_that_the_sync_experiment_found_is_added():
    source = Snippet(kernel_with(LOAD, STEP, STORE))
    needed = NeededEvent(Event(Pipe.MTE2, Pipe.V), source.line(LOAD), is_after=True)
    (candidate,) = source.candidates(add_event, needed_events=[needed])
    assert source.writes(candidate, LOAD, SET, WAIT, STEP)
    assert str(candidate.message) == "MTE2_V is missing after this call."


@pytest.mark.parametrize(
    ("removed", "kind", "restored"),
    [
        ("queue.EnQue(a);", ordering.EMPTY_DEQUEUE, (LOAD, "queue.EnQue(a);")),
        ("queue.FreeTensor(ready);", ordering.ALLOC_HANG, ("Abs(ready, ready, n);", "queue.FreeTensor(ready);")),
        (" = queue.DeQue<float>()", ordering.QUEUE_OVERFLOW, ("queue.EnQue(a);", "a = queue.DeQue<float>();")),
    ],
)
def test_a_queue_gets_the_call_that_it_lacks(removed, kind, restored):
    source = Snippet(QUEUED.replace(removed, ""))
    (candidate,) = source.candidates(complete_pair, source.hazard(kind, "AllocTensor", other="InitBuffer"))
    assert source.writes(candidate, *restored)


def test_a_tensor_that_is_never_freed_at_the_end_is_no_missing_pair():
    source = Snippet(QUEUED.replace("queue.FreeTensor(ready);", ""))
    assert not source.candidates(complete_pair, source.hazard(ordering.LEAK, "AllocTensor", other="InitBuffer"))


def test_a_scalar_store_that_loses_data_goes_through_ub():
    source = Snippet(kernel_with("y.SetValue(GetBlockIdx(), 1.0f);"))
    (candidate,) = source.candidates(store_by_copy, source.hazard(ordering.SHARED_LINE, "SetValue"))
    assert source.writes(candidate, "pipe.InitBuffer(cellBuf, 32);")
    assert source.writes(
        candidate,
        "cell.SetValue(0, 1.0f);",
        "SetFlag<HardEvent::S_MTE3>(EVENT_ID0); WaitFlag<HardEvent::S_MTE3>(EVENT_ID0);",
        "DataCopyPad(y[GetBlockIdx()], cell, DataCopyExtParams{1, sizeof(float), 0, 0, 0});",
        "SetFlag<HardEvent::MTE3_S>(EVENT_ID0); WaitFlag<HardEvent::MTE3_S>(EVENT_ID0);",
    )
    assert not source.candidates(store_by_copy, source.hazard(ordering.SHARED_LINE, "SetValue", is_error=False))
