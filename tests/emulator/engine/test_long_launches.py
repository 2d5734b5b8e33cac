"""A launch that does not end in time is a hang only if that can be shown. Otherwise it says how far it has come."""

import pytest
import torch

OPENING = """TBuf<> buffer; pipe.InitBuffer(buffer, 256); auto t = buffer.Get<float>(); Duplicate(t, 1.0f, 64);
const int64_t step = aGm.GetValue(0), many = int64_t{1} << 60;"""
# Each is endless with a step of 0, and merely long with a step of 1.
LOOPS = {
    "plain": "float x = 0; for (int64_t i = 0; i < many; i += step) x = x * 0.5f + 1; yGm.SetValue(0, x);",
    "stores": "for (int64_t i = 0; i < many; i += step) yGm.SetValue(0, 1);",
    "vector calls": "for (int64_t i = 0; i < many; i += step) { Adds(t, t, 1.0f, 64); Adds(t, t, -1.0f, 64); }",
    "calls": "for (int64_t i = 0; i < many; i += step) { Load(t, aGm); Store(t, yGm); }",
    "a callee's": "int side = 0; Alternate(side, many, step); yGm.SetValue(0, side);",
    "counted in UB": "auto n = t.ReinterpretCast<int64_t>(); while (n.GetValue(0) != -1) Count(n, step);",
    "counted in GM": "auto n = yGm.ReinterpretCast<int64_t>(); while (n.GetValue(0) != -1) Count(n, step);",
}
TOP = """#define APART __attribute__((noinline)) void
APART Load(LocalTensor<float> t, GlobalTensor<float> from) { DataCopy(t, from, 64); PipeBarrier<PIPE_ALL>(); }
APART Store(LocalTensor<float> t, GlobalTensor<float> to) { DataCopy(to, t, 64); PipeBarrier<PIPE_ALL>(); }
APART Alternate(volatile int& side, int64_t many, int64_t step) { for (int64_t i = 0; i < many; i += step) side ^= 1; }
template <typename T> APART Count(T& n, int64_t step) { n.SetValue(0, n.GetValue(0) + step); }"""


def looping(lab, name, step, **options):
    branches = "".join(f"if (bGm.GetValue(0) == {at}) {{\n{loop}\n}}\n" for at, loop in enumerate(LOOPS.values()))
    chosen = torch.tensor([list(LOOPS).index(name)], dtype=torch.int32)
    steps = torch.full((256,), float(step))
    return lab.run(OPENING + branches, steps, chosen, torch.zeros(256), top=TOP, seconds=0.4, **options)


def ending_of(run):
    return [hazard.kind.name for hazard in run.launch.hazards if hazard.fatal]


@pytest.mark.parametrize("name", LOOPS)
def test_a_loop_that_comes_round_to_the_same_state_is_endless(lab, name):
    assert ending_of(looping(lab, name, step=0)) == ["endless"]


@pytest.mark.parametrize("name", LOOPS)
def test_a_loop_that_counts_on_is_not_called_endless(lab, name):
    assert ending_of(looping(lab, name, step=1)) == ["stalled"]


def test_a_trial_takes_any_loop_past_its_limit_for_endless(lab):
    assert ending_of(looping(lab, "plain", step=1, presumes_hang=1)) == ["endless"]


# Each core stores its 64 elements one by one, with much work for each.
SLOW = """for (int i = GetBlockIdx() * 64; i < GetBlockIdx() * 64 + 64; ++i) {
    for (volatile int spin = 0; spin < 3000000; ++spin) {}
    yGm.SetValue(i, i);
}"""


@pytest.mark.parametrize("ends_a_core", [0, 1])
def test_a_launch_that_would_take_too_long_lists_what_it_has_stored(lab, ends_a_core):
    out = torch.full((64 * 64,), -1.0)
    run = lab.run(SLOW, out=out, blocks=64, launch_milliseconds=20, ends_a_core=ends_a_core)
    listed = torch.zeros_like(out, dtype=torch.bool)
    for begin, end in (span for store in run.launch.stores for span in store.runs()):
        listed[begin // 4 : end // 4] = True
    assert ending_of(run) == ["too-slow"]
    assert listed.any() and not listed.all()
    assert torch.equal(run.output, torch.where(listed, torch.arange(64 * 64.0), out))
    assert all(listed.view(64, 64)[core].all() for core in run.launch.finished_cores)
    assert run.launch.finished_cores or not ends_a_core


@pytest.mark.parametrize(("rounds", "stores_again"), [(1, False), (2, True)])
def test_a_launch_tells_whether_it_stores_elements_again(lab, rounds, stores_again):
    body = "for (int i = 0; i < 256 * bGm.GetValue(0); ++i) yGm.SetValue(i % 256, i);"
    assert lab.run(body, b=torch.tensor([rounds], dtype=torch.int32)).launch.stores_again == stores_again
