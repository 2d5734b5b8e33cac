"""Prints a report for people."""

from dataclasses import replace

from rich.text import Text

from ...core.evidence import Experiment
from ...core.finding import Finding
from ...core.operator import Sources
from ...core.text import decode
from ..batch.batch import Batch
from ..report.lineage import provenance_rows, share_rows
from ..report.model import PHASES, Report
from ..report.worked_cases import all_cases
from .analysis import print_analysis
from .excerpts import excerpt, up_to_departure
from .page import Page, plain
from .review import print_checklist
from .stress import print_stress

_STATUS_STYLES = {"pass": "green", "fixed": "green", "fail": "red", "not-checked": "yellow", "done": "cyan"}
_SEVERITY_STYLES = {"error": "red", "warning": "yellow", "note": "cyan"}
_MARKS = {True: ("ok", "green"), False: ("WRONG", "red"), None: ("-", "dim")}
_MOST_LISTED = 5


def _label(status: str, width: int = 0) -> Text:
    return Text(f"{status.replace('-', ' ').upper():<{width}}  ", f"bold {_STATUS_STYLES[status]}")


def print_batch(batch: Batch) -> None:
    page, width = Page(), max(len(result.status) for result in batch.results)
    page.paragraph(batch.summary, 0, _label(batch.status))
    page.console.print()
    for result in sorted(batch.results, key=lambda result: result.status in ("pass", "fixed")):
        detail = f": {result.line}" * (result.status != "pass")
        page.paragraph(result.operator + detail, label=_label(result.status, width))
    page.heading("Saved")
    page.table(batch.files.items())


def print_report(report: Report) -> None:
    page = Page(stderr=report.status == "not-checked")
    label = _label("done" if report.status == "pass" and not report.is_verdict else report.status)
    first, *code = (report.reason or report.summary).split("\n")
    page.paragraph(f"{report.operator}: {first}" if report.operator else first, 0, label)
    for line in code:
        page.verbatim(plain(line))
    if report.status == "not-checked":
        return
    if report.agreement:
        page.paragraph(report.agreement.detail)
    if report.approximated:
        page.paragraph(f"Approximated, so the device's last bits may differ: {', '.join(report.approximated)}.")

    if report.stress:
        print_stress(page, report.stress)
        report = replace(report, findings=report.findings[len(report.stress.failures) :])
    is_review = bool(report.checklist) and not report.phases
    suspects = sum(finding.severity != "note" for finding in report.findings)
    causes = report.findings[
        : min(suspects, _MOST_LISTED) if is_review else max(not report.stress, len(report.changes))
    ]
    for finding in causes:
        _finding(page, finding, report.sources)
    print_analysis(page, report)
    _lineage(page, report)
    _phases(page, report)
    print_checklist(page, report, in_full=is_review)
    _patch(page, report)
    others = [finding for finding in report.findings if finding not in causes]
    _list(page, "Other findings", [f"{f.location.short} {f.severity}: {f.message}" for f in others])
    _list(page, "Skipped", [f"{test.rpartition('/')[2]}: {reason}" for test, reason in report.skipped])
    _list(page, "Notes", report.notes)
    _list(page, "Written", [f"{path} ({purpose})" for purpose, path in report.files.items()])
    _list(page, "Lessons", report.lessons)
    for name in report.worked_cases:
        page.heading("Worked case with this signature", name)
        page.paragraph(all_cases()[name].gist())
        page.verbatim(plain(f"  Read it: ascend-precision cases {name}", "dim"))
    if report.next_step:
        page.console.print()
        page.verbatim(plain(report.next_step, "bold"))


def _list(page: Page, title: str, entries: list[str]) -> None:
    if entries:
        page.heading(title)
    for entry in entries[: _MOST_LISTED + 1]:
        page.paragraph(entry, label="- ")
    if len(entries) > _MOST_LISTED + 1:
        page.paragraph(f"and {len(entries) - _MOST_LISTED - 1} more; --json lists them all")


def _finding(page: Page, finding: Finding, sources: Sources) -> None:
    style = _SEVERITY_STYLES[finding.severity]
    page.heading("Cause" if finding.confirmed else finding.severity.capitalize(), f"({finding.rule or finding.kind})")
    page.verbatim(plain(f"  {finding.location}", f"bold {style}"))
    page.paragraph(finding.message)
    page.console.print()
    for number, line in excerpt(sources, finding.location):
        blamed = number == finding.location.line
        page.verbatim(
            plain(
                f"  {'>' if blamed else ' '}{number:>4} | {line}".rstrip(),
                f"bold {style}" if blamed else "dim",
            )
        )
    if finding.evidence or finding.related:
        page.console.print()
    for line in (*finding.evidence, *(f"{entry.location.short}: {entry.message}." for entry in finding.related)):
        page.paragraph(line, label="- ")


def _lineage(page: Page, report: Report) -> None:
    """`debug` has named the cause above, and gives the element's history in one line."""
    is_said = report.analysis and report.analysis.first_error and report.provenance and not report.provenance.steps
    if report.provenance and not report.phases and not is_said:
        page.heading(f"Where element {report.provenance.element} came from")
        page.table(provenance_rows(report.provenance))
    if rows := share_rows(report.rounding):
        page.heading("Rounding error", "(of the wrong elements, by line)")
        page.table(rows)


def _phases(page: Page, report: Report) -> None:
    for number in sorted({phase.round for phase in report.phases}):
        page.heading("Phases", f"(round {number})" if report.rounds > 1 else "")
        page.table(
            (
                f"{PHASES.index(phase.name) + 1} {phase.name}",
                plain(phase.summary) if phase.ran else plain(f"skipped: {phase.summary}", "dim"),
            )
            for phase in report.phases
            if phase.round == number
        )
    if report.experiments:
        baseline = next((f"(baseline: {e.baseline})" for e in report.experiments if e.baseline), "")
        page.heading("Experiments", baseline)
        page.table((f"{e.name:<8} {e.outcome}" if not report.phases else e.name, _told(e)) for e in report.experiments)
    if probes := [probe for probe in report.probes if probe.matches is not None or not report.phases]:
        page.heading("Probes", "(ok: the step did what its line says, though the line itself may be mistaken)")
        page.table(
            (
                Text.assemble(f"line {p.location.line} desc {p.desc} ", _MARKS[p.matches]),
                f"{p.tensor or p.step} {p.note}",
            )
            for p in up_to_departure(probes)
        )


def _told(experiment: Experiment) -> str:
    return experiment.conclusion + f" Ruled out: {experiment.ruled_out}." * bool(experiment.ruled_out)


def _patch(page: Page, report: Report) -> None:
    if (patch := report.patch) is None:
        return
    page.heading("Patch", "(applied)" if report.applied else "")
    for change in report.changes:
        page.paragraph(change)
    page.console.print()
    for line in decode(patch).replace("\r", "").splitlines():
        page.verbatim(plain(line, {"+": "green", "-": "red", "@": "cyan"}.get(line[:1], "")))
    if not report.checks:
        return
    page.heading("Verification", report.verification)
    outcomes = {True: ("passes", "green"), False: ("FAILS", "red"), None: ("not checked", "yellow")}
    page.table(
        (check.name, Text.assemble(outcomes[check.passed], plain(f": {check.detail}"))) for check in report.checks
    )
