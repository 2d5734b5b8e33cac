"""What a dry run works out, and how it stops at what it does not follow."""

import numpy as np
import pytest
from ascend_precision.core.case import TensorInfo
from ascend_precision.core.chips import find_chip
from ascend_precision.core.kinds.ordering import PIPE_RACE
from ascend_precision.core.pipes import Event, Pipe
from ascend_precision.instrument.dryrun.prediction import Prediction
from ascend_precision.instrument.dryrun.recorder import StepRecorder
from ascend_precision.instrument.dryrun.runner import DryRunner
from support import axpy

CHIP = find_chip("910B")
CORES = 4
CALL = (TensorInfo((1000,), "float16"), TensorInfo((1000,), "float16"), 0.5)


def program_with(tmp_path, **parts):
    return axpy.program_in(tmp_path, axpy.files(**parts))


def test_the_stores_of_each_core_are_predicted(tmp_path):
    prediction = Prediction.of(program_with(tmp_path), CORES, CALL, CHIP)
    writes = prediction.writes(0, 1000)
    # 1000 / 4, rounded up to 16, is 256.
    assert [writes.transfers[index].core for index in writes.writer] == list(np.arange(1000) // 256)
    assert prediction.flaws == frozenset()


def test_a_missing_event_is_predicted(tmp_path):
    (launch,) = Prediction.of(program_with(tmp_path, handover=""), CORES, CALL, CHIP).launches()
    assert [(hazard.kind, hazard.event) for hazard in launch.hazards] == [(PIPE_RACE, Event(Pipe.V, Pipe.MTE3))]


def test_a_call_that_the_host_refuses_has_no_run(tmp_path):
    wide = TensorInfo((1000,), "float32")
    assert DryRunner(program_with(tmp_path), CHIP, CORES).run_on((wide, wide, 0.5)) is None


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        ("auto f = [&]() {};", "is a lambda"),
        ("while (true) {}", "runs for too long"),
        ("if (a.GetValue(0) > 0) return;", "depends on a value that the source does not fix"),
        ("a.SetValue();", "calls SetValue with arguments that are not understood"),
        ("a.ReinterpretCast();", "calls ReinterpretCast with arguments that are not understood"),
        ("DataCopy({1}, xGm, n);", "copies a tensor that is not followed"),
        ("pipe.InitBuffer();", "calls InitBuffer, which is not followed"),
        ("TQueBind<> queue;", "declares a queue with no position"),
        ("switch (1) { case 0: int k; case 1: n = k; }", "uses `k`, whose declaration was not reached"),
        ("n = n ?: 1;", "cannot be parsed"),
    ],
)
def test_what_is_not_followed_is_named_with_its_line(code, reason, tmp_path):
    contents = axpy.files(arithmetic=code)
    line = contents["op_kernel/axpy.cpp"].split("\n").index(code) + 1
    run = DryRunner(axpy.program_in(tmp_path, contents), CHIP, CORES).run_on(CALL)
    assert str(run.stuck) == f"axpy.cpp:{line} {reason}"


def test_a_bug_of_ours_is_not_blamed_on_the_source(tmp_path, monkeypatch):
    monkeypatch.setattr(StepRecorder, "vector", lambda *arguments: {}["missing"])
    with pytest.raises(KeyError):
        DryRunner(program_with(tmp_path), CHIP, CORES).run_on(CALL)
