"""One operator's share of the work: a command line, which a process of its own performs."""

import json
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...backends.runner.memory import SHARES_VARIABLE
from ...core.errors import ReasonKind
from ...core.messages import Message, say
from ..report.batch import OperatorResult
from ..report.model import Report
from ..report.to_json import report_json

_COMMAND = (sys.executable, "-c", f"from {__name__.partition('.')[0]}.debugger.cli import main; main()")


@dataclass(frozen=True)
class Task:
    """A command on one operator."""

    operator: str
    place: str  # its folder or its bundle
    words: tuple[str, ...]  # the command line, less --project
    key: str  # equal for the same work on the same files

    def result(self, report: dict[str, Any], seconds: float) -> OperatorResult:
        """Returns the task's result, given the JSON that its command printed."""
        headline = report.pop("headline", None)
        return OperatorResult(self.operator, self.place, self.key, seconds, report, headline)

    def lost(self, reason: Message, seconds: float = 0.0) -> OperatorResult:
        """Returns the result of a task that gave no report."""
        report = report_json(Report(self.operator, reason=reason, reason_kind=ReasonKind.ENVIRONMENT))
        return OperatorResult(self.operator, self.place, self.key, seconds, report, reason)


def perform(task: Task, project: Path, shares: int, start: Callable[..., Any] = subprocess.Popen) -> OperatorResult:
    """Runs a task to its end. `shares` is how many run beside each other, and so divide the machine's memory."""
    started = time.monotonic()
    process = start(
        [*_COMMAND, *task.words, "--project", project, "--json"],
        cwd=project,
        env={**os.environ, SHARES_VARIABLE: str(shares)},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    )
    output, _ = process.communicate()
    seconds = round(time.monotonic() - started, 1)
    try:
        return task.result(json.loads(output), seconds)
    except ValueError:
        status = process.returncode
        how = signal.strsignal(-status) if status < 0 else say("exit status {status}", status=status)
        return task.lost(say("Its process ended without a report ({how}). Run it alone to see why.", how=how), seconds)
