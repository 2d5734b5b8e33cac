"""Turns a command's options into an operator and a backend to run it on."""

import ast
import contextlib
import math
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Literal

from ...backends.cpu.backend import CpuBackend, open_runtime
from ...backends.npu.backend import DeviceOptions, NpuBackend
from ...backends.npu.support import require_support
from ...backends.runner.backend import WorkerBackend
from ...backends.runner.capture import Capture, read_capture
from ...backends.runner.jobs import Judging
from ...backends.runner.workspace import open_workspace
from ...core.chips import DEFAULT_CHIP, Chip, Machine, find_chip
from ...core.errors import NotChecked
from ...core.input_option import read_input
from ...core.operator import Operator, Sources
from ...core.progress import Progress
from ...core.tolerance import Tolerance
from ...phases.review.review import refused_on_device
from ...phases.review.subject import Subject
from ...projects.default_tests import Request
from ...projects.discovery import CAPTURED_TEST, Selection, TestFile, select_tests, test_files
from ...projects.project import Project, find_root, list_names
from ..files.output import last_operator
from ..report.model import Report
from .verdict import Verdict, run_tests

DEFAULT_TIMEOUT = 10.0
DEFAULT_REPEATS = 3
DEFAULT_MAX_ELEMENTS = 2**27
_CAPTURED_TEXT = "from {0} import replay\n\n\ndef test_captured_case():\n    replay({1!r})\n"


@dataclass(frozen=True)
class Target:
    op: str | None = None
    project: Path | None = None
    backend: str = "cpu"
    soc: str = DEFAULT_CHIP
    test: str | None = None
    reference: str | None = None
    timeout: float = DEFAULT_TIMEOUT
    auto_sync: str | None = None
    rtol: float | None = None
    atol: float | None = None
    standard: bool = False
    device: str = "npu:0"
    build_cmd: str | None = None
    repeat: int = DEFAULT_REPEATS
    case: Path | None = None  # captured on a device
    input: tuple[str, ...] = ()
    attr: tuple[str, ...] = ()
    define: tuple[str, ...] = ()
    max_elements: int = DEFAULT_MAX_ELEMENTS
    called: str | None = None  # the operator's name among all those of the project

    @property
    def tolerance(self) -> Tolerance | Literal["standard"] | None:
        given = given_tolerance(self.rtol, self.atol)
        if given and self.standard:
            raise NotChecked("--standard is a tolerance of its own. Give either it or --rtol and --atol.")
        return "standard" if self.standard else given

    @property
    def machine(self) -> Machine:
        return Machine(find_chip(self.soc), self.timeout, None if self.auto_sync is None else self.auto_sync == "on")

    def open_project(self) -> Project:
        return Project(find_root(self.project), find_chip(self.soc).name, pairs("--define", self.define))

    def operator(self) -> Operator:
        project = self.open_project()
        operator = project.operator(self.op) if self.op else self._obvious_operator(project)
        operator = replace(operator, name=self.called or operator.name)
        # A call from the OpDef goes past the binding, which then need not build.
        return replace(operator, registrations=()) if self.input and operator.has_op_def else operator

    @staticmethod
    def _obvious_operator(project: Project) -> Operator:
        here, last = Path.cwd().resolve(), last_operator(project.root)
        local = [o for o in project.operators if project.root / o.folder in (here, *here.parents)]
        choices = local or project.operators
        chosen = choices if len(choices) == 1 else [operator for operator in choices if operator.name == last]
        if not chosen:
            raise NotChecked(f"Name the operator. This project has: {list_names(choices)}.")
        return chosen[0]

    def options(self) -> list[str]:
        """Those that differ from their defaults, but for the operator and the project."""
        words, default = [], Target()
        for option in (f.name for f in fields(self) if f.name not in ("op", "project", "called")):
            if (value := getattr(self, option)) != getattr(default, option):
                for item in value if isinstance(value, tuple) else [value]:
                    words += [f"--{option.replace('_', '-')}", *[str(item)] * (item is not True)]
        return words

    def command(self, name: str, operator: str, *more: str) -> str:
        """Another command on the same target, for the user to copy."""
        words = ["--project", str(self.project)] if self.project else []
        words += self.options() if name in ("debug", "verify") and "--case" not in more else []
        return shlex.join(["ascend-precision", name, operator, *words, *more])

    def with_capture(self, found: Capture) -> "Target":
        """The case names the operator and the chip, unless the options do."""
        if self.backend != "cpu":
            raise NotChecked("--case replays a case on the emulator. Leave out --backend npu.")
        soc = self.soc
        with contextlib.suppress(NotChecked):
            soc = find_chip(found.device.get("name", "")).name if soc == DEFAULT_CHIP else soc
        target = replace(self, op=self.op or found.operator, soc=soc)
        if found.call[1] not in (operator := target.operator()).torch_names:
            raise NotChecked(f"{self.case} is a case of {found.operator}, and not of {operator.name}. Name that one.")
        return target

    def _request(self) -> Request:
        models = Path(self.reference) if self.reference and Path(self.reference).exists() else None
        given = given_tolerance(self.rtol, self.atol)
        return Request(
            None if models else _checked_reference(self.reference),
            models,
            [read_input(text) for text in self.input],
            pairs("--attr", self.attr),
            given and (given.rtol, given.atol),
        )

    def _selection(self, operator: Operator, request: Request) -> Selection:
        if self.case is None:
            return select_tests(operator, self.test, request)
        module = f"{__name__.partition('.')[0]}.backends.worker.harnesses.captured"
        captured = TestFile(CAPTURED_TEST, False, True, _CAPTURED_TEXT.format(module, str(self.case.resolve())))
        own = select_tests(operator, self.test, request) if self.test or test_files(operator) else Selection(())
        return replace(own, files=(captured, *own.files))

    @contextlib.contextmanager
    def _backend(
        self, operator: Operator, selection: Selection, judging: Judging, progress: Progress
    ) -> Iterator[WorkerBackend]:
        if self.backend == "cpu":
            if self.build_cmd or self.device != Target.device:
                raise NotChecked(
                    "--device and --build-cmd are for a real device. Add --backend npu, or leave them out."
                )
            with open_runtime(progress) as runtime:
                yield CpuBackend(runtime, operator, selection, self.machine, judging)
        else:
            require_support(operator, selection, judging.captures)
            options = DeviceOptions(self.device, self.build_cmd, self.repeat, as_installed=judging.captures)
            selection = replace(selection, spare=tuple(file for file in selection.spare if not file.text))
            with open_workspace(progress) as workspace:
                yield NpuBackend(workspace, operator, selection, self.machine, judging, options)

    @contextlib.contextmanager
    def tested(
        self, report: Report, progress: Progress, capturing: bool = False
    ) -> Iterator[tuple[WorkerBackend, Verdict]]:
        """Builds the operator and runs its tests."""
        operator = self.operator()
        report.operator, report.backend = operator.name, self.backend
        selection = self._selection(operator, request := self._request())
        judging = Judging(request.function, self.tolerance, capturing, self.max_elements)
        with self._backend(operator, selection, judging, progress) as backend:
            report.sources = backend.sources
            if self.case:
                backend.borrow_reference(read_capture(self.case).test)
            verdict = run_tests(backend, tuple(file.path for file in selection.files if file.is_own), report, progress)
            if judging.tolerance and not verdict.failing and not any(result.compared for result in verdict.results):
                raise NotChecked("No test compares an output with a tensor, so the tolerance could not be applied.")
            if isinstance(backend, CpuBackend) and not verdict.failing:
                _require_a_device_build(backend)
            yield backend, verdict


def _require_a_device_build(backend: CpuBackend) -> None:
    """A kernel that the device compiler refuses has not passed, whatever g++ made of it."""
    for finding in refused_on_device(Subject(backend.operator, backend.sources, {}, backend.chip)):
        raise NotChecked(f"{finding.location}: {finding.message} The tests pass on the emulator.")
    for refusal in backend.kernel_narrowings():
        raise NotChecked(
            f"{refusal.location}: The device compiler refuses a value within braces that may not fit its field. "
            f"Use static_cast<{refusal.narrowed_to}>. The tests pass on the emulator."
        )


def pairs(option: str, texts: tuple[str, ...]) -> dict[str, str]:
    for text in (text for text in texts if not text.partition("=")[0].isidentifier() or "=" not in text):
        raise NotChecked(f"{option} {text}: give NAME=VALUE.")
    return {name: value for name, _, value in (text.partition("=") for text in texts)}


def given_tolerance(rtol: float | None, atol: float | None) -> Tolerance | None:
    if not all(bound is None or 0 <= bound < math.inf for bound in (rtol, atol)):
        raise NotChecked("--rtol and --atol must be finite and not negative.")
    return None if rtol is None and atol is None else Tolerance(rtol or 0.0, atol or 0.0)


def review_subject(operator: Operator, sources: Sources, chip: Chip, cores: int | None = None) -> Subject:
    designs = [operator.path_of(name) for name in ("design.md", "docs/design.md", "doc/design.md")]
    paths = [path for path in designs if (operator.project / path).is_file()][:1]
    paths += [file.path for file in test_files(operator)]
    documents = {path: (operator.project / path).read_bytes() for path in paths}
    return Subject(operator, sources, documents, chip, cores)


def _checked_reference(reference: str | None) -> str | None:
    if reference is None:
        return None
    where, _, function = reference.rpartition(":")
    usage = "Give FILE.py:FUNCTION, a function of the operator's arguments on the CPU, or a file with `class Model`."
    if not where.endswith(".py") or not Path(where).is_file():
        raise NotChecked(f"--reference {reference}: no such Python file. {usage}")
    try:
        names = {
            getattr(node, "name", None) or getattr(node, "id", None)
            for node in ast.walk(ast.parse(Path(where).read_bytes()))
        }
    except (SyntaxError, ValueError) as error:
        raise NotChecked(f"--reference {reference}: the file is not valid Python ({error}).") from None
    if function not in names:
        raise NotChecked(f"--reference {reference}: the file has no {function}. {usage}")
    return f"{Path(where).resolve()}:{function}"
