"""Opens the backend that a target asks for, builds the operator there, and runs its tests."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from ...backends.cpu.backend import CpuBackend, open_runtime
from ...backends.npu.backend import DeviceOptions, NpuBackend
from ...backends.npu.support import require_support
from ...backends.runner.backend import WorkerBackend
from ...backends.runner.capture import Capture, read_capture
from ...backends.runner.jobs import Judging
from ...backends.runner.workspace import open_workspace
from ...core.chips import find_chip
from ...core.errors import NotChecked, ReasonKind
from ...core.messages import listed, say
from ...core.operator import Operator
from ...core.progress import Progress
from ...phases.review.review import refused_on_device
from ...phases.review.subject import ReviewSubject
from ...projects.discovery import Selection
from ...projects.project import Project
from ..report.model import Report
from .lookup import find_operator, open_operator
from .options import DEFAULT_DEVICE, Target
from .selection import choose_tests, default_test_options
from .verdict import Verdict, run_tests
from .warm_worker import WarmWorker


@contextlib.contextmanager
def open_tested(
    target: Target, report: Report, progress: Progress, *, capturing: bool = False, warm: WarmWorker | None = None
) -> Iterator[tuple[WorkerBackend, Verdict]]:
    """Builds the operator, runs its tests and enters the verdict in the report. The backend stays open for more."""
    with open_backend(target, report, progress, capturing=capturing, warm=warm) as (backend, test):
        yield backend, test()


@contextlib.contextmanager
def open_backend(
    target: Target, report: Report, progress: Progress, *, capturing: bool = False, warm: WarmWorker | None = None
) -> Iterator[tuple[WorkerBackend, Callable[[], Verdict]]]:
    """Yields the backend, and the function that builds the operator, runs its tests and enters the verdict."""
    project, operator = open_operator(target)
    report.operator, report.backend = operator.name, target.backend
    report.project = operator.project
    report.notes += operator.notes
    defaults = default_test_options(target)
    selection = choose_tests(target, operator, defaults)
    operator = selection.operator or operator
    judging = Judging(defaults.function, target.tolerance, capturing, target.max_elements)
    if target.backend == "cpu":
        opening = _open_emulator(target, project, operator, selection, judging, progress, warm)
    else:
        opening = _open_device(target, operator, selection, judging, progress)
    with opening as backend:
        report.sources, report.chip = backend.sources, backend.chip.name
        yield backend, partial(_test, backend, target, selection, report, progress)


def with_captured_case(target: Target) -> tuple[Target, Capture | None]:
    """Reads the file of --case, if given. The target gets its operator and chip, unless the options name others."""
    if target.case is None:
        return target, None
    captured = read_capture(target.case)
    if target.backend != "cpu":
        raise NotChecked(say("--case replays a case on the emulator. Leave out --backend npu."))
    if target.soc is None:
        with contextlib.suppress(NotChecked):  # a chip that is not emulated
            target = replace(target, soc=find_chip(captured.device.get("name", "")).name)
    target = replace(target, op=target.op or captured.operator)
    operator = find_operator(target)
    if captured.call[1] not in operator.torch_names:
        raise NotChecked(
            say(
                "{file} is a case of {captured}, and not of {named}. Name that one.",
                file=target.case,
                captured=captured.operator,
                named=operator.name,
            )
        )
    return target, captured


def _test(backend: WorkerBackend, target: Target, selection: Selection, report: Report, progress: Progress) -> Verdict:
    if target.case:
        backend.borrow_reference(read_capture(target.case).test)
    own_files = tuple(file.path for file in selection.files if file.is_own and file.is_essential)
    verdict = run_tests(backend, own_files, report, progress)
    if isinstance(backend, CpuBackend) and backend.companions:
        names = listed(companion.name for companion in backend.companions)
        report.notes.append(say("The tests also need {names}, which ran on the emulator too.", names=names))
    if not verdict.failing:
        if target.tolerance and not any(result.compared for result in verdict.results):
            raise NotChecked(
                say("No test compares an output with a tensor, so the tolerance could not be applied."),
                ReasonKind.NO_TEST,
            )
        if isinstance(backend, CpuBackend):
            _require_a_device_build(backend)
    return verdict


@contextlib.contextmanager
def _open_emulator(
    target: Target,
    project: Project,
    operator: Operator,
    selection: Selection,
    judging: Judging,
    progress: Progress,
    warm: WarmWorker | None,
) -> Iterator[WorkerBackend]:
    if target.build_cmd or target.device != DEFAULT_DEVICE:
        raise NotChecked(say("--device and --build-cmd are for a real device. Add --backend npu, or leave them out."))
    with open_runtime(progress) as runtime:
        lending = warm.lent(runtime.scratch, progress) if warm else contextlib.nullcontext()
        with lending as worker:
            yield CpuBackend(
                runtime, operator, selection, target.machine(operator.soc), judging, worker, project.registered_operator
            )


@contextlib.contextmanager
def _open_device(
    target: Target, operator: Operator, selection: Selection, judging: Judging, progress: Progress
) -> Iterator[WorkerBackend]:
    require_support(operator, selection, judging.captures)
    options = DeviceOptions(target.device, target.build_cmd, target.repeat, as_installed=judging.captures)
    # The tests that we write ourselves need the emulator.
    selection = replace(selection, spare=tuple(file for file in selection.spare if not file.text))
    with open_workspace(progress) as workspace:
        yield NpuBackend(workspace, operator, selection, target.machine(operator.soc), judging, options)


def _require_a_device_build(backend: CpuBackend) -> None:
    """Raises NotChecked for a kernel that the device compiler refuses, whatever g++ made of it."""
    if refused := refused_on_device(ReviewSubject(backend.operator, backend.sources, {}, backend.chip)):
        raise NotChecked(
            say("{place}: {why} The tests pass on the emulator.", place=refused[0].location, why=refused[0].message),
            ReasonKind.USER_BUILD,
        )
    if narrowings := backend.kernel_narrowings():
        raise NotChecked(
            say(
                "{place}: The device compiler refuses a value within braces that may not fit its field. "
                "Use static_cast<{type}>. The tests pass on the emulator.",
                place=narrowings[0].location,
                type=narrowings[0].narrowed_to,
            ),
            ReasonKind.USER_BUILD,
        )
