"""The statements that are written for an event, and launches rewritten for g++."""

from ascend_precision.core.pipes import Event, Pipe
from ascend_precision.instrument.rewrite.chevrons import without_chevrons
from ascend_precision.instrument.rewrite.events import event_lines
from support import axpy


def lines_for(tmp_path, event, **parts):
    program = axpy.program_in(tmp_path, axpy.files(**parts))
    return event_lines(program, event, program.kernel_calls[-1].node, [])


def test_within_one_pipe_it_is_a_barrier(tmp_path):
    assert lines_for(tmp_path, Event(Pipe.V, Pipe.V)) == ["PipeBarrier<PIPE_V>();"]


def test_beside_queues_the_id_is_fetched(tmp_path):
    assert lines_for(tmp_path, Event(Pipe.MTE2, Pipe.V)) == [
        "event_t eventMte2ToV = static_cast<event_t>(GetTPipePtr()->FetchEventID(HardEvent::MTE2_V));",
        "SetFlag<HardEvent::MTE2_V>(eventMte2ToV);",
        "WaitFlag<HardEvent::MTE2_V>(eventMte2ToV);",
    ]


def test_beside_ids_chosen_by_hand_it_takes_the_highest_free_one(tmp_path):
    lines = lines_for(tmp_path, Event(Pipe.V, Pipe.MTE3), handover="SetFlag<HardEvent::V_MTE3>(EVENT_ID5);")
    assert lines == ["SetFlag<HardEvent::V_MTE3>(EVENT_ID4);", "WaitFlag<HardEvent::V_MTE3>(EVENT_ID4);"]


def test_a_launch_loses_its_chevrons_and_keeps_its_lines():
    source = b"// a<<<1>>>\nops::add<Pair<half>><<<blocks,\nnullptr, stream>>>(x);\n"
    comment, launch, rest, _ = without_chevrons(source).split(b"\n")
    assert comment == b"// a<<<1>>>"
    assert launch.startswith(b'ascend_emu::DirectLaunch("add", ')
    assert b"ops::add<Pair<half>>(" in launch
    assert rest == b"nullptr, stream)(x);"
