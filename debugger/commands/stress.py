"""`stress`: sets the operator up, runs the checks within the budget, and saves a reproducer for each failure."""

import contextlib
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from ...backends.runner.client import Worker
from ...backends.runner.stress_client import StressClient
from ...backends.runner.stress_requests import OfFunction
from ...backends.runner.workspace import open_workspace
from ...core.case import CaseCode
from ...core.errors import NotChecked
from ...core.finding import Location
from ...core.input_option import read_input
from ...core.messages import Message, say, say_count
from ...core.operator import SceneTest
from ...core.sample import Answer, Sample
from ...core.trial import Backend
from ..files.output import OUTPUT_FOLDER, save_outputs
from ..render.case_file import render_case
from ..report.model import Report
from ..report.stress import Failure, Stress
from ..stress.checks import run_checks
from ..stress.examples import save_example_cases
from ..stress.run import OperatorTests, StressRun
from ..stress.scenes import SceneStress
from ..target.command_lines import option_words
from ..target.lookup import find_operator
from ..target.options import Target, pairs
from ..target.selection import choose_tests, default_test_options
from .debug.ranking import in_order
from .request import RequestContext, TargetRequest
from .suggestions import debug_step

LARGEST_SEED = 2**24
_DOTTED_NAME = re.compile(r"[^\W\d]\w*(\.\w+)+")
_OPTIONS_OF_A_FUNCTION = ("--device", "--input", "--attr", "--timeout")
# A call of a project's operator is ended from outside only after the emulator's own limit has had its chance.
_TIMEOUT_FACTOR = 2
_TRACING_SECONDS = 5


@dataclass(frozen=True)
class Plan:
    """The options of `stress` itself."""

    checks: tuple[str, ...] = ()  # by default, all
    seed: int = 0
    budget: float = 60
    runs: int = 8
    imports: tuple[str, ...] = ()


@dataclass(frozen=True)
class StressRequest(TargetRequest[Report]):
    """Looks for failures that the tests never trigger."""

    plan: Plan

    def perform(self, context: RequestContext) -> Report:
        report, target, plan = context.report, self.target, self.plan
        opening = _open_function if _is_function(target, plan) else _open_operator
        if opening is _open_operator and isinstance(scene := find_operator(target).default_test, SceneTest):
            _stress_scene(context, target, plan, scene)
            return report
        with opening(context, target, plan) as run:
            if run is None:
                return report
            report.stress = run.stress
            run_checks(run, plan.checks, context.progress)
            run.stress.failures.sort(key=lambda failure: failure.severity != "error")
            with context.progress.activity(say("Writing the reproducers")):
                for failure in run.stress.failures:
                    _follow_up(run, report, target, failure)
            conclude(run, report, target)
        return report


def _is_function(target: Target, plan: Plan) -> bool:
    """Tells whether the target is a torch function: a dotted name that is neither a path nor an operator's."""
    name = target.op or ""
    if not _DOTTED_NAME.fullmatch(name) or os.path.exists(name):
        if plan.imports:
            raise NotChecked(
                say("--import is for a torch function, such as `stress torch.nn.functional.softplus --device npu`.")
            )
        return False
    if name.startswith("torch.") or plan.imports:
        return True
    try:
        find_operator(target)  # operators that share a name are called by dotted paths too
    except NotChecked:
        return True
    return False


def _home_of_function(target: Target) -> Path:
    """Returns the folder in which a function's module is looked for, and its reproducers are saved."""
    if target.project and not target.project.is_dir():
        raise NotChecked(
            say("{path} is not a folder. Give --project the folder to save the reproducers in.", path=target.project)
        )
    return (target.project or Path.cwd()).resolve()


@contextlib.contextmanager
def _open_function(context: RequestContext, target: Target, plan: Plan) -> Iterator[StressRun]:
    name = target.op or ""
    context.report.operator, context.report.backend = name, None
    for word in option_words(target):
        if word.startswith("--") and word not in _OPTIONS_OF_A_FUNCTION:
            raise NotChecked(
                say(
                    "{option} is for an operator of a project, and {name} is a function. Leave it out.",
                    option=word,
                    name=name,
                )
            )
    request = OfFunction(
        name,
        target.device,
        inputs=tuple(read_input(text) for text in target.input),
        attributes=pairs("--attr", target.attr),
        home=_home_of_function(target),
        imports=plan.imports,
    )
    # The worker runs in another folder. Unlike a project's, it lets torch load the plug-ins of real devices.
    paths = [os.path.abspath(entry) for entry in os.environ.get("PYTHONPATH", "").split(os.pathsep) if entry]
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(paths)}
    with open_workspace(context.progress) as workspace:
        with context.progress.activity(say("Finding valid calls of {name}", name=name)):
            worker = Worker(workspace.children, workspace.scratch, environment)
            worker.attach(None)
            client = StressClient(worker, workspace.scratch, request)
        yield StressRun(
            client,
            Stress(plan.seed, plan.budget, target.device),
            tests=None,
            timeout=target.timeout,
            repeats=plan.runs,
            default_location=Location(name, 0),
        )


@contextlib.contextmanager
def _open_operator(context: RequestContext, target: Target, plan: Plan) -> Iterator[StressRun | None]:
    """Yields None if the operator fails its own tests, which the report then says."""
    operator = find_operator(target)
    if (choose_tests(target, operator, default_test_options(target)).operator or operator).is_program:
        raise NotChecked(
            say("stress cannot vary the sizes of a standalone program. Add runs to its script, and use `verify`.")
        )
    with context.tested(target) as (backend, verdict):
        if verdict.failing:
            context.report.notes.append(say("Nothing was stressed, since the operator does not pass as it is."))
            context.report.next_steps = [debug_step(target, backend.operator.name)]
            yield None
            return
        device = backend.device["name"]
        if backend.is_emulated:
            device += " (emulated)"
        with context.progress.activity(say("Saving the tests' calls")):
            client = backend.client(save_example_cases(backend, verdict.results))
        yield StressRun(
            client,
            Stress(plan.seed, plan.budget, device),
            tests=OperatorTests(backend, verdict.results),
            timeout=_TIMEOUT_FACTOR * target.timeout,
            repeats=plan.runs,
            default_location=Location(backend.operator.kernels[0].path, 1),
        )
        client.close()  # so that a warm worker can serve the next command


def _stress_scene(context: RequestContext, target: Target, plan: Plan, scene: SceneTest) -> None:
    """Enters the verdict in the report. What the scene's own cases show stands after what is found beyond them."""
    report = context.report
    with context.tested(target) as (backend, verdict):
        if not any(result.launch_count for result in verdict.results):
            report.notes.append(say("Nothing was stressed, since no case submits a task."))
            return
        report.stress = stress = Stress(plan.seed, plan.budget, f"{backend.device['name']} (emulated)")
        run = SceneStress(backend, scene, verdict.results, stress)
        with context.progress.activity(say("Varying the cases' parameters")):
            run.run_checks(plan.checks)
    stress.failures.sort(key=lambda failure: failure.severity != "error")
    errors = sum(failure.severity == "error" for failure in stress.failures)
    report.findings = [*(failure.finding for failure in stress.failures), *report.findings]
    if verdict.failing:
        report.notes.append(say("The scene also fails its own cases."))
    if errors or not verdict.failing:
        if all(check.state == "not-checked" for check in stress.checks):
            raise NotChecked(say("No check could be made: {reason}.", reason=stress.checks[0].detail))
        report.status = "fail" if errors else "pass"
        report.summary = _summary(errors, len(stress.failures) - errors, run.calls, backend.where)
    if run.first_failure or verdict.failing:
        attributes = pairs("--attr", target.attr) | {name: str(value) for name, value in run.first_failure.items()}
        again = replace(target, attr=tuple(f"{name}={value}" for name, value in attributes.items()))
        report.next_steps = [debug_step(again, backend.operator.name)]


def _follow_up(run: StressRun, report: Report, target: Target, failure: Failure) -> None:
    """Places a failure in the source if the emulator can, and saves its reproducer."""
    sample, answer = failure.sample, failure.answer
    if sample is None or answer is None:
        return
    failure.add_evidence(say("Smallest call: {call}.", call=sample.description))
    if run.tests and run.is_emulated and answer.fails:
        _locate(run, run.tests, failure, sample, answer)
    folder = Path(OUTPUT_FOLDER, str(report.operator))
    code = run.client.code(sample, run.limit, answer, folder)
    if code is None:
        failure.add_evidence(say("It could not be written as a reproducer."))
        return
    name = _reproducer_name(run, failure)
    if run.tests:
        test = Path(run.example_of(sample).test.partition("::")[0])
        home = run.tests.backend.operator.project
        text = _reproducer_of_operator(run.tests.backend, failure, code, test, folder / name)
    else:
        about = say(
            "{failure}\n\nFound by `ascend-precision stress`. Run it with pytest.", failure=failure.finding.message
        )
        home = _home_of_function(target)
        text = render_case(str(report.operator), code, about, device=target.device)
    save_outputs(home, report, {name: (name, text.encode())})
    failure.reproducer = report.files.pop(name, None)
    if failure.reproducer and not failure.has_line:
        failure.amend(location=Location(failure.reproducer, 1))


def _locate(run: StressRun, tests: OperatorTests, failure: Failure, sample: Sample, answer: Answer) -> None:
    """Moves a failure to the first line of which the emulator complains in this call, and not in the passing tests."""
    backend, launches = tests.backend, answer.launches
    with run.overtime(_TRACING_SECONDS):
        launches = run.ask(sample, detail=True).launches
    tests_launches = [launch for result in tests.results for launch in result.launches]
    harmless = {finding.location for finding in backend.explain(backend.sources, tests_launches)}
    for finding in in_order(backend.explain(backend.sources, launches)):
        if finding.severity != "note" and finding.location not in harmless:
            cause = say("{place}: {message}", place=finding.location.short, message=finding.message)
            failure.amend(location=finding.location, evidence=(cause, *failure.finding.evidence))
            failure.has_line = True
            return


def _reproducer_name(run: StressRun, failure: Failure) -> str:
    stem = "test_stress_" + failure.kind.name.replace("-", "_")
    earlier = sum(1 for other in run.found(failure.kind) if other.reproducer)
    return f"{stem}_{earlier + 1}.py" if earlier else f"{stem}.py"


def _reproducer_of_operator(backend: Backend, failure: Failure, code: CaseCode, test: Path, path: Path) -> str:
    words = ["ascend-precision", "run"]
    if failure.soc:
        words += ["--soc", failure.soc]
    about = say(
        "{failure}\n\nFound by `ascend-precision stress`. Run it with pytest on a device or, with none:"
        "\n\n    {command}",
        failure=failure.finding.message,
        command=" ".join([*words, "--", "pytest", str(path)]),
    )
    return render_case(backend.operator, code, about, test, path.parent)


def conclude(run: StressRun, report: Report, target: Target) -> None:
    """Enters the verdict in the report. Raises NotChecked if finding no error shows nothing."""
    failures = run.stress.failures
    errors = [failure for failure in failures if failure.severity == "error"]
    report.findings = [*(failure.finding for failure in failures), *report.findings]
    example = run.examples[0]
    for name in example.uncompared:
        report.notes.append(say("{name} has no reference here, and was not compared.", name=name))
    if reason := example.no_reference:
        report.notes.append(
            say("Results were held only against the operator's own on one core, since {reason}.", reason=reason)
        )
    if not errors:
        _require_a_real_comparison(run, target)
    report.status = "fail" if errors else "pass"
    where = run.tests.backend.where if run.tests else say("on {device}", device=target.device)
    report.summary = _summary(len(errors), len(failures) - len(errors), run.calls, where)
    first = next((failure for failure in errors if failure.reproducer), None)
    if first and run.tests:
        again = Target(
            project=target.project, backend=target.backend, soc=first.soc or target.soc, test=first.reproducer
        )
        report.next_steps = [debug_step(again, str(report.operator))]


def _require_a_real_comparison(run: StressRun, target: Target) -> None:
    checks = run.stress.checks
    if not run.has_compared or all(check.state == "not-checked" for check in checks):
        raise NotChecked(say("No check could be made: {reason}.", reason=checks[0].detail))
    if run.tests:
        return
    # This call is made outside the budget, since the verdict depends on it.
    sample = run.examples[0].sample
    answer = run.known_answer(sample)
    if answer and answer.passes and (operation := run.client.run(sample, run.limit, detail=True).on_cpu):
        raise NotChecked(
            say(
                "{device} leaves {operation} to the CPU, so the CPU was compared with itself.",
                device=target.device,
                operation=operation,
            )
        )


def _summary(errors: int, warnings: int, calls: int, where: Message) -> Message:
    failures = say_count("{count} failure", "{count} failures", errors) if errors else say("no failure")
    made = say_count("{count} call", "{count} calls", calls)
    if not warnings:
        return say("{failures} in {calls} {where}", failures=failures, calls=made, where=where)
    return say_count(
        "{failures} in {calls} {where}, and {count} warning",
        "{failures} in {calls} {where}, and {count} warnings",
        warnings,
        failures=failures,
        calls=made,
        where=where,
    )
