"""A session's error boundary, progress and cancellation, on requests that need no compiler."""

import contextlib
import os
import tempfile
from dataclasses import dataclass

import pytest
from ascend_precision.backends.runner.workspace import open_workspace
from ascend_precision.core.errors import NotChecked
from ascend_precision.core.messages import say
from ascend_precision.core.progress import Progress
from ascend_precision.debugger.batch.run import Parallelism
from ascend_precision.debugger.cancellation import Cancellation
from ascend_precision.debugger.commands.all_operators import DebugAllRequest
from ascend_precision.debugger.commands.debug.command import DebugOptions
from ascend_precision.debugger.commands.request import CommandRequest
from ascend_precision.debugger.commands.review import ReviewRequest
from ascend_precision.debugger.session import Session
from ascend_precision.debugger.target.options import Target
from support.cancelling import cancel_once_started, sleeper


@dataclass
class Scripted(CommandRequest):
    work: object

    def perform(self, context):
        return self.work(context)


@pytest.fixture
def session(project):
    with Session(project.root) as session:
        yield session


@pytest.fixture
def temporary(tmp_path, monkeypatch):
    """The folder of scratch folders and logs."""
    folder = tmp_path / "temporary"
    folder.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


def passing_until(error):
    def work(context):
        context.report.operator, context.report.status = "op", "pass"
        raise error

    return Scripted(work)


def test_each_request_reads_the_sessions_project_anew(session, project):
    def offsets_are_suspected():
        report = session.run(ReviewRequest(Target("leaky_gate")))
        assert report.status == "pass"
        return any(finding.kind.name == "gm-offset" for finding in report.findings)

    assert offsets_are_suspected()
    project.mended()
    assert not offsets_are_suspected()


def test_what_cannot_be_checked_keeps_its_operator_and_loses_its_verdict(session):
    report = session.run(passing_until(NotChecked(say("No test."))))
    assert (report.operator, report.status, str(report.reason)) == ("op", "not-checked", "No test.")


@pytest.mark.parametrize(
    ("error", "reason"),
    [
        (KeyError("ours"), "itself failed (KeyError: 'ours')"),
        (MemoryError(), "The memory ran out"),
        (RecursionError(), "nests too deeply"),
        (PermissionError(13, "Permission denied", "a.cpp"), "a.cpp could not be used: Permission denied"),
    ],
)
def test_any_other_error_is_no_verdict(session, temporary, error, reason):
    report = session.run(passing_until(error))
    assert (report.status, reason in str(report.reason)) == ("not-checked", True)


def test_ctrl_c_is_the_callers_and_the_session_stays_usable(session):
    with pytest.raises(KeyboardInterrupt):
        session.run(passing_until(KeyboardInterrupt()))
    assert session.run(Scripted(lambda context: context.warm is not None)) is True


def test_no_front_can_apply_patches_to_the_copies_on_a_cluster(session):
    report = session.run(DebugAllRequest(Target(), DebugOptions(apply=True), Parallelism(ray="local")))
    assert "Leave out --apply" in str(report.reason)


def test_progress_reaches_the_listener(session):
    heard = []

    class Listener(Progress):
        @contextlib.contextmanager
        def activity(self, description):
            heard.append(str(description))
            yield
            heard.append("done")

        def note(self, message):
            heard.append(str(message))

    def work(context):
        with context.progress.activity(say("Building")):
            context.progress.note(say("halfway"))

    session.run(Scripted(work), Listener())
    assert heard == ["Building", "halfway", "done"]


def test_a_request_that_runs_beside_another_does_without_the_warm_worker(session):
    inner = Scripted(lambda context: context.warm)
    assert session.run(Scripted(lambda context: (context.warm is not None, session.run(inner)))) == (True, None)


def test_a_request_that_was_cancelled_before_it_started_does_nothing(session):
    cancellation, started = Cancellation(), []
    cancellation.cancel()
    report = session.run(Scripted(started.append), cancellation=cancellation)
    assert (started, report.status) == ([], "not-checked")


def test_cancelling_kills_the_processes_removes_the_scratch_folder_and_gives_no_verdict(session, temporary, tmp_path):
    pid_file, went_on = tmp_path / "pid", []

    def work(context):
        # A request may take the death of its process for an ordinary failure, and go on.
        with open_workspace(context.progress) as workspace, contextlib.suppress(Exception):
            workspace.children.run(sleeper(pid_file))
        went_on.append(True)

    cancel_once_started(session, Scripted(work), pid_file)
    assert went_on == []
    assert list(temporary.iterdir()) == []
    with pytest.raises(ProcessLookupError):
        os.kill(int(pid_file.read_text()), 0)
