"""What both backends share: a scratch copy of the project, and jobs for the worker."""

import itertools
import math
import os
import shutil
import signal
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from ...core.case import Case, CaseCode, InputChange
from ...core.errors import NotChecked
from ...core.finding import Finding
from ...core.messages import Message
from ...core.operator import Operator, Sources
from ...core.silent_failures import function_of
from ...core.trace import Launch
from ...core.trial import Outcome, TestResult, TestRun, Trial
from ...projects.discovery import Selection, script_path
from .client import Worker
from .jobs import (
    CALL_LIMIT_FACTOR,
    RUN_TESTS,
    RUN_TRIALS,
    WRITE_CASE,
    Finished,
    Job,
    JobContext,
    Judging,
    OnDevice,
    Started,
    receive_all,
)
from .rulings import rule_on
from .scratch import copy_project
from .stress_client import StressClient
from .stress_requests import OfProject
from .workspace import Workspace

_TRIALS_PER_PROCESS = 4
_CRASHES = (signal.SIGFPE, signal.SIGSEGV, signal.SIGBUS, signal.SIGABRT, signal.SIGILL)


class WorkerBackend(ABC):
    sources: Sources
    is_emulated: bool
    device_class: str  # its `Device` in the worker, as "module:class"
    where: Message
    thoroughness: Message
    device: dict[str, str]
    cores: int

    def __init__(
        self,
        workspace: Workspace,
        worker: Worker,
        operator: Operator,
        selection: Selection,
        judging: Judging,
        seconds: float,
        device: OnDevice | None = None,
    ) -> None:
        """`sources` must be set."""
        self.operator, self._workspace, self._worker = operator, workspace, worker
        copy = workspace.scratch / "project"
        if selection.needs_project:
            copy_project(operator.project, copy, "keep" if device and device.as_installed else "empty")
        for file in (*selection.files, *selection.spare):
            (copy / file.path).parent.mkdir(parents=True, exist_ok=True)
            if file.text is not None:
                (copy / file.path).write_text(file.text, encoding="utf-8")
            elif not (copy / file.path).exists():  # in a folder that is not copied, as a saved reproducer is
                shutil.copyfile(operator.project / file.path, copy / file.path)
        self._context = JobContext(
            copy,
            frozenset(self.sources),
            operator.torch_names,
            operator.libraries,
            selection,
            judging.reference,
            seconds,
            operator.project,
            judging.tolerance,
            str(script) if (script := copy / script_path(operator)).is_file() else None,
            device,
            judging.captures,
            math.inf if device else judging.most_elements,
            operator.is_program,
        )
        self._numbers = itertools.count()

    def build(self, sources: Sources) -> None:
        self._libraries(sources)

    @abstractmethod
    def explain(self, sources: Sources, launches: Sequence[Launch]) -> list[Finding]: ...

    @abstractmethod
    def _libraries(self, sources: Sources) -> tuple[Path, ...]:
        """Builds them, and makes the worker ready for them."""

    def _shares(self, trials: Mapping[int, Trial]) -> list[list[int]]:
        """Which trials run in one process."""
        processes = max(1, min(len(os.sched_getaffinity(0)), len(trials) // _TRIALS_PER_PROCESS))
        return [list(trials)[first::processes] for first in range(processes)]

    def _run(self, jobs: Sequence[Job]) -> list[int]:
        return self._worker.run(jobs)

    def borrow_reference(self, test: str) -> None:
        """A case without a reference of its own may then use that test's, if it gives the same expected values."""
        (results,) = self.test(self.sources, [TestRun((test,), keep_case=True)])
        self._context = replace(self._context, lender=next((r.case.saved for r in results if r.case), None))

    def add_left_out_tests(self) -> list[TestResult]:
        """Runs those that --test leaves out. From now on, the ones that pass belong to every full run."""
        selection = self._context.selection
        if not selection.pattern and not selection.spare:
            return []
        (results,) = self.test(self.sources, [TestRun(left_out=True)])
        results = [result for result in results if not selection.asks_for(result.test)]
        also = frozenset(result.test for result in results if result.is_clean_pass)
        self._context = replace(self._context, selection=replace(selection, also=also))
        return results

    def test(self, sources: Sources, runs: Sequence[TestRun]) -> list[list[TestResult]]:
        return [self._settled(sources, *pair) for pair in zip(runs, self._test(sources, runs), strict=True)]

    def _settled(self, sources: Sources, run: TestRun, results: list[TestResult]) -> list[TestResult]:
        """Rules on each comparison that failed without failing its test. A ruling holds for all later runs."""
        rulings = dict(self._context.rulings)
        changed: dict[str, None] = {}
        # A test that ran to its end shows most of what it does with a comparison.
        for result in sorted(results, key=lambda result: result.status != "passed"):
            for doubt in result.silent_failures:
                key = function_of(result.test), doubt.site
                if key not in rulings:
                    rulings[key] = rule_on(doubt, result, run, partial(self._test, sources))
                if rulings[key] == "ignored" or (rulings[key] == "wanted" and result.is_failure):
                    changed[result.test] = None
        self._context = replace(self._context, rulings=rulings)
        if not changed:
            return results
        # The worker now judges these itself, and so saves the right case.
        again = {result.test: result for result in self._test(sources, [replace(run, only=tuple(changed))])[0]}
        for result in results:
            is_ignored = any(
                rulings[function_of(result.test), doubt.site] == "ignored" for doubt in result.silent_failures
            )
            if is_ignored and not (result.test in again and again[result.test].is_failure):
                reason = "one of its comparisons fails, but not when the test is run alone"
                again[result.test] = replace(result, status="failed", message=reason, error_text="")
        return [again.get(result.test, result) if result.test in changed else result for result in results]

    def _test(self, sources: Sources, runs: Sequence[TestRun]) -> list[list[TestResult]]:
        jobs = [
            replace(
                self._job(sources), module=RUN_TESTS, run=run, is_experiment=run != TestRun() or sources != self.sources
            )
            for run in runs
        ]
        return [self._test_results(job, status) for job, status in zip(jobs, self._run(jobs), strict=True)]

    def replay(self, sources: Sources, case: Case, trials: Sequence[Trial]) -> list[Outcome]:
        outcomes: dict[int, Outcome] = {}
        while pending := {index: trial for index, trial in enumerate(trials) if index not in outcomes}:
            shares = self._shares(pending)
            jobs = [
                replace(self._job(sources), module=RUN_TRIALS, case=case.saved, trials=tuple(trials[i] for i in share))
                for share in shares
            ]
            for job, share, status in zip(jobs, shares, self._run(jobs), strict=True):
                received = list(receive_all(job.results))
                if status:  # the trial in progress ended the process; the rest get a new one
                    received.append(Outcome("fail", self._cause_of_death(job, status)))
                outcomes.update(zip(share, received, strict=False))
        ordered = [outcomes[index] for index in range(len(trials))]
        return ordered if case.self_contained else self._judged_by_test(sources, case, trials, ordered)

    def case_code(self, case: Case, change: InputChange, folder: Path) -> CaseCode | None:
        job = replace(self._job(self.sources), module=WRITE_CASE, case=case.saved, describe=(change, folder))
        if status := self._run([job])[0]:
            raise NotChecked(f"The case could not be written as Python: {self._cause_of_death(job, status)}.")
        return next(receive_all(job.results))

    def client(self, cases: Sequence[Case]) -> StressClient:
        """For `stress`. No other job can run until it is closed."""
        job = self._job(self.sources)
        return StressClient(self._worker, job.folder, OfProject(job, tuple(cases)))

    def _judged_by_test(
        self, sources: Sources, case: Case, trials: Sequence[Trial], outcomes: list[Outcome]
    ) -> list[Outcome]:
        """Only the test can tell whether such a case passes, and only on its own inputs."""
        open_trials = [
            (t, outcome) for t, outcome in zip(trials, outcomes, strict=True) if outcome.passed and not t.inputs
        ]
        for trial, outcome in zip(trials, outcomes, strict=True):
            if outcome.passed and trial.inputs:
                outcome.status, outcome.reason = "invalid", "only the test itself sees this failure"
        verdicts = self.test(sources, [TestRun((case.test,), trial.conditions) for trial, _ in open_trials])
        for (_, outcome), results in zip(open_trials, verdicts, strict=True):
            if not results or any(result.is_failure or result.status != "passed" for result in results):
                outcome.status = "fail"
        return outcomes

    def _job(self, sources: Sources) -> Job:
        return Job(self._context, self._libraries(sources), self._new_folder(), self.device_class)

    def _new_folder(self) -> Path:
        folder = self._workspace.scratch / f"job-{next(self._numbers)}"
        folder.mkdir()
        return folder

    def _test_results(self, job: Job, status: int) -> list[TestResult]:
        messages = list(receive_all(job.results))
        results = [message for message in messages if isinstance(message, TestResult)]
        if status == 0 and messages and isinstance(messages[-1], Finished):
            return results
        cause = self._cause_of_death(job, status) if status else "a test ended the process, so the rest did not run"
        if not messages or not isinstance(messages[-1], Started):
            raise NotChecked(f"The tests could not be run: {cause}.")
        # Running out of memory, or a mistake of ours, says nothing about the operator.
        is_ours = status >= 0 or status == -signal.SIGKILL
        last = TestResult(messages[-1].test, "unsupported" if is_ours else "failed", cause, case=messages[-1].call)
        if status in (-signal.SIGPROF, -signal.SIGALRM):
            last.abrupt_end = "timeout"
        elif not is_ours:
            last.abrupt_end = "crash"
        if (
            -status in _CRASHES
            and job.run
            and not (job.run.saves_calls or job.run.conditions.choice or job.context.captures)
        ):
            again = replace(job, folder=self._new_folder(), run=replace(job.run, only=(last.test,), saves_calls=True))
            last.case = next((r.case for r in self._test_results(again, self._run([again])[0])[-1:]), None)
        return [*results, last]

    def _cause_of_death(self, job: Job, status: int) -> str:
        if status in (-signal.SIGPROF, -signal.SIGALRM):
            seconds, kind = CALL_LIMIT_FACTOR * self._context.seconds, " of processor time" * self.is_emulated
            return f"the operator did not return within {seconds:g} s{kind} (see --timeout)"
        if status == -signal.SIGKILL:
            return "the system killed the process, probably for lack of memory"
        if status < 0:
            return f"the host code crashed: {signal.strsignal(-status)}"
        return job.output.read_text(errors="replace").strip().rpartition("\n")[2] or f"the process exited with {status}"
