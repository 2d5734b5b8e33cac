"""The emulator as a bench: builds any version of an operator's sources and runs it in the worker."""

import contextlib
import itertools
import os
import signal
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from ...core.case import Case, CaseCode, InputChange
from ...core.errors import NotChecked
from ...core.finding import Finding
from ...core.operator import Operator, Sources
from ...core.progress import Progress
from ...core.trace import Launch
from ...core.trial import Outcome, Schedule, TestResult, TestRun, Trial
from ...instrument.program import Program
from ..discovery import Selection, script_path
from ..processes import Children
from ..scratch import copy_project
from ..worker.client import Worker
from ..worker.jobs import CALL_LIMIT_FACTOR, Context, Job, Judging, Started, receive_all
from .build import Builder
from .hazards import explain_hazards
from .launcher import Machine, setup_text, worker_environment
from .runtime import Runtime

_TRIALS_PER_PROCESS = 4


@contextlib.contextmanager
def open_runtime(progress: Progress) -> Iterator[Runtime]:
    """On leaving, for whatever reason, no process and no scratch file remains."""
    children = Children()
    with tempfile.TemporaryDirectory(prefix="ascend-precision-", ignore_cleanup_errors=True) as scratch:
        runtime = Runtime(children, progress, Path(scratch).resolve())
        try:
            runtime.start()
            yield runtime
        finally:
            children.close()
            runtime.pool.shutdown(cancel_futures=True)


class CpuBench:
    def __init__(
        self, runtime: Runtime, operator: Operator, selection: Selection, machine: Machine, judging: Judging
    ) -> None:
        self.cores = machine.soc.vector_cores
        self.operator, self._runtime, self._machine = operator, runtime, machine
        self._worker = Worker(runtime.children, runtime.scratch, worker_environment())
        self._attached = False
        self._builder = Builder(runtime, [operator])
        self.sources = self._builder.sources
        copy = runtime.scratch / "project"
        copy_project(operator.project, copy)
        self._context = Context(
            copy,
            frozenset(self.sources),
            operator.torch_names,
            operator.libraries,
            selection,
            judging.reference,
            machine.seconds,
            operator.project,
            judging.tolerance,
            str(script) if (script := copy / script_path(operator)).is_file() else None,
        )
        self._numbers = itertools.count()

    def build(self, sources: Sources) -> None:
        self._builder.build(sources)

    def explain(self, sources: Sources, launches: Sequence[Launch]) -> list[Finding]:
        return explain_hazards(Program(self.operator, sources), launches)

    def test(self, sources: Sources, runs: Sequence[TestRun]) -> list[list[TestResult]]:
        jobs = [replace(self._job(sources), run=run) for run in runs]
        return [self._test_results(job, status) for job, status in zip(jobs, self._worker.run(jobs), strict=True)]

    def replay(self, sources: Sources, case: Case, trials: Sequence[Trial]) -> list[Outcome]:
        outcomes: dict[int, Outcome] = {}
        while pending := [index for index in range(len(trials)) if index not in outcomes]:
            processes = max(1, min(len(os.sched_getaffinity(0)), len(pending) // _TRIALS_PER_PROCESS))
            shares = [pending[first::processes] for first in range(processes)]
            jobs = [
                replace(self._job(sources), case=case.saved, trials=tuple(trials[i] for i in share)) for share in shares
            ]
            for job, share, status in zip(jobs, shares, self._worker.run(jobs), strict=True):
                received = list(receive_all(job.results))
                if status:  # the trial in progress ended the process; the rest get a new one
                    received.append(Outcome("fail", self._cause_of_death(job, status)))
                outcomes.update(zip(share, received, strict=False))
        ordered = [outcomes[index] for index in range(len(trials))]
        return ordered if case.self_contained else self._judged_by_test(sources, case, trials, ordered)

    def case_code(self, case: Case, change: InputChange, folder: Path) -> CaseCode | None:
        job = replace(self._job(self.sources), case=case.saved, describe=(change, folder))
        if status := self._worker.run([job])[0]:
            raise NotChecked(f"The case could not be written as Python: {self._cause_of_death(job, status)}.")
        return next(receive_all(job.results))

    def _judged_by_test(
        self, sources: Sources, case: Case, trials: Sequence[Trial], outcomes: list[Outcome]
    ) -> list[Outcome]:
        """Only the test can tell whether such a case passes, and only on its own inputs."""
        open_trials = [
            (t, outcome) for t, outcome in zip(trials, outcomes, strict=True) if outcome.passed and not t.inputs
        ]
        verdicts = self.test(sources, [TestRun((case.test,), trial.conditions) for trial, _ in open_trials])
        for (_, outcome), results in zip(open_trials, verdicts, strict=True):
            if not results or any(result.is_failure or result.status != "passed" for result in results):
                outcome.status = "fail"
        return outcomes

    def _job(self, sources: Sources) -> Job:
        libraries = self._builder.build(sources)
        if not self._attached:
            self._worker.attach(setup_text(self._runtime, self._machine, Schedule()))
            self._attached = True
        folder = self._runtime.scratch / f"job-{next(self._numbers)}"
        folder.mkdir()
        return Job(self._context, (libraries.kernels, libraries.host), folder)

    def _test_results(self, job: Job, status: int) -> list[TestResult]:
        messages = list(receive_all(job.results))
        results = [message for message in messages if isinstance(message, TestResult)]
        if status == 0:
            return results
        cause = self._cause_of_death(job, status)
        if not messages or not isinstance(messages[-1], Started):
            raise NotChecked(f"The tests could not be run: {cause}.")
        # Running out of memory, or a mistake of ours, says nothing about the operator.
        is_ours = status > 0 or status == -signal.SIGKILL
        return [*results, TestResult(messages[-1].test, "unsupported" if is_ours else "failed", cause)]

    def _cause_of_death(self, job: Job, status: int) -> str:
        if status == -signal.SIGPROF:
            seconds = CALL_LIMIT_FACTOR * self._context.seconds
            return f"the operator did not return within {seconds:g} s of processor time (see --timeout)"
        if status == -signal.SIGKILL:
            return "the system killed the process, probably for lack of memory"
        if status < 0:
            return f"the host code crashed: {signal.strsignal(-status)}"
        return job.output.read_text(errors="replace").strip().rpartition("\n")[2] or f"the process exited with {status}"
