"""Asks the worker for one call at a time, and starts it again when a call has ended it."""

import signal
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...core.case import CaseCode
from ...core.errors import NotChecked
from ...core.sample import Answer, ExampleCall, Guess, Sample
from .client import Worker
from .device_errors import explained
from .jobs import Conversation, Ended
from .stress_requests import ON_DEVICE, Explain, OfFunction, OfProject, Run, Write


class StressClient:
    def __init__(self, worker: Worker, folder: Path, subject: OfProject | OfFunction) -> None:
        is_emulated = isinstance(subject, OfProject) and subject.job.context.device is None
        self._worker, self._is_open = worker, False
        self._conversation = Conversation(".stress.serving", subject, folder, is_emulated)
        self.examples = self._open()

    def _open(self) -> list[ExampleCall]:
        first = self._worker.ask(self._conversation)
        if isinstance(first, str):
            self._worker.ask(None)
        if isinstance(first, str | Ended):
            raise NotChecked(
                first if isinstance(first, str) else f"The operator could not be set up: {self._why(first)}."
            )
        self._is_open = True
        return first

    def close(self) -> None:
        """Frees the worker for other jobs. A later call opens the client again."""
        if self._is_open:
            self._is_open = False
            self._worker.ask(None)

    def _ask(self, request: Run | Explain | Write) -> Any:
        if not self._is_open:
            self._open()
        reply = self._worker.ask(request)
        self._is_open = not isinstance(reply, Ended)
        return reply

    def run(self, sample: Sample, seconds: float, detail: bool = False) -> Answer:
        reply = self._ask(Run(sample, seconds, detail))
        if isinstance(reply, Answer):
            if reply.verdict == "fault" and not self._conversation.is_emulated:
                self.close()  # a fault spoils the process's context on the device
            return replace(reply, detail=explained(reply.detail)) if reply.verdict in ("fault", "refused") else reply
        stage = self._conversation.folder / "stage"
        if reply.status > 0 or reply.status == -signal.SIGKILL or stage.read_bytes() != ON_DEVICE:
            return Answer("invalid", self._why(reply))
        if reply.status == -signal.SIGALRM:
            return Answer("hang", f"it does not return within {seconds:.3g} s", seconds=seconds)
        return Answer("fault", self._why(reply))

    def explain(self, sample: Sample, seconds: float, guesses: list[Guess]) -> Guess | None:
        reply = self._ask(Explain(sample, seconds, tuple(guesses)))
        return None if isinstance(reply, Ended) else reply

    def code(self, sample: Sample, seconds: float, answer: Answer, folder: Path) -> CaseCode | None:
        reply = self._ask(Write(sample, seconds, replace(answer, launches=[]), folder))
        return None if isinstance(reply, Ended) else reply

    def _why(self, ended: Ended) -> str:
        if ended.status < 0:
            return f"the process crashes ({signal.strsignal(-ended.status)})"
        last = self._conversation.output.read_text(errors="replace").strip().rpartition("\n")[2]
        return last or f"the process exits with {ended.status}"
