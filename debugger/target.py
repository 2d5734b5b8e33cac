"""Turns a command's options into an operator and a bench to run it on."""

import ast
import contextlib
import math
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from ..backends.cpu.bench import CpuBench, open_runtime
from ..backends.cpu.launcher import Machine
from ..backends.cpu.socs import DEFAULT_SOC, find_soc
from ..backends.discovery import select_tests, test_files
from ..backends.project import Project, find_root
from ..backends.worker.jobs import Judging
from ..core.errors import NotChecked
from ..core.operator import Operator, Sources
from ..core.progress import Progress
from ..core.tolerance import Tolerance
from ..core.trial import Bench
from ..instrument.syntax import parse
from ..phases.review.subject import Subject
from .files import last_operator
from .report import Report
from .verdict import Verdict, run_tests

DEFAULT_TIMEOUT = 10.0
_CODE_SUFFIXES = (".cpp", ".cc", ".cxx", ".h", ".hpp")


@dataclass(frozen=True)
class Target:
    op: str | None = None
    project: Path | None = None
    backend: str = "cpu"
    soc: str = DEFAULT_SOC
    test: str | None = None
    reference: str | None = None
    timeout: float = DEFAULT_TIMEOUT
    auto_sync: str | None = None
    rtol: float | None = None
    atol: float | None = None
    standard: bool = False

    @property
    def tolerance(self) -> Tolerance | Literal["standard"] | None:
        given = given_tolerance(self.rtol, self.atol)
        if given and self.standard:
            raise NotChecked("--standard is a tolerance of its own. Give either it or --rtol and --atol.")
        return "standard" if self.standard else given

    @property
    def machine(self) -> Machine:
        return Machine(find_soc(self.soc), self.timeout, None if self.auto_sync is None else self.auto_sync == "on")

    def operator(self) -> Operator:
        project = Project(find_root(self.project), find_soc(self.soc).name)
        if self.op:
            # Shell completion makes it natural to give the operator's folder.
            return project.operator(Path(self.op).name or self.op)
        here, last = Path.cwd().resolve(), last_operator(project.root)
        local = [o for o in project.operators if project.root / o.folder in (here, *here.parents)]
        choices = local or project.operators
        chosen = choices if len(choices) == 1 else [operator for operator in choices if operator.name == last]
        if not chosen:
            raise NotChecked(
                f"Name the operator. This project has: {', '.join(operator.name for operator in choices) or 'none'}."
            )
        return chosen[0]

    @contextlib.contextmanager
    def tested(self, report: Report, progress: Progress) -> Iterator[tuple[Bench, Verdict]]:
        """Builds the operator and runs its tests."""
        operator = self.operator()
        report.operator, report.backend = operator.name, self.backend
        if self.backend != "cpu":
            raise NotChecked("--backend npu is not available in this version. Leave it out to use the emulator.")
        selection = select_tests(operator, self.test)
        judging = Judging(_checked_reference(self.reference), self.tolerance)
        with open_runtime(progress) as runtime:
            bench = CpuBench(runtime, operator, selection, self.machine, judging)
            report.sources = bench.sources
            verdict = run_tests(bench, tuple(file.path for file in selection.files if file.is_own), report, progress)
            if judging.tolerance and not verdict.failing and not any(result.compared for result in verdict.results):
                raise NotChecked("No test compares an output with a tensor, so the tolerance could not be applied.")
            yield bench, verdict


def given_tolerance(rtol: float | None, atol: float | None) -> Tolerance | None:
    if not all(bound is None or 0 <= bound < math.inf for bound in (rtol, atol)):
        raise NotChecked("--rtol and --atol must be finite and not negative.")
    return None if rtol is None and atol is None else Tolerance(rtol or 0.0, atol or 0.0)


def read_sources(operator: Operator, with_shared_headers: bool = False) -> Sources:
    """Without a compiler to ask: the operator's own units, the headers in its folder, and those that they name."""
    project = operator.project
    paths = [project / unit.path for unit in (*operator.hosts, *operator.kernels)]
    paths += [p for p in sorted(project.joinpath(operator.folder).glob("op_*/**/*.h*")) if p.suffix in _CODE_SUFFIXES]
    folders = list(dict.fromkeys(project / folder for unit in operator.units for folder in unit.include_dirs))
    sources: dict[str, bytes] = {}
    for path in paths:  # which grows meanwhile
        name = os.path.relpath(path, project)
        if name in sources or name.startswith("..") or not path.is_file():
            continue
        sources[name] = path.read_bytes()
        for included in parse(name, sources[name]).includes if with_shared_headers else ():
            paths += [found for folder in (path.parent, *folders) if (found := folder / included).is_file()][:1]
    return dict(sorted(sources.items()))


def review_subject(operator: Operator, sources: Sources, cores: int) -> Subject:
    designs = [f"{operator.folder}/{name}" for name in ("design.md", "docs/design.md", "doc/design.md")]
    paths = [path for path in designs if (operator.project / path).is_file()][:1]
    paths += [file.path for file in test_files(operator)]
    documents = {path: (operator.project / path).read_bytes() for path in paths}
    return Subject(operator, sources, documents, cores)


def _checked_reference(reference: str | None) -> str | None:
    if reference is None:
        return None
    where, _, function = reference.rpartition(":")
    usage = "Give FILE.py:FUNCTION; the function takes the operator's arguments, on the CPU."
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
