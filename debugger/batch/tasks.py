"""One operator's share of the work, and what came of it."""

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
from ..report.model import Report

_COMMAND = (sys.executable, "-c", f"from {(__package__ or '').rpartition('.')[0]}.cli import main; main()")


@dataclass(frozen=True)
class Task:
    operator: str
    place: str  # its folder or its bundle
    words: tuple[str, ...]  # the command line, less --project
    key: str  # equal for the same work on the same files


@dataclass(frozen=True)
class Result:
    operator: str
    place: str
    key: str
    seconds: float
    report: dict[str, Any]

    @property
    def status(self) -> str:
        return self.report["status"]

    @property
    def line(self) -> str:
        """Its first error if it has one, and otherwise its summary."""
        for error in (finding for finding in self.report["findings"] if finding["severity"] == "error"):
            return f"{error['file']}:{error['line']}: {error['message']}"
        return (self.report["reason"] or self.report["summary"]).partition("\n")[0]


def lost(task: Task, reason: str, seconds: float = 0.0) -> Result:
    return Result(task.operator, task.place, task.key, seconds, Report(task.operator, reason=reason).to_json())


def perform(task: Task, project: Path, shares: int, start: Callable[..., Any] = subprocess.Popen) -> Result:
    """`shares` is how many run beside each other, and so divide the machine's memory."""
    started, command = time.monotonic(), [*_COMMAND, *task.words, "--project", project, "--json"]
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    process = start(command, cwd=project, env={**os.environ, SHARES_VARIABLE: str(shares)}, **pipes)
    output, seconds = process.communicate()[0], round(time.monotonic() - started, 1)
    try:
        return Result(task.operator, task.place, task.key, seconds, json.loads(output))
    except ValueError:
        status = process.returncode
        how = signal.strsignal(-status) if status < 0 else f"exit status {status}"
        return lost(task, f"Its process ended without a report ({how}). Run it alone to see why.", seconds)
