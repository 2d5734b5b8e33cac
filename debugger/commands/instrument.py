"""`instrument`: puts the probes into the user's kernel, takes them out, or reads what they printed."""

from pathlib import Path

from ...core.errors import NotChecked
from ...core.progress import Progress
from ...instrument.cpp.program import Program
from ...instrument.probes import MACRO
from ...instrument.probes.insertion import Aim, insert_probes, remove_probes
from ...instrument.probes.plan import plan_probes
from ...phases.analysis.files.text import decoded
from ...phases.localization.localize import localize_from_log
from ...projects.sources import read_sources
from ..files.output import change_sources, refuse_read_only
from ..report.model import Report
from ..target.command_lines import command_line
from ..target.lookup import find_operator
from ..target.options import Target


def instrument(report: Report, progress: Progress, target: Target, remove: bool, aim: Aim, dry_run: bool) -> None:
    operator = find_operator(target)
    report.operator, report.backend, report.sources = operator.name, None, read_sources(operator)
    after = remove_probes(report.sources)
    if operator.has_embedded_sources and not remove:
        raise NotChecked(f"Probes cannot be left in the strings of {operator.place}. `debug` runs them on a copy.")
    if not remove:
        program = Program(operator, after)
        if not (probes := plan_probes(program)):
            raise NotChecked(
                f"The kernel in {operator.place} has no copy, vector call or store that a probe could follow."
            )
        after = insert_probes(program, probes, aim)
    changed = ", ".join(path for path in after if after[path] != report.sources[path])
    report.status, report.is_verdict = "pass", False
    if not changed:
        report.summary = "there were no probes" if remove else "the probes were already there"
    elif remove:
        report.summary = f"{'would remove' if dry_run else 'removed'} the probes from {changed}"
    else:
        report.summary = f"{'would ' * dry_run}put probes for core {aim.core}, tile {aim.tile} into {changed}"
    if dry_run:
        report.patched = after if changed else None
        return
    refuse_read_only(operator.project, report.sources, after)
    change_sources(operator.project, report.sources, after)
    if not remove:
        report.next_step = (
            f"Build the kernel with -D{MACRO}, and run the test with its output saved.\n"
            f"Read it: {command_line(target, 'instrument', operator.name, '--log', 'FILE')}\n"
            f"Undo: {command_line(target, 'instrument', operator.name, '--remove')}"
        )


def read_log(report: Report, progress: Progress, target: Target, log: Path) -> None:
    operator = find_operator(target)
    report.operator, report.backend, report.sources = operator.name, None, read_sources(operator)
    try:
        text = decoded(log.read_bytes())
    except OSError as error:
        raise NotChecked(f"Cannot read the log {log}: {error.strerror}.") from None
    bare = Program(operator, remove_probes(report.sources))
    found = localize_from_log(Program(operator, report.sources), bare, text, log.name)
    report.status, report.is_verdict, report.summary, report.probes = "pass", False, found.summary, found.probes
    report.findings = [found.rounding] if found.rounding else []
