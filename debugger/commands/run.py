"""`run`: any command, with the emulator as its NPU."""

import json
import shutil
import subprocess
from collections import defaultdict
from collections.abc import Callable, Sequence

from ...backends.cpu.backend import open_runtime
from ...backends.cpu.build.builder import Builder
from ...backends.cpu.hazards import explain_hazards
from ...backends.cpu.launcher import command_environment, setup_text
from ...backends.cpu.reports import Symbolizer, read_launch
from ...backends.cpu.runtime import Runtime
from ...backends.runner.scratch import python_roots
from ...core.chips import Chip
from ...core.errors import NotChecked
from ...core.operator import Operator, Sources
from ...core.progress import Progress
from ...core.trace import GAPS, Launch
from ...core.trial import Schedule
from ...instrument.cpp.program import Program
from ..report.model import EXIT_STATUSES
from ..target.lookup import open_project
from ..target.options import Target


def run(
    command: Sequence[str],
    target: Target,
    names: Sequence[str],
    seed: int,
    progress: Progress,
    say: Callable[[str], None],
) -> int:
    if shutil.which(command[0]) is None:
        raise NotChecked(f"{command[0]}: command not found.")
    operators = _operators(target, names)
    chip = target.machine.chip
    with open_runtime(progress) as runtime:
        operators = (
            operators if names else [operator for operator in operators if _builds(runtime, operator, chip, say)]
        )
        builder = Builder(runtime, operators, chip) if operators else None
        libraries = builder and builder.build(builder.sources)
        reports = runtime.scratch / "reports"
        reports.mkdir()
        setup = setup_text(
            runtime,
            target.machine,
            Schedule("random", seed, overtake=True, cache=True) if seed else Schedule(),
            libraries=[str(libraries.kernels), str(libraries.host)] if libraries else [],
            replaced=list(operators[0].libraries) if operators else [],
            reports=str(reports),
        )
        roots = python_roots(operators[0].project)[:-1] if operators else []
        status = subprocess.run(command, env=command_environment(setup, *map(str, roots)), check=False).returncode
        verdict = 0
        if builder and libraries:
            launches = [read_launch(raw) for path in reports.glob("*.json") for raw in json.loads(path.read_bytes())]
            Symbolizer(libraries.kernels, builder.sources).symbolize(launches)
            verdict = _report(operators, builder.sources, launches, say)
    return (status if status >= 0 else 128 - status) or verdict


def _report(operators: list[Operator], sources: Sources, launches: list[Launch], say: Callable[[str], None]) -> int:
    """Prints the findings, and returns the exit status that they call for."""
    by_operator: dict[Operator, list[Launch]] = defaultdict(list)
    for launch in launches:
        files = {frame.file for site in launch.sites for frame in site.frames}
        owners = (operator for operator in operators if any(map(operator.owns, files)))
        by_operator[next(owners, operators[0])].append(launch)
    for operator, own in by_operator.items():
        for finding in explain_hazards(Program(operator, sources), own):
            if finding.severity != "note":
                say(f"{finding.location}: {finding.severity}: {finding.message}")
        if any(hazard.is_race for launch in own for hazard in launch.hazards):
            say(
                f"{operator.name} has unordered accesses; "
                f"`ascend-precision verify {operator.name}` shows if they matter."
            )
    hazards = [hazard for launch in launches for hazard in launch.hazards]
    if any(hazard.is_error for hazard in hazards):
        return EXIT_STATUSES["fail"]
    return EXIT_STATUSES["not-checked" if any(hazard.kind in GAPS for hazard in hazards) else "pass"]


def _operators(target: Target, names: Sequence[str]) -> list[Operator]:
    """Outside a project there is still the device, with torch's own operators."""
    try:
        project = open_project(target)
        operators = [project.operator(name) for name in names] or project.operators
    except NotChecked:
        if target.project or names:
            raise
        return []
    return [operator for operator in operators if not operator.is_program]


def _builds(runtime: Runtime, operator: Operator, chip: Chip, say: Callable[[str], None]) -> bool:
    try:
        builder = Builder(runtime, [operator], chip)
        builder.build(builder.sources)
    except NotChecked as error:
        say(f"{operator.name} is left out: {str(error).splitlines()[0]}")
        return False
    return True
