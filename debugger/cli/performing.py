"""Performs the request that a command line has made, once or on every save, and prints the answers."""

from typing import Any

import click

from ...backends.runner.worker_process import StandingProcess
from ...core.errors import ReasonKind
from ...core.messages import say
from ..commands.request import CommandRequest, TargetRequest
from ..commands.run import RunRequest
from ..report.model import EXIT_STATUSES, Report
from ..session import Session
from ..target.watching import Watcher
from .live import LiveProgress
from .output import Output, show


def perform(request: CommandRequest[Any], output: Output, worker: StandingProcess | None) -> int:
    """Returns the exit status. `worker` is one that was started for this request."""
    with Session(keep_warm=output.watch, started=worker) as session:
        if output.watch and isinstance(request, TargetRequest):
            _on_every_save(session, request, output)
        answer = session.run(request, LiveProgress("ascend-precision: " if isinstance(request, RunRequest) else ""))
    if isinstance(answer, int):
        return answer
    show(answer, output)
    if request.studies_a_failure and answer.status == "fail":
        return 0
    return EXIT_STATUSES[answer.status]


def _on_every_save(session: Session, request: TargetRequest[Any], output: Output) -> None:
    """Ends only with an interrupt. A save during a run cancels that, since its answer would be of the old files."""
    with Watcher(request.target) as watcher:
        while True:
            progress = LiveProgress()
            answer = session.run(request, progress, watcher.cancellation())
            if not (isinstance(answer, Report) and answer.reason_kind is ReasonKind.CANCELLED):
                if output.form == "text":
                    click.clear()
                show(answer, output)
                progress.note(say("Watching for changes. Ctrl-C ends it."))
            progress.note(say("{file} has changed.", file=watcher.wait()))
