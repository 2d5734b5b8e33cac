"""Child processes end with the command, and what they print is readable."""

import select
import signal
import subprocess
import sys

import pytest
from ascend_precision.backends.runner.output import last_line, printed_text
from ascend_precision.backends.runner.processes import Children


def test_a_tool_gives_its_status_and_both_outputs():
    assert Children().run(["sh", "-c", "echo out; echo err >&2; exit 3"]) == (3, "out\n", "err\n")


def test_closing_also_ends_what_a_child_started():
    children = Children()
    child = children.start(["sh", "-c", "sleep 600 & echo started; wait"], stdout=subprocess.PIPE)
    assert child.stdout.readline() == b"started\n"
    children.close()
    assert child.returncode == -signal.SIGKILL
    # The pipe is at its end only when `sleep`, which holds it too, is gone.
    assert select.select([child.stdout], [], [], 60)[0] and child.stdout.read() == b""
    with pytest.raises(InterruptedError):
        children.start(["true"])


def test_with_grace_a_child_may_end_by_itself():
    script = "import signal, sys, time; signal.signal(15, lambda *_: sys.exit(7)); print(flush=True); time.sleep(600)"
    children = Children(grace=60)
    child = children.start([sys.executable, "-c", script], stdout=subprocess.PIPE)
    child.stdout.readline()
    children.close()
    assert child.returncode == 7


def test_each_line_of_an_output_has_its_own_encoding(tmp_path):
    output = "error: \u2018n\u2019 is not declared\n".encode() + "n = 1;  // 长度\n\n".encode("gbk")
    assert printed_text(output) == "error: \u2018n\u2019 is not declared\nn = 1;  // 长度\n\n"
    (tmp_path / "log").write_bytes(output)
    assert last_line(tmp_path / "log") == "n = 1;  // 长度"
