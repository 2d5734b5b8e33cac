"""Each memory has its own addresses, and each pipe its own events."""

import pytest
import torch
from ascend_precision.core.kinds.ordering import PIPE_RACE

OPENING = "TBuf<> room; pipe.InitBuffer(room, 4096); auto t = room.Get<float>();"
BODIES = {
    "size": "yGm.SetValue(0, TOTAL_UB_SIZE);",
    "race in UB": "DataCopy(t, aGm, 8); DataCopy(yGm, t, 8);",
    "race in GM": "Duplicate(t, 1.0f, 8); PipeBarrier<PIPE_ALL>(); DataCopy(yGm, t, 8); DataCopy(t[8], yGm, 8);",
    # The emulator keeps the scalar base at address 256 of its hidden memory, which is where `t[64]` lies in UB.
    "scalar base": """
        Duplicate(t, 3.0f, 8); PipeBarrier<PIPE_V>();
        Power(t[64], -2.0f, t, 8); PipeBarrier<PIPE_ALL>();
        DataCopy(yGm, t[64], 8);
    """,
    "cube flags": """
        SetFlag<HardEvent::MTE2_MTE1>(0); SetFlag<HardEvent::MTE2_MTE1>(0); WaitFlag<HardEvent::M_V>(1);
        PipeBarrier<PIPE_M>(); PipeBarrier<PIPE_ALL>();
        yGm.SetValue(0, pipe.AllocEventID<HardEvent::MTE2_M>());
        yGm.SetValue(1, pipe.AllocEventID<HardEvent::MTE2_MTE1>());
        yGm.SetValue(2, pipe.AllocEventID<HardEvent::MTE2_M>());
    """,
    "unconstructed": """
        volatile uint32_t words[3] = {0x7fd77fd7, 0x7fd77fd7, 0x7fd77fd7};
        Duplicate(*(LocalTensor<float>*)words, 1.0f, 8);
    """,
}


@pytest.fixture
def run(lab):
    return lambda name: lab.run_one_of(list(BODIES.values()), list(BODIES).index(name), OPENING)


def test_a_kernel_is_told_the_size_of_its_chips_ub(run):
    assert run("size").output[0] == 192 * 1024


@pytest.mark.parametrize("space", ["UB", "GM"])
def test_a_race_names_its_space(run, space):
    races = [hazard for hazard in run(f"race in {space}").launch.hazards if hazard.kind is PIPE_RACE]
    assert [race.facts["space"] for race in races] == [space]


def test_an_address_in_hidden_memory_is_not_the_same_address_in_ub(run):
    result = run("scalar base")
    assert result.findings == []
    torch.testing.assert_close(result.output[:8], torch.full((8,), -8.0))


def test_the_pipes_of_a_cube_core_are_idle_and_have_their_own_ids(run):
    result = run("cube flags")
    assert (result.output[:3].tolist(), result.findings) == ([0, 0, 1], [])


def test_a_tensor_that_was_never_constructed_faults_in_ub(run):
    assert run("unconstructed").kinds == [("ub-bounds", "error")]
