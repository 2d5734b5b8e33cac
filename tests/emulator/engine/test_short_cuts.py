"""A kernel with many scalar accesses makes them by itself. Every check must hold as it does for one with few."""

import pytest
import torch
from ascend_precision.core.trial import Schedule

RUN = Schedule("random", 1, overtake=True, cache=True)
# Enough loads from `aGm` for the kernel to be let read it freely.
WARM_UP_IN_GM = "float sum = 0; for (int i = 0; i < 40 * 256; ++i) sum += aGm.GetValue(i % 256);"
WARMED_SUM = 40 * sum(range(256))
IN_GM = {
    "right": "yGm.SetValue(0, sum + aGm[100].GetValue(155));",
    "past the end": "yGm.SetValue(0, sum + aGm.GetValue(1024));",
    "past the end of a part": "yGm.SetValue(0, sum + aGm[200].GetValue(255));",
    "before the start": "yGm.SetValue(0, sum + aGm.GetValue(-1));",
    "stored afterwards": "yGm.SetValue(1, yGm.GetValue(1) + 1); aGm.SetValue(1, 5); yGm.SetValue(0, aGm.GetValue(1));",
}


def in_gm(lab, name, **options):
    return lab.run_one_of(IN_GM.values(), list(IN_GM).index(name), WARM_UP_IN_GM, **options)


def loads_seen(run):
    return sum(use.api == "GetValue" for use in run.launch.instructions)


@pytest.mark.parametrize("options", [{}, {"auto_sync": 0}, {"schedule": RUN}])
def test_an_input_that_is_read_often_is_read_without_the_engine(lab, options):
    run = in_gm(lab, "right", **options)
    assert run.findings == []
    assert run.output[0] == WARMED_SUM + 255
    assert loads_seen(run) == 2  # the loop's, and the one that chooses the body


def test_a_trace_has_every_load(lab):
    assert loads_seen(in_gm(lab, "right", trace=1)) == 3


@pytest.mark.parametrize("name", ["past the end", "past the end of a part", "before the start"])
def test_a_load_outside_such_an_input_is_found_on_its_line(lab, name):
    run = in_gm(lab, name)
    (overrun,) = (finding for finding in run.remarks if finding.kind.name == "gm-bounds")
    assert run.line(overrun.location) == IN_GM[name]


def test_a_store_to_such_an_input_undoes_what_was_done(lab):
    run = in_gm(lab, "stored afterwards")
    assert run.findings == []
    assert run.output[:2].tolist() == [5, 1]


def test_poison_in_an_input_that_is_read_often_is_noticed(lab):
    body = "float sum = 0; for (int i = 0; i < 40 * 256; ++i) sum += yGm.GetValue(i % 128);\n"
    body += "aGm.SetValue(0, sum + yGm.GetValue(200));"
    filled = torch.zeros(256)
    assert not lab.run(body, out=filled).launch.reads_poison
    filled.view(torch.int32)[200] = 0x7FD77FD7
    assert lab.run(body, out=filled).launch.reads_poison


@pytest.mark.parametrize("threads", [1, 2])
def test_a_store_of_a_later_core_to_what_an_earlier_one_read_often_is_a_race(lab, threads):
    body = f"if (GetBlockIdx() == 0) {{ {WARM_UP_IN_GM} yGm.SetValue(0, sum); }} else aGm.SetValue(7, 0);"
    run = lab.run(body, out=torch.zeros(256), blocks=2, threads=threads)
    assert ("core-overlap", "error") in run.kinds


@pytest.mark.parametrize(("stride", "is_lost"), [(1, True), (16, False)])
def test_a_random_schedule_has_the_cache_only_where_a_line_is_shared(lab, stride, is_lost):
    body = "yGm.SetValue(GetBlockIdx() * bGm.GetValue(0), 1);"
    step = torch.tensor([stride], dtype=torch.int32)
    run = lab.run(body, b=step, out=torch.zeros(256), blocks=4, schedule=RUN, threads=2)
    assert (run.output.sum() < 4) == is_lost
    assert run.launch.threads == (1 if is_lost else 2)


# `t` has 64 elements, of which the first 32 are written. Then enough accesses for a window to open.
WARM_UP_IN_UB = """TQue<TPosition::VECIN, 1> queue; TBuf<> next;
pipe.InitBuffer(queue, 1, 256); pipe.InitBuffer(next, 256);
auto t = queue.AllocTensor<float>(); auto u = next.Get<float>();
auto warm = [&] { for (int i = 0; i < 2048; ++i) t.SetValue(i % 32, i < 32 ? 0 : t.GetValue(i % 32) + 1); };
warm();"""
IN_UB = {
    "right": "yGm.SetValue(0, t.GetValue(5)); queue.FreeTensor(t);",
    "poison": "yGm.SetValue(0, t.GetValue(40)); queue.FreeTensor(t);",
    "overrun": "t.SetValue(64, 1); queue.FreeTensor(t);",
    "freed": "queue.FreeTensor(t); float first = t.GetValue(0);\nyGm.SetValue(0, first + t.GetValue(1));",
    "overwritten": "PipeBarrier<PIPE_ALL>(); DataCopy(t, aGm, 64);yGm.SetValue(0, t.GetValue(5)); queue.FreeTensor(t);",
}


def in_ub(lab, name, **options):
    return lab.run_one_of(IN_UB.values(), list(IN_UB).index(name), WARM_UP_IN_UB, **options)


def hazards_of(run):
    return [hazard.kind.name for hazard in run.launch.hazards]


def test_a_buffer_that_is_used_often_is_used_without_the_engine(lab):
    run = in_ub(lab, "right")
    assert (hazards_of(run), run.launch.reads_poison, run.output[0]) == ([], False, 63)
    assert loads_seen(run) == 2


def test_every_check_of_a_buffer_holds_within_its_window(lab):
    assert in_ub(lab, "poison").launch.reads_poison
    assert hazards_of(in_ub(lab, "overrun")) == ["ub-overrun"]
    assert hazards_of(in_ub(lab, "freed")) == ["use-after-free"] * 2


@pytest.mark.parametrize("auto_sync", [0, 1])
def test_a_copy_closes_the_window(lab, auto_sync):
    run = in_ub(lab, "overwritten", auto_sync=auto_sync)
    assert hazards_of(run) == ([] if auto_sync else ["pipe-race"])
    assert run.output[0] == (5 if auto_sync else 63)
