"""One session through several requests on the emulator: its worker stays only where it is as good as a fresh one."""

import json
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from ascend_precision.debugger.commands.all_operators import VerifyAllRequest
from ascend_precision.debugger.commands.debug.command import DebugOptions, DebugRequest
from ascend_precision.debugger.commands.run import RunRequest
from ascend_precision.debugger.commands.verify import VerifyRequest
from ascend_precision.debugger.session import Session
from ascend_precision.debugger.target.options import Target
from support.cancelling import cancel_once_started, sleeper

OP = "leaky_gate"
# A job is a fork of the worker. Each test file below notes its parent, outside the project.
NOTE_THE_WORKER = "import os, subprocess\nopen({file!r}, 'w').write(str(os.getppid()))\n"


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


class Driver:
    def __init__(self, session, project, note):
        self.session, self.project, self.note = session, project, note
        self._test = project.test_file(OP).read_text()
        self.start_the_test_with("")

    def start_the_test_with(self, code):
        self.project.test_file(OP).write_text(NOTE_THE_WORKER.format(file=str(self.note)) + code + self._test)

    def verify(self, **options):
        """Returns the status and the worker's id. As in a server, the request has a thread that ends with it."""
        with ThreadPoolExecutor(1) as pool:
            report = pool.submit(self.session.run, VerifyRequest(Target(OP, **options))).result()
        assert report.reason is None
        return report.status, int(self.note.read_text())


@pytest.fixture
def driver(project, tmp_path, monkeypatch):
    temporary = tmp_path / "temporary"
    temporary.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(temporary))
    with Session(project.root) as session:
        driver = Driver(session, project, tmp_path / "worker")
        yield driver
    assert not is_running(int(driver.note.read_text()))
    assert list(temporary.iterdir()) == []


def test_the_worker_stays_and_sees_each_edit(driver, project):
    status, worker = driver.verify()
    assert status == "fail"
    project.mended()
    assert driver.verify() == ("pass", worker)


def test_a_cancelled_request_stops_its_worker_and_changes_nothing(driver, project, tmp_path):
    started = tmp_path / "started"
    driver.start_the_test_with(f"subprocess.run({sleeper(started)})\n")
    before = project.snapshot()
    cancel_once_started(driver.session, DebugRequest(Target(OP), DebugOptions(apply=True)), started)
    assert not is_running(int(driver.note.read_text()))
    assert list((tmp_path / "temporary").iterdir()) == []
    assert (project.snapshot(), (project.root / ".ascend-precision").exists()) == (before, False)

    driver.start_the_test_with("")
    assert driver.verify()[0] == "fail"


@pytest.mark.slow
def test_a_cancelled_batch_keeps_no_result_of_the_task_that_it_stopped(driver, project, tmp_path):
    started = tmp_path / "started"
    driver.start_the_test_with(f"subprocess.run({sleeper(started)})\n")
    cancel_once_started(driver.session, VerifyAllRequest(Target()), started)
    assert not is_running(int(started.read_text()))
    journal = project.root / ".ascend-precision/all-operators/verify.unfinished.jsonl"
    assert OP not in [json.loads(line)["operator"] for line in journal.read_text().splitlines()]


@pytest.mark.slow
def test_a_cancelled_run_stops_its_command(project, tmp_path):
    started = tmp_path / "started"
    with Session(project.root) as session:
        cancel_once_started(session, RunRequest(Target(), tuple(sleeper(started)), (OP,)), started)
    assert not is_running(int(started.read_text()))


@pytest.mark.slow
def test_the_worker_is_replaced_wherever_it_could_differ_from_a_fresh_one(driver, monkeypatch):
    workers = [driver.verify()[1], driver.verify(soc="910B4")[1]]
    monkeypatch.setenv("A_NEW_VARIABLE", "1")
    driver.start_the_test_with("assert os.environ['A_NEW_VARIABLE']\nsubprocess.Popen(['sleep', '500'])\n")
    workers.append(driver.verify(soc="910B4")[1])
    assert len(set(workers)) == 3
    # The last test has left a process behind, which ends with its worker.
    assert not any(map(is_running, workers))
