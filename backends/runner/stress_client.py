"""Asks the worker for one call at a time, and starts it again when a call has ended it."""

import signal
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...core.case import CaseCode
from ...core.errors import NotChecked
from ...core.messages import Message, say, verbatim
from ...core.sample import Answer, ExampleCall, Guess, Sample
from .client import Worker
from .jobs import Conversation, Ended
from .output import last_line
from .stress_requests import ON_DEVICE, STAGE_FILE, NoExamples, OfFunction, OfProject, RunSample, TryGuesses, WriteCode


class StressClient:
    """The command's side of the job that makes and judges the calls of `stress`."""

    def __init__(self, worker: Worker, folder: Path, subject: OfProject | OfFunction) -> None:
        is_emulated = isinstance(subject, OfProject) and subject.job.context.device is None
        self._worker, self._is_open = worker, False
        self._conversation = Conversation(".stress.serving", subject, folder, is_emulated)
        self.examples = self._open()

    def _open(self) -> list[ExampleCall]:
        reply = self._worker.ask(self._conversation)
        if isinstance(reply, NoExamples):
            self._worker.ask(None)
            raise NotChecked(reply.reason)
        if isinstance(reply, Ended):
            raise NotChecked(say("The operator could not be set up: {cause}.", cause=self._cause(reply)))
        self._is_open = True
        return reply

    def close(self) -> None:
        """Frees the worker for other jobs. A later call opens the client again."""
        if self._is_open:
            self._is_open = False
            self._worker.ask(None)

    def _ask(self, request: RunSample | TryGuesses | WriteCode) -> Any:
        if not self._is_open:
            self._open()
        reply = self._worker.ask(request)
        self._is_open = not isinstance(reply, Ended)
        return reply

    def run(self, sample: Sample, seconds: float, detail: bool = False) -> Answer:
        """Makes one call. It counts as hanging after so many seconds."""
        reply = self._ask(RunSample(sample, seconds, detail))
        if isinstance(reply, Ended):
            return self._answer_for_death(reply, seconds)
        if reply.verdict == "fault" and not self._conversation.is_emulated:
            self.close()  # a fault spoils the process's context on the device
        return reply

    def explain(self, sample: Sample, seconds: float, guesses: list[Guess]) -> Guess | None:
        """Returns the first guess under which the reference gives the device's result."""
        reply = self._ask(TryGuesses(sample, seconds, tuple(guesses)))
        return None if isinstance(reply, Ended) else reply

    def code(self, sample: Sample, seconds: float, answer: Answer, folder: Path) -> CaseCode | None:
        """Returns the pieces of a reproducer in that folder of the project, if one can be written."""
        reply = self._ask(WriteCode(sample, seconds, replace(answer, launches=[]), folder))
        return None if isinstance(reply, Ended) else reply

    def _answer_for_death(self, ended: Ended, seconds: float) -> Answer:
        """Blames the operator only if it was running. An error of ours or a lack of memory is never its fault."""
        stage_file = self._conversation.folder / STAGE_FILE
        if ended.status > 0 or ended.status == -signal.SIGKILL or stage_file.read_bytes() != ON_DEVICE:
            return Answer("invalid", self._cause(ended))
        if ended.status == -signal.SIGALRM:
            return Answer("hang", say("it does not return within {seconds:.3g} s", seconds=seconds), seconds=seconds)
        return Answer("fault", self._cause(ended))

    def _cause(self, ended: Ended) -> Message:
        if ended.status < 0:
            return say("the process crashes ({signal})", signal=signal.strsignal(-ended.status))
        if words := last_line(self._conversation.output):
            return verbatim(words)
        return say("the process exits with {status}", status=ended.status)
