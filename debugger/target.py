"""Turns a command's options into an operator and a bench to run it on."""

import ast
import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ..backends.cpu.bench import CpuBench, open_runtime
from ..backends.cpu.launcher import Machine
from ..backends.cpu.socs import DEFAULT_SOC, find_soc
from ..backends.discovery import select_tests
from ..backends.project import Project, find_root
from ..core.errors import NotChecked
from ..core.operator import Operator, Sources
from ..core.progress import Progress
from ..core.trial import Bench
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
        reference = _checked_reference(self.reference)
        with open_runtime(progress) as runtime:
            bench = CpuBench(runtime, operator, selection, self.machine, reference)
            report.sources = bench.sources
            yield bench, run_tests(bench, tuple(file.path for file in selection.files if file.is_own), report, progress)


def read_sources(operator: Operator) -> Sources:
    """Without a compiler to ask: the operator's own units, and the headers in its folder."""
    folder = operator.project / operator.folder
    paths = {unit.path for unit in (*operator.hosts, *operator.kernels)}
    paths |= {
        str(path.relative_to(operator.project)) for path in folder.glob("op_*/**/*.h*") if path.suffix in _CODE_SUFFIXES
    }
    return {path: (operator.project / path).read_bytes() for path in sorted(paths)}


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
