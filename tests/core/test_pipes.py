import pytest
from ascend_precision.core.pipes import Event, Pipe


def test_an_event_is_read_and_written_as_in_hard_event():
    event = Event.named("MTE2_V")
    assert event == Event(Pipe.MTE2, Pipe.V)
    assert f"{event} {event.reverse}" == "MTE2_V V_MTE2"


@pytest.mark.parametrize("name", ["", "MTE2", "PIPE_V", "MTE2_V_S", "mte2_v"])
def test_another_name_is_no_event(name):
    assert Event.named(name) is None
