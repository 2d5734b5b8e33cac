"""What both backends share: a scratch copy of the project, and jobs for the worker."""

import contextlib
import itertools
import math
import os
import shutil
import signal
import struct
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from ...core.case import Case, CaseCode, InputChange, Shape
from ...core.chips import Chip
from ...core.errors import NotChecked, ReasonKind
from ...core.finding import Finding
from ...core.messages import Message, say
from ...core.operator import Operator, Sources
from ...core.trace import Launch
from ...core.trial import Outcome, TestResult, TestRun, Trial
from ...projects.discovery import Selection, script_path
from .client import Worker
from .exits import cause_of_death, is_host_fault, last_words, result_of_unfinished_test
from .jobs import (
    RESIZE_CASE,
    RUN_TESTS,
    RUN_TRIALS,
    TALLY,
    WRITE_CASE,
    Finished,
    Job,
    JobContext,
    Judging,
    OnDevice,
    Started,
    call_limit,
    receive_all,
)
from .rulings import apply_rulings, with_new_rulings
from .scratch import copy_project
from .stress_client import StressClient
from .stress_requests import OfProject
from .workspace import Workspace

# A process has to load the libraries and the case, which does not pay for fewer trials than this, unless they are slow.
_TRIALS_PER_PROCESS = 4
_SLOW_SECONDS = 0.04

_Result = TypeVar("_Result")


class WorkerBackend(ABC):
    """A `Backend` that runs the user's code in the worker. A subclass builds the sources, and names its device."""

    sources: Sources
    is_emulated: bool
    device_class: str  # its `Device` in the worker, as "module:class"
    where: Message
    thoroughness: Message
    device: dict[str, str]
    chip: Chip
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
        """Makes the scratch copy. The subclass must have set `sources`."""
        self.operator = operator
        self._workspace = workspace
        self._worker = worker
        self._job_numbers = itertools.count()
        self._slow_cases: set[Path] = set()  # of which some trial was slow

        copy = workspace.scratch / "project"
        if selection.needs_project:
            copy_project(operator.project, copy, "keep" if device and device.as_installed else "empty")
        _add_test_files(selection, operator.project, copy)
        script = copy / script_path(operator)
        self._context = JobContext(
            project=copy,
            source_files=self._source_files(),
            torch_names=operator.torch_names,
            replaced_libraries=operator.libraries,
            selection=selection,
            reference=selection.reference_in(copy, judging.reference),
            seconds=seconds,
            origin=operator.project,
            tolerance=judging.tolerance,
            script=str(script) if script.is_file() else None,
            device=device,
            captures=judging.captures,
            most_elements=math.inf if device else judging.most_elements,
            is_program=operator.is_program,
            example_count=len(operator.examples),
        )

    def supply(self, results: Sequence[TestResult]) -> bool:
        """Makes up for what these tests lacked, as far as it can. Returns whether they are worth running again."""
        absent = {result.absent_module for result in results if result.absent_module and result.is_of_operator}
        if absent <= self._context.absent_modules:
            return False
        self._context = replace(self._context, absent_modules=self._context.absent_modules | absent)
        return True

    def _source_files(self) -> frozenset[str]:
        """Returns the files in which a finding may lie."""
        return frozenset(path for path in self.sources if not self.operator.extra_headers.is_library(path))

    def _ticket(self, sources: Sources) -> str:
        """Returns what a job needs to have further parts of this version built."""
        return ""

    def build(self, sources: Sources) -> None:
        self._libraries(sources)

    def start(self, work: Callable[[], _Result]) -> Callable[[], _Result]:
        return work

    @abstractmethod
    def explain(self, sources: Sources, launches: Sequence[Launch]) -> list[Finding]: ...

    @abstractmethod
    def _libraries(self, sources: Sources) -> tuple[Path, ...]:
        """Builds the sources, makes the worker ready for them, and returns the libraries to load."""

    def _shares(self, trials: Mapping[int, Trial], are_slow: bool) -> list[list[int]]:
        """Divides the numbers of the trials among processes."""
        worth_starting = len(trials) if are_slow else len(trials) // _TRIALS_PER_PROCESS
        processes = max(1, min(len(os.sched_getaffinity(0)), worth_starting))
        return [list(trials)[first::processes] for first in range(processes)]

    def _run(self, jobs: Sequence[Job]) -> list[int]:
        """Runs the jobs, and returns their exit statuses."""
        return self._worker.run(jobs, partial(self._show_tally, jobs))

    def _show_tally(self, jobs: Sequence[Job]) -> None:
        """Says how far the jobs have come, if they run the user's own tests and all have counted theirs."""
        if any(job.is_experiment for job in jobs):
            return
        with contextlib.suppress(OSError, struct.error):
            tallies = [TALLY.unpack(job.tally.read_bytes()) for job in jobs]
            done, total = sum(done for done, _ in tallies), sum(total for _, total in tallies)
            if total > 1:
                self._workspace.progress.advance(say("{done} of {total} done", done=done, total=total), done / total)

    def test(self, sources: Sources, runs: Sequence[TestRun]) -> list[list[TestResult]]:
        found = self._run_tests(sources, runs)
        return [self._with_rulings(sources, run, results) for run, results in zip(runs, found, strict=True)]

    def borrow_reference(self, test: str) -> None:
        """Lets a case with no reference of its own use this test's, if that gives the same expected values."""
        (results,) = self.test(self.sources, [TestRun(only=(test,), keep_case=True)])
        lender = next((result.case.saved for result in results if result.case), None)
        self._context = replace(self._context, lender=lender)

    def add_left_out_tests(self) -> list[TestResult]:
        """Runs the tests that --test leaves out. From now on, the ones that pass belong to every full run."""
        selection = self._context.selection
        if not selection.pattern and not selection.spare:
            return []
        (results,) = self.test(self.sources, [TestRun(left_out=True)])
        results = [result for result in results if not selection.asks_for(result.test)]
        passing = frozenset(result.test for result in results if result.is_clean_pass)
        self._context = replace(self._context, selection=replace(selection, also=passing))
        return results

    def replay(self, sources: Sources, case: Case, trials: Sequence[Trial]) -> list[Outcome]:
        outcomes: dict[int, Outcome] = {}
        # A trial may end its process. Those that were to follow it there get a new one.
        while pending := {number: trial for number, trial in enumerate(trials) if number not in outcomes}:
            outcomes.update(self._run_trials(sources, case, pending))
        in_order = [outcomes[number] for number in range(len(trials))]
        if not case.self_contained and not any(trial.derive or trial.inspect for trial in trials):
            self._let_the_test_judge(sources, case, trials, in_order)
        return in_order

    def case_code(self, case: Case, change: InputChange, folder: Path) -> CaseCode | None:
        job = replace(self._job(self.sources), module=WRITE_CASE, case=case.saved, describe=(change, folder))
        (status,) = self._run([job])
        if status:
            cause = cause_of_death(job, status)
            raise NotChecked(say("The case could not be written as Python: {cause}.", cause=cause), ReasonKind.INTERNAL)
        return next(receive_all(job.results))

    def resized(self, sources: Sources, case: Case, shape: Shape) -> Case | None:
        job = replace(self._job(sources), module=RESIZE_CASE, case=case.saved, resize=(case, shape))
        self._run([job])
        return next(receive_all(job.results), None)

    def client(self, cases: Sequence[Case]) -> StressClient:
        """Opens a client for `stress`. No other job can run until it is closed."""
        job = self._job(self.sources)
        return StressClient(self._worker, job.folder, OfProject(job, tuple(cases)))

    def _job(self, sources: Sources) -> Job:
        """Builds the sources, and returns a job for them that has no task yet."""
        return Job(
            self._context, self._libraries(sources), self._new_folder(), self.device_class, ticket=self._ticket(sources)
        )

    def _new_folder(self) -> Path:
        folder = self._workspace.scratch / f"job-{next(self._job_numbers)}"
        folder.mkdir()
        return folder

    def _with_rulings(self, sources: Sources, run: TestRun, results: list[TestResult]) -> list[TestResult]:
        """Rules on each comparison that failed without failing its test. A ruling holds for all later runs."""
        run_tests = partial(self._run_tests, sources)
        rulings = with_new_rulings(self._context.rulings, results, run, run_tests)
        self._context = replace(self._context, rulings=rulings)
        return apply_rulings(rulings, results, run, run_tests)

    def _run_tests(self, sources: Sources, runs: Sequence[TestRun]) -> list[list[TestResult]]:
        jobs: list[tuple[int, Job]] = []
        for number, run in enumerate(runs):
            is_experiment = not run.is_as_written or sources != self.sources
            for files in self._context.selection.suites(run):
                job = replace(self._job(sources), module=RUN_TESTS, run=run, files=files, is_experiment=is_experiment)
                jobs.append((number, job))
        results: list[list[TestResult]] = [[] for _ in runs]
        statuses = self._run([job for _, job in jobs]) if jobs else []
        for (number, job), status in zip(jobs, statuses, strict=True):
            results[number] += self._test_results(job, status)
        return results

    def _test_results(self, job: Job, status: int) -> list[TestResult]:
        """Reads the results of a job that has ended, with one for the test that it ended in."""
        received = list(receive_all(job.results))
        results = [item for item in received if isinstance(item, TestResult)]
        last = received[-1] if received else None
        if status == 0 and isinstance(last, Finished):
            return results
        if not isinstance(last, Started):
            raise NotChecked(
                say("The tests could not be run: {cause}.", cause=cause_of_death(job, status)), ReasonKind.TEST_ERROR
            )
        unfinished = result_of_unfinished_test(job, status, last)
        assert job.run is not None
        needs_case = not (job.run.saves_calls or job.run.conditions.choice or job.context.captures)
        if is_host_fault(status) and needs_case:
            unfinished.case = self._crashing_call(job, job.run, unfinished.test)
        return [*results, unfinished]

    def _crashing_call(self, job: Job, run: TestRun, test: str) -> Case | None:
        """Runs a test that crashed once more, and this time saves each call before it is made."""
        again = replace(job, folder=self._new_folder(), run=replace(run, only=(test,), saves_calls=True))
        (status,) = self._run([again])
        results = self._test_results(again, status)
        return results[-1].case if results else None

    def _run_trials(self, sources: Sources, case: Case, trials: Mapping[int, Trial]) -> dict[int, Outcome]:
        """Returns the outcomes of the trials that were reached, by their numbers."""
        shares = self._shares(trials, case.saved in self._slow_cases)
        jobs = []
        for share in shares:
            own_trials = tuple(trials[number] for number in share)
            jobs.append(replace(self._job(sources), module=RUN_TRIALS, case=case.saved, trials=own_trials))
        outcomes: dict[int, Outcome] = {}
        for job, share, status in zip(jobs, shares, self._run(jobs), strict=True):
            received = list(receive_all(job.results))
            if status:  # the trial in progress ended the process
                received.append(self._fatal_outcome(job, status, job.trials[len(received) :]))
            outcomes.update(zip(share, received, strict=False))
            self.start(partial(shutil.rmtree, job.folder, ignore_errors=True))  # or all would wait for the end
        if any(outcome.seconds >= _SLOW_SECONDS for outcome in outcomes.values()):
            self._slow_cases.add(case.saved)
        return outcomes

    def _fatal_outcome(self, job: Job, status: int, unanswered: Sequence[Trial]) -> Outcome:
        """Returns the outcome of the trial that ended a job. One that ran out of time has taken all that it had."""
        outcome = Outcome("fail", cause_of_death(job, status), error_text=last_words(job, status))
        if status == -signal.SIGPROF and unanswered:
            outcome.seconds = call_limit(unanswered[0].conditions, self._context.seconds)
        return outcome

    def _let_the_test_judge(
        self, sources: Sources, case: Case, trials: Sequence[Trial], outcomes: Sequence[Outcome]
    ) -> None:
        """Corrects the passes of a case whose failure a replay cannot see. The test knows only its own inputs."""
        undecided: list[Outcome] = []
        runs: list[TestRun] = []
        for trial, outcome in zip(trials, outcomes, strict=True):
            if not outcome.passed:
                continue
            if trial.inputs:
                outcome.status = "invalid"
                outcome.reason = say("only the test itself sees this failure")
            else:
                undecided.append(outcome)
                runs.append(TestRun(only=(case.test,), conditions=trial.conditions))
        for outcome, results in zip(undecided, self.test(sources, runs), strict=True):
            if not results or any(result.is_failure or result.status != "passed" for result in results):
                outcome.status = "fail"


def _add_test_files(selection: Selection, project: Path, copy: Path) -> None:
    """Writes the generated tests into the copy, and brings over the chosen tests that it lacks."""
    for file in (*selection.files, *selection.spare):
        path = copy / file.path
        path.parent.mkdir(parents=True, exist_ok=True)
        if file.text is not None:
            path.write_text(file.text, encoding="utf-8")
        elif not path.exists():  # it is in a folder that is not copied, as a saved reproducer is
            shutil.copyfile(project / file.path, path)
