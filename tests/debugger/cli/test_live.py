"""What progress writes, on a clock that the test moves."""

import pytest
from ascend_precision.core.messages import say
from ascend_precision.debugger.cli.head_start import start_worker
from ascend_precision.debugger.cli.live import LiveProgress


def work(seconds):
    """Does one of so many steps in each second."""
    now = [0.0]
    progress = LiveProgress(clock=lambda: now[0])
    with progress.activity(say("Testing")):
        for done in range(1, seconds + 1):
            now[0] += 1
            progress.advance(say("{done} done", done=done), done / (seconds + 1))


@pytest.fixture(autouse=True)
def plain(monkeypatch):
    for name in ("FORCE_COLOR", "TTY_COMPATIBLE"):
        monkeypatch.delenv(name, raising=False)


def test_a_short_activity_gets_one_line_in_a_log(capsys):
    work(4)
    assert capsys.readouterr() == ("", "Testing ...\n")


def test_a_long_one_gets_ever_fewer_lines_with_the_time_left(capsys):
    work(199)
    assert capsys.readouterr().err.splitlines() == [
        "Testing ...",
        "Testing (5 done)",
        "Testing (10 done, about 3 min left)",
        "Testing (20 done, about 3 min left)",
        "Testing (40 done, about 3 min left)",
        "Testing (80 done, about 2 min left)",
        "Testing (140 done, about 60 s left)",
    ]


def test_a_terminal_shows_the_latest_beside_its_spinner(capsys, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    now = [0.0]
    progress = LiveProgress(clock=lambda: now[0])
    with progress.activity(say("Searching")):
        now[0] = 3
        progress.advance(say("9 tried"), 0.25, is_bound=True)
        with progress.activity(say("Building")):  # which draws the display again
            pass
    assert "Searching (9 tried, up to 9 s left)" in capsys.readouterr().err


@pytest.mark.parametrize("words", ["", "review x", "debug --help", "verify --all", "debug --backend npu"])
def test_no_worker_is_started_for_a_command_that_would_not_use_it(words):
    assert start_worker(words.split()) is None
