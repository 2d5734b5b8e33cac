"""Sets the operator up, runs the checks within the budget, and saves a reproducer for each failure."""

import contextlib
import math
import os
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ...backends.runner.backend import WorkerBackend
from ...backends.runner.client import Worker
from ...backends.runner.stress_client import StressClient
from ...backends.runner.stress_requests import OfFunction
from ...backends.runner.workspace import open_workspace
from ...core.case import Case
from ...core.errors import NotChecked
from ...core.finding import Location
from ...core.input_option import read_input
from ...core.progress import Progress
from ...core.trial import TestResult, TestRun
from ...core.wording import counted
from ..files.output import OUTPUT_FOLDER, save_outputs
from ..render.case_file import rendered
from ..report.model import Report
from ..report.stress import CheckRun, Failure, Stress
from ..stress.checks import CHECKS
from ..stress.session import NotApplicable, OutOfTime, StressRun, Tested
from ..target.command_lines import command_line, option_words
from ..target.lookup import find_operator
from ..target.options import Target, pairs
from ..target.testing import open_tested
from .debug.ranking import in_order
from .request import RequestContext, TargetRequest

_MOST_EXAMPLES = 4
_ROOMY = 64  # elements


@dataclass(frozen=True)
class Plan:
    checks: tuple[str, ...]
    seed: int
    budget: float
    runs: int
    imports: tuple[str, ...]


@dataclass(frozen=True)
class StressRequest(TargetRequest[Report]):
    """Looks for failures that the tests never trigger."""

    plan: Plan

    def perform(self, context: RequestContext) -> Report:
        stress(context.report, context.progress, self.target, self.plan)
        return context.report


def stress(report: Report, progress: Progress, target: Target, plan: Plan) -> None:
    found = Stress(plan.seed, plan.budget)
    opened = _function if _is_function(target, plan) else _operator
    with opened(report, progress, target, plan, found) as session:
        if session is None:
            return
        report.stress = found
        _run_checks(session, progress, [name for name in CHECKS if name in plan.checks or not plan.checks])
        home = session.tested.backend.operator.project if session.tested else _home(target)
        with progress.activity("Writing the reproducers"):
            found.failures.sort(key=lambda failure: failure.severity != "error")
            for failure in found.failures:
                _follow_up(session, report, target, home, failure)
        _conclude(report, target, session)


def _is_function(target: Target, plan: Plan) -> bool:
    """A dotted name that is no path. Operators that share a name are called by dotted paths too."""
    is_dotted = bool(re.fullmatch(r"[^\W\d]\w*(\.\w+)+", target.op or "")) and not os.path.exists(target.op or "")
    if is_dotted and not (target.op or "").startswith("torch.") and not plan.imports:
        with contextlib.suppress(NotChecked):
            return not find_operator(target)
    if plan.imports and not is_dotted:
        raise NotChecked(
            "--import is for a torch function, such as `stress torch.nn.functional.softplus --device npu`."
        )
    return is_dotted


def _home(target: Target) -> Path:
    if target.project and not target.project.is_dir():
        raise NotChecked(f"{target.project} is not a folder. Give --project the folder to save the reproducers in.")
    return (target.project or Path.cwd()).resolve()


@contextlib.contextmanager
def _function(report: Report, progress: Progress, target: Target, plan: Plan, found: Stress) -> Iterator[StressRun]:
    report.operator, report.backend, found.device = target.op, None, target.device
    allowed = ("--device", "--input", "--attr", "--timeout")
    for option in (word for word in option_words(target) if word.startswith("--") and word not in allowed):
        raise NotChecked(f"{option} is for an operator of a project, and {target.op} is a function. Leave it out.")
    inputs, attributes = tuple(map(read_input, target.input)), pairs("--attr", target.attr)
    request = OfFunction(target.op or "", target.device, _home(target), plan.imports, inputs, attributes)
    paths = [os.path.abspath(entry) for entry in os.environ.get("PYTHONPATH", "").split(os.pathsep) if entry]
    with open_workspace(progress) as workspace:
        with progress.activity(f"Finding valid calls of {target.op}"):
            worker = Worker(workspace.children, workspace.scratch, {**os.environ, "PYTHONPATH": os.pathsep.join(paths)})
            worker.attach(None)
            client = StressClient(worker, workspace.scratch, request)
        yield StressRun(client, found, None, target.timeout, plan.runs)


@contextlib.contextmanager
def _operator(
    report: Report, progress: Progress, target: Target, plan: Plan, found: Stress
) -> Iterator[StressRun | None]:
    if find_operator(target).is_program:
        raise NotChecked(
            "A standalone program fixes its sizes in its source, so stress cannot vary them. Use `verify`."
        )
    with open_tested(target, report, progress) as (backend, verdict):
        if verdict.failing:
            report.notes.append("Nothing was stressed, since the operator does not pass as it is.")
            report.next_step = f"Find the cause: {command_line(target, 'debug', backend.operator.name)}"
            yield None
            return
        found.device = backend.device["name"] + " (emulated)" * backend.is_emulated
        with progress.activity("Saving the tests' calls"):
            client = backend.client(_cases(backend, verdict.results))
        yield StressRun(client, found, Tested(backend, verdict.results), target.timeout * 2, plan.runs)


def _cases(backend: WorkerBackend, results: list[TestResult]) -> list[Case]:
    """For each choice of types, the smallest of the calls with most axes that is not tiny."""

    def preference(result: TestResult) -> tuple[object, ...]:
        main = max(result.inputs[-1], key=lambda tensor: math.prod(tensor.shape))
        is_roomy = math.prod(main.shape) >= _ROOMY
        return (
            result.compared,
            is_roomy,
            main.contiguous,
            min(len(main.shape), 2),
            min(main.shape, default=1) > 1,
            -math.prod(main.shape),
        )

    passed = (result for result in results if result.status == "passed" and result.launch_count and all(result.inputs))
    best = {tuple(t.dtype for t in result.inputs[-1]): result.test for result in sorted(passed, key=preference)}
    tests = [best[types] for types in sorted(best, key=lambda types: (types[0] != "float32", types))][:_MOST_EXAMPLES]
    reruns = backend.test(backend.sources, [TestRun((test,), keep_case=True) for test in dict.fromkeys(tests)])
    if not (cases := [result.case for results in reruns for result in results if result.case]):
        raise NotChecked("No test's call of the operator could be saved, so there is nothing to vary.")
    return cases


def _run_checks(session: StressRun, progress: Progress, names: list[str]) -> None:
    """What one check leaves of its share goes to the later ones."""
    for number, name in enumerate(names):
        now, before = time.monotonic(), session.calls
        session.check, session.check_end = (
            name,
            now + (session.end - now) * CHECKS[name].share / sum(CHECKS[n].share for n in names[number:]),
        )
        run = CheckRun(name, "clear", "")
        with progress.activity(f"Stress {number + 1} of {len(names)}: {name}"):
            try:
                run.detail = CHECKS[name].function(session)
            except NotApplicable as why:
                run.state, run.detail = "not-checked", str(why)
            except OutOfTime:
                run.is_complete, run.detail = False, "cut short; raise --budget"
                run.state = "clear" if session.calls > before else "not-checked"
        run.calls = session.calls - before
        session.stress.checks.append(run)
    for run in session.stress.checks:
        run.state = "found" if any(failure.check == run.name for failure in session.stress.failures) else run.state


def _follow_up(session: StressRun, report: Report, target: Target, home: Path, failure: Failure) -> None:
    if failure.sample is None or failure.answer is None:
        return
    failure.evidence.append(f"Smallest call: {failure.sample.description}.")
    if session.tested and session.is_emulated and failure.answer.fails:
        backend, launches = session.tested.backend, failure.answer.launches
        with session.overtime(5):
            launches = session.ask(failure.sample, detail=True).launches
        harmless = in_order(backend.explain(backend.sources, [x for r in session.tested.results for x in r.launches]))
        new = [
            f
            for f in in_order(backend.explain(backend.sources, launches))
            if all(f.location != o.location for o in harmless)
        ]
        for finding in [finding for finding in new if finding.severity != "note"][:1]:
            failure.location = finding.location
            failure.evidence.insert(0, f"{finding.location.short}: {finding.message}")
    folder = Path(OUTPUT_FOLDER, str(report.operator))
    if (code := session.client.code(failure.sample, session.limit, failure.answer, folder)) is None:
        failure.evidence.append("It could not be written as a reproducer.")
        return
    same = [other for other in session.stress.failures if other.kind == failure.kind and other.reproducer]
    name = f"test_stress_{failure.kind.replace('-', '_')}{f'_{len(same) + 1}' * bool(same)}.py"
    about = f"{failure.message}\n\nFound by `ascend-precision stress`. Run it with pytest"
    if session.tested:
        soc = [word for line in failure.evidence for word in re.findall(r"--soc \w+", line)]
        about += " on a device or, with none:\n\n    " + " ".join(
            ["ascend-precision run", *soc, f"-- pytest {folder / name}"]
        )
        test = Path(session.examples[failure.sample.example].source.partition("::")[0])
        text = rendered(session.tested.backend.operator, code, about, test, folder)
    else:
        text = rendered(str(report.operator), code, f"{about}.", device=target.device)
    save_outputs(home, report, {name: (name, text.encode())})
    failure.reproducer = report.files.pop(name, None)


def _conclude(report: Report, target: Target, session: StressRun) -> None:
    found, where = session.stress, session.tested.backend.where if session.tested else f"on {target.device}"
    fallback = (
        Location(session.tested.backend.operator.kernels[0].path, 1)
        if session.tested
        else Location(str(report.operator), 0)
    )
    report.findings = found.findings(fallback) + report.findings
    errors = [failure for failure in found.failures if failure.severity == "error"]
    for example in session.examples[:1]:
        report.notes += [f"{name} has no reference here, and was not compared." for name in example.uncompared]
        if example.no_reference:
            report.notes.append(
                f"Results were held only against the operator's own on one core, since {example.no_reference}."
            )
    if not errors and (not session.compared or all(run.state == "not-checked" for run in found.checks)):
        raise NotChecked(f"No check could be made: {found.checks[0].detail}.")
    if not errors and session.tested is None and session.bases and (operation := session.on_cpu):
        raise NotChecked(f"{target.device} leaves {operation} to the CPU, so the CPU was compared with itself.")
    report.status, warnings = "fail" if errors else "pass", len(found.failures) - len(errors)
    verdict = f"{counted(len(errors), 'failure')}" if errors else "no failure"
    report.summary = (
        f"{verdict} in {counted(session.calls, 'call')} {where}"
        + f", and {counted(warnings, 'warning')}" * bool(warnings)
    )
    first = next((failure for failure in errors if failure.reproducer), None)
    if first and session.tested:
        soc = [word for line in first.evidence for word in re.findall(r"--soc (\w+)", line)]
        again = Target(project=target.project, soc=(*soc, target.soc)[0], test=first.reproducer, backend=target.backend)
        report.next_step = f"Find the cause: {command_line(again, 'debug', str(report.operator))}"
